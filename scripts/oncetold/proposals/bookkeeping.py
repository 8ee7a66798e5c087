"""What follows from a change to lessons: where an entry goes, counts that catch up, the shared block, and flags.

The queue, the question, the journal and the decision call in here, and know nothing else about lessons.
"""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from oncetold.core import git
from oncetold.core.errors import Problem, Stale, explain
from oncetold.core.jsondata import Row
from oncetold.core.project import MAIN, Project
from oncetold.core.state import PRIVATE
from oncetold.core.text import counted
from oncetold.lessons import counters, faults, history, homes
from oncetold.lessons.counters import Repeat, RepeatLog
from oncetold.lessons.entries import parse_entries
from oncetold.lessons.index import Index
from oncetold.lessons.library import Lesson, Library, marks_of
from oncetold.lessons.sharing import Sharing
from oncetold.lessons.tally import Tally, carried_by
from oncetold.proposals.changes import LOCAL, Change
from oncetold.proposals.entry_changes import AddEntry, Count, pointer_to
from oncetold.proposals.plan import FilePlan, Plan, change_between
from oncetold.proposals.proposal import Evidence, Proposal

_ABOUT_A_LESSON = ("recur", "promote", "guard", "extract", "revise", "archive", "adopt")


def placed(project: Project, changes: list[Change]) -> list[Change]:
    """No commit can carry a file that git ignores, so a new lesson in one goes to the main checkout at once."""
    own = [change.path for change in changes if isinstance(change, AddEntry) and history.is_committed(change.path)]
    moving: set[str] = set()
    if own and project.main != project.root:
        moving.update(git.ignored(project, own) or ())
        moving.update(change.path for change in changes if change.path.startswith(f"{PRIVATE}/"))
    result = []
    for change in changes:
        path = MAIN + change.path if change.path in moving - {LOCAL} else change.path
        if isinstance(change, AddEntry):
            path = homes.spellings(project, path)[0]
        result.append(replace(change, path=path))
    return result


def planned(project: Project, changes: list[Change]) -> Plan:
    """The changes, and those that keep the shared blocks in step with them."""
    if any(history.is_committed(change.path) and not history.is_in_private_folder(change.path) for change in changes):
        faults.require_stores(project)
    plan = Plan(project, changes)
    plan.notes = _update_blocks(plan)
    return plan


def planned_for_saving(project: Project, proposal: Proposal) -> Plan:
    """Counts that lag go first, since they have to find the lesson as it still is."""
    counts = []
    if any(map(Tally(project, []).noted, proposal.lessons)):  # which saves reading the lessons
        counts = _lagging_counts(Library(project), proposal)
    plan = planned(project, [*counts, *proposal.changes])
    if proposal.kind == "recur" and any(
        is_counted(plan.context.history, one, proposal.evidence) for one in proposal.lessons
    ):
        raise Stale("this occurrence has been counted already")
    return plan


def is_counted(saved: history.History, identity: str, evidence: Evidence) -> bool:
    return any(row.get("occurrence") == evidence.occurrence for row in saved.standing(identity))


def for_the_journal(plan: Plan) -> Row:
    """What `settle` needs, which may run in another process."""
    counts = [change for change in plan.changes if isinstance(change, Count)]
    return {
        "marks": [mark for file in plan.files for mark in new_marks(file)],
        "repeats": {repeat: count.step > 0 for count in counts for repeat in carried_by(count.entry)},
    }


def settle(project: Project, journal: Row) -> None:
    """So that the new words are not announced as a teammate's, and no other branch writes the same repeats."""
    counters.acknowledge(project, journal["marks"])
    for repeat, is_written in journal.get("repeats", {}).items():
        RepeatLog(project).mark([repeat], is_written)


def new_marks(file: FilePlan) -> set[str]:
    if not homes.is_lesson_file(file.label):
        return set()
    before, after = ({entry.text: entry for entry in parse_entries(text or "")} for text in (file.before, file.after))
    came = {mark for text in after.keys() - before for mark in marks_of(after[text])}
    went = {mark for text in before.keys() - after for mark in marks_of(before[text])}
    return came - went


def flags_raised(project: Project, proposal: Proposal) -> list[str]:
    """For the agent, once the change is made."""
    identities = {"recur": proposal.lessons, "lesson": proposal.lessons[:1]}.get(proposal.kind)
    with suppress(Problem, OSError):  # advice is not worth an error
        if identities:
            index = Index(project)  # the next hook would have to rebuild it anyway, and then finds it fresh
            return [hint for identity in identities for hint in index.hints.get(identity, [])]
    return []


def shared_identities(project: Project, identities: list[str], shared: list[Change]) -> list[str]:
    """Those that a committed record may name. An identity holds its lesson's key, which is private if the lesson is."""
    lessons = [lesson for lesson in Library(project, partial=True).lessons if lesson.entry.identity in identities]
    private = history.private_among(project, [lesson.label for lesson in lessons])
    public = {lesson.entry.identity for lesson in lessons if lesson.label not in private}
    for change in shared:
        if isinstance(change, AddEntry):
            public.update(entry.identity for entry in parse_entries(change.text))
    return [identity for identity in identities if identity in public]


def count_of(project: Project, lesson: Lesson, repeats: list[Repeat]) -> Count:
    ids, times = [repeat.id for repeat in repeats], [repeat.at for repeat in repeats]
    pointer = {**pointer_to(lesson.entry), **counters.fields_of_a_count(project, ids, times)}
    last_seen = max(lesson.entry.date("Last-Seen"), *(repeat.at[:10] for repeat in repeats))
    return Count(lesson.label, pointer, len(repeats), last_seen)


def can_be_counted(library: Library, lesson: Lesson) -> bool:
    return lesson.entry.status != "archived" and lesson.label not in library.conflicted


def notes_on_counts(library: Library, proposal: Proposal) -> list[str]:
    """For the dialog."""
    lagging = _lagging_counts(library, proposal)
    notes = [
        f"The count of {count.entry['id']} also goes up, for {counted(count.step, 'repeat')} noted on this machine."
        for count in lagging
    ]
    if any(isinstance(change, Count) and "sessions" in change.entry for change in [*lagging, *proposal.changes]):
        notes.append("The history also gets each repeat's day, and your number of sessions in each recent week.")
    return notes


def _lagging_counts(library: Library, proposal: Proposal) -> list[Count]:
    if proposal.kind not in _ABOUT_A_LESSON:
        return []
    own = {name for change in proposal.changes if isinstance(change, Count) for name in carried_by(change.entry)}
    counts = []
    for identity in proposal.lessons:
        repeats = [repeat for repeat in library.tally.unwritten(identity) if repeat.id not in own]
        lessons = [lesson for lesson in library.lessons if lesson.entry.identity == identity] if repeats else []
        if len(lessons) == 1 and can_be_counted(library, lessons[0]):
            counts.append(count_of(library.project, lessons[0], repeats))
    return counts


def _update_blocks(plan: Plan) -> list[str]:
    """Returns what the dialog must say. A block is never staged, so proposals can be accepted in any order."""
    texts = {file.label: file.after or "" for file in plan.files if history.is_committed(file.label)}
    after = Sharing(plan.project, texts)
    before = after.before
    try:
        targets = dict.fromkeys([*before.targets, *after.targets])
    except (Problem, OSError) as error:
        return [f"The shared lessons are not updated: {explain(error)}"]
    lessons_change = any(map(homes.is_lesson_file, texts))
    notes = []
    for target in targets:
        starts_or_stops = (target in before.targets) != (target in after.targets)
        if not (starts_or_stops or lessons_change or target in texts):
            continue
        try:
            notes += _update_block(plan, target, after)
        except (Problem, OSError) as error:
            if starts_or_stops:
                raise Stale(f"{target}: {explain(error)}") from error
            notes.append(f"The shared lessons in {target} are not updated: {explain(error)}")  # the lesson comes first
    return notes


def _update_block(plan: Plan, target: str, sharing: Sharing) -> list[str]:
    file = plan.file(target)
    new, notes = sharing.updated(target, file.after)
    if new == file.after:
        return []
    if file.data is not None and not os.access(file.path, os.W_OK):
        raise Problem("the file is read-only")
    plan.add(change_between(target, file.after, new))
    return notes
