"""`oncetold install`"""

from __future__ import annotations

import argparse
import os
import shutil
import sys

from oncetold import __version__
from oncetold.base import places
from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.clients import SUPPORTED, client_named
from oncetold.install import launcher, libraries, plugin, team

_FIRST_STEPS = """
To try it, start a new {client} session in one of your projects. Then:
  - correct the agent as you always do ("no, I meant pnpm"), and pick Save in the dialog;
  - or say "scan my past sessions", for the corrections that you have already made.
`oncetold demo` plays a sample, and `oncetold doctor` checks the installation."""
_TRUST = "Codex runs no hook until you trust it: pick that when it next starts, and again after each update."


def configure_the_client(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--client", choices=SUPPORTED, default="claude", help="which agent client (default: claude)")
    parser.add_argument("--claude", "--program", metavar="PATH", help="the client's program, if not on the PATH")


def configure(parser: argparse.ArgumentParser) -> None:
    configure_the_client(parser)
    parser.add_argument("--team", action="store_true", help="also set this project and clone up for a team")
    parser.add_argument("--source", default="", help="with --team: where teammates fetch it, OWNER/REPO or a git URL")


def run(args: argparse.Namespace) -> None:
    key, name = args.client, client_named(args.client).NAME
    if args.source and key != "claude":
        raise Problem(f"--source is for Claude Code's project settings; leave it out for {name}")
    if os.name == "nt" and key != "claude":
        raise Problem(f"the hooks for {name} need a POSIX shell; on Windows, run it and this command in WSL")
    try:
        client = plugin.find_client(args.claude or key, key)
    except Problem as error:
        raise Problem(f"{error}. To see oncetold work without it, run `{_as_typed()} demo`") from error
    libraries.ensure()
    if key == "claude" and (args.team or args.source):
        team.set_up(client, find_project(), args.source)
        return
    plugin.register(client, key)
    print(f"Installed oncetold {__version__} in {name}, with the hooks pinned to {sys.executable}.")
    if key == "codex":
        print(_TRUST)
    if args.team:
        team.install_driver(find_project())
        print(f"Git will merge this clone's lessons entry by entry. {team.parting_advice(find_project())}")
    if places.plugin() in map(plugin.copy_for, SUPPORTED):
        print("That is the copy that you had. To upgrade, run `python3 scripts/run.py install` in a newer clone.")
    if not shutil.which("oncetold"):
        print(f"\n{launcher.terminal_advice()}")
    print(_FIRST_STEPS.format(client=name))


def _as_typed() -> str:
    if sys.argv[0].endswith("run.py"):
        return f"{os.path.basename(sys.executable)} {sys.argv[0]}"
    return "oncetold"
