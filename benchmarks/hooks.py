"""Times each hook as a whole process against `python -c pass`, and counts the context that the pack adds.

Run it with the interpreter to be measured, on a quiet machine: python3 benchmarks/hooks.py
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
# An empty venv, because packages that hook into start-up would raise the floor and flatter every ratio.
VENV = tempfile.TemporaryDirectory()
PYTHON = os.path.join(VENV.name, "Scripts" if os.name == "nt" else "bin", "python")
HOOK = [PYTHON, "-S", "-I", str(REPO / "scripts" / "run.py"), "hook"]
FLOOR = [PYTHON, "-c", "pass"]
SIZES = (10, 10_000)
GUARDS = ("Command: `npm install`", "Command: `git push --force`", "Path: `generated/**`", "Word: `customers`")
LONG_PROMPT = (REPO / "docs" / "architecture.md").read_text("utf-8")[:2000]
KEY_PROMPT = f"no, I meant the key ghp_{'MadeUp123' * 4} on 192.0.2.7, and tell ops@example.test"
PASSWORD_PROMPT = "no, I meant postgres://app:made-up-1@db.example.test/shop, and the password is Made-up-2"


def bash(command: str) -> dict[str, object]:
    return {"tool_name": "Bash", "tool_input": {"command": command}}


CASES: dict[str, tuple[str, dict[str, object]]] = {
    "Ordinary prompt": (
        "UserPromptSubmit",
        {"prompt": "add a settings page with a dark mode switch and run the tests"},
    ),
    "Long prompt": ("UserPromptSubmit", {"prompt": LONG_PROMPT}),
    "Before a command": ("PreToolUse", bash("cd web && ls -la src | head")),
    "Before a command that a guard must parse": ("PreToolUse", bash("npm test && git commit -m 'Mend install'")),
    "Before an edit": (
        "PreToolUse",
        {"tool_name": "Write", "tool_input": {"file_path": "a.md", "content": "x " * 999}},
    ),
    "After a tool": ("PostToolUse", bash("ls")),
    "After a batch": ("PostToolBatch", {"tool_calls": [{**bash("ls"), "tool_response": "a.md"}]}),
    "End of turn": ("Stop", {}),
    "Captured correction": ("UserPromptSubmit", {"prompt": "no, I meant pnpm"}),
    "Correction with a key and addresses": ("UserPromptSubmit", {"prompt": KEY_PROMPT}),
    "Correction with passwords": ("UserPromptSubmit", {"prompt": PASSWORD_PROMPT}),
    "Session start": ("SessionStart", {"source": "startup"}),
}


class Scratch:
    """A project with `size` lessons, the first few of them guarded."""

    def __init__(self, folder: Path, size: int) -> None:
        self.project, self.lessons = folder / "project", folder / "project" / ".learnings" / "LEARNINGS.md"
        self.lessons.parent.mkdir(parents=True)
        (self.project / ".git").mkdir()
        self.env = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "CLAUDE_CONFIG_DIR": str(folder / "config"),
            "LANG": "C.UTF-8",
        }
        self.env["CLAUDE_PROJECT_DIR"] = str(self.project)
        words = re.findall("[a-z]{4,}", " ".join(path.read_text("utf-8") for path in sorted(REPO.glob("references/*"))))
        rng = random.Random(size)
        self.lessons.write_text("".join(lesson(number, words, rng) for number in range(size)))

    def time(self, argv: list[str], event: str, fields: dict[str, object]) -> tuple[float, str]:
        payload = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(self.project), **fields})
        started = time.perf_counter()
        done = subprocess.run(argv, input=payload.encode(), env=self.env, capture_output=True, check=True)
        return time.perf_counter() - started, done.stdout.decode()

    def ratio(self, case: str) -> float:
        event, fields = CASES[case]
        fields = {**fields, "session_id": case}
        return self.time(HOOK, event, fields)[0] / self.time(FLOOR, event, fields)[0]

    def context(self, case: str) -> int:
        reply = json.loads(self.time(HOOK, *CASES[case])[1] or "{}")
        return len(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))


def lesson(number: int, words: list[str], rng: random.Random) -> str:
    guard = f"### Guard\n- {GUARDS[number]}\n- Instead: Do the other thing.\n\n" if number < len(GUARDS) else ""
    return (
        f"## [LRN-20260101-{number:03d}] area.topic.n{number}\n\n**Logged**: {time.strftime('%Y-%m-%d')}\n"
        f"**Priority**: medium\n**Status**: active\n\n### Summary\n{' '.join(rng.choices(words, k=9))}.\n\n"
        f"### Suggested Action\n{' '.join(rng.choices(words, k=6))}.\n\n{guard}### Metadata\n"
        f"- Pattern-Key: area.topic.n{number}\n- Keywords: {', '.join(rng.choices(words, k=7))}\n\n---\n\n"
    )


def print_speed(projects: list[Scratch], runs: int) -> None:
    floor = statistics.median(projects[0].time(FLOOR, "", {})[0] for _ in range(runs))
    print(f"Python {sys.version.split()[0]}, floor {floor * 1000:.1f} ms, medians of {runs} paired runs\n")
    print(f"{'Hook, as a ratio to the floor':<44}", *(f"{size:>8,}" for size in SIZES))
    # Each round takes every case in turn, so that a busy moment of the machine does not fall on one of them.
    rounds = [{name: [project.ratio(name) for project in projects] for name in CASES} for _ in range(runs)]
    for name in CASES:
        by_size = zip(*(ratios[name] for ratios in rounds))
        print(f"{name:<44}", *(f"{statistics.median(ratios):>8.2f}" for ratios in by_size))


def print_context(folder: Path, projects: list[Scratch]) -> None:
    skills = [path.read_text("utf-8") for path in REPO.glob("skills/*/SKILL.md")]
    descriptions = sum(len(text.partition("description: ")[2].partition("\n")[0]) for text in skills)
    empty = Scratch(folder / "empty", 0)
    empty.context("Session start")  # the first session also mentions the scan
    print(f"\nCharacters of context\n{'Skill descriptions':<44} {descriptions:>8,}")
    for size, project in zip((0, *SIZES), (empty, *projects)):
        print(f"{f'Session start, {size:,} lessons':<44} {project.context('Session start'):>8,}")
    for case in ("Ordinary prompt", "Captured correction"):
        print(f"{f'{case}, no lesson matching':<44} {empty.context(case):>8,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=41)
    runs = parser.parse_args().runs
    venv.create(VENV.name, symlinks=os.name != "nt")
    with VENV, tempfile.TemporaryDirectory() as scratch:
        projects = [Scratch(Path(scratch, str(size)), size) for size in SIZES]
        for project in projects:
            project.context("Session start")
        print_context(Path(scratch), projects)
        print()
        print_speed(projects, runs)
        print("\nRebuilding the index, milliseconds for each lesson")
        for size in (1000, 3000, 10_000):
            seconds, _ = Scratch(Path(scratch, f"cold{size}"), size).time(HOOK, *CASES["Session start"])
            print(f"{f'{size:,} lessons':<44} {seconds * 1000 / size:>8.2f}")


if __name__ == "__main__":
    main()
