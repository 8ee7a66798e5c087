"""The stored lessons that share words with another. Whether they repeat or contradict it is for the agent to judge."""

from __future__ import annotations

from oncetold.parsers.words import terms
from oncetold.recall.vocabulary import specificity
from oncetold.stores.lessons import Lesson

_CLOSE = 0.4


def topic_of(lesson: Lesson) -> set[str]:
    """A path counts by its last part alone: two rules are not alike for being about one folder tree."""
    words = " ".join([lesson.summary, *lesson.entry.values("Keywords")]).split()
    last_parts = [word.rstrip("/*.,`").rpartition("/")[2] for word in words]
    return set(terms(" ".join(last_parts)))


def neighbours(lessons: list[Lesson], key: str, topic: set[str]) -> list[Lesson]:
    """Those close enough to show to the user: at most three, the closest first."""
    closeness = {lesson: _closeness(key, topic, lesson) for lesson in lessons}
    close = [lesson for lesson in lessons if closeness[lesson] >= _CLOSE]
    return sorted(close, key=closeness.__getitem__, reverse=True)[:3]


def nearest(topics: dict[Lesson, set[str]], topic: set[str], limit: int) -> list[Lesson]:
    """A wider list, for the agent to read. One shared word is enough: opposites often have no more in common."""
    weights = {lesson: sum(map(specificity, topic & other)) for lesson, other in topics.items()}
    near = [lesson for lesson, weight in weights.items() if weight]
    return sorted(near, key=weights.__getitem__, reverse=True)[:limit]


def _closeness(key: str, topic: set[str], lesson: Lesson) -> float:
    other = topic_of(lesson)
    domain, _, subject = key.partition(".")
    shared = len(topic & other - set(terms(domain)))  # the domain alone says little
    by_words = shared * 0.2
    if shared > 1:
        by_words = shared / min(len(topic), len(other))
    own_parts, other_parts = set(terms(subject)), set(terms(lesson.key.partition(".")[2]))
    return by_words + 0.5 * len(own_parts & other_parts) / max(1, len(own_parts), len(other_parts))
