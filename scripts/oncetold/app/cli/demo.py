"""`oncetold demo`"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile

from oncetold.app.install import libraries
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row

_LESSON = {
    "kind": "lesson",
    "summary": "Install packages with pnpm, never npm.",
    "action": "Run `pnpm add`.",
    "details": "npm wrote a second lock file.",
    "pattern_key": "web.packages.manager",
    "keywords": ["npm", "yarn", "install", "dependency", "lockfile"],
    "checks": [{"on": "command", "commands": ["npm install", "npm i"]}],
    "quote": "no, I meant pnpm",
}
_TESTS_FIRST = {
    "kind": "lesson",
    "summary": "Run the tests before you commit.",
    "action": "Run `pnpm test` first.",
    "pattern_key": "web.tests.before-commit",
    "checks": [{"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}],
    "quote": "from now on, run the tests before you commit",
}


def configure_demo(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The conversation is a sample; the hooks and commands are real. No store of yours is touched."


def run_demo(args: argparse.Namespace) -> None:
    libraries.ensure()
    with tempfile.TemporaryDirectory(prefix="oncetold-demo-") as folder:
        print("A sample conversation, played through the real hooks in a temporary folder.")
        _play(_Stage(os.path.realpath(folder)))
    print(f"\nA sample of the page that `oncetold report` writes: {_write_sample_page()}")


def _write_sample_page() -> str:
    """In a temporary folder of its own, which is left for the user to look at."""
    from oncetold.app.report.html import as_html
    from oncetold.app.report.sample import sample_page

    path = os.path.join(tempfile.mkdtemp(prefix="oncetold-sample-"), "report.html")
    files.write_private(path, as_html(sample_page()).encode())
    return path


def _play(stage: _Stage) -> None:
    stage.scene("1. You correct Claude", "monday")
    stage.hook("SessionStart", source="startup")
    _say("You", "add zod to the web app")
    stage.hook("UserPromptSubmit", prompt="add zod to the web app")
    _say("Claude", "$ npm install zod")
    _say("You", "no, I meant pnpm")
    _say("Hook", stage.hook("UserPromptSubmit", prompt="no, I meant pnpm")["additionalContext"])
    stage.scene("2. Claude stops, reviews and does it again")
    _say("Claude", "$ pnpm add zod\nRedone with pnpm; I had assumed npm without looking at the lock file.")
    stage.scene("3. One dialog saves the lesson and its check")
    if not stage.approve(_LESSON):
        return
    stage.scene("4. The next session starts with the lesson", "tuesday")
    _say("Hook", stage.hook("SessionStart", source="startup")["additionalContext"])
    stage.scene("5. The check stops the repeat")
    stage.command("cd web && npm i zod")
    stage.command("cd web && pnpm add zod")
    _say("Stats", f"stops: {stage.run('stats', '--json')['totals']['stops']}")
    _play_tests_first(stage)


def _play_tests_first(stage: _Stage) -> None:
    stage.scene("6. A check can depend on what came before")
    _say("You", str(_TESTS_FIRST["quote"]))
    stage.hook("UserPromptSubmit", prompt=_TESTS_FIRST["quote"])
    if not stage.approve(_TESTS_FIRST):
        return
    stage.call("edits src/cart.ts", "Write", file_path="src/cart.ts", content="export const total = 2\n")
    stage.command("git commit -am 'Round the totals'")
    stage.command("pnpm test")
    stage.command("git commit -am 'Round the totals'")


class _Stage:
    def __init__(self, folder: str) -> None:
        self.project, self.session = os.path.join(folder, "shop"), ""
        os.makedirs(os.path.join(self.project, ".git"))  # so that no folder above it is taken for the project
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("CLAUDE", "ONCETOLD"))}
        self.env.update(CLAUDE_CONFIG_DIR=os.path.join(folder, "config"), CLAUDE_PROJECT_DIR=self.project)

    def scene(self, title: str, session: str = "") -> None:
        self.session = self.env["CLAUDE_CODE_SESSION_ID"] = session or self.session
        print(f"\n{title}\n{'-' * len(title)}")

    def run(self, *args: str, given: Row | None = None) -> Row:
        isolation = ["-S", "-I"] if args == ("hook",) else []
        command = [sys.executable, *isolation, places.plugin("scripts", "run.py"), *args]
        result = subprocess.run(
            command, input=json.dumps(given).encode(), cwd=self.project, env=self.env, capture_output=True
        )
        if result.returncode:
            raise Problem(f"the demo failed: {result.stderr.decode(errors='replace')}")
        return dict(json.loads(result.stdout or b"{}"))

    def hook(self, event: str, **fields: object) -> Row:
        reply = self.run(
            "hook", given={"hook_event_name": event, "session_id": self.session, "cwd": self.project, **fields}
        )
        return {**reply, **reply.get("hookSpecificOutput", {})}

    def call(self, shown: str, tool: str, **given: str) -> None:
        """Nothing is run: the hooks are told that a call which they let through has succeeded."""
        _say("Claude", shown)
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": os.urandom(4).hex()}
        reply = self.hook("PreToolUse", **fields)
        _say("Hook", reply.get("permissionDecisionReason", "(silent: the call goes ahead)"))
        if "permissionDecision" not in reply:
            self.hook("PostToolUse", **fields)

    def command(self, command: str) -> None:
        self.call(f"$ {command}", "Bash", command=command)

    def approve(self, draft: Row) -> bool:
        staged = self.run("propose", "--json", given=draft)
        call = {"tool_name": "AskUserQuestion", "tool_use_id": staged["id"]}
        shown = self.hook("PreToolUse", tool_input=staged["ask"], **call)["updatedInput"]
        question = shown["questions"][0]["question"]
        _say("Dialog", question)
        answer = staged["accept"] if _user_agrees() else "Skip"
        reply = self.hook("PostToolUse", tool_input=shown, tool_response={"answers": {question: answer}}, **call)
        _say("Hook", reply.get("systemMessage", "Skipped, so nothing was written. That ends the demo."))
        return bool(answer == staged["accept"])


def _user_agrees() -> bool:
    if not sys.stdin.isatty():
        _say("You", "Save (there is no terminal, so this answer is scripted)")
        return True
    try:
        return input("Save it? [y/N] ").strip().lower() in ("y", "yes", "save")
    except EOFError:
        return False


def _say(speaker: str, text: str) -> None:
    print(f"{speaker + ':':<8}" + text.replace("\n", "\n" + " " * 8))
