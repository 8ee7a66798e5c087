"""Reads the client's JSON, runs one handler and prints the reply. No failure here may block the session."""

from __future__ import annotations

import sys
from contextlib import suppress

from oncetold.core import jsondata
from oncetold.core.jsondata import Row

MAX_INPUT_BYTES = 64 * 2**20
# Module and function, imported only when their event comes.
HANDLERS = {
    "SessionStart": ("session_start", "on_session_start"),
    "SubagentStart": ("session_start", "on_subagent_start"),
    "InstructionsLoaded": ("loaded_files", "on_file_loaded"),
    "UserPromptSubmit": ("prompt", "on_prompt"),
    "PreToolUse": ("before_tool", "on_pre_tool_use"),
    "PermissionRequest": ("after_tool", "on_permission_request"),
    "PostToolUse": ("after_tool", "on_post_tool_use"),
    "PostToolUseFailure": ("after_tool", "on_tool_failure"),
    "PostToolBatch": ("after_tool", "on_tool_batch"),
    "Stop": ("turn_end", "on_stop"),
    "SessionEnd": ("session_end", "on_session_end"),
}


def answer_client() -> None:
    try:
        payload = jsondata.loads(sys.stdin.buffer.read(MAX_INPUT_BYTES)) if sys.stdin else None
    except (ValueError, OSError):
        return
    if isinstance(payload, dict) and (answer := reply_to(payload)):
        sys.stdout.buffer.write(jsondata.dumps(answer).encode() + b"\n")
        sys.stdout.flush()


def reply_to(payload: Row) -> Row:
    if payload.get("hook_event_name") == "PostToolBatch":  # Claude Code's alone, and sent after every call
        from oncetold.app.hooks.batches import may_hold_a_refusal

        if not may_hold_a_refusal(payload):
            return {}
    return _handled(payload)


def _handled(payload: Row) -> Row:
    from importlib import import_module

    from oncetold.app.hooks.event import Event, warn_once
    from oncetold.clients import claude
    from oncetold.clients.detection import client_of
    from oncetold.clients.protocol import Reply
    from oncetold.core.errors import Problem, explain
    from oncetold.core.project import has_moved

    client, reply = client_of(payload), Reply()
    name = client.event_name(payload)
    if name not in HANDLERS and name != "Unsupported":
        return {}
    module, function = HANDLERS.get(name, ("other_clients", "on_unsupported"))
    try:
        handler = getattr(import_module(f"oncetold.app.hooks.{module}"), function)
        event = Event(client, client.decode(payload), reply)
        if has_moved(event.session_id):
            from oncetold.app.hooks.session_start import after_a_move

            after_a_move(event, name)
        if client is claude:
            handler(event)
        else:
            from oncetold.app.hooks.other_clients import around

            around(handler, event)
        if name == "SessionStart":
            from oncetold.app.hooks.tracking import begin_session

            begin_session(event)
    except Exception as error:
        warn_once(reply, client.decode(payload).session, explain(error))
        if not isinstance(error, (Problem, OSError)):
            _keep_for_doctor(name, error)
    return client.encode(name, reply)


def _keep_for_doctor(event_name: str, error: Exception) -> None:
    """Where it failed, but not the error's message, which could quote the prompt."""
    import traceback

    from oncetold.core import dates, files, places

    frames = [f"{frame.name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-6:]]
    report = f"{dates.stamp()} {event_name} {type(error).__name__} in {' > '.join(frames)}"
    with suppress(OSError):
        files.write_private(places.local("last-error.txt"), report.encode())
