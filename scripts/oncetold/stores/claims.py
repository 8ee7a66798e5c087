"""Claims that a process has made, kept on this machine until the user has been asked whether they held up."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.fastjson import Row, string
from oncetold.base.project import Project
from oncetold.base.textfile import one_line
from oncetold.stores.local_log import LocalLog
from oncetold.stores.loops import gist
from oncetold.stores.sessions import Notes


class Claims:
    """Each is stored as "process, due date, claim", parted by tabs."""

    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "claims.jsonl")
        self._released = Notes(project, "claims.json")  # where 0.1.0 kept them

    def note(self, process: str, claim: str, due: str) -> None:
        self._log.append([{"open": f"{process}\t{due}\t{claim}"}])

    def latest(self, process: str) -> str:
        claims = [claim for name, _, claim in self._open() if name == process]
        return claims[-1] if claims else string(self._released.get(f"latest {process}"))

    def due(self) -> list[tuple[str, str]]:
        """Process and claim, the oldest first."""
        return [(process, one_line(claim, 300)) for process, due, claim in self._open() if due <= clock.today()]

    def settle(self, process: str, claim: str) -> None:
        settled = [parts for parts in self._open() if parts[0] == process and gist(parts[2]) == gist(claim)]
        if settled:
            self._log.append([{"settled": "\t".join(parts)} for parts in settled])
            self._log.rewrite(self._still_needed)

    def _still_needed(self) -> list[Row]:
        rows: list[Row] = [{"settled": item} for item in self._released.items("open")]
        return rows + [{"open": "\t".join(parts)} for parts in self._open()]

    def _open(self) -> list[list[str]]:
        rows = self._log.rows()  # in no sure order, since those from a sandbox come last
        settled = {string(row.get("settled")) for row in rows}
        noted = dict.fromkeys([*self._released.items("open"), *[string(row.get("open")) for row in rows]])
        return [item.split("\t") for item in noted if item.count("\t") == 2 and item not in settled]
