"""Plays an agent's session through the hooks, in process, with the payloads that the real client sends."""

import json
import re
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from oncetold.app.hooks.dispatch import reply_to
from oncetold.app.kinds import stage_draft
from oncetold.checks.call_log import CLOCK_LAG, SECOND
from oncetold.core.project import Project
from oncetold.proposals.decision import decide
from support.world import REPO, context, decision, told

MATCHERS = {
    event: groups[0].get("matcher", ".*")
    for event, groups in json.loads((REPO / "hooks" / "hooks.json").read_text())["hooks"].items()
}


def lesson_with(checks, instead="Do the other thing.", key="rules.case.one"):
    texts = {"summary": "Keep to the rule.", "action": instead, "quote": "keep to the rule"}
    return {"kind": "lesson", **texts, "pattern_key": key, "checks": checks, "instead": instead}


def accept(world, draft):
    project = Project(str(world.project.resolve()))
    proposal = stage_draft(project, draft)
    assert "Saved" in decide(project, proposal, proposal.accept).for_user


@contextmanager
def apart():
    """A file's time can trail the clock. Real hooks take long enough to start and end, and these do not."""
    time.sleep(CLOCK_LAG / SECOND)
    yield
    time.sleep(CLOCK_LAG / SECOND)


class Scene:
    """A step is a command, or an object with user, stop, bash, read, write, edit, tool, by_hand, clear or compact.

    Commands only pass through the hooks. Those of `run` really run in between, and those of `user_runs` without them.
    """

    def __init__(self, world):
        self.world = world
        self.session = uuid.uuid4().hex
        self.reply = {}
        self.later_reply = {}  # after a call that succeeded
        self.was_sent_back = False
        self.hook("SessionStart", source="startup")

    def hook(self, event, **fields):
        if not re.fullmatch(MATCHERS[event], fields.get("tool_name", "")):
            return {}
        reply = reply_to(
            {"hook_event_name": event, "session_id": self.session, "cwd": str(self.world.project), **fields}
        )
        assert "internal error" not in told(reply), (self.world.config / "oncetold" / "last-error.txt").read_text()
        return reply

    def play(self, *steps):
        """What became of the last step: pass, deny, ask or remind."""
        *earlier, last = [{"bash": step} if isinstance(step, str) else step for step in steps]
        for step in earlier:
            assert self.take(step) == step.get("gets", "pass"), step
        return self.take(last)

    def take(self, step):
        if "stop" in step:
            running = [{"type": "shell", "status": "running", "command": script} for script in step.get("running", ())]
            fields = {"last_assistant_message": step["stop"], "background_tasks": running}
            self.reply = self.hook("Stop", **fields, stop_hook_active=self.was_sent_back)
            self.was_sent_back = self.reply.get("decision") == "block"
            return "deny" if self.was_sent_back else "pass"
        if "clear" in step:
            self.hook("SessionEnd", reason="clear")
            self.session = uuid.uuid4().hex
            self.hook("SessionStart", source="clear")
        elif "user" in step:
            self.hook("UserPromptSubmit", prompt=step["user"])
        elif "compact" in step:
            self.hook("SessionStart", source="compact")
        elif "by_hand" in step:
            with apart():
                self.put(step["by_hand"])
        elif "user_runs" in step:
            with apart():
                assert self.run(step["user_runs"]).returncode == 0
        else:
            return self.call(step)
        return "pass"

    def call(self, step):
        tool, given, written = self.tool_call(step)
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": step.get("id") or uuid.uuid4().hex}
        fields |= {"cwd": str(self.world.project / step.get("cwd", "")), "agent_id": step.get("subagent")}
        self.reply = self.hook("PreToolUse", **fields)
        if decision(self.reply) == "deny":
            return "deny"
        self.put({} if "exit" in step else written)
        if "disk" in step or "run" in step:
            with apart():
                self.put(step.get("disk", {}))
                done = self.run(step["run"]) if "run" in step else None
            if done:
                assert done.returncode == step.get("exit", 0), done.stderr
                step = {**step, "out": done.stdout}
        if step.get("commits"):
            self.world.commit()
        if step.get("interrupted"):  # no hook follows
            return "pass"
        if "exit" in step:
            self.hook("PostToolUseFailure", **fields, error=f"Exit code {step['exit']}\n{step.get('out', '')}")
        else:
            response = {"stdout": step.get("out", ""), "stderr": ""}
            self.later_reply = self.hook("PostToolUse", **fields, tool_response=response)
        if decision(self.reply) == "ask":
            return "ask"
        return "remind" if "applies here" in context(self.reply) else "pass"

    def run(self, script):
        author = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        return self.world.spawn("bash", "-c", script, **author)

    def tool_call(self, step):
        if "run" in step:
            return "Bash", {"command": step["run"]}, {}
        if "bash" in step:
            return step.get("shell", "Bash"), {"command": step["bash"], "run_in_background": step.get("background")}, {}
        if "tool" in step:
            return step["tool"], step["input"], {}
        name = step.get("read") or step.get("write") or step["edit"]
        given = {"file_path": str(self.world.project / name)}
        if "read" in step:
            return "Read", given, {}
        if "write" in step:
            return "Write", {**given, "content": step.get("text", "x\n")}, {name: step.get("text", "x\n")}
        text = self.world.read(name)
        old, new = step.get("old", text), step.get("new", f"{text}more\n")
        return "Edit", {**given, "old_string": old, "new_string": new}, {name: text.replace(old, new, 1)}

    def put(self, files):
        for name, text in files.items():
            if not Path(name).is_absolute():
                self.world.write(name, text)
