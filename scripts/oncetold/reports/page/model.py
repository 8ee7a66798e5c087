"""The facts on the page, and the few that follow from them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from oncetold.base.fastjson import Row
from oncetold.reports.changelog import Logged
from oncetold.reports.loop_record import LoopRun
from oncetold.stores.run_facts import PastRun, Setup, by_outcome, setups_in

UNUSED, LESSON, RULE, GUARD = range(4)
WEEKS_COMPARED = 3


class Week(NamedTuple):
    monday: str
    times: int | None  # None before counting began, which is not the same as 0


class Trend(NamedTuple):
    earlier: int
    later: int


class Rate(NamedTuple):
    broken: int = 0
    occasions: int = 0
    unknown: int = 0

    @property
    def share(self) -> float:
        return self.broken / self.occasions


@dataclass
class LessonFacts:
    name: str
    summary: str
    step: int
    saved: str = ""
    quote: str = ""
    action: str = ""
    checks: list[str] = field(default_factory=list)
    enforces: str = ""  # the user's own file that holds the rule
    status: str = ""  # why it is unused
    is_personal: bool = False
    repeats: int = 0
    stops: int = 0
    overrides: int = 0
    before: Rate = field(default_factory=Rate)
    after: Rate = field(default_factory=Rate)


@dataclass
class LoopFacts:
    name: str
    claim: str
    cadence: str
    owner: str
    status: str
    runs: list[LoopRun]  # oldest first
    damage: list[str] = field(default_factory=list)  # for the terminal, not the page

    @property
    def scores(self) -> list[str]:
        """The owner's verdict on each run that has one."""
        return [run.owners.verdict for run in self.runs if run.owners]


class Replayed(NamedTuple):
    sessions: int
    first: str
    last: str


@dataclass
class Report:
    project: str
    today: str
    since: str  # the first day of counting
    repeats: list[Week]  # the last is this week, which is not over
    stops: list[Week]
    steps: list[Row]  # as `stats` has them
    lessons: list[LessonFacts]
    loops: list[LoopFacts]
    runs: list[PastRun]
    changes: list[Logged]  # newest first
    replayed: Replayed | None = None  # None if replay was left out
    with_personal: bool = False
    is_sample: bool = False

    @property
    def trend(self) -> Trend | None:
        """Repeats in whole weeks: neither this one, nor the one in which counting began."""
        weeks = [week.times or 0 for week in self.repeats[:-1] if week.monday >= self.since]
        earlier = weeks[-2 * WEEKS_COMPARED : -WEEKS_COMPARED]
        trend = Trend(sum(earlier), sum(weeks[-WEEKS_COMPARED:]))
        if len(earlier) < WEEKS_COMPARED or not any(trend):
            return None
        return trend

    @property
    def in_use(self) -> list[LessonFacts]:
        return [lesson for lesson in self.lessons if lesson.step != UNUSED]

    @property
    def summaries(self) -> dict[str, str]:
        """By id, since the history names a lesson by that alone."""
        return {lesson.name: lesson.summary for lesson in self.lessons}

    @property
    def outcomes(self) -> dict[str, list[PastRun]]:
        return {outcome: runs for outcome, runs in by_outcome(self.runs).items() if runs}

    @property
    def agents(self) -> list[Setup]:
        return setups_in(self.runs)
