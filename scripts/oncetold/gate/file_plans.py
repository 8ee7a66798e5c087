"""Each file as it would be once some changes are made to it."""

from __future__ import annotations

from dataclasses import dataclass, field

from oncetold.base import files
from oncetold.base.errors import Stale
from oncetold.base.project import Project
from oncetold.base.textfile import HOW_TO_CONVERT, TextFile, is_garbled
from oncetold.gate.changes.base import Change, Desk
from oncetold.gate.changes.encoding import Convert
from oncetold.policy.targets import checked_target
from oncetold.stores.homes import is_lesson_file


@dataclass
class FilePlan:
    label: str
    path: str
    data: bytes | None  # as found
    changes: list[Change] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._file = TextFile(self.data or b"")
        self.before = self.after = None if self.data is None else self._file.text

    def add(self, change: Change) -> None:
        if isinstance(change, Convert):
            self.before, self.after = None, change.converted(self.data)  # every line is to be seen anew
            self._file = TextFile(b"")
        else:
            self.after = change.apply(self.after)
        if self.after and not self._takes(self.after):
            raise Stale(f"its older encoding cannot hold this text; {HOW_TO_CONVERT} (give this file as `target`)")
        self.changes.append(change)

    def _takes(self, text: str) -> bool:
        """Only oncetold reads a lesson file, and it can read UTF-8 that was added to Windows-1252."""
        return self._file.can_hold(text) or (is_lesson_file(self.label) and not is_garbled(text))

    @property
    def result(self) -> bytes | None:
        return None if self.after is None else self._file.encode(self.after)


class FilePlans:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.desk = Desk(project)
        self._files: dict[str, FilePlan] = {}

    def add(self, change: Change) -> Change:
        path = checked_target(self.project, change.path)
        if path not in self._files:
            self._files[path] = FilePlan(change.path, path, files.read(path))
        try:
            change = change.settled(self._files[path].after, self.desk)
            self._files[path].add(change)
        except Stale as error:
            raise Stale(f"{self.project.display(change.path)}: {error}") from error
        return change

    @property
    def files(self) -> list[FilePlan]:
        return [file for file in self._files.values() if file.after != file.before]
