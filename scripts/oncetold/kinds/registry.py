"""From a draft to a staged proposal."""

from __future__ import annotations

from collections.abc import Callable

from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.gate.catch_up import notes_on_counts
from oncetold.gate.proposal import Proposal
from oncetold.gate.queue import Queue
from oncetold.kinds import correction, edit, guard, lesson, loop, promote, repair, repeats, revise, run, share, undo
from oncetold.kinds.draft import Draft
from oncetold.kinds.evidence import evidence_of, how_often

KINDS: dict[str, Callable[[Draft], Proposal]] = {
    "lesson": lesson.lesson,
    "recur": lesson.recur,
    "repeats": repeats.repeats,
    "promote": promote.promote,
    "guard": guard.guard,
    "extract": promote.extract,
    "revise": revise.revise,
    "archive": revise.archive,
    "adopt": revise.adopt,
    "repair": repair.repair,
    "share": share.share,
    "undo": undo.undo,
    "edit": edit.edit,
    "loop": loop.loop,
    "correction": correction.correction,
    "run": run.run,
    "graduate": run.graduate,
}


def stage_draft(project: Project, fields: Row, replacing: str = "") -> Proposal:
    draft = Draft(project, fields)
    proposal = KINDS[draft.choice("kind", list(KINDS))](draft)
    if draft.has("quote") and not proposal.evidence.quote:  # any kind may cite the words that prompted it
        proposal.evidence = evidence_of(draft)[0]
    proposal.notes[:0] = how_often(draft)
    if proposal.lessons:
        proposal.notes += notes_on_counts(draft.library, proposal)
    draft.refuse_unread_fields()
    proposal.notes = [*draft.masking_notes(), *proposal.notes]
    proposal.draft = draft.cleaned
    Queue(project).stage(proposal, replacing)
    return proposal
