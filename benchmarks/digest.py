"""Counts the repeated preferences that the first page of `oncetold scan --digest` shows at least twice.

python3 benchmarks/digest.py FOLDER LABELS [--run OTHER/scripts/run.py]

FOLDER holds one person's transcripts. LABELS is a JSON object that gives, for each preference, a regular expression
for the words that state it. Every prompt counts, first prompts and slash commands too.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from oncetold.clients.speech import ACCEPTED_PLAN  # noqa: E402
from oncetold.scanning.survey import TOOL_ERROR, Survey  # noqa: E402


def first_page(run: Path, folder: Path) -> list[dict[str, Any]]:
    argv = [sys.executable, str(run.resolve()), "scan", "--digest", "--json", str(folder.resolve())]
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home}
        printed = subprocess.run(argv, cwd=home, env=env, capture_output=True, check=True).stdout
    return list(json.loads(printed)["prompts"])


def prompts_in(folder: Path) -> list[str]:
    remarks = Survey().read(sorted(map(str, folder.glob("*.jsonl"))))
    return [
        remark.text for remark in remarks if remark.kind != TOOL_ERROR and not remark.text.startswith(ACCEPTED_PLAN)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure what one page of the digest shows.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--run", type=Path, default=SCRIPTS / "run.py", help="another release, to compare with")
    args = parser.parse_args()
    page, prompts = first_page(args.run, args.folder), prompts_in(args.folder)
    counts = {}
    for preference, cue in json.loads(args.labels.read_text(encoding="utf-8")).items():
        states_it = re.compile(cue, re.IGNORECASE).search
        asked = sum(1 for prompt in prompts if states_it(prompt))
        shown = sum(line["times"] for line in page if states_it(line["text"]))
        if asked > 1:
            counts[preference] = min(shown, asked), asked
    missed = {preference: count for preference, count in counts.items() if count[0] < 2}
    all_shown, all_asked = map(sum, zip(*counts.values()))
    print(f"{len(page)} lines show {len(counts) - len(missed)} of {len(counts)} repeated preferences twice")
    print(f"and {all_shown} of the {all_asked} times that they were stated")
    for preference, (shown, asked) in missed.items():
        print(f"missed: {preference} ({shown} of {asked} times)")


if __name__ == "__main__":
    main()
