"""Groups open signals by the words that they share. That finds topics, and counts nothing."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import fsum, sqrt

from oncetold.core.jsondata import Row
from oncetold.core.text import counted, one_line
from oncetold.core.words import terms
from oncetold.scanning.signals import REJECTED, Signal, bare_words

# Words that turn up in corrections about anything. They count, but cannot make a topic against a rarer word.
EVERYDAY = frozenset(
    terms(
        """add ask asked bad better break broke broken build call case change check code command correct create default
        delete different directly doing done each earlier edit else error ever every everything everywhere exit fail
        failed file find fine first fix folder forget forgot found function future give going good great help hey
        issue know last leave line look made make many missing name new nope nothing old open perfect prefer problem
        project put read remove repo repository right rule run same see set something sorry start sure switch take tell
        test thanks thing think third touch tried try twice update wait work write written wrote"""
    )
)
# Where to write a thing down says nothing of what it is.
_INSTRUCTION_FILE = re.compile(r"(?:claude(?:\.local)?|agents?|gemini|learnings)\.md|\.cursorrules", re.IGNORECASE)
_SYNONYMS = (
    *("timestamp date datetime", "database db", "dependency deps package library", "docs documentation"),
    *("config configuration settings", "environment env", "indent indentation", "main master", "mock stub fake"),
    *("secret credential", "typescript ts", "javascript js", "british uk", "concise brief shorter terse"),
)
_SAME_AS = {word: terms(words)[0] for words in _SYNONYMS for word in terms(words)}
_EVERYDAY_WEIGHT = 0.35
_TERMS_COMPARED = 24
# These bound the work for one text, which is what keeps it linear.
_GROUPS_FOR_A_TERM, _TERMS_LOOKED_UP, _GROUPS_COMPARED = 12, 8, 5
_TWO_RARE_TERMS_BONUS = 0.1

# Families are grouped apart, each at its own likeness: error messages share much of their wording.
_THRESHOLDS = {"words": 0.43, "error": 0.8, "approval": 0.43}
_IDS_LISTED = 20
_SHORT_QUOTE = 80


@dataclass
class Topic:
    signals: list[Signal]  # open ones, oldest first

    @cached_property
    def repeats(self) -> list[Signal]:
        """Those in the words that were used most, the user's own if there are any. Only these surely say one thing."""
        by_wording = defaultdict(list)
        for signal in self.signals:
            by_wording[signal.is_users, bare_words(_text_of(signal))].append(signal)
        return max(reversed(by_wording.values()), key=lambda same: (same[0].is_users, _times(same), same[-1].at))

    @property
    def lead(self) -> Signal:
        return self.repeats[-1]

    @property
    def similar(self) -> int:
        return _times(self.signals) - _times(self.repeats)

    @property
    def ids(self) -> list[str]:
        return [signal.id for signal in self.signals]

    def how_often(self) -> str:
        times = _times(self.repeats)
        verb = "you said this" if self.lead.is_users else "this happened"
        if self.lead.kind == "memory":
            count = f"in {counted(times, 'note')} of the built-in memory"
        elif times == 1:
            count = f"{verb} once"
        else:
            count = f"{verb} {times:,} times in {counted(_sessions(self.repeats), 'session')}"
        if self.similar:
            count += "; other signals share words with it"
        return count

    def line(self) -> str:
        lead = self.lead
        return f'{lead.id}  {lead.kind}: "{one_line(lead.quote, _SHORT_QUOTE)}" ({self.how_often()})'

    def row(self) -> Row:
        return {
            "quote": self.lead.quote,
            "kind": self.lead.kind,
            "date": self.lead.at[:10],
            "context": self.lead.context,
            "times": _times(self.repeats),
            "sessions": _sessions(self.repeats),
            "similar": self.similar,
            "signals": self.ids[-_IDS_LISTED:],
        }


def open_topics(signals: list[Signal]) -> list[Topic]:
    """Pass the closed signals too: a topic with a rejected one is left out."""
    live = [signal for signal in signals if signal.outcome in (None, REJECTED) and signal.quote]
    live.sort(key=lambda signal: (not signal.outcome, signal.at))  # the rejected first, so that their like find them
    topics = []
    for family, threshold in _THRESHOLDS.items():
        members = [signal for signal in live if _family(signal) == family]
        for positions in grouped([_text_of(signal) for signal in members], threshold):
            group = [members[position] for position in positions]
            if not any(signal.outcome for signal in group):
                topics.append(Topic(group))
    return sorted(topics, key=_rank, reverse=True)


def _family(signal: Signal) -> str:
    return signal.kind if signal.kind in _THRESHOLDS else "words"


def _text_of(signal: Signal) -> str:
    """An error is the same whatever its line numbers, ports and timings."""
    return re.sub(r"\d+", "", signal.quote) if signal.kind == "error" else signal.quote


def _times(signals: list[Signal]) -> int:
    """A scan notes an error once for a session, with the number of times that it happened there."""
    counts = [str(signal.row.get("times"))[:9] for signal in signals]
    return sum(int(count) if count.isdecimal() else 1 for count in counts)


def _sessions(signals: list[Signal]) -> int:
    return len({signal.session for signal in signals if signal.kind != "memory"}) or 1


def _rank(topic: Topic) -> tuple[bool, bool, bool, int, bool, str]:
    """However often "try again" was said, it teaches less than one correction that names something."""
    lead = topic.lead
    is_vague = lead.kind == "retry" and EVERYDAY.issuperset(terms(lead.quote))
    weight = _times(topic.signals) + _sessions(topic.signals)
    return lead.kind != "approval", not is_vague, lead.kind != "error", weight, lead.kind == "rule", lead.at


class _Group:
    """`vector` is the sum of its members', so that what they have in common outweighs what each adds."""

    def __init__(self, members: list[int], words: tuple[str, ...]) -> None:
        self.members = members
        self.vector = {word: _EVERYDAY_WEIGHT if word in EVERYDAY else 1.0 for word in words}
        self.square = sum(weight * weight for weight in self.vector.values())

    def cosine(self, other: _Group) -> float:
        shared = self.vector.keys() & other.vector.keys()
        product = fsum([self.vector[word] * other.vector[word] for word in shared])  # the same in any order
        return product / sqrt(self.square * other.square)

    def absorb(self, other: _Group) -> None:
        self.members += other.members
        for word, weight in other.vector.items():
            before = self.vector.get(word, 0.0)
            self.vector[word] = before + weight
            self.square += weight * (2 * before + weight)


def grouped(texts: list[str], threshold: float) -> list[list[int]]:
    """The positions of the texts, by group. `threshold` is the least cosine at which two belong together."""
    same: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, text in enumerate(texts):
        found = [_SAME_AS.get(term, term) for term in terms(_INSTRUCTION_FILE.sub(" ", text))]
        words = sorted(list(dict.fromkeys(found))[:_TERMS_COMPARED])
        same[tuple(words) or (bare_words(text),)].append(position)
    groups = [_Group(members, words) for words, members in same.items()]
    for _ in range(2):  # the second round joins groups that a later text has brought closer
        groups = _merged(groups, threshold)
    return [sorted(group.members) for group in groups]


def _merged(groups: list[_Group], threshold: float) -> list[_Group]:
    merged: list[_Group] = []
    holders: defaultdict[str, deque[_Group]] = defaultdict(lambda: deque(maxlen=_GROUPS_FOR_A_TERM))
    frequency = Counter(chain.from_iterable(group.vector for group in groups))
    for group in groups:
        shared = [word for word in group.vector if frequency[word] > 1]
        rarest = sorted(shared, key=frequency.__getitem__)[:_TERMS_LOOKED_UP]
        hits = Counter(chain.from_iterable(map(holders.__getitem__, rarest)))
        likeliest = sorted(hits, key=hits.__getitem__, reverse=True)[:_GROUPS_COMPARED]
        home = _nearest(group, likeliest, threshold) or group
        if home is group:
            merged.append(group)
        else:
            home.absorb(group)
        for word in shared:
            if home not in holders[word]:
                holders[word].append(home)
    return merged


def _nearest(group: _Group, others: list[_Group], threshold: float) -> _Group | None:
    best = max(others, key=group.cosine, default=None)
    if best is None:
        return None
    likeness = group.cosine(best)
    if len((group.vector.keys() & best.vector.keys()) - EVERYDAY) > 1:
        likeness += _TWO_RARE_TERMS_BONUS
    return best if likeness >= threshold else None
