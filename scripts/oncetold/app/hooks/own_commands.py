"""The agent's calls of `oncetold`: that the shell finds the command, and which calls the user is asked about."""

from __future__ import annotations

import os
import sys

from oncetold.app.hooks.event import Event
from oncetold.app.install.launcher import shell_path, write_launcher
from oncetold.checks.shell.plain import literal, plain_call, plain_powershell_call
from oncetold.clients.actions import Run
from oncetold.clients.protocol import ALLOW, ASK
from oncetold.core import files, places
from oncetold.core.project import ANCHOR_VARIABLE
from oncetold.core.text import single_quoted

_UNPROMPTED = ("propose", "note", "signals", "recall", "list", "show", "stats", "verdict", "edits")
_REPORT_SWITCHES = ("--personal", "--no-replay", "--no-runs", "--no-open")  # --out writes anywhere
_SCAN_SWITCHES = ("--digest", "--new", "--reviewed", "--json", "--memory")
_SCAN_OPTIONS = ("--since", "--page", "--examples")
_ESCAPES = str.maketrans({"%": "%25", '"': "%22", "\\": "%5C"})
_NOT_FOUND = ("oncetold: command not found", "command not found: oncetold", "'oncetold' is not recognized")


def before_own_command(event: Event, run: Run) -> None:
    """Acts only on a script that calls one of our commands and does nothing else."""
    reply, root = event.reply, event.project.root
    if run.is_powershell:
        words, piped = plain_powershell_call(run.script) or _here_document_call(run.script)
    else:
        words, piped = plain_call(run.script) or [], None
    if len(words) < 2 or words[0] not in ("oncetold", places.launcher(), shell_path(places.launcher())):
        return
    if _needs_no_prompt(words[1], words[2:], run.folder, root) and not run.leaves_sandbox:
        reply.decide(ALLOW, "It writes nothing that guides the agent.")
    elif words[1] == "setup":
        from oncetold.app.install import libraries

        if question := libraries.ask():
            reply.decide(ASK, question)

    anchor = root if os.path.realpath(run.folder) != root else ""  # for a shell that has left the project
    if run.is_powershell:  # it never gets the PATH that session start exports
        reply.script = _for_powershell(words[1:], piped, anchor)
    elif _refresh_launcher() and reply.decision and not event.session.started:
        reply.script = _for_posix(run.script.lstrip(), anchor)


def _here_document_call(script: str) -> tuple[list[str], str | None]:
    """The skills' examples are for a POSIX shell, and an agent may copy one into PowerShell as it stands."""
    first, *rest = script.strip().split("\n")
    opening, operator, delimiter = first.partition("<<")
    words = plain_call(opening)
    if words and operator and rest[-1:] == [delimiter.strip().strip("'\"")] and plain_call(script) == words:
        return words, "\n".join(rest[:-1])
    return [], None


def _needs_no_prompt(name: str, arguments: list[str], folder: str, root: str) -> bool:
    if name == "report":
        return all(argument in _REPORT_SWITCHES for argument in arguments)
    if name not in ("scan", "replay"):
        return name in _UNPROMPTED and not any(argument.startswith("--file") for argument in arguments)

    # Without a file, these read the project's own sessions. An option that is not known counts as a file.
    named = []
    rest = iter(arguments)
    for argument in rest:
        if argument in _SCAN_OPTIONS:
            next(rest, "")
        elif argument.partition("=")[0] not in (*_SCAN_SWITCHES, *_SCAN_OPTIONS):
            named.append(argument)
    return all("--digest" in arguments and _is_saved_json(file, folder, root) for file in named)


def _is_saved_json(name: str, folder: str, root: str) -> bool:
    """Whether it may be review comments that the agent has put in the project, or gives as input."""
    path = os.path.realpath(files.absolute(name, folder))
    return name == "-" or (path.endswith(".json") and os.path.isfile(path) and files.is_within(path, root))


def _for_posix(script: str, anchor: str) -> str:
    if not script.startswith("oncetold "):
        return script
    script = _posix_command() + script.removeprefix("oncetold")
    return f"{ANCHOR_VARIABLE}={single_quoted(anchor)} {script}" if anchor else script


def _for_powershell(arguments: list[str], piped: str | None, anchor: str) -> str:
    """It names Python and not the .cmd launcher, since cmd.exe would read the user's text as commands."""
    if any('"' in word or word.endswith("\\") or word in ("", "--%") for word in arguments):
        # Windows PowerShell garbles these, so they go escaped, as in a URL. The dot keeps an empty one.
        arguments = ["--escaped", *(word.translate(_ESCAPES) + "." for word in arguments)]
    words = [sys.executable, places.plugin("scripts", "run.py"), *arguments]
    call = "& " + " ".join(map(literal, words))
    steps = []
    if anchor:
        steps.append(f"$env:{ANCHOR_VARIABLE} = {literal(anchor)}")
    if piped is not None:
        if not piped.isascii():  # Windows PowerShell would pipe question marks
            steps.append("$OutputEncoding = [Text.Encoding]::UTF8")
        call = f"{literal(piped)} | {call}"
    return "; ".join([*steps, call])


def after_failed_command(event: Event, run: Run) -> None:
    if not any(sign in event.input.outcome.output for sign in _NOT_FOUND):
        return
    if run.is_powershell:
        advice = "In PowerShell, run one `oncetold` command alone: no pipe after it, chain or variable."
        event.reply.for_agent.append(f"oncetold: {advice}")
    else:
        give_the_path(event)


def give_the_path(event: Event) -> None:
    """Tells the agent where the command is, in a session that the plugin joined late."""
    if _refresh_launcher():
        event.reply.for_agent.append(f"In this session the `oncetold` command is {_posix_command()}.")


def _posix_command() -> str:
    return single_quoted(shell_path(places.launcher()))


def _refresh_launcher() -> bool:
    """An update may have removed the launcher's target. Returns whether there is a launcher."""
    try:
        write_launcher()
    except OSError:
        return os.path.exists(places.launcher())
    return True
