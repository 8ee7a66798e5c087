"""PreToolUse: the dialog's question, the checks, and changes to a store behind the dialog's back."""

from __future__ import annotations

import os

from oncetold.app.hooks import after_tool
from oncetold.app.hooks.event import Event
from oncetold.clients.actions import Edit, Read, Run
from oncetold.clients.protocol import ALLOW, ASK
from oncetold.core import files, places
from oncetold.core.project import LEARNINGS
from oncetold.lessons.homes import is_in_a_store

_NAMES_OF_STORES = ("learnings", "loops", "oncetold")
_WHY = "Later sessions follow what is kept there, so oncetold would normally show you the text first."


def before_edit(event: Event, edit: Edit) -> None:
    if is_in_a_store(edit.path) or is_in_a_store(os.path.realpath(edit.path)):
        _ask(event, edit.path)


def before_run(event: Event, run: Run) -> None:
    mentioned = f"{run.folder.removeprefix(event.project.root)} {run.script}".lower()
    if not any(name in mentioned for name in _NAMES_OF_STORES):
        return
    from oncetold.checks.effects import UNKNOWN, Effects
    from oncetold.checks.shell.commands import commands_in
    from oncetold.checks.workspace import Disk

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
            before_edit(event, action)
        else:
            from oncetold.app.hooks import loops

            loops.before_call(event)
    is_our_own = event.reply.decision == ALLOW or event.reply.questions  # a draft names what it forbids
    if not is_our_own:
        _apply_checks(event)
    after_tool.before_call(event)


def _before_run(event: Event, run: Run) -> None:
    if "oncetold" in run.script:
        from oncetold.app.hooks.own_commands import before_own_command

        before_own_command(event, run)
    before_run(event, run)


def _apply_checks(event: Event) -> None:
    triggers = event.index.get("triggers")
    if not triggers["kinds"]:
        return
    from oncetold.checks.compiling import may_matter

    if may_matter(triggers, event.input.call):
        from oncetold.app.hooks.guarding import guard_call

        guard_call(event, event.checklist())


def _allow_reading_a_reference(event: Event, read: Read) -> None:
    path = os.path.realpath(read.path)
    if any(files.is_within(path, os.path.realpath(places.plugin(folder))) for folder in ("references", "skills")):
        event.reply.decide(ALLOW, "A reference of the oncetold plugin.")
