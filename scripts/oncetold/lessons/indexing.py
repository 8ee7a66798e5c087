"""Builds the caches from the lesson files, in time that grows in step with them."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cache

from oncetold.checks.compiling import compile_checks
from oncetold.checks.model import Checklist, Guarded
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.text import one_line
from oncetold.lessons import counters, enforced, homes, rule_files
from oncetold.lessons.cache import CHECKS, OVERVIEW, RECALL, Cache
from oncetold.lessons.cards import START_BUDGET, Card, Overview
from oncetold.lessons.faults import MAX_WITH_CHECKS, find_faults
from oncetold.lessons.history import PROJECT_FILE, is_committed, watched_labels
from oncetold.lessons.library import Lesson, Library, by_importance, marks_of, sharing_an_id
from oncetold.lessons.postings import Wording, build_postings
from oncetold.lessons.renames import Tree
from oncetold.lessons.rule_files import Rulebook
from oncetold.lessons.sharing import lessons_in_blocks

_MAX_RULES, _MAX_EDITS = 2000, 200
_MAX_LINE = 900  # characters
_NOT_TO_ENFORCE = ("CLAUDE.local.md", rule_files.RULES_FILE)


def build_checks(cache: Cache) -> Row:
    return cache.write(CHECKS, _compiled(_read_library(cache)))


def build_index(cache: Cache) -> dict[str, Row]:
    """By name. It writes the checks too, so that the next tool call need not read the lessons again."""
    project, library = cache.project, _read_library(cache)
    checklist = Checklist(cache.write(CHECKS, _compiled(library)))
    # The counters change with most prompts, so a marker stands for them.
    cache.watch([project.state_file(counters.FLAGS_MARKER), *counters.RepeatLog(project).paths])
    book, tree, in_force = Rulebook(library), Tree(project), by_importance(library.in_force)
    carriers = _files_carrying(book, in_force)
    lessons = in_force + [one for one in library.lessons if one.type == "error" and one.entry.status == "resolved"]
    cards, edits = [_card(lesson, carriers.get(lesson, [])) for lesson in lessons], _edits_to_match(library)
    unwritten = [repeat.id for lesson in in_force for repeat in library.tally.unwritten(lesson.entry.identity)]
    recall = {
        "cards": cards + [card for _, card in edits],
        "postings": build_postings([*map(_wording_of, lessons), *(wording for wording, _ in edits)]),
        "hints": {one.entry.identity: library.hints(one) for one in library.lessons if library.flags(one)},
        "unwritten": digest(*unwritten) if unwritten else "",
    }
    overview = {
        "overview": _overview(book, tree, cards[: len(in_force)], checklist),
        "silent": [one.entry.identity for one in in_force if "retire" in library.flags(one) and not one.checks],
        "present": tree.present,
    }
    cache.watch([*book.texts, *rule_files.MEMORY_FILES, *homes.homes(project)])
    return {OVERVIEW: cache.write(OVERVIEW, overview), RECALL: cache.write(RECALL, recall)}


def _read_library(cache: Cache) -> Library:
    project = cache.project
    cache.watch(watched_labels(project))  # first, so that no change meanwhile is missed
    library = Library(project, partial=True)
    rule_labels = {enforced.file_of(lesson.entry) for lesson in library.lessons if lesson.live} - {""}
    cache.watch(checkout + label for checkout in project.checkouts() for label in rule_labels)
    return library


def _compiled(library: Library) -> Row:
    with_checks = by_importance([lesson for lesson in library.in_force if lesson.checks])[:MAX_WITH_CHECKS]
    return compile_checks((guarded(lesson), lesson.checks) for lesson in with_checks)


def guarded(lesson: Lesson) -> Guarded:
    instead = one_line(lesson.stored_checks.instead or lesson.entry.action, _MAX_LINE)
    return Guarded(lesson.name, lesson.entry.identity, lesson.key, one_line(lesson.summary, 300), instead)


def _overview(book: Rulebook, tree: Tree, cards: list[Card], checklist: Checklist) -> Overview:
    library, first = book.library, _those_that_could_fit(cards)
    flagged: dict[str, list[str]] = {}
    for lesson in library.lessons:
        for flag in library.flags(lesson):
            flagged.setdefault(flag, []).append(lesson.name)
    committed = [lesson for lesson in library.in_force if is_committed(lesson.label)]
    carrying = sorted({label for card in cards for label in card.files})
    return Overview(
        cards=first,
        further_cards=len(cards) - len(first),
        entries=len(library.lessons),
        pending=sum((lesson.entry.status or "").startswith("pending") for lesson in library.lessons),
        flagged=flagged,
        faults=[fault.text for fault in find_faults(book, tree)],
        needs_repair=bool(library.conflicted or book.astray() or sharing_an_id(committed)),
        marks=sorted(mark for lesson in library.in_force if not lesson.personal for mark in marks_of(lesson.entry)),
        awaited=[label for label in carrying if rule_files.is_reported_at_the_start(library.project, label)],
        to_enforce=_file_to_enforce(library),
        follows_the_disk=checklist.follows_the_disk,
    )


def _those_that_could_fit(cards: list[Card]) -> list[Card]:
    """At a start. Lessons with a check may have to yield, and any that a file carries may be loaded already."""
    room, kept = {True: START_BUDGET, False: START_BUDGET}, []  # for those with a check, and those without
    for card in cards:
        if card.files or room[card.guarded] > 0:
            kept.append(card)
        if not card.files:
            room[card.guarded] -= len(card.line)
    return kept


def _file_to_enforce(library: Library) -> str:
    """Empty if there is none, or if someone has been through the rules already."""
    if any(enforced.file_of(lesson.entry) and not lesson.personal for lesson in library.lessons):
        return ""
    found = [label for label in rule_files.instruction_files(library.project) if label not in _NOT_TO_ENFORCE]
    if not found:
        return ""
    return next(filter(found[0].startswith, rule_files.RULE_FOLDERS), os.path.basename(found[0]))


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
    """A card for each playbook edit whose words still stand."""

    @cache
    def text_of(label: str) -> str:
        try:
            return " ".join(library.project.read_text(label).split())
        except (Problem, OSError):
            return ""

    if PROJECT_FILE in library.unread:
        return []
    edits = [row for row in library.history.rows if row["kind"] == "edit" and row["changes"]]
    found = []
    for row in [row for row in edits if row["id"] not in library.history.undone][-_MAX_EDITS:]:
        change = row["changes"][0]
        added, path = _added_by(change), string(change.get("path"))
        if added and added[:_MAX_LINE] in text_of(path):
            wording = Wording(added[:_MAX_LINE], [], string(row.get("quote"))[:_MAX_LINE], "", "", "")
            line = f"- [{one_line(row['id'], 40)}] In {one_line(path, 80)}: {one_line(added, 200)}"
            found.append((wording, Card(row["id"], line, "edit", live=True, files=[])))
    return found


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
