"""The folders that do not depend on a project."""

from __future__ import annotations

import os

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PROJECT_NOTE = "whereabouts"  # the note in a project's local state that says which folder it belongs to
REVIEWER_VARIABLE = "ONCETOLD_REVIEWER"  # hooks/review.js sets it to the session's outbox


def config(*parts: str) -> str:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join("~", ".claude")
    return os.path.join(os.path.abspath(os.path.expanduser(folder)), *parts)


def local(*parts: str) -> str:
    """Not the plugin's data folder, which an uninstall deletes."""
    return config("oncetold", *parts)


def launcher() -> str:
    return local("bin", "oncetold")


def plugin(*parts: str) -> str:
    """A file of the plugin, which is inside the package in a wheel, and around it elsewhere."""
    carried = os.path.join(PACKAGE, "plugin")
    return os.path.join(carried if os.path.isdir(carried) else os.path.dirname(os.path.dirname(PACKAGE)), *parts)


def moves(*session: str) -> str:
    """Where the user has moved a session to."""
    return local("moves", *session)


def prompted(*session_id: str) -> str:
    """Marks the sessions in which a call is at a permission prompt."""
    return _named_by_ids("prompted", session_id)


def calls_that_ran(session_id: str) -> str:
    """The ids of a hosted session's calls, one a line."""
    return prompted(session_id) + ".ran"


def running(*session_and_call_id: str) -> str:
    """Marks the calls that are under way."""
    return _named_by_ids("running", session_and_call_id)


def _named_by_ids(folder: str, ids: tuple[str, ...]) -> str:
    """A file in that folder of local state or, given no ids, the folder itself."""
    return local(folder, "-".join(one.encode(errors="replace").hex()[-72:] or "0" for one in ids))


def outbox(session_id: str, *name: str) -> str:
    """Where a hook leaves its requests for the reviewer."""
    return local("reviewer", os.path.basename(session_id).strip(".") or "unnamed", *name)


def reviewer_note() -> str:
    """Says whether Claude Code ran the reviewer's module, when a question last came up."""
    return local("clients", "reviewer")


def journal() -> str:
    """It exists only while a change is being written, or after a crash in the middle of one."""
    return local("journal.json")
