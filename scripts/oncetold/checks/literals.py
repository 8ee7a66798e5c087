"""The plain text that every match of a regular expression holds, so that most texts are ruled out without `re`.

The result is a list of alternatives, one of which must hold. Each is a list of parts, all of which must: a part is a
word in lower case, or such a result again. An alternative without parts always holds.
"""

from __future__ import annotations

import re
from typing import Any

_TOKEN = re.compile(
    r"""(?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])
      | (?P<open>\((?:\?(?:P<\w+>|<?[=!]|[a-zA-Z-]*:|>|))?)
      | (?P<repeat>(?:[*+?]|\{\d*,?\d*\})[?+]?)
      | \\(?:N\{[^}]*\}|x..|u.{4}|U.{8}|\d+|.)
      | .""",
    re.VERBOSE | re.DOTALL,
)
_HARD_TO_READ = re.compile(r"\(\?(?:[a-zA-Z]*x|[#(]|P=)")  # verbose mode, comments, conditions, named references
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")


def literals_of(pattern: str) -> list[list[Any]]:
    if _HARD_TO_READ.search(pattern):
        return [[]]
    tokens = list(_TOKEN.finditer(pattern[flags.end() :] if (flags := _FLAGS.match(pattern)) else pattern))
    return _alternatives(tokens[::-1])


def _alternatives(tokens: list[re.Match[str]]) -> list[list[Any]]:
    """Takes tokens from the end of the list, up to the parenthesis that closes this group."""
    sequences: list[list[Any]] = [[]]
    while tokens and (token := tokens.pop())[0] != ")":
        atoms = sequences[-1]
        if token[0] == "|":
            sequences.append([])
        elif token["open"]:
            inner = _alternatives(tokens)
            atoms.append(" " if token[0].endswith(("!", "?")) else inner)
        elif token["repeat"]:
            if atoms and (token[0][0] in "*?" or token[0].startswith(("{0", "{,", "{}"))):
                atoms.pop()
            atoms.append(" ")
        else:
            atoms.append(_character(token[0]))
    return [_parts(atoms) for atoms in sequences]


def _character(token: str) -> str:
    """A space for whatever is not one known character."""
    if len(token) == 2 and token[0] == "\\" and not token[1].isalnum():
        return token[1]
    return token.casefold() if len(token) == 1 and token not in ".^$" else " "


def _parts(atoms: list[Any]) -> list[Any]:
    text = "".join(atom if isinstance(atom, str) else " " for atom in atoms)
    groups = [atom for atom in atoms if isinstance(atom, list) and all(atom)]
    return [*sorted(set(text.split()), key=lambda word: (-len(word), word)), *groups]
