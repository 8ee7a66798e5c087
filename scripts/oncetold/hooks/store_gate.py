"""Puts a call to the user when it would change a store behind the dialog's back."""

from __future__ import annotations

import os

from oncetold.base import files
from oncetold.base.project import LEARNINGS
from oncetold.conversation.actions import Edit, Run
from oncetold.conversation.exchange import ASK
from oncetold.hooks.event import Event
from oncetold.stores.homes import is_in_a_store

_NAMES_OF_STORES = ("learnings", "loops", "oncetold")
_WHY = "Later sessions follow what is kept there, so oncetold would normally show you the text first."


def before_edit(event: Event, edit: Edit) -> None:
    if is_in_a_store(edit.path) or is_in_a_store(os.path.realpath(edit.path)):
        _ask(event, edit.path)


def before_run(event: Event, run: Run) -> None:
    mentioned = f"{run.folder.removeprefix(event.project.root)} {run.script}".lower()
    if not any(name in mentioned for name in _NAMES_OF_STORES):
        return
    from oncetold.conversation.effects import UNKNOWN, Effects
    from oncetold.conversation.workspace import Disk
    from oncetold.parsers.shell.walk import commands_in

    disk = Disk(event.project)
    for command in commands_in(_with_forward_slashes(run.script), run.is_powershell):
        for edit in Effects(command, run.folder, disk).edits():
            if any(f"{UNKNOWN}{os.sep}{name}{os.sep}" in edit.path + os.sep for name in _NAMES_OF_STORES):
                _ask(event, edit.path)  # as with $CLAUDE_CONFIG_DIR, whose value the script does not give
            elif not _is_a_backup(event, edit):
                before_edit(event, edit)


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
