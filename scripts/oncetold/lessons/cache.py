"""What hooks read instead of the lesson files: JSON, rebuilt when a file that it came from changes.

There are three caches, so that each hook parses only what it needs: the checks for a tool call or
a stop, the overview for session start, and recall for a prompt.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from contextlib import suppress

from oncetold import __version__
from oncetold.checks.model import Checklist
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons import homes

CHECKS, OVERVIEW, RECALL = "checks", "overview", "recall"
_FORMAT = f"{__version__} 2"  # raise the number when a cache changes its shape between releases


def load_checks(project: Project, warn: Callable[[str], None] | None = None) -> Checklist:
    return Checklist(Cache(project, warn).load(CHECKS))


class Cache:
    def __init__(self, project: Project, warn: Callable[[str], None] | None = None) -> None:
        """`warn` is told if a cache cannot be written."""
        self._project = project
        self._warn = warn
        self._loaded: dict[str, Row] = {}
        self._watched: dict[str, str] = {}
        versions = self._versions(homes.lesson_files(project))
        # The day is a source too, since lessons expire.
        self._sources = digest(_FORMAT, dates.today(), *versions, *versions.values())

    def load(self, name: str) -> Row:
        if name not in self._loaded:
            self._loaded[name] = self._read(name) or self.rebuild(name)
        return self._loaded[name]

    def rebuild(self, name: str) -> Row:
        """A tool call builds only the checks. Other hooks build all three, which spares the next one."""
        from oncetold.lessons import indexing

        library = indexing.read_library(self._project, self._watch)
        self._write(CHECKS, indexing.compiled_checks(library))
        if name != CHECKS:
            checklist = Checklist(self._loaded[CHECKS])
            overview, recall = indexing.build_index(library, checklist, self._watch)
            self._write(OVERVIEW, overview._asdict())
            self._write(RECALL, recall)
        return self._loaded[name]

    def _read(self, name: str) -> Row | None:
        """None if it is missing, damaged or out of date."""
        with suppress(OSError, Problem, ValueError, LookupError, TypeError):
            stored = json.loads(files.read(self._path(name)) or b"")
            watched = stored["watched"]
            if stored["sources"] == self._sources and watched == self._versions(watched):
                return dict(stored["content"])
        return None

    def _watch(self, labels: Iterable[str]) -> None:
        """What is written from now on is fresh only while these files stay as they are."""
        self._watched = self._versions(labels) | self._watched

    def _write(self, name: str, content: Row) -> None:
        self._loaded[name] = content
        stored = {"sources": self._sources, "watched": self._watched, "content": content}
        try:
            files.write_private(self._path(name), jsondata.dumps(stored).encode())
        except OSError as error:
            if self._warn:
                self._warn(explain(error))

    def _versions(self, labels: Iterable[str]) -> dict[str, str]:
        return {label: files.version_of(self._project.path(label)) for label in labels}

    def _path(self, name: str) -> str:
        return self._project.state_file("indexes", f"{digest(self._project.root)}-{name}.json")
