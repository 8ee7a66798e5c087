"""The agent's calls of `oncetold`: that the shell finds the command, and which calls the user is asked about."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

from oncetold.app.hooks.event import UNPROMPTED, Event
from oncetold.app.install.launcher import shell_path, write_launcher
from oncetold.checks.shell.plain import literal, plain_call, plain_powershell_call
from oncetold.clients.actions import Run
from oncetold.clients.protocol import ALLOW, ASK
from oncetold.core import files, places
from oncetold.core.project import ANCHOR_VARIABLE
from oncetold.core.text import single_quoted

_READING_SESSIONS = ("scan", "replay")  # without a FILE, these read this project's own
_REPORT_SWITCHES = ("--personal", "--no-replay", "--no-runs", "--no-open")  # not --out, which writes anywhere
_SWITCHES = ("--digest", "--new", "--reviewed", "--json", "--memory")
_VALUED = ("--since", "--page", "--examples")
_ESCAPES = str.maketrans({"%": "%25", '"': "%22", "\\": "%5C"})
_NOT_FOUND = ("oncetold: command not found", "command not found: oncetold", "'oncetold' is not recognized")


class OwnCall(NamedTuple):
    script: str
    arguments: list[str]
    piped: str | None  # the text that PowerShell pipes into it

    @property
    def name(self) -> str:
        return self.arguments[0]

    def for_posix(self, project_root: str = "") -> str:
        """`project_root` is for a shell that has left the project."""
        if not self.script.startswith("oncetold "):
            return self.script
        anchor = f"{ANCHOR_VARIABLE}={single_quoted(project_root)} " if project_root else ""
        return anchor + _posix_command() + self.script.removeprefix("oncetold")

    def for_powershell(self, project_root: str = "") -> str:
        """It names Python and not the .cmd launcher, since cmd.exe would read the user's text as commands."""
        words = [sys.executable, places.plugin("scripts", "run.py"), *_safe_to_pass(self.arguments)]
        call = "& " + " ".join(map(literal, words))
        steps = []
        if project_root:
            steps.append(f"$env:{ANCHOR_VARIABLE} = {literal(project_root)}")
        if self.piped is not None:
            if not self.piped.isascii():  # Windows PowerShell would pipe question marks
                steps.append("$OutputEncoding = [Text.Encoding]::UTF8")
            call = f"{literal(self.piped)} | {call}"
        return "; ".join([*steps, call])


def own_call(script: str, powershell: bool = False) -> OwnCall | None:
    """None unless the script calls one of our commands and does nothing else."""
    if powershell:
        words, piped = plain_powershell_call(script) or _here_document_call(script)
    else:
        words, piped = plain_call(script) or [], None
    programs = ("oncetold", places.launcher(), shell_path(places.launcher(), os.name == "nt"))
    if len(words) < 2 or words[0] not in programs:
        return None
    return OwnCall(script.lstrip(), words[1:], piped)


def _posix_command() -> str:
    return single_quoted(shell_path(places.launcher(), os.name == "nt"))


def _here_document_call(script: str) -> tuple[list[str], str | None]:
    """The skills' examples are for a POSIX shell, and an agent may copy one into PowerShell as it stands."""
    first, *rest = script.strip().split("\n")
    opening, operator, delimiter = first.partition("<<")
    words = plain_call(opening)
    if not (words and operator and rest and plain_call(script) == words):
        return [], None
    if delimiter.strip().strip("'\"") != rest[-1]:
        return [], None
    return words, "\n".join(rest[:-1])


def _safe_to_pass(arguments: list[str]) -> list[str]:
    """Windows PowerShell garbles some arguments on their way to a program. Those go escaped, as in a URL."""
    if not any('"' in argument or argument.endswith("\\") or argument in ("", "--%") for argument in arguments):
        return arguments
    # The closing dot keeps an empty argument from being dropped.
    return ["--escaped", *(argument.translate(_ESCAPES) + "." for argument in arguments)]


def before_own_command(event: Event, run: Run) -> None:
    call = own_call(run.script, run.is_powershell)
    if call is None:
        return
    if _needs_no_prompt(call.name, call.arguments[1:], run.folder, event.project.root) and not run.leaves_sandbox:
        event.reply.decide(ALLOW, "It writes nothing that guides the agent.")
    elif call.name == "setup":
        from oncetold.app.install import libraries  # not at the top, since each failed command loads this module

        if question := libraries.ask():
            event.reply.decide(ASK, question)
    root = ""
    if os.path.realpath(run.folder) != event.project.root:
        root = event.project.root
    event.reply.given = event.input.call.given
    if run.is_powershell:  # it never gets the PATH that session start exports
        event.reply.script = call.for_powershell(root)
    elif _refresh_launcher() and event.reply.decision and not event.session.started:
        event.reply.script = call.for_posix(root)


def _needs_no_prompt(name: str, arguments: list[str], folder: str, root: str) -> bool:
    if name == "report":
        return all(argument in _REPORT_SWITCHES for argument in arguments)
    if name in _READING_SESSIONS:
        named = _files_among(arguments)
        return not named or ("--digest" in arguments and all(_is_saved_json(file, folder, root) for file in named))
    names_a_file = any(argument.startswith("--file") for argument in arguments)
    return name in (*UNPROMPTED, "edits") and not names_a_file


def _files_among(arguments: list[str]) -> list[str]:
    """An option that is not known counts as one."""
    named = []
    rest = iter(arguments)
    for argument in rest:
        if argument in _VALUED:
            next(rest, "")
        elif argument.partition("=")[0] not in (*_SWITCHES, *_VALUED):
            named.append(argument)
    return named


def _is_saved_json(name: str, folder: str, root: str) -> bool:
    """Review comments that the agent has put in the project, or gives as input."""
    path = os.path.realpath(files.absolute(name, folder))
    return name == "-" or (path.endswith(".json") and os.path.isfile(path) and files.is_within(path, root))


def after_failed_command(event: Event, run: Run) -> None:
    if any(sign in event.input.outcome.output for sign in _NOT_FOUND):
        give_the_path(event, run.is_powershell)


def give_the_path(event: Event, powershell: bool = False) -> None:
    """For a session that the plugin joined after its start."""
    if powershell:
        advice = "In PowerShell, run one `oncetold` command alone: no pipe after it, chain or variable."
        event.reply.for_agent.append(f"oncetold: {advice}")
    elif _refresh_launcher():
        event.reply.for_agent.append(f"In this session the `oncetold` command is {_posix_command()}.")


def _refresh_launcher() -> bool:
    """An update may have removed the folder that it points to. Says whether there is one."""
    try:
        write_launcher()
    except OSError:
        return os.path.exists(places.launcher())
    return True
