"""Applies the checks on edits, at a commit or the end of a turn, to what the agent's calls did and did not show."""

# Annotations are not postponed here: each commit and stop imports this, and NamedTuple would compile each one.

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from oncetold.checks.agent_changes import AgentChanges, ChangedFile, Share
from oncetold.checks.authorship import EDITOR, Call
from oncetold.checks.changed_files import Inspector, is_chosen, is_path_ban, is_watched, new_lines
from oncetold.checks.conditions import Past, key_of_committed, key_of_postponed
from oncetold.checks.diffs import FileChange
from oncetold.checks.evaluation import Violation
from oncetold.checks.ledger import MARKER, NEVER, TURN_ENDED, Fact, key_of_approval
from oncetold.checks.matching import marks_for, names_any
from oncetold.checks.model import AFTER, CHANGED, COMMAND, EDIT, STOP, Check, Checklist, CompiledCheck, Guarded
from oncetold.checks.steps import ANY_SHELL, Step

_STEPS_OF_A_CALL = 10**6  # in nanoseconds: facts that are closer than this are of one call


class Finding(NamedTuple):
    """All that one check finds."""

    owner: int
    then: str
    places: list[tuple[str, int]]  # each a path and a line
    calls: set[str]  # the tags of those that wrote there
    is_a_marker: bool = False  # the agent has excused a line, unasked


class Case(NamedTuple):
    """A check with `judge` whose other fields hold, and the agent's changes that it is about."""

    lesson: Guarded
    check: Check
    changes: list[FileChange]


def case_of(violation: Violation, checklist: Checklist, turn_began: int) -> Case:
    """For a check that is not on edits."""
    check, step = violation.check, violation.step
    changes = step.changes
    found = [file.by(file.shares) for file in _in_scope(changes, step, turn_began)] if changes else []
    chosen = [change for change in found if not check.after or is_watched(change, check.after, check.new)]
    return Case(checklist.lessons[violation.owner], check, chosen)


def _in_scope(changes: AgentChanges, step: Step, turn_began: int) -> list[ChangedFile]:
    """The end of a turn answers for that turn. Anything else answers for all that is still there."""
    if step.kind != STOP:
        return changes.files
    return _narrowed(changes.files, lambda call: call.session == changes.session and call.end > turn_began)


def _narrowed(files: list[ChangedFile], counts: Callable[[Call], bool]) -> list[ChangedFile]:
    narrowed = (file._replace(shares=[share for share in file.shares if counts(share.call)]) for file in files)
    return [file for file in narrowed if file.shares]


class DiskEvaluator:
    """`step` is the commit or the stop. `is_allowed` takes a lesson's position, an edit and its author's session."""

    def __init__(
        self, checklist: Checklist, changes: AgentChanges, step: Step, is_allowed: Callable[[int, Step, str], bool]
    ) -> None:
        self.findings: list[Finding] = []
        self.edit_cases: list[Case] = []
        self._checklist = checklist
        self._changes = changes
        self._step = step
        self._is_allowed = is_allowed
        self._ledger_of = cache(changes.ledger_of)
        self._inspector = Inspector(checklist)
        self.too_slow = self._inspector.too_slow
        in_scope = _in_scope(changes, step, changes.ledger.last(TURN_ENDED))
        self._files = [file for file in in_scope if not self._is_edited_first(file)]
        self.has_changed_files = bool(self._files)
        self._by_programs = _narrowed(self._files, lambda call: call.means != EDITOR)
        for compiled in checklist.checks_on(EDIT):
            self._apply(compiled)
            if compiled.check.reads_text:
                self._find_markers(compiled)

    def owed_by_commits(self) -> Iterator[Violation]:
        """What a call writes cannot be seen before it, and so not before a commit that is part of it."""
        if self._changes.committed_until == NEVER:
            return
        past = Past(self._checklist, self._changes.ledger)
        calls = {share.call.tag for file in self._files for share in file.shares}
        for compiled in self._checklist.checks_on(COMMAND, "git"):
            check, owner = compiled.check, compiled.owner
            if not (check.need and check.commands) or check.judge:
                continue
            at_the_stop = compiled._replace(check=check._replace(on=STOP, commands=()))
            is_owed = self._was_postponed_in_vain(compiled) or (
                self._was_committed_unseen(compiled) and past.holds(at_the_stop, self._step)
            )
            if not is_owed or any(self._is_approved(owner, tag, COMMAND) for tag in calls):
                continue
            if self._is_on_its_branch(check) and not self._is_allowed(owner, self._step, ""):
                yield Violation(check, owner, self._step, past.why_no_run_counts(at_the_stop, self._step))

    def _was_postponed_in_vain(self, compiled: CompiledCheck) -> bool:
        ledger, check = self._changes.ledger, compiled.check
        if check.need != CHANGED or ledger.last(key_of_postponed(compiled.keys[CHANGED])) <= ledger.last(TURN_ENDED):
            return False
        return not any(is_watched(file.change, check.needed) for file in self._changes.files)

    def _was_committed_unseen(self, compiled: CompiledCheck) -> bool:
        if not compiled.check.after or compiled.check.reads_text:
            return False
        edited, _ = self._changes.last_edit(self._checklist.watch(compiled.keys[AFTER]), with_earlier_sessions=False)
        return 0 <= self._changes.ledger.last(compiled.keys[COMMAND]) - edited < _STEPS_OF_A_CALL

    def facts_to_keep(self) -> list[Fact]:
        """At the end of a turn. Its commits will not be looked at again, but a later push still follows their edits."""
        facts = list(self._changes.head_seen)
        for watch in self._checklist.watches_on(EDIT) if self._changes.committed_until > NEVER else ():
            edited, _ = self._changes.last_edit(watch, with_earlier_sessions=False)
            if NEVER < edited <= self._changes.committed_until:
                facts.append(Fact(key_of_committed(watch.key), at=edited))
        return facts

    def _is_edited_first(self, file: ChangedFile) -> bool:
        """By the call that commits, so what will be committed cannot be known. The end of the turn will show."""
        path = os.path.normpath(os.path.join(self._changes.root, file.change.path))
        return bool(self._step.earlier_edits_of(path))

    def _apply(self, compiled: CompiledCheck) -> None:
        """What an editing tool wrote was evaluated before it ran, except by a check with `judge`."""
        check = compiled.check
        finding = Finding(compiled.owner, check.then, [], set())
        changes = []
        for file in self._files if check.judge else self._by_programs:
            if not (is_chosen(check, file.change) and self._inspector.violations(compiled, file.by(file.shares))):
                continue
            shares = [share for share in file.shares if self._counts(compiled, file, share)]
            if shares and (violations := self._inspector.violations(compiled, file.by(shares))):
                finding.places.extend((violation.path, violation.line) for violation in violations)
                finding.calls.update(share.call.tag for share in shares)
                changes.append(file.by(shares))
        if not changes or not self._is_on_its_branch(check):
            return
        if check.judge:
            self.edit_cases.append(Case(self._checklist.lessons[compiled.owner], check, changes))
        else:
            self.findings.append(finding)

    def _counts(self, compiled: CompiledCheck, file: ChangedFile, share: Share) -> bool:
        """What the check asks of the session, it asks as of the call that wrote."""
        check, call = compiled.check, share.call
        tools = [call.tool] if call.means == EDITOR or call.tool.startswith("mcp__") else [call.tool, ANY_SHELL]
        edit = Step(EDIT, tools, os.path.join(self._changes.root, file.change.path), self._step.workspace)
        if (is_path_ban(check) and not share.is_typed) or (check.tools and not names_any(check.tools, tools)):
            return False
        if self._is_approved(compiled.owner, call.tag, EDIT, call.session):
            return False
        if self._is_allowed(compiled.owner, edit, call.session):
            return False
        if check.need == CHANGED and any(is_watched(other.change, check.needed) for other in self._changes.files):
            return False
        past = Past(self._checklist, self._changes.ledger_of(call.session, until=call.end))
        return bool(past.holds(compiled, edit, asks_git=False))

    def _find_markers(self, compiled: CompiledCheck) -> None:
        owner = compiled.owner
        lesson = self._checklist.lessons[owner]
        finding = Finding(owner, "", [], set(), is_a_marker=True)
        for file in self._by_programs:
            may_hold_one = "oncetold:" in (file.change.after or "") and is_chosen(compiled.check, file.change)
            for share in file.shares if may_hold_one else ():
                gains_one = _marks_in(share.added.elements(), lesson) > _marks_in(share.removed.elements(), lesson)
                if gains_one and not self._is_approved(owner, share.call.tag, MARKER, share.call.session):
                    change = file.by([share])
                    lines = new_lines(change.before or "", change.after or "")
                    finding.places.extend((change.path, at) for at, line in lines.items() if marks_for(lesson, line))
                    finding.calls.add(share.call.tag)
        if finding.places:
            self.findings.append(finding)

    def _is_approved(self, owner: int, tag: str, kind: str, author: str = "") -> bool:
        key = key_of_approval(self._checklist.lessons[owner].identity, tag, kind)
        ledgers = [self._changes.ledger, self._ledger_of(author or self._changes.session)]
        return any(ledger.last(key) > NEVER for ledger in ledgers)

    def _is_on_its_branch(self, check: Check) -> bool:
        if not check.branches:
            return True
        branch = self._step.workspace.branch_at(self._changes.root)
        return branch is not None and names_any(check.branches, [branch])


def _marks_in(lines: Iterable[str], lesson: Guarded) -> int:
    return marks_for(lesson, "\n".join(lines))
