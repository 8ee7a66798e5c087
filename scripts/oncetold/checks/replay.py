"""Runs checks over past sessions with the hooks' own judge, and says what they found in each deed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from oncetold.base.fastjson import Row
from oncetold.checks.judge import Ruling
from oncetold.checks.model import STOP, Check, Checklist
from oncetold.checks.replay_examples import Hit
from oncetold.checks.replay_project import Roots
from oncetold.checks.replay_session import PastSession
from oncetold.checks.replay_workspace import Remembered
from oncetold.conversation.actions import ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.parsers.transcripts.fields import stamp_of


@dataclass
class Brief:
    """All that a replay needs besides the transcripts. It can be sent to another process."""

    checklist: Row
    triggers: Row
    written: list[str]  # for each lesson, the time from which its rule held; empty for always
    roots: Roots
    since: str
    examples: int


class Fired(NamedTuple):
    answer: str  # the check's `then`, or `stop` if it sends the agent back
    has_run: bool
    was_stopped: bool  # by oncetold, at the time
    hit: Hit | None  # only a session's first few have one


class Judged(NamedTuple):
    """Of one deed. Lessons go by their position in the checklist."""

    key: str
    session: str
    at: str
    is_a_call: bool
    occasions: tuple[int, ...] = ()
    unknown: tuple[int, ...] = ()
    too_slow: tuple[int, ...] = ()
    fired: dict[int, Fired] | None = None


class Replay:
    def __init__(self, brief: Brief, ignores: Callable[[str], bool]) -> None:
        self._brief = brief
        self._ignores = ignores
        self._checklist = _LastingChecklist(brief.checklist)
        self._hits: Counter[tuple[int, bool]] = Counter()  # in this session, by lesson and side of its rule's date

    def findings(self, deeds: Iterable[Deed], undated: str) -> Iterator[Judged]:
        """`undated` is the time for deeds that have none. What is too old to count still goes into the ledger."""
        session = None
        for deed in deeds:
            if session is None or deed.opens:
                workspace = Remembered(self._brief.roots.of_a_session(deed.folder), self._ignores)
                session = PastSession(self._checklist, self._brief.triggers, workspace)
                self._hits.clear()
            ruling = session.hear(deed)
            if ruling and ruling.too_slow:
                self._checklist.switch_off(ruling.too_slow)
            at = stamp_of(deed.time) or undated
            if at < self._brief.since:
                continue
            about = (deed.key, deed.session, at, isinstance(deed.action, ToolCall))
            if ruling and ruling.occasions:
                lessons = (tuple(ruling.occasions), tuple(ruling.unknown), tuple(ruling.too_slow))
                yield Judged(*about, *lessons, self._fired(ruling, deed, at))
            else:
                yield Judged(*about)

    def _fired(self, ruling: Ruling, deed: Deed, at: str) -> dict[int, Fired]:
        fired = {}
        for firing in ruling.firings:
            check = firing.check
            if check.owner in fired:
                continue
            is_after = at >= self._brief.written[check.owner]
            self._hits[check.owner, is_after] += 1
            hit = None
            if self._hits[check.owner, is_after] <= self._brief.examples:
                hit = Hit(firing, deed, at, is_after)
            if check.on == STOP:
                fired[check.owner] = Fired(STOP, True, False, hit)
            else:
                fired[check.owner] = Fired(check.then, deed.outcome is not None, deed.was_stopped, hit)
        return fired


class _LastingChecklist(Checklist):
    """A pattern that takes a second on one call could take hours on them all, so it can be switched off."""

    def __init__(self, row: Row) -> None:
        super().__init__(row)
        self._too_slow: set[int] = set()

    def checks_on(self, route: str, text: str | None = None) -> list[Check]:
        checks = super().checks_on(route, text)
        return [check for check in checks if not self._is_off(check)] if self._too_slow else checks

    def switch_off(self, owners: set[int]) -> None:
        self._too_slow |= owners

    def _is_off(self, check: Check) -> bool:
        return check.owner in self._too_slow and bool(check.pattern or check.unless)
