"""The caches that session start and recall read."""

import os
from functools import cached_property
from typing import Optional

from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons.cache import OVERVIEW, RECALL, Cache, Warn
from oncetold.lessons.cards import Card, Overview
from oncetold.lessons.scoring import Postings, match_strengths

_CANDIDATES = 20


class Index:
    def __init__(self, project: Project, warn: Optional[Warn] = None) -> None:
        self._cache = Cache(project, warn)

    @cached_property
    def overview(self) -> Overview:
        """Only this looks at the checks' folders, since a rename changes nothing else."""
        stored, path = self._overview, self._cache.project.path
        if any(os.path.lexists(path(label)) != was_there for label, was_there in stored["present"].items()):
            stored = self._rebuilt[OVERVIEW]
        cards, *rest = stored["overview"]
        return Overview([Card(*card) for card in cards], *rest)

    @property
    def silent(self) -> list[str]:
        """The identities of the lessons flagged as never used."""
        return list(self._overview["silent"])

    @property
    def hints(self) -> dict[str, list[str]]:
        """By identity, what the agent is told of a lesson's flags."""
        return dict(self._recall["hints"])

    @property
    def unwritten(self) -> str:
        """Stands for the repeats that no file has yet, if there are any."""
        return str(self._recall["unwritten"])

    def search(self, text: str) -> list[Card]:
        best = list(match_strengths(text, Postings(*self._recall["postings"])).items())[:_CANDIDATES]
        return [Card(*self._recall["cards"][number])._replace(strength=strength) for number, strength in best]

    @cached_property
    def _overview(self) -> Row:
        return self._cache.read(OVERVIEW) or self._rebuilt[OVERVIEW]

    @cached_property
    def _recall(self) -> Row:
        return self._cache.read(RECALL) or self._rebuilt[RECALL]

    @cached_property
    def _rebuilt(self) -> dict[str, Row]:
        from oncetold.lessons.indexing import build_index

        return build_index(self._cache)
