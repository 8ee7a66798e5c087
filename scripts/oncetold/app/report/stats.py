"""The figures of `stats` and of the page: what each lesson did, and whether repeats are rarer."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from oncetold.checks.allowances import allowances
from oncetold.core import dates
from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row, string
from oncetold.lessons.counters import CONTEXT, DELIVERED, FOUND, NOT_JUDGED, OVERRIDDEN, REVIEWED, STOPPED, WEEKS
from oncetold.lessons.entries import LIVE
from oncetold.lessons.library import ADVICE, WHAT_TO_SAY, Lesson, Library
from oncetold.loops.store import loops_of
from oncetold.loops.verdicts import PARTLY, SOUND, VerdictLog

PER_SESSIONS = 10  # a rate is the repeats in this many sessions
_FEWEST_WEEKS, _FEWEST_SESSIONS = 2, 5  # on each side of a comparison
_FEWEST_REPEATS = 3  # on both sides together
_NEARLY_THE_SAME = 0.8

# The stored events that count. An earlier release also stored guesses at repeats.
_EVENTS = (DELIVERED, STOPPED, OVERRIDDEN, REVIEWED, FOUND, NOT_JUDGED)
_REPEATED, _ALLOWED = "repeats", "allowances"  # counted like those

# Any other flag says that a lesson is not in force as it seems, which comes before all of these.
_URGENCY = ("guard", "overridden", "retire", "promote", "duplicate", "extract", "stale", "expired")


class Counts:
    def __init__(self, times: Counter[str]) -> None:
        self.repeats = times[_REPEATED]
        self.deliveries = times[DELIVERED]
        self.stops = times[STOPPED]
        self.overrides = times[OVERRIDDEN]
        self.requests = times[REVIEWED]
        self.findings = times[FOUND]
        self.not_judged = times[NOT_JUDGED]
        self.allowances = times[_ALLOWED]


class LessonRow(Counts):
    def __init__(self, library: Library, lesson: Lesson, times: Counter[str]) -> None:
        self.id = lesson.name
        self.summary = lesson.summary
        super().__init__(times)
        self.judge = bool(self.requests) or (lesson.live and any(check.judge for check in lesson.checks))
        self.flags = library.flags(lesson)
        self.personal = lesson.personal


@dataclass
class EditRow:
    id: str
    summary: str
    file: str
    repeats: int


class Step:
    """What is most worth doing about a flagged lesson."""

    def __init__(self, lesson: Lesson, flags: list[str]) -> None:
        self.id = lesson.name
        self.summary = lesson.summary
        self.flag = min(flags, key=_rank)
        self.why = ADVICE[self.flag]
        self.say = WHAT_TO_SAY[self.flag].format(lesson.name)


def _rank(flag: str) -> int:
    return _URGENCY.index(flag) if flag in _URGENCY else -1


@dataclass
class Week:
    monday: str
    repeats: int = 0
    stops: int = 0
    sessions: int = 0
    rated_repeats: int = 0  # those of a machine whose sessions are known for this week


class Span:
    def __init__(self, weeks: list[Week]) -> None:
        self.first, self.last = weeks[0].monday, weeks[-1].monday
        self.repeats = sum(week.rated_repeats for week in weeks)
        self.sessions = sum(week.sessions for week in weeks)
        self.rate = PER_SESSIONS * self.repeats / self.sessions


@dataclass
class Trend:
    direction: str
    earlier: Span
    later: Span


def trend_of(weeks: list[Week]) -> Trend | None:
    """The later half of the weeks with work against the earlier. None where that would claim too much."""
    worked = [week for week in weeks if week.sessions > 0]
    half = len(worked) // 2
    if half < _FEWEST_WEEKS:
        return None
    earlier, later = Span(worked[:-half]), Span(worked[-half:])
    if min(earlier.sessions, later.sessions) < _FEWEST_SESSIONS or earlier.repeats + later.repeats < _FEWEST_REPEATS:
        return None
    low, high = sorted([earlier.rate, later.rate])
    if low > _NEARLY_THE_SAME * high:
        return Trend("stayed", earlier, later)
    if later.rate == high:
        return Trend("rose", earlier, later)
    if weeks[-1].repeats > 1 and PER_SESSIONS * weeks[-1].repeats >= high * weeks[-1].sessions:
        return None  # this week is as bad as ever
    return Trend("fell", earlier, later)


def mondays() -> list[str]:
    """The last is this week's."""
    return [monday_of(dates.today(7 * back)) for back in reversed(range(WEEKS))]


class Figures:
    """Counts the given lessons and edits alone, so that whatever is in a total has a row.

    With `month` (YYYY-MM), only what happened in it is counted. The flags and the steps are always today's.
    """

    def __init__(self, library: Library, lessons: list[Lesson], changes: list[Row], month: str = "") -> None:
        self.library, tally = library, library.tally
        self.machine_since = tally.since
        self.times: dict[str, Counter[str]] = defaultdict(Counter)  # by lesson or edit
        self.recent: dict[str, Counter[str]] = defaultdict(Counter)  # the same, within the weeks
        self.total: Counter[str] = Counter()
        self._weeks = {monday: Week(monday) for monday in mondays()}
        self._edits = [row for row in changes if row["kind"] == "edit" and row["changes"]]
        began = {row["id"]: dates.iso_date(row["at"]) for row in self._edits}
        began.update((lesson.entry.identity, lesson.entry.date("Logged")) for lesson in lessons)
        self._count_repeats(began, month)
        for event in tally.events:
            subjects = began.keys() & map(str, event["lessons"])
            if subjects and event["event"] in _EVENTS and event["at"].startswith(month):
                self._count(event["event"], event["at"], subjects, event["times"])
        self.weeks = list(self._weeks.values())
        self.trend = None if month else trend_of(self.weeks)
        self.pending = sum(lesson.entry.status in (None, "pending") for lesson in lessons)
        most_repeated = sorted(lessons, key=lambda lesson: -len(tally.repeat_days.get(lesson.entry.identity, [])))
        self.steps = [Step(lesson, flags) for lesson in most_repeated if (flags := library.flags(lesson))]
        self.steps.sort(key=lambda step: _rank(step.flag))

    def _count_repeats(self, began: dict[str, str], month: str) -> None:
        """Sessions count only on machines that repeats came from, so a teammate who just reads sees the same weeks."""
        tally = self.library.tally
        repeats = [repeat for repeat in tally.repeats if repeat.subject in began]
        dated = [repeat.day for repeat in repeats if repeat.day]
        first_week = monday_of(min([*began.values(), *dated], default=""))  # before it, there was nothing to repeat
        sessions = {repeat.machine: tally.sessions.get(repeat.machine, Counter()) for repeat in repeats}
        for monday, week in self._weeks.items():
            if monday >= first_week:
                week.sessions = sum(by_week[monday] for by_week in sessions.values())
        repeats = [repeat for repeat in repeats if repeat.day.startswith(month)]
        for repeat in repeats:
            self._count(_REPEATED, repeat.day, {repeat.subject})
            if its_week := self._weeks.get(monday_of(repeat.day)):
                its_week.repeats += 1
                its_week.rated_repeats += bool(sessions[repeat.machine][its_week.monday])
        self.undated_repeats = sum(not repeat.day for repeat in repeats)
        self.since = min([tally.since, *(repeat.day for repeat in repeats if repeat.day)])

    def _count(self, name: str, day: str, subjects: set[str], times: int = 1) -> None:
        """A call that two lessons stopped is one stop, though it is in the row of each."""
        week = self._weeks.get(monday_of(day))
        for subject in subjects:
            self.times[subject][name] += times
            if week:
                self.recent[subject][name] += times
        self.total[name] += times * len(subjects) if name == DELIVERED else times
        if week and name == STOPPED:
            week.stops += times

    def repeated_edits(self, times: dict[str, Counter[str]]) -> list[EditRow]:
        edits = []
        for row in self._edits:
            if repeats := times[row["id"]][_REPEATED]:
                file = self.library.project.display(string(row["changes"][0].get("path")))
                edits.append(EditRow(row["id"], row["summary"], file, repeats))
        return edits


class Score:
    """The verdicts of a loop's owner, counted."""

    def __init__(self, verdicts: list[str]) -> None:
        self.verdicts = len(verdicts)
        self.sound = verdicts.count(SOUND)
        self.partly = verdicts.count(PARTLY)


class WeekScore(Score):
    def __init__(self, week: str, verdicts: list[str]) -> None:
        self.week = week
        super().__init__(verdicts)


class LoopRow(Score):
    def __init__(self, log: VerdictLog, month: str) -> None:
        runs = [run for run in log.runs if run.at.startswith(month)]
        weeks = defaultdict(list)
        for run in runs:
            if run.owners:
                weeks[monday_of(run.at)].append(run.owners.verdict)
        self.process = log.loop.name
        super().__init__([run.owners.verdict for run in runs if run.owners])
        self.share = round(self.sound / self.verdicts, 2) if self.verdicts else None
        self.by_week = [WeekScore(week, weeks[week]) for week in sorted(weeks) if week]
        self.others = sum(len(run.others) for run in runs)
        self.conflicts = len(log.conflicts())
        self.runs = len(runs)
        self.status = log.loop.status


class Stats(Figures):
    """All that `stats` shows, what is private included."""

    def __init__(self, library: Library, month: str) -> None:
        changes = library.history.rows
        super().__init__(library, library.lessons, changes, month)
        self.allowances = [one for one in allowances(library.project) if one.at.startswith(month)]
        for allowance in self.allowances:
            self._count(_ALLOWED, allowance.at, {allowance.lesson})
        self.totals = Counts(self.total)
        self.live: list[LessonRow] = []
        self.retired: list[LessonRow] = []  # only those with a count
        for lesson in library.lessons:
            times = self.times[lesson.entry.identity]
            if lesson.entry.status in LIVE:
                self.live.append(LessonRow(library, lesson, times))
            elif any(times.values()):
                self.retired.append(LessonRow(library, lesson, times))
        self.edits = self.repeated_edits(self.times)
        self.loops = [LoopRow(VerdictLog(loop), month) for loop in loops_of(library.project)]
        self.changes = [row for row in changes if month and row["at"].startswith(month)]
        context = [event for event in library.tally.events if event["event"] == CONTEXT]
        self.characters = sum(event["times"] for event in context if event["at"].startswith(month))

    def as_json(self) -> dict[str, object]:
        """The records in it are written as their attributes."""
        return {
            "lessons": self.live,
            "retired": self.retired,
            "saved": len(self.library.lessons),
            "in_use": len(self.library.in_force),
            "pending": self.pending,
            "edits": self.edits,
            "allowances": [{"lesson": one.name, "paths": one.paths, "at": one.at} for one in self.allowances],
            "totals": self.totals,
            "context": {"characters": self.characters},
            "repeats_by_week": [{"week": week.monday, "repeats": week.repeats} for week in self.weeks],
            "stops_by_week": [{"week": week.monday, "stops": week.stops} for week in self.weeks],
            "sessions_by_week": [{"week": week.monday, "sessions": week.sessions} for week in self.weeks],
            "undated_repeats": self.undated_repeats,
            "trend": self.trend,
            "next": self.steps,
            "loops": self.loops,
            "changes": [{name: row[name] for name in ("id", "at", "kind", "summary")} for row in self.changes],
            "since": self.since,
            "machine_since": self.machine_since,
        }
