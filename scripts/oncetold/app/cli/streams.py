"""What commands read and print."""

from __future__ import annotations

import json
import sys

from oncetold.core.errors import Problem
from oncetold.core.text import TextFile, readable


def read_input(limit: int) -> str:
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise Problem(f"the input is over the limit of {limit // 1024:,} KB; shorten it")
    return TextFile(data).text


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_lines(lines: list[str]) -> None:
    """Stored text may come from anyone, so nothing in it gets to steer the terminal."""
    print(readable("\n".join(lines)))


def warn(problem: str) -> None:
    print(f"oncetold: {problem}", file=sys.stderr)
