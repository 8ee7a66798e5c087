"""Asks git which files a project has, and where those went that a glob no longer finds."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from oncetold.core import globs
from oncetold.core.git import GitError, NoRepository, ask_git, run_git
from oncetold.core.project import Project

_RECENT_COMMITS = 1000
_MOST_OFFERED, _MOST_COMPARED = 3, 200
_WILDCARD = re.compile(r"[*?\[\\]")


class Listed(NamedTuple):
    path: str
    is_tracked: bool
    is_skipped: bool  # left out by a sparse checkout


def listed_files(project: Project, *pathspecs: str, untracked: bool = False) -> list[Listed]:
    """There are none outside a repository. Raises a GitError if git cannot say."""
    if not os.path.lexists(project.path(".git")):
        return []
    others = ("--others", "--exclude-standard") if untracked else ()
    try:
        rows = _items(run_git(project.root, "ls-files", "-z", "-t", "--cached", *others, "--", *pathspecs))
    except NoRepository:
        return []
    return [Listed(row[2:], is_tracked=row[0] != "?", is_skipped=row[0] == "S") for row in rows]


class Tree:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.present: dict[str, bool] = {}  # the answers hold while each of these paths stays there, or stays away

    def moved(self, glob: str) -> list[str] | None:
        """Globs for where its files are now; none if they were deleted. None if it finds files, or never did."""
        name = _plain_name(glob)
        if not name or glob.startswith(("~", "//")) or not self._files:
            return None
        listed = [file for file in self._files if name in file.path]
        if any(globs.matches(glob, file.path) and self._is_there(file) for file in listed):
            return None
        self._exists(_plain_start(glob))
        gone = [file.path for file in listed if file.is_tracked] + [path for path in self._renames if name in path]
        gone = [path for path in gone if globs.matches(glob, path)][:_MOST_COMPARED]
        if not gone:
            return None
        self._exists(gone[0])
        offers = Counter(_rewritten(glob, old, new) for old in gone if (new := self._successor(old)))
        return [offer for offer, _ in offers.most_common(_MOST_OFFERED)]

    def is_skipped(self, path: str) -> bool:
        return Listed(path, is_tracked=True, is_skipped=True) in self._files

    def _is_there(self, file: Listed) -> bool:
        return file.is_skipped or self._exists(file.path)

    def _exists(self, path: str) -> bool:
        self.present[path] = os.path.lexists(self.project.path(path))
        return self.present[path]

    def _successor(self, path: str) -> str:
        """Through any number of renames. Empty if it was deleted."""
        seen = set()
        while path in self._renames and path not in seen and not os.path.lexists(self.project.path(path)):
            seen.add(path)
            path = self._renames[path]
        if not path or os.path.lexists(self.project.path(path)):
            return path
        namesakes = self._untracked.get(posixpath.basename(path), [])  # git sees a plain `mv` only once it is staged
        return max(namesakes, key=lambda other: _shared_ending(path, other), default="")

    @cached_property
    def _files(self) -> list[Listed]:
        try:
            return listed_files(self.project, untracked=True)
        except GitError:
            return []

    @cached_property
    def _untracked(self) -> dict[str, list[str]]:
        """By file name."""
        found: dict[str, list[str]] = {}
        for file in self._files:
            if not file.is_tracked:
                found.setdefault(posixpath.basename(file.path), []).append(file.path)
        return found

    @cached_property
    def _renames(self) -> dict[str, str]:
        """The latest new name of each path that the index or a recent commit took away; empty if it was deleted."""
        root, options = self.project.root, ("-M", "--diff-filter=DR", "--name-status", "-z")
        staged = ask_git(root, "diff-index", "--cached", *options, "HEAD", "--")
        commits = ask_git(root, "rev-list", f"-{_RECENT_COMMITS}", "HEAD", "--") or b""
        committed = ask_git(root, "diff-tree", "--stdin", "-r", "--no-commit-id", *options, given=commits)
        renames: dict[str, str] = {}
        items = iter(_items(staged or b"") + _items(committed or b""))
        for status in items:
            old = next(items)
            renames.setdefault(old, next(items) if status.startswith("R") else "")
        return renames


def _items(printed: bytes) -> list[str]:
    return [os.fsdecode(item) for item in printed.split(b"\0") if item]


def _plain_name(glob: str) -> str:
    """Its longest part without a wildcard. A glob with none, such as `*.py`, is about no place."""
    return max((part for part in glob.split("/") if part != "." and not _WILDCARD.search(part)), key=len, default="")


def _plain_start(glob: str) -> str:
    return _WILDCARD.split(glob)[0].removeprefix("./").strip("/") or "."


def _shared_ending(one: str, other: str) -> int:
    """In parts of a path."""
    pairs = zip(reversed(one.split("/")), reversed(other.split("/")))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _rewritten(glob: str, old: str, new: str) -> str:
    """The glob with the change that turned `old` into `new`; failing that, the new place as it is."""
    was, now = old.split("/"), new.split("/")
    if ending := _shared_ending(old, new):
        was, now = was[:-ending], now[:-ending]
    for start in range(max(1, len(was))):
        before, after = ("".join(f"/{part}" for part in parts[start:]) + "/" for parts in (was, now))
        rewritten = f"/{glob.removeprefix('./').lstrip('/')}/".replace(before, after, 1)[1:-1]
        if globs.matches(rewritten, new):
            return rewritten
    return f"{'/'.join(now)}/**" if ending and now else new
