"""Which client is calling, and what one that is not supported gets."""

from __future__ import annotations

import os

from oncetold.clients import claude
from oncetold.clients.protocol import Client, HookInput, Reply
from oncetold.core.jsondata import Row, string

SUPPORTED = ("claude", "codex", "copilot")
_IN_OTHER_SHELLS = ("GEMINI_CLI", "CURSOR_AGENT", "OPENCODE")
_EVENTS_WITH_A_VOICE = (
    "sessionstart",
    "beforeagent",
    "posttooluse",
)  # in Gemini CLI and Cursor, a reply to these shows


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
    return _Unsupported()


def client_of(payload: Row) -> Client:
    """The client that sent this to a hook. The payload counts for more than variables, which a child inherits."""
    transcript = os.path.basename(str(payload.get("transcript_path") or ""))
    if "cursor_version" in payload or ("timestamp" in payload and transcript.startswith("session-")):
        return _Unsupported()
    if "timestamp" in payload and transcript in ("", "events.jsonl"):
        return client_named("copilot")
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
        return _Unsupported()
    return claude


def current_session_id() -> str:
    """Of the session in which a command runs; empty in a person's terminal."""
    return current_client().session_id()


class _Unsupported:
    """Any other client that picks the plugin up. No handler runs in it, and it is told so once."""

    KEY, NAME = "unsupported", "this client"
    DIALOG_TOOL = "nothing in this client; the user decides with `oncetold review` in a terminal"
    SKILL_FOLDER = ".agents/skills"
    INSTRUCTION_FILES: tuple[str, ...] = ("AGENTS.md",)
    QUESTIONS_AT_ONCE = 1
    SETS_THE_PATH = DESCRIBES_SKILLS = False
    SHOWS_NOTICES = True
    home = staticmethod(claude.home)
    dialog_input = staticmethod(claude.dialog_input)

    def session_id(self) -> str:
        return ""

    def can_ask(self, hook: HookInput) -> bool:
        return False

    def event_name(self, payload: Row) -> str:
        return "Unsupported" if claude.event_name(payload).lower() in _EVENTS_WITH_A_VOICE else ""

    def decode(self, payload: Row) -> HookInput:
        """The client's name takes the place of the session, so that once a session is once for the client."""
        name = "Cursor" if "cursor_version" in payload else "Gemini CLI"
        return HookInput(self.event_name(payload), name, string(payload.get("cwd")))

    def encode(self, event_name: str, reply: Reply) -> Row:
        message = reply.message_for_user()
        if not message:
            return {}
        return {"systemMessage": message, "additional_context": f"Tell the user: {message}"}
