"""Reads the data files, and picks the cue files that a prompt needs so that the others cost nothing."""

from __future__ import annotations

import os

from oncetold.noticing.tokens import fold

DATA = os.path.join(os.path.dirname(__file__), "data")
_SCRIPTS = (("ko", "\uac00", "\ud7a3"), ("ja", "\u3041", "\u30ff"), ("zh", "\u4e00", "\u9fff"), ("el", "α", "ω"))
_CYRILLIC = ("ru", "uk", "bg")
# Read once, since a scan labels many prompts. functools is too slow an import for a hook.
_rows: dict[str, list[list[str]]] = {}
_cues: dict[str, dict[str, list[str]]] = {}


def read_rows(name: str) -> list[list[str]]:
    if name not in _rows:
        _rows[name] = [line.split() for line in _read(name).splitlines() if line and line[0] != "#"]
    return _rows[name]


def read_cues(language: str) -> dict[str, list[str]]:
    """The patterns under each [heading] of a language's file."""
    if language not in _cues:
        sections = _read("cues", f"{language}.txt").replace(" ; ", "\n").split("\n[")
        parts = [section.partition("]") for section in sections[1:]]
        _cues[language] = {heading: body.strip().split("\n") for heading, _, body in parts}
    return dict(_cues[language])


def cue_text() -> str:
    """All that the data files say, in every language."""
    cues = [_read("cues", name) for name in os.listdir(os.path.join(DATA, "cues"))]
    return "\n".join([*cues, _read("common_words.txt")])


def languages_of(tokens: list[str]) -> list[str]:
    """Programmers mix English into every language, so it is left out only where it could be misread."""
    words = set(tokens)
    by_script = _by_script(words)
    return ["en", *by_script] if by_script else _by_common_words(words)


def _read(*name: str) -> str:
    with open(os.path.join(DATA, *name), "rb", buffering=0) as file:
        return fold(file.read().decode()).replace("\r", "")  # git may check out Windows line ends


def _by_script(words: set[str]) -> list[str]:
    initials = [word[0] for word in words if word >= "α"]
    for language, low, high in _SCRIPTS:
        if any(low <= initial <= high for initial in initials):
            return [language]
    return list(_CYRILLIC) if any("\u0400" <= initial <= "\u04ff" for initial in initials) else []


def _by_common_words(words: set[str]) -> list[str]:
    counts: dict[str, int] = {}
    for language, *common in read_rows("common_words.txt"):
        counts[language] = counts.get(language, 0) + len(words.intersection(common))
    english, best = counts.pop("en"), max(counts.values())
    others = [language for language, count in counts.items() if count >= max(best - 1, min(english + 1, 3), english)]
    return ["en", *others] if english or best < 2 else others
