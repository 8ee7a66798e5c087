"""`report` and `stats`"""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.app.report.facts import add_replay, page_of
from oncetold.app.report.html import as_html
from oncetold.app.report.model import Report, Shown, mask_page
from oncetold.app.report.stats import gather
from oncetold.clients.detection import current_session_id
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted
from oncetold.lessons.library import Library
from oncetold.loops.runs import PastRun, RunStore, run_of

_MAX_WARNINGS = 5
_ANYONE_MAY_READ = 0o666  # less the user's umask


def configure_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="where to write the page (default: outside the project)")
    personal_help = "also show personal lessons, and changes to private or git-ignored files"
    parser.add_argument("--personal", action="store_true", help=personal_help)
    parser.add_argument("--no-replay", action="store_true", help="do not read past sessions, which can take a while")
    runs_help = "leave out the records of multi-agent runs, which are of all your projects"
    parser.add_argument("--no-runs", action="store_true", help=runs_help)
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
        import webbrowser

        webbrowser.open(Path(path).as_uri())


def _page(project: Project, args: argparse.Namespace) -> Report:
    library = Library(project)
    _warn_of(library.problems)
    if damaged := library.history.damaged:
        warn(f"left out {counted(damaged, 'damaged line')} of the history; restore history.jsonl from git")
    shown = Shown(library, args.personal)
    runs = []
    if not args.no_runs:
        runs = _runs(project)
    page = page_of(library, shown, runs)
    if not args.no_replay and any(lesson.checks for lesson in page.lessons):
        _replay(project, shown, page)
    _warn_of([problem for loop in page.loops for problem in loop.damage])
    mask_page(page)
    return page


def _runs(project: Project) -> list[PastRun]:
    store = RunStore(project)
    _warn_of([f"{name}.md is left out, because {why}" for name, why in store.broken.items()])
    return [run_of(record) for record in store.records]


def _replay(project: Project, shown: Shown, page: Report) -> None:
    from oncetold.app.cli.replay import replay_with_progress
    from oncetold.lessons.enforced import written_at
    from oncetold.scanning.replaying import Scope, Subject

    subjects = [
        Subject(str(position), lesson.summary, lesson.checks, written_at(lesson.entry))
        for position, lesson in enumerate(shown.lessons)
        if page.lessons[position].checks
    ]
    scope = Scope(examples=0)  # what was typed in a session does not go on the page
    add_replay(page, replay_with_progress(project, subjects, scope))


def _warn_of(problems: list[str]) -> None:
    for problem in problems[:_MAX_WARNINGS]:
        warn(problem)


def _real_path(out: str) -> str:
    return os.path.realpath(os.path.expanduser(out))


def _check_target(out: str) -> None:
    """A slip such as `--out README.md` must not cost the user that file."""
    path = _real_path(out)
    if os.path.isdir(path) or out.endswith(("/", os.sep)):
        raise Problem("--out: must name a file, such as report.html, not a folder")
    if not os.path.exists(path):
        return
    is_a_page = path.lower().endswith((".html", ".htm"))
    if not os.path.isfile(path) or (files.size_of(path) and not is_a_page):
        raise Problem(f"--out: {out} exists and is no .html file, so it is left alone; choose another name")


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
    stats = gather(find_project(), args.month)
    if args.json:
        print_json(stats)
    elif args.month:
        from oncetold.proposals.templates import render

        print_lines([render("rollup.md.j2", month=args.month, **stats)])
    else:
        from oncetold.app.cli.views import print_stats

        print_stats(stats)
