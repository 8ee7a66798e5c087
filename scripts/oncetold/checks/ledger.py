"""What happened in a session, and when, as far as checks care. It only grows.

A line holds a fact's fingerprint and never a word of what was said or run, so there is nothing in it to mask. Facts
are noted before their call runs, and the call's result follows on a line of its own.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple, Optional

from oncetold.clients.actions import Outcome, ToolCall
from oncetold.core import files
from oncetold.core.ids import digest
from oncetold.core.project import Project

NEVER = -1  # a time before every fact
FOLDER, ENDING = "sessions", ".ledger"

# The keys of facts about the conversation. Other keys are fingerprints.
PROMPTED, SPOKE, TURN_ENDED, SENT_BACK = "prompted", "spoke", "ended", "sentback"
BEGAN = "began"  # so that the first line has the time at which the session began
LOOKED = "looked"  # at what was uncommitted when the work began
WROTE = "wrote"  # a call that can change files has started
COMMITS = "commits"  # with the tag of a call that does
MARKER = "marker"
# A call's results. A run that a check needs has PASSED, or a key of results.REASONS.
REFUSED, FAILED, SUCCEEDED, PASSED = "refused", "failed", "succeeded", "passed"
PENDING = "pending"  # in the background, and it has passed if the client says that its call has FINISHED with status 0
FINISHED = "finished"
# When a fact counts. The last is for tools whose success no hook is told of.
ALWAYS, IF_IT_RAN, IF_IT_SUCCEEDED, UNLESS_IT_FAILED = "always", "ran", "succeeded", "unfailed"

_RESULT = "result"
_ALPHABET = b"0123456789abcdefghijklmnopqrstuvwxyz .\n"


class Fact(NamedTuple):
    key: str
    condition: str = ALWAYS
    subject: str = ""  # the key of the file or the checkout that it is about
    run: Optional[int] = None  # the position of the command whose own result it waits for
    at: int = 0  # in nanoseconds; by default, when it is noted


class Entry:
    """A fact that counts."""

    def __init__(self, at: int, result: str = PASSED, subject: str = "") -> None:
        self.at = at
        self.subject = subject
        self._result = result

    @property
    def result(self) -> str:
        return self._result  # a property, so that replay can work a result out only when it is asked for


@lru_cache
def key_of(*parts: str) -> str:
    return digest(*parts)[:12]


def tag_of(call: ToolCall) -> str:
    return key_of(call.id or call.fingerprint)


def key_of_approval(identity: str, tag: str, kind: str) -> str:
    """The user has let a call go against this lesson's checks on one kind of action, or add a MARKER for it."""
    return key_of("approved", identity, tag, kind)


def ledger_path(project: Project, session_key: str) -> str:
    return project.state_file(FOLDER, session_key + ENDING)


def result_of(outcome: Optional[Outcome]) -> str:
    """A call's result. No outcome means a refusal, and one that does not say counts as success."""
    if outcome is None:
        return REFUSED
    return FAILED if outcome.succeeded is False or outcome.is_unfinished else SUCCEEDED


def counts(condition: str, result: str) -> bool:
    """Whether a fact counts, given its call's result, which is empty while there is none."""
    if condition == IF_IT_RAN:
        return result not in ("", REFUSED)
    if condition == IF_IT_SUCCEEDED:
        return result == SUCCEEDED
    return condition == ALWAYS or result in ("", SUCCEEDED)


class Ledger:
    """A session's facts. With no path there are none, and `until` leaves out later ones."""

    def __init__(self, path: str = "", until: Optional[int] = None) -> None:
        self.path = path
        self._until = until

    def now(self) -> int:
        return time.time_ns()

    def entries(self, key: str, since: int = NEVER) -> Iterator[Entry]:
        """The facts with this key that count, from the latest back to `since`."""
        at = len(self._data)
        while (at := self._data.rfind(f"\n{key} ".encode(), 0, at)) >= 0:
            fields = self._fields_at(at)
            if not fields or (self._until is not None and int(fields[2]) > self._until):
                continue
            _, tag, when, condition, subject = fields
            if int(when) <= since:
                return
            result = PASSED if condition == ALWAYS else self._result(tag, at)
            if counts(condition, result):
                yield Entry(int(when), result, subject)

    def last(self, key: str) -> int:
        for entry in self.entries(key):
            return entry.at
        return NEVER

    @cached_property
    def began(self) -> int:
        first = self._fields_at(0)
        return int(first[2]) if first else self.now()

    @cached_property
    def last_damage(self) -> int:
        """The time of the latest line that was torn or overwritten, and so could have been anything."""
        data = self._data
        if data.endswith(b"\n") and not data.translate(None, _ALPHABET):
            return NEVER
        following = self._fields_at(data.find(b"\n", len(data.rstrip(_ALPHABET)))) if data.endswith(b"\n") else []
        return int(following[2]) - 1 if following else self.now()

    def awaited_runs(self, tag: str) -> Optional[set[int]]:
        """The positions of the call's commands that need a result of their own. None if no fact waits for the call."""
        first = self._data.find(f" {tag}".encode())
        if first < 0:
            return None
        return {int(run) for run in re.findall(rf" {tag}\.(\d+) ".encode(), self._data[first:])}

    def note(self, facts: Iterable[Fact], tag: str = "0") -> None:
        now = self.now()
        lines = []
        for number, fact in enumerate(facts):
            own_tag = tag if fact.run is None else f"{tag}.{fact.run}"
            lines.append(f"{fact.key} {own_tag} {fact.at or now + number} {fact.condition} {fact.subject}\n")
        if lines:
            self._append("".join(lines).encode())

    def settle(self, tag: str, result: str, of_runs: dict[int, str]) -> None:
        self.note([Fact(_RESULT, result), *(Fact(_RESULT, own, run=run) for run, own in of_runs.items())], tag)

    @cached_property
    def _data(self) -> bytes:
        return b"\n" + ((self.path and files.read(self.path)) or b"")

    def _fields_at(self, newline: int) -> list[str]:
        """The fields of the line after this position. Empty if that line is damaged."""
        end = self._data.find(b"\n", newline + 1)
        fields = self._data[newline + 1 : end].decode("ascii", "replace").split(" ")
        return fields if end > 0 and len(fields) == 5 and fields[2].isdigit() else []

    def _result(self, tag: str, start: int) -> str:
        at = self._data.find(f"\n{_RESULT} {tag} ".encode(), start)
        fields = self._fields_at(at) if at >= 0 else []
        result = fields[3] if fields else ""
        if result == PENDING and self.last(key_of(FINISHED, tag.partition(".")[0])) > NEVER:
            return PASSED
        return result

    def _append(self, lines: bytes) -> None:
        files.make_private_folder(os.path.dirname(self.path))
        with open(files.open_regular(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT), "r+b", buffering=0) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            mark = b"" if file.read(1) in (b"", b"\n") else b"?\n"  # ends a torn line, and shows that it was torn
            file.write(mark + lines)  # in one write, so that parallel subagents never interleave
        for cached in ("_data", "last_damage"):
            vars(self).pop(cached, None)


def was_sent_back(ledger: Ledger) -> bool:
    """Whether a check has sent the agent back in this turn."""
    return ledger.last(SENT_BACK) > ledger.last(TURN_ENDED)
