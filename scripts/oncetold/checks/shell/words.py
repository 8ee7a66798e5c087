"""Reads tokens and words: quotes, escapes and expansions, within limits that keep parsing linear.

An expansion whose value the script itself spells out is replaced by that value. Any other stays as it was written.
"""

from __future__ import annotations

import re
import sys
from abc import ABC, abstractmethod
from functools import cache

from oncetold.checks.shell.calls import FIELD_BREAK, UNCERTAIN, Flow, printed_by

MAX_SCRIPT_LENGTH = 500_000
# Blocks, substitutions and wrappers inside one another. It also keeps the parser within Python's stack.
MAX_NESTING = 50
# Characters read or copied in all: nested scripts are read again, and variables and functions multiply text.
MAX_WORK = 10 * MAX_SCRIPT_LENGTH
# What a word, an expansion or a command costs on top of its characters.
STEP = 20

END = ""
BLANKS = r"(?:[ \t]|\\\n)*"
WORD_ENDS = " \t\n;&|<>()"
OUTPUT_REDIRECTS = frozenset({">", ">>", ">|", ">&", "&>", "&>>", "<>"})
REDIRECTS = OUTPUT_REDIRECTS | {"<", "<&", "<<", "<<-", "<<<"}
OPERATORS = REDIRECTS | {"\n", ";", ";;", ";&", ";;&", "&", "&&", "|", "||", "|&", "(", ")"}
PROCESS_SUBSTITUTIONS = ("<(", ">(")

_OPERATOR = r"[<>]\(|;;?&?|&&|&>>?|\|[|&]|<<[-<]?|<[&>]|>[>|&]|[\n;&|<>()]"
# Of a word, no more than any keyword has, so that looking ahead costs a constant.
_TOKEN = re.compile(rf"{BLANKS}(?:#[^\n]*)?({_OPERATOR}|[^{WORD_ENDS}]{{0,24}})")
_UNQUOTED = rf"""[^{WORD_ENDS}'"\\$`]*"""
_EXTENDED_GLOBS = ("?", "*", "+", "@", "!")
_ANSI_ESCAPE = r"(?s)\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|(.))"
_ANSI_CHARACTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"))


class Unparsable(Exception):
    """The shell would report a syntax error."""


class OverLimit(Exception):
    """The script is too large or too deeply nested to be worth a hook's time."""


class Budget:
    """What has been spent on one script and on every script inside it. `with` goes one level deeper."""

    _work = 0
    _depth = 0

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > MAX_WORK:
            raise OverLimit

    def __enter__(self) -> None:
        self.spend(STEP)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise OverLimit

    def __exit__(self, *_: object) -> None:
        self._depth -= 1


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most scripts need few of the parser's patterns."""
    return re.compile(pattern, re.DOTALL)


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def char(self) -> str:
        """The next character, or END."""
        return self.text[self.position : self.position + 1]

    def at(self, prefix: str | tuple[str, ...]) -> bool:
        return self.text.startswith(prefix, self.position)

    def take(self, prefix: str) -> bool:
        found = self.at(prefix)
        if found:
            self.position += len(prefix)
        return found

    def match(self, pattern: str) -> re.Match[str] | None:
        """Consumes the pattern if it is next."""
        found = _compiled(pattern).match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def require(self, pattern: str) -> re.Match[str]:
        found = self.match(pattern)
        if not found:
            raise Unparsable
        return found

    def scan(self, pattern: str) -> str:
        return self.require(pattern)[0]


class WordReader(Cursor, ABC):
    def __init__(self, text: str, budget: Budget, flow: Flow) -> None:
        super().__init__(text)
        budget.spend(len(text) + 10 * STEP)
        self.budget = budget
        self.flow = flow
        self.variables = flow.variables
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def read_substitution(self) -> None:
        """Parse commands up to and including a closing parenthesis."""

    @abstractmethod
    def read_nested(self, script: str) -> None:
        """Parse the script between two backticks."""

    def peek(self) -> str:
        """Skip blanks and a comment, then show the next operator, the start of the next word, or END."""
        token = _TOKEN.match(self.text, self.position)
        assert token  # the empty word matches anywhere
        self.position = token.start(1)
        return token[1]

    def accept(self, *tokens: str) -> bool:
        """Consume the next token if it is one of these."""
        token = self.peek()
        return token in tokens and self.take(token)

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Unparsable

    def at_word(self) -> bool:
        token = self.peek()
        return token != END and token not in OPERATORS

    def read_word(self) -> str:
        if not self.at_word():
            raise Unparsable
        self.budget.spend(STEP)
        parts = [self.scan(_UNQUOTED)]
        while self._word_goes_on(parts[-1]):
            parts += [self._read_special(), self.scan(_UNQUOTED)]
        return "".join(parts)

    def _word_goes_on(self, unquoted: str) -> bool:
        if self.at("("):
            return unquoted.endswith(_EXTENDED_GLOBS)
        return self.char() not in WORD_ENDS or self.at(PROCESS_SUBSTITUTIONS)

    def _read_special(self) -> str:
        if self.at("'"):
            return self.require("'([^']*)'")[1]
        if self.take('"') or self.take('$"'):
            return self.read_expanding('"')
        if self.at("$'"):
            text = self.require(r"\$'((?:[^'\\]|\\.)*)'")[1]
            return re.sub(_ANSI_ESCAPE, _ansi_character, text).partition("\0")[0]  # as in bash, a NUL cuts it short
        if self.take("\\\n"):
            return ""
        if self.take("\\"):
            return self.scan(".?") or "\\"
        return self._read_expansion(quoted=False)

    def read_expanding(self, closer: str) -> str:
        """Double-quoted text up to `closer`, or with END the body of an unquoted here-document."""
        plain = rf"(?:[^\\$`{closer}]+|\\.?)*"
        parts = [_unescaped(self.scan(plain), closer)]
        while self.char() != closer:
            parts += [self._read_expansion(quoted=True), _unescaped(self.scan(plain), closer)]
        self.take(closer)
        return "".join(parts)

    def _read_expansion(self, quoted: bool) -> str:
        start = self.position
        mark, folder = self.flow.mark(), self.flow.folder
        with self.budget:
            value = self._read_value(quoted)
        self.flow.cut(mark, UNCERTAIN)
        self.flow.folder = folder
        if value:
            self.budget.spend(len(value))
            return value if quoted else FIELD_BREAK.join(value.split())
        written = self.text[start : self.position]
        if len(written) > 1 and written[0] in "$`":
            self.flow.expansions.add(written)
        return written

    def _read_value(self, quoted: bool) -> str:
        """Pass over one expansion. Its value if that is known, else nothing."""
        known_calls = len(self.flow.calls)
        opener = self.scan(".")
        if opener == "`":
            script = self.require(r"((?:[^`\\]|\\.)*)`")[1]
            self.read_nested(_unescaped(script, '"' if quoted else ""))
        elif opener == "(":
            self._skip_enclosed("()")
        elif opener == "$" and not self.at("("):
            return self._read_parameter(quoted)
        elif opener != "$" or not self.skip_arithmetic():
            self.take("(")
            self.read_substitution()
        inside = self.flow.calls[known_calls : known_calls + 2]
        for call in inside:
            call.only_quotes = call.words == ["cat"] and call.stdin.is_written_out and not call.writes
        if opener in "$`" and len(inside) == 1:
            return printed_by(inside[0]).rstrip("\n")
        return ""

    def _read_parameter(self, quoted: bool) -> str:
        if not self.take("{"):
            return self.variables.get(self.scan(r"[$?@*\d]|\w*"))
        start = self.position
        self._skip_enclosed("}", quoted)
        name, _, default = self.text[start : self.position - 1].partition(":-")
        return self.variables.get(name, "" if re.search(r"""['"\\$`]""", default) else default)

    def skip_arithmetic(self) -> bool:
        """Pass over `((...))`. Stay put if it turns out to be one subshell inside another."""
        if not self.at("((") or self.position in self._not_arithmetic:
            return False
        start, known_calls = self.position, len(self.flow.calls)
        self.take("((")
        self._skip_enclosed("()")
        if self.take(")"):
            return True
        self.budget.spend(self.position - start)
        self._not_arithmetic.add(start)
        self.position = start
        del self.flow.calls[known_calls:]
        return False

    def _skip_enclosed(self, brackets: str, quoted: bool = False) -> None:
        """Text that is no command, though substitutions inside it run. Braces do not nest; parentheses do."""
        depth = 1
        while depth:
            self.scan(rf"""[^{brackets}'"\\$`]*""")
            if self.char() in brackets:
                depth += 1 if self.scan(".") == "(" else -1
            elif quoted and self.at(("$", "`")):
                self._read_expansion(quoted)
            else:
                self._read_special()


def _unescaped(text: str, quote: str) -> str:
    """In quoted text a backslash escapes only a few characters, and otherwise stays."""
    return re.sub(rf"\\([\\$`{quote}])|\\\n", r"\1", text)


def _ansi_character(escape: re.Match[str]) -> str:
    octal, hexadecimal, other = escape.groups()
    if other:
        return _ANSI_CHARACTERS.get(other, escape[0])
    return chr(min(int(octal, 8) if octal else int(hexadecimal[1:], 16), sys.maxunicode))


def fields_of(word: str) -> list[str]:
    """The arguments that one word becomes."""
    return [field for field in word.split(FIELD_BREAK) if field] if FIELD_BREAK in word else [word]


def unsplit(word: str) -> str:
    """A word in a place where the shell does not split it."""
    return word.replace(FIELD_BREAK, " ")
