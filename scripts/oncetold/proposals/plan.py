"""Works out what a list of changes would do to the files as they are now. It writes nothing."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, field, replace

from oncetold.core import files
from oncetold.core.errors import Stale
from oncetold.core.project import Project
from oncetold.core.text import HOW_TO_CONVERT, TextFile, readable
from oncetold.proposals.changes import ApplyContext, Change, Convert, LocalChange
from oncetold.proposals.targets import checked_target
from oncetold.proposals.text_changes import Create, Delete, rewrite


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
            self._file = TextFile(change.recoded(self.data))
            self.before, self.after = None, self._file.text  # every line is to be seen anew
        else:
            self.after = self._applied(change)
        self.changes.append(change)

    def _applied(self, change: Change) -> str | None:
        try:
            text = change.apply(self.after)
            if text and not self._file.can_hold(text):
                raise Stale("it cannot hold this text")
        except Stale as error:
            if self._file.is_unicode:
                raise
            raise Stale(f"{error}; it is not in UTF-8, so {HOW_TO_CONVERT} (give this file as `target`)") from error
        return text

    @property
    def result(self) -> bytes | None:
        return None if self.after is None else self._file.encode(self.after)


class Plan:
    def __init__(self, project: Project, changes: list[Change]) -> None:
        self.project = project
        self.context = ApplyContext(project)
        self.notes: list[str] = []  # for the dialog, about what was added to the plan afterwards
        self._files: dict[str, FilePlan] = {}
        changes = [part for change in changes for part in change.expanded(self.context)]
        for change in changes:
            if not isinstance(change, LocalChange):
                checked_target(project, change.path)
        self.names = dict(filter(None, (change.claim(self.context) for change in changes)))
        self.changes = [self.add(with_substitutions(change, self.names)) for change in changes]

    def add(self, change: Change) -> Change:
        """Returns it with all filled in. Only the changes that the plan began with are shown and recorded."""
        if isinstance(change, LocalChange):
            return change
        file = self.file(change.path)
        try:
            change = change.settled(file.after, self.context)
            file.add(change)
        except Stale as error:
            raise Stale(f"{self.project.display(change.path)}: {error}") from error
        return change

    def file(self, label: str) -> FilePlan:
        path = checked_target(self.project, label)
        if path not in self._files:
            self._files[path] = FilePlan(label, path, files.read(path))
        return self._files[path]

    @property
    def files(self) -> list[FilePlan]:
        """Those that would change."""
        return [file for file in self._files.values() if file.after != file.before]

    @property
    def local_changes(self) -> list[LocalChange]:
        return [change for change in self.changes if isinstance(change, LocalChange)]

    def diff(self) -> str:
        lines: list[str] = []
        for file in self.files:
            name = self.project.display(file.label)
            before, after = (readable(text or "").splitlines() for text in (file.before, file.after))
            lines += difflib.unified_diff(before, after, name, name, lineterm="")
        lines += [readable(line) for change in self.local_changes for line in change.describe()]
        return "\n".join(lines) + "\n"


def substituted(text: str, substitutions: dict[str, str]) -> str:
    for old, new in substitutions.items():
        text = text.replace(old, new)
    return text


def with_substitutions(change: Change, substitutions: dict[str, str]) -> Change:
    texts = {name: value for name, value in vars(change).items() if isinstance(value, str)}
    return replace(change, **{name: substituted(text, substitutions) for name, text in texts.items()})


def change_between(label: str, old: str | None, new: str | None) -> Change:
    if old is None:
        return Create(label, new or "")
    if new is None:
        return Delete(label, old)
    return rewrite(label, old, new)
