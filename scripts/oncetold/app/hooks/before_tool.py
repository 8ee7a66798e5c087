"""PreToolUse: the dialog's question, changes to a store behind the dialog's back, and the checks."""

from __future__ import annotations

import os

from oncetold.app.hooks import tracking
from oncetold.app.hooks.event import Event
from oncetold.checks.model import KINDS, STOP
from oncetold.clients.actions import Edit, Read, Run
from oncetold.clients.protocol import ALLOW, ASK, DENY
from oncetold.core import files, places
from oncetold.core.project import LEARNINGS
from oncetold.lessons.homes import is_in_a_store

_NAMES_OF_STORES = ("learnings", "loops", "oncetold")
_WHY = "Later sessions follow what is kept there, so oncetold would normally show you the text first."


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
    if any(isinstance(action, Read) for action in event.input.call.actions):
        from oncetold.app.hooks.after_tool import before_actions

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
