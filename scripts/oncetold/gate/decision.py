"""Carries out a person's answer."""

from __future__ import annotations

import json
from dataclasses import dataclass

from oncetold.base import clock
from oncetold.base.errors import Problem, Stale
from oncetold.base.fastjson import Row
from oncetold.base.ids import random_id
from oncetold.base.project import PERSONAL, Project
from oncetold.gate import journal
from oncetold.gate.changes.text import Append
from oncetold.gate.plan import FilePlan, Plan
from oncetold.gate.proposal import LATER, ONE_OFF, POSTPONED, REDO, SKIP, Proposal
from oncetold.gate.queue import Queue
from oncetold.parsers.entries import parse_entries
from oncetold.policy import ladder
from oncetold.stores import history, staging
from oncetold.stores.declined import Declined
from oncetold.stores.homes import is_lesson_file
from oncetold.stores.lessons import Library, marks_of
from oncetold.stores.sessions import current_session_id, worktree_notes
from oncetold.stores.signals import REJECTED, SignalLog

_MERGED_AS_A_UNION = (history.FILE, "INDEX.md", "signals.jsonl", "corrections.md")


@dataclass
class Outcome:
    for_user: str
    for_agent: str


def decide(project: Project, proposal: Proposal, answer: str) -> Outcome:
    """Any answer that is not one of the labels is a request to edit."""
    queue = Queue(project)
    with journal.write_lock():
        journal.finish_interrupted()
        if proposal.id not in staging.staged_files(project):
            return Outcome("", f"{proposal.id} was decided already, so nothing more was written.")
        if answer == proposal.accept:
            return _accept(queue, proposal)
        if answer in (SKIP, ONE_OFF):
            return _reject(project, proposal, answer)
        proposal.state = POSTPONED if answer == LATER else REDO
        proposal.session = current_session_id() or proposal.session
        queue.save(proposal)
    if answer == LATER:
        return Outcome("", f"{proposal.id} stays waiting and nothing was written. Do not ask again in this session.")
    return Outcome("", "Nothing was written. Revise the draft as the user's answer asks, propose it and ask again.")


def _reject(project: Project, proposal: Proposal, answer: str) -> Outcome:
    Declined(project).remember(answer, proposal.subject, proposal.evidence.quote)
    SignalLog(project).close(proposal.evidence.signals, REJECTED)
    staging.discard(project, proposal.id)
    return Outcome("", f"The user declined {proposal.id} and nothing was written. Do not propose it again.")


def _accept(queue: Queue, proposal: Proposal) -> Outcome:
    project = queue.checkout_of(proposal)
    try:
        plan = Plan(project, proposal.changes)
        _refuse_a_repeat(plan, proposal)
    except Stale as error:
        proposal.state = REDO
        queue.save(proposal)
        again = "Draft it against the files as they are now, propose it and ask again."
        return Outcome(f"Not saved: {error}.", f"Nothing was written: {error}. {again}")
    written = ", ".join(project.display(file.label) for file in plan.files)
    marks = [mark for file in plan.files for mark in _new_marks(file)]
    row = _history_row(plan, proposal)
    _record(plan, row, history.home_for(proposal.changes[0].path))
    if project.main != project.root and (new_ids := plan.new_names):
        worktree_notes(project).add("ids", *new_ids)
    journal.commit(project, plan.files, proposal.id, proposal.evidence.signals, marks)
    saved = f"Saved: {row['summary']} ({written})"
    return Outcome(saved, " ".join([f"{saved}. The change is {row['id']}.", *_flags_raised(project, proposal)]))


def _refuse_a_repeat(plan: Plan, proposal: Proposal) -> None:
    past = plan.desk.history
    if proposal.undoes and proposal.undoes in past.undone:
        raise Stale("that change has been undone already")
    earlier = [row.get("occurrence") for identity in proposal.lessons for row in past.standing(identity)]
    if proposal.kind == "recur" and proposal.evidence.occurrence in earlier:
        raise Stale("this occurrence has been counted already")


def _history_row(plan: Plan, proposal: Proposal) -> Row:
    evidence = proposal.evidence
    optional = {"quote": evidence.quote, "occurrence": evidence.occurrence, "link": proposal.link}
    return {
        "format": history.FORMAT,
        "id": random_id("h"),
        "at": clock.stamp(),
        "kind": proposal.kind,
        "summary": plan.named(proposal.summary),
        "proposal": proposal.id,
        "lessons": proposal.lessons,
        **{name: value for name, value in {**optional, "undoes": proposal.undoes}.items() if value},
        "captured": evidence.captured,
        "changes": [change.to_row() for change in plan.changes if not is_private(change.path)],
    }


def is_private(label: str) -> bool:
    return f"{staging.PRIVATE}/" in label or label.startswith(f"{PERSONAL}/private/")


def _record(plan: Plan, row: Row, home: str) -> None:
    line = json.dumps(row)
    for char in "<=>":  # a repair quotes conflict markers, which a search for real ones must not find
        line = line.replace(char * 7, f"\\u{ord(char):04x}" * 7)
    plan.add(Append(f"{home}/{history.FILE}", line + "\n"))
    if home != PERSONAL:
        plan.add(Append(f"{home}/.gitignore", "private/\n", once=True))
        for name in _MERGED_AS_A_UNION:
            plan.add(Append(f"{home}/.gitattributes", f"{name} merge=union\n", once=True))


def _new_marks(file: FilePlan) -> set[str]:
    if not is_lesson_file(file.label):
        return set()
    before, after = (
        {m for entry in parse_entries(t or "") for m in marks_of(entry)} for t in (file.before, file.after)
    )
    return after - before


def _flags_raised(project: Project, proposal: Proposal) -> list[str]:
    if proposal.kind not in ("lesson", "recur"):
        return []
    try:
        lessons = [lesson for lesson in Library(project).lessons if lesson.entry.identity == proposal.lessons[0]]
    except (Problem, OSError, IndexError):  # the change is made; advice is not worth an error
        return []
    return [
        f"Flag {flag}: {lesson.name} (count {lesson.count}) is {ladder.ADVICE[flag]}; mention it in one line."
        for lesson in lessons
        for flag in lesson.flags
    ]
