"""The figures that `stats` and the page share: counts over a period, and whether repeats are getting rarer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from oncetold.core import dates
from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row
from oncetold.lessons import counters
from oncetold.lessons.tally import ConfirmedRepeat, Tally, events_by_lesson

PER_SESSIONS = 10  # a rate is the repeats in this many sessions

_COLUMNS = {
    "deliveries": counters.DELIVERED,
    "stops": counters.STOPPED,
    "overrides": counters.OVERRIDDEN,
    "requests": counters.REVIEWED,
    "findings": counters.FOUND,
    "not_judged": counters.NOT_JUDGED,
}
_ONE_FOR_EACH_LESSON = ("deliveries", "findings")
_FEWEST_WEEKS, _FEWEST_SESSIONS = 2, 5  # on each side of a comparison
_FEWEST_REPEATS = 3  # on both sides together
_NEARLY_THE_SAME = 0.8


@dataclass
class Counts:
    events: list[Row]
    repeats: list[ConfirmedRepeat]

    def on_days(self, is_wanted: Callable[[str], bool]) -> Counts:
        events = [event for event in self.events if is_wanted(event["at"])]
        return Counts(events, [repeat for repeat in self.repeats if is_wanted(repeat.day)])

    def of(self, subject: str) -> dict[str, int]:
        events = self._events_by_lesson.get(subject, Counter())
        return {"repeats": self._repeats[subject], **{column: events[name] for column, name in _COLUMNS.items()}}

    @cached_property
    def totals(self) -> dict[str, int]:
        """A call that two lessons stopped is one stop, though it is in the row of each."""
        totals = {"repeats": len(self.repeats)}
        for column, name in _COLUMNS.items():
            events = [event for event in self.events if event["event"] == name]
            if column in _ONE_FOR_EACH_LESSON:
                totals[column] = sum(event["times"] * len(event["lessons"]) for event in events)
            else:
                totals[column] = sum(event["times"] for event in events)
        return totals

    @cached_property
    def _events_by_lesson(self) -> dict[str, Counter[str]]:
        return events_by_lesson(self.events)

    @cached_property
    def _repeats(self) -> Counter[str]:
        return Counter(repeat.subject for repeat in self.repeats)


def counts_of(tally: Tally, subjects: set[str]) -> Counts:
    """Of these lessons and edits alone, so that whatever is in a total has a row."""
    events = [{**event, "lessons": subjects.intersection(map(str, event["lessons"]))} for event in tally.events]
    repeats = [repeat for repeat in tally.repeats if repeat.subject in subjects]
    return Counts([event for event in events if event["lessons"]], repeats)


def is_mostly_overridden(count: dict[str, int]) -> bool:
    """Whether the user usually disagrees with what the reviewer finds."""
    overridden = min(count["overrides"], count["findings"])
    return overridden >= 2 and 2 * overridden > count["findings"]


@dataclass
class Week:
    monday: str
    repeats: int = 0
    stops: int = 0
    sessions: int = 0
    rated_repeats: int = 0  # those of a machine whose sessions are known for this week


def mondays() -> list[str]:
    """The last is this week's."""
    return [monday_of(dates.today(7 * back)) for back in reversed(range(counters.WEEKS))]


def weeks_of(counts: Counts, tally: Tally) -> list[Week]:
    """Sessions count only on machines that repeats came from, so a teammate who just reads sees the same weeks."""
    machines = {repeat.machine for repeat in counts.repeats}
    sessions = {machine: weeks for machine, weeks in tally.sessions.items() if machine in machines}
    weeks = {monday: Week(monday, sessions=sum(own[monday] for own in sessions.values())) for monday in mondays()}
    for repeat in counts.repeats:
        if week := weeks.get(monday_of(repeat.day)):
            week.repeats += 1
            if repeat.machine in sessions and sessions[repeat.machine][week.monday]:
                week.rated_repeats += 1
    for event in counts.events:
        if event["event"] == counters.STOPPED and (week := weeks.get(monday_of(event["at"]))):
            week.stops += event["times"]
    return list(weeks.values())


@dataclass
class Span:
    """Some weeks in which there was work, from the Monday of the first to that of the last."""

    first: str
    last: str
    repeats: int
    sessions: int

    @property
    def rate(self) -> float:
        return PER_SESSIONS * self.repeats / self.sessions


@dataclass
class Trend:
    earlier: Span
    later: Span

    @property
    def direction(self) -> str:
        low, high = sorted([self.earlier.rate, self.later.rate])
        if low > _NEARLY_THE_SAME * high:
            return "stayed"
        if self.later.rate < self.earlier.rate:
            return "fell"
        return "rose"


def trend_of(weeks: list[Week]) -> Trend | None:
    """The later half of the weeks with work against the earlier. None where that would claim too much."""
    worked = [week for week in weeks if week.sessions]
    half = len(worked) // 2
    if half < _FEWEST_WEEKS:
        return None
    earlier, later = _span(worked[:-half]), _span(worked[-half:])
    if min(earlier.sessions, later.sessions) < _FEWEST_SESSIONS or earlier.repeats + later.repeats < _FEWEST_REPEATS:
        return None
    trend = Trend(earlier, later)
    if trend.direction == "fell" and _is_a_relapse(weeks[-1], earlier):
        return None
    return trend


def _span(weeks: list[Week]) -> Span:
    repeats = sum(week.rated_repeats for week in weeks)
    return Span(weeks[0].monday, weeks[-1].monday, repeats, sum(week.sessions for week in weeks))


def _is_a_relapse(this_week: Week, earlier: Span) -> bool:
    return this_week.repeats > 1 and PER_SESSIONS * this_week.repeats >= earlier.rate * this_week.sessions
