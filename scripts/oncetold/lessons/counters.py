"""What happened to each lesson on this machine: deliveries, stops, repeats and arrivals."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from oncetold.core import dates, files, jsondata
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.state import OPEN_DAYS, LocalLog, session_notes

DELIVERED, STOPPED, OVERRIDDEN, CONTEXT = "delivered", "stopped", "overridden", "context"
REPEATED = "repeated"  # a word match that 0.1.0 stored; nobody confirmed it, so it is not counted
KEPT_DAYS = 400
FLAGS_MARKER = "flags-changed"
_FILE = "counters.jsonl"

CARRIED = "repeats"  # in the pointer of a change to a count, where 0.1.0 keeps it too: the ids that it writes

_KEPT = 50_000


def event(name: str, lessons: list[str], times: int = 1, signal: str = "") -> Row:
    """`lessons` are identities. For CONTEXT there are none, and `times` counts characters."""
    return {"at": dates.today(), "event": name, "lessons": lessons, "times": times, "signal": signal}


def record(project: Project, events: list[Row]) -> None:
    with project.state_lock():
        jsondata.append_lines(project.state_file(_FILE), events)
    if any(row["event"] == OVERRIDDEN for row in events):
        mark_flags_as_changed(project)


def mark_flags_as_changed(project: Project) -> None:
    """The index watches this file, and computes the flags again when it changes."""
    files.write_private(project.state_file(FLAGS_MARKER), b"")


def read_events(project: Project) -> list[Row]:
    shape = {"at": str, "event": str, "lessons": list, "times": int, "signal": str}
    rows, _ = jsondata.parse_lines(files.read(project.state_file(_FILE)))
    return [row for row in rows if all(isinstance(row.get(name), kind) for name, kind in shape.items())]


def compact(project: Project) -> None:
    """Deliveries and context, which every session adds, fold into a row for each month and lesson."""
    with project.state_lock():
        rows = [row for row in read_events(project) if row["at"] >= dates.today(KEPT_DAYS)]
        folded: dict[tuple[str, str, str], Row] = {}
        rest = []
        for row in rows:
            if row["event"] not in (DELIVERED, CONTEXT):
                rest.append(row)
                continue
            for lesson in row["lessons"] or [""]:
                first = {**row, "lessons": [lesson] if lesson else [], "times": 0}
                folded.setdefault((row["at"][:7], row["event"], str(lesson)), first)["times"] += row["times"]
        files.write_private(project.state_file(_FILE), jsondata.encode_lines([*folded.values(), *rest]), durable=True)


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
        oldest = dates.stamp(KEPT_DAYS)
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
    if repeat.at < dates.stamp(OPEN_DAYS):
        return replace(repeat, quote="")
    return repeat


def acknowledge(project: Project, marks: list[str]) -> list[str]:
    """Returns those that were new."""
    path = project.state_file("known.txt")
    with project.state_lock():
        known = (files.read(path) or b"").decode("ascii", "ignore").split()
        new = sorted(set(marks).difference(known))
        if new:
            files.write_private(path, "\n".join([*known, *new][-max(_KEPT, len(marks)) :]).encode())
    return new
