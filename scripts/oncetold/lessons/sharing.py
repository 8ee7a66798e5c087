"""The marked block that carries the project's lessons to those without the plugin.

It holds items: an opening paragraph, a list item for each lesson, and whatever a person added. It has no ids, counts or
checksum, which would make every merge of it a conflict.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from oncetold.core import git
from oncetold.core.errors import Outside, Problem, Stale, explain
from oncetold.core.markdown import Line, lines_of
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import newline_of, one_line, with_newline
from oncetold.lessons import homes, merging, promotion, rules
from oncetold.lessons.entries import insert
from oncetold.lessons.history import is_committed
from oncetold.lessons.library import Lesson, lessons_in
from oncetold.lessons.rule_files import Rulebook
from oncetold.masking.levels import mask_credentials

BEGIN, END = "<!-- BEGIN oncetold lessons -->", "<!-- END oncetold lessons -->"
OPENING = "Follow these lessons, which this project's team approved. To change one, change it in `.learnings/`."
CLOSING = "More lessons, which did not fit here, are in `.learnings/`."
KEYLESS = "lesson"  # the tag of a lesson that has no key
_BULLET = re.compile(r" ?[-*+]\s")
_LESSON = re.compile(r"-\[([^\]]*)\]")
_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"

TARGETS_FILE = f"{LEARNINGS}/shared-in.txt"
BUDGET = 6000  # characters in a block
MAX_TARGETS = 10
_MAX_WORDS = 900  # characters
_FRAME = len("\n\n\n".join([BEGIN, OPENING, CLOSING, END]))
_CURE = 'a repair rebuilds it: ask your agent, or run `echo \'{"kind": "repair"}\' | oncetold propose`'


def gist(item: str) -> str:
    """What is left of an item whichever way a formatter wraps it, escapes it and marks its emphasis."""
    if bullet := _BULLET.match(item):
        item = "-" + item[bullet.end() :]
    return re.sub("`+", "`", re.sub(r"[\s\\]", "", item)).replace("*", "_")


def tag_of(item: str) -> str:
    """The key that a lesson's item opens with; empty for any other item."""
    found = _LESSON.match(gist(item))
    return found[1] if found else ""


def blocks_in(text: str) -> list[list[Line]]:
    """The lines of each, with its markers. There is one, unless a merge or a paste made more."""
    if "oncetold lessons" not in text:
        return []
    lines = lines_of(text)
    markers = [line for line in lines if not line.hidden and line.text.strip() in (BEGIN, END)]
    if [line.text.strip() for line in markers] != [BEGIN, END] * (len(markers) // 2):
        raise Stale(f"the shared lessons need one {BEGIN} above them and one {END} below; mend that by hand")
    blocks = [lines[first.number - 1 : last.number] for first, last in zip(markers[::2], markers[1::2])]
    for block in blocks:
        signs = "".join(line.text[0] for line in block if merging.is_marker(line.text))
        if re.search("[<>]", re.sub(r"<\|?=>", "", signs)):
            raise Stale("a merge conflict runs from the shared lessons into your own text; settle it by hand")
    return blocks


def items_in(text: str) -> list[str]:
    """As they are written, each once. Of a conflict inside the block, those of both sides."""
    items: list[str] = []
    for block in blocks_in(text):
        goes_on = False
        for line in block[1:-1]:
            if not line.text.strip() or merging.is_marker(line.text):
                goes_on = False
            elif goes_on and not _BULLET.match(line.text):
                items[-1] += f"\n{line.text}"
            else:
                items.append(line.text)
                goes_on = True
    return list({gist(item): item for item in items}.values())


def is_tidy(text: str) -> bool:
    """Whether there is just one block, with no conflict in it."""
    blocks = blocks_in(text)
    return len(blocks) == 1 and not any(merging.is_marker(line.text) for line in blocks[0])


def holds_exactly(text: str, items: list[str]) -> bool:
    return is_tidy(text) and set(map(gist, items_in(text))) == set(map(gist, items))


def with_block(text: str | None, items: list[str]) -> str:
    """An item that is there already keeps its form, so that a formatter has nothing to do again."""
    if text is None:
        return _block(items) + "\n"
    if holds_exactly(text, items):
        return text
    as_written = {gist(item): item for item in items_in(text)}
    items = [as_written.get(gist(item), item) for item in dict.fromkeys(items)]
    if blocks_in(text):
        return rewritten(text, items)
    text = insert(text, len(text.rstrip("\r\n")), f"\n\n{_block(items)}")
    if not blocks_in(text):
        raise Stale("a comment or a code fence that is never closed would hide the lessons; close it")
    return text


def rewritten(text: str, items: list[str]) -> str:
    return _replaced(text, _block(items))


def without_block(text: str, staying: list[str]) -> str | None:
    """The items in `staying` are left in its place. None when the file was made for the block."""
    blocks = blocks_in(text)
    if not blocks:
        return text
    rest = _replaced(text, _laid_out(staying))
    if blocks[0][0].start == 0 and not rest.strip():
        return None
    return rest


def tidied(text: str) -> str:
    """After a merge: one block, with both sides' lines. A conflict in the user's own text stays."""
    if sides := merging.sides(text):
        ours, theirs = ((without_block(side, []) or "").strip() for side in sides)
        if ours == theirs and any(map(blocks_in, sides)):
            items = {gist(item): item for side in sides for item in items_in(side)}
            return with_block(sides[0], list(items.values()))
    if not blocks_in(text):
        return text
    return with_block(text, items_in(text))


def merged_items(ours: list[str], theirs: list[str], base: list[str]) -> list[str]:
    """What either side added is kept and what either removed is gone, as is a lesson that the other only reworded."""
    dropped: set[str] = set()
    retired: set[str] = set()
    for side in (ours, theirs):
        dropped |= set(map(gist, base)) - set(map(gist, side))
        retired |= set(map(tag_of, base)) - set(map(tag_of, side))
    retired -= {"", KEYLESS}
    items = {gist(item): item for item in [*theirs, *ours]}
    return [item for words, item in items.items() if words not in dropped and tag_of(item) not in retired]


def _block(items: list[str]) -> str:
    return "\n\n".join(filter(None, (BEGIN, _laid_out(items), END)))


def _laid_out(items: list[str]) -> str:
    """Lessons go in the order of their keys: git merges two branches' new lines unless they are neighbours."""
    opening = [item for item in items if gist(item) == gist(OPENING)]
    lessons = sorted(filter(tag_of, items), key=gist)
    others = [item for item in items if item not in opening and not tag_of(item)]
    return "\n\n".join(filter(None, [*opening, "\n".join(lessons), *others]))


def _replaced(text: str, new: str) -> str:
    """The first block gives way to `new`, and any others go."""
    for number, block in reversed(list(enumerate(blocks_in(text)))):
        start, end = block[0].start, block[-1].end
        if new and number == 0:
            return text[:start] + with_newline(new, newline_of(text)) + text[end:]
        text = re.sub(rf"{_LINE_END}{{1,2}}\Z", "", text[:start]) + text[end:]
    return text


def targets_in(text: str) -> list[str]:
    """The labels that the targets file lists. A repository wrote it, so only instruction files of its own count."""
    names = dict.fromkeys(line.strip() for line in merging.union(text).splitlines())
    return [name for name in names if can_be_a_target(name)][:MAX_TARGETS]


def targets_of(project: Project) -> list[str]:
    return targets_in(project.read_text(TARGETS_FILE))


def can_be_a_target(label: str) -> bool:
    parts = label.split("/")
    if not label.isprintable() or not is_committed(label) or LEARNINGS in parts or ".." in parts:
        return False
    return label.lower().endswith((".md", ".mdc", ".txt", ".cursorrules", ".windsurfrules", ".clinerules"))


def is_ignored(project: Project, label: str) -> bool:
    return bool(git.ignored(project, [label]))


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
            items = items_in(book.text_of(target))
        except Problem:
            continue
        present = set(map(gist, items))
        for lesson, words in _named_in(items, lessons).items():
            if words in present:
                yield lesson, target


def _named_in(items: list[str], lessons: list[Lesson]) -> dict[Lesson, str]:
    """The gist of each lesson whose key opens one of the items. Writing out every lesson would be slow."""
    tags = set(map(tag_of, items))
    return {lesson: gist(item_of(lesson)) for lesson in lessons if gist(_tag(lesson)) in tags}


def _tag(lesson: Lesson) -> str:
    """A key that a person wrote may hold anything."""
    return re.sub(r"[^\w.-]+", "-", lesson.key)[:120] or KEYLESS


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
        ignored = git.ignored(self.project, own) or set()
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
            if lesson.entry.status not in promotion.LIVE or not (lesson.live or gist(item_of(lesson)) in lapsed):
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
        present = frozenset(map(gist, items_in(text)))
        return holds_exactly(text, self.wanted(target, present))


def _importance(lesson: Lesson) -> tuple[bool, int, int, str, str]:
    """From the entry alone, so that every clone picks the same lessons."""
    priority = lesson.entry.priority if lesson.entry.priority in promotion.PRIORITIES else "medium"
    is_guidance = lesson.type != "feature_request"
    return is_guidance, promotion.PRIORITIES.index(priority), lesson.count, lesson.entry.value("Logged"), lesson.key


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
    if not blocks_in(text):
        yield f"{target} has lost its shared lessons; to stop sharing, take it out of {TARGETS_FILE}, or else {_CURE}"
    elif not sharing.is_in_step(target):
        yield f"the shared lessons in {target} are out of step; {_CURE}"
        for item in sharing.strangers(items_in(text)):
            yield f"{target} has {described(item)}"


def described(stranger: str) -> str:
    return f'a line that was edited by hand or is out of date: "{one_line(mask_credentials(stranger))}"'
