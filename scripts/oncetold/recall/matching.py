"""Scores lessons against a text, by the keywords and the trigger that were written with each."""

from __future__ import annotations

from oncetold.parsers.words import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Postings = list[list[int]]  # [lesson number, points] for one term

_MAX_POSTINGS = 150
_MAX_QUERY_TERMS = 60
_ENOUGH = 95


class Wording:
    """The parts of a lesson that it can be found by."""

    def __init__(self, summary: str, keywords: list[str], trigger: str, key: str, action: str, error: str) -> None:
        self.summary, self.keywords, self.trigger = summary, keywords, trigger
        self.key, self.action, self.error = key, action, error


def build_postings(lessons: list[Wording]) -> dict[str, Postings]:
    postings: dict[str, Postings] = {}
    for number, lesson in enumerate(lessons):
        weights = dict.fromkeys(terms(f"{lesson.action} {lesson.error}"), 30)
        weights.update(dict.fromkeys(terms(f"{lesson.summary} {lesson.trigger} {lesson.key}"), 55))
        for keyword in lesson.keywords:
            weights.update(dict.fromkeys(terms(keyword), 100 if " " not in keyword else 55))
        for term, weight in weights.items():
            postings.setdefault(term, []).append([number, weight])
    return {term: found for term, found in postings.items() if len(found) <= _MAX_POSTINGS}


def best_matches(text: str, postings_of: Callable[[str], Postings | None]) -> list[int]:
    """The numbers of the lessons that match well enough to be worth the agent's attention, the best first."""
    scores: dict[int, int] = {}
    for term in list(dict.fromkeys(terms(text[:4000])))[:_MAX_QUERY_TERMS]:
        for number, points in postings_of(term) or ():
            scores[number] = scores.get(number, 0) + points
    return sorted([number for number in scores if scores[number] >= _ENOUGH], key=lambda number: -scores[number])
