"""Views for a person at a terminal. Stored text is passed as Text, so it is never read as markup."""

from __future__ import annotations

from rich.console import Console
from rich.table import Table
from rich.text import Text

from oncetold.base.fastjson import Row
from oncetold.base.textfile import counted, one_line

_DIFF_STYLES = (("+++", "bold"), ("---", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_NUMBERS = ("deliveries", "stops", "overrides", "repeats")
_ROWS, _BAR = 10, 30
_GROUPS = {
    "Working: guards that stopped a call": lambda row: row["stops"] and "retire" not in row["flags"],
    "Repeated after it was adopted": lambda row: row["repeats"] or "guard" in row["flags"],
    "Overridden or never fired: consider retiring": lambda row: "retire" in row["flags"],
    "Delivered, with no repeat seen": lambda row: row["deliveries"] and not (row["repeats"] or row["stops"]),
}


def print_diff(title: str, diff: str, closing: str) -> None:
    console = Console(soft_wrap=True)
    console.print(Text(f"\n{title}", style="bold"))
    for line in diff.splitlines():
        console.print(Text(line, style=next((style for lead, style in _DIFF_STYLES if line.startswith(lead)), "")))
    console.print(Text(closing, style="yellow"))


def print_stats(stats: Row) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    totals = stats["totals"]
    events = ", ".join(counted(totals[f"{noun}s"], noun) for noun in ("stop", "override", "repeat"))
    console.print(f"Since {stats['since']}: {events}; {counted(len(stats['lessons']), 'lesson')} in use.")
    for title, belongs in _GROUPS.items():
        if rows := list(filter(belongs, stats["lessons"])):
            console.print(_table(title, rows))
    most = max(1, *(week["repeats"] for week in stats["repeats_by_week"]))
    console.print("\nRepeats by week", style="bold")
    for week in stats["repeats_by_week"]:
        console.print(f"  {week['week']} {'█' * -(-week['repeats'] * min(most, _BAR) // most)} {week['repeats']}")
    for loop in stats["loops"]:
        _print_loop(console, loop)
    console.print(f"\nContext added: {stats['context']['characters']:,} characters in all.")
    console.print("A delivery is no proof that a lesson was followed.")


def _table(title: str, rows: list[Row]) -> Table:
    more = f" (the top {_ROWS} of {len(rows)})" if len(rows) > _ROWS else ""
    table = Table("Lesson", *map(str.title, _NUMBERS), "Flags", title=f"\n{title}{more}", box=None)
    table.title_justify, table.title_style = "left", "bold"
    for row in sorted(rows, key=lambda row: [-row[name] for name in reversed(_NUMBERS)])[:_ROWS]:
        lesson = Text(f"{row['id']} {one_line(row['summary'], 60)}")
        table.add_row(lesson, *(str(row[name]) for name in _NUMBERS), ", ".join(row["flags"]))
    return table


def _print_loop(console: Console, loop: Row) -> None:
    score = f"{loop['sound']} of {loop['verdicts']} calls sound"
    if loop.get("partly"):
        score += f", {loop['partly']} partly"
    if loop.get("status") in ("paused", "ended"):
        score += f" ({loop['status']})"
    console.print(f"\nLoop {one_line(loop['process'])}: {score}", style="bold")
    for week in loop["by_week"][-_ROWS:]:
        console.print(f"  {week['week']} {week['sound'] / week['verdicts']:4.0%} of {week['verdicts']}")
    if loop["others"]:
        console.print(f"  Not counted: {loop['others']} from other people, {loop['conflicts']} in conflict.")
