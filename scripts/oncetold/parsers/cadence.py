"""How often a process runs, from the words that its owner used."""

from __future__ import annotations

# The longest unit that is named decides, as in "the first Monday of the month".
_UNITS = (
    (365.0, ("year", "annual")),
    (91.0, ("quarter",)),
    (30.0, ("month",)),
    (14.0, ("fortnight", "biweek", "sprint")),
    (1.0, ("weekday", "workday")),
    (7.0, ("week", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")),
    (1.0, ("day", "daily", "morning", "afternoon", "evening", "night")),
    (1 / 24, ("hour",)),
)
_NUMBERS = {"other": 2, "second": 2, "two": 2, "third": 3, "three": 3, "four": 4, "six": 6}


def days_between_runs(cadence: str) -> float | None:
    """None if the words name no unit of time, as "before each release" does not."""
    text = cadence.lower().replace("bi-week", "biweek")
    words = "".join([char if char.isalnum() else " " for char in text]).split()
    for days, names in _UNITS:
        for at, word in enumerate(words):
            if word.startswith(names):
                return days * _multiple(words[:at])
    return None


def _multiple(before: list[str]) -> float:
    """From the words before the unit: "every 2" makes it longer, "twice a" and "3 times a" shorter."""
    if "twice" in before:
        return 1 / 2
    if "times" in before[1:]:
        return 1 / _number(before[before.index("times", 1) - 1])
    return _number(before[-1]) if before else 1


def _number(word: str) -> int:
    if word.isdecimal() and len(word) < 4:
        return int(word) or 1
    return _NUMBERS.get(word, 1)
