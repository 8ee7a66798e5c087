"""`oncetold install`"""

from __future__ import annotations

import argparse
import os
import shutil
import sys

from oncetold import __version__
from oncetold.base import places
from oncetold.base.errors import Problem
from oncetold.install import launcher, libraries, plugin

_FIRST_STEPS = """
To try it, start a new Claude Code session in one of your projects. Then:
  - correct Claude as you always do ("no, I meant pnpm"), and pick Save in the dialog;
  - or say "scan my past sessions", for the corrections that you have already made.
`oncetold demo` plays a sample, and `oncetold doctor` checks the installation."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--claude", default="claude", metavar="PATH", help="the Claude Code program, if not on the PATH"
    )


def run(args: argparse.Namespace) -> None:
    try:
        client = plugin.find_client(args.claude)
    except Problem as error:
        raise Problem(f"{error}. To see oncetold work without it, run `{_as_typed()} demo`") from error
    libraries.ensure()
    plugin.register(client)
    print(f"Installed oncetold {__version__} in Claude Code, with the hooks pinned to {sys.executable}.")
    if places.plugin() == places.local("plugin"):
        print("That is the copy that you had. To upgrade, run `python3 scripts/run.py install` in a newer clone.")
    if not shutil.which("oncetold"):
        print(f"\n{launcher.terminal_advice()}")
    print(_FIRST_STEPS)


def _as_typed() -> str:
    if sys.argv[0].endswith("run.py"):
        return f"{os.path.basename(sys.executable)} {sys.argv[0]}"
    return "oncetold"
