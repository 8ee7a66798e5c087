"""`oncetold show`"""

from __future__ import annotations

import argparse
import json

from oncetold.base import clock, files, places
from oncetold.base.errors import Problem
from oncetold.base.ids import slug
from oncetold.base.project import Project, find_project
from oncetold.base.textfile import one_line, readable
from oncetold.clients import current_client
from oncetold.commands.propose import announce
from oncetold.commands.streams import print_json, print_lines
from oncetold.gate.proposal import OPEN, POSTPONED
from oncetold.gate.question import question_for
from oncetold.gate.queue import Queue
from oncetold.reports.changelog import changelog_lines, logged
from oncetold.reports.loop_record import loop_lines
from oncetold.stores.history import History
from oncetold.stores.lessons import Library
from oncetold.stores.loops import loops_of
from oncetold.stores.sessions import current_session_id


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", help="a lesson's id or key, a proposal (p-), a change (h-), a process or a run's record"
    )
    parser.add_argument("--json", action="store_true", help="for a lesson, a proposal or a record")
    parser.add_argument("--sheet", nargs="?", const="", metavar="TITLE", help="the review sheet of the open edits")


def run(args: argparse.Namespace) -> None:
    project, name = find_project(), args.name or ""
    if args.sheet is not None:
        _sheet(project, one_line(args.sheet) or f"session of {clock.today()}")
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
        from oncetold.stores.runs import RunStore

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
    from oncetold.rendering.sheet import in_review_order, render_sheet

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
