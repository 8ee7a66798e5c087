"""Takes a text out of everything that oncetold has written, however it is spelt there."""

from __future__ import annotations

import html
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from oncetold.core import files, jsondata, places
from oncetold.core.errors import Outside, Problem, Stale
from oncetold.core.files import Lock
from oncetold.core.jsondata import string
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import CONFIG, LEARNINGS, MAIN, PERSONAL, Project
from oncetold.core.state import IGNORE_EVERYTHING, PRIVATE
from oncetold.core.text import HOW_TO_CONVERT, TextFile, has_stray_bytes, read_text
from oncetold.lessons import homes, rules
from oncetold.lessons.block import items_in
from oncetold.lessons.entries import parse_entries
from oncetold.lessons.faults import require_stores
from oncetold.lessons.library import Library
from oncetold.lessons.sharing import Sharing
from oncetold.masking.names import deny_lists, line_for, spans_of
from oncetold.proposals.changes import Append, ApplyContext, Change, Create, Delete, LocalChange, find_passage
from oncetold.proposals.plan import checked_target
from oncetold.proposals.tracked import tracked_lines

ERASED = "(erased)"  # in square brackets it would be a list in YAML, and a class in a pattern
_TOO_COMMON = "the text is part of an id, a field or a name that oncetold reads; give more of the words around it"
_OWN_NAMES = (  # in the paths that the history holds
    *(ERASED, CONFIG, MAIN, PRIVATE, ".claude/skills/SKILL.md", "AGENTS.md", *homes.FILES.values()),
    *("loops/loop.md", "signals.jsonl", "corrections.md", "record", "agent-type"),
)
_SHORTEST_STUMP = 4  # characters that are left of the text where it was cut
_ESCAPE = re.compile(r"(?im)\\+(?:u(d[89ab]..)\\+u(d[c-f]..)|u([0-9a-f]{4})|((?-i:[nrt])))?|\*+|^ *>")
_JSON_STRING = re.compile(r'(?:"(?P<field>\w+)"\s*:\s*)?(?P<value>"(?:[^"\\]|\\.)*")?')
_OWN_FIELDS = {  # those of stored JSON that hold oncetold's own words
    *("answers", "at", "event", "id", "kind", "logged", "name", "op", "outcome", "root", "source", "state"),
    *("status", "timestamp", "verdict"),
}


@dataclass(frozen=True)
class Erase(LocalChange):
    """Each plan searches for the text anew, so what was saved since the draft is covered too."""

    op = "erase"
    text: str

    def expanded(self, context: ApplyContext) -> list[Change]:
        if any(holds(name, self.text) for name in _OWN_NAMES):
            raise Stale(_TOO_COMMON)
        require_stores(context.project)
        changes = [*self._in_the_stores(context.project), *self._in_the_users_files(context)]
        denying = [context.project.checkouts()[-1] + LEARNINGS]  # the main checkout outlasts a worktree
        if any(change.path.startswith(CONFIG) for change in changes):
            denying.append(PERSONAL)
        for home in denying:
            changes.append(Append(f"{home}/private/.gitignore", IGNORE_EVERYTHING, once=True))
            changes.append(Append(f"{home}/private/deny-list.txt", f"{line_for(self.text)}\n", once=True))
        return [*changes, self]

    def _in_the_stores(self, project: Project) -> Iterator[Change]:
        untouched = deny_lists(project)
        for home in [*homes.homes(project), CONFIG + "loops"]:
            for name in _files_below(project.path(home)):
                label = f"{home}/{name}"
                if label not in untouched and not re.match(r"private/proposals/|(?:.*/)?\.", name):
                    new_label = f"{home}/{erased(name, self.text)}" if "loops" in label.split("/") else label
                    yield from EraseFrom(label, self.text).moved_to(new_label, self._read(project, label))

    def _in_the_users_files(self, context: ApplyContext) -> Iterator[Change]:
        """Rules, the shared block and what accepted changes wrote. The user's own lines stay."""
        project, sharing = context.project, Sharing(context.project)
        written: dict[str, list[str]] = defaultdict(list)
        created = set()
        for change in [change for row in context.history.rows for change in row["changes"]]:
            label = string(change.get("path"))
            passage = string(change.get("after") or change.get("line") or change.get("text"))
            written[label] += [passage, *passage.splitlines()]
            if change.get("op") == Create.op:
                created.add(label)
        labels = [*written, rules.RULES_FILE, rules.PERSONAL_RULES_FILE, *rules.MEMORY_FILES, *sharing.targets]
        labels += [label for lesson in Library(project).lessons for label in lesson.entry.values("Promoted-To")]
        for label in dict.fromkeys(labels):
            if not label or homes.is_in_a_store(project.path(label)):
                continue
            text = self._read(project, label)
            items = items_in(text)
            if label in sharing.targets:  # its other lines are written afresh from the lessons
                items = sharing.strangers(items)
            own = dict.fromkeys([*items, *(line for _, line in rules.marked_lines(text)), *written[label]])
            erasure = EraseFrom(label, self.text, [passage for passage in own if holds(passage, self.text)])
            is_ours = text and label in created
            yield from erasure.moved_to(self._renamed(project, label) if is_ours else label, text)

    def _renamed(self, project: Project, label: str) -> str:
        """The file's name without the text. A folder is renamed only if it is a lone skill's."""
        folder = os.path.dirname(label)
        if files.names_in(project.path(folder)) == ["SKILL.md"]:
            folder = os.path.dirname(folder)
        return label if holds(folder, self.text) else erased(label, self.text)

    def _read(self, project: Project, label: str) -> str:
        """The file's text; empty if it is binary, or if no change may touch it."""
        try:
            text = _file_at(checked_target(project, label)).text
        except Outside:
            return ""
        if has_stray_bytes(text) and not self.text.isascii():
            raise Problem(f"{project.display(label)} is not in UTF-8, so it cannot be searched; {HOW_TO_CONVERT}")
        return text

    def describe(self) -> list[str]:
        return ["It also goes from the history, and from this machine's signals, open proposals and reports."]

    def carry_out(self, project: Project) -> None:
        """Covers every project's state, since a personal lesson has been loaded in all of them."""
        for name in files.names_in(places.local("projects")):
            if os.path.isdir(folder := places.local("projects", name)):
                with Lock(os.path.join(folder, "lock")):
                    self._erase_below(folder)
        self._erase_below(places.local("unfinished"))
        self._erase_below(project.inside(f"{PRIVATE}/proposals"))
        reports = [places.local("reports", name) for name in _files_below(places.local("reports"))]
        for path in [*reports, places.local("last-error.txt")]:
            page = read_text(path) or ""
            if any(holds(html.unescape(text), self.text) for text in (page, re.sub("<[^>]*>", "", page))):
                files.remove(path)

    def _erase_below(self, folder: str) -> None:
        for name in _files_below(folder):
            path = os.path.join(folder, name)
            if name.startswith("indexes/"):  # they hold the words one by one, and are built again
                files.remove(path)
            elif name not in ("lock", places.PROJECT_NOTE):
                file = _file_at(path)
                erase = _erased_from_json if _is_json(name, file.text) else erased
                if (text := erase(file.text, self.text)) != file.text:
                    files.write_private(path, file.encode(text), durable=True)


@dataclass(frozen=True)
class EraseFrom(Change):
    op = "erase_from"
    text: str
    passages: list[str] | None = None  # in a file of the user's, the parts that oncetold wrote
    shown: list[str] = field(default_factory=list)

    def moved_to(self, label: str, text: str) -> list[Change]:
        """What it takes to erase from a file that holds `text`, and to give it this name."""
        new = self.apply(text) or ""
        if text and label != self.path:
            return [Delete(self.path, text), Create(label, new)]
        return [] if new == text else [self]

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        if text is None or (self.passages is None and _is_json(self.path, text)):
            return self
        new = self.apply(text) or ""
        pairs = [(text, new)]
        if text.count("\n") == new.count("\n"):  # comparing whole files takes quadratic time
            pairs = [(was, now) for was, now in zip(text.split("\n"), new.split("\n")) if was != now]
        return replace(self, shown=[line for was, now in pairs for line in tracked_lines(was, now)])

    def apply(self, text: str | None) -> str | None:
        if text is None:
            return None
        if self.passages is None and _is_json(self.path, text):
            return _erased_from_json(text, self.text)
        result = erased(text, self.text) if self.passages is None else text
        for passage in self.passages or ():
            for start, end in reversed(find_passage(result, passage)):
                result = result[:start] + erased(result[start:end], self.text) + result[end:]
        if _structure(result) != _structure(text):
            raise Stale(_TOO_COMMON)
        return result

    def describe(self) -> list[str]:
        return self.shown


def _structure(text: str) -> list[object]:
    """The parts that a file is read by, such as "active", "Summary" or a year."""
    entries = [
        (one.id, one.status, one.priority, *one.fields, *one.sections, *map(one.date, one.fields))
        for one in parse_entries(text)
    ]
    properties = re.findall(r"(?m)^\w+:", text[: front_matter_end(text)])
    return [entries, properties, text.count(homes.BEGIN), text.count(homes.END), len(rules.marked_lines(text))]


def _files_below(folder: str) -> list[str]:
    paths: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != ".git")
        paths += [os.path.join(parent, name) for name in sorted(names)]
    return [files.relative(path, folder) for path in paths if os.path.isfile(path)]


def _file_at(path: str) -> TextFile:
    """Empty unless it is text. A crash can leave nulls in a log, which is text all the same."""
    data = files.read(path) if os.path.isfile(path) else None
    file = TextFile(data or b"")
    if "\0" in file.text and not path.lower().endswith((".md", ".json", ".jsonl", ".damaged")):
        return TextFile(b"")
    return file


def holds(text: str, words: str) -> bool:
    return erased(text, words) != text


@lru_cache(maxsize=16)  # a plan asks about each file several times
def erased(text: str, words: str) -> str:
    """Finds the words as the deny-list does, and also escaped, marked up or cut short."""
    spans = _spans(text, words)
    plain = _ESCAPE.sub(_unescaped, text)
    if plain != text and (escaped := _spans(plain, re.sub(r"[\\*]", "", words))):
        origins: list[int] = []  # where each character of `plain` begins in `text`
        done = 0
        for escape in _ESCAPE.finditer(text):
            origins += range(done, escape.start() + len(_unescaped(escape)))
            done = escape.end()
        origins += range(done, len(text) + 1)
        for start, end in escaped:
            spelling = text[origins[start] : origins[end]].rstrip("\\*")
            spans.append((origins[start], origins[start] + len(spelling)))
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            around = f"{text[max(0, start - 2) : start]}\0{text[end : end + 2]}"
            is_in_a_key = re.search(r"\w[._/-]?\0|\0[._/-]?\w", around, re.ASCII)
            pieces += [text[done:start], ERASED.strip("()") if is_in_a_key else ERASED]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _spans(text: str, words: str) -> list[tuple[int, int]]:
    spans = spans_of(words, text)
    for cut in re.finditer("…", text):
        for start in range(max(0, cut.start() - len(words)), cut.start() - _SHORTEST_STUMP + 1):
            if words.casefold().startswith(text[start : cut.start()].casefold()):
                spans.append((start, cut.start()))
    return spans


def _unescaped(escape: re.Match[str]) -> str:
    """One character, or none for Markdown's backslashes, stars and quoting."""
    if digits := "".join(filter(None, escape.groups()[:3])):
        with suppress(ValueError):
            return bytes.fromhex(digits).decode("utf-16-be")
    return " " if escape[4] else ""


def _is_json(name: str, text: str) -> bool:
    return name.endswith((".json", ".jsonl")) or text.startswith('{"')


@lru_cache(maxsize=16)
def _erased_from_json(text: str, words: str) -> str:
    """Erases from the values of JSON lines. A damaged line is taken as plain text."""

    def erased_value(member: re.Match[str]) -> str:
        if not member["value"] or member["field"] in _OWN_FIELDS:
            return member[0]
        value = json.loads(member["value"])
        new = erased(_without_stump(member["field"], value, words), words)
        if new == value:
            return member[0]
        return member[0].removesuffix(member["value"]) + json.dumps(new)

    lines = []
    for line in text.split("\n"):
        try:
            jsondata.loads(line)
            lines.append(_JSON_STRING.sub(erased_value, line))
        except ValueError:
            lines.append(erased(line, words))
    return "\n".join(lines)


def _without_stump(name: str, value: str, words: str) -> str:
    """Drops the part of the words at the edge of an edit's `lead` or `trail`."""
    for size in range(len(words) - 1, _SHORTEST_STUMP - 1, -1):
        if name == "lead" and value.lower().startswith(words[-size:].lower()):
            return value[size:]
        if name == "trail" and value.lower().endswith(words[:size].lower()):
            return value[:-size]
    return value
