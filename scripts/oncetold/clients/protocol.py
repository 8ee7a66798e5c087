"""What a client's module provides. Only mypy imports this."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from oncetold.base.fastjson import Row
    from oncetold.conversation.exchange import Moment, Question, Reply


class Client(Protocol):
    NAME: str

    def event_name(self, payload: Row) -> str:
        """As in hooks.dispatch.HANDLERS."""

    def decode(self, payload: Row) -> Moment:
        """Takes fields of any shape without raising."""

    def encode(self, event_name: str, reply: Reply) -> Row:
        """What the hook prints."""

    def dialog_input(self, questions: list[Question]) -> Row:
        """The input of the tool that puts questions to the user."""

    def session_id(self) -> str:
        """Of the session in whose shell this process runs; empty outside one."""
