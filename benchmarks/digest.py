"""Counts the repeated preferences that the first page of `oncetold scan --digest` shows at least twice.

python3 benchmarks/digest.py FOLDER LABELS

FOLDER holds one person's transcripts. LABELS has a line of JSON for each time that they asked for something:
{"prompt", "preference", "cue"}. A prompt counts as shown only if its line still matches `cue`, a regular expression.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from oncetold.clients.speech import own_words  # noqa: E402
from oncetold.scanning.digest import FollowUp, ranked  # noqa: E402


def first_page(folder: Path) -> dict[str, str]:
    """The text of each line, by reference."""
    argv = [sys.executable, str(SCRIPTS / "run.py"), "scan", "--digest", "--json", str(folder.resolve())]
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home}
        printed = subprocess.run(argv, cwd=home, env=env, capture_output=True, check=True).stdout
    return {line["ref"]: line["text"] for line in json.loads(printed)["prompts"]}


def reference_of(prompt: str) -> str:
    return ranked([FollowUp("", own_words(prompt), "", "", "", "")])[0].reference


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure what one page of the digest shows.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path)
    args = parser.parse_args()
    page = first_page(args.folder)
    asked: Counter[str] = Counter()
    shown: Counter[str] = Counter()
    for label in map(json.loads, args.labels.read_text(encoding="utf-8").splitlines()):
        asked[label["preference"]] += 1
        if re.search(label["cue"], page.get(reference_of(label["prompt"]), ""), re.IGNORECASE):
            shown[label["preference"]] += 1
    repeated = [preference for preference, times in asked.items() if times > 1]
    missed = [preference for preference in repeated if shown[preference] < 2]
    print(f"{len(page)} lines show {len(repeated) - len(missed)} of {len(repeated)} repeated preferences twice")
    for preference in missed:
        print(f"missed: {preference} ({shown[preference]} of {asked[preference]} times)")


if __name__ == "__main__":
    main()
