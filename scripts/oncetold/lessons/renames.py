"""Where the files went that a lesson's glob no longer finds, as far as git can tell."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter, defaultdict
from functools import cached_property
from itertools import takewhile

from oncetold.core import git, globs
from oncetold.core.project import Project

_RECENT_COMMITS = 1000
_MOST_OFFERED, _MOST_COMPARED = 3, 200
_WILDCARD = r"[*?\[\\]"


class Tree:
    """The project's files. git is asked only when a question needs it."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.present: dict[str, bool] = {}  # the answers hold while each of these paths stays there, or stays away

    def moved(self, glob: str) -> list[str] | None:
        """Globs for where its files are now; none if they were deleted. None if it finds files, or never did."""
        plain_parts = [part for part in glob.split("/") if part != "." and not re.search(_WILDCARD, part)]
        name = max(plain_parts, key=len, default="")
        if not name or glob.startswith(("~", "//")) or not self._files:  # `*.py` is about no place
            return None
        gone = []
        for path, state in self._files.items():
            if name in path and globs.matches(glob, path):
                if state == git.SKIPPED or self._exists(path):
                    return None
                if state == git.TRACKED:
                    gone.append(path)
        self._exists(re.split(_WILDCARD, glob)[0].removeprefix("./").strip("/") or ".")
        gone += [path for path in self._renames if name in path and globs.matches(glob, path)]
        if not gone:
            return None
        self._exists(gone[0])
        offers = Counter(_rewritten(glob, old, new) for old in gone[:_MOST_COMPARED] if (new := self._successor(old)))
        return [offer for offer, _ in offers.most_common(_MOST_OFFERED)]

    def is_skipped(self, path: str) -> bool:
        """Whether a sparse checkout leaves it out."""
        return self._files.get(path) == git.SKIPPED

    def _exists(self, path: str) -> bool:
        self.present[path] = os.path.lexists(self.project.path(path))
        return self.present[path]

    def _successor(self, path: str) -> str:
        """The file's path after any number of renames. Empty if it was deleted."""
        seen = set()
        while path and not os.path.lexists(self.project.path(path)):
            if path in seen or path not in self._renames:  # git sees a plain `mv` only once it is staged
                namesakes = self._untracked_by_name[posixpath.basename(path)]
                return max(namesakes, key=lambda other: _shared_ending(path, other), default="")
            seen.add(path)
            path = self._renames[path]
        return path

    @cached_property
    def _files(self) -> dict[str, str]:
        try:
            return git.listed_files(self.project.root, untracked=True)
        except git.GitError:
            return {}

    @cached_property
    def _untracked_by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, state in self._files.items():
            if state == git.UNTRACKED:
                found[posixpath.basename(path)].append(path)
        return found

    @cached_property
    def _renames(self) -> dict[str, str]:
        """The latest new name of each path that git has taken away; empty if it was deleted."""
        renames: dict[str, str] = {}
        for file in git.recent_removals(self.project.root, _RECENT_COMMITS):
            renames.setdefault(file.old_path, file.path if file.new_blob else "")
        return renames


def _shared_ending(one: str, other: str) -> int:
    """How many parts at the end of two paths are the same."""
    pairs = zip(reversed(one.split("/")), reversed(other.split("/")))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _rewritten(glob: str, old: str, new: str) -> str:
    """The glob with the change that turned `old` into `new`; failing that, the new place as it is."""
    was, now = old.split("/"), new.split("/")
    if ending := _shared_ending(old, new):
        was, now = was[:-ending], now[:-ending]
    anchored = "/" + glob.removeprefix("./").lstrip("/") + "/"
    for start in range(max(1, len(was))):
        before = "/".join(["", *was[start:], ""])
        after = "/".join(["", *now[start:], ""])
        rewritten = anchored.replace(before, after, 1)[1:-1]
        if globs.matches(rewritten, new):
            return rewritten
    return "/".join([*now, "**"]) if ending and now else new
