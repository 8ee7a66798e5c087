"""`install`, `uninstall`, `setup`, `doctor` and `hook`"""

from __future__ import annotations

import argparse
import os
import shutil
import sys

from oncetold import __version__
from oncetold.app.cli import team
from oncetold.app.cli.proposing import kept_drafts
from oncetold.app.cli.streams import print_lines, warn
from oncetold.app.hooks.dispatch import answer_client
from oncetold.app.install import launcher, libraries, plugin
from oncetold.app.install.doctor import installation
from oncetold.app.report import health
from oncetold.clients.detection import SUPPORTED, client_named
from oncetold.core import files, places
from oncetold.core.errors import Problem, explain
from oncetold.core.project import find_project
from oncetold.lessons.library import Library

_FIRST_STEPS = """
To try it, start a new {client} session in one of your projects. Then:
  - correct the agent as you always do ("no, I meant pnpm"), and pick Save in the dialog;
  - or say "scan my past sessions", for the corrections that you have already made.
`oncetold demo` plays a sample, and `oncetold doctor` checks the installation."""
_TRUST = "Codex runs no hook until you trust it: pick that when it next starts, and again after each update."


def _add_client_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--client", choices=SUPPORTED, default="claude", help="which agent client (default: claude)")
    parser.add_argument("--claude", "--program", metavar="PATH", help="the client's program, if not on the PATH")


def configure_install(parser: argparse.ArgumentParser) -> None:
    _add_client_options(parser)
    parser.add_argument("--team", action="store_true", help="also set this project and clone up for a team")
    parser.add_argument("--source", default="", help="with --team: where teammates fetch it, OWNER/REPO or a git URL")


def run_install(args: argparse.Namespace) -> None:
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
        team.set_up_merges(find_project())
        print(team.parting_advice(find_project()))
    if places.plugin() in map(plugin.copy_for, SUPPORTED):
        print("That is the copy that you had. To upgrade, run `python3 scripts/run.py install` in a newer clone.")
    if not shutil.which("oncetold"):
        print(f"\n{launcher.terminal_advice()}")
    print(_FIRST_STEPS.format(client=name))


def _as_typed() -> str:
    if sys.argv[0].endswith("run.py"):
        return f"{os.path.basename(sys.executable)} {sys.argv[0]}"
    return "oncetold"


def configure_uninstall(parser: argparse.ArgumentParser) -> None:
    _add_client_options(parser)


def run_uninstall(args: argparse.Namespace) -> None:
    plugin.unregister(plugin.find_client(args.claude or args.client, args.client), args.client)
    print("Uninstalled. Your lessons, rules and run records are all still there.")
    print(team.parting_advice(find_project()))


def configure_setup(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"They go into {libraries.cache_folder()}, with pip or uv. Hooks need none of them."


def run_setup(args: argparse.Namespace) -> None:
    libraries.ensure()
    print("The libraries are ready.")
    from oncetold.app.kinds import stage_draft  # it needs them

    project = find_project()
    for path, fields in kept_drafts(project).items():
        try:
            proposal = stage_draft(project, fields)
        except Problem as error:
            warn(f"the kept draft {path} was refused: {explain(error)}")
            continue
        files.remove(path)
        print(f"Staged the kept draft. `oncetold show {proposal.id} --json` prints its question.")


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="for CI: exit 1 on markers, duplicate ids or a secret")


def run_doctor(args: argparse.Namespace) -> int:
    project = find_project()
    if args.check:
        faults = health.committed_faults(Library(project, partial=True))
        print_lines(faults or ["The lesson files are sound."])
        return 1 if faults else 0
    findings = [*installation(project), *health.stores(project), *team.findings(project)]
    print_lines([f"{'ok ' if is_well else 'FIX'} {line}" for is_well, line in findings])
    return 0


def configure_hook(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The event is the input's hook_event_name. Whatever happens, the exit status is 0."


def run_hook(args: argparse.Namespace) -> None:
    answer_client()
