"""Turns findings into signals, and groups open signals by topic."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache, lru_cache
from itertools import chain
from math import fsum, sqrt

from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core import files, jsondata
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import counted, one_line
from oncetold.core.words import terms
from oncetold.masking.levels import short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.findings import Finding
from oncetold.scanning.signals import MAX_LOG_BYTES, REJECTED, Signal, SignalLog, new_signal

# Words that turn up in corrections about anything. They count, but cannot make a topic against a rarer word.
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

_SAME_MOMENT_SECONDS = 120
_SCANS_SHARE = MAX_LOG_BYTES * 3 // 4  # the hooks need room too
_CONTEXT_LENGTH = 120


class _Group:
    """`vector` is the sum of its members', so that what they have in common outweighs what each adds."""

    def __init__(self, members: list[int], words: tuple[str, ...]) -> None:
        self.members = members
        self.vector = {word: _EVERYDAY_WEIGHT if word in _EVERYDAY else 1.0 for word in words}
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
        words = sorted(list(dict.fromkeys(_SAME_AS.get(word, word) for word in terms(text)))[:_TERMS_COMPARED])
        same[tuple(words) or (text.casefold().strip(" .!?"),)].append(position)
    groups = [_Group(members, words) for words, members in same.items()]
    for _ in range(2):  # the second round joins groups that a later text has brought closer
        groups = _merged(groups, threshold)
    return [sorted(group.members) for group in groups]


def has_a_subject(text: str) -> bool:
    return not _EVERYDAY.issuperset(terms(text))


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
    if len((group.vector.keys() & best.vector.keys()) - _EVERYDAY) > 1:
        likeness += _TWO_RARE_TERMS_BONUS
    return best if likeness >= threshold else None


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


@dataclass
class Intake:
    topics: list[Topic]
    stored: int = 0
    without_room: int = 0


def take_in(project: Project, findings: list[Finding], store: bool, alone: bool = False) -> Intake:
    """With `alone`, the topics are those of the findings, without the other signals that wait."""
    log, found = SignalLog(project), _as_signals(findings, denied_names(project))
    known = log.all()
    twins = twins_of(found, known)
    unknown = [signal for signal in found if signal.id not in twins]
    if alone:
        own_ids = {twin.id for twin in twins.values()}
        known = [signal for signal in known if signal.outcome or signal.id in own_ids]
    topics = open_topics([*known, *unknown])
    if not store:
        return Intake(topics)
    known_ids = {signal.id for signal in known}
    new = [signal for topic in topics for signal in topic.signals if signal.id not in known_ids]
    fitting = _fitting(new, _SCANS_SHARE - files.size_of(log.path))
    if fitting:  # two scans at once write the same ids, which the log reads as one
        log.add(*sorted(fitting, key=lambda signal: signal.at))
    if len(fitting) < len(new):
        topics = open_topics([*known, *fitting])
    return Intake(topics, len(fitting), len(new) - len(fitting))


def _as_signals(findings: list[Finding], names: list[str]) -> list[Signal]:
    @cache
    def quoted(text: str, *limit: int) -> str:
        return short_quote(text, names, *limit)

    signals = {signal.id: signal for signal in (_as_signal(finding, quoted) for finding in findings) if signal.quote}
    return list(signals.values())


def signal_id_of(key: str) -> str:
    """The id follows from the line, so a second scan knows it even when its words have been dropped."""
    return f"s-{digest(key)[-12:]}"


def _as_signal(finding: Finding, quoted: Callable[..., str]) -> Signal:
    more = {"id": signal_id_of(finding.key), "at": finding.at, "source": "scan"}
    more.update({"times": str(finding.times)} if finding.times > 1 else {})
    context = quoted(finding.action, _CONTEXT_LENGTH)
    return new_signal(finding.kind, quoted(finding.text), one_line(finding.session), context=context, **more)


def twins_of(found: list[Signal], known: list[Signal]) -> dict[str, Signal]:
    """By the id of each found signal that the log has already, the log's own.

    Each signal that was noted some other way accounts for one finding: first by time, then by session.
    """
    by_id = {signal.id: signal for signal in known}
    twins = {signal.id: by_id[signal.id] for signal in found if signal.id in by_id}
    pool = _Pool([signal for signal in found if signal.id not in twins])
    others = [signal for signal in known if signal.id not in twins and not signal.session.startswith(SESSION_PREFIX)]
    for fits in (_is_same_moment, _is_same_session, _is_pasted):
        others = [signal for signal in others if not pool.take(signal, fits)]
    return {**twins, **pool.taken}


class _Pool:
    def __init__(self, signals: list[Signal]) -> None:
        self.taken: dict[str, Signal] = {}
        self._by_quote: defaultdict[str, list[Signal]] = defaultdict(list)
        self._by_session: defaultdict[str, list[Signal]] = defaultdict(list)
        for signal in signals:
            self._by_quote[signal.quote].append(signal)
            self._by_session[signal.session].append(signal)

    def take(self, known: Signal, fits: Callable[[Signal, Signal], bool]) -> bool:
        alike = self._by_quote[known.quote] if known.quote else self._by_session[known.session]
        fitting = [signal for signal in alike if signal.id not in self.taken and fits(known, signal)]
        if fitting:
            nearest = min(fitting, key=lambda signal: (_apart(known, signal), signal.kind != known.kind))
            self.taken[nearest.id] = known
        return bool(fitting)


def _is_same_moment(known: Signal, found: Signal) -> bool:
    return known.source != "scan" and _apart(known, found) <= _SAME_MOMENT_SECONDS


def _is_same_session(known: Signal, found: Signal) -> bool:
    return known.source != "scan" and bool(known.quote) and known.session == found.session


def _is_pasted(known: Signal, found: Signal) -> bool:
    """Pasted text has no session and no time, so its words alone decide."""
    return bool(known.quote) and found.session.startswith(SESSION_PREFIX)


def _apart(first: Signal, second: Signal) -> float:
    return abs(_seconds(first.at) - _seconds(second.at))


@lru_cache(maxsize=8192)
def _seconds(stamp: str) -> float:
    try:
        return datetime.fromisoformat(stamp[:19]).replace(tzinfo=timezone.utc).timestamp()
    except ValueError:
        return 0


def _fitting(signals: list[Signal], room: int) -> list[Signal]:
    for count, signal in enumerate(signals):
        room -= len(jsondata.encode_lines([signal.row]))
        if room < 0:
            return signals[:count]
    return signals
