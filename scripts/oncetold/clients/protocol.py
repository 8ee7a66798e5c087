"""What a client's module provides. Only mypy imports this."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from oncetold.base.fastjson import Row
    from oncetold.conversation.exchange import Occasion, Question, Reply


class Client(Protocol):
    KEY: str  # as in `install --client`
    NAME: str
    DIALOG_TOOL: str  # the agent calls it with `dialog_input`
    QUESTIONS_AT_ONCE: int
    INSTRUCTION_FILES: tuple[str, ...]  # globs of the project's files that it loads; new rules go to the first
    SKILL_FOLDER: str  # where it finds a project's skills
    # What it has. hooks/stand_ins.py makes up for the rest.
    SETS_THE_PATH: bool  # a hook can set variables for the agent's shell
    DESCRIBES_SKILLS: bool  # the agent is told when to open each

    def event_name(self, payload: Row) -> str:
        """As in hooks.dispatch.HANDLERS; empty for an event that is to be passed over."""

    def decode(self, payload: Row) -> Occasion:
        """Takes fields of any shape without raising. Tools get Claude Code's names, as checks write them."""

    def encode(self, event_name: str, reply: Reply) -> Row:
        """What the hook prints."""

    def can_ask(self, moment: Occasion) -> bool:
        """Whether a hook can put a call to the user in this session."""

    def dialog_input(self, questions: list[Question]) -> Row:
        """The input of the tool that puts questions to the user."""

    def session_id(self) -> str:
        """Of the session in whose shell this process runs; empty outside one."""

    def home(self, *parts: str) -> str:
        """In the folder of the user's settings for this client."""
