"""What a plain scan finds by its wording, and how that joins the signal log without being counted twice."""

from __future__ import annotations

import heapq
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache, partial

from oncetold.clients.actions import failure_shape
from oncetold.clients.speech import own_words
from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import Project
from oncetold.core.text import one_line, read_text, readable
from oncetold.masking.levels import short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.detector import detect
from oncetold.scanning.signals import MAX_LOG_BYTES, Signal, SignalLog, new_signal
from oncetold.scanning.sources import memory_folders, modified
from oncetold.scanning.survey import ASIDE, REJECTION, SIDE_REJECTION, TOOL_ERROR, TURN, Remark
from oncetold.scanning.topics import Topic, open_topics

_MAX_FINDINGS, _MAX_IN_THE_SAME_WORDS, _MAX_FAILURES = 2000, 200, 4000
_KEPT_OF_A_TEXT = 1200  # more than masking looks at for a quote
# The client's own refusals, which teach nothing about the project.
_ROUTINE = (
    "<tool_use_error>",
    "[Request interrupted",
    "Claude requested permissions",
    "This command requires",
    "Permission for this tool use",
)

_MAX_NOTE_BYTES = 256 * 1024
_IS_FEEDBACK = re.compile(r"""(?:^[ \t]*|[{,] *)["']?type["']?: *["']?feedback\b""", re.MULTILINE | re.IGNORECASE)
_DESCRIPTION = re.compile(r"^description: *(.*)", re.MULTILINE)

_SAME_TIME_SECONDS = 120
_SCANS_SHARE = MAX_LOG_BYTES * 3 // 4  # the hooks need room too
_CONTEXT_LENGTH = 120


class Findings:
    """Collects the remarks that are worth a signal, each with that signal's kind."""

    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.left_out = 0
        self._label = lru_cache(1024)(partial(detect, cues=cues))
        self._said: list[Remark] = []
        self._wordings: Counter[str] = Counter()
        self._failures: dict[tuple[int, str], Remark] = {}  # by shape and session

    def consider(self, remark: Remark) -> None:
        if remark.kind == TOOL_ERROR:
            self._note_failure(remark)
        elif remark.kind in (REJECTION, SIDE_REJECTION) and remark.text:
            self._keep("denial", remark.text, remark)
        elif remark.kind in (TURN, ASIDE):
            words, is_aside = own_words(remark.text), remark.kind == ASIDE
            label = self._label(words, remark.first_turn, remark.after_denial or is_aside)
            if label != "none" and not (is_aside and label == "approval"):
                self._keep("denial" if is_aside else label, words, remark)

    def all(self) -> list[Remark]:
        """An error is a finding once in each session, and only if it happened more than once in all."""
        totals = self._totals()
        self._said += [failure for (shape, _), failure in self._failures.items() if totals[shape] > 1]
        self._failures.clear()
        self._trim()
        return sorted(self._said, key=lambda finding: finding.at)

    def _keep(self, kind: str, text: str, remark: Remark) -> None:
        text = text[:_KEPT_OF_A_TEXT]
        if self._wordings[text] >= _MAX_IN_THE_SAME_WORDS:
            self.left_out += 1
            return
        self._wordings[text] += 1
        self._said.append(replace(remark, kind=kind, text=text))
        if len(self._said) >= 2 * _MAX_FINDINGS:
            self._trim()

    def _trim(self) -> None:
        self.left_out += max(0, len(self._said) - _MAX_FINDINGS)
        self._said = heapq.nlargest(_MAX_FINDINGS, self._said, key=lambda found: (found.kind != "approval", found.at))
        self._wordings = Counter(finding.text for finding in self._said)

    def _note_failure(self, remark: Remark) -> None:
        if not remark.text or remark.text.startswith(_ROUTINE):
            return
        if len(self._failures) >= _MAX_FAILURES:
            totals = self._totals()
            ranked = sorted(self._failures.items(), key=lambda item: (totals[item[0][0]] > 1, item[1].at))
            self._failures = dict(ranked[_MAX_FAILURES // 2 :])
        failure = self._failures.setdefault((_shape(remark), remark.session), replace(remark, kind="error", times=0))
        failure.times += 1
        if failure.times <= 2:  # the second is the one that the hook quotes
            failure.text, failure.at = remark.text.strip()[:_KEPT_OF_A_TEXT], remark.at

    def _totals(self) -> Counter[int]:
        totals: Counter[int] = Counter()
        for (shape, _), failure in self._failures.items():
            totals[shape] += failure.times
        return totals


def _shape(failure: Remark) -> int:
    """The same for the same tool and the same message, its numbers aside. Without a message, for the same call."""
    shape = failure_shape(failure.text)
    return hash((failure.context.partition(" ")[0], shape) if shape else failure.context)


def feedback_notes(project: Project) -> Iterator[Remark]:
    """From the client's built-in memory."""
    for folder in memory_folders(project):
        for name in files.names_in(folder):
            path = os.path.join(folder, name)
            if name.endswith(".md") and (text := _feedback_in(path)[:_KEPT_OF_A_TEXT]):
                at = dates.stamp_of(modified(path))
                yield Remark("memory", text, f"{name} {text}", "memory", at, f"saved the note {name}")


def _feedback_in(path: str) -> str:
    try:
        text = readable(read_text(path, _MAX_NOTE_BYTES) or "").lstrip()
    except (Problem, OSError):
        return ""
    body_start = front_matter_end(text)
    front, body = text[:body_start], text[body_start:].strip()
    if not _IS_FEEDBACK.search(_DESCRIPTION.sub("", front)):
        return ""
    description = _DESCRIPTION.search(front)
    if description and not body:
        return description[1].strip("\"' ")
    return body


@dataclass
class Intake:
    topics: list[Topic]
    stored: int = 0
    without_room: int = 0


def take_in(project: Project, findings: list[Remark], store: bool, alone: bool = False) -> Intake:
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


def _as_signals(findings: list[Remark], names: list[str]) -> list[Signal]:
    quoted = cache(partial(short_quote, names=names))
    signals = {}
    for finding in findings:
        more = {"id": signal_id_of(finding.key), "at": finding.at, "source": "scan"}
        more["context"] = quoted(finding.context, limit=_CONTEXT_LENGTH)
        if finding.times > 1:
            more["times"] = str(finding.times)
        if quote := quoted(finding.text):
            signals[more["id"]] = new_signal(finding.kind, quote, one_line(finding.session), **more)
    return list(signals.values())


def signal_id_of(key: str) -> str:
    """The id follows from the line, so a second scan knows it even when its words have been dropped."""
    return f"s-{digest(key)[-12:]}"


def twins_of(found: list[Signal], known: list[Signal]) -> dict[str, Signal]:
    """By the id of each found signal that the log has already, the log's own.

    Each signal that was noted some other way accounts for one finding: first by time, then by session.
    """
    by_id = {signal.id: signal for signal in known}
    twins = {signal.id: by_id.pop(signal.id) for signal in found if signal.id in by_id}
    by_quote, by_session = defaultdict(list), defaultdict(list)
    for signal in found:
        by_quote[signal.quote].append(signal)
        by_session[signal.session].append(signal)
    for fits in (_is_same_time, _is_same_session, _is_pasted):
        for own in [own for own in by_id.values() if not own.session.startswith(SESSION_PREFIX)]:
            alike = by_quote[own.quote] if own.quote else by_session[own.session]  # an expired one has no words
            if fitting := [signal for signal in alike if signal.id not in twins and fits(own, signal)]:
                nearest = min(fitting, key=lambda signal: (_apart(own, signal), signal.kind != own.kind))
                twins[nearest.id] = by_id.pop(own.id)
    return twins


def _is_same_time(known: Signal, found: Signal) -> bool:
    return known.source != "scan" and _apart(known, found) <= _SAME_TIME_SECONDS


def _is_same_session(known: Signal, found: Signal) -> bool:
    return known.source != "scan" and bool(known.quote) and known.session == found.session


def _is_pasted(known: Signal, found: Signal) -> bool:
    """Pasted text has no session and no time, so its words alone decide."""
    return bool(known.quote) and found.session.startswith(SESSION_PREFIX)


def _apart(first: Signal, second: Signal) -> float:
    """In seconds."""
    try:
        return abs(datetime.fromisoformat(first.at[:19]) - datetime.fromisoformat(second.at[:19])).total_seconds()
    except (ValueError, TypeError):
        return math.inf


def _fitting(signals: list[Signal], room: int) -> list[Signal]:
    for count, signal in enumerate(signals):
        room -= len(jsondata.encode_lines([signal.row]))
        if room < 0:
            return signals[:count]
    return signals
