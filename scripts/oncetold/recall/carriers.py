"""Which of the user's files already carry a lesson's words. Whether a file is loaded is for the client to say."""

from __future__ import annotations

from functools import cache

from oncetold.base.textfile import one_line
from oncetold.parsers import rules
from oncetold.recall.rulebook import Rulebook
from oncetold.recall.sharing import lessons_in_blocks
from oncetold.stores import enforced
from oncetold.stores.lessons import Lesson

_MAX_RULES = 2000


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
