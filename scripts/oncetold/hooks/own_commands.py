"""The calls of `oncetold` that need no permission prompt, which keeps saving a lesson down to one dialog."""

from __future__ import annotations

from oncetold.base import places
from oncetold.conversation.actions import Run

UNPROMPTED = ("propose", "note", "signals", "recall", "list", "show", "stats", "verdict")
_INSIDE_THE_PROJECT = ("edits",)
_READING_SESSIONS = ("scan", "replay")  # without a FILE, these read this project's own
_SWITCHES = ("--digest", "--new", "--reviewed", "--json", "--memory")
_VALUED = ("--since", "--page")


def needs_no_prompt(run: Run) -> bool:
    if run.is_powershell or run.leaves_sandbox:
        return False
    from oncetold.parsers.shell.plain import plain_call

    words = plain_call(run.script) or []
    if len(words) < 2 or words[0] not in ("oncetold", places.launcher()):
        return False
    name, arguments = words[1], words[2:]
    if name in _READING_SESSIONS:
        return _names_no_file(arguments)
    names_a_file = any(argument.startswith("--file") for argument in arguments)
    return name in (*UNPROMPTED, *_INSIDE_THE_PROJECT) and not names_a_file


def _names_no_file(arguments: list[str]) -> bool:
    rest = iter(arguments)
    for argument in rest:
        if argument in _VALUED:
            next(rest, "")
        elif argument.partition("=")[0] not in (*_SWITCHES, *_VALUED):
            return False
    return True
