"""A batch of calls matters only if the user refused one. Most can be passed over before anything else is imported."""

from __future__ import annotations

import os

from oncetold.clients.speech import denial_feedback
from oncetold.core import places
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, rows, string


def prompted_mark(session_id: str) -> str:
    """A file that exists while the session may have a call that was refused in words of no fixed form."""
    return places.prompted(digest(session_id[:200]))


def may_hold_a_refusal(payload: Row) -> bool:
    results = [string(call.get("tool_response")) for call in rows(payload.get("tool_calls"))]
    if any(denial_feedback(result) is not None for result in results):
        return True
    return os.path.exists(prompted_mark(string(payload.get("session_id"))))
