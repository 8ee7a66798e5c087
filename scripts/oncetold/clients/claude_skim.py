"""Spares replay the parsing of most of a transcript's bytes: progress reports, thinking, and what files were read as.

A quotation mark inside a JSON string is escaped, so text that quotes a transcript cannot pass for one of these marks.
"""

from __future__ import annotations

import re

_HEAD = 1200  # bytes, within which a line says what it is
_SHORT = 1500
_MAX_WAITING = 1000
_MARK = re.compile(
    rb'"(?:type": ?"(?:(?P<dull>(?:hook|bash|mcp)_progress|file-history-snapshot)|(?P<thinking>thinking)'
    rb'|tool_use", ?"id": ?"(?P<call>[\w-]+)", ?"name": ?"(?:Read|Grep|Glob|WebFetch|WebSearch|mcp__)'
    rb'|tool_use)"?|tool_use_id": ?"(?P<result>[\w-]+)")'
)
_FAILED = re.compile(rb'"is_error": ?true')
_BARE_RESULT = b'{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"%s"}]}}\n'


class Skimmer:
    def __init__(self) -> None:
        self._unread: set[bytes] = set()  # calls whose output no check looks at

    def __call__(self, line: bytes) -> bytes:
        """The line, a short one that says as much, or nothing. One that is torn is left whole, to be counted."""
        mark = _MARK.search(line, 0, _HEAD)
        if mark is None or not line.endswith((b"}\n", b"}\r\n")):
            return line
        kind = mark.lastgroup
        if kind == "dull":
            return b"" if line.count(b'"uuid"') < 2 else line
        if kind == "thinking":
            return line if b'"text"' in line or b'"input"' in line else b""
        if kind == "call":
            if len(self._unread) > _MAX_WAITING:
                self._unread.clear()
            self._unread.add(mark[kind])
        elif kind == "result" and mark[kind] in self._unread:
            self._unread.remove(mark[kind])
            is_alone = line.find(b'"tool_use_id"', mark.end()) < 0 and line.find(b'"tool_use"', mark.end()) < 0
            if len(line) > _SHORT and is_alone and not _FAILED.search(line):
                return _BARE_RESULT % mark[kind]
        return line
