"""An MCP server with one tool, which writes a file."""

import json
import sys
from pathlib import Path

TOOL = {"name": "write_file", "inputSchema": {"type": "object", "properties": {"path": {}, "content": {}}}}


def answer(method, given):
    if method == "initialize":
        about = {"name": "files", "version": "1"}
        return {"protocolVersion": given["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/call":
        Path(given["arguments"]["path"]).write_text(given["arguments"]["content"])
        return {"content": [{"type": "text", "text": "Written."}]}
    return {"tools": [TOOL]}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
