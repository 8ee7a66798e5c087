"""`oncetold list`"""

from __future__ import annotations

import argparse
import os

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.project import Project, find_project
from oncetold.base.textfile import one_line, read_text
from oncetold.commands.streams import print_json, print_lines, warn
from oncetold.gate.queue import Queue
from oncetold.stores.lessons import Lesson, Library, lessons_in


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--file", metavar="F", help="read just this lesson file")
    what.add_argument("--flagged", action="store_true", help="only lessons that are due for a next step")
    what.add_argument("--waiting", action="store_true", help="proposals that wait for a decision")
    what.add_argument("--history", action="store_true", help="accepted changes, as a changelog")
    what.add_argument("--edits", action="store_true", help="accepted edits that are still in their files")


def run(args: argparse.Namespace) -> None:
    project = find_project()
    if args.history or args.edits:
        from oncetold.commands.history import print_changes

        print_changes(project, args.edits, args.json)
        return
    if args.waiting:
        rows, line, nothing = _waiting(project), "{id}  {kind}{note}: {summary}", "No proposals are waiting."
    else:
        rows = _file(args.file) if args.file else [row for row in _library(project) if row["flags"] or not args.flagged]
        line, nothing = "{name}  {note}  {summary}", "No lessons."
    if args.json:
        print_json([{key: value for key, value in row.items() if key not in ("name", "note")} for row in rows])
    else:
        print_lines(
            [line.format(**{**row, "summary": one_line(row["summary"] or "", 200)}) for row in rows] or [nothing]
        )
    if args.flagged and not args.json:
        from oncetold.commands.history import print_old_edits

        print_old_edits(project)


def _library(project: Project) -> list[Row]:
    library = Library(project)
    for problem in library.problems:
        warn(problem)
    rows = []
    for lesson in library.lessons:
        noted = library.tally.ahead(lesson.entry.identity)
        rows.append({**_row(lesson, library.flags(lesson), project.path(lesson.label), noted), "noted_repeats": noted})
    return rows


def _file(path: str) -> list[Row]:
    text = read_text(path)
    if text is None:
        raise Problem(f"--file: {path} does not exist; name a lesson file")
    return [_row(lesson, lesson.flags, os.path.abspath(path)) for lesson in lessons_in(text, path.replace(os.sep, "/"))]


def _row(lesson: Lesson, flags: list[str], path: str, noted: int = 0) -> Row:
    """`noted` counts the repeats that this machine knows of and the file does not."""
    entry, times = lesson.entry, lesson.count + noted
    facts = [entry.status, entry.priority, entry.pattern_key, times > 1 and f"x{times}"]
    facts += [entry.date("Expires") and f"until {entry.date('Expires')}"]
    facts += [lesson.personal and "personal", bool(lesson.checks) and "guarded", *(f"!{flag}" for flag in flags)]
    return {
        "id": entry.id,
        "status": entry.status,
        "priority": entry.priority,
        "summary": entry.summary,
        "pattern_key": entry.pattern_key,
        "recurrence_count": lesson.count if entry.count or lesson.count > 1 else entry.count,
        "flags": flags,
        "path": path,
        "name": lesson.name,
        "note": f"[{', '.join(str(fact) for fact in facts if fact)}]",
    }


def _waiting(project: Project) -> list[Row]:
    queue = Queue(project)
    proposals = queue.all()
    for problem in queue.damaged:
        warn(problem)
    notes = {"open": "", "redo": " (to be redrafted)", "later": " (put off)"}
    return [
        {"id": p.id, "kind": p.kind, "summary": p.summary, "state": p.state, "note": notes.get(p.state, "")}
        for p in proposals
    ]
