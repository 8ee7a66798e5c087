"""The shell's grammar: lists, pipelines, compound commands and function definitions."""

from __future__ import annotations

from oncetold.checks.shell.calls import BACKGROUND, FALLBACK, SEQUENCE, UNKNOWN, Call, Input, ParsedSoFar
from oncetold.checks.shell.cursor import END, OPERATORS, REDIRECTS, WORD_ENDS, Budget, Unparsable
from oncetold.checks.shell.words import SimpleReader, unsplit

_CLAUSE_ENDS = (";;", ";&", ";;&", "esac")
_CANNOT_START = (OPERATORS - REDIRECTS - {"("}) | {END, "then", "elif", "else", "fi", "do", "done", "esac", "}"}


def parse(script: str, budget: Budget) -> ParsedSoFar:
    if "\0" in script:
        raise Unparsable
    findings = ParsedSoFar()
    _Parser(script, budget, findings).read_list(END)
    return findings


class _Parser(SimpleReader):
    def read_list(self, *closers: str) -> str:
        """Commands up to one of `closers`, which is consumed and returned."""
        mark = self.findings.variables.mark()
        flow = self.findings.flow
        start = flow.mark()
        self.skip_lines()
        while (token := self.peek()) not in closers:
            flow.cut(start, SEQUENCE)
            folder = flow.folder
            self._read_chain()
            if self.accept("&"):
                flow.cut(start, BACKGROUND)
                flow.folder = folder
            elif not self.accept(";") and self.peek() not in ("\n", *closers):
                raise Unparsable
            self.skip_lines()
        self.take(token)
        self.findings.variables.forget_since(mark)
        return token

    def read_substitution(self) -> None:
        outer_pending, outer_state = self.pending, self.in_substitution
        self.pending, self.in_substitution = [], True
        self.read_list(")")
        outer_pending += self.pending
        self.pending, self.in_substitution = outer_pending, outer_state

    def read_nested(self, script: str) -> None:
        try:
            _Parser(script, self.budget, self.findings).read_list(END)
        except Unparsable:
            return  # The shell parses backticks only as it expands them, and carries on after an error there.

    def expand(self, body: str) -> str:
        try:
            return unsplit(_Parser(body, self.budget, self.findings).read_expanding(END))
        except Unparsable:
            return ""  # This fails the one command that reads the body, not the script.

    def _read_chain(self) -> None:
        flow = self.findings.flow
        start = flow.mark()
        self._read_pipeline()
        mark = self.findings.variables.mark()
        while (operator := self.peek()) in ("&&", "||"):
            self.take(operator)
            self.skip_lines()
            if operator == "&&":
                self._read_pipeline()
                continue
            flow.cut(start, FALLBACK)
            self._read_pipeline()
            flow.cut(start, FALLBACK)
        self.findings.variables.forget_since(mark)

    def _read_pipeline(self) -> None:
        flow = self.findings.flow
        start, folder = flow.mark(), flow.folder
        is_negated = self.peek() == "!"
        call = self._read_command(None)
        mark = self.findings.variables.mark()
        while self.accept("|", "|&"):
            self.skip_lines()
            end, flow.folder = flow.mark(), folder
            self.budget.spend(end - start)
            call = self._read_command(call)
            flow.pipe(start, end, call)
            flow.folder = folder
        self.findings.variables.forget_since(mark)
        if is_negated:
            flow.cut(start, FALLBACK)

    def _read_command(self, piped_from: Call | None) -> Call:
        self._skip_prefixes()
        call = Call([], Input(piped_from))
        if self.peek() in _CANNOT_START:
            raise Unparsable
        if self._read_compound():
            self.read_redirects(call)
        else:
            self.read_simple(call)
        if len(call.words) == 1 and self.accept("("):
            self.expect(")")
            self._read_function_body(call.words[0])
        elif call.words or call.writes:
            self._add(call)
        return call

    def _add(self, call: Call) -> None:
        self.findings.calls.append(call)
        self.findings.flow.place(call)
        self.budget.spend(len(call.standing.folder))

    def _skip_prefixes(self) -> None:
        while self.accept("!", "coproc") or self._skip_timing():
            pass

    def _skip_timing(self) -> bool:
        """Take `time` as a keyword in front of a compound command. Elsewhere it is a wrapper like any other."""
        start = self.position
        if self.accept("time"):
            self.accept("-p")
            if self.peek() in _COMPOUNDS or self.peek() == "!":
                self._add(Call(["time"]))
                return True
        self.position = start
        return False

    def _read_compound(self) -> bool:
        keyword = self.peek()
        if keyword not in _COMPOUNDS:
            return False
        start = self.findings.flow.mark()
        with self.budget:
            if not self.skip_arithmetic():
                self.take(keyword)
                _COMPOUNDS[keyword](self)
        if keyword not in ("(", "{"):
            self.findings.flow.cut(start, SEQUENCE)
        return True

    def _read_subshell(self) -> None:
        flow = self.findings.flow
        outside = flow.folder, flow.has_pipefail
        self.read_list(")")
        flow.folder, flow.has_pipefail = outside

    def _read_group(self) -> None:
        self.read_list("}")

    def _read_if(self) -> None:
        start, closer = self.findings.flow.mark(), "elif"
        while closer == "elif":
            self.read_list("then")
            closer = self.read_list("elif", "else", "fi")
            self.findings.flow.cut(start, SEQUENCE)
        if closer == "else":
            self.read_list("fi")

    def _read_while(self) -> None:
        start = self.findings.flow.mark()
        self.read_list("do")
        self.findings.flow.cut(start, SEQUENCE)
        self.read_list("done")

    def _read_for(self) -> None:
        self.skip_blanks()
        if not self.skip_arithmetic():
            self._read_loop_variable()
        self.accept(";")
        self.skip_lines()
        if not (self.peek() == "{" and self._read_compound()):
            self.expect("do")
            self.read_list("done")

    def _read_loop_variable(self) -> None:
        self.findings.variables.assign(self.read_word(), UNKNOWN)
        self.skip_lines()
        if self.accept("in"):
            while self.at_word():
                self.read_word()

    def _read_case(self) -> None:
        self.read_word()
        self.skip_lines()
        self.expect("in")
        self.skip_lines()
        start = self.findings.flow.mark()
        while not self.accept("esac"):
            self.findings.flow.cut(start, SEQUENCE)
            self._read_case_patterns()
            if self.read_list(*_CLAUSE_ENDS) == "esac":
                return
            self.skip_lines()

    def _read_case_patterns(self) -> None:
        self.accept("(")
        self.read_word()
        while self.accept("|"):
            self.read_word()
        self.expect(")")

    def _read_test(self) -> None:
        """Inside `[[ ]]` operators compare and group, and a `#` is likelier part of a pattern than a comment."""
        while True:
            self.skip_blanks()
            if self.char() in WORD_ENDS + "#":
                self.take_char()
            elif self.accept("]]"):
                return
            else:
                self.read_word()

    def _read_function(self) -> None:
        name = self.read_word()
        start = self.position
        if not (self.accept("(") and self.accept(")")):
            self.position = start
        self._read_function_body(name)

    def _read_function_body(self, name: str) -> None:
        """The body is set aside, since it runs only if the function is called."""
        calls, known_calls = self.findings.calls, len(self.findings.calls)
        self.skip_lines()
        if self.peek() not in _COMPOUNDS:
            raise Unparsable
        flow = self.findings.flow
        start, folder, flow.folder = flow.mark(), flow.folder, ""
        with self.budget:
            self._read_command(None)
        flow.set_aside(start)
        flow.folder = folder
        self.findings.functions[name] = calls[known_calls:]
        del calls[known_calls:]


_COMPOUNDS = {
    "(": _Parser._read_subshell,
    "{": _Parser._read_group,
    "[[": _Parser._read_test,
    "if": _Parser._read_if,
    "while": _Parser._read_while,
    "until": _Parser._read_while,
    "for": _Parser._read_for,
    "select": _Parser._read_for,
    "case": _Parser._read_case,
    "function": _Parser._read_function,
}
