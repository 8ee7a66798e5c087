"""The client starts no session when the user moves one to another folder, so the next prompt stands in for a start."""

from __future__ import annotations

from oncetold.base import moves
from oncetold.hooks.event import Event


def after_a_move(event: Event, name: str) -> None:
    if name not in ("SessionStart", "UserPromptSubmit") or not moves.take_news(event.session_id):
        return
    if name == "UserPromptSubmit":
        from oncetold.hooks.session_start import on_session_start

        line = f"oncetold: the project is now {event.project.root}; no other project's lessons apply."
        event.reply.for_agent.append(line)
        on_session_start(event)
