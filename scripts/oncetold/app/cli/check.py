"""`check`: the project's checks on a diff, for git hooks and CI. It needs no client and changes nothing."""

from __future__ import annotations

import argparse
import os
import re
from typing import NamedTuple

from oncetold.app.cli.streams import print_json, print_lines, warn
from oncetold.checks import diffs
from oncetold.checks.changed_files import FileViolation, needs_a_session, violations_in
from oncetold.checks.compiling import compile_checks
from oncetold.checks.model import ASK, Checklist, Guarded
from oncetold.core.errors import Problem
from oncetold.core.git import ask_git, run_git
from oncetold.core.project import LEARNINGS, PERSONAL, Project
from oncetold.core.text import counted, one_line, read_text, with_newline
from oncetold.lessons.faults import missing_stores
from oncetold.lessons.indexing import guarded
from oncetold.lessons.library import Lesson, Library

ERROR, WARNING = "error", "warning"
_GIT_SECONDS = 120
_MAX_NAMED = 10
_SCISSORS = re.compile(r"^. -+ >8 -+$", re.MULTILINE)  # `git commit --verbose` puts the diff below it
_LESSON_FILE = re.compile(rf"{re.escape(LEARNINGS)}/(?!loops/|history/).*\.md")
_WILL_BE_SQUASHED = ("fixup! ", "squash! ", "amend! ")
_FULL_HISTORY = "in GitHub Actions, give actions/checkout `fetch-depth: 0`"


class Finding(NamedTuple):
    lesson: Guarded
    path: str  # of a file, or of what holds a commit's message
    line: int
    level: str
    is_in_the_project: bool
    unchanged: str  # the files, one of which had to change too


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
    branch = os.environ.get("GITHUB_HEAD_REF") or _git(root, "branch", "--show-current")
    is_merging = ask_git(root, "rev-parse", "--quiet", "--verify", "MERGE_HEAD") is not None

    messages = {}
    if args.base is not None:
        base = _merge_base(root, args.base)
        diff = diffs.between(root, base, seconds=_GIT_SECONDS)
        messages = _messages_since(root, base)
    else:
        diff = _not_committed(root, args.staged)
    if args.message is not None and not is_merging:  # git words a merge's message
        messages[args.message] = _message_in(root, args.message)

    violations, too_slow = violations_in(checklist, diff.changes, branch)
    if is_merging and args.base is None and violations:  # what the other branch brings is not this commit's doing
        theirs = violations_in(checklist, _not_committed(root, args.staged, "MERGE_HEAD").changes, branch)
        violations = [violation for violation in violations if violation in theirs.violations]
    findings = [_finding(checklist, violation) for violation in violations]
    for place, message in messages.items():
        if not message.startswith(_WILL_BE_SQUASHED):
            of_the_message = violations_in(checklist, [], branch, message)
            findings += [_finding(checklist, violation, place) for violation in of_the_message.violations]
            too_slow |= of_the_message.too_slow

    _warn_of_gaps(lessons, diff, [checklist.lessons[owner] for owner in too_slow])
    findings = sorted(set(findings), key=lambda finding: (finding.path, finding.line, finding.level, finding.lesson))
    skipped = [lesson.name for lesson in lessons if _is_skipped(lesson, branch)]
    notices = _notices_of_lessons(diff)
    if args.json:
        for notice in notices:
            warn(notice)
        print_json({"findings": list(map(_as_json, findings)), "skipped": skipped})
    elif os.environ.get("GITHUB_ACTIONS") == "true":
        annotations = [*map(_as_annotation, findings), *(f"::notice::{_escaped(notice)}" for notice in notices)]
        print_lines([*annotations, *_summary(findings, diff, lessons, skipped)])
    else:
        print_lines([*map(_as_line, findings), *notices, *_summary(findings, diff, lessons, skipped)])
    return int(any(finding.level == ERROR for finding in findings))


def _git(folder: str, *arguments: str, given: bytes = b"") -> str:
    return os.fsdecode(run_git(folder, *arguments, given=given, seconds=_GIT_SECONDS)).removesuffix("\n")


def _lessons_of(project: Project) -> list[Lesson]:
    """The project's own that have checks. Lessons that cannot be read must not pass for a clean result."""
    library = Library(project, partial=True)
    problems = [why for label, why in library.unread.items() if not label.startswith(PERSONAL)]
    problems += [fault.text for fault in missing_stores(project) if fault.fails_the_check]
    if problems:
        raise Problem(problems[0])
    return [one for one in library.in_force if not one.personal and (one.checks or one.stored_checks.problems)]


def _is_skipped(lesson: Lesson, branch: str) -> bool:
    """In whole or in part. A detached HEAD is on no branch that a check could name."""
    if lesson.stored_checks.problems:
        return True
    return any(needs_a_session(check) or (check.branches and not branch) for check in lesson.checks)


def _not_committed(root: str, is_staged: bool, since: str = "") -> diffs.Diff:
    if is_staged:
        return diffs.staged(root, since, seconds=_GIT_SECONDS)
    return diffs.uncommitted(root, since, seconds=_GIT_SECONDS)


def _merge_base(root: str, ref: str) -> str:
    if _git(root, "rev-parse", "--is-shallow-repository") == "true":
        cause = "this clone is shallow, so the branch's commits cannot be told"
        raise Problem(f"{cause}; run `git fetch --unshallow` or, {_FULL_HISTORY}")
    commit = ask_git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not commit:
        raise Problem(f"the base {ref!r} is no commit of this clone; fetch it or, {_FULL_HISTORY}")
    base = run_git(root, "merge-base", commit.decode().strip(), "HEAD", worst_status=1, seconds=_GIT_SECONDS)
    if not base:
        raise Problem(f"the base {ref!r} has no history in common with HEAD; name the branch that this one began at")
    return base.decode().strip()


def _messages_since(root: str, base: str) -> dict[str, str]:
    log = _git(root, "log", "-z", "--no-merges", "--format=commit %h%n%B", f"{base}..HEAD", "--")
    commits = (entry.partition("\n") for entry in log.split("\0") if entry)
    return {name: message for name, _, message in commits}


def _message_in(root: str, path: str) -> str:
    """As git will store it. Git tells its hooks that no editor was opened by naming `:`, and then keeps comments."""
    text = read_text(path)
    if text is None:
        raise Problem(f"there is no file {path!r}; give --message the file that holds the commit's message")
    text = _SCISSORS.split(with_newline(text))[0]
    options = [] if os.environ.get("GIT_EDITOR") == ":" else ["--strip-comments"]
    return _git(root, "stripspace", *options, given=os.fsencode(text))


def _finding(checklist: Checklist, violation: FileViolation, place: str = "") -> Finding:
    level = WARNING if violation.is_path_ban or violation.check.then == ASK else ERROR
    unchanged = " or ".join(path for path in violation.check.needed if not path.startswith("!"))
    lesson = checklist.lessons[violation.owner]
    return Finding(lesson, place or violation.path, violation.line, level, not place, unchanged)


def _warn_of_gaps(lessons: list[Lesson], diff: diffs.Diff, too_slow: list[Guarded]) -> None:
    for lesson in lessons:
        if lesson.stored_checks.problems:
            warn(f"a check of {lesson.name} cannot be read, so it was not applied; `oncetold doctor` says why")
    for slow in too_slow:
        warn(f"a pattern of {slow.name} ran for over a second, so it was not applied; simplify it")
    if diff.unread:
        limits = f"{diffs.MAX_FILE_BYTES // 2**20} MB a file and {diffs.MAX_DIFF_BYTES // 2**20} MB a diff"
        names = ", ".join(one_line(path) for path in diff.unread[:_MAX_NAMED])
        warn(f"the text of {counted(len(diff.unread), 'file')} was not looked at (the limits are {limits}): {names}")


def _notices_of_lessons(diff: diffs.Diff) -> list[str]:
    """The checks are the checkout's, so a change can take out the very one that it breaks."""
    paths = {path for change in diff.changes for path in (change.path, change.old_path)}
    names = ", ".join(sorted(filter(_LESSON_FILE.fullmatch, paths))[:_MAX_NAMED])
    if not names:
        return []
    return [one_line(f"This changes the lessons too ({names}), and was checked by them as they are now.", 1000)]


def _as_json(finding: Finding) -> dict[str, object]:
    return {"lesson": finding.lesson.name, "path": finding.path, "line": finding.line, "level": finding.level}


def _as_line(finding: Finding) -> str:
    lesson = finding.lesson
    line = f"{finding.path}:{finding.line}: {finding.level}: {lesson.name}: {lesson.summary}"
    if finding.unchanged:
        line += f" ({finding.unchanged} has not changed)"
    return one_line(line + lesson.advice())


def _as_annotation(finding: Finding) -> str:
    properties = {"title": f"oncetold {finding.lesson.name}"}
    if finding.is_in_the_project:
        properties = {"file": finding.path, "line": str(finding.line), **properties}
    listed = ",".join(f"{name}={_escaped(value, also=':,')}" for name, value in properties.items())
    return f"::{finding.level} {listed}::{_escaped(_as_line(finding))}"


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", text)


def _summary(findings: list[Finding], diff: diffs.Diff, lessons: list[Lesson], skipped: list[str]) -> list[str]:
    if not lessons:
        return ["This project's lessons have no checks."]
    levels = [finding.level for finding in findings]
    counts = f"{counted(levels.count(ERROR), ERROR)} and {counted(levels.count(WARNING), WARNING)}"
    lines = [f"{counts} in {counted(len(diff.changes), 'changed file')}."]
    if skipped:
        lines.append(f"Skipped checks of {counted(len(skipped), 'lesson')}, which need an agent's session or a branch.")
    return lines
