"""An agent's plain call of `oncetold`, and how to spell it for a shell that has no such command."""

from __future__ import annotations

import os
import sys

from oncetold.base import places
from oncetold.base.project import ANCHOR_VARIABLE
from oncetold.install.launcher import quoted, shell_path
from oncetold.parsers.plain_powershell import literal, plain_powershell_call
from oncetold.parsers.shell import plain_call


class OwnCall:
    def __init__(self, script: str, words: list[str], piped: str | None = None) -> None:
        self.script = script.lstrip()
        self.arguments = words[1:]
        self.name = words[1]
        self.piped = piped

    def for_posix(self, project_root: str = "") -> str:
        """`project_root` is for a shell that has left the project."""
        if not self.script.startswith("oncetold "):
            return self.script
        anchor = f"{ANCHOR_VARIABLE}={quoted(project_root)} " if project_root else ""
        return anchor + posix_command() + self.script.removeprefix("oncetold")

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
    return OwnCall(script, words, piped)


def posix_command() -> str:
    return quoted(shell_path(places.launcher(), os.name == "nt"))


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
    if not any(_is_garbled(argument) for argument in arguments):
        return arguments
    return ["--escaped", *map(_escaped, arguments)]


def _is_garbled(argument: str) -> bool:
    return '"' in argument or argument.endswith("\\") or argument in ("", "--%")


def _escaped(argument: str) -> str:
    """The closing mark keeps an empty argument from being dropped."""
    return argument.replace("%", "%25").replace('"', "%22").replace("\\", "%5C") + "."
