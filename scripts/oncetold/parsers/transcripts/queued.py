"""Messages typed while the agent was busy. One may leave up to three records, and is one turn."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from oncetold.base.fastjson import Row
from oncetold.parsers.transcripts.moments import Moment

FROM_A_MACHINE = "\0"  # stands for the text of a message that takes a place in the queue, but is no turn
_REMEMBERED = 50


class AbsorbedMessages:
    """Holds back each absorbed message until it is clear that no other record stands for it."""

    def __init__(self) -> None:
        self._waiting: deque[Moment] = deque(maxlen=_REMEMBERED)
        self._absorbed: list[Moment] = []
        self._attached: deque[str] = deque(maxlen=_REMEMBERED)
        self._just_absorbed = False

    def operate(self, record: Row, message: Moment) -> list[Moment]:
        """`message` is the turn that the record would be. Returns turns that are now certain."""
        operation = record.get("operation")
        if operation == "enqueue":
            self._waiting.append(message)
            self._take_attached(message.text)
        elif operation == "popAll":
            self._waiting.clear()
        elif operation in ("dequeue", "remove"):
            message = self._take_waiting(message)
            self._just_absorbed = record.get("reason") == "absorbed_mid_turn"
            if (
                self._just_absorbed
                and message.text not in ("", FROM_A_MACHINE)
                and not self._take_attached(message.text)
            ):
                self._absorbed.append(replace(message, key=f"{message.time} {message.text}" if message.time else ""))
        return [self._absorbed.pop(0)] if len(self._absorbed) > _REMEMBERED else []

    def attached(self, text: str) -> None:
        if not self._take_absorbed(text):
            self._attached.append(text)

    def typed(self, text: str) -> list[Moment]:
        if self._just_absorbed:
            self._take_absorbed(text)
        return self.flush()

    def answered(self) -> None:
        """After a reply, the same words are a new message."""
        self._just_absorbed = False
        self._attached.clear()

    def flush(self) -> list[Moment]:
        absorbed, self._absorbed = self._absorbed, []
        return absorbed

    def _take_waiting(self, message: Moment) -> Moment:
        for index, waiting in enumerate(self._waiting):
            if message.text in ("", waiting.text):
                del self._waiting[index]
                return waiting
        return message

    def _take_attached(self, text: str) -> bool:
        if found := text in self._attached:
            self._attached.remove(text)
        return found

    def _take_absorbed(self, text: str) -> bool:
        for index in reversed(range(len(self._absorbed))):
            if self._absorbed[index].text == text:
                del self._absorbed[index]
                return True
        return False


Queue = AbsorbedMessages  # its name in 0.1.0
