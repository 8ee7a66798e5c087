"""What session start, a prompt and a failed tool call ask of the caches."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cached_property

from oncetold.core.project import Project
from oncetold.lessons.cache import OVERVIEW, RECALL, Cache
from oncetold.lessons.recall import Card, Overview, Postings, match_strengths

_CANDIDATES = 20


class Index:
    def __init__(self, project: Project, warn: Callable[[str], None] | None = None) -> None:
        self._project = project
        self._cache = Cache(project, warn)

    @cached_property
    def overview(self) -> Overview:
        """Only this looks at the checks' folders, since a rename changes nothing else."""
        stored = self._cache.load(OVERVIEW)
        present = {label: os.path.lexists(self._project.path(label)) for label in stored["present"]}
        if present != stored["present"]:
            stored = self._cache.rebuild(OVERVIEW)
        return Overview(**stored)._replace(cards=[Card(*card) for card in stored["cards"]])

    @property
    def hints(self) -> dict[str, list[str]]:
        """By identity, what the agent is told of a lesson's flags."""
        return dict(self._cache.load(RECALL)["hints"])

    @property
    def unwritten(self) -> str:
        """A fingerprint of the repeats that no file has yet; empty if there are none."""
        return str(self._cache.load(RECALL)["unwritten"])

    def search(self, text: str) -> list[Card]:
        stored = self._cache.load(RECALL)
        strengths = match_strengths(text, Postings(*stored["postings"]))
        return [
            Card(*json.loads(stored["cards"][number]))._replace(strength=strength)
            for number, strength in list(strengths.items())[:_CANDIDATES]
        ]
