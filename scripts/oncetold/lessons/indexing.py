"""Builds the index from the lesson files, in time that grows in step with them."""

from __future__ import annotations

from collections import Counter
from functools import cache

from oncetold.checks.compiling import Compiler
from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.text import one_line
from oncetold.lessons import enforced, promotion, rule_files, rules
from oncetold.lessons.history import history_files, is_committed
from oncetold.lessons.library import Lesson, Library, marks_of, sharing_an_id
from oncetold.lessons.matching import Wording
from oncetold.lessons.promotion import watched_files
from oncetold.lessons.rule_files import Rulebook
from oncetold.lessons.sharing import lessons_in_blocks
from oncetold.lessons.similarity import build_postings
from oncetold.lessons.table import encode_table

_MAX_RULES = 2000

_MAX_EDITS = 200
_MAX_WORDS = 900

MAX_GUARDS = 1000
_MAX_LINE = 900
_FIRST_CARDS = 150  # more than a session start has room for


def files_carrying(book: Rulebook, lessons: list[Lesson]) -> dict[Lesson, list[str]]:
    """Labels, by lesson. Read each file through `book.text_of`, so that the index is rebuilt when it changes."""
    carriers: dict[Lesson, list[str]] = {}
    for lesson, label in [*_promoted(book, lessons), *_enforcing(book, lessons), *lessons_in_blocks(book, lessons)]:
        carriers.setdefault(lesson, []).append(label)
    return carriers


def _promoted(book: Rulebook, lessons: list[Lesson]) -> list[tuple[Lesson, str]]:
    """Looks for the rule itself: it may have been deleted by hand, or be on another branch."""

    @cache
    def words_in(label: str) -> str:
        return one_line(rules.visible_text(book.text_of(label)))

    def has_unmarked_rule(label: str, lesson: Lesson) -> bool:
        """Promoted by hand, a rule has no mark, but it may cite the id or have the summary's words."""
        words = words_in(label)
        is_cited = lesson.name in words and rules.mark(lesson.name) not in words
        return is_cited or (bool(lesson.summary) and lesson.summary in words)

    found = []
    promoted = [lesson for lesson in lessons if lesson.entry.field("Promoted-To")]
    for lesson in promoted[:_MAX_RULES]:
        marked = [label for label, rule in book.rules_of(lesson) if rules.marked_lines(rules.visible_text(rule))]
        for label in book.targets_of(lesson):
            if label in marked or has_unmarked_rule(label, lesson):
                found.append((lesson, label))
    return found


def _enforcing(book: Rulebook, lessons: list[Lesson]) -> list[tuple[Lesson, str]]:
    """Lessons that only add checks to a line of the user's own."""
    found = []
    enforcing = [lesson for lesson in lessons if enforced.file_of(lesson.entry)]
    for lesson in enforcing[:_MAX_RULES]:
        label = enforced.file_of(lesson.entry)
        if "\0" not in label and book.text_of(label) and enforced.is_still_written(book.library.project, lesson.entry):
            found.append((lesson, label))
    return found


def edits_to_match(library: Library) -> dict[Wording, Row]:
    """A card for each playbook edit whose words still stand. It counts as loaded: it is named, never delivered."""

    @cache
    def text_of(label: str) -> str:
        try:
            return " ".join(library.project.read_text(label).split())
        except (Problem, OSError):
            return ""

    found = {}
    for row in _standing_edits(library)[-_MAX_EDITS:]:
        change = row["changes"][0]
        added, path = _added_by(change), string(change.get("path"))
        if added and added[:_MAX_WORDS] in text_of(path):
            wording = Wording(added[:_MAX_WORDS], [], string(row.get("quote"))[:_MAX_WORDS], "", "", "")
            line = f"- [{one_line(row['id'], 40)}] In {one_line(path, 80)}: {one_line(added, 200)}"
            found[wording] = {"identity": row["id"], "line": line, "type": "edit", "live": True, "loaded": True}
    return found


def count_news(library: Library) -> Row:
    """`unwritten` stands for the repeats that no file has yet. A delivery ends the silence of those in `silent`."""
    identities = [lesson.entry.identity for lesson in library.in_force]
    unwritten = [repeat.id for identity in identities for repeat in library.tally.unwritten(identity)]
    silent = [lesson for lesson in library.in_force if not lesson.checks and "retire" in library.flags(lesson)]
    return {"unwritten": digest(*unwritten) if unwritten else "", "silent": [one.entry.identity for one in silent]}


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


def build_index(project: Project, sources: str) -> bytes:
    watched = {label: files.version_of(project.path(label)) for label in history_files(project)}
    watched.update(watched_files(project))
    library = Library(project, partial=True)
    live = by_importance(library.in_force)
    resolved = [lesson for lesson in library.lessons if lesson.type == "error" and lesson.entry.status == "resolved"]
    book = Rulebook(library)
    carriers, news = files_carrying(book, live), _news(library, book)
    watched.update({name: files.version_of(project.path(name)) for name in (*book.texts, *rule_files.MEMORY_FILES)})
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
        "awaited": [label for label in carrying if rule_files.is_reported_at_the_start(project, label)],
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
        priority = lesson.entry.priority if lesson.entry.priority in promotion.PRIORITIES else "medium"
        seen = lesson.entry.date("Last-Seen") or lesson.entry.date("Logged")
        is_guidance = lesson.type != "feature_request"
        return is_guidance, promotion.PRIORITIES.index(priority), lesson.count, not lesson.personal, seen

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
