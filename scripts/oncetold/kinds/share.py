"""Starts or stops keeping the project's lessons in a file that agents read without the plugin."""

from __future__ import annotations

import os

from oncetold.base.errors import Problem
from oncetold.base.project import LEARNINGS, Project
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.text import Append, Delete, rewrite
from oncetold.gate.proposal import Proposal
from oncetold.kinds.draft import Draft
from oncetold.recall import instructions
from oncetold.recall.sharing import BUDGET, MAX_TARGETS, TARGETS_FILE, Sharing, can_be_a_target, is_ignored, targets_of
from oncetold.stores import privacy
from oncetold.stores.homes import FILES


def share(draft: Draft) -> Proposal:
    if _is_stop(draft):
        return _stop(draft)
    target = _new_target(draft)
    wanted = Sharing(draft.project).wanted(target)
    terms = f"Each change that you accept from now on updates it, within {BUDGET:,} characters."
    proposal = Proposal(
        kind="share",
        title=f"Share the project's lessons in {target}?",
        summary=f"lessons are shared in {target}",
        changes=[Append(TARGETS_FILE, f"{target}\n", once=True)],
        subject=f"share {target}",
        notes=_who_misses_it(draft.project, target),
    )
    proposal.card = ["Any agent that reads the file gets this block. Personal lessons stay out.", terms, *wanted]
    return proposal


def usual_target(project: Project) -> str:
    """Most agents read AGENTS.md. Claude Code does not where there is a CLAUDE.md, unless that imports it."""
    memory = [name for name in ("CLAUDE.md", ".claude/CLAUDE.md") if os.path.exists(project.path(name))]
    if memory and instructions.why_not_loaded(project, "AGENTS.md"):
        return memory[0]
    return "AGENTS.md"


def _is_stop(draft: Draft) -> bool:
    stop = draft.fields["stop"] if draft.has("stop") else False
    if not isinstance(stop, bool):
        raise Problem("stop: must be true or false")
    draft.cleaned["stop"] = stop
    return stop


def _new_target(draft: Draft) -> str:
    project = draft.project
    if not draft.has("target"):
        draft.fields["target"] = usual_target(project)
    target, listed = draft.target("target"), targets_of(project)
    if not can_be_a_target(target):
        raise Problem(f"target: {target} cannot hold them; name this project's AGENTS.md, CLAUDE.md or a rules file")
    if target in listed:
        raise Problem(f"target: the lessons are shared in {target} already; if they are out of step, propose a repair")
    if len(listed) >= MAX_TARGETS:
        raise Problem(f"target: the lessons are shared in {MAX_TARGETS} files, which is the limit; stop one first")
    if privacy.private_among(project, [target]):
        raise Problem(f"target: {target} is ignored or local, so no teammate would get it; name a committed file")
    if is_ignored(project, f"{LEARNINGS}/{FILES['learning']}"):
        raise Problem(
            f"kind: git ignores the lessons in {LEARNINGS}/, which keeps them private; stop ignoring it first"
        )
    text = project.read_text(target).strip()
    if text and len(text.split()) == 1 and os.path.isfile(os.path.join(os.path.dirname(project.path(target)), text)):
        raise Problem(f"target: {target} is a link that git checked out as text; name the file that it leads to")
    return target


def _who_misses_it(project: Project, target: str) -> list[str]:
    if why := instructions.why_not_loaded(project, target):
        return [f"Claude Code without the plugin would miss them: {why}."]
    is_new = not os.path.exists(project.path(target))
    if is_new and target in instructions.MEMORY_FILES and os.path.exists(project.path("AGENTS.md")):
        return [f"Once {target} exists, Claude Code no longer loads AGENTS.md."]
    return []


def _stop(draft: Draft) -> Proposal:
    listed = targets_of(draft.project)
    ending = [draft.target("target")] if draft.has("target") else listed
    if not ending or ending[0] not in listed:
        raise Problem(f"stop: the lessons are shared in {', '.join(listed) or 'no file'}, so there is nothing to stop")
    old = draft.project.read_text(TARGETS_FILE)
    change: Change = Delete(TARGETS_FILE, old)
    if ending != listed:
        kept = [line for line in old.splitlines(keepends=True) if line.strip() not in ending]
        change = rewrite(TARGETS_FILE, old, "".join(kept))
    names = ", ".join(ending)
    title, summary = f"Stop sharing the lessons in {names}?", f"lessons are no longer shared in {names}"
    return Proposal("share", title, summary, [change], f"share {names}")
