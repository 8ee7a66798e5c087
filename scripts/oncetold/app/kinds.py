"""The kinds of draft, and the way from a draft to a staged proposal."""

from __future__ import annotations

from collections.abc import Callable

from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.loops import loop_kinds, run_kinds
from oncetold.proposals.bookkeeping import notes_on_counts
from oncetold.proposals.drafts import Draft, evidence_of, how_often
from oncetold.proposals.kinds import checks, edit, erase, lesson, promote, repair, revise
from oncetold.proposals.proposal import Proposal
from oncetold.proposals.queue import Queue

KINDS: dict[str, Callable[[Draft], Proposal]] = {
    "lesson": lesson.lesson,
    "recur": lesson.recur,
    "repeats": lesson.repeats,
    "promote": promote.promote,
    "guard": checks.guard,
    "allow": checks.allow,
    "extract": promote.extract,
    "revise": revise.revise,
    "archive": revise.archive,
    "adopt": revise.adopt,
    "repair": repair.repair,
    "share": promote.share,
    "undo": revise.undo,
    "erase": erase.erase,
    "edit": edit.edit,
    "loop": loop_kinds.loop,
    "correction": loop_kinds.correction,
    "run": run_kinds.run,
    "graduate": run_kinds.graduate,
}


def stage_draft(project: Project, fields: Row, replacing: str = "") -> Proposal:
    draft = Draft(project, fields)
    proposal = KINDS[draft.choice("kind", list(KINDS))](draft)
    if draft.has("quote") and not proposal.evidence.quote:  # any kind may cite the words that prompted it
        proposal.evidence = evidence_of(draft)[0]
    proposal.notes[:0] = [*draft.masking_notes(), *how_often(draft)]
    if proposal.lessons:
        proposal.notes += notes_on_counts(draft.library, proposal)
    draft.refuse_unread_fields()
    proposal.draft = draft.cleaned
    proposal.card += checks.example_lines(proposal)
    Queue(project).stage(proposal, replacing)
    return proposal
