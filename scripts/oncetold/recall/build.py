"""Builds the index from the lesson files, in time that grows in step with them."""

from __future__ import annotations

from collections import Counter
from functools import cache

from oncetold.base import files
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.base.textfile import one_line
from oncetold.checks.compiling import Compiler
from oncetold.parsers import rules
from oncetold.policy import ladder
from oncetold.recall import instructions
from oncetold.recall.matching import Wording
from oncetold.recall.postings import build_postings
from oncetold.recall.rulebook import Rulebook
from oncetold.recall.table import encode_table
from oncetold.stores.history import history_files, is_committed
from oncetold.stores.lessons import Lesson, Library, marks_of

MAX_GUARDS = 1000
_MAX_RULES = 2000
_MAX_LINE = 900
_FIRST_CARDS = 150  # more than a session start has room for


def build_index(project: Project, sources: str) -> bytes:
    watched = {label: files.version_of(project.path(label)) for label in history_files(project)}
    library = Library(project, partial=True)
    live = by_importance(library.in_force)
    resolved = [lesson for lesson in library.lessons if lesson.type == "error" and lesson.entry.status == "resolved"]
    book = Rulebook(library)
    loaded, news = _loaded_by_client(book, live), _news(library, book)
    watched.update({name: files.version_of(project.path(name)) for name in (*book.texts, *instructions.MEMORY_FILES)})
    cards = [_card(lesson, lesson in loaded) for lesson in live + resolved]
    marks = sorted(mark for lesson in live if not lesson.personal for mark in marks_of(lesson.entry))
    unloaded = [card for card in cards if card["live"] and not card["loaded"]]
    checks = compiled_checks(live)
    news["problems"] = [*news["problems"], *check_problems(live)][:3]
    values = {
        "start": {"cards": unloaded[:_FIRST_CARDS], "total": len(unloaded), "marks": digest(*marks), **news},
        "marks": marks,
        "checks": checks.checklist(),
        "triggers": checks.triggers(),
        **{f"card {number}": card for number, card in enumerate(cards)},
        **{f"term {term}": found for term, found in build_postings(list(map(wording_of, live + resolved))).items()},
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
    fix = one_line(lesson.entry.action or lesson.entry.prose("Resolution"))
    lead = "Wished for: " if lesson.type == "feature_request" else ""
    until = f" (until {expires})" if (expires := lesson.entry.date("Expires")) else ""
    line = f"- [{lesson.name}] {lead}{lesson.summary}{f' → {fix}' if fix and fix != lesson.summary else ''}{until}"
    return line if len(line) <= _MAX_LINE else f"{one_line(line, _MAX_LINE)} (`oncetold show {lesson.name}`)"


def wording_of(lesson: Lesson) -> Wording:
    entry = lesson.entry
    keywords = [*entry.values("Keywords"), *entry.values("Tags")][:50]
    texts = (entry.value("Trigger"), lesson.key, entry.action, entry.prose("Error"))
    return Wording(lesson.summary[:_MAX_LINE], keywords, *(text[:_MAX_LINE] for text in texts))


def _card(lesson: Lesson, loaded: bool) -> Row:
    state = {"type": lesson.type, "live": lesson.live, "loaded": loaded}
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


def _loaded_by_client(book: Rulebook, lessons: list[Lesson]) -> set[Lesson]:
    """Looks for the rule itself: one that was deleted by hand, or is on another branch, must be injected again."""

    @cache
    def loads(label: str) -> bool:
        return not instructions.why_not_loaded(book.library.project, label)

    def is_there(lesson: Lesson) -> bool:
        """Promoted by hand, a rule has no mark, but it may cite the id or have the summary's words."""
        if marked := book.rules_of(lesson):
            return any(loads(label) for label, _ in marked)
        texts = [book.texts[label] for label in book.targets_of(lesson) if loads(label)]
        cited = [text for text in texts if lesson.name in text and rules.mark(lesson.name) not in text]
        return bool(cited) or any(lesson.summary and lesson.summary in text for text in texts)

    return set(filter(is_there, [lesson for lesson in lessons if lesson.entry.field("Promoted-To")][:_MAX_RULES]))


def _news(library: Library, book: Rulebook) -> Row:
    flagged: dict[str, list[str]] = {}
    for lesson in library.lessons:
        for flag in library.flags(lesson):
            flagged.setdefault(flag, []).append(lesson.name)
    own = [lesson for lesson in library.in_force if is_committed(lesson.label)]
    ids = Counter(lesson.entry.id for lesson in own if lesson.entry.id)
    return {
        "entries": len(library.lessons),
        "flags": {flag: {"count": len(names), "first": names[0]} for flag, names in flagged.items()},
        "pending": sum((lesson.entry.status or "").startswith("pending") for lesson in library.lessons),
        "needs_repair": bool(library.conflicted or book.astray()) or any(times > 1 for times in ids.values()),
        "problems": [*library.problems, *library.cautions][:3],
    }
