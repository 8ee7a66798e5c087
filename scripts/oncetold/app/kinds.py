"""The kinds of draft, and the way from drafts to staged proposals."""

from __future__ import annotations

from collections.abc import Callable

from oncetold.clients.detection import current_session_id
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.loops import loop_kinds, run_kinds
from oncetold.proposals.bookkeeping import notes_on_counts
from oncetold.proposals.drafts import Draft, evidence_of, how_often
from oncetold.proposals.kinds import checks, edit, lesson, promote, repair, revise, undo
from oncetold.proposals.proposal import OPEN, Proposal
from oncetold.proposals.queue import Queue

MAX_DRAFTS = 100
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
    "undo": undo.undo,
    "erase": undo.erase,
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
    counts = [note for note in how_often(draft) if not _shows(proposal, note)]
    proposal.notes[:0] = [*draft.masking_notes(), *counts]
    if proposal.lessons:
        proposal.notes += notes_on_counts(draft.library, proposal)
    draft.refuse_unread_fields()
    proposal.draft = draft.cleaned
    proposal.card += checks.example_lines(proposal)
    Queue(project).stage(proposal, replacing)
    return proposal


def stage_many(project: Project, drafts: object) -> tuple[list[Proposal], list[str]]:
    """All of this session's open checks, so that a narrowed draft is ranked among them, and why any was refused."""
    if not isinstance(drafts, list) or len(drafts) > MAX_DRAFTS:
        raise Problem(f"--many takes a JSON list of up to {MAX_DRAFTS} drafts")
    refused = []
    subjects: dict[str, int] = {}
    for number, fields in enumerate(drafts, 1):
        try:
            if not isinstance(fields, dict) or not fields.get("checks"):
                raise Problem("each must be a JSON object with `checks`; propose other drafts one at a time")
            subject = str(fields.get("lesson") or fields.get("pattern_key")).lower()
            if subject in subjects:
                raise Problem(f"it has the key of draft {subjects[subject]}; give it one of its own")
            stage_draft(project, {"kind": "lesson", **fields})
            subjects[subject] = number
        except Problem as error:
            refused.append(f"draft {number}: {error}")
    if refused and not subjects:
        raise Problem(f"no draft was staged; {refused[0]}")
    own = [one for one in Queue(project).all() if one.state == OPEN and one.session == current_session_id()]
    return list(filter(checks.checks_of, own)), refused


def _shows(proposal: Proposal, sentence: str) -> bool:
    return any(sentence in line for change in proposal.changes for line in change.describe())
