"""Registers a copy of the plugin whose hooks run on this very interpreter."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys

from oncetold.base import files, places
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.install.launcher import write_launcher

NAME = "oncetold@oncetold"
_PARTS = (".claude-plugin", "commands", "hooks", "references", "skills", "templates")
_USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local")  # the client's installers do not always put these on the PATH
_PINNED = "python.txt"
# Python exits 2 when its script is missing, which would block the session. A failed import exits 1.
_START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from oncetold.launch import main; main()"


def find_client(name: str) -> str:
    usual = os.pathsep.join(map(os.path.expanduser, _USUAL_FOLDERS))
    if client := shutil.which(name) or shutil.which(name, path=usual):
        return os.path.abspath(client)
    raise Problem(f"Claude Code ({name}) is not on the PATH; install it, or name it with --claude PATH")


def register(client: str) -> None:
    folder = places.local("plugin")
    assemble(folder + ".new")
    _forget(client)
    shutil.rmtree(folder, ignore_errors=True)
    os.rename(folder + ".new", folder)
    write_launcher(plugin=folder)
    for step in (("marketplace", "add", folder), ("install", NAME)):
        result = _run(client, *step)
        if result.returncode:
            said = result.stderr or result.stdout
            raise Problem(f"`claude plugin {step[0]}` failed ({said.strip()}); mend that, then run install again")


def unregister(client: str) -> None:
    write_launcher(plugin=places.local("plugin"))  # it stays, since clones may name it as their merge driver
    _forget(client)
    if NAME in _run(client, "list").stdout:
        raise Problem(
            f"Claude Code still lists the plugin; run `claude plugin uninstall {NAME}` where it was installed"
        )
    shutil.rmtree(places.local("plugin"), ignore_errors=True)


def pinned_python() -> str:
    """Empty when `install` has not registered a copy."""
    return os.fsdecode(files.read(places.local("plugin", _PINNED)) or b"")


def assemble(folder: str, windows: bool = os.name == "nt") -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for part in _PARTS:
        shutil.copytree(places.plugin(part), os.path.join(folder, part))
    scripts = os.path.join(folder, "scripts")
    shutil.copytree(places.PACKAGE, os.path.join(scripts, "oncetold"), ignore=shutil.ignore_patterns("plugin", "*.pyc"))
    shutil.copy(places.plugin("scripts", "run.py"), scripts)
    _pin_hooks(os.path.join(folder, "hooks", "hooks.json"), windows)
    files.write_private(os.path.join(folder, _PINNED), os.fsencode(sys.executable))


def _pin_hooks(path: str, windows: bool) -> None:
    manifest = json.loads(files.read(path) or b"")
    for groups in manifest["hooks"].values():
        for group in groups:
            for hook in group["hooks"]:
                hook.update(_pinned(hook, windows))
    files.write_private(path, json.dumps(manifest, indent=2).encode())


def _pinned(hook: Row, windows: bool) -> Row:
    """Windows may have no POSIX shell, so there the client starts the interpreter itself."""
    if "args" in hook:
        return {"command": sys.executable}
    command = hook["command"]
    arguments = command[command.rindex(" -S ") :]  # a registered copy names its own Python before these
    if not windows:
        return {"command": shlex.quote(sys.executable) + arguments}
    args = []
    for word in shlex.split(arguments.partition(" ||")[0]):
        if word.endswith("/run.py"):
            args += ["-c", _START, word.removesuffix("/run.py")]
        else:
            args.append(word)
    return {"command": sys.executable, "args": args}


def _forget(client: str) -> None:
    """Either step fails harmlessly when there is nothing to remove."""
    _run(client, "uninstall", NAME)
    _run(client, "marketplace", "remove", "oncetold")


def _run(client: str, *args: str) -> subprocess.CompletedProcess[str]:
    """Away from any project, whose committed settings `marketplace remove` would edit."""
    return subprocess.run(
        [client, "plugin", *args],
        cwd=places.local(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
