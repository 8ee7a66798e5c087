"""`list`, `show` and `recall`"""

from __future__ import annotations

import argparse
import json
import os
from contextlib import suppress
from dataclasses import asdict

from oncetold.app.cli.proposing import announce
from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.app.report.changelog import REVIEW_AFTER_DAYS, Logged, changelog, changelog_lines, edits_in_force, logged
from oncetold.clients.detection import current_client, current_session_id
from oncetold.core import dates, files, places
from oncetold.core.errors import Problem
from oncetold.core.ids import slug
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.text import one_line, read_text, readable
from oncetold.lessons.history import History
from oncetold.lessons.library import Lesson, Library, lessons_in
from oncetold.loops import briefing
from oncetold.loops.briefing import loop_lines
from oncetold.loops.store import LocalRuns, find_loop, loops_of
from oncetold.proposals.proposal import OPEN, POSTPONED
from oncetold.proposals.question import question_for
from oncetold.proposals.queue import Queue

_HOW_TO_RETIRE = "To retire one that no longer holds, undo it by its id, or edit the passage again."


def print_changes(project: Project, only_edits_in_force: bool, as_json: bool) -> None:
    entries = edits_in_force(project) if only_edits_in_force else changelog(project)
    if as_json:
        print_json([asdict(entry) for entry in entries])
    elif not entries:
        print("No accepted edit is in force." if only_edits_in_force else "No changes yet.")
    elif only_edits_in_force:
        print_lines([*_lines(entries), _HOW_TO_RETIRE])
    else:
        print_lines(_lines(entries))


def print_old_edits(project: Project) -> None:
    if old := [entry for entry in edits_in_force(project) if entry.is_due_for_review]:
        print_lines(["", f"Edits accepted over {REVIEW_AFTER_DAYS} days ago:", *_lines(old), _HOW_TO_RETIRE])


def _lines(entries: list[Logged]) -> list[str]:
    return [line for entry in entries for line in changelog_lines(entry)]


def configure_list(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--file", metavar="F", help="read just this lesson file")
    what.add_argument("--flagged", action="store_true", help="only lessons that are due for a next step")
    what.add_argument("--waiting", action="store_true", help="proposals that wait for a decision")
    what.add_argument("--history", action="store_true", help="accepted changes, as a changelog")
    what.add_argument("--edits", action="store_true", help="accepted edits that are still in their files")


def run_list(args: argparse.Namespace) -> None:
    project = find_project()
    if args.history or args.edits:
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


def configure_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", help="a lesson's id or key, a proposal (p-), a change (h-), a process or a run's record"
    )
    parser.add_argument("--json", action="store_true", help="for a lesson, a proposal or a record")
    parser.add_argument("--sheet", nargs="?", const="", metavar="TITLE", help="the review sheet of the open edits")


def run_show(args: argparse.Namespace) -> None:
    project, name = find_project(), args.name or ""
    if args.sheet is not None:
        _sheet(project, one_line(args.sheet) or f"session of {dates.today()}")
    elif not name:
        raise Problem("name what to show; `oncetold list` has the ids")
    elif proposal := Queue(project).get(name):
        announce(Queue(project).checkout_of(proposal), proposal, args.json)
    elif name.startswith(("h-", "p-")):
        history = History(project)
        print_lines(changelog_lines(logged(project, history, history.find(name)), whole=True))
    elif loop := next((loop for loop in loops_of(project) if loop.name == slug(name)), None):
        print_lines(loop_lines(loop))
    else:
        _lesson_or_record(project, name, args.json)


def _lesson_or_record(project: Project, name: str, as_json: bool) -> None:
    try:
        _lesson(project, name, as_json)
    except Problem:
        if not files.names_in(places.config("loops")):
            raise
        from oncetold.loops.runs import RunStore

        note = RunStore(project).named(name)
        if not note:
            raise
        path = project.path(note.label)
        if as_json:
            print_json({"id": note.name, "path": path, "text": readable(note.text)})
        else:
            print_lines([note.text.rstrip(), "", f"In {project.display(note.label)}"])


def _lesson(project: Project, name: str, as_json: bool) -> None:
    library = Library(project)
    lesson = library.find(name)
    fields = ("id", "at", "kind", "summary", "quote")
    past = [{field: row.get(field, "") for field in fields} for row in library.history.about(lesson.entry.identity)]
    flags = library.flags(lesson)
    if as_json:
        facts = {"id": lesson.entry.id, "path": project.path(lesson.label), "recurrence_count": lesson.count}
        return print_json({**facts, "flags": flags, "text": lesson.entry.text, "history": past})
    lines = [
        f"  {row['at'][:10]} {row['id']} {row['kind']}: {row['summary']}"
        + (f' ("{row["quote"]}")' if row["quote"] else "")
        for row in past
    ]
    facts_line = f"In {project.display(lesson.place)}; count {lesson.count}; flags: {', '.join(flags) or 'none'}"
    return print_lines([lesson.entry.text, "", facts_line, *(["History:", *lines] if lines else [])])


def _sheet(project: Project, title: str) -> None:
    from oncetold.proposals.kinds.edit import in_review_order, render_sheet

    queue, session = Queue(project), current_session_id()
    due = [p for p in queue.all() if p.state == OPEN or (p.state == POSTPONED and not p.session == session != "")]
    groups = in_review_order(due)
    print_lines([render_sheet(project, title, *groups)])
    client = current_client()
    size = client.QUESTIONS_AT_ONCE
    for group in groups:  # a dialog never mixes the two
        for start in range(0, len(group), size):
            questions = [question_for(queue.checkout_of(edit), edit) for edit in group[start : start + size]]
            print(f"ask: {json.dumps(client.dialog_input(questions))}")


def configure_recall(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="the task or topic at hand")
    parser.add_argument("--domain", default="", metavar="D", help="every lesson of this domain or area, from all homes")
    parser.add_argument("--process", metavar="P", help="a recurring process's corrections, and its loop's steps")
    parser.add_argument("--runs", action="store_true", help="past multi-agent runs and proven agents")


def run_recall(args: argparse.Namespace) -> None:
    project, text = find_project(), " ".join(args.text)
    lines = []
    if args.process:
        loop = find_loop(project, args.process)
        lines += briefing.corrections_for(loop)
        with suppress(OSError):  # a read-only disk must not cost the run its corrections
            LocalRuns(loop).note_reading()
    if args.runs:
        from oncetold.loops.runs import RunStore, runs_for

        lines += runs_for(RunStore(project), text or args.domain)
    elif text or args.domain or not args.process:
        lines += briefing.lessons_for(project, text, args.domain)
    print_lines(lines or ["No lesson matches."])
