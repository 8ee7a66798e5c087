import json
import re
import uuid
from pathlib import Path

import pytest

DENIED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


class Transcript:
    """Appends lines, in the client's form, to a file where the client would keep it."""

    def __init__(self, world, session, cwd):
        self.session, self.cwd = session, cwd
        name = re.sub("[^a-zA-Z0-9]", "-", str(cwd))
        self.path = (
            world.config / "projects" / (name if len(name) <= 200 else name[:200] + "-1x9k") / f"{session}.jsonl"
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.at = "2026-03-02T09:00:00.000Z"

    def line(self, kind, **fields):
        common = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": self.session, "timestamp": self.at}
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps({**common, "cwd": str(self.cwd), **fields}), file=file)
        return self

    def user(self, content, **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def reply(self):
        return self.line("assistant", message={"content": [{"type": "text", "text": "Done."}]})

    def told(self, *texts):
        for text in texts:
            self.reply().user(text)
        return self

    def tool(self, name, given, result="ok", is_error=False, **fields):
        call = uuid.uuid4().hex
        self.line("assistant", message={"content": [{"type": "tool_use", "id": call, "name": name, "input": given}]})
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": is_error}
        return self.user([block], **fields)

    def failed(self, command, message):
        return self.tool("Bash", {"command": command}, message, is_error=True)

    def denied(self, command, feedback, **fields):
        return self.tool("Bash", {"command": command}, DENIED + feedback, is_error=True, **fields)


@pytest.fixture
def transcript(world):
    return lambda session=None, cwd=None: Transcript(world, session or uuid.uuid4().hex, cwd or world.project)


@pytest.fixture
def samples():
    return Path(__file__).parent / "fixtures"


@pytest.fixture
def counts(world):
    def scan(*args):
        report = world.json("scan", *args)
        return report["turns"], report["rejections"], report["tool_errors"]

    return scan
