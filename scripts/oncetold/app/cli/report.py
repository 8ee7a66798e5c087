"""`report`, which writes the page, and `stats`, which prints its figures."""

from __future__ import annotations

import argparse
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
from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.app.report.html import as_html, is_a_report
from oncetold.app.report.page import page_of, shown_of
from oncetold.app.report.stats import stats_of
from oncetold.clients.detection import current_session_id
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted, one_line
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.library import Library
from oncetold.loops.runs import RunStore
from oncetold.loops.verdicts import VerdictLog
from oncetold.proposals.templates import render

_MAX_WARNINGS = 5
_ANYONE_MAY_READ = 0o666  # less the user's umask
_HEAD_BYTES = 4096
_NUMBERS = ("repeats", "stops", "overrides", "allowances", "deliveries")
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
    project = find_project()
    html = as_html(_page(project, args)).encode()
    if path:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.write_private(path, html, _ANYONE_MAY_READ)
    else:
        path = _write_outside(project, html)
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
        if not head or is_a_report(head):
            return path
    raise Problem(f"--out: {out} exists and is no oncetold report, so it is left alone; choose another name")


def _page(project: Project, args: argparse.Namespace) -> Row:
    library = _library(project)
    shown = shown_of(library, args.personal)
    if shown.has_ignored:
        warn("lessons or loops that git does not share are left off the page; --personal adds them")
    _warn_of([problem for loop in shown.loops for problem in VerdictLog(loop).damage])
    runs = []
    if args.personal and not args.no_runs:  # a record does not say which project it is of
        store = RunStore(project)
        _warn_of([f"{name}.md is left out, because {why}" for name, why in store.broken.items()])
        runs = store.records
    return page_of(library, shown, runs, None if args.no_replay else replay_with_progress)


def _library(project: Project) -> Library:
    """Says what is missing from it, since every figure is then too low."""
    library = Library(project)
    _warn_of([*library.problems, *(fault.text for fault in missing_stores(project))])
    if damaged := library.history.damaged:
        warn(f"left out {counted(damaged, 'damaged line')} of the history; restore .learnings/history* from git")
    return library


def _warn_of(problems: list[str]) -> None:
    for problem in problems[:_MAX_WARNINGS]:
        warn(problem)


def _write_outside(project: Project, html: bytes) -> str:
    name = f"{os.path.basename(project.state)}.html"
    path = places.local("reports", name)
    try:
        files.write_private(path, html)
    except OSError:  # the client's sandbox makes the home folder read-only
        path = os.path.join(tempfile.mkdtemp(prefix="oncetold-"), name)
        files.write_private(path, html)
    return path


def configure_stats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    this_month, month_help = dates.today()[:7], "a rollup in Markdown; by default of this month"
    parser.add_argument("--month", nargs="?", const=this_month, default="", metavar="YYYY-MM", help=month_help)


def run_stats(args: argparse.Namespace) -> None:
    if args.month and not re.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])", args.month):
        raise Problem(f"--month: must be a month such as {dates.today()[:7]}")
    project = find_project()
    stats = stats_of(_library(project), args.month)
    if args.json:
        print_json(stats)
    elif args.month:
        print_lines([render("rollup.md.j2", month=args.month, **stats)])
    else:
        _print_stats(stats, is_whole=not any(missing_stores(project)))


def _print_stats(stats: Row, is_whole: bool) -> None:
    console = Console(markup=False, highlight=False, emoji=False)  # stored text is never read as markup
    console.print(_headline(stats, is_whole), style="bold")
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


def _headline(stats: Row, is_whole: bool) -> str:
    totals = stats["totals"]
    sentences = []
    if totals["repeats"]:
        sentences.append(f"{counted(totals['repeats'], 'repeat')} since {stats['since']}.")
    if local := [counted(totals[f"{noun}s"], noun) for noun in ("stop", "override", "allowance") if totals[f"{noun}s"]]:
        sentences.append(f"{', '.join(local)} on this machine since {stats['machine_since']}.")
    in_use = f"{counted(stats['in_use'], 'lesson')} in use."
    if sentences:
        return " ".join([*sentences, in_use])
    if stats["in_use"]:
        return f"{in_use} No repeat or stop has been counted since {stats['since']}."
    if stats["pending"]:
        return f"No lesson is in use, but {stats['pending']} can be. To see which, run: oncetold adopt"
    if stats["saved"] or not is_whole:
        return "No lesson is in use here."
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
        console.print("  Questions that the agent had to answer itself are not counted.", style="dim")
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
