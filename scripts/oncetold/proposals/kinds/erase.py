"""The draft that takes words back for good, and what it must tell the user it cannot reach."""

from __future__ import annotations

import json
import os
import re

from oncetold.core import git
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import counted, one_line
from oncetold.lessons.history import is_committed, is_history, is_in_private_folder
from oncetold.proposals.bookkeeping import planned
from oncetold.proposals.changes import LOCAL
from oncetold.proposals.drafts import Draft
from oncetold.proposals.erasing import ERASED, Erase, holds
from oncetold.proposals.plan import Plan
from oncetold.proposals.proposal import Proposal

_MAX_TEXT = 2000
_GIT_SECONDS = 15
_NAMED = 4  # files, lessons or commits in one line


def erase(draft: Draft) -> Proposal:
    text = draft.keep("text", one_line(draft.unmasked("text", _MAX_TEXT)))  # masked, it would match nothing
    if sum(map(str.isalnum, text)) < 2:
        raise Problem("text: too short to be told from other words; give a whole word or more")
    change = Erase(LOCAL, text)
    plan = planned(draft.project, [change])
    labels = [file.label for file in plan.files if not (is_history(file.label) or is_in_private_folder(file.label))]
    in_git = _in_gits_history(draft.project, text, [file.label for file in plan.files])
    proposal = Proposal("erase", "Erase this text for good?", f"erased a text; {in_git}", [change], "", answers="erase")
    proposal.subject = f"erase {digest(text)}"
    proposal.card = [
        f'"{one_line(text, 200)}" becomes "{ERASED}" in {_listed([*map(draft.project.display, labels)])}, '
        "and goes on your private deny-list.",
        f"No commit is rewritten: {in_git}. Your agent's transcripts and other checkouts are not changed.",
    ]
    if not labels:
        proposal.card[0] = f'No lesson or rule holds "{one_line(text, 200)}" now. It goes on your private deny-list.'
    if others := _other_files(plan, text):
        proposal.card.append(f"Not changed, since oncetold did not write it there: {_listed(others)}.")
    checked = [lesson for lesson in draft.library.in_force for check in lesson.checks if holds(str(check.fields), text)]
    if checked:
        proposal.card.append(f"The checks of {_listed([lesson.name for lesson in checked])} will no longer match it.")
    return proposal


def _in_gits_history(project: Project, text: str, labels: list[str]) -> str:
    """Of lessons, their history and other documents, on every branch."""
    spellings = {text, text.lower(), text.upper(), text.title()}  # git folds the case of ASCII letters alone
    spellings.update([json.dumps(spelling)[1:-1] for spelling in spellings])
    pattern = "|".join("[^[:alnum:]]*".join(re.findall(r"\w+", spelling)) for spelling in sorted(spellings))
    written = [f":(literal){label}" for label in labels if is_committed(label) and LEARNINGS not in label]
    paths = [f"*{LEARNINGS}/*", "*.md", *written]
    arguments = ["log", "--all", "--reflog", "--format=%h", "--no-patch", "-i", f"-G{pattern}", "--", *paths]
    try:
        commits = git.run_git(project.root, *arguments, seconds=_GIT_SECONDS).decode().split()
    except git.NoRepository:
        return "there is no git history here"
    except git.GitError:
        return "git's history could not be searched, and keeps whatever was committed"
    if not commits:
        return "git's history has no lesson or document with it"
    return f"git's history still holds it, in {counted(len(commits), 'commit')} ({_listed(commits)})"


def _other_files(plan: Plan, text: str) -> list[str]:
    project = plan.project
    found = git.ask_git(project.root, "grep", "--untracked", "-z", "-l", "-I", "-i", "-F", "-e", text, worst_status=1)
    planned_texts = {file.label: file.after or "" for file in plan.files}
    labels = [label for label in os.fsdecode(found or b"").split("\0") if label and not is_history(label)]
    return [label for label in labels if holds(planned_texts.get(label, project.text_if_readable(label)), text)]


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
