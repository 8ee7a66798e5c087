"""Times what the user waits for when saying yes, in CPU seconds, as a ratio to one `list` of the same library.

Run it with an interpreter that has the libraries: python3 benchmarks/saving.py
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hooks import REPO, lessons_text

RUN = [sys.executable, str(REPO / "scripts" / "run.py")]
HOOK = [sys.executable, "-S", "-I", str(REPO / "scripts" / "run.py"), "hook"]
STEPS = ("propose", "dialog", "Save", "next hook")
CHECK = {
    "checks": [{"on": "command", "commands": ["yarn add"]}],
    "instead": "Run pnpm add.",
    "blocks": ["yarn add left-pad"],
    "allows": ["pnpm add left-pad"],
}
LESSON = {
    "kind": "lesson",
    "summary": "Install packages with pnpm, never with yarn.",
    "action": "Run pnpm add.",
    "pattern_key": "web.packages.manager",
    "quote": "no, we use pnpm here",
    **CHECK,
}
KNOWN = "area.topic.n50"
DRAFTS: dict[str, dict[str, object]] = {
    "lesson": LESSON,
    "shared": LESSON,  # in a project that keeps a block of its lessons in AGENTS.md
    "recur": {"kind": "recur", "lesson": KNOWN, "quote": "I told you that before"},
    "guard": {"kind": "guard", "lesson": KNOWN, **CHECK},
    "archive": {"kind": "archive", "lesson": KNOWN, "reason": "It no longer holds."},
}


class Repository:
    """A project whose lessons are committed, with a session under way."""

    def __init__(self, folder: Path, size: int) -> None:
        self.project = folder / "project"
        (self.project / ".learnings").mkdir(parents=True)
        (self.project / ".learnings" / "LEARNINGS.md").write_text(lessons_text(size, checks=4), encoding="utf-8")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "CLAUDE_CONFIG_DIR": str(folder / "config"),
            "CLAUDE_PROJECT_DIR": str(self.project),
            "LANG": "C.UTF-8",
        }
        self.seconds: list[float] = []  # of each process so far
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.test"]
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the lessons"]):
            self.run(["git", *arguments])
        self.hook("SessionStart", source="startup")

    def run(self, argv: list[str], given: object = None) -> str:
        before = _cpu_of_children()
        stdin = json.dumps(given).encode()
        done = subprocess.run(argv, input=stdin, env=self.env, cwd=self.project, capture_output=True, check=False)
        self.seconds.append(_cpu_of_children() - before)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return done.stdout.decode()

    def hook(self, event: str, **fields: object) -> Any:
        payload = {"hook_event_name": event, "session_id": "s", "cwd": str(self.project), **fields}
        return json.loads(self.run(HOOK, payload) or "{}")

    def say_yes(self, draft: dict[str, object]) -> list[float]:
        """The seconds of each of the STEPS."""
        staged = json.loads(self.run([*RUN, "propose", "--json"], draft))
        call = {"tool_name": staged["ask_with"], "tool_use_id": staged["id"]}
        shown = self.hook("PreToolUse", tool_input=staged["ask"], **call)["hookSpecificOutput"]["updatedInput"]
        answers = {shown["questions"][0]["question"]: staged["accept"]}
        reply = self.hook("PostToolUse", tool_input=shown, tool_response={"answers": answers}, **call)
        if "Saved: " not in reply.get("systemMessage", ""):
            sys.exit(f"Nothing was saved: {reply}")
        self.hook("UserPromptSubmit", prompt="add a settings page with a dark mode switch")
        return self.seconds[-len(STEPS) :]

    def list_seconds(self) -> float:
        self.run([*RUN, "list"])
        return self.seconds[-1]


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(folder: Path, size: int, case: str) -> list[float]:
    """The seconds of a `list`, taken before and after, and then each step's ratio to them."""
    repository = Repository(folder, size)
    if case == "shared":
        repository.say_yes({"kind": "share", "target": "AGENTS.md"})
    before = repository.list_seconds()
    steps = repository.say_yes(DRAFTS[case])
    listing = (before + repository.list_seconds()) / 2
    shutil.rmtree(folder)
    return [listing, *(seconds / listing for seconds in steps), sum(steps) / listing]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--cases", nargs="+", choices=list(DRAFTS), default=["lesson"])
    args = parser.parse_args()
    print(f"Python {sys.version.split()[0]}, medians of {args.runs} runs\n")
    print(f"{'':<8}", *(f"{title:>10}" for title in ("lessons", "list, s", *STEPS, "together")))
    with tempfile.TemporaryDirectory() as scratch:
        for case in args.cases:
            for size in args.sizes:
                runs = [measure(Path(scratch, "home"), size, case) for _ in range(args.runs)]
                medians = map(statistics.median, zip(*runs))
                print(f"{case:<8} {size:>10,}", *(f"{median:>10.2f}" for median in medians), flush=True)


if __name__ == "__main__":
    main()
