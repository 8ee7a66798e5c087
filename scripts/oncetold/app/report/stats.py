"""What each lesson did. Only what was counted is reported: a delivery is no proof that a lesson was followed."""

from __future__ import annotations

from collections import Counter

from oncetold.core import dates
from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.lessons import counters, promotion
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.tally import events_by_lesson
from oncetold.loops.briefing import stats_row
from oncetold.loops.store import loops_of

WEEKS = 8
REPEATS_FOR_A_GUARD = promotion.REPEATS_FOR_A_GUARD
OVERRIDES_FOR_RETIREMENT = promotion.OVERRIDES_FOR_RETIREMENT
SILENT_DAYS = promotion.SILENT_DAYS
_COLUMNS = {counters.DELIVERED: "deliveries", counters.STOPPED: "stops", counters.OVERRIDDEN: "overrides"}
_MOST_URGENT_FIRST = ("guard", "reworded", "retire", "promote", "duplicate", "extract", "stale", "expired")


def gather(project: Project, month: str = "") -> Row:
    """With `month` (YYYY-MM), only what happened in it. The flags are always today's."""
    return stats_of(Library(project), month)


def stats_of(library: Library, month: str = "", only: set[str] | None = None) -> Row:
    """With `only`, the lessons and edits that it does not name, by identity or id, count for nothing."""
    events = [event for event in library.tally.events if event["at"].startswith(month)]
    repeats = {
        subject: [day for day in days if day.startswith(month)] for subject, days in library.tally.repeat_days.items()
    }
    shown = [lesson for lesson in library.lessons if lesson.entry.status in promotion.LIVE]
    if only is not None:
        events = [{**event, "lessons": only.intersection(map(str, event["lessons"]))} for event in events]
        repeats = {subject: days for subject, days in repeats.items() if subject in only}
        shown = [lesson for lesson in shown if lesson.entry.identity in only]
    counts = events_by_lesson(events)
    rows = [_row(library, lesson, counts[lesson.entry.identity], repeats) for lesson in shown]
    totals = {column: sum(count[name] for count in counts.values()) for name, column in _COLUMNS.items()}
    repeats_by_day = Counter(day for days in repeats.values() for day in days)
    return {
        "lessons": rows,
        "totals": {**totals, "repeats": sum(repeats_by_day.values())},
        "context": {"characters": sum(event["times"] for event in events if event["event"] == counters.CONTEXT)},
        "repeats_by_week": _by_week("repeats", repeats_by_day),
        "stops_by_week": _by_week("stops", _stops_by_day(events)),
        "next": _next_steps(rows),
        "edits": _repeated_edits(library, repeats),
        "loops": [stats_row(loop, month) for loop in loops_of(library.project)],
        "changes": [
            {name: row[name] for name in ("id", "at", "kind", "summary")}
            for row in library.history.rows
            if month and row["at"].startswith(month)
        ],
        "since": min([library.tally.since, *repeats_by_day]),
    }


def _row(library: Library, lesson: Lesson, count: Counter[str], repeats: dict[str, list[str]]) -> Row:
    return {
        "id": lesson.name,
        "summary": lesson.summary,
        **{column: count[name] for name, column in _COLUMNS.items()},
        "repeats": len(repeats.get(lesson.entry.identity, [])),
        "flags": library.flags(lesson),
        "personal": lesson.personal,
    }


def _next_steps(rows: list[Row]) -> list[Row]:
    """One for each flagged lesson, the most worth doing first."""
    steps = []
    for row in sorted(rows, key=lambda row: -row["repeats"]):
        if row["flags"]:
            flag = min(row["flags"], key=_MOST_URGENT_FIRST.index)
            say = promotion.WHAT_TO_SAY[flag].format(row["id"])
            steps.append(
                {"id": row["id"], "summary": row["summary"], "flag": flag, "why": promotion.ADVICE[flag], "say": say}
            )
    return sorted(steps, key=lambda step: _MOST_URGENT_FIRST.index(step["flag"]))


def _repeated_edits(library: Library, repeats: dict[str, list[str]]) -> list[Row]:
    edits = [row for row in library.history.rows if repeats.get(row["id"]) and row["changes"]]
    return [
        {
            "id": row["id"],
            "summary": row["summary"],
            "file": library.project.display(string(row["changes"][0].get("path"))),
            "repeats": len(repeats[row["id"]]),
        }
        for row in edits
    ]


def _stops_by_day(events: list[Row]) -> Counter[str]:
    stops: Counter[str] = Counter()
    for event in events:
        if event["event"] == counters.STOPPED:
            stops[event["at"]] += event["times"] * len(event["lessons"])
    return stops


def _by_week(name: str, by_day: Counter[str]) -> list[Row]:
    weeks = dict.fromkeys([monday_of(dates.today(7 * back)) for back in reversed(range(WEEKS))], 0)
    for day, times in by_day.items():
        if min(weeks) <= day <= dates.today() and monday_of(day) in weeks:
            weeks[monday_of(day)] += times
    return [{"week": week, name: times} for week, times in weeks.items()]
