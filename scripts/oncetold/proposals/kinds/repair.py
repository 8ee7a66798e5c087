"""Drafts that put things right: `undo` a change, `erase` words for good, and `repair` the files."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from itertools import combinations

from oncetold.core import dates, files, git
from oncetold.core.errors import Outside, Problem, Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.project import LEARNINGS, MAIN, Project
from oncetold.core.text import TextFile, counted, likely_code_pages, one_line
from oncetold.lessons import block, history, homes, merging, rules
from oncetold.lessons.entries import PREFIXES, parse_entries, renamed, with_lines
from oncetold.lessons.library import Lesson, Library, lessons_in, sharing_an_id
from oncetold.lessons.postings import specificity
from oncetold.lessons.sharing import TARGETS_FILE, Sharing, described, targets_of
from oncetold.masking.names import deny_lists
from oncetold.proposals.bookkeeping import planned
from oncetold.proposals.changes import LOCAL, Change, Convert, fingerprint
from oncetold.proposals.drafts import Draft
from oncetold.proposals.entry_changes import Count, RemoveRule, pointer_to
from oncetold.proposals.erasing import ERASED, Erase, erased, holds
from oncetold.proposals.plan import Plan, change_between
from oncetold.proposals.proposal import Proposal, change_from

_GIT_SECONDS = 15
_NAMED = 4  # files, lessons or commits in one line
_MAX_ARRIVED, _MAX_NEAR, _FEW_ENOUGH_TO_READ = 20, 5, 40  # lessons
_IF_GARBLED = "If the text in the question is garbled, propose again with an `encoding` that fits the user's language."
_HOW_TO_COMPARE = (
    "Read each lesson in `arrived` against those near it and any `others`. Once this is saved, tell the user of each "
    "pair that cannot both be followed, and propose to archive or revise the one that they give up."
)


def undo(draft: Draft) -> Proposal:
    """Reverses the change that is named, or else the latest: to the lesson named, if one is."""

    def is_another_projects(row: Row) -> bool:
        root = string(row.get("root"))
        return root != draft.project.main and os.path.isdir(root)  # or this project was renamed

    name, saved = draft.exact("change", required=False), draft.library.history
    if name.startswith(("h-", "p-")):
        row = saved.find(name)
    else:
        rows = saved.about(draft.lesson_called("change", name).entry.identity) if name else saved.rows
        rows = [row for row in rows if row["id"] not in saved.undone and row["kind"] != "undo"]
        rows = [row for row in rows if not is_another_projects(row)]
        if not rows:
            raise Problem("change: there is no accepted change to undo; `oncetold list --history` lists them")
        row = rows[-1]
    name = row["id"]
    if name in saved.undone:
        raise Problem(f"change: {name} has been undone already")
    if row["kind"] == "erase":
        raise Problem(f"change: {name} erased a text, which cannot be undone; name another change")
    if is_another_projects(row):
        raise Problem(f"change: {name} was made in {row['root']}; undo it there")
    changes = [inverse for stored in reversed(row["changes"]) if (inverse := change_from(stored).inverse())]
    if not changes:
        raise Problem(f"change: {name} left nothing to take back")
    try:
        planned(draft.project, changes)
    except Stale as error:
        raise Problem(f"change: {name} cannot be undone ({error}); undo the later changes first") from error
    title, summary = f"Undo this change? {row['summary']}", f"took back {name}, {row['summary']}"
    return Proposal("undo", title, summary, changes, f"undo {name}", lessons=row["lessons"], undoes=name)


def erase(draft: Draft) -> Proposal:
    text = draft.keep("text", one_line(draft.unmasked("text", 2000)))  # masked, it would match nothing
    if sum(map(str.isalnum, text)) < 2:
        raise Problem("text: too short to be told from other words; give a whole word or more")
    project, change = draft.project, Erase(LOCAL, text)
    plan = planned(project, [change])
    labels = [file.label for file in plan.files]
    in_git = _in_gits_history(project, text, labels)
    opening = f'No lesson or rule holds "{one_line(text, 200)}" now.'
    if shown := [label for label in labels if not (history.is_history(label) or history.is_in_private_folder(label))]:
        opening = f'"{one_line(text, 200)}" becomes "{ERASED}" in {_listed(list(map(project.display, shown)))}.'
    card = [
        f"{opening} It goes on your private deny-list.",
        f"No commit is rewritten: {in_git}. Your agent's transcripts and other checkouts are not changed.",
    ]
    if others := _other_files(plan, text):
        card.append(f"Not changed, since oncetold did not write it there: {_listed(others)}.")
    remains = erased("\n".join(lesson.entry.text for lesson in draft.library.lessons), text)
    if longer := re.findall(rf"(?i)\b{re.escape(text)}\w+", remains):
        card.append(f"Longer words stay, and need erasing separately: {_listed(longer)}.")
    checked = [one.name for one in draft.library.in_force for check in one.checks if holds(str(check.fields), text)]
    if checked:
        card.append(f"The checks of {_listed(checked)} will no longer match it.")
    title, summary = "Erase this text for good?", f"erased a text; {in_git}"
    return Proposal("erase", title, summary, [change], f"erase {digest(text)}", answers="erase", card=card)


def _in_gits_history(project: Project, text: str, labels: list[str]) -> str:
    """A clause on the commits, on any branch, whose lessons or other documents hold the text."""
    spellings = {text, text.lower(), text.upper(), text.title()}  # git folds only ASCII's case
    spellings.update([json.dumps(spelling)[1:-1] for spelling in spellings])
    pattern = "|".join("[^[:alnum:]]*".join(re.findall(r"\w+", spelling)) for spelling in sorted(spellings))
    written = [f":(literal){label}" for label in labels if history.is_committed(label) and LEARNINGS not in label]
    search = ["-i", f"-G{pattern}", "--", f"*{LEARNINGS}/*", "*.md", *written]
    log = ["log", "--all", "--reflog", "--format=%h", "--no-patch"]
    try:
        if commits := git.git_text(project.root, *log, *search, seconds=_GIT_SECONDS).split():
            return f"git's history still holds it, in {counted(len(commits), 'commit')} ({_listed(commits)})"
        if git.run_git(project.root, "diff", "--cached", "--name-only", *search):
            return "it is staged for the next commit, so run `git add` again first"
    except git.NoRepository:
        return "there is no git history here"
    except git.GitError:
        return "git's history could not be searched, and keeps whatever was committed"
    return "git's history has no lesson or document with it"


def _other_files(plan: Plan, text: str) -> list[str]:
    """The user's files that will still hold the text."""
    project = plan.project
    found = git.ask_git(project.root, "grep", "--untracked", "-z", "-l", "-I", "-i", "-F", "-e", text, worst_status=1)
    planned_texts = {file.label: file.after or "" for file in plan.files}
    labels = [label for label in os.fsdecode(found or b"").split("\0") if label and not history.is_history(label)]
    return [label for label in labels if holds(planned_texts.get(label, project.text_if_readable(label)), text)]


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def repair(draft: Draft) -> Proposal:
    """Converts one file to UTF-8 if any needs it, and otherwise mends what a merge left."""
    project = draft.project
    labels = [*deny_lists(project), *homes.lesson_files(project), rules.RULES_FILE, *rules.MEMORY_FILES, "AGENTS.md"]
    if draft.has("target"):
        labels = [draft.target("target")]
    for label in labels:
        try:
            data = project.read(label) or b""
        except Outside:
            continue
        if not TextFile(data).is_unicode:
            return _conversion(draft, label, data)
    if draft.has("target") or draft.has("encoding"):
        raise Problem("target: there is no such file in an older encoding, so nothing to convert")
    return _after_a_merge(draft.library)


def _conversion(draft: Draft, label: str, data: bytes) -> Proposal:
    name = draft.project.display(label)
    if b"\0" in data:
        raise Problem(f"target: {name} is not text; name a text file")
    code_page = draft.exact("encoding", 30, required=False) or next(iter(likely_code_pages(data)), "")
    if not code_page:
        raise Problem(f"encoding: that of {name} cannot be told; give it, such as cp1251, or save the file as UTF-8")
    return Proposal(
        kind="repair",
        title="Convert this file to UTF-8?",
        summary=f"converted {name}",
        changes=[Convert(label, code_page, fingerprint(data))],
        subject=f"convert {label}",
        notes=["Save only if this text reads right. If it does not, say which language it is in."],
        hints={"hint": _IF_GARBLED},
    )


def _after_a_merge(library: Library) -> Proposal:
    mender = _Mender(library)
    live = [lesson for lesson in mender.lessons if lesson.live]
    arrived = _arrived(library.project, live)
    if not mender.changes:
        problem = "kind: there are no conflict markers, duplicate ids, stray rules or lost counts, so nothing to repair"
        if arrived:
            names = ", ".join(lesson.name for lesson in arrived[:_MAX_ARRIVED])
            problem += f"; the merge brought {names}, so read them against the rest in `oncetold list`"
        raise Problem(problem)
    proposal = Proposal("repair", "Repair the lesson files?", "repaired after a merge", mender.changes, "repair")
    proposal.lessons = [lesson.entry.identity for lesson in [*mender.new_ids, *mender.undercounted]]
    proposal.notes = mender.notes
    if arrived is None:  # as after a rebase; the newest lessons are the likeliest
        arrived = sorted(live, key=lambda lesson: lesson.entry.value("Logged"))[-_MAX_ARRIVED:]
    if arrived and len(live) > 1:
        proposal.hints = _comparison(arrived, live, mender.new_ids)
        recent = counted(len(arrived), "recent lesson")
        proposal.notes.append(f"{recent} may contradict others; the agent compares them next.")
    return proposal


def _arrived(project: Project, lessons: list[Lesson]) -> list[Lesson] | None:
    """The lessons that the merge brought or reworded. None if git knows of no merge."""
    shared = [lesson for lesson in lessons if history.is_committed(lesson.label)]
    texts = git.before_the_merge(project, list(dict.fromkeys(lesson.label for lesson in shared)))
    if texts is None:
        return None
    ours = {(old.entry.identity, old.summary) for label, text in texts.items() for old in lessons_in(text, label)}
    return [lesson for lesson in shared if (lesson.entry.identity, lesson.summary) not in ours]


def _comparison(arrived: list[Lesson], lessons: list[Lesson], new_ids: dict[Lesson, str]) -> Row:
    """Lessons for the agent to compare. Opposites may share no word, so a few are all listed."""

    def row(lesson: Lesson) -> Row:
        return {"id": new_ids.get(lesson, lesson.name), "summary": one_line(lesson.summary, 200)}

    rows, listed = [], set(arrived[:_MAX_ARRIVED])
    for new in arrived[:_MAX_ARRIVED]:
        weights = {other: sum(map(specificity, new.topic & other.topic)) for other in lessons if other is not new}
        near = sorted(filter(weights.get, weights), key=weights.__getitem__, reverse=True)[:_MAX_NEAR]
        rows.append({**row(new), "near": list(map(row, near))})
        listed.update(near)
    hints: Row = {"arrived": rows, "hint": _HOW_TO_COMPARE}
    if len(arrived) > _MAX_ARRIVED:
        hints["more_arrived"] = [row(lesson)["id"] for lesson in arrived[_MAX_ARRIVED:][:500]]
    if len(lessons) <= _FEW_ENOUGH_TO_READ:
        hints["others"] = [row(lesson) for lesson in lessons if lesson not in listed]
    return hints


class _Mender:
    """Works out the `changes` to conflicts, duplicate ids, rules, shared blocks and counts."""

    def __init__(self, library: Library) -> None:
        self._library, self._project, self._book = library, library.project, rules.Rulebook(library)
        self.lessons = [lesson for lesson in library.lessons if not lesson.label.startswith(MAIN)]
        copies = {
            second
            for twins in sharing_an_id(self.lessons)
            for first, second in combinations(twins, 2)
            if first.label == second.label and merging.are_copies(first.entry, second.entry)
        }
        self.lessons = [lesson for lesson in self.lessons if lesson not in copies]
        self.undercounted = [lesson for lesson in self.lessons if lesson.count != (lesson.entry.count or 1)]
        self.new_ids: dict[Lesson, str] = {}
        self.notes: list[str] = []
        self._found: dict[str, str] = {}  # each file as it is
        self._texts: dict[str, str] = {}  # and as it is mended so far
        self._settle_conflicts()
        self._renumber()
        removals = self._mend_rules()
        self._rebuild_blocks()
        self.changes = [*self._text_changes(), *self._count_changes(), *removals]

    def _settle_conflicts(self) -> None:
        project = self._project
        for label in dict.fromkeys(lesson.label for lesson in self.lessons):
            text = self._found[label] = project.read_text(label)
            if merging.is_tangled(text):
                cure = "run `git merge --abort`, repair the branch that committed a conflict, and merge again"
                raise Problem(f"{label} has conflicts that cut across each other; {cure}, or settle them by hand")
            self._texts[label] = merging.resolved(text)
        logs = [history.PROJECT_FILE, TARGETS_FILE, f"{LEARNINGS}/INDEX.md"]
        for loop in files.names_if_readable(project.path(f"{LEARNINGS}/loops")):
            logs += [f"{LEARNINGS}/loops/{loop}/{name}" for name in ("signals.jsonl", "corrections.md")]
        for label in logs:  # their lines do not depend on each other, so all of them are kept
            text = self._found[label] = project.read_text(label)
            self._texts[label] = merging.union(text) if merging.sides(text) else text
        for label in targets_of(project):
            text = self._found[label] = project.read_text(label)
            try:
                self._texts[label] = rules.with_both_sides_rules(block.tidied(text))
            except Stale as error:
                raise Problem(f"{label}: {error}, then propose the repair again") from error
        with_rules = {rules.RULES_FILE}
        for lesson in self.lessons:  # only the history names a private file
            with_rules.update(lesson.entry.values("Promoted-To"), self._book.targets_of(lesson))
        for label in sorted(with_rules - self._found.keys()):
            text = self._found[label] = rules.text_or_nothing(project, label)
            self._texts[label] = rules.with_both_sides_rules(text)

    def _renumber(self) -> None:
        """The first holder keeps an id, and its copies go. The others get new ones."""
        taken = " ".join(lesson.name for lesson in self.lessons)
        lines: dict[str, dict[int, str]] = defaultdict(dict)  # the new ones, by file and number
        for twins in sharing_an_id(self.lessons):
            for lesson in twins[1:]:
                new = self.new_ids[lesson] = merging.new_id(_stem_for(lesson), lesson.entry.text, taken)
                taken += f" {new}"
                self.notes.append(f"{lesson.name} is now {new}: {one_line(lesson.summary, 80)}")
                referrers = [other for other in self.lessons if self._means(other, lesson, twins)]
                mentions = [(other.label, line) for other in referrers for line in other.entry.lines[1:]]
                for label, line in [(lesson.label, lesson.entry.heading), *mentions]:
                    lines[label][line.number] = renamed(lines[label].get(line.number, line.text), lesson.name, new)
        for label in {lesson.label for lesson in self.lessons}:
            self._texts[label] = merging.without_copies(with_lines(self._texts[label], lines[label]))

    def _means(self, referrer: Lesson, lesson: Lesson, twins: list[Lesson]) -> bool:
        """Whether a mention of a duplicate id means this lesson, by history, side or order."""
        if referrer in twins or not any(lesson.name in line.text for line in referrer.entry.lines):
            return False
        linked = {name for row in self._library.history.about(referrer.entry.identity) for name in row["lessons"]}
        meant = [twin for twin in twins if twin.entry.identity in linked]
        if len(meant) != 1:
            sides = self._sides_with(referrer, lesson.name)
            meant = [twin for twin in twins if sides != {0, 1} and self._sides_with(twin) == sides]
        if len(meant) != 1:
            meant = [twin for twin in twins if self.lessons.index(twin) < self.lessons.index(referrer)] or twins[:1]
        return meant[-1] is lesson

    def _sides_with(self, lesson: Lesson, words: str = "") -> set[int]:
        """The sides of its file's conflicts on which the lesson stands, with these words in it."""
        text = self._found[lesson.label]
        return {
            number
            for number, side in enumerate(merging.sides(text) or (text, text))
            for entry in parse_entries(side)
            if (entry.identity, entry.summary) == (lesson.entry.identity, lesson.entry.summary) and words in entry.text
        }

    def _mend_rules(self) -> list[Change]:
        """Gives each rule its lesson's id. Returns the removals of archived lessons' rules."""
        removals: list[Change] = []
        for lesson in self.lessons:
            for label, line in self._book.rules_of(lesson):
                if lesson.entry.status == "archived":
                    removals.append(RemoveRule(label, line))
                else:
                    marked = rules.with_mark(line, self.new_ids.get(lesson, lesson.name))
                    self._texts[label] = self._texts[label].replace(line, marked)
        return removals

    def _rebuild_blocks(self) -> None:
        """A line that was written by hand goes, and the dialog gets a note on it."""
        sharing = Sharing(self._project, self._texts)
        for target in targets_of(self._project):
            if not sharing.is_in_step(target):
                text = self._texts[target]
                self.notes += [f"{target} loses {described(item)}" for item in sharing.strangers(block.items_in(text))]
                self._texts[target] = block.with_block(text or None, sharing.wanted(target))

    def _text_changes(self) -> list[Change]:
        changes = []
        for label, old in self._found.items():
            if self._texts[label] != old:
                exists = self._project.read(label) is not None
                changes.append(change_between(label, old if exists else None, self._texts[label]))
        return changes

    def _count_changes(self) -> list[Change]:
        wanted = {(lesson.label, lesson.entry.identity) for lesson in self.undercounted}
        return [
            Count(label, pointer_to(entry), 0, "")
            for label in sorted({label for label, _ in wanted})
            for entry in parse_entries(self._texts[label])
            if (label, entry.identity) in wanted
        ]


def _stem_for(lesson: Lesson) -> str:
    """What a new id keeps of one that clashes: its prefix and its day."""
    if stem := re.match(r"[A-Z]+-\d{8}(?=-)", lesson.name):
        return stem[0]
    day = lesson.entry.date("Logged") or dates.today()
    return f"{PREFIXES[lesson.type]}-{day.replace('-', '')}"
