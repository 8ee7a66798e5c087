"""What a plain scan finds by its wording, and how that joins the signal log only once."""

from __future__ import annotations

import heapq
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import NamedTuple

from oncetold.clients.actions import failure_shape
from oncetold.clients.speech import own_words
from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import Project
from oncetold.core.text import read_text, readable
from oncetold.masking.levels import short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.detector import detect
from oncetold.scanning.signals import MAX_LOG_BYTES, Signal, SignalLog, new_signal, signal_id_of
from oncetold.scanning.sources import memory_notes
from oncetold.scanning.survey import ASIDE, REJECTION, SIDE_REJECTION, TOOL_ERROR, TURN, Remark
from oncetold.scanning.topics import Topic, open_topics

_MAX_FINDINGS, _MAX_IN_THE_SAME_WORDS, _MAX_ERRORS = 2000, 200, 4000
_KEPT_OF_A_TEXT = 1200  # more than masking looks at for a quote
_CONTEXT_LENGTH = 120
_SCANS_SHARE = MAX_LOG_BYTES * 3 // 4  # the hooks need room too
_SAME_TIME_SECONDS = 120
# The client's own refusals, which teach nothing about the project.
_ROUTINE = (
    *("<tool_use_error>", "[Request interrupted", "Claude requested permissions"),
    *("This command requires", "Permission for this tool use"),
)

_MAX_NOTE_BYTES = 256 * 1024
_IS_FEEDBACK = re.compile(r"""(?im)(?:^[ \t]*|[{,] *)["']?type["']?: *["']?feedback\b""")
_DESCRIPTION = re.compile(r"(?m)^description: *(.*)")


class Findings:
    """The remarks that are worth a signal, each with that signal's kind, in bounded memory."""

    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.left_out = 0
        self._detect = lru_cache(1024)(partial(detect, cues=cues))
        self._kept: list[Remark] = []
        self._wordings: Counter[str] = Counter()
        self._errors: dict[tuple[int, str], Remark] = {}  # by shape and session
        self._shapes: Counter[int] = Counter()

    def collect(self, remarks: Iterable[Remark]) -> Iterator[Remark]:
        """Passes every remark on, so that one reading can serve something else as well."""
        for remark in remarks:
            if remark.kind == TOOL_ERROR:
                self._note_error(remark)
            elif remark.kind in (REJECTION, SIDE_REJECTION) and remark.text:
                self._keep(remark, "denial", remark.text)
            elif remark.kind in (TURN, ASIDE):
                words, is_aside = own_words(remark.text), remark.kind == ASIDE
                label = self._detect(words, remark.first_turn, remark.after_denial or is_aside)
                if is_aside and label not in ("none", "approval"):
                    self._keep(remark, "denial", words)
                elif not is_aside and label != "none":
                    self._keep(remark, label, words)
            yield remark

    def all(self) -> list[Remark]:
        """Oldest first. An error that happened more than once is found once for each session."""
        self._kept += [error for (shape, _), error in self._errors.items() if self._shapes[shape] > 1]
        self._errors.clear()
        self._trim()
        return sorted(self._kept, key=lambda finding: finding.at)

    def _keep(self, remark: Remark, kind: str, text: str) -> None:
        text = text[:_KEPT_OF_A_TEXT]
        if self._wordings[text] >= _MAX_IN_THE_SAME_WORDS:
            self.left_out += 1
            return
        self._wordings[text] += 1
        self._kept.append(replace(remark, kind=kind, text=text))
        if len(self._kept) >= 2 * _MAX_FINDINGS:
            self._trim()

    def _trim(self) -> None:
        self.left_out += max(0, len(self._kept) - _MAX_FINDINGS)
        self._kept = heapq.nlargest(_MAX_FINDINGS, self._kept, key=lambda one: (one.kind != "approval", one.at))
        self._wordings = Counter(finding.text for finding in self._kept)

    def _note_error(self, remark: Remark) -> None:
        if not remark.text or remark.text.startswith(_ROUTINE):
            return
        if len(self._errors) >= _MAX_ERRORS:  # forget half: the lone ones first, and the oldest
            ranked = sorted(self._errors, key=lambda key: (self._shapes[key[0]] > 1, self._errors[key].at))
            self._errors = {key: self._errors[key] for key in ranked[_MAX_ERRORS // 2 :]}
        # Two errors are alike if the tool and the message are. Without a message, the call must be.
        tool, message = remark.context.partition(" ")[0], failure_shape(remark.text)
        shape = hash((tool, message) if message else remark.context)
        self._shapes[shape] += 1
        error = self._errors.setdefault((shape, remark.session), replace(remark, kind="error", times=0))
        error.times += 1
        if error.times <= 2:  # the second is the one that the hook quotes
            error.text, error.at = remark.text.strip()[:_KEPT_OF_A_TEXT], remark.at


def feedback_notes(project: Project) -> Iterator[Remark]:
    """The notes of the client's built-in memory that are of the type `feedback`."""
    for path in memory_notes(project):
        try:
            note = readable(read_text(path, _MAX_NOTE_BYTES) or "").lstrip()
        except (Problem, OSError):
            continue
        front = note[: front_matter_end(note)]
        text = note.removeprefix(front).strip()
        if not text and (description := _DESCRIPTION.search(front)):
            text = description[1].strip("\"' ")
        if text and _IS_FEEDBACK.search(_DESCRIPTION.sub("", front)):
            name, text = os.path.basename(path), text[:_KEPT_OF_A_TEXT]
            at = dates.stamp_of(files.modified(path))
            yield Remark("memory", text, signal_id_of(f"{name} {text}"), "memory", at, f"saved the note {name}")


class Intake(NamedTuple):
    topics: list[Topic]
    stored: int = 0
    without_room: int = 0


def take_in(project: Project, findings: list[Remark], store: bool, alone: bool) -> Intake:
    """Logs the new findings. With `alone`, the topics leave out other signals that wait."""
    log, found = SignalLog(project), _as_signals(findings, denied_names(project))
    known = log.all()
    twins = twins_of(found, known)
    if alone:
        own = set(twins.values())
        known = [signal for signal in known if signal.outcome or signal in own]
    unknown = {signal.id: signal for signal in found if signal.id not in twins}
    topics = open_topics([*known, *unknown.values()])
    if not store:
        return Intake(topics)
    new = [signal for topic in topics for signal in topic.signals if signal.id in unknown]
    room = _SCANS_SHARE - files.size_of(log.path)
    sizes = accumulate(len(jsondata.encode_lines([signal.row])) for signal in new)
    fitting = [signal for signal, size in zip(new, sizes) if size <= room]
    if fitting:  # two scans at once write the same ids, which the log reads as one
        log.add(*sorted(fitting, key=lambda signal: signal.at))
    if len(fitting) < len(new):
        topics = open_topics([*known, *fitting])
    return Intake(topics, len(fitting), len(new) - len(fitting))


def _as_signals(findings: list[Remark], names: list[str]) -> list[Signal]:
    quoted = cache(partial(short_quote, names=names))
    signals = []
    for finding in findings:
        more = {"id": finding.id, "at": finding.at, "source": "scan"}
        more["context"] = quoted(finding.context, limit=_CONTEXT_LENGTH)
        if finding.times > 1:
            more["times"] = str(finding.times)
        signals.append(new_signal(finding.kind, quoted(finding.text), finding.session, **more))
    return [signal for signal in signals if signal.quote]


def twins_of(found: list[Signal], known: list[Signal]) -> dict[str, Signal]:
    """For each found signal that the log has already, by its id, the log's own.

    What a hook noted has another id, and accounts for one finding: first by time, then by session.
    """
    unmatched = {signal.id: signal for signal in known}
    twins = {signal.id: unmatched.pop(signal.id) for signal in found if signal.id in unmatched}
    by_quote, by_session = defaultdict(list), defaultdict(list)
    for signal in found:
        by_quote[signal.quote].append(signal)
        by_session[signal.session].append(signal)
    for fits in (_is_same_time, _is_same_session, _is_pasted):
        for own in [own for own in unmatched.values() if not own.session.startswith(SESSION_PREFIX)]:
            alike = by_quote[own.quote] if own.quote else by_session[own.session]  # its words expired
            if fitting := [signal for signal in alike if signal.id not in twins and fits(own, signal)]:
                nearest = min(fitting, key=lambda one: (_seconds_apart(own, one), one.kind != own.kind))
                twins[nearest.id] = unmatched.pop(own.id)
    return twins


def _is_same_time(known: Signal, found: Signal) -> bool:
    return known.source != "scan" and _seconds_apart(known, found) <= _SAME_TIME_SECONDS


def _is_same_session(known: Signal, found: Signal) -> bool:
    return known.source != "scan" and bool(known.quote) and known.session == found.session


def _is_pasted(known: Signal, found: Signal) -> bool:
    """Pasted text has no session and no time, so its words alone decide."""
    return bool(known.quote) and found.session.startswith(SESSION_PREFIX)


def _seconds_apart(one: Signal, other: Signal) -> float:
    return dates.seconds_between(one.at, other.at, if_unreadable=math.inf)
