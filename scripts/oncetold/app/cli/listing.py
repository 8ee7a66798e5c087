"""`list`, `show` and `recall`, which print what is stored."""

from __future__ import annotations

import argparse
import json
import os
from contextlib import suppress
from dataclasses import asdict

from oncetold.app.cli.proposing import announce, asks_for
from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.app.report.changelog import REVIEW_AFTER_DAYS, Logged, changelog, changelog_lines, edits_in_force, logged
from oncetold.clients.protocol import current_session_id
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.ids import slug
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.core.text import counted, one_line, read_text, readable
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.history import History
from oncetold.lessons.index import Index
from oncetold.lessons.indexing import line_of
from oncetold.lessons.library import Lesson, Library, lessons_in
from oncetold.loops import briefing
from oncetold.loops.runs import RunStore, runs_for
from oncetold.loops.store import LocalRuns, find_loop, loops_of
from oncetold.proposals.kinds.edit import in_review_order, render_sheet
from oncetold.proposals.proposal import OPEN, POSTPONED, REDO
from oncetold.proposals.queue import Queue

_MAX_MATCHES, _MAX_LISTED = 3, 40
_STATES = {REDO: " (to be redrafted)", POSTPONED: " (put off)"}
_HOW_TO_RETIRE = "To retire one that no longer holds, undo it by its id, or edit the passage again."


def configure_list(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--file", metavar="F", help="read just this lesson file")
    what.add_argument("--flagged", action="store_true", help="only lessons that are due for a next step")
    what.add_argument("--waiting", action="store_true", help="proposals that wait for a decision")
    what.add_argument("--history", action="store_true", help="accepted changes, as a changelog")
    what.add_argument("--edits", action="store_true", help="accepted edits that are still in their files")


def run_list(args: argparse.Namespace) -> None:
    """Each of the lists gives its lines for a person and its rows for --json."""
    project = find_project()
    if args.history:
        changes = changelog(project)
        lines, rows = _lines_of(changes) or ["No changes yet."], list(map(asdict, changes))
    elif args.edits:
        edits = edits_in_force(project)
        lines, rows = _lines_of(edits), list(map(asdict, edits))
        lines.append(_HOW_TO_RETIRE if edits else "No accepted edit is in force.")
    elif args.waiting:
        lines, rows = _waiting(project)
    elif args.file:
        lines, rows = _file(args.file)
    else:
        lines, rows = _library(project, args.flagged)
    if args.json:
        print_json(rows)
        return
    print_lines(lines)
    if args.flagged and (old := [edit for edit in edits_in_force(project) if edit.is_due_for_review]):
        heading = f"Edits accepted over {REVIEW_AFTER_DAYS} days ago:"
        print_lines(["", heading, *_lines_of(old), _HOW_TO_RETIRE])


def _lines_of(changes: list[Logged]) -> list[str]:
    return [line for change in changes for line in changelog_lines(change)]


def _waiting(project: Project) -> tuple[list[str], list[Row]]:
    queue = Queue(project)
    lines, rows = [], []
    for one in queue.all():
        lines.append(f"{one.id}  {one.kind}{_STATES.get(one.state, '')}: {one_line(one.gist, 200)}")
        rows.append({"id": one.id, "kind": one.kind, "summary": one.summary, "state": one.state})
    for problem in queue.damaged:
        warn(problem)
    return lines or ["No proposals are waiting."], rows


def _file(path: str) -> tuple[list[str], list[Row]]:
    text = read_text(path)
    if text is None:
        raise Problem(f"--file: {path} does not exist; name a lesson file")
    lessons = lessons_in(text, path.replace(os.sep, "/"))
    lines = [_line(lesson, lesson.flags) for lesson in lessons] or ["No lessons."]
    return lines, [_row(lesson, lesson.flags, os.path.abspath(path)) for lesson in lessons]


def _library(project: Project, only_flagged: bool) -> tuple[list[str], list[Row]]:
    library = Library(project)
    problems = library.problems + [fault.text for fault in missing_stores(project)]
    for problem in dict.fromkeys(problems):
        warn(problem)
    if not library.lessons:
        return ["No lessons can be read here." if problems else "No lessons."], []
    in_force, lines, rows = set(library.in_force), [], []
    for lesson in library.lessons:
        flags, noted = library.flags(lesson), library.tally.ahead(lesson.entry.identity)
        if flags or not only_flagged:
            lines.append(_line(lesson, flags, noted, is_off=lesson.live and lesson not in in_force))
            rows.append(_row(lesson, flags, project.path(lesson.label)) | {"noted_repeats": noted})
    return lines or [f"Nothing is flagged, with {counted(len(in_force), 'lesson')} in use."], rows


def _line(lesson: Lesson, flags: list[str], noted: int = 0, is_off: bool = False) -> str:
    """`noted` counts the repeats that this machine knows of and the file does not."""
    entry, times = lesson.entry, lesson.count + noted
    facts = [fact for fact in (entry.status, entry.priority, entry.pattern_key) if fact]
    applies = {
        f"x{times}": times > 1,
        f"until {entry.expires}": entry.expires,
        "personal": lesson.personal,
        "guarded": lesson.checks,
        "not in force": is_off,
    }
    facts += [fact for fact, holds in applies.items() if holds]
    facts += [f"!{flag}" for flag in flags]
    return f"{lesson.name}  [{', '.join(facts)}]  {one_line(lesson.summary, 200)}"


def _row(lesson: Lesson, flags: list[str], path: str) -> Row:
    entry = lesson.entry
    return {
        "id": entry.id,
        "status": entry.status,
        "priority": entry.priority,
        "summary": entry.summary,
        "pattern_key": entry.pattern_key,
        "recurrence_count": lesson.count if lesson.count > 1 else entry.count,
        "flags": flags,
        "path": path,
    }


def configure_show(parser: argparse.ArgumentParser) -> None:
    names = "a lesson's id or key, a proposal (p-), a change (h-), a process or a run's record"
    parser.add_argument("name", nargs="?", help=names)
    parser.add_argument("--json", action="store_true", help="for a lesson, a proposal or a record")
    parser.add_argument("--sheet", nargs="?", const="", metavar="TITLE", help="the review sheet of the open edits")


def run_show(args: argparse.Namespace) -> None:
    project, name = find_project(), args.name or ""
    if args.sheet is not None:
        _sheet(project, one_line(args.sheet) or f"session of {dates.today()}")
    elif not name:
        raise Problem("name what to show; `oncetold list` has the ids")
    elif proposal := Queue(project).get(name):
        announce(project, proposal, args.json)
    elif name.startswith(("h-", "p-")):
        history = History(project)
        print_lines(changelog_lines(logged(project, history, history.find(name)), whole=True))
    elif loop := next((loop for loop in loops_of(project) if loop.name == slug(name)), None):
        print_lines(briefing.loop_lines(loop))
    else:
        _lesson_or_record(project, name, args.json)


def _lesson_or_record(project: Project, name: str, as_json: bool) -> None:
    try:
        lines, row = _lesson(Library(project), name)
    except Problem:
        note = RunStore(project).named(name)
        if not note:
            raise
        lines = [note.text.rstrip(), "", f"In {project.display(note.label)}"]
        row = {"id": note.name, "path": project.path(note.label), "text": readable(note.text)}
    if as_json:
        print_json(row)
    else:
        print_lines(lines)


def _lesson(library: Library, name: str) -> tuple[list[str], Row]:
    project, lesson = library.project, library.find(name)
    entry, flags = lesson.entry, library.flags(lesson)
    fields = ("id", "at", "kind", "summary", "quote")
    past = [{field: row.get(field, "") for field in fields} for row in library.history.about(entry.identity)]
    place = project.display(lesson.place)
    lines = [entry.text, "", f"In {place}; count {lesson.count}; flags: {', '.join(flags) or 'none'}"]
    if past:
        lines.append("History:")
    for row in past:
        quote = f' ("{row["quote"]}")' if row["quote"] else ""
        lines.append(f"  {row['at'][:10]} {row['id']} {row['kind']}: {row['summary']}{quote}")
    facts = {"id": entry.id, "path": project.path(lesson.label), "recurrence_count": lesson.count}
    return lines, {**facts, "flags": flags, "text": entry.text, "history": past}


def _sheet(project: Project, title: str) -> None:
    session, due = current_session_id(), []
    for proposal in Queue(project).all():
        is_of_this_session = session and proposal.session == session
        if proposal.state == OPEN or (proposal.state == POSTPONED and not is_of_this_session):
            due.append(proposal)
    groups = in_review_order(due)
    print_lines([render_sheet(project, title, *groups)])
    for group in groups:  # a dialog never mixes the two
        for ask in asks_for(project, group):
            print(f"ask: {json.dumps(ask)}")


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
        lines += runs_for(RunStore(project), text or args.domain)
    elif text or args.domain or not args.process:
        lines += _recalled(project, text, args.domain)
    print_lines(lines or ["No lesson matches."])


def _recalled(project: Project, text: str, domain: str) -> list[str]:
    matches = Index(project).search(text) if text else []
    if text and not domain:
        return [card.line for card in matches[:_MAX_MATCHES]]
    matched = {card.identity for card in matches}
    lessons = sorted(Library(project).in_domain(domain), key=lambda lesson: lesson.entry.identity not in matched)
    lines = [line_of(lesson) for lesson in lessons[:_MAX_LISTED]]
    if lessons[_MAX_LISTED:]:
        lines.append(f"{len(lessons) - _MAX_LISTED} more; name a topic to find them.")
    return lines
