"""The history as a changelog: whole for the terminal, and for the page less the words now gone."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, string
from oncetold.core.markdown import unescape
from oncetold.core.project import Project
from oncetold.core.text import one_line, readable
from oncetold.lessons.entries import CHECK_TITLES, Entry, parse_entries
from oncetold.lessons.history import History
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.library import Lesson, Library
from oncetold.proposals.changes import Append, Change, Create, Delete, Replace
from oncetold.proposals.entry_changes import (
    AddEntry,
    AddRule,
    Confirm,
    Count,
    EntryChange,
    RemoveEntry,
    RemoveRule,
    SetField,
    SetSection,
    check_lines,
    entry_lines,
)
from oncetold.proposals.proposal import change_from
from oncetold.proposals.tracked import ADDED, pieces, tracked_lines

REVIEW_AFTER_DAYS = 90
_LINES_OF_A_CHANGE = 8
_UNREADABLE = "Not all of this change can be shown: its record is damaged, or a newer oncetold wrote it."
_GONE = "A lesson that is no longer here"
_WITHHELD = "Text that has been changed or taken out is not shown."
_WORDLESS_FIELDS = ("Status", "Priority", "Expires", "Last-Seen", "Promoted-To")
_WORDING = ("Details", "Error", "Reproduction", "Keywords", "Trigger")
_MARKS = re.compile(r" ?\(lesson [\w-]+\)|\[c-\w+\] | ?<!-- (?:/?oncetold|v-|replaces|withdrawn).*?-->")
_WITHDRAWN = re.compile(r"<!-- withdrawn .*?-->")  # a loop's correction, which stays in its file
_LESSON_ID = re.compile(r"\b(?:LRN|ERR|FR)-\d{8}-\w+")
_LABELS = {
    "lesson": "New lesson",
    "promote": "New rule",
    "guard": "New check",
    "recur": "Count of repeats",
    "revise": "Revision",
    "archive": "Archiving",
    "correction": "Loop correction",
    "share": "Sharing",
    "extract": "New skill",
    "graduate": "New skill",
    "adopt": "Adoption",
    "erase": "Erasure",
    "allow": "Exception",
}
_ROUTINE = ("loop", "guard", "archive", "recur", "promote", "share")  # their passages start folded


@dataclass
class Passage:
    file: str  # as a person would type it
    before: str
    after: str


@dataclass
class Logged:
    id: str
    at: str
    kind: str
    summary: str
    quote: str
    link: str
    undone: bool
    passages: list[Passage]
    problem: str  # why some passages are missing

    @property
    def is_due_for_review(self) -> bool:
        return self.at < dates.stamp(REVIEW_AFTER_DAYS)


def changelog(project: Project) -> list[Logged]:
    """Every accepted change, the oldest first."""
    history = History(project)
    return [logged(project, history, row) for row in history.rows]


def logged(project: Project, history: History, row: Row) -> Logged:
    changes, passages = _changes_of(row), []
    for change in changes:
        before, after = map(readable, _versions_of(change))
        if before != after:
            passages.append(Passage(project.display(change.path), before, after))
    quote, link, undone = string(row.get("quote")), string(row.get("link")), row["id"] in history.undone
    problem = _UNREADABLE if len(changes) < len(row["changes"]) else ""
    return Logged(row["id"], row["at"], row["kind"], row["summary"], quote, link, undone, passages, problem)


def edits_in_force(project: Project) -> list[Logged]:
    """The accepted edits whose words are still in their files: those that could be retired."""
    history = History(project)
    rows = [row for row in history.rows if row["kind"] == "edit" and row["id"] not in history.undone]
    in_force = [row for row in rows if any(_still_stands(project, change) for change in _changes_of(row))]
    return [logged(project, history, row) for row in in_force]


def changelog_lines(entry: Logged, whole: bool = False) -> list[str]:
    undone = " (undone)" if entry.undone else ""
    lines = [f"{entry.id}  {entry.at}  {entry.kind}{undone}: {one_line(entry.summary, 200)}"]
    if entry.quote:
        lines.append(f'  Said: "{one_line(entry.quote)}"')
    if entry.link:
        lines.append(f"  Link: {one_line(entry.link)}")
    if entry.problem:
        lines.append(f"  {entry.problem}")
    changed: dict[str, list[str]] = {}
    for passage in entry.passages:
        changed.setdefault(passage.file, []).extend(tracked_lines(passage.before, passage.after))
    for file, tracked in changed.items():
        if len(tracked) > _LINES_OF_A_CHANGE and not whole:
            tracked = [*tracked[:_LINES_OF_A_CHANGE], f"… `oncetold show {entry.id}` has the rest"]
        lines += [f"  In {one_line(file)}:", *(f"    {line}" for line in tracked)]
    return lines


def _changes_of(row: Row) -> list[Change]:
    changes = []
    for stored in row["changes"]:
        with suppress(Problem):  # a teammate's newer release may have written it
            changes.append(change_from(stored))
    return changes


def _versions_of(change: Change) -> tuple[str, str]:
    """Its text before and after."""
    if isinstance(change, Replace):
        return change.before, change.after
    if isinstance(change, SetField):
        return f"{change.name}: {change.before or '(none)'}", f"{change.name}: {change.after or '(none)'}"
    if isinstance(change, Count) and change.step:
        return f"Times said: {change.count - change.step}", f"Times said: {change.count}"
    if isinstance(change, (Create, Append)):
        return "", change.text
    if isinstance(change, RemoveEntry):
        return "\n".join(entry_lines(change.text)), ""
    if isinstance(change, Delete):
        return change.text, ""
    if isinstance(change, AddRule):
        return "", change.line
    if isinstance(change, RemoveRule):
        return change.line, ""
    return "", "\n".join(line.removeprefix("+ ") for line in change.describe())


def _still_stands(project: Project, change: Change) -> bool:
    text = one_line(project.text_if_readable(change.path))  # a formatter may have wrapped it since
    if isinstance(change, Replace):
        return bool(change.after.strip()) and one_line(change.after) in text
    return bool(text)


@dataclass
class PagePassage(Passage):
    lesson: str = ""  # its summary, where a change is about several


@dataclass
class PageChange:
    at: str
    label: str
    is_undone: bool
    is_routine: bool
    titles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    passages: list[PagePassage] = field(default_factory=list)
    quote: str = ""
    link: str = ""


class PageChangelog:
    """Names lessons by their summaries. Without `with_personal`, it shows only words that are still in their files."""

    def __init__(self, library: Library, lessons: list[Lesson], rows: list[Row], with_personal: bool) -> None:
        self._project, self._history, self._with_personal = library.project, library.history, with_personal
        self._words_in = cache(self._words_in_force)
        self._rows = {row["id"]: row for row in rows}
        self._entries = {lesson.entry.identity: lesson.entry for lesson in lessons}
        self._names = {lesson.name: f"“{lesson.summary}”" for lesson in lessons}
        self._summaries = {lesson.entry.identity: lesson.summary for lesson in lessons}
        self._as_saved = set(self._entries)  # reworded neither through the dialog nor by hand
        self._rules: list[str] = []  # each that a lesson has had
        changes = {row["id"]: _changes_of(row) for row in rows}
        for row in rows:
            for change in changes[row["id"]]:
                self._follow(row, change)
        self.items = {row["id"]: self._item(row, changes[row["id"]]) for row in rows}

    def _words_in_force(self, label: str) -> str:
        return _WITHDRAWN.sub("", one_line(self._project.text_if_readable(label)))

    def _follow(self, row: Row, change: Change) -> None:
        if isinstance(change, AddEntry):
            for saved in parse_entries(change.text):
                entry = self._entries.get(saved.identity, saved)
                if saved.text != entry.text and _wording(saved) != _wording(entry):
                    self._as_saved.discard(saved.identity)
        elif isinstance(change, AddRule):
            self._rules.append(one_line(self._in_plain_words(change.line)).removeprefix("- "))
        elif isinstance(change, RemoveEntry) and row["kind"] == "undo":  # it has to say which lesson it was
            for entry in parse_entries(change.text):
                self._summaries.setdefault(entry.identity, one_line(entry.summary or ""))
        elif isinstance(change, SetField) and change.before:
            is_wording = change.name in _WORDING or (isinstance(change, SetSection) and change.name not in CHECK_TITLES)
            if is_wording and row["kind"] != "undo" and row["id"] not in self._history.undone:
                self._as_saved.discard(change.entry.get("identity", ""))

    def first_quote(self, identity: str) -> str:
        """The words that a lesson was saved from. A later quote may be only a "yes, archive it"."""
        rows = [row for row in self._history.about(identity) if row["id"] in self._rows]
        rows = [row for row in rows if row["kind"] in ("lesson", "recur") and row["lessons"][0] == identity]
        return next((string(row["quote"]) for row in rows if row.get("quote") and self._may_quote(row)), "")

    def _item(self, row: Row, changes: list[Change]) -> PageChange:
        item = PageChange(row["at"], _label_of(row), row["id"] in self._history.undone, row["kind"] in _ROUTINE)
        worded = [one for one in changes if not (isinstance(one, Confirm) or one.path.endswith("/signals.jsonl"))]
        passages = [self._passage(row, change) for change in worded]
        is_whole = None not in passages
        item.passages = [passage for passage in passages if passage and passage.before != passage.after]
        if is_whole and self._may_quote(row):
            item.quote, item.link = string(row.get("quote")), string(row.get("link"))
        if undone := self._rows.get(string(row.get("undoes"))):
            item.titles = self._titles(undone, self._with_personal)
            item.notes.append(f"The {_label_of(undone).lower()} was taken back.")
        else:
            item.titles = self._titles(row, is_whole)
        if len(changes) < len(row["changes"]):
            item.notes.append(_UNREADABLE)
        if not (is_whole or item.notes):
            item.notes.append(_WITHHELD)
        return item

    def _titles(self, row: Row, may_show_summary: bool) -> list[str]:
        """A row's own summary has ids, and a lesson's words as they were."""
        if identities := _lessons_of(row):
            return list(dict.fromkeys(self._summaries.get(identity, _GONE) for identity in identities))
        if may_show_summary and row["kind"] not in ("edit", "undo"):
            return [self._in_plain_words(row["summary"])]
        return []

    def _passage(self, row: Row, change: Change) -> PagePassage | None:
        """None if its words are not to be shown."""
        before, after = _versions_of(change)
        if isinstance(change, SetSection) and change.name in CHECK_TITLES:
            before = "\n".join(check_lines(change.name, change.before or ""))
            after = "\n".join(check_lines(change.name, change.after or "")) or "It has no check."
        is_an_edit = row["kind"] == "edit" and not is_lesson_file(change.path)
        is_wordless = isinstance(change, Count) or (isinstance(change, SetField) and change.name in _WORDLESS_FIELDS)
        if (before or after) and not (self._with_personal or is_wordless):
            after = self._what_stands(row, change, after)
            if not is_an_edit:
                before = ""
            if not after or (before and not self._may_show_replaced(before, after)):
                return None
        shown = readable if is_an_edit else self._in_plain_words
        passage = PagePassage(self._project.display(change.path), shown(before), shown(after))
        if isinstance(change, EntryChange) and len(row["lessons"]) > 1:
            passage.lesson = self._summaries.get(change.entry.get("identity", ""), _GONE)
        return passage

    def _what_stands(self, row: Row, change: Change, after: str) -> str:
        """As much of a change's new text as is still in its file."""
        if row["id"] in self._history.undone or (row["kind"] == "lesson" and not self._may_quote(row)):
            return ""
        if not isinstance(change, AddEntry):
            written = change.after if isinstance(change, SetField) else after
            return after if one_line(written or "") in self._words_in(change.path) else ""
        saved = next(iter(parse_entries(change.text)), None)
        if not saved or saved.identity not in self._as_saved:
            return ""
        text = self._entries[saved.identity].text
        if text == saved.text:
            return after
        # Its words are as they were, but its checks may not be.
        now = one_line(" ".join(entry_lines("\n".join(map(str.rstrip, text.splitlines())))))
        return "\n".join(line for line in after.splitlines() if one_line(line) in now)

    def _may_show_replaced(self, before: str, after: str) -> bool:
        """An edit shows the words that it replaced, unless they were a lesson's rule or were only taken out."""
        words = one_line(self._in_plain_words(before))
        if any(words in rule or rule in words for rule in self._rules):
            return False
        return any(piece.kind == ADDED and piece.text.strip() for piece in pieces(before, after))

    def _may_quote(self, row: Row) -> bool:
        """What the user said holds what its lesson held, so it goes when the lesson is reworded."""
        is_as_saved = row["id"] not in self._history.undone and self._as_saved.issuperset(_lessons_of(row))
        return self._with_personal or is_as_saved

    def _in_plain_words(self, text: str) -> str:
        text = unescape(_MARKS.sub("", readable(text))).strip()
        return _LESSON_ID.sub(lambda found: self._names.get(found[0], "another lesson"), text)


def _label_of(row: Row) -> str:
    return _LABELS.get(row["kind"], string(row["kind"]).capitalize())


def _lessons_of(row: Row) -> list[str]:
    """A new lesson's row also names those that it refers to."""
    return list(row["lessons"][:1] if row["kind"] == "lesson" else row["lessons"])


def _wording(entry: Entry) -> list[str]:
    parts = [entry.prose(name) or entry.value(name) for name in _WORDING]
    return [one_line(text) for text in (entry.summary or "", entry.action, *parts)]
