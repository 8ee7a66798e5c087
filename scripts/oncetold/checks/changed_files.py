"""Which checks a set of changed files breaks. Hooks and `oncetold check` both ask here; it reads no disk."""

# Annotations are not postponed here: each commit and stop imports this, and NamedTuple would compile each one.

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple, Optional

from oncetold.checks.compiling import checklist_of
from oncetold.checks.diffs import ADDED, DELETED, RENAMED, FileChange
from oncetold.checks.matching import Stopwatch, Text, TooSlow, covers_path, is_listed, names_any, reaches_far
from oncetold.checks.model import CHANGED, COMMAND, EDIT, REMIND, Check, Checklist, CompiledCheck
from oncetold.checks.shell.commands import commands_in
from oncetold.core.project import LEARNINGS
from oncetold.core.text import comparable


class FileViolation(NamedTuple):
    owner: int  # the position of its lesson
    check: Check
    path: str  # empty for a commit's message
    line: int

    @property
    def is_path_ban(self) -> bool:
        return is_path_ban(self.check)


class Findings(NamedTuple):
    violations: list[FileViolation]
    too_slow: set[int]  # the lessons with a pattern that was given up on


def is_path_ban(check: Check) -> bool:
    """It forbids any change to its files, which a generator may make all the same."""
    return check.on == EDIT and not (check.reads_text or check.new is not None or check.judge)


def needs_a_session(check: Check) -> bool:
    """Whether a diff and a commit's message are too little to tell. So it is for a reminder, which nobody would get."""
    if check.asked or check.judge or check.tools or check.then == REMIND or check.need not in ("", CHANGED):
        return True
    if check.on == EDIT:
        return False
    if check.on != COMMAND or not _is_on_a_commit(check):
        return True
    return not check.in_message and (check.reads_text or not check.need)


def _is_on_a_commit(check: Check) -> bool:
    (compiled,), (commit,) = checklist_of([check]).all_checks(), commands_in("git commit -m x")
    is_in_the_root = not check.paths or covers_path(check.paths, "")
    return is_in_the_root and (not compiled.commands or is_listed(compiled.commands, commit))


def violations_in(
    checklist: Checklist, changes: Sequence[FileChange], branch: Optional[str] = None, message: Optional[str] = None
) -> Findings:
    """Of the checks that need no session. Those on a branch or a message that is not given do not fire."""
    inspector, whole = Inspector(checklist), _WholeDiff(changes)
    violations = []
    for compiled in checklist.all_checks():
        check = compiled.check
        if not (changes or check.in_message) or needs_a_session(check):
            continue
        if check.branches and not (branch and names_any(check.branches, [branch])):
            continue
        causes = whole.watched(check.after, created_only=check.on != EDIT and check.new)
        if whole.watched(check.needed) or (check.after and not causes):
            continue
        if check.on == EDIT:
            for change in changes if whole.may_break(compiled) else ():
                violations += inspector.violations(compiled, change)
        elif check.in_message:
            violations += inspector.violations_of_message(compiled, message)
        else:
            first = (causes or changes)[0]
            violations.append(FileViolation(compiled.owner, check, first.path, _first_new_line(first)))
    return Findings(violations, inspector.too_slow)


class _WholeDiff:
    """Rules most checks out with one search of all the changes, in place of one for each file."""

    def __init__(self, changes: Sequence[FileChange]) -> None:
        self._changes = changes
        self._paths = "\n".join(f"{change.path}\n{change.old_path}" for change in changes)

    def watched(self, paths: Sequence[str], created_only: Optional[bool] = False) -> list[FileChange]:
        if not self._may_hold(paths):
            return []
        return [change for change in self._changes if is_watched(change, paths, created_only)]

    def may_break(self, compiled: CompiledCheck) -> bool:
        check = compiled.check
        if check.paths and not self._may_hold(check.paths):
            return False
        if check.words and not any(comparable(word) in self._comparable for word in check.words):
            return False
        return reaches_far(check.pattern) or any(text in self._near_the_changes for text in compiled.literals)

    def _may_hold(self, globs: Sequence[str]) -> bool:
        """By the plain parts of each, up to its first bracket or escape."""
        plain = [re.split(r"[\[{\\]", glob)[0] for glob in globs if not glob.startswith("!")]
        return any(all(part in self._paths for part in re.split(r"[*?/.]", glob)) for glob in plain)

    @cached_property
    def _near_the_changes(self) -> str:
        return "\n".join(Text(change.after or "", change.before or "").near_the_change[1] for change in self._changes)

    @cached_property
    def _comparable(self) -> str:
        return comparable(self._near_the_changes)


def is_watched(change: FileChange, paths: Sequence[str], created_only: Optional[bool] = False) -> bool:
    if not paths:
        return False
    if created_only:
        return _creates(change, paths)
    return covers_path(paths, change.path) or (change.status == RENAMED and covers_path(paths, change.old_path))


def _creates(change: FileChange, paths: Sequence[str]) -> bool:
    """A file that only moves among these paths is not new."""
    if change.status == RENAMED:
        return covers_path(paths, change.path) and not covers_path(paths, change.old_path)
    return change.status == ADDED and covers_path(paths, change.path)


class Inspector:
    """Applies one check on edits to one changed file: its `paths`, `new`, `words`, `pattern` and `unless`."""

    def __init__(self, checklist: Checklist) -> None:
        self.too_slow: set[int] = set()
        self._checklist = checklist
        self._stopwatch = Stopwatch()
        self._text = cache(Text)

    def violations(self, compiled: CompiledCheck, change: FileChange) -> list[FileViolation]:
        """One for each line that breaks it, or one for the file."""
        check = compiled.check
        if not is_chosen(check, change):
            return []
        if not check.reads_text:
            path = change.path if covers_path(check.paths or ["*"], change.path) else change.old_path
            return [FileViolation(compiled.owner, check, path, _first_new_line(change))]
        is_a_lesson = LEARNINGS in change.path.split("/")  # which may name what it forbids
        if change.after is None or change.status == DELETED or change.after == change.before or is_a_lesson:
            return []
        lesson = self._checklist.lessons[compiled.owner]
        text = self._text(change.after, change.before or "").without_allowed_lines(lesson)
        return [FileViolation(compiled.owner, check, change.path, line) for line in self._lines(compiled, text)]

    def violations_of_message(self, compiled: CompiledCheck, message: Optional[str]) -> list[FileViolation]:
        lines = self._lines(compiled, Text(message.strip())) if message and message.strip() else []
        return [FileViolation(compiled.owner, compiled.check, "", line) for line in lines]

    def _lines(self, compiled: CompiledCheck, text: Text) -> list[int]:
        try:
            return _offending_lines(compiled.check, text) if text.meets(compiled, self._stopwatch) else []
        except TooSlow:
            self.too_slow.add(compiled.owner)
            return []


def is_chosen(check: Check, change: FileChange) -> bool:
    """By the check's `paths` and `new`."""
    paths = check.paths or ["*"]
    if check.new:
        return _creates(change, paths)
    if check.new is False and (change.status == ADDED or not covers_path(paths, change.old_path)):
        return False
    if check.reads_text:
        return not check.paths or covers_path(paths, change.path)
    return is_watched(change, paths)


def _offending_lines(check: Check, text: Text) -> list[int]:
    """The text is known to break the check, so its pattern has shown that it runs in time."""
    new = new_lines(text.before, text.text)
    if check.pattern:
        found = []
        line, position = 1, 0
        for match in re.finditer(check.pattern, text.text, re.MULTILINE):
            line += text.text.count("\n", position, match.start())
            position = match.start()
            spanned = range(line, line + match[0].rstrip("\n").count("\n") + 1)
            found += [number for number in spanned if number in new][:1]
    else:
        found = [number for number, line in new.items() if any(map(Text(line).gains_word, check.words))]
    return list(dict.fromkeys(found)) or [min(new, default=1)]


def _first_new_line(change: FileChange) -> int:
    return min(new_lines(change.before or "", change.after or ""), default=1)


def new_lines(before: str, after: str) -> dict[int, str]:
    """By number. A line that has only moved or been indented is not new."""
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
