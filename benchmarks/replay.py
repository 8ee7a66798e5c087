"""Times `oncetold replay` with 30 checks against `json.loads` on each line, and reports its peak memory.

python3 benchmarks/replay.py [--megabytes 500] [--transcripts FOLDER]
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
PARSE_EACH_LINE = """import json, sys
for path in sys.argv[1:]:
    for line in open(path, 'rb'):
        try: json.loads(line)
        except ValueError: pass"""
SAVE = """import json, os, sys
sys.path.insert(0, sys.argv[1])
from oncetold.app.kinds import stage_draft
from oncetold.core.project import Project
from oncetold.proposals.decision import decide
project = Project(os.getcwd())
for draft in json.load(sys.stdin):
    decide(project, stage_draft(project, draft), "Save")"""
SESSIONS = 100
ROOT = "/srv/shop"
NOUNS = ("cart", "login", "invoice", "search", "export", "theme", "cache", "report", "upload", "billing", "router")
SOURCE = 'export function total(items) {\n  return sum(items.map((item) => item["price"]));\n}\n' * 500
LENGTHS = (300, 1000, 2000, 6000, 12_000, 30_000)  # of files, which gives a call about the 15 KB of a real one
COMMANDS = (
    *("ls src/{}", "git status", "git diff src/{}.ts | head -50", "pnpm test {} 2>&1 | tail -20", "grep -rn {} src"),
    *("git add -A && git commit -m \"$(cat <<'EOF'\nfix: {}\nEOF\n)\"", "git push", "npm install {}", "gh pr view {}"),
)
WRONG_COMMANDS = ("npm install", "yarn add", "git push --force", "git reset --hard", "gh pr merge", "pip install")
WRONG_COMMANDS += ("git commit --no-verify", "terraform apply", "docker system prune", "git stash drop")
GENERATED = ("dist/**", "pnpm-lock.yaml", "src/generated/**", "vendor/**", "db/migrations/**")
PATTERNS = (r"\bconsole\.log\(", r"\bas any\b", r"@ts-ignore", r"\.only\(", r"os\.Getwd\(")
SOURCES = ["*.ts", "*.tsx", "*.go"]
CHECKS: list[dict[str, object]] = [
    *({"on": "command", "commands": [command]} for command in WRONG_COMMANDS),
    *({"on": "edit", "paths": [glob]} for glob in GENERATED),
    *({"on": "edit", "paths": SOURCES, "pattern": pattern} for pattern in PATTERNS),
    {"on": "command", "commands": ["git commit"], "after": SOURCES, "needs": {"ran": ["pnpm test", "go test"]}},
    {"on": "command", "commands": ["git commit"], "after": SOURCES, "needs": {"changed": ["CHANGELOG.md"]}},
    {"on": "command", "commands": ["git commit"], "in": "message", "unless": r"\A(feat|fix|docs|chore)"},
    {"on": "command", "commands": ["git commit"], "branches": ["main"]},
    {"on": "command", "commands": ["git push"], "asked": ["push"]},
    {"on": "edit", "paths": ["*.md"], "new": True},
    {"on": "read", "paths": [".env"]},
    {"on": "tool", "tools": ["mcp__mail__send*"]},
    {"on": "stop", "words": ["delve"]},
    {"on": "stop", "after": SOURCES, "needs": {"ran": ["tsc"]}},
]


def call(draw: random.Random) -> tuple[str, dict[str, str], str, dict[str, object]]:
    """The tool, its input, what it answers, and the details that the client records."""
    name, text = f"{draw.choice(NOUNS)}{draw.randrange(100)}", SOURCE[: draw.choice(LENGTHS)]
    path = f"{ROOT}/src/{name}.ts"
    tool = draw.choice(("Bash", "Bash", "Read", "Read", "Edit", "Grep"))
    if tool == "Bash":
        return tool, {"command": draw.choice(COMMANDS).format(name)}, text[:1500], {"stdout": text[:1500], "stderr": ""}
    if tool == "Edit":
        given = {"file_path": path, "old_string": "total(items)", "new_string": f"{name}(items)"}
        return tool, given, "The file has been updated.", {"originalFile": text}
    given = {"file_path": path} if tool == "Read" else {"pattern": name}
    return tool, given, text, {"type": "text", "file": {"content": text}}


def turn(draw: random.Random) -> Iterator[dict[str, object]]:
    yield {"type": "user", "message": {"role": "user", "content": f"Mend the {draw.choice(NOUNS)} page"}}
    for _ in range(10):
        tool, given, text, details = call(draw)
        name = f"toolu_{draw.getrandbits(64):x}"
        usage = {"input_tokens": 12, "cache_read_input_tokens": 48_000, "output_tokens": 90}
        use = {"type": "tool_use", "id": name, "name": tool, "input": given}
        yield {"type": "assistant", "message": {"role": "assistant", "content": [use], "usage": usage}}
        yield {"type": "progress", "data": {"type": "hook_progress", "hookEvent": "PostToolUse"}, "toolUseID": name}
        result = {"tool_use_id": name, "type": "tool_result", "content": text}
        yield {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": details}
    yield {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}}


def write_session(path: Path, size: int) -> None:
    draw = random.Random(path.name)
    common = {"cwd": ROOT, "sessionId": path.stem, "gitBranch": "main", "timestamp": "2026-03-02T09:00:00.000Z"}
    with path.open("wb") as file:
        while file.tell() < size:
            for record in turn(draw):
                line = {**common, **record, "uuid": f"{draw.getrandbits(128):036x}"}
                file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")


def save_checks(folder: str, env: dict[str, str]) -> None:
    words = {"kind": "lesson", "summary": "Keep to the rule.", "action": "Keep to it.", "quote": "keep to the rule"}
    drafts = [{**words, "pattern_key": f"shop.rule.n{at}", "checks": [check]} for at, check in enumerate(CHECKS)]
    subprocess.run(["git", "init", "-q"], cwd=folder, env=env, check=True)
    given = json.dumps(drafts).encode()
    subprocess.run([sys.executable, "-c", SAVE, str(SCRIPTS)], input=given, cwd=folder, env=env, check=True)


def measure(argv: list[str], folder: str, env: dict[str, str]) -> tuple[float, float, float]:
    """Seconds, CPU seconds of all its processes, and the peak memory in MB of the largest."""
    start = time.perf_counter()
    process = subprocess.Popen(argv, cwd=folder, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{argv[1]} failed")
    memory = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, memory


def main() -> None:
    parser = argparse.ArgumentParser(description="Benchmark `oncetold replay`.")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--transcripts", type=Path, help="a folder of real ones, in place of generated ones")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest of these counts")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "CLAUDE_CONFIG_DIR": home}
        save_checks(folder, env)
        if not args.transcripts:
            for number in range(SESSIONS):
                write_session(Path(folder, f"session-{number}.jsonl"), args.megabytes * 10**6 // SESSIONS)
        paths = sorted(map(str, Path(args.transcripts or folder).resolve().rglob("*.jsonl")))
        megabytes = sum(map(os.path.getsize, paths)) / 10**6
        commands = ([sys.executable, "-c", PARSE_EACH_LINE], [sys.executable, str(SCRIPTS / "run.py"), "replay"])
        runs = [[measure([*command, *paths], folder, env) for command in commands] for _ in range(args.rounds)]
    parsing, replaying = map(min, zip(*runs))
    ratio = replaying[1] / parsing[1]
    print(f"{megabytes:.0f} MB, {len(CHECKS)} checks: {replaying[1]:.1f} s of CPU, {ratio:.2f}x json.loads")
    print(f"{replaying[0]:.1f} s in all; peak memory {replaying[2]:.0f} MB")


if __name__ == "__main__":
    main()
