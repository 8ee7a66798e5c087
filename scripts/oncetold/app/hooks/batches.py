"""A batch of calls matters only if the user refused one. Most are passed over unparsed, with nothing imported."""

import os

from oncetold.core import places

_SIGNS_OF_A_REFUSAL = (b"The user doesn", b"Permission for this tool use")  # see speech.denial_feedback


def prompted_mark(session_id: str) -> str:
    """A file that exists while the session may have a call that was refused in words of no fixed form."""
    return places.prompted(session_id.encode(errors="replace").hex()[:200] or "0")


def is_a_quiet_batch(payload: bytes) -> bool:
    if _only_value_of(b'"hook_event_name"', payload) != "PostToolBatch":
        return False
    session_id = _only_value_of(b'"session_id"', payload)
    if not session_id or os.path.exists(prompted_mark(session_id)):
        return False
    return not any(sign in payload for sign in _SIGNS_OF_A_REFUSAL)


def _only_value_of(name: bytes, payload: bytes) -> str:
    """Empty unless the name stands once and its text is plain. Inside a text, JSON would escape the quotes."""
    parts = payload.split(name)
    if len(parts) != 2:
        return ""
    value = parts[1].partition(b'"')[2].partition(b'"')[0]
    return "" if b"\\" in value else value.decode(errors="replace")
