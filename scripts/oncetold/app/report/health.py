"""What `doctor` finds wrong with the stores, each with its cure."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from oncetold.core import files, git, jsondata, places
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import mapping, rows, string
from oncetold.core.markdown import Line, lines_of, unescape
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.settings import Settings
from oncetold.core.state import PRIVATE
from oncetold.core.text import counted, one_line
from oncetold.lessons import history, homes, merging, rules, sharing
from oncetold.lessons.block import blocks_in
from oncetold.lessons.faults import Fault, find_faults
from oncetold.lessons.history import is_committed
from oncetold.lessons.library import Library, sharing_an_id
from oncetold.lessons.renames import Tree
from oncetold.lessons.rules import RULES_FILE, Rulebook, instruction_files
from oncetold.loops.store import loops_of
from oncetold.loops.verdicts import VerdictLog
from oncetold.masking.levels import mask_credentials
from oncetold.masking.names import denied_names, mask_names
from oncetold.proposals import journal
from oncetold.proposals.queue import Queue
from oncetold.scanning.signals import SignalLog

Finding = tuple[bool, str]  # whether all is well, and the line that says what

_MOVE = f"move the line to {LEARNINGS}/{history.PRIVATE_FILE}, which git ignores, and erase it from any commit"
_REPAIR = 'propose a repair: ask your agent, or run `echo \'{"kind": "repair"}\' | oncetold propose`'
_ERASE = 'ask your agent to erase it, or give `oncetold propose` the draft {"kind": "erase", "text": "..."}'
_WITHOUT_GIT = "Without git, checks see tool calls alone, and not what a program that the agent runs writes to disk."
_WORDED_FIELD = re.compile("summary|quote|assertion|correction|text|line|before|after|lead|trail|words")


def stores(project: Project) -> Iterator[Finding]:
    unfinished = _unfinished_changes(project)  # first, since it may finish one
    library, log, queue = Library(project, partial=True), SignalLog(project), Queue(project)
    personal = sum(lesson.personal for lesson in library.in_force)
    waiting = f"{counted(len(log.open()), 'signal')}, {counted(len(queue.all()), 'proposal')}"
    yield True, f"Project lessons: {project.path(LEARNINGS)} ({len(library.in_force) - personal} in use)"
    yield True, f"Personal lessons: {places.config('learnings')} ({personal} in use)"
    yield True, f"Run records: {places.config('loops')}"
    yield True, f"Local state: {project.state} ({waiting})"
    if git.ask_git(project.root, "rev-parse", "--git-dir") is None:
        yield True, _WITHOUT_GIT
    if any(check.judge for lesson in library.in_force for check in lesson.checks):
        yield True, f"Checks with a question: {_who_answers(project)}."
    settings = Settings(project)
    faults = [fault.text for fault in _faults(library)]
    faults += [*queue.damaged, *unfinished, *settings.problems]
    faults += [f"Ignored {setting}; remove it." for setting in settings.ignored]
    if log.damaged:
        damage = counted(len(log.damaged), "damaged line")
        faults.append(f"{log.path} has {damage}; the next session sets them aside.")
    for fault in dict.fromkeys(faults):
        yield False, fault


def _who_answers(project: Project) -> str:
    if not Settings(project).reviewer:
        return "the agent answers them itself, since the setting `reviewer` is off"
    others = "in other clients, the agent answers them itself"
    last_time = files.read(places.reviewer_note())
    if os.environ.get(places.REVIEWER_VARIABLE) or last_time == b"running":
        return f"Claude Code asks a small model, on your account; {others}"
    if last_time:
        return "the agent answers them itself, since this Claude Code is older than 2.1.306 or may run no modules"
    return f"Claude Code 2.1.306 or newer will ask a small model, on your account; {others}"


def committed_faults(library: Library) -> list[str]:
    """What must not be merged. It looks at this checkout alone, so that it gives the same answer on any machine."""
    faults = [fault.text for fault in _faults(library) if fault.fails_the_check and is_committed(fault.label)]
    return list(dict.fromkeys(faults))


def _faults(library: Library) -> Iterator[Fault]:
    project, book, loops = library.project, Rulebook(library), loops_of(library.project)
    stored = [*homes.lesson_files(project), *history.history_files(project)]
    stored += [label for loop in loops for label in loop.files]
    yield from find_faults(book, Tree(project))
    yield from _left_by_a_merge(book, stored)
    yield from _private_text(project, _written_lines(book, stored))
    if git.ask_git(project.root, "ls-files", "--cached", "--others", "--exclude-standard", "--", PRIVATE):
        cure = f"add it to .gitignore, and run `git rm -r --cached {PRIVATE}` if it is committed"
        yield Fault(LEARNINGS, f"Git does not ignore all of {PRIVATE}/; {cure}.", True)
    with suppress(Problem, OSError):  # named above
        yield from _leaked_rows(project)
    yield from (Fault(LEARNINGS, text, True) for text in sharing.faults(project))
    if not library.problems and library.history.damaged:
        damage = counted(library.history.damaged, "damaged line")
        yield Fault(LEARNINGS, f"{history.FILE} has {damage}; restore it from git.")
    for loop in loops:
        try:
            yield from (Fault(LEARNINGS, text, True) for text in loop.faults())
            yield from (Fault(LEARNINGS, text) for text in VerdictLog(loop).damage)
            if loop.is_unwired():
                cause = f"Loop {loop.name} is unwired: {loop.facts.load_in} has lost its load step"
                cure = f"propose the loop again, or have it run `oncetold recall --process {loop.name}`"
                yield Fault(LEARNINGS, f"{cause}; {cure}.")
        except (Problem, OSError) as error:
            yield Fault(loop.page, explain(error), True)


def _left_by_a_merge(book: Rulebook, stored: list[str]) -> Iterator[Fault]:
    library = book.library
    for label in filter(is_committed, stored):
        try:
            if merging.sides(library.project.read_text(label)):
                yield Fault(label, f"{label} has conflict markers; {_REPAIR}", True)
        except (Problem, OSError) as error:
            yield Fault(label, explain(error), True)
    for group in sharing_an_id([lesson for lesson in library.lessons if is_committed(lesson.label)]):
        where = " and ".join(lesson.place for lesson in group)
        yield Fault(group[0].label, f"duplicate id {group[0].name.upper()} at {where}; {_REPAIR}", True)
    for lesson, label, _ in book.astray():
        yield Fault(lesson.label, f"the rule of {lesson.name} in {label} is out of step with it; {_REPAIR}", True)


def _leaked_rows(project: Project) -> Iterator[Fault]:
    """Private rows in the committed history, where the first release wrote all. It quotes none of their words."""
    label, numbered = history.PROJECT_FILE, []
    for number, line in enumerate((project.read(label) or b"").splitlines(), 1):
        if row := jsondata.object_in(line):
            # The default rules file only repeats committed lessons, and many projects ignore its folder.
            paths = {string(change.get("path")) for change in rows(row.get("changes"))} - {"", RULES_FILE}
            numbered.append((number, row, paths))
    if not numbered or git.ignored(project, [label]):
        return
    private = history.private_among(project, [path for _, _, paths in numbered for path in paths])
    for number, row, paths in numbered:
        was_in_private_folder = row.get("kind") == "edit" and row.get("changes") == []
        if private & paths or was_in_private_folder:
            text = f"{label}:{number} holds text of a git-ignored or personal file; {_MOVE}"
            if row.get("kind") == "lesson" and "Archived" in [one.get("name") for one in rows(row["changes"])]:
                text += ". The Archived line of the lesson that it replaced may quote it too"
            yield Fault(label, text, True)


def _private_text(project: Project, written: dict[str, list[Line]]) -> Iterator[Fault]:
    """The deny-list is private, so this says where its words are and not which."""

    def changed_by(mask: Callable[[str], str], what: str, fails_the_check: bool) -> Iterator[Fault]:
        for label, lines in written.items():
            if numbers := ", ".join(str(line.number) for line in lines if mask(line.text) != line.text):
                yield Fault(label, f"{project.display(label)}:{one_line(numbers, 60)} {what}", fails_the_check)

    yield from changed_by(mask_credentials, f"seems to hold a secret; revoke it, then {_ERASE}", True)
    try:
        names = denied_names(project)
    except (Problem, OSError) as error:
        yield Fault(LEARNINGS, explain(error))
        return
    what = f"holds text that is on the deny-list; {_ERASE}"
    yield from changed_by(lambda text: mask_names(text, names), what, False)


def _written_lines(book: Rulebook, stored: list[str]) -> dict[str, list[Line]]:
    """By file, all that oncetold keeps: its own files, and its rules and shared block in the user's."""
    project, written = book.library.project, {}
    for label in stored:
        words_in = _words_in_row if label.endswith(".jsonl") else unescape
        with suppress(Problem, OSError):  # a fault of its own
            written[label] = [line._replace(text=words_in(line.text)) for line in lines_of(project.read_text(label))]
    targets = [label for lesson in book.library.lessons for label in book.targets_of(lesson)]
    shared = sharing.targets_in(book.text_of(sharing.TARGETS_FILE))
    for label in dict.fromkeys([*targets, *shared, *instruction_files(project)]):
        text, ours = book.text_of(label), written.setdefault(label, [])
        for item in rules.passages(text):
            if rules.marked_lines(rules.text_of(text, item)):
                ours += item
        with suppress(Problem):  # a broken block is a fault of its own
            ours += [line for block in blocks_in(text) for line in block]
    return written


def _words_in_row(line: str) -> str:
    """What people wrote in a log's row, without the ids, which look like keys."""
    row = jsondata.object_in(line)
    if row is None:
        return line
    parts = [row, *rows(row.get("changes"))]
    parts += [mapping(part.get("entry")) for part in parts]
    texts = [str(value) for part in parts for name, value in part.items() if value and _WORDED_FIELD.fullmatch(name)]
    return "\n".join(map(unescape, texts))


def _unfinished_changes(project: Project) -> list[str]:
    try:
        parked = journal.resume_parked(project)
    except (Problem, OSError) as error:
        return [explain(error)]
    faults = []
    for change in parked:
        names = ", ".join(project.label(step["path"]) for step in change["steps"])
        cure = "if they are in a stash, pop it and run this again; else answer it again with `oncetold review`"
        faults.append(f"Saving {change['proposal']} was interrupted, and its files have moved since ({names}); {cure}.")
    for home in homes.homes(project):
        with suppress(OSError):
            strays = [name for name in files.names_in(project.path(home)) if ".p-" in name and name.endswith(".tmp")]
            if strays and not os.path.exists(places.journal()):
                place = project.display(f"{home}/{strays[0]}")
                faults.append(f"{place} is left from an interrupted change; check `git status`, then delete it.")
    return faults
