"""A lesson's check on tool calls: what it matches, and how it is written in the lesson's entry."""

from __future__ import annotations

from oncetold.base import fastjson, globs

SECTION = "Guard"
_MAX_PATTERNS, _MAX_LENGTH = 50, 2000


class Guard:
    def __init__(self, commands: list[str], paths: list[str], words: list[str], instead: str) -> None:
        self.commands, self.paths, self.words, self.instead = commands, paths, words, instead

    def stops_command(self, script: str) -> str | None:
        """The pattern that the script matches, if any. The same goes for the other two checks."""
        bare = script.replace("\\\n", "").translate({ord(char): None for char in "\\'\""}).lower()
        suspects = [pattern for pattern in self.commands if _program(pattern) in bare]
        if not suspects:
            return None
        from oncetold.parsers.shell import commands_in

        commands = commands_in(script)
        return next((pattern for pattern in suspects if any(command.matches(pattern) for command in commands)), None)

    def stops_path(self, path: str | None) -> str | None:
        """`path` is relative to the checkout; None for a file outside it."""
        return None if self.words else self._covering(path)

    def watches_words_in(self, path: str | None) -> bool:
        return bool(self.words) and (not self.paths or self._covering(path) is not None)

    def stops_text(self, before: str, after: str) -> str | None:
        before, after = _comparable(before), _comparable(after)
        return next((word for word in self.words if _count(word, after) > _count(word, before)), None)

    def stops_example(self, example: str) -> bool:
        return bool(self.stops_command(example) or self.stops_path(example) or self.stops_text("", example))

    def _covering(self, path: str | None) -> str | None:
        return next((pattern for pattern in self.paths if path and globs.matches(pattern, path)), None)

    def lines(self, blocks: list[str], allows: list[str]) -> str:
        labelled = {"Command": self.commands, "Path": self.paths, "Word": self.words}
        checks = [f"- {label}: {_written(value)}" for label, values in labelled.items() for value in values]
        examples = [f"- Blocks: {_written(text)}" for text in blocks] + [f"- Allows: {_written(x)}" for x in allows]
        return "\n".join([*checks, f"- Instead: {self.instead}", *examples])


def read_guard(section: str) -> Guard | None:
    values: dict[str, list[str]] = {"command": [], "path": [], "word": [], "instead": []}
    for line in section.splitlines():
        label, _, value = line.partition(":")
        name, value = label.strip("-*+ \t").lower().removesuffix("s"), value.removeprefix("** ").strip()
        if name in values and 0 < len(value) <= _MAX_LENGTH and len(values[name]) < _MAX_PATTERNS:
            values[name].append(value if name == "instead" else _read(value))
    commands, paths, words, instead = ([value for value in found if value.strip()] for found in values.values())
    return Guard(commands, paths, words, " ".join(instead)) if commands or paths or words else None


def _written(value: str) -> str:
    """In backticks, or as a JSON string where those would not hold it."""
    if value.isprintable() and "`" not in value and "**:" not in value and ":**" not in value:
        return f"`{value}`"
    return fastjson.dumps(value).replace("<", "\\u003c").replace("*", "\\u002a")


def _read(value: str) -> str:
    try:
        return str(fastjson.loads(value)) if value.startswith('"') else value.strip("`")
    except ValueError:
        return value


def _program(pattern: str) -> str:
    """A part of the program's name that any script which runs it must hold."""
    first = pattern.replace("\\", "/").replace("'", "").replace('"', "").split() or [""]
    return first[0].rpartition("/")[2].lower().partition(".")[0]


def _comparable(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text).replace("’", "'")
    return " ".join(text.casefold().split())


def _count(word: str, text: str) -> int:
    word = _comparable(word)
    total, at = 0, text.find(word)
    while at >= 0:
        end = at + len(word)
        total += not (_runs_on(text, at - 1, -1, word[0]) or _runs_on(text, end, 1, word[-1]))
        at = text.find(word, end)
    return total


def _runs_on(text: str, at: int, step: int, edge: str) -> bool:
    """Whether the word goes on at this place. An underscore joins in snake_case, but not in _emphasis_."""
    while 0 <= at < len(text) and text[at] == "_":
        at += step
    return 0 <= at < len(text) and all(char.isalnum() and char < "\u2e80" for char in (text[at], edge))
