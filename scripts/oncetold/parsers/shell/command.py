"""A command that would run, and the patterns that guards match against it."""

from __future__ import annotations

from oncetold.parsers.shell.grammar import parse
from oncetold.parsers.shell.limits import Budget, OverLimit, Unparsable


class Command:
    """`words` is never empty. A redirect that stands alone or follows a block belongs to the null command, `:`."""

    def __init__(self, words: list[str], writes: list[str] | None = None) -> None:
        self.words = [program_name(words[0]), *words[1:]] if words else [":"]
        self.writes = list(writes or ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Command) and (self.words, self.writes) == (other.words, other.writes)

    def __repr__(self) -> str:
        return f"Command({self.words!r}, {self.writes!r})"

    def matches(self, pattern: str) -> bool:
        """Whether the program is the pattern's first word, and the arguments hold the others, whole and in order."""
        wanted = _pattern_words(pattern)
        if not wanted or program_name(wanted[0]) != self.words[0]:
            return False
        remaining = iter(self.words[1:])
        return all(word in remaining for word in wanted[1:])


def program_name(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[:-4].rpartition("\\")[2] if name[-4:].lower() in (".exe", ".cmd", ".bat") else name


def _pattern_words(pattern: str) -> list[str]:
    """No words, so no match, if the pattern's quotes do not make one command."""
    if not any(quote in pattern for quote in "'\"\\"):
        return pattern.split()
    try:
        calls = parse(pattern, Budget()).calls
    except (Unparsable, OverLimit):
        return []
    return calls[0].words if len(calls) == 1 else []
