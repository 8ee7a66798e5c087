"""Scratch notes of what was noticed and reviewed: masked, short, local and expiring. None guides a later session."""

from __future__ import annotations

import re
from unicodedata import normalize

from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row, integer, rows, string
from oncetold.core.project import Project
from oncetold.core.state import FROM_THE_PROJECT, OPEN_DAYS, LocalLog, Notes

PROMPT, COMMENT = "prompt", "comment"  # the kinds of signal that a digest's lines stand for
OUTSIDER = "outsider"  # the standing of a comment's author who is not of the team
_REFERENCE_DAYS = 30
CLOSED_DAYS = 400
MAX_LOG_BYTES = 8 * 2**20
_KEPT_CLOSED = 5000
_RECENT_BYTES = 8 * 1024
ACCEPTED, REJECTED, DISMISSED, EXPIRED = "accepted", "rejected", "dismissed", "expired"

WORTH_A_REVIEW = 30  # prompts


class Signal:
    """`kind` is the detector's label, or denial, error, note, memory, prompt or comment.

    `source` is hook, scan, agent or review. The `session` of a review comment is its pull request.
    """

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
        return self.is_a_persons and self.kind != COMMENT

    @property
    def is_a_persons(self) -> bool:
        return self.kind not in ("error", "note", "memory")

    @property
    def is_ruled_out(self) -> bool:
        return self.outcome in (REJECTED, DISMISSED)


def bare_words(text: str) -> str:
    """The same for texts that differ in nothing but case, spacing and punctuation."""
    return " ".join(re.findall(r"\w+", normalize("NFC", text).casefold())) or text


def new_signal(kind: str, quote: str, session: str, **more: str) -> Signal:
    """`quote` and any `context` must be masked already."""
    now = dates.stamp()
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
        return _fold(jsondata.last_lines(self.path, _RECENT_BYTES))

    def compact(self) -> None:
        """Drops the words of what has expired, and sets damaged lines aside."""
        self._log.rewrite(self._kept_rows)
        References(self.project).compact()

    def _kept_rows(self) -> list[Row]:
        signals, oldest = self.all(), dates.stamp(CLOSED_DAYS)
        closed = [signal for signal in signals if signal.outcome and _logged(signal) >= oldest]
        closed.sort(key=lambda signal: signal.outcome == REJECTED)  # the last to be forgotten
        kept = {signal.id for signal in closed[-_KEPT_CLOSED:]}
        if self.damaged:
            earlier = files.read(self.path + ".damaged") or b""
            files.write_private(self.path + ".damaged", (earlier + b"\n".join(self.damaged) + b"\n")[-(2**20) :])
        return [_stored(signal) for signal in signals if not signal.outcome or signal.id in kept]


def _fold(rows: list[Row]) -> list[Signal]:
    signals: dict[str, Signal] = {}
    oldest = dates.stamp(OPEN_DAYS)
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
    if signal.outcome == EXPIRED:
        row["quote"] = ""
    return row


class References:
    """A reference stands for one wording, and for each time that it was said. Each time has the id of a signal."""

    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "references.jsonl")

    def keep(self, shown: list[Row]) -> None:
        """Each has `ref`, a masked `quote`, and `said`: a list of `id`, `session` and `at`.

        One of the `kind` comment also has `link`, `author` and `standing` there.
        """
        if shown:
            self._log.append([{**row, "logged": dates.stamp()} for row in shown])
            self.compact()

    def signal_rows(self) -> dict[str, list[Row]]:
        """By reference, as the signal log would hold them."""
        return {ref: _as_signal_rows(row) for ref, row in self._latest().items()}

    def compact(self) -> None:
        self._log.rewrite(lambda: list(self._latest().values()))

    def _latest(self) -> dict[str, Row]:
        oldest = dates.stamp(_REFERENCE_DAYS)
        recent = [row for row in self._log.rows() if string(row.get("logged")) >= oldest]
        recent.sort(key=lambda row: row["logged"])
        return {string(row.get("ref")): row for row in recent}


def _as_signal_rows(row: Row) -> list[Row]:
    common = {"kind": PROMPT, "quote": string(row.get("quote")), "source": "scan", "logged": dates.stamp()}
    names = ["id", "session", "at"]
    if row.get("kind") == COMMENT:
        common.update(kind=COMMENT, source="review")
        names += ["link", "author", "standing"]
    if row.get(FROM_THE_PROJECT):
        common["source"] = "agent"
    return [{**common, **{name: string(said.get(name)) for name in names}} for said in rows(row.get("said"))]


class Reviews:
    """Which prompts the user has been through with the agent."""

    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "reviews.jsonl")
        self._notes = Notes(project, "unreviewed.json")

    def covered(self) -> set[str]:
        return {name for row in self._log.rows() for name in string(row.get("ids")).split()}

    def add(self, ids: set[str]) -> None:
        if ids:
            self._log.append([{"at": dates.stamp(), "ids": " ".join(sorted(ids))}])
            self._log.rewrite(self._recent_rows)

    def note_unreviewed(self, count: int) -> None:
        """What a scan found. It is mentioned once, and again only when as many more have come."""
        mentioned, review = integer(self._notes.get("mentioned")), self._last_review()
        if self._notes.get("review") != review:
            mentioned = 0
        due = count if count >= mentioned + WORTH_A_REVIEW else 0
        self._notes.set(due=due, mentioned=mentioned, review=review)

    def take_notice(self) -> str:
        """A line for the start of a session; mostly empty."""
        due = integer(self._notes.get("due"))
        if not due:
            return ""
        self._notes.set(due=0, mentioned=due)
        if self._notes.get("review") != self._last_review():
            return ""
        return f"{due:,} of your prompts are new since the last review; /oncetold:review looks for what you repeat."

    def _last_review(self) -> str:
        return max([string(row.get("at")) for row in self._log.rows()], default="never")

    def _recent_rows(self) -> list[Row]:
        oldest = dates.stamp(CLOSED_DAYS)
        return [row for row in self._log.rows() if string(row.get("at")) >= oldest]
