"""Backslash escapes, in each place where the shell reads them differently."""

from __future__ import annotations

from oncetold.parsers.shell.cursor import Cursor

_CONTROLS = {"a": "\a", "b": "\b", "e": "\x1b", "E": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEX_WIDTHS = {"x": 2, "u": 4, "U": 8}
_DIGITS = {8: "01234567", 16: "0123456789abcdefABCDEF"}
_LAST_CODE_POINT = 0x10FFFF


def read_escape(cursor: Cursor, escapable: str) -> str:
    """After a backslash in quoted text, where it escapes only a few characters and otherwise stays."""
    if cursor.take("\n"):
        return ""
    char = cursor.char()
    return cursor.take_char() if char and char in escapable else "\\"


def read_backticks(cursor: Cursor, escapable: str) -> str:
    """After an opening backtick: the script inside, with one level of escapes removed."""
    parts = [cursor.take_until("`\\")]
    while cursor.take_char() != "`":
        parts += [read_escape(cursor, escapable), cursor.take_until("`\\")]
    return "".join(parts)


def read_ansi_quoted(cursor: Cursor) -> str:
    """After `$'`: the text up to the closing quote. As in bash, a NUL cuts it short."""
    parts = [cursor.take_until("'\\")]
    while cursor.take_char() != "'":
        parts += [_read_ansi_escape(cursor), cursor.take_until("'\\")]
    return "".join(parts).partition("\0")[0]


def _read_ansi_escape(cursor: Cursor) -> str:
    if octal := _read_code_point(cursor, base=8, width=3):
        return octal
    char = cursor.take_char()
    if char in _HEX_WIDTHS:
        return _read_code_point(cursor, base=16, width=_HEX_WIDTHS[char]) or "\\" + char
    return char if char in "\\'\"?" else _CONTROLS.get(char, "\\" + char)


def _read_code_point(cursor: Cursor, base: int, width: int) -> str:
    ahead = cursor.text[cursor.position : cursor.position + width]
    digits = ahead[: len(ahead) - len(ahead.lstrip(_DIGITS[base]))]
    cursor.position += len(digits)
    return chr(min(int(digits, base), _LAST_CODE_POINT)) if digits else ""
