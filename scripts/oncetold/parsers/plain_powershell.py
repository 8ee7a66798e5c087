"""Recognise a PowerShell script that is one plain call and nothing else.

A yes here lifts a permission prompt. So it accepts a short list of forms, and refuses whatever it does not know.
"""

from __future__ import annotations

from oncetold.parsers.shell.cursor import END, Cursor
from oncetold.parsers.shell.limits import MAX_SCRIPT_LENGTH, Unparsable

# PowerShell takes the typographic quotes for the plain ones.
_SINGLE_QUOTES = "'‘’‚‛"
_DOUBLE_QUOTES = '"“”„'
_WORD_ENDS = (END, " ", "\t", "\n")
_LITERAL_MARKS = "-_./:\\+="


def plain_powershell_call(script: str) -> tuple[list[str], str | None] | None:
    """The call's words and the literal text that is piped into it, if any. None for any other script."""
    script = script.replace("\r\n", "\n").strip(" \t\n")
    if len(script) > MAX_SCRIPT_LENGTH or "\0" in script or "\r" in script:
        return None
    cursor = Cursor(script)
    try:
        piped = _read_piped_text(cursor)
        return _read_call(cursor), piped
    except Unparsable:
        return None


def literal(text: str) -> str:
    """The PowerShell string that stands for exactly this text."""
    for quote in _SINGLE_QUOTES:
        text = text.replace(quote, quote * 2)
    return f"'{text}'"


def _read_piped_text(cursor: Cursor) -> str | None:
    if cursor.take("@'"):
        text = _read_here_string(cursor)
    elif cursor.take("'"):
        text = _read_single_quoted(cursor)
    else:
        return None
    _skip_blanks(cursor)
    _require(cursor.take("|"))
    _skip_blanks(cursor)
    return text


def _read_here_string(cursor: Cursor) -> str:
    _skip_blanks(cursor)
    _require(cursor.at("\n"))
    text = cursor.take_through("\n'@")
    _require(not any(f"\n{quote}@" in text for quote in _SINGLE_QUOTES))
    return text[1:]


def _read_call(cursor: Cursor) -> list[str]:
    if not cursor.take("& "):
        _require(cursor.char().isalpha())  # without the call operator, a quoted name is only a string
    words = []
    _skip_blanks(cursor)
    while cursor.char() != END:
        words.append(_read_word(cursor))
        _require(cursor.char() in _WORD_ENDS)
        _skip_blanks(cursor)
    _require(bool(words))
    return words


def _read_word(cursor: Cursor) -> str:
    if cursor.take("'"):
        return _read_single_quoted(cursor)
    if cursor.take('"'):
        text = cursor.take_until(_DOUBLE_QUOTES + "$`")
        _require(cursor.take('"'))
        return text
    word = cursor.take_until(" \t\n")
    _require(bool(word))
    _require(all(char.isalnum() or char in _LITERAL_MARKS for char in word))
    return word


def _read_single_quoted(cursor: Cursor) -> str:
    parts = []
    while True:
        parts.append(cursor.take_until(_SINGLE_QUOTES))
        quote = cursor.take_char()
        if not cursor.take(quote):
            _require(quote == "'")
            return "".join(parts)
        parts.append(quote)


def _skip_blanks(cursor: Cursor) -> None:
    while cursor.take(" ") or cursor.take("\t"):
        pass


def _require(condition: bool) -> None:
    if not condition:
        raise Unparsable
