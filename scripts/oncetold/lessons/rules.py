"""Rules: the lines that lessons were promoted to in a person's own files, and which of those files load.

A rule is written as one line, outside any generated block. A formatter may wrap it, so rules are
compared by their words.
"""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections import defaultdict
from functools import lru_cache

from oncetold.clients.protocol import current_client
from oncetold.core import globs, markdown
from oncetold.core.markdown import Line, body_lines, front_matter_end, lines_of
from oncetold.core.project import CONFIG, MAIN, Project
from oncetold.core.text import newline_of, one_line
from oncetold.lessons.entries import insert
from oncetold.lessons.history import UNNAMED
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.merging import sides

RULES_FILE = ".claude/rules/learned.md"
PERSONAL_RULES_FILE = CONFIG + "rules/learned.md"
MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
RULE_FOLDERS = (".claude/rules", ".cursor/rules")
_MAX_FILES, _MAX_TARGETS = 100, 5

_OWN_TITLE = "Learned rules <!-- oncetold -->"
_MARK = re.compile(r"(?<!\s)\s+\(lesson\s+([\w-]+)\)")
_BULLET = re.compile(r"\s*[-*+] ")
_ANY_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")

# Generated text
_COMMENT_LINE = re.compile(
    r"(?<![^\r\n])[ \t\ufeff]*"
    r"(?:<!--(?P<html>[\s\S]{0,600}?)-->|(?:\[//\]: #|# (?=BEGIN |END ))(?P<other>[^\r\n]*))"
)
_BEGIN = re.compile(r"(?<![a-z])(?:begin|start)(?![a-z])", re.IGNORECASE)
_END = re.compile(r"(?<![a-z])(?:end|stop)(?![a-z])|^\s*/", re.IGNORECASE)
_HANDS_OFF = re.compile(r"generated|managed by|auto.?managed|do(?: not|n't) (?:edit|modify)", re.IGNORECASE)
_NOTICE = re.compile(
    r"""@generated | generated.{0,200}(?-i:DO\ NOT\ (?:EDIT|MODIFY))
      | this\ (?:file|document)\ (?:is|was|has\ been)\ [\w -]{0,20}generated
      | do\ not\ (?:edit|modify)\ this\ file
      | ^\W{0,9}do\ not\ edit\W{0,9}$
      | ^\W{0,9}(?:auto\W?|automatically\ |code\ )?generated(?:\ by\b|\ from\b|(?:\ file)?\W{1,9}do\ not\ edit)""",
    re.IGNORECASE | re.VERBOSE,
)

# Text that a client or a formatter would act on
_CODE_OR_IMPORT = re.compile(
    r"""(?<![`\\])(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)
      | (?<![^\W_])(?<![/\\])@[^\s`]*[^\s`.,;:!?*_~)\]"']""",
    re.VERBOSE,
)
_EMPHASIS_OR_WORD = re.compile(
    r"""(?P<emphasis>(?<!\S)(?P<stars>\*\*?)[^\s*./][^*]*(?<![\s/.])(?P=stars)(?=[.,;:!?)]*(?!\S)))
      | (?<![^\s(\["'])[^\s(\["'`][^\s`]*?(?=[.,;:!?)\]"']*(?:\s|$))""",
    re.VERBOSE,
)


# A rule's line


def mark(lesson_id: str) -> str:
    return f"(lesson {lesson_id})"


def rule_line(rule: str, lesson_id: str) -> str:
    return f"- {rule} {mark(lesson_id)}"


def cites(rule: str, lesson_id: str) -> bool:
    return lesson_id in _MARK.findall(rule)


def without_mark(line: str) -> str:
    return " ".join(_MARK.sub("", line).split())


def with_mark(line: str, lesson_id: str) -> str:
    return _MARK.sub(lambda found: found[0].removesuffix(f"{found[1]})") + f"{lesson_id})", line)


def inert(line: str) -> str:
    """The line made safe for an instruction file, where `@path` imports and a comment hides."""
    line = line.replace("<!--", r"<\!--")
    line = markdown.outside_code(line, lambda part: _EMPHASIS_OR_WORD.sub(_stars_as_code, part))
    return _CODE_OR_IMPORT.sub(_import_as_code, line)


def _stars_as_code(found: re.Match[str]) -> str:
    """A formatter would turn __init__.py into **init**.py, and swap a glob's stars for underscores."""
    word = found[0]
    if found["emphasis"] or markdown.escape_emphasis(word) == word or not word.strip("*_"):
        return word
    return f"`{word}`"


def _import_as_code(found: re.Match[str]) -> str:
    if ticks := found["ticks"]:  # in a list item, the client imports even from code, after a space
        return re.sub(r"(?<=[^\s`])\s+(?=@[^\s`]+[\s\\]|@[^\s`]+#)", f"{ticks} {ticks}", found[0])
    gap = " " if found.string[: found.start()].endswith("`") else ""
    return f"{gap}`{found[0]}`"


# Reading and changing a file's text


def generated_blocks(text: str) -> list[range]:
    """The offsets of each generated block, as from `<!-- BEGIN x -->` to `<!-- END x -->`."""
    blocks: list[range] = []
    begun = notice = None
    for comment in _COMMENT_LINE.finditer(text):
        words = comment["html"] or comment["other"] or ""
        if _BEGIN.search(words):
            begun = begun or comment
        elif not _END.search(words):
            if _HANDS_OFF.search(words):
                notice = comment
        elif opener := begun or notice:
            blocks.append(range(opener.start(), comment.end()))
            begun = notice = None
        elif blocks:  # the end of a block around the last one
            blocks[-1] = range(blocks[-1].start, comment.end())
    return blocks


def notice_in(text: str) -> str:
    """The words by which a file says that all of it, or all the rest, is generated; else empty."""
    for block in reversed(generated_blocks(text)):
        text = text[: block.start] + text[block.stop :]
    for comment in _COMMENT_LINE.finditer(text):
        if _HANDS_OFF.search(comment[0]):
            return comment[0].strip()
    opening = [line for line in text.splitlines() if line.strip()][:5]
    return next((line for line in opening if _NOTICE.search(line[:400])), "")


def visible_text(text: str) -> str:
    """Without front matter and comments, which the client does not pass on."""
    return markdown.COMMENT.sub("", text[front_matter_end(text) :])


def passages(text: str) -> list[list[Line]]:
    """Each list item with the lines that it is wrapped onto, and every other line by itself."""
    found: list[list[Line]] = []
    for line in lines_of(text):
        if found and _continues(found[-1], line):
            found[-1].append(line)
        else:
            found.append([line])
    return found


def _continues(item: list[Line], line: Line) -> bool:
    if item[0].hidden or line.hidden or not (_ANY_ITEM.match(item[0].text) and line.is_content):
        return False
    if line.heading or _ANY_ITEM.match(line.text) or line.text.lstrip().startswith("<!--"):
        return False
    return line.text[0] in " \t" or not _MARK.search(" ".join(above.text for above in item[-2:]))


def text_of(text: str, passage: list[Line]) -> str:
    return text[passage[0].start : passage[-1].end]


def marked_lines(text: str) -> list[tuple[str, str]]:
    """Each rule's lesson id, and the rule as it is written."""
    written = [text_of(text, passage) for passage in passages(text) if not passage[0].hidden]
    return [(found[1], rule) for rule in written if (found := _MARK.search(rule))]


def find_rule(text: str, rule: str) -> list[Line]:
    """Its lines, however it is wrapped now; none if it is not there."""
    for passage in passages(text):
        if not passage[0].hidden and text_of(text, passage).split() == rule.split():
            return passage
    return []


def _sections(text: str) -> list[tuple[str, list[Line]]]:
    """Each title with its lines, from its heading to the next one. Nothing generated is among them."""
    blocks = generated_blocks(text)
    sections = []
    lines: list[Line] = []
    for line in body_lines(text):
        if line.heading:
            lines = []
        if not any(line.start in block for block in blocks):
            lines.append(line)
            if line.heading:
                sections.append((line.heading[1], lines))
    return sections


def _section(text: str, title: str) -> list[Line]:
    return next((lines for found, lines in _sections(text) if found == title), [])


def section_titles(text: str) -> list[str]:
    return [title for title, _ in _sections(text)]


def section_of(text: str, rule: str) -> str:
    """The title above the rule; empty if that is our own."""
    place = find_rule(text, rule)
    end = place[0].start if place else len(text)
    titles = ["", *(line.heading[1] for line in body_lines(text[:end]) if line.heading)]
    return "" if titles[-1] == _OWN_TITLE else titles[-1]


def with_rule(text: str | None, rule: str, title: str = "") -> str:
    """Puts the line at the end of the section, or else under a heading of our own."""
    if text is None:
        return f"# {_OWN_TITLE}\n\n{rule}\n"  # level 1 marks a file that we made
    section = _section(text, title) or _section(text, _OWN_TITLE)
    if not section:
        return insert(text, len(text.rstrip("\r\n")), f"\n\n## {_OWN_TITLE}\n\n{rule}")
    last = next(line for line in reversed(section) if line.is_content)
    passage = next(passage for passage in passages(text) if last in passage)
    gap = "\n" if _BULLET.match(passage[0].text) else "\n\n"
    return insert(text, last.end, gap + rule)


def without_rule(text: str, rule: str) -> str | None:
    """The text less the rule; None if the file was made for rules and holds nothing else."""
    text = _without_lines(text, find_rule(text, rule))
    own = _section(text, _OWN_TITLE)
    if not own or markdown.content_end(own) != own[0].end:
        return text
    return None if text.strip() == f"# {_OWN_TITLE}" else _without_lines(text, own[:1])


def _without_lines(text: str, unwanted: list[Line]) -> str:
    lines = lines_of(text)
    above, below = lines[: unwanted[0].number - 1], lines[unwanted[-1].number :]
    rest = text[unwanted[-1].end :]
    if not above:
        return rest.removeprefix(newline_of(text))
    list_goes_on = below and _BULLET.match(below[0].text)
    if len(above) >= 2 and not above[-1].text and not list_goes_on:
        above.pop()
    return text[: above[-1].end] + rest


def with_both_sides_rules(text: str) -> str:
    """Settles a merge conflict if the sides differ in their rules alone. Any other is the user's."""
    ours, theirs = sides(text) or (text, text)
    if _other_lines(ours) != _other_lines(theirs):
        return text
    for _, rule in marked_lines(theirs):
        if not find_rule(ours, rule):
            ours = with_rule(ours, rule, section_of(theirs, rule))
    return ours


def _other_lines(text: str) -> list[str]:
    written = [text_of(text, passage) for passage in passages(text)]
    return [part for part in written if part.strip() and not (_MARK.search(part) or _OWN_TITLE in part)]


# The project's files


def instruction_files(project: Project) -> list[str]:
    """The files at the project's root in which people keep rules, for any client."""
    labels = [*MEMORY_FILES, "AGENTS.md", ".cursorrules"]
    for folder in RULE_FOLDERS:
        pattern = os.path.join(glob.escape(project.path(folder)), "**", "*.md*")
        labels += sorted(map(project.label, glob.glob(pattern, recursive=True)))
    return [label for label in labels if os.path.isfile(project.path(label))][:_MAX_FILES]


def text_or_nothing(project: Project, label: str) -> str:
    """The text of a file that a lesson names; empty if it cannot or may not be read."""
    if label.startswith(CONFIG) and label not in (PERSONAL_RULES_FILE, CONFIG + "CLAUDE.md"):
        return ""
    return project.text_if_readable(label)


def why_not_loaded(project: Project, label: str) -> str:
    """Empty if the current client should load the file in every session."""
    client = current_client()
    if client.KEY == "claude":
        return _why_not_in_claude_code(project, label)
    if any(globs.matches(f"/{pattern}", label) for pattern in client.INSTRUCTION_FILES):
        return ""
    return f"{client.NAME} does not load that file by itself"


def is_reported_at_the_start(project: Project, label: str) -> bool:
    """Whether a start should wait for it. An AGENTS.md is reported late, unless it is imported."""
    if label == "AGENTS.md" and not any(text_or_nothing(project, name) for name in MEMORY_FILES):
        return False
    return label == CONFIG + "CLAUDE.md" or not _why_not_in_claude_code(project, label)


def _why_not_in_claude_code(project: Project, label: str) -> str:
    text = text_or_nothing(project, label)
    if label.startswith((".claude/rules/", CONFIG + "rules/")) and label.endswith(".md"):
        has_paths = re.search(r"^paths\s*:", text[: front_matter_end(text)], re.MULTILINE)
        return "it has `paths:`, so it loads only when a matching file is read" if has_paths else ""
    memory = {name: text_or_nothing(project, name) for name in MEMORY_FILES}
    is_linked = text and text in memory.values()
    if label in memory or is_linked or any(label in _imports(*file) for file in memory.items()):
        return ""
    if label == "AGENTS.md":
        return "AGENTS.md loads only when there is no CLAUDE.md" if any(memory.values()) else ""
    if re.fullmatch(r"\.claude/skills/[^/]+/SKILL\.md", label):
        return "a skill loads only when it is used"
    return "the client does not load that file by itself"


def _imports(label: str, text: str) -> list[str]:
    prose = visible_text("\n".join(line.text for line in lines_of(text) if not line.hidden))
    paths = re.findall(r"(?<!\S)@(\S+)", prose)
    return [posixpath.normpath(posixpath.join(posixpath.dirname(label), path)) for path in paths]


class Rulebook:
    """Finds the rules of a library's lessons.

    A rule's mark holds its lesson's id, but a merge can renumber the lesson or give two the same
    id. The history knows whose words a rule has, so it decides where the two disagree.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self.texts: dict[str, str] = {}  # of the files that were looked at, by label
        self._rules: dict[tuple[str, str], list[str]] = defaultdict(list)  # by file, and id or words
        self._given: dict[str, list[tuple[str, str]]] = defaultdict(list)  # files and words, by identity
        self._owners: dict[tuple[str, str], set[str]] = defaultdict(set)  # and the other way round
        for row in [] if library.problems else library.history.rows:
            if row["kind"] not in ("promote", "extract") or not row["lessons"]:
                continue
            for change in row["changes"]:
                if change.get("op") == "add_rule":
                    rule = str(change.get("path")), without_mark(str(change.get("line")))
                    self._given[row["lessons"][0]].append(rule)
                    self._owners[rule].add(row["lessons"][0])

    def text_of(self, label: str) -> str:
        """Reads a file and notes its rules. Past the limit on files, it is taken as empty."""
        if label not in self.texts and len(self.texts) < _MAX_FILES:
            self.texts[label] = text_or_nothing(self.library.project, label)
            for lesson_id, line in marked_lines(self.texts[label]):
                self._rules[label, lesson_id].append(line)
                self._rules[label, without_mark(line)].append(line)
        return self.texts.get(label, "")

    def targets_of(self, lesson: Lesson) -> list[str]:
        named = lesson.entry.values("Promoted-To")
        if UNNAMED in named:
            named += [label for label, _ in self._given[lesson.entry.identity]]
            named = [label for label in dict.fromkeys(named) if label != UNNAMED]
        labels = [label for label in named[:_MAX_TARGETS] if "\0" not in label]
        for label in labels:
            self.text_of(label)
        return [label for label in labels if label in self.texts]

    def rules_of(self, lesson: Lesson) -> list[tuple[str, str]]:
        """The file and the line of each of its rules, as they stand now."""
        identity, found = lesson.entry.identity, []
        names = [lesson.name, *(words for _, words in self._given[identity])]
        for label in self.targets_of(lesson):
            for line in dict.fromkeys(line for name in names for line in self._rules[label, name]):
                owners = self._owners.get((label, without_mark(line)), {identity})
                if identity in owners and (len(owners) == 1 or cites(line, lesson.name)):
                    found.append((label, line))
        return found

    def files_holding(self, lesson: Lesson) -> list[str]:
        """The targets that really hold its rule, which may be deleted or on another branch."""
        marked = [label for label, rule in self.rules_of(lesson) if marked_lines(visible_text(rule))]
        found = []
        for label in self.targets_of(lesson):
            # Promoted by hand, a rule has no mark, but it may cite the id or have the summary's words.
            words = _visible_words(self.texts[label])
            is_cited = lesson.name in words and mark(lesson.name) not in words
            if label in marked or is_cited or (lesson.summary and lesson.summary in words):
                found.append(label)
        return found

    def files_that_lost(self, lesson: Lesson) -> list[str]:
        """The files that were given its rule, by the history, and no longer hold it."""
        given = {label for label, _ in self._given[lesson.entry.identity]}
        lost = given.difference(self.files_holding(lesson))
        path = self.library.project.path
        return [label for label in self.targets_of(lesson) if label in lost and os.path.isfile(path(label))]

    def astray(self) -> list[tuple[Lesson, str, str]]:
        """Rules that cite another id than their lesson's, or whose lesson was archived on another branch."""
        return [
            (lesson, label, line)
            for lesson in self.library.lessons
            if lesson.entry.field("Promoted-To") and not lesson.label.startswith(MAIN)
            for label, line in self.rules_of(lesson)
            if lesson.entry.status == "archived" or not cites(line, lesson.name)
        ]


@lru_cache(maxsize=_MAX_FILES)
def _visible_words(text: str) -> str:
    return one_line(visible_text(text))
