"""Applies the checks to the agent's changes on disk, and gathers those for the reviewer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.objections import Objection, approvals, first_few, objection_to, objection_to_a_marker
from oncetold.checks.agent_changes import AgentChanges, Case, ChangedFile, Share
from oncetold.checks.call_log import EDITOR, Call
from oncetold.checks.conditions import Past, key_of_committed, key_of_postponed
from oncetold.checks.diffs import FileChange, Inspector, Line, new_lines, status_of
from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.ledger import MARKER, NEVER, TURN_ENDED, WROTE, Fact, key_of, key_of_approval
from oncetold.checks.matching import marks_for, names_any
from oncetold.checks.model import AFTER, CHANGED, COMMAND, DENY, EDIT, STOP, Check, CompiledCheck
from oncetold.checks.steps import ANY_SHELL, Step
from oncetold.checks.workspace import Disk
from oncetold.core import files, jsondata, places
from oncetold.core.git import GitError
from oncetold.core.ids import digest
from oncetold.core.project import is_repository

_STEPS_OF_A_CALL = 10**6  # in nanoseconds: facts that are closer than this are of one call
_MAX_LINES_NAMED = 5

IsAllowed = Callable[[int, Step, str], bool]  # takes a lesson's position, a step and its author's session


class Inspection:
    """Inspects the disk at `step`, a commit or a stop. Adds facts for the ledger to `result`."""

    def __init__(self, event: Event, disk: Disk, result: Result, step: Step | None, is_allowed: IsAllowed) -> None:
        self._event = event
        self._disk = disk
        self._result = result
        self._is_allowed = is_allowed
        self._is_a_stop = event.input.name == "Stop"
        self._turn_began = event.ledger.last(TURN_ENDED)
        self._inspector = Inspector(event.checklist)
        steps = [step] if step else []
        if step and self._is_a_stop:  # it also answers for each worktree where a call of this turn could write
            calls = takewhile(lambda entry: entry.at > self._turn_began, event.ledger.entries(WROTE))
            steps += [Step(STOP, [], root, disk) for root in disk.other_checkouts({call.subject for call in calls})]
        self._checkouts = []
        for one in steps:
            if changes := one.changes:
                self._checkouts.append(Checkout(event, one, changes, self._inspector, is_allowed))
        self.objections = [objection for checkout in self._checkouts for objection in checkout.objections]
        result.facts += [fact for checkout in self._checkouts for fact in checkout.facts]
        result.too_slow |= self._inspector.too_slow

    def ask_the_questions(self) -> None:
        """Has `judge` questions answered, unless another check has denied the call."""
        event = self._event
        if event.reply.decision == DENY and not self._is_a_stop:
            return
        cases = list(map(self._case_of, self._result.to_judge))
        cases += [case for checkout in self._checkouts for case in checkout.cases]
        if not is_repository(event.project.root):
            cases += self._cases_without_git()
        if cases or (self._is_a_stop and event.session.get("sent_back_for")):
            from oncetold.app.hooks.reviewing import review

            review(event, self._disk, cases, any(checkout.changed for checkout in self._checkouts))

    def _case_of(self, violation: Violation) -> Case:
        """The case for a check that is not on edits: all changes, or those that `after` names."""
        check, step = violation.check, violation.step
        changed = _in_scope(step, step.changes, self._turn_began) if step.changes else []
        chosen = [file.by(file.shares) for file in changed]
        if check.after:
            chosen = [change for change in chosen if change.touches(check.after, check.new)]
        return Case(self._event.checklist.lessons[violation.owner], check, chosen)

    def _cases_without_git(self) -> Iterator[Case]:
        """Without git, keeps each file's text before its first edit, and compares at the stop."""
        checklist = self._event.checklist
        questions = [one for one in checklist.checks_on(EDIT) if one.check.judge and not one.check.branches]
        folder = places.outbox(self._event.session_id, "originals")  # which goes with the session
        if not self._is_a_stop:
            for step in self._result.steps:
                is_a_file = step.kind == EDIT and step.is_inside and not step.is_folder
                if is_a_file and any(step.is_among(one.check.paths or ["*"]) for one in questions):
                    _keep_original(folder, step)
            return
        edits = list(_take_edits(folder, self._disk))
        past = Past(checklist, self._event.ledger)
        for compiled in questions:
            check = compiled.check
            chosen = [
                change
                for step, change in edits
                if not check.tools or names_any(check.tools, step.tools)
                if self._inspector.broken_lines(compiled, change) and past.holds(compiled, step)
                if not self._is_allowed(compiled.owner, step, "")
            ]
            if chosen:
                yield Case(checklist.lessons[compiled.owner], check, chosen)


class Checkout:
    """What the checks find in one repository or worktree, at `step`: a commit or a stop."""

    def __init__(
        self, event: Event, step: Step, changes: AgentChanges, inspector: Inspector, is_allowed: IsAllowed
    ) -> None:
        self.objections: list[Objection] = []
        self.cases: list[Case] = []
        self.facts: list[Fact] = []
        self._checklist = event.checklist
        self._step = step
        self._changes = changes
        self._inspector = inspector
        self._is_allowed = is_allowed
        self._turn_began = event.ledger.last(TURN_ENDED)
        # If the call that commits edits a file first, what it commits is unknown. The stop will show.
        in_scope = _in_scope(step, changes, self._turn_began)
        self.changed = [file for file in in_scope if not step.earlier_edits_of(changes.full_path(file.change.path))]

        if step.kind == STOP:
            self.facts.append(Fact(key_of(changes.root, changes.head)))
            if changes.committed_until > NEVER:
                self.facts += self._committed_edits()
                self.objections += [objection_to(event, violation) for violation in self._owed_by_commits()]
        unseen = _unseen(self.changed)
        staged = []
        if step.commits_the_index():
            with suppress(GitError):
                staged = _unseen(changes.only_staged())
        for compiled in event.checklist.checks_on(EDIT):
            if compiled.check.judge:
                self._apply(compiled, self.changed)
            elif not self._apply(compiled, unseen):
                self._apply(compiled, staged, "still staged: ")
            if compiled.check.reads_text or compiled.check.judge:
                self._find_markers(compiled, unseen)

    def _apply(self, compiled: CompiledCheck, changed: list[ChangedFile], label: str = "") -> bool:
        """Adds the check's objection or case, and says whether it has one."""
        check, lesson = compiled.check, self._checklist.lessons[compiled.owner]
        lines, tags, breaking = [], [], []
        for file in changed:
            if not (file.change.is_chosen_by(check) and self._inspector.broken_lines(compiled, file.by(file.shares))):
                continue
            shares = [share for share in file.shares if self._counts(compiled, file, share)]
            if shares and (broken := self._inspector.broken_lines(compiled, file.by(shares))):
                lines += broken
                tags += [share.call.tag for share in shares]
                breaking.append(file.by(shares))
        if not (lines and self._is_on_its_branch(check)):
            return False
        if check.judge:
            self.cases.append(Case(lesson, check, breaking))
        else:
            approved = approvals(lesson, tags, EDIT)
            self.objections.append(Objection(lesson, check.then, label + _named(lines), approvals=approved))
        return True

    def _counts(self, compiled: CompiledCheck, file: ChangedFile, share: Share) -> bool:
        """Whether the rest of the check held for the call that wrote, as things stood then."""
        check, owner, call = compiled.check, compiled.owner, share.call
        is_a_shell = call.means != EDITOR and not call.tool.startswith("mcp__")
        tools = [call.tool, ANY_SHELL] if is_a_shell else [call.tool]
        edit = Step(EDIT, tools, self._changes.full_path(file.change.path), self._step.workspace)
        if check.is_path_ban and not share.is_typed:
            return False
        if check.tools and not names_any(check.tools, tools):
            return False
        if self._is_approved(owner, call, EDIT) or self._is_allowed(owner, edit, call.session):
            return False
        if check.need == CHANGED and self._has_the_needed_change(check):
            return False
        past = Past(self._checklist, self._changes.ledger_of(call.session, until=call.end))
        return bool(past.holds(compiled, edit, asks_git=False))

    def _find_markers(self, compiled: CompiledCheck, changed: list[ChangedFile]) -> None:
        """Objects to each `oncetold: allow` that a call added without the user's approval."""
        lesson = self._checklist.lessons[compiled.owner]
        lines, tags = [], []
        for file in changed:
            if "oncetold:" not in (file.change.after or "") or not file.change.is_chosen_by(compiled.check):
                continue
            for share in file.shares:
                added, removed = ("\n".join(side.elements()) for side in (share.added, share.removed))
                adds_one = marks_for(lesson, added) > marks_for(lesson, removed)
                if adds_one and not self._is_approved(compiled.owner, share.call, MARKER):
                    change = file.by([share])
                    new = new_lines(change.before or "", change.after or "")
                    lines += [Line(change.path, at) for at in new if marks_for(lesson, new[at])]
                    tags.append(share.call.tag)
        if lines:
            self.objections.append(objection_to_a_marker(lesson, _named(lines), tags))

    def _owed_by_commits(self) -> Iterator[Violation]:
        """Finds the checks on commits that could not see what the committing call itself wrote."""
        past, stop = Past(self._checklist, self._changes.ledger), self._step
        calls = [share.call for file in self.changed for share in file.shares]
        for compiled in self._checklist.checks_on(COMMAND, "git"):
            check, owner = compiled.check, compiled.owner
            if not (check.need and check.commands) or check.judge:
                continue
            at_the_stop = compiled._replace(check=check._replace(on=STOP, commands=()))
            is_owed = self._was_postponed_in_vain(compiled) or (
                self._was_committed_unseen(compiled) and past.holds(at_the_stop, stop)
            )
            if not is_owed or any(self._is_approved(owner, call, COMMAND) for call in calls):
                continue
            if check.need == CHANGED and stop.workspace.last_commit_touches(self._changes.root, check.needed):
                continue  # as after an amendment
            if self._is_on_its_branch(check) and not self._is_allowed(owner, stop, ""):
                yield Violation(check, owner, stop, past.last_run(at_the_stop, stop))

    def _was_postponed_in_vain(self, compiled: CompiledCheck) -> bool:
        """Whether a commit passed on the chance that its call made the needed change, in vain."""
        if compiled.check.need != CHANGED:
            return False
        postponed = self._changes.ledger.last(key_of_postponed(compiled.keys[CHANGED]))
        return postponed > self._turn_began and not self._has_the_needed_change(compiled.check)

    def _was_committed_unseen(self, compiled: CompiledCheck) -> bool:
        """Whether the last edit that `after` names was made by the call that committed it."""
        if not compiled.check.after or compiled.check.reads_text:
            return False
        watch = self._checklist.watch(compiled.keys[AFTER])
        edited, _ = self._changes.last_edit(watch, with_earlier_sessions=False)
        return 0 <= self._changes.ledger.last(compiled.keys[COMMAND]) - edited < _STEPS_OF_A_CALL

    def _committed_edits(self) -> Iterator[Fact]:
        """Facts for the edits that this turn committed, which a check on a push still needs."""
        for watch in self._checklist.watches_on(EDIT):
            edited, _ = self._changes.last_edit(watch, with_earlier_sessions=False)
            if NEVER < edited <= self._changes.committed_until:
                yield Fact(key_of_committed(watch.key), at=edited)

    def _has_the_needed_change(self, check: Check) -> bool:
        return any(file.change.touches(check.needed) for file in self._changes.files)

    def _is_approved(self, owner: int, call: Call, kind: str) -> bool:
        key = key_of_approval(self._checklist.lessons[owner].identity, call.tag, kind)
        ledgers = (self._changes.ledger, self._changes.ledger_of(call.session))
        return any(ledger.last(key) > NEVER for ledger in ledgers)

    def _is_on_its_branch(self, check: Check) -> bool:
        if not check.branches:
            return True
        branch = self._step.workspace.branch_at(self._changes.root)
        return branch is not None and names_any(check.branches, [branch])


def _in_scope(step: Step, changes: AgentChanges, turn_began: int) -> list[ChangedFile]:
    """A stop covers this turn's changes. Any other step covers all that are still there."""
    if step.kind != STOP:
        return changes.files
    return _narrowed(changes.files, lambda call: call.session == changes.session and call.end > turn_began)


def _keep_original(folder: str, edit: Step) -> None:
    """Keeps a file's text from before the turn's first edit of it."""
    kept = os.path.join(folder, digest(edit.path))
    if not os.path.exists(kept):
        original = [edit.path, list(edit.tools), edit.workspace.exists(edit.path), edit.workspace.text_of(edit.path)]
        files.write_private(kept, jsondata.dumps(original).encode())


def _take_edits(folder: str, disk: Disk) -> Iterator[tuple[Step, FileChange]]:
    for name in files.names_in(folder):
        path, tools, existed, before = jsondata.loads(files.read(os.path.join(folder, name)) or b"")
        files.remove(os.path.join(folder, name))
        step, exists, after = Step(EDIT, tools, path, disk), disk.exists(path), disk.text_of(path)
        if (existed, before) != (exists, after):
            yield step, FileChange(step.name, step.name, status_of(existed, exists), before, after)


def _unseen(changed: list[ChangedFile]) -> list[ChangedFile]:
    """Leaves out the edits of editing tools, which were checked beforehand."""
    return _narrowed(changed, lambda call: call.means != EDITOR)


def _narrowed(changed: list[ChangedFile], counts: Callable[[Call], bool]) -> list[ChangedFile]:
    """The files, with only the shares of the calls that count."""
    narrowed = (file._replace(shares=[share for share in file.shares if counts(share.call)]) for file in changed)
    return [file for file in narrowed if file.shares]


def _named(lines: list[Line]) -> str:
    return first_few((f"{path}:{number}" for path, number in lines), _MAX_LINES_NAMED)
