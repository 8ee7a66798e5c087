"""The review sheet: open edits, the explicit ones apart from the unconfirmed ones."""

from __future__ import annotations

from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.base.textfile import counted
from oncetold.gate.changes.text import Replace
from oncetold.gate.proposal import Proposal
from oncetold.rendering.templates import render


def in_review_order(proposals: list[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
    """High confidence and medium, each with the most repeated first."""
    edits = sorted((proposal for proposal in proposals if proposal.kind == "edit"), key=lambda edit: -_times(edit))
    return [edit for edit in edits if edit.answers != "pattern"], [edit for edit in edits if edit.answers == "pattern"]


def render_sheet(project: Project, name: str, high: list[Proposal], medium: list[Proposal]) -> str:
    edits = [*high, *medium]
    first = next((edit for edit in high or medium if edit.draft.get("why")), edits[0] if edits else None)
    return render(
        "review_sheet.md.j2",
        name=name,
        signals=counted(len(edits), "signal"),
        high=[_row(project, edit) for edit in high],
        medium=[_row(project, edit) for edit in medium],
        first=first and {**_row(project, first), "number": edits.index(first) + 1, "why": _why(first)},
    )


def _times(edit: Proposal) -> int:
    seen = edit.draft.get("seen")
    return seen if isinstance(seen, int) else 1


def _row(project: Project, edit: Proposal) -> Row:
    change = edit.changes[0]
    before, after = (change.before, change.after) if isinstance(change, Replace) else ("", "")
    return {"quote": edit.evidence.quote, "target": project.display(change.path), "before": before, "after": after}


def _why(edit: Proposal) -> str:
    if edit.answers == "pattern":
        return str(edit.draft.get("why") or f"it held {counted(_times(edit), 'time')}, and nothing was said outright.")
    return str(edit.draft.get("why") or f"you said it outright, {counted(_times(edit), 'time')}.")
