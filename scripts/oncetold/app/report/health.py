"""What is wrong with the stores, each with its cure."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from oncetold.app.install.doctor import Finding
from oncetold.core import files, git, jsondata, places
from oncetold.core.errors import Problem, explain
from oncetold.core.jsondata import Row, rows, string
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.settings import Settings
from oncetold.core.text import counted, one_line
from oncetold.lessons import history, homes, merging, promotion, sharing
from oncetold.lessons.history import is_committed
from oncetold.lessons.indexing import check_problems
from oncetold.lessons.library import Library, sharing_an_id
from oncetold.lessons.rule_files import RULES_FILE, Rulebook
from oncetold.loops.store import loops_of
from oncetold.loops.verdicts import VerdictLog
from oncetold.masking.levels import mask_credentials
from oncetold.proposals import journal
from oncetold.proposals.queue import Queue
from oncetold.scanning.signals import SignalLog

_CURE = (
    f"move the line to {LEARNINGS}/{history.PRIVATE_FILE}, which git ignores, and erase it from any commit that has it"
)

_REPAIR = 'propose a repair: ask your agent, or run `echo \'{"kind": "repair"}\' | oncetold propose`'


def leaked_rows(project: Project) -> list[str]:
    """Says where each is, and none of its words."""
    lines = (project.read(history.PROJECT_FILE) or b"").splitlines()
    numbered = [(number, row) for number, line in enumerate(lines, 1) for row in jsondata.parse_lines(line)[0]]
    if not numbered or git.ignored(project, [history.PROJECT_FILE]):
        return []
    private = history.private_among(project, [label for _, row in numbered for label in _files_of(row)])
    faults = []
    for number, row in numbered:
        labels = private.intersection(_files_of(row))
        was_in_private_folder = row.get("kind") == "edit" and row.get("changes") == []
        if labels or was_in_private_folder:
            fault = f"{history.PROJECT_FILE}:{number} holds text of a git-ignored or personal file; {_CURE}"
            if row.get("kind") == "lesson" and any(change.get("name") == "Archived" for change in rows(row["changes"])):
                fault += ". The Archived line of the lesson that it replaced may quote it too"
            faults.append(fault)
    return faults


def _files_of(row: Row) -> list[str]:
    """The default rules file only repeats committed lessons, and many projects ignore its folder."""
    labels = [string(change.get("path")) for change in rows(row.get("changes"))]
    return [label for label in labels if label and label != RULES_FILE]


def committed_faults(library: Library) -> list[str]:
    """What must not be merged. It looks at this checkout alone, so that it gives the same answer on any machine."""
    project, faults = library.project, list(library.problems)
    loop_files = [name for loop in loops_of(project) for name in (loop.page, loop.corrections_file, loop.verdicts_file)]
    for label in filter(is_committed, [*homes.lesson_files(project), history.PROJECT_FILE, *loop_files]):
        try:
            faults += _faults_in(label, project.read_text(label))
        except (Problem, OSError) as error:
            faults.append(explain(error))
    with suppress(Problem, OSError):  # named above
        faults += leaked_rows(project)
    faults += [slip for label, slip in library.slips if is_committed(label)]
    for group in sharing_an_id([lesson for lesson in library.lessons if is_committed(lesson.label)]):
        where = " and ".join(lesson.place for lesson in group)
        faults.append(f"duplicate id {group[0].name.upper()} at {where}; {_REPAIR}")
    astray = [(lesson, label) for lesson, label, _ in Rulebook(library).astray() if is_committed(lesson.label)]
    faults += [f"the rule of {lesson.name} in {label} is out of step with it; {_REPAIR}" for lesson, label in astray]
    faults += check_problems([lesson for lesson in library.in_force if is_committed(lesson.label)])
    faults += sharing.faults(project)
    return list(dict.fromkeys(faults))


def _faults_in(label: str, text: str) -> Iterator[str]:
    if merging.sides(text):
        yield f"{label} has conflict markers; {_REPAIR}"
    for number, line in enumerate(text.splitlines(), 1):
        words = _words_in(line) if label.endswith(".jsonl") else line
        if mask_credentials(words) != words:
            yield f"{label}:{number} seems to hold a secret; revoke it, then erase it from the file and from git"


def _words_in(line: str) -> str:
    """What people wrote in a log's row, without the ids, which look like keys."""
    try:
        row = dict(json.loads(line))
        parts = [row, *map(dict, row.get("changes", []))]
    except (ValueError, TypeError, RecursionError):
        return line
    names = ("summary", "quote", "assertion", "correction", "text", "line", "before", "after", "lead", "trail")
    return "\n".join(str(part[name]) for part in parts for name in names if part.get(name))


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


def _unknown_statuses(library: Library) -> list[str]:
    known = {status for statuses in promotion.STATUSES.values() for status in statuses}
    odd = [lesson for lesson in library.lessons if lesson.entry.status and lesson.entry.status not in known]
    if not odd:
        return []
    first = f'{odd[0].name} has the status "{one_line(odd[0].entry.status or "", 40)}"'
    return [f"{first}, so it does not load ({len(odd)} in all); write `active`, or see `oncetold adopt`."]


def stores(project: Project) -> Iterator[Finding]:
    unfinished = _unfinished_changes(project)
    library, log, queue, settings = (
        Library(project, partial=True),
        SignalLog(project),
        Queue(project),
        Settings(project),
    )
    yield True, f"Project lessons: {project.path(LEARNINGS)} ({sum(not x.personal for x in library.in_force)} in use)"
    yield True, f"Personal lessons: {places.config('learnings')} ({sum(x.personal for x in library.in_force)} in use)"
    yield True, f"Run records: {places.config('loops')}"
    waiting = f"{counted(len(log.open()), 'signal')}, {counted(len(queue.all()), 'proposal')}"
    yield True, f"Local state: {project.state} ({waiting})"
    faults = [*committed_faults(library), *settings.problems, *queue.damaged, *unfinished]
    faults += [slip for _, slip in library.slips if slip not in faults]
    faults += _unknown_statuses(library)
    faults += [problem for problem in check_problems(library.in_force) if problem not in faults]
    faults += [f"Ignored {setting}; remove it." for setting in settings.ignored]
    if log.damaged:
        faults.append(f"{log.path} has {counted(len(log.damaged), 'damaged line')}; the next session sets them aside.")
    if not library.problems and library.history.damaged:
        faults.append(f"{history.FILE} has {counted(library.history.damaged, 'damaged line')}; restore it from git.")
    for loop in loops_of(project):
        with suppress(Problem, OSError):  # a log that cannot be read is among the committed faults
            faults += VerdictLog(loop).damage
        if not loop.is_wired():
            cure = f"propose the loop again, or have it run `oncetold recall --process {loop.name}`"
            faults.append(f"Loop {loop.name} is unwired: {loop.fact('load_in')} has lost its load step; {cure}.")
    yield from ((False, fault) for fault in faults)
