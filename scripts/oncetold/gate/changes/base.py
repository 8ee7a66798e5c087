"""What every change can do, and what it may look up when it is applied."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar

from oncetold.base.errors import Outside
from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.stores import homes
from oncetold.stores.history import History
from oncetold.stores.sessions import worktree_notes


class Desk:
    """The facts that are filled in under the lock: free ids, free names and counts."""

    def __init__(self, project: Project, also_taken: str = "") -> None:
        self.project = project
        self._handed_out = [also_taken]

    @cached_property
    def history(self) -> History:
        return History(self.project)

    @cached_property
    def _texts(self) -> list[str]:
        texts = [row["summary"] for row in self.history.rows]  # so that the id of an undone lesson is not used again
        texts += worktree_notes(self.project).items("ids")
        for label in homes.lesson_files(self.project):
            try:
                texts.append(self.project.read_text(label))
            except Outside:
                continue
        return texts

    def next_id(self, stem: str, personal: bool) -> str:
        """Personal lessons count from 501, so that they seldom share an id with a project's."""
        pattern = re.compile(re.escape(stem) + r"-(\d{3,6})\b", re.IGNORECASE)
        taken = {int(number) for text in [*self._texts, *self._handed_out] for number in pattern.findall(text)}
        start = 500 if personal else 0
        in_range = [number for number in taken if (number > 500) == personal and number < 1000]
        number = max(in_range, default=start) + 1
        while number in taken:
            number += 1
        self._handed_out.append(f"{stem}-{number:03d}")
        return self._handed_out[-1]

    def exists(self, label: str) -> bool:
        return os.path.lexists(self.project.path(label))


@dataclass(frozen=True)
class Change:
    """One operation on one file. A text of None is a file that does not exist."""

    op: ClassVar[str]
    path: str  # a label

    def apply(self, text: str | None) -> str | None:
        """Raises Stale if the text has moved on."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """Everything that it would write, for the dialog."""
        raise NotImplementedError

    def headline(self) -> list[str]:
        """The lines of its description that the dialog opens with."""
        return []

    def inverse(self) -> Change | None:
        """None when there is nothing to take back."""
        return None

    def claim(self, desk: Desk) -> tuple[str, str] | None:
        """A stand-in name and the free one that replaces it in all of the proposal's changes."""
        return None

    def settled(self, text: str | None, desk: Desk) -> Change:
        """The same change with its counts filled in."""
        return self

    def subheading(self) -> str:
        """The part of the file that it concerns."""
        return ""

    def to_row(self) -> Row:
        return {"op": self.op, **asdict(self)}


def signed(sign: str, text: str) -> list[str]:
    return [f"{sign} {line}".rstrip() for line in text.splitlines()]
