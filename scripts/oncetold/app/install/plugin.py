"""Registers a copy of the plugin whose hooks run on this very interpreter."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from oncetold.app.install.launcher import write_launcher
from oncetold.clients.detection import SUPPORTED, client_named
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row

NAME = "oncetold@oncetold"
_PARTS = (".claude-plugin", ".codex-plugin", ".github/plugin", "commands", "hooks", "references", "skills", "templates")
_ADD = {"claude": "install", "codex": "add", "copilot": "install"}  # after `CLIENT plugin`
_REMOVE = {"claude": "uninstall", "codex": "remove", "copilot": "uninstall"}
_USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local")  # the client's installers do not always put these on the PATH
_PINNED = "python.txt"
_ROOT = "${CLAUDE_PLUGIN_ROOT}"
_PATIENCE = 180  # seconds; adding a marketplace may clone it
# Python exits 2 when its script is missing, which would block the session. A failed import exits 1.
_START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from oncetold.launch import main; main()"


def find_client(name: str, key: str = "claude") -> str:
    """Here and below, `key` says which client the program is."""
    usual = os.pathsep.join(map(os.path.expanduser, _USUAL_FOLDERS))
    if client := shutil.which(name) or shutil.which(name, path=usual):
        return os.path.abspath(client)
    flag = "--claude" if key == "claude" else "--program"
    raise Problem(f"{client_named(key).NAME} ({name}) is not on the PATH; install it, or name it with {flag} PATH")


def copy_for(key: str) -> str:
    """Each client has its own, so that leaving one breaks no other."""
    return places.local("plugin" if key == "claude" else f"plugin-{key}")


def register(client: str, key: str = "claude") -> None:
    folder = copy_for(key)
    assemble(folder + ".new")
    _forget(client, key)
    shutil.rmtree(folder, ignore_errors=True)
    os.rename(folder + ".new", folder)
    write_launcher(plugin=folder)
    for step in (("marketplace", "add", folder), (_ADD[key], NAME)):
        result = _run(client, *step)
        if result.returncode:
            said = result.stderr or result.stdout
            raise Problem(f"`{key} plugin {step[0]}` failed ({said.strip()}); mend that, then run install again")


def unregister(client: str, key: str = "claude") -> None:
    others = [copy_for(other) for other in SUPPORTED if other != key and os.path.isdir(copy_for(other))]
    write_launcher(plugin=[*others, copy_for(key)][0])  # it stays, since clones may name it as their merge driver
    _forget(client, key)
    if NAME in _run(client, "list").stdout:
        cure = f"run `{key} plugin {_REMOVE[key]} {NAME}` where it was installed"
        raise Problem(f"{client_named(key).NAME} still lists the plugin; {cure}")
    shutil.rmtree(copy_for(key), ignore_errors=True)


def pinned_python(key: str = "claude") -> str:
    """Empty when `install` has not registered a copy."""
    return os.fsdecode(files.read(os.path.join(copy_for(key), _PINNED)) or b"")


def assemble(folder: str, windows: bool = os.name == "nt") -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for part in _PARTS:
        shutil.copytree(places.plugin(part), os.path.join(folder, part))
    scripts = os.path.join(folder, "scripts")
    shutil.copytree(places.PACKAGE, os.path.join(scripts, "oncetold"), ignore=shutil.ignore_patterns("plugin", "*.pyc"))
    shutil.copy(places.plugin("scripts", "run.py"), scripts)
    line = f'{shlex.quote(sys.executable)} -S -I "{_ROOT}/scripts/run.py" hook'
    for_claude: Row = {"command": f"{line} || exit 1"}
    if windows:  # it may have no POSIX shell, so there the client starts the interpreter itself
        for_claude = {"command": sys.executable, "args": ["-S", "-I", "-c", _START, f"{_ROOT}/scripts", "hook"]}
    _pin_hooks(f"{folder}/hooks/hooks.json", for_claude)
    _pin_hooks(f"{folder}/.codex-plugin/hooks.json", {"command": f"{line} || exit 1"})
    _pin_hooks(f"{folder}/.github/plugin/hooks.json", {"command": f"{line}; exit 0"})  # a failure would deny the call
    with _editing(f"{folder}/.codex-plugin/servers.json") as manifest:
        manifest["mcpServers"]["oncetold"]["command"] = sys.executable
    files.write_private(os.path.join(folder, _PINNED), os.fsencode(sys.executable))


def _pin_hooks(path: str, start: Row) -> None:
    with _editing(path) as manifest:
        for groups in manifest["hooks"].values():
            for group in groups:
                group["hooks"] = [{**hook, **start} for hook in group["hooks"]]


@contextmanager
def _editing(path: str) -> Iterator[Row]:
    manifest = json.loads(files.read(path) or b"")
    yield manifest
    files.write_private(path, json.dumps(manifest, indent=2).encode())


def _forget(client: str, key: str) -> None:
    """Either step fails harmlessly when there is nothing to remove."""
    _run(client, _REMOVE[key], NAME)
    _run(client, "marketplace", "remove", "oncetold")


def _run(client: str, *args: str) -> subprocess.CompletedProcess[str]:
    """Away from any project, whose committed settings `marketplace remove` would edit."""
    return run_in(places.local(), client, *args)


def run_in(folder: str, client: str, *args: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [client, "plugin", *args],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        command = shlex.join([os.path.basename(client), "plugin", *args])
        raise Problem(f"`{command}` had not finished after {_PATIENCE} seconds; run it yourself to see why") from None
