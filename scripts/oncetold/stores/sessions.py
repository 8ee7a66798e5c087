"""Small notes in local state. They are scratch: a damaged file reads as an empty one."""

from __future__ import annotations

from oncetold.base import fastjson, files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.clients import current_client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def current_session_id() -> str:
    """Of the session in which a command runs; empty in a person's terminal."""
    return current_client().session_id()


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
                files.write_private(self.path, fastjson.dumps(self._data).encode())

    def _load(self) -> Row:
        try:
            data = fastjson.loads(files.read(self.path) or b"{}")
        except (ValueError, OSError, Problem):
            return {}
        return data if isinstance(data, dict) else {}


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


def worktree_notes(project: Project) -> Notes:
    """What was saved in linked worktrees, whose files the other checkouts do not read, so that no id is used twice."""
    return Notes(project, "worktrees.json")
