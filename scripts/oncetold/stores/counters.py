"""What happened to each lesson on this machine. It holds lessons' names and numbers, and nothing that was said."""

from __future__ import annotations

from oncetold.base import clock, files, jsonl
from oncetold.base.fastjson import Row
from oncetold.base.project import Project

DELIVERED, STOPPED, OVERRIDDEN, CONTEXT = "delivered", "stopped", "overridden", "context"
REPEATED = "repeated"  # a word match that 0.1.0 stored; nobody confirmed it, so it is not counted
KEPT_DAYS = 400
FLAGS_MARKER = "flags-changed"
_FILE = "counters.jsonl"


def event(name: str, lessons: list[str], times: int = 1, signal: str = "") -> Row:
    """`lessons` are identities. For CONTEXT there are none, and `times` counts characters."""
    return {"at": clock.today(), "event": name, "lessons": lessons, "times": times, "signal": signal}


def record(project: Project, events: list[Row]) -> None:
    with project.state_lock():
        jsonl.append(project.state_file(_FILE), events)
    if any(row["event"] == OVERRIDDEN for row in events):
        mark_flags_as_changed(project)


def mark_flags_as_changed(project: Project) -> None:
    """The index watches this file, and computes the flags again when it changes."""
    files.write_private(project.state_file(FLAGS_MARKER), b"")


def read_events(project: Project) -> list[Row]:
    shape = {"at": str, "event": str, "lessons": list, "times": int, "signal": str}
    rows, _ = jsonl.parse(files.read(project.state_file(_FILE)))
    return [row for row in rows if all(isinstance(row.get(name), kind) for name, kind in shape.items())]


def compact(project: Project) -> None:
    """Deliveries and context, which every session adds, fold into a row for each month and lesson."""
    with project.state_lock():
        rows = [row for row in read_events(project) if row["at"] >= clock.today(KEPT_DAYS)]
        folded: dict[tuple[str, str, str], Row] = {}
        rest = []
        for row in rows:
            if row["event"] not in (DELIVERED, CONTEXT):
                rest.append(row)
                continue
            for lesson in row["lessons"] or [""]:
                first = {**row, "lessons": [lesson] if lesson else [], "times": 0}
                folded.setdefault((row["at"][:7], row["event"], str(lesson)), first)["times"] += row["times"]
        files.write_private(project.state_file(_FILE), jsonl.encode([*folded.values(), *rest]), durable=True)
