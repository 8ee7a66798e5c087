"""What the commands that read transcripts share: `--since`, and a progress bar."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, cast

from oncetold.base.errors import Problem
from oncetold.base.textfile import one_line
from oncetold.clients.transcripts import Tracker
from oncetold.parsers.transcripts.fields import stamp_of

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
