"""Which lessons are near a new one, or near those that a merge brought."""

from __future__ import annotations

from oncetold.core.git import before_the_merge
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import one_line
from oncetold.lessons.history import is_committed
from oncetold.lessons.library import Lesson, lessons_in
from oncetold.lessons.library import neighbours as neighbours
from oncetold.lessons.postings import specificity

MAX_LISTED = 20
_MAX_NEAR = 5
_FEW_ENOUGH_TO_READ = 40
_HINT = (
    "Read each lesson in `arrived` against those near it and any `others`. Once this is saved, tell the user of each "
    "pair that cannot both be followed, and propose to archive or revise the one that they give up."
)


def _nearest(lessons: list[Lesson], new: Lesson) -> list[Lesson]:
    """A wider list, for the agent to read. One shared word is enough: opposites often have no more in common."""
    weights = {lesson: sum(map(specificity, new.topic & lesson.topic)) for lesson in lessons if lesson is not new}
    return sorted(filter(weights.get, weights), key=weights.__getitem__, reverse=True)[:_MAX_NEAR]


def arrived(project: Project, lessons: list[Lesson]) -> list[Lesson] | None:
    """Those that are new or reworded since our side of the merge. None if git knows of no merge."""
    shared = [lesson for lesson in lessons if is_committed(lesson.label)]
    texts = before_the_merge(project, list(dict.fromkeys(lesson.label for lesson in shared)))
    if texts is None:
        return None
    ours = {_wording(lesson) for label, text in texts.items() for lesson in lessons_in(text, label)}
    return [lesson for lesson in shared if _wording(lesson) not in ours]


def _wording(lesson: Lesson) -> tuple[str, str]:
    return lesson.entry.identity, lesson.summary


def comparison(newcomers: list[Lesson], lessons: list[Lesson], new_names: dict[Lesson, str]) -> Row:
    """A small library is listed whole, since two lessons can clash without sharing a word."""

    def described(lesson: Lesson) -> Row:
        return {"id": new_names.get(lesson, lesson.name), "summary": one_line(lesson.summary, 200)}

    rows, listed = [], set(newcomers[:MAX_LISTED])
    for lesson in newcomers[:MAX_LISTED]:
        near = _nearest(lessons, lesson)
        rows.append({**described(lesson), "near": list(map(described, near))})
        listed.update(near)
    hints: Row = {"arrived": rows, "hint": _HINT}
    if len(newcomers) > MAX_LISTED:
        hints["more_arrived"] = [new_names.get(lesson, lesson.name) for lesson in newcomers[MAX_LISTED:][:500]]
    if len(lessons) <= _FEW_ENOUGH_TO_READ:
        hints["others"] = [described(lesson) for lesson in lessons if lesson not in listed]
    return hints
