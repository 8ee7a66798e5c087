"""Turns findings into signals, leaving out all that the log already knows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cache, lru_cache

from oncetold.base import files, jsonl
from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.base.textfile import one_line
from oncetold.masking import short_quote
from oncetold.parsers.transcripts.pasted import SESSION_PREFIX
from oncetold.policy.settings import denied_names
from oncetold.scanning.findings import Finding
from oncetold.scanning.topics import Topic, open_topics
from oncetold.stores.signals import MAX_LOG_BYTES, Signal, SignalLog, new_signal

_SAME_MOMENT_SECONDS = 120
_SCANS_SHARE = MAX_LOG_BYTES * 3 // 4  # the hooks need room too
_CONTEXT_LENGTH = 120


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
        room -= len(jsonl.encode([signal.row]))
        if room < 0:
            return signals[:count]
    return signals
