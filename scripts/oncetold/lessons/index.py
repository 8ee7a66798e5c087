"""What the hooks read instead of the lesson files. It is rebuilt whenever one of those changes."""

from __future__ import annotations

import io
import os
from typing import Any

from oncetold import __version__
from oncetold.core import dates, files
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons import homes
from oncetold.lessons.table import CorruptTable, Table

_CANDIDATES = 20


class Card:
    """A lesson as the agent is given it."""

    def __init__(self, row: Row) -> None:
        self.identity: str = row["identity"]
        self.line: str = row["line"]
        self.type: str = row["type"]
        self.live: bool = row["live"]  # a resolved error is not, but its fix is still worth having
        self.files: list[str] = row.get("files", [])  # the user's files that already carry its words
        self.loaded: bool = row.get("loaded", False)  # never to be given; for `files`, ask hooks.loaded_files
        self.strength: float = row.get("strength", 0.0)  # of a search's match; 1 is just enough


class Index:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.problem = ""  # why it could not be kept on disk
        self._path = project.state_file("indexes", digest(project.root))
        self._table = self._open() or self._rebuild()

    def get(self, key: str) -> Any:
        try:
            return self._table.get(key)
        except CorruptTable:
            self._table = self._rebuild()
            return self._table.get(key)

    def search(self, text: str) -> list[Card]:
        if not self._table.header["lessons"]:
            return []
        from oncetold.lessons.matching import match_strengths

        strengths = match_strengths(text, lambda term: self.get(f"term {term}"))
        best = list(strengths)[:_CANDIDATES]
        return [Card({**self.get(f"card {number}"), "strength": strengths[number]}) for number in best]

    def _open(self) -> Table | None:
        try:
            table = Table(os.fdopen(files.open_regular(self._path), "rb"))
        except (OSError, Problem, CorruptTable):
            return None
        is_fresh = table.header.get("sources") == self._sources() and all(
            files.version_of(self.project.path(label)) == version for label, version in table.header["watched"].items()
        )
        if is_fresh:
            return table
        table.close()
        return None

    def _sources(self) -> str:
        """Lessons expire and go stale by the calendar, so the day is a source too."""
        labels = homes.lesson_files(self.project)
        versions = [f"{label} {files.version_of(self.project.path(label))}" for label in labels]
        return digest(__version__, dates.today(), *versions)

    def _rebuild(self) -> Table:
        from oncetold.lessons.indexing import build_index

        data = build_index(self.project, self._sources())
        try:
            files.write_private(self._path, data)
        except OSError as error:
            self.problem = explain(error)
        return Table(io.BytesIO(data))
