"""Carries out a person's answer, and records it in the history."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass

from oncetold.clients.detection import current_session_id
from oncetold.core import dates, git
from oncetold.core.errors import Problem, Stale
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL, Project
from oncetold.core.state import IGNORE_EVERYTHING, worktree_notes
from oncetold.core.text import counted
from oncetold.lessons import history
from oncetold.lessons.counters import CARRIED, Repeat, RepeatLog
from oncetold.lessons.entries import Entry, parse_entries
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.index import Index
from oncetold.lessons.library import Lesson, Library, marks_of
from oncetold.lessons.promotion import Tally, carried_by
from oncetold.masking.levels import mask
from oncetold.masking.personal import details_in
from oncetold.proposals import journal, staging
from oncetold.proposals.changes import Change
from oncetold.proposals.entry_changes import AddEntry, Count, pointer_to
from oncetold.proposals.plan import FilePlan, Plan
from oncetold.proposals.proposal import LATER, ONE_OFF, POSTPONED, REDO, SKIP, Proposal
from oncetold.proposals.queue import Queue, keep_copy
from oncetold.proposals.staging import Declined
from oncetold.proposals.text_changes import Append, Replace
from oncetold.scanning.signals import REJECTED, SignalLog

_ABOUT_A_LESSON = ("recur", "promote", "guard", "extract", "revise", "archive", "adopt")

PARTLY_PRIVATE = "a change whose other part is private"
_MERGED_AS_A_UNION = (history.FILE, "INDEX.md", "signals.jsonl", "corrections.md")


def count_of(lesson: Lesson, repeats: list[Repeat]) -> Count:
    pointer = {**pointer_to(lesson.entry), CARRIED: " ".join(repeat.id for repeat in repeats)}
    last_seen = max(lesson.entry.date("Last-Seen"), *(repeat.at[:10] for repeat in repeats))
    return Count(lesson.label, pointer, len(repeats), last_seen)


def with_counts(project: Project, proposal: Proposal) -> list[Change]:
    """The proposal's changes after the counts, which have to find the lesson as it still is."""
    if proposal.kind not in _ABOUT_A_LESSON:
        return proposal.changes
    if not any(map(Tally(project, []).noted, proposal.lessons)):  # which saves reading the lessons
        return proposal.changes
    return [*_counts(Library(project), proposal), *proposal.changes]


def notes_on_counts(library: Library, proposal: Proposal) -> list[str]:
    """For the dialog."""
    return [
        f"The count of {count.entry['id']} also goes up, for {counted(count.step, 'repeat')} noted on this machine."
        for count in _counts(library, proposal)
    ]


def mark_as_written(project: Project, changes: list[Change]) -> None:
    """So that no other branch writes them too. On this branch the history has the last word."""
    with suppress(Problem, OSError):
        for change in changes:
            if isinstance(change, Count) and (ids := carried_by(change.entry)):
                RepeatLog(project).mark(ids, is_written=change.step > 0)


def flag_hints(library: Library, identities: list[str]) -> list[str]:
    """For the agent, once a count has changed."""
    lessons = [lesson for lesson in library.lessons if lesson.entry.identity in identities]
    return [hint for lesson in lessons for hint in library.hints(lesson)]


def _counts(library: Library, proposal: Proposal) -> list[Count]:
    if proposal.kind not in _ABOUT_A_LESSON:
        return []
    own = {name for change in proposal.changes if isinstance(change, Count) for name in carried_by(change.entry)}
    counts = []
    for identity in proposal.lessons:
        repeats = [repeat for repeat in library.tally.unwritten(identity) if repeat.id not in own]
        lessons = [lesson for lesson in library.lessons if lesson.entry.identity == identity] if repeats else []
        if len(lessons) == 1 and can_be_counted(library, lessons[0]):
            counts.append(count_of(lessons[0], repeats))
    return counts


def can_be_counted(library: Library, lesson: Lesson) -> bool:
    return lesson.entry.status != "archived" and lesson.label not in library.conflicted


def record(plan: Plan, proposal: Proposal) -> Row:
    """Adds the row to the plan, as its last step, and returns it whole."""
    changes = plan.changes
    if proposal.kind == "lesson":  # the real names that go with a lesson are in no history
        changes = [change for change in changes if not history.is_in_private_folder(change.path)]
    row = _row(plan, proposal, changes)
    homes = [history.home_for(change.path) for change in changes or plan.changes]
    own_home = next((home for home in homes if home != PERSONAL), PERSONAL)
    shared = None
    if homes[0] != PERSONAL or any(_is_in_projects_lessons(change) for change in changes):
        shared = _shared_part(plan.project, row, changes)
    if PERSONAL in homes:
        plan.add(Append(f"{PERSONAL}/{history.FILE}", _line(row)))
    elif shared != row:
        plan.add(Append(f"{own_home}/private/.gitignore", IGNORE_EVERYTHING, once=True))
        plan.add(Append(f"{own_home}/{history.PRIVATE_FILE}", _line(row)))
    if shared:
        plan.add(Append(f"{own_home}/.gitignore", "private/\n", once=True))
        for name in _MERGED_AS_A_UNION:
            plan.add(Append(f"{own_home}/.gitattributes", f"{name} merge=union\n", once=True))
        plan.add(Append(f"{own_home}/{history.FILE}", _line(shared)))
    return row


def _is_in_projects_lessons(change: Change) -> bool:
    return is_lesson_file(change.path) and history.home_for(change.path) != PERSONAL


def _row(plan: Plan, proposal: Proposal, changes: list[Change]) -> Row:
    evidence = proposal.evidence
    optional = {"quote": evidence.quote, "occurrence": evidence.occurrence, "link": proposal.link}
    now = dates.stamp()
    nth = sum(row["at"] == now for row in plan.desk.history.rows)
    return {
        "format": history.FORMAT,
        "id": random_id("h"),
        "at": now,
        "kind": proposal.kind,
        "summary": plan.named(proposal.summary),
        "proposal": proposal.id,
        "lessons": proposal.lessons,
        **{name: value for name, value in {**optional, "undoes": proposal.undoes, "nth": nth}.items() if value},
        "captured": evidence.captured,
        "changes": [change.to_row() for change in changes],
    }


def _shared_part(project: Project, row: Row, changes: list[Change]) -> Row | None:
    """What teammates may see of the row, if anything."""
    private = history.private_among(project, [change.path for change in changes])
    if row["kind"] in ("edit", "undo"):
        private.update(change.path for change in changes if _holds_an_unshared_address(project, change))
    shared = [change for change in changes if change.path not in private]
    if not shared:
        return None
    part = dict(row)
    if private or len(row["lessons"]) > 1:
        part["lessons"] = _shared_lessons(project, row["lessons"], shared)
    if private:
        part.update(summary=PARTLY_PRIVATE, changes=[change.to_row() for change in shared])
        for name in ("quote", "link", "occurrence"):
            part.pop(name, None)
    return part


def _holds_an_unshared_address(project: Project, change: Change) -> bool:
    """An edit may keep an address that its file holds, and that file may never have been committed."""
    if not isinstance(change, Replace) or f"{LEARNINGS}/" in change.path:
        return False
    text = "\n".join([change.lead, change.before, change.after, change.trail])
    details = details_in(text)
    return bool(details) and mask(text, known=git.lines_holding(project, details)) != text


def _shared_lessons(project: Project, identities: list[str], shared: list[Change]) -> list[str]:
    """An identity holds its lesson's key, which is private if the lesson is."""
    lessons = [lesson for lesson in Library(project, partial=True).lessons if lesson.entry.identity in identities]
    private = history.private_among(project, [lesson.label for lesson in lessons])
    public = {lesson.entry.identity for lesson in lessons if lesson.label not in private}
    for change in shared:
        if isinstance(change, AddEntry):
            public.update(entry.identity for entry in parse_entries(change.text))
    return [identity for identity in identities if identity in public]


def _line(row: Row) -> str:
    line = json.dumps(row)
    for char in "<=>":  # a repair quotes conflict markers, which a search for real ones must not find
        line = line.replace(char * 7, f"\\u{ord(char):04x}" * 7)
    return line + "\n"


@dataclass
class Announcement:
    for_user: str
    for_agent: str


def decide(project: Project, proposal: Proposal, answer: str) -> Announcement:
    """Any answer that is not one of the labels is a request to edit."""
    with journal.write_lock():
        earlier_trouble = ""
        try:
            journal.finish_interrupted()
        except Problem as error:  # it may be another project's, and is no reason to refuse this answer
            earlier_trouble = f"Also, {error}."
        outcome = _carry_out(project, proposal, answer)
    outcome.for_user = f"{outcome.for_user} {earlier_trouble}".strip()
    return outcome


def _carry_out(project: Project, proposal: Proposal, answer: str) -> Announcement:
    queue = Queue(project)
    if proposal.id not in staging.staged_files(project):
        return Announcement("", f"{proposal.id} was decided already, so nothing more was written.")
    if answer == proposal.accept:
        return _accept(queue, proposal)
    if answer in (SKIP, ONE_OFF):
        return _reject(project, proposal, answer)
    proposal.state = POSTPONED if answer == LATER else REDO
    proposal.session = current_session_id() or proposal.session
    queue.save(proposal)
    if answer == LATER:
        return Announcement(
            "", f"{proposal.id} stays waiting and nothing was written. Do not ask again in this session."
        )
    return Announcement(
        "", "Nothing was written. Revise the draft as the user's answer asks, propose it and ask again."
    )


def _reject(project: Project, proposal: Proposal, answer: str) -> Announcement:
    Declined(project).remember(answer, proposal.subject, proposal.evidence.quote)
    SignalLog(project).close(proposal.evidence.signals, REJECTED)
    staging.discard(project, proposal.id)
    return Announcement("", f"The user declined {proposal.id} and nothing was written. Do not propose it again.")


def _accept(queue: Queue, proposal: Proposal) -> Announcement:
    project = queue.checkout_of(proposal)
    try:
        plan = Plan(project, with_counts(project, proposal))
        _refuse_a_repeat(plan, proposal)
    except Stale as error:
        proposal.state = REDO
        queue.save(proposal)
        again = "Draft it against the files as they are now, propose it and ask again."
        return Announcement(f"Not saved: {error}.", f"Nothing was written: {error}. {again}")
    written = ", ".join(project.display(file.label) for file in plan.files)
    marks = [mark for file in plan.files for mark in _new_marks(file)]
    row = record(plan, proposal)
    if project.main != project.root and (new_ids := plan.new_names):
        worktree_notes(project).add("ids", *new_ids)
    journal.commit(project, plan.files, proposal.id, proposal.evidence.signals, marks)
    mark_as_written(project, plan.changes)
    if project.main != project.root:
        with suppress(OSError):  # the change is made, and must be reported so
            keep_copy(project, row)
    saved = f"Saved: {row['summary']} ({written})"
    return Announcement(saved, " ".join([f"{saved}. The change is {row['id']}.", *_flags_raised(project, proposal)]))


def _refuse_a_repeat(plan: Plan, proposal: Proposal) -> None:
    past = plan.desk.history
    if any(row.get("proposal") == proposal.id for row in past.rows):
        raise Stale("it has been saved already")
    if proposal.undoes and proposal.undoes in past.undone:
        raise Stale("that change has been undone already")
    earlier = [row.get("occurrence") for identity in proposal.lessons for row in past.standing(identity)]
    if proposal.kind == "recur" and proposal.evidence.occurrence in earlier:
        raise Stale("this occurrence has been counted already")


def is_private(label: str) -> bool:
    return history.is_in_private_folder(label)


def _new_marks(file: FilePlan) -> set[str]:
    if not is_lesson_file(file.label):
        return set()
    after = parse_entries(file.after or "")
    if all(isinstance(change, AddEntry) for change in file.changes):
        return {mark for entry in after[-len(file.changes) :] for mark in marks_of(entry)}
    before = parse_entries(file.before or "")
    untouched = {entry.source for entry in before} & {entry.source for entry in after}

    def marks(entries: list[Entry]) -> set[str]:
        return {mark for entry in entries if entry.source not in untouched for mark in marks_of(entry)}

    return marks(after) - marks(before)


def _flags_raised(project: Project, proposal: Proposal) -> list[str]:
    if proposal.kind not in ("lesson", "recur"):
        return []
    identities = proposal.lessons if proposal.kind == "recur" else proposal.lessons[:1]
    try:
        index = Index(project)  # the next hook would have to rebuild it anyway, and then finds it fresh
        return [hint for identity in identities for hint in index.get(f"flags {identity}") or []]
    except (Problem, OSError):  # the change is made; advice is not worth an error
        return []


Outcome = Announcement  # its name in 0.1.0
