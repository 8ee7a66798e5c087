"""Writes past sessions in Claude Code's form, where the client would keep them."""

import json
import re
import uuid

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


class Past:
    """Each method appends lines and returns the session. Set `at`, `branch` or `cwd` to change those that follow."""

    def __init__(self, world, cwd=None, at="2026-03-02T09:00:00.000Z"):
        self.id, self.cwd, self.at, self.branch = str(uuid.uuid4()), str(cwd or world.project), at, "main"
        self.path = world.config / "projects" / re.sub("[^a-zA-Z0-9]", "-", self.cwd) / f"{self.id}.jsonl"
        self.is_nested = self.is_side = False
        self.parent = None

    def line(self, kind, **fields):
        record = {"type": kind, **fields}
        if self.is_nested:
            record.pop("toolUseResult", None)
            record = {"type": "progress", "data": {"message": record, "type": "agent_progress"}}
        common = {"parentUuid": self.parent, "isSidechain": self.is_side, "cwd": self.cwd, "sessionId": self.id}
        self.parent = str(uuid.uuid4())
        record = {**common, "gitBranch": self.branch, **record, "uuid": self.parent, "timestamp": self.at}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record, separators=(",", ":")), file=file)
        return self

    def user(self, text, **fields):
        return self.line("user", message={"role": "user", "content": text}, **fields)

    def say(self, text):
        return self.line("assistant", message={"content": [{"type": "text", "text": text}]})

    def tool(self, name, given, result="ok", failed=False, details=None):
        call_id = f"toolu_{uuid.uuid4().hex}"
        use = {"type": "tool_use", "id": call_id, "name": name, "input": given}
        self.line("assistant", message={"content": [use]})
        block = {"tool_use_id": call_id, "type": "tool_result", "content": result, "is_error": failed}
        return self.line("user", message={"content": [block]}, toolUseResult=details or {})

    def bash(self, command, result="", failed=False):
        return self.tool("Bash", {"command": command}, result, failed)

    def edit(self, name, old="a", new="b", original=None):
        given = {"file_path": self.full(name), "old_string": old, "new_string": new}
        return self.tool("Edit", given, "The file has been updated.", details={"originalFile": original})

    def write(self, name, content, is_new=True):
        said = "File created successfully at: x" if is_new else "The file x has been updated."
        return self.tool("Write", {"file_path": self.full(name), "content": content}, said)

    def full(self, name):
        return name if name.startswith("/") else f"{self.cwd}/{name}"
