"""Every accepted change, and which files are too private for the history that git shares.

A change is one JSON line. Git shares each in a file of its own, so that branches never write to
the same one. A private or personal history is a single file, and so is the shared one of format 1.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from oncetold.core import files, git, jsondata
from oncetold.core.errors import Outside, Problem
from oncetold.core.jsondata import Row, integer, mapping
from oncetold.core.project import CONFIG, LEARNINGS, MAIN, PERSONAL, Project
from oncetold.core.state import PRIVATE

FORMAT = 2
FOLDER = "history"
FILE = f"{FOLDER}.jsonl"
PRIVATE_FILE = f"private/{FILE}"  # whole rows, where git may have only a part or nothing
PROJECT_FILE = f"{LEARNINGS}/{FILE}"
PROJECT_PATHSPEC = f"{LEARNINGS}/{FOLDER}*"  # to git, the file and the folder

UNNAMED = "(a private file)"  # the private history knows which


def home_for(label: str) -> str:
    """The home whose history records a change to this file. Nothing outside the project goes into its git."""
    if label.startswith(MAIN):
        return MAIN + LEARNINGS
    if label.startswith((CONFIG, "~/", "/")) or label[1:2] == ":":
        return PERSONAL
    return LEARNINGS


def is_committed(label: str) -> bool:
    """Whether the file belongs to this checkout's git."""
    return home_for(label) == LEARNINGS


def shared_file_for(project: Project, home: str, row: Row) -> str:
    """The file that gets a new row. A project that keeps its history from git goes on so."""
    if home != LEARNINGS or git.ignored(project, [PROJECT_FILE]):
        return f"{home}/{FILE}"
    return f"{home}/{FOLDER}/{row['at'][:10]}-{row['id']}.jsonl"


def is_history(label: str) -> bool:
    return label.endswith(f"/{FILE}") or f"{LEARNINGS}/{FOLDER}/" in label


def watched_labels(project: Project) -> list[str]:
    """The history's files and folders. Private ones are last: a whole row replaces its part."""
    homes = [prefix + LEARNINGS for prefix in project.checkouts()]
    shared = [f"{home}/{name}" for home in homes for name in (FILE, FOLDER)]
    return [*shared, f"{PERSONAL}/{FILE}", *(f"{home}/{PRIVATE_FILE}" for home in homes)]


def history_files(project: Project) -> list[str]:
    labels = []
    for source in watched_labels(project):
        if source.endswith(FILE):
            labels.append(source)
        else:
            names = files.names_in(project.path(source))
            labels += [f"{source}/{name}" for name in names if name.endswith(".jsonl")]
    return labels


class _Bump(NamedTuple):
    """A change to a lesson's count. They sort by how well informed they were."""

    saw_every_file: bool  # release 0.2.0 does not see the folder, so may know more than it says
    known: int  # the recurrences that it knew of
    new_count: int
    step: int


class History:
    def __init__(self, project: Project) -> None:
        by_id: dict[str, Row] = {}
        self.damaged = 0
        self.sources: dict[str, list[str]] = defaultdict(list)  # the files that hold a row, by its id
        for label in history_files(project):
            try:
                rows, damaged = jsondata.parse_lines(project.read(label))
            except Outside:
                continue
            whole = [row for row in rows if _is_whole(row)]
            self.damaged += len(damaged) + len(rows) - len(whole)
            for row in whole:
                by_id[row["id"]] = row
                self.sources[row["id"]].append(label)
        self.rows = sorted(by_id.values(), key=_when)
        self.undone = {row["undoes"] for row in self.rows if isinstance(row.get("undoes"), str)}
        self._about: dict[str, list[Row]] = defaultdict(list)
        for row in self.rows:
            for identity in row["lessons"]:
                self._about[identity].append(row)

    def about(self, identity: str) -> list[Row]:
        return self._about.get(identity, [])

    def standing(self, identity: str) -> list[Row]:
        return [row for row in self.about(identity) if row["id"] not in self.undone]

    def find(self, name: str) -> Row:
        """By its own id, or by that of the proposal that it came from."""
        for row in self.rows:
            if name in (row["id"], row.get("proposal")):
                return row
        raise Problem(f"no accepted change is called {name!r}; `oncetold list --history` lists them")

    def when_added(self, identity: str) -> tuple[str, int]:
        """A key that sorts lessons as they were saved. One that was typed by hand comes first."""
        for row in self.about(identity):
            if row["kind"] == "lesson" and row["lessons"][0] == identity:
                return _when(row)
        return "", 0

    def is_newer_in_main(self, identity: str, is_retired: bool) -> bool:
        """Whether the main checkout alone has changed this lesson, or has changed it and retired it."""
        homes = [set(map(home_for, self.sources[row["id"]])) for row in self.about(identity)]
        here, main = LEARNINGS, MAIN + LEARNINGS
        changed_there = any(main in held and here not in held for held in homes)
        changed_here = any(here in held and main not in held for held in homes)
        return changed_there and (is_retired or not changed_here)

    def recurrences(self, identity: str) -> int:
        return sum(bump.step for bump in self._bumps(identity))

    def true_count(self, identity: str, written: int) -> int:
        """Two branches that each raise 1 to 2 merge to 2 without a conflict.

        The recurrences that the best-informed bump missed came from another branch, and are added.
        With none missed, the written count stands, whoever wrote it.
        """
        best = max(self._bumps(identity), default=None)
        if best and (missed := self.recurrences(identity) - best.known) > 0:
            return max(written, best.new_count + missed)
        return written

    def _bumps(self, identity: str) -> list[_Bump]:
        bumps = []
        for row in self.about(identity):
            is_current = integer(row.get("format")) >= FORMAT
            earlier = 0  # `known` leaves out the bumps of its own row
            for change in row["changes"]:
                if change.get("op") != "count" or mapping(change.get("entry")).get("identity") != identity:
                    continue
                if all(isinstance(change.get(name), int) for name in ("known", "count", "step")):
                    bumps.append(_Bump(is_current, change["known"] + earlier, change["count"], change["step"]))
                    earlier += change["step"]
        return bumps


def _when(row: Row) -> tuple[str, int]:
    """`nth` orders the rows of one second, which may lie in different files."""
    return row["at"], integer(row.get("nth"))


def _is_whole(row: Row) -> bool:
    for name, kind in (("lessons", str), ("changes", dict)):
        items = row.get(name)
        if not (isinstance(items, list) and all(isinstance(item, kind) for item in items)):
            return False
    return all(isinstance(row.get(name), str) for name in ("id", "at", "kind", "summary"))


def is_in_private_folder(label: str) -> bool:
    return f"{PRIVATE}/" in label.lower() or label.startswith(f"{PERSONAL}/private/")


def may_quote(project: Project, label: str, into: str) -> bool:
    """Whether one file's words may be written into another."""
    return label == into or private_among(project, [label, into]) != {label}


def name_of(project: Project, label: str, into: str) -> str:
    """What one file may call another. Even a path can give a client's name away."""
    if label.endswith("/rules/learned.md") or may_quote(project, label, into):
        return label
    return UNNAMED


def private_among(project: Project, labels: Iterable[str]) -> set[str]:
    """The files that are personal, ignored by git, or in no checkout of this project."""
    private = set(labels)
    by_checkout: dict[str, dict[str, str]] = defaultdict(dict)
    for label in private:
        is_local = ".local." in label.rpartition("/")[2].lower()  # even before git has been told
        if is_local or "\0" in label or is_in_private_folder(label) or home_for(label) == PERSONAL:
            continue
        root = project.main if label.startswith(MAIN) else project.root
        real = os.path.realpath(project.path(label))
        if files.is_within(real, root) and not _is_in_another_repository(real, root):
            by_checkout[root][label] = files.relative(real, root)
    for root, paths in by_checkout.items():
        ignored = _ignored(Project(root), list(paths.values()))
        private -= {label for label, path in paths.items() if path not in ignored}
    return private


def _is_in_another_repository(path: str, root: str) -> bool:
    parts = files.relative(path, root).split("/")
    folders = [os.path.join(root, *parts[:depth]) for depth in range(1, len(parts))]
    return any(os.path.lexists(os.path.join(folder, ".git")) for folder in folders)


def _ignored(checkout: Project, paths: list[str]) -> set[str]:
    """The ignored paths, or all if git cannot say. An ignored history may quote its own store."""
    if not os.path.lexists(checkout.path(".git")):
        return set()
    ignored = git.ignored(checkout, [PROJECT_FILE, *paths])
    if ignored is None:
        ignored = {PROJECT_FILE, *paths}
    if PROJECT_FILE in ignored:
        return {path for path in ignored if not path.startswith(f"{LEARNINGS}/")}
    return ignored
