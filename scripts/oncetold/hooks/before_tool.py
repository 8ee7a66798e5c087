"""PreToolUse: the gate's question, the guards, and the few permissions that keep saving down to one dialog."""

from __future__ import annotations

import os

from oncetold.base import files, places
from oncetold.conversation.actions import Edit, Read, Run
from oncetold.conversation.exchange import ALLOW
from oncetold.hooks import hand_edits, store_gate
from oncetold.hooks.event import UNPROMPTED, Event
from oncetold.stores.homes import is_in_a_store

__all__ = ["UNPROMPTED", "is_in_a_store", "on_pre_tool_use"]


def on_pre_tool_use(event: Event) -> None:
    if event.input.questions is not None:
        from oncetold.hooks.dialog import before_question

        before_question(event)
    for action in event.input.call.actions:
        if isinstance(action, Read):
            _allow_reading_a_reference(event, action)
        elif isinstance(action, Run):
            _before_run(event, action)
        elif isinstance(action, Edit):
            store_gate.before_edit(event, action)
        else:
            from oncetold.hooks import planning

            planning.before_call(event)
    is_our_own = event.reply.decision == ALLOW or event.reply.questions  # a draft names what it forbids
    if not is_our_own:
        _apply_checks(event)
    hand_edits.before_call(event)


def _before_run(event: Event, run: Run) -> None:
    if "oncetold" in run.script:
        from oncetold.hooks.own_commands import before_own_command

        before_own_command(event, run)
    store_gate.before_run(event, run)


def _apply_checks(event: Event) -> None:
    triggers = event.index.get("triggers")
    if not triggers["kinds"]:
        return
    from oncetold.checks.triggers import may_matter

    if may_matter(triggers, event.input.call):
        from oncetold.hooks.guarding import guard_call

        guard_call(event, event.checklist())


def _allow_reading_a_reference(event: Event, read: Read) -> None:
    path = os.path.realpath(read.path)
    if any(files.is_within(path, os.path.realpath(places.plugin(folder))) for folder in ("references", "skills")):
        event.reply.decide(ALLOW, "A reference of the oncetold plugin.")
