"""What the hooks cost, as whole processes against `python -c pass`, and what `check` and the context cost.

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
from collections.abc import Callable
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPO / "scripts"))

from oncetold.checks.storage import check_from, lines_of_checks  # noqa: E402

Fields = dict[str, Any]

SIZES = ((10, 10), (1000, 300), (10_000, 300))  # lessons, and how many of them have a check
REPOSITORIES = (5000, 50_000)  # files
CHANGED_FILES = 1000
MATCHERS = {
    event: groups[0].get("matcher", ".*")
    for event, groups in json.loads((REPO / "hooks" / "hooks.json").read_text())["hooks"].items()
}
LONG_PROMPT = (REPO / "docs" / "architecture.md").read_text("utf-8")[:2000]
KEY_PROMPT = f"no, I meant the key ghp_{'MadeUp123' * 4} on 192.0.2.7, and tell ops@example.test"
SCRIPT = "\n".join(
    f"cd web && pnpm build --filter part{n} 2>&1 | tail -3; cd ..\n"
    f"git add src/part{n}.ts && git status --short\n"
    f'echo "part {n} is built" >> build.log\n'
    f"grep -n total src/cart.ts | head -{n + 1}\n"
    "for file in src/*.ts; do wc -l $file; done"
    for n in range(6)
)


def source(lines: int) -> str:
    return "".join(
        f"export const total{n} = (cart: Cart) => cart.items.length * {n} // in cents\n" for n in range(lines)
    )


def call(tool: str, **given: str) -> Fields:
    return {"tool_name": tool, "tool_input": given}


CALLS = {
    "A plain shell call": call("Bash", command="cd web && ls -la src | head"),
    "A program that may write": call("Bash", command="pnpm build"),
    "A test run that a check needs": call("Bash", command="pnpm test"),
    "An edit in a file of 10 KB": call("Edit", file_path="src/cart.ts", old_string="* 70 ", new_string="* price(70) "),
    "A new file of 10 KB": call("Write", file_path="src/new.ts", content=source(130)),
    "Reading a file": call("Read", file_path="README.md"),
    "Another tool": call("WebSearch", query="totals"),
}
RARE_CALLS = {
    "A script of 30 lines": call("Bash", command=SCRIPT),
    "A new file of 200 KB": call("Write", file_path="src/new.ts", content=source(2600)),
    "A formatter, before which git is asked": call("Bash", command="pnpm format"),
    "A commit": call("Bash", command="git commit -m 'fix: totals'"),
}
EVENTS: dict[str, tuple[str, Fields]] = {
    "A prompt": ("UserPromptSubmit", {"prompt": "add a settings page with a dark mode switch and run the tests"}),
    "A long prompt": ("UserPromptSubmit", {"prompt": LONG_PROMPT}),
    "The end of a turn": ("Stop", {"last_assistant_message": "Here it is."}),
}
RARE_EVENTS: dict[str, tuple[str, Fields]] = {
    "A correction": ("UserPromptSubmit", {"prompt": "no, I meant pnpm"}),
    "A correction with a key and addresses": ("UserPromptSubmit", {"prompt": KEY_PROMPT}),
    "A session's first prompt": EVENTS["A prompt"],
    "Session start": ("SessionStart", {"source": "startup"}),
}


def nth_check(n: int) -> Fields:
    """Ten kinds in turn. The first ten name real things, and later ones names of their own."""
    own = "" if n < 10 else f"{'bcdfghjklm'[n // 10 % 10]}{'aeiou'[n // 100]}"
    kinds: list[Fields] = [
        {"on": "command", "commands": [f"git commit{own}"], "after": [f"src{own}/**"], "needs": {"ran": ["pnpm test"]}},
        {"on": "command", "commands": [f"git push{own}"], "asked": ["push"]},
        {"on": "command", "commands": [f"npm{own} install", f"yarn{own} add"]},
        {"on": "command", "commands": ["git commit"], "in": "message", "words": [f"wip{own}"]},
        {"on": "command", "commands": [f"pnpm test{own}"], "pattern": r"\| head\b"},
        {"on": "edit", "paths": [f"generated{own}/**", f"*.lock{own}"]},
        {"on": "edit", "paths": ["*.ts"], "pattern": rf"console\.log{own}\(|\bdebugger{own}\b"},
        {"on": "edit", "words": [f"customer{own}", f"utilise{own}"]},
        {"on": "read", "paths": [f".env{own}"]},
        {"on": "stop", "words": [f"delve{own}"]},
    ]
    return kinds[n % len(kinds)]


def lesson(number: int, has_a_check: bool, words: list[str], rng: random.Random) -> str:
    checks = ""
    if has_a_check:
        checks = f"### Guard checks\n{lines_of_checks([check_from(nth_check(number))], 'Do the other thing.')}\n\n"
    return (
        f"## [LRN-20260101-{number:03d}] area.topic.n{number}\n\n**Logged**: {time.strftime('%Y-%m-%d')}\n"
        f"**Priority**: medium\n**Status**: active\n\n### Summary\n{' '.join(rng.choices(words, k=9))}.\n\n"
        f"### Suggested Action\n{' '.join(rng.choices(words, k=6))}.\n\n{checks}### Metadata\n"
        f"- Pattern-Key: area.topic.n{number}\n- Keywords: {', '.join(rng.choices(words, k=7))}\n\n---\n\n"
    )


def lessons_text(size: int, checks: int = 4) -> str:
    words = re.findall("[a-z]{4,}", " ".join(path.read_text("utf-8") for path in sorted(REPO.glob("references/*"))))
    rng = random.Random(size)
    return "".join(lesson(number, number < checks, words, rng) for number in range(size))


class Scratch:
    """A repository with lessons. Its hooks run on `python`, and `clock` times them."""

    def __init__(self, folder: Path, python: str, clock: Callable[[], float], lessons: int, checks: int) -> None:
        self.project = folder / "project"
        self._python = python
        self._clock = clock
        self._started: set[str] = set()
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "CLAUDE_CONFIG_DIR": str(folder / "config"),
            "CLAUDE_PROJECT_DIR": str(self.project),
            "LANG": "C.UTF-8",
        }
        self.write(".learnings/LEARNINGS.md", lessons_text(lessons, checks))
        self.write("src/cart.ts", source(130))
        self.run("git", "init", "-q")
        self.commit()

    def write(self, name: str, text: str) -> None:
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)

    def commit(self) -> None:
        self.run("git", "add", "-A")
        settings = ("-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "gc.auto=0")
        self.run("git", *settings, "commit", "-qm", "work")

    def run(self, *argv: str, given: str = "") -> tuple[float, str]:
        started = self._clock()
        done = subprocess.run(argv, input=given, cwd=self.project, env=self._env, capture_output=True, text=True)
        done.check_returncode()
        return self._clock() - started, done.stdout

    def command(self, *arguments: str) -> tuple[str, ...]:
        """On this interpreter, since commands need the pack's libraries."""
        return (sys.executable, str(REPO / "scripts" / "run.py"), *arguments)

    def floor(self) -> float:
        return self.run(self._python, "-c", "pass")[0]

    def hook(self, event: str, fields: Fields, session: str = "s") -> tuple[float, str]:
        payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(self.project), **fields})
        return self.run(self._python, "-S", "-I", str(REPO / "scripts" / "run.py"), "hook", given=payload)

    def hooks_of(self, tool_call: Fields, session: str, work: Callable[[], None] = lambda: None) -> list[float]:
        fields = {**tool_call, "tool_use_id": os.urandom(4).hex()}
        timed = [self.hook("PreToolUse", fields, session)]
        work()
        if re.fullmatch(MATCHERS["PostToolUse"], fields["tool_name"]):
            timed.append(self.hook("PostToolUse", {**fields, "tool_response": {"stdout": "3 passed"}}, session))
        timed.append(self.hook("PostToolBatch", {"tool_calls": [fields]}, session))
        assert not any(reply for _, reply in timed), timed
        return [seconds for seconds, _ in timed]

    def ratios(self, case: str) -> list[float]:
        """Of its dearest hook, and of all its hooks together."""
        session = os.urandom(4).hex() if case == "A session's first prompt" else case
        if session not in self._started:
            self.hook(*RARE_EVENTS["Session start"], session=session)
            self._started.add(session)
        if case in EVENTS or case in RARE_EVENTS:
            seconds = [self.hook(*{**EVENTS, **RARE_EVENTS}[case], session=session)[0]]
        else:
            seconds = self.hooks_of({**CALLS, **RARE_CALLS}[case], session)
        floor = self.floor()
        return [max(seconds) / floor, sum(seconds) / floor]

    def context(self, case: str) -> int:
        reply = json.loads(self.hook(*{**EVENTS, **RARE_EVENTS}[case])[1] or "{}")
        return len(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))


MakeProject = Callable[[int, int], Scratch]


def print_speed(make: MakeProject, runs: int) -> None:
    projects = [make(*size) for size in SIZES]
    for project in projects:
        project.context("Session start")
    floor = statistics.median(projects[0].floor() for _ in range(runs))
    print(f"Python {sys.version.split()[0]}, floor {floor * 1000:.1f} ms, medians of {runs} paired runs")
    print("The budget among 1,000 lessons: 5 for an everyday hook, 6 for a stop, 8 for all of a plain shell call\n")
    print(f"{'Dearest hook / all hooks; lessons, checks':<42}", *(f"{f'{a:,}, {b}':>14}" for a, b in SIZES))
    cases = [*CALLS, *EVENTS, *RARE_CALLS, *RARE_EVENTS]
    # Each round takes every case in turn, so that a busy moment of the machine does not fall on one of them.
    rounds = [{case: [project.ratios(case) for project in projects] for case in cases} for _ in range(runs)]
    for case in cases:
        by_size = zip(*(ratios[case] for ratios in rounds))
        medians = [list(map(statistics.median, zip(*ratios))) for ratios in by_size]
        print(f"{case:<42}", *(f"{dearest:>7.1f} / {total:>4.1f}" for dearest, total in medians))


def print_cost_of_git(make: MakeProject, runs: int, sizes: list[int]) -> None:
    print(
        "What looking at the disk adds, against one `git status`, with 10 checks and 5 changed files. The budget is 3\n"
    )
    print(f"{'Files':>8} {'git status':>12} {'A commit':>10} {'A stop':>10}")
    for size in sizes:
        project = make(10, 10)
        for number in range(size):
            project.write(f"lib/{number // 100}/{number}.ts", f"export const n = {number}\n")
        project.commit()
        project.context("Session start")
        status, commit, stop = map(statistics.median, zip(*(added_by_git(project, turn) for turn in range(runs))))
        print(f"{size:>8,} {status * 1000:>9.0f} ms {commit / status:>10.1f} {stop / status:>10.1f}")


def added_by_git(project: Scratch, turn: int) -> tuple[float, float, float]:
    """`git status`, and what a commit and a stop take beyond a call and a stop that need no git."""

    def generate() -> None:
        for number in range(5):
            project.write(f"lib/{turn}/{number}.ts", source(100))

    project.hooks_of(call("Bash", command="pnpm codegen"), "s", generate)
    plain = project.hooks_of(call("Bash", command="git log"), "s")[0]
    commit = project.hooks_of(RARE_CALLS["A commit"], "s")[0]
    stop, quiet_stop = (project.hook(*EVENTS["The end of a turn"])[0] for _ in range(2))
    status = project.run("git", "status")[0]
    project.commit()  # so that each round has the same amount of work
    return status, commit - plain, stop - quiet_stop


def print_cost_of_check(make: MakeProject, runs: int) -> None:
    project = make(300, 300)
    for edition in ("in cents", "in whole cents"):
        for number in range(CHANGED_FILES):
            lines = source(100).splitlines(keepends=True)
            lines[number % 90 : number % 90 + 5] = [f"const part{n} = {number} // {edition}\n" for n in range(5)]
            project.write(f"src/{number // 100}/{number}.ts", "".join(lines))
        project.commit()
    commands = (
        project.command("check", "--base", "HEAD^"),
        ("git", "diff", "HEAD^", "HEAD"),
        project.command("--version"),
    )
    check, diff, start = (statistics.median(project.run(*argv)[0] for _ in range(runs)) for argv in commands)
    print(f"`check --base` on {CHANGED_FILES:,} changed files with 300 checks. The budget is 10")
    print(
        f"{check * 1000:.0f} ms: one start of {start * 1000:.0f} ms and {(check - start) / diff:.1f} times `git diff`"
    )


def print_context(make: MakeProject) -> None:
    skills = [path.read_text("utf-8") for path in REPO.glob("skills/*/SKILL.md")]
    descriptions = sum(len(text.partition("description: ")[2].partition("\n")[0]) for text in skills)
    empty = make(0, 0)
    empty.context("Session start")  # the first session also mentions the scan
    print(f"Characters of context\n{'Skill descriptions':<44} {descriptions:>8,}")
    for size, project in ((0, empty), (10, make(10, 4)), (10_000, make(10_000, 4))):
        print(f"{f'Session start, {size:,} lessons':<44} {project.context('Session start'):>8,}")
    for case in ("A prompt", "A correction"):
        print(f"{f'{case}, no lesson matching':<44} {empty.context(case):>8,}")


def print_rebuilding(make: MakeProject) -> None:
    print("Rebuilding the index, milliseconds for each lesson")
    for size in (1000, 3000, 10_000):
        seconds, _ = make(size, 4).hook(*RARE_EVENTS["Session start"])
        print(f"{f'{size:,} lessons':<44} {seconds * 1000 / size:>8.2f}")


def processor_time_of_children() -> float:
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--only", choices=("speed", "git", "check", "context", "rebuilding"))
    parser.add_argument("--files", type=int, nargs="+", default=list(REPOSITORIES), help="the repositories' sizes")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a machine that is busy")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # An empty venv, because packages that hook into start-up would raise the floor and flatter every ratio.
        venv.create(os.path.join(scratch, "venv"), symlinks=os.name != "nt")
        python = os.path.join(scratch, "venv", "Scripts" if os.name == "nt" else "bin", "python")
        clock = processor_time_of_children if args.cpu else time.perf_counter

        def make(lessons: int, checks: int) -> Scratch:
            return Scratch(Path(tempfile.mkdtemp(dir=scratch)), python, clock, lessons, checks)

        parts = {
            "speed": lambda: print_speed(make, args.runs),
            "git": lambda: print_cost_of_git(make, args.runs, args.files),
            "check": lambda: print_cost_of_check(make, args.runs),
            "context": lambda: print_context(make),
            "rebuilding": lambda: print_rebuilding(make),
        }
        for name in [args.only] if args.only else parts:
            parts[name]()
            print()


if __name__ == "__main__":
    main()
