"""A check on tool calls, attached to a lesson and proved on its own examples."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.textfile import one_line
from oncetold.gate.proposal import Proposal
from oncetold.kinds import steps
from oncetold.kinds.draft import Draft
from oncetold.parsers.entries import escape_comments
from oncetold.policy import guards


def guard(draft: Draft) -> Proposal:
    lesson = steps.require_live(draft.lesson())
    commands, paths, words = (draft.lines(name, exact=True) for name in ("commands", "paths", "words"))
    if not (commands or paths or words):
        raise Problem("commands: missing; a guard needs commands, paths or words")
    check = guards.Guard(commands, paths, words, escape_comments(draft.line("instead").replace("**", "")))
    blocks, allows = draft.texts("blocks", required=True), draft.texts("allows", required=True)
    for example in blocks:
        if not check.stops_example(example):
            raise Problem(f"blocks: the guard would let {one_line(example, 120)!r} through; add a pattern for it")
    for example in allows:
        if check.stops_example(example):
            raise Problem(f"allows: the guard would stop {one_line(example, 120)!r}; narrow its patterns")
    changes = steps.set_section(lesson, guards.SECTION, check.lines(blocks, allows))
    if not changes:
        raise Problem(f"lesson: {lesson.name} has this guard already; there is nothing to propose")
    return steps.about(lesson, "guard", "Stop tool calls that break this lesson?", "got a guard", changes)
