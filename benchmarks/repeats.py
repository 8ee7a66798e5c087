"""Prints how many real repeats the prompt hook names, and how many other prompts get its line.

python3 benchmarks/repeats.py HISTORY.json ...

A history holds `lessons` (summary, action, pattern_key, keywords), each written from the first time that it was asked
for, and the later `prompts` (text, session, and `repeats`: the positions of the lessons that it asks for again).
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

from recall import read_cases

from oncetold.app.hooks.prompt import suspects
from oncetold.clients.speech import own_words
from oncetold.lessons.postings import Wording, build_postings
from oncetold.lessons.recall import Card, Postings, match_strengths
from oncetold.scanning.detector import detect

UNRELATED_LESSONS = (0, 40, 150)


def named_for(text: str, postings: Postings) -> set[int]:
    strengths = match_strengths(own_words(text), postings)
    cards = [Card(str(number), "", "learning", True, [], strength=strength) for number, strength in strengths.items()]
    return {int(card.identity) for card in suspects(cards, detect(text))}


def measure(history: dict[str, Any], others: list[Wording]) -> Counter[str]:
    own = [
        Wording(lesson["summary"], lesson["keywords"], "", lesson["pattern_key"], lesson["action"], "")
        for lesson in history["lessons"]
    ]
    postings = build_postings(own + others)
    counts: Counter[str] = Counter()
    for prompt in history["prompts"]:
        named = named_for(prompt["text"], postings)
        if prompt["repeats"]:
            counts.update(repeats=1, reached=int(not named.isdisjoint(prompt["repeats"])))
        else:
            counts.update(others=1, bothered=int(bool(named)))
    return counts


def main() -> None:
    histories = [json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:]]
    if not histories:
        sys.exit(__doc__)
    unrelated = read_cases("others").lessons + read_cases("tuning").lessons
    for size in UNRELATED_LESSONS:
        counts = sum((measure(history, unrelated[:size]) for history in histories), Counter[str]())
        reached = f"{counts['reached'] / counts['repeats']:.0%} of {counts['repeats']} repeats"
        bothered = f"{counts['bothered'] / counts['others']:.0%} of {counts['others']} other prompts"
        print(f"with {size:>3} unrelated lessons: names {reached}, and speaks on {bothered}")


if __name__ == "__main__":
    main()
