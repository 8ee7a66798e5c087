"""What follows from a proposal's changes: the shared block, counts that catch up, and the history.

The queue, the dialog and the journal call in here, and know nothing else about lessons.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import replace

from oncetold.core import dates, git
from oncetold.core.errors import Problem, Stale, explain
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row, strings_in
from oncetold.core.project import LEARNINGS, MAIN, PERSONAL, Project
from oncetold.core.state import IGNORE_EVERYTHING, PRIVATE
from oncetold.core.text import counted
from oncetold.lessons import counters, faults, history, homes
from oncetold.lessons.entries import parse_entries
from oncetold.lessons.index import Index
from oncetold.lessons.library import Lesson, Library, marks_of
from oncetold.lessons.sharing import TARGETS_FILE, Sharing
from oncetold.lessons.tally import RepeatLog, Tally, carried_by, fields_of_a_count
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names, mask_names
from oncetold.masking.personal import details_in
from oncetold.proposals.changes import LOCAL, Append, Change, Replace, substituted
from oncetold.proposals.entry_changes import AddEntry, Count, pointer_to
from oncetold.proposals.plan import FilePlan, Plan, change_between
from oncetold.proposals.proposal import Evidence, Proposal

PARTLY_PRIVATE = "a change whose other part is private"
_ABOUT_A_LESSON = ("recur", "promote", "guard", "extract", "revise", "archive", "adopt")  # kinds
_MERGED_AS_A_UNION = (history.FILE, "INDEX.md", "signals.jsonl", "corrections.md")


def placed(project: Project, changes: list[Change]) -> list[Change]:
    """Sends a new lesson from a worktree to the main checkout, if git ignores its file."""
    new = [change.path for change in changes if isinstance(change, AddEntry) and history.is_committed(change.path)]
    moving: set[str] = set()
    if new and project.main != project.root:
        moving.update(git.ignored(project, new) or ())
        moving.update(change.path for change in changes if change.path.startswith(f"{PRIVATE}/"))
        moving.discard(LOCAL)
    result = []
    for change in changes:
        path = MAIN + change.path if change.path in moving else change.path
        if isinstance(change, AddEntry):
            path = homes.spellings(project, path)[0]
        result.append(replace(change, path=path))
    return result


def planned(project: Project, changes: list[Change]) -> Plan:
    """Plans the changes, and those that keep the shared blocks in step with them.

    The change to a block is never staged, so that proposals can be accepted in any order.
    """
    if any(history.is_committed(change.path) and not history.is_in_private_folder(change.path) for change in changes):
        faults.require_stores(project)
    plan = Plan(project, changes)
    texts = {file.label: file.after or "" for file in plan.files if history.is_committed(file.label)}
    sharing = Sharing(project, texts)
    try:
        were_shared, are_shared = sharing.before.targets, sharing.targets
    except (Problem, OSError) as error:
        plan.notes.append(f"The shared lessons are not updated: {explain(error)}")
        return plan
    for target in dict.fromkeys(were_shared + are_shared):
        starts_or_stops = (target in were_shared) != (target in are_shared)
        try:
            if starts_or_stops or target in texts or any(map(homes.is_lesson_file, texts)):
                _update_block(plan, target, sharing)
        except (Problem, OSError) as error:
            if starts_or_stops:  # otherwise the lesson matters more than the block
                raise Stale(f"{target}: {explain(error)}") from error
            plan.notes.append(f"The shared lessons in {target} are not updated: {explain(error)}")
    in_main = [file.label for file in plan.files if file.label.startswith(MAIN)]
    if any(map(homes.is_lesson_file, in_main)) and project.text_if_readable(MAIN + TARGETS_FILE):
        plan.notes.append("The shared lessons of the main checkout are not updated; ask for a repair there.")
    return plan


def _update_block(plan: Plan, target: str, sharing: Sharing) -> None:
    file = plan.file(target)
    new, notes = sharing.updated(target, file.after)
    if new != file.after:
        if file.data is not None and not os.access(file.path, os.W_OK):
            raise Problem("the file is read-only")
        plan.add(change_between(target, file.after, new))
        plan.notes += notes


def planned_for_saving(project: Project, proposal: Proposal) -> Plan:
    """Also writes noted repeats into their counts: first, to find each lesson before it changes."""
    counts = []
    if any(map(Tally(project, []).noted, proposal.lessons)):  # which saves reading the lessons
        counts = _counts_to_catch_up(Library(project), proposal)
    plan = planned(project, [*counts, *proposal.changes])
    saved = plan.context.history
    if proposal.kind == "recur" and any(is_counted(saved, one, proposal.evidence) for one in proposal.lessons):
        raise Stale("this occurrence has been counted already")
    if any(row.get("proposal") == proposal.id for row in saved.rows):
        raise Stale("it has been saved already")
    if proposal.undoes in saved.undone:
        raise Stale("that change has been undone already")
    return plan


def is_counted(saved: history.History, identity: str, evidence: Evidence) -> bool:
    return any(row.get("occurrence") == evidence.occurrence for row in saved.standing(identity))


def lagging_count(library: Library, lesson: Lesson, apart_from: list[str]) -> Count | None:
    """The change that writes the repeats which were noted on this machine into a lesson's count."""
    repeats = [repeat for repeat in library.tally.unwritten(lesson.entry.identity) if repeat.id not in apart_from]
    if not repeats or lesson.entry.status == "archived" or lesson.label in library.conflicted:
        return None
    ids, times = [repeat.id for repeat in repeats], [repeat.at for repeat in repeats]
    pointer = {**pointer_to(lesson.entry), **fields_of_a_count(library.project, ids, times)}
    return Count(lesson.label, pointer, len(repeats), max(lesson.entry.date("Last-Seen"), max(times)[:10]))


def _counts_to_catch_up(library: Library, proposal: Proposal) -> list[Count]:
    if proposal.kind not in _ABOUT_A_LESSON:
        return []
    own = list(repeats_written(proposal.changes))
    counts = []
    for identity in filter(library.tally.unwritten, proposal.lessons):
        lessons = [lesson for lesson in library.lessons if lesson.entry.identity == identity]
        if len(lessons) == 1 and (count := lagging_count(library, lessons[0], apart_from=own)):
            counts.append(count)
    return counts


def notes_on_counts(library: Library, proposal: Proposal) -> list[str]:
    lagging = _counts_to_catch_up(library, proposal)
    notes = [
        f"The count of {count.entry['id']} also goes up, for {counted(count.step, 'repeat')} noted on this machine."
        for count in lagging
    ]
    if any(isinstance(change, Count) and "sessions" in change.entry for change in [*lagging, *proposal.changes]):
        notes.append("The history also gets each repeat's day, and your number of sessions in each recent week.")
    return notes


def repeats_written(changes: list[Change]) -> dict[str, bool]:
    """By a repeat's id, whether the changes put it into a count or take it out."""
    counts = [change for change in changes if isinstance(change, Count)]
    return {repeat: count.step > 0 for count in counts for repeat in carried_by(count.entry)}


def new_marks(file: FilePlan) -> set[str]:
    """The fingerprints of the words and checks that a lesson file gains."""
    if not homes.is_lesson_file(file.label):
        return set()
    before, after = ({entry.text: entry for entry in parse_entries(text or "")} for text in (file.before, file.after))
    came = {mark for text in after.keys() - before for mark in marks_of(after[text])}
    went = {mark for text in before.keys() - after for mark in marks_of(before[text])}
    return came - went


def settle(project: Project, marks: list[str], repeats: dict[str, bool]) -> None:
    """Notes on this machine that the new words are its own, and which repeats are counted."""
    counters.acknowledge(project, marks)
    for repeat, is_written in repeats.items():
        RepeatLog(project).mark(repeat, is_written)


def flags_raised(project: Project, proposal: Proposal) -> list[str]:
    """What the agent is told of the flags of a lesson that was just saved or counted."""
    identities = {"recur": proposal.lessons, "lesson": proposal.lessons[:1]}.get(proposal.kind)
    with suppress(Problem, OSError):  # advice is not worth an error
        if identities:
            index = Index(project)  # the next hook would have to rebuild it anyway
            return [hint for identity in identities for hint in index.hints.get(identity, [])]
    return []


class Record:
    """A proposal's row of history: the `whole`, and any `shared` part that may be committed."""

    def __init__(self, plan: Plan, proposal: Proposal) -> None:
        self._plan = plan
        changes, evidence = plan.changes, proposal.evidence
        if proposal.kind == "lesson":  # its private note holds real names
            changes = [change for change in changes if not history.is_in_private_folder(change.path)]
        self._homes = [history.home_for(change.path) for change in changes or plan.changes]
        if proposal.kind == "erase":  # the request for it is likely to hold the text too
            changes, evidence = [], Evidence()
        now = dates.stamp()
        optional = {
            "quote": evidence.quote,
            "occurrence": evidence.occurrence,
            "link": proposal.link,
            "undoes": proposal.undoes,
            "nth": sum(row["at"] == now for row in plan.context.history.rows),
        }
        self.whole: Row = {
            "format": history.FORMAT,
            "id": random_id("h"),
            "at": now,
            "kind": proposal.kind,
            "summary": substituted(proposal.summary, plan.names),
            "proposal": proposal.id,
            "lessons": proposal.lessons,
            **{name: value for name, value in optional.items() if value},
            "captured": evidence.captured,
            "changes": [change.to_row() for change in changes],
        }
        self.shared = self._shared_part(changes)

    def _shared_part(self, changes: list[Change]) -> Row:
        project, labels = self._plan.project, [change.path for change in changes]
        lesson_homes = {history.home_for(label) for label in labels if homes.is_lesson_file(label)}
        if self._homes[0] == PERSONAL and lesson_homes <= {PERSONAL}:
            return {}
        private = history.private_among(project, labels)
        with suppress(Problem):  # a list that cannot be read must not hold up its own repair
            if names := denied_names(project):
                private.update(change.path for change in changes if _holds_a_name(change, names))
        if self.whole["kind"] in ("edit", "undo"):
            private.update(change.path for change in changes if _holds_an_unshared_address(project, change))
        shared = [change for change in changes if change.path not in private]
        if not shared:
            return {}
        part = dict(self.whole)
        if private or len(part["lessons"]) > 1:
            part["lessons"] = _shared_identities(project, part["lessons"], shared)
        if private:
            part.update(summary=PARTLY_PRIVATE, changes=[change.to_row() for change in shared])
            for name in ("quote", "link", "occurrence"):
                part.pop(name, None)
        return part

    def add_to_plan(self) -> None:
        """The row is the last step, which is how the journal knows that the change is complete."""
        plan = self._plan
        home = next((home for home in self._homes if home != PERSONAL), PERSONAL)
        if PERSONAL in self._homes:
            if home != PERSONAL:  # every project reads the personal history; only this one can undo it
                self.whole["root"] = plan.project.main
            plan.add(Append(f"{PERSONAL}/{history.FILE}", _line(self.whole)))
        elif self.shared != self.whole:
            plan.add(Append(f"{home}/private/.gitignore", IGNORE_EVERYTHING, once=True))
            plan.add(Append(f"{home}/{history.PRIVATE_FILE}", _line(self.whole)))
        if self.shared:
            plan.add(Append(f"{home}/.gitignore", "private/\n", once=True))
            for name in _MERGED_AS_A_UNION:
                plan.add(Append(f"{home}/.gitattributes", f"{name} merge=union\n", once=True))
            plan.add(Append(history.shared_file_for(plan.project, home, self.shared), _line(self.shared)))


def _holds_a_name(change: Change, names: list[str]) -> bool:
    """A change keeps the words that it replaces, which may be older than the deny-list."""
    text = "\n".join(strings_in({**change.to_row(), "op": "", "path": ""}))
    return mask_names(text, names) != text


def _holds_an_unshared_address(project: Project, change: Change) -> bool:
    """An edit may keep an address that its file holds, though git has never seen it."""
    if not isinstance(change, Replace) or f"{LEARNINGS}/" in change.path:
        return False
    text = "\n".join([change.lead, change.before, change.after, change.trail])
    details = details_in(text)
    return bool(details) and mask(text, known=git.lines_holding(project, details)) != text


def _shared_identities(project: Project, identities: list[str], shared: list[Change]) -> list[str]:
    """Those that a committed row may name. An identity holds a key, which may be private."""
    lessons = [lesson for lesson in Library(project, partial=True).lessons if lesson.entry.identity in identities]
    private = history.private_among(project, [lesson.label for lesson in lessons])
    public = {lesson.entry.identity for lesson in lessons if lesson.label not in private}
    for change in shared:
        if isinstance(change, AddEntry):
            public.update(entry.identity for entry in parse_entries(change.text))
    return [identity for identity in identities if identity in public]


def _line(row: Row) -> str:
    line = json.dumps(row)
    for char in "<=>":  # a repair quotes conflict markers, which a search for real ones must not find
        line = line.replace(char * 7, f"\\u{ord(char):04x}" * 7)
    return line + "\n"
