"""What a page may show. It is made to be forwarded, so by default that is only what git shares."""

from __future__ import annotations

from contextlib import suppress

from oncetold.base import jsonl
from oncetold.base.errors import Outside
from oncetold.base.fastjson import Row, string
from oncetold.base.project import PERSONAL, Project
from oncetold.stores import history, privacy
from oncetold.stores.lessons import Library
from oncetold.stores.loops import loops_of


class Shown:
    """The lessons, accepted changes and loops that go on the page."""

    def __init__(self, library: Library, with_personal: bool) -> None:
        self.lessons = library.lessons
        self.changes = library.history.rows
        self.loops = loops_of(library.project)
        self.subjects: set[str] | None = None  # whose stops and repeats count; None for all
        if not with_personal:
            self._leave_out_private(library.project)

    def _leave_out_private(self, project: Project) -> None:
        labels = [lesson.label for lesson in self.lessons]
        labels += [loop.page for loop in self.loops]
        labels += [label for row in self.changes for label in _files_of(row)]
        private = privacy.private_among(project, labels)
        private_ids = _ids_in_private_histories(project)
        self.lessons = [lesson for lesson in self.lessons if lesson.label not in private]
        self.loops = [loop for loop in self.loops if loop.page not in private]
        # The files are asked about too: 0.1.0 kept no private history, and git may ignore a file only since.
        shared = [row for row in self.changes if row["id"] not in private_ids]
        self.changes = [row for row in shared if private.isdisjoint(_files_of(row))]
        self.subjects = {lesson.entry.identity for lesson in self.lessons}
        self.subjects.update(row["id"] for row in self.changes)


def _files_of(row: Row) -> list[str]:
    return [string(change.get("path")) for change in row["changes"]]


def _ids_in_private_histories(project: Project) -> set[str]:
    ids: set[str] = set()
    for label in history.history_files(project):
        if label.startswith(PERSONAL) or label.endswith(history.PRIVATE_FILE):
            with suppress(Outside):
                rows, _ = jsonl.parse(project.read(label))
                ids.update(string(row.get("id")) for row in rows)
    return ids
