"""`check`: the project's checks on a diff, for git hooks and CI. It needs no client and changes nothing."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.checks.compiling import checklist_of, compile_checks
from oncetold.checks.diffs import MAX_DIFF_BYTES, Differ, FileChange, Inspector, Line
from oncetold.checks.matching import Text, covers_path, is_listed, names_any, reaches_far
from oncetold.checks.model import ASK, CHANGED, COMMAND, EDIT, REMIND, Check, Checklist, CompiledCheck, Guarded
from oncetold.checks.shell.parser import commands_in
from oncetold.core import git
from oncetold.core.errors import Problem
from oncetold.core.project import LEARNINGS, PERSONAL, Project
from oncetold.core.text import MAX_TEXT_BYTES, comparable, counted, one_line, read_text, with_newline
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.indexing import guarded
from oncetold.lessons.library import Lesson, Library

ERROR, WARNING = "error", "warning"
_GIT_SECONDS = 120
_MAX_NAMED = 10
_SCISSORS = r"(?m)^. -+ >8 -+$"  # `git commit --verbose` puts the diff below it
_LESSON_FILE = rf"{re.escape(LEARNINGS)}/(?!loops/|history/).*\.md"
_WILL_BE_SQUASHED = ("fixup! ", "squash! ", "amend! ")
_FULL_HISTORY = "in GitHub Actions, give actions/checkout `fetch-depth: 0`"

_git = partial(git.git_text, seconds=_GIT_SECONDS)


class Finding(NamedTuple):
    path: str  # of a file, or of what holds a commit's message
    line: int
    level: str
    lesson: Guarded
    needed: str  # the files of which one had to change too
    is_in_a_message: bool

    def as_json(self) -> dict[str, object]:
        return {"lesson": self.lesson.name, "path": self.path, "line": self.line, "level": self.level}

    def as_line(self) -> str:
        line = f"{self.path}:{self.line}: {self.level}: {self.lesson.name}: {self.lesson.summary}"
        if self.needed:
            line += f" ({self.needed} has not changed)"
        return one_line(line + self.lesson.advice())

    def as_annotation(self) -> str:
        properties = "title=" + _escaped(f"oncetold {self.lesson.name}", also=":,")
        if not self.is_in_a_message:
            properties = f"file={_escaped(self.path, also=':,')},line={self.line},{properties}"
        return f"::{self.level} {properties}::{_escaped(self.as_line())}"


def configure_check(parser: argparse.ArgumentParser) -> None:
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--staged", action="store_true", help="check the index, not the working tree")
    view.add_argument("--base", metavar="REF", help="check the commits since the merge base with REF")
    parser.add_argument("--message", metavar="FILE", help="check the commit message in FILE too")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run_check(args: argparse.Namespace) -> int:
    root = os.path.realpath(_git(os.getcwd(), "rev-parse", "--show-toplevel"))
    lessons = _lessons_of(Project(root))
    checklist = Checklist(compile_checks((guarded(lesson), lesson.checks) for lesson in lessons))
    checker = Checker(checklist, os.environ.get("GITHUB_HEAD_REF") or _git(root, "branch", "--show-current"))
    is_merging = git.commit_of(root, "MERGE_HEAD")

    differ = Differ(root, _GIT_SECONDS)
    messages = {}  # by the name of what holds each
    if args.base is None:
        changes = _not_committed(differ, args.staged)
    else:
        base = _merge_base(root, args.base)
        changes = differ.between(base, "HEAD")
        messages = _messages_since(root, base)
    if args.message is not None and not is_merging:  # git words a merge's message
        messages[args.message] = _message_in(root, args.message)

    found = set(checker.findings_in(changes))
    if found and is_merging and args.base is None:  # what the other branch brings is not this commit's doing
        found &= set(checker.findings_in(_not_committed(Differ(root, _GIT_SECONDS), args.staged, "MERGE_HEAD")))
    for place, message in messages.items():
        found.update(checker.findings_in_message(place, message))

    _warn_of_gaps(lessons, [checklist.lessons[owner] for owner in checker.inspector.too_slow], differ.unread)
    skipped = [lesson.name for lesson in lessons if _is_skipped(lesson, checker.branch)]
    notices = _notices_of_lessons(changes)
    findings = sorted(found)
    if args.json:
        for notice in notices:
            warn(notice)
        print_json({"findings": [finding.as_json() for finding in findings], "skipped": skipped})
    else:
        print_lines(_lines_of(findings, notices) + _summary(findings, changes, lessons, skipped))
    return int(any(finding.level == ERROR for finding in findings))


def needs_a_session(check: Check) -> bool:
    """Whether a diff and a message are too little to apply the check. A reminder needs an agent."""
    if check.asked or check.judge or check.tools or check.then == REMIND or check.need not in ("", CHANGED):
        return True
    if check.on == EDIT:
        return False
    if check.on != COMMAND or (check.paths and not covers_path(check.paths, "")):
        return True
    commands = checklist_of([check]).all_checks()[0].commands
    if commands and not is_listed(commands, commands_in("git commit -m x")[0]):
        return True
    return not check.in_message and (check.reads_text or not check.need)


class Checker:
    """Applies those checks that need no session and that hold on this branch."""

    def __init__(self, checklist: Checklist, branch: str) -> None:
        self.branch = branch
        self.inspector = Inspector(checklist)
        self._lessons = checklist.lessons
        self._checks = []
        for compiled in checklist.all_checks():
            branches = compiled.check.branches
            if not needs_a_session(compiled.check) and (not branches or (branch and names_any(branches, [branch]))):
                self._checks.append(compiled)

    def findings_in(self, changes: Sequence[FileChange]) -> Iterator[Finding]:
        whole = _WholeDiff(changes)
        for compiled in self._checks:
            check = compiled.check
            created_only = check.on != EDIT and check.new
            causes = whole.touching(check.after, created_only) if check.after else changes
            if check.in_message or not causes or whole.touching(check.needed):
                continue
            if check.on != EDIT:
                yield self._finding(compiled, Line(causes[0].path, causes[0].first_new_line))
            elif whole.may_break(compiled):
                lines = (line for change in changes for line in self.inspector.broken_lines(compiled, change))
                yield from (self._finding(compiled, line) for line in lines)

    def findings_in_message(self, place: str, message: str) -> Iterator[Finding]:
        if not message.strip() or message.startswith(_WILL_BE_SQUASHED):
            return
        for compiled in self._checks:
            if compiled.check.in_message and not compiled.check.after:
                for number in self.inspector.numbers_in(compiled, Text(message.strip())):
                    yield self._finding(compiled, Line(place, number))

    def _finding(self, compiled: CompiledCheck, line: Line) -> Finding:
        check = compiled.check
        level = WARNING if check.is_path_ban or check.then == ASK else ERROR
        needed = " or ".join(path for path in check.needed if not path.startswith("!"))
        return Finding(line.path, line.number, level, self._lessons[compiled.owner], needed, check.in_message)


class _WholeDiff:
    """Rules most checks out with one search of all the changes, in place of one for each file."""

    def __init__(self, changes: Sequence[FileChange]) -> None:
        self._changes = changes
        self._paths = "\n".join(f"{change.path}\n{change.old_path}" for change in changes)

    def touching(self, paths: Sequence[str], created_only: bool | None = False) -> list[FileChange]:
        if not self._may_hold(paths):
            return []
        return [change for change in self._changes if change.touches(paths, created_only)]

    def may_break(self, compiled: CompiledCheck) -> bool:
        check = compiled.check
        if check.paths and not self._may_hold(check.paths):
            return False
        if check.words and not any(comparable(word) in self._comparable for word in check.words):
            return False
        return reaches_far(check.pattern) or any(text in self._near_the_changes for text in compiled.literals)

    def _may_hold(self, globs: Sequence[str]) -> bool:
        """Goes by the plain parts of each glob, up to its first bracket or escape."""
        plain = [re.split(r"[\[{\\]", glob)[0] for glob in globs if not glob.startswith("!")]
        return any(all(part in self._paths for part in re.split(r"[*?/.]", glob)) for glob in plain)

    @cached_property
    def _near_the_changes(self) -> str:
        return "\n".join(Text(change.after or "", change.before or "").near_the_change[1] for change in self._changes)

    @cached_property
    def _comparable(self) -> str:
        return comparable(self._near_the_changes)


def _lessons_of(project: Project) -> list[Lesson]:
    """The project's lessons with checks. Raises if any is unreadable, which is no clean result."""
    library = Library(project, partial=True)
    problems = [why for label, why in library.unread.items() if not label.startswith(PERSONAL)]
    problems += [fault.text for fault in missing_stores(project) if fault.fails_the_check]
    if problems:
        raise Problem(problems[0])
    return [one for one in library.in_force if not one.personal and (one.checks or one.stored_checks.problems)]


def _is_skipped(lesson: Lesson, branch: str) -> bool:
    """Whether any of its checks is skipped. A detached HEAD is on no branch."""
    if lesson.stored_checks.problems:
        return True
    return any(needs_a_session(check) or (check.branches and not branch) for check in lesson.checks)


def _not_committed(differ: Differ, is_staged: bool, since: str = "") -> list[FileChange]:
    """The index or the working tree against `since`, or against HEAD if that is empty."""
    if not is_staged:
        return differ.uncommitted(since)
    return differ.between("--cached", since) if since else differ.between("--cached")


def _merge_base(root: str, ref: str) -> str:
    if _git(root, "rev-parse", "--is-shallow-repository") == "true":
        cause = "this clone is shallow, so the branch's commits cannot be told"
        raise Problem(f"{cause}; run `git fetch --unshallow` or, {_FULL_HISTORY}")
    commit = git.commit_of(root, ref)
    if not commit:
        raise Problem(f"the base {ref!r} is no commit of this clone; fetch it or, {_FULL_HISTORY}")
    base = _git(root, "merge-base", commit, "HEAD", worst_status=1)
    if not base:
        raise Problem(f"the base {ref!r} has no history in common with HEAD; name the branch that this one began at")
    return base


def _messages_since(root: str, base: str) -> dict[str, str]:
    log = _git(root, "log", "-z", "--no-merges", "--format=commit %h%n%B", f"{base}..HEAD", "--")
    commits = (entry.partition("\n") for entry in log.split("\0") if entry)
    return {name: message for name, _, message in commits}


def _message_in(root: str, path: str) -> str:
    """The message as git will store it. Comments stay if no editor was opened (GIT_EDITOR=:)."""
    text = read_text(path)
    if text is None:
        raise Problem(f"there is no file {path!r}; give --message the file that holds the commit's message")
    text = re.split(_SCISSORS, with_newline(text))[0]
    options = [] if os.environ.get("GIT_EDITOR") == ":" else ["--strip-comments"]
    return _git(root, "stripspace", *options, given=os.fsencode(text))


def _warn_of_gaps(lessons: list[Lesson], too_slow: list[Guarded], unread: set[str]) -> None:
    for lesson in lessons:
        if lesson.stored_checks.problems:
            warn(f"a check of {lesson.name} cannot be read, so it was not applied; `oncetold doctor` says why")
    for slow in too_slow:
        warn(f"a pattern of {slow.name} ran for over a second, so it was not applied; simplify it")
    if unread:
        limits = f"{MAX_TEXT_BYTES >> 20} MB a file and {MAX_DIFF_BYTES >> 20} MB a diff"
        names = ", ".join(one_line(path) for path in sorted(unread)[:_MAX_NAMED])
        warn(f"the text of {counted(len(unread), 'file')} was not looked at (the limits are {limits}): {names}")


def _notices_of_lessons(changes: list[FileChange]) -> list[str]:
    """Says if the lessons change too, since a change can remove the very check that it breaks."""
    paths = {path for change in changes for path in (change.path, change.old_path)}
    names = ", ".join(sorted(path for path in paths if re.fullmatch(_LESSON_FILE, path))[:_MAX_NAMED])
    if not names:
        return []
    return [one_line(f"This changes the lessons too ({names}), and was checked by them as they are now.", 1000)]


def _lines_of(findings: list[Finding], notices: list[str]) -> list[str]:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        return [*map(Finding.as_annotation, findings), *(f"::notice::{_escaped(line)}" for line in notices)]
    return [*map(Finding.as_line, findings), *notices]


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", text)


def _summary(
    findings: list[Finding], changes: list[FileChange], lessons: list[Lesson], skipped: list[str]
) -> list[str]:
    if not lessons:
        return ["This project's lessons have no checks."]
    levels = [finding.level for finding in findings]
    counts = f"{counted(levels.count(ERROR), ERROR)} and {counted(levels.count(WARNING), WARNING)}"
    lines = [f"{counts} in {counted(len(changes), 'changed file')}."]
    if skipped:
        lines.append(f"Skipped checks of {counted(len(skipped), 'lesson')}, which need an agent's session or a branch.")
    return lines
