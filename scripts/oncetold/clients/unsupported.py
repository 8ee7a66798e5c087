"""Any other client that picks the plugin up. No handler runs in it, and it is told so once."""

from __future__ import annotations

from oncetold.clients import claude
from oncetold.clients.protocol import HookInput, Reply
from oncetold.core import places
from oncetold.core.jsondata import Row, string

KEY, NAME = "unsupported", "this client"
DIALOG_TOOL = "nothing in this client; the user decides with `oncetold review` in a terminal"
SKILL_FOLDER = ".agents/skills"
INSTRUCTION_FILES: tuple[str, ...] = ("AGENTS.md",)
QUESTIONS_AT_ONCE = 1
SETS_THE_PATH = DESCRIBES_SKILLS = False
SHOWS_NOTICES = True
# Those of Gemini CLI and Cursor whose reply reaches anyone.
_EVENTS_WITH_A_VOICE = ("sessionstart", "beforeagent", "posttooluse")

home = places.config
dialog_input = claude.dialog_input


def session_id() -> str:
    return ""


def can_ask(hook: HookInput) -> bool:
    return False


def event_name(payload: Row) -> str:
    return "Unsupported" if claude.event_name(payload).lower() in _EVENTS_WITH_A_VOICE else ""


def decode(payload: Row) -> HookInput:
    """The client's name stands for the session, so that once a session is once for the client."""
    name = "Cursor" if "cursor_version" in payload else "Gemini CLI"
    return HookInput(event_name(payload), name, string(payload.get("cwd")))


def encode(event_name: str, reply: Reply) -> Row:
    message = reply.message_for_user()
    if not message:
        return {}
    return {"systemMessage": message, "additional_context": f"Tell the user: {message}"}
