"""Adds up what a replay finds. A deed that a fork or a resumed session copied counts once."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from oncetold.checks.replay import Brief, Fired, Judged
from oncetold.checks.replay_examples import Hit


@dataclass
class Period:
    """Of calls and ends of turns, each once, however many of a lesson's checks it met."""

    fired: int = 0
    occasions: int = 0  # a check was on the command, file or tool, whatever came of it
    unknown: int = 0  # it might have fired, but the transcript does not show enough
    sessions: set[str] = field(default_factory=set)  # in which it fired


@dataclass
class Breaches:
    """Of one lesson, before and after its rule was written."""

    before: Period = field(default_factory=Period)
    after: Period = field(default_factory=Period)
    never_ran: int = 0  # of those that fired: the call was refused, stopped or invalid
    stopped: int = 0  # of those, by oncetold itself
    by_day: Counter[str] = field(default_factory=Counter)
    would_have: Counter[str] = field(default_factory=Counter)  # after the rule, by answer
    hits: list[Hit] = field(default_factory=list)
    is_too_slow: bool = False


class Counts:
    def __init__(self, brief: Brief) -> None:
        self.tallies: dict[int, Breaches] = defaultdict(Breaches)  # by a lesson's position
        self.sessions: set[str] = set()
        self.calls = self.copies = 0
        self.first = self.last = ""  # times
        self._brief = brief
        self._seen: set[int] = set()

    def add(self, finding: Judged) -> None:
        if finding.key:
            if hash(finding.key) in self._seen:
                self.copies += finding.is_a_call
                return
            self._seen.add(hash(finding.key))
        self.sessions.add(finding.session)
        self.calls += finding.is_a_call
        self.first, self.last = min(self.first or finding.at, finding.at), max(self.last, finding.at)
        for owner in finding.occasions:
            tally = self.tallies[owner]
            is_after = finding.at >= self._brief.written[owner]
            count = tally.after if is_after else tally.before
            count.occasions += 1
            if finding.fired and owner in finding.fired:
                count.fired += 1
                count.sessions.add(finding.session)
                self._add_a_firing(tally, finding.fired[owner], finding.at, is_after)
            elif owner in finding.unknown:
                count.unknown += 1
                tally.is_too_slow |= owner in finding.too_slow

    def _add_a_firing(self, tally: Breaches, fired: Fired, at: str, is_after: bool) -> None:
        tally.by_day[at[:10]] += 1
        tally.would_have[fired.answer] += is_after
        tally.never_ran += not fired.has_run
        tally.stopped += fired.was_stopped
        if fired.hit:
            tally.hits.append(fired.hit)
        if len(tally.hits) > self._brief.examples:
            tally.hits.remove(_least_telling(tally.hits))


def _least_telling(hits: list[Hit]) -> Hit:
    """Hits since the rule say more than earlier ones, and hits in several sessions more than a run in one."""
    times = Counter(hit.session for hit in hits)
    return min(hits, key=lambda hit: (hit.is_after, times[hit.session] == 1, hit.at))
