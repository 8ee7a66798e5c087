"""Open signals by topic, the most pressing first."""

from __future__ import annotations

import re
from dataclasses import dataclass

from oncetold.base.fastjson import Row
from oncetold.base.textfile import counted, one_line
from oncetold.scanning.grouping import grouped, has_a_subject
from oncetold.stores.signals import REJECTED, Signal

# Families are grouped apart, each at its own likeness: error messages share much of their wording.
_THRESHOLDS = {"words": 0.43, "error": 0.8, "approval": 0.43}
_IDS_LISTED = 20
_SHORT_QUOTE = 80


@dataclass
class Topic:
    signals: list[Signal]  # open ones, oldest first

    @property
    def lead(self) -> Signal:
        """The newest in the user's own words, if there is one."""
        return max(reversed(self.signals), key=lambda signal: signal.is_users)

    @property
    def times(self) -> int:
        return sum(map(_times, self.signals))

    @property
    def sessions(self) -> int:
        return len({signal.session for signal in self.signals if signal.kind != "memory"}) or 1

    @property
    def ids(self) -> list[str]:
        return [signal.id for signal in self.signals]

    def how_often(self) -> str:
        if self.lead.kind == "memory":
            return f"in {counted(self.times, 'note')} of the built-in memory"
        verb = "you said this" if self.lead.is_users else "this happened"
        if self.times == 1:
            return f"{verb} once"
        count = f"{verb} {self.times:,} times in {counted(self.sessions, 'session')}"
        is_one_wording = len({_wording(signal).casefold() for signal in self.signals}) == 1
        return count if is_one_wording else f"{count}, going by shared words"

    def line(self) -> str:
        lead = self.lead
        return f'{lead.id}  {lead.kind}: "{one_line(lead.quote, _SHORT_QUOTE)}" ({self.how_often()})'

    def row(self) -> Row:
        lead = self.lead
        said = {"quote": lead.quote, "kind": lead.kind, "date": lead.at[:10], "context": lead.context}
        return {**said, "times": self.times, "sessions": self.sessions, "signals": self.ids[-_IDS_LISTED:]}


def open_topics(signals: list[Signal]) -> list[Topic]:
    """Pass the closed signals too: a topic with a rejected one is left out."""
    live = [signal for signal in signals if signal.outcome in (None, REJECTED) and signal.quote]
    live.sort(key=lambda signal: (not signal.outcome, signal.at))  # the rejected first, so that their like find them
    topics = []
    for family, threshold in _THRESHOLDS.items():
        members = [signal for signal in live if _family(signal) == family]
        groups = [[members[at] for at in group] for group in grouped(list(map(_wording, members)), threshold)]
        topics += [Topic(group) for group in groups if not any(signal.outcome for signal in group)]
    return sorted(topics, key=_rank, reverse=True)


def _family(signal: Signal) -> str:
    return signal.kind if signal.kind in _THRESHOLDS else "words"


def _wording(signal: Signal) -> str:
    """An error is the same whatever its line numbers, ports and timings."""
    return re.sub(r"\d+", "", signal.quote) if signal.kind == "error" else signal.quote


def _times(signal: Signal) -> int:
    """A scan notes an error once for a session, with the number of times that it happened there."""
    times = str(signal.row.get("times"))[:9]
    return int(times) if times.isdecimal() else 1


def _rank(topic: Topic) -> tuple[bool, bool, bool, int, bool, str]:
    """However often "try again" was said, it teaches less than one correction that names something."""
    lead = topic.lead
    is_vague = lead.kind == "retry" and not has_a_subject(lead.quote)
    weight = topic.times + topic.sessions
    return lead.kind != "approval", not is_vague, lead.kind != "error", weight, lead.kind == "rule", lead.at
