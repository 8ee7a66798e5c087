"""Every accepted change, and which files are too private for the history that git shares.

A change is one JSON line. Git shares each in a file of its own, so that branches never write to the same one. Private
and personal histories are a single file, and so is the shared one of format 1.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable

from oncetold.core import files, git, jsondata
from oncetold.core.errors import Outside, Problem
from oncetold.core.jsondata import Row, integer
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
    """The home whose history records a change to this file. Nothing outside the project is recorded in its git."""
    if label.startswith(MAIN):
        return MAIN + LEARNINGS
    return PERSONAL if label.startswith((CONFIG, "~/", "/")) or label[1:2] == ":" else LEARNINGS


def is_committed(label: str) -> bool:
    """Whether the file belongs to this checkout's git."""
    return home_for(label) == LEARNINGS


def shared_file_for(project: Project, home: str, row: Row) -> str:
    """The file that gets a new row of a project's history. A project that keeps its history from git goes on so."""
    if home != LEARNINGS or git.ignored(project, [PROJECT_FILE]):
        return f"{home}/{FILE}"
    return f"{home}/{FOLDER}/{row['at'][:10]}-{row['id']}.jsonl"


def is_history(label: str) -> bool:
    return label.endswith(f"/{FILE}") or f"{LEARNINGS}/{FOLDER}/" in label


def watched_labels(project: Project) -> list[str]:
    """The files and folders that hold it. The private ones last, since a whole row takes its shared part's place."""
    homes = [prefix + LEARNINGS for prefix in project.checkouts()]
    shared = [f"{home}/{name}" for home in homes for name in (FILE, FOLDER)]
    return [*shared, f"{PERSONAL}/{FILE}", *(f"{home}/{PRIVATE_FILE}" for home in homes)]


def history_files(project: Project) -> list[str]:
    """Each of its files, in the same order."""
    labels = []
    for source in watched_labels(project):
        if source.endswith(FILE):
            labels.append(source)
        else:
            labels += [f"{source}/{name}" for name in files.names_in(project.path(source)) if name.endswith(".jsonl")]
    return labels


class History:
    def __init__(self, project: Project) -> None:
        by_id: dict[str, Row] = {}
        self.damaged = 0
        self.sources: dict[str, list[str]] = defaultdict(list)  # by a row's id, the files that hold it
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

    def when_added(self, identity: str) -> tuple[str, int]:
        """To sort by, since a file does not keep its lessons in that order. One that a person wrote comes first."""
        added = [row for row in self.about(identity) if row["kind"] == "lesson" and row["lessons"][0] == identity]
        return _when(added[0]) if added else ("", 0)

    def is_ahead(self, checkout: str, other: str, identity: str) -> bool:
        """Whether one checkout has accepted a change to this lesson that the other lacks. Both are label prefixes."""
        homes_of_rows = [set(map(home_for, self.sources[row["id"]])) for row in self.about(identity)]
        return any(checkout + LEARNINGS in homes and other + LEARNINGS not in homes for homes in homes_of_rows)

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
        return sum(tally["step"] for tally in _tallies(self.about(identity), identity))

    def true_count(self, identity: str, written: int) -> int:
        """Two branches that each raise 1 to 2 merge to 2 without a conflict.

        Each bump notes how many recurrences it knew of. Those that the best-informed bump missed came from another
        branch, and are added. With none missed, the written count stands, whoever wrote it.
        """
        # Release 0.2.0 does not see the folder, so its bumps may know more than they say.
        rows = self.about(identity)
        tallies = _tallies([row for row in rows if integer(row.get("format")) >= FORMAT], identity)
        tallies = tallies or _tallies(rows, identity)
        if not tallies:
            return written
        best = max(tallies, key=lambda tally: (tally["known"], tally["count"]))
        missed = self.recurrences(identity) - best["known"]
        return max(written, int(best["count"] + missed)) if missed > 0 else written


def _tallies(rows: list[Row], identity: str) -> list[Row]:
    """A bump's `known` is of the rows before its own, so the earlier bumps of the same row are added."""
    tallies = []
    for row in rows:
        earlier = 0
        for change in row["changes"]:
            if _is_count_of(change, identity):
                tallies.append({**change, "known": change["known"] + earlier})
                earlier += change["step"]
    return tallies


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
