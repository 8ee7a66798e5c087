"""Gathers what is on a project's page. Its records hold only what the templates show, so that all of it is masked."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from oncetold.app.report.counts import (
    Counts,
    Trend,
    Week,
    counts_of,
    is_mostly_overridden,
    mondays,
    trend_of,
    weeks_of,
)
from oncetold.app.report.page_changes import Changelog, PageChange
from oncetold.app.report.privacy import Shown, mask_texts
from oncetold.app.report.stats import is_judged, is_pending, next_steps, repeated_edits, subjects_of
from oncetold.checks.model import REMIND
from oncetold.checks.wording import in_plain_words
from oncetold.core import dates
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons import enforced
from oncetold.lessons.entries import LIVE
from oncetold.lessons.library import Lesson, Library
from oncetold.loops.runs import PastRun, by_outcome, setups_in
from oncetold.loops.store import Loop
from oncetold.loops.verdicts import Verdict, runs_of
from oncetold.masking.names import denied_names
from oncetold.scanning.replaying import Scope, Subject

UNUSED, LESSON, RULE, CHECK = range(4)  # the steps of the ladder

Replay = Callable[[Project, list[Subject], Scope], Row]


@dataclass
class Breaks:
    """Of a lesson's checks, in the past sessions on one side of the day that its rule was written."""

    times: int = 0
    sessions: int = 0
    unknown: int = 0

    @property
    def rate(self) -> float:
        return self.times / (self.sessions or 1)


@dataclass
class PageLesson:
    name: str
    summary: str
    saved: str
    quote: str
    action: str
    search_words: str
    enforces: str  # the user's own file that holds the rule
    is_personal: bool
    recent: dict[str, int]  # its counts in the weeks of the charts
    ever: dict[str, int]
    step: int = UNUSED
    status: str = ""  # why it is unused
    is_pending: bool = False
    checks: list[str] = field(default_factory=list)
    is_judged: bool = False
    is_mostly_overridden: bool = False
    before: Breaks = field(default_factory=Breaks)
    after: Breaks = field(default_factory=Breaks)


@dataclass
class PageLoop:
    name: str
    claim: str
    cadence: str
    owner: str
    status: str
    runs: list[Row]  # oldest first

    @property
    def scores(self) -> list[str]:
        """The owner's verdict on each run that has one."""
        return [run["owners"]["verdict"] for run in self.runs if run["owners"]]


@dataclass
class Page:
    project: str
    today: str
    since: str  # the first day on which anything was counted or saved
    machine_since: str
    weeks: list[Week]  # the last is this week
    undated_repeats: int
    steps: list[Row]  # as `stats` has them
    lessons: list[PageLesson]
    edits: list[Row]  # those that had repeats in these weeks
    loops: list[PageLoop]
    runs: list[Row]
    agents: list[Row]
    changes: list[PageChange]
    with_personal: bool
    has_ignored: bool
    replayed: Row | None = None  # None if replay was left out
    is_sample: bool = False

    @property
    def trend(self) -> Trend | None:
        return trend_of(self.weeks)


def page_of(library: Library, shown: Shown, runs: list[PastRun], replay: Replay | None) -> Page:
    project, tally = library.project, library.tally
    ever = counts_of(tally, subjects_of(shown.lessons, shown.changes))
    charted = mondays()
    recent = ever.on_days(lambda day: dates.monday_of(day) in charted)
    changelog = Changelog(library, shown)
    in_force = set(library.in_force)
    in_use = [lesson for lesson in shown.lessons if lesson in in_force]
    first_days = [*(repeat.day for repeat in ever.repeats), *(dates.iso_date(row["at"]) for row in shown.changes)]
    page = Page(
        project=os.path.basename(project.main),
        today=dates.today(),
        since=min([tally.since, *filter(None, first_days)]),
        machine_since=tally.since,
        weeks=weeks_of(ever, tally),
        undated_repeats=sum(not repeat.day for repeat in ever.repeats),
        steps=next_steps(library, [lesson for lesson in shown.lessons if lesson.entry.status in LIVE], ever),
        lessons=[_lesson(lesson, lesson in in_force, changelog, recent, ever) for lesson in shown.lessons],
        edits=[
            {**edit, "summary": changelog.title_of_an_edit(edit["id"])}
            for edit in repeated_edits(library, shown.changes, recent)
        ],
        loops=[_loop(loop, in_use) for loop in shown.loops],
        runs=[_run(run) for group in by_outcome(runs).values() for run in group],
        agents=[{"name": one.agent, "model": one.model, "wins": one.wins, "uses": one.uses} for one in setups_in(runs)],
        changes=changelog.newest_first(),
        with_personal=shown.with_personal,
        has_ignored=shown.has_ignored,
    )
    if replay:
        _add_breaks(page, project, shown.lessons, replay)
    mask_texts(page, denied_names(project))
    return page


def _lesson(lesson: Lesson, is_in_force: bool, changelog: Changelog, recent: Counts, ever: Counts) -> PageLesson:
    entry = lesson.entry
    key_as_words = lesson.key.replace(".", " ")  # as a whole, a key can look like a host name and be masked
    row = PageLesson(
        name=lesson.name,
        summary=lesson.summary or lesson.name,
        saved=entry.date("Logged"),
        quote=changelog.first_quote(entry.identity),
        action=entry.action,
        search_words=", ".join([key_as_words, *entry.values("Keywords"), *entry.values("Tags"), *entry.values("Area")]),
        enforces=enforced.file_of(entry),
        is_personal=lesson.personal,
        recent=recent.of(entry.identity),
        ever=ever.of(entry.identity),
    )
    if is_in_force:
        row.step = _step(lesson)
        row.checks = [in_plain_words(check) for check in lesson.checks]
        row.is_judged = is_judged(lesson, row.ever)
        row.is_mostly_overridden = is_mostly_overridden(row.ever)
    else:
        row.status = _why_unused(changelog.library, lesson)
        row.is_pending = is_pending(lesson)
    return row


def _step(lesson: Lesson) -> int:
    if lesson.checks:
        return CHECK
    if lesson.entry.status == "promoted":
        return RULE
    return LESSON


def _why_unused(library: Library, lesson: Lesson) -> str:
    if lesson.entry.status not in LIVE:
        return (lesson.entry.status or "not approved").replace("_", " ")
    if lesson.entry.is_expired:
        return "expired"
    if lesson in library.without_their_rule:
        return "its rule is gone"
    return "the project has its own"


def _add_breaks(page: Page, project: Project, lessons: list[Lesson], replay: Replay) -> None:
    """A lesson is named by its position, since two may share an id."""
    subjects = []
    for position, lesson in enumerate(lessons):
        # A reminder comes whether or not its rule was kept, and only a reviewer could answer a question.
        checks = [check for check in lesson.checks if check.then != REMIND and not check.judge]
        if checks and page.lessons[position].step == CHECK:
            subjects.append(Subject(str(position), lesson.summary, checks, enforced.written_at(lesson.entry)))
    if not subjects:
        return
    results = replay(project, subjects, Scope(examples=0))  # what was typed in a session does not go on the page
    page.replayed = {"sessions": results["sessions"], "first": results["from"], "last": results["to"]}
    for result in results["lessons"]:
        row = page.lessons[int(result["id"])]
        row.before, row.after = _breaks(result["before"]), _breaks(result["after"])


def _breaks(count: Row) -> Breaks:
    return Breaks(count["fired"], count["all_sessions"], count["unknown"])


def _loop(loop: Loop, lessons: list[Lesson]) -> PageLoop:
    runs = [
        {
            "at": run.at,
            "claim": run.claim,
            "owners": run.owners and _verdict(run.owners),
            "others": [_verdict(verdict) for verdict in run.others],
            "corrections": run.corrections,
        }
        for run in runs_of(loop, lessons)
    ]
    return PageLoop(loop.name, loop.fact("claim"), loop.fact("cadence"), loop.fact("owner"), loop.status, runs)


def _verdict(verdict: Verdict) -> Row:
    return {"verdict": verdict.verdict, "person": verdict.person, "correction": verdict.correction}


def _run(run: PastRun) -> Row:
    task = run.task or run.name
    costs = {"time": run.detail("wall_clock"), "tokens": run.detail("tokens")}
    return {"date": run.word("date"), "task": task, "outcome": run.outcome, **costs}
