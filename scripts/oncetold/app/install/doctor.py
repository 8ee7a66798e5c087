"""What is wrong with the installation, each with its cure."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterator

from oncetold import __version__
from oncetold.app.install import launcher, libraries, plugin
from oncetold.clients import codex, copilot
from oncetold.clients.detection import SUPPORTED, client_named
from oncetold.core import jsondata, places
from oncetold.core.errors import Problem
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.state import PRIVATE, told_notes
from oncetold.core.text import read_text
from oncetold.masking.names import deny_lists

Finding = tuple[bool, str]
# Python 3.9 reads no TOML, and Copilot CLI's JSON has comments. Both clients write these lines themselves.
_ENABLED_IN_CODEX = re.compile(r'^\[plugins\."oncetold@[^"]+"\][^\[]*?^enabled *= *true', re.M)
_TRUSTED_IN_CODEX = re.compile(r'^\[hooks\.state\."oncetold@[^"]+:pre_tool_use:[^"]+"\]([^\[]*)', re.M)
_ENABLED_IN_COPILOT = re.compile(r'"oncetold@[^"]+"\s*:\s*true')
_HOW_TO_TRUST = "start `codex` in a terminal and trust them, at its question or with /hooks"


def installation(project: Project) -> Iterator[Finding]:
    yield from _hooks(project)
    yield from _other_clients()
    for key in SUPPORTED:
        yield from _registered_copy(key)
    if absent := libraries.absent():
        yield False, f"Missing {', '.join(absent)}; run `oncetold setup`."
    else:
        yield True, "The libraries are there."
    if not shutil.which("oncetold") and os.path.exists(places.launcher()):
        yield True, launcher.terminal_advice()
    for label in deny_lists(project):
        if os.path.dirname(label) == LEARNINGS:
            yield False, f"{label} can be committed with its names; move it to {PRIVATE}/deny-list.txt."
    error_file = places.local("last-error.txt")
    if error := read_text(error_file):
        yield False, f"A hook failed: {error}. Please report it, then delete {error_file}."


def _hooks(project: Project) -> Iterator[Finding]:
    started = told_notes(project).get("started")
    if _is_enabled(project):
        yield True, "The plugin is installed and enabled in Claude Code."
    elif not (started or _other_clients_with_it()):
        yield False, "The plugin is not installed or not enabled; run `oncetold install`, or see the README."
    if started:
        yield True, f"The hooks are firing: the last session here started at {started}."
    else:
        cure = "start a session here. Without python3, run `oncetold install`"
        yield False, f"No hook has fired in this project; {cure}."


def _other_clients_with_it() -> list[str]:
    found = []
    if _ENABLED_IN_CODEX.search(_text(codex.home("config.toml"))):
        found.append(codex.KEY)
    if _ENABLED_IN_COPILOT.search(_text(copilot.home("settings.json"))):
        found.append(copilot.KEY)
    return found


def _other_clients() -> Iterator[Finding]:
    """A client that has never run on this machine is not mentioned."""
    enabled = _other_clients_with_it()
    for key, check in ((codex.KEY, _codex_hooks), (copilot.KEY, _copilot_hooks)):
        client = client_named(key)
        if key in enabled:
            yield check()
        elif os.path.isdir(client.home()):
            yield True, f"{client.NAME} does not have the plugin on; `oncetold install --client {key}` adds it."


def _codex_hooks() -> Finding:
    trust = _TRUSTED_IN_CODEX.search(_text(codex.home("config.toml")))
    if not trust or "trusted_hash" not in trust[1] or re.search("enabled *= *false", trust[1]):
        return False, f"Codex has the plugin, but skips its hooks while they are untrusted or off; {_HOW_TO_TRUST}."
    copies = glob.glob(os.path.join(glob.escape(codex.home("plugins", "cache")), "*", "oncetold", "*"))
    if _last_start(codex.KEY) <= max(map(os.path.getmtime, copies), default=0):
        doubt = "No hook has fired in Codex since the plugin was installed or updated, which leaves them untrusted"
        return False, f"{doubt}; {_HOW_TO_TRUST}, then send a prompt."
    return True, "Codex has the plugin, and its hooks are trusted and firing."


def _copilot_hooks() -> Finding:
    if not _last_start(copilot.KEY):
        cure = "start it and send a prompt. Without python3, run `oncetold install --client copilot`"
        return False, f"Copilot CLI has the plugin, but no hook has fired in it; {cure}."
    return True, "Copilot CLI has the plugin, and its hooks are firing."


def _last_start(key: str) -> float:
    mark = places.local("clients", key)
    return os.path.getmtime(mark) if os.path.exists(mark) else 0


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
        plugins.update(jsondata.mapping(_json_file(path).get("enabledPlugins")))
    return any(is_on for name, is_on in plugins.items() if name.startswith("oncetold@"))


def _text(path: str) -> str:
    try:
        return read_text(path) or ""
    except (Problem, OSError):
        return ""


def _json_file(path: str) -> jsondata.Row:
    try:
        return jsondata.mapping(jsondata.loads(_text(path)))
    except ValueError:
        return {}
