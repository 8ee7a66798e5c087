"""What may go on a page that is made to be forwarded, and the masking of what does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from typing import Any

from oncetold.core import git
from oncetold.core.jsondata import Row, string
from oncetold.core.project import LEARNINGS, Project
from oncetold.lessons.history import private_among
from oncetold.lessons.library import Lesson, Library
from oncetold.loops.store import Loop, loops_of
from oncetold.masking.levels import mask

_BATCH = 100  # most texts are short and clean, and cost a third as much when they are searched together
_OUR_OWN_WORDS = ("verdict", "outcome")  # fields that the templates choose by


@dataclass
class Shown:
    lessons: list[Lesson]
    changes: list[Row]  # of the history
    loops: list[Loop]
    with_personal: bool
    has_ignored: bool = False  # some of the project's own lessons or loops are left out


def everything(library: Library) -> Shown:
    return Shown(library.lessons, library.history.rows, loops_of(library.project), with_personal=True)


def only_shared(library: Library) -> Shown:
    """What git would give a teammate."""
    every = everything(library)
    files = {row["id"]: _files_of(library, row) for row in every.changes}
    own = {lesson.label for lesson in every.lessons if not lesson.personal}
    own.update(label for loop in every.loops for label in _files_of_a_loop(loop))
    private = _private(library.project, own.union(*files.values()))
    return Shown(
        lessons=[lesson for lesson in every.lessons if not lesson.personal and lesson.label not in private],
        changes=[row for row in every.changes if private.isdisjoint(files[row["id"]])],
        loops=[loop for loop in every.loops if private.isdisjoint(_files_of_a_loop(loop))],
        with_personal=False,
        has_ignored=not private.isdisjoint(own),
    )


def _files_of(library: Library, row: Row) -> list[str]:
    """Those that hold the row and those that it changed, since git may ignore one only since."""
    return [*library.history.sources[row["id"]], *(string(change.get("path")) for change in row["changes"])]


def _files_of_a_loop(loop: Loop) -> list[str]:
    return [loop.page, loop.verdicts_file, loop.corrections_file]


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


def mask_texts(record: object, names: list[str]) -> None:
    """Masks every text in it as a lesson's would be. People and other tools write to the stores too."""
    places = list(_texts_in(record))
    texts = list(dict.fromkeys(holder[key] for holder, key in places))
    masked: dict[str, str] = {}
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        joined = "\n\n".join(batch)
        if mask(joined, names) != joined:
            masked.update((text, mask(text, names)) for text in batch)
    for holder, key in places:
        holder[key] = masked.get(holder[key], holder[key])


def _texts_in(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each text at any depth, as the list or dict that holds it and its key there."""
    if is_dataclass(holder):
        holder = vars(holder)
    if isinstance(holder, dict):
        items = [(key, item) for key, item in holder.items() if key not in _OUR_OWN_WORDS]
    elif isinstance(holder, list):
        items = list(enumerate(holder))
    else:
        return
    for key, item in items:
        if isinstance(item, str):
            yield holder, key
        else:
            yield from _texts_in(item)
