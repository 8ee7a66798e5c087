"""The shell's grammar: lists, pipelines, simple commands with their redirects, compound commands and functions."""

from contextlib import suppress
from typing import NamedTuple, Optional

from oncetold.checks.shell.calls import (
    BACKGROUND,
    FIELD_BREAK,
    SEQUENCE,
    UNCERTAIN,
    Call,
    Flow,
    Input,
    Script,
    is_assignment,
)
from oncetold.checks.shell.words import (
    BLANKS,
    END,
    OPERATORS,
    OUTPUT_REDIRECTS,
    PROCESS_SUBSTITUTIONS,
    REDIRECTS,
    STEP,
    WORD_ENDS,
    Budget,
    Unparsable,
    WordReader,
    fields_of,
    unsplit,
)

_CLAUSE_ENDS = (";;", ";&", ";;&", "esac")
_CANNOT_START = (OPERATORS - REDIRECTS - {"("}) | {END, "then", "elif", "else", "fi", "do", "done", "esac", "}"}
_DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_FORGETTERS = ("read", "unset", "mapfile", "readarray", "getopts")
_DESCRIPTOR = r"(?:(?:\d+|\{\w+\})(?=[<>](?!\()))?"  # the `2` of `2>`
_PLAIN_WORDS = r"(?:[ \t]+[\w./:@%,+=-]+(?=[ \t\n]|\Z))*"  # most arguments, which mean what they spell
_CONTINUED_LINE = r"(?:[^\\\n]+|\\.?)*"


class _HereDocument(NamedTuple):
    delimiter: str
    expands: bool
    indent: str  # what is stripped from the start of each line
    feeds: Input


def parse(script: Script, budget: Budget) -> Flow:
    if FIELD_BREAK in script.text:
        raise Unparsable
    budget.spend(len(script.variables))
    flow = Flow(script)
    _Parser(script.text, budget, flow).read_list(END)
    return flow


class _Parser(WordReader):
    def __init__(self, text: str, budget: Budget, flow: Flow) -> None:
        super().__init__(text, budget, flow)
        self._pending: list[_HereDocument] = []  # announced on this line
        self._in_substitution = False

    def read_list(self, *closers: str) -> str:
        """Commands up to one of `closers`, which is consumed and returned."""
        mark = self.variables.mark()
        start = self.flow.mark()
        self._skip_lines()
        while (token := self.peek()) not in closers:
            self.flow.cut(start, SEQUENCE)
            folder = self.flow.folder
            self._read_chain()
            if self.accept("&"):
                self.flow.cut(start, BACKGROUND)
                self.flow.folder = folder
            elif not self.accept(";") and self.peek() not in ("\n", *closers):
                raise Unparsable
            self._skip_lines()
        self.take(token)
        self.variables.forget_since(mark)
        return token

    def read_substitution(self) -> None:
        outer_pending, outer_state = self._pending, self._in_substitution
        self._pending, self._in_substitution = [], True
        self.read_list(")")
        outer_pending += self._pending
        self._pending, self._in_substitution = outer_pending, outer_state

    def read_nested(self, script: str) -> None:
        with suppress(Unparsable):  # The shell parses backticks as it expands them, and carries on after an error.
            _Parser(script, self.budget, self.flow).read_list(END)

    def _read_chain(self) -> None:
        start = self.flow.mark()
        self._read_pipeline()
        mark = self.variables.mark()
        while (operator := self.peek()) in ("&&", "||"):
            self.take(operator)
            self._skip_lines()
            if operator == "&&":
                self._read_pipeline()
                continue
            self.flow.cut(start, UNCERTAIN)
            self._read_pipeline()
            self.flow.cut(start, UNCERTAIN)
        self.variables.forget_since(mark)

    def _read_pipeline(self) -> None:
        start, folder = self.flow.mark(), self.flow.folder
        is_negated = self.peek() == "!"
        call = self._read_command(None)
        mark = self.variables.mark()
        while self.accept("|", "|&"):
            self._skip_lines()
            end, self.flow.folder = self.flow.mark(), folder
            self.budget.spend(end - start)
            call = self._read_command(call)
            self.flow.pipe(start, end, call)
            self.flow.folder = folder
        self.variables.forget_since(mark)
        if is_negated:
            self.flow.cut(start, UNCERTAIN)

    def _read_command(self, piped_from: Optional[Call]) -> Call:
        while self.accept("!", "coproc") or self._skip_timing():
            pass
        call = Call([])
        call.stdin.piped_from = piped_from
        if self.peek() in _CANNOT_START:
            raise Unparsable
        if self._read_compound():
            self._read_redirects(call)
        else:
            self._read_simple(call)
        if len(call.words) == 1 and self.accept("("):
            self.expect(")")
            self._read_function_body(call.words[0])
        elif call.words or call.writes or "<" in dict(call.redirects):
            self.budget.spend(len(self.flow.folder))
            self.flow.add(call)
        return call

    def _skip_timing(self) -> bool:
        """Take `time` as a keyword in front of a compound command. Elsewhere it is a wrapper like any other."""
        start = self.position
        if self.accept("time"):
            self.accept("-p")
            if self.peek() in _COMPOUNDS or self.peek() == "!":
                self.flow.add(Call(["time"]))
                return True
        self.position = start
        return False

    def _read_simple(self, call: Call) -> None:
        self._read_redirects(call)
        while self.at_word():
            self._read_argument(call)
            if call.words:
                plain = self.scan(_PLAIN_WORDS).split()
                self.budget.spend(STEP * len(plain))
                call.words += plain
            self._read_redirects(call)
        self._track_variables(call)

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
        key = name.rstrip("+") + "[@]"
        earlier = self.variables.get(key) if name.endswith("+") else ""
        self.budget.spend(len(earlier))
        items = [earlier] if earlier else []
        self._skip_lines()
        while not self.accept(")"):
            items += fields_of(self.read_word())
            self._skip_lines()
        self.variables.assign(key, FIELD_BREAK.join(items))

    def _track_variables(self, call: Call) -> None:
        if not call.words or call.words[0] in _DECLARERS:
            for word in filter(is_assignment, call.words or call.assignments):
                name, _, value = word.partition("=")
                self.variables.assign(name.rstrip("+"), "" if name.endswith("+") else value)
        elif call.words[0] in _FORGETTERS:
            for name in call.words[1:]:
                self.variables.assign(name)
        elif call.words[0] == "shift":
            count = "".join(call.words[1:2])
            self.budget.spend(len(self.variables.arguments))
            self.variables.arguments = self.variables.arguments[int(count[:3]) if count.isdecimal() else 1 :]

    def _read_redirects(self, call: Call) -> None:
        while self.peek():
            descriptor = self.scan(_DESCRIPTOR)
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
        self.scan(BLANKS)
        start = self.position
        word = self.read_word()
        if operator == "<<<":
            feeds.text = unsplit(word)
            return
        is_quoted = any(quote in self.text[start : self.position] for quote in "'\"\\")
        self._pending.append(_HereDocument(word, not is_quoted, "\t" if operator == "<<-" else "", feeds))

    def _skip_lines(self) -> None:
        """Pass over line ends, and over the here-documents that follow them."""
        while self.accept("\n"):
            pending, self._pending = self._pending, []
            for document in pending:
                body = self._read_body(document)
                document.feeds.text = self._expanded(body) if document.expands else body

    def _read_body(self, document: _HereDocument) -> str:
        """Up to the terminator. Like bash, make do with the end of the script, or with `EOF)` inside `$( )`."""
        lines = []
        while self.char() != END:
            line = self.scan(_CONTINUED_LINE if document.expands else r"[^\n]*")
            line = line.replace("\\\n", "").lstrip(document.indent)
            if self._in_substitution and line.startswith(document.delimiter + ")"):
                self.position -= len(line) - len(document.delimiter)
                break
            self.take("\n")
            if line == document.delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)

    def _expanded(self, body: str) -> str:
        try:
            return unsplit(_Parser(body, self.budget, self.flow).read_expanding(END))
        except Unparsable:
            return ""  # This fails the one command that reads the body, not the script.

    def _read_compound(self) -> bool:
        keyword = self.peek()
        if keyword not in _COMPOUNDS:
            return False
        start = self.flow.mark()
        with self.budget:
            if not self.skip_arithmetic():
                self.take(keyword)
                _COMPOUNDS[keyword](self)
        if keyword not in ("(", "{"):
            self.flow.cut(start, UNCERTAIN)
        return True

    def _read_subshell(self) -> None:
        outside = self.flow.folder, self.flow.has_pipefail
        self.read_list(")")
        self.flow.folder, self.flow.has_pipefail = outside

    def _read_group(self) -> None:
        self.read_list("}")

    def _read_if(self) -> None:
        start, closer = self.flow.mark(), "elif"
        while closer == "elif":
            self.read_list("then")
            closer = self.read_list("elif", "else", "fi")
            self.flow.cut(start, UNCERTAIN)
        if closer == "else":
            self.read_list("fi")

    def _read_while(self) -> None:
        start = self.flow.mark()
        self.read_list("do")
        self.flow.cut(start, UNCERTAIN)
        self.read_list("done")

    def _read_for(self) -> None:
        self.scan(BLANKS)
        if not self.skip_arithmetic():
            self._read_loop_variable()
        self.accept(";")
        self._skip_lines()
        if not (self.peek() == "{" and self._read_compound()):
            self.expect("do")
            self.read_list("done")

    def _read_loop_variable(self) -> None:
        self.variables.assign(self.read_word())
        self._skip_lines()
        if self.accept("in"):
            while self.at_word():
                self.read_word()

    def _read_case(self) -> None:
        self.read_word()
        self._skip_lines()
        self.expect("in")
        self._skip_lines()
        start = self.flow.mark()
        while not self.accept("esac"):
            self.flow.cut(start, UNCERTAIN)
            self._read_case_patterns()
            if self.read_list(*_CLAUSE_ENDS) == "esac":
                return
            self._skip_lines()

    def _read_case_patterns(self) -> None:
        self.accept("(")
        self.read_word()
        while self.accept("|"):
            self.read_word()
        self.expect(")")

    def _read_test(self) -> None:
        """Inside `[[ ]]` operators compare and group, and a `#` is likelier part of a pattern than a comment."""
        while True:
            self.scan(BLANKS)
            if self.char() in WORD_ENDS + "#":
                self.scan(".")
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
        """It runs only if the function is called, and is then parsed again with its arguments."""
        self._skip_lines()
        if self.peek() not in _COMPOUNDS:
            raise Unparsable
        start, known = self.position, dict(self.variables.values)
        self.budget.spend(len(known))
        outside = self.flow, self.variables
        self.flow = Flow(Script(""))
        self.variables = self.flow.variables
        with self.budget:
            self._read_command(None)
        self.flow, self.variables = outside
        self.flow.functions[name] = Script(self.text[start : self.position], variables=known)


def _names_output_file(operator: str, target: str) -> bool:
    copies_descriptor = operator == ">&" and (target == "-" or target.rstrip("-").isdigit())
    return operator in OUTPUT_REDIRECTS and not copies_descriptor and not target.startswith(PROCESS_SUBSTITUTIONS)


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
