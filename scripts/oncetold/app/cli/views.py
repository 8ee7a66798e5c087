"""A diff and the stats, for a person at a terminal. Stored text is never read as markup."""

from __future__ import annotations

import math

from rich.console import Console
from rich.table import Table
from rich.text import Text

from oncetold.core.jsondata import Row
from oncetold.core.text import counted, one_line

_DIFF_STYLES = (("+++", "bold"), ("---", "bold"), ("+", "green"), ("-", "red"), ("@@", "cyan"))
_NUMBERS = ("repeats", "stops", "overrides", "allowances", "deliveries")
_ROWS, _STEPS, _BAR = 10, 3, 20


def print_diff(title: str, diff: str, closing: str) -> None:
    console = Console(soft_wrap=True)
    console.print(Text(f"\n{title}", style="bold"))
    for line in diff.splitlines():
        style = next((style for lead, style in _DIFF_STYLES if line.startswith(lead)), "")
        console.print(Text(line, style=style))
    console.print(Text(closing, style="yellow"))


def print_stats(stats: Row) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_headline(stats), style="bold")
    if stats["trend"]:
        console.print(_trend_line(stats["trend"]))
    _print_next_steps(console, stats["next"])
    _print_weeks(console, stats)
    lessons = [*stats["lessons"], *stats["retired"]]
    if rows := [row for row in lessons if row["repeats"] or row["stops"] or row["overrides"] or row["allowances"]]:
        console.print(_table(rows))
    for edit in stats["edits"]:
        repeats = counted(edit["repeats"], "repeat")
        console.print(f"\n{repeats} after edit {edit['id']} of {one_line(edit['file'])}: {one_line(edit['summary'])}")
    _print_reviews(console, [row for row in lessons if row["judge"]], stats["machine_since"])
    _print_allowances(console, stats["allowances"])
    for loop in stats["loops"]:
        _print_loop(console, loop)
    if deliveries := stats["totals"]["deliveries"]:
        cost = f"{stats['context']['characters']:,} characters of context in all"
        console.print(f"\nLessons were delivered {counted(deliveries, 'time')}; {cost}.", style="dim")
        console.print("A delivery is no proof that a lesson was followed.", style="dim")


def _headline(stats: Row) -> str:
    totals = stats["totals"]
    sentences = []
    if totals["repeats"]:
        sentences.append(f"{counted(totals['repeats'], 'repeat')} since {stats['since']}.")
    if local := [counted(totals[f"{noun}s"], noun) for noun in ("stop", "override", "allowance") if totals[f"{noun}s"]]:
        sentences.append(f"{', '.join(local)} on this machine since {stats['machine_since']}.")
    in_use = f"{counted(stats['in_use'], 'lesson')} in use."
    if sentences:
        return " ".join([*sentences, in_use])
    if stats["lessons"]:
        return f"{in_use} No repeat or stop has been counted since {stats['since']}."
    if stats["pending"]:
        return f"No lesson is in use, but {stats['pending']} can be. To see which, run: oncetold adopt"
    return 'No lessons yet. Correct your agent, or run: oncetold add "Use pnpm, never npm."'


def _trend_line(trend: Row) -> str:
    earlier, later = (
        f"{span['repeats']} in {counted(span['sessions'], 'session')} (weeks of {span['first']} to {span['last']})"
        for span in (trend["earlier"], trend["later"])
    )
    verb = {"stayed": "held steady"}.get(trend["direction"], trend["direction"])
    return f"Repeats for each session {verb}: {earlier}, then {later}."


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
        weeks = stats[f"{name}_by_week"]
        most = max(week[name] for week in weeks)
        if not most:
            continue
        console.print(f"\n{name.title()} by week", style="bold")
        first = next(at for at, week in enumerate(weeks) if week[name])
        for week in weeks[first:]:
            bar = "█" * math.ceil(week[name] * min(most, _BAR) / most)
            console.print(f"  {week['week']}", *filter(None, [bar, str(week[name] or "none")]))
    if undated := stats["undated_repeats"]:
        console.print(f"\n{counted(undated, 'repeat')} had been saved without a date, and so in no week.", style="dim")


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


def _print_reviews(console: Console, rows: list[Row], since: str) -> None:
    if rows:
        console.print(f"\nQuestions for the reviewer, on this machine since {since}", style="bold")
    for row in rows:
        console.print(f"  {one_line(row['id'])} {one_line(row['summary'], 100)}")
        counts = [counted(row["requests"], "request"), counted(row["findings"], "finding")]
        counts += [f"{row['not_judged']} not judged", counted(row["overrides"], "override")]
        flag = " (mostly overridden)" if "overridden" in row["flags"] else ""
        console.print(f"    {', '.join(counts)}{flag}")


def _print_allowances(console: Console, rows: list[Row]) -> None:
    if rows:
        more = f" (the latest {_ROWS} of {len(rows)})" if len(rows) > _ROWS else ""
        console.print(f"\nAllowances, each for one session{more}", style="bold")
    for row in rows[-_ROWS:]:
        where = ", ".join(row["paths"]) or "any file or command"
        console.print(f"  {row['at'][:10]} {one_line(row['lesson'])}, for {one_line(where)}")


def _print_loop(console: Console, loop: Row) -> None:
    score = f"{loop['sound']} of {loop['verdicts']} calls sound"
    if loop["partly"]:
        score += f", {loop['partly']} partly"
    if loop["status"] in ("paused", "ended"):
        score += f" ({loop['status']})"
    console.print(f"\nLoop {one_line(loop['process'])}: {score}", style="bold")
    for week in loop["by_week"][-_ROWS:]:
        console.print(f"  {week['week']} {week['sound'] / week['verdicts']:4.0%} of {week['verdicts']}")
    if loop["others"]:
        console.print(f"  Not counted: {loop['others']} from other people, {loop['conflicts']} in conflict.")
