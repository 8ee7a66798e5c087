"""What checks cost a tool call, as whole processes against `python -c pass`: python3 benchmarks/checks.py

With --against DIR, a project with no checks is also timed with the hooks of that checkout, such as an earlier release.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import venv
from pathlib import Path

from hooks import FLOOR, HOOK, REPO, VENV, Scratch, bash

sys.path.insert(0, str(REPO / "scripts"))

from oncetold.app.hooks.dispatch import reply_to
from oncetold.checks.storage import check_from, lines_of_checks

SIZES = (0, 10, 300)
LONG_SESSION = 5000
SOURCE = "".join(
    f"export const total{n} = (cart: Cart) => cart.items.length * {n} // of any size\n" for n in range(2600)
)
SCRIPT = "\n".join(
    f"cd web && pnpm build --filter part{n} 2>&1 | tail -3; cd ..\n"
    f"git add src/part{n}.ts && git status --short\n"
    f'echo "part {n} is built" >> build.log\n'
    f"grep -n total src/cart.ts | head -{n + 1}\n"
    f"for file in src/*.ts; do wc -l $file; done"
    for n in range(6)
)
EDIT = {"file_path": "src/cart.ts", "old_string": "* 1300 ", "new_string": "* price(1300) "}
CALLS = {
    "A plain command": bash("ls -la src"),
    "A commit, judged by the ledger": bash("git commit -m 'fix: totals'"),
    "A script of 30 lines": bash(SCRIPT),
    "An edit in a file of 200 KB": {"tool_name": "Edit", "tool_input": EDIT},
    "A new file of 200 KB": {"tool_name": "Write", "tool_input": {"file_path": "src/new.ts", "content": SOURCE}},
    "Reading a file": {"tool_name": "Read", "tool_input": {"file_path": "README.md"}},
    "Another tool": {"tool_name": "WebSearch", "tool_input": {"query": "totals"}},
}


def nth_check(n: int) -> dict[str, object]:
    """Ten kinds in turn. The first ten name real things, and later ones names of their own."""
    own = "" if n < 10 else f"{'bcdfghjklm'[n // 10 % 10]}{'aeiou'[n // 100]}"
    kinds: list[dict[str, object]] = [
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


def project_with(folder: Path, size: int) -> Scratch:
    scratch = Scratch(folder, 0)
    entries = [
        f"## [LRN-20260101-{n:03d}] rule\n**Status**: active\n### Summary\nRule {n}.\n### Guard checks\n"
        + lines_of_checks([check_from(nth_check(n))], "Do the other thing.")
        for n in range(size)
    ]
    scratch.lessons.write_text("\n\n".join(entries))
    (scratch.project / "src").mkdir()
    (scratch.project / "src" / "cart.ts").write_text(SOURCE)
    scratch.time(["git", "init", "-q", str(scratch.project)], "", {})
    scratch.context("Session start")
    return scratch


def fill_session(scratch: Scratch, session: str) -> None:
    os.environ.update(scratch.env)
    edit = {"tool_name": "Write", "tool_input": {"file_path": "src/a.ts", "content": "1"}}
    for number in range(LONG_SESSION):
        call = {**(bash("pnpm test") if number % 2 else edit), "tool_use_id": str(number)}
        for event in ("PreToolUse", "PostToolUse"):
            reply_to({"hook_event_name": event, "session_id": session, "cwd": str(scratch.project), **call})


def events_for(checkout: Path, tool: str) -> list[str]:
    hooks = json.loads((checkout / "hooks" / "hooks.json").read_text())["hooks"]
    events = ("PreToolUse", "PostToolUse", "PostToolBatch")
    return [event for event in events if re.fullmatch(hooks[event][0].get("matcher", ".*"), tool)]


def ratios(scratch: Scratch, call: dict[str, object], session: str, checkout: Path = REPO) -> tuple[float, float]:
    """Of the hook before the call, and of all its hooks together."""
    hook = [*HOOK[:3], str(checkout / "scripts" / "run.py"), "hook"]
    fields = {**call, "session_id": session, "tool_use_id": os.urandom(4).hex()}
    seconds = {}
    for event in events_for(checkout, str(call["tool_name"])):
        given = {"session_id": session, "tool_calls": [fields]} if event == "PostToolBatch" else fields
        seconds[event], reply = scratch.time(hook, event, given)
        assert "Decision" not in reply and "systemMessage" not in reply, reply
    floor = scratch.time(FLOOR, "", {})[0]
    return seconds.get("PreToolUse", 0) / floor, sum(seconds.values()) / floor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--against", type=Path, metavar="DIR")
    args = parser.parse_args()
    venv.create(VENV.name, symlinks=os.name != "nt")
    with VENV, tempfile.TemporaryDirectory() as folder:
        columns = {f"{size} checks": (project_with(Path(folder, str(size)), size), "s", REPO) for size in SIZES}
        fill_session(columns["10 checks"][0], "long")
        columns[f"10, call {LONG_SESSION:,}"] = (columns["10 checks"][0], "long", REPO)
        if args.against:
            columns["0, against"] = (project_with(Path(folder, "against"), 0), "s", args.against)
        print(f"Python {sys.version.split()[0]}; the hook before the call / all its hooks; medians of {args.runs}\n")
        print(f"{'':<32}", *(f"{name:>16}" for name in columns))
        for name, call in CALLS.items():
            session = {"s": name, "long": "long"}  # a session of its own, where no edit has made a commit wait
            rounds = [[ratios(p, call, session[s], c) for p, s, c in columns.values()] for _ in range(args.runs)]
            medians = [[statistics.median(part) for part in zip(*column)] for column in zip(*rounds)]
            print(f"{name:<32}", *(f"{before:>9.2f} / {total:.2f}" for before, total in medians))


if __name__ == "__main__":
    main()
