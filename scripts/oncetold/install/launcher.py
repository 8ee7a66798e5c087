"""A stable `oncetold` command. A marketplace install has none, and the plugin's folder changes with each version."""

from __future__ import annotations

import os
import sys

from oncetold.base import files, places
from oncetold.base.project import ANCHOR_VARIABLE, Project

_EXECUTABLE = 0o700


def write_launcher(windows: bool = os.name == "nt") -> None:
    """Points it at this interpreter and this copy of the plugin."""
    python, script = sys.executable, places.plugin("scripts", "run.py")
    scripts = {"": f'#!/bin/sh\nexec {_quoted(python)} {_quoted(script)} "$@"\n'}
    if windows:
        scripts[".cmd"] = f'@chcp 65001 >nul\r\n@"{python}" "{script}" %*\r\n'
    for suffix, text in scripts.items():
        if files.read(places.launcher() + suffix) != os.fsencode(text):
            files.write_private(places.launcher() + suffix, os.fsencode(text), _EXECUTABLE)


def put_on_path(project: Project, windows: bool = os.name == "nt") -> None:
    """The client hands what is written to its env file to the agent's shell."""
    write_launcher(windows)
    if env_file := os.environ.get("CLAUDE_ENV_FILE"):
        folder = _quoted(shell_path(os.path.dirname(places.launcher()), windows))
        exports = f'\nexport PATH={folder}:"$PATH"\nexport {ANCHOR_VARIABLE}={_quoted(project.root)}\n'
        with open(env_file, "ab") as file:
            file.write(os.fsencode(exports))


def shell_path(path: str, windows: bool) -> str:
    """The agent's shell on Windows is Git Bash, where the colon of C: would split the PATH."""
    return f"/{path[0].lower()}{path[2:]}".replace("\\", "/") if windows and path[1:2] == ":" else path


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
