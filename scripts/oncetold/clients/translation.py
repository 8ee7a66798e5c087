"""Writes another client's transcript as Claude Code's records, so that scans and replays have one reader each."""

from __future__ import annotations

from oncetold.base.fastjson import Row
from oncetold.clients.claude import refusal

PATCH_TOOL = "apply_patch"


class Translator:
    """A subclass says which of these records each of its client's comes to."""

    def __init__(self) -> None:
        self.session = ""
        self.folder = ""
        self.branch = ""
        self.time: object = None
        self.is_a_subagent = False

    def translate(self, record: Row) -> list[Row]:
        raise NotImplementedError

    def typed(self, key: str, text: str) -> Row:
        return self.record("user", key, text)

    def sent_back(self) -> Row:
        return {**self.record("user", "", "Stop hook feedback:"), "isMeta": True}

    def said(self, key: str, text: str) -> Row:
        return self.record("assistant", key, text)

    def called(self, call_id: str, tool: str, given: Row) -> Row:
        return self.record("assistant", "", [{"type": "tool_use", "id": call_id, "name": tool, "input": given}])

    def result(self, call_id: str, text: str, is_error: bool = False) -> Row:
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
        return self.record("user", call_id, [block])

    def refused(self, call_id: str, feedback: str = "") -> Row:
        return self.result(call_id, refusal(feedback), is_error=True)

    def blocked(self, call_id: str, reason: str) -> Row:
        """By a hook, or for want of a permission."""
        return self.result(call_id, f"PreToolUse: {reason}", is_error=True)

    def record(self, kind: str, key: str = "", content: object = "") -> Row:
        where = {"sessionId": self.session, "cwd": self.folder, "gitBranch": self.branch}
        what = {"type": kind, "uuid": key, "message": {"content": content}}
        return {**what, **where, "timestamp": self.time, "isSidechain": self.is_a_subagent}
