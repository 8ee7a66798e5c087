"""`oncetold install`"""

from __future__ import annotations

import argparse
import shutil
import sys

from oncetold import __version__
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
    client = plugin.find_client(args.claude)
    libraries.ensure()
    plugin.register(client)
    print(f"Installed oncetold {__version__} in Claude Code, with the hooks pinned to {sys.executable}.")
    if not shutil.which("oncetold"):
        print(f"\n{launcher.terminal_advice()}")
    print(_FIRST_STEPS)
