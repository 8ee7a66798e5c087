"""Whole words and phrases in a text, in any case."""

from __future__ import annotations

_FIRST_UNSPACED = "\u2e80"  # from here on, scripts do not part their words with spaces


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
        if not (_runs_on(text, at - 1, -1, phrase[0]) or _runs_on(text, end, 1, phrase[-1])):
            found.append(at)
        at = text.find(phrase, end)
    return found


def count_of(phrase: str, text: str) -> int:
    return len(positions_of(phrase, text))


def _runs_on(text: str, at: int, step: int, edge: str) -> bool:
    """Whether the word goes on at this place. An underscore joins in snake_case, but not in _emphasis_."""
    while 0 <= at < len(text) and text[at] == "_":
        at += step
    return 0 <= at < len(text) and all(char.isalnum() and char < _FIRST_UNSPACED for char in (text[at], edge))
