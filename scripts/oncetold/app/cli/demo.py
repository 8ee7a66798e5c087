"""`oncetold demo`: a sample conversation through the real hooks, and a made-up project's report."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from oncetold.app.cli.replay import replay_with_progress
from oncetold.app.install import libraries
from oncetold.clients.protocol import SUPPORTED, client_named
from oncetold.core import dates, jsondata, places
from oncetold.core.errors import Problem
from oncetold.core.git import ask_git
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project, folder_name_of
from oncetold.core.state import Notes
from oncetold.lessons import counters
from oncetold.lessons.entries import identity_of
from oncetold.lessons.library import Library
from oncetold.lessons.tally import Repeat, RepeatLog
from oncetold.scanning.replaying import replay_saved_checks

_USE_PNPM = {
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
_OUTSIDE_SETTINGS = (*map(str.upper, SUPPORTED), "GIT_", "ONCETOLD")  # how the names of their variables begin


def configure_demo(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The conversation is a sample; the hooks and commands are real. No store of yours is touched."


def run_demo(args: argparse.Namespace) -> None:
    libraries.ensure()
    from oncetold.app.report.page import Page  # it needs them

    with tempfile.TemporaryDirectory(prefix="oncetold-demo-") as temporary:
        folder = Path(temporary).resolve()
        # From here on, neither this process nor those that it starts see the user's stores or sessions.
        for name in [name for name in os.environ if name.startswith(_OUTSIDE_SETTINGS)]:
            del os.environ[name]
        for client in SUPPORTED:
            os.environ[client_named(client).HOME_VARIABLE] = str(folder / client)
        print("A sample conversation, played through the real hooks in a temporary folder.")
        shop, sample = folder / "shop", Project(str(folder / "sample" / "shop"))
        (shop / LEARNINGS).mkdir(parents=True)  # without git, this marks the project's folder
        ask_git(str(shop), "init", "--quiet")
        _play(_Stage(str(shop)))
        _make_up(sample)
        page = Page(Library(sample), [], with_personal=False)
        page.add_breaks(replay_with_progress)
        path = Path(tempfile.mkdtemp(prefix="oncetold-sample-"), "report.html")  # left for the user to look at
        path.write_bytes(page.html(is_sample=True))
    print(f"\nA sample of the page that `oncetold report` writes: {path}")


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
    if not stage.approve(_USE_PNPM):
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


# The made-up project. The real code counts every figure of its page from these stores and sessions.


@dataclass
class _Sample:
    key: str
    summary: str
    quote: str
    week: int  # weeks are counted back from this one
    repeated_in: tuple[int, ...]
    check: str = ""
    is_a_rule: bool = False


_ON_A_COMMAND = "\n### Guard checks\n- On: command\n"
_NO_NPM = _ON_A_COMMAND + "  - Commands: `npm install`, `npm i`\n"
_TESTED = _ON_A_COMMAND + "  - Commands: `git commit`\n  - After: `src/**`\n  - Needs ran: `pnpm test`\n"
_SAMPLES = [
    _Sample("web.packages.manager", "Install packages with pnpm, never npm.", "no, I meant pnpm", 7, (7, 6), _NO_NPM),
    _Sample("web.tests.order", "Run the tests before you commit.", "tests first, please", 7, (7, 6, 5), _TESTED),
    _Sample("db.schema.edits", "Never edit a shipped migration.", "that one is live", 7, (6, 5, 4, 2), is_a_rule=True),
    _Sample("shop.prices.tax", "Show prices with tax included.", "customers see prices with tax", 6, (6, 3)),
    _Sample("shop.sale.freeze", "Leave the checkout alone in a sale.", "hands off the checkout", 6, (5, 1)),
]
# A word is a session, oldest week first. The agent runs npm (n) or pnpm (p), edits (e), tests (t) and commits (c).
_SESSIONS = [
    "nec netc nnec ec petc nec",
    "ec nec netc ecec nec petc",
    "nec petc ec petc netc etc",
    "petc ec netc etc petc ec etc",
    "etc petc ec petc netc etc",
    "petc etc ec petc etc netc etc",
    "etc petc etc ec petc etc",
    "petc etc netc etc petc etc ec",
    "etc petc etc petc ec etc",
    "petc etc",
]
_COMMANDS = {"n": "npm install zod", "p": "pnpm add zod", "t": "pnpm test", "c": "git commit -am work"}
_VERDICTS = [
    (4, "Late supplier deliveries are the main risk.", "off", "refunds cost more"),
    (3, "Slow product pages are the main risk.", "off", "rank by money at stake"),
    (2, "Failed card payments are the main risk.", "sound", ""),
    (1, "Refunds of damaged goods are the main risk.", "sound", ""),
]
_LOOP = (
    "---\nclaim: The risk ranked first most needs attention.\ncadence: every Monday\nowner: head of operations\n---\n"
)
_ENTRY = """## [{id}] {sample.key}

**Logged**: {logged}
**Status**: {status}

### Summary
{sample.summary}
{sample.check}
### Metadata
- Pattern-Key: {sample.key}
"""


def _make_up(project: Project) -> None:
    identities = _write_lessons(project)
    verdicts = [
        {"timestamp": _time(week), "assertion": claim, "verdict": verdict, "correction": correction}
        for week, claim, verdict, correction in _VERDICTS
    ]
    _append(project.path(f"{LEARNINGS}/loops/weekly-brief/loop.md"), _LOOP)
    _append(project.path(f"{LEARNINGS}/loops/weekly-brief/signals.jsonl"), *verdicts)
    before, after = "Open with the week's figures.", "Open with the decision that is needed."
    edit = {"op": "replace", "path": "playbooks/brief.md", "before": before, "after": after}
    _append(project.path(edit["path"]), after)
    _log(project, "edit", _time(2), "start with the decision, not the figures", edit, [])
    _write_sessions(project)
    for result in replay_saved_checks(project)["lessons"]:  # a stop wherever a check has fired since it was saved
        for day, times in result["by_day"].items():
            if day >= result["written"]:
                stop = counters.event(counters.STOPPED, [identities[result["id"]]], times)
                counters.record(project, [{**stop, "at": day}])


def _write_lessons(project: Project) -> dict[str, str]:
    """Returns their identities, by id."""
    label, identities = f"{LEARNINGS}/LEARNINGS.md", {}
    for number, sample in enumerate(_SAMPLES, 1):
        logged = _time(sample.week)
        name = f"LRN-{logged[:10].replace('-', '')}-{number:03}"
        identity = identities[name] = identity_of(sample.key, logged)
        status = "promoted" if sample.is_a_rule else "active"
        text = _ENTRY.format(sample=sample, id=name, logged=logged, status=status)
        _append(project.path(label), text)
        change = {"op": "add_entry", "path": label, "id": name, "text": text}
        _log(project, "lesson", logged, sample.quote, change, [identity])
        if sample.is_a_rule:
            _append(project.path("CLAUDE.md"), f"- {sample.summary} (lesson {name})")
        for week in sample.repeated_in:
            RepeatLog(project).add(Repeat(f"r-{number}-{week}", identity, _time(week, minute=30)))
    return identities


def _log(project: Project, kind: str, at: str, quote: str, change: Row, lessons: list[str]) -> None:
    row = {"id": f"h-{quote}", "at": at, "kind": kind, "summary": "", "quote": quote}
    _append(project.path(f"{LEARNINGS}/history.jsonl"), {**row, "lessons": lessons, "changes": [change]})


def _write_sessions(project: Project) -> None:
    """As Claude Code keeps them."""
    Notes(project, counters.MACHINE_FILE).set(id="m-sample")
    folder = places.config("projects", folder_name_of(project.root))
    edit = {"file_path": project.path("src/cart.ts"), "old_string": "a", "new_string": "b"}
    calls = {step: {"name": "Bash", "input": {"command": command}} for step, command in _COMMANDS.items()}
    calls["e"] = {"name": "Edit", "input": edit}
    for week, sessions in enumerate(reversed(_SESSIONS)):
        for number, steps in enumerate(sessions.split(), 1):
            session = f"{week}-{number}"
            common = {"cwd": project.root, "sessionId": session, "timestamp": _time(week, minute=number)}
            for at, step in enumerate(steps):
                use = {"type": "tool_use", "id": f"{session}-{at}", **calls[step]}
                result = {"type": "tool_result", "tool_use_id": use["id"], "content": "done"}
                asked = {**common, "type": "assistant", "message": {"content": [use]}}
                answered = {**common, "type": "user", "message": {"content": [result]}, "toolUseResult": {}}
                _append(f"{folder}/{session}.jsonl", asked, answered)
        if week < counters.WEEKS:
            count = counters.event(counters.SESSION, [], len(sessions.split()))
            counters.record(project, [{**count, "at": _time(week)[:10]}])


def _append(path: str, *lines: str | Row) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a", encoding="utf-8", newline="") as file:
        for line in lines:
            print(line if isinstance(line, str) else jsondata.dumps(line), file=file)


def _time(week: int, minute: int = 0) -> str:
    """Early on that week's Monday, which has come whatever today is."""
    monday = date.fromisoformat(dates.this_monday()) - timedelta(weeks=week)
    return f"{monday}T00:{minute:02}:00Z"
