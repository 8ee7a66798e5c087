"""What the hooks of one session tell each other. It is scratch: a damaged file reads as a new session."""

from __future__ import annotations

import os

from oncetold.base import fastjson, files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.project import Project

_KEPT_IN_A_LIST = 500


def current_session_id() -> str:
    """Of the session in which a command runs; empty in a person's terminal."""
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "")


class Notes:
    """A small JSON object in the project's local state. Each change reads it anew under the lock."""

    def __init__(self, project: Project, *name: str) -> None:
        self.project = project
        self.path = project.state_file(*name)
        self._data = self._load()

    def get(self, name: str) -> object:
        return self._data.get(name)

    def items(self, name: str) -> list[str]:
        return self._list(self._data, name)

    def set(self, **values: object) -> None:
        if any(self._data.get(name) != value and (value or self._data.get(name)) for name, value in values.items()):
            with self.project.state_lock():
                self._save({**self._load(), **values})

    def add(self, name: str, *items: str) -> None:
        with self.project.state_lock():
            data = self._load()
            self._save({**data, name: [*self._list(data, name), *items][-_KEPT_IN_A_LIST:]})

    def take(self, name: str, prefix: str) -> list[str]:
        """Removes and returns the items that start with `prefix`."""
        if not any(item.startswith(prefix) for item in self.items(name)):
            return []
        with self.project.state_lock():
            data = self._load()
            items = self._list(data, name)
            self._save({**data, name: [item for item in items if not item.startswith(prefix)]})
        return [item for item in items if item.startswith(prefix)]

    @staticmethod
    def _list(data: Row, name: str) -> list[str]:
        items = data.get(name)
        return [str(item) for item in items] if isinstance(items, list) else []

    def _load(self) -> Row:
        try:
            data = fastjson.loads(files.read(self.path) or b"{}")
        except (ValueError, OSError, Problem):
            return {}
        return data if isinstance(data, dict) else {}

    def _save(self, data: Row) -> None:
        files.write_private(self.path, fastjson.dumps(data).encode())
        self._data = data


def session_notes(project: Project, session_id: str) -> Notes:
    return Notes(project, "sessions", f"{digest(session_id)}.json")


def told_notes(project: Project) -> Notes:
    """What the user has been told about this project, so that it is said once."""
    return Notes(project, "told.json")
