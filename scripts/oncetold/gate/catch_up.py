"""Brings the count in a lesson's file up to the repeats that were noted on this machine, with the user's yes."""

from __future__ import annotations

from contextlib import suppress

from oncetold.base.errors import Problem
from oncetold.base.project import Project
from oncetold.base.textfile import counted
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.entries import Count, pointer_to
from oncetold.gate.proposal import Proposal
from oncetold.stores.lessons import Lesson, Library
from oncetold.stores.repeats import CARRIED, Repeat, RepeatLog
from oncetold.stores.tally import Tally, carried_by

_ABOUT_A_LESSON = ("recur", "promote", "guard", "extract", "revise", "archive", "adopt")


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
