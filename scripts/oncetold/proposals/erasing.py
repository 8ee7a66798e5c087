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
from oncetold.core.text import HOW_TO_CONVERT, TextFile, has_stray_bytes
from oncetold.lessons import homes, rules
from oncetold.lessons.block import BEGIN, END, items_in
from oncetold.lessons.entries import parse_entries
from oncetold.lessons.library import Library
from oncetold.lessons.rule_files import MEMORY_FILES, PERSONAL_RULES_FILE, RULES_FILE
from oncetold.lessons.sharing import Sharing
from oncetold.masking.names import deny_lists, line_for, spans_of
from oncetold.proposals.changes import Append, ApplyContext, Change, Create, Delete, LocalChange, find_passage
from oncetold.proposals.plan import checked_target
from oncetold.proposals.tracked import tracked_lines

ERASED = "(erased)"  # square brackets would make a list of it in YAML, and a class in a check's pattern
_TOO_COMMON = "the text is part of an id, a field or a name that oncetold reads; give more of the words around it"
_OWN_NAMES = (  # in the paths that the history holds
    *(ERASED, CONFIG, MAIN, PRIVATE, ".claude/skills/SKILL.md", "AGENTS.md", *homes.FILES.values()),
    *("loops/loop.md", "signals.jsonl", "corrections.md", "record", "agent-type"),
)
_SHORTEST_STUMP = 4
_ESCAPE = re.compile(r"(?im)\\+(?:u(d[89ab]..)\\+u(d[c-f]..)|u([0-9a-f]{4})|((?-i:[nrt])))?|\*+|^ *>")
_JSON_STRING = re.compile(r'(?:"(?P<field>\w+)"\s*:\s*)?(?P<value>"(?:[^"\\]|\\.)*")?')
_OWN_FIELDS = {  # those of stored JSON that hold oncetold's own words
    *("answers", "at", "event", "id", "kind", "logged", "name", "op", "outcome", "root", "source", "state"),
    *("status", "timestamp", "verdict"),
}


@dataclass(frozen=True)
class Erase(LocalChange):
    """Which files hold the text is worked out with each plan, so what was saved since the draft is covered too."""

    op = "erase"
    text: str

    def expanded(self, context: ApplyContext) -> list[Change]:
        if any(holds(name, self.text) for name in _OWN_NAMES):
            raise Stale(_TOO_COMMON)
        changes = [*_in_the_stores(context.project, self.text), *_in_the_users_files(context, self.text)]
        denying = [context.project.checkouts()[-1] + LEARNINGS]  # the main checkout outlasts a worktree
        if any(change.path.startswith(CONFIG) for change in changes):
            denying.append(PERSONAL)
        for home in denying:
            changes.append(Append(f"{home}/private/.gitignore", IGNORE_EVERYTHING, once=True))
            changes.append(Append(f"{home}/private/deny-list.txt", f"{line_for(self.text)}\n", once=True))
        return [*changes, self]

    def describe(self) -> list[str]:
        return ["It also goes from the history, and from this machine's signals, open proposals and reports."]

    def carry_out(self, project: Project) -> None:
        """In every project's state, since a personal lesson has been loaded in all of them."""
        for name in files.names_in(places.local("projects")):
            folder = places.local("projects", name)
            if os.path.isdir(folder):
                with Lock(os.path.join(folder, "lock")):
                    _erase_local_files(folder, self.text)
        _erase_local_files(places.local("unfinished"), self.text)
        _erase_local_files(project.inside(f"{PRIVATE}/proposals"), self.text)
        for path in [*_files_below(places.local("reports")), places.local("last-error.txt")]:
            page = TextFile(files.read(path) or b"").text
            if any(holds(html.unescape(text), self.text) for text in (page, re.sub("<[^>]*>", "", page))):
                files.remove(path)


@dataclass(frozen=True)
class EraseFrom(Change):
    op = "erase_from"
    text: str
    passages: list[str] | None = None  # in a file of the user's, the parts that oncetold wrote
    shown: list[str] = field(default_factory=list)

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        if text is None or (_is_json(self.path, text) and self.passages is None):
            return self
        new = self.apply(text) or ""
        pairs = [(text, new)]
        if text.count("\n") == new.count("\n"):  # comparing whole files takes quadratic time
            pairs = [(was, now) for was, now in zip(text.split("\n"), new.split("\n")) if was != now]
        return replace(self, shown=[line for pair in pairs for line in tracked_lines(*pair)])

    def apply(self, text: str | None) -> str | None:
        if text is None:
            return None
        if _is_json(self.path, text) and self.passages is None:
            return _erased_from_json(text, self.text)
        result = erased(text, self.text) if self.passages is None else text
        for passage in self.passages or ():
            for start, end in find_passage(result, passage)[::-1]:
                result = result[:start] + erased(result[start:end], self.text) + result[end:]
        if _framework(result) != _framework(text):
            raise Stale(_TOO_COMMON)
        return result

    def describe(self) -> list[str]:
        return self.shown


def holds(text: str, words: str) -> bool:
    return erased(text, words) != text


@lru_cache(maxsize=16)  # a plan asks about each file several times
def erased(text: str, words: str) -> str:
    """The words are found as the deny-list finds a name, and also where they are escaped, marked up or cut short."""
    spans = _spans(text, words)
    plain = _ESCAPE.sub(_unescaped, text)
    if plain != text and (escaped := _spans(plain, re.sub(r"[\\*]", "", words))):
        origins = _origins(text)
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
    return "".join([*pieces, text[done:]])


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


def _origins(text: str) -> list[int]:
    """Where each character of the unescaped text begins in `text`, and where the last one ends."""
    origins: list[int] = []
    done = 0
    for escape in _ESCAPE.finditer(text):
        origins += range(done, escape.start() + len(_unescaped(escape)))
        done = escape.end()
    return [*origins, *range(done, len(text) + 1)]


def _is_binary(name: str, text: str) -> bool:
    """A crash can leave nulls in a log, which is text all the same."""
    return "\0" in text and not name.lower().endswith((".md", ".json", ".jsonl", ".damaged"))


def _is_json(name: str, text: str) -> bool:
    return name.endswith((".json", ".jsonl")) or text.startswith('{"')


@lru_cache(maxsize=16)
def _erased_from_json(text: str, words: str) -> str:
    """Of one object a line. The names of fields stay, and a line that is damaged is taken as plain text."""

    def erased_value(member: re.Match[str]) -> str:
        if not member["value"] or member["field"] in _OWN_FIELDS:
            return member[0]
        value = json.loads(member["value"])
        new = erased(_without_stump(member["field"], value, words), words)
        if new == value:
            return member[0]
        return member[0].removesuffix(member["value"]) + json.dumps(new)

    def erased_line(line: str) -> str:
        try:
            jsondata.loads(line)
        except ValueError:
            return erased(line, words)
        return _JSON_STRING.sub(erased_value, line)

    return "\n".join(map(erased_line, text.split("\n")))


def _without_stump(name: str, value: str, words: str) -> str:
    """An edit keeps a few characters on either side of its passage, which may start or end inside the words."""
    for size in range(len(words) - 1, _SHORTEST_STUMP - 1, -1):
        if name == "lead" and value.lower().startswith(words[-size:].lower()):
            return value[size:]
        if name == "trail" and value.lower().endswith(words[:size].lower()):
            return value[:-size]
    return value


def _framework(text: str) -> list[object]:
    """What a file is read by. Erasing "active", "Summary" or a year would leave lessons that no longer load."""
    entries = [
        (one.id, one.status, one.priority, *one.fields, *one.sections, *map(one.date, one.fields))
        for one in parse_entries(text)
    ]
    properties = re.findall(r"(?m)^\w+:", text[: front_matter_end(text)])
    return [entries, properties, text.count(BEGIN), text.count(END), len(rules.marked_lines(text))]


def _in_the_stores(project: Project, words: str) -> Iterator[Change]:
    untouched = deny_lists(project)
    for home in [*homes.homes(project), CONFIG + "loops"]:
        for path in _files_below(project.path(home)):
            name = files.relative(path, project.path(home))
            label = f"{home}/{name}"
            if label in untouched or re.match(r"private/proposals/|(?:.*/)?\.", name):
                continue
            new_label = f"{home}/{erased(name, words)}" if "loops" in label.split("/") else label
            yield from _erasures(EraseFrom(label, words), _text_of(project, label, words), new_label)


def _in_the_users_files(context: ApplyContext, words: str) -> Iterator[Change]:
    """Rules, the shared block and what accepted changes wrote. The user's own lines are not ours to change."""
    project, sharing = context.project, Sharing(context.project)
    written: dict[str, list[str]] = defaultdict(list)
    created = set()
    for change in [change for row in context.history.rows for change in row["changes"]]:
        label = string(change.get("path"))
        passage = string(change.get("after") or change.get("line") or change.get("text"))
        written[label] += [passage, *passage.splitlines()]
        if change.get("op") == Create.op:
            created.add(label)
    labels = [*written, RULES_FILE, PERSONAL_RULES_FILE, *MEMORY_FILES, *sharing.targets]
    labels += [label for lesson in Library(project).lessons for label in lesson.entry.values("Promoted-To")]
    for label in dict.fromkeys(labels):
        if not label or homes.is_in_a_store(project.path(label)) or not (text := _text_of(project, label, words)):
            continue
        items = items_in(text)
        if label in sharing.targets:  # its other lines are written afresh from the lessons
            items = sharing.strangers(items)
        own = [*items, *(line for _, line in rules.marked_lines(text)), *written.get(label, ())]
        change = EraseFrom(label, words, [passage for passage in dict.fromkeys(own) if holds(passage, words)])
        yield from _erasures(change, text, _renamed(project, label, words) if label in created else label)


def _renamed(project: Project, label: str, words: str) -> str:
    """A skill is named by its folder, unless that holds other files by now. The user's folders keep their names."""
    folder = os.path.dirname(label)
    if files.names_in(project.path(folder)) == ["SKILL.md"]:
        folder = os.path.dirname(folder)
    return label if holds(folder, words) else erased(label, words)


def _erasures(change: EraseFrom, text: str, new_label: str) -> list[Change]:
    """A loop, run, skill or page that is named after the text gets a new name."""
    new = change.apply(text) or ""
    if text and new_label != change.path:
        return [Delete(change.path, text), Create(new_label, new)]
    return [] if new == text else [change]


def _text_of(project: Project, label: str, words: str) -> str:
    """Empty for what is no text, and for what no change may touch."""
    try:
        path = checked_target(project, label)
    except Outside:
        return ""
    text = TextFile(files.read(path) or b"").text if os.path.isfile(path) else ""
    if _is_binary(label, text):
        return ""
    if has_stray_bytes(text) and not words.isascii():
        raise Problem(f"{project.display(label)} is not in UTF-8, so it cannot be searched; {HOW_TO_CONVERT}")
    return text


def _erase_local_files(folder: str, words: str) -> None:
    for path in _files_below(folder):
        name = files.relative(path, folder)
        if name.startswith("indexes/"):  # they hold the words one by one, and are built again
            files.remove(path)
        elif name not in ("lock", places.PROJECT_NOTE):
            file = TextFile(files.read(path) or b"")
            erase = _erased_from_json if _is_json(name, file.text) else erased
            if not _is_binary(name, file.text) and (text := erase(file.text, words)) != file.text:
                files.write_private(path, file.encode(text), durable=True)


def _files_below(folder: str) -> list[str]:
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != ".git")
        found += filter(os.path.isfile, (os.path.join(parent, name) for name in sorted(names)))
    return found
