"""Notes of what was noticed and reviewed: masked, short, local, expiring, and guiding nothing."""

from __future__ import annotations

import re
from unicodedata import normalize

from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.jsondata import Row, integer, string
from oncetold.core.project import Project
from oncetold.core.state import FROM_THE_PROJECT, OPEN_DAYS, LocalLog, Notes

ACCEPTED, REJECTED, DISMISSED, EXPIRED = "accepted", "rejected", "dismissed", "expired"
PROMPT, COMMENT = "prompt", "comment"  # the kinds of signal that a digest's lines stand for
OUTSIDER = "outsider"  # the standing of a comment's author who is not of the team
WORTH_A_REVIEW = 30  # prompts
MAX_LOG_BYTES = 8 * 2**20
_RECENT_BYTES, _DAMAGED_BYTES = 8 * 1024, 2**20
_CLOSED_DAYS, _REFERENCE_DAYS = 400, 30
_KEPT_CLOSED = 5000


class Signal:
    """A row of the log. `kind` is a detector's label, denial, error, note, memory, prompt or comment."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.id: str = row["id"]
        self.kind: str = row["kind"]
        self.quote: str = row["quote"]
        self.session: str = row["session"]  # of a review comment, its pull request
        self.at: str = row["at"]
        self.logged = str(row.get("logged", self.at))
        self.source = str(row.get("source", "hook"))  # or scan, agent or review
        if row.get(FROM_THE_PROJECT):
            self.source = "agent"
        self.context = str(row.get("context", ""))  # what the agent had just done
        self.turn = string(row.get("turn"))  # of the session, if a hook noted it
        self.outcome: str | None = row.get("outcome")  # None while it is open
        self.link, self.author = string(row.get("link")), string(row.get("author"))  # of a comment
        self.is_outsiders = row.get("standing") == OUTSIDER
        self.is_a_persons = self.kind not in ("error", "note", "memory")
        self.is_users = self.is_a_persons and self.kind != COMMENT

    @property
    def is_ruled_out(self) -> bool:
        return self.outcome in (REJECTED, DISMISSED)

    @property
    def times(self) -> int:
        """How often an error happened in its session, which a scan notes only once."""
        times = str(self.row.get("times"))[:9]
        return int(times) if times.isdecimal() else 1


def new_signal(kind: str, quote: str, session: str, **more: str) -> Signal:
    """`quote` and any `context` must be masked already."""
    now = dates.stamp()
    row = {"id": random_id("s"), "kind": kind, "quote": quote, "session": session, "at": now, "logged": now}
    return Signal({**row, **more})


def signal_id_of(key: str) -> str:
    """The id for a transcript's line, by which a second scan knows it after its words expire."""
    return f"s-{digest(key)[-12:]}"


def bare_words(text: str) -> str:
    """The same for texts that differ in nothing but case, spacing and punctuation."""
    return " ".join(re.findall(r"\w+", normalize("NFC", text).casefold())) or text


class SignalLog(LocalLog):
    """A row for each signal, and a later one that closes it."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, "signals.jsonl")

    def add(self, *signals: Signal) -> None:
        if files.size_of(self.path) > MAX_LOG_BYTES:
            cure = "run `oncetold signals --dismiss all`"
            raise Problem(f"the signal log is full (8 MB), so nothing new is noted; {cure}")
        self.append([signal.row for signal in signals])

    def close(self, ids: list[str], outcome: str) -> None:
        """A prompt that a digest showed was never in the log, and enters it here, closed."""
        if ids:
            wanted, shown = set(ids), References(self.project).signal_rows()
            cited = [row for rows in shown.values() for row in rows if row["id"] in wanted]
            self.append(cited + [{"close": name, "outcome": outcome} for name in ids])

    def all(self) -> list[Signal]:
        """Oldest first, with the closed ones, which keep a scan from bringing them back."""
        return _signals_in(self.rows())

    def open(self) -> list[Signal]:
        return [signal for signal in self.all() if not signal.outcome]

    def recent(self) -> list[Signal]:
        return _signals_in(jsondata.last_lines(self.path, _RECENT_BYTES))

    def compact(self) -> None:
        """Drops the words of what has expired, and sets damaged lines aside."""
        self.rewrite(self._kept_rows)
        References(self.project).compact()

    def _kept_rows(self) -> list[Row]:
        signals, oldest = self.all(), dates.stamp(_CLOSED_DAYS)
        if self.damaged:
            lines = (files.read(self.path + ".damaged") or b"") + b"\n".join(self.damaged) + b"\n"
            files.write_private(self.path + ".damaged", lines[-_DAMAGED_BYTES:])
        closed = [signal for signal in signals if signal.outcome and signal.logged >= oldest]
        closed.sort(key=lambda signal: signal.outcome == REJECTED)  # the last to be forgotten
        for signal in closed:
            signal.row.update(outcome=signal.outcome, context="")
            if signal.outcome == EXPIRED:
                signal.row["quote"] = ""
        kept = set(closed[-_KEPT_CLOSED:])
        return [signal.row for signal in signals if not signal.outcome or signal in kept]


def _signals_in(rows: list[Row]) -> list[Signal]:
    signals: dict[str, Signal] = {}
    oldest = dates.stamp(OPEN_DAYS)
    for row in rows:
        if "close" in row:
            if closed := signals.get(str(row["close"])):
                closed.outcome = str(row.get("outcome"))
        elif all(type(row.get(name)) is str for name in ("id", "kind", "quote", "session", "at")):
            signal = signals.setdefault(row["id"], Signal(row))
            if not signal.outcome and signal.logged < oldest:
                signal.outcome = EXPIRED
    return list(signals.values())


class References(LocalLog):
    """The digests' lines: each has a `ref`, a `kind`, a masked `quote`, and when it was `said`."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, "references.jsonl")

    def keep(self, shown: list[Row]) -> None:
        if shown:
            self.append([{**row, "logged": dates.stamp()} for row in shown])
            self.compact()

    def signal_rows(self) -> dict[str, list[Row]]:
        """By reference, a row for each time that it was said, as the signal log would hold it."""
        found = {}
        for reference, row in self._latest().items():
            common = {"kind": PROMPT, "quote": string(row.get("quote")), "source": "scan", "logged": dates.stamp()}
            names = ["id", "session", "at"]
            if row.get("kind") == COMMENT:
                common.update(kind=COMMENT, source="review")
                names += ["link", "author", "standing"]
            if row.get(FROM_THE_PROJECT):
                common["source"] = "agent"
            times = jsondata.rows(row.get("said"))
            found[reference] = [common | {name: string(said.get(name)) for name in names} for said in times]
        return found

    def compact(self) -> None:
        self.rewrite(lambda: list(self._latest().values()))

    def _latest(self) -> dict[str, Row]:
        oldest = dates.stamp(_REFERENCE_DAYS)
        recent = [row for row in self.rows() if string(row.get("logged")) >= oldest]
        recent.sort(key=lambda row: row["logged"])
        return {string(row.get("ref")): row for row in recent}


class Reviews(LocalLog):
    """Which prompts the user has been through with the agent."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, "reviews.jsonl")
        self._notes = Notes(project, "unreviewed.json")

    def covered(self) -> set[str]:
        return {name for row in self.rows() for name in string(row.get("ids")).split()}

    def add(self, ids: set[str]) -> None:
        if ids:
            oldest = dates.stamp(_CLOSED_DAYS)
            self.append([{"at": dates.stamp(), "ids": " ".join(sorted(ids))}])
            self.rewrite(lambda: [row for row in self.rows() if string(row.get("at")) >= oldest])

    def note_unreviewed(self, count: int) -> None:
        """Notes how many prompts wait. A notice is due each time WORTH_A_REVIEW more have come."""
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
        return max([string(row.get("at")) for row in self.rows()], default="never")
