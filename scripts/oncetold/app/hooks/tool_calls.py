"""The hooks around a tool call: before it runs, at its permission prompt, and when it has run."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.turn_end import key_of_permission, log_open_calls
from oncetold.checks.call_log import (
    AWAITED,
    CALLS,
    EDITOR,
    HOUR,
    KEPT_DAYS,
    MAX_WRITTEN_BYTES,
    UNREAD,
    WRITTEN,
    Call,
    OpenCall,
    changed_at,
)
from oncetold.checks.ledger import Fact, result_of, tag_of
from oncetold.checks.model import COMMAND, READ, TOOL
from oncetold.clients.actions import Action, Edit, Outcome, Read, Run, ToolCall
from oncetold.clients.protocol import ALLOW, ASK, DENY
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import one_line, read_text
from oncetold.lessons.homes import is_in_a_store

_NAMES_OF_STORES = ("learnings", "loops", "oncetold")
_WHY = "Later sessions follow what is kept there, so oncetold would normally show you the text first."
_FORM = b"2:"  # of a fingerprint; one in an earlier form says nothing
_PRIME = 0x9E3783  # too small for a fingerprint to give away even a file that holds one password


def on_pre_tool_use(event: Event) -> None:
    if event.input.questions is not None:
        from oncetold.app.hooks.dialog import before_question

        before_question(event)
    for action in event.input.call.actions:
        if isinstance(action, Read):
            _allow_reading_a_reference(event, action.path)
        elif isinstance(action, Run):
            _before_script(event, action)
        elif isinstance(action, Edit):
            _protect_the_stores(event, action.path)
        else:
            from oncetold.app.hooks import planning

            planning.before_call(event)
    if event.reply.decision != ALLOW and not event.reply.questions:  # our own calls name what a lesson forbids
        _check_and_open(event)
        before_actions(event, event.input.call.actions)


def _allow_reading_a_reference(event: Event, path: str) -> None:
    folders = (os.path.realpath(places.plugin(name)) for name in ("references", "skills"))
    if any(files.is_within(os.path.realpath(path), folder) for folder in folders):
        event.reply.decide(ALLOW, "A reference of the oncetold plugin.")


def _before_script(event: Event, run: Run) -> None:
    if "oncetold" in run.script and run is event.input.call.run:
        from oncetold.app.hooks.own_commands import before_own_command

        before_own_command(event, run)
    mentioned = f"{run.folder.removeprefix(event.project.root)} {run.script}".lower()
    if not any(name in mentioned for name in _NAMES_OF_STORES):
        return
    from oncetold.checks import effects, steps, workspace

    script = run.script.replace(f"\\{LEARNINGS}", f"/{LEARNINGS}")
    for name in (*_NAMES_OF_STORES, ".claude"):  # a POSIX shell would drop the backslashes of a Windows path
        script = script.replace(f"{name}\\", f"{name}/").replace(f"\\{name}", f"/{name}")
    # As under $CLAUDE_CONFIG_DIR, whose value the script does not give.
    in_unknown_folders = [os.path.join(effects.UNKNOWN, name, "") for name in _NAMES_OF_STORES]
    disk = workspace.Disk(event.project, event.input.folder)
    for command in steps.commands_of(run._replace(script=script)):
        for edit in effects.Effects(command, run.folder, disk).edits():
            may_be_one = any(store in edit.path + os.sep for store in in_unknown_folders)
            if may_be_one or not _is_a_backup(event, edit):
                _protect_the_stores(event, edit.path, may_be_one)


def _is_a_backup(event: Event, edit: Edit) -> bool:
    is_a_whole_copy = edit.is_folder and not edit.deletes and os.path.basename(edit.path) == LEARNINGS
    return is_a_whole_copy and not files.is_within(os.path.realpath(edit.path), event.project.root)


def _protect_the_stores(event: Event, path: str, may_be_in_one: bool = False) -> None:
    if may_be_in_one or is_in_a_store(path) or is_in_a_store(os.path.realpath(path)):
        where = event.project.display(event.project.label(path))
        event.reply.decide(ASK, f"The agent wants to change {where} directly. {_WHY}")


def _check_and_open(event: Event) -> None:
    """Applies the checks, then records the call as under way if anything needs its end."""
    call, checklist = event.input.call, event.checklist
    record = Call(tag_of(call), event.session_key, call.tool, event.time)
    opened = OpenCall(_path_of(event, call), record, event.project.state_file(CALLS), call.id, call.fingerprint)
    scripts = [action.script for action in call.actions if isinstance(action, Run)]
    is_followed = checklist.follows_the_disk and (call.changes_things or call.tool.startswith("mcp__"))
    if is_followed or checklist.follows(READ, TOOL) or (scripts and checklist.follows(COMMAND)):
        from oncetold.app.hooks.guarding import Guard

        if "commit" in "".join(scripts):
            log_open_calls(event)  # a commit answers for what they have written
        Guard(event).before_call(opened)
    if event.reply.decision == DENY:
        return
    if call.run and not checklist.follows_the_disk and os.path.isdir(event.project.state_file(WRITTEN)):
        record.means = UNREAD  # so that what it changes is not taken for an edit by hand
    if event.reply.decision == ASK:
        opened.state = AWAITED
    if record.means or (call.run and opened.state == AWAITED):
        opened.save()
        if event.reply.decision == ASK:
            event.ledger.note([Fact(key_of_permission(call.fingerprint))])


def _path_of(event: Event, call: ToolCall) -> str:
    return places.running(event.session_id, call.id or call.fingerprint)


def on_permission_request(event: Event) -> None:
    """A plain no fires no hook at all. A prompt that no call follows is the only trace of it."""
    call = event.input.call
    if call.changes_things:
        event.session.prompted.add(call.fingerprint)
        files.write_private(places.prompted(event.session_id), b"")
        event.ledger.note([Fact(key_of_permission(call.fingerprint))])


def on_post_tool_use(event: Event) -> None:
    settle(event, event.input.call, event.input.outcome)
    if event.input.questions is None:
        note_that_it_ran(event)
    else:
        from oncetold.app.hooks.dialog import after_question

        after_question(event)


def settle(event: Event, call: ToolCall, outcome: Outcome | None) -> None:
    """Notes the call's result, if any fact waits for it. No outcome means that it was refused."""
    if outcome is None:
        files.remove(_path_of(event, call))
    tag = tag_of(call)
    runs = event.ledger.awaited_runs(tag)
    if runs is None:
        return
    of_runs = dict.fromkeys(runs, result_of(None))
    if runs and outcome:
        from oncetold.checks.steps import results_of_runs

        of_runs = results_of_runs(call, outcome, runs)
    event.ledger.settle(tag, result_of(outcome), of_runs)


def note_that_it_ran(event: Event) -> None:
    call, session = event.input.call, event.session
    edited = [action.path for action in call.actions if isinstance(action, Edit)]
    with suppress(Problem, OSError):  # a full disk has been reported before the call
        if opened := OpenCall.at(_path_of(event, call)):
            _close(event, opened, edited)
        if event.input.outcome.succeeded is not False:
            for path in edited:
                WrittenFile(event.project, path).remember()
    session.prompted.take(call.fingerprint)
    event.count("overridden", session.disputed.take(call.fingerprint))


def _close(event: Event, opened: OpenCall, edited: list[str]) -> None:
    if opened.call.means not in ("", UNREAD, EDITOR):
        from oncetold.app.hooks.guarding import Guard

        Guard(event).after_call(opened)
        return
    files.remove(opened.path)
    opened.add_to_the_log(event.time, event.input.seconds)
    if opened.call.means == EDITOR:
        from oncetold.checks import file_history, workspace

        file_history.look_after(event.project, edited, workspace.Disk(event.project).checkout_at, opened.call)


class WrittenFile:
    """A fingerprint of a file as the agent wrote it, by which the user's edits are noticed."""

    def __init__(self, project: Project, path: str) -> None:
        self.path = os.path.realpath(path)
        self._root = project.root
        self._mark = project.state_file(WRITTEN, digest(os.path.normcase(self.path)))

    def remember(self) -> None:
        is_a_notebook = self.path.endswith(".ipynb")  # merely running one changes it
        if is_a_notebook or files.size_of(self.path) > MAX_WRITTEN_BYTES or not files.is_within(self.path, self._root):
            self.forget()
        else:
            files.write_private(self._mark, self._fingerprint())

    def forget(self) -> None:
        files.remove(self._mark)

    def is_reworded(self) -> bool:
        remembered = files.read(self._mark)
        if not (remembered and remembered.startswith(_FORM) and 0 < files.size_of(self.path) <= MAX_WRITTEN_BYTES):
            return False
        written = os.stat(self._mark).st_mtime_ns
        is_recent = written > time.time_ns() - KEPT_DAYS * 24 * HOUR
        return is_recent and changed_at(self.path) >= written and remembered != self._fingerprint()

    def _fingerprint(self) -> bytes:
        from oncetold.scanning.formatting import wording_of

        wording = wording_of(self.path, read_text(self.path) or "")
        return b"%s%06x" % (_FORM, int.from_bytes(wording, "big") % _PRIME)


def before_actions(event: Event, actions: Sequence[Action]) -> None:
    """Mentions the user's edits to a file about to be read. Not to a subagent: it cannot ask."""
    with suppress(Problem, OSError):  # a hint is not worth a warning
        for action in actions:
            if isinstance(action, Read) and not event.in_subagent:
                file = WrittenFile(event.project, action.path)
                if file.is_reworded():
                    _mention(event, file)


def _mention(event: Event, file: WrittenFile) -> None:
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
