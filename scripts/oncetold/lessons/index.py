"""The cache that session start and recall read."""

from __future__ import annotations

from functools import cached_property

from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons.cache import CHECKS, RECALL, Cache, Warn
from oncetold.lessons.cards import Card, Overview
from oncetold.lessons.matching import Postings, match_strengths

_CANDIDATES = 20


class Index:
    def __init__(self, project: Project, warn: Warn | None = None) -> None:
        cache = Cache(project, warn)
        content = cache.read(RECALL) or _rebuild(project, cache)
        self._cards = content["cards"]
        self.postings = Postings(*content["postings"])
        self.overview = Overview(*content["overview"])
        self.hints: dict[str, list[str]] = content["hints"]  # by identity, what the agent is told of a lesson's flags
        self.unwritten: str = content["unwritten"]  # stands for the repeats that no file has yet, if there are any
        self.silent: list[str] = content["silent"]  # the identities of the lessons flagged as never used

    @cached_property
    def cards(self) -> list[Card]:
        """Those in force come first, by importance."""
        return [Card(*card) for card in self._cards]

    def search(self, text: str) -> list[Card]:
        best = list(match_strengths(text, self.postings).items())[:_CANDIDATES]
        return [Card(*self._cards[number])._replace(strength=strength) for number, strength in best]


def _rebuild(project: Project, cache: Cache) -> Row:
    """The checks too, so that the next tool call need not read the lessons again."""
    from oncetold.lessons.indexing import Builder

    builder = Builder(project)
    built = builder.index()
    cache.write(RECALL, *built)
    cache.write(CHECKS, *builder.checks())
    return built.content
