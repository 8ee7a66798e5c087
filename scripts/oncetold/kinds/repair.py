"""Mends what a merge left: conflict markers, clashing ids, references, counts and shared lessons. Converts files."""

from __future__ import annotations

from collections import defaultdict

from oncetold.base.errors import Problem, Stale
from oncetold.base.project import MAIN
from oncetold.base.textfile import counted, one_line
from oncetold.gate.changes.base import Change, Desk
from oncetold.gate.changes.entries import Count, pointer_to
from oncetold.gate.changes.text import RemoveRule
from oncetold.gate.proposal import Proposal
from oncetold.gate.sharing import change_between
from oncetold.kinds.conversion import conversion
from oncetold.kinds.draft import Draft
from oncetold.parsers import conflicts, rules, shared_block
from oncetold.parsers.entries import id_stem, parse_entries, renamed
from oncetold.parsers.splice import with_lines
from oncetold.recall import newcomers
from oncetold.recall.instructions import RULES_FILE, text_or_nothing
from oncetold.recall.rulebook import Rulebook
from oncetold.recall.sharing import TARGETS_FILE, Sharing, described, targets_of
from oncetold.stores import history
from oncetold.stores.lessons import Lesson, sharing_an_id


def repair(draft: Draft) -> Proposal:
    """A conversion comes first, since the rest needs the files read right."""
    if converting := conversion(draft):
        return converting
    mender = _Mender(draft)
    clashes = mender.renumber()
    removals = mender.mend_rules(clashes)
    strangers = mender.rebuild_blocks()
    changes = [*mender.text_changes(), *mender.count_changes(), *removals]
    live = [lesson for lesson in mender.lessons if lesson.live]
    arrived = newcomers.arrived(draft.project, live)
    if not changes:
        raise Problem(_nothing_to_repair(arrived or []))
    proposal = Proposal("repair", "Repair the lesson files?", "repaired after a merge", changes, "repair")
    proposal.lessons = [lesson.entry.identity for lesson in [*clashes, *mender.undercounted]]
    proposal.notes = [f"{old} is now {new}: {one_line(lesson.summary, 80)}" for lesson, (old, new) in clashes.items()]
    proposal.notes += strangers
    if arrived is None:  # as after a rebase; the newest lessons are the likeliest
        arrived = sorted(live, key=lambda lesson: lesson.entry.value("Logged"))[-newcomers.MAX_LISTED :]
    if arrived and len(live) > 1:
        new_names = {lesson: new for lesson, (_, new) in clashes.items()}
        proposal.hints.update(newcomers.comparison(arrived, live, new_names))
        proposal.notes.append(
            f"{counted(len(arrived), 'recent lesson')} may contradict others; the agent compares them next."
        )
    return proposal


def _nothing_to_repair(arrived: list[Lesson]) -> str:
    problem = "kind: there are no conflict markers, duplicate ids, stray rules or lost counts, so nothing to repair"
    if not arrived:
        return problem
    names = ", ".join(lesson.name for lesson in arrived[: newcomers.MAX_LISTED])
    return f"{problem}; the merge brought {names}, so read them against the rest in `oncetold list`"


def _with_tidy_block(target: str, text: str) -> str:
    try:
        return shared_block.tidied(text)
    except Stale as error:
        raise Problem(f"{target}: {error}, then propose the repair again") from error


class _Mender:
    def __init__(self, draft: Draft) -> None:
        self.project, self.library = draft.project, draft.library
        self.lessons = [lesson for lesson in self.library.lessons if not lesson.label.startswith(MAIN)]
        self.undercounted = [lesson for lesson in self.lessons if lesson.count != (lesson.entry.count or 1)]
        labels = dict.fromkeys([*(lesson.label for lesson in self.lessons), history.PROJECT_FILE])
        self.found = {label: self.project.read_text(label) for label in labels}
        for label, text in self.found.items():
            if label != history.PROJECT_FILE and conflicts.is_tangled(text):
                cure = "run `git merge --abort`, repair the branch that committed a conflict, and merge again"
                raise Problem(f"{label} has conflicts that cut across each other; {cure}, or settle them by hand")
        self.texts = {label: conflicts.resolved(text) for label, text in self.found.items()}
        self.texts[history.PROJECT_FILE] = conflicts.union(self.found[history.PROJECT_FILE])
        self.shared = targets_of(self.project)
        for target in self.shared:
            self.found[target] = self.project.read_text(target)
            self.texts[target] = rules.with_both_sides_rules(_with_tidy_block(target, self.found[target]))
        if conflicts.sides(listed := self.project.read_text(TARGETS_FILE)):
            self.found[TARGETS_FILE], self.texts[TARGETS_FILE] = listed, conflicts.union(listed)
        for target in {RULES_FILE, *(name for lesson in self.lessons for name in lesson.entry.values("Promoted-To"))}:
            if target not in self.found:
                self.found[target] = text_or_nothing(self.project, target)
                self.texts[target] = rules.with_both_sides_rules(self.found[target])

    def renumber(self) -> dict[Lesson, tuple[str, str]]:
        """The first holder keeps an id. Returns the old and new id of each of the others."""
        desk, clashes = Desk(self.project), {}
        lines: dict[str, dict[int, str]] = defaultdict(dict)
        for twins in sharing_an_id(self.lessons):
            for lesson in twins[1:]:
                old, new = clashes[lesson] = lesson.name, desk.next_id(id_stem(lesson.name), lesson.personal)
                referrers = [other for other in self.lessons if self._means(other, lesson, twins)]
                mentions = [(other.label, line) for other in referrers for line in other.entry.lines[1:]]
                for label, line in [(lesson.label, lesson.entry.lines[0]), *mentions]:
                    lines[label][line.number] = renamed(lines[label].get(line.number, line.text), old, new)
        for label, changed in lines.items():
            self.texts[label] = with_lines(self.texts[label], changed)
        return clashes

    def _means(self, referrer: Lesson, lesson: Lesson, twins: list[Lesson]) -> bool:
        """Whether a mention of the shared id means this holder: by the history, by its side, or else by nearness."""
        if referrer in twins or not any(lesson.name in line.text for line in referrer.entry.lines):
            return False
        linked = {name for row in self.library.history.about(referrer.entry.identity) for name in row["lessons"]}
        meant = [twin for twin in twins if twin.entry.identity in linked]
        if len(meant) != 1:
            sides = self._sides_with(referrer, lesson.name)
            meant = [twin for twin in twins if sides != {0, 1} and self._sides_with(twin) == sides]
        if len(meant) != 1:
            meant = [twin for twin in twins if self.lessons.index(twin) < self.lessons.index(referrer)] or twins[:1]
        return meant[-1] is lesson

    def _sides_with(self, lesson: Lesson, words: str = "") -> set[int]:
        text = self.found[lesson.label]
        return {
            number
            for number, side in enumerate(conflicts.sides(text) or (text, text))
            for entry in parse_entries(side)
            if (entry.identity, entry.summary) == (lesson.entry.identity, lesson.entry.summary) and words in entry.text
        }

    def mend_rules(self, clashes: dict[Lesson, tuple[str, str]]) -> list[Change]:
        """Gives each rule its lesson's id. Returns the changes that take out those of archived lessons."""
        book = Rulebook(self.library)
        removals: list[Change] = []
        for lesson in self.lessons:
            name = clashes[lesson][1] if lesson in clashes else lesson.name
            for label, line in book.rules_of(lesson):
                if lesson.entry.status == "archived":
                    removals.append(RemoveRule(label, line))
                else:
                    self.texts[label] = self.texts[label].replace(line, rules.with_mark(line, name))
        return removals

    def rebuild_blocks(self) -> list[str]:
        """Returns a note on each line that goes and is no lesson's, which no other kind of change takes out."""
        sharing, notes = Sharing(self.project, self.texts), []
        for target in self.shared:
            text = self.texts[target]
            if sharing.is_in_step(target):
                continue
            strangers = sharing.strangers(shared_block.items_in(text))
            notes += [f"{target} loses {described(item)}" for item in strangers]
            self.texts[target] = shared_block.with_block(text or None, sharing.wanted(target))
        return notes

    def text_changes(self) -> list[Change]:
        changes = []
        for label, old in self.found.items():
            if self.texts[label] != old:
                exists = self.project.read(label) is not None
                changes.append(change_between(label, old if exists else None, self.texts[label]))
        return changes

    def count_changes(self) -> list[Change]:
        wanted = {(lesson.label, lesson.entry.identity) for lesson in self.undercounted}
        return [
            Count(label, pointer_to(entry), 0, "")
            for label in {label for label, _ in wanted}
            for entry in parse_entries(self.texts[label])
            if (label, entry.identity) in wanted
        ]
