"""Builds the index from the lesson files, in time that grows in step with them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from oncetold.checks.compiling import compile_checks
from oncetold.checks.model import Guarded
from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.text import one_line
from oncetold.lessons import counters, enforced, rule_files
from oncetold.lessons.cards import Built, Card, Overview
from oncetold.lessons.faults import MAX_GUARDS, find_faults
from oncetold.lessons.history import is_committed, watched_labels
from oncetold.lessons.library import Lesson, Library, by_importance, marks_of, sharing_an_id
from oncetold.lessons.matching import Wording
from oncetold.lessons.postings import build_postings
from oncetold.lessons.renames import Tree
from oncetold.lessons.rule_files import Rulebook
from oncetold.lessons.sharing import lessons_in_blocks

_MAX_RULES, _MAX_EDITS = 2000, 200
_MAX_LINE = 900  # characters
_NOT_TO_ENFORCE = ("CLAUDE.local.md", rule_files.RULES_FILE)


class Builder:
    """Reads the lessons once, for either cache or both."""

    def __init__(self, project: Project) -> None:
        self._watched = _versions(project, watched_labels(project))  # first, so that no change meanwhile is missed
        self.library = Library(project, partial=True)
        rule_labels = {enforced.file_of(lesson.entry) for lesson in self.library.lessons if lesson.live} - {""}
        self._watched |= _versions(project, [checkout + one for checkout in project.checkouts() for one in rule_labels])
        self._in_force = by_importance(self.library.in_force)

    def checks(self) -> Built:
        with_checks = [lesson for lesson in self._in_force if lesson.checks][:MAX_GUARDS]
        return Built(compile_checks((guarded(lesson), lesson.checks) for lesson in with_checks), self._watched, {})

    def index(self) -> Built:
        library, project = self.library, self.library.project
        # The counters change with most prompts, so a marker stands for them.
        counts = [project.state_file(counters.FLAGS_MARKER), *counters.RepeatLog(project).paths]
        watched = self._watched | _versions(project, counts)
        book, tree = Rulebook(library), Tree(project)
        carriers = _files_carrying(book, self._in_force)
        resolved = [one for one in library.lessons if one.type == "error" and one.entry.status == "resolved"]
        lessons = self._in_force + resolved
        edits = _edits_to_match(library)
        unguarded = [lesson for lesson in self._in_force if not lesson.checks]
        content = {
            "cards": [*(_card(lesson, carriers.get(lesson, [])) for lesson in lessons), *(card for _, card in edits)],
            "postings": build_postings([*map(_wording_of, lessons), *(wording for wording, _ in edits)]),
            "overview": _overview(book, tree, carriers),
            "hints": _hints(library),
            "unwritten": _unwritten(library),
            "silent": [lesson.entry.identity for lesson in unguarded if "retire" in library.flags(lesson)],
        }
        return Built(content, _versions(project, [*book.texts, *rule_files.MEMORY_FILES]) | watched, tree.present)


def _versions(project: Project, labels: Iterable[str]) -> dict[str, str]:
    return {label: files.version_of(project.path(label)) for label in labels}


def guarded(lesson: Lesson) -> Guarded:
    instead = one_line(lesson.stored_checks.instead or lesson.entry.action, _MAX_LINE)
    return Guarded(lesson.name, lesson.entry.identity, lesson.key, one_line(lesson.summary, 300), instead)


def _overview(book: Rulebook, tree: Tree, carriers: dict[Lesson, list[str]]) -> Overview:
    library = book.library
    flagged: dict[str, list[str]] = {}
    for lesson in library.lessons:
        for flag in library.flags(lesson):
            flagged.setdefault(flag, []).append(lesson.name)
    committed = [lesson for lesson in library.in_force if is_committed(lesson.label)]
    carrying = sorted({label for labels in carriers.values() for label in labels})
    return Overview(
        entries=len(library.lessons),
        pending=sum((lesson.entry.status or "").startswith("pending") for lesson in library.lessons),
        flagged=flagged,
        faults=[fault.text for fault in find_faults(book, tree)],
        needs_repair=bool(library.conflicted or book.astray() or sharing_an_id(committed)),
        marks=sorted(mark for lesson in library.in_force if not lesson.personal for mark in marks_of(lesson.entry)),
        awaited=[label for label in carrying if rule_files.is_reported_at_the_start(library.project, label)],
        to_enforce=_file_to_enforce(library),
    )


def _file_to_enforce(library: Library) -> str:
    """Empty if there is none, or if someone has been through the rules already."""
    if any(enforced.file_of(lesson.entry) and not lesson.personal for lesson in library.lessons):
        return ""
    found = [label for label in rule_files.instruction_files(library.project) if label not in _NOT_TO_ENFORCE]
    if not found:
        return ""
    return next(filter(found[0].startswith, rule_files.RULE_FOLDERS), os.path.basename(found[0]))


def _hints(library: Library) -> dict[str, list[str]]:
    hints: dict[str, list[str]] = {}
    for lesson in filter(library.flags, library.lessons):
        hints.setdefault(lesson.entry.identity, []).extend(library.hints(lesson))
    return hints


def _unwritten(library: Library) -> str:
    ids = [repeat.id for lesson in library.in_force for repeat in library.tally.unwritten(lesson.entry.identity)]
    return digest(*ids) if ids else ""


def _files_carrying(book: Rulebook, lessons: list[Lesson]) -> dict[Lesson, list[str]]:
    """Labels, by lesson. Each file is read through `book.text_of`, so that the index is rebuilt when it changes."""
    carriers: dict[Lesson, list[str]] = defaultdict(list)
    promoted = [lesson for lesson in lessons if lesson.entry.field("Promoted-To")]
    for lesson in promoted[:_MAX_RULES]:
        carriers[lesson] += book.files_holding(lesson)
    for lesson in lessons:
        if (label := enforced.file_of(lesson.entry)) and lesson.entry.value("Rule-Text"):
            carriers[lesson].append(label)
    for lesson, label in lessons_in_blocks(book, lessons):
        carriers[lesson].append(label)
    return carriers


def _edits_to_match(library: Library) -> list[tuple[Wording, Card]]:
    """A card for each playbook edit whose words still stand. It counts as loaded: it is named, never delivered."""

    @cache
    def text_of(label: str) -> str:
        try:
            return " ".join(library.project.read_text(label).split())
        except (Problem, OSError):
            return ""

    found = []
    for row in _standing_edits(library)[-_MAX_EDITS:]:
        change = row["changes"][0]
        added, path = _added_by(change), string(change.get("path"))
        if added and added[:_MAX_LINE] in text_of(path):
            wording = Wording(added[:_MAX_LINE], [], string(row.get("quote"))[:_MAX_LINE], "", "", "")
            line = f"- [{one_line(row['id'], 40)}] In {one_line(path, 80)}: {one_line(added, 200)}"
            found.append((wording, Card(row["id"], line, "edit", live=True, files=[], loaded=True)))
    return found


def _standing_edits(library: Library) -> list[Row]:
    try:
        history = library.history
    except (Problem, OSError):  # the library has reported it
        return []
    return [row for row in history.rows if row["kind"] == "edit" and row["changes"] and row["id"] not in history.undone]


def _added_by(change: Row) -> str:
    """A passage often quotes the line beside which the new one goes."""
    before = string(change.get("before")).strip()
    after = string(change.get("after") or change.get("text")).strip()
    return " ".join(after.removeprefix(before).removesuffix(before).split())


def line_of(lesson: Lesson) -> str:
    entry = lesson.entry
    lead = "Wished for: " if lesson.type == "feature_request" else ""
    line = f"- [{lesson.name}] {lead}{lesson.summary}"
    if entry.other_words:
        line += f" — {one_line(entry.other_words)}"
    fix = one_line(entry.action or entry.prose("Resolution"))
    if fix and fix != lesson.summary:
        line += f" → {fix}"
    ending = lesson.when_it_holds  # survives when a long line is cut
    room = _MAX_LINE - len(ending)
    if len(line) > room:
        return f"{one_line(line, room)}{ending} (`oncetold show {lesson.name}`)"
    return line + ending


def _wording_of(lesson: Lesson) -> Wording:
    entry = lesson.entry
    keywords = [*entry.values("Keywords"), *entry.values("Tags")][:50]
    texts = (entry.value("Trigger"), lesson.key, entry.action or entry.other_words, entry.prose("Error"))
    return Wording(lesson.summary[:_MAX_LINE], keywords, *(text[:_MAX_LINE] for text in texts))


def _card(lesson: Lesson, carriers: list[str]) -> Card:
    return Card(lesson.entry.identity, line_of(lesson), lesson.type, lesson.live, carriers, bool(lesson.checks))
