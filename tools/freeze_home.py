"""Has a release fill a scratch home folder and project, and freezes them for the upgrade tests.

    python3 tools/freeze_home.py [CHECKOUT]

CHECKOUT is the release's source, by default this one. The Python that runs this needs the pack's libraries.
It writes tests/pack/fixtures/home-VERSION.json, which is never changed after the release.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PRINTED = ("list", "list --waiting", "list --history", "list --edits", "signals", "stats")

FILES = {
    "CLAUDE.md": "# Shop\n\n- Never push to main. It deploys.\n",
    "briefs/weekly.md": "# Weekly brief\n\nRank this week's risks.\n",
    "playbooks/board-update.md": "# Board update\n\nOpen with the key figures.\n\nClose with thanks.\n",
    "src/cart.ts": "export const cart = [];\n",
}
IN_WINDOWS_1252 = {
    "playbooks/menu.md": "# Menu\n\nCafé à emporter.\n",
    ".learnings/ERRORS.md": "# Errors\n\nNoted by Zoë.\n",
}


def lesson(key: str, summary: str, action: str, **more: object) -> dict[str, object]:
    said = f"no, {action[0].lower()}{action[1:]}"
    return {"kind": "lesson", "pattern_key": key, "summary": summary, "action": action, "quote": said, **more}


def edit(before: str, after: str) -> dict[str, object]:
    fields = {"target": "playbooks/board-update.md", "confidence": "high", "quote": f"no: {after}"}
    return {"kind": "edit", "before": before, "after": after, **fields}


def correction(text: str) -> dict[str, object]:
    return {"kind": "correction", "process": "weekly-brief", "correction": text, "quote": text}


NPM = {"on": "command", "commands": ["npm install", "npm i"]}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test*"]}}
NO_ANY = {"on": "edit", "paths": ["src/**/*.{ts,tsx}"], "pattern": r":\s*any\b"}
NO_FALLBACK = {"on": "edit", "paths": ["src/**"], "judge": "Does the change add a fallback that hides an error?"}
PUSH_TO_MAIN = {"on": "command", "commands": ["git push"], "branches": ["main"]}
FORCED_PUSH = {"on": "command", "commands": ["git push --force"]}
PNPM = lesson("web.packages.manager", "Install packages with pnpm, never npm.", "Run `pnpm add`.")
AGENTS = [
    {"agent": "security-reviewer", "role": "Looks for unsafe input handling", "model": "opus", "tools": ["Read"]},
    {"agent": "test-reader", "role": "Finds untested branches", "model": "haiku", "tools": ["Read"]},
]
SAVED = [
    {**PNPM, "checks": [NPM], "instead": "Run `pnpm add`."},
    lesson("git.commit.tests", "Test before a commit.", "Run the tests.", checks=[TESTS_FIRST], instead="Test first."),
    lesson("web.types.any", "Give every value a type.", "Use `unknown`.", checks=[NO_ANY], instead="Use `unknown`."),
    lesson("git.push.force", "Never force a push.", "Push a new commit."),
    lesson("docs.dates.format", "Dates follow ISO 8601.", "Write the year first."),
    lesson("docs.prose.spelling", "Answer in British English.", "Write colour.", scope="personal"),
    lesson("web.logs.logger", "Log through the shop's logger.", "Import the logger."),
    lesson("web.menu.prices", "The café's prices are in € → not $.", "Print the € sign."),
    lesson("web.errors.fallback", "Add no fallbacks.", "Let it fail.", checks=[NO_FALLBACK], instead="Let it fail."),
    {
        "kind": "lesson",
        "enforces": "CLAUDE.md",
        "quote": "Never push to main.",
        "pattern_key": "git.push.main",
        "instead": "Push a branch.",
        "checks": [PUSH_TO_MAIN],
    },
    {"kind": "promote", "lesson": "web.logs.logger", "rule": "Log through the shop's logger, never the console."},
    {"kind": "share", "target": "AGENTS.md"},
    edit("Close with thanks.", "Close with the next steps."),
    {"kind": "repair", "target": "playbooks/menu.md", "encoding": "cp1252"},
    {
        "kind": "loop",
        "process": "weekly-brief",
        "claim": "The risk ranked first most needs attention.",
        "cadence": "every Monday",
        "surface": "chat",
        "owner": "head of operations",
        "load_in": "briefs/weekly.md",
        "quote": "yes please",
    },
    {
        "kind": "run",
        "task": "Review the payments module",
        "task_type": "code-review",
        "outcome": "worked",
        "roster": AGENTS,
        "worked": "Giving each reviewer one concern",
        "failed": "Both reported the same bug",
        "reusable": "One concern for each reviewer, then a merge step",
        "quote": "that worked, save this run",
    },
]
LEFT_OPEN = [
    lesson("web.style.indent", "Indent code with tabs.", "Use tabs."),
    {"kind": "promote", "lesson": "docs.dates.format", "rule": "Write dates as ISO 8601."},
    {"kind": "guard", "lesson": "git.push.force", "checks": [FORCED_PUSH], "instead": "Push a new commit."},
    {"kind": "archive", "lesson": "web.logs.logger", "reason": "The logger is gone."},
    {"kind": "revise", "lesson": "web.types.any", "summary": "Never write the type any."},
    edit("Open with the key figures.", "Open with the decision."),
    correction("Name an owner for each risk."),
    {"kind": "repair", "target": ".learnings/ERRORS.md", "encoding": "cp1252"},
    {
        "kind": "graduate",
        "record": "review-the-payments-module",
        "name": "parallel-review",
        "description": "Use when a module needs a review for security and test gaps.",
        "body": "1. Start both reviewers.\n2. Merge their findings.",
    },
]


class User:
    """Someone who works in one project with the release installed."""

    def __init__(self, checkout: Path, home: Path) -> None:
        self.program = [sys.executable, str(checkout / "scripts" / "run.py")]
        self.project = home / "project"
        self.project.mkdir()
        self.session = "session-1"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}

    def spawn(self, *argv: str, stdin: str = "") -> str:
        env = {**self.env, "CLAUDE_PROJECT_DIR": str(self.project), "CLAUDE_CODE_SESSION_ID": self.session}
        done = subprocess.run(argv, input=stdin, cwd=self.project, env=env, capture_output=True, encoding="utf-8")
        if done.returncode:
            sys.exit(f"{argv[-2:]} failed on {stdin}: {done.stderr}")
        return done.stdout

    def run(self, *arguments: str, stdin: str = "") -> str:
        return self.spawn(*self.program, *arguments, stdin=stdin)

    def hook(self, event: str, **fields: object) -> Any:
        payload = {"session_id": self.session, "cwd": str(self.project), "hook_event_name": event, **fields}
        return json.loads(self.run("hook", stdin=json.dumps(payload)) or "{}")

    def write(self, texts: dict[str, str], encoding: str) -> None:
        for name, text in texts.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text, encoding)

    def propose(self, draft: object) -> Any:
        return json.loads(self.run("propose", "--json", stdin=json.dumps(draft)))

    def save(self, draft: object) -> None:
        staged = self.propose(draft)
        call = {"tool_name": "AskUserQuestion", "tool_use_id": uuid.uuid4().hex}
        shown = self.hook("PreToolUse", tool_input=staged["ask"], **call)["hookSpecificOutput"]["updatedInput"]
        answers = {shown["questions"][0]["question"]: staged["accept"]}
        reply = self.hook("PostToolUse", tool_input=shown, tool_response={**shown, "answers": answers}, **call)
        if "Saved" not in reply.get("systemMessage", ""):
            sys.exit(f"{draft} was not saved: {reply}")

    def repeat(self, session: str, words: str) -> None:
        self.session = session
        self.hook("SessionStart", source="startup")
        self.hook("UserPromptSubmit", prompt=words)
        self.run("note", words, "--repeat", "web.packages.manager")


def work(user: User) -> None:
    user.write(FILES, "utf-8")
    user.spawn("git", "init", "-q", "-b", "main")
    user.spawn("git", "add", ".")
    user.spawn("git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-qm", "Begin")
    user.write(IN_WINDOWS_1252, "cp1252")
    user.hook("SessionStart", source="startup")
    for draft in SAVED:
        user.save(draft)

    user.run("recall", "--process", "weekly-brief")
    user.run("note", "The late packaging is the top risk", "--process", "weekly-brief", "--due", "never")
    user.run("verdict", "weekly-brief", "--verdict", "partly", "--correction", "cash risks come first")
    user.save(correction("Rank cash risks above late deliveries."))

    user.repeat("session-2", "could you install that with pnpm")
    user.save({"kind": "repeats"})
    user.repeat("session-3", "pnpm for installs, as I said")  # this one stays on the machine
    user.hook("PreToolUse", tool_name="Bash", tool_input={"command": "npm install zod"})
    user.hook("UserPromptSubmit", prompt="no, I meant the blue button")
    for draft in LEFT_OPEN:
        user.propose(draft)


def stored_files(home: Path, checkout: Path) -> dict[str, str]:
    """With this machine's paths replaced. A byte that is not UTF-8 is kept as a surrogate."""
    neutral_paths = {str(home): "/home/user", sys.executable: "/usr/bin/python3", str(checkout): "/opt/oncetold"}
    found = {}
    for path in sorted(home.rglob("*")):
        if path.is_file() and {".git", "__pycache__"}.isdisjoint(path.parts):
            text = path.read_bytes().decode("utf-8", "surrogateescape")
            for real, neutral in neutral_paths.items():
                text = text.replace(real, neutral)
            found[path.relative_to(home).as_posix()] = text
    return found


def main(checkout: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        user = User(checkout, home)
        work(user)
        files = stored_files(home, checkout)
        answers = {command: user.run(*command.split(), "--json") for command in PRINTED}
        printed = {command: json.loads(text.replace(str(home), "/home/user")) for command, text in answers.items()}
        version = user.run("--version").split()[-1]
    target = ROOT / "tests" / "pack" / "fixtures" / f"home-{version}.json"
    frozen = {"written_at": int(time.time()), "printed": printed, "files": files}
    target.write_text(json.dumps(frozen, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT)
