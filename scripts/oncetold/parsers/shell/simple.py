"""Read a simple command: assignments, words and redirects, in any order the shell allows."""

from __future__ import annotations

from abc import abstractmethod

from oncetold.parsers.shell.calls import Call, Input
from oncetold.parsers.shell.cursor import OUTPUT_REDIRECTS, PROCESS_SUBSTITUTIONS, REDIRECTS
from oncetold.parsers.shell.flow import ParsedSoFar
from oncetold.parsers.shell.heredocs import HereDocument
from oncetold.parsers.shell.limits import STEP, Budget
from oncetold.parsers.shell.variables import UNKNOWN
from oncetold.parsers.shell.words import FIELD_BREAK, WordReader, fields_of, unsplit

_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_NOT_PLAIN = "\t\n;&|<>()'\"\\$`#"
_AFTER_A_WHOLE_WORD = "\n;&|"
_FORGETTERS = ("read", "unset", "mapfile", "readarray", "getopts")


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
