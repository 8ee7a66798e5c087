"""Which lessons the project shares with agents that lack the plugin, in which files, and in what words."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache

from oncetold.core import git
from oncetold.core.errors import Outside, Problem, explain
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import counted, one_line
from oncetold.lessons import block, enforced, homes, merging, rules
from oncetold.lessons.block import BUDGET, CLOSING, OPENING, blocks_in, gist, items_in, tag_of
from oncetold.lessons.entries import LIVE
from oncetold.lessons.history import is_committed
from oncetold.lessons.library import Lesson, lessons_in
from oncetold.masking.levels import mask, mask_credentials
from oncetold.masking.names import denied_names
from oncetold.masking.rules import PLACEHOLDERS

TARGETS_FILE = f"{LEARNINGS}/shared-in.txt"
MAX_TARGETS = 10
_MAX_WORDS = 900  # characters
_PLACEHOLDER = re.compile("|".join(map(re.escape, PLACEHOLDERS.values())))
_CURE = 'a repair rebuilds it: ask your agent, or run `echo \'{"kind": "repair"}\' | oncetold propose`'


def targets_in(text: str) -> list[str]:
    """The labels in the targets file. A repository wrote it, so only its own instruction files count."""
    names = dict.fromkeys(line.strip() for line in merging.union(text).splitlines())
    return [name for name in names if can_be_a_target(name)][:MAX_TARGETS]


def targets_of(project: Project) -> list[str]:
    return targets_in(project.read_text(TARGETS_FILE))


def can_be_a_target(label: str) -> bool:
    if not (label.isprintable() and is_committed(label)) or {LEARNINGS, ".."} & set(label.split("/")):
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
        """The same, with the files as they are on disk."""
        return Sharing(self.project) if self._texts else self

    def updated(self, target: str, text: str | None) -> tuple[str | None, list[str]]:
        """The file with its block brought in step, started or taken out, and what a dialog must say."""
        strangers = self.before.strangers(self.strangers(items_in(text or "")))
        kept = [f"{target} keeps {described(item)}" for item in strangers]
        if target not in self.targets:
            notes = [f"Takes the shared lessons out of {target}."]
            return text and block.without_block(text, strangers), notes + kept
        if target in self.before.targets and not blocks_in(text or ""):
            raise Problem(f"their block is gone; ask for a repair, or take the file out of {TARGETS_FILE}")
        return block.with_block(text, self.wanted(target) + strangers), self._notes(target) + kept

    def _notes(self, target: str) -> list[str]:
        chosen, left_out = self._chosen(target)
        ending = "."
        if left_out:
            ending = f"; its {BUDGET:,} characters leave out the {left_out:,} least important."
        if target not in self.before.targets:
            return [f"Adds a block of {counted(len(chosen), 'lesson')} to {target}{ending}"]
        notes = [f"Also updates the shared lessons in {target}{ending}"]
        chosen_before, _ = self.before._chosen(target)
        expected = {line.tag for line in chosen} & {line.tag for line in chosen_before}
        present = {line.tag for item in items_in(self.text(target)) for line in self._named_by(item)}
        if lacking := one_line(", ".join(sorted(expected - present)), 200):
            notes.append(f"{target} had no line for {lacking}, and gets one; to drop a lesson, archive it.")
        return notes

    def wanted(self, target: str) -> list[str]:
        """The block's items, slots aside. One that is there already keeps the form that it has."""
        present = items_in(self.text(target))
        by_gist = {gist(item): item for item in present}
        by_line = {line: item for item in reversed(present) for line in self._said_by(item)}
        chosen, left_out = self._chosen(target)
        items = [by_gist.get(gist(OPENING), OPENING)]
        for line in chosen:
            is_unchanged = any(old.text == line.text for old in self.before._by_tag[line.tag])
            items.append(by_line[line] if is_unchanged and line in by_line else block.inert(line.masked))
        if left_out:
            items.append(by_gist.get(gist(CLOSING), CLOSING))
        return items

    def strangers(self, items: list[str]) -> list[str]:
        """The items that are no lesson's: hand edits, or the old words of one that changed elsewhere."""
        found = []
        for item in items:
            # It may have been written when less was masked.
            is_unmasked = any(_says(item, line.text) for line in self._named_by(item))
            if not (block.is_frame(item) or is_unmasked or self._said_by(item)):
                found.append(item)
        return found

    def is_in_step(self, target: str) -> bool:
        """Whether the block says what the lessons do. It may be over budget, or hold expired lines."""
        text, approved = self.text(target), set(self._approved_for(target))
        items, said = items_in(text), set()
        for item in items:
            lines = approved.intersection(self._said_by(item))
            if not (lines or block.is_frame(item)):
                return False
            said |= lines
        has_lapsed = not all(line.lesson.live for line in said)  # which frees room until an update
        is_full = has_lapsed and gist(CLOSING) in map(gist, items)
        chosen, _ = self._chosen(target)
        return block.is_tidy(text) and (is_full or said.issuperset(chosen))

    def _chosen(self, target: str) -> tuple[list[_Line], int]:
        """The lines that fit, and how many do not. Measured unmasked, so that all clones agree."""
        due = [line for line in self._approved_for(target) if line.lesson.live]
        fitting = block.how_many_fit(self.text(target), (block.inert(line.text) for line in due))
        return due[:fitting], len(due) - fitting

    def _approved_for(self, target: str) -> list[_Line]:
        """The approved lessons, expired or not, less those that the file has as a rule."""
        words = " ".join(self.text(target).split())
        promoted = [line for line in self._approved if target in line.lesson.entry.values("Promoted-To")]
        written = {line for line in promoted if rules.mark(line.lesson.name) in words}
        return [line for line in self._approved if line not in written]

    @cached_property
    def _approved(self) -> list[_Line]:
        lines = [line for line in self._lines if line.lesson.entry.status in LIVE]
        return [line for line in lines if not enforced.has_lost_its_rule(self.project, line.lesson.entry)]

    def _said_by(self, item: str) -> list[_Line]:
        return [line for line in self._named_by(item) if _says(item, line.masked)]

    def _named_by(self, item: str) -> list[_Line]:
        tag = tag_of(item)
        if not _PLACEHOLDER.search(tag):
            return self._by_tag[tag]
        return [line for line in self._lines if _is_or_masks(tag, line.tag)]

    @cached_property
    def _by_tag(self) -> defaultdict[str, list[_Line]]:
        found = defaultdict(list)
        for line in self._lines:
            found[line.tag].append(line)
        return found

    @cached_property
    def _lines(self) -> list[_Line]:
        """A line for each lesson, ranked by its entry alone, so that all clones agree."""
        labels = {*homes.lesson_files(self.project), *filter(homes.is_lesson_file, self._texts)}
        own = set(filter(is_committed, labels))
        lessons = []
        for label in sorted(own.difference(git.ignored(self.project, sorted(own)) or ())):
            with suppress(Outside):  # such a file does not load either
                lessons += lessons_in(self.text(label), label)
        lessons.sort(key=lambda one: (one.rank, one.entry.value("Logged"), one.key), reverse=True)
        denied = cache(lambda: denied_names(self.project))  # which may fail, so only if it is needed
        return [_Line(lesson, denied) for lesson in lessons]


class _Line:
    """A lesson in the words of a block. Its tag is its key, which commands take as they do an id."""

    def __init__(self, lesson: Lesson, denied: Callable[[], list[str]] = list) -> None:
        self.lesson = lesson
        self.tag = re.sub(r"[^\w.-]+", "-", lesson.key)[:120] or block.KEYLESS
        self._denied = denied

    @cached_property
    def text(self) -> str:
        words = [self.lesson.summary, self.lesson.entry.other_words]
        if self.lesson.type == "feature_request":
            words.insert(0, "Wished for:")
        if self.lesson.fix:
            words.append(f"Do: {self.lesson.fix}")
        text = f"- [{self.tag}] {one_line(' '.join(words), _MAX_WORDS)}{self.lesson.when_it_holds}"
        return text.replace("(lesson ", "(see lesson ")  # or it would pass for that lesson's rule

    @cached_property
    def masked(self) -> str:
        """A key is masked word by word, since as a whole it can look like a host's name."""
        tag = ".".join(mask(word, self._denied()) for word in self.tag.split("."))
        return f"- [{tag}] {mask(self.text.partition('] ')[2], self._denied())}"


@lru_cache(maxsize=2**16)  # lessons without a key are each compared with every item
def _wordings(line: str) -> tuple[str, str]:
    """As it is written now, and as in a block that was written with fewer escapes."""
    return gist(block.inert(line)), gist(line)


def _says(item: str, line: str) -> bool:
    """Whether the item is this line, perhaps masked by a teammate's deny-list."""
    return any(_is_or_masks(gist(item), wording) for wording in _wordings(line))


def _is_or_masks(written: str, whole: str) -> bool:
    between = _PLACEHOLDER.split(written)
    if len(between) <= len(_PLACEHOLDER.split(whole)):
        return written == whole
    return fnmatchcase(whole, "*".join(map(glob.escape, between)))


def lessons_in_blocks(book: rules.Rulebook, lessons: list[Lesson]) -> Iterator[tuple[Lesson, str]]:
    """Each lesson whose present words stand whole in a block, with that block's file."""
    for target in targets_in(book.text_of(TARGETS_FILE)):
        with suppress(Problem):
            items = items_in(book.text_of(target))
            tags, gists = set(map(tag_of, items)), set(map(gist, items))
            for line in map(_Line, lessons):
                if line.tag in tags and gists.intersection(_wordings(line.text)):
                    yield line.lesson, target


def faults(project: Project) -> Iterator[str]:
    """What is wrong with the shared blocks, for `doctor`."""
    sharing = Sharing(project)
    try:
        targets = sharing.targets
    except (Problem, OSError) as error:
        yield explain(error)
        return
    for target in targets:
        try:
            text = sharing.text(target)
            if not blocks_in(text):
                cure = f"to stop sharing, take it out of {TARGETS_FILE}, or else {_CURE}"
                yield f"{target} has lost its shared lessons; {cure}"
            elif not sharing.is_in_step(target):
                yield f"the shared lessons in {target} are out of step; {_CURE}"
                for item in sharing.strangers(items_in(text)):
                    yield f"{target} has {described(item)}"
        except (Problem, OSError) as error:
            yield f"{target}: {explain(error)}"


def described(stranger: str) -> str:
    return f'a line that was edited by hand or is out of date: "{one_line(mask_credentials(stranger))}"'
