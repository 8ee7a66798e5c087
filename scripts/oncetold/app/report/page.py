"""Gathers what is on a project's page. It is made to be forwarded, so what is private stays off and all is masked."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from oncetold.app.report import stats
from oncetold.app.report.changelog import PageChangelog
from oncetold.checks.model import REMIND
from oncetold.checks.wording import in_plain_words
from oncetold.core import dates, git
from oncetold.core.jsondata import Row, string
from oncetold.core.project import LEARNINGS, Project
from oncetold.lessons import enforced
from oncetold.lessons.entries import LIVE
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.history import private_among
from oncetold.lessons.library import Lesson, Library
from oncetold.loops.runs import PastRun, by_outcome, setups_in
from oncetold.loops.store import Loop, loops_of
from oncetold.loops.verdicts import Verdict, runs_of
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.scanning.replaying import Scope, Subject

_UNUSED, _LESSON, _RULE, _CHECK = range(4)  # the steps of the ladder
_OUR_OWN_WORDS = ("verdict", "scores", "outcome", "direction", "flags")  # the templates choose by these fields

Replay = Callable[[Project, list[Subject], Scope], Row]


@dataclass
class Shown:
    lessons: list[Lesson]
    changes: list[Row]  # of the history
    loops: list[Loop]
    with_personal: bool
    has_ignored: bool = False  # some of the project's own lessons or loops are left out


def shown_of(library: Library, with_personal: bool) -> Shown:
    """Everything, or only what git would give a teammate."""
    history, loops = library.history, loops_of(library.project)
    if with_personal:
        return Shown(library.lessons, history.rows, loops, with_personal)
    lessons = [lesson for lesson in library.lessons if not lesson.personal]
    loop_files = [{loop.page, loop.verdicts_file, loop.corrections_file} for loop in loops]
    # Those that a row changed count too, since git may ignore one only since.
    row_files = [
        {*history.sources[row["id"]], *(string(one.get("path")) for one in row["changes"])} for row in history.rows
    ]
    own = {lesson.label for lesson in lessons}.union(*loop_files)
    private = _private(library.project, own.union(*row_files))
    return Shown(
        lessons=[lesson for lesson in lessons if lesson.label not in private],
        changes=[row for row, files in zip(history.rows, row_files) if private.isdisjoint(files)],
        loops=[loop for loop, files in zip(loops, loop_files) if private.isdisjoint(files)],
        with_personal=False,
        has_ignored=not private.isdisjoint(own),
    )


def _private(project: Project, labels: set[str]) -> set[str]:
    """`private_among` lets an ignored store hold its own words. A page leaves the machine, so it may not."""
    private = private_among(project, labels)
    for prefix in project.checkouts():
        checkout = Project(os.path.normpath(project.path(prefix)))
        paths = [label.removeprefix(prefix) for label in labels - private if label.startswith(f"{prefix}{LEARNINGS}/")]
        if paths and os.path.lexists(checkout.path(".git")):
            ignored = git.ignored(checkout, paths)
            private.update(prefix + path for path in paths if ignored is None or path in ignored)
    return private


def page_of(library: Library, shown: Shown, runs: list[PastRun], replay: Replay | None) -> Row:
    """The values of the templates."""
    project, tally = library.project, library.tally
    ever = stats.counts_of(library, shown.lessons, shown.changes)
    weeks, charted = ever.weeks(), stats.mondays()
    recent = ever.on_days(lambda day: dates.monday_of(day) in charted)
    changelog = PageChangelog(library, shown.lessons, shown.changes, shown.with_personal)
    in_force = set(library.in_force)
    in_use = [lesson for lesson in shown.lessons if lesson in in_force]
    replayed, breaks = _breaks(project, in_use, replay)
    days = [*(repeat.day for repeat in ever.repeats), *(dates.iso_date(row["at"]) for row in shown.changes)]
    page = {
        "project": os.path.basename(project.main),
        "today": dates.today(),
        "since": min([tally.since, *filter(None, days)]),
        "machine_since": tally.since,
        "weeks": weeks,
        "trend": stats.trend_of(weeks),
        "undated_repeats": sum(not repeat.day for repeat in ever.repeats),
        "pending": stats.count_pending(shown.lessons),
        "steps": stats.next_steps(library, shown.lessons, ever),
        "lessons": [
            {
                **stats.lesson_row(library, lesson, ever),
                **_words_of(lesson),
                **_standing_of(library, lesson, lesson in in_force),
                "quote": changelog.first_quote(lesson.entry.identity),
                "recent": recent.of(lesson.entry.identity),
                "breaks": breaks.get(lesson),
            }
            for lesson in shown.lessons
        ],
        "replayed": replayed,
        "edits": [
            {**edit, "summary": changelog.words_of_an_edit(edit["id"])}
            for edit in stats.repeated_edits(library, shown.changes, recent)
        ],
        "loops": [_loop(loop, in_use) for loop in shown.loops],
        "runs": [_run(run) for group in by_outcome(runs).values() for run in group],
        "agents": [{"name": it.agent, "model": it.model, "wins": it.wins, "uses": it.uses} for it in setups_in(runs)],
        "changes": changelog.newest_first(),
        "missing": [fault.text for fault in missing_stores(project)],
        "with_personal": shown.with_personal,
        "has_ignored": shown.has_ignored,
        "is_sample": False,
    }
    names = denied_names(project)
    return dict(_masked(page, cache(lambda text: mask(text, names))))


def _masked(value: Any, mask_one: Callable[[str], str]) -> Any:
    """Every text at any depth, as a lesson's would be. People and other tools write to the stores too."""
    if isinstance(value, str):
        return mask_one(value)
    if isinstance(value, list):
        return [_masked(item, mask_one) for item in value]
    if isinstance(value, dict):
        return {key: item if key in _OUR_OWN_WORDS else _masked(item, mask_one) for key, item in value.items()}
    return value


def _words_of(lesson: Lesson) -> Row:
    entry = lesson.entry
    key_as_words = lesson.key.replace(".", " ")  # as a whole, a key can look like a host name and be masked
    return {
        "action": entry.action,
        "search": ", ".join([key_as_words, *entry.values("Keywords"), *entry.values("Tags"), *entry.values("Area")]),
        "saved": entry.date("Logged"),
        "enforces": enforced.file_of(entry),
    }


def _standing_of(library: Library, lesson: Lesson, is_in_force: bool) -> Row:
    if not is_in_force:
        return {"step": _UNUSED, "why_unused": _why_unused(library, lesson), "checks": []}
    if lesson.checks:
        return {"step": _CHECK, "checks": [in_plain_words(check) for check in lesson.checks]}
    return {"step": _RULE if lesson.entry.status == "promoted" else _LESSON, "checks": []}


def _why_unused(library: Library, lesson: Lesson) -> str:
    if lesson.entry.status not in LIVE:
        return (lesson.entry.status or "not approved").replace("_", " ")
    if lesson.entry.is_expired:
        return "expired"
    if lesson in library.without_their_rule:
        return "its rule is gone"
    return "the project has its own"


def _breaks(project: Project, lessons: list[Lesson], replay: Replay | None) -> tuple[Row | None, dict[Lesson, Row]]:
    """Which past sessions were replayed, and how often each lesson was broken before and after it was written."""
    subjects = []
    for position, lesson in enumerate(lessons):  # by position, since two may share an id
        # A reminder comes whether or not its rule was kept, and only a reviewer could answer a question.
        if checks := [check for check in lesson.checks if check.then != REMIND and not check.judge]:
            subjects.append(Subject(str(position), lesson.summary, checks, enforced.written_at(lesson.entry)))
    if not (subjects and replay):
        return None, {}
    results = replay(project, subjects, Scope(examples=0))  # what was typed in a session does not go on the page
    breaks = {
        lessons[int(result["id"])]: {"before": _with_rate(result["before"]), "after": _with_rate(result["after"])}
        for result in results["lessons"]
    }
    return {name: results[name] for name in ("sessions", "from", "to")}, breaks


def _with_rate(count: Row) -> Row:
    return {**count, "rate": count["fired"] / (count["all_sessions"] or 1)}


def _loop(loop: Loop, lessons: list[Lesson]) -> Row:
    runs = runs_of(loop, lessons)
    return {
        "name": loop.name,
        "status": loop.status,
        **{name: loop.fact(name) for name in ("claim", "cadence", "owner")},
        "scores": [run.owners.verdict for run in runs if run.owners],
        "runs": [
            {
                "at": run.at,
                "claim": run.claim,
                "owners": run.owners and _verdict(run.owners),
                "others": [_verdict(verdict) for verdict in run.others],
                "corrections": run.corrections,
            }
            for run in runs
        ],
    }


def _verdict(verdict: Verdict) -> Row:
    return {"verdict": verdict.verdict, "person": verdict.person, "correction": verdict.correction}


def _run(run: PastRun) -> Row:
    costs = {"time": run.detail("wall_clock"), "tokens": run.detail("tokens")}
    return {"date": run.word("date"), "task": run.task or run.name, "outcome": run.outcome, **costs}
