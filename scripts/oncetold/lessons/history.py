"""Every accepted change, and which files are too private for the history that git shares."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable

from oncetold.core import files, git, jsondata
from oncetold.core.errors import Outside, Problem
from oncetold.core.jsondata import Row, integer
from oncetold.core.project import CONFIG, LEARNINGS, MAIN, PERSONAL, Project
from oncetold.core.state import PRIVATE

FORMAT = 1
FILE = "history.jsonl"
PRIVATE_FILE = f"private/{FILE}"  # whole rows, where git may have only a part or nothing
PROJECT_FILE = f"{LEARNINGS}/{FILE}"

UNNAMED = "(a private file)"  # the private history knows which


def home_for(label: str) -> str:
    """The home whose history records a change to this file. Nothing outside the project is recorded in its git."""
    if label.startswith(MAIN):
        return MAIN + LEARNINGS
    return PERSONAL if label.startswith((CONFIG, "~/", "/")) or label[1:2] == ":" else LEARNINGS


def is_committed(label: str) -> bool:
    """Whether the file belongs to this checkout's git."""
    return home_for(label) == LEARNINGS


def history_files(project: Project) -> list[str]:
    """The private ones last, since a whole row takes the place of its shared part."""
    homes = [prefix + LEARNINGS for prefix in project.checkouts()]
    return [f"{home}/{FILE}" for home in [*homes, PERSONAL]] + [f"{home}/{PRIVATE_FILE}" for home in homes]


class History:
    def __init__(self, project: Project) -> None:
        by_id: dict[str, Row] = {}
        self.damaged = 0
        self._ids_in: dict[str, set[str]] = defaultdict(set)  # by home
        for label in history_files(project):
            try:
                rows, damaged = jsondata.parse_lines(project.read(label))
            except Outside:
                continue
            whole = [row for row in rows if _is_whole(row)]
            self.damaged += len(damaged) + len(rows) - len(whole)
            by_id.update((row["id"], row) for row in whole)
            self._ids_in[home_for(label)].update(row["id"] for row in whole)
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

    def is_ahead(self, checkout: str, other: str, identity: str) -> bool:
        """Whether one checkout has accepted a change to this lesson that the other lacks. Both are label prefixes."""
        has, lacks = self._ids_in[checkout + LEARNINGS], self._ids_in[other + LEARNINGS]
        return any(row["id"] in has and row["id"] not in lacks for row in self.about(identity))

    def find(self, name: str) -> Row:
        """By its own id, or by that of the proposal that it came from."""
        for row in self.rows:
            if name in (row["id"], row.get("proposal")):
                return row
        raise Problem(f"no accepted change is called {name!r}; `oncetold list --history` lists them")

    def repeated_as_rule(self, identity: str) -> bool:
        kinds = [row["kind"] for row in self.standing(identity)]
        return "promote" in kinds and "recur" in kinds[kinds.index("promote") :]

    def recurrences(self, identity: str) -> int:
        return sum(tally["step"] for tally in self._tallies(identity))

    def true_count(self, identity: str, written: int) -> int:
        """Two branches that each raise 1 to 2 merge to 2 without a conflict.

        Each bump notes how many recurrences it knew of. Those that the best-informed bump missed came from another
        branch, and are added. With none missed, the written count stands, whoever wrote it.
        """
        tallies = self._tallies(identity)
        if not tallies:
            return written
        best = max(tallies, key=lambda tally: (tally["known"], tally["count"]))
        missed = self.recurrences(identity) - best["known"]
        return max(written, int(best["count"] + missed)) if missed > 0 else written

    def _tallies(self, identity: str) -> list[Row]:
        changes = [change for row in self.about(identity) for change in row["changes"]]
        return [change for change in changes if _is_count_of(change, identity)]


def _is_count_of(change: Row, identity: str) -> bool:
    if change.get("op") != "count" or not isinstance(change.get("entry"), dict):
        return False
    has_its_numbers = all(isinstance(change.get(name), int) for name in ("step", "count", "known"))
    return has_its_numbers and change["entry"].get("identity") == identity


def _when(row: Row) -> tuple[str, int]:
    """`nth` orders the rows of one second, which may lie in different files."""
    return row["at"], integer(row.get("nth"))


def _is_whole(row: Row) -> bool:
    if not all(isinstance(row.get(name), str) for name in ("id", "at", "kind", "summary")):
        return False
    return _is_list_of(str, row.get("lessons")) and _is_list_of(dict, row.get("changes"))


def _is_list_of(kind: type, value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def is_in_private_folder(label: str) -> bool:
    return f"{PRIVATE}/" in label.lower() or label.startswith(f"{PERSONAL}/private/")


def may_quote(project: Project, label: str, into: str) -> bool:
    """Whether one file's words may be written into another."""
    return private_among(project, [label, into]) != {label} or label == into


def name_of(project: Project, label: str, into: str) -> str:
    """What one file may call another. Even a path can give a client's name away."""
    if label.endswith("/rules/learned.md") or may_quote(project, label, into):
        return label
    return UNNAMED


def private_among(project: Project, labels: Iterable[str]) -> set[str]:
    private = set()
    to_ask_about: dict[str, dict[str, str]] = {project.root: {}, project.main: {}}
    for label in set(labels):
        root = project.main if label.startswith(MAIN) else project.root
        if _is_private_by_name(label):
            private.add(label)
            continue
        real = os.path.realpath(project.path(label))
        if files.is_within(real, root) and not _is_in_another_repository(real, root):
            to_ask_about[root][label] = files.relative(real, root)
        else:
            private.add(label)
    for root, paths in to_ask_about.items():
        ignored = _ignored(Project(root), list(paths.values()))
        private.update(label for label, path in paths.items() if path in ignored)
    return private


def _is_private_by_name(label: str) -> bool:
    """A file such as CLAUDE.local.md is personal even before anyone has told git so."""
    if "\0" in label or ".local." in label.rpartition("/")[2].lower():
        return True
    return is_in_private_folder(label) or home_for(label) == PERSONAL


def _is_in_another_repository(path: str, root: str) -> bool:
    folders = files.relative(path, root).split("/")[:-1]
    return any(os.path.lexists(os.path.join(root, *folders[: at + 1], ".git")) for at in range(len(folders)))


def _ignored(checkout: Project, paths: list[str]) -> set[str]:
    """Where git cannot say, all count as ignored. A store that is ignored as a whole goes with its history."""
    if not (paths and os.path.lexists(checkout.path(".git"))):
        return set()
    ignored = git.ignored(checkout, [PROJECT_FILE, *paths])
    if ignored is None:
        ignored = {PROJECT_FILE, *paths}
    if PROJECT_FILE in ignored:
        return {path for path in ignored if not path.startswith(f"{LEARNINGS}/")}
    return ignored
