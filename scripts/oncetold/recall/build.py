"""Builds the index from the lesson files, in time that grows in step with them."""

from __future__ import annotations

from collections import Counter

from oncetold.base import files
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.base.textfile import one_line
from oncetold.checks.compiling import Compiler
from oncetold.policy import ladder
from oncetold.recall import instructions
from oncetold.recall.carriers import files_carrying
from oncetold.recall.matching import Wording
from oncetold.recall.postings import build_postings
from oncetold.recall.repeating import count_news, edits_to_match
from oncetold.recall.rulebook import Rulebook
from oncetold.recall.table import encode_table
from oncetold.stores.history import history_files, is_committed
from oncetold.stores.lessons import Lesson, Library, marks_of, sharing_an_id
from oncetold.stores.tally import watched_files

MAX_GUARDS = 1000
_MAX_LINE = 900
_FIRST_CARDS = 150  # more than a session start has room for


def build_index(project: Project, sources: str) -> bytes:
    watched = {label: files.version_of(project.path(label)) for label in history_files(project)}
    watched.update(watched_files(project))
    library = Library(project, partial=True)
    live = by_importance(library.in_force)
    resolved = [lesson for lesson in library.lessons if lesson.type == "error" and lesson.entry.status == "resolved"]
    book = Rulebook(library)
    carriers, news = files_carrying(book, live), _news(library, book)
    watched.update({name: files.version_of(project.path(name)) for name in (*book.texts, *instructions.MEMORY_FILES)})
    cards = [_card(lesson, carriers.get(lesson, [])) for lesson in live + resolved]
    edits = edits_to_match(library)
    cards += edits.values()
    wordings = [*map(wording_of, live + resolved), *edits]
    carrying = sorted({label for labels in carriers.values() for label in labels})
    marks = sorted(mark for lesson in live if not lesson.personal for mark in marks_of(lesson.entry))
    checks = compiled_checks(live)
    news["problems"] = [*news["problems"], *check_problems(live)][:3]
    values = {
        "start": {**_first_cards(cards[: len(live)]), "marks": digest(*marks), **news},
        "awaited": [label for label in carrying if instructions.is_reported_at_the_start(project, label)],
        "marks": marks,
        "counts": count_news(library),
        **{f"flags {identity}": found for identity, found in _flagged(library).items()},
        "checks": checks.checklist(),
        "triggers": checks.triggers(),
        **{f"card {number}": card for number, card in enumerate(cards)},
        **{f"term {term}": found for term, found in build_postings(wordings).items()},
    }
    return encode_table({"sources": sources, "watched": watched, "lessons": len(cards)}, values)


def by_importance(lessons: list[Lesson]) -> list[Lesson]:
    def importance(lesson: Lesson) -> tuple[bool, int, int, bool, str]:
        priority = lesson.entry.priority if lesson.entry.priority in ladder.PRIORITIES else "medium"
        seen = lesson.entry.date("Last-Seen") or lesson.entry.date("Logged")
        is_guidance = lesson.type != "feature_request"
        return is_guidance, ladder.PRIORITIES.index(priority), lesson.count, not lesson.personal, seen

    return sorted(lessons, key=importance, reverse=True)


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


def wording_of(lesson: Lesson) -> Wording:
    entry = lesson.entry
    keywords = [*entry.values("Keywords"), *entry.values("Tags")][:50]
    texts = (entry.value("Trigger"), lesson.key, entry.action or entry.other_words, entry.prose("Error"))
    return Wording(lesson.summary[:_MAX_LINE], keywords, *(text[:_MAX_LINE] for text in texts))


def _card(lesson: Lesson, carriers: list[str]) -> Row:
    state = {"type": lesson.type, "live": lesson.live, "files": carriers}
    return {"identity": lesson.entry.identity, "line": line_of(lesson), **state}


def compiled_checks(lessons: list[Lesson]) -> Compiler:
    """Of the first lessons that have any, up to the limit."""
    compiler = Compiler()
    for lesson in [lesson for lesson in lessons if lesson.checks][:MAX_GUARDS]:
        instead = one_line(lesson.stored_checks.instead or lesson.entry.action, _MAX_LINE)
        compiler.add(lesson.checks, lesson.name, lesson.entry.identity, one_line(lesson.summary, 300), instead)
    return compiler


def check_problems(lessons: list[Lesson]) -> list[str]:
    problems = [
        f"{lesson.name} at {lesson.place} has a check that is not used. {problem}"
        for lesson in lessons
        for problem in lesson.stored_checks.problems
    ]
    if (unused := sum(bool(lesson.checks) for lesson in lessons) - MAX_GUARDS) > 0:
        cure = "those of the least important lessons; archive some"
        problems.insert(0, f"Only {MAX_GUARDS:,} guards are used, which leaves out {unused:,}: {cure}")
    return problems


def _first_cards(cards: list[Row]) -> Row:
    """Enough to fill a session's start whichever files turn out to be loaded, and how many lessons each set carries."""
    first = []
    counts: Counter[tuple[str, ...]] = Counter()
    for card in cards:
        carriers = tuple(card["files"])
        counts[carriers] += 1
        if counts[carriers] <= _FIRST_CARDS:
            first.append(card)
    carried = [{"files": list(labels), "count": count} for labels, count in counts.items() if labels]
    return {"cards": first, "total": len(cards), "carried": carried}


def _flagged(library: Library) -> dict[str, list[str]]:
    """By identity, what the agent is told when a lesson is saved or counted."""
    hints: dict[str, list[str]] = {}
    for lesson in filter(library.flags, library.lessons):
        hints.setdefault(lesson.entry.identity, []).extend(library.hints(lesson))
    return hints


def _news(library: Library, book: Rulebook) -> Row:
    flagged: dict[str, list[str]] = {}
    for lesson in library.lessons:
        for flag in library.flags(lesson):
            flagged.setdefault(flag, []).append(lesson.name)
    own = [lesson for lesson in library.in_force if is_committed(lesson.label)]
    return {
        "entries": len(library.lessons),
        "flags": {flag: {"count": len(names), "first": names[0]} for flag, names in flagged.items()},
        "pending": sum((lesson.entry.status or "").startswith("pending") for lesson in library.lessons),
        "needs_repair": bool(library.conflicted or book.astray() or sharing_an_id(own)),
        "problems": [*library.problems, *library.cautions][:3],
    }
