"""Works out what a list of changes would do to the files as they are now. It writes nothing.

The block is worked out when a plan is made, never staged. So proposals can be accepted or undone in any order, and
the history holds nothing that an older release cannot read.
"""

from __future__ import annotations

import difflib
import os
from dataclasses import dataclass, field, replace

from oncetold.core import files
from oncetold.core.errors import Problem, Stale, explain
from oncetold.core.project import Project
from oncetold.core.text import HOW_TO_CONVERT, TextFile, counted, is_garbled, readable
from oncetold.lessons.history import is_committed
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.sharing import (
    BUDGET,
    TARGETS_FILE,
    Sharing,
    blocks_in,
    described,
    items_in,
    tag_of,
    with_block,
    without_block,
)
from oncetold.proposals.changes import ApplyContext, Change, Convert
from oncetold.proposals.targets import checked_target
from oncetold.proposals.text_changes import Create, Delete, rewrite


@dataclass
class FilePlan:
    label: str
    path: str
    data: bytes | None  # as found
    changes: list[Change] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._file = TextFile(self.data or b"")
        self.before = self.after = None if self.data is None else self._file.text

    def add(self, change: Change) -> None:
        if isinstance(change, Convert):
            self.before, self.after = None, change.converted(self.data)  # every line is to be seen anew
            self._file = TextFile(b"")
        else:
            self.after = change.apply(self.after)
        if self.after and not self._takes(self.after):
            raise Stale(f"its older encoding cannot hold this text; {HOW_TO_CONVERT} (give this file as `target`)")
        self.changes.append(change)

    def _takes(self, text: str) -> bool:
        """Only oncetold reads a lesson file, and it can read UTF-8 that was added to Windows-1252."""
        return self._file.can_hold(text) or (is_lesson_file(self.label) and not is_garbled(text))

    @property
    def result(self) -> bytes | None:
        return None if self.after is None else self._file.encode(self.after)


class FilePlans:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.desk = ApplyContext(project)
        self._files: dict[str, FilePlan] = {}

    def add(self, change: Change) -> Change:
        path = checked_target(self.project, change.path)
        if path not in self._files:
            self._files[path] = FilePlan(change.path, path, files.read(path))
        try:
            change = change.settled(self._files[path].after, self.desk)
            self._files[path].add(change)
        except Stale as error:
            raise Stale(f"{self.project.display(change.path)}: {error}") from error
        return change

    @property
    def files(self) -> list[FilePlan]:
        return [file for file in self._files.values() if file.after != file.before]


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
    strangers = before.strangers(after.strangers(items_in(old or "")))
    if target not in after.targets:
        new = old and without_block(old, strangers)
        notes = [f"Takes the shared lessons out of {target}."]
    elif target in before.targets and not blocks_in(old or ""):
        raise Problem(f"their block is gone; ask for a repair, or take the file out of {TARGETS_FILE}")
    else:
        wanted = after.wanted(target)
        new = with_block(old, [*wanted, *strangers])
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
    lessons = len(list(filter(tag_of, wanted)))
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


class Plan(FilePlans):
    def __init__(self, project: Project, changes: list[Change]) -> None:
        super().__init__(project)
        self.changes: list[Change] = []  # with ids and counts filled in
        for change in changes:
            checked_target(project, change.path)
        self._names = dict(filter(None, (change.claim(self.desk) for change in changes)))
        for change in changes:
            named = {name: self.named(value) for name, value in vars(change).items() if isinstance(value, str)}
            self.changes.append(self.add(replace(change, **named)))
        self.notes = follow(self)  # for the dialog; these changes are not recorded in the history

    @property
    def new_names(self) -> list[str]:
        return list(self._names.values())

    def named(self, text: str) -> str:
        for stand_in, name in self._names.items():
            text = text.replace(stand_in, name)
        return text

    def diff(self) -> str:
        lines: list[str] = []
        for file in self.files:
            name = self.project.display(file.label)
            before, after = (readable(text or "").splitlines() for text in (file.before, file.after))
            lines += difflib.unified_diff(before, after, name, name, lineterm="")
        return "\n".join(lines) + "\n"
