"""`report`, which writes the page, and `stats`, which prints its figures."""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import sys
import tempfile
import webbrowser
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from oncetold.app.cli.replay import replay_with_progress
from oncetold.app.cli.streams import print_lines, warn
from oncetold.app.report.page import REPORT_HEAD, Page
from oncetold.app.report.stats import LessonRow, LoopRow, Stats
from oncetold.clients.protocol import current_session_id
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.project import find_project
from oncetold.core.text import counted, one_line
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.library import Library
from oncetold.loops.runs import RunStore
from oncetold.proposals.templates import render

_MAX_WARNINGS = 5
_ANYONE_MAY_READ = 0o666  # less the user's umask
_HEAD_BYTES = 4096
_COLUMNS = ("repeats", "stops", "overrides", "allowances", "deliveries")
_ROWS, _STEPS, _BAR = 10, 3, 20


def configure_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="where to write the page (default: outside the project)")
    personal_help = "also show what is personal or ignored by git, earlier wordings, and the runs of all your projects"
    parser.add_argument("--personal", action="store_true", help=personal_help)
    parser.add_argument("--no-replay", action="store_true", help="do not read past sessions, which can take a while")
    parser.add_argument("--no-runs", action="store_true", help="with --personal, leave out the multi-agent runs")
    parser.add_argument("--no-open", action="store_true", help="do not open the page in the browser")


def run_report(args: argparse.Namespace) -> None:
    path = "" if args.out is None else _target(args.out)
    library, runs = _library(), []
    if args.personal and not args.no_runs:  # a record does not say which project it is of
        store = RunStore(library.project)
        _warn_of([f"{name}.md is left out, because {why}" for name, why in store.broken.items()])
        runs = store.records
    page = Page(library, runs, args.personal)
    if page.has_ignored:
        warn("lessons or loops that git does not share are left off the page; --personal adds them")
    _warn_of([problem for log in page.loops for problem in log.damage])
    if not args.no_replay:
        page.add_breaks(replay_with_progress)
    html = page.html()
    if path:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.write_private(path, html, _ANYONE_MAY_READ)
    else:
        path = _write_outside(f"{os.path.basename(library.project.state)}.html", html)
    print_lines([path])
    is_a_person = sys.stdin.isatty() and sys.stdout.isatty() and not current_session_id()  # an agent may have a tty
    if is_a_person and not args.no_open:
        webbrowser.open(Path(path).as_uri())


def _target(out: str) -> str:
    """A slip such as `--out index.html` must not cost the user that file."""
    path = os.path.realpath(os.path.expanduser(out))
    if os.path.isdir(path) or out.endswith(("/", os.sep)):
        raise Problem("--out: must name a file, such as report.html, not a folder")
    if not os.path.exists(path):
        return path
    if os.path.isfile(path):
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
        if not head or REPORT_HEAD.match(head):
            return path
    raise Problem(f"--out: {out} exists and is no oncetold report, so it is left alone; choose another name")


def _write_outside(name: str, html: bytes) -> str:
    path = places.local("reports", name)
    try:
        files.write_private(path, html)
    except OSError:  # the client's sandbox makes the home folder read-only
        path = os.path.join(tempfile.mkdtemp(prefix="oncetold-"), name)
        files.write_private(path, html)
    return path


def _library() -> Library:
    """Loads the lessons, and warns of any that are missing, since every figure is then too low."""
    library = Library(find_project())
    _warn_of([*library.problems, *(fault.text for fault in missing_stores(library.project))])
    if damaged := library.history.damaged:
        warn(f"left out {counted(damaged, 'damaged line')} of the history; restore .learnings/history* from git")
    return library


def _warn_of(problems: list[str]) -> None:
    for problem in problems[:_MAX_WARNINGS]:
        warn(problem)


def configure_stats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    this_month, month_help = dates.today()[:7], "a rollup in Markdown; by default of this month"
    parser.add_argument("--month", nargs="?", const=this_month, default="", metavar="YYYY-MM", help=month_help)


def run_stats(args: argparse.Namespace) -> None:
    if args.month and not re.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])", args.month):
        raise Problem(f"--month: must be a month such as {dates.today()[:7]}")
    stats = Stats(_library(), args.month)
    if args.json:
        print(json.dumps(stats.as_json(), default=vars))
    elif args.month:
        print_lines([render("rollup.md.j2", month=args.month, **stats.as_json())])
    else:
        console = Console(markup=False, highlight=False, emoji=False)  # stored text is never read as markup
        _print_summary(console, stats)
        _print_weeks(console, stats)
        _print_table(console, stats.live + stats.retired)
        _print_details(console, stats)


def _headline(stats: Stats) -> str:
    library, totals = stats.library, stats.totals
    sentences = []
    if totals.repeats:
        sentences.append(f"{counted(totals.repeats, 'repeat')} since {stats.since}.")
    local = {"stop": totals.stops, "override": totals.overrides, "allowance": totals.allowances}
    if counts := [counted(number, noun) for noun, number in local.items() if number]:
        sentences.append(f"{', '.join(counts)} on this machine since {stats.machine_since}.")
    in_use = f"{counted(len(library.in_force), 'lesson')} in use."
    if sentences:
        return " ".join([*sentences, in_use])
    if library.in_force:
        return f"{in_use} No repeat or stop has been counted since {stats.since}."
    if stats.pending:
        return f"No lesson is in use, but {stats.pending} can be. To see which, run: oncetold adopt"
    if library.lessons or any(missing_stores(library.project)):
        return "No lesson is in use here."
    return 'No lessons yet. Correct your agent, or run: oncetold add "Use pnpm, never npm."'


def _print_summary(console: Console, stats: Stats) -> None:
    console.print(_headline(stats), style="bold")
    if trend := stats.trend:
        earlier, later = (
            f"{span.repeats} in {counted(span.sessions, 'session')} (weeks of {span.first} to {span.last})"
            for span in (trend.earlier, trend.later)
        )
        verb = trend.direction.replace("stayed", "held steady")
        console.print(f"Repeats for each session {verb}: {earlier}, then {later}.")
    if stats.steps:
        console.print("\nWorth doing next", style="bold")
    for step in stats.steps[:_STEPS]:
        console.print(f'  "{one_line(step.summary, 50)}" is {step.why}.')
        console.print(f"    Tell your agent: {one_line(step.say)}", style="cyan")
    if more := stats.steps[_STEPS:]:
        console.print(f"  `oncetold list --flagged` has {len(more)} more.")


def _print_weeks(console: Console, stats: Stats) -> None:
    """Starts at the first week in which anything happened. A quiet week after that is news."""
    for name in ("repeats", "stops"):
        counts = [getattr(week, name) for week in stats.weeks]
        if most := max(counts):
            console.print(f"\n{name.title()} by week", style="bold")
        for at, week in enumerate(stats.weeks):
            if count := counts[at]:
                bar = "█" * math.ceil(count * min(most, _BAR) / most)
                console.print(f"  {week.monday} {bar} {count}")
            elif any(counts[:at]):
                console.print(f"  {week.monday} none")
    if undated := stats.undated_repeats:
        console.print(f"\n{counted(undated, 'repeat')} had been saved without a date, and so in no week.", style="dim")


def _print_table(console: Console, lessons: list[LessonRow]) -> None:
    rows = [row for row in lessons if row.repeats or row.stops or row.overrides or row.allowances]
    if not rows:
        return
    columns = [name for name in _COLUMNS if any(getattr(row, name) for row in rows)]
    table = Table(title=_title("By lesson", "top", len(rows)), title_justify="left", title_style="bold", box=None)
    table.add_column("Lesson", no_wrap=True)
    table.add_column()
    for name in columns:
        table.add_column(name.title(), justify="right", min_width=len(name))
    for row in sorted(rows, key=lambda row: [-getattr(row, name) for name in columns])[:_ROWS]:
        summary = Text(one_line(row.summary, 100), no_wrap=True, overflow="ellipsis")
        table.add_row(Text(row.id), summary, *(str(getattr(row, name) or "") for name in columns))
    console.print(table)


def _title(title: str, which: str, rows: int) -> str:
    return f"\n{title} (the {which} {_ROWS} of {rows})" if rows > _ROWS else f"\n{title}"


def _print_details(console: Console, stats: Stats) -> None:
    for edit in stats.edits:
        repeats = counted(edit.repeats, "repeat")
        console.print(f"\n{repeats} after edit {edit.id} of {one_line(edit.file)}: {one_line(edit.summary)}")
    if reviewed := [row for row in stats.live + stats.retired if row.judge]:
        console.print(f"\nQuestions for the reviewer, on this machine since {stats.machine_since}", style="bold")
        console.print("  Questions that the agent had to answer itself are not counted.", style="dim")
    for row in reviewed:
        console.print(f"  {one_line(row.id)} {one_line(row.summary, 100)}")
        counts = f"{counted(row.requests, 'request')}, {counted(row.findings, 'finding')}, {row.not_judged} not judged"
        flag = " (mostly overridden)" if "overridden" in row.flags else ""
        console.print(f"    {counts}, {counted(row.overrides, 'override')}{flag}")
    if stats.allowances:
        console.print(_title("Allowances, each for one session", "latest", len(stats.allowances)), style="bold")
    for allowance in stats.allowances[-_ROWS:]:
        where = one_line(", ".join(allowance.paths)) or "any file or command"
        console.print(f"  {allowance.at[:10]} {one_line(allowance.name)}, for {where}")
    for loop in stats.loops:
        _print_loop(console, loop)
    if deliveries := stats.totals.deliveries:
        cost = f"{stats.characters:,} characters of context in all"
        console.print(f"\nLessons were delivered {counted(deliveries, 'time')}; {cost}.", style="dim")
        console.print("A delivery is no proof that a lesson was followed.", style="dim")


def _print_loop(console: Console, loop: LoopRow) -> None:
    score = f"{loop.sound} of {loop.verdicts} calls sound"
    if loop.partly:
        score += f", {loop.partly} partly"
    if loop.status != "active":
        score += f" ({loop.status})"
    console.print(f"\nLoop {one_line(loop.process)}: {score}", style="bold")
    for week in loop.by_week[-_ROWS:]:
        console.print(f"  {week.week} {week.sound / week.verdicts:4.0%} of {week.verdicts}")
    if loop.others:
        console.print(f"  Not counted: {loop.others} from other people, {loop.conflicts} in conflict.")
