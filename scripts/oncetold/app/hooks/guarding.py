"""Applies the checks to a call or to the end of a turn, and looks at the files that a call may change.

A look before and after the call is what lets agent_changes.py tell its changes from the user's.
"""

from __future__ import annotations

import os
import re
from functools import cached_property

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.objections import Objection, answer, ask_to_undo, objection_to, objection_to_a_marker
from oncetold.checks.allowances import Allowance, allowances
from oncetold.checks.call_log import AWAITED, BUILD, EDITOR, GIT, IN_BACKGROUND, PROGRAM, TYPED, OpenCall
from oncetold.checks.evaluation import Evaluator, Result
from oncetold.checks.file_history import look_after, look_at
from oncetold.checks.ledger import COMMITS, NEVER, TURN_ENDED, WROTE, Fact, key_of, tag_of
from oncetold.checks.matching import covers_path, marks_for
from oncetold.checks.model import DENY, EDIT, REMIND
from oncetold.checks.shell.command import Command
from oncetold.checks.steps import Step, is_too_large
from oncetold.checks.workspace import Disk
from oncetold.checks.writers import Writers
from oncetold.clients.actions import Edit
from oncetold.core import files
from oncetold.core.jsondata import strings_in
from oncetold.core.project import is_repository

_A_FILES_NAME = r"\S*\.\w{1,5}"


class Guard:
    """Applies the checks within one run of a hook."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self._call = event.input.call
        self._checklist = event.checklist
        self._ledger = event.ledger
        self._disk = Disk(event.project, event.input.folder, event.session_id, event.warn)
        self._evaluator = Evaluator(event.checklist, event.ledger, self._disk, self._is_allowed)

    def before_call(self, opened: OpenCall) -> None:
        """Checks the call and, unless it is denied, fills in `opened` with how it can write."""
        if is_too_large(self._call):
            self._event.warn("A command was too large to be checked, so it was let through.")
        result = self._evaluator.of_call(self._call)
        commit = next((step for step in result.steps if step.is_a_commit), None)
        objections = self._answer(result, commit)
        if self._event.reply.decision == DENY:
            return
        approved = [fact for one in objections if one.then != REMIND for fact in one.approvals]
        self._ledger.note([*result.facts, *result.postponed, *approved], opened.call.tag)
        opened.call.start = result.at
        if result.facts:
            opened.state = AWAITED
        if self._checklist.follows_the_disk and self._writers.means:
            self._look_before(opened, result)
            if commit or self._writers.commits_patches:
                self._ledger.note([Fact(key_of(COMMITS, opened.call.tag))])

    def at_stop(self) -> None:
        hook = self._event.input
        result = self._evaluator.of_stop(hook.stop, hook.background_commands)
        has_written = self._ledger.last(WROTE) > self._ledger.last(TURN_ENDED)
        self._answer(result, result.steps[0] if has_written else None)

    def _answer(self, result: Result, step: Step | None) -> list[Objection]:
        """Gathers and answers all objections. At `step`, a commit or a stop, the disk counts too."""
        event = self._event
        objections = [objection_to(event, violation) for violation in result.violations]
        objections += self._markers_in(result.steps)
        if (step and self._checklist.follows_the_disk) or self._may_have_questions(result):
            from oncetold.app.hooks.on_disk import Inspection

            inspection = Inspection(event, self._disk, result, step, self._is_allowed)
            objections += inspection.objections
            answer(event, result, objections)
            inspection.ask_the_questions()
        else:
            answer(event, result, objections)
        for owner in result.too_slow:
            name = self._checklist.lessons[owner].name
            event.warn(f"A pattern of lesson {name} ran for over a second, so it stopped nothing. Have it simplified.")
        return objections

    def _may_have_questions(self, result: Result) -> bool:
        if result.to_judge or (self._event.input.name == "Stop" and self._event.session.get("sent_back_for")):
            return True
        has_git = is_repository(self._event.project.root)
        return not has_git and any(one.check.judge for one in self._checklist.checks_on(EDIT))

    @cached_property
    def _writers(self) -> Writers:
        return Writers(self._call, self._disk)

    def _look_before(self, opened: OpenCall, result: Result) -> None:
        writers, call, disk = self._writers, opened.call, self._disk
        call.means = writers.means
        needed_runs = {fact.run for fact in result.facts}  # what one writes comes before its result
        others = [one for one in writers.writing if needed_runs.isdisjoint(layer.position for layer in one.layers())]
        call.wrote_at = _time_of(others, result)
        if writers.commands[TYPED] or call.means in (TYPED, EDITOR):
            call.typed_at = _time_of(writers.commands[TYPED], result)
        if call.typed_at or writers.commands[GIT] or writers.outlives_its_call:
            opened.state = AWAITED
        checkouts = set(map(disk.checkout_at, writers.folders))
        if writers.rewrites_unnamed_files:
            for checkout in checkouts:
                disk.look_at_changes(checkout)
        named = writers.files_named(TYPED, PROGRAM, BUILD, GIT)
        checkouts |= look_at(self._event.project, named, disk.checkout_at)
        self._ledger.note([Fact(WROTE, subject=key_of(checkout)) for checkout in checkouts])

    def after_call(self, opened: OpenCall) -> None:
        """Logs a shell or MCP call, and looks at its files before anyone else can change them."""
        event, disk, writers, call = self._event, self._disk, self._writers, opened.call
        outcome = event.input.outcome
        if writers.merges and outcome.succeeded is False:
            call.means = GIT  # a conflict leaves the others' work uncommitted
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
                disk.changes_at(checkout, with_commits=True)  # before a rebase changes their times
        self._apply_bans_on_ignored_files(changed)

    def _apply_bans_on_ignored_files(self, changed: list[str]) -> None:
        """Applies bans on paths to the ignored files among these, which git will never report."""
        edits = self._call._replace(actions=[Edit(path) for path in changed])
        objections = []
        for violation in self._evaluator.of_call(edits).violations:
            objection = objection_to(self._event, violation)
            is_approved = self._ledger.last(objection.approvals[0].key) > NEVER
            is_a_ban = violation.check.new is None and violation.check.then != REMIND
            if is_a_ban and not is_approved and self._disk.is_ignored(violation.step.path):
                objections.append(objection)
        ask_to_undo(self._event, objections)

    def _markers_in(self, steps: list[Step]) -> list[Objection]:
        """Objects to each `oncetold: allow` that the call adds to a checked file."""
        if not any("oncetold:" in text for text in strings_in(self._call.given)):
            return []
        shown = [step for step in steps if step.kind == EDIT and step.text]
        writes = [(edit.text, edit) for edit in shown]  # each a text and the file that it goes to
        # Other typed code may put its own text into any file that it names.
        code = [step.text for step in steps if step.kind != EDIT and self._is_unshown_code(step.command, shown)]
        for path in self._writers.files_named(TYPED):
            if self._disk.exists(path) or re.fullmatch(_A_FILES_NAME, os.path.basename(path)):
                writes += [(text, Step(EDIT, [], path, self._disk)) for text in code]
        objections = []
        for check, owner, *_ in self._checklist.checks_on(EDIT):
            lesson = self._checklist.lessons[owner]
            for text, file in writes:
                adds_one = text and marks_for(lesson, text.text) > marks_for(lesson, text.before)
                if adds_one and (check.reads_text or check.judge) and file.is_among(check.paths or ["*"]):
                    objections.append(objection_to_a_marker(lesson, file.name, [tag_of(self._call)]))
        return objections

    def _is_unshown_code(self, command: Command | None, shown: list[Step]) -> bool:
        if command is None:  # the input of an MCP tool
            return self._writers.means == TYPED
        return command in self._writers.commands[TYPED] and all(edit.command is not command for edit in shown)

    @cached_property
    def _allowances(self) -> list[Allowance]:
        return allowances(self._event.project)

    def _is_allowed(self, owner: int, step: Step, author: str = "") -> bool:
        """Whether the user has granted an exception, in this session or in the edit's own."""
        identity, sessions = self._checklist.lessons[owner].identity, (self._event.session_key, author)
        granted = [one for one in self._allowances if one.lesson == identity and one.session in sessions]
        if any(not one.paths or step.is_among(one.paths) for one in granted):
            return True
        if not granted or step.kind == EDIT:
            return False
        # A commit or a stop is excused if every edit that `after` is about is in the allowed paths.
        afters = [one.check.after for one in self._checklist.all_checks() if one.owner == owner]
        if not (any(afters) and step.changes):
            return False
        paths = [file.change.path for file in step.changes.files]
        watched = [path for path in paths if any(covers_path(after, path) for after in afters)]
        return bool(watched) and all(any(covers_path(one.paths, path) for one in granted) for path in watched)


def _time_of(commands: list[Command], result: Result) -> int:
    """The ledger's time of the first of these commands. With none, just before the call."""
    numbers = {step.command.position: step.number for step in reversed(result.steps) if step.command}
    return result.at + min((numbers.get(command.position, 0) for command in commands), default=-1)
