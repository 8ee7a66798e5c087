"""Whether a check's `paths` cover a file or a folder: as in .gitignore, except that the last match always decides."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from oncetold.core import globs

Place = tuple[str, str]  # where a name starts from, and the rest of it with forward slashes
INSIDE, HOME, ANYWHERE = "", "~/", "//"

_THE_ROOT = (".", "./", "/")


@lru_cache(maxsize=4096)  # many checks list the same paths, and a session comes back to its files
def covers(
    patterns: tuple[str, ...], places: tuple[Place, ...], is_folder: bool = False, deletes: bool = False
) -> bool:
    """`places` are the ways in which one path can be written. To delete a folder is to delete what lies beneath it."""
    for pattern in reversed(patterns):
        excludes = pattern.startswith("!")
        glob = pattern.removeprefix("!")
        for place in places:
            if _matches(glob, place, is_folder):
                return not excludes
            if is_folder and deletes and not excludes and _lies_beneath(glob, place):
                return True
    return False


def covers_path(patterns: Sequence[str], path: str) -> bool:
    """For a file's path from the project's root."""
    return covers(tuple(patterns), ((INSIDE, path),))


def _matches(pattern: str, place: Place, is_folder: bool) -> bool:
    start, glob = _split(pattern)
    if start != place[0]:
        return False
    if not place[1]:
        return glob in _THE_ROOT or not glob.strip("*/")
    if glob in _THE_ROOT:
        return start != INSIDE
    return globs.matches(glob, place[1] + "/" * is_folder)


def _lies_beneath(pattern: str, folder: Place) -> bool:
    start, glob = _split(pattern)
    return start == folder[0] and glob.removeprefix(".").lstrip("/").startswith(folder[1] + "/")


def _split(pattern: str) -> Place:
    if pattern.startswith((HOME, ANYWHERE)):
        return pattern[:2], pattern[1:]
    return INSIDE, pattern
