"""Matches a path against a glob, by the rules of .gitignore plus `{a,b}`."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from unicodedata import normalize

_MAX_EXPANSIONS = 1000
_SPECIAL = frozenset("*?[\\")

# While braces are expanded, the signs that only stand for themselves are hidden as control characters.
_HIDE = str.maketrans("{,}", "\1\2\3")
_SHOW = str.maketrans("\1\2\3", "{,}")


@lru_cache(maxsize=8192)  # many checks list the same glob, and a session comes back to its files
def matches(pattern: str, path: str) -> bool:
    """Whether the pattern names this relative path, with forward slashes, or a folder above it."""
    if not path:
        return False
    names = normalize("NFC", path).split("/")  # macOS may spell é as an e and an accent
    return pattern in (".", "./", "/") or any(_leads_to(parts, names) for parts in _parsed(pattern))


def expanded(pattern: str) -> list[str]:
    """Each pattern that its braces spell out, as far as the limit."""
    return _expand(pattern)[0]


def is_too_wide(pattern: str) -> bool:
    """Whether its braces spell out more patterns than `matches` tries."""
    return bool(_expand(pattern)[1])


def _expand(pattern: str) -> tuple[list[str], list[str]]:
    """Returns the expanded patterns, and those that still held braces at the limit."""
    done: list[str] = []
    pending = [re.sub(r"\\.|\[[^][]+\]", lambda literal: literal[0].translate(_HIDE), pattern)]
    while pending and len(done) + len(pending) <= _MAX_EXPANSIONS:
        text = pending.pop()
        braces = re.search(r"\{([^{}]*)\}", text)  # the innermost
        if braces is None:
            done.append(text.translate(_SHOW))
            continue
        choices = braces[1].split(",")
        if len(choices) == 1:  # `{{name}}` is a folder's name
            choices = [braces[0].translate(_HIDE)]
        pending += [text[: braces.start()] + choice + text[braces.end() :] for choice in reversed(choices)]
    return list(dict.fromkeys(done)), pending


@lru_cache(maxsize=4096)
def _parsed(pattern: str) -> list[list[str]]:
    """Expands the braces, and splits each result into path segments from the root down."""
    parsed = []
    for plain in filter(None, expanded(normalize("NFC", pattern))):
        parts = plain.removesuffix("/").split("/")
        if len(parts) == 1:  # with no slash but a last one, it holds in any folder
            parts.insert(0, "**")
        elif parts[0] in ("", "."):
            del parts[0]
        if parts[-1] == "**":
            parts[-1] = "*"
        if plain.endswith("/"):  # only a folder has something below it
            parts.append("*")
        parsed.append(parts)
    return parsed


def _leads_to(parts: list[str], names: list[str]) -> bool:
    """Follows every depth that the parts so far could have reached, so nothing backtracks."""
    depths = [0]
    for part in parts:
        if part == "**":
            depths = list(range(depths[0], len(names)))
        else:
            depths = [depth + 1 for depth in depths if depth < len(names) and _fits(names[depth], part)]
        if not depths:
            return False
    return True


def _fits(name: str, part: str) -> bool:
    if _SPECIAL.isdisjoint(part):
        return name == part
    if part.startswith("*") and _SPECIAL.isdisjoint(part[1:]):  # spares a hook a regular expression for each `*.ts`
        return name.endswith(part[1:])
    try:
        return any(fnmatchcase(name, spelling) for spelling in _in_fnmatch_terms(part))
    except re.error:  # a range such as [z-a], before Python 3.11
        return False


@lru_cache(maxsize=4096)
def _in_fnmatch_terms(part: str) -> list[str]:
    """Brackets also stand for themselves, since web frameworks name folders `[id]`."""
    spellings = (re.sub(r"(?<!\\)\[", r"\\[", part), part.replace("[^", "[!"))
    escape = re.compile(r"\\([*?[])|\\(.)")
    return [escape.sub(lambda found: found[2] or f"[{found[1]}]", one) for one in dict.fromkeys(spellings)]
