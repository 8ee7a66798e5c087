"""The review sheet: open edits, the explicit ones apart from the unconfirmed ones."""

from __future__ import annotations

from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.base.textfile import counted, readable
from oncetold.gate.changes.text import Create, Replace
from oncetold.gate.proposal import Proposal
from oncetold.rendering.templates import render


def in_review_order(proposals: list[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
    """High confidence and medium. In each, the edit to make first leads, then the most repeated."""
    edits = [proposal for proposal in proposals if proposal.kind == "edit"]
    edits.sort(key=lambda edit: (not edit.draft.get("why"), -_times(edit)))
    high = [edit for edit in edits if edit.answers != "pattern"]
    medium = [edit for edit in edits if edit.answers == "pattern"]
    return high, medium


def render_sheet(project: Project, name: str, high: list[Proposal], medium: list[Proposal]) -> str:
    edits = [*high, *medium]
    rows = [_row(project, edit) for edit in edits]
    return render(
        "review_sheet.md.j2",
        name=name,
        signals=counted(len({edit.evidence.quote for edit in edits}), "signal"),
        edits=counted(len(edits), "edit"),
        high=rows[: len(high)],
        medium=rows[len(high) :],
        has_marks=any(row["marked"] for row in rows),
        first=rows[0] if rows else None,
    )


def how_often(draft: Row) -> str:
    seen = draft.get("seen")
    if not isinstance(seen, int):
        return "Seen more than once."
    return "Seen once." if seen == 1 else f"Seen {seen} times."


def _times(edit: Proposal) -> int:
    seen = edit.draft.get("seen")
    return seen if isinstance(seen, int) else 1


def _row(project: Project, edit: Proposal) -> Row:
    change = edit.changes[0]
    before, after = (change.before, change.after) if isinstance(change, Replace) else ("", "")
    if isinstance(change, Create):
        after = change.text
    lines = change.describe()
    is_marked = any(line.startswith(("~", " ")) for line in lines)
    return {
        "quote": edit.evidence.quote,
        "target": project.display(change.path),
        "before": readable(before),
        "after": after,
        "marked": readable("\n".join(map(_without_sign, lines))) if is_marked else "",
        "is_new": isinstance(change, Create),
        "how_often": how_often(edit.draft) if edit.answers == "pattern" or _times(edit) > 1 else "",
        "why": _why(edit),
    }


def _without_sign(line: str) -> str:
    """In Markdown a leading - or + would read as a bullet."""
    sign, text = line[:1], line[2:]
    if text and sign == "-":
        return f"[-{text}-]"
    if text and sign == "+":
        return f"{{+{text}+}}"
    return line if line == "…" else text


def _why(edit: Proposal) -> str:
    if why := edit.draft.get("why"):
        return str(why)
    if edit.answers == "pattern":
        return "no pattern was seen more often."
    return f"you said it outright, {counted(_times(edit), 'time')}."
