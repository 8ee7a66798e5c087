"""Registers a copy of the plugin whose hooks run on this very interpreter."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

from oncetold.app.install.launcher import write_launcher
from oncetold.clients.detection import SUPPORTED, client_named
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row

NAME = "oncetold@oncetold"
_MANIFESTS = (".claude-plugin", ".codex-plugin", ".github/plugin")
_PARTS = (*_MANIFESTS, "commands", "hooks", "references", "skills", "templates")
_VERBS = {"codex": ("add", "remove")}  # of `CLIENT plugin`, where they are not install and uninstall
_USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local")  # the client's installers do not always put these on the PATH
_PINNED = "python.txt"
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
    for step in (("marketplace", "add", folder), (_verbs(key)[0], NAME)):
        result = _run(client, *step)
        if result.returncode:
            said = result.stderr or result.stdout
            raise Problem(f"`{key} plugin {step[0]}` failed ({said.strip()}); mend that, then run install again")


def unregister(client: str, key: str = "claude") -> None:
    others = [copy_for(other) for other in SUPPORTED if other != key and os.path.isdir(copy_for(other))]
    write_launcher(plugin=[*others, copy_for(key)][0])  # it stays, since clones may name it as their merge driver
    _forget(client, key)
    if NAME in _run(client, "list").stdout:
        cure = f"run `{key} plugin {_verbs(key)[1]} {NAME}` where it was installed"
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
    _pin_hooks(os.path.join(folder, "hooks", "hooks.json"), windows)
    for manifests in _MANIFESTS[1:]:  # these clients take a command only as a line for a shell
        _pin_hooks(os.path.join(folder, manifests, "hooks.json"), windows=False)
    _pin_the_dialog(os.path.join(folder, ".codex-plugin", "servers.json"))
    files.write_private(os.path.join(folder, _PINNED), os.fsencode(sys.executable))


def _pin_hooks(path: str, windows: bool) -> None:
    manifest = json.loads(files.read(path) or b"")
    for groups in manifest["hooks"].values():
        for group in groups:
            for hook in group["hooks"]:
                hook.update(_pinned(hook, windows))
    files.write_private(path, json.dumps(manifest, indent=2).encode())


def _pin_the_dialog(path: str) -> None:
    manifest = json.loads(files.read(path) or b"")
    manifest["mcpServers"]["oncetold"]["command"] = sys.executable
    files.write_private(path, json.dumps(manifest, indent=2).encode())


def _pinned(hook: Row, windows: bool) -> Row:
    """Windows may have no POSIX shell, so there the client starts the interpreter itself."""
    if "args" in hook:
        return {"command": sys.executable}
    command = re.sub(r" \|\| \(cd / && .*\)", "", hook["command"])  # a second try, for a project's own Python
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


def _verbs(key: str) -> tuple[str, str]:
    return _VERBS.get(key, ("install", "uninstall"))


def _forget(client: str, key: str) -> None:
    """Either step fails harmlessly when there is nothing to remove."""
    _run(client, _verbs(key)[1], NAME)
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
