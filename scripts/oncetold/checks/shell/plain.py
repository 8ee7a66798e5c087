"""Recognises a script that is one plain call and nothing else. It lifts a permission prompt, so it is strict.

A yes here lifts a permission prompt. So this shares nothing with the lenient grammar: it accepts a short list of
forms that bash and zsh read alike, and refuses whatever it does not know.

A yes here lifts a permission prompt. So it accepts a short list of forms, and refuses whatever it does not know.
"""

from __future__ import annotations

from oncetold.checks.shell.cursor import END, MAX_SCRIPT_LENGTH, Cursor, Unparsable, read_escape

_WHITE_SPACE = " \t\n"
_WORD_ENDS = (END, " ", "\t", "\n", "<")
_LITERAL_MARKS = "-_./:,+@%="
_RESERVED = (
    "case coproc do done elif else end esac fi for foreach function if in nocorrect noglob repeat select then time "
    "until while -"
)

# PowerShell takes the typographic quotes for the plain ones.
_SINGLE_QUOTES = "'‘’‚‛"
_DOUBLE_QUOTES = '"“”„'
_POWERSHELL_WORD_ENDS = (END, " ", "\t", "\n")
_POWERSHELL_LITERAL_MARKS = "-_./:\\+="


def plain_call(script: str) -> list[str] | None:
    """The call's words, or None. Its one input may be a quoted here-document or a literal here-string."""
    if len(script) > MAX_SCRIPT_LENGTH or "\0" in script:
        return None
    try:
        return _read_call(Cursor(script.lstrip(_WHITE_SPACE)))
    except Unparsable:
        return None


def _read_call(cursor: Cursor) -> list[str]:
    words = _read_words(cursor)
    _require(bool(words) and _is_program(words[0]))
    if cursor.take("<<<"):
        cursor.skip_blanks()
        _read_word(cursor)
        words += _read_words(cursor)
    elif cursor.take("<<"):
        words += _read_here_document(cursor)
    _require(not cursor.text[cursor.position :].strip(_WHITE_SPACE))
    return words


def _is_program(word: str) -> bool:
    """Not a variable prefix, a job or a keyword."""
    return bool(word) and "=" not in word and not word.startswith("%") and word not in _RESERVED.split()


def _read_words(cursor: Cursor) -> list[str]:
    words = []
    cursor.skip_blanks()
    while cursor.char() not in _WORD_ENDS:
        words.append(_read_word(cursor))
        _require(not (words[-1].isdigit() and cursor.at("<")))  # A descriptor, not an argument.
        cursor.skip_blanks()
    return words


def _read_word(cursor: Cursor) -> str:
    _require(cursor.char() not in _WORD_ENDS)
    parts: list[str] = []
    while cursor.char() not in _WORD_ENDS:
        # zsh expands `=name` to a path at the start of a word, and with one option after `=` or `:` too.
        _require(not cursor.at("=") or (bool(parts) and parts[-1] not in ("=", ":")))
        if part := _read_part(cursor):
            parts.append(part)
    word = "".join(parts)
    _require(all(char >= " " or char in _WHITE_SPACE for char in word) and "\x7f" not in word)
    return word


def _read_part(cursor: Cursor) -> str:
    char = cursor.take_char()
    if char == "'":
        text = cursor.take_through("'")
        _require(not cursor.at("'"))  # zsh can be set to read a doubled quote as an apostrophe.
        return text
    if char == '"':
        return _read_double_quoted(cursor)
    if char == "\\":
        _require(cursor.at(("'", '"', " ")))
        return cursor.take_char()
    _require(char.isalnum() or char in _LITERAL_MARKS)
    return char


def _read_double_quoted(cursor: Cursor) -> str:
    special = '"\\$`'
    parts = [cursor.take_until(special)]
    while not cursor.take('"'):
        _require(cursor.take("\\"))
        parts += [read_escape(cursor, special), cursor.take_until(special)]
    return "".join(parts)


def _read_here_document(cursor: Cursor) -> list[str]:
    """Returns the words between the delimiter and the end of its line."""
    indent = "\t" if cursor.take("-") else ""
    delimiter = _read_quoted_delimiter(cursor)
    words = _read_words(cursor)
    while True:
        _require(cursor.take("\n"))
        line = cursor.take_line()
        if line.lstrip(indent) == delimiter:
            return words
        # bash marks quoting with these two characters, so do not rely on its telling such a line from the delimiter.
        _require(line.replace("\x01", "").replace("\x7f", "").lstrip(indent) != delimiter)


def _read_quoted_delimiter(cursor: Cursor) -> str:
    cursor.skip_blanks()
    quote = cursor.take_char()
    _require(quote in "'\"\\")
    delimiter = cursor.take_until(_WHITE_SPACE) if quote == "\\" else cursor.take_through(quote)
    _require(delimiter.isascii() and delimiter.replace("_", "a").replace("-", "a").replace(".", "a").isalnum())
    _require(cursor.at(tuple(_WHITE_SPACE)))
    return delimiter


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


def _read_powershell_call(cursor: Cursor) -> list[str]:
    if not cursor.take("& "):
        _require(cursor.char().isalpha())  # without the call operator, a quoted name is only a string
    words = []
    _skip_blanks(cursor)
    while cursor.char() != END:
        words.append(_read_powershell_word(cursor))
        _require(cursor.char() in _POWERSHELL_WORD_ENDS)
        _skip_blanks(cursor)
    _require(bool(words))
    return words


def _read_powershell_word(cursor: Cursor) -> str:
    if cursor.take("'"):
        return _read_single_quoted(cursor)
    if cursor.take('"'):
        text = cursor.take_until(_DOUBLE_QUOTES + "$`")
        _require(cursor.take('"'))
        return text
    word = cursor.take_until(" \t\n")
    _require(bool(word))
    _require(all(char.isalnum() or char in _POWERSHELL_LITERAL_MARKS for char in word))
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
