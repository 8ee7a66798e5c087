"""PreToolUse: the gate's question, the guards, and the few permissions that keep saving down to one dialog."""

from __future__ import annotations

import os

from oncetold.base import files, places
from oncetold.conversation.actions import Edit, Read, Run, ToolUse
from oncetold.conversation.exchange import ALLOW, ASK
from oncetold.hooks.event import Event
from oncetold.hooks.own_commands import UNPROMPTED, before_own_command
from oncetold.stores.homes import is_in_a_store

__all__ = ["UNPROMPTED", "is_in_a_store", "on_pre_tool_use"]


def on_pre_tool_use(event: Event) -> None:
    if event.moment.questions is not None:
        from oncetold.hooks.dialog import before_question

        return before_question(event)
    for action in event.moment.call.actions:
        if isinstance(action, Read):
            _allow_reading_a_reference(event, action)
        elif isinstance(action, Run):
            before_own_command(event, action)
            _ask_before_writing_a_store(event, _redirect_targets(action))
        elif isinstance(action, Edit):
            _ask_before_writing_a_store(event, [action.path])
        elif isinstance(action, ToolUse):
            from oncetold.hooks import planning

            planning.before_call(event)
    if any(isinstance(action, (Read, Run)) for action in event.moment.call.actions):
        from oncetold.hooks import hand_edits

        hand_edits.before_call(event)
    return _enforce_guards(event)


def _enforce_guards(event: Event) -> None:
    if event.moment.call.changes_things and (guards := event.index.get("guards")):
        from oncetold.hooks.guarding import enforce

        enforce(event, guards)


def _allow_reading_a_reference(event: Event, read: Read) -> None:
    path = os.path.realpath(read.path)
    if any(files.is_within(path, os.path.realpath(places.plugin(folder))) for folder in ("references", "skills")):
        event.reply.decide(ALLOW, "A reference of the oncetold plugin.")


def _redirect_targets(run: Run) -> list[str]:
    if "learnings" not in run.script or ">" not in run.script:
        return []
    from oncetold.parsers.shell import commands_in

    return [files.absolute(target, run.folder) for found in commands_in(run.script) for target in found.writes]


def _ask_before_writing_a_store(event: Event, paths: list[str]) -> None:
    for path in paths:
        if is_in_a_store(path) or is_in_a_store(os.path.realpath(path)):
            where = event.project.display(event.project.label(path))
            why = "Later sessions follow what is kept there, so oncetold would normally show you the text first."
            event.reply.decide(ASK, f"Claude wants to change {where} directly. {why}")
