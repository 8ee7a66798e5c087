"""Groups open signals into topics by shared words. Only the very same words count as repeats."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from math import fsum, sqrt

from oncetold.core.text import counted
from oncetold.core.words import terms
from oncetold.scanning.detector import INSTRUCTION_FILES
from oncetold.scanning.signals import REJECTED, Signal, bare_words

# These turn up in corrections about anything, so they cannot make a topic against a rarer word.
_EVERYDAY = frozenset(
    terms(
        """add ask asked bad better break broke broken build call case change check code command correct create default
        delete different directly doing done each earlier edit else error ever every everything everywhere exit fail
        failed file find fine first fix folder forget forgot found function future give going good great help hey
        issue know last leave line look made make many missing name new nope nothing old open perfect prefer problem
        project put read remove repo repository right rule run same see set something sorry start sure switch take tell
        test thanks thing think third touch tried try twice update wait work write written wrote"""
    )
)
_EVERYDAY_WEIGHT = 0.35
# Where to write a thing down says nothing of what it is.
_INSTRUCTION_FILE = re.compile("|".join(map(re.escape, INSTRUCTION_FILES)), re.IGNORECASE)
_SYNONYMS = (
    *("timestamp date datetime", "database db", "dependency deps package library", "docs documentation"),
    *("config configuration settings", "environment env", "indent indentation", "main master", "mock stub fake"),
    *("secret credential", "typescript ts", "javascript js", "british uk", "concise brief shorter terse"),
)
_SAME_AS = {word: terms(words)[0] for words in _SYNONYMS for word in terms(words)}

# The least cosine at which two signals belong together. Errors and approvals are grouped apart from
# the rest, and error messages share much of their wording.
_THRESHOLDS = {"rest": 0.43, "error": 0.8, "approval": 0.43}
_TWO_RARE_TERMS_BONUS = 0.1
# These bound the work for one text, which keeps grouping linear.
_TERMS_COMPARED, _TERMS_LOOKED_UP, _GROUPS_FOR_A_TERM, _GROUPS_COMPARED = 24, 8, 12, 5


class Topic:
    """Open signals, oldest first. `times` counts the commonest wording, the user's own if any."""

    def __init__(self, signals: list[Signal]) -> None:
        wordings = defaultdict(list)
        for signal in signals:
            wordings[signal.is_users, bare_words(_text_of(signal))].append(signal)
        repeats = max(reversed(wordings.values()), key=lambda same: (same[0].is_users, _times(same), same[-1].at))
        self.signals = signals
        self.lead = repeats[-1]
        self.times, self.sessions = _times(repeats), _sessions(repeats)
        self.similar = _times(signals) - self.times

    def how_often(self) -> str:
        verb = "you said this" if self.lead.is_users else "this happened"
        if self.lead.kind == "memory":
            count = f"in {counted(self.times, 'note')} of the built-in memory"
        elif self.times == 1:
            count = f"{verb} once"
        else:
            count = f"{verb} {self.times:,} times in {counted(self.sessions, 'session')}"
        return f"{count}; other signals share words with it" if self.similar else count

    def rank(self) -> tuple[bool, bool, bool, int, bool, str]:
        """However often it was said, "try again" teaches less than one specific correction."""
        kind = self.lead.kind
        is_vague = kind == "retry" and _EVERYDAY.issuperset(terms(self.lead.quote))
        weight = _times(self.signals) + _sessions(self.signals)
        return kind != "approval", not is_vague, kind != "error", weight, kind == "rule", self.lead.at


def open_topics(signals: list[Signal]) -> list[Topic]:
    """The weightiest first. Pass closed signals too: a topic with a rejected one is left out."""
    live = [signal for signal in signals if signal.outcome in (None, REJECTED) and signal.quote]
    live.sort(key=lambda signal: (not signal.outcome, signal.at))  # the rejected first, to be joined
    families: dict[str, list[Signal]] = {family: [] for family in _THRESHOLDS}
    for signal in live:
        families.get(signal.kind, families["rest"]).append(signal)
    topics = []
    for family, members in families.items():
        for positions in grouped([_text_of(signal) for signal in members], _THRESHOLDS[family]):
            group = [members[position] for position in positions]
            if not any(signal.outcome for signal in group):
                topics.append(Topic(group))
    return sorted(topics, key=Topic.rank, reverse=True)


def _text_of(signal: Signal) -> str:
    """An error is the same whatever its line numbers, ports and timings."""
    return re.sub(r"\d+", "", signal.quote) if signal.kind == "error" else signal.quote


def _times(signals: list[Signal]) -> int:
    return sum(signal.times for signal in signals)


def _sessions(signals: list[Signal]) -> int:
    return len({signal.session for signal in signals if signal.kind != "memory"}) or 1


class _Group:
    """`vector` is the sum of its members', so what they share outweighs what each adds."""

    def __init__(self, members: list[int], words: tuple[str, ...]) -> None:
        self.members = members
        self.vector = {word: _EVERYDAY_WEIGHT if word in _EVERYDAY else 1.0 for word in words}
        self.square = sum(weight * weight for weight in self.vector.values())

    def cosine(self, other: _Group) -> float:
        shared = self.vector.keys() & other.vector.keys()
        product = fsum(self.vector[word] * other.vector[word] for word in shared)  # the same in any order
        return product / sqrt(self.square * other.square)

    def likeness(self, other: _Group) -> float:
        rare = (self.vector.keys() & other.vector.keys()) - _EVERYDAY
        return self.cosine(other) + (_TWO_RARE_TERMS_BONUS if len(rare) > 1 else 0)

    def absorb(self, other: _Group) -> None:
        self.members += other.members
        for word, weight in other.vector.items():
            before = self.vector.get(word, 0.0)
            self.vector[word] = before + weight
            self.square += weight * (2 * before + weight)


def grouped(texts: list[str], threshold: float) -> list[list[int]]:
    """The positions of the texts, by group."""
    same = defaultdict(list)
    for position, text in enumerate(texts):
        found = [_SAME_AS.get(term, term) for term in terms(_INSTRUCTION_FILE.sub(" ", text))]
        words = sorted(list(dict.fromkeys(found))[:_TERMS_COMPARED]) or [bare_words(text)]
        same[tuple(words)].append(position)
    groups = [_Group(members, words) for words, members in same.items()]
    for _ in range(2):  # the second round joins groups that a later text has brought closer
        groups = _merged(groups, threshold)
    return [sorted(group.members) for group in groups]


def _merged(groups: list[_Group], threshold: float) -> list[_Group]:
    """Each group joins the nearest earlier one, among those that share most of its rarest terms."""
    merged = []
    holders: defaultdict[str, deque[_Group]] = defaultdict(lambda: deque(maxlen=_GROUPS_FOR_A_TERM))
    frequency = Counter(word for group in groups for word in group.vector)
    for group in groups:
        shared = [word for word in group.vector if frequency[word] > 1]
        rarest = sorted(shared, key=lambda word: frequency[word])[:_TERMS_LOOKED_UP]
        hits = Counter(holder for word in rarest for holder in holders[word])
        home = max(dict(hits.most_common(_GROUPS_COMPARED)), key=group.cosine, default=None)
        if home and group.likeness(home) >= threshold:
            home.absorb(group)
        else:
            home = group
            merged.append(group)
        for word in shared:
            if home not in holders[word]:
                holders[word].append(home)
    return merged
