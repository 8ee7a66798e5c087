"""Whether `after`, `needs` and `asked` hold, by the ledger, the call so far, and the agent's edits on disk."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.checks import ledger as facts
from oncetold.checks import model
from oncetold.checks.ledger import NEVER, PASSED, Entry, Fact, Ledger, key_of
from oncetold.checks.matching import is_a_run_of, names_any
from oncetold.checks.model import AFTER, CHANGED, COMMAND, RAN, STOP, WAS_READ, Checklist, CompiledCheck, Watch
from oncetold.checks.results import IN_BACKGROUND, NOT_SHOWN, REASONS, why_hidden
from oncetold.checks.steps import Step, names_of_a_skill
from oncetold.checks.workspace import Changes

UNSEEN_EDIT = "unseen"  # in a transcript: a call that may have changed files, and does not show which


def key_of_committed(key: str) -> str:
    """The key of an edit that has been committed, and so is no longer among the changes on disk."""
    return key_of(key, "committed")


def key_of_postponed(key: str) -> str:
    """The key of a change that a commit needs, and that a program in the same call may yet make."""
    return key_of(key, "postponed")


class Past:
    """All that happened before a step. A step's time is the call's, and a nanosecond for each step before it."""

    def __init__(self, checklist: Checklist, ledger: Ledger) -> None:
        self.facts: list[Fact] = []  # of this call, for the ledger
        self.now = ledger.now()
        self._checklist = checklist
        self._ledger = ledger
        self._in_this_call: dict[str, list[Step]] = {}  # by the watch's key

    def notice(self, watch: Watch, step: Step) -> None:
        """Takes note of the step if it is what the watch is for. A file's path is known to fit."""
        command, subject, run = step.command, step.workspace.key, None
        condition = facts.UNLESS_IT_FAILED
        if watch.kind == RAN and command:
            is_watched = is_a_run_of(watch.commands, command)
            run = command.position
            if step.is_a_commit:
                subject = step.workspace.key_of_checkout(step.folder)
        elif watch.kind == model.USED:
            is_watched = names_any(watch.names, [*step.tools, *names_of_a_skill(step.starts)])
        elif watch.kind == WAS_READ:
            is_watched = not step.is_search
        else:
            is_watched = not _is_a_log(watch, step) and (not watch.created_only or bool(step.creates(watch.names)))
            subject = step.workspace.key_of_file(step.path)
            condition = facts.IF_IT_SUCCEEDED
        if not is_watched:
            return
        if command:
            condition = facts.IF_IT_RAN
        self.facts.append(Fact(watch.key, condition, subject, run, self.now + step.number))
        self._in_this_call.setdefault(watch.key, []).append(step)

    def holds(self, compiled: CompiledCheck, step: Step, asks_git: bool = True) -> bool | None:
        """Whether `after`, `needs` and `asked` hold. None if that turns on edits that cannot be seen."""
        check, ledger = compiled.check, self._ledger
        if check.asked and self._or_lost(ledger.last(compiled.keys[model.ASKED])) > ledger.last(facts.PROMPTED):
            return False
        start = self._start(compiled, step)
        if not check.after and check.need != CHANGED:
            return self._is_missing(compiled, step, start)
        if check.on == STOP:
            asks_git = asks_git and ledger.last(facts.WROTE) > start
        elif not check.commands:  # it is on every edit, read or command, so git is asked only to confirm it
            asks_git = asks_git and bool(self._holds_by_edits(compiled, step, start, None))
        return self._holds_by_edits(compiled, step, start, step.changes if asks_git else None)

    def last_run(self, compiled: CompiledCheck, step: Step) -> Entry | None:
        """The latest run that the check needs, whatever came of it."""
        if compiled.check.need != RAN:
            return None
        key = compiled.keys[RAN]
        runs = self._in_this_call.get(key)
        if runs and runs[-1].command:
            return Entry(self.now, PASSED if _has_passed(runs[-1], step) else why_hidden(runs[-1].command))
        return next(self._ledger.entries(key, self._start(compiled, step)), None)

    def _start(self, compiled: CompiledCheck, step: Step) -> int:
        """From when edits and runs count: the end of the last turn, or the last pass of the check's own command."""
        if compiled.check.on == STOP:
            return self._ledger.last(facts.TURN_ENDED)
        if COMMAND in compiled.keys:
            checkout = step.workspace.key_of_checkout(step.folder) if step.is_a_commit else ""
            return self._last_pass(compiled.keys[COMMAND], step, (PASSED, NOT_SHOWN), NEVER, checkout)
        return NEVER

    def _holds_by_edits(self, compiled: CompiledCheck, step: Step, start: int, changes: Changes) -> bool | None:
        check = compiled.check
        edited, session = start, ""
        if check.after:
            edited, session = self._last_edit(compiled, AFTER, step, changes)
        is_edited = not check.after or edited > self._or_lost(start)
        unseen = self._ledger.last(UNSEEN_EDIT)
        if check.need == CHANGED:
            changed, _ = self._last_edit(compiled, CHANGED, step, changes)
            uncommitted = changes.files if changes and step.is_a_commit and start < self.now else []
            if self._or_lost(changed) > start or any(file.change.touches(check.needed) for file in uncommitted):
                return False
            return None if unseen > start else is_edited
        if not is_edited:
            may_hold = unseen > start and self._is_missing(compiled, step, unseen)
            return None if may_hold else False
        if check.need and _was_met_elsewhere(compiled, changes, edited, session):
            return False
        return self._is_missing(compiled, step, edited)

    def _last_edit(self, compiled: CompiledCheck, role: str, step: Step, changes: Changes) -> tuple[int, str]:
        """The time and session of the last watched edit. The disk adds unseen ones and drops undone ones."""
        key, ledger, workspace = compiled.keys[role], self._ledger, step.workspace
        session = changes.session if changes else ""
        for edit in reversed(self._in_this_call.get(key, ())):
            if role == CHANGED or not workspace.is_ignored(edit.path + "/" * edit.is_folder):
                return self.now + edit.number, session
        if changes is None:
            return ledger.last(key), session
        watch = self._checklist.watch(key)
        standing = next((edit.at for edit in changes.standing(ledger.entries(key))), NEVER)
        latest = max(standing, ledger.last(key_of_committed(key)))
        if role == CHANGED and ledger.last(key) > latest:
            needed = [f"{changes.root}/{path}" for path in watch.names if not path.startswith("!")]
            if any(map(workspace.is_ignored, needed)):  # git reports nothing of such a file
                latest = ledger.last(key)
        return max((latest, session), changes.last_edit(watch, with_earlier_sessions=compiled.check.on != STOP))

    def _is_missing(self, compiled: CompiledCheck, step: Step, since: int) -> bool:
        """Whether what the check needs has not happened since then. True of a check that needs nothing."""
        need = compiled.check.need
        if not need:
            return True
        key = compiled.keys[need]
        if need == RAN:
            met = self._last_pass(key, step, (PASSED,), since)
        elif earlier := self._in_this_call.get(key):
            met = self.now + earlier[-1].number
        else:
            met = self._ledger.last(key)
        return self._or_lost(met) <= (NEVER if need == WAS_READ else since)

    def _last_pass(self, key: str, step: Step, results: Sequence[str], since: int, checkout: str = "") -> int:
        for run in reversed(self._in_this_call.get(key, ())):
            if _has_passed(run, step):
                return self.now + run.number
        passes = (run for run in self._ledger.entries(key, since) if run.result in results)
        return next((run.at for run in passes if checkout in ("", run.subject)), NEVER)

    def _or_lost(self, when: int) -> int:
        """A damaged line may have been the one that excuses the agent, so it counts as that."""
        return max(when, self._ledger.last_damage)


def why_it_does_not_count(run: Entry | None) -> str:
    """Says why a check fired in spite of this run. Empty if there was no run."""
    reasons = {**REASONS, PASSED: "files were edited after it", facts.PENDING: REASONS[IN_BACKGROUND]}
    return reasons.get(run.result, "") if run else ""


def _is_a_log(watch: Watch, edit: Step) -> bool:
    """The log of a needed run is no edit."""
    if not (edit.command and watch.commands):
        return False
    return any(is_a_run_of(watch.commands, command) for command in edit.command.sources())


def _has_passed(run: Step, later: Step) -> bool:
    """Whether getting to a later step of the same call shows that the run has passed."""
    if not (run.command and later.command) or run.command.is_hidden_by_pipe:
        return False
    return run.command.certain_until is None or later.command.position < run.command.certain_until


def _was_met_elsewhere(compiled: CompiledCheck, changes: Changes, edited: int, author: str) -> bool:
    """What an earlier session's edit needs may have been done by any session since, in the same checkout."""
    if changes is None or author == changes.session:
        return False
    need = compiled.check.need
    since = NEVER if need == WAS_READ else edited
    for ledger in changes.ledgers_since(edited):
        for entry in ledger.entries(compiled.keys[need], since):
            if entry.subject == key_of(changes.root) and (need != RAN or entry.result == PASSED):
                return True
    return False
