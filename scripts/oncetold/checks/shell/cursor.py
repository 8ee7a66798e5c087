"""A position in a script, its escapes, and the bounds that keep parsing linear."""

from __future__ import annotations

MAX_SCRIPT_LENGTH = 500_000
# Blocks, substitutions and wrappers inside one another. It also keeps the parser within Python's stack.
MAX_NESTING = 50
# Characters read or copied in all: nested scripts are read again, and variables and functions multiply text.
MAX_WORK = 4 * MAX_SCRIPT_LENGTH
# What a word, an expansion or a command costs on top of its characters.
STEP = 20

WORD_ENDS = " \t\n;&|<>()"
OUTPUT_REDIRECTS = frozenset({">", ">>", ">|", ">&", "&>", "&>>", "<>"})
REDIRECTS = OUTPUT_REDIRECTS | {"<", "<&", "<<", "<<-", "<<<"}
PROCESS_SUBSTITUTIONS = ("<(", ">(")
OPERATORS = REDIRECTS | {"\n", ";", ";;", ";&", ";;&", "&", "&&", "|", "||", "|&", "(", ")"}
END = ""

# Longer than any reserved word or descriptor name, so that looking ahead costs a constant.
_LOOKAHEAD = 24
_STRIDE = 80
_ASCII = bytes(range(128)).decode()
_ALL_BUT: dict[str, str] = {}
_BLANKS = (" ", "\t", "\\\n")

_CONTROLS = {"a": "\a", "b": "\b", "e": "\x1b", "E": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEX_WIDTHS = {"x": 2, "u": 4, "U": 8}
_DIGITS = {8: "01234567", 16: "0123456789abcdefABCDEF"}
_LAST_CODE_POINT = 0x10FFFF


class Unparsable(Exception):
    """The shell would report a syntax error."""


class OverLimit(Exception):
    """The script is too large or too deeply nested to be worth a hook's time."""


class Budget:
    """What is left to spend on one script and on every script inside it."""

    def __init__(self) -> None:
        self._work = 0
        self._depth = 0

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > MAX_WORK:
            raise OverLimit

    def __enter__(self) -> None:
        """Go one level deeper."""
        self.spend(STEP)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise OverLimit

    def __exit__(self, *_: object) -> None:
        self._depth -= 1


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self._peeked = (-1, END)  # the grammar looks at one place many times

    def char(self) -> str:
        """The next character, or END."""
        return self.text[self.position : self.position + 1]

    def at(self, prefix: str | tuple[str, ...]) -> bool:
        return self.text.startswith(prefix, self.position)

    def take(self, prefix: str) -> bool:
        found = self.text.startswith(prefix, self.position)
        if found:
            self.position += len(prefix)
        return found

    def take_char(self) -> str:
        """The next character, where the script may not end."""
        char = self.char()
        if char == END:
            raise Unparsable
        self.position += 1
        return char

    def take_until(self, stops: str) -> str:
        text, start = self.text, self.position
        end = start
        while end < len(text):
            ahead = text[end : end + _STRIDE]
            passed = len(ahead) - len(ahead.lstrip(_all_but(stops)))
            end += passed
            if passed < len(ahead):
                if text[end] in stops:
                    break
                end += 1  # a character outside ASCII
        self.position = end
        return text[start:end]

    def take_through(self, closer: str) -> str:
        """The text before `closer`, which is consumed too."""
        start, end = self.position, self.text.find(closer, self.position)
        if end < 0:
            raise Unparsable
        self.position = end + len(closer)
        return self.text[start:end]

    def take_line(self) -> str:
        """The rest of the line, without its line feed, which is left to be read."""
        start, end = self.position, self.text.find("\n", self.position)
        self.position = len(self.text) if end < 0 else end
        return self.text[start : self.position]

    def skip_blanks(self) -> None:
        while self.text.startswith(_BLANKS, self.position):
            self.position += 2 if self.text[self.position] == "\\" else 1

    def peek(self) -> str:
        """Skip blanks and a comment, then show the next operator, the start of the next word, or END."""
        if self._peeked[0] != self.position:
            token = self._next_token()
            self._peeked = (self.position, token)
        return self._peeked[1]

    def _next_token(self) -> str:
        self.skip_blanks()
        ahead = self.text[self.position : self.position + _LOOKAHEAD]
        if ahead[:1] == "#":
            self.take_line()
            return self.char()
        if ahead[:2] in PROCESS_SUBSTITUTIONS:
            return ahead[:2]
        for index, char in enumerate(ahead):
            if char in WORD_ENDS:
                return ahead[:index] or _longest_operator(ahead)
        return ahead

    def at_word(self) -> bool:
        token = self.peek()
        return token != END and token not in OPERATORS

    def accept(self, *tokens: str) -> bool:
        """Consume the next token if it is one of these."""
        token = self.peek()
        return token in tokens and self.take(token)

    def expect(self, *tokens: str) -> None:
        if not self.accept(*tokens):
            raise Unparsable


def _all_but(stops: str) -> str:
    """The other characters of ASCII, for `lstrip`, which is far quicker than a loop."""
    if stops not in _ALL_BUT:
        _ALL_BUT[stops] = _ASCII.translate(dict.fromkeys(map(ord, stops)))
    return _ALL_BUT[stops]


def _longest_operator(text: str) -> str:
    if text[:3] in OPERATORS:
        return text[:3]
    return text[:2] if text[:2] in OPERATORS else text[:1]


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
