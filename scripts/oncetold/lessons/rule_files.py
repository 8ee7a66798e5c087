"""The user's instruction files: which are loaded, which rules they hold, and which can take another.

A rule's mark holds its lesson's id, but a merge can renumber the lesson or give two the same id. The history knows
whose words a rule has, so it decides where the two disagree.
"""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from oncetold.clients import claude
from oncetold.clients.detection import current_client
from oncetold.core import globs
from oncetold.core.errors import Problem
from oncetold.core.git import ask_git
from oncetold.core.jsondata import Row
from oncetold.core.markdown import front_matter_end, lines_of
from oncetold.core.project import CONFIG, MAIN, Project
from oncetold.core.text import one_line
from oncetold.core.words import terms
from oncetold.lessons import homes, rules
from oncetold.lessons.history import UNNAMED
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.postings import specificity
from oncetold.lessons.rules import notice_in, visible_text
from oncetold.lessons.similarity import topic_of

RULES_FILE = ".claude/rules/learned.md"
PERSONAL_RULES_FILE = CONFIG + "rules/learned.md"
MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
RULE_FOLDERS = (".claude/rules", ".cursor/rules")

MAX_FILES, _MAX_TARGETS = 100, 5

_A_PATH_ALONE = re.compile(r"[\w./\\:-]+\.(?:md|mdc|txt)|\.\.?/[^\r\n]+|(?:[\w-]*/)*\.\w+rules", re.IGNORECASE)
_HIDES_AGENTS_FILE = re.compile(r"(?P<folder>(?:.*?/)??)(?:\.claude/CLAUDE|CLAUDE|CLAUDE\.local)\.md")

# The settings and source folders of tools that write every client's instruction files from one source.
_GENERATORS = (".rulesync", "rulesync.jsonc", ".ruler", ".ai-rulez", "ai-rulez.yaml", "ai-rules/ai-rules-config.yaml")
_WRITTEN_BY_GENERATORS = re.compile(
    r"(?!<)(?P<folder>(?:.*?/)??)(?:(?:CLAUDE|AGENTS|GEMINI)\.md|\.(?:claude|cursor|github)/.+)"
)
_TEMPLATE_ENDINGS = (".j2", ".jinja", ".tmpl", ".in")

_LONGEST_PASSAGE = 2000
_LESSON_WEIGHT = 0.6  # of a word that the lesson has and the rule has not
_ENOUGH = 0.45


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


def require_fit(project: Project, target: str) -> None:
    if not target.lower().endswith((".md", ".mdc", ".txt")) or homes.is_lesson_file(target) or "," in target:
        raise Problem(f"target: {target} cannot hold a rule; name CLAUDE.md, AGENTS.md, a rules file or a SKILL.md")
    text = text_or_nothing(project, target)
    if _A_PATH_ALONE.fullmatch(text):  # how git checks out a link where `core.symlinks` is false
        linked = posixpath.normpath(posixpath.join(posixpath.dirname(target), text))
        raise Problem(
            f"target: {target} is a link that git checked out as text, and a rule would break it; "
            f"name {one_line(linked, 200)}, which it points to"
        )


def warnings_about(project: Project, target: str) -> list[str]:
    warnings = []
    name = project.display(target)
    if why := why_not_loaded(project, target):
        warnings.append(f"{name}: {why}. The lesson will keep loading.")
    if why := why_generated(project, target):
        warnings.append(f"{why}, so the rule may be written over. Its source is safer.")
    if hidden := agents_file_hidden_by(project, target):
        warnings.append(f"Once {name} exists, Claude Code no longer loads {hidden}.")
    return warnings


def why_generated(project: Project, target: str) -> str:
    """Empty if nothing suggests that a program writes the file."""
    name = project.display(target)
    if notice_in(text_or_nothing(project, target)):
        return f"{name} says that it is generated"
    sources = [target + ending for ending in _TEMPLATE_ENDINGS]
    if found := _WRITTEN_BY_GENERATORS.fullmatch(target):
        sources += [folder + source for folder in (found["folder"], "") for source in _GENERATORS]
    for source in sources:
        if os.path.lexists(project.path(source)) and not target.startswith(f"{source}/"):
            return f"{name} seems to be generated from {project.display(source)}"
    attribute = ask_git(project.root, "check-attr", "linguist-generated", "--", target) or b""
    if attribute.rstrip().endswith((b": set", b": true")):
        return f"{name} is marked as generated in .gitattributes"
    return ""


def agents_file_hidden_by(project: Project, target: str) -> str:
    found = _HIDES_AGENTS_FILE.fullmatch(target)
    if not found:
        return ""
    folder = found["folder"]
    if any(os.path.exists(project.path(folder + name)) for name in MEMORY_FILES):
        return ""
    agents_file = f"{folder}AGENTS.md"
    return agents_file if text_or_nothing(project, agents_file) else ""


class Excerpt(NamedTuple):
    label: str
    number: int  # of its first line
    text: str


def lines_bearing_on(project: Project, target: str, rule: str, lesson: Lesson) -> list[Excerpt]:
    """The closest first. One telling word is enough: opposites often have no more in common."""
    wanted = dict.fromkeys([*topic_of(lesson), *terms(lesson.key.partition(".")[2])], _LESSON_WEIGHT)
    wanted.update(dict.fromkeys(terms(rule), 1.0))
    shared = {}
    for passage in _passages(project, target):
        is_its_own = lesson.name in passage.text or f"[{lesson.key}]" in passage.text  # its rule, or its shared line
        if not is_its_own:
            shared[passage] = wanted.keys() & set(terms(passage.text))
    uses = Counter(term for found in shared.values() for term in found)
    weights = {}
    for passage, found in shared.items():
        if sum(wanted[term] * specificity(term) for term in found) >= _ENOUGH:
            weights[passage] = sum(wanted[term] * specificity(term) / uses[term] ** 0.5 for term in found)
    return sorted(weights, key=weights.__getitem__, reverse=True)


def _passages(project: Project, target: str) -> list[Excerpt]:
    """Of the target, and of the files that load beside it."""
    found = []
    seen = set()  # one file may be a link to another
    for label in (target, *instruction_files(project)):
        text = text_or_nothing(project, label)
        if text in seen:
            continue
        seen.add(text)
        body = front_matter_end(text)
        for lines in rules.passages(text):
            words = rules.text_of(text, lines)[:_LONGEST_PASSAGE]
            if lines[0].start >= body and not lines[0].heading and rules.visible_text(words).strip():
                found.append(Excerpt(label, lines[0].number, words))
    return found
