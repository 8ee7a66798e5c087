"""Times `oncetold scan` on generated transcripts against `wc -l` and `json.loads`, and reports its peak memory.

python3 benchmarks/scan.py [--megabytes 500] [--shape typical|short-lines]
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
from string import ascii_lowercase

RUN = Path(__file__).resolve().parents[1] / "scripts" / "run.py"
PARSE_EACH_LINE = "import json, sys\nfor path in sys.argv[1:]:\n for line in open(path, 'rb'): json.loads(line)"
SESSIONS = 100
# The lengths that tool results are drawn from. Short lines leave the scan the least time for each.
SHAPES = {"typical": (80, 300, 1000, 2000, 6000, 30_000), "short-lines": (20, 80)}
NOUNS = ("cart", "login", "invoice", "search", "export", "theme", "cache", "report", "upload", "billing", "router")
REQUESTS = ("Add a {} page beside the {} one", "Explain how {} talks to {}", "Write tests for {} and {}")
CORRECTIONS = ("no, I meant the {} module, not {}", "from now on keep {} apart from {}")
SOURCE = 'def total(items):\n    return sum(item["price"] for item in items)\n' * 500
DENIAL = "The user doesn't want to proceed with this tool use."


def exchange(draw: random.Random, lengths: tuple[int, ...]) -> Iterator[dict[str, object]]:
    """One prompt, which no other repeats, and eight tool calls. One prompt in ten is a correction."""
    prompt = draw.choice(CORRECTIONS if draw.random() < 0.1 else REQUESTS).format(*draw.sample(NOUNS, 2))
    branch = "".join(draw.choices(ascii_lowercase, k=8))
    yield {"type": "user", "message": {"role": "user", "content": f"{prompt} (branch {branch})"}}
    for _ in range(8):
        name, chance = f"toolu_{draw.getrandbits(64):x}", draw.random()
        call = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": f"make {draw.choice(NOUNS)}"}}
        usage = {"input_tokens": 12, "cache_read_input_tokens": 48_000, "output_tokens": 90}
        yield {"type": "assistant", "message": {"role": "assistant", "content": [call], "usage": usage}}
        yield {"type": "progress", "data": {"type": "bash_progress", "output": ""}, "toolUseID": name}
        text = DENIAL if chance < 0.01 else SOURCE[: draw.choice(lengths)]
        result = {"type": "tool_result", "tool_use_id": name, "content": text, "is_error": chance < 0.06}
        yield {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": {"stdout": text}}
    yield {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}}


def write_session(path: Path, size: int, lengths: tuple[int, ...]) -> None:
    draw = random.Random(path.name)
    common = {"isSidechain": False, "cwd": "/srv/shop", "sessionId": path.stem, "timestamp": "2026-03-02T09:00:00.000Z"}
    with path.open("wb") as file:
        while file.tell() < size:
            for record in exchange(draw, lengths):
                line = {**common, **record, "uuid": f"{draw.getrandbits(128):036x}"}
                file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")


def measure(argv: list[str], folder: str) -> tuple[float, float]:
    """Seconds, and peak memory in MB, of a process with an empty store."""
    with tempfile.TemporaryDirectory() as config:
        env = {"PATH": os.environ["PATH"], "HOME": config, "CLAUDE_CONFIG_DIR": config}
        start = time.perf_counter()
        process = subprocess.Popen(argv, cwd=folder, env=env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{argv[0]} failed")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare(shape: str, megabytes: int, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        names = [f"session-{number}.jsonl" for number in range(SESSIONS)]
        for name in names:
            write_session(Path(folder, name), megabytes * 10**6 // SESSIONS, SHAPES[shape])
        commands = (["wc", "-l"], [sys.executable, "-c", PARSE_EACH_LINE], [sys.executable, str(RUN), "scan", "--json"])
        runs = [[measure([*command, *names], folder) for command in commands] for _ in range(rounds)]
    (counting, _), (parsing, _), (scanning, memory) = map(min, zip(*runs))
    ratios = f"{scanning / counting:.1f}x wc -l, {scanning / parsing:.2f}x json.loads"
    return f"{shape}, {megabytes} MB: {scanning:.2f} s, {ratios}, peak {memory:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description="Benchmark `oncetold scan`.")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3, help="the fastest of these counts")
    parser.add_argument("--shape", choices=SHAPES, help="default: each in turn")
    args = parser.parse_args()
    for shape in [args.shape] if args.shape else SHAPES:
        print(compare(shape, args.megabytes, args.rounds), flush=True)


if __name__ == "__main__":
    main()
