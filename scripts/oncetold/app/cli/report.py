"""`report` and `stats`"""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
import webbrowser
from pathlib import Path

from oncetold.app.cli.replay import replay_with_progress
from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.app.cli.views import print_stats
from oncetold.app.report.html import as_html, is_a_report
from oncetold.app.report.page import Page, page_of
from oncetold.app.report.privacy import everything, only_shared
from oncetold.app.report.stats import stats_of
from oncetold.clients.detection import current_session_id
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted
from oncetold.lessons.library import Library
from oncetold.loops.runs import PastRun, RunStore
from oncetold.loops.verdicts import VerdictLog
from oncetold.proposals.templates import render

_MAX_WARNINGS = 5
_ANYONE_MAY_READ = 0o666  # less the user's umask
_HEAD_BYTES = 4096


def configure_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="where to write the page (default: outside the project)")
    personal_help = "also show what is personal or ignored by git, earlier wordings, and the runs of all your projects"
    parser.add_argument("--personal", action="store_true", help=personal_help)
    parser.add_argument("--no-replay", action="store_true", help="do not read past sessions, which can take a while")
    parser.add_argument("--no-runs", action="store_true", help="with --personal, leave out the multi-agent runs")
    parser.add_argument("--no-open", action="store_true", help="do not open the page in the browser")


def run_report(args: argparse.Namespace) -> None:
    if args.out is not None:
        _check_target(args.out)
    project = find_project()
    html = as_html(_page(project, args)).encode()
    if args.out is None:
        path = _write_outside(project, html)
    else:
        path = _real_path(args.out)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.write_private(path, html, _ANYONE_MAY_READ)
    print_lines([path])
    if _is_a_person() and not args.no_open:
        webbrowser.open(Path(path).as_uri())


def _page(project: Project, args: argparse.Namespace) -> Page:
    library = Library(project)
    _warn_of(library.problems)
    if damaged := library.history.damaged:
        warn(f"left out {counted(damaged, 'damaged line')} of the history; restore .learnings/history* from git")
    shown = everything(library) if args.personal else only_shared(library)
    if shown.has_ignored:
        warn("lessons or loops that git does not share are left off the page; --personal adds them")
    _warn_of([problem for loop in shown.loops for problem in VerdictLog(loop).damage])
    runs = []
    if args.personal and not args.no_runs:  # a record does not say which project it is of
        runs = _runs(project)
    return page_of(library, shown, runs, None if args.no_replay else replay_with_progress)


def _runs(project: Project) -> list[PastRun]:
    store = RunStore(project)
    _warn_of([f"{name}.md is left out, because {why}" for name, why in store.broken.items()])
    return store.records


def _warn_of(problems: list[str]) -> None:
    for problem in problems[:_MAX_WARNINGS]:
        warn(problem)


def _real_path(out: str) -> str:
    return os.path.realpath(os.path.expanduser(out))


def _check_target(out: str) -> None:
    """A slip such as `--out index.html` must not cost the user that file."""
    path = _real_path(out)
    if os.path.isdir(path) or out.endswith(("/", os.sep)):
        raise Problem("--out: must name a file, such as report.html, not a folder")
    if os.path.exists(path) and not _may_be_replaced(path):
        raise Problem(f"--out: {out} exists and is no oncetold report, so it is left alone; choose another name")


def _may_be_replaced(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    return not head or is_a_report(head)


def _write_outside(project: Project, html: bytes) -> str:
    name = f"{os.path.basename(project.state)}.html"
    path = places.local("reports", name)
    try:
        files.write_private(path, html)
    except OSError:  # the client's sandbox makes the home folder read-only
        path = os.path.join(tempfile.mkdtemp(prefix="oncetold-"), name)
        files.write_private(path, html)
    return path


def _is_a_person() -> bool:
    """Some clients give their agent a terminal too."""
    return sys.stdin.isatty() and sys.stdout.isatty() and not current_session_id()


def configure_stats(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    parser.add_argument(
        "--month",
        nargs="?",
        const=dates.today()[:7],
        default="",
        metavar="YYYY-MM",
        help="a rollup in Markdown; by default of this month",
    )


def run_stats(args: argparse.Namespace) -> None:
    if args.month and not re.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])", args.month):
        raise Problem(f"--month: must be a month such as {dates.today()[:7]}")
    stats = stats_of(Library(find_project()), args.month)
    if args.json:
        print_json(stats)
    elif args.month:
        print_lines([render("rollup.md.j2", month=args.month, **stats)])
    else:
        print_stats(stats)
