"""The change that lifts a lesson's checks for one session."""

from __future__ import annotations

from dataclasses import dataclass, replace

from oncetold.checks.allowances import grant
from oncetold.checks.wording import in_these_files
from oncetold.core.project import Project
from oncetold.proposals.changes import Change, LocalChange


@dataclass(frozen=True)
class Allow(LocalChange):
    op = "allow"
    session: str
    lesson: str  # its identity
    name: str
    paths: list[str]
    withdraws: bool = False

    def describe(self) -> list[str]:
        where = f" for {in_these_files(self.paths)}" if self.paths else ""
        if self.withdraws:
            return [f"The checks of {self.name} hold again{where}."]
        return [f"The checks of {self.name} are off{where} until this session ends. No shared file is changed."]

    def carry_out(self, project: Project) -> None:
        grant(project, self.session, self.lesson, self.name, self.paths, self.withdraws)

    def inverse(self) -> Change:
        return replace(self, withdraws=not self.withdraws)
