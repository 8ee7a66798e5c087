"""What each lesson did. Only what was counted is reported: a delivery is no proof that a lesson was followed."""

from __future__ import annotations

from collections import Counter, defaultdict

from oncetold.base import clock
from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.parsers.dates import monday_of
from oncetold.policy import ladder
from oncetold.reports.loop_record import stats_row
from oncetold.stores import counters
from oncetold.stores.lessons import Lesson, Library
from oncetold.stores.loops import loops_of
from oncetold.stores.signals import DISMISSED, REJECTED, SignalLog

WEEKS = 8
REPEATS_FOR_A_GUARD, OVERRIDES_FOR_RETIREMENT, SILENT_DAYS = 2, 3, 90
_COLUMNS = {counters.DELIVERED: "deliveries", counters.STOPPED: "stops", counters.OVERRIDDEN: "overrides"}


def gather(project: Project, month: str = "") -> Row:
    """With `month` (YYYY-MM), only what happened in it."""
    library, events = Library(project), counters.read_events(project)
    counted_since = min((event["at"] for event in events), default=clock.today())
    repeats = {key: day for key, day in _repeats(project, library, events).items() if day.startswith(month)}
    events = [event for event in events if event["at"].startswith(month)]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for event in events:
        for identity in event["lessons"] if event["event"] in _COLUMNS else ():
            counts[str(identity)][_COLUMNS[event["event"]]] += event["times"]
    for identity, _ in repeats:
        counts[identity]["repeats"] += 1
    shown = [lesson for lesson in library.lessons if lesson.entry.status in ladder.LIVE]
    watched_since = clock.today() if month else counted_since
    rows = [_row(library, lesson, counts[lesson.entry.identity], watched_since) for lesson in shown]
    return {
        "lessons": rows,
        "totals": {name: sum(count[name] for count in counts.values()) for name in (*_COLUMNS.values(), "repeats")},
        "context": {"characters": sum(event["times"] for event in events if event["event"] == counters.CONTEXT)},
        "repeats_by_week": _by_week(list(repeats.values())),
        "loops": [stats_row(loop, month) for loop in loops_of(project)],
        "changes": [
            {name: row[name] for name in ("id", "at", "kind", "summary")}
            for row in library.history.rows
            if month and row["at"].startswith(month)
        ],
        "since": counted_since,
    }


def _repeats(project: Project, library: Library, events: list[Row]) -> dict[tuple[str, str], str]:
    """The day of each: corrections that a hook matched to a lesson, and recurrences that a person accepted."""
    ruled_out = {signal.id for signal in SignalLog(project).all() if signal.outcome in (REJECTED, DISMISSED)}
    ruled_out |= {str(row.get("occurrence")) for row in library.history.rows}  # a person has said what these were
    found = {
        (str(identity), event["signal"]): event["at"]
        for event in events
        if event["event"] == counters.REPEATED and event["signal"] not in ruled_out
        for identity in event["lessons"]
    }
    for row in library.history.rows:
        if row["kind"] == "recur" and row["lessons"] and row["id"] not in library.history.undone:
            found[row["lessons"][0], row["id"]] = row["at"][:10]
    return found


def _row(library: Library, lesson: Lesson, count: Counter[str], watched_since: str) -> Row:
    flags = library.flags(lesson)
    if count["repeats"] >= REPEATS_FOR_A_GUARD and not lesson.checks and "guard" not in flags:
        flags.append("guard")
    is_overridden = count["overrides"] >= OVERRIDES_FOR_RETIREMENT and 2 * count["overrides"] >= count["stops"]
    # The client loads a promoted rule by itself, where nothing can be counted.
    is_old = max(watched_since, lesson.entry.date("Logged")) <= clock.today(SILENT_DAYS)
    if is_overridden or (is_old and not count and lesson.entry.status == "active"):
        flags.append("retire")
    numbers = {name: count[name] for name in (*_COLUMNS.values(), "repeats")}
    return {"id": lesson.name, "summary": lesson.summary, **numbers, "flags": flags}


def _by_week(days: list[str]) -> list[Row]:
    counts = Counter(map(monday_of, days))
    weeks = [monday_of(clock.today(7 * back)) for back in reversed(range(WEEKS))]
    return [{"week": week, "repeats": counts[week]} for week in weeks]
