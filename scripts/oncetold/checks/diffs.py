"""Changed files with their texts, and which lines break a check, for hooks and `check`."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple, Optional

from oncetold.checks.matching import Stopwatch, Text, TooSlow, covers_path
from oncetold.checks.model import Check, Checklist, CompiledCheck
from oncetold.core import files, git
from oncetold.core.errors import Problem
from oncetold.core.project import LEARNINGS
from oncetold.core.text import MAX_TEXT_BYTES, text_unless_binary

ADDED, MODIFIED, DELETED, RENAMED = "added", "modified", "deleted", "renamed"
MAX_DIFF_BYTES = 64 * 2**20
_MAX_COMPARISONS = 10_000  # of a deleted file with a new one, in search of a rename


class FileChange(NamedTuple):
    """Paths are from the root. A text is empty for no file, and None for a binary or unread one."""

    path: str
    old_path: str  # differs from `path` only after a rename
    status: str
    before: Optional[str]
    after: Optional[str]

    def touches(self, paths: Sequence[str], created_only: Optional[bool] = False) -> bool:
        """Whether it changes a file among these paths. A move among them creates none."""
        if not paths:
            return False
        is_there = covers_path(paths, self.path)
        was_there = self.status != ADDED and covers_path(paths, self.old_path)
        if created_only:
            return is_there and not was_there
        return is_there or was_there

    def is_chosen_by(self, check: Check) -> bool:
        """Whether the `paths` and `new` of a check on edits hold."""
        paths = check.paths or ["*"]
        if check.new is False and (self.status == ADDED or not covers_path(paths, self.old_path)):
            return False
        if check.reads_text and not check.new:
            return not check.paths or covers_path(paths, self.path)
        return self.touches(paths, check.new)

    @property
    def first_new_line(self) -> int:
        return min(new_lines(self.before or "", self.after or ""), default=1)


def new_lines(before: str, after: str) -> dict[int, str]:
    """The added lines, by number. A line that has only moved or been indented is not new."""
    old, new = before.split("\n"), after.split("\n")
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    unused = Counter(line.strip() for line in old)
    found = {}
    for number, line in enumerate(new, 1):
        unused[line.strip()] -= 1
        if unused[line.strip()] < 0:
            found[number] = line
    return found


class Differ:
    """Reads changes from one repository, until MAX_DIFF_BYTES are used up. Raises GitError."""

    def __init__(self, root: str, seconds: float = git.SECONDS) -> None:
        self.unread: set[str] = set()  # changed files that come without their text, as past the limits
        self.changed_since_staged: set[str] = set()  # as `uncommitted` found them
        self._root = root
        self._seconds = seconds
        self._room = MAX_DIFF_BYTES

    def between(self, *versions: str) -> list[FileChange]:
        """Takes two commits, or `--cached` for the index, as `git diff` does."""
        changed = git.diff(self._root, "--find-renames", *versions, seconds=self._seconds)
        texts = self._blobs({blob: file.path for file in changed for blob in (file.old_blob, file.new_blob)})
        changes = []
        for path, old_path, old_blob, new_blob in changed:
            status = RENAMED if path != old_path else status_of(bool(old_blob), bool(new_blob))
            changes.append(FileChange(path, old_path, status, texts[old_blob], texts[new_blob]))
        return changes

    def uncommitted(self, since: str = "", is_wanted: Callable[[str], bool] = bool) -> list[FileChange]:
        """The working tree against HEAD or `since`, new files too. Reads only wanted paths."""
        _, old_blobs, self.changed_since_staged = git.status(self._root, self._seconds)
        if since:
            committed = git.diff(self._root, "--no-renames", since, "HEAD", seconds=self._seconds)
            old_blobs |= {file.path: file.old_blob for file in committed}
        gone = {path for path in old_blobs if self._is_gone(path)}
        paths = [path for path in sorted(old_blobs) if path in gone or is_wanted(path)]  # a wanted one may have moved
        texts = self._blobs({old_blobs[path]: path for path in paths})
        changes = []
        for path in paths:
            existed, exists = bool(old_blobs[path]), path not in gone
            before = texts[old_blobs[path]]
            after = self._file(path) if exists else ""
            if existed != exists or before != after or after is None:
                changes.append(FileChange(path, path, status_of(existed, exists), before, after))
        return [change for change in _with_renames(changes) if is_wanted(change.path)]

    def _is_gone(self, path: str) -> bool:
        """To git, a file is also gone when a folder takes its place, or a link takes its folder's."""
        full_path = os.path.join(self._root, path)
        return not (os.path.islink(full_path) or os.path.isfile(full_path)) or is_beyond_a_link(self._root, path)

    def _blobs(self, paths: dict[str, str]) -> dict[str, Optional[str]]:
        """Takes the path of each blob, and gives its text."""
        paths.pop("", None)
        sizes = git.blob_sizes(self._root, paths, self._seconds)
        self.unread.update(path for blob, path in paths.items() if blob not in sizes)
        fitting = {blob: size for blob, size in sizes.items() if self._fits(paths[blob], size)}
        texts = {blob: text_unless_binary(data) for blob, data in git.read_blobs(self._root, fitting, self._seconds)}
        return {"": "", **dict.fromkeys(paths), **texts}

    def _file(self, path: str) -> Optional[str]:
        full_path = os.path.join(self._root, path)
        if os.path.islink(full_path):
            return os.readlink(full_path)  # as git stores it; what it points to is not the project's
        try:
            if self._fits(path, files.size_of(full_path)):
                return text_unless_binary(files.read(full_path) or b"")
        except (Problem, OSError):
            self.unread.add(path)
        return None

    def _fits(self, path: str, size: int) -> bool:
        if size > min(MAX_TEXT_BYTES, self._room):
            self.unread.add(path)
            return False
        self._room -= size
        return True


def status_of(existed: bool, exists: bool) -> str:
    if existed == exists:
        return MODIFIED
    return ADDED if exists else DELETED


def is_beyond_a_link(root: str, path: str) -> bool:
    folders = accumulate(path.split("/")[:-1], os.path.join)
    return any(os.path.islink(os.path.join(root, folder)) for folder in folders)


def _with_renames(changes: list[FileChange]) -> list[FileChange]:
    """Pairs deleted and new files that share half their lines, as git does only once they are staged."""
    deleted = {change.path: change.before for change in changes if change.status == DELETED and change.before}
    added = {change.path: change.after for change in changes if change.status == ADDED and change.after}
    by_text = {text: path for path, text in deleted.items()}
    by_name = {os.path.basename(path): path for path in deleted}
    compares_all = len(added) * len(deleted) <= _MAX_COMPARISONS
    lines_of = cache(lambda text: set(text.splitlines()) - {""})

    renamed = {}
    for path, text in added.items():
        candidates = [by_text.get(text, ""), by_name.get(os.path.basename(path), "")]
        if compares_all:
            candidates += deleted
        likeness = {old: _likeness(lines_of(deleted[old]), lines_of(text)) for old in candidates if old in deleted}
        best = max(likeness, key=likeness.__getitem__, default="")
        if best and likeness[best] >= 0.5:
            renamed[path] = FileChange(path, best, RENAMED, deleted.pop(best), text)
    moved = {change.old_path for change in renamed.values()}
    return [renamed.get(change.path, change) for change in changes if change.path not in moved]


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one), len(other), 1)


class Line(NamedTuple):
    path: str
    number: int


class Inspector:
    """Applies a check's `paths`, `new`, `words`, `pattern` and `unless` to a changed file."""

    def __init__(self, checklist: Checklist) -> None:
        self.too_slow: set[int] = set()  # the lessons with a pattern that was given up on
        self._checklist = checklist
        self._stopwatch = Stopwatch()
        self._text = cache(Text)

    def broken_lines(self, compiled: CompiledCheck, change: FileChange) -> list[Line]:
        """The lines that break the check. If it reads no text, the first new line stands for the file."""
        check = compiled.check
        if not change.is_chosen_by(check):
            return []
        if not check.reads_text:
            path = change.path if covers_path(check.paths or ["*"], change.path) else change.old_path
            return [Line(path, change.first_new_line)]
        is_a_lesson = LEARNINGS in change.path.split("/")  # which may name what it forbids
        if change.after is None or change.status == DELETED or change.after == change.before or is_a_lesson:
            return []
        lesson = self._checklist.lessons[compiled.owner]
        text = self._text(change.after, change.before or "").without_allowed_lines(lesson)
        return [Line(change.path, number) for number in self.numbers_in(compiled, text)]

    def numbers_in(self, compiled: CompiledCheck, text: Text) -> list[int]:
        """The numbers of the lines of this text that break the check."""
        try:
            if not text.meets(compiled, self._stopwatch):
                return []
        except TooSlow:
            self.too_slow.add(compiled.owner)
            return []
        check, new = compiled.check, new_lines(text.before, text.text)
        if check.pattern:  # which has just shown that it runs in time
            found = _first_new_lines_of_matches(check.pattern, text.text, new)
        else:
            found = [number for number, line in new.items() if any(map(Text(line).gains_word, check.words))]
        return list(dict.fromkeys(found)) or [min(new, default=1)]


def _first_new_lines_of_matches(pattern: str, text: str, new: dict[int, str]) -> list[int]:
    found = []
    line, position = 1, 0
    for match in re.finditer(pattern, text, re.MULTILINE):
        line += text.count("\n", position, match.start())
        position = match.start()
        spanned = range(line, line + match[0].rstrip("\n").count("\n") + 1)
        found += [number for number in spanned if number in new][:1]
    return found
