"""Whole words and phrases in a text, in any case."""

from __future__ import annotations

_FIRST_UNSPACED = "\u2e80"  # from here on, scripts do not part their words with spaces
_MAX_EMPHASIS = 200


def comparable(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text).replace("’", "'")
    return " ".join(text.casefold().split())


def positions_of(phrase: str, text: str) -> list[int]:
    """Both must be `comparable` already."""
    found = []
    at = text.find(phrase) if phrase else -1
    while at >= 0:
        end = at + len(phrase)
        runs_on = _runs_on(text, at - 1, -1, phrase[0]) or _runs_on(text, end, 1, phrase[-1])
        if not (runs_on or _has_a_lone_underscore(text, at, end)):
            found.append(at)
        at = text.find(phrase, end)
    return found


def count_of(phrase: str, text: str) -> int:
    return len(positions_of(phrase, text))


def _has_a_lone_underscore(text: str, at: int, end: int) -> bool:
    """As a name in code has, such as `_print` or `print_`. Emphasis has a second one nearby."""
    if text[at - 1 : at] == "_" and text[at].isalnum():
        rest = text[end : end + _MAX_EMPHASIS] + " "
        return not any(f"_{follower}" in rest for follower in " .,;:!?)*")
    if text[end : end + 1] == "_" and text[end - 1].isalnum():
        return " _" not in " " + text[max(0, at - _MAX_EMPHASIS) : at]
    return False


def _runs_on(text: str, at: int, step: int, edge: str) -> bool:
    """Whether the word goes on at this place. An underscore joins in snake_case, but not in _emphasis_."""
    while 0 <= at < len(text) and text[at] == "_":
        at += step
    return 0 <= at < len(text) and all(char.isalnum() and char < _FIRST_UNSPACED for char in (text[at], edge))
