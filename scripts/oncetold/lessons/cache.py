"""What hooks read instead of the lesson files: JSON caches, rebuilt when a file that they came from changes.

Each hook reads only its own: a tool call or a stop the compiled checks, and a start or a prompt one of index.py's.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from oncetold import __version__
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons import homes

CHECKS, OVERVIEW, RECALL = "checks", "overview", "recall"

Warn = Callable[[str], None]


class Cache:
    def __init__(self, project: Project, warn: Warn | None = None) -> None:
        """`warn` is told if a file cannot be written."""
        self.project, self._warn = project, warn
        self._watched: dict[str, str] = {}
        versions = self._versions(homes.lesson_files(project))
        self._sources = digest(__version__, dates.today(), *versions, *versions.values())  # lessons expire by the day

    def read(self, name: str) -> Row | None:
        """None if it is missing, damaged or out of date."""
        try:
            stored = json.loads(files.read(self._path(name)) or b"")
            is_fresh = stored["sources"] == self._sources and stored["watched"] == self._versions(stored["watched"])
            return dict(stored["content"]) if is_fresh else None
        except (OSError, Problem, ValueError, LookupError, TypeError):
            return None

    def watch(self, labels: Iterable[str]) -> None:
        """What is written from now on holds only while these files stay as they are."""
        self._watched = self._versions(labels) | self._watched

    def write(self, name: str, content: Row) -> Row:
        """Gives the content back."""
        stored = {"sources": self._sources, "watched": self._watched, "content": content}
        try:
            files.write_private(self._path(name), jsondata.dumps(stored).encode())
        except OSError as error:
            if self._warn:
                self._warn(explain(error))
        return content

    def _versions(self, labels: Iterable[str]) -> dict[str, str]:
        return {label: files.version_of(self.project.path(label)) for label in labels}

    def _path(self, name: str) -> str:
        return self.project.state_file("indexes", f"{digest(self.project.root)}-{name}.json")
