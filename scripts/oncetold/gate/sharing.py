"""Keeps the shared lessons in step with whatever a plan does.

The block is worked out when a plan is made, never staged. So proposals can be accepted or undone in any order, and
the history holds nothing that an older release cannot read.
"""

from __future__ import annotations

import os

from oncetold.base.errors import Problem, Stale, explain
from oncetold.base.textfile import HOW_TO_CONVERT, TextFile, counted
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.text import Create, Delete, rewrite
from oncetold.gate.file_plans import FilePlans
from oncetold.parsers import shared_block
from oncetold.policy.targets import checked_target
from oncetold.recall.sharing import BUDGET, TARGETS_FILE, Sharing, described
from oncetold.stores.history import is_committed
from oncetold.stores.homes import is_lesson_file


def follow(plan: FilePlans) -> list[str]:
    """Adds the blocks' changes to the plan, and returns what the dialog must say of them."""
    texts = {file.label: file.after or "" for file in plan.files if is_committed(file.label)}
    before, after = Sharing(plan.project), Sharing(plan.project, texts)
    try:
        targets = dict.fromkeys([*before.targets, *after.targets])
    except (Problem, OSError) as error:
        return [f"The shared lessons are not updated: {explain(error)}"]
    lessons_change = any(map(is_lesson_file, texts))
    notes = []
    for target in targets:
        starts_or_stops = (target in before.targets) != (target in after.targets)
        if not (starts_or_stops or lessons_change or target in texts):
            continue
        try:
            notes += _update(plan, target, before, after)
        except (Problem, OSError) as error:
            if starts_or_stops:
                raise Stale(f"{target}: {explain(error)}") from error
            notes.append(f"The shared lessons in {target} are not updated: {explain(error)}")  # the lesson comes first
    return notes


def _update(plan: FilePlans, target: str, before: Sharing, after: Sharing) -> list[str]:
    file = _as_planned(plan, target)
    old = file.text if file else None
    strangers = before.strangers(after.strangers(shared_block.items_in(old or "")))
    if target not in after.targets:
        new = old and shared_block.without_block(old, strangers)
        notes = [f"Takes the shared lessons out of {target}."]
    elif target in before.targets and not shared_block.blocks_in(old or ""):
        raise Problem(f"their block is gone; ask for a repair, or take the file out of {TARGETS_FILE}")
    else:
        wanted = after.wanted(target)
        new = shared_block.with_block(old, [*wanted, *strangers])
        notes = [_summary(target, after, wanted, starts=target not in before.targets)]
    if new == old:
        return []
    if file and new and not file.can_hold(new):
        raise Problem(f"its older encoding cannot hold this text; {HOW_TO_CONVERT} (give this file as `target`)")
    if file and not os.access(plan.project.path(target), os.W_OK) and os.path.exists(plan.project.path(target)):
        raise Problem("the file is read-only")
    plan.add(change_between(target, old, new))
    return notes + [f"{target} keeps {described(item)}" for item in strangers]


def _as_planned(plan: FilePlans, target: str) -> TextFile | None:
    path = checked_target(plan.project, target)
    planned = [file.result for file in plan.files if file.path == path]
    data = planned[0] if planned else plan.project.read(target)
    return None if data is None else TextFile(data)


def _summary(target: str, sharing: Sharing, wanted: list[str], starts: bool) -> str:
    lessons = len(list(filter(shared_block.tag_of, wanted)))
    left_out = len(sharing.due(target)) - lessons
    summary = f"Also updates the shared lessons in {target}"
    if starts:
        summary = f"Adds a block of {counted(lessons, 'lesson')} to {target}"
    if left_out:
        summary += f"; its {BUDGET:,} characters leave out the {left_out:,} least important"
    return f"{summary}."


def change_between(label: str, old: str | None, new: str | None) -> Change:
    if old is None:
        return Create(label, new or "")
    if new is None:
        return Delete(label, old)
    return rewrite(label, old, new)
