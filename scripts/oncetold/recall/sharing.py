"""Which files hold the project's lessons for those without the plugin, and what their blocks should say."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from oncetold.base.errors import Outside, Problem, explain
from oncetold.base.project import LEARNINGS, Project
from oncetold.base.textfile import one_line
from oncetold.masking import mask_credentials
from oncetold.parsers import conflicts, rules, shared_block
from oncetold.parsers.shared_block import CLOSING, OPENING, gist
from oncetold.policy import ladder
from oncetold.recall.rulebook import Rulebook
from oncetold.stores import committed, homes
from oncetold.stores.history import is_committed
from oncetold.stores.lessons import Lesson, lessons_in

TARGETS_FILE = f"{LEARNINGS}/shared-in.txt"
BUDGET = 6000  # characters in a block
MAX_TARGETS = 10
_MAX_WORDS = 900  # characters
_FRAME = len("\n\n\n".join([shared_block.BEGIN, OPENING, CLOSING, shared_block.END]))
_CURE = 'a repair rebuilds it: ask your agent, or run `echo \'{"kind": "repair"}\' | oncetold propose`'


def targets_in(text: str) -> list[str]:
    """The labels that the targets file lists. A repository wrote it, so only instruction files of its own count."""
    names = dict.fromkeys(line.strip() for line in conflicts.union(text).splitlines())
    return [name for name in names if can_be_a_target(name)][:MAX_TARGETS]


def targets_of(project: Project) -> list[str]:
    return targets_in(project.read_text(TARGETS_FILE))


def can_be_a_target(label: str) -> bool:
    parts = label.split("/")
    if not label.isprintable() or not is_committed(label) or LEARNINGS in parts or ".." in parts:
        return False
    return label.lower().endswith((".md", ".mdc", ".txt", ".cursorrules", ".windsurfrules", ".clinerules"))


def is_ignored(project: Project, label: str) -> bool:
    return bool(committed.ignored(project, [label]))


def item_of(lesson: Lesson) -> str:
    """It names the lesson by its key, which commands take as they do an id, and which no merge renumbers."""
    entry = lesson.entry
    words = [lesson.summary, entry.other_words]
    if lesson.type == "feature_request":
        words.insert(0, "Wished for:")
    action = one_line(entry.action or entry.prose("Resolution"))
    if action and action != lesson.summary:
        words.append(f"Do: {action}")
    line = one_line(" ".join(words), _MAX_WORDS) + lesson.when_it_holds
    line = line.replace("(lesson ", "(see lesson ")  # or it would pass for that lesson's rule
    return rules.inert(f"- [{_tag(lesson)}] {mask_credentials(line)}")


def lessons_in_blocks(book: Rulebook, lessons: list[Lesson]) -> Iterator[tuple[Lesson, str]]:
    """Each lesson whose present words stand in a block, with that block's file."""
    for target in targets_in(book.text_of(TARGETS_FILE)):
        try:
            items = shared_block.items_in(book.text_of(target))
        except Problem:
            continue
        present = set(map(gist, items))
        for lesson, words in _named_in(items, lessons).items():
            if words in present:
                yield lesson, target


def _named_in(items: list[str], lessons: list[Lesson]) -> dict[Lesson, str]:
    """The gist of each lesson whose key opens one of the items. Writing out every lesson would be slow."""
    tags = set(map(shared_block.tag_of, items))
    return {lesson: gist(item_of(lesson)) for lesson in lessons if gist(_tag(lesson)) in tags}


def _tag(lesson: Lesson) -> str:
    """A key that a person wrote may hold anything."""
    return re.sub(r"[^\w.-]+", "-", lesson.key)[:120] or shared_block.KEYLESS


class Sharing:
    """The lessons that git shares from this checkout. `texts` stands in for files that are about to change."""

    def __init__(self, project: Project, texts: dict[str, str] | None = None) -> None:
        self.project = project
        self._texts = texts or {}

    def text(self, label: str) -> str:
        return self._texts[label] if label in self._texts else self.project.read_text(label)

    @cached_property
    def targets(self) -> list[str]:
        return targets_in(self.text(TARGETS_FILE))

    @cached_property
    def _lessons(self) -> list[Lesson]:
        """In force or not, the most important first."""
        labels = {*homes.lesson_files(self.project), *filter(homes.is_lesson_file, self._texts)}
        own = sorted(filter(is_committed, labels))
        ignored = committed.ignored(self.project, own) or set()
        lessons = []
        for label in own:
            if label not in ignored:
                with suppress(Outside):  # such a file does not load either
                    lessons += lessons_in(self.text(label), label)
        return sorted(lessons, key=_importance, reverse=True)

    def due(self, target: str, lapsed: frozenset[str] = frozenset()) -> list[Lesson]:
        """Those in force, unless the file has them as rules. An expired one counts if its gist is in `lapsed`."""
        words = " ".join(self.text(target).split())
        due = []
        for lesson in self._lessons:
            if lesson.entry.status not in ladder.LIVE or not (lesson.live or gist(item_of(lesson)) in lapsed):
                continue
            if target not in lesson.entry.values("Promoted-To") or rules.mark(lesson.name) not in words:
                due.append(lesson)
        return due

    def wanted(self, target: str, lapsed: frozenset[str] = frozenset()) -> list[str]:
        """The whole block's items, within the budget."""
        items, room = [OPENING], BUDGET - _FRAME
        for item in map(item_of, self.due(target, lapsed)):
            room -= len(item) + 2  # a line end may take two
            if room < 0:
                return [*items, CLOSING]
            items.append(item)
        return items

    def strangers(self, items: list[str]) -> list[str]:
        """Those that no lesson accounts for: hand edits, or the old words of a lesson that was changed elsewhere."""
        if not items:  # which saves reading the lessons
            return []
        own = {gist(OPENING), gist(CLOSING), *_named_in(items, self._lessons).values()}
        return [item for item in items if gist(item) not in own]

    def is_in_step(self, target: str) -> bool:
        """A lesson may have expired since: its line says until when, and a date alone must not fail a build."""
        text = self.text(target)
        present = frozenset(map(gist, shared_block.items_in(text)))
        return shared_block.holds_exactly(text, self.wanted(target, present))


def _importance(lesson: Lesson) -> tuple[bool, int, int, str, str]:
    """From the entry alone, so that every clone picks the same lessons."""
    priority = lesson.entry.priority if lesson.entry.priority in ladder.PRIORITIES else "medium"
    is_guidance = lesson.type != "feature_request"
    return is_guidance, ladder.PRIORITIES.index(priority), lesson.count, lesson.entry.value("Logged"), lesson.key


def faults(project: Project) -> Iterator[str]:
    sharing = Sharing(project)
    try:
        targets = sharing.targets
    except (Problem, OSError) as error:
        yield explain(error)
        return
    for target in targets:
        try:
            yield from _faults_of(sharing, target)
        except (Problem, OSError) as error:
            yield f"{target}: {explain(error)}"


def _faults_of(sharing: Sharing, target: str) -> Iterator[str]:
    text = sharing.text(target)
    if not shared_block.blocks_in(text):
        yield f"{target} has lost its shared lessons; to stop sharing, take it out of {TARGETS_FILE}, or else {_CURE}"
    elif not sharing.is_in_step(target):
        yield f"the shared lessons in {target} are out of step; {_CURE}"
        for item in sharing.strangers(shared_block.items_in(text)):
            yield f"{target} has {described(item)}"


def described(stranger: str) -> str:
    return f'a line that was edited by hand or is out of date: "{one_line(mask_credentials(stranger))}"'
