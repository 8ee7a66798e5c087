"""Read one word: remove its quotes, and parse the commands inside its expansions.

An expansion whose value the script itself spells out is replaced by that value. Any other stays as it was written.
"""

from __future__ import annotations

from abc import ABC, abstractmethod  # Loaded by the interpreter's own start-up.

from oncetold.parsers.shell.calls import printed_by
from oncetold.parsers.shell.cursor import END, PROCESS_SUBSTITUTIONS, WORD_ENDS, Cursor
from oncetold.parsers.shell.escapes import read_ansi_quoted, read_backticks, read_escape
from oncetold.parsers.shell.flow import SEQUENCE, ParsedSoFar
from oncetold.parsers.shell.limits import STEP, Budget, Unparsable

# Marks where an expansion splits a word in two. No script can hold this character.
FIELD_BREAK = "\0"

_QUOTING = "'\"\\$`"
_EXTENDED_GLOBS = ("?", "*", "+", "@", "!")
_CLOSERS = {"(": ")", "{": "}"}


class WordReader(Cursor, ABC):
    def __init__(self, text: str, budget: Budget, findings: ParsedSoFar) -> None:
        super().__init__(text)
        budget.spend(len(text))
        self.budget = budget
        self.findings = findings
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def read_substitution(self) -> None:
        """Parse commands up to and including a closing parenthesis."""

    @abstractmethod
    def read_nested(self, script: str) -> None:
        """Parse the script between two backticks."""

    def read_word(self) -> str:
        if not self.at_word():
            raise Unparsable
        self.budget.spend(STEP)
        parts = [self.take_until(WORD_ENDS + _QUOTING)]
        while self._word_goes_on(parts[-1]):
            parts += [self._read_special(), self.take_until(WORD_ENDS + _QUOTING)]
        return "".join(parts)

    def read_expanding(self, closer: str) -> str:
        """Double-quoted text up to `closer`, or with END the body of an unquoted here-document."""
        special = "\\$`" + closer
        parts = [self.take_until(special)]
        while self.char() != closer:
            parts += [self._read_quoted_special(special), self.take_until(special)]
        self.take(closer)
        return "".join(parts)

    def skip_arithmetic(self) -> bool:
        """Pass over `((...))`. Stay put if it turns out to be one subshell inside another."""
        if not self.at("((") or self.position in self._not_arithmetic:
            return False
        start, known_calls = self.position, len(self.findings.calls)
        self.position += 2
        self._skip_enclosed("(")
        if self.take(")"):
            return True
        self.budget.spend(self.position - start)
        self._not_arithmetic.add(start)
        self.position = start
        del self.findings.calls[known_calls:]
        return False

    def _word_goes_on(self, unquoted: str) -> bool:
        if self.at("("):
            return unquoted.endswith(_EXTENDED_GLOBS)
        return self.char() not in WORD_ENDS or self.at(PROCESS_SUBSTITUTIONS)

    def _read_special(self) -> str:
        if self.take("'"):
            return self.take_through("'")
        if self.take("$'"):
            return read_ansi_quoted(self)
        if self.take('"') or self.take('$"'):
            return self.read_expanding('"')
        if self.take("\\"):
            return "" if self.take("\n") else self.take_char() if self.char() != END else "\\"
        return self._read_expansion(quoted=False)

    def _read_quoted_special(self, escapable: str) -> str:
        return read_escape(self, escapable) if self.take("\\") else self._read_expansion(quoted=True)

    def _read_expansion(self, quoted: bool) -> str:
        start = self.position
        flow = self.findings.flow
        mark, folder = flow.mark(), flow.folder
        with self.budget:
            value = self._read_value(quoted)
        flow.cut(mark, SEQUENCE)
        flow.folder = folder
        if not value:
            written = self.text[start : self.position]
            if len(written) > 1 and written[0] in "$`":
                self.findings.expansions.add(written)
            return written
        self.budget.spend(len(value))
        return value if quoted else FIELD_BREAK.join(value.split())

    def _read_value(self, quoted: bool) -> str:
        """Pass over one expansion. Its value if that is known, else nothing."""
        known_calls = len(self.findings.calls)
        opener = self.take_char()
        if opener == "`":
            self.read_nested(read_backticks(self, '\\$`"' if quoted else "\\$`"))
        elif opener == "(":
            self._skip_enclosed("(")
        elif opener == "$" and not self.at("("):
            return self._read_parameter(quoted)
        elif opener != "$" or not self.skip_arithmetic():
            self.take("(")
            self.read_substitution()
        inside = self.findings.calls[known_calls : known_calls + 2]
        for call in inside:
            call.standing.only_quotes = call.words == ["cat"] and call.stdin.is_written_out and not call.writes
        return printed_by(inside[0]).rstrip("\n") if opener in "$`" and len(inside) == 1 else ""

    def _read_parameter(self, quoted: bool) -> str:
        start = self.position
        if self.take("{"):
            self._skip_enclosed("{", quoted)
            name, _, default = self.text[start + 1 : self.position - 1].partition(":-")
            return self.findings.variables.get(name, "" if set(default) & set(_QUOTING) else default)
        if self.take("$"):
            return ""
        while self.char().isalnum() or self.at("_"):
            self.position += 1
        return self.findings.variables.get(self.text[start : self.position])

    def _skip_enclosed(self, opener: str, quoted: bool = False) -> None:
        """Text that is no command, though substitutions inside it run. Braces do not nest; parentheses do."""
        closer, depth = _CLOSERS[opener], 1
        brackets = closer if opener == "{" else opener + closer
        while depth:
            self.take_until(brackets + _QUOTING)
            if self.char() in brackets:
                depth += -1 if self.take_char() == closer else 1
            elif quoted and self.at(("$", "`")):
                self._read_expansion(quoted)
            else:
                self._read_special()


def fields_of(word: str) -> list[str]:
    """The arguments that one word becomes."""
    return [field for field in word.split(FIELD_BREAK) if field] if FIELD_BREAK in word else [word]


def unsplit(word: str) -> str:
    """A word in a place where the shell does not split it."""
    return word.replace(FIELD_BREAK, " ")
