"""The dialog in Codex: an MCP server on standard input and output, whose one tool puts a text to the user.

It reads and writes no file. The hook before the call supplies the staged text, and the hook after it carries out
the answer, as in every client.
"""

from __future__ import annotations

import sys

from oncetold import __version__
from oncetold.core import jsondata
from oncetold.core.jsondata import Row, mapping, string

_ABOUT = {
    "protocolVersion": "2025-06-18",  # the first with elicitation
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "oncetold", "version": __version__},
}
_TOOL = {
    "name": "ask",
    "description": "Asks the user about a staged proposal, and waits. Pass the `ask` that `oncetold propose` printed.",
    "inputSchema": {"type": "object", "properties": {"proposal": {"type": "string"}}, "required": ["proposal"]},
    "annotations": {"destructiveHint": False, "openWorldHint": False},  # or a permission prompt comes first
}
_FIXED_RESULTS = {"initialize": _ABOUT, "ping": {}, "tools/list": {"tools": [_TOOL]}}
_NOT_STAGED = (
    "Nothing was asked: no such proposal is waiting, or oncetold's hooks are not trusted yet (see /hooks). "
    "The user can decide with `oncetold review` in a terminal."
)


def serve() -> None:
    can_elicit = False
    waiting: dict[str, tuple[object, Row]] = {}  # by the id of our question: the call's id and its input
    for line in sys.stdin.buffer:
        try:
            message = mapping(jsondata.loads(line))
        except ValueError:
            continue
        if "id" not in message:  # a notification
            continue
        message_id, method = message["id"], string(message.get("method"))
        params = mapping(message.get("params"))
        if method == "initialize":
            can_elicit = "elicitation" in mapping(params.get("capabilities"))

        if method in _FIXED_RESULTS:
            _send(message_id, result=_FIXED_RESULTS[method])
        elif method == "tools/call":
            given = mapping(params.get("arguments"))
            if not (string(given.get("text")) and isinstance(given.get("answers"), list)):
                _send(message_id, result={"content": [{"type": "text", "text": _NOT_STAGED}]})
            elif can_elicit:
                waiting[f"question-{message_id}"] = (message_id, given)
                _ask(f"question-{message_id}", given)
            else:
                _report(message_id, given, {})
        elif method:
            _send(message_id, error={"code": -32601, "message": "Method not found"})
        elif string(message_id) in waiting:
            call_id, given = waiting.pop(message_id)
            _report(call_id, given, mapping(message.get("result")))


def _ask(question_id: str, given: Row) -> None:
    field = {"type": "string", "title": "Your answer", "enum": given["answers"]}
    form = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
    _send(question_id, method="elicitation/create", params={"message": given["text"], "requestedSchema": form})


def _report(call_id: object, given: Row, result: Row) -> None:
    """Codex declines by itself when approvals are off, and cancels when headless. Neither is an answer."""
    answer = string(mapping(result.get("content")).get("answer"))
    if result.get("action") != "accept" or answer not in given["answers"]:
        answer = ""
    text = f"The user answered: {answer}" if answer else "No person answered."
    for_the_hook = {"oncetold": {"shown": given["text"], "answer": answer}}
    _send(call_id, result={"content": [{"type": "text", "text": text}], "_meta": for_the_hook})


def _send(message_id: object, **fields: object) -> None:
    sys.stdout.buffer.write(jsondata.encode_lines([{"jsonrpc": "2.0", "id": message_id, **fields}]))
    sys.stdout.flush()
