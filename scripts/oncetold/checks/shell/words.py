"""Reads a simple command: its words, assignments, redirects and here-documents.

An expansion whose value the script itself spells out is replaced by that value. Any other stays as it was written.
"""

from __future__ import annotations

from abc import ABC, abstractmethod  # Loaded by the interpreter's own start-up.

from oncetold.checks.shell.calls import SEQUENCE, UNKNOWN, Call, Input, ParsedSoFar, printed_by
from oncetold.checks.shell.cursor import (
    END,
    OUTPUT_REDIRECTS,
    PROCESS_SUBSTITUTIONS,
    REDIRECTS,
    STEP,
    WORD_ENDS,
    Budget,
    Cursor,
    Unparsable,
    read_ansi_quoted,
    read_backticks,
    read_escape,
)

# Marks where an expansion splits a word in two. No script can hold this character.
FIELD_BREAK = "\0"

_QUOTING = "'\"\\$`"
_EXTENDED_GLOBS = ("?", "*", "+", "@", "!")
_CLOSERS = {"(": ")", "{": "}"}

_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_NOT_PLAIN = "\t\n;&|<>()'\"\\$`#"
_AFTER_A_WHOLE_WORD = "\n;&|"
_FORGETTERS = ("read", "unset", "mapfile", "readarray", "getopts")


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


class SimpleReader(WordReader):
    def __init__(self, text: str, budget: Budget, findings: ParsedSoFar) -> None:
        super().__init__(text, budget, findings)
        self.pending: list[HereDocument] = []
        self.in_substitution = False

    @abstractmethod
    def expand(self, body: str) -> str:
        """The text of an unquoted here-document, with the commands inside it parsed."""

    def read_simple(self, call: Call) -> None:
        self.read_redirects(call)
        while self.at_word():
            self._read_argument(call)
            if call.words:
                self._read_plain_words(call)
            self.read_redirects(call)
        self._track_variables(call.words, call.assignments)

    def _read_plain_words(self, call: Call) -> None:
        """Most arguments hold nothing that the shell reads, and can be taken at once."""
        start = self.position
        plain = self.take_until(_NOT_PLAIN)
        if self.char() not in _AFTER_A_WHOLE_WORD:
            plain = plain[: plain.rfind(" ") + 1]
        self.position = start + len(plain)
        words = [word for word in plain.split(" ") if word]
        self.budget.spend(STEP * len(words))
        call.words += words

    def read_redirects(self, call: Call) -> None:
        while (token := self.peek()) in REDIRECTS or _is_descriptor(token):
            descriptor = self._take_descriptor()
            operator = self.peek()
            if operator not in REDIRECTS:
                return
            self.take(operator)
            if operator.startswith("<<"):
                self._read_written_input(operator, call.stdin if descriptor in ("", "0") else Input())
                continue
            target = unsplit(self.read_word())
            call.redirects.append((descriptor + operator, target))
            if _names_output_file(operator, target):
                call.writes.append(target)

    def _read_written_input(self, operator: str, feeds: Input) -> None:
        feeds.is_written_out = True
        if operator == "<<<":
            feeds.text = unsplit(self.read_word())
        else:
            self._announce_here_document(operator, feeds)

    def skip_lines(self) -> None:
        """Pass over line ends, and over the here-documents that follow them."""
        while self.accept("\n"):
            pending, self.pending = self.pending, []
            for document in pending:
                body = document.read_body(self, self.in_substitution)
                document.feeds.text = self.expand(body) if document.expands else body

    def _read_argument(self, call: Call) -> None:
        start = self.position
        word = self.read_word()
        assigns = is_assignment(self.text[start : self.position])
        if assigns and word.endswith("=") and self.take("("):
            self._read_array(word[:-1])
        elif assigns and not call.words:
            call.assignments.append(unsplit(word))
        else:
            call.words += fields_of(word)

    def _read_array(self, name: str) -> None:
        items: list[str] = []
        self.skip_lines()
        while not self.accept(")"):
            items += fields_of(self.read_word())
            self.skip_lines()
        key = name.rstrip("+") + "[@]"
        earlier = self.findings.variables.get(key) if name.endswith("+") else ""
        self.budget.spend(len(earlier))
        self.findings.variables.assign(key, FIELD_BREAK.join([earlier, *items] if earlier else items))

    def _track_variables(self, words: list[str], assignments: list[str]) -> None:
        variables = self.findings.variables
        if not words or words[0] in _DECLARERS:
            for name, _, value in (word.partition("=") for word in words or assignments if is_assignment(word)):
                variables.assign(name.rstrip("+"), UNKNOWN if name.endswith("+") else value)
        elif words[0] in _FORGETTERS:
            for name in words[1:]:
                variables.assign(name, UNKNOWN)

    def _take_descriptor(self) -> str:
        """The `2` of `2>`, if the next token is one."""
        token = self.peek()
        if _is_descriptor(token) and self.text.startswith(("<", ">"), self.position + len(token)):
            self.take(token)
            return token
        return ""

    def _announce_here_document(self, operator: str, feeds: Input) -> None:
        self.skip_blanks()
        start = self.position
        delimiter = self.read_word()
        expands = not set(self.text[start : self.position]) & set("'\"\\")
        self.pending.append(HereDocument(delimiter, expands=expands, strips_tabs=operator == "<<-", feeds=feeds))


def is_assignment(word: str) -> bool:
    target, equals, _ = word.partition("=")
    return bool(equals) and target.rstrip("+").partition("[")[0].isidentifier()


def _is_descriptor(token: str) -> bool:
    return token.isdigit() or (token.startswith("{") and token.endswith("}") and token[1:-1].isidentifier())


def _names_output_file(operator: str, target: str) -> bool:
    copies_descriptor = operator == ">&" and (target == "-" or target.rstrip("-").isdigit())
    return operator in OUTPUT_REDIRECTS and not copies_descriptor and not target.startswith(PROCESS_SUBSTITUTIONS)
