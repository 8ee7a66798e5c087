"""A lesson's guard: its checks, and what to do instead. `Guard` is the simple form, of commands, paths and words."""

from __future__ import annotations

from oncetold.base import fastjson
from oncetold.base.phrases import comparable, count_of
from oncetold.checks import storage
from oncetold.checks.examples import fires_on, sparing_its_remedy
from oncetold.checks.model import COMMAND, Check
from oncetold.parsers.entries import Entry

SECTION = storage.SIMPLE_SECTION
SECTIONS = (SECTION, storage.SECTION)


class Guard:
    def __init__(self, commands: list[str], paths: list[str], words: list[str], instead: str) -> None:
        self.commands, self.paths, self.words, self.instead = commands, paths, words, instead

    @property
    def checks(self) -> list[Check]:
        checks = storage.simple_checks(self.commands, self.paths, self.words)
        return [sparing_its_remedy(check, self.instead) for check in checks]

    def stops_command(self, script: str) -> str | None:
        """The pattern that the script matches, if any. The same goes for the other two checks."""
        firings = [fires_on(check, script) for check in self.checks if check.on == COMMAND]
        stopped = [firing.step.command for firing in firings if firing and firing.step.command]
        return next((c for c in self.commands for found in stopped if found.matches(c.replace("*", "\\*"))), None)

    def stops_path(self, path: str | None) -> str | None:
        """`path` is relative to the checkout; None for a file outside it."""
        return None if self.words else self._covering(path)

    def watches_words_in(self, path: str | None) -> bool:
        return bool(self.words) and (not self.paths or self._covering(path) is not None)

    def stops_text(self, before: str, after: str) -> str | None:
        before, after = comparable(before), comparable(after)
        return next((w for w in self.words if count_of(comparable(w), after) > count_of(comparable(w), before)), None)

    def stops_example(self, example: str) -> bool:
        return any(fires_on(check, example) for check in self.checks)

    def _covering(self, path: str | None) -> str | None:
        checks = {glob: storage.simple_checks([], [glob], [])[0] for glob in self.paths}
        return next((glob for glob, check in checks.items() if path and fires_on(check, path)), None)

    def lines(self, blocks: list[str], allows: list[str]) -> str:
        labelled = {"Command": self.commands, "Path": self.paths, "Word": self.words}
        checks = [f"- {label}: {_written(value)}" for label, values in labelled.items() for value in values]
        examples = [f"- Blocks: {_written(text)}" for text in blocks] + [f"- Allows: {_written(x)}" for x in allows]
        return "\n".join([*checks, f"- Instead: {self.instead}", *examples])


def read_guard(section: str) -> Guard | None:
    values, problems = storage.read_simple_guard(section)
    if problems or not (values["command"] or values["path"] or values["word"]):
        return None
    return Guard(values["command"], values["path"], values["word"], " ".join(values["instead"]))


def read_section(title: str, text: str) -> storage.Stored:
    if title == storage.SECTION:
        return storage.read_checks(text)
    stored = storage.Stored()
    stored.problems = storage.read_simple_guard(text)[1]
    if guard := read_guard(text):
        stored.checks, stored.instead = guard.checks, guard.instead
    return stored


def sections_of(entry: Entry) -> dict[str, str]:
    """The text of each guard section that the entry has, by title."""
    return {title: section.text for title in SECTIONS if (section := entry.section(title))}


def stored_in(entry: Entry) -> storage.Stored:
    stored = storage.Stored()
    for title, text in sections_of(entry).items():
        part = read_section(title, text)
        stored.checks += part.checks
        stored.problems += part.problems
        stored.instead = part.instead or stored.instead
    return stored


def _written(value: str) -> str:
    """In backticks, or as a JSON string where those would not hold it."""
    if value.isprintable() and "`" not in value and "**:" not in value and ":**" not in value:
        return f"`{value}`"
    return fastjson.dumps(value).replace("<", "\\u003c").replace("*", "\\u002a")
