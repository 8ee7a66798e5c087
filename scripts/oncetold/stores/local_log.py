"""A log in the project's local state that a sandboxed command can add to as well.

The client's sandbox makes the home folder read-only. Rows then wait in the project's git-ignored private folder, until
the log is next rewritten from outside the sandbox.
"""

from __future__ import annotations

import os

from oncetold.base import files, jsonl
from oncetold.base.errors import Outside
from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.stores import staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

FROM_THE_PROJECT = "from_the_project"  # marks a row that anyone could have written


class LocalLog:
    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.path = project.state_file(name)
        self.damaged: list[bytes] = []
        self._spare_label = f"{staging.PRIVATE}/waiting-{name}"
        self.paths = (self.path, project.path(self._spare_label))

    def append(self, rows: list[Row]) -> None:
        try:
            with self.project.state_lock():
                jsonl.append(self.path, rows)
        except OSError:
            staging.hide_private_folder(self.project)
            jsonl.append(self.project.inside(self._spare_label), rows)

    def rows(self) -> list[Row]:
        rows, self.damaged = jsonl.parse(files.read(self.path))
        if spare := self._spare_path():
            waiting = jsonl.parse(files.read(spare))[0]
            rows += [{**row, FROM_THE_PROJECT: True} for row in waiting]
        return rows

    def rewrite(self, kept_rows: Callable[[], list[Row]]) -> None:
        """`kept_rows` runs under the lock, and has to read `rows` afresh. In a sandbox, nothing happens."""
        if os.path.isdir(self.project.state) and not os.access(self.project.state, os.W_OK):
            return
        spare = self._spare_path()
        if not (spare or os.path.exists(self.path)):
            return
        try:
            with self.project.state_lock():
                version = files.version_of(spare)
                files.write_private(self.path, jsonl.encode(kept_rows()), durable=True)
                if spare and files.version_of(spare) == version:  # a sandboxed writer takes no lock
                    files.remove(spare)
        except OSError:
            if not spare:
                raise

    def _spare_path(self) -> str:
        """Empty unless something waits there."""
        if not os.path.lexists(self.project.path(self._spare_label)):
            return ""
        try:
            path = self.project.inside(self._spare_label)
        except Outside:
            return ""
        if os.path.islink(self.project.path(self._spare_label)):
            return ""
        return path
