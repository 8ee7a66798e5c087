"""The lessons that a merge brought, each with those near it, for the agent to compare."""

from __future__ import annotations

from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.base.textfile import one_line
from oncetold.recall.neighbours import nearest, topic_of
from oncetold.stores.committed import before_the_merge
from oncetold.stores.history import is_committed
from oncetold.stores.lessons import Lesson, lessons_in

MAX_LISTED = 20
_MAX_NEAR = 5
_FEW_ENOUGH_TO_READ = 40
_HINT = (
    "Read each lesson in `arrived` against those near it and any `others`. Once this is saved, tell the user of each "
    "pair that cannot both be followed, and propose to archive or revise the one that they give up."
)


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

    topics = {lesson: topic_of(lesson) for lesson in lessons}
    rows, listed = [], set(newcomers[:MAX_LISTED])
    for lesson in newcomers[:MAX_LISTED]:
        near = [other for other in nearest(topics, topics[lesson], _MAX_NEAR + 1) if other is not lesson]
        rows.append({**described(lesson), "near": list(map(described, near[:_MAX_NEAR]))})
        listed.update(near[:_MAX_NEAR])
    hints: Row = {"arrived": rows, "hint": _HINT}
    if len(newcomers) > MAX_LISTED:
        hints["more_arrived"] = [new_names.get(lesson, lesson.name) for lesson in newcomers[MAX_LISTED:][:500]]
    if len(lessons) <= _FEW_ENOUGH_TO_READ:
        hints["others"] = [described(lesson) for lesson in lessons if lesson not in listed]
    return hints
