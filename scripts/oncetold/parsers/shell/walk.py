"""From a script to every command it would run, through wrappers, nested scripts and functions."""

from __future__ import annotations

from oncetold.parsers.shell.calls import Call, with_arguments
from oncetold.parsers.shell.command import Command
from oncetold.parsers.shell.grammar import parse
from oncetold.parsers.shell.limits import MAX_SCRIPT_LENGTH, Budget, OverLimit, Unparsable
from oncetold.parsers.shell.wrappers import Script, run_by


def commands_in(script: str) -> list[Command]:
    """Every simple command that the script would run, on any branch. Empty if unparsable or over the limits."""
    if len(script) > MAX_SCRIPT_LENGTH:
        return []
    walk = _Walk()
    try:
        walk.visit_script(Script(script))
    except OverLimit:
        return []
    return walk.commands


class _Walk:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._budget = Budget()
        self._functions: dict[str, list[Call]] = {}

    def visit_script(self, script: Script) -> None:
        try:
            findings = parse(script.text, self._budget)
        except Unparsable:
            return  # A syntax error inside `bash -c` does not stop the script around it.
        self._functions.update(findings.functions)
        self._visit_body(findings.calls, script.arguments)

    def _visit_body(self, body: list[Call], arguments: list[str]) -> None:
        for call in with_arguments(body, arguments, self._budget) if arguments else body:
            self._visit_call(call)

    def _visit_call(self, call: Call) -> None:
        self._budget.spend(call.size())
        command = Command(call.words, call.writes)
        self.commands.append(command)
        with self._budget:
            if call.words and call.words[0] in self._functions:
                self._visit_function(call.words[0], call.words[1:])
            else:
                self._visit_wrapped(run_by(command.words[0], call))

    def _visit_function(self, name: str, arguments: list[str]) -> None:
        # The name is unbound meanwhile, so a function that calls itself is followed once.
        body = self._functions.pop(name)
        self._visit_body(body, arguments)
        self._functions[name] = body

    def _visit_wrapped(self, wrapped: list[Call | Script]) -> None:
        for inner in wrapped:
            if isinstance(inner, Script):
                self.visit_script(inner)
            else:
                self._visit_call(inner)
