"""What is counted on this machine: what each lesson did, the sessions of each week, and repeats."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, random_id
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.state import OPEN_DAYS, LocalLog, Notes, session_notes

DELIVERED = "delivered"
STOPPED = "stopped"  # a check denied a call, put it to the user, or sent the agent back
OVERRIDDEN = "overridden"
REVIEWED = "reviewed"  # a request to the reviewer
FOUND = "found"  # a finding of the reviewer's
NOT_JUDGED = "not_judged"  # a request that got no usable answer
CONTEXT = "context"
SESSION = "session"
VERDICTS = (FOUND, OVERRIDDEN)  # these have their time of day too, to tell which wording of a check they are about

KEPT_DAYS = 400
WEEKS = 8  # how far back the figures by week go
FLAGS_MARKER = "flags-changed"
MACHINE_FILE = "machine.json"

# What a saved count holds beside its lesson, each as words with a space between.
CARRIED = "repeats"  # the ids of the noted repeats that it writes
DAYS = "repeat_days"  # the day of each repeat
SESSIONS = "sessions"  # the id of the machine, and MONDAY:COUNT for each of its latest weeks

_FILE = "counters.jsonl"
_SHAPE = {"at": str, "event": str, "lessons": list, "times": int}
_MOST_MARKS = 50_000


def event(name: str, lessons: list[str], times: int = 1) -> Row:
    """One thing that happened, with the identity of each lesson in it. For CONTEXT, `times` counts characters."""
    row = {"at": dates.today(), "event": name, "lessons": lessons, "times": times}
    if name in VERDICTS:
        row["stamp"] = dates.stamp()
    return row


def record(project: Project, events: list[Row]) -> None:
    with project.state_lock():
        jsondata.append_lines(project.state_file(_FILE), events)
    if any(row["event"] == OVERRIDDEN for row in events):
        mark_flags_as_changed(project)


def mark_flags_as_changed(project: Project) -> None:
    """The index watches this file, and computes the flags again when it changes."""
    files.write_private(project.state_file(FLAGS_MARKER), b"")


def read_events(project: Project) -> list[Row]:
    rows, _ = jsondata.parse_lines(files.read(project.state_file(_FILE)))
    return [row for row in rows if all(isinstance(row.get(name), kind) for name, kind in _SHAPE.items())]


def compact(project: Project) -> None:
    """Folds the events that every session adds: sessions by day, and deliveries and context by month."""
    with project.state_lock():
        folded: dict[tuple[str, str, str], Row] = {}
        rest = []
        oldest = dates.today(KEPT_DAYS)
        for row in read_events(project):
            if row["at"] < oldest:
                continue
            if row["event"] in (SESSION, DELIVERED, CONTEXT):
                period = row["at"] if row["event"] == SESSION else row["at"][:7]
                for lessons in [[lesson] for lesson in row["lessons"]] or [[]]:
                    key = (period, row["event"], str(lessons))
                    folded.setdefault(key, {**row, "lessons": lessons, "times": 0})["times"] += row["times"]
            else:
                rest.append(row)
        files.write_private(project.state_file(_FILE), jsondata.encode_lines([*folded.values(), *rest]), durable=True)


def acknowledge(project: Project, marks: list[str]) -> list[str]:
    """Remembers the fingerprints of lessons that the user has been told of. Returns those that were new."""
    path = project.state_file("known.txt")
    with project.state_lock():
        known = (files.read(path) or b"").decode("ascii", "ignore").split()
        new = sorted(set(marks).difference(known))
        if new:
            kept = [*known, *new][-max(_MOST_MARKS, len(marks)) :]
            files.write_private(path, "\n".join(kept).encode())
    return new


def count_session(project: Project, session: Notes) -> None:
    """For each typed prompt. A session counts once for each week in which the user typed in it."""
    week = dates.this_monday()
    if session.get("counted_week") == week:
        return
    session.set(counted_week=week)
    if not machine_id(project):
        Notes(project, MACHINE_FILE).set(id=random_id("m"))
    record(project, [event(SESSION, [])])


def machine_id(project: Project) -> str:
    """Random, so that the history can tell one machine's sessions from another's and say nothing else of it."""
    return string(Notes(project, MACHINE_FILE).get("id"))


def sessions_by_week(events: list[Row]) -> Counter[str]:
    """By Monday. The week of an upgrade is left out, since its first sessions were not counted."""
    sessions = [row for row in events if row["event"] == SESSION]
    weeks: Counter[str] = Counter()
    for row in sessions:
        weeks[dates.monday_of(row["at"])] += row["times"]
    first_day = min((row["at"] for row in sessions), default="")
    if any(row["at"] < first_day for row in events):
        del weeks[dates.monday_of(first_day)]
    return weeks


class Repeat(NamedTuple):
    """A time that the user had to ask again, as the agent noted it on this machine."""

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
        self._log.append([repeat._asdict()])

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
                found[marked.id] = marked._replace(is_written=row.get("is_written") is True)
        oldest = dates.stamp(KEPT_DAYS)
        kept = [repeat for repeat in found.values() if repeat.at >= oldest]
        return sorted(kept, key=lambda repeat: repeat.at)

    def compact(self) -> None:
        """The words are kept no longer than a signal's."""
        self._log.rewrite(lambda: [_without_old_words(repeat)._asdict() for repeat in self.all()])


def id_of_this_turn(project: Project, session: str, subject: str) -> str:
    """One message of the user's is one repeat. Empty where no hook has counted the messages."""
    turn = session_notes(project, session).get("turn")
    if not turn:
        return ""
    return f"r-{digest(session, str(turn), subject)}"


def _repeat_in(row: Row) -> Repeat:
    texts = {name: string(row.get(name)) for name in Repeat._fields if name != "is_written"}
    return Repeat(**texts, is_written=row.get("is_written") is True)


def _without_old_words(repeat: Repeat) -> Repeat:
    if repeat.at < dates.stamp(OPEN_DAYS):
        return repeat._replace(quote="")
    return repeat


def fields_of_a_count(project: Project, ids: list[str], times: list[str]) -> dict[str, str]:
    """What a teammate needs to date the repeats as this machine does, and to set them against its sessions."""
    fields = {CARRIED: " ".join(ids), DAYS: " ".join(sorted(time[:10] for time in times))}
    oldest = dates.today(7 * WEEKS)
    with suppress(Problem, OSError):  # counters that cannot be read are no reason to refuse a change
        weeks = sorted(sessions_by_week(read_events(project)).items())
        if counts := [f"{week}:{count}" for week, count in weeks if week > oldest]:
            fields[SESSIONS] = " ".join([machine_id(project), *counts])
    return {name: value for name, value in fields.items() if value}
