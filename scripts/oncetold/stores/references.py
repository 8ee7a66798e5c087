"""What a digest's references stand for, so that a draft can cite them. Masked, short, local and expiring."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.fastjson import Row, rows, string
from oncetold.base.project import Project
from oncetold.stores.local_log import FROM_THE_PROJECT, LocalLog

_KEPT_DAYS = 30
KIND = "prompt"


class References:
    """A reference stands for one wording, and for each time that it was said. Each time has the id of a signal."""

    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "references.jsonl")

    def keep(self, shown: list[Row]) -> None:
        """Each has `ref`, a masked `quote`, and `said`: a list of `id`, `session` and `at`."""
        if shown:
            self._log.append([{**row, "logged": clock.stamp()} for row in shown])
            self.compact()

    def signal_rows(self) -> dict[str, list[Row]]:
        """By reference, as the signal log would hold them."""
        return {ref: _as_signal_rows(row) for ref, row in self._latest().items()}

    def compact(self) -> None:
        self._log.rewrite(lambda: list(self._latest().values()))

    def _latest(self) -> dict[str, Row]:
        oldest = clock.stamp(_KEPT_DAYS)
        recent = [row for row in self._log.rows() if string(row.get("logged")) >= oldest]
        recent.sort(key=lambda row: row["logged"])
        return {string(row.get("ref")): row for row in recent}


def _as_signal_rows(row: Row) -> list[Row]:
    common = {"kind": KIND, "quote": string(row.get("quote")), "source": "scan", "logged": clock.stamp()}
    if row.get(FROM_THE_PROJECT):
        common["source"] = "agent"
    return [
        {**common, **{name: string(said.get(name)) for name in ("id", "session", "at")}}
        for said in rows(row.get("said"))
    ]
