"""Prints how often a query finds its lesson, how often an unrelated prompt finds any, and what a search costs.

Usage: python benchmarks/recall.py [SET.json ...]

A further set holds `lessons` (id, summary, keywords), `queries` (text, lesson) and `unrelated` (strings).
"""

from __future__ import annotations

import json
import random
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "scripts"))

from oncetold.lessons.postings import Wording, build_postings
from oncetold.lessons.recall import Postings, match_strengths

DATA = Path(__file__).with_name("data")
SMALL_LIBRARY = 5


@dataclass
class Cases:
    lessons: list[Wording] = field(default_factory=list)
    queries: list[tuple[str, int]] = field(default_factory=list)  # the text, and the number of its lesson
    unrelated: list[str] = field(default_factory=list)


def lesson(summary: str, keywords: list[str]) -> Wording:
    return Wording(summary, keywords, "", "", "", "")


def read_cases(name: str) -> Cases:
    cases = Cases()
    for line in (DATA / f"recall-{name}.txt").read_text(encoding="utf-8").splitlines():
        if " | " in line and not line.startswith("#"):
            summary, keywords, *queries = line.split(" | ")
            cases.queries += [(query, len(cases.lessons)) for query in queries]
            cases.lessons.append(lesson(summary, keywords.split(", ")))
        elif not line.startswith("#"):
            cases.unrelated.append(line)
    return cases


def read_json_cases(path: Path) -> Cases:
    given = json.loads(path.read_text(encoding="utf-8"))
    numbers = {row["id"]: number for number, row in enumerate(given["lessons"])}
    lessons = [lesson(row["summary"], row["keywords"]) for row in given["lessons"]]
    return Cases(lessons, [(row["text"], numbers[row["lesson"]]) for row in given["queries"]], given["unrelated"])


def rates(cases: Cases, others: list[Wording]) -> tuple[float, float]:
    """The share of queries with their lesson in the top three, and of unrelated prompts with any. Ties go to others."""
    postings = build_postings(others + cases.lessons)
    found = [len(others) + number in list(match_strengths(text, postings))[:3] for text, number in cases.queries]
    return statistics.mean(found), statistics.mean(bool(match_strengths(text, postings)) for text in cases.unrelated)


def rates_in_small_libraries(cases: Cases) -> tuple[float, float]:
    results = []
    for first in range(0, len(cases.lessons), SMALL_LIBRARY):
        queries = [(text, number - first) for text, number in cases.queries if 0 <= number - first < SMALL_LIBRARY]
        results.append(rates(Cases(cases.lessons[first : first + SMALL_LIBRARY], queries, cases.unrelated), []))
    return statistics.mean(found for found, _ in results), statistics.mean(noise for _, noise in results)


def print_rates(name: str, cases: Cases, others: list[Wording]) -> None:
    print(f"{name}: {len(cases.queries)} queries, {len(cases.unrelated)} unrelated prompts")
    size = len(cases.lessons) + len(others)
    for lessons, (found, noise) in ((size, rates(cases, others)), (SMALL_LIBRARY, rates_in_small_libraries(cases))):
        print(f"  {lessons:>3} lessons: {found:.0%} in the top 3, {noise:.1%} of unrelated prompts match")


def print_cost(vocabulary: list[str]) -> None:
    draw = random.Random(0).sample
    lessons = [lesson(" ".join(draw(vocabulary, 8)), draw(vocabulary, 7)) for _ in range(10_000)]
    started = time.process_time()
    postings = build_postings(lessons)
    print(f"10,000 lessons from {len(vocabulary)} words: weighed in {time.process_time() - started:.1f} s")
    for length in (8, 300):
        prompts = [" ".join(random.Random(seed).choices(vocabulary, k=length)) for seed in range(99)]
        costs = [search_cost(prompt, postings) for prompt in prompts]
        print(f"  a prompt of {length} of those words: {statistics.median(costs) * 1000:.2f} ms")


def search_cost(text: str, postings: Postings) -> float:
    started = time.perf_counter()
    match_strengths(text, postings)
    return time.perf_counter() - started


def main() -> None:
    tuning, held_back, others = map(read_cases, ("tuning", "held-back", "others"))
    everything = others.lessons + tuning.lessons + held_back.lessons
    print_rates("tuning", tuning, others.lessons + held_back.lessons)
    print_rates("held back", held_back, others.lessons + tuning.lessons)
    for path in map(Path, sys.argv[1:]):
        print_rates(path.name, read_json_cases(path), everything)
    vocabulary = sorted({word for each in everything for word in each.keywords if word.isalpha()})
    print_cost(vocabulary[::20])
    print_cost(vocabulary)


if __name__ == "__main__":
    main()
