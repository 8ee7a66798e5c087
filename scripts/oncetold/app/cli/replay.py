"""`replay` and `edits`, which read past sessions and store nothing."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import FileIO
from typing import cast

from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.checks.call_log import KEPT_DAYS
from oncetold.clients.transcripts.reading import Tracker
from oncetold.core import dates, files
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted, one_line
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.scanning import sources
from oncetold.scanning.hand_edits import HandEdit, changes, written_files
from oncetold.scanning.replaying import MAX_EXAMPLES, Scope, Subject, replayed, saved_subjects

_MOST_EXAMPLES = 1000
_MAX_WARNINGS = 5
_SECONDS_IN = {"h": 3600, "d": dates.DAY, "w": 7 * dates.DAY}

_MAX_FILES, _MAX_REMARKS = 8, 5
_ROOM_FOR_ONE, _ROOM_FOR_EACH = 12_000, 2000  # characters
_CAVEAT = "A shell command or a merge may have made these changes, so ask before drawing a lesson."


def configure_replay(parser: argparse.ArgumentParser) -> None:
    files_help = "transcripts, folders of them, or - (default: this project's transcripts)"
    parser.add_argument("files", nargs="*", metavar="FILE", help=files_help)
    root_help = "the project's folder as the transcripts name it; repeat it for several (default: where each began)"
    parser.add_argument("--root", action="append", default=[], metavar="DIR", help=root_help)
    parser.add_argument("--since", metavar="DATE|30d", help="leave out what is older than this date or age")
    examples_help = f"how many hits to show for each lesson (default: {MAX_EXAMPLES})"
    parser.add_argument("--examples", type=int, default=MAX_EXAMPLES, metavar="N", help=examples_help)
    parser.add_argument("--json", action="store_true", help="print the counts and examples as JSON")


def run_replay(args: argparse.Namespace) -> None:
    if not 1 <= args.examples <= _MOST_EXAMPLES:
        raise Problem(f"--examples: must be a whole number from 1 to {_MOST_EXAMPLES:,}")
    project = find_project()
    scope = Scope(sources.named_files(args.files) if args.files else None, args.root, examples=args.examples)
    if args.since is not None:
        scope.since = start_of(args.since)
    results = replay_with_progress(project, saved_subjects(project), scope)
    results["compressed_files"] = sources.compressed_files(args.files, scope.since)
    if args.json:
        print_json(results)
    elif not results["sessions"]:
        print_lines([_why_nothing(results, args), *_unread(results)])
    else:
        print_lines([*_overview(results), *(line for row in results["lessons"] for line in _lesson(row))])


def replay_with_progress(project: Project, lessons: list[Subject], scope: Scope) -> Row:
    transcripts = scope.transcripts(project)
    with progress_bar(sum(files.size_of(path) for transcript in transcripts for path in transcript.paths)) as track:
        results = replayed(project, lessons, transcripts, scope, track)
    for problem in results["problems"][:_MAX_WARNINGS]:
        warn(problem)
    return results


def start_of(since: str) -> float:
    """The time that a date or an age such as 30d stands for, in seconds from 1970."""
    if age := re.fullmatch(r"(\d{1,5}) ?([hdw])(?:ours?|ays?|eeks?)?", since.strip().lower()):
        return max(0, time.time() - int(age[1]) * _SECONDS_IN[age[2]])
    if stamp := dates.stamp_of(since.strip().replace("/", "-")):
        return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()
    raise Problem(f"--since {one_line(since, 40)!r} is no date or age; write it like 2026-03-01 or 30d")


@contextmanager
def progress_bar(total: int) -> Iterator[Tracker | None]:
    if not (total and sys.stderr.isatty()):
        yield None
        return
    try:
        from rich.console import Console
        from rich.progress import Progress
    except ImportError:
        yield None
        return
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Reading transcripts", total=total)
        yield lambda file: cast(FileIO, progress.wrap_file(file, total, task_id=task))


def _why_nothing(results: Row, args: argparse.Namespace) -> str:
    if args.since is not None:
        return f"No transcripts have anything since {one_line(args.since, 40)}, so there is nothing to replay."
    if results["files"]:
        return f"No sessions in {counted(results['files'], 'file')}. Replay reads a client's own transcripts (.jsonl)."
    return "No transcripts of this project were found. To replay others, name them: `oncetold replay FILE...`"


def _unread(results: Row) -> list[str]:
    lines = sources.about_compressed_files(results["compressed_files"])
    if results["damaged_lines"]:
        lines.append(f"Left out {counted(results['damaged_lines'], 'damaged line')}.")
    return lines


def _overview(results: Row) -> list[str]:
    days = results["from"] if results["from"] == results["to"] else f"{results['from']} to {results['to']}"
    lines = [f"Replayed {counted(results['sessions'], 'session')} ({days}), with {counted(results['calls'], 'call')}."]
    if not results["lessons"]:
        lines.append('No lesson has a check yet. Ask the agent to "enforce my CLAUDE.md".')
    return lines + _unread(results)


def _lesson(row: Row) -> list[str]:
    lines = ["", f"{row['id']} {one_line(row['summary'], 100)}"]
    if not row["occasions"]:
        return [*lines, "  Nothing that it watches came up."]
    if not row["written"]:
        lines.append(f"  Fired {_count(row)}")
    else:
        for period, name in (("after", "Since"), ("before", "Before")):
            if row[period]["occasions"]:
                lines.append(f"  {name} the rule ({row['written']}): fired {_count(row[period])}")
    if row["never_ran"]:
        by_us = f", {row['stopped']:,} of them stopped by oncetold" if row["stopped"] else ""
        lines.append(f"  Of these, {row['never_ran']:,} never ran{by_us}.")
    if questions := row["would_have"].get("judge"):
        lines.append(f"  Its question would have been put to a model {counted(questions, 'time')}.")
    if row["too_slow"]:
        lines.append("  A pattern ran for over a second, and was left out from then on. Have it simplified.")
    for example in row["examples"]:
        note = f" ({example['note']})" if example["note"] else ""
        lines.append(f"    {example['date']} {example['session'][:8]}  {example['text']}{note}")
    return lines


def _count(count: Row) -> str:
    text = f"on {count['fired']:,} of {counted(count['occasions'], 'occasion')}"
    if count["fired"]:
        text += f", in {counted(count['sessions'], 'session')}"
    if count["unknown"]:
        text += f"; {count['unknown']:,} unknown"
    return text


def configure_edits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="only this file of the project, at more length")


def run_edits(args: argparse.Namespace) -> None:
    project = find_project()
    only = _named_file(project, args.file) if args.file else None
    histories = written_files(project, only)
    if only and not histories and not os.path.exists(only):
        raise Problem(f"there is no file {one_line(args.file, 200)!r}; name a file that the agent wrote")
    if not histories:
        subject = "that file" if only else "any file of this project"
        print(f"No edits: the transcripts of the last {KEPT_DAYS} days do not show the agent writing {subject}.")
    elif found := list(changes(project, histories)):
        print_lines(_report(found, denied_names(project)))
    else:
        written = counted(len(histories), "file")
        print(f"No edits: nothing has changed in the {written} that the agent wrote, formatting aside.")


def _named_file(project: Project, name: str) -> str:
    real = os.path.realpath(name)
    if not files.is_within(real, project.root) or os.path.isdir(real):
        raise Problem(f"{one_line(name, 200)!r} is not a file inside the project; name one that is, or none")
    return real


def _report(found: list[HandEdit], names: list[str]) -> list[str]:
    differing = [change for change in found if not change.remark]
    room = _ROOM_FOR_ONE if len(differing) == 1 else _ROOM_FOR_EACH
    lines = [_CAVEAT] if differing else []
    for change in differing[:_MAX_FILES]:
        hidden = f"{mask(change.label, names)} differs only in text that is masked."
        lines += ["", *(_capped(change.diff(names), room) or [hidden])]
    remarks = [f"{mask(change.label, names)} {change.remark}." for change in found if change.remark]
    lines += remarks[:_MAX_REMARKS]
    if more := len(differing[_MAX_FILES:]) + len(remarks[_MAX_REMARKS:]):
        lines.append(f"{counted(more, 'more file')} left out; `oncetold edits FILE` shows one.")
    return lines


def _capped(diff: list[str], room: int) -> list[str]:
    width = room // 6  # a paragraph of prose is one line, and the change may be at its end
    lines = [line if len(line) <= width else line[: width - 1] + "…" for line in diff]
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return [*lines[:count], f"… {counted(len(lines) - count, 'more line')} left out"]
    return lines
