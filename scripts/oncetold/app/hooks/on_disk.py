"""At a commit or the end of a turn, applies the checks to the agent's changes on disk, and gathers those to judge."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Optional

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.objections import Objection, approvals, objection_to, objection_to_a_marker
from oncetold.checks.agent_changes import AgentChanges, Case, ChangedFile, Share
from oncetold.checks.call_log import EDITOR, Call
from oncetold.checks.conditions import Past, key_of_committed, key_of_postponed
from oncetold.checks.diffs import FileChange, Inspector, Line, is_path_ban, new_lines, status_of
from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.ledger import MARKER, NEVER, TURN_ENDED, WROTE, Fact, key_of, key_of_approval
from oncetold.checks.matching import marks_for, names_any
from oncetold.checks.model import AFTER, CHANGED, COMMAND, DENY, EDIT, STOP, Check, CompiledCheck, Guarded
from oncetold.checks.steps import ANY_SHELL, Step
from oncetold.checks.workspace import Disk
from oncetold.core import files, jsondata, places
from oncetold.core.ids import digest
from oncetold.core.project import is_repository
from oncetold.core.text import one_line

_STEPS_OF_A_CALL = 10**6  # in nanoseconds: facts that are closer than this are of one call
_MAX_LINES_NAMED = 5


class Inspection:
    """`step` is the commit or the stop, if the disk is to be looked at. What the ledger must keep goes to `result`.

    `is_allowed` takes a lesson's position, a step and the session of its author.
    """

    def __init__(
        self,
        event: Event,
        disk: Disk,
        result: Result,
        step: Optional[Step],
        is_allowed: Callable[[int, Step, str], bool],
    ) -> None:
        self.objections: list[Objection] = []
        self._event = event
        self._checklist = event.checklist
        self._disk = disk
        self._result = result
        self._is_allowed = is_allowed
        self._is_a_stop = event.input.name == "Stop"
        self._turn_began = event.ledger.last(TURN_ENDED)
        self._inspector = Inspector(event.checklist)
        self._cases: list[Case] = []
        self._has_changed_files = False
        if step:
            for in_a_checkout in (step, *self._stops_in_worktrees()):
                self._inspect(in_a_checkout)
        result.too_slow |= self._inspector.too_slow

    def ask_the_questions(self) -> None:
        """Once the other checks have had their say. Work that is denied anyway is about to change."""
        event = self._event
        if event.reply.decision == DENY and not self._is_a_stop:
            return
        cases = [*map(self._case_of, self._result.to_judge), *self._cases, *self._cases_without_git()]
        if cases or (self._is_a_stop and event.session.get("sent_back_for")):
            from oncetold.app.hooks.reviewing import review

            review(event, self._disk, cases, self._has_changed_files)

    def _stops_in_worktrees(self) -> list[Step]:
        """A stop also answers for each other checkout in which a call of this turn could write."""
        if not self._is_a_stop:
            return []
        calls = takewhile(lambda entry: entry.at > self._turn_began, self._event.ledger.entries(WROTE))
        roots = self._disk.other_checkouts({entry.subject for entry in calls})
        return [Step(STOP, [], root, self._disk) for root in roots]

    def _inspect(self, step: Step) -> None:
        changes = step.changes
        if not changes:
            return
        # If the call that commits edits a file first, what it will commit is unknown. The end of the turn will show.
        in_scope = self._in_scope(changes)
        changed = [file for file in in_scope if not step.earlier_edits_of(changes.full_path(file.change.path))]
        self._has_changed_files |= bool(changed)
        if self._is_a_stop:
            self.objections += [objection_to(self._event, one) for one in self._owed_by_commits(step, changes, changed)]
            self._result.facts += self._facts_of_commits(changes)
        unseen = _narrowed(changed, lambda call: call.means != EDITOR)  # the others were checked before they were made
        for compiled in self._checklist.checks_on(EDIT):
            self._apply(compiled, changes, changed if compiled.check.judge else unseen)
            if compiled.check.reads_text:
                self._find_markers(compiled, changes, unseen)

    def _in_scope(self, changes: AgentChanges) -> list[ChangedFile]:
        """The end of a turn answers for that turn. Anything else answers for all that is still there."""
        if not self._is_a_stop:
            return changes.files
        return _narrowed(changes.files, lambda call: call.session == changes.session and call.end > self._turn_began)

    def _apply(self, compiled: CompiledCheck, changes: AgentChanges, changed: list[ChangedFile]) -> None:
        check, lesson = compiled.check, self._checklist.lessons[compiled.owner]
        lines, tags, breaking = [], [], []
        for file in changed:
            if not (file.change.is_chosen_by(check) and self._inspector.broken_lines(compiled, file.by(file.shares))):
                continue
            shares = [share for share in file.shares if self._counts(compiled, changes, file, share)]
            if shares and (broken := self._inspector.broken_lines(compiled, file.by(shares))):
                lines += broken
                tags += [share.call.tag for share in shares]
                breaking.append(file.by(shares))
        if not (lines and self._is_on_its_branch(check, changes)):
            return
        if check.judge:
            self._cases.append(Case(lesson, check, breaking))
        else:
            self.objections.append(
                Objection(lesson, check.then, _named(lines), approvals=approvals(lesson, tags, EDIT))
            )

    def _counts(self, compiled: CompiledCheck, changes: AgentChanges, file: ChangedFile, share: Share) -> bool:
        """Whether the rest of the check held for the call that wrote, as things stood then."""
        check, owner, call = compiled.check, compiled.owner, share.call
        is_a_shell = call.means != EDITOR and not call.tool.startswith("mcp__")
        tools = [call.tool, ANY_SHELL] if is_a_shell else [call.tool]
        edit = Step(EDIT, tools, changes.full_path(file.change.path), self._disk)
        if (is_path_ban(check) and not share.is_typed) or (check.tools and not names_any(check.tools, tools)):
            return False
        if self._is_approved(owner, changes, call, EDIT) or self._is_allowed(owner, edit, call.session):
            return False
        if check.need == CHANGED and _has_changed(changes, check):
            return False
        past = Past(self._checklist, changes.ledger_of(call.session, until=call.end))
        return bool(past.holds(compiled, edit, asks_git=False))

    def _find_markers(self, compiled: CompiledCheck, changes: AgentChanges, changed: list[ChangedFile]) -> None:
        lesson = self._checklist.lessons[compiled.owner]
        lines, tags = [], []
        for file in changed:
            if "oncetold:" not in (file.change.after or "") or not file.change.is_chosen_by(compiled.check):
                continue
            for share in file.shares:
                adds_one = _marks_in(share.added.elements(), lesson) > _marks_in(share.removed.elements(), lesson)
                if adds_one and not self._is_approved(compiled.owner, changes, share.call, MARKER):
                    change = file.by([share])
                    new = new_lines(change.before or "", change.after or "")
                    lines += [Line(change.path, number) for number, line in new.items() if marks_for(lesson, line)]
                    tags.append(share.call.tag)
        if lines:
            self.objections.append(objection_to_a_marker(lesson, _named(lines), tags))

    def _owed_by_commits(self, stop: Step, changes: AgentChanges, changed: list[ChangedFile]) -> Iterator[Violation]:
        """A commit cannot be checked against what its own call is going to write, so that is made up for now."""
        if changes.committed_until == NEVER:
            return
        past = Past(self._checklist, changes.ledger)
        calls = [share.call for file in changed for share in file.shares]
        for compiled in self._checklist.checks_on(COMMAND, "git"):
            check, owner = compiled.check, compiled.owner
            if not (check.need and check.commands) or check.judge:
                continue
            at_the_stop = compiled._replace(check=check._replace(on=STOP, commands=()))
            is_owed = self._was_postponed_in_vain(compiled, changes) or (
                self._was_committed_unseen(compiled, changes) and past.holds(at_the_stop, stop)
            )
            if not is_owed or any(self._is_approved(owner, changes, call, COMMAND) for call in calls):
                continue
            if self._is_on_its_branch(check, changes) and not self._is_allowed(owner, stop, ""):
                yield Violation(check, owner, stop, past.why_no_run_counts(at_the_stop, stop))

    def _was_postponed_in_vain(self, compiled: CompiledCheck, changes: AgentChanges) -> bool:
        """A commit was let through because a program before it might make the needed change, and that did not."""
        if compiled.check.need != CHANGED:
            return False
        postponed = changes.ledger.last(key_of_postponed(compiled.keys[CHANGED]))
        return postponed > self._turn_began and not _has_changed(changes, compiled.check)

    def _was_committed_unseen(self, compiled: CompiledCheck, changes: AgentChanges) -> bool:
        """The last edit that `after` is about was made by the very call that committed it."""
        if not compiled.check.after or compiled.check.reads_text:
            return False
        edited, _ = changes.last_edit(self._checklist.watch(compiled.keys[AFTER]), with_earlier_sessions=False)
        return 0 <= changes.ledger.last(compiled.keys[COMMAND]) - edited < _STEPS_OF_A_CALL

    def _facts_of_commits(self, changes: AgentChanges) -> Iterator[Fact]:
        """A turn's commits will not be looked at again, but a later push still follows their edits."""
        yield Fact(key_of(changes.root, changes.head))
        if changes.committed_until > NEVER:
            for watch in self._checklist.watches_on(EDIT):
                edited, _ = changes.last_edit(watch, with_earlier_sessions=False)
                if NEVER < edited <= changes.committed_until:
                    yield Fact(key_of_committed(watch.key), at=edited)

    def _is_approved(self, owner: int, changes: AgentChanges, call: Call, kind: str) -> bool:
        key = key_of_approval(self._checklist.lessons[owner].identity, call.tag, kind)
        return any(ledger.last(key) > NEVER for ledger in (changes.ledger, changes.ledger_of(call.session)))

    def _is_on_its_branch(self, check: Check, changes: AgentChanges) -> bool:
        if not check.branches:
            return True
        branch = self._disk.branch_at(changes.root)
        return branch is not None and names_any(check.branches, [branch])

    def _case_of(self, violation: Violation) -> Case:
        """For a question that is not on edits: all of the agent's changes, or those that its `after` is about."""
        check, changes = violation.check, violation.step.changes
        chosen = [file.by(file.shares) for file in self._in_scope(changes)] if changes else []
        if check.after:
            chosen = [change for change in chosen if change.touches(check.after, check.new)]
        return Case(self._checklist.lessons[violation.owner], check, chosen)

    def _cases_without_git(self) -> Iterator[Case]:
        """There the edits that calls show are all that can be judged, and only when the turn ends."""
        questions = [one for one in self._checklist.checks_on(EDIT) if one.check.judge and not one.check.branches]
        if not questions or is_repository(self._event.project.root):
            return
        folder = places.outbox(self._event.session_id, "originals")  # which goes with the session
        if not self._is_a_stop:
            for step in self._result.steps:
                is_a_file = step.kind == EDIT and step.is_inside and not step.is_folder
                if is_a_file and any(step.is_among(one.check.paths or ["*"]) for one in questions):
                    _keep_original(folder, step)
            return
        edits = list(_take_edits(folder, self._disk))
        past = Past(self._checklist, self._event.ledger)
        for compiled in questions:
            check, chosen = compiled.check, []
            for step, change in edits:
                is_its_tool = not check.tools or names_any(check.tools, step.tools)
                holds = is_its_tool and self._inspector.broken_lines(compiled, change) and past.holds(compiled, step)
                if holds and not self._is_allowed(compiled.owner, step, ""):
                    chosen.append(change)
            if chosen:
                yield Case(self._checklist.lessons[compiled.owner], check, chosen)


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


def _narrowed(changed: list[ChangedFile], counts: Callable[[Call], bool]) -> list[ChangedFile]:
    """With only the shares of the calls that count."""
    narrowed = (file._replace(shares=[share for share in file.shares if counts(share.call)]) for file in changed)
    return [file for file in narrowed if file.shares]


def _has_changed(changes: AgentChanges, check: Check) -> bool:
    return any(file.change.touches(check.needed) for file in changes.files)


def _marks_in(lines: Iterable[str], lesson: Guarded) -> int:
    return marks_for(lesson, "\n".join(lines))


def _named(lines: list[Line]) -> str:
    named = ", ".join(f"{one_line(path, 120)}:{number}" for path, number in lines[:_MAX_LINES_NAMED])
    others = len(lines) - _MAX_LINES_NAMED
    return f"{named} and {others} more" if others > 0 else named
