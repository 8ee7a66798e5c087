"""Parses the command line and turns every expected failure into one line."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
from typing import NoReturn
from urllib.parse import unquote

from oncetold import __version__
from oncetold.base import places
from oncetold.base.errors import Problem, explain
from oncetold.commands.streams import warn
from oncetold.install import libraries

# Each name is a module here, with `configure(parser)` and `run(args)`.
COMMANDS = {
    "propose": "stage a draft from standard input and print the question to ask",
    "review": "decide on waiting proposals, in a terminal",
    "list": "list lessons, waiting proposals or accepted changes",
    "show": "show a lesson and its history, a proposal, a loop or the review sheet",
    "recall": "print what the agent should read before it works",
    "signals": "list what was noticed and is not yet dealt with",
    "note": "note something that no hook can see, a repeat, or a claim that a process made",
    "detect": "label prompts as the prompt hook would",
    "scan": "find corrections in past sessions",
    "replay": "count how often each check would have fired in past sessions",
    "edits": "show how the user changed files that the agent wrote",
    "verdict": "record whether a recurring process got it right",
    "adopt": "propose to bring in entries that were never approved here",
    "undo": "propose to reverse an accepted change",
    "add": "propose a lesson in your own words",
    "reword": "propose new words for a lesson",
    "archive": "propose to archive a lesson",
    "unguard": "propose to switch off the guard of a lesson",
    "stats": "show what each lesson did",
    "report": "write one page that shows whether it is working",
    "doctor": "check the installation and the stores",
    "merge-driver": "let git merge lesson files without conflicts",
    "setup": "install the libraries that the commands need",
    "install": "register the plugin with Claude Code, pinned to this Python",
    "uninstall": "remove the plugin and keep all lessons",
    "demo": "watch it work in a temporary folder",
    "hook": "answer one hook call from Claude Code on standard input",
}
BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Problem(f"{message}; see `{self.prog} --help`")


def run(argv: list[str]) -> int:
    _use_utf8()
    libraries.use_cache()
    if argv[:1] == ["--escaped"]:  # how a hook passes arguments through PowerShell
        argv = [unquote(argument.removesuffix(".")) for argument in argv[1:]]
    try:
        return _dispatch(argv)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        warn(libraries.missing(error))
    except (Problem, OSError) as error:
        warn(explain(error))
    return BAD_INPUT


def _dispatch(argv: list[str]) -> int:
    parser = _Parser(prog="oncetold", description="Correct Claude Code once.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"oncetold {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"oncetold.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv or ["--help"])
    _finish_interrupted_change()
    status = int(args.run(args) or 0)
    sys.stdout.flush()
    return status


def _finish_interrupted_change() -> None:
    if os.path.exists(places.journal()):
        from oncetold.gate.journal import finish_interrupted

        try:
            finish_interrupted()
        except (Problem, OSError) as error:
            warn(explain(error))


def _use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
