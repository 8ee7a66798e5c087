"""Whether `after`, `needs` and `asked` hold, by the ledger, the call so far, and the agent's edits on disk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from oncetold.checks.ledger import (
    IF_IT_RAN,
    IF_IT_SUCCEEDED,
    NEVER,
    PASSED,
    PENDING,
    PROMPTED,
    TURN_ENDED,
    UNLESS_IT_FAILED,
    WROTE,
    Entry,
    Fact,
    Ledger,
    key_of,
)
from oncetold.checks.matching import is_listed, names_any
from oncetold.checks.model import (
    AFTER,
    ASKED,
    CHANGED,
    COMMAND,
    RAN,
    STOP,
    USED,
    WAS_READ,
    Checklist,
    CompiledCheck,
    Watch,
)
from oncetold.checks.results import IN_BACKGROUND, NOT_SHOWN, REASONS, only_looks, why_hidden, why_no_pass
from oncetold.checks.shell.commands import Command
from oncetold.checks.steps import Step, commands_of
from oncetold.clients.actions import Outcome, Run, ToolCall

if TYPE_CHECKING:
    from oncetold.checks.agent_changes import AgentChanges

UNSEEN_EDIT = "unseen"  # in a transcript: a call that may have changed files, and does not show which


def key_of_committed(key: str) -> str:
    """Of an edit that has been committed, and so is no longer among the changes on disk."""
    return key_of(key, "committed")


def key_of_postponed(key: str) -> str:
    """Of a change that a commit needs, and that a program in the same call may yet make."""
    return key_of(key, "postponed")


def is_a_run_for(watch: Watch, command: Command) -> bool:
    if not is_listed(watch.commands, command, in_any_spelling=True):
        return False
    return not only_looks(command, [word for words in watch.commands[0] for word in words])


def results_of_runs(call: ToolCall, outcome: Outcome, positions: Iterable[int]) -> dict[int, str]:
    """Of the commands at these positions in the call's script."""
    run = next((action for action in call.actions if isinstance(action, Run)), None)
    commands = commands_of(run) if run else []
    results = {}
    for command in (commands[at] for at in positions if at < len(commands)):
        if run and run.in_background:
            is_plain = not why_no_pass(command, Outcome(succeeded=True)) and not command.is_hidden_by_pipe
            results[command.position] = PENDING if is_plain else IN_BACKGROUND
        else:
            results[command.position] = why_no_pass(command, outcome) or PASSED
    return results


class Past:
    """All that happened before a step. A step's time is the call's, and a nanosecond for each step before it."""

    def __init__(self, checklist: Checklist, ledger: Ledger) -> None:
        self.facts: list[Fact] = []  # of this call, for the ledger
        self.now = ledger.now()
        self._checklist = checklist
        self._ledger = ledger
        self._in_this_call: dict[str, list[Step]] = {}

    def notice(self, watch: Watch, step: Step) -> None:
        at = self.now + step.number
        if watch.kind in (AFTER, CHANGED) and _is_a_watched_edit(watch, step):
            fact = Fact(
                watch.key, IF_IT_RAN if step.command else IF_IT_SUCCEEDED, step.workspace.key_of_file(step.path), at=at
            )
        elif watch.kind == WAS_READ and not step.is_search and step.is_among(watch.names):
            fact = Fact(watch.key, IF_IT_RAN if step.command else UNLESS_IT_FAILED, step.workspace.key, at=at)
        elif watch.kind == USED and names_any(watch.names, step.names):
            fact = Fact(watch.key, UNLESS_IT_FAILED, step.workspace.key, at=at)
        elif watch.kind == RAN and step.command and is_a_run_for(watch, step.command):
            fact = Fact(watch.key, IF_IT_RAN, step.workspace.key, step.command.position, at)
        else:
            return
        self.facts.append(fact)
        self._in_this_call.setdefault(watch.key, []).append(step)

    def holds(self, compiled: CompiledCheck, step: Step, asks_git: bool = True) -> bool | None:
        """None if it turns on what an earlier call did to files, and that cannot be known."""
        check = compiled.check
        if check.asked and self._or_lost(self._ledger.last(compiled.keys[ASKED])) > self._ledger.last(PROMPTED):
            return False
        if not (check.after or check.need == CHANGED):
            return not check.need or self._is_missing(compiled, step, self._start(compiled, step))
        if check.on == STOP and self._ledger.last(WROTE) <= self._ledger.last(TURN_ENDED):
            asks_git = False
        is_rare = check.on == STOP or bool(check.commands)  # other checks are on every edit, read or command
        if asks_git and (is_rare or self._holds_by_its_edits(compiled, step, None)):
            return self._holds_by_its_edits(compiled, step, step.changes)
        return self._holds_by_its_edits(compiled, step, None)

    def why_no_run_counts(self, compiled: CompiledCheck, step: Step) -> str:
        """Of a check that holds. Empty if there was no run."""
        if compiled.check.need != RAN:
            return ""
        key = compiled.keys[RAN]
        if (runs := self._in_this_call.get(key)) and (command := runs[-1].command):
            result = PASSED if _has_passed(runs[-1], step) else why_hidden(command)
        else:
            at, result, _ = next(self._ledger.entries(key), Entry(NEVER))
            if at <= self._start(compiled, step):
                return ""
        return {**REASONS, PASSED: "files were edited after it", PENDING: REASONS[IN_BACKGROUND]}.get(result, "")

    def _holds_by_its_edits(self, compiled: CompiledCheck, step: Step, changes: AgentChanges | None) -> bool | None:
        check = compiled.check
        start = self._start(compiled, step)
        unseen = self._ledger.last(UNSEEN_EDIT)
        edited, session = self._last_edit(compiled, AFTER, step, changes) if check.after else (start, "")
        is_edited = not check.after or edited > self._or_lost(start)
        if check.need == CHANGED:
            if self._or_lost(self._last_edit(compiled, CHANGED, step, changes)[0]) > start:
                return False
            return None if unseen > start else is_edited
        if not is_edited:
            may_hold = unseen > start and (not check.need or self._is_missing(compiled, step, unseen))
            return None if may_hold else False
        if check.need and changes and session != changes.session and _was_met_elsewhere(compiled, changes, edited):
            return False
        return not check.need or self._is_missing(compiled, step, edited)

    def _last_edit(
        self, compiled: CompiledCheck, role: str, step: Step, changes: AgentChanges | None
    ) -> tuple[int, str]:
        """Its time and its session. The disk adds the edits that no call showed, and drops those that are undone."""
        key = compiled.keys[role]
        session = changes.session if changes else ""
        for edit in reversed(self._in_this_call.get(key, ())):
            if role == CHANGED or not edit.workspace.is_ignored(edit.path + "/" * edit.is_folder):
                return self.now + edit.number, session
        if changes is None:
            return self._ledger.last(key), session
        watch = self._checklist.watch(key)
        latest = max(_first(changes.standing(self._ledger.entries(key))), self._ledger.last(key_of_committed(key)))
        if role == CHANGED and self._ledger.last(key) > latest and _are_ignored(watch.names, changes.root, step):
            latest = self._ledger.last(key)
        return max((latest, session), changes.last_edit(watch, with_earlier_sessions=compiled.check.on != STOP))

    def _start(self, compiled: CompiledCheck, step: Step) -> int:
        """From when edits and runs count: the end of the last turn, or the last pass of the check's own command."""
        if compiled.check.on == STOP:
            return self._ledger.last(TURN_ENDED)
        if COMMAND not in compiled.keys:
            return NEVER
        return self._last_run(compiled.keys[COMMAND], step, (PASSED, NOT_SHOWN))

    def _is_missing(self, compiled: CompiledCheck, step: Step, since: int) -> bool:
        need = compiled.check.need
        key = compiled.keys[need]
        if need == RAN:
            met = self._last_run(key, step, (PASSED,))
        elif earlier := self._in_this_call.get(key):
            met = self.now + earlier[-1].number
        else:
            met = self._ledger.last(key)
        return self._or_lost(met) <= (NEVER if need == WAS_READ else since)

    def _last_run(self, key: str, step: Step, results: Sequence[str]) -> int:
        for run in reversed(self._in_this_call.get(key, ())):
            if _has_passed(run, step):
                return self.now + run.number
        return _first(entry for entry in self._ledger.entries(key) if entry.result in results)

    def _or_lost(self, when: int) -> int:
        """A damaged line may have been the one that excuses the agent, so it counts as that."""
        return max(when, self._ledger.last_damage)


def _first(entries: Iterable[Entry]) -> int:
    return next((entry.at for entry in entries), NEVER)


def _has_passed(run: Step, later: Step) -> bool:
    """Whether getting to the later step of the same call shows it."""
    if not (run.command and later.command) or run.command.is_hidden_by_pipe:
        return False
    return run.command.certain_until is None or later.command.position < run.command.certain_until


def _was_met_elsewhere(compiled: CompiledCheck, changes: AgentChanges, edited: int) -> bool:
    """What an earlier session's edit needs may have been done by any session since, in the same checkout."""
    need = compiled.check.need
    entries = (entry for ledger in changes.ledgers_since(edited) for entry in ledger.entries(compiled.keys[need]))
    here = [entry for entry in entries if entry.subject == key_of(changes.root)]
    return any((need == WAS_READ or entry.at > edited) and (need != RAN or entry.result == PASSED) for entry in here)


def _are_ignored(paths: Sequence[str], root: str, step: Step) -> bool:
    """A file that must be changed can be one of which git reports nothing."""
    return any(step.workspace.is_ignored(f"{root}/{path}") for path in paths if not path.startswith("!"))


def _is_a_watched_edit(watch: Watch, step: Step) -> bool:
    if not step.is_among(watch.names) or (watch.created_only and not step.creates):
        return False
    writers = step.command.sources() if step.command and watch.commands else []
    return not any(is_a_run_for(watch, command) for command in writers)  # a needed run's own log is no edit
