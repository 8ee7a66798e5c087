"""A made-up project's page, for the demo and the README."""

from __future__ import annotations

from datetime import date, timedelta

from oncetold.app.report.changelog import ChangedPassage, Logged
from oncetold.app.report.model import GUARD, LESSON, RULE, LessonFacts, LoopFacts, Rate, Replayed, Report, Week
from oncetold.lessons import promotion
from oncetold.loops.briefing import LoopRun
from oncetold.loops.records import Seat
from oncetold.loops.runs import PastRun
from oncetold.loops.verdicts import OFF, PARTLY, SOUND, Verdict

_FIRST_MONDAY = date(2026, 2, 2)
_PNPM = LessonFacts(
    name="LRN-20260202-001",
    summary="Install packages with pnpm, never npm.",
    step=GUARD,
    saved="2026-02-02",
    quote="no, I meant pnpm",
    checks=["Stops `npm install` or `npm i`."],
    repeats=5,
    stops=9,
    before=Rate(14, 22),
    after=Rate(12, 61),
)
_TESTS = LessonFacts(
    name="LRN-20260204-001",
    summary="Run the tests before you commit.",
    step=GUARD,
    saved="2026-02-04",
    quote="from now on, run the tests before you commit",
    checks=["Stops `git commit` when files in src/ have changed and `pnpm test` has not passed since."],
    repeats=6,
    stops=17,
    before=Rate(31, 58),
    after=Rate(21, 140),
)
_MIGRATIONS = LessonFacts(
    name="LRN-20260209-001",
    summary="Never edit a migration that has shipped.",
    step=RULE,
    saved="2026-02-09",
    quote="that one is already live, write a new migration",
    repeats=4,
)
_PRICES = LessonFacts(
    name="LRN-20260211-001",
    summary="Show prices with tax included.",
    step=LESSON,
    saved="2026-02-11",
    quote="customers see prices with tax, always",
    repeats=1,
)
_FREEZE = LessonFacts(
    name="LRN-20260216-001",
    summary="Leave the checkout alone in a sale.",
    step=LESSON,
    saved="2026-02-16",
    quote="hands off the checkout while the sale is on",
    repeats=1,
)


def sample_page() -> Report:
    flagged = [(_MIGRATIONS, "guard"), (_PRICES, "promote"), (_FREEZE, "promote")]
    steps = [
        {
            "summary": lesson.summary,
            "why": promotion.ADVICE[flag],
            "say": promotion.WHAT_TO_SAY[flag].format(lesson.name),
        }
        for lesson, flag in flagged
    ]
    return Report(
        project="shop",
        today="2026-03-27",
        since=_monday(0),
        repeats=_weeks(3, 5, 4, 2, 2, 0, 1, 0),
        stops=_weeks(0, 1, 3, 5, 4, 6, 4, 3),
        steps=steps,
        lessons=[_PNPM, _TESTS, _MIGRATIONS, _PRICES, _FREEZE],
        loops=[_brief()],
        runs=_runs(),
        changes=_changes(),
        replayed=Replayed(84, "2026-01-05", "2026-03-27"),
        is_sample=True,
    )


def _monday(week: int) -> str:
    return (_FIRST_MONDAY + timedelta(weeks=week)).isoformat()


def _weeks(*times: int) -> list[Week]:
    return [Week(_monday(week), count) for week, count in enumerate(times)]


def _verdict(verdict: str, correction: str = "", source: str = "chat") -> Verdict:
    return Verdict("", "", "", verdict, correction, source, is_owners=source == "chat")


def _brief() -> LoopFacts:
    runs = [
        LoopRun(_monday(3), "Late supplier deliveries are the main risk.", owners=_verdict(OFF, "refunds cost more")),
        LoopRun(
            _monday(4),
            "Slow product pages are the main risk.",
            owners=_verdict(PARTLY, "rank by money at stake"),
            others=[_verdict(SOUND, source="support lead")],
            corrections=["Rank risks by the money at stake."],
        ),
        LoopRun(_monday(5), "Failed card payments are the main risk.", owners=_verdict(SOUND)),
        LoopRun(_monday(6), "Refunds of damaged goods are the main risk.", owners=_verdict(SOUND)),
        LoopRun(_monday(7), "Low stock of the best seller is the main risk."),
    ]
    claim = "The risk ranked first most needs attention."
    return LoopFacts("weekly-brief", claim, "every Monday", "head of operations", "active", runs)


def _runs() -> list[PastRun]:
    team = [Seat("researcher", "", "haiku", []), Seat("reviewer", "", "opus", [])]
    builders = [Seat("builder", "", "sonnet", []), team[1]]
    rows = [
        ("2026-03-19", "Audit the checkout for accessibility", "worked", team, "18 min", "240k"),
        ("2026-03-10", "Move product images to the new store", "partial", builders, "52 min", "610k"),
        ("2026-02-24", "Audit the search pages for accessibility", "worked", team, "21 min", "265k"),
    ]
    return [
        PastRun(task, day, task, [], outcome, "", seats, "", "", "", wall_clock, tokens, "", [])
        for day, task, outcome, seats, wall_clock, tokens in rows
    ]


def _changes() -> list[Logged]:
    brief = ChangedPassage(
        "playbooks/brief.md", "Open with the week's figures.", "Open with the decision that is needed."
    )
    rule = ChangedPassage("CLAUDE.md", "", f"- {_MIGRATIONS.summary}")
    lesson = ChangedPassage(".learnings/LEARNINGS.md", "", f"Lesson: {_PNPM.summary}\n{_PNPM.checks[0]}")
    return [
        Logged("h-3", "2026-03-16", "edit", "", "start with the decision, not the figures", "", False, [brief]),
        Logged("h-2", "2026-02-18", "promote", _MIGRATIONS.summary, "yes, make that a rule", "", False, [rule]),
        Logged("h-1", _PNPM.saved, "lesson", _PNPM.summary, _PNPM.quote, "", False, [lesson]),
    ]
