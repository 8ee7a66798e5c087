"""A project's local state: small notes, and logs that a sandboxed command can add to as well.

The client's sandbox makes the home folder read-only. Rows then wait in the project's git-ignored private folder, until
the log is next rewritten from outside the sandbox.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from oncetold.core import files, jsondata
from oncetold.core.errors import Outside, Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project

OPEN_DAYS = 30  # how long the user's own words are kept

PRIVATE = f"{LEARNINGS}/private"
IGNORE_EVERYTHING = "*\n"

FROM_THE_PROJECT = "from_the_project"  # marks a row that anyone could have written


def hide_private_folder(project: Project) -> None:
    ignore = os.path.join(project.inside(PRIVATE), ".gitignore")
    if not os.path.lexists(ignore):
        files.write_private(ignore, IGNORE_EVERYTHING.encode())


def require_writable_state(project: Project) -> None:
    files.write_private(project.state_file("probe.tmp"), b"probe")
    files.remove(project.state_file("probe.tmp"))


class Notes:
    """A small JSON object in the project's local state. Each change is made to a fresh read, under the lock.

    Inside `with`, changes are gathered and written once at the end.
    """

    def __init__(self, project: Project, *name: str) -> None:
        self.project = project
        self.path = project.state_file(*name)
        self._data = self._load()
        self._unwritten: list[Callable[[Row], Row]] = []
        self._is_gathering = False

    def __enter__(self) -> None:
        self._is_gathering = True

    def __exit__(self, *_: object) -> None:
        self._is_gathering = False
        self._write()

    def get(self, name: str) -> object:
        return self._data.get(name)

    def items(self, name: str) -> list[str]:
        return _items(self._data, name)

    def set(self, **values: object) -> None:
        if any(self._data.get(name) != value and (value or self._data.get(name)) for name, value in values.items()):
            self.change(lambda _: values)

    def add(self, name: str, *items: str) -> None:
        self.change(lambda data: {name: [*_items(data, name), *items]})

    def take(self, name: str, prefix: str) -> list[str]:
        """Removes and returns the items that start with `prefix`."""
        taken = [item for item in self.items(name) if item.startswith(prefix)]
        if taken:
            self.change(lambda data: {name: [item for item in _items(data, name) if not item.startswith(prefix)]})
        return taken

    def change(self, new_values: Callable[[Row], Row]) -> None:
        self._data.update(new_values(self._data))
        self._unwritten.append(new_values)
        if not self._is_gathering:
            self._write()

    def _write(self) -> None:
        changes, self._unwritten = self._unwritten, []
        if changes:
            with self.project.state_lock():
                self._data = self._load()
                for new_values in changes:
                    self._data.update(new_values(self._data))
                files.write_private(self.path, jsondata.dumps(self._data).encode())

    def _load(self) -> Row:
        try:
            return jsondata.object_in(files.read(self.path) or b"{}") or {}
        except (OSError, Problem):
            return {}


def _items(data: Row, name: str) -> list[str]:
    items = data.get(name)
    return [str(item) for item in items] if isinstance(items, list) else []


def session_file(session_id: str) -> tuple[str, str]:
    return "sessions", f"{digest(session_id)}.json"


def session_notes(project: Project, session_id: str) -> Notes:
    return Notes(project, *session_file(session_id))


def told_notes(project: Project) -> Notes:
    """What the user has been told about this project, so that it is said once."""
    return Notes(project, "told.json")


class LocalLog:
    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.path = project.state_file(name)
        self.damaged: list[bytes] = []
        self._spare_label = f"{PRIVATE}/waiting-{name}"
        self.paths = (self.path, project.path(self._spare_label))

    def append(self, rows: list[Row]) -> None:
        try:
            with self.project.state_lock():
                jsondata.append_lines(self.path, rows)
        except OSError:
            hide_private_folder(self.project)
            jsondata.append_lines(self.project.inside(self._spare_label), rows)

    def rows(self) -> list[Row]:
        rows, self.damaged = jsondata.parse_lines(files.read(self.path))
        if spare := self._spare_path():
            waiting = jsondata.parse_lines(files.read(spare))[0]
            rows += [{**row, FROM_THE_PROJECT: True} for row in waiting]
        return rows

    def rewrite(self, kept_rows: Callable[[], list[Row]]) -> None:
        """Replaces the log, unless in a sandbox. `kept_rows` runs under the lock, and must read anew."""
        if os.path.isdir(self.project.state) and not os.access(self.project.state, os.W_OK):
            return
        spare = self._spare_path()
        if not (spare or os.path.exists(self.path)):
            return
        try:
            with self.project.state_lock():
                version = files.version_of(spare)
                files.write_private(self.path, jsondata.encode_lines(kept_rows()), durable=True)
                if spare and files.version_of(spare) == version:  # a sandboxed writer takes no lock
                    files.remove(spare)
        except OSError:
            if not spare:
                raise

    def _spare_path(self) -> str:
        """The file of rows that a sandboxed command left, unless it is absent or a link."""
        path = self.paths[1]
        if os.path.exists(path) and not os.path.islink(path):
            with suppress(Outside):
                return self.project.inside(self._spare_label)
        return ""
