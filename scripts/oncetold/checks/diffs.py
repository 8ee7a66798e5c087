"""What has changed in a repository, as git reports it: in the working tree, in the index or between two commits."""

# Annotations are not postponed here: each commit and stop imports this, and NamedTuple would compile each one.

import os
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple, Optional

from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.git import run_git
from oncetold.core.text import text_unless_binary

ADDED, MODIFIED, DELETED, RENAMED = "added", "modified", "deleted", "renamed"
MAX_FILE_BYTES = 4 * 2**20
MAX_DIFF_BYTES = 64 * 2**20
_MAX_COMPARISONS = 10_000  # of a deleted file with a new one, in search of a rename
_STATUSES = {"A": ADDED, "D": DELETED, "R": RENAMED}
_RAW_DIFF = ("diff", "--raw", "-z", "--no-abbrev", "--no-relative", "--ignore-submodules=all")
_STATUS = ("status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")


class FileChange(NamedTuple):
    """Paths are relative to the repository. A text is empty where there is no file, and None where it is no text."""

    path: str
    old_path: str  # differs from `path` only after a rename
    status: str
    before: Optional[str]
    after: Optional[str]


class Diff(NamedTuple):
    changes: list[FileChange]
    unread: list[str]  # changed files whose text is past the limits; they are among `changes` too


class _Entry(NamedTuple):
    path: str
    old_path: str
    status: str
    old_blob: str  # empty where there is no file
    new_blob: str


def between(root: str, base: str, head: str = "HEAD", seconds: float = 5) -> Diff:
    return _of_blobs(root, _raw_diff(root, seconds, "--find-renames", base, head), seconds)


def staged(root: str, since: str = "", seconds: float = 5) -> Diff:
    """The index, against HEAD or another commit."""
    commits = [since] if since else []
    return _of_blobs(root, _raw_diff(root, seconds, "--find-renames", "--cached", *commits), seconds)


def uncommitted(
    root: str, since: str = "", is_wanted: Callable[[str], bool] = lambda path: True, seconds: float = 5
) -> Diff:
    """The files on disk, new ones included, against HEAD or an earlier commit. Only wanted paths are read."""
    old_blobs = dict(_old_blobs_in_status(run_git(root, *_STATUS, seconds=seconds)))
    if since:
        committed = _raw_diff(root, seconds, "--no-renames", since, "HEAD")
        old_blobs.update({entry.path: entry.old_blob for entry in committed})
    is_gone = {path: not _is_a_file(root, path) for path in old_blobs}
    paths = [path for path in sorted(old_blobs) if is_gone[path] or is_wanted(path)]  # a wanted one may have moved

    reader = _Reader(root, seconds)
    old_texts = reader.blobs({old_blobs[path]: path for path in paths})
    changes = []
    for path in paths:
        before = old_texts[old_blobs[path]]
        if is_gone[path]:
            if old_blobs[path]:
                changes.append(FileChange(path, path, DELETED, before, ""))
        elif not old_blobs[path]:
            changes.append(FileChange(path, path, ADDED, "", reader.file(path)))
        elif (after := reader.file(path)) != before or after is None:
            changes.append(FileChange(path, path, MODIFIED, before, after))
    wanted = [change for change in _with_renames(changes) if is_wanted(change.path)]
    return Diff(wanted, reader.unread)


def _is_a_file(root: str, path: str) -> bool:
    """To git, a file is gone when a folder takes its place, or a link takes its folder's."""
    full_path = os.path.join(root, path)
    return (os.path.islink(full_path) or os.path.isfile(full_path)) and not is_beyond_a_link(root, path)


def is_beyond_a_link(root: str, path: str) -> bool:
    folders = accumulate(path.split("/")[:-1], os.path.join)
    return any(os.path.islink(os.path.join(root, folder)) for folder in folders)


def _raw_diff(root: str, seconds: float, *arguments: str) -> list[_Entry]:
    fields = iter(os.fsdecode(run_git(root, *_RAW_DIFF, *arguments, "--", seconds=seconds)).split("\0")[:-1])
    entries = []
    for heading in fields:
        _, _, old_blob, new_blob, letters = heading.split()
        status = _STATUSES.get(letters[0], MODIFIED)
        path = old_path = next(fields)
        if status == RENAMED:
            path = next(fields)
        if old_blob != new_blob or status == RENAMED:  # otherwise only its mode changed
            entries.append(_Entry(path, old_path, status, _if_any(old_blob), _if_any(new_blob)))
    return entries


def _old_blobs_in_status(output: bytes) -> Iterator[tuple[str, str]]:
    """Untracked files come first, so that one which `git rm --cached` left behind keeps its old version."""
    lines = os.fsdecode(output).split("\0")
    for line in lines:
        if line.startswith("? ") and not line.endswith("/"):  # a folder is a repository of its own
            yield line[2:], ""
    for line in lines:
        if line.startswith("1 "):
            fields = line.split(" ", 8)
            yield fields[8], _if_any(fields[6])
        elif line.startswith("u "):  # in conflict: our side is what was there
            fields = line.split(" ", 10)
            yield fields[10], _if_any(fields[8])


def _if_any(blob: str) -> str:
    """Git writes zeros for a file that is not there."""
    return blob if blob.strip("0") else ""


def _of_blobs(root: str, entries: list[_Entry], seconds: float) -> Diff:
    reader = _Reader(root, seconds)
    texts = reader.blobs({blob: entry.path for entry in entries for blob in (entry.old_blob, entry.new_blob)})
    changes = [
        FileChange(entry.path, entry.old_path, entry.status, texts[entry.old_blob], texts[entry.new_blob])
        for entry in entries
    ]
    return Diff(changes, reader.unread)


class _Reader:
    """Reads versions of files until the limit of a diff is used up."""

    def __init__(self, root: str, seconds: float) -> None:
        self.unread: list[str] = []
        self._root = root
        self._seconds = seconds
        self._room = MAX_DIFF_BYTES

    def blobs(self, paths: dict[str, str]) -> dict[str, Optional[str]]:
        """Takes the path of each blob, and gives its text."""
        texts: dict[str, Optional[str]] = {**dict.fromkeys(paths), "": ""}
        sizes = {}
        for line in self._cat_file("--batch-check", list(filter(None, paths))).decode().splitlines():
            blob, kind, *size = line.split()
            if kind == "missing":  # a partial clone has not fetched it
                self._leave_unread(paths[blob])
            elif self._has_room_for(paths[blob], int(size[0])):
                sizes[blob] = int(size[0])
        output = self._cat_file("--batch", list(sizes))
        end = 0
        for blob, length in sizes.items():
            start = output.index(b"\n", end) + 1
            texts[blob] = text_unless_binary(output[start : start + length])
            end = start + length + 1
        return texts

    def file(self, path: str) -> Optional[str]:
        full_path = os.path.join(self._root, path)
        if os.path.islink(full_path):
            return os.readlink(full_path)  # as git stores it; what it points to is not the project's
        if not self._has_room_for(path, files.size_of(full_path)):
            return None
        try:
            return text_unless_binary(files.read(full_path) or b"")
        except (Problem, OSError):
            self._leave_unread(path)
            return None

    def _cat_file(self, option: str, blobs: list[str]) -> bytes:
        if not blobs:
            return b""
        return run_git(self._root, "cat-file", option, given="\n".join(blobs).encode() + b"\n", seconds=self._seconds)

    def _has_room_for(self, path: str, size: int) -> bool:
        if size > min(MAX_FILE_BYTES, self._room):
            self._leave_unread(path)
            return False
        self._room -= size
        return True

    def _leave_unread(self, path: str) -> None:
        if path not in self.unread[-1:]:
            self.unread.append(path)


def _with_renames(changes: list[FileChange]) -> list[FileChange]:
    """Git finds a rename only once it is staged. As there, it takes half of the lines in common."""
    deleted = {change.path: change for change in changes if change.status == DELETED and change.before}
    added = [change for change in changes if change.status == ADDED and change.after]
    same_text = {change.before: path for path, change in deleted.items()}
    same_name = {os.path.basename(path): path for path in deleted}
    lines = {path: _lines_of(change.before) for path, change in deleted.items()} if added else {}
    compares_all = len(added) * len(deleted) <= _MAX_COMPARISONS

    renamed = {}
    for change in added:
        likely = [same_text.get(change.after), same_name.get(os.path.basename(change.path))]
        candidates = [path for path in [*likely, *(deleted if compares_all else ())] if path and path in deleted]
        if not candidates:
            continue
        own = _lines_of(change.after)
        shares = {path: len(own & lines[path]) / max(len(own), len(lines[path]), 1) for path in candidates}
        best = max(shares, key=shares.__getitem__)
        if shares[best] >= 0.5:
            renamed[change.path] = change._replace(old_path=best, status=RENAMED, before=deleted.pop(best).before)
    moved = {change.old_path for change in renamed.values()}
    return [renamed.get(change.path, change) for change in changes if change.path not in moved]


def _lines_of(text: Optional[str]) -> set[str]:
    return set((text or "").splitlines()) - {""}
