"""Builds the index from the lesson files, in time that grows in step with them."""

from __future__ import annotations

from collections.abc import Iterable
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
from oncetold.lessons.index import Built, Card, Overview
from oncetold.lessons.library import Lesson, Library, marks_of, sharing_an_id
from oncetold.lessons.matching import Wording
from oncetold.lessons.promotion import watched_files
from oncetold.lessons.rule_files import Rulebook
from oncetold.lessons.sharing import lessons_in_blocks
from oncetold.lessons.similarity import build_postings

_MAX_RULES = 2000

_MAX_EDITS = 200
_MAX_WORDS = 900

MAX_GUARDS = 1000
_MAX_LINE = 900


class Builder:
    """Reads the lessons once, for either cache or both."""

    def __init__(self, project: Project) -> None:
        self._watched = _versions(project, history_files(project))  # first: a change made meanwhile must not be missed
        self.library = Library(project, partial=True)
        self._in_force = by_importance(self.library.in_force)

    def checks(self) -> Built:
        compiler = compiled_checks(self._in_force)
        return Built({"checks": compiler.checklist(), "triggers": compiler.triggers()}, self._watched)

    def index(self) -> Built:
        library, project = self.library, self.library.project
        watched = {**self._watched, **watched_files(project)}
        book = Rulebook(library)
        carriers = files_carrying(book, self._in_force)
        resolved = [one for one in library.lessons if one.type == "error" and one.entry.status == "resolved"]
        lessons = self._in_force + resolved
        edits = edits_to_match(library)
        content = {
            "cards": [*(_card(lesson, carriers.get(lesson, [])) for lesson in lessons), *(card for _, card in edits)],
            "postings": build_postings([*map(wording_of, lessons), *(wording for wording, _ in edits)]),
            "overview": _overview(book, carriers),
            "hints": _hints(library),
            "unwritten": _unwritten(library),
            "silent": [
                one.entry.identity for one in self._in_force if not one.checks and "retire" in library.flags(one)
            ],
        }
        return Built(content, {**watched, **_versions(project, [*book.texts, *rule_files.MEMORY_FILES])})


def _versions(project: Project, labels: Iterable[str]) -> dict[str, str]:
    return {label: files.version_of(project.path(label)) for label in labels}


def _overview(book: Rulebook, carriers: dict[Lesson, list[str]]) -> Overview:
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
        faults=[*library.problems, *library.cautions, *check_problems(library.in_force)],
        needs_repair=bool(library.conflicted or book.astray() or sharing_an_id(committed)),
        marks=sorted(mark for lesson in library.in_force if not lesson.personal for mark in marks_of(lesson.entry)),
        awaited=[label for label in carrying if rule_files.is_reported_at_the_start(library.project, label)],
        enforced=sorted({enforced.file_of(lesson.entry) for lesson in library.in_force} - {""}),
    )


def _hints(library: Library) -> dict[str, list[str]]:
    hints: dict[str, list[str]] = {}
    for lesson in filter(library.flags, library.lessons):
        hints.setdefault(lesson.entry.identity, []).extend(library.hints(lesson))
    return hints


def _unwritten(library: Library) -> str:
    ids = [repeat.id for lesson in library.in_force for repeat in library.tally.unwritten(lesson.entry.identity)]
    return digest(*ids) if ids else ""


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


def edits_to_match(library: Library) -> list[tuple[Wording, Card]]:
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
        if added and added[:_MAX_WORDS] in text_of(path):
            wording = Wording(added[:_MAX_WORDS], [], string(row.get("quote"))[:_MAX_WORDS], "", "", "")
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


def _card(lesson: Lesson, carriers: list[str]) -> Card:
    return Card(lesson.entry.identity, line_of(lesson), lesson.type, lesson.live, carriers, bool(lesson.checks))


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
