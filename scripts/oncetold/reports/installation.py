"""What is wrong with the installation, each with its cure."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator

from oncetold import __version__
from oncetold.base import files, places
from oncetold.base.errors import Problem
from oncetold.base.project import Project
from oncetold.base.textfile import read_text
from oncetold.clients import SUPPORTED
from oncetold.install import launcher, libraries, plugin
from oncetold.reports import other_clients
from oncetold.stores.sessions import told_notes

Finding = tuple[bool, str]  # whether all is well, and the line that says so


def installation(project: Project) -> Iterator[Finding]:
    yield from _hooks(project)
    yield from other_clients.findings()
    for key in SUPPORTED:
        yield from _registered_copy(key)
    if absent := libraries.absent():
        yield False, f"Missing {', '.join(absent)}; run `oncetold setup`."
    else:
        yield True, "The libraries are there."
    if not shutil.which("oncetold") and os.path.exists(places.launcher()):
        yield True, launcher.terminal_advice()
    error_file = places.local("last-error.txt")
    if error := read_text(error_file):
        yield False, f"A hook failed: {error}. Please report it, then delete {error_file}."


def _hooks(project: Project) -> Iterator[Finding]:
    started = told_notes(project).get("started")
    if _is_enabled(project):
        yield True, "The plugin is installed and enabled in Claude Code."
    elif not (started or other_clients.clients_with_the_plugin()):
        yield False, "The plugin is not installed or not enabled; run `oncetold install`, or see the README."
    if started:
        yield True, f"The hooks are firing: the last session here started at {started}."
    else:
        cure = "start a session here. Without python3, run `oncetold install`"
        yield False, f"No hook has fired in this project; {cure}."


def _registered_copy(key: str) -> Iterator[Finding]:
    install = "oncetold install" if key == "claude" else f"oncetold install --client {key}"
    manifest = _json_file(os.path.join(plugin.copy_for(key), ".claude-plugin", "plugin.json"))
    version = manifest.get("version", __version__)
    if version != __version__:
        yield False, f"The registered plugin is {version} and this is {__version__}; run `{install}` again."
    python = plugin.pinned_python(key)
    if python and not os.path.exists(python):
        yield False, f"The hooks are pinned to {python}, which is gone; run `{install}` again."


def _is_enabled(project: Project) -> bool:
    plugins = {}
    in_project = [project.path(".claude/settings.json"), project.path(".claude/settings.local.json")]
    for path in [places.config("settings.json"), *in_project]:
        enabled = _json_file(path).get("enabledPlugins")
        if isinstance(enabled, dict):
            plugins.update(enabled)
    return any(is_on for name, is_on in plugins.items() if name.startswith("oncetold@"))


def _json_file(path: str) -> dict[str, object]:
    try:
        return dict(json.loads(files.read(path) or b"{}"))
    except (ValueError, TypeError, OSError, Problem):
        return {}
