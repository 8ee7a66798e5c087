"""Plays payloads that were recorded from Codex and Copilot CLI through the hooks, in process."""

import json

from oncetold.app.hooks.dispatch import reply_to
from support.world import REPO


class Recorded:
    """One session of a client, moved to a World's home and project."""

    def __init__(self, world, key):
        self.world, self.folder = world, REPO / "tests" / "clients" / f"{key}-payloads"
        if key == "codex":
            self.transcript = world.home / ".codex" / "sessions" / "2026" / "rollout-1.jsonl"
        else:
            self.transcript = world.home / ".copilot" / "session-state" / world.session / "events.jsonl"
        self.transcript.parent.mkdir(parents=True)
        self.hook("SessionStart")

    def text(self, name):
        project = json.dumps(self.world.project.as_posix())[1:-1]
        return (self.folder / name).read_text(encoding="utf-8").replace("/home/user/project", project)

    def hook(self, name, **changes):
        payload = {**json.loads(self.text(f"{name}.json")), "session_id": self.world.session, **changes}
        if "transcript_path" in payload:
            payload["transcript_path"] = str(self.transcript)
        reply = reply_to(payload)
        assert not (self.world.config / "oncetold" / "last-error.txt").exists()
        return reply

    def command(self, script, **changes):
        return self.hook("PreToolUse.Bash", tool_input={"command": script}, **changes)

    def prompt(self, text, **changes):
        return self.hook("UserPromptSubmit", prompt=text, **changes)

    def write_down(self, *records):
        with self.transcript.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)

    def keep_the_recorded_transcript(self):
        self.transcript.write_text(self.text("transcript.jsonl"), encoding="utf-8")
