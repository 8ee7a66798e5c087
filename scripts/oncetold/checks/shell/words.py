"""Reads a script's tokens, words and here-documents, within limits that keep parsing linear.

An expansion whose value the script itself spells out is replaced by that value. Any other stays as it was written.
"""

from __future__ import annotations

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from oncetold.checks.shell.command import UNCERTAIN, Command

MAX_SCRIPT_LENGTH = 500_000
# Of blocks, substitutions and wrappers. It also keeps the parser within Python's stack.
MAX_NESTING = 50
# Characters read or copied in all, since nested scripts and variables multiply text.
MAX_WORK = 10 * MAX_SCRIPT_LENGTH
STEP = 20  # what a word, an expansion or a command costs on top of its characters
_MAX_FOLDER = 4096

END = ""
FIELD_BREAK = "\0"  # where an expansion splits a word in two; no script can hold this character
BLANKS = r"(?:[ \t]|\\\n)*"
WORD_ENDS = " \t\n;&|<>()"
PROCESS_SUBSTITUTIONS = ("<(", ">(")

# An operator, or a word's start that is as long as any keyword, so that a peek costs little.
_TOKEN = re.compile(rf"{BLANKS}(?:#[^\n]*)?([<>]\(|;;?&?|&[&>]|\|[|&]|[\n;&|<>()]|[^{WORD_ENDS}]{{0,24}})")
_UNQUOTED = rf"""[^{WORD_ENDS}'"\\$`]*"""
_EXTENDED_GLOBS = ("?", "*", "+", "@", "!")
_ANSI_ESCAPE = r"(?s)\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|(.))"
_ANSI_CHARACTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"))
_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_FORGETTERS = ("read", "unset", "mapfile", "readarray", "getopts")


class Unparsable(Exception):
    """The shell would report a syntax error."""


class OverLimit(Exception):
    """The script is too large or too deeply nested to be worth a hook's time."""


class Budget:
    """The work done on a script and on those inside it. `with` goes one level deeper."""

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


class Flow:
    """What a script has run and defined so far. A variable whose value is not known is empty."""

    def __init__(self, budget: Budget, variables: Mapping[str, str], arguments: Sequence[str] = ()) -> None:
        budget.spend(len(variables))
        self.budget = budget
        self.variables = dict(variables)
        self.arguments = arguments
        self.assigned: list[str] = []  # the names of variables, in order
        self.commands: list[Command] = []
        self.certain: list[Command] = []  # they succeeded if the script gets this far
        self.functions: dict[str, tuple[str, dict[str, str]]] = {}  # body, and the variables then
        self.expansions: set[str] = set()  # as written, those whose value is unknown
        self.has_pipefail = False
        self.folder = ""
        self._earlier_folders: list[str] = []

    def add(self, command: Command) -> None:
        """Records the command, and follows what it does to the shell itself."""
        if command.typed or command.writes or "<" in dict(command.redirects):
            self.budget.spend(len(self.folder))
            command.folder = self.folder
            self.commands.append(command)
            self.certain.append(command)
        name, *arguments = command.typed or ["declare", *command.assignments]  # a bare `x=1`
        if name in _DECLARERS:
            for word in filter(is_assignment, arguments):
                variable, _, value = word.partition("=")
                self.assign(variable.rstrip("+"), "" if variable.endswith("+") else value)
        elif name in _FORGETTERS:
            for variable in arguments:
                self.assign(variable, "")
        elif name == "shift":
            self.budget.spend(len(self.arguments))
            count = int(arguments[0][:3]) if arguments and arguments[0].isdecimal() else 1
            self.arguments = self.arguments[count:]
        elif name == "set" and "pipefail" in arguments[1:]:
            self.has_pipefail = arguments[arguments.index("pipefail", 1) - 1].startswith("-")
        elif name in ("cd", "pushd", "popd"):
            operands = [word for word in arguments if word == "-" or not word.startswith("-")] or ["~"]
            if name == "popd" or operands == ["-"]:
                self.folder = self._earlier_folders.pop() if self._earlier_folders else "$OLDPWD"
            else:
                self._earlier_folders.append(self.folder)
                self.folder = joined(self.folder, operands[0])[:_MAX_FOLDER]

    def cut(self, start: int, connector: str = UNCERTAIN) -> None:
        """From here on, the certain commands after the first `start` may have failed."""
        while len(self.certain) > start:
            command = self.certain.pop()
            command.certain_until = len(self.commands)
            command.cut_by = connector

    def value_of(self, name: str, default: str = "") -> str:
        if name in ("@", "*"):
            return FIELD_BREAK.join(self.arguments)
        if len(name) == 1 and "1" <= name <= "9" and int(name) <= len(self.arguments):
            return self.arguments[int(name) - 1]
        return self.variables.get(name, default)

    def assign(self, name: str, value: str) -> None:
        self.variables[name] = value
        self.assigned.append(name)

    def forget(self, start: int) -> None:
        """Drops the values assigned after the first `start`, as a branch or a subshell ends."""
        while len(self.assigned) > start:
            self.variables[self.assigned.pop()] = ""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern on first use, since most scripts need few of them."""
    return re.compile(pattern, re.DOTALL)


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def char(self) -> str:
        """The next character, or END, which is `in` every string."""
        return self.text[self.position : self.position + 1]

    def at(self, prefix: str | tuple[str, ...]) -> bool:
        return self.text.startswith(prefix, self.position)

    def take(self, prefix: str) -> bool:
        found = self.text.startswith(prefix, self.position)
        if found:
            self.position += len(prefix)
        return found

    def match(self, pattern: str) -> re.Match[str] | None:
        """Consumes the pattern if it is next."""
        found = _compiled(pattern).match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def scan(self, pattern: str) -> str:
        """Consumes the pattern, which must be next. Returns its last group, or else all of it."""
        found = _compiled(pattern).match(self.text, self.position)
        if not found:
            raise Unparsable
        self.position = found.end()
        return found[found.lastindex or 0]


class WordReader(Cursor, ABC):
    def __init__(self, text: str, flow: Flow) -> None:
        super().__init__(text)
        self.flow = flow
        self.budget = flow.budget
        self.budget.spend(len(text) + 10 * STEP)
        self._documents: list[tuple[Command, str, bool, str]] = []  # announced on this line
        self._in_substitution = False
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def read_list(self, *closers: str) -> str:
        """Parses commands up to one of `closers`, which is consumed and returned."""

    def peek(self) -> str:
        """Skips blanks and a comment, and returns the next token without consuming it."""
        token = _TOKEN.match(self.text, self.position)
        assert token  # the empty word matches anywhere
        self.position = token.start(1)
        return token[1]

    def accept(self, *tokens: str) -> bool:
        """Consumes the next token if it is one of these."""
        token = self.peek()
        return token in tokens and self.take(token)

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Unparsable

    def skip_lines(self) -> str:
        """Skips line ends, reads the here-documents after them, and peeks."""
        while (token := self.peek()) == "\n":
            self.take(token)
            documents, self._documents = self._documents, []
            for document in documents:
                self._read_document(*document)
        return token

    def read_written_input(self, operator: str, command: Command) -> None:
        """Reads a here-string, or the delimiter of a here-document that follows this line."""
        self.scan(BLANKS)
        start = self.position
        word = self.read_word()
        if operator == "<<<":
            command.document = unsplit(word)
            return
        command.document = ""
        expands = set(self.text[start : self.position]).isdisjoint("'\"\\")
        self._documents.append((command, word, expands, "\t" if operator == "<<-" else ""))

    def _read_document(self, command: Command, delimiter: str, expands: bool, indent: str) -> None:
        """Like bash, this makes do with the end of the script, or with `EOF)` inside `$( )`."""
        lines = []
        while self.char() != END:
            line = self.scan(r"(?:[^\\\n]+|\\.?)*" if expands else r"[^\n]*")
            line = line.replace("\\\n", "").lstrip(indent)
            if self._in_substitution and line.startswith(delimiter + ")"):
                self.position -= len(line) - len(delimiter)
                break
            self.take("\n")
            if line == delimiter:
                break
            lines.append(line + "\n")
        body = "".join(lines)
        with suppress(Unparsable):  # that fails the one command, not the script
            command.document = unsplit(type(self)(body, self.flow)._read_quoted(END)) if expands else body

    def at_word(self) -> bool:
        token = self.peek()
        return token[:1] not in WORD_ENDS or token in PROCESS_SUBSTITUTIONS

    def read_word(self) -> str:
        if not self.at_word():
            raise Unparsable
        self.budget.spend(STEP)
        parts = [self.scan(_UNQUOTED)]
        while (
            self.char() not in WORD_ENDS
            or self.at(PROCESS_SUBSTITUTIONS)
            or (parts[-1].endswith(_EXTENDED_GLOBS) and self.at("("))
        ):
            parts += [self._read_special(), self.scan(_UNQUOTED)]
        return "".join(parts)

    def _read_special(self) -> str:
        if self.at("'"):
            return self.scan("'([^']*)'")
        if self.take('"') or self.take('$"'):
            return self._read_quoted('"')
        if self.take("$'"):
            text = re.sub(_ANSI_ESCAPE, _ansi_character, self.scan(r"((?:[^'\\]|\\.)*)'"))
            return text.partition("\0")[0]  # as in bash, a NUL cuts it short
        if self.take("\\\n"):
            return ""
        if self.take("\\"):
            return self.scan(".?") or "\\"
        return self._read_expansion(quoted=False)

    def _read_quoted(self, closer: str) -> str:
        """Reads up to a closing `"`, or with END the body of an unquoted here-document."""
        parts = []
        while True:
            parts.append(_unescaped(self.scan(rf"(?:[^\\$`{closer}]+|\\.?)*"), closer))
            if self.char() == closer:
                self.take(closer)
                return "".join(parts)
            parts.append(self._read_expansion(quoted=True))

    def _read_expansion(self, quoted: bool) -> str:
        start, certain, folder = self.position, len(self.flow.certain), self.flow.folder
        with self.budget:
            if self.at("$") and not self.at("$("):
                value = self._read_parameter(quoted)
            else:
                value = self._read_substitution(quoted)
        self.flow.cut(certain)
        self.flow.folder = folder
        if value:
            self.budget.spend(len(value))
            return value if quoted else FIELD_BREAK.join(value.split())
        written = self.text[start : self.position]
        if len(written) > 1 and written[0] in "$`":
            self.flow.expansions.add(written)
        return written

    def _read_parameter(self, quoted: bool) -> str:
        if not self.take("${"):
            return self.flow.value_of(self.scan(r"\$([$?@*\d]|\w*)"))
        start = self.position
        self._skip_enclosed("}", quoted)
        name, _, default = self.text[start : self.position - 1].partition(":-")
        is_literal = set(default).isdisjoint("'\"\\$`")
        return self.flow.value_of(name, default if is_literal else "")

    def _read_substitution(self, quoted: bool) -> str:
        """Reads backticks, `$( )`, `$(( ))`, `<( )` or `@( )`, and returns its value if known."""
        first = len(self.flow.commands)
        opener = self.scan(".")
        if opener == "`":
            script = _unescaped(self.scan(r"((?:[^`\\]|\\.)*)`"), '"' if quoted else "")
            with suppress(Unparsable):  # the shell too carries on after an error in here
                type(self)(script, self.flow).read_list(END)
        elif opener == "(":
            self._skip_enclosed("()")
        elif opener != "$" or not self.skip_arithmetic():
            self.take("(")
            documents, was_inside = self._documents, self._in_substitution
            self._documents, self._in_substitution = [], True
            self.read_list(")")
            documents += self._documents
            self._documents, self._in_substitution = documents, was_inside
        inside = self.flow.commands[first : first + 2]
        for command in inside:
            command.only_quotes = command.words == ["cat"] and command.document is not None and not command.writes
        if opener in "$`" and len(inside) == 1 and not inside[0].writes:
            return inside[0].output.rstrip("\n")
        return ""

    def skip_arithmetic(self) -> bool:
        """Skips `((...))`, unless that turns out to be one subshell inside another."""
        start, first = self.position, len(self.flow.commands)
        if start in self._not_arithmetic or not self.take("(("):
            return False
        self._skip_enclosed("()")
        if self.take(")"):
            return True
        self.budget.spend(self.position - start)
        self._not_arithmetic.add(start)
        self.position = start
        del self.flow.commands[first:]
        return False

    def _skip_enclosed(self, brackets: str, quoted: bool = False) -> None:
        """Skips text that is no command, though substitutions in it run. Braces do not nest."""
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
    return re.sub(rf"\\([\\$`{quote}])|\\\n", r"\1", text) if "\\" in text else text


def _ansi_character(escape: re.Match[str]) -> str:
    octal, hexadecimal, other = escape.groups()
    if other:
        return _ANSI_CHARACTERS.get(other, escape[0])
    code = int(octal, 8) if octal else int(hexadecimal[1:], 16)
    return chr(min(code, sys.maxunicode))


def fields_of(word: str) -> list[str]:
    """The arguments that one word becomes."""
    return list(filter(None, word.split(FIELD_BREAK))) if word else [""]


def unsplit(word: str) -> str:
    """A word in a place where the shell does not split it."""
    return word.replace(FIELD_BREAK, " ")


def is_assignment(word: str) -> bool:
    target, equals, _ = word.partition("=")
    return bool(equals) and target.rstrip("+").partition("[")[0].isidentifier()


def joined(folder: str, path: str) -> str:
    starts_afresh = path.startswith(("/", "~", "$")) or path[1:2] == ":"
    return path if starts_afresh or not folder else f"{folder}/{path}"
