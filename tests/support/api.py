"""A scripted Messages API on loopback, which stands in for the model."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Turn = list[Json]  # the content blocks of one model reply


def say(text: str) -> Turn:
    return [{"type": "text", "text": text}]


def call(tool: str, /, **args: Any) -> Turn:
    return [{"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:20]}", "name": tool, "input": args}]


def bash(command: str) -> Turn:
    return call("Bash", command=command)


def proposing(draft: Json) -> Turn:
    return bash(f"oncetold propose --json <<'EOF'\n{json.dumps(draft)}\nEOF")


def last_tool_output(request: Json) -> str:
    """What the newest tool call in a model request printed."""
    blocks = [block for message in request["messages"] for block in message["content"] if isinstance(block, dict)]
    content = [block for block in blocks if block["type"] == "tool_result"][-1]["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def ask_as_printed(request: Json) -> Turn:
    """The turn of an agent that puts the question which `propose` has just printed."""
    output = last_tool_output(request)
    printed, _ = json.JSONDecoder().raw_decode(output, output.index('{"id"'))
    return call("AskUserQuestion", **printed["ask"])


def _events(turn: Turn, model: str) -> Iterator[Json]:
    usage = {"input_tokens": 10, "output_tokens": 10}
    head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**head, "content": [], "usage": usage}}
    for index, block in enumerate(turn):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "tool_use" if turn[-1]["type"] == "tool_use" else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


class MockApi(ThreadingHTTPServer):
    """Answers streamed requests that offer tools from `script`, and others with "ok"."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script: list[Turn | Callable[[Json], Turn]] = []
        self.route: Callable[[Json], Turn | None] = lambda body: None  # asked before `script`
        self.reviewer: Callable[[Json], str | int] = lambda body: '{"broken": []}'  # its text, or an HTTP status
        self.reviews: list[Json] = []  # bodies of the reviewer's requests
        self.turns: list[Json] = []  # bodies of the requests that offered tools

    def reply(self, body: Json) -> Turn:
        if body.get("tools"):
            self.turns.append(body)
        turn = self.route(body) or (self.script.pop(0) if body.get("tools") and self.script else say("ok"))
        return turn(body) if callable(turn) else turn

    def model_saw(self, text: str) -> bool:
        """Whether the latest model request contained `text`."""
        return bool(self.turns) and json.dumps(text)[1:-1] in json.dumps(self.turns[-1])


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        answer: str | int = "ok"
        if "You review a coding agent's work" in json.dumps(body.get("system")):
            self.server.reviews.append(body)
            answer = self.server.reviewer(body)
        status = answer if isinstance(answer, int) else 200
        if status != 200:
            kind = "application/json"
            data = json.dumps({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down."}})
        elif body.get("stream"):
            events = _events(self.server.reply(body), body["model"])
            kind = "text/event-stream"
            data = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        else:  # token counts and one-shot side requests
            usage = {"input_tokens": 10, "output_tokens": 1}
            message = {"id": "msg_side", "type": "message", "role": "assistant", "stop_reason": "end_turn"}
            kind = "application/json"
            data = json.dumps({**message, **usage, "model": body.get("model"), "content": say(answer), "usage": usage})
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(data.encode())))
        self.end_headers()
        self.wfile.write(data.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
