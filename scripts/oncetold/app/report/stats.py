"""What each lesson did, and whether repeats are getting rarer: the figures of `stats` and of the page."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from oncetold.checks.allowances import allowances
from oncetold.core import dates
from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row, string
from oncetold.lessons import counters
from oncetold.lessons.entries import LIVE
from oncetold.lessons.library import ADVICE, WHAT_TO_SAY, Lesson, Library
from oncetold.lessons.tally import ConfirmedRepeat
from oncetold.loops.store import loops_of
from oncetold.loops.verdicts import stats_row

PER_SESSIONS = 10  # a rate is the repeats in this many sessions
_FEWEST_WEEKS, _FEWEST_SESSIONS = 2, 5  # on each side of a comparison
_FEWEST_REPEATS = 3  # on both sides together
_NEARLY_THE_SAME = 0.8

_COLUMNS = {
    "deliveries": counters.DELIVERED,
    "stops": counters.STOPPED,
    "overrides": counters.OVERRIDDEN,
    "requests": counters.REVIEWED,
    "findings": counters.FOUND,
    "not_judged": counters.NOT_JUDGED,
}
# Any other flag says that a lesson is not in force as it seems, which comes before all of these.
_URGENCY = ("guard", "overridden", "retire", "promote", "duplicate", "extract", "stale", "expired")


@dataclass
class Week:
    monday: str
    repeats: int = 0
    stops: int = 0
    sessions: int = 0
    rated_repeats: int = 0  # those of a machine whose sessions are known for this week


@dataclass
class Counts:
    """Of some lessons and edits alone, so that whatever is in a total has a row."""

    events: list[Row]
    repeats: list[ConfirmedRepeat]
    sessions: Counter[tuple[str, str]]  # by machine and Monday

    def on_days(self, is_wanted: Callable[[str], bool]) -> Counts:
        events = [event for event in self.events if is_wanted(event["at"])]
        return replace(self, events=events, repeats=[repeat for repeat in self.repeats if is_wanted(repeat.day)])

    def of(self, subject: str) -> dict[str, int]:
        times = self._by_subject[subject]
        return {"repeats": times["repeats"], **{column: times[name] for column, name in _COLUMNS.items()}}

    @cached_property
    def _by_subject(self) -> dict[str, Counter[str]]:
        times: dict[str, Counter[str]] = defaultdict(Counter)
        for repeat in self.repeats:
            times[repeat.subject]["repeats"] += 1
        for event in self.events:
            for identity in event["lessons"]:
                times[identity][event["event"]] += event["times"]
        return times

    def totals(self) -> dict[str, int]:
        """A call that two lessons stopped is one stop, though it is in the row of each."""
        times: Counter[str] = Counter()
        for event in self.events:
            each = len(event["lessons"]) if event["event"] == counters.DELIVERED else 1
            times[event["event"]] += each * event["times"]
        return {"repeats": len(self.repeats), **{column: times[name] for column, name in _COLUMNS.items()}}

    def weeks(self) -> list[Week]:
        weeks = {monday: Week(monday) for monday in mondays()}
        for (_, monday), sessions in self.sessions.items():
            if monday in weeks:
                weeks[monday].sessions += sessions
        for repeat in self.repeats:
            if week := weeks.get(monday_of(repeat.day)):
                week.repeats += 1
                week.rated_repeats += bool(self.sessions[repeat.machine, week.monday])
        for event in self.events:
            if event["event"] == counters.STOPPED and (week := weeks.get(monday_of(event["at"]))):
                week.stops += event["times"]
        return list(weeks.values())


def counts_of(library: Library, lessons: list[Lesson], changes: list[Row]) -> Counts:
    """Sessions count only on machines that repeats came from, so a teammate who just reads sees the same weeks."""
    began = {row["id"]: dates.iso_date(row["at"]) for row in changes if row["kind"] == "edit" and row["changes"]}
    began.update((lesson.entry.identity, lesson.entry.date("Logged")) for lesson in lessons)
    events = [{**event, "lessons": began.keys() & map(str, event["lessons"])} for event in library.tally.events]
    repeats = [repeat for repeat in library.tally.repeats if repeat.subject in began]
    days = [*began.values(), *(repeat.day for repeat in repeats if repeat.day)]
    first_week = monday_of(min(days, default=""))  # before it, there was nothing to repeat
    sessions = {
        (machine, monday): times
        for machine in {repeat.machine for repeat in repeats}
        for monday, times in library.tally.sessions.get(machine, Counter()).items()
        if monday >= first_week
    }
    return Counts([event for event in events if event["lessons"]], repeats, Counter(sessions))


def mondays() -> list[str]:
    """The last is this week's."""
    return [monday_of(dates.today(7 * back)) for back in reversed(range(counters.WEEKS))]


def trend_of(weeks: list[Week]) -> Row | None:
    """The later half of the weeks with work against the earlier. None where that would claim too much."""
    worked = [week for week in weeks if week.sessions]
    half = len(worked) // 2
    if half < _FEWEST_WEEKS:
        return None
    earlier, later = _span(worked[:-half]), _span(worked[-half:])
    if min(earlier["sessions"], later["sessions"]) < _FEWEST_SESSIONS:
        return None
    if earlier["repeats"] + later["repeats"] < _FEWEST_REPEATS:
        return None
    low, high = sorted([earlier["rate"], later["rate"]])
    if low > _NEARLY_THE_SAME * high:
        direction = "stayed"
    elif later["rate"] == high:
        direction = "rose"
    elif weeks[-1].repeats > 1 and PER_SESSIONS * weeks[-1].repeats >= high * weeks[-1].sessions:
        return None  # this week is as bad as ever
    else:
        direction = "fell"
    return {"direction": direction, "earlier": earlier, "later": later}


def _span(weeks: list[Week]) -> Row:
    repeats, sessions = sum(week.rated_repeats for week in weeks), sum(week.sessions for week in weeks)
    rate = PER_SESSIONS * repeats / sessions
    return {"first": weeks[0].monday, "last": weeks[-1].monday, "repeats": repeats, "sessions": sessions, "rate": rate}


def stats_of(library: Library, month: str = "") -> Row:
    """What `stats --json` prints. With `month` (YYYY-MM), only what happened in it; the flags are always today's."""
    tally, changes = library.tally, library.history.rows
    ever = counts_of(library, library.lessons, changes)
    counts = ever.on_days(lambda day: day.startswith(month))
    weeks = counts.weeks()
    context = [event for event in tally.events if event["event"] == counters.CONTEXT and event["at"].startswith(month)]
    granted = [one for one in allowances(library.project) if one.at.startswith(month)]
    allowed = Counter(one.lesson for one in granted)
    live, retired = [], []
    for lesson in library.lessons:
        row = {**lesson_row(library, lesson, counts), "allowances": allowed[lesson.entry.identity]}
        if lesson.entry.status in LIVE:
            live.append(row)
        elif row["allowances"] or any(counts.of(lesson.entry.identity).values()):
            retired.append(row)
    accepted = [row for row in changes if month and row["at"].startswith(month)]
    return {
        "lessons": live,
        "retired": retired,
        "saved": len(library.lessons),
        "in_use": len(library.in_force),
        "pending": count_pending(library.lessons),
        "edits": repeated_edits(library, changes, counts),
        "allowances": [{"lesson": one.name, "paths": list(one.paths), "at": one.at} for one in granted],
        "totals": {**counts.totals(), "allowances": len(granted)},
        "context": {"characters": sum(event["times"] for event in context)},
        "repeats_by_week": [{"week": week.monday, "repeats": week.repeats} for week in weeks],
        "stops_by_week": [{"week": week.monday, "stops": week.stops} for week in weeks],
        "sessions_by_week": [{"week": week.monday, "sessions": week.sessions} for week in weeks],
        "undated_repeats": sum(not repeat.day for repeat in counts.repeats),
        "trend": None if month else trend_of(weeks),
        "next": next_steps(library, library.lessons, ever),
        "loops": [stats_row(loop, month) for loop in loops_of(library.project)],
        "changes": [{name: row[name] for name in ("id", "at", "kind", "summary")} for row in accepted],
        "since": min([tally.since, *(repeat.day for repeat in counts.repeats if repeat.day)]),
        "machine_since": tally.since,
    }


def lesson_row(library: Library, lesson: Lesson, counts: Counts) -> Row:
    count = counts.of(lesson.entry.identity)
    return {
        "id": lesson.name,
        "summary": lesson.summary,
        **count,
        "judge": bool(count["requests"]) or (lesson.live and any(check.judge for check in lesson.checks)),
        "flags": library.flags(lesson),
        "personal": lesson.personal,
    }


def count_pending(lessons: list[Lesson]) -> int:
    return sum(lesson.entry.status in (None, "pending") for lesson in lessons)


def next_steps(library: Library, lessons: list[Lesson], ever: Counts) -> list[Row]:
    """One for each flagged lesson, the most worth doing first."""
    steps = []
    for lesson in sorted(lessons, key=lambda lesson: -ever.of(lesson.entry.identity)["repeats"]):
        if flags := library.flags(lesson):
            flag = min(flags, key=_rank)
            why, say = ADVICE[flag], WHAT_TO_SAY[flag].format(lesson.name)
            steps.append({"id": lesson.name, "summary": lesson.summary, "flag": flag, "why": why, "say": say})
    return sorted(steps, key=lambda step: _rank(step["flag"]))


def _rank(flag: str) -> int:
    return _URGENCY.index(flag) if flag in _URGENCY else -1


def repeated_edits(library: Library, changes: list[Row], counts: Counts) -> list[Row]:
    edits = []
    for row in changes:
        if repeats := counts.of(row["id"])["repeats"]:
            file = library.project.display(string(row["changes"][0].get("path")))
            edits.append({"id": row["id"], "summary": row["summary"], "file": file, "repeats": repeats})
    return edits
