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
from oncetold.app.cli.streams import warn
from oncetold.app.install import libraries
from oncetold.core import places
from oncetold.core.errors import Problem, explain

# By the heading that `--help` gives them: each command's module, which has `configure_NAME(parser)` and
# `run_NAME(args)`, and its purpose.
GROUPS = {
    "every day": {
        "list": ("listing", "list lessons, waiting proposals or accepted changes"),
        "show": ("listing", "show a lesson and its history, a proposal, a loop or the review sheet"),
        "review": ("deciding", "decide on waiting proposals, in a terminal"),
        "check": ("check", "apply the project's checks to uncommitted changes, the index or a branch"),
        "report": ("report", "write one page that shows whether it is working"),
        "stats": ("report", "show what each lesson did"),
        "doctor": ("installing", "check the installation and the stores"),
    },
    "change a lesson (each asks first)": {
        "add": ("deciding", "propose a lesson in your own words"),
        "reword": ("deciding", "propose new words for a lesson"),
        "archive": ("deciding", "propose to archive a lesson"),
        "unguard": ("deciding", "propose to switch off the checks of a lesson"),
        "undo": ("proposing", "propose to reverse an accepted change"),
        "import": ("proposing", "propose the lessons of another project or repository"),
        "adopt": ("proposing", "propose to bring in entries that were never approved here"),
    },
    "learn from past sessions": {
        "scan": ("scan", "find corrections in past sessions"),
        "replay": ("replay", "count how often each check would have fired in past sessions"),
        "edits": ("replay", "show how the user changed files that the agent wrote"),
    },
    "set up": {
        "demo": ("demo", "watch it work in a temporary folder"),
        "install": ("installing", "register the plugin with a client, pinned to this Python"),
        "setup": ("installing", "install the libraries that the commands need"),
        "uninstall": ("installing", "remove the plugin and keep all lessons"),
        "merge-driver": ("team", "let git merge lesson files without conflicts"),
    },
    "mostly run by the agent": {
        "propose": ("proposing", "stage a draft from standard input and print the question to ask"),
        "recall": ("listing", "print what the agent should read before it works"),
        "note": ("noting", "note something that no hook can see, a repeat, or a claim that a process made"),
        "signals": ("noting", "list what was noticed and is not yet dealt with"),
        "verdict": ("verdict", "record whether a recurring process got it right"),
        "detect": ("noting", "label prompts as the prompt hook would"),
        "hook": ("installing", "answer one hook call from Claude Code on standard input"),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
BAD_INPUT = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Problem(f"{message}; see `{self.prog} --help`")


def run(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    libraries.use_cache()
    if argv[:1] == ["--escaped"]:  # how a hook passes arguments through PowerShell
        argv = [unquote(argument.removesuffix(".")) for argument in argv[1:]]
    try:
        name = _main_parser().parse_args(argv[:1] or ["--help"]).command
        return _run_command(name, argv[1:])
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


def _main_parser() -> _Parser:
    lines = ["Correct Claude Code once. `oncetold COMMAND --help` explains each command."]
    for heading, group in GROUPS.items():
        lines.append(f"\n{heading}:")
        lines += [f"  {name:14}{purpose}" for name, (_, purpose) in group.items()]
    parser = _Parser(
        prog="oncetold",
        usage="oncetold COMMAND ...",
        description="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"oncetold {__version__}")
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
    return parser


def _run_command(name: str, argv: list[str]) -> int:
    """Imports no other command's module, since that one may need a library that is missing."""
    module_name, purpose = COMMANDS[name]
    module = importlib.import_module(f"oncetold.app.cli.{module_name}")
    suffix = name.replace("-", "_")
    parser = _Parser(prog=f"oncetold {name}", description=purpose, allow_abbrev=False)
    getattr(module, f"configure_{suffix}")(parser)
    args = parser.parse_args(argv)
    if os.path.exists(places.journal()):
        from oncetold.proposals.journal import finish_interrupted

        try:
            finish_interrupted()
        except (Problem, OSError) as error:
            warn(explain(error))
    status = int(getattr(module, f"run_{suffix}")(args) or 0)
    sys.stdout.flush()
    return status
