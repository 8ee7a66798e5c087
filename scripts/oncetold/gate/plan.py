"""Works out what a list of changes would do to the files as they are now. It writes nothing."""

from __future__ import annotations

import difflib
from dataclasses import replace

from oncetold.base.project import Project
from oncetold.base.textfile import readable
from oncetold.gate import sharing
from oncetold.gate.changes.base import Change
from oncetold.gate.file_plans import FilePlan as FilePlan  # a released name
from oncetold.gate.file_plans import FilePlans
from oncetold.policy.targets import checked_target


class Plan(FilePlans):
    def __init__(self, project: Project, changes: list[Change]) -> None:
        super().__init__(project)
        self.changes: list[Change] = []  # with ids and counts filled in
        for change in changes:
            checked_target(project, change.path)
        self._names = dict(filter(None, (change.claim(self.desk) for change in changes)))
        for change in changes:
            named = {name: self.named(value) for name, value in vars(change).items() if isinstance(value, str)}
            self.changes.append(self.add(replace(change, **named)))
        self.notes = sharing.follow(self)  # for the dialog; these changes are not recorded in the history

    @property
    def new_names(self) -> list[str]:
        return list(self._names.values())

    def named(self, text: str) -> str:
        for stand_in, name in self._names.items():
            text = text.replace(stand_in, name)
        return text

    def diff(self) -> str:
        lines: list[str] = []
        for file in self.files:
            name = self.project.display(file.label)
            before, after = (readable(text or "").splitlines() for text in (file.before, file.after))
            lines += difflib.unified_diff(before, after, name, name, lineterm="")
        return "\n".join(lines) + "\n"
