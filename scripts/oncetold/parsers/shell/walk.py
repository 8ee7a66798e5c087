"""From a script to every command it would run, through wrappers, nested scripts and functions."""

from __future__ import annotations

from oncetold.parsers.shell.calls import Call, with_arguments
from oncetold.parsers.shell.command import Command
from oncetold.parsers.shell.flow import joined
from oncetold.parsers.shell.grammar import parse
from oncetold.parsers.shell.limits import MAX_SCRIPT_LENGTH, Budget, OverLimit, Unparsable
from oncetold.parsers.shell.wrappers import Script, run_by


def commands_in(script: str, is_powershell: bool = False) -> list[Command]:
    """Every simple command that the script would run, on any branch. Empty if unparsable or over the limits."""
    if len(script) > MAX_SCRIPT_LENGTH:
        return []
    walk = _Walk()
    try:
        walk.visit_script(Script(script, is_powershell=is_powershell), None)
    except OverLimit:
        return []
    return walk.commands


class _Walk:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._budget = Budget()
        self._functions: dict[str, list[Call]] = {}
        self._expansions: set[str] = set()
        self._upstream: dict[int, list[Command]] = {}  # by the id of a call's standing

    def visit_script(self, script: Script, outer: Command | None) -> None:
        try:
            findings = parse(self._as_posix(script), self._budget)
        except Unparsable:
            return  # A syntax error inside `bash -c` does not stop the script around it.
        self._functions.update(findings.functions)
        self._expansions.update(findings.expansions)
        self._visit_body(findings.calls, script.arguments, outer, _words_before(script, outer))

    def _as_posix(self, script: Script) -> str:
        if not script.is_powershell:
            return script.text
        from oncetold.parsers.shell.powershell import as_posix

        return as_posix(script.text, self._budget)

    def _visit_body(self, body: list[Call], arguments: list[str], outer: Command | None, lead: list[str]) -> None:
        calls = with_arguments(body, arguments, self._budget) if arguments else body
        starts = {}  # where the commands of each call begin, by its number
        ends = []
        for call in calls:
            starts[call.standing.number] = len(self.commands)
            self._visit_call(call, outer, lead)
            ends.append(len(self.commands))
        for call, end in zip(calls, ends):
            if (until := call.standing.certain_until) is not None:
                self._cut(starts[call.standing.number], end, starts.get(until, len(self.commands)), call)

    def _cut(self, start: int, end: int, until: int, call: Call) -> None:
        for command in self.commands[start:end]:
            if command.certain_until is None:
                command.certain_until = until
                command.cut_by = call.standing.cut_by

    def _visit_call(self, call: Call, outer: Command | None, lead: list[str] | None) -> None:
        self._budget.spend(call.size())
        command = Command(call.words, call.writes)
        command.call = call
        command.lead = lead
        command.expansions = self._expansions
        self._place(command, outer)
        self.commands.append(command)
        with self._budget:
            if call.words and call.words[0] in self._functions:
                self._visit_function(command)
            else:
                self._visit_wrapped(command)

    def _place(self, command: Command, outer: Command | None) -> None:
        standing = command.call.standing
        command.folder = standing.folder
        command.pipeline = standing.pipeline
        command.is_hidden_by_pipe = standing.is_hidden_by_pipe
        command.upstream = self._upstream.pop(id(standing), [])
        if outer is not None:
            self._place_inside(command, outer)
        for call in command.pipeline:
            self._upstream.setdefault(id(call.standing), []).append(command)

    def _place_inside(self, command: Command, outer: Command) -> None:
        standing = command.call.standing
        self._budget.spend(len(outer.pipeline) + len(outer.folder))
        command.wrapper = outer
        command.folder = joined(outer.folder, standing.folder) if standing.folder else outer.folder
        command.pipeline = standing.pipeline + outer.pipeline
        command.is_hidden_by_pipe |= outer.is_hidden_by_pipe
        if command.lead is None:
            outer.wrapped.append(command)

    def _visit_function(self, caller: Command) -> None:
        # The name is unbound meanwhile, so a function that calls itself is followed once.
        name, *arguments = caller.call.words
        body = self._functions.pop(name)
        self._visit_body(body, arguments, caller, caller.call.assignments)
        self._functions[name] = body

    def _visit_wrapped(self, command: Command) -> None:
        for inner in run_by(command.words[0], command.call):
            if isinstance(inner, Script):
                self.visit_script(inner, command)
            else:
                self._visit_call(inner, command, None)


def _words_before(script: Script, outer: Command | None) -> list[str]:
    """The variables and wrappers that start a nested script, as in `CI=1 sudo bash -c`."""
    while outer and outer.wrapper and outer.lead is None:
        outer = outer.wrapper
    if outer is None:
        return []
    words = [*(outer.lead or ()), *outer.call.assignments, *outer.call.words]
    return words[: next((at for at, word in enumerate(words) if script.text.startswith(word)), len(words))]
