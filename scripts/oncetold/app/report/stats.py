"""What each lesson did, as `stats --json` prints it. Only what was counted is reported."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict

from oncetold.app.report.counts import Counts, Trend, counts_of, is_mostly_overridden, trend_of, weeks_of
from oncetold.checks.allowances import allowances
from oncetold.core.jsondata import Row, string
from oncetold.lessons import counters
from oncetold.lessons.entries import LIVE
from oncetold.lessons.library import ADVICE, WHAT_TO_SAY, Lesson, Library
from oncetold.loops.store import loops_of
from oncetold.loops.verdicts import stats_row

_OVERRIDDEN = "overridden"
_LEAST_URGENT_FIRST = ("expired", "stale", "extract", "duplicate", "promote", "retire", _OVERRIDDEN, "guard")


def stats_of(library: Library, month: str = "") -> Row:
    """With `month` (YYYY-MM), only what happened in it. The flags are always today's."""
    tally, changes = library.tally, library.history.rows
    ever = counts_of(tally, subjects_of(library.lessons, changes))
    counts = ever.on_days(lambda day: day.startswith(month))
    weeks = weeks_of(counts, tally)
    live = [lesson for lesson in library.lessons if lesson.entry.status in LIVE]
    retired = [lesson for lesson in library.lessons if lesson.entry.status not in LIVE]
    retired = [lesson for lesson in retired if any(counts.of(lesson.entry.identity).values())]
    context = [event for event in tally.events if event["event"] == counters.CONTEXT and event["at"].startswith(month)]
    granted = [one for one in allowances(library.project) if one.at.startswith(month)]
    allowed = Counter(one.lesson for one in granted)
    return {
        "lessons": [_row(library, lesson, counts, ever, allowed) for lesson in live],
        "retired": [_row(library, lesson, counts, ever, allowed) for lesson in retired],
        "in_use": len(library.in_force),
        "pending": sum(map(is_pending, library.lessons)),
        "edits": repeated_edits(library, changes, counts),
        "allowances": [{"lesson": one.name, "paths": list(one.paths), "at": one.at} for one in granted],
        "totals": {**counts.totals, "allowances": len(granted)},
        "context": {"characters": sum(event["times"] for event in context)},
        "repeats_by_week": [{"week": week.monday, "repeats": week.repeats} for week in weeks],
        "stops_by_week": [{"week": week.monday, "stops": week.stops} for week in weeks],
        "sessions_by_week": [{"week": week.monday, "sessions": week.sessions} for week in weeks],
        "undated_repeats": sum(not repeat.day for repeat in counts.repeats),
        "trend": None if month else _trend_row(trend_of(weeks)),
        "next": next_steps(library, live, ever),
        "loops": [stats_row(loop, month) for loop in loops_of(library.project)],
        "changes": [_change_row(row) for row in changes if month and row["at"].startswith(month)],
        "since": min([tally.since, *(repeat.day for repeat in counts.repeats if repeat.day)]),
        "machine_since": tally.since,
    }


def subjects_of(lessons: list[Lesson], changes: list[Row]) -> set[str]:
    """What their counts are kept under."""
    return {lesson.entry.identity for lesson in lessons} | {row["id"] for row in changes if row["changes"]}


def is_pending(lesson: Lesson) -> bool:
    return lesson.entry.status in (None, "pending")


def is_judged(lesson: Lesson, count: dict[str, int]) -> bool:
    """Whether it has a question for the reviewer, or had one that was asked."""
    return bool(count["requests"] or count["findings"]) or any(check.judge for check in lesson.checks)


def next_steps(library: Library, lessons: list[Lesson], ever: Counts) -> list[Row]:
    """One for each flagged lesson, the most worth doing first."""
    steps = []
    for lesson in sorted(lessons, key=lambda lesson: -ever.of(lesson.entry.identity)["repeats"]):
        if flags := _flags(library, lesson, ever):
            flag = max(flags, key=_urgency)
            say = WHAT_TO_SAY[flag].format(lesson.name)
            steps.append({"id": lesson.name, "summary": lesson.summary, "flag": flag, "why": ADVICE[flag], "say": say})
    return sorted(steps, key=lambda step: -_urgency(step["flag"]))


def repeated_edits(library: Library, changes: list[Row], counts: Counts) -> list[Row]:
    return [
        {
            "id": row["id"],
            "summary": row["summary"],
            "file": library.project.display(string(row["changes"][0].get("path"))),
            "repeats": repeats,
        }
        for row in changes
        if (repeats := counts.of(row["id"])["repeats"])
    ]


def _row(library: Library, lesson: Lesson, counts: Counts, ever: Counts, allowed: Counter[str]) -> Row:
    count = counts.of(lesson.entry.identity)
    return {
        "id": lesson.name,
        "summary": lesson.summary,
        **count,
        "allowances": allowed[lesson.entry.identity],
        "judge": is_judged(lesson, count),
        "flags": _flags(library, lesson, ever),
        "personal": lesson.personal,
    }


def _flags(library: Library, lesson: Lesson, ever: Counts) -> list[str]:
    flags = library.flags(lesson)
    is_still_asked = lesson.live and any(check.judge for check in lesson.checks)
    if is_still_asked and is_mostly_overridden(ever.of(lesson.entry.identity)):
        return [*flags, _OVERRIDDEN]
    return flags


def _urgency(flag: str) -> int:
    """Any other flag says that a lesson is not in force as it seems, which comes first."""
    if flag in _LEAST_URGENT_FIRST:
        return _LEAST_URGENT_FIRST.index(flag)
    return len(_LEAST_URGENT_FIRST)


def _trend_row(trend: Trend | None) -> Row | None:
    if trend is None:
        return None
    return {"direction": trend.direction, **asdict(trend)}


def _change_row(row: Row) -> Row:
    return {name: row[name] for name in ("id", "at", "kind", "summary")}
