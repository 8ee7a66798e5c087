"""Runs checks over past sessions with the hooks' own judge, and counts what they would have done."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from oncetold.checks.compiling import Compiler
from oncetold.checks.judge import Firing, Ruling
from oncetold.checks.model import STOP, Checklist
from oncetold.checks.replay_examples import Hit
from oncetold.checks.replay_project import Roots
from oncetold.checks.replay_session import PastSession
from oncetold.checks.replay_workspace import Remembered
from oncetold.conversation.actions import ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.parsers.transcripts.fields import stamp_of

MAX_EXAMPLES = 5


@dataclass
class Count:
    """Of calls and ends of turns, each once, however many of a lesson's checks it met."""

    fired: int = 0
    occasions: int = 0  # a check was on the command, file or tool, whatever came of it
    unknown: int = 0  # it might have fired, but the transcript does not show enough
    sessions: set[str] = field(default_factory=set)  # in which it fired


@dataclass
class Tally:
    """Of one lesson, before and after its rule was written."""

    before: Count = field(default_factory=Count)
    after: Count = field(default_factory=Count)
    never_ran: int = 0  # of those that fired: the call was refused, stopped or invalid
    stopped: int = 0  # of those, by oncetold itself
    by_day: Counter[str] = field(default_factory=Counter)
    would_have: Counter[str] = field(default_factory=Counter)  # after the rule, by a check's `then`, or `stop`
    hits: list[Hit] = field(default_factory=list)  # the latest ones
    is_too_slow: bool = False


class Replay:
    """`written` has, for each of the compiler's lessons, the time from which its rule held; empty for always."""

    def __init__(
        self, compiler: Compiler, written: list[str], roots: Roots, ignores: Callable[[str], bool], since: str = ""
    ) -> None:
        self.tallies: dict[int, Tally] = defaultdict(Tally)  # by a lesson's position
        self.sessions: set[str] = set()
        self.calls = self.copies = 0
        self.first = self.last = ""  # times
        self.most_examples = MAX_EXAMPLES
        self._row = compiler.checklist()
        self._checklist = Checklist(self._row)
        self._triggers = compiler.triggers()
        self._written = written
        self._roots = roots
        self._ignores = ignores
        self._since = since
        self._seen: set[int] = set()

    def play(self, deeds: Iterable[Deed], undated: str = "") -> None:
        """`undated` is the time for deeds that have none."""
        session = None
        for deed in deeds:
            if session is None or deed.opens:
                workspace = Remembered(self._roots.of_a_session(deed.folder), self._ignores)
                session = PastSession(self._checklist, self._triggers, workspace)
            self._count(deed, session.hear(deed), stamp_of(deed.time) or undated)

    def _count(self, deed: Deed, ruling: Ruling | None, at: str) -> None:
        if ruling and ruling.too_slow:
            self._switch_off(ruling.too_slow)
        if at < self._since:
            return
        is_a_call = isinstance(deed.action, ToolCall)
        if deed.key:
            if hash(deed.key) in self._seen:
                self.copies += is_a_call
                return
            self._seen.add(hash(deed.key))
        self.sessions.add(deed.session)
        self.calls += is_a_call
        self.first, self.last = min(self.first or at, at), max(self.last, at)
        if ruling is None:
            return
        firings = {firing.check.owner: firing for firing in reversed(ruling.firings)}
        for owner in ruling.occasions:
            tally = self.tallies[owner]
            is_after = at >= self._written[owner]
            count = tally.after if is_after else tally.before
            count.occasions += 1
            if owner in firings:
                count.fired += 1
                count.sessions.add(deed.session)
                self._note_a_hit(tally, firings[owner], deed, at, is_after)
            elif owner in ruling.unknown:
                count.unknown += 1

    def _note_a_hit(self, tally: Tally, firing: Firing, deed: Deed, at: str, is_after: bool) -> None:
        tally.by_day[at[:10]] += 1
        tally.would_have[STOP if firing.check.on == STOP else firing.check.then] += is_after
        tally.never_ran += isinstance(deed.action, ToolCall) and deed.outcome is None
        tally.stopped += deed.was_stopped
        hits = tally.hits
        if len(hits) >= self.most_examples:
            # Hits from several sessions say more than a run of them from one.
            sessions = [hit.session for hit in hits] + [deed.session]
            doubles = [hit for hit in hits if sessions.count(hit.session) > 1]
            oldest = min(doubles or hits, key=lambda hit: hit.at)
            if oldest.at > at and not (doubles and sessions.count(deed.session) == 1):
                return
            hits.remove(oldest)
        hits.append(Hit(firing, deed, at, is_after))

    def _switch_off(self, owners: set[int]) -> None:
        """A pattern that takes a second on one call could take hours on them all."""
        for owner in owners:
            self.tallies[owner].is_too_slow = True
        for route in self._row["checks_on"]:
            checks = self._checklist.checks_on(route)
            checks[:] = [check for check in checks if not (check.owner in owners and (check.pattern or check.unless))]
