"""The times that the user had to ask again, as the agent confirmed them. They are kept on this machine."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from oncetold.base import clock
from oncetold.base.fastjson import Row, string
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.stores.counters import KEPT_DAYS
from oncetold.stores.local_log import LocalLog
from oncetold.stores.sessions import session_notes
from oncetold.stores.signals import OPEN_DAYS

CARRIED = "repeats"  # in the pointer of a change to a count, where 0.1.0 keeps it too: the ids that it writes


@dataclass
class Repeat:
    id: str
    subject: str  # a lesson's identity, or the id of an accepted edit
    at: str
    session: str = ""
    quote: str = ""  # masked
    signal: str = ""  # what a hook made of the same prompt
    status: str = ""  # the lesson's, at the time
    is_written: bool = False  # into a lesson file, on whichever branch


class RepeatLog:
    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "repeats.jsonl")
        self.paths = self._log.paths

    def add(self, repeat: Repeat) -> None:
        self._log.append([asdict(repeat)])

    def retract(self, repeat: Repeat) -> None:
        self._log.append([{"retract": repeat.id, "at": repeat.at}])

    def mark(self, ids: list[str], is_written: bool) -> None:
        self._log.append([{"mark": name, "is_written": is_written} for name in ids])

    def all(self) -> list[Repeat]:
        """The oldest first."""
        rows = self._log.rows()
        found: dict[str, Repeat] = {}
        retracted = {(string(row.get("retract")), string(row.get("at"))) for row in rows}
        for repeat in map(_repeat_in, rows):
            if repeat.id and repeat.subject and (repeat.id, repeat.at) not in retracted:
                found.setdefault(repeat.id, repeat)
        for row in rows:  # apart, since what a sandbox wrote comes after its marks
            if marked := found.get(string(row.get("mark"))):
                marked.is_written = row.get("is_written") is True
        oldest = clock.stamp(KEPT_DAYS)
        kept = [repeat for repeat in found.values() if repeat.at >= oldest]
        return sorted(kept, key=lambda repeat: repeat.at)

    def compact(self) -> None:
        """The words are kept no longer than a signal's."""
        self._log.rewrite(lambda: [asdict(_without_old_words(repeat)) for repeat in self.all()])


def id_of_this_turn(project: Project, session: str, subject: str) -> str:
    """One message of the user's is one occasion. Empty where no hook has counted the messages."""
    turn = session_notes(project, session).get("turn")
    if not turn:
        return ""
    return f"r-{digest(session, str(turn), subject)}"


def _repeat_in(row: Row) -> Repeat:
    texts = {name: string(row.get(name)) for name in ("id", "subject", "at", "session", "quote", "signal", "status")}
    return Repeat(**texts, is_written=row.get("is_written") is True)


def _without_old_words(repeat: Repeat) -> Repeat:
    if repeat.at < clock.stamp(OPEN_DAYS):
        return replace(repeat, quote="")
    return repeat
