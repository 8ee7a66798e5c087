"""Gathers a project's page from its stores and its past sessions."""

from __future__ import annotations

import os

from oncetold.app.report import model
from oncetold.app.report.changelog import logged
from oncetold.app.report.model import LessonFacts, LoopFacts, Rate, Replayed, Report, Shown, Week
from oncetold.app.report.stats import stats_of
from oncetold.checks.wording import in_plain_words
from oncetold.core import dates
from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row, string
from oncetold.lessons import counters, enforced, promotion
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.tally import events_by_lesson
from oncetold.loops.briefing import runs_of
from oncetold.loops.runs import PastRun
from oncetold.loops.store import Loop
from oncetold.loops.verdicts import VerdictLog


def page_of(library: Library, shown: Shown, runs: list[PastRun]) -> Report:
    """Without replay's counts, which `add_replay` fills in. The lessons are in the order of `shown`."""
    project = library.project
    stats = stats_of(library, only=shown.subjects)
    in_force = set(library.in_force)
    in_use = [lesson for lesson in shown.lessons if lesson in in_force]
    return Report(
        project=os.path.basename(project.main),
        today=dates.today(),
        since=stats["since"],
        repeats=_weeks(stats, "repeats", stats["since"]),
        stops=_weeks(stats, "stops", library.tally.since),
        steps=stats["next"],
        lessons=_lessons(library, shown, in_force),
        loops=[_loop(loop, in_use) for loop in shown.loops],
        runs=runs,
        changes=[logged(project, library.history, row) for row in reversed(shown.changes)],
        with_personal=shown.subjects is None,
    )


def add_replay(page: Report, results: Row) -> None:
    """Each of the results' lessons is named by its position on the page, since two may share an id."""
    page.replayed = Replayed(results["sessions"], results["from"], results["to"])
    for row in results["lessons"]:
        lesson = page.lessons[int(row["id"])]
        lesson.before, lesson.after = _rate(row["before"]), _rate(row["after"])


def _rate(count: Row) -> Rate:
    return Rate(count["fired"], count["occasions"], count["unknown"])


def _weeks(stats: Row, name: str, since: str) -> list[Week]:
    weeks = []
    for row in stats[f"{name}_by_week"]:
        if row["week"] < monday_of(since):
            weeks.append(Week(row["week"], None))
        else:
            weeks.append(Week(row["week"], row[name]))
    return weeks


def _lessons(library: Library, shown: Shown, in_force: set[Lesson]) -> list[LessonFacts]:
    events = events_by_lesson(library.tally.events)
    quotes = _first_quotes(shown.changes)
    found = []
    for lesson in shown.lessons:
        entry = lesson.entry
        facts = LessonFacts(
            name=lesson.name,
            summary=lesson.summary or lesson.name,
            step=model.UNUSED,
            saved=entry.date("Logged"),
            quote=quotes.get(entry.identity, ""),
            action=entry.action,
            enforces=enforced.file_of(entry),
            is_personal=lesson.personal,
            repeats=len(library.tally.repeat_days.get(entry.identity, [])),
            stops=events[entry.identity][counters.STOPPED],
            overrides=events[entry.identity][counters.OVERRIDDEN],
        )
        if lesson in in_force:
            facts.step = _step(lesson)
            facts.checks = [in_plain_words(check) for check in lesson.checks]
        else:
            facts.status = _why_unused(lesson)
        found.append(facts)
    return found


def _first_quotes(changes: list[Row]) -> dict[str, str]:
    """By lesson, the words that it was saved from. A later quote may be only a "yes, archive it"."""
    quotes: dict[str, str] = {}
    for row in changes:
        adds_a_lesson = any(change.get("op") == "add_entry" for change in row["changes"])
        if row["lessons"] and (adds_a_lesson or row["kind"] == "recur"):
            identity = row["lessons"][0]
            quotes[identity] = quotes.get(identity) or string(row.get("quote"))
    return quotes


def _step(lesson: Lesson) -> int:
    if lesson.checks:
        return model.GUARD
    if lesson.entry.status == "promoted":
        return model.RULE
    return model.LESSON


def _why_unused(lesson: Lesson) -> str:
    if lesson.live:
        return "the project has its own"
    if lesson.entry.status in promotion.LIVE:
        return "expired"
    return (lesson.entry.status or "not approved").replace("_", " ")


def _loop(loop: Loop, lessons: list[Lesson]) -> LoopFacts:
    log = VerdictLog(loop)
    claim, cadence, owner = map(loop.fact, ("claim", "cadence", "owner"))
    return LoopFacts(loop.name, claim, cadence, owner, loop.status, runs_of(loop, log, lessons), log.damage)
