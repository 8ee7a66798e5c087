"""Registers a copy of the plugin whose hooks run on this very interpreter."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys

from oncetold.base import places
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row

NAME = "oncetold@oncetold"
_PARTS = (".claude-plugin", "commands", "hooks", "references", "skills", "templates")


def find_client(name: str) -> str:
    if client := shutil.which(name):
        return client
    raise Problem(f"Claude Code ({name}) is not on the PATH; install it, or name it with --claude PATH")


def register(client: str) -> None:
    folder = places.local("plugin")
    assemble(folder + ".new")
    _forget(client)
    shutil.rmtree(folder, ignore_errors=True)
    os.rename(folder + ".new", folder)
    for step in (("marketplace", "add", folder), ("install", NAME)):
        if (result := _run(client, *step)).returncode:
            raise Problem(f"`claude plugin {step[0]}` failed: {result.stderr or result.stdout}")


def unregister(client: str) -> None:
    _forget(client)
    if NAME in _run(client, "list").stdout:
        raise Problem(
            f"Claude Code still lists the plugin; run `claude plugin uninstall {NAME}` where it was installed"
        )
    shutil.rmtree(places.local("plugin"), ignore_errors=True)


def assemble(folder: str, windows: bool = os.name == "nt") -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for part in _PARTS:
        shutil.copytree(places.plugin(part), os.path.join(folder, part))
    scripts = os.path.join(folder, "scripts")
    shutil.copytree(places.PACKAGE, os.path.join(scripts, "oncetold"), ignore=shutil.ignore_patterns("plugin", "*.pyc"))
    shutil.copy(places.plugin("scripts", "run.py"), scripts)
    with open(os.path.join(folder, "hooks", "hooks.json"), "r+", encoding="utf-8") as file:
        manifest = json.load(file)
        for hook in (hook for groups in manifest["hooks"].values() for group in groups for hook in group["hooks"]):
            hook.update(_pinned(hook["command"], windows))
        file.seek(0)
        json.dump(manifest, file, indent=2)
        file.truncate()


def _pinned(command: str, windows: bool) -> Row:
    """Windows may have no POSIX shell, so there the client starts the interpreter itself."""
    if windows:
        return {"command": sys.executable, "args": shlex.split(command.partition(" ||")[0])[1:]}
    return {"command": shlex.quote(sys.executable) + command.removeprefix("python3")}


def _forget(client: str) -> None:
    """Either step fails harmlessly when there is nothing to remove."""
    _run(client, "uninstall", NAME)
    _run(client, "marketplace", "remove", "oncetold")


def _run(client: str, *args: str) -> subprocess.CompletedProcess[str]:
    command = [client, "plugin", *args]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
