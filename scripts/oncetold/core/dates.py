"""Dates: as ISO text in UTC, which sorts and compares as it is, and as people write them."""

from __future__ import annotations

import re
import time
from datetime import date, timedelta
from functools import lru_cache

from oncetold.core.errors import Problem

DAY = 86400

YEAR_FIRST = r"(\d{4})[-/.年]?(\d\d|(?<=\D)\d)[-/.月]?(\d\d?)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = rf"(?i:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?", r"\d\d?(?:st|nd|rd|th)?"
YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]|(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),? )(?:19|20)\d\d"
_SPAN = r"(?:\+|in )?(\d{1,4}) ?(h|hours?|d|days?|w|wks?|weeks?|m|mo|months?|y|years?)"
_HOURS_IN = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_MOST_DAYS = 10_000


def stamp(days_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * DAY))


def today(days_ago: int = 0) -> str:
    return stamp(days_ago)[:10]


@lru_cache(maxsize=4096)  # a library has far fewer days than lessons
def iso_date(text: str) -> str:
    """YYYY-MM-DD, or empty where the text is no date or could be two, as 01/02/2026 could."""
    try:
        parts = _year_month_day(text[:40].lower())
        return date(*parts).isoformat() if parts else ""
    except ValueError:
        return ""


def _year_month_day(text: str) -> tuple[int, int, int] | None:
    if match := re.match(rf"\W?{YEAR_FIRST}", text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := re.match(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if match[2] == "." or first > 12 or first == second:
            return year, second, first
        return (year, first, second) if second > 12 else None
    month = next((word[:3] for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS), None)
    numbers = re.search(r"\b(\d\d?)\D+(\d{4})", text)
    return (int(numbers[2]), _MONTHS.index(month) + 1, int(numbers[1])) if month and numbers else None


def day_from(name: str, written: str) -> str:
    """A date, or a span from today such as 7d or 2w, so that the agent never has to count."""
    day = iso_date(written)
    if span := re.fullmatch(_SPAN, written.strip().lower()):
        days = int(span[1]) * _HOURS_IN[span[2][0]] / 24
        day = stamp(-days)[:10] if days < _MOST_DAYS else ""
    if written and not day:
        raise Problem(f"{name}: must be a date such as {today(-7)}, or a span such as 7d, 2w or 3 months")
    return day


def monday_of(moment: str) -> str:
    """The day on which its week began; empty if it is no date."""
    if not iso_date(moment):
        return ""
    day = date.fromisoformat(iso_date(moment))
    return (day - timedelta(days=day.weekday())).isoformat()
