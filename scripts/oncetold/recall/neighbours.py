"""The stored lessons that share words with another. Whether they repeat or contradict it is for the agent to judge."""

from __future__ import annotations

from oncetold.parsers.entries import reads_as_written
from oncetold.parsers.words import term_of, terms, words
from oncetold.recall.vocabulary import specificity
from oncetold.stores.lessons import Lesson

_CLOSE = 0.4


def topic_of(lesson: Lesson) -> set[str]:
    """A path counts by its last part alone: two rules are not alike for being about one folder tree."""
    written = " ".join([lesson.summary, *lesson.entry.values("Keywords")]).split()
    last_parts = [word.rstrip("/*.,`").rpartition("/")[2] for word in written]
    return set(terms(" ".join(last_parts)))


def neighbours(lessons: list[Lesson], key: str, topic: set[str]) -> list[Lesson]:
    """Those close enough to show to the user: at most three, the closest first."""
    domain, _, subject = key.partition(".")
    of_domain, of_subject = set(terms(domain)), set(terms(subject))
    closeness = {lesson: _closeness(of_domain, of_subject, topic, lesson) for lesson in lessons}
    close = [lesson for lesson in lessons if closeness[lesson] >= _CLOSE]
    return sorted(close, key=closeness.__getitem__, reverse=True)[:3]


def nearest(topics: dict[Lesson, set[str]], topic: set[str], limit: int) -> list[Lesson]:
    """A wider list, for the agent to read. One shared word is enough: opposites often have no more in common."""
    weights = {lesson: sum(map(specificity, topic & other)) for lesson, other in topics.items()}
    near = [lesson for lesson, weight in weights.items() if weight]
    return sorted(near, key=weights.__getitem__, reverse=True)[:limit]


def _closeness(domain: set[str], subject: set[str], topic: set[str], lesson: Lesson) -> float:
    other_subject = set(terms(lesson.key.partition(".")[2]))
    by_key = 0.5 * len(subject & other_subject) / max(1, len(subject), len(other_subject))
    if not by_key and not _may_share_two_terms(lesson, topic):
        return 0.0
    other = topic_of(lesson)
    shared = len(topic & other - domain)  # the domain alone says little
    by_words = shared * 0.2
    if shared > 1:
        by_words = shared / min(len(topic), len(other))
    return by_words + by_key


def _may_share_two_terms(lesson: Lesson, topic: set[str]) -> bool:
    """One is never close enough. Looking through the whole entry is far quicker than finding its summary."""
    source = f"{lesson.entry.title} {lesson.entry.source}".lower()
    if not (source.isascii() and reads_as_written(source)):
        return True
    return len(topic.intersection(map(term_of, words(source)))) > 1
