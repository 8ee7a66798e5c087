"""Takes things back: `undo` reverses an accepted change, and `erase` removes words for good."""

from __future__ import annotations

import json
import os
import re

from oncetold.core import git
from oncetold.core.errors import Problem, Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.text import counted, one_line
from oncetold.lessons.history import is_committed, is_history, is_in_private_folder
from oncetold.proposals.bookkeeping import planned
from oncetold.proposals.changes import LOCAL
from oncetold.proposals.drafts import Draft
from oncetold.proposals.erasing import ERASED, Erase, erased, holds
from oncetold.proposals.plan import Plan
from oncetold.proposals.proposal import Proposal, change_from

_MAX_TEXT = 2000
_GIT_SECONDS = 15
_NAMED = 4  # files, lessons or commits in one line


def undo(draft: Draft) -> Proposal:
    row = _chosen(draft, draft.keep("change", draft.unmasked("change", required=False).strip()))
    if row["id"] in draft.library.history.undone:
        raise Problem(f"change: {row['id']} has been undone already")
    if row["kind"] == "erase":
        raise Problem(f"change: {row['id']} erased a text, which cannot be undone; name another change")
    if _is_another_projects(draft, row):
        raise Problem(f"change: {row['id']} was made in {row['root']}; undo it there")
    changes = [inverse for stored in reversed(row["changes"]) if (inverse := change_from(stored).inverse())]
    if not changes:
        raise Problem(f"change: {row['id']} left nothing to take back")
    try:
        planned(draft.project, changes)
    except Stale as error:
        raise Problem(f"change: {row['id']} cannot be undone ({error}); undo the later changes first") from error
    title, summary = f"Undo this change? {row['summary']}", f"took back {row['id']}, {row['summary']}"
    return Proposal("undo", title, summary, changes, f"undo {row['id']}", lessons=row["lessons"], undoes=row["id"])


def _chosen(draft: Draft, name: str) -> Row:
    """By its id; else the latest change that still stands, to the named lesson or to anything."""
    history = draft.library.history
    if name.startswith(("h-", "p-")):
        return history.find(name)
    rows = history.about(draft.lesson_called("change", name).entry.identity) if name else history.rows
    standing = [row for row in rows if row["id"] not in history.undone and row["kind"] != "undo"]
    standing = [row for row in standing if not _is_another_projects(draft, row)]
    if not standing:
        raise Problem("change: there is no accepted change to undo; `oncetold list --history` lists them")
    return standing[-1]


def _is_another_projects(draft: Draft, row: Row) -> bool:
    """A project that has been renamed is no longer there."""
    root = string(row.get("root"))
    return root != draft.project.main and os.path.isdir(root)


def erase(draft: Draft) -> Proposal:
    text = draft.keep("text", one_line(draft.unmasked("text", _MAX_TEXT)))  # masked, it would match nothing
    if sum(map(str.isalnum, text)) < 2:
        raise Problem("text: too short to be told from other words; give a whole word or more")
    project, change = draft.project, Erase(LOCAL, text)
    plan = planned(project, [change])
    labels = [file.label for file in plan.files]
    in_git = _in_gits_history(project, text, labels)
    opening = f'No lesson or rule holds "{one_line(text, 200)}" now.'
    if shown := [project.display(label) for label in labels if not (is_history(label) or is_in_private_folder(label))]:
        opening = f'"{one_line(text, 200)}" becomes "{ERASED}" in {_listed(shown)}.'
    card = [
        f"{opening} It goes on your private deny-list.",
        f"No commit is rewritten: {in_git}. Your agent's transcripts and other checkouts are not changed.",
    ]
    if others := _other_files(plan, text):
        card.append(f"Not changed, since oncetold did not write it there: {_listed(others)}.")
    remains = erased("\n".join(lesson.entry.text for lesson in draft.library.lessons), text)
    if longer := re.findall(rf"(?i)\b{re.escape(text)}\w+", remains):
        card.append(f"Longer words stay, and need erasing separately: {_listed(longer)}.")
    if checked := [
        one.name for one in draft.library.in_force for check in one.checks if holds(str(check.fields), text)
    ]:
        card.append(f"The checks of {_listed(checked)} will no longer match it.")
    title, summary = "Erase this text for good?", f"erased a text; {in_git}"
    return Proposal("erase", title, summary, [change], f"erase {digest(text)}", answers="erase", card=card)


def _in_gits_history(project: Project, text: str, labels: list[str]) -> str:
    """Of lessons, their history and other documents, on every branch."""
    spellings = {text, text.lower(), text.upper(), text.title()}  # git folds the case of ASCII letters alone
    spellings.update([json.dumps(spelling)[1:-1] for spelling in spellings])
    pattern = "|".join("[^[:alnum:]]*".join(re.findall(r"\w+", spelling)) for spelling in sorted(spellings))
    written = [f":(literal){label}" for label in labels if is_committed(label) and LEARNINGS not in label]
    search = ["-i", f"-G{pattern}", "--", f"*{LEARNINGS}/*", "*.md", *written]
    log = ["log", "--all", "--reflog", "--format=%h", "--no-patch"]
    try:
        commits = git.run_git(project.root, *log, *search, seconds=_GIT_SECONDS).decode().split()
        is_staged = not commits and git.run_git(project.root, "diff", "--cached", "--name-only", *search)
    except git.NoRepository:
        return "there is no git history here"
    except git.GitError:
        return "git's history could not be searched, and keeps whatever was committed"
    if is_staged:
        return "it is staged for the next commit, so run `git add` again first"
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
