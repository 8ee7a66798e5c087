"""`oncetold demo`: a sample conversation through the real hooks, and a made-up project's report."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from oncetold.app.install import libraries
from oncetold.app.report.sample import write_sample
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.git import ask_git
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project
from oncetold.lessons.library import Library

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
_OUTSIDE_SETTINGS = ("CLAUDE", "CODEX", "COPILOT", "GIT_", "ONCETOLD")


def configure_demo(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The conversation is a sample; the hooks and commands are real. No store of yours is touched."


def run_demo(args: argparse.Namespace) -> None:
    libraries.ensure()
    with tempfile.TemporaryDirectory(prefix="oncetold-demo-") as temporary:
        folder = os.path.realpath(temporary)
        _keep_to(folder)
        print("A sample conversation, played through the real hooks in a temporary folder.")
        project = os.path.join(folder, "shop")
        os.makedirs(os.path.join(project, LEARNINGS))  # without git, this marks the project's folder
        ask_git(project, "init", "--quiet")
        _play(_Stage(project))
        path = _write_sample_page(Project(os.path.join(folder, "sample", "shop")))
    print(f"\nA sample of the page that `oncetold report` writes: {path}")


def _keep_to(folder: str) -> None:
    """From here on, neither this process nor those that it starts see the user's stores or sessions."""
    for name in [name for name in os.environ if name.startswith(_OUTSIDE_SETTINGS)]:
        del os.environ[name]
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME"):
        os.environ[name] = os.path.join(folder, name.lower())


def _write_sample_page(project: Project) -> str:
    """In a temporary folder of its own, which is left for the user to look at."""
    # These need the libraries, which the demo may only just have installed.
    from oncetold.app.cli.replay import replay_with_progress
    from oncetold.app.report.page import Page

    write_sample(project)
    page = Page(Library(project), [], with_personal=False)
    page.add_breaks(replay_with_progress)
    path = os.path.join(tempfile.mkdtemp(prefix="oncetold-sample-"), "report.html")
    files.write_private(path, page.html(is_sample=True))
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
    stage.scene("6. A check can depend on what came before")
    _say("You", str(_TESTS_FIRST["quote"]))
    stage.hook("UserPromptSubmit", prompt=_TESTS_FIRST["quote"])
    if not stage.approve(_TESTS_FIRST):
        return
    stage.write("src/cart.ts", "export const total = 2\n")
    stage.command("git commit -am 'Round the totals'")
    stage.command("pnpm test")
    stage.command("git commit -am 'Round the totals'")


@dataclass
class _Stage:
    project: str
    session: str = ""

    def scene(self, title: str, session: str = "") -> None:
        self.session = session or self.session
        print(f"\n{title}\n{'-' * len(title)}")

    def run(self, *args: str, given: Row | None = None) -> Row:
        isolation = ["-S", "-I"] if args == ("hook",) else []
        command = [sys.executable, *isolation, places.plugin("scripts", "run.py"), *args]
        env = {**os.environ, "CLAUDE_PROJECT_DIR": self.project, "CLAUDE_CODE_SESSION_ID": self.session}
        done = subprocess.run(command, input=json.dumps(given).encode(), cwd=self.project, env=env, capture_output=True)
        if done.returncode:
            raise Problem(f"the demo failed: {done.stderr.decode(errors='replace')}")
        return dict(json.loads(done.stdout or b"{}"))

    def hook(self, event: str, **fields: object) -> Row:
        given = {"hook_event_name": event, "session_id": self.session, "cwd": self.project, **fields}
        reply = self.run("hook", given=given)
        return {**reply, **reply.get("hookSpecificOutput", {})}

    def command(self, command: str) -> None:
        """Nothing is run: the hooks are told that a command which they let through has succeeded."""
        if call := self._let_through(f"$ {command}", "Bash", {"command": command}):
            self.hook("PostToolUse", tool_response={"stdout": "", "stderr": ""}, **call)

    def write(self, name: str, content: str) -> None:
        path = Path(self.project, name)
        if call := self._let_through(f"edits {name}", "Write", {"file_path": str(path), "content": content}):
            path.parent.mkdir(exist_ok=True)
            path.write_text(content, encoding="utf-8")
            self.hook("PostToolUse", **call)

    def _let_through(self, shown: str, tool: str, given: Row) -> Row:
        """The fields of the call, unless the hook stops it."""
        _say("Claude", shown)
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": os.urandom(4).hex()}
        reply = self.hook("PreToolUse", **call)
        _say("Hook", reply.get("permissionDecisionReason", "(silent: the call goes ahead)"))
        return {} if "permissionDecision" in reply else call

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
