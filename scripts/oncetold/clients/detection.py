"""Which client is calling."""

from __future__ import annotations

import os

from oncetold.clients import claude
from oncetold.clients.protocol import Client
from oncetold.core.jsondata import Row

SUPPORTED = ("claude", "codex", "copilot")
_IN_OTHER_SHELLS = ("GEMINI_CLI", "CURSOR_AGENT", "OPENCODE")


def client_named(key: str) -> Client:
    """Imported on demand, so that Claude Code's hooks pay for no other client."""
    if key == "claude":
        return claude
    if key == "codex":
        from oncetold.clients import codex

        return codex
    if key == "copilot":
        from oncetold.clients import copilot

        return copilot
    from oncetold.clients import unsupported

    return unsupported


def client_of(payload: Row) -> Client:
    """The client that sent this to a hook. The payload counts for more than variables, which a child inherits."""
    transcript = os.path.basename(str(payload.get("transcript_path") or ""))
    if "cursor_version" in payload:
        return client_named("cursor")
    if "timestamp" in payload and transcript in ("", "events.jsonl"):
        return client_named("copilot")
    if "timestamp" in payload and transcript.startswith("session-"):
        return client_named("gemini")
    if transcript.startswith("rollout-"):
        return client_named("codex")
    if not transcript and ("turn_id" in payload or "PLUGIN_ROOT" in os.environ):  # a session that keeps none
        return client_named("codex")
    return claude


def current_client() -> Client:
    """The client in whose shell a command runs. A person's own terminal counts as Claude Code."""
    if os.environ.get("CODEX_SESSION_ID") or os.environ.get("CODEX_THREAD_ID"):
        return client_named("codex")
    if os.environ.get("COPILOT_AGENT_SESSION_ID"):
        return client_named("copilot")
    if not claude.session_id() and any(map(os.environ.get, _IN_OTHER_SHELLS)):
        return client_named("another")
    return claude


def current_session_id() -> str:
    """Of the session in which a command runs; empty in a person's terminal."""
    return current_client().session_id()
