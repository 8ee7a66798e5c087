"""Decodes the client's JSON, runs one handler and prints the reply. No failure here may block the session."""

from __future__ import annotations

import json
import sys
from contextlib import suppress

from oncetold.app.hooks.event import Event, warn_once
from oncetold.clients.protocol import Reply, client_of
from oncetold.core import dates, files, jsondata, places
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import Row
from oncetold.core.project import take_news_of_move

# Module and function, imported only when their event comes.
HANDLERS = {
    "SessionStart": ("session_start", "on_session_start"),
    "SubagentStart": ("session_start", "on_subagent_start"),
    "InstructionsLoaded": ("delivery", "on_file_loaded"),
    "UserPromptSubmit": ("prompt", "on_prompt"),
    "PreToolUse": ("tool_calls", "on_pre_tool_use"),
    "PermissionRequest": ("tool_calls", "on_permission_request"),
    "PostToolUse": ("tool_calls", "on_post_tool_use"),
    "PostToolUseFailure": ("failures", "on_tool_failure"),
    "PostToolBatch": ("failures", "on_tool_batch"),
    "Stop": ("turn_end", "on_stop"),
    "SessionEnd": ("session_end", "on_session_end"),
}
_UNSUPPORTED = (
    "It does not work in {}: no lesson is loaded and no check is enforced. To have this client "
    "read the lessons, ask a supported one to share them in AGENTS.md."
)


def answer_client(data: bytes) -> None:
    if answer := reply_to(jsondata.object_in(data) or {}):
        sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
        sys.stdout.flush()


def reply_to(payload: Row) -> Row:
    client = client_of(payload)
    hook, reply = client.decode(payload), Reply()
    try:
        if hook.name in HANDLERS:
            _handle(Event(client, hook, reply))
        elif hook.name == "Unsupported":
            warn_once(reply, hook.session, _UNSUPPORTED.format(hook.session))
    except Exception as error:
        warn_once(reply, hook.session, explain(error))
        if not isinstance(error, (Problem, OSError)):
            _keep_for_doctor(hook.name, error)
    return client.encode(hook, reply)


def _handle(event: Event) -> None:
    module, function = HANDLERS[event.input.name]
    handler = getattr(__import__(f"oncetold.app.hooks.{module}", fromlist=[function]), function)
    if event.input.name == "UserPromptSubmit" and take_news_of_move(event.session_id):
        from oncetold.app.hooks.session_start import on_move

        on_move(event)
    if event.client.KEY == "claude":
        handler(event)
    else:
        from oncetold.app.hooks.other_clients import around

        around(handler, event)


def _keep_for_doctor(event_name: str, error: Exception) -> None:
    """Keeps where it failed, but not the error's message, which could quote the prompt."""
    import traceback

    frames = [f"{frame.name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-6:]]
    report = f"{dates.stamp()} {event_name} {type(error).__name__} in {' > '.join(frames)}"
    with suppress(OSError):
        files.write_private(places.local("last-error.txt"), report.encode())
