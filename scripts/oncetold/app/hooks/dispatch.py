"""Reads the client's JSON, runs one handler and prints the reply. No failure here may block the session.

Three hooks run for each shell call, and two mostly have nothing to say. Those end before anything else is imported.
"""

from __future__ import annotations

import os
import sys
import time

from oncetold.app.hooks.batches import is_a_quiet_batch, prompted_mark
from oncetold.core import places
from oncetold.core.errors import Problem, explain

Payload = dict[str, object]

MAX_INPUT_BYTES = 64 * 2**20
# Module and function, imported only when their event comes.
HANDLERS = {
    "SessionStart": ("session_start", "on_session_start"),
    "SubagentStart": ("session_start", "on_subagent_start"),
    "InstructionsLoaded": ("loaded_files", "on_file_loaded"),
    "UserPromptSubmit": ("prompt", "on_prompt"),
    "PreToolUse": ("tool_calls", "on_pre_tool_use"),
    "PermissionRequest": ("tool_calls", "on_permission_request"),
    "PostToolUse": ("tool_calls", "on_post_tool_use"),
    "PostToolUseFailure": ("tool_calls", "on_tool_failure"),
    "PostToolBatch": ("tool_calls", "on_tool_batch"),
    "Stop": ("turn_end", "on_stop"),
    "SessionEnd": ("session_end", "on_session_end"),
}


def answer_client() -> None:
    try:
        data = sys.stdin.buffer.read(MAX_INPUT_BYTES) if sys.stdin else b""
    except OSError:
        return
    if is_a_quiet_batch(data):
        return
    import json

    try:
        payload = json.loads(data.decode("utf-8", "replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return
    if isinstance(payload, dict) and (answer := reply_to(payload)):
        sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
        sys.stdout.flush()


def reply_to(payload: Payload) -> Payload:
    return {} if _closes_a_plain_call(payload) else _handled(payload)


def _closes_a_plain_call(payload: Payload) -> bool:
    """One of Claude Code's shell that succeeded, and whose result nothing waits for."""
    is_claudes = isinstance(payload.get("tool_response"), dict) and payload.get("tool_name") == "Bash"
    if not (payload.get("hook_event_name") == "PostToolUse" and is_claudes):
        return False
    session_id, call_id, milliseconds = map(payload.get, ("session_id", "tool_use_id", "duration_ms"))
    if not (isinstance(session_id, str) and isinstance(call_id, str)) or os.path.exists(prompted_mark(session_id)):
        return False
    from oncetold.checks.open_calls import OpenCall

    try:
        call = OpenCall(session_id, call_id)
        if call.is_awaited:
            return False
        call.close(time.time_ns(), milliseconds / 1000 if isinstance(milliseconds, (int, float)) else None)
    except (Problem, OSError):  # the handler knows what to do about it
        return False
    return True


def _handled(payload: Payload) -> Payload:
    from oncetold.app.hooks.event import Event, warn_once
    from oncetold.clients import claude
    from oncetold.clients.detection import client_of
    from oncetold.clients.protocol import Reply
    from oncetold.core.project import has_moved

    client, reply = client_of(payload), Reply()
    name = client.event_name(payload)
    if name not in HANDLERS and name != "Unsupported":
        return {}
    module, function = HANDLERS.get(name, ("other_clients", "on_unsupported"))
    try:
        event = Event(client, client.decode(payload), reply)
        handler = getattr(__import__(f"oncetold.app.hooks.{module}", fromlist=[function]), function)
        if has_moved(event.session_id):
            from oncetold.app.hooks.session_start import after_a_move

            after_a_move(event, name)
        if client is claude:
            handler(event)
        else:
            from oncetold.app.hooks.other_clients import around

            around(handler, event)
        if name == "SessionStart" and event.input.source != "compact":
            event.note_the_start()
    except Exception as error:
        warn_once(reply, client.decode(payload).session, explain(error))
        if not isinstance(error, (Problem, OSError)):
            _keep_for_doctor(name, error)
    return client.encode(name, reply)


def _keep_for_doctor(event_name: str, error: Exception) -> None:
    """Where it failed, but not the error's message, which could quote the prompt."""
    import traceback
    from contextlib import suppress

    from oncetold.core import dates, files

    frames = [f"{frame.name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-6:]]
    report = f"{dates.stamp()} {event_name} {type(error).__name__} in {' > '.join(frames)}"
    with suppress(OSError):
        files.write_private(places.local("last-error.txt"), report.encode())
