"""What hooks read instead of the lesson files: two JSON caches, rebuilt when a file that they came from changes.

The small one holds the compiled checks, and is all that a tool call or a stop reads. The other is the `Index`, for
session start and recall.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import cached_property

from oncetold import __version__
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons import homes
from oncetold.lessons.cards import Built, Overview
from oncetold.lessons.cards import Card as Card
from oncetold.lessons.matching import Postings, match_strengths

_CHECKS, _RECALL = "checks", "recall"
_CANDIDATES = 20

Warn = Callable[[str], None]


class Index:
    def __init__(self, project: Project, warn: Warn | None = None) -> None:
        """`warn` is told if the cache cannot be written."""
        sources = _sources(project)
        content = _read(project, _RECALL, sources) or _rebuild_both(project, sources, warn)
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


def load_checks(project: Project, warn: Warn | None = None) -> Row:
    """The checks of the lessons in force, as they were compiled."""
    sources = _sources(project)
    if compiled := _read(project, _CHECKS, sources):
        return compiled
    from oncetold.lessons.indexing import Builder

    built = Builder(project).checks()
    _write(project, _CHECKS, sources, built, warn)
    return built.content


def _rebuild_both(project: Project, sources: str, warn: Warn | None) -> Row:
    """So that the next tool call need not read the lessons again."""
    from oncetold.lessons.indexing import Builder

    builder = Builder(project)
    built = builder.index()
    _write(project, _RECALL, sources, built, warn)
    _write(project, _CHECKS, sources, builder.checks(), warn)
    return built.content


def _sources(project: Project) -> str:
    """Lessons expire by the calendar, so the day is a source too."""
    versions = [f"{label} {files.version_of(project.path(label))}" for label in homes.lesson_files(project)]
    return digest(__version__, dates.today(), *versions)


def _path(project: Project, name: str) -> str:
    return project.state_file("indexes", f"{digest(project.root)}-{name}.json")


def _read(project: Project, name: str, sources: str) -> Row | None:
    """None if it is missing, damaged or out of date."""
    try:
        stored = json.loads(files.read(_path(project, name)) or b"")
        if stored["sources"] != sources:
            return None
        if any(files.version_of(project.path(label)) != version for label, version in stored["watched"].items()):
            return None
        if any(os.path.lexists(project.path(label)) != was for label, was in stored["present"].items()):
            return None
        return dict(stored["content"])
    except (OSError, Problem, ValueError, LookupError, TypeError):
        return None


def _write(project: Project, name: str, sources: str, built: Built, warn: Warn | None) -> None:
    try:
        files.write_private(_path(project, name), jsondata.dumps({"sources": sources, **built._asdict()}).encode())
    except OSError as error:
        if warn:
            warn(explain(error))
