"""What commands read and print."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, cast

from oncetold.clients.transcripts.events import stamp_of
from oncetold.clients.transcripts.reading import Tracker
from oncetold.core.errors import Problem
from oncetold.core.text import TextFile, one_line, readable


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


if TYPE_CHECKING:
    from io import FileIO

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def start_of(since: str) -> float:
    """In seconds from 1970."""
    try:
        if age := re.fullmatch(r"(\d+) ?([hdw])(?:ours?|ays?|eeks?)?", since.strip().lower()):
            start = datetime.now(timezone.utc) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        else:
            start = datetime.fromisoformat(stamp_of(since.strip().replace("/", "-")).replace("Z", "+00:00"))
    except (ValueError, OverflowError):
        raise Problem(f"--since {one_line(since, 40)!r} is no date or age; write it like 2026-03-01 or 30d") from None
    return start.timestamp()


@contextmanager
def progress_bar(total: int) -> Iterator[Tracker | None]:
    if not (total and sys.stderr.isatty()):
        yield None
        return
    try:
        from rich.console import Console
        from rich.progress import Progress
    except ImportError:
        yield None
        return
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Reading transcripts", total=total)
        yield lambda file: cast("FileIO", progress.wrap_file(file, total, task_id=task))
