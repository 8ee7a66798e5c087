"""The scripted model of support/api.py, in the wire formats of Codex and of Copilot CLI."""

import json
import uuid
from http.server import BaseHTTPRequestHandler

from support.api import MockApi, say


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        data = "".join(f"{event}\n\n" for event in self.server.events(body)).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format, *args):
        pass


class _OtherApi(MockApi):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler


class ResponsesApi(_OtherApi):
    """Codex's models have one tool, `exec`, and call the others from JavaScript."""

    def events(self, body):
        has_tools = any(item.get("tools") for item in [body, *body.get("input", ())])
        is_a_side_request = body.get("text", {}).get("format") or not has_tools
        turn = say("ok") if is_a_side_request else self.reply({**body, "tools": True})
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
        events = [{"type": "response.created", "response": response}]
        events += [{"type": "response.output_item.done", "item": self._item(block)} for block in turn]
        events.append({"type": "response.completed", "response": {**response, "usage": usage}})
        return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]

    def _item(self, block):
        if block["type"] == "text":
            content = [{"type": "output_text", "text": block["text"]}]
            return {"type": "message", "role": "assistant", "id": f"msg_{uuid.uuid4().hex}", "content": content}
        argument = block["input"].get("patch", block["input"])
        script = f'// @exec: {{"yield_time_ms": 120000}}\ntext(await tools.{block["name"]}({json.dumps(argument)}))'
        return {"type": "custom_tool_call", "call_id": block["id"], "name": "exec", "input": script}


class ChatApi(_OtherApi):
    def events(self, body):
        (block,) = self.reply(body)
        message = {"role": "assistant", "content": block.get("text", "")}
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"])}
            message["tool_calls"] = [{"index": 0, "id": block["id"], "type": "function", "function": function}]
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk", "model": body.get("model")}
        ending = "tool_calls" if "tool_calls" in message else "stop"
        usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
        first = {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]}
        last = {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": ending}], "usage": usage}
        return [f"data: {json.dumps(first)}", f"data: {json.dumps(last)}", "data: [DONE]"]
