"""Parses a shell script, and lists every command that it would run."""

from __future__ import annotations

from oncetold.checks.shell.command import BACKGROUND, SEQUENCE, Command, with_bare_program
from oncetold.checks.shell.words import (
    BLANKS,
    END,
    FIELD_BREAK,
    MAX_SCRIPT_LENGTH,
    PROCESS_SUBSTITUTIONS,
    STEP,
    WORD_ENDS,
    Budget,
    Flow,
    OverLimit,
    Unparsable,
    WordReader,
    fields_of,
    is_assignment,
    joined,
    unsplit,
)
from oncetold.checks.shell.wrappers import Script, run_by

_COMPOUNDS = ("(", "{", "[[", "if", "while", "until", "for", "select", "case", "function")
# The keywords that a list of commands follows, each with those that can end that list.
_CLOSERS = {
    "{": ["}"],
    "if": ["then"],
    "elif": ["then"],
    "then": ["elif", "else", "fi"],
    "else": ["fi"],
    "while": ["do"],
    "until": ["do"],
    "do": ["done"],
}
_COMMAND_ENDS = {END, "\n", ";", ";;", ";&", ";;&", "&", "&&", "|", "||", "|&", ")"}
_CANNOT_START = _COMMAND_ENDS | {"then", "elif", "else", "fi", "do", "done", "esac", "}"}
_REDIRECT = r"((?:\d+|\{\w+\})(?=[<>])|)(&>>?|<<[-<]?|<[&>]|>[>|&]|[<>](?!\())"  # a descriptor, and an operator
# `set -e` proves less than this: the shell ignores it where a client runs the script as `eval ... && pwd`.
_OR_EXIT = r"(?=\|\| *exit(?: +(?:[1-9]\d?|\$\?))? *(?:[;\n)]|\Z))"
# Most words mean what they spell, and a run of those is taken at once.
_PLAIN_WORDS = r"(?:[ \t]*[\w./:@%,+*~-]+(?=[ \t\n;&|)]|\Z))*"


def read_commands(script: str, is_powershell: bool = False) -> list[Command]:
    """The commands on any branch; none if the script is unparsable. Raises OverLimit."""
    if len(script) > MAX_SCRIPT_LENGTH:
        raise OverLimit
    walk = _Walk()
    walk.visit_script(Script(script, is_powershell=is_powershell), None, [])
    return walk.commands


def commands_in(script: str, is_powershell: bool = False) -> list[Command]:
    """The same, with none for a script that is over the limits."""
    try:
        return read_commands(script, is_powershell)
    except OverLimit:
        return []


class _Walk:
    """Lists a script's commands. After a wrapper, a shell or a function come those that it runs."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._budget = Budget()
        self._functions: dict[str, tuple[str, dict[str, str]]] = {}
        self._expansions: set[str] = set()
        self._exports: list[Command] = []

    def visit_script(self, script: Script, wrapper: Command | None, lead: list[str]) -> None:
        text = script.text
        flow = Flow(self._budget, script.variables, script.arguments)
        try:
            if script.is_powershell:
                from oncetold.checks.shell.powershell import as_posix

                text = as_posix(text, self._budget)
            if FIELD_BREAK in text:
                raise Unparsable
            _Parser(text, flow).read_list(END)
        except Unparsable:
            return  # a syntax error inside `bash -c` does not stop the script around it
        self._functions.update(flow.functions)
        self._expansions.update(flow.expansions)

        # The parser's positions count only its own commands, so they are mapped to the whole list.
        starts = [len(self.commands)]
        for command in flow.commands:
            command.lead = lead
            if not command.only_quotes:
                self._visit(command, wrapper)
            starts.append(len(self.commands))
        for command, start, end in zip(flow.commands, starts, starts[1:]):
            if command.certain_until is not None:
                command.certain_until = starts[command.certain_until]
                for inner in self.commands[start:end]:
                    if inner.certain_until is None:
                        inner.certain_until, inner.cut_by = command.certain_until, command.cut_by

    def _visit(self, command: Command, wrapper: Command | None) -> None:
        self._budget.spend(len(self._expansions) // 4)  # each is looked for in each command's text
        if wrapper:
            self._budget.spend(len(" ".join(command.typed)) + len(wrapper.pipeline) + len(wrapper.folder))
            command.wrapper = wrapper
            command.folder = joined(wrapper.folder, command.folder) if command.folder else wrapper.folder
            command.pipeline += wrapper.pipeline
            command.is_hidden_by_pipe |= wrapper.is_hidden_by_pipe
        command.script = self.commands
        command.position = len(self.commands)
        command.expansions = self._expansions
        command.exports = self._exports
        self.commands.append(command)
        if command.words[0] == "export":
            self._budget.spend(len(self._exports))
            self._exports = [*self._exports, command]
        if command.typed and command.typed[0] in self._functions:
            self._visit_function(command)
        else:
            for inner in run_by(command):
                self._visit_inner(inner, command)

    def _visit_function(self, caller: Command) -> None:
        name, *arguments = caller.typed
        body, variables = self._functions.pop(name)  # so recursion is followed once
        with self._budget:
            self.visit_script(Script(body, arguments, variables=variables), caller, caller.assignments)
        self._functions[name] = body, variables

    def _visit_inner(self, inner: Command | Script, wrapper: Command) -> None:
        first = wrapper.outermost
        with self._budget:
            if isinstance(inner, Script):
                words = [*first.lead, *first.assignments, *first.typed]
                self._budget.spend(len(words))
                script_at = next((at for at, word in enumerate(words) if inner.text.startswith(word)), None)
                self.visit_script(inner, wrapper, words[:script_at])
            elif inner.typed:
                inner.outermost = first
                wrapper.wrapped.append(inner)
                self._visit(inner, wrapper)


class _Parser(WordReader):
    def read_list(self, *closers: str) -> str:
        flow = self.flow
        certain, assigned = len(flow.certain), len(flow.assigned)
        while (token := self.skip_lines()) not in closers:
            flow.cut(certain, SEQUENCE)
            folder = flow.folder
            connector = self._read_chain(token)
            if connector == "||":  # and `exit 1`, so whatever follows shows that the chain succeeded
                certain = len(flow.certain)
                self.take(connector)
                connector = self._read_pipeline(self.peek())
            if connector == "&":
                flow.cut(certain, BACKGROUND)
                flow.folder = folder
            if connector in (";", "&"):
                self.take(connector)
            elif connector != "\n" and connector not in closers:
                raise Unparsable
        self.take(token)
        flow.forget(assigned)
        return token

    def _read_chain(self, token: str) -> str:
        """Reads pipelines joined by `&&` and `||` from `token` on, and returns the next token."""
        certain = len(self.flow.certain)
        token = self._read_pipeline(token)
        assigned = len(self.flow.assigned)
        while token == "&&" or (token == "||" and not self.match(_OR_EXIT)):
            self.take(token)
            if token == "&&":
                token = self._read_pipeline(self.skip_lines())
            else:
                token = self.skip_lines()
                self.flow.cut(certain)
                token = self._read_pipeline(token)
                self.flow.cut(certain)
        self.flow.forget(assigned)
        return token

    def _read_pipeline(self, first: str) -> str:
        flow = self.flow
        certain, folder = len(flow.certain), flow.folder
        command = self._read_command(first)
        assigned = len(flow.assigned)
        while (token := self.peek()) in ("|", "|&"):
            self.take(token)
            token = self.skip_lines()
            earlier = flow.certain[certain:]
            self.budget.spend(len(earlier))
            flow.folder = folder
            command = self._read_command(token, piped_from=command)
            flow.folder = folder
            for source in earlier:
                source.pipeline.append(command)
                source.is_hidden_by_pipe |= not flow.has_pipefail
            flow.forget(assigned)
        if first == "!":
            flow.cut(certain)
        return token

    def _read_command(self, token: str, piped_from: Command | None = None) -> Command:
        while token in ("!", "coproc") or (token == "time" and self._times_a_compound()):
            self.take(token)
            if token == "time":
                self.accept("-p")
                self.flow.add(Command(["time"]))
            token = self.peek()
        if token in _CANNOT_START:
            raise Unparsable
        command = Command([])
        command.piped_from = piped_from
        if token in _COMPOUNDS:
            self._read_compound(token)
            while self.peek() and self._read_redirect(command):
                pass
        else:
            self._read_simple(command)
        if len(command.typed) == 1 and self.accept("("):
            self.expect(")")
            self._read_function(command.typed[0])
        else:
            self.flow.add(command)
        return command

    def _times_a_compound(self) -> bool:
        """Whether `time` is a keyword here. Before a simple command it is a wrapper."""
        start = self.position
        self.take("time")
        self.accept("-p")
        following = self.peek()
        self.position = start
        return following in (*_COMPOUNDS, "!")

    def _read_simple(self, command: Command) -> None:
        while True:
            plain = self.scan(_PLAIN_WORDS).split()
            self.budget.spend(STEP * len(plain))
            command.typed += plain
            token = self.peek()
            if token in _COMMAND_ENDS or token == "(":
                command.words = with_bare_program(command.typed)
                return
            if self._read_redirect(command):
                continue
            start = self.position
            word = self.read_word()
            assigns = is_assignment(self.text[start : self.position])
            if assigns and word.endswith("=") and self.take("("):
                self._read_array(word[:-1])
            elif assigns and not command.typed:
                command.assignments.append(unsplit(word))
            else:
                command.typed += fields_of(word)

    def _read_array(self, name: str) -> None:
        key = name.rstrip("+") + "[@]"
        earlier = self.flow.value_of(key) if name.endswith("+") else ""
        self.budget.spend(len(earlier))
        items = [earlier] if earlier else []
        while self.skip_lines() != ")":
            items += fields_of(self.read_word())
        self.take(")")
        self.flow.assign(key, FIELD_BREAK.join(items))

    def _read_redirect(self, command: Command) -> bool:
        """Returns whether one was next."""
        redirect = self.match(_REDIRECT)
        if not redirect:
            return False
        descriptor, operator = redirect.groups()
        if operator.startswith("<<"):
            self.read_written_input(operator, command if descriptor in ("", "0") else Command([]))
            return True
        target = unsplit(self.read_word())
        command.redirects.append((descriptor + operator, target))
        is_a_descriptor = operator == ">&" and (target == "-" or target.rstrip("-").isdigit())
        if ">" in operator and not is_a_descriptor and not target.startswith(PROCESS_SUBSTITUTIONS):
            command.writes.append(target)
        return True

    def _read_compound(self, keyword: str) -> None:
        certain = len(self.flow.certain)
        with self.budget:
            if self.skip_arithmetic():
                return
            self.take(keyword)
            if keyword == "(":
                outside = self.flow.folder, self.flow.has_pipefail
                self.read_list(")")
                self.flow.folder, self.flow.has_pipefail = outside
            elif keyword == "{":
                self.read_list("}")
            elif keyword == "[[":
                self._read_test()
            elif keyword == "case":
                self._read_case()
            elif keyword == "function":
                name = self.read_word()
                self.match(rf"{BLANKS}\({BLANKS}\)")
                self._read_function(name)
            else:
                self._read_branches(keyword)
        if keyword not in ("(", "{"):
            self.flow.cut(certain)

    def _read_branches(self, keyword: str) -> None:
        """Reads the rest of an `if` or a loop."""
        certain = len(self.flow.certain)
        if keyword in ("for", "select"):
            keyword = self._read_loop_head()
        while keyword in _CLOSERS:
            keyword = self.read_list(*_CLOSERS[keyword])
            if keyword != "then":  # which is reached only if its condition succeeded
                self.flow.cut(certain)

    def _read_loop_head(self) -> str:
        """Returns the keyword that opens the loop's body."""
        self.scan(BLANKS)
        if not self.skip_arithmetic():
            self.flow.assign(self.read_word(), "")
            if self.skip_lines() == "in":
                while self.at_word():
                    self.read_word()
        self.accept(";")
        keyword = "{" if self.skip_lines() == "{" else "do"
        self.expect(keyword)
        return keyword

    def _read_case(self) -> None:
        self.read_word()
        self.skip_lines()
        self.expect("in")
        certain = len(self.flow.certain)
        while self.skip_lines() != "esac":
            self.flow.cut(certain)
            self.accept("(")
            self.read_word()
            while self.accept("|"):
                self.read_word()
            self.expect(")")
            if self.read_list(";;", ";&", ";;&", "esac") == "esac":
                return
        self.take("esac")

    def _read_test(self) -> None:
        """Inside `[[ ]]` operators only compare, and a `#` is likelier in a pattern than a comment."""
        while True:
            self.scan(BLANKS)
            if self.char() in WORD_ENDS + "#":
                self.scan(".")
            elif self.accept("]]"):
                return
            else:
                self.read_word()

    def _read_function(self, name: str) -> None:
        """Its body runs only if it is called, and is then parsed again with its arguments."""
        keyword = self.skip_lines()
        if keyword not in _COMPOUNDS:
            raise Unparsable
        start, outside = self.position, self.flow
        self.budget.spend(len(outside.variables))
        self.flow = Flow(self.budget, {})
        with self.budget:
            self._read_command(keyword)
        self.flow = outside
        self.flow.functions[name] = self.text[start : self.position], dict(outside.variables)
