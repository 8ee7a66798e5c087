"""A position in a script, and the tokens that can be told without reading quotes."""

from __future__ import annotations

from oncetold.parsers.shell.limits import Unparsable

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
