"""The page's changelog: each change in plain words, without the text that has been taken out since."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache, cached_property

from oncetold.app.report.changelog import UNREADABLE, changes_of, versions_of
from oncetold.app.report.privacy import Shown
from oncetold.core.jsondata import Row, string
from oncetold.core.markdown import unescape
from oncetold.core.text import one_line, readable
from oncetold.lessons.entries import CHECK_TITLES, Entry, parse_entries
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.library import Library
from oncetold.proposals.changes import Change
from oncetold.proposals.entry_changes import (
    AddEntry,
    Confirm,
    Count,
    EntryChange,
    RemoveEntry,
    SetField,
    SetSection,
    entry_lines,
    guard_lines,
)
from oncetold.proposals.tracked import ADDED, pieces

_LABELS = {
    "lesson": "New lesson",
    "promote": "New rule",
    "guard": "New check",
    "edit": "Edit",
    "recur": "Count of repeats",
    "revise": "Revision",
    "archive": "Archiving",
    "correction": "Loop correction",
    "share": "Sharing",
    "undo": "Undo",
    "extract": "New skill",
    "graduate": "New skill",
    "adopt": "Adoption",
    "erase": "Erasure",
    "allow": "Exception",
}
_ROUTINE = ("loop", "guard", "archive", "recur", "promote", "share")  # their passages start folded
_FIELDS_WITHOUT_WORDS = ("Status", "Priority", "Expires", "Last-Seen", "Promoted-To")
_WORDING = ("Details", "Error", "Reproduction", "Keywords", "Trigger")
_GONE = "A lesson that is no longer here"
_WITHHELD = "Text that has been changed or taken out is not shown."
_MARKS = re.compile(r" ?\(lesson [\w-]+\)|\[c-\w+\] | ?<!-- (?:/?oncetold|v-)[^>]*-->")
_LESSON_ID = re.compile(r"\b(?:LRN|ERR|FR)-\d{8}-\w+")


@dataclass
class Passage:
    before: str
    after: str
    lesson: str = ""  # its summary, where a change is about several


@dataclass
class ChangedFile:
    name: str
    passages: list[Passage] = field(default_factory=list)


@dataclass
class PageChange:
    at: str
    label: str
    titles: list[str]
    notes: list[str]
    files: list[ChangedFile]
    is_routine: bool
    quote: str = ""
    link: str = ""


@dataclass
class Changelog:
    library: Library
    shown: Shown

    def __post_init__(self) -> None:
        project = self.library.project
        self._words_in = cache(lambda label: one_line(project.text_if_readable(label)))
        self._rows = {row["id"]: row for row in self.shown.changes}
        self._changes = {row["id"]: changes_of(row) for row in self.shown.changes}
        self._entries = {lesson.entry.identity: lesson.entry for lesson in self.shown.lessons}
        self._summaries = {lesson.name: lesson.summary for lesson in self.shown.lessons}

    def newest_first(self) -> list[PageChange]:
        return [self._page_change(row) for row in reversed(self.shown.changes)]

    def first_quote(self, identity: str) -> str:
        """The words that a lesson was saved from. A later quote may be only a "yes, archive it"."""
        rows = [row for row in self.library.history.about(identity) if row["id"] in self._rows]
        rows = [row for row in rows if row["kind"] in ("lesson", "recur") and row["lessons"][0] == identity]
        return next((string(row.get("quote")) for row in rows if row.get("quote") and self._may_quote(row)), "")

    def title_of_an_edit(self, row_id: str) -> str:
        change = self._page_change(self._rows[row_id])
        return next((passage.after for file in change.files for passage in file.passages), "")

    def _page_change(self, row: Row) -> PageChange:
        label = _label_of(row)
        if row["id"] in self.library.history.undone:
            label += ", since undone"
        files, is_whole = self._files(row)
        notes = self._what_it_took_back(row)
        if len(self._changes[row["id"]]) < len(row["changes"]):
            notes.append(UNREADABLE)
        if not (is_whole or notes):
            notes.append(_WITHHELD)
        change = PageChange(row["at"], label, self._titles(row, is_whole), notes, files, row["kind"] in _ROUTINE)
        if is_whole and self._may_quote(row):
            change.quote, change.link = string(row.get("quote")), string(row.get("link"))
        return change

    def _titles(self, row: Row, is_whole: bool) -> list[str]:
        """A row's own summary has ids, and a lesson's words as they were."""
        if undone := self._rows.get(string(row.get("undoes"))):
            row, is_whole = undone, self.shown.with_personal
        if identities := _lessons_of(row):
            return list(dict.fromkeys(map(self._summary_of, identities)))
        if is_whole and row["kind"] not in ("edit", "undo"):
            return [self._in_plain_words(row["summary"])]
        return []

    def _what_it_took_back(self, row: Row) -> list[str]:
        if undone := self._rows.get(string(row.get("undoes"))):
            return [f"The {_label_of(undone).lower()} was taken back."]
        return []

    def _files(self, row: Row) -> tuple[list[ChangedFile], bool]:
        """And whether they hold all that the change added."""
        files: dict[str, ChangedFile] = {}
        is_whole = True
        for change in self._changes[row["id"]]:
            passage = self._passage(row, change)
            if passage is None:
                is_whole = False
            elif passage.before != passage.after:
                name = self.library.project.display(change.path)
                files.setdefault(name, ChangedFile(name)).passages.append(passage)
        return list(files.values()), is_whole

    def _passage(self, row: Row, change: Change) -> Passage | None:
        """None if its words are not to be shown."""
        if isinstance(change, Confirm):  # it wrote nothing
            return Passage("", "")
        before, after = _versions_in_words(change)
        is_an_edit = row["kind"] == "edit" and not is_lesson_file(change.path)
        if not (self.shown.with_personal or _has_no_words(change)):
            if not self._still_stands(row, change, after):
                return None
            if isinstance(change, AddEntry):
                after = self._lines_that_stand(change, after.splitlines())
            if before and not (is_an_edit and _rewords(before, after)):
                before = ""
                if not after or is_an_edit:
                    return None
        if is_an_edit:
            return Passage(readable(before), readable(after))
        passage = Passage(self._in_plain_words(before), self._in_plain_words(after))
        if isinstance(change, EntryChange) and len(_lessons_of(row)) > 1:
            passage.lesson = self._summary_of(change.entry.get("identity", ""))
        return passage

    def _still_stands(self, row: Row, change: Change, after: str) -> bool:
        if row["id"] in self.library.history.undone or (row["kind"] == "lesson" and not self._may_quote(row)):
            return False
        if isinstance(change, AddEntry):
            return all(self._is_as_saved(entry.identity) for entry in parse_entries(change.text))
        if isinstance(change, SetField):
            entry = self._entries.get(change.entry.get("identity", ""))
            return entry is not None and one_line(change.after or "") in one_line(entry.text)
        return one_line(after) in self._words_in(change.path)

    def _lines_that_stand(self, change: AddEntry, lines: list[str]) -> str:
        """Its words are as they were, but its checks may not be."""
        for saved in parse_entries(change.text):
            entry = self._entries[saved.identity]
            if saved.text != entry.text:
                text = "\n".join(line.rstrip() for line in entry.text.splitlines())
                now = one_line(" ".join(entry_lines(text)))  # a formatter may have wrapped them
                lines = [line for line in lines if one_line(line) in now]
        return "\n".join(lines)

    def _may_quote(self, row: Row) -> bool:
        """What the user said holds what its lesson held, so it goes when the lesson is reworded."""
        if self.shown.with_personal:
            return True
        return row["id"] not in self.library.history.undone and all(map(self._is_as_saved, _lessons_of(row)))

    def _is_as_saved(self, identity: str) -> bool:
        return identity in self._entries and identity not in self._reworded

    @cached_property
    def _reworded(self) -> set[str]:
        """Through the dialog or by hand."""
        found: set[str] = set()
        for row in self.shown.changes:
            stands = row["kind"] != "undo" and row["id"] not in self.library.history.undone
            for change in self._changes[row["id"]]:
                if isinstance(change, AddEntry):
                    found.update(saved.identity for saved in parse_entries(change.text) if self._differs(saved))
                elif stands and isinstance(change, SetField) and change.before and _is_wording(change):
                    found.add(change.entry.get("identity", ""))
        return found

    def _differs(self, saved: Entry) -> bool:
        entry = self._entries.get(saved.identity)
        return entry is None or (saved.text != entry.text and _wording(saved) != _wording(entry))

    def _summary_of(self, identity: str) -> str:
        entry = self._entries.get(identity) or self._taken_back.get(identity)
        return one_line(entry.summary or "") if entry else _GONE

    @cached_property
    def _taken_back(self) -> dict[str, Entry]:
        """An undo has to say which lesson it was."""
        undos = [row for row in self.shown.changes if row["kind"] == "undo"]
        removals = [change for row in undos for change in self._changes[row["id"]] if isinstance(change, RemoveEntry)]
        return {entry.identity: entry for change in removals for entry in parse_entries(change.text)}

    def _in_plain_words(self, text: str) -> str:
        text = unescape(_MARKS.sub("", readable(text))).strip()
        return _LESSON_ID.sub(lambda found: self._named(found[0]), text)

    def _named(self, lesson_id: str) -> str:
        if summary := self._summaries.get(lesson_id):
            return f"“{summary}”"
        return "another lesson"


def _label_of(row: Row) -> str:
    kind: str = row["kind"]
    return _LABELS.get(kind, kind.capitalize())


def _lessons_of(row: Row) -> list[str]:
    """A new lesson's row also names those that it refers to."""
    identities: list[str] = row["lessons"]
    return identities[:1] if row["kind"] == "lesson" else identities


def _versions_in_words(change: Change) -> tuple[str, str]:
    if isinstance(change, SetSection) and change.name in CHECK_TITLES:
        before = "\n".join(guard_lines(change.name, change.before)) if change.before else ""
        after = "\n".join(guard_lines(change.name, change.after)) if change.after else ""
        return before, after or "It has no check."
    return versions_of(change)


def _has_no_words(change: Change) -> bool:
    return isinstance(change, Count) or (isinstance(change, SetField) and change.name in _FIELDS_WITHOUT_WORDS)


def _is_wording(change: SetField) -> bool:
    return change.name in _WORDING or (isinstance(change, SetSection) and change.name not in CHECK_TITLES)


def _wording(entry: Entry) -> list[str]:
    parts = [entry.prose(name) or entry.value(name) for name in _WORDING]
    return [one_line(text) for text in (entry.summary or "", entry.action, *parts)]


def _rewords(before: str, after: str) -> bool:
    """A playbook's edit is shown with the words that it replaced, unless all that it did was take words out."""
    return any(piece.kind == ADDED and piece.text.strip() for piece in pieces(before, after))
