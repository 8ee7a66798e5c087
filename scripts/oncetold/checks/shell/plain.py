"""Recognises a script that is one plain call and nothing else.

A yes here lifts a permission prompt. So this shares nothing with the lenient grammar: it accepts a short list of
forms that bash and zsh read alike, a short list for PowerShell, and refuses whatever it does not know.
"""

from __future__ import annotations

import re

from oncetold.checks.shell.words import END, MAX_SCRIPT_LENGTH, Cursor, Unparsable

_BLANKS = r"(?:[ \t]|\\\n)*"
_WORD_ENDS = (END, " ", "\t", "\n", "<")
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f]"
_QUOTED_DELIMITER = r"""(?a)(?:'([\w.-]+)'|"([\w.-]+)"|\\([\w.-]+))(?=[ \t\n])"""
_RESERVED = (
    "case coproc do done elif else end esac fi for foreach function if in nocorrect noglob repeat select then time "
    "until while -"
)

# PowerShell takes the typographic quotes for the plain ones.
_SINGLE_QUOTE = "['‘’‚‛]"
_SINGLE_QUOTED = rf"'((?:[^'‘’‚‛]|({_SINGLE_QUOTE})\2)*)'(?!')"
_DOUBLE_QUOTED = r'"([^"“”„$`]*)"'


def plain_call(script: str) -> list[str] | None:
    """The call's words, or None. Its one input may be a quoted here-document or a literal here-string."""
    if len(script) > MAX_SCRIPT_LENGTH or "\0" in script:
        return None
    try:
        return _read_call(Cursor(script.lstrip(" \t\n")))
    except Unparsable:
        return None


def _read_call(cursor: Cursor) -> list[str]:
    words = _read_words(cursor)
    _require(bool(words) and _is_program(words[0]))
    if cursor.match("<<<" + _BLANKS):
        _read_word(cursor)
        words += _read_words(cursor)
    elif cursor.take("<<"):
        words += _read_here_document(cursor)
    cursor.scan(r"[ \t\n]*\Z")
    return words


def _is_program(word: str) -> bool:
    """Whether the word names a program, and no variable, job or keyword."""
    return bool(word) and "=" not in word and not word.startswith("%") and word not in _RESERVED.split()


def _read_words(cursor: Cursor) -> list[str]:
    words = []
    cursor.scan(_BLANKS)
    while cursor.char() not in _WORD_ENDS:
        words.append(_read_word(cursor))
        _require(not (words[-1].isdigit() and cursor.at("<")))  # A descriptor, not an argument.
        cursor.scan(_BLANKS)
    return words


def _read_word(cursor: Cursor) -> str:
    word = _read_part(cursor, "")
    while cursor.char() not in _WORD_ENDS:
        word += _read_part(cursor, word[-1:])
    _require(not re.search(_CONTROL_CHARACTER, word))
    return word


def _read_part(cursor: Cursor, previous: str) -> str:
    if bare := cursor.match(r"[\w./:,+@%=-]+"):
        # zsh expands `=name` to a path at the start of a word, and with one option after `=` or `:` too.
        _require(not re.search("[=:]=", (previous or "=") + bare[0]))
        return bare[0]
    if cursor.at("'"):
        return cursor.scan("'([^']*)'(?!')")  # zsh can be set to read a doubled quote as an apostrophe.
    if cursor.at('"'):
        text = cursor.scan(r'"((?:[^"\\$`]|\\.)*)"')
        return re.sub(r'\\(["\\$`])|\\\n', r"\1", text)
    return cursor.scan(r"""\\(['" ])""")


def _read_here_document(cursor: Cursor) -> list[str]:
    """Returns the words between the delimiter and the end of its line."""
    indent = "\t" if cursor.take("-") else ""
    cursor.scan(_BLANKS)
    delimiter = cursor.scan(_QUOTED_DELIMITER)
    words = _read_words(cursor)
    while True:
        line = cursor.scan(r"\n([^\n]*)")
        if line.lstrip(indent) == delimiter:
            return words
        # bash marks quoting with these two characters, so do not rely on its telling such a line from the delimiter.
        _require(re.sub(r"[\x01\x7f]", "", line).lstrip(indent) != delimiter)


def _require(condition: bool) -> None:
    if not condition:
        raise Unparsable


def plain_powershell_call(script: str) -> tuple[list[str], str | None] | None:
    """The call's words and the literal text that is piped into it, if any. None for any other script."""
    script = script.replace("\r\n", "\n").strip(" \t\n")
    if len(script) > MAX_SCRIPT_LENGTH or "\0" in script or "\r" in script:
        return None
    cursor = Cursor(script)
    try:
        piped = _read_piped_text(cursor)
        return _read_powershell_call(cursor), piped
    except Unparsable:
        return None


def literal(text: str) -> str:
    """The PowerShell string that stands for exactly this text."""
    doubled = re.sub(_SINGLE_QUOTE, r"\g<0>\g<0>", text)
    return f"'{doubled}'"


def _read_piped_text(cursor: Cursor) -> str | None:
    if cursor.at("@'"):
        lines = cursor.scan(r"@'[ \t]*(?=\n)(.*?)\n'@")
        _require(not re.search(rf"\n{_SINGLE_QUOTE}@", lines))
        text = lines[1:]
    elif cursor.at("'"):
        text = _read_powershell_word(cursor)
    else:
        return None
    cursor.scan(r"[ \t]*\|[ \t]*")
    return text


def _read_powershell_call(cursor: Cursor) -> list[str]:
    if not cursor.match(r"& [ \t]*"):
        _require(cursor.char().isalpha())  # Without the call operator, a quoted name is only a string.
    words = [_read_powershell_word(cursor)]
    while cursor.char() != END:
        cursor.scan(r"[ \t]+")
        words.append(_read_powershell_word(cursor))
    return words


def _read_powershell_word(cursor: Cursor) -> str:
    if quoted := cursor.match(_SINGLE_QUOTED):
        return re.sub(rf"({_SINGLE_QUOTE})\1", r"\1", quoted[1])
    if quoted := cursor.match(_DOUBLE_QUOTED):
        return quoted[1]
    return cursor.scan(r"[\w./:\\+=-]+")
