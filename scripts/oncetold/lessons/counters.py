"""What hooks count on this machine: what each lesson did, and the sessions of each week."""

from oncetold.core import dates, files, jsondata
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.state import Notes

DELIVERED = "delivered"
STOPPED = "stopped"  # a check denied a call, put it to the user, or sent the agent back
OVERRIDDEN = "overridden"
REVIEWED = "reviewed"  # a request to the reviewer
FOUND = "found"  # a finding of the reviewer's
NOT_JUDGED = "not_judged"  # a request that got no usable answer
CONTEXT = "context"
SESSION = "session"
VERDICTS = (FOUND, OVERRIDDEN)  # stamped with the time, to tell which wording of a check they are about

KEPT_DAYS = 400
WEEKS = 8  # how far back the figures by week go
FLAGS_MARKER = "flags-changed"
MACHINE_FILE = "machine.json"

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
        oldest = dates.today(KEPT_DAYS)
        folded: dict[tuple[str, str, str], Row] = {}
        rest = []
        for row in [row for row in read_events(project) if row["at"] >= oldest]:
            if row["event"] not in (SESSION, DELIVERED, CONTEXT):
                rest.append(row)
                continue
            period = row["at"] if row["event"] == SESSION else row["at"][:7]
            for lessons in [[lesson] for lesson in row["lessons"]] or [[]]:
                key = (period, row["event"], str(lessons))
                folded.setdefault(key, {**row, "lessons": lessons, "times": 0})["times"] += row["times"]
        kept = jsondata.encode_lines([*folded.values(), *rest])
        files.write_private(project.state_file(_FILE), kept, durable=True)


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
