"""Works out what the caches hold, from the lesson files, in time that grows in step with them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from oncetold.checks.compiling import compile_checks
from oncetold.checks.model import Checklist, Guarded
from oncetold.core import jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.text import one_line
from oncetold.lessons import counters, enforced, history, homes, rules
from oncetold.lessons.faults import MAX_WITH_CHECKS, find_faults
from oncetold.lessons.library import Lesson, Library, by_importance, marks_of, sharing_an_id
from oncetold.lessons.postings import Wording, build_postings
from oncetold.lessons.recall import START_BUDGET, Card, Overview
from oncetold.lessons.renames import Tree
from oncetold.lessons.rules import Rulebook
from oncetold.lessons.sharing import lessons_in_blocks
from oncetold.lessons.tally import RepeatLog

_MAX_RULES, _MAX_EDITS, _MAX_KEYWORDS = 2000, 200, 50
_MAX_LINE = 900  # characters

Watch = Callable[[Iterable[str]], None]  # is told of further files on which the result depends


def read_library(project: Project, watch: Watch) -> Library:
    watch(history.watched_labels(project))  # first, so that no change meanwhile is missed
    library = Library(project, partial=True)
    rule_files = {enforced.file_of(lesson.entry) for lesson in library.lessons if lesson.live}
    watch(checkout + label for checkout in project.checkouts() for label in rule_files if label)
    return library


def compiled_checks(library: Library) -> Row:
    lessons = by_importance([lesson for lesson in library.in_force if lesson.checks])
    return compile_checks((guarded(lesson), lesson.checks) for lesson in lessons[:MAX_WITH_CHECKS])


def guarded(lesson: Lesson) -> Guarded:
    summary, instead = one_line(lesson.summary, 300), one_line(lesson.instead, _MAX_LINE)
    return Guarded(lesson.name, lesson.entry.identity, lesson.key, summary, instead)


def build_index(library: Library, checklist: Checklist, watch: Watch) -> tuple[Overview, Row]:
    """The caches of session start and of recall."""
    project = library.project
    # The counters change with most prompts, so a marker stands for them.
    watch([project.state_file(counters.FLAGS_MARKER), *RepeatLog(project).paths])
    book, tree = Rulebook(library), Tree(project)
    cards = _cards(book)
    in_force = [card for card in cards.values() if card.live]
    first = _those_that_could_fit(in_force)
    carrying = sorted({label for card in in_force for label in card.files})
    flagged = defaultdict(list)
    for lesson in library.lessons:
        for flag in library.flags(lesson):
            flagged[flag].append(lesson.name)
    committed = [lesson for lesson in library.in_force if history.is_committed(lesson.label)]
    of_the_project = [lesson.entry for lesson in library.in_force if not lesson.personal]
    overview = Overview(
        cards=first,
        further_cards=len(in_force) - len(first),
        entries=len(library.lessons),
        pending=sum((one.entry.status or "").startswith("pending") for one in library.lessons),
        flagged=flagged,
        faults=[fault.text for fault in find_faults(book, tree)],
        needs_repair=bool(library.conflicted or book.astray() or sharing_an_id(committed)),
        marks=sorted(mark for entry in of_the_project for mark in marks_of(entry)),
        awaited=[label for label in carrying if rules.is_reported_at_the_start(project, label)],
        to_enforce=_file_to_enforce(library),
        follows_the_disk=checklist.follows_the_disk,
        present=tree.present,
    )
    watch([*book.texts, *rules.MEMORY_FILES, *homes.homes(project)])
    return overview, _recall(library, cards)


def _recall(library: Library, cards: dict[Lesson, Card]) -> Row:
    findable = [(_wording_of(lesson), card) for lesson, card in cards.items()] + _edits(library)
    identities = [card.identity for card in cards.values() if card.live]
    unwritten = [repeat.id for one in identities for repeat in library.tally.unwritten(one)]
    return {
        "cards": [jsondata.dumps(card) for _, card in findable],  # a prompt parses only its matches
        "postings": build_postings([wording for wording, _ in findable]),
        "hints": {one.entry.identity: library.hints(one) for one in library.lessons if library.flags(one)},
        "unwritten": digest(*unwritten) if unwritten else "",
    }


def _cards(book: Rulebook) -> dict[Lesson, Card]:
    """A card for each lesson in force, by importance, and then for each resolved error."""
    library = book.library
    lessons = by_importance(library.in_force)
    # Each file is read through `book`, so that the caches are rebuilt when it changes.
    carriers: dict[Lesson, list[str]] = defaultdict(list)
    for lesson in [one for one in lessons if one.entry.field("Promoted-To")][:_MAX_RULES]:
        carriers[lesson] += book.files_holding(lesson)
    for lesson in lessons:
        if (label := enforced.file_of(lesson.entry)) and lesson.entry.value("Rule-Text"):
            carriers[lesson].append(label)
    for lesson, label in lessons_in_blocks(book, lessons):
        carriers[lesson].append(label)
    lessons += [one for one in library.lessons if (one.type, one.entry.status) == ("error", "resolved")]
    return {
        lesson: Card(
            lesson.entry.identity,
            line_of(lesson),
            lesson.type,
            lesson.live,
            files=carriers[lesson],
            guarded=bool(lesson.checks),
            is_unused="retire" in library.flags(lesson) and not lesson.checks,
        )
        for lesson in lessons
    }


def line_of(lesson: Lesson) -> str:
    lead = "Wished for: " if lesson.type == "feature_request" else ""
    line = f"- [{lesson.name}] {lead}{lesson.summary}"
    if lesson.entry.other_words:
        line += f" — {one_line(lesson.entry.other_words)}"
    if lesson.fix:
        line += f" → {lesson.fix}"
    ending = lesson.when_it_holds  # survives when a long line is cut
    room = _MAX_LINE - len(ending)
    if len(line) > room:
        return f"{one_line(line, room)}{ending} (`oncetold show {lesson.name}`)"
    return line + ending


def _wording_of(lesson: Lesson) -> Wording:
    entry = lesson.entry
    return Wording(
        summary=lesson.summary[:_MAX_LINE],
        keywords=(entry.values("Keywords") + entry.values("Tags"))[:_MAX_KEYWORDS],
        trigger=entry.value("Trigger")[:_MAX_LINE],
        key=lesson.key[:_MAX_LINE],
        action=(entry.action or entry.other_words)[:_MAX_LINE],
        error=entry.prose("Error")[:_MAX_LINE],
    )


def _edits(library: Library) -> list[tuple[Wording, Card]]:
    """The accepted edits whose words still stand in their files."""

    @cache
    def text_of(label: str) -> str:
        try:
            return " ".join(library.project.read_text(label).split())
        except (Problem, OSError):
            return ""

    if history.PROJECT_FILE in library.unread:
        return []
    edits = [row for row in library.history.rows if row["kind"] == "edit" and row["changes"]]
    found = []
    for row in [row for row in edits if row["id"] not in library.history.undone][-_MAX_EDITS:]:
        change = row["changes"][0]
        path, before = string(change.get("path")), string(change.get("before")).strip()
        after = string(change.get("after") or change.get("text")).strip()
        # A passage often quotes the line beside which the new one goes.
        added = " ".join(after.removeprefix(before).removesuffix(before).split())[:_MAX_LINE]
        if added and added in text_of(path):
            wording = Wording(added, [], trigger=string(row.get("quote"))[:_MAX_LINE])
            line = f"- [{one_line(row['id'], 40)}] In {one_line(path, 80)}: {one_line(added, 200)}"
            found.append((wording, Card(row["id"], line, "edit", live=True, files=[])))
    return found


def _those_that_could_fit(cards: list[Card]) -> list[Card]:
    """At a start, lessons with a check may have to yield, and any that a file carries may be loaded."""
    room = {True: START_BUDGET, False: START_BUDGET}  # for those with a check, and those without
    kept = []
    for card in cards:
        if card.files or room[card.guarded] > 0:
            kept.append(card)
        if not card.files:
            room[card.guarded] -= len(card.line)
    return kept


def _file_to_enforce(library: Library) -> str:
    """An instruction file whose rules could have checks; empty once any rule has one."""
    if any(enforced.file_of(lesson.entry) and not lesson.personal for lesson in library.lessons):
        return ""
    for label in rules.instruction_files(library.project):
        if label not in ("CLAUDE.local.md", rules.RULES_FILE):
            return next(filter(label.startswith, rules.RULE_FOLDERS), os.path.basename(label))
    return ""
