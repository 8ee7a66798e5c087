"""What happened in a session, in order, as far as checks care. It only grows.

A record holds a fact's fingerprint and never a word of what was said or run, so there is nothing in it to mask.
Facts are noted before their call runs, each with the result that it depends on; the result follows as a record of
its own. Records have one width, so "when did this last happen?" is one search from the end, however long the session.
"""

from __future__ import annotations

import os

from oncetold.clients.actions import ToolCall
from oncetold.core import files
from oncetold.core.ids import digest

# A call's result, from the worst to the best. A fact counts if its call reached the one that the fact names.
REFUSED, FAILED, SUCCEEDED, SHOWED_NO_FAILURE, SHOWED_A_PASS = range(1, 6)
# Two conditions that need no result. The second is for tools whose success no hook is told of.
ALWAYS, UNLESS_IT_FAILED = 0, REFUSED
NEVER = -1  # a position before every record

KEY_LENGTH = 12
_RESULT = "o" * KEY_LENGTH
_NO_CALL = "0" * KEY_LENGTH
_WIDTH = 2 * KEY_LENGTH + 4
_ALPHABET = b"0123456789abcdefkot\n"


class Fact:
    def __init__(self, key: str, condition: int = ALWAYS) -> None:
        self.key = key
        self.condition = condition


def key_of(*parts: str) -> str:
    return digest(*parts)[:KEY_LENGTH]


def tag_of(call: ToolCall) -> str:
    return key_of(call.id or call.fingerprint)


class Ledger:
    """With no path, it lives in memory."""

    def __init__(self, path: str = "") -> None:
        self._path = path
        self._data = None if path else bytearray()

    @property
    def data(self) -> bytearray:
        if self._data is None:
            self._data = bytearray(files.read(self._path) or b"")
        return self._data

    def last(self, key: str) -> int:
        """The position of the latest fact of this kind that counts."""
        data, wanted = self.data, f"k{key}t".encode()
        at = data.rfind(wanted)
        while at >= 0 and not self._counts(at):
            at = data.rfind(wanted, 0, at)
        return at

    def last_damage(self) -> int:
        """The position of the latest record that was torn or overwritten, and so could have been anything."""
        data = self.data
        if len(data) % _WIDTH:
            return len(data) - 1
        if not self._path or not data.translate(None, _ALPHABET):
            return NEVER
        return len(data.rstrip(_ALPHABET)) - 1

    def best_result_awaited(self, tag: str) -> int:
        """ALWAYS if no fact depends on this call."""
        data, wanted, best = self.data, f"t{tag}".encode(), ALWAYS
        at = data.rfind(wanted)
        while at > 0 and data[at - 1] != ord("o"):
            best = max(best, self._digit(at + len(wanted)))
            at = data.rfind(wanted, 0, at)
        return best

    def note(self, facts: list[Fact], tag: str = _NO_CALL) -> None:
        if facts:
            self._append("".join([f"k{fact.key}t{tag}{fact.condition}\n" for fact in facts]).encode())

    def settle(self, tag: str, result: int) -> None:
        self.note([Fact(_RESULT, result)], tag)

    def _counts(self, at: int) -> bool:
        condition = self._digit(at + _WIDTH - 2)
        if condition == ALWAYS:
            return True
        tag = self.data[at + KEY_LENGTH + 2 : at + _WIDTH - 2]
        settled = self.data.find(b"ot" + tag, at)
        if settled < 0:
            return condition == UNLESS_IT_FAILED
        result = self._digit(settled + KEY_LENGTH + 2)
        return result >= (SUCCEEDED if condition == UNLESS_IT_FAILED else condition)

    def _digit(self, at: int) -> int:
        digit = self.data[at : at + 1]
        return int(digit) if digit.isdigit() else FAILED

    def _append(self, records: bytes) -> None:
        if not self._path:
            self.data.extend(records)
            return
        self._data = None
        files.make_private_folder(os.path.dirname(self._path))
        descriptor = files.open_regular(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        with open(descriptor, "wb", buffering=0) as file:
            padding = b"?" * (-os.fstat(descriptor).st_size % _WIDTH)  # fills out a torn record
            file.write(padding + records)  # in one write, so that parallel subagents never interleave
