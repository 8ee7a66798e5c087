"""Prints what `report` costs beside one `list`, in CPU time, with replay left out.

python3 benchmarks/report.py [--lessons N] [--keep FILE]

Each lesson has its row in the history and a stop or a delivery; every fourth has a check. One loop has a year of runs.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from recall import read_cases

from oncetold.core import dates, jsondata, places
from oncetold.core.project import Project
from oncetold.lessons import counters
from oncetold.lessons.entries import identity_of
from oncetold.proposals.entry_changes import AddEntry

ROUNDS = 7
LESSONS = ".learnings/LEARNINGS.md"
ENTRY = """## [LRN-20260115-{number:04}] {key}

**Logged**: {logged}
**Priority**: medium
**Status**: active

### Summary
{summary}

### Suggested Action
{action}
{guard}
### Metadata
- Pattern-Key: {key}
- Recurrence-Count: 1
"""
GUARD = "\n### Guard\n- Command: `tool{number} deploy`\n- Instead: Ask first.\n"


def fill(root: Path, size: int) -> None:
    chance = random.Random(1)
    words = [word for lesson in read_cases("others").lessons for word in lesson.summary.split()]
    entries, history, events = [], [], []
    for number in range(size):
        key, logged = f"area{number % 20}.topic.n{number}", dates.stamp(60 + number / 10)
        summary, action, quote = (" ".join(chance.sample(words, 12)) for _ in range(3))
        guard, event = "", counters.DELIVERED
        if number % 4 == 0:
            guard, event = GUARD.format(number=number), counters.STOPPED
        text = ENTRY.format(number=number, key=key, logged=logged, summary=summary, action=action, guard=guard)
        entries.append(text)
        about = [identity_of(key, logged)]
        row = {"id": f"h-{number}", "at": logged, "kind": "lesson", "summary": summary, "quote": quote}
        history.append({**row, "lessons": about, "changes": [AddEntry(LESSONS, "", text).to_row()]})
        events.append({**counters.event(event, about), "at": dates.today(chance.randrange(56))})
    loop = root / ".learnings" / "loops" / "brief"
    loop.mkdir(parents=True)
    (loop / "loop.md").write_bytes(b"---\nprocess: brief\nclaim: The first risk matters most.\nowner: lead\n---\n")
    verdicts = [
        {"timestamp": dates.stamp(7 * week), "assertion": f"Risk {week}", "verdict": chance.choice(["sound", "off"])}
        for week in range(52)
    ]
    (loop / "signals.jsonl").write_bytes(jsondata.encode_lines(verdicts))
    (root / LESSONS).write_bytes("\n---\n\n".join(entries).encode())
    (root / ".learnings" / "history.jsonl").write_bytes("".join(json.dumps(row) + "\n" for row in history).encode())
    counters.record(Project(str(root)), events)


def cpu_seconds(root: Path, *command: str) -> float:
    before = os.times()
    subprocess.run(
        [sys.executable, places.plugin("scripts", "run.py"), *command], cwd=root, check=True, capture_output=True
    )
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", type=int, default=1000)
    parser.add_argument("--keep", type=os.path.abspath, metavar="FILE", help="write the page here, to look at it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "project"
        for name in [name for name in os.environ if name.startswith(("CLAUDE", "ONCETOLD"))]:
            del os.environ[name]
        os.environ["CLAUDE_CONFIG_DIR"] = os.path.join(folder, "config")
        subprocess.run(["git", "init", "-q", str(root)], check=True)
        fill(root, args.lessons)
        out = args.keep or os.path.join(folder, "report.html")
        lists, reports = [], []
        for _ in range(ROUNDS):
            lists.append(cpu_seconds(root, "list"))
            reports.append(cpu_seconds(root, "report", "--no-replay", "--out", out))
        listing, reporting = statistics.median(lists), statistics.median(reports)
        print(
            f"{args.lessons:,} lessons: list {listing:.2f} s, report {reporting:.2f} s, {reporting / listing:.1f} times"
        )
        print(f"The page has {os.path.getsize(out) // 1024:,} KB.")


if __name__ == "__main__":
    main()
