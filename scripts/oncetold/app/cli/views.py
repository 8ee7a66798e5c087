"""Views for a person at a terminal. Stored text is passed as Text, so it is never read as markup."""

from __future__ import annotations

import math

from rich.console import Console
from rich.table import Table
from rich.text import Text

from oncetold.core.jsondata import Row
from oncetold.core.text import counted, one_line

_DIFF_STYLES = (("+++", "bold"), ("---", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_NUMBERS = ("repeats", "stops", "overrides", "deliveries")
_ROWS, _STEPS, _BAR = 10, 3, 20


def print_diff(title: str, diff: str, closing: str) -> None:
    console = Console(soft_wrap=True)
    console.print(Text(f"\n{title}", style="bold"))
    for line in diff.splitlines():
        console.print(Text(line, style=next((style for lead, style in _DIFF_STYLES if line.startswith(lead)), "")))
    console.print(Text(closing, style="yellow"))


def print_stats(stats: Row) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_headline(stats), style="bold")
    _print_next_steps(console, stats.get("next", []))
    _print_weeks(console, stats)
    if rows := [row for row in stats["lessons"] if row["repeats"] or row["stops"] or row["overrides"]]:
        console.print(_table(rows))
    for edit in stats.get("edits", []):
        repeats = counted(edit["repeats"], "repeat")
        console.print(f"\n{repeats} after edit {edit['id']} of {one_line(edit['file'])}: {one_line(edit['summary'])}")
    for loop in stats["loops"]:
        _print_loop(console, loop)
    if deliveries := stats["totals"]["deliveries"]:
        cost = f"{stats['context']['characters']:,} characters of context in all"
        console.print(f"\nLessons were delivered {counted(deliveries, 'time')}; {cost}.", style="dim")
        console.print("A delivery is no proof that a lesson was followed.", style="dim")


def _headline(stats: Row) -> str:
    totals, in_use = stats["totals"], counted(len(stats["lessons"]), "lesson")
    events = [counted(totals[f"{noun}s"], noun) for noun in ("repeat", "stop", "override") if totals[f"{noun}s"]]
    if events:
        return f"Since {stats['since']}: {', '.join(events)}. {in_use} in use."
    if stats["lessons"]:
        return f"{in_use} in use. No repeat or stop has been counted since {stats['since']}."
    return 'No lessons yet. Correct your agent, or run: oncetold add "Use pnpm, never npm."'


def _print_next_steps(console: Console, steps: list[Row]) -> None:
    if steps:
        console.print("\nWorth doing next", style="bold")
    for step in steps[:_STEPS]:
        console.print(f'  "{one_line(step["summary"], 50)}" is {step["why"]}.')
        console.print(f"    Tell your agent: {one_line(step['say'])}", style="cyan")
    if len(steps) > _STEPS:
        console.print(f"  `oncetold list --flagged` has {len(steps) - _STEPS} more.")


def _print_weeks(console: Console, stats: Row) -> None:
    """From the first week in which anything happened: a quiet week after that is news."""
    for name in ("repeats", "stops"):
        weeks = stats.get(f"{name}_by_week", [])
        most = max((week[name] for week in weeks), default=0)
        if not most:
            continue
        console.print(f"\n{name.title()} by week", style="bold")
        first = next(at for at, week in enumerate(weeks) if week[name])
        for week in weeks[first:]:
            bar = "█" * math.ceil(week[name] * min(most, _BAR) / most)
            console.print(f"  {week['week']} {bar} {week[name]}" if bar else f"  {week['week']} none")


def _table(rows: list[Row]) -> Table:
    columns = [name for name in _NUMBERS if any(row[name] for row in rows)]
    more = f" (the top {_ROWS} of {len(rows)})" if len(rows) > _ROWS else ""
    table = Table(title=f"\nBy lesson{more}", title_justify="left", title_style="bold", box=None)
    table.add_column("Lesson", no_wrap=True)
    table.add_column()
    for name in columns:
        table.add_column(name.title(), justify="right", min_width=len(name))
    for row in sorted(rows, key=lambda row: [-row[name] for name in _NUMBERS])[:_ROWS]:
        summary = Text(one_line(row["summary"], 100), no_wrap=True, overflow="ellipsis")
        table.add_row(Text(row["id"]), summary, *(str(row[name] or "") for name in columns))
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
