"""How often two branches that each save a change merge with plain git: no driver and no attributes, as a hosted button.

Each store gets several branches, on which the real commands save one change, and every pair of them is merged.
It needs git 2.38 and the tests' libraries: python3 benchmarks/merges.py
"""

from __future__ import annotations

import argparse
import itertools
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

REPO = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(REPO / "scripts"), str(REPO / "tests")]

from oncetold.app.cli.team import add_slots  # noqa: E402
from oncetold.core.project import Project  # noqa: E402
from oncetold.lessons import merging  # noqa: E402

World: Any = __import__("support.world").world.World
DAY = 86400
LESSONS = 20
WORDS = ["build", "cache", "dates", "errors", "flags", "hooks", "imports", "logs", "names", "paths", "queue", "types"]


def draft(domains: list[str], length: int, kinds: tuple[str, ...]) -> dict[str, str]:
    topic = f"{random.choice(WORDS)}.{random.choice(WORDS)}{random.randrange(1000)}"
    summary = " ".join(random.choices(WORDS, k=length // 6))
    key = f"{random.choice(domains)}.{topic}"
    fields = {"summary": f"Keep {summary}.", "action": f"See to {topic}.", "quote": f"no, mind {topic}"}
    return {"kind": "lesson", "type": random.choice(kinds), "pattern_key": key, **fields}


class Case(NamedTuple):
    lessons: int = LESSONS
    has_slots: bool = True
    is_set_up: bool = False
    length: int = 90  # of a summary
    kinds: tuple[str, ...] = ("learning",)
    repeats: bool = False


CASES = {
    "20 lessons": Case(),
    "20 lessons in the three files": Case(kinds=("learning",) * 7 + ("error",) * 2 + ("feature_request",)),
    "20 lessons with no slots, as 0.2.0 left them": Case(has_slots=False),
    "20 long lessons, in a block that is full": Case(length=330),
    "first lessons after install --team": Case(lessons=0, is_set_up=True),
    "20 lessons; each branch counts a repeat, on days apart": Case(repeats=True),
}


def fill(world: Any, case: Case, new_lesson: Callable[[], dict[str, str]]) -> list[str]:
    """The common commit. Returns its lessons' keys."""
    lessons = [new_lesson() for _ in range(case.lessons)]
    with mock.patch.object(merging, "PLACES", merging.PLACES if case.has_slots else 0):
        for lesson in lessons:
            world.save(lesson)
        world.save({"kind": "share", "target": "AGENTS.md"})
    if case.is_set_up:
        with mock.patch.dict("os.environ", world.env):
            add_slots(Project(str(world.project.resolve())))
    world.write(".git/info/attributes", "* !merge\n")
    world.commit()
    return [lesson["pattern_key"] for lesson in lessons]


def outcomes(case: Case, branches: int, folder: Path) -> list[bool]:
    """Whether each pair merges. Half of the stores keep all their lessons in one domain."""
    world = World(folder)
    domains = random.choice([["web"], ["api", "docs", "git", "test", "web"]])
    keys = fill(world, case, lambda: draft(domains, case.length, case.kinds))
    for number in range(branches):
        world.git("switch", "-q", "-c", f"branch-{number}", "main")
        change = draft(domains, case.length, case.kinds)
        if case.repeats:
            change = {"kind": "recur", "lesson": random.choice(keys), "quote": f"again, as on day {number}"}
        with mock.patch("time.time", return_value=time.time() + (number + 1) * DAY * case.repeats):
            world.later().save(change)
        world.commit()
    pairs = itertools.combinations([f"branch-{number}" for number in range(branches)], 2)
    return [world.git("merge-tree", "--write-tree", *pair, check=False).returncode == 0 for pair in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", type=int, default=5)
    parser.add_argument("--branches", type=int, default=21)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="the cases whose names hold these words")
    args = parser.parse_args()
    for name, case in CASES.items():
        if args.only in name:
            random.seed(f"{args.seed} {name}")
            results = []
            for _ in range(args.stores):
                with tempfile.TemporaryDirectory() as folder:
                    results += outcomes(case, args.branches, Path(folder))
            print(f"{name}: {sum(results):,} of {len(results):,} pairs merge ({sum(results) / len(results):.1%})")


if __name__ == "__main__":
    main()
