"""Follows a shell or MCP call, which can change files without showing how, so that its changes are found on disk."""

from __future__ import annotations

import os
import re
from functools import cached_property

from oncetold.app.hooks.guarding import Guard
from oncetold.app.hooks.objections import identities, objection_to, one_for_each_lesson, reasons
from oncetold.app.hooks.turn_end import log_open_calls as log_open_calls
from oncetold.checks.call_log import AWAITED, BUILD, GIT, IN_BACKGROUND, PROGRAM, TYPED, OpenCall
from oncetold.checks.evaluation import Result
from oncetold.checks.file_history import look_after, look_at
from oncetold.checks.ledger import COMMITS, NEVER, Fact, key_of
from oncetold.checks.matching import Text
from oncetold.checks.model import EDIT, REMIND
from oncetold.checks.shell.command import Command
from oncetold.checks.steps import Step
from oncetold.checks.writers import Writers
from oncetold.clients.actions import Edit
from oncetold.core import files

_A_FILES_NAME = r"\S*\.\w{1,5}"


class ScriptGuard(Guard):
    @cached_property
    def _writers(self) -> Writers:
        return Writers(self._event.input.call, self._disk)

    def _track(self, opened: OpenCall, result: Result) -> None:
        """Fills in the call's record, and looks at the files that it may change."""
        writers, call = self._writers, opened.call
        call.means = writers.means
        if not call.means:
            return
        needed_runs = {fact.run for fact in result.facts}  # what these write comes before their own result
        others = [one for one in writers.writing if needed_runs.isdisjoint(layer.position for layer in one.layers())]
        call.wrote_at = _time_of(others, result)
        if writers.commands[TYPED] or call.means == TYPED:
            call.typed_at = _time_of(writers.commands[TYPED], result)
        if call.typed_at or writers.commands[GIT] or writers.outlives_its_call:
            opened.state = AWAITED
        if any(step.is_a_commit for step in result.steps):
            self._ledger.note([Fact(key_of(COMMITS, call.tag))])
        if writers.rewrites_unnamed_files:
            for checkout in set(map(self._disk.checkout_at, writers.folders)):
                self._disk.look_at_changes(checkout)
        self._note_a_writer(writers.folders, writers.files_named(TYPED, PROGRAM, BUILD, GIT))

    def after_call(self, opened: OpenCall) -> None:
        """Logs the call, and looks at its files again before anyone else can change them."""
        event, disk, writers, call = self._event, self._disk, self._writers, opened.call
        outcome = event.input.outcome
        if writers.merges and outcome.succeeded is False:  # a conflict leaves the others' work uncommitted
            call.means = GIT
        opened.add_to_the_log(event.time, event.input.seconds)
        is_a_task = writers.is_a_background_task or (outcome.is_unfinished and outcome.succeeded is not False)
        if is_a_task or writers.outlives_its_call:
            if not is_a_task:  # after `&`, the client will not tell of its end
                call.take_for_a_server()
            call.wrote_at = call.typed_at = 0  # each file's own time will say when it was written
            opened.state = IN_BACKGROUND
            opened.save()
        else:
            files.remove(opened.path)

        changed = look_after(event.project, writers.files_named(TYPED), disk.checkout_at, call)
        look_at(event.project, writers.files_named(GIT), disk.checkout_at)
        for checkout in set(map(disk.checkout_at, writers.folders)):
            if writers.merges:
                disk.look_at_changes(checkout)
            elif call.means != GIT and self._ledger.last(key_of(COMMITS, call.tag)) > NEVER:
                disk.changes_at(checkout, with_commits=True)  # before a rebase can give its files another time
        self._apply_bans_on_ignored_files(changed)

    def _apply_bans_on_ignored_files(self, changed: list[str]) -> None:
        """git will never report these, so no commit or stop would find them."""
        event = self._event
        edits = event.input.call._replace(actions=list(map(Edit, changed)))
        objections = []
        for violation in self._evaluator.of_call(edits).violations:
            objection = objection_to(event, violation)
            is_approved = self._ledger.last(objection.approvals[0].key) > NEVER
            is_a_ban = violation.check.new is None and violation.check.then != REMIND
            if is_a_ban and not is_approved and self._disk.is_ignored(violation.step.path):
                objections.append(objection)
        if objections := one_for_each_lesson(objections):
            cure = "Undo that change, or ask the user whether to keep it."
            event.reply.for_agent.append(f"oncetold: that call went against {reasons(objections)}\n{cure}")
            event.count("stopped", identities(objections))

    def _texts_written(self, steps: list[Step]) -> list[tuple[Text | None, Step]]:
        """Typed code whose edits are not shown may put its own text into any file that it names."""
        written = super()._texts_written(steps)
        shown = {edit.command for _, edit in written}
        code = [step.text for step in steps if step.kind != EDIT and self._is_typed(step.command, shown)]
        for path in self._writers.files_named(TYPED):
            if self._disk.exists(path) or re.fullmatch(_A_FILES_NAME, os.path.basename(path)):
                written += [(text, Step(EDIT, [], path, self._disk)) for text in code]
        return written

    def _is_typed(self, command: Command | None, shown: set[Command | None]) -> bool:
        if command is None:  # the input of an MCP tool
            return self._writers.means == TYPED
        return command in self._writers.commands[TYPED] and command not in shown


def _time_of(commands: list[Command], result: Result) -> int:
    """The ledger's time of the first of these commands. With none, it is just before the call's first step."""
    numbers = {step.command.position: step.number for step in reversed(result.steps) if step.command}
    return result.at + min((numbers.get(command.position, 0) for command in commands), default=-1)
