"""Whether Codex and Copilot CLI have the plugin, and run its hooks."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator

from oncetold.base import places
from oncetold.base.errors import Problem
from oncetold.base.textfile import read_text
from oncetold.clients import client_named, codex, copilot
from oncetold.scanning.sources import modified

Finding = tuple[bool, str]
# Python 3.9 reads no TOML, and Copilot CLI's JSON has comments. Both clients write these lines themselves.
_ENABLED_IN_CODEX = re.compile(r'^\[plugins\."oncetold@[^"]+"\][^\[]*?^enabled *= *true', re.M)
_TRUSTED_IN_CODEX = re.compile(r'^\[hooks\.state\."oncetold@[^"]+:pre_tool_use:[^"]+"\]([^\[]*)', re.M)
_ENABLED_IN_COPILOT = re.compile(r'"oncetold@[^"]+"\s*:\s*true')
_HOW_TO_TRUST = "start `codex` in a terminal and trust them, at its question or with /hooks"


def clients_with_the_plugin() -> list[str]:
    found = []
    if _ENABLED_IN_CODEX.search(_text(codex.home("config.toml"))):
        found.append(codex.KEY)
    if _ENABLED_IN_COPILOT.search(_text(copilot.home("settings.json"))):
        found.append(copilot.KEY)
    return found


def findings() -> Iterator[Finding]:
    """A client that has never run on this machine is not mentioned."""
    enabled = clients_with_the_plugin()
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
    if _last_start(codex.KEY) <= max(map(modified, copies), default=0):
        doubt = "No hook has fired in Codex since the plugin was installed or updated, which leaves them untrusted"
        return False, f"{doubt}; {_HOW_TO_TRUST}, then send a prompt."
    return True, "Codex has the plugin, and its hooks are trusted and firing."


def _copilot_hooks() -> Finding:
    if not _last_start(copilot.KEY):
        cure = "start it and send a prompt. Without python3, run `oncetold install --client copilot`"
        return False, f"Copilot CLI has the plugin, but no hook has fired in it; {cure}."
    return True, "Copilot CLI has the plugin, and its hooks are firing."


def _last_start(key: str) -> float:
    return modified(places.local("clients", key))


def _text(path: str) -> str:
    try:
        return read_text(path) or ""
    except (Problem, OSError):
        return ""
