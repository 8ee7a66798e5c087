"""The one entry point. Each way in imports only its own part, since a hook runs at every tool call.

Three hooks run for each shell call in Claude Code, and two mostly have nothing to say. Those end
here, and read their few fields from the raw bytes: importing `json` would exceed their budget.
"""

import os
import sys

from oncetold.core import places

MAX_INPUT_BYTES = 64 * 2**20
_SIGNS_OF_A_REFUSAL = (b"The user doesn", b"Permission for this tool use")  # see speech.denial_feedback


def main() -> int:
    if os.name == "posix" and sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # The client sends paths as UTF-8, whatever the locale says.
        isolation = ["-S", "-I"] if sys.flags.isolated else []
        os.execv(sys.executable, [sys.executable, *isolation, "-X", "utf8", *sys.argv])
    arguments = sys.argv[1:]
    if arguments == ["hook"]:
        _run_hook()
    elif len(arguments) == 2 and arguments[0] == "reviewer-replies":
        from oncetold.app.hooks.reviewing import answer_module

        answer_module(arguments[1])
    elif arguments == ["codex-dialog"]:
        from oncetold.clients.codex import serve_dialog

        serve_dialog()
    else:
        from oncetold.app.cli.main import run

        return run(arguments)
    return 0


def _run_hook() -> None:
    try:
        data = sys.stdin.buffer.read(MAX_INPUT_BYTES) if sys.stdin else b""
    except OSError:
        return
    is_hosted = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    if is_hosted and _text_of("hook_event_name", data) in ("PostToolUse", "PostToolUseFailure"):
        _note_that_it_ran(data)
    if not ends_early(data):
        from oncetold.app.hooks.dispatch import answer_client

        answer_client(data)


def ends_early(data: bytes) -> bool:
    """A batch matters only if a call was refused, and the end of a shell call is mostly just logged."""
    name, session_id = _text_of("hook_event_name", data), _text_of("session_id", data)
    if name not in ("PostToolBatch", "PostToolUse") or not session_id:
        return False
    if os.path.exists(places.prompted(session_id)):
        return False
    if name == "PostToolBatch":
        return not any(sign in data for sign in _SIGNS_OF_A_REFUSAL)
    call_id = _text_of("tool_use_id", data)
    is_from_claude = _value_of("tool_response", data).startswith("{")  # Codex gives a string
    is_a_shell_call = is_from_claude and _text_of("tool_name", data) == "Bash"
    if not (is_a_shell_call and call_id) or _value_of("backgroundTaskId", data):
        return False
    from oncetold.checks.call_log import end_if_plain

    return end_if_plain(session_id, call_id, _value_of("duration_ms", data).strip("} \r\n"))


def _note_that_it_ran(data: bytes) -> None:
    """Logs the call's id, so that its output is never taken for the words of a refusal.

    Only a hosting program needs this. It passes a refusal on unmarked, and can allow a call so
    quickly that the call ends before the hook of its permission prompt does.
    """
    path = places.calls_that_ran(_text_of("session_id", data))
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(path, "ab") as log:
            log.write(_text_of("tool_use_id", data).encode() + b"\n")
    except OSError:
        pass


def _value_of(name: str, data: bytes) -> str:
    """Returns a field's raw JSON up to the next comma, if exactly one field has that name.

    The name cannot be found inside a string, where its quotes would be escaped.
    """
    key = f'"{name}"'.encode()
    if data.count(key) != 1:
        return ""
    start = data.index(key) + len(key)
    return data[start : start + 200].partition(b",")[0].lstrip(b": ").decode(errors="replace")


def _text_of(name: str, data: bytes) -> str:
    """Returns a string field's value, or nothing if it holds an escape."""
    parts = _value_of(name, data).split('"')
    return parts[1] if len(parts) == 3 and "\\" not in parts[1] else ""
