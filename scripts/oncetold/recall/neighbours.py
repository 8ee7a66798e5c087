"""The stored lessons that a draft may repeat or contradict."""

from __future__ import annotations

from oncetold.parsers.words import terms
from oncetold.stores.lessons import Lesson

_CLOSE = 0.4


def topic_of(lesson: Lesson) -> set[str]:
    return set(terms(" ".join([lesson.summary, *lesson.entry.values("Keywords")])))


def neighbours(lessons: list[Lesson], key: str, topic: set[str]) -> list[Lesson]:
    """At most three, the closest first."""
    closeness = {lesson: _closeness(key, topic, lesson) for lesson in lessons}
    return sorted((lesson for lesson in lessons if closeness[lesson] >= _CLOSE), key=lambda x: -closeness[x])[:3]


def _closeness(key: str, topic: set[str], lesson: Lesson) -> float:
    other = topic_of(lesson)
    shared = len(topic & other - set(terms(key.partition(".")[0])))  # the domain alone says little
    by_words = shared / min(len(topic), len(other)) if shared > 1 else shared * 0.2
    own_parts, other_parts = (set(terms(name.partition(".")[2])) for name in (key, lesson.key))
    return by_words + 0.5 * len(own_parts & other_parts) / max(1, len(own_parts), len(other_parts))
