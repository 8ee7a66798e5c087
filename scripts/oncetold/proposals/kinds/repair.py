"""The draft `repair`: it mends what a merge left, or first converts a file to UTF-8."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import combinations

from oncetold.core import dates, files
from oncetold.core.errors import Outside, Problem, Stale
from oncetold.core.project import LEARNINGS, MAIN, Project
from oncetold.core.text import TextFile, counted, likely_code_pages, one_line
from oncetold.lessons import block, history, homes, merging, placement, rules, similarity
from oncetold.lessons.entries import PREFIXES, parse_entries, renamed, with_lines
from oncetold.lessons.library import Lesson, sharing_an_id
from oncetold.lessons.rule_files import MEMORY_FILES, RULES_FILE, Rulebook, text_or_nothing
from oncetold.lessons.sharing import TARGETS_FILE, Sharing, described, targets_of
from oncetold.masking.names import deny_lists
from oncetold.proposals.changes import Change, Convert, fingerprint
from oncetold.proposals.drafts import Draft
from oncetold.proposals.entry_changes import Count, pointer_to
from oncetold.proposals.plan import change_between
from oncetold.proposals.proposal import Proposal
from oncetold.proposals.text_changes import RemoveRule

_HINT = "If the text in the question is garbled, propose again with an `encoding` that fits the user's language."


def repair(draft: Draft) -> Proposal:
    """A conversion comes first, since the rest needs the files read right."""
    if converting := _conversion(draft):
        return converting
    mender = _Mender(draft)
    clashes = mender.renumber()
    removals = mender.mend_rules(clashes)
    strangers = mender.rebuild_blocks()
    changes = [*mender.text_changes(), *mender.count_changes(), *removals]
    live = [lesson for lesson in mender.lessons if lesson.live]
    arrived = similarity.arrived(draft.project, live)
    if not changes:
        raise Problem(_nothing_to_repair(arrived or []))
    proposal = Proposal("repair", "Repair the lesson files?", "repaired after a merge", changes, "repair")
    proposal.lessons = [lesson.entry.identity for lesson in [*clashes, *mender.undercounted]]
    proposal.notes = [f"{old} is now {new}: {one_line(lesson.summary, 80)}" for lesson, (old, new) in clashes.items()]
    proposal.notes += strangers
    if arrived is None:  # as after a rebase; the newest lessons are the likeliest
        arrived = sorted(live, key=lambda lesson: lesson.entry.value("Logged"))[-similarity.MAX_LISTED :]
    if arrived and len(live) > 1:
        new_names = {lesson: new for lesson, (_, new) in clashes.items()}
        proposal.hints.update(similarity.comparison(arrived, live, new_names))
        proposal.notes.append(
            f"{counted(len(arrived), 'recent lesson')} may contradict others; the agent compares them next."
        )
    return proposal


def _conversion(draft: Draft) -> Proposal | None:
    """Of the draft's `target`, or else of the first file that needs it. One at a time, as code pages may differ."""
    project = draft.project
    labels = [*deny_lists(project), *homes.lesson_files(project), RULES_FILE, *MEMORY_FILES, "AGENTS.md"]
    if draft.has("target"):
        labels = [draft.target("target")]
    for label in labels:
        try:
            data = project.read(label) or b""
        except Outside:
            continue
        if not TextFile(data).is_unicode:
            return _converting(draft, label, data)
    if draft.has("target") or draft.has("encoding"):
        raise Problem("target: there is no such file in an older encoding, so nothing to convert")
    return None


def _converting(draft: Draft, label: str, data: bytes) -> Proposal:
    name = draft.project.display(label)
    if b"\0" in data:
        raise Problem(f"target: {name} is not text; name a text file")
    code_page = draft.keep("encoding", draft.unmasked("encoding", 30, required=False).strip())
    likely = likely_code_pages(data)
    if not (code_page or likely):
        raise Problem(f"encoding: that of {name} cannot be told; give it, such as cp1251, or save the file as UTF-8")
    change = Convert(label, code_page or likely[0], fingerprint(data))
    proposal = Proposal("repair", "Convert this file to UTF-8?", f"converted {name}", [change], f"convert {label}")
    proposal.notes.append("Save only if this text reads right. If it does not, say which language it is in.")
    proposal.hints.update(hint=_HINT)
    return proposal


def _nothing_to_repair(arrived: list[Lesson]) -> str:
    problem = "kind: there are no conflict markers, duplicate ids, stray rules or lost counts, so nothing to repair"
    if not arrived:
        return problem
    names = ", ".join(lesson.name for lesson in arrived[: similarity.MAX_LISTED])
    return f"{problem}; the merge brought {names}, so read them against the rest in `oncetold list`"


def _with_tidy_block(target: str, text: str) -> str:
    try:
        return block.tidied(text)
    except Stale as error:
        raise Problem(f"{target}: {error}, then propose the repair again") from error


def _logs(project: Project) -> list[str]:
    """The files whose lines do not depend on each other, so that a conflict is settled by keeping all of them."""
    loops = [f"{LEARNINGS}/loops/{name}" for name in files.names_if_readable(project.path(f"{LEARNINGS}/loops"))]
    of_loops = [f"{loop}/{name}" for loop in loops for name in ("signals.jsonl", "corrections.md")]
    return [history.PROJECT_FILE, TARGETS_FILE, f"{LEARNINGS}/INDEX.md", *of_loops]


def _stem_for(lesson: Lesson) -> str:
    """What a new id keeps of one that clashes: its prefix and its day."""
    if stem := re.match(r"[A-Z]+-\d{8}(?=-)", lesson.name):
        return stem[0]
    day = lesson.entry.date("Logged") or dates.today()
    return f"{PREFIXES[lesson.type]}-{day.replace('-', '')}"


def _copies_among(twins: list[Lesson]) -> list[Lesson]:
    pairs = [(first, second) for first, second in combinations(twins, 2) if first.label == second.label]
    return [second for first, second in pairs if merging.are_copies(first.entry, second.entry)]


class _Mender:
    """`found` holds each file as it is, and `texts` as it is mended so far. Conflicts are settled from the start."""

    def __init__(self, draft: Draft) -> None:
        self.project = draft.project
        self.library = draft.library
        own = [lesson for lesson in self.library.lessons if not lesson.label.startswith(MAIN)]
        copies = {lesson for twins in sharing_an_id(own) for lesson in _copies_among(twins)}
        self.lessons = [lesson for lesson in own if lesson not in copies]
        self.undercounted = [lesson for lesson in self.lessons if lesson.count != (lesson.entry.count or 1)]
        self.shared = targets_of(self.project)
        self.found: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self._settle_conflicts()

    def _settle_conflicts(self) -> None:
        for label in dict.fromkeys(lesson.label for lesson in self.lessons):
            text = self.found[label] = self.project.read_text(label)
            if merging.is_tangled(text):
                cure = "run `git merge --abort`, repair the branch that committed a conflict, and merge again"
                raise Problem(f"{label} has conflicts that cut across each other; {cure}, or settle them by hand")
            self.texts[label] = merging.resolved(text)
        for label in _logs(self.project):
            text = self.found[label] = self.project.read_text(label)
            self.texts[label] = merging.union(text) if merging.sides(text) else text
        for label in self.shared:
            text = self.found[label] = self.project.read_text(label)
            self.texts[label] = rules.with_both_sides_rules(_with_tidy_block(label, text))
        rule_files = {RULES_FILE, *(name for lesson in self.lessons for name in lesson.entry.values("Promoted-To"))}
        for label in sorted(rule_files - self.found.keys()):
            text = self.found[label] = text_or_nothing(self.project, label)
            self.texts[label] = rules.with_both_sides_rules(text)

    def renumber(self) -> dict[Lesson, tuple[str, str]]:
        """The first holder keeps an id, and its copies go. Returns the old and new id of each of the others."""
        clashes = {}
        taken = " ".join(lesson.name for lesson in self.lessons)
        lines: dict[str, dict[int, str]] = defaultdict(dict)
        for twins in sharing_an_id(self.lessons):
            for lesson in twins[1:]:
                new = placement.new_id(_stem_for(lesson), lesson.entry.text, taken)
                taken += f" {new}"
                clashes[lesson] = lesson.name, new
                referrers = [other for other in self.lessons if self._means(other, lesson, twins)]
                mentions = [(other.label, line) for other in referrers for line in other.entry.lines[1:]]
                for label, line in [(lesson.label, lesson.entry.lines[0]), *mentions]:
                    lines[label][line.number] = renamed(lines[label].get(line.number, line.text), lesson.name, new)
        for label in {lesson.label for lesson in self.lessons}:
            self.texts[label] = merging.without_copies(with_lines(self.texts[label], lines[label]))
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
            for number, side in enumerate(merging.sides(text) or (text, text))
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
            strangers = sharing.strangers(block.items_in(text))
            notes += [f"{target} loses {described(item)}" for item in strangers]
            self.texts[target] = block.with_block(text or None, sharing.wanted(target))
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
