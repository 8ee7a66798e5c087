"""Which lessons the project shares with agents that lack the plugin, in which files, and in what words."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import filterfalse

from oncetold.core import git
from oncetold.core.errors import Outside, Problem, explain
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import counted, one_line
from oncetold.lessons import block, enforced, homes, merging, rules
from oncetold.lessons.block import BUDGET, CLOSING, OPENING, blocks_in, gist, items_in, tag_of
from oncetold.lessons.entries import LIVE, PRIORITIES
from oncetold.lessons.history import is_committed
from oncetold.lessons.library import Lesson, lessons_in
from oncetold.lessons.rule_files import Rulebook
from oncetold.masking.levels import mask, mask_credentials
from oncetold.masking.names import denied_names
from oncetold.masking.rules import PLACEHOLDERS

TARGETS_FILE = f"{LEARNINGS}/shared-in.txt"
MAX_TARGETS = 10
_MAX_WORDS = 900  # characters
_PLACEHOLDER = re.compile("|".join(map(re.escape, PLACEHOLDERS.values())))
_CURE = 'a repair rebuilds it: ask your agent, or run `echo \'{"kind": "repair"}\' | oncetold propose`'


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


class Sharing:
    """The lessons that git shares from this checkout, once the files in `texts` have changed to those."""

    def __init__(self, project: Project, texts: dict[str, str] | None = None) -> None:
        self.project = project
        self._texts = texts or {}

    def text(self, label: str) -> str:
        return self._texts[label] if label in self._texts else self.project.read_text(label)

    @cached_property
    def targets(self) -> list[str]:
        return targets_in(self.text(TARGETS_FILE))

    @cached_property
    def before(self) -> Sharing:
        """With the files as they are on disk."""
        return Sharing(self.project) if self._texts else self

    def updated(self, target: str, text: str | None) -> tuple[str | None, list[str]]:
        """The file with its block brought in step, started or taken out, and what a dialog must say of that."""
        strangers = self.before.strangers(self.strangers(items_in(text or "")))
        kept = [f"{target} keeps {described(item)}" for item in strangers]
        if target not in self.targets:
            return text and block.without_block(text, strangers), [f"Takes the shared lessons out of {target}.", *kept]
        if target in self.before.targets and not blocks_in(text or ""):
            raise Problem(f"their block is gone; ask for a repair, or take the file out of {TARGETS_FILE}")
        return block.with_block(text, [*self.wanted(target), *strangers]), [*self._notes(target), *kept]

    def _notes(self, target: str) -> list[str]:
        chosen = self._chosen(target)
        left_out = len(self.due(target)) - len(chosen)
        ending = f"; its {BUDGET:,} characters leave out the {left_out:,} least important." if left_out else "."
        if target not in self.before.targets:
            return [f"Adds a block of {counted(len(chosen), 'lesson')} to {target}{ending}"]
        notes = [f"Also updates the shared lessons in {target}{ending}"]
        present = {_tag(lesson) for item in items_in(self.text(target)) for lesson in self._named_by(item)}
        expected = set(map(_tag, chosen)).intersection(map(_tag, self.before._chosen(target)))
        if lacking := one_line(", ".join(sorted(expected - present)), 200):
            notes.append(f"{target} had no line for {lacking}, and gets one; to drop a lesson, archive it.")
        return notes

    def wanted(self, target: str) -> list[str]:
        """The block's items, slots aside. One that is there already keeps the form that a formatter gave it."""
        present = items_in(self.text(target))
        chosen = self._chosen(target)
        opening = next((item for item in present if gist(item) == gist(OPENING)), OPENING)
        closing = next((item for item in present if gist(item) == gist(CLOSING)), CLOSING)
        items = [opening, *(self._item_for(lesson, present) for lesson in chosen)]
        return items if len(chosen) == len(self.due(target)) else [*items, closing]

    def _item_for(self, lesson: Lesson, present: list[str]) -> str:
        line = self._masked_line(lesson)
        if _line(lesson) in map(_line, self.before._by_tag.get(_tag(lesson), [])):  # or its words have just changed
            for item in present:
                if lesson in self._named_by(item) and _says(item, line):
                    return item
        return block.inert(line)

    def due(self, target: str) -> list[Lesson]:
        """Those that belong in the block, the most important first."""
        return [lesson for lesson in self._approved_for(target) if lesson.live]

    def _approved_for(self, target: str) -> list[Lesson]:
        """Expired or not. One that the file has as a rule needs no line."""
        words = " ".join(self.text(target).split())
        return [lesson for lesson in self._approved if not _is_a_rule_in(lesson, target, words)]

    @cached_property
    def _approved(self) -> list[Lesson]:
        approved = [lesson for lesson in self._lessons if lesson.entry.status in LIVE]
        return [lesson for lesson in approved if not enforced.has_lost_its_rule(self.project, lesson.entry)]

    def _chosen(self, target: str) -> list[Lesson]:
        """Those that fit. They are measured unmasked, so that every clone picks the same, whatever its deny-list."""
        due = self.due(target)
        return due[: block.how_many_fit(self.text(target), (block.inert(_line(lesson)) for lesson in due))]

    def strangers(self, items: list[str]) -> list[str]:
        """Those that no lesson accounts for: hand edits, or the old words of a lesson that was changed elsewhere."""
        return [item for item in items if not (block.is_frame(item) or self._is_a_lessons(item))]

    def _is_a_lessons(self, item: str) -> bool:
        """It may have been written when less was masked."""
        lessons = self._named_by(item)
        return any(_says(item, _line(lesson)) or _says(item, self._masked_line(lesson)) for lesson in lessons)

    def is_in_step(self, target: str) -> bool:
        """A clean merge may pass the budget, and a line says until when it holds, so neither fails a build."""
        text = self.text(target)
        approved = set(self._approved_for(target))
        said = set()
        for item in filterfalse(block.is_frame, items_in(text)):
            named = approved.intersection(self._named_by(item))
            lessons = {lesson for lesson in named if _says(item, self._masked_line(lesson))}
            if not lessons:
                return False
            said |= lessons
        has_lapsed = not all(lesson.live for lesson in said)  # which frees room that no update has filled yet
        is_full = has_lapsed and gist(CLOSING) in map(gist, items_in(text))
        return block.is_tidy(text) and (is_full or said.issuperset(self._chosen(target)))

    def _masked_line(self, lesson: Lesson) -> str:
        """A key is masked word by word, since as a whole it can look like a host's name."""
        tag = ".".join(mask(word, self._names) for word in _tag(lesson).split("."))
        return f"- [{tag}] {mask(_words(lesson), self._names)}"

    @cached_property
    def _names(self) -> list[str]:
        return denied_names(self.project)

    def _named_by(self, item: str) -> list[Lesson]:
        tag = tag_of(item)
        if not _PLACEHOLDER.search(tag):
            return self._by_tag.get(tag, [])
        return [lesson for lesson in self._lessons if _is_or_masks(tag, _tag(lesson))]

    @cached_property
    def _by_tag(self) -> dict[str, list[Lesson]]:
        return _by_tag(self._lessons)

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


def _importance(lesson: Lesson) -> tuple[bool, int, int, str, str]:
    """From the entry alone, so that every clone picks the same lessons."""
    priority = lesson.entry.priority if lesson.entry.priority in PRIORITIES else "medium"
    is_guidance = lesson.type != "feature_request"
    return is_guidance, PRIORITIES.index(priority), lesson.count, lesson.entry.value("Logged"), lesson.key


def _is_a_rule_in(lesson: Lesson, target: str, words: str) -> bool:
    return target in lesson.entry.values("Promoted-To") and rules.mark(lesson.name) in words


def _line(lesson: Lesson) -> str:
    """It names the lesson by its key, which commands take as they do an id."""
    return f"- [{_tag(lesson)}] {_words(lesson)}"


def _tag(lesson: Lesson) -> str:
    """A key that a person wrote may hold anything."""
    return re.sub(r"[^\w.-]+", "-", lesson.key)[:120] or block.KEYLESS


def _words(lesson: Lesson) -> str:
    entry = lesson.entry
    words = [lesson.summary, entry.other_words]
    if lesson.type == "feature_request":
        words.insert(0, "Wished for:")
    action = one_line(entry.action or entry.prose("Resolution"))
    if action and action != lesson.summary:
        words.append(f"Do: {action}")
    line = one_line(" ".join(words), _MAX_WORDS) + lesson.when_it_holds
    return line.replace("(lesson ", "(see lesson ")  # or it would pass for that lesson's rule


def _by_tag(lessons: list[Lesson]) -> dict[str, list[Lesson]]:
    found = defaultdict(list)
    for lesson in lessons:
        found[_tag(lesson)].append(lesson)
    return found


def _says(item: str, line: str) -> bool:
    """The item may hide names that only a teammate's deny-list has."""
    return any(_is_or_masks(gist(item), wording) for wording in _wordings(line))


def _wordings(line: str) -> tuple[str, str]:
    """As it is written now, and as in a block that was written with fewer escapes."""
    return gist(block.inert(line)), gist(line)


def _is_or_masks(written: str, whole: str) -> bool:
    between = _PLACEHOLDER.split(written)
    if len(between) <= len(_PLACEHOLDER.split(whole)):
        return written == whole
    return fnmatchcase(whole, "*".join(map(glob.escape, between)))


def lessons_in_blocks(book: Rulebook, lessons: list[Lesson]) -> Iterator[tuple[Lesson, str]]:
    """Each lesson whose present words stand whole in a block, with that block's file."""
    for target in targets_in(book.text_of(TARGETS_FILE)):
        with suppress(Problem):
            by_tag = _by_tag(lessons)
            for item in items_in(book.text_of(target)):
                for lesson in by_tag.get(tag_of(item), []):
                    if gist(item) in _wordings(_line(lesson)):
                        yield lesson, target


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
