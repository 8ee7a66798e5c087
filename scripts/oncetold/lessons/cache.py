"""What hooks read instead of the lesson files: JSON caches, rebuilt when a file that they came from changes.

The small one holds the compiled checks, and is all that a tool call or a stop reads. index.py has the other.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable

from oncetold import __version__
from oncetold.core import files, jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons import homes

CHECKS, RECALL = "checks", "recall"
_DAY = 86400

Warn = Callable[[str], None]


def load_checks(project: Project, warn: Warn | None = None) -> Row:
    """The checks of the lessons in force, as they were compiled."""
    cache = Cache(project, warn)
    if compiled := cache.read(CHECKS):
        return compiled
    from oncetold.lessons.indexing import Builder

    built = Builder(project).checks()
    cache.write(CHECKS, *built)
    return built.content


class Cache:
    def __init__(self, project: Project, warn: Warn | None = None) -> None:
        """`warn` is told if a file cannot be written."""
        self._project, self._warn = project, warn
        versions = [f"{label} {files.version_of(project.path(label))}" for label in homes.lesson_files(project)]
        day = int(time.time() // _DAY)  # lessons expire by the calendar
        self._sources = digest(__version__, str(day), *versions)

    def read(self, name: str) -> Row | None:
        """None if it is missing, damaged or out of date."""
        try:
            stored = json.loads(files.read(self._path(name)) or b"")
            return dict(stored["content"]) if self._is_fresh(stored) else None
        except (OSError, Problem, ValueError, LookupError, TypeError):
            return None

    def write(self, name: str, content: Row, watched: dict[str, str], present: dict[str, bool]) -> None:
        stored = {"sources": self._sources, "watched": watched, "present": present, "content": content}
        try:
            files.write_private(self._path(name), jsondata.dumps(stored).encode())
        except OSError as error:
            if self._warn:
                self._warn(explain(error))

    def _is_fresh(self, stored: Row) -> bool:
        path = self._project.path
        return (
            stored["sources"] == self._sources
            and all(files.version_of(path(label)) == version for label, version in stored["watched"].items())
            and all(os.path.lexists(path(label)) == was_there for label, was_there in stored["present"].items())
        )

    def _path(self, name: str) -> str:
        return self._project.state_file("indexes", f"{digest(self._project.root)}-{name}.json")
