"""Dates: as ISO text in UTC, which sorts and compares as it is, and as people write them.

Every hook asks for the time and none reads a date, so `datetime` is imported only where one is read.
"""

from __future__ import annotations

import re
import time
from contextlib import suppress
from functools import lru_cache

from oncetold.core.errors import Problem

DAY = 86400

YEAR_FIRST = r"(\d{4})[-/.年]?(\d\d|(?<=\D)\d(?!\d))[-/.月]?(\d\d?)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?i:(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?)(?![a-z])\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]|(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),? )(?:19|20)\d\d"
_SPAN = r"(?:\+|in )?(\d{1,4}) ?(h|hours?|d|days?|w|wks?|weeks?|m|mo|months?|y|years?)"
_HOURS_IN = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_MOST_DAYS = 10_000
_CLIENT_TIME = r"(?a)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
_MILLISECONDS_FROM = 1e11


def stamp(days_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * DAY))


def today(days_ago: int = 0) -> str:
    return stamp(days_ago)[:10]


def this_monday() -> str:
    return today(time.gmtime(time.time()).tm_wday)


def monday_of(text: str) -> str:
    """The day on which its week began; empty if it is no date."""
    from datetime import date, timedelta

    if not (written := iso_date(text)):
        return ""
    day = date.fromisoformat(written)
    return str(day - timedelta(days=day.weekday()))


def stamp_of(value: object) -> str:
    """Converts ISO text or a Unix time to the form of `stamp`. Empty if it is neither."""
    if isinstance(value, str) and re.fullmatch(_CLIENT_TIME, value):
        return value[:19] + "Z"
    from datetime import datetime, timezone

    try:
        if isinstance(value, (int, float)):
            seconds = value / 1000 if value > _MILLISECONDS_FROM else value
            when = datetime.fromtimestamp(seconds, timezone.utc)
        else:
            when = datetime.fromisoformat(re.sub(r"\.\d+", "", str(value)).replace("Z", "+00:00"))
        in_utc = when.astimezone(timezone.utc) if when.tzinfo else when
    except (ValueError, OverflowError, OSError):
        return ""
    return in_utc.isoformat()[:19] + "Z"


def seconds_between(first: str, second: str, if_unreadable: float) -> float:
    from datetime import datetime

    try:
        gap = datetime.fromisoformat(first[:19]) - datetime.fromisoformat(second[:19])
    except (ValueError, TypeError):
        return if_unreadable
    return abs(gap.total_seconds())


def iso_date(text: str) -> str:
    """YYYY-MM-DD, or empty where the text is no day or could be two, as 01/02/2026 could."""
    days = _days_in(text[:40].lower())
    return days[0] if len(days) == 1 else ""


def possible_days(text: str) -> list[str]:
    """Each day that a deadline could mean. A month means its last day."""
    text = text[:40].lower().strip("`*_\"' .")
    if days := _days_in(text):
        return list(days)
    month_first = rf"(?:end of )?(?P<month>{_MONTH}|\d\d?)[-/., ]+(?P<year>20\d\d)"
    year_first = r"(?P<year>20\d\d)[-/.年](?P<month>\d\d?)月?"
    if match := re.fullmatch(month_first, text) or re.fullmatch(year_first, text):
        month = _month_in(text) or match["month"]
        return _real_days(*((match["year"], month, day) for day in (28, 29, 30, 31)))[-1:]
    return []


@lru_cache(maxsize=4096)  # a library has far fewer days than lessons
def _days_in(text: str) -> list[str]:
    if match := re.match(rf"\W?{YEAR_FIRST}", text):
        return _real_days(match.groups())
    if match := re.match(r"\W?(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})", text):
        first, separator, second, year = match.groups()
        if separator == ".":  # with dots, the day comes first everywhere
            return _real_days((year, second, first))
        return _real_days((year, second, first), (year, first, second))
    if match := re.search(r"\b(\d\d?)\D+(\d{4})", text):
        return _real_days((match[2], _month_in(text), match[1]))
    return []


def _real_days(*candidates: tuple[str | int, ...]) -> list[str]:
    """Keeps the (year, month, day) candidates that are real dates, sorted."""
    from datetime import date

    days = set()
    for year, month, day in candidates:
        with suppress(ValueError):
            days.add(str(date(int(year), int(month), int(day))))
    return sorted(days)


def _month_in(text: str) -> int:
    """The number of the month that the text names, or 0."""
    found = re.search(rf"(?<![a-z]){_MONTH}", text)
    return _MONTHS.index(found[0][:3]) + 1 if found else 0


def day_from(name: str, written: str) -> str:
    """A date, or a span from today such as 7d or 2w, so that the agent never has to count."""
    if span := re.fullmatch(_SPAN, written.strip().lower()):
        days = int(span[1]) * _HOURS_IN[span[2][0]] / 24
        if days < _MOST_DAYS:
            return stamp(-days)[:10]
    elif len(meant := possible_days(written)) == 1:
        return meant[0]
    if written:
        raise Problem(f"{name}: must be a date such as {today(-7)}, or a span such as 7d, 2w or 3 months")
    return ""
