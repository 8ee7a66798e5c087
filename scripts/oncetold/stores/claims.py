"""Claims that a process has made, kept on this machine until the user has been asked whether they held up."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.project import Project
from oncetold.stores.loops import gist
from oncetold.stores.sessions import Notes


class Claims:
    """Each is stored as "process, due date, claim", parted by tabs."""

    def __init__(self, project: Project) -> None:
        self._notes = Notes(project, "claims.json")

    def note(self, process: str, claim: str, due: str) -> None:
        self._notes.add("open", f"{process}\t{due}\t{claim}")
        self._notes.set(**{f"latest {process}": claim})

    def latest(self, process: str) -> str:
        return str(self._notes.get(f"latest {process}") or "")

    def due(self) -> list[tuple[str, str]]:
        """Process and claim, the oldest first."""
        return [(process, claim) for process, due, claim in self._open() if due <= clock.today()]

    def settle(self, process: str, claim: str) -> None:
        for name, due, text in self._open():
            if name == process and gist(text) == gist(claim):
                self._notes.take("open", f"{name}\t{due}\t{text}")

    def _open(self) -> list[list[str]]:
        return [parts for item in self._notes.items("open") if len(parts := item.split("\t")) == 3]
