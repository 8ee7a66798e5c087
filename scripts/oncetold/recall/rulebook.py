"""Which line of the user's files is which lesson's rule.

A rule's mark holds its lesson's id, but a merge can renumber the lesson or give two the same id. The history knows
whose words a rule has, so it decides where the two disagree.
"""

from __future__ import annotations

from collections import defaultdict

from oncetold.base.fastjson import Row
from oncetold.base.project import MAIN
from oncetold.parsers import rules
from oncetold.recall.instructions import text_or_nothing
from oncetold.stores.lessons import Lesson, Library
from oncetold.stores.privacy import UNNAMED

MAX_FILES, _MAX_TARGETS = 100, 5


class Rulebook:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.texts: dict[str, str] = {}  # of the files that were looked at, by label
        self._lines: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._owners: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._words: dict[str, list[str]] = defaultdict(list)
        self._files: dict[str, list[str]] = defaultdict(list)
        if not library.problems:
            for row in library.history.rows:
                if row["kind"] in ("promote", "extract") and row["lessons"]:
                    self._note_rules(row["lessons"][0], row["changes"])

    def _note_rules(self, identity: str, changes: list[Row]) -> None:
        for change in changes:
            if change.get("op") == "add_rule":
                label = str(change.get("path"))
                words = rules.without_mark(str(change.get("line")))
                self._owners[label, words].add(identity)
                self._words[identity].append(words)
                self._files[identity].append(label)

    def rules_of(self, lesson: Lesson) -> list[tuple[str, str]]:
        """File and line of each, as they stand now."""
        identity, found = lesson.entry.identity, []
        for label in self.targets_of(lesson):
            names = [lesson.name, *self._words.get(identity, ())]
            for line in dict.fromkeys(line for name in names for line in self._lines.get((label, name), ())):
                owners = self._owners.get((label, rules.without_mark(line)), {identity})
                if identity in owners and (len(owners) == 1 or rules.cites(line, lesson.name)):
                    found.append((label, line))
        return found

    def targets_of(self, lesson: Lesson) -> list[str]:
        named = lesson.entry.values("Promoted-To")
        if UNNAMED in named:
            named = list(dict.fromkeys([*named, *self._files.get(lesson.entry.identity, ())]))
            named.remove(UNNAMED)
        labels = [label for label in named[:_MAX_TARGETS] if "\0" not in label]
        for label in labels:
            self.text_of(label)
        return [label for label in labels if label in self.texts]

    def text_of(self, label: str) -> str:
        """Empty past the limit on files."""
        if label not in self.texts and len(self.texts) < MAX_FILES:
            self.texts[label] = text_or_nothing(self.library.project, label)
            for lesson_id, line in rules.marked_lines(self.texts[label]):
                self._lines[label, lesson_id].append(line)
                self._lines[label, rules.without_mark(line)].append(line)
        return self.texts.get(label, "")

    def astray(self) -> list[tuple[Lesson, str, str]]:
        """Rules that cite another id than their lesson's, or whose lesson was archived on another branch."""
        return [
            (lesson, label, line)
            for lesson in self.library.lessons
            if lesson.entry.field("Promoted-To") and not lesson.label.startswith(MAIN)
            for label, line in self.rules_of(lesson)
            if lesson.entry.status == "archived" or not rules.cites(line, lesson.name)
        ]
