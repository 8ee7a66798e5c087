"""A scratch home and project, in which the real commands and hooks run.

They run in this process, unless a test sets `real_processes`, another Python or another launcher.
"""

import copy
import json
import os
import subprocess
import sys
import threading
import uuid
from pathlib import Path

from support.in_process import run_in_process

REPO = Path(__file__).resolve().parents[2]
RUN = REPO / "scripts" / "run.py"
_START_OTHER_PROGRAMS = {"install", "uninstall", "demo"}
_GIT_OPTIONS = ("-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "maintenance.auto=false")
_NEW_REPOSITORY = {
    "HEAD": b"ref: refs/heads/main\n",
    "config": b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tlogallrefupdates = true\n",
    "description": b"Unnamed repository\n",
    "info/exclude": b"",
}
PNPM = {
    "kind": "lesson",
    "summary": "Install packages with pnpm, never npm.",
    "action": "Run `pnpm add`.",
    "pattern_key": "web.packages.manager",
    "quote": "no, I meant pnpm",
    "keywords": ["npm", "yarn", "install", "dependency", "lockfile"],
}
NPM_GUARD = {
    "kind": "guard",
    "commands": ["npm install", "npm i"],
    "instead": "Run `pnpm add`.",
    "blocks": ["npm install zod"],
    "allows": ["pnpm install"],
}


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def decision(reply):
    return reply.get("hookSpecificOutput", {}).get("permissionDecision")


def reason(reply):
    return reply["hookSpecificOutput"]["permissionDecisionReason"]


def told(reply):
    return reply.get("systemMessage", "")


def entry(entry_id, summary, key="", status="active", priority="medium", logged="2026-01-15", **metadata):
    """An entry as a person would write it."""
    fields = {"Pattern-Key": key, **{name.replace("_", "-"): value for name, value in metadata.items()}}
    lines = "".join(f"- {name}: {value}\n" for name, value in fields.items() if value)
    head = f"**Logged**: {logged}\n**Priority**: {priority}\n**Status**: {status}"
    return f"## [{entry_id}] {key}\n\n{head}\n\n### Summary\n{summary}\n\n### Metadata\n{lines}\n---\n\n"


def _init_repository(folder):
    """What `git init -b main` makes, less its samples, without starting a process for every test."""
    if (folder / ".git").exists():
        return
    for name in ("hooks", "info", "objects", "refs/heads", "refs/tags"):
        (folder / ".git" / name).mkdir(parents=True)
    for name, text in _NEW_REPOSITORY.items():
        (folder / ".git" / name).write_bytes(text)


class World:
    def __init__(self, root):
        self.root, self.home = root, root / "home"
        self.project, self.config = self.home / "project", self.home / ".claude"
        for folder in (self.project, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        self.python, self.launcher, self.session = sys.executable, RUN, "session-1"
        self.real_processes = False
        self.env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self.env.update(HOME=str(self.home), USERPROFILE=str(self.home), TMPDIR=str(root / "tmp"))
        self.env.update(CLAUDE_CONFIG_DIR=str(self.config), LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
        _init_repository(self.project)

    def at(self, folder, session=None):
        """The same user in another folder or session."""
        other = copy.copy(self)
        other.project, other.session = Path(folder), session or self.session
        other.project.mkdir(parents=True, exist_ok=True)
        return other

    def later(self):
        return self.at(self.project, uuid.uuid4().hex)

    def spawn(self, *argv, stdin=b"", **env):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        env = {**self.env, **env}
        if arguments := self._arguments_in_process(list(argv)):
            done = run_in_process(argv, arguments, data, self.project, env)
        else:
            done = subprocess.run(argv, input=data, cwd=self.project, env=env, capture_output=True, timeout=120)
        done.stdout, done.stderr = (text.decode().replace("\r\n", "\n") for text in (done.stdout, done.stderr))
        return done

    def _arguments_in_process(self, argv):
        """Empty if it takes a process of its own."""
        if self.real_processes or threading.current_thread() is not threading.main_thread():
            return []
        if argv == [sys.executable, "-S", "-I", str(RUN), "hook"]:
            return ["hook"]
        if argv[:2] == [sys.executable, str(RUN)] and _START_OTHER_PROGRAMS.isdisjoint(argv[2:3]):
            return argv[2:]
        return []

    def git(self, *args, check=True):
        done = self.spawn("git", *_GIT_OPTIONS, *map(str, args))
        assert not check or done.returncode == 0, done.stderr
        return done

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work", "--allow-empty")

    def run(self, *args, stdin=b"", **env):
        env = {"CLAUDE_CODE_SESSION_ID": self.session, **env}
        return self.spawn(self.python, str(self.launcher), *map(str, args), stdin=stdin, **env)

    def out(self, *args, stdin=b""):
        done = self.run(*args, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *args):
        return json.loads(self.out(*args, "--json"))

    def refused(self, *args, stdin=b""):
        """The one line that bad input gets."""
        done = self.run(*args, stdin=stdin)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stdout + done.stderr
        return done.stderr

    def hook_argv(self):
        return [self.python, "-S", "-I", str(self.launcher), "hook"]

    def payload(self, event, **fields):
        return json.dumps({"session_id": self.session, "cwd": str(self.project), "hook_event_name": event, **fields})

    def hook(self, event, env=None, **fields):
        env = {"CLAUDE_PROJECT_DIR": str(self.project), **(env or {})}
        done = self.spawn(*self.hook_argv(), stdin=self.payload(event, **fields), **env)
        assert (done.returncode, done.stderr) == (0, "")
        assert "internal error" not in done.stdout, (self.config / "oncetold" / "last-error.txt").read_text()
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        return self.hook("SessionStart", source=source)

    def loaded(self):
        """What a new session starts with."""
        return context(self.later().start())

    def prompt(self, text):
        return self.hook("UserPromptSubmit", prompt=text)

    def tool(self, name, **tool_input):
        return self.hook("PreToolUse", tool_name=name, tool_input=tool_input)

    def propose(self, draft, **changes):
        return json.loads(self.out("propose", "--json", stdin=json.dumps({**draft, **changes})))

    def bad_draft(self, draft, **changes):
        return self.refused("propose", "--json", stdin=json.dumps({**draft, **changes}))

    def ask(self, proposal):
        """Shows the dialog, and returns the fields of the event that would carry the accept label back."""
        call = {"tool_name": "AskUserQuestion", "tool_use_id": uuid.uuid4().hex}
        shown = self.hook("PreToolUse", tool_input=proposal["ask"], **call)["hookSpecificOutput"]["updatedInput"]
        answers = {shown["questions"][0]["question"]: proposal["accept"]}
        return {**call, "tool_input": shown, "tool_response": {**shown, "answers": answers}}

    def question(self, proposal):
        """The text that the user would see."""
        return self.ask(proposal)["tool_input"]["questions"][0]["question"]

    def answer(self, proposal, label=None):
        fields = self.ask(proposal)
        if label:
            fields["tool_response"]["answers"] = dict.fromkeys(fields["tool_response"]["answers"], label)
        return self.hook("PostToolUse", **fields)

    def save(self, draft, **changes):
        reply = self.answer(self.propose(draft, **changes))
        assert "Saved" in told(reply), reply
        return reply

    def learn(self, **changes):
        """Saves a lesson and returns its id."""
        self.save(PNPM, **changes)
        key = changes.get("pattern_key", PNPM["pattern_key"])
        return [lesson["id"] for lesson in self.json("list") if lesson["pattern_key"] == key][-1]

    def write(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name=".learnings/LEARNINGS.md"):
        return (self.project / name).read_bytes().decode()

    def state(self, name):
        (folder,) = (self.config / "oncetold" / "projects").iterdir()
        return folder / name

    def everything_written(self):
        files = [path for path in self.home.rglob("*") if path.is_file() and ".git" not in path.parts]
        return "\n".join(path.read_bytes().decode(errors="replace") for path in files)
