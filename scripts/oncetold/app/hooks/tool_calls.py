"""The hooks around a tool call: before it runs, and when it has run, failed or been refused."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from oncetold.app.hooks import tracking
from oncetold.app.hooks.event import Event, count_delivery, deliver
from oncetold.checks.authorship import KEPT_DAYS, MAX_WRITTEN_BYTES, WRITTEN, changed_at
from oncetold.checks.ledger import result_of, tag_of
from oncetold.checks.model import KINDS, STOP
from oncetold.checks.open_calls import HOUR
from oncetold.clients.actions import Action, Edit, Outcome, Read, Run, ToolCall, described, failure_shape
from oncetold.clients.protocol import ALLOW, ASK, DENY
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import one_line, read_text
from oncetold.lessons.homes import is_in_a_store

_NAMES_OF_STORES = ("learnings", "loops", "oncetold")
_WHY = "Later sessions follow what is kept there, so oncetold would normally show you the text first."
_MAX_FIXES = 2
_FORM = b"2:"  # of a fingerprint; one in an earlier form says nothing
_PRIME = 0x9E3783  # too small for a fingerprint to give away even a file that holds one password


def on_pre_tool_use(event: Event) -> None:
    if event.input.questions is not None:
        from oncetold.app.hooks.dialog import before_question

        before_question(event)
    for action in event.input.call.actions:
        if isinstance(action, Read):
            _allow_reading_a_reference(event, action)
        elif isinstance(action, Run):
            _before_run(event, action)
        elif isinstance(action, Edit):
            _before_edit(event, action)
        else:
            from oncetold.app.hooks import planning

            planning.before_call(event)
    if event.reply.decision == ALLOW or event.reply.questions:  # it is our own, and a draft names what it forbids
        return
    result = None
    if event.checklist.follows(*set(KINDS) - {STOP}) or event.checklist.follows_the_disk:
        from oncetold.app.hooks.guarding import Guard

        result = Guard(event).before_call()
    if event.reply.decision != DENY:
        tracking.begin_call(event, result)
    before_actions(event, event.input.call.actions)


def _allow_reading_a_reference(event: Event, read: Read) -> None:
    path = os.path.realpath(read.path)
    is_ours = any(files.is_within(path, os.path.realpath(places.plugin(name))) for name in ("references", "skills"))
    if is_ours:
        event.reply.decide(ALLOW, "A reference of the oncetold plugin.")


def _before_edit(event: Event, edit: Edit) -> None:
    if is_in_a_store(edit.path) or is_in_a_store(os.path.realpath(edit.path)):
        _ask(event, edit.path)


def _before_run(event: Event, run: Run) -> None:
    if "oncetold" in run.script and run is event.input.call.run:
        from oncetold.app.hooks.own_commands import before_own_command

        before_own_command(event, run)
    mentioned = f"{run.folder.removeprefix(event.project.root)} {run.script}".lower()
    if not any(name in mentioned for name in _NAMES_OF_STORES):
        return
    from oncetold.checks.effects import UNKNOWN, Effects
    from oncetold.checks.steps import commands_of

    for command in commands_of(run._replace(script=_with_forward_slashes(run.script))):
        for edit in Effects(command, run.folder, event.disk).edits():
            if any(f"{UNKNOWN}{os.sep}{name}{os.sep}" in edit.path + os.sep for name in _NAMES_OF_STORES):
                _ask(event, edit.path)  # as with $CLAUDE_CONFIG_DIR, whose value the script does not give
            elif not _is_a_backup(event, edit):
                _before_edit(event, edit)


def _with_forward_slashes(script: str) -> str:
    """A POSIX shell would drop the backslashes of a Windows path, but what was meant is plain."""
    for name in (*_NAMES_OF_STORES, ".claude"):
        script = script.replace(f"{name}\\", f"{name}/").replace(f"\\{name}", f"/{name}")
    return script.replace(f"\\{LEARNINGS}", f"/{LEARNINGS}")


def _is_a_backup(event: Event, edit: Edit) -> bool:
    is_a_whole_copy = edit.is_folder and not edit.deletes and os.path.basename(edit.path) == LEARNINGS
    return is_a_whole_copy and not files.is_within(os.path.realpath(edit.path), event.project.root)


def _ask(event: Event, path: str) -> None:
    where = event.project.display(event.project.label(path))
    event.reply.decide(ASK, f"The agent wants to change {where} directly. {_WHY}")


class WrittenFile:
    """One that the agent wrote, to tell the user's edits by. Only a fingerprint is kept."""

    def __init__(self, project: Project, path: str) -> None:
        self.path = os.path.realpath(path)
        self._mark = project.state_file(WRITTEN, digest(os.path.normcase(self.path)))

    def remember(self) -> None:
        if files.size_of(self.path) > MAX_WRITTEN_BYTES:
            self.forget()
        else:
            files.write_private(self._mark, self._present())

    def forget(self) -> None:
        files.remove(self._mark)

    def is_reworded(self) -> bool:
        remembered = files.read(self._mark)
        if not (remembered and remembered.startswith(_FORM) and 0 < files.size_of(self.path) <= MAX_WRITTEN_BYTES):
            return False
        written = os.stat(self._mark).st_mtime_ns
        is_recent = written > time.time_ns() - KEPT_DAYS * 24 * HOUR
        return is_recent and changed_at(self.path) >= written and remembered != self._present()

    def _present(self) -> bytes:
        from oncetold.scanning.formatting import wording_of

        wording = wording_of(self.path, read_text(self.path) or "")
        return b"%s%06x" % (_FORM, int.from_bytes(wording, "big") % _PRIME)


def before_actions(event: Event, actions: Sequence[Action]) -> None:
    """Tells the agent of the user's edits to a file that it is about to read. A subagent could not ask why."""
    with suppress(Problem, OSError):  # a hint is not worth a warning
        for action in actions:
            if isinstance(action, Read) and not event.in_subagent:
                _mention(event, WrittenFile(event.project, action.path))


def _remember(event: Event, file: WrittenFile) -> None:
    is_a_notebook = file.path.endswith(".ipynb")  # merely running one changes it
    if files.is_within(file.path, event.project.root) and not is_a_notebook:
        file.remember()


def _mention(event: Event, file: WrittenFile) -> None:
    if not file.is_reworded():
        return
    import shlex

    from oncetold.core.settings import Settings
    from oncetold.scanning.hand_edits import is_by_hand

    if not (Settings(event.project).signals and is_by_hand(event.project, file.path)):
        file.remember()
        return
    file.forget()
    name = one_line(event.project.label(file.path))
    event.reply.for_agent.append(
        f"oncetold: the user seems to have edited {name} since you wrote it. Keep their changes, and before you "
        f"change it, see what they prefer: `oncetold edits {shlex.quote(file.path)}`"
    )


def on_permission_request(event: Event) -> None:
    """A plain no fires no hook at all. A prompt that no call follows is the only trace of it."""
    if event.input.call.changes_things:
        event.session.prompted.add(event.input.call.fingerprint)
        files.write_private(places.prompted(event.session_id), b"")
        tracking.note_a_permission_prompt(event)


def on_post_tool_use(event: Event) -> None:
    settle(event, event.input.call, event.input.outcome)
    if event.input.questions is not None:
        from oncetold.app.hooks.dialog import after_question

        after_question(event)
    else:
        _note_that_it_ran(event)


def on_tool_failure(event: Event) -> None:
    settle(event, event.input.call, event.input.outcome)
    if not event.input.outcome.is_unfinished:
        _find_own_command(event)
        _bring_up_the_fix(event)
        _notice_a_second_failure(event)
    _note_that_it_ran(event)


def on_tool_batch(event: Event) -> None:
    from oncetold.clients.speech import denial_feedback

    for call, result in event.input.results:
        feedback = denial_feedback(result)
        if feedback is not None:
            settle(event, call, None)
        if feedback is None and event.session.prompted:
            feedback = _bare_feedback(event, call, result)
        if feedback and _signals_are_on(event):
            from oncetold.app.hooks.prompt import capture_signal

            repeats = next((card for card in event.index.search(feedback) if card.live), None)
            capture_signal(event, "denial", feedback, repeats, described(call.tool, call.given))
    if not event.session.prompted:
        files.remove(places.prompted(event.session_id))


def settle(event: Event, call: ToolCall, outcome: Outcome | None) -> None:
    """Notes the call's result, if any fact waits for it. No outcome means that it was refused."""
    if outcome is None:
        tracking.forget_call(event, call)
    tag = tag_of(call)
    runs = event.ledger.awaited_runs(tag)
    if runs is None:
        return
    of_runs = dict.fromkeys(runs, result_of(None))
    if runs and outcome:
        from oncetold.checks.conditions import results_of_runs

        of_runs = results_of_runs(call, outcome, runs)
    event.ledger.settle(tag, result_of(outcome), of_runs)


def _bare_feedback(event: Event, call: ToolCall, result: str) -> str:
    """A program that hosts the client passes the user's words on with nothing to mark them, or words of its own."""
    if not event.session.prompted.take(call.fingerprint):
        return ""
    if any(isinstance(action, Edit) and action.path in result for action in call.actions):
        return ""  # the tool's own report: a host can allow a call, and see it end, before its prompt is noted
    from oncetold.scanning.detector import detect

    return result if detect(result, after_denial=True) not in ("none", "approval") else ""


def _note_that_it_ran(event: Event) -> None:
    with suppress(Problem, OSError):  # a full disk has been reported before the call
        if changed := tracking.end_call(event):
            from oncetold.app.hooks.guarding import Guard

            Guard(event).after_typed_code(changed)
        for action in event.input.call.actions:
            if isinstance(action, Edit) and event.input.outcome.succeeded is not False:
                _remember(event, WrittenFile(event.project, action.path))
    session = event.session
    if not (session.prompted or session.disputed):
        return
    call = event.input.call.fingerprint
    session.prompted.take(call)
    if overridden := session.disputed.take(call):
        from oncetold.lessons import counters

        counters.record(event.project, [counters.event(counters.OVERRIDDEN, overridden)])


def _find_own_command(event: Event) -> None:
    if run := event.input.call.run:
        from oncetold.app.hooks.own_commands import after_failed_command

        after_failed_command(event, run)


def _bring_up_the_fix(event: Event) -> None:
    """Even one that session start listed: this is when it matters. Once for each agent."""
    agent, given = event.input.agent, event.session.fixes
    error, run = event.input.outcome.output, event.input.call.run
    text = f"{run.script[:200] if run else ''}\n{error[:400]}\n{error[400:][-400:]}"
    errors = [card for card in event.index.search(text.replace("Exit code", "")) if card.type == "error"]
    if cards := [card for card in errors[:_MAX_FIXES] if not given.has(agent, card.identity)]:
        deliver(event, "oncetold: this failure may be a known one. If the fix helps, say so with its id.", cards)
        count_delivery(event, cards)
        for card in cards:
            given.add(agent, card.identity)


def _notice_a_second_failure(event: Event) -> None:
    """The same way means the same tool and the same message, its numbers aside."""
    call, error = event.input.call, event.input.outcome.output
    shape = failure_shape(error) or call.fingerprint
    times_before = event.session.failures.times(call.tool, shape)
    if times_before < 2:
        event.session.failures.add(call.tool, shape)
    if times_before == 1 and not event.in_subagent and _signals_are_on(event):
        from oncetold.app.hooks.prompt import capture_signal

        capture_signal(event, "error", error, context=described(call.tool, call.given))


def _signals_are_on(event: Event) -> bool:
    from oncetold.core.settings import Settings

    return Settings(event.project).signals
