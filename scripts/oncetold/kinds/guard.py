"""Checks on what the agent does, attached to a lesson and proved on their own examples."""

from __future__ import annotations

import re

from oncetold.base.errors import Problem
from oncetold.base.textfile import one_line
from oncetold.checks import storage
from oncetold.checks.examples import fires_on, sparing_its_remedy, stopped_remedies
from oncetold.checks.fields import check_from
from oncetold.checks.model import Check
from oncetold.gate.changes.base import Change
from oncetold.gate.proposal import Proposal
from oncetold.kinds import steps
from oncetold.kinds.draft import Draft
from oncetold.parsers.entries import escape_comments
from oncetold.policy import guards
from oncetold.stores.lessons import Lesson

_SIMPLE_FIELDS = ("commands", "paths", "words")
# What only looks private in a check: a wildcard for a password, a robot's mailbox, the mere start of a host's name.
_NOBODYS = re.compile(r"\*|\bno-?reply@|://(?=\w+\.(?!\w))")


def guard(draft: Draft) -> Proposal:
    lesson = steps.require_live(draft.lesson())
    changes = new_checks(draft, lesson) if draft.has("checks") else _simple_guard(draft, lesson)
    if not changes:
        raise Problem(f"lesson: {lesson.name} has this guard already; there is nothing to propose")
    return steps.about(lesson, "guard", "Enforce this lesson?", "got a guard", changes)


def new_checks(draft: Draft, lesson: Lesson) -> list[Change]:
    """The draft's checks, if it has any, in place of those that the lesson has."""
    lines = drafted_lines(draft, one_line(lesson.entry.action or lesson.summary))
    return steps.set_guard(lesson, storage.SECTION, lines) if lines else []


def drafted_lines(draft: Draft, action: str) -> str:
    """The section that holds the draft's checks; empty if it has none. `action` stands in for a missing `instead`."""
    if not draft.has("checks"):
        if draft.has("instead"):
            raise Problem("checks: missing; `instead` is what a check tells the agent, so give both or neither")
        return ""
    instead = _instead(draft, action)
    checks = [sparing_its_remedy(check, instead) for check in _checks(draft)]
    _prove(checks, instead, draft.texts("blocks"), draft.texts("allows"))
    return _lines(checks, instead)


def _checks(draft: Draft) -> list[Check]:
    given = draft.fields["checks"]
    items = [given] if isinstance(given, dict) else draft.items("checks")
    if len(items) > storage.MAX_CHECKS:
        raise Problem(f"checks: a lesson can have {storage.MAX_CHECKS}; split it")
    checks = []
    for number, item in enumerate(items, 1):
        try:
            checks.append(check_from(item))
            _refuse_private_values(draft, checks[-1])
        except Problem as error:
            raise Problem(f"checks: item {number}: {error}") from error
    draft.cleaned["checks"] = [check.fields for check in checks]
    return checks


def _refuse_private_values(draft: Draft, check: Check) -> None:
    """Masking one would leave a check that no longer does its job."""
    lists = (check.commands, check.tools, check.paths, check.branches, check.words, check.after, check.asked)
    for value in [check.pattern, check.unless, *check.needed, *(item for items in lists for item in items)]:
        if draft.masked(value) == value:
            continue
        plain = _NOBODYS.sub("", value.replace("\\.", "."))
        if (masked := draft.masked(plain)) != plain:
            cure = "match around it, or, if the user wants a host or an address stored, list it in `keep`"
            raise Problem(f"{one_line(masked, 80)!r} holds a private value; {cure}")


def _simple_guard(draft: Draft, lesson: Lesson) -> list[Change]:
    commands, paths, words = (draft.lines(name, exact=True) for name in _SIMPLE_FIELDS)
    if not (commands or paths or words):
        raise Problem("checks: missing; a guard needs checks, or else commands, paths or words")
    simple = guards.Guard(commands, paths, words, _instead(draft, ""))
    blocks, allows = draft.texts("blocks", required=True), draft.texts("allows", required=True)
    _prove(simple.checks, simple.instead, blocks, allows)
    listed = [item for check in simple.checks for item in (*check.commands, *check.paths)]
    if any(item.startswith("!") for item in listed):  # 0.1.0 would enforce the rest without its exception
        return steps.set_guard(lesson, storage.SECTION, _lines(simple.checks, simple.instead))
    return steps.set_guard(lesson, guards.SECTION, simple.lines(blocks, allows))


def _instead(draft: Draft, default: str) -> str:
    return escape_comments((draft.line("instead", required=not default) or default).replace("**", ""))


def _prove(checks: list[Check], instead: str, blocks: list[str], allows: list[str]) -> None:
    for example in blocks:
        if not any(fires_on(check, example) for check in checks):
            raise Problem(f"blocks: the guard would let {one_line(example, 120)!r} through; add a pattern for it")
    for example in allows:
        if any(fires_on(check, example) for check in checks):
            raise Problem(f"allows: the guard would stop {one_line(example, 120)!r}; narrow its patterns")
    for check in checks:
        for remedy, _ in stopped_remedies(check, instead):
            cure = "narrow the check, or recommend something else"
            raise Problem(f"instead: the guard would stop {one_line(remedy, 120)!r}, its own advice; {cure}")


def _lines(checks: list[Check], instead: str) -> str:
    lines = storage.lines_of_checks(checks, instead)
    stored = storage.read_checks(lines)
    if stored.problems or [check.fields for check in stored.checks] != [check.fields for check in checks]:
        cause = "".join(stored.problems[:1]) or "a value would change"
        raise Problem(f"checks: would not read back from the lesson as they are ({cause}); simplify them")
    return lines
