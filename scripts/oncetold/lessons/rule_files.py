"""The user's instruction files: which of them the client loads, and which rules they hold.

A rule's mark holds its lesson's id, but a merge can renumber the lesson or give two the same id. The history knows
whose words a rule has, so it decides where the two disagree.
"""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections import defaultdict
from functools import lru_cache

from oncetold.clients import claude
from oncetold.clients.detection import current_client
from oncetold.core import globs
from oncetold.core.jsondata import Row
from oncetold.core.markdown import front_matter_end, lines_of
from oncetold.core.project import CONFIG, MAIN, Project
from oncetold.core.text import one_line
from oncetold.lessons import rules
from oncetold.lessons.history import UNNAMED
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.rules import visible_text

RULES_FILE = ".claude/rules/learned.md"
PERSONAL_RULES_FILE = CONFIG + "rules/learned.md"
MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
RULE_FOLDERS = (".claude/rules", ".cursor/rules")

MAX_FILES, _MAX_TARGETS = 100, 5


def instruction_files(project: Project) -> list[str]:
    """The files at the project's root in which people keep rules, for any client."""
    labels = [*MEMORY_FILES, "AGENTS.md", ".cursorrules"]
    for folder in RULE_FOLDERS:
        found = glob.glob(os.path.join(glob.escape(project.path(folder)), "**", "*.md*"), recursive=True)
        labels += sorted(map(project.label, found))
    return [label for label in labels if os.path.isfile(project.path(label))][:MAX_FILES]


def text_or_nothing(project: Project, label: str) -> str:
    """For a label that a lesson file names, which may be anything."""
    if label.startswith(CONFIG) and label not in (PERSONAL_RULES_FILE, CONFIG + "CLAUDE.md"):
        return ""
    return project.text_if_readable(label)


def why_not_loaded(project: Project, label: str) -> str:
    """Empty if the current client should load the file in every session."""
    client = current_client()
    if client is claude:
        return _why_not_in_claude_code(project, label)
    if any(globs.matches(f"/{pattern}", label) for pattern in client.INSTRUCTION_FILES):
        return ""
    return f"{client.NAME} does not load that file by itself"


def is_reported_at_the_start(project: Project, label: str) -> bool:
    """Whether it is worth waiting for. Claude Code reports an AGENTS.md that nothing imports only after the start."""
    if label == "AGENTS.md" and not any(text_or_nothing(project, name) for name in MEMORY_FILES):
        return False
    return label == CONFIG + "CLAUDE.md" or not _why_not_in_claude_code(project, label)


def _why_not_in_claude_code(project: Project, label: str) -> str:
    if label in MEMORY_FILES:
        return ""
    if label.startswith((".claude/rules/", CONFIG + "rules/")) and label.endswith(".md"):
        text = text_or_nothing(project, label)
        narrowed = re.search(r"^paths\s*:", text[: front_matter_end(text)], re.MULTILINE)
        return "it has `paths:`, so it loads only when a matching file is read" if narrowed else ""
    memory = [text_or_nothing(project, name) for name in MEMORY_FILES]
    imported = label in [path for name, text in zip(MEMORY_FILES, memory) for path in _imports(name, text)]
    if imported or text_or_nothing(project, label) in filter(None, memory):  # the second: one links to the other
        return ""
    if label == "AGENTS.md":
        return "AGENTS.md loads only when there is no CLAUDE.md" if any(memory) else ""
    if re.fullmatch(r"\.claude/skills/[^/]+/SKILL\.md", label):
        return "a skill loads only when it is used"
    return "the client does not load that file by itself"


def _imports(label: str, text: str) -> list[str]:
    prose = visible_text("\n".join(line.text for line in lines_of(text) if not line.hidden))
    folder = posixpath.dirname(label)
    return [posixpath.normpath(posixpath.join(folder, path)) for path in re.findall(r"(?<!\S)@(\S+)", prose)]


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

    def files_holding(self, lesson: Lesson) -> list[str]:
        """Looks for the rule itself: it may have been deleted by hand, or be on another branch."""
        marked = [label for label, rule in self.rules_of(lesson) if rules.marked_lines(visible_text(rule))]
        return [label for label in self.targets_of(lesson) if label in marked or self._holds_unmarked(label, lesson)]

    def files_that_lost(self, lesson: Lesson) -> list[str]:
        """Those that the history says were given its rule, and that are still there without it."""
        given = [label for label in self.targets_of(lesson) if label in self._files.get(lesson.entry.identity, ())]
        present = [label for label in given if os.path.isfile(self.library.project.path(label))]
        return [label for label in present if label not in self.files_holding(lesson)]

    def _holds_unmarked(self, label: str, lesson: Lesson) -> bool:
        """Promoted by hand, a rule has no mark, but it may cite the id or have the summary's words."""
        words = _visible_words(self.texts[label])
        is_cited = lesson.name in words and rules.mark(lesson.name) not in words
        return is_cited or (bool(lesson.summary) and lesson.summary in words)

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


@lru_cache(maxsize=MAX_FILES)
def _visible_words(text: str) -> str:
    return one_line(visible_text(text))
