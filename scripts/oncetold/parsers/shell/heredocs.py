"""Here-documents: announced on one line, read after it."""

from __future__ import annotations

from oncetold.parsers.shell.calls import Input
from oncetold.parsers.shell.cursor import END, Cursor


class HereDocument:
    def __init__(self, delimiter: str, *, expands: bool, strips_tabs: bool, feeds: Input) -> None:
        self.delimiter = delimiter
        self.expands = expands
        self.strips_tabs = strips_tabs
        self.feeds = feeds

    def read_body(self, cursor: Cursor, in_substitution: bool) -> str:
        """Up to the terminator. Like bash, make do with the end of the script, or with `EOF)` inside `$( )`."""
        lines = []
        while cursor.char() != END:
            line = self._read_line(cursor)
            if in_substitution and line.startswith(self.delimiter + ")"):
                cursor.position -= len(line) - len(self.delimiter)
                break
            cursor.take("\n")
            if line == self.delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)

    def _read_line(self, cursor: Cursor) -> str:
        parts = [cursor.take_line()]
        while self.expands and _is_continued(parts[-1]) and cursor.take("\n"):
            parts[-1:] = [parts[-1][:-1], cursor.take_line()]
        line = "".join(parts)
        return line.lstrip("\t") if self.strips_tabs else line


def _is_continued(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1
