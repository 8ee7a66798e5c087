"""The reverse of an accepted change."""

from __future__ import annotations

from oncetold.base.errors import Problem, Stale
from oncetold.base.fastjson import Row
from oncetold.gate.changes import change_from
from oncetold.gate.plan import Plan
from oncetold.gate.proposal import Proposal
from oncetold.kinds.draft import Draft


def undo(draft: Draft) -> Proposal:
    row = _chosen(draft, draft.keep("change", draft.unmasked("change", required=False).strip()))
    if row["id"] in draft.library.history.undone:
        raise Problem(f"change: {row['id']} has been undone already")
    changes = [inverse for stored in reversed(row["changes"]) if (inverse := change_from(stored).inverse())]
    if not changes:
        raise Problem(f"change: {row['id']} left nothing to take back")
    try:
        Plan(draft.project, changes)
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
    if not standing:
        raise Problem("change: there is no accepted change to undo; `oncetold list --history` lists them")
    return standing[-1]
