"""`install`, `uninstall`, `setup`, `doctor` and `hook`"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections.abc import Iterator

from oncetold import __version__
from oncetold.app.cli import team
from oncetold.app.cli.proposing import kept_drafts
from oncetold.app.cli.streams import print_lines, warn
from oncetold.app.hooks.dispatch import answer_client
from oncetold.app.install import libraries, plugin
from oncetold.app.install.launcher import shell_path
from oncetold.app.report import health
from oncetold.checks.shell.plain import literal
from oncetold.clients.protocol import SUPPORTED, client_named, other_clients
from oncetold.clients.workarounds import settings_in
from oncetold.core import files, jsondata, places
from oncetold.core.errors import Problem, explain
from oncetold.core.project import LEARNINGS, Project, find_project
from oncetold.core.state import PRIVATE, told_notes
from oncetold.core.text import read_text, single_quoted
from oncetold.lessons.library import Library
from oncetold.masking.names import deny_lists

_FIRST_STEPS = """
To try it, start a new {client} session in one of your projects. Then:
  - correct the agent as you always do ("no, I meant pnpm"), and pick Save in the dialog;
  - or say "scan my past sessions", for the corrections that you have already made.
`oncetold demo` plays a sample, and `oncetold doctor` checks the installation."""


def configure_install(parser: argparse.ArgumentParser) -> None:
    configure_uninstall(parser)
    parser.add_argument("--team", action="store_true", help="also set this project and clone up for a team")
    parser.add_argument("--source", default="", help="with --team: where teammates fetch it, OWNER/REPO or a git URL")


def run_install(args: argparse.Namespace) -> None:
    client = client_named(args.client)
    if args.source and client.KEY != "claude":
        raise Problem(f"--source is for Claude Code's project settings; leave it out for {client.NAME}")
    if os.name == "nt" and client.KEY != "claude":
        raise Problem(f"the hooks for {client.NAME} need a POSIX shell; on Windows, run it and this command in WSL")
    try:
        program = plugin.Program(client, args.claude)
    except Problem as error:
        as_typed = "oncetold"
        if sys.argv[0].endswith("run.py"):
            as_typed = f"{os.path.basename(sys.executable)} {sys.argv[0]}"
        raise Problem(f"{error}. To see oncetold work without it, run `{as_typed} demo`") from error
    libraries.ensure()
    if client.KEY == "claude" and (args.team or args.source):
        team.set_up(program, find_project(), args.source)
        return
    program.register()
    print(f"Installed oncetold {__version__} in {client.NAME}, with the hooks pinned to {sys.executable}.")
    if client.AFTER_INSTALL:
        print(client.AFTER_INSTALL)
    if args.team:
        team.set_up_merges(find_project())
        print(team.parting_advice(find_project()))
    if places.plugin() in map(plugin.copy_for, SUPPORTED):
        print("That is the copy that you had. To upgrade, run `python3 scripts/run.py install` in a newer clone.")
    if not shutil.which("oncetold"):
        print(f"\n{terminal_advice()}")
    print(_FIRST_STEPS.format(client=client.NAME))


def terminal_advice(windows: bool = os.name == "nt") -> str:
    """How a person gets the command in the shell that they use."""
    folder = os.path.dirname(places.launcher())
    shell = os.path.basename(os.environ.get("SHELL", "")).removesuffix(".exe")
    if shell == "pwsh" or (windows and not shell):
        separator = ";" if windows else ":"
        step = f"add this line to $PROFILE: $env:PATH += {literal(separator + folder)}"
    elif shell == "fish":
        step = f"run: fish_add_path {single_quoted(folder)}"
    else:
        profile = {"bash": "~/.bashrc", "zsh": "~/.zshrc"}.get(shell, "~/.profile")
        step = f'add this line to {profile}: export PATH={single_quoted(shell_path(folder, windows))}:"$PATH"'
    return f"To use `oncetold` in your own terminal, {step}"


def configure_uninstall(parser: argparse.ArgumentParser) -> None:
    clients = sorted(SUPPORTED)
    parser.add_argument("--client", choices=clients, default="claude", help="which agent client (default: claude)")
    parser.add_argument("--claude", "--program", metavar="PATH", help="the client's program, if not on the PATH")


def run_uninstall(args: argparse.Namespace) -> None:
    plugin.Program(client_named(args.client), args.claude).unregister()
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


def configure_hook(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The event is the input's hook_event_name. Whatever happens, the exit status is 0."


def run_hook(args: argparse.Namespace) -> None:
    answer_client(sys.stdin.buffer.read())


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="for CI: exit 1 on markers, duplicate ids or a secret")


def run_doctor(args: argparse.Namespace) -> int:
    project = find_project()
    if args.check:
        faults = health.committed_faults(Library(project, partial=True))
        print_lines(faults or ["The lesson files are sound."])
        return 1 if faults else 0
    lines = []
    for check in (_check_hooks, _check_installation, health.stores, team.findings):
        for is_well, line in check(project):
            lines.append(f"ok  {line}" if is_well else f"FIX {line}")
    print_lines(lines)
    return 0


def _check_hooks(project: Project) -> Iterator[tuple[bool, str]]:
    started = told_notes(project).get("started")
    if _is_enabled_in_claude(project):
        yield True, "The plugin is installed and enabled in Claude Code."
    elif not (started or any(client.has_the_plugin() for client in other_clients())):
        yield False, "The plugin is not installed or not enabled; run `oncetold install`, or see the README."
    if started:
        yield True, f"The hooks are firing: the last session here started at {started}."
    else:
        cure = "start a session here. Without python3, run `oncetold install`"
        yield False, f"No hook has fired in this project; {cure}."

    for client in other_clients():
        if client.has_the_plugin():
            yield client.hooks_status(files.modified(places.local("clients", client.KEY)))
        elif os.path.isdir(client.home()):  # one that has never run here is not mentioned
            install = f"oncetold install --client {client.KEY}"
            yield True, f"{client.NAME} does not have the plugin on; `{install}` adds it."


def _check_installation(project: Project) -> Iterator[tuple[bool, str]]:
    for key in sorted(SUPPORTED):
        install = "oncetold install" if key == "claude" else f"oncetold install --client {key}"
        manifest = settings_in(os.path.join(plugin.copy_for(key), ".claude-plugin", "plugin.json"))
        version = manifest.get("version", __version__)
        if version != __version__:
            yield False, f"The registered plugin is {version} and this is {__version__}; run `{install}` again."
        python = plugin.pinned_python(key)
        if python and not os.path.exists(python):
            yield False, f"The hooks are pinned to {python}, which is gone; run `{install}` again."
    if absent := libraries.absent():
        yield False, f"Missing {', '.join(absent)}; run `oncetold setup`."
    else:
        yield True, "The libraries are there."
    if not shutil.which("oncetold") and os.path.exists(places.launcher()):
        yield True, terminal_advice()
    for label in deny_lists(project):
        if os.path.dirname(label) == LEARNINGS:
            yield False, f"{label} can be committed with its names; move it to {PRIVATE}/deny-list.txt."
    error_file = places.local("last-error.txt")
    if error := read_text(error_file):
        yield False, f"A hook failed: {error}. Please report it, then delete {error_file}."


def _is_enabled_in_claude(project: Project) -> bool:
    plugins = {}
    in_project = map(project.path, (".claude/settings.json", ".claude/settings.local.json"))
    for path in [places.config("settings.json"), *in_project]:
        plugins.update(jsondata.mapping(settings_in(path).get("enabledPlugins")))
    return any(is_on for name, is_on in plugins.items() if name.startswith("oncetold@"))
