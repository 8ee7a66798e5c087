"""The dialog in Codex: an MCP server on standard input and output, whose one tool puts a text to the user.

It reads and writes no file. The hook before the call supplies the staged text, and the hook after it carries out
the answer, as in every client.
"""

from __future__ import annotations

import sys

from oncetold import __version__
from oncetold.core import jsondata
from oncetold.core.jsondata import Row, mapping, string

_PROTOCOL = "2025-06-18"  # the first with elicitation
_NO_SUCH_METHOD = -32601
_TOOL = {
    "name": "ask",
    "description": "Asks the user about a staged proposal, and waits. Pass the `ask` that `oncetold propose` printed.",
    "inputSchema": {"type": "object", "properties": {"proposal": {"type": "string"}}, "required": ["proposal"]},
    "annotations": {"destructiveHint": False, "openWorldHint": False},  # or a permission prompt would come first
}
_NOT_STAGED = (
    "Nothing was asked: no such proposal is waiting, or oncetold's hooks are not trusted yet (see /hooks). "
    "The user can decide with `oncetold review` in a terminal."
)


def serve() -> None:
    server = _Server()
    for line in sys.stdin.buffer:
        try:
            server.take(mapping(jsondata.loads(line)))
        except ValueError:
            continue


class _Server:
    def __init__(self) -> None:
        self._can_elicit = False
        self._open: dict[str, tuple[object, Row]] = {}  # by the id of our question: the call's id and its input

    def take(self, message: Row) -> None:
        method, params = message.get("method"), mapping(message.get("params"))
        if "id" not in message:
            return
        if method is None:
            self._take_answer(message)
        elif method == "initialize":
            self._can_elicit = "elicitation" in mapping(params.get("capabilities"))
            about = {"name": "oncetold", "version": __version__}
            _send(
                message["id"], result={"protocolVersion": _PROTOCOL, "capabilities": {"tools": {}}, "serverInfo": about}
            )
        elif method == "ping":
            _send(message["id"], result={})
        elif method == "tools/list":
            _send(message["id"], result={"tools": [_TOOL]})
        elif method == "tools/call":
            self._ask(message["id"], mapping(params.get("arguments")))
        else:
            _send(message["id"], error={"code": _NO_SUCH_METHOD, "message": "Method not found"})

    def _ask(self, call_id: object, given: Row) -> None:
        if not (string(given.get("text")) and isinstance(given.get("answers"), list)):
            _send(call_id, result={"content": [{"type": "text", "text": _NOT_STAGED}]})
        elif not self._can_elicit:
            _report(call_id, given, "")
        else:
            question_id = f"question-{call_id}"
            self._open[question_id] = (call_id, given)
            field = {"type": "string", "title": "Your answer", "enum": given["answers"]}
            form = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
            _send(question_id, method="elicitation/create", params={"message": given["text"], "requestedSchema": form})

    def _take_answer(self, message: Row) -> None:
        """Codex declines by itself when approvals are off, and cancels when headless. Neither is an answer."""
        if string(message["id"]) not in self._open:
            return
        call_id, given = self._open.pop(message["id"])
        result = mapping(message.get("result"))
        answer = string(mapping(result.get("content")).get("answer"))
        is_answered = result.get("action") == "accept" and answer in given["answers"]
        _report(call_id, given, answer if is_answered else "")


def _report(call_id: object, given: Row, answer: str) -> None:
    text = f"The user answered: {answer}" if answer else "No person answered."
    for_the_hook = {"oncetold": {"shown": given["text"], "answer": answer}}
    _send(call_id, result={"content": [{"type": "text", "text": text}], "_meta": for_the_hook})


def _send(message_id: object, **fields: object) -> None:
    sys.stdout.buffer.write(jsondata.dumps({"jsonrpc": "2.0", "id": message_id, **fields}).encode() + b"\n")
    sys.stdout.flush()
