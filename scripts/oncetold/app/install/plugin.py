"""Registers a copy of the plugin whose hooks run on this very interpreter."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from oncetold.app.install.launcher import write_launcher
from oncetold.clients.protocol import SUPPORTED, Client, client_named
from oncetold.core import files, places
from oncetold.core.errors import Problem

NAME = "oncetold@oncetold"
_PARTS = ("commands", "hooks", "references", "skills", "templates")
_USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local")  # installers do not always put these on the PATH
_PINNED = "python.txt"
_SCRIPTS = "${CLAUDE_PLUGIN_ROOT}/scripts"
_PATIENCE = 180  # seconds; adding a marketplace may clone it
# Python exits 2 when its script is missing, which would block the session. A failed import exits 1.
_START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from oncetold.launch import main; main()"


class Program:
    """A client's own command, through which the plugin is installed."""

    def __init__(self, client: Client, named: str | None = None) -> None:
        """A program that is not on the PATH has to be `named` once, and is then remembered."""
        self.client = client
        name = named or client.KEY
        note = places.local("clients", f"{client.KEY}-program")
        usual = os.pathsep.join(map(os.path.expanduser, _USUAL_FOLDERS))
        found = shutil.which(name) or shutil.which(name, path=usual)
        if not (found or named):
            found = shutil.which(os.fsdecode(files.read(note) or b""))
        if not found:
            flag = "--claude" if client.KEY == "claude" else "--program"
            raise Problem(f"{client.NAME} ({name}) is not on the PATH; install it, or name it with {flag} PATH")
        self.path = os.path.abspath(found)
        if named:
            files.write_private(note, os.fsencode(self.path))

    def register(self) -> None:
        folder = copy_for(self.client.KEY)
        assemble(folder + ".new")
        self.forget()
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(folder + ".new", folder)
        write_launcher(plugin=folder)
        self.require("marketplace", "add", folder)
        self.require(self.client.ADD, NAME)

    def unregister(self) -> None:
        client, folder = self.client, copy_for(self.client.KEY)
        copies = map(copy_for, sorted(SUPPORTED))
        others = [copy for copy in copies if copy != folder and os.path.isdir(copy)]
        write_launcher(plugin=others[0] if others else folder)  # clones may name it as their merge driver
        self.forget()
        if NAME in self.run("list").stdout:
            cure = f"run `{client.KEY} plugin {client.REMOVE} {NAME}` where it was installed"
            raise Problem(f"{client.NAME} still lists the plugin; {cure}")
        shutil.rmtree(folder, ignore_errors=True)

    def forget(self) -> None:
        """Either step fails harmlessly when there is nothing to remove."""
        self.run(self.client.REMOVE, NAME)
        self.run("marketplace", "remove", "oncetold")

    def require(self, *args: str, folder: str = "") -> None:
        result = self.run(*args, folder=folder)
        if result.returncode:
            said = (result.stderr or result.stdout).strip()
            command = f"{self.client.KEY} plugin {args[0]}"
            raise Problem(f"`{command}` failed ({said}); mend that, then run install again")

    def run(self, *args: str, folder: str = "") -> subprocess.CompletedProcess[str]:
        """Runs `CLIENT plugin ARGS`, by default away from any project, whose settings it might edit."""
        try:
            return subprocess.run(
                [self.path, "plugin", *args],
                cwd=folder or places.local(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE,
            )
        except subprocess.TimeoutExpired:
            command = shlex.join([os.path.basename(self.path), "plugin", *args])
            cause = f"`{command}` had not finished after {_PATIENCE} seconds"
            raise Problem(f"{cause}; run it yourself to see why") from None


def copy_for(key: str) -> str:
    """Each client has its own copy of the plugin, so that leaving one breaks no other."""
    return places.local("plugin" if key == "claude" else f"plugin-{key}")


def pinned_python(key: str) -> str:
    """Empty when `install` has not registered a copy."""
    return os.fsdecode(files.read(os.path.join(copy_for(key), _PINNED)) or b"")


def assemble(folder: str, windows: bool = os.name == "nt") -> None:
    """Makes a copy of the plugin, pinned to this interpreter."""
    copy = Path(folder)
    shutil.rmtree(copy, ignore_errors=True)
    for part in [*_PARTS, *(client_named(key).MANIFEST for key in SUPPORTED)]:
        shutil.copytree(places.plugin(part), copy / part)
    shutil.copytree(places.PACKAGE, copy / "scripts/oncetold", ignore=shutil.ignore_patterns("plugin", "*.pyc"))
    shutil.copy(places.plugin("scripts", "run.py"), copy / "scripts")
    for path in copy.rglob("hooks.json"):
        # Claude Code on Windows may have no POSIX shell, so there it starts the interpreter itself.
        _pin_hooks(path, has_a_shell=not (windows and path.parent.name == "hooks"))
    for path in copy.rglob("servers.json"):
        manifest = json.loads(path.read_bytes())
        manifest["mcpServers"]["oncetold"]["command"] = sys.executable
        files.write_private(str(path), json.dumps(manifest, indent=2).encode())
    files.write_private(str(copy / _PINNED), os.fsencode(sys.executable))


def _pin_hooks(path: Path, has_a_shell: bool) -> None:
    manifest = json.loads(path.read_bytes())
    hooks = [hook for groups in manifest["hooks"].values() for group in groups for hook in group["hooks"]]
    for hook in hooks:
        if has_a_shell:
            # Each manifest ends with the exit status that blocks nothing in its client.
            on_failure = "; exit 0" if hook["command"].endswith("exit 0") else " || exit 1"
            hook["command"] = f'{shlex.quote(sys.executable)} -S -I "{_SCRIPTS}/run.py" hook{on_failure}'
        else:
            hook.update(command=sys.executable, args=["-S", "-I", "-c", _START, _SCRIPTS, "hook"])
    files.write_private(str(path), json.dumps(manifest, indent=2).encode())
