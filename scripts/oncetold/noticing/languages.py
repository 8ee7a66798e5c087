"""Reads the data files, and picks the cue files that a prompt needs so that the others cost nothing."""

from __future__ import annotations

import os

from oncetold.noticing.tokens import fold

DATA = os.path.join(os.path.dirname(__file__), "data")
_SCRIPTS = (("ko", "\uac00", "\ud7a3"), ("ja", "\u3041", "\u30ff"), ("zh", "\u4e00", "\u9fff"))
_CYRILLIC = ("ru", "uk", "bg")
_SHORT = 5


def read_lines(*name: str) -> list[str]:
    with open(os.path.join(DATA, *name), "rb") as file:
        return [line for line in fold(file.read().decode()).splitlines() if line and line[0] != "#"]


def read_cues(language: str) -> dict[str, list[str]]:
    """The patterns under each [heading] of a language's file."""
    sections = "\n".join(["", *read_lines("cues", f"{language}.txt")]).replace(" ; ", "\n").split("\n[")
    parts = [section.partition("]") for section in sections[1:]]
    return {heading: body.strip().splitlines() for heading, _, body in parts}


def languages_of(tokens: list[str]) -> list[str]:
    """English is always among them, since programmers mix it into every language."""
    words = set(tokens)
    return ["en", *(_by_script(words) or _by_common_words(words))]


def _by_script(words: set[str]) -> list[str]:
    initials = [word[0] for word in words if word >= "\u0400"]
    for language, low, high in _SCRIPTS:
        if any(low <= initial <= high for initial in initials):
            return [language]
    return list(_CYRILLIC) if any(initial <= "\u04ff" for initial in initials) else []


def _by_common_words(words: set[str]) -> list[str]:
    counts: dict[str, int] = {}
    for line in read_lines("common_words.txt"):
        language, *common = line.split()
        counts[language] = counts.get(language, 0) + len(words.intersection(common))
    english = counts.pop("en")
    best = max(counts.values(), default=0)
    if not best:  # a word or two, such as "falsch", may be in any language
        return list(counts) if not english and len(words) <= _SHORT else []
    return [language for language, count in counts.items() if count >= max(best - 1, english, 1)]
