"""Finds lessons that say the same as one another, and lessons that cannot both be followed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from oncetold.checks.examples import stopped_remedies
from oncetold.checks.model import COMMAND, DENY, EDIT, Check
from oncetold.core.text import comparable, count_of
from oncetold.core.words import likeness, terms

_NEARLY_ALIKE = 0.7
_COMPARED_WITH = 12  # for each term, which keeps the work linear
_BAN = re.compile(
    r"\b(?:never|not|no|don['’]?t|avoid|instead of|rather than)\b.*?(?:[,;:]|\.(?!\S)| but |$)",
    re.IGNORECASE,
)


def near_duplicates(summaries: list[str]) -> set[int]:
    """The positions of those nearly like another. Only a few that share a rare term are compared."""
    sets = [set(terms(summary)) for summary in summaries]
    frequency = Counter(term for found in sets for term in found)
    holders: dict[str, list[int]] = defaultdict(list)
    alike: set[int] = set()
    for at, own in enumerate(sets):
        shared = sorted((frequency[term], term) for term in own if frequency[term] > 1)
        for _, term in shared[:2]:
            for other in holders[term][-_COMPARED_WITH:]:
                if likeness(own, sets[other]) >= _NEARLY_ALIKE:
                    alike |= {at, other}
            holders[term].append(at)
    return alike


@dataclass
class Stance:
    """What a lesson asks for and what it forbids."""

    summary: str
    advice: str  # what it says to do instead
    checks: Sequence[Check]

    @cached_property
    def wanted(self) -> set[str]:
        return set(terms(_BAN.sub(" ", f"{self.summary}; {self.advice}")))

    @cached_property
    def stopped(self) -> set[str]:
        """The terms of the commands and words that its checks name."""
        named = [item for check in self.checks for item in (*check.commands, *check.words)]
        return set(terms(" ".join(named)))

    @cached_property
    def banned(self) -> set[str]:
        return self.stopped.union(terms(" ".join(_BAN.findall(self.summary)))) - self.wanted

    def contradicts(self, other: Stance) -> bool:
        """Each forbids what the other asks for. Words alone may be about different cases."""
        if self._opposes(other) and other._opposes(self):  # in any wording or language
            return True
        if not (self.banned & other.wanted and other.banned & self.wanted):
            return False
        is_a_reversal = set(terms(self.summary)) == set(terms(other.summary))
        return is_a_reversal or self._stops(other) or other._stops(self)

    def _opposes(self, other: Stance) -> bool:
        """It stops the other's advice, or a command that both name and that the other leaves free."""
        for command in self._ruled_out - other._ruled_out:
            if other.wanted.issuperset(terms(command)) and self._names(command) and other._names(command):
                return True
        return self._stops(other)

    @cached_property
    def _ruled_out(self) -> set[str]:
        """Each command that it always stops, as its summary names it: in full, or by its program."""
        found = set()
        for check in self.checks:
            if check.on == COMMAND and check.fields.keys() == {"on", "commands"}:
                for command in map(comparable, check.commands):
                    found.add(command if self._names(command) else command.partition(" ")[0])
        return found

    def _names(self, command: str) -> bool:
        return count_of(command, comparable(self.summary)) > 0

    def _stops(self, other: Stance) -> bool:
        for check in self.checks:
            if stopped_remedies(check, other.advice):
                return True
            is_a_plain_ban = check.on == EDIT and check.then == DENY and not check.paths
            if is_a_plain_ban and (other.wanted - other.stopped) & set(terms(" ".join(check.words))):
                return True
        return False


def contradictions(stances: list[Stance]) -> list[tuple[int, int]]:
    """The positions of each pair, the earlier first."""
    banning: dict[str, list[int]] = defaultdict(list)
    pairs = []
    for at, stance in enumerate(stances):
        forbidden = stance.banned | stance.stopped
        if not forbidden:
            continue
        rivals = {other for term in stance.wanted for other in banning[term][-_COMPARED_WITH:]}
        pairs += [(other, at) for other in sorted(rivals) if stance.contradicts(stances[other])]
        for term in forbidden:
            banning[term].append(at)
    return pairs
