"""Dates as ISO text in UTC, which sorts and compares without importing datetime."""

from __future__ import annotations

import time

DAY = 86400


def stamp(days_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * DAY))


def today(days_ago: int = 0) -> str:
    return stamp(days_ago)[:10]
