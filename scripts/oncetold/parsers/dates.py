"""Dates as people write them in lesson files."""

from __future__ import annotations

import re
from datetime import date

from oncetold.base import clock
from oncetold.base.errors import Problem

YEAR_FIRST = r"(\d{4})[-/.年]?(\d\d|(?<=\D)\d)[-/.月]?(\d\d?)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = rf"(?i:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?", r"\d\d?(?:st|nd|rd|th)?"
YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]|(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),? )(?:19|20)\d\d"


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
    """A date, or a number of days from today such as 7d, so that the agent never has to count."""
    days = written.strip().removeprefix("+").removesuffix("d")
    day = clock.today(-int(days)) if written.endswith("d") and days.isdecimal() and len(days) < 5 else iso_date(written)
    if written and not day:
        raise Problem(f"{name}: must be a date such as {clock.today(-7)}, or a number of days such as 7d")
    return day
