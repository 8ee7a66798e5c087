"""Reads the data files, and picks the cue files that a prompt needs so that the others cost nothing."""

from __future__ import annotations

import os

from oncetold.noticing.tokens import fold

DATA = os.path.join(os.path.dirname(__file__), "data")
_SCRIPTS = (("ko", "\uac00", "\ud7a3"), ("ja", "\u3041", "\u30ff"), ("zh", "\u4e00", "\u9fff"), ("el", "α", "ω"))
_texts: dict[tuple[str, ...], str] = {}  # a scan labels many prompts
_CYRILLIC = ("ru", "uk", "bg")


def read_lines(*name: str) -> list[str]:
    return [line for line in _read(*name).splitlines() if line and line[0] != "#"]


def read_cues(language: str) -> dict[str, list[str]]:
    """The patterns under each [heading] of a language's file."""
    sections = _read("cues", f"{language}.txt").replace(" ; ", "\n").split("\n[")
    parts = [section.partition("]") for section in sections[1:]]
    return {heading: body.strip().split("\n") for heading, _, body in parts}


def languages_of(tokens: list[str]) -> list[str]:
    """Programmers mix English into every language, so it is left out only where it could be misread."""
    words = set(tokens)
    by_script = _by_script(words)
    return ["en", *by_script] if by_script else _by_common_words(words)


def _read(*name: str) -> str:
    if name not in _texts:
        with open(os.path.join(DATA, *name), "rb", buffering=0) as file:
            _texts[name] = fold(file.read().decode()).replace("\r", "")  # git may check out Windows line ends
    return _texts[name]


def _by_script(words: set[str]) -> list[str]:
    initials = [word[0] for word in words if word >= "α"]
    for language, low, high in _SCRIPTS:
        if any(low <= initial <= high for initial in initials):
            return [language]
    return list(_CYRILLIC) if any("\u0400" <= initial <= "\u04ff" for initial in initials) else []


def _by_common_words(words: set[str]) -> list[str]:
    counts: dict[str, int] = {}
    for line in read_lines("common_words.txt"):
        language, *common = line.split()
        counts[language] = counts.get(language, 0) + len(words.intersection(common))
    english, best = counts.pop("en"), max(counts.values())
    others = [language for language, count in counts.items() if count >= max(best - 1, min(english + 1, 3), english)]
    return ["en", *others] if english or best < 2 else others
