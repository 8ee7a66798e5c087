"""Reads the client's JSON, runs one handler and prints the reply. No failure here may block the session.

Three hooks run for each shell call, and two mostly have nothing to say. Those end before anything else is imported.
"""

from __future__ import annotations

import os
import sys
import time

from oncetold.core import places
from oncetold.core.errors import Problem, explain

Payload = dict[str, object]

MAX_INPUT_BYTES = 64 * 2**20
_SIGNS_OF_A_REFUSAL = (b"The user doesn", b"Permission for this tool use")  # see speech.denial_feedback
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
    if ends_early(data):
        return
    import json

    try:
        payload = json.loads(data.decode("utf-8", "replace").lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return
    if isinstance(payload, dict) and (answer := reply_to(payload)):
        sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n")
        sys.stdout.flush()


def ends_early(data: bytes) -> bool:
    """A batch matters only if a call was refused. The end of a call in Claude Code's shell is mostly just logged."""
    name, session_id = _text_of("hook_event_name", data), _text_of("session_id", data)
    if name not in ("PostToolBatch", "PostToolUse") or not session_id or os.path.exists(places.prompted(session_id)):
        return False
    if name == "PostToolBatch":
        return not any(sign in data for sign in _SIGNS_OF_A_REFUSAL)
    call_id = _text_of("tool_use_id", data)
    is_claudes = _text_of("tool_name", data) == "Bash" and _value_of("tool_response", data).startswith("{")
    if not (is_claudes and call_id) or _value_of("backgroundTaskId", data):
        return False
    path = places.running(session_id, call_id)
    return not os.path.exists(path) or _closes_a_plain_call(path, _value_of("duration_ms", data).strip("} \r\n"))


def _closes_a_plain_call(path: str, milliseconds: str) -> bool:
    from oncetold.checks.open_calls import PLAIN, OpenCall

    try:
        call = OpenCall(path)
        if call.state == PLAIN:
            call.add_to_the_log(time.time_ns(), milliseconds)
            call.discard()
    except (Problem, OSError):  # the handler knows what to do about it
        return False
    return call.state == PLAIN


def _value_of(name: str, data: bytes) -> str:
    """Unparsed, up to a comma. Empty unless the name stands once. Inside a text, JSON would escape its quotes."""
    _, *after = data.split(f'"{name}"'.encode())
    return after[0][:200].partition(b",")[0].lstrip(b": ").decode(errors="replace") if len(after) == 1 else ""


def _text_of(name: str, data: bytes) -> str:
    """Empty unless it is plain."""
    parts = _value_of(name, data).split('"')
    return parts[1] if len(parts) == 3 and "\\" not in parts[1] else ""


def reply_to(payload: Payload) -> Payload:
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
