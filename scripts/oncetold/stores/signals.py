"""Scratch notes of what was noticed: masked, short, local and expiring. A signal never guides a later session."""

from __future__ import annotations

from oncetold.base import clock, files, jsonl
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import random_id
from oncetold.base.project import Project
from oncetold.stores.local_log import FROM_THE_PROJECT, LocalLog
from oncetold.stores.references import References

OPEN_DAYS = 30  # how long the user's own words are kept
CLOSED_DAYS = 400
MAX_LOG_BYTES = 8 * 2**20
_KEPT_CLOSED = 5000
_RECENT_BYTES = 8 * 1024
ACCEPTED, REJECTED, DISMISSED, EXPIRED = "accepted", "rejected", "dismissed", "expired"


class Signal:
    """`kind` is the detector's label, or denial, error, note, memory or prompt. `source` is hook, scan or agent."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.id: str = row["id"]
        self.kind: str = row["kind"]
        self.quote: str = row["quote"]
        self.session: str = row["session"]
        self.at: str = row["at"]
        self.source = str(row.get("source", "hook"))
        if row.get(FROM_THE_PROJECT):
            self.source = "agent"
        self.context = str(row.get("context", ""))  # what the agent had just done
        self.outcome: str | None = row.get("outcome")  # None while it is open

    @property
    def is_users(self) -> bool:
        return self.kind not in ("error", "note", "memory")

    @property
    def is_ruled_out(self) -> bool:
        return self.outcome in (REJECTED, DISMISSED)


def new_signal(kind: str, quote: str, session: str, **more: str) -> Signal:
    """`quote` and any `context` must be masked already."""
    now = clock.stamp()
    row = {"id": random_id("s"), "kind": kind, "quote": quote, "session": session, "at": now, "logged": now}
    return Signal({**row, **more})


class SignalLog:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._log = LocalLog(project, "signals.jsonl")
        self.path = self._log.path
        self.damaged: list[bytes] = []

    def add(self, *signals: Signal) -> None:
        if files.size_of(self.path) > MAX_LOG_BYTES:
            raise Problem(
                "the signal log is full (8 MB), so nothing new is noted; run `oncetold signals --dismiss all`"
            )
        self._log.append([signal.row for signal in signals])

    def close(self, ids: list[str], outcome: str) -> None:
        """A prompt that a digest showed enters the log here, closed: it never waited as a signal."""
        if not ids:
            return
        wanted = set(ids)
        cited = [row for rows in References(self.project).signal_rows().values() for row in rows if row["id"] in wanted]
        self._log.append([*cited, *[{"close": signal_id, "outcome": outcome} for signal_id in ids]])

    def all(self) -> list[Signal]:
        """Oldest first, the closed ones too: they keep a scan from bringing back what was decided."""
        rows = self._log.rows()
        self.damaged = self._log.damaged
        return _fold(rows)

    def open(self) -> list[Signal]:
        return [signal for signal in self.all() if not signal.outcome]

    def recent(self) -> list[Signal]:
        return _fold(jsonl.tail(self.path, _RECENT_BYTES))

    def compact(self) -> None:
        """Drops the words of what has expired, and sets damaged lines aside."""
        self._log.rewrite(self._kept_rows)
        References(self.project).compact()

    def _kept_rows(self) -> list[Row]:
        signals, oldest = self.all(), clock.stamp(CLOSED_DAYS)
        closed = [signal for signal in signals if signal.outcome and _logged(signal) >= oldest]
        closed.sort(key=lambda signal: signal.outcome == REJECTED)  # the last to be forgotten
        kept = {signal.id for signal in closed[-_KEPT_CLOSED:]}
        if self.damaged:
            earlier = files.read(self.path + ".damaged") or b""
            files.write_private(self.path + ".damaged", (earlier + b"\n".join(self.damaged) + b"\n")[-(2**20) :])
        return [_stored(signal) for signal in signals if not signal.outcome or signal.id in kept]


def _fold(rows: list[Row]) -> list[Signal]:
    signals: dict[str, Signal] = {}
    oldest = clock.stamp(OPEN_DAYS)
    for row in rows:
        if "close" in row:
            if closed := signals.get(str(row["close"])):
                closed.outcome = str(row.get("outcome"))
        elif all(type(row.get(name)) is str for name in ("id", "kind", "quote", "session", "at")):
            signal = signals.setdefault(row["id"], Signal(row))
            if not signal.outcome and _logged(signal) < oldest:
                signal.outcome = EXPIRED
    return list(signals.values())


def _logged(signal: Signal) -> str:
    return str(signal.row.get("logged", signal.at))


def _stored(signal: Signal) -> Row:
    if not signal.outcome:
        return signal.row
    row = {**signal.row, "outcome": signal.outcome, "context": ""}
    return {**row, "quote": ""} if signal.outcome == EXPIRED else row
