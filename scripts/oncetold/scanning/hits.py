"""What replay counts for one lesson, and its masked examples."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from oncetold.checks.evaluation import Violation
from oncetold.checks.matching import Stopwatch, TooSlow
from oncetold.checks.model import EDIT, READ, STOP, Check
from oncetold.clients.actions import ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.core.jsondata import Row
from oncetold.core.text import comparable, positions_of
from oncetold.masking.levels import short_quote

_JUDGE = "judge"
_KEPT = 1000  # of a text, which is more than masking looks at for a quote
_LENGTH = 160
_MAX_MATCHES = 200


@dataclass
class Period:
    """Of calls and ends of turns, each once, however many of a lesson's checks it met."""

    fired: int = 0
    relevant: int = 0  # a check was on the command, file or tool, whatever came of it
    unknown: int = 0  # it might have fired, but the transcript does not show enough
    sessions: set[str] = field(default_factory=set)  # in which it fired

    def __add__(self, other: Period) -> Period:
        sums = (self.fired + other.fired, self.relevant + other.relevant, self.unknown + other.unknown)
        return Period(*sums, self.sessions | other.sessions)

    def as_row(self) -> Row:
        return {
            "fired": self.fired,
            "sessions": len(self.sessions),
            "occasions": self.relevant,
            "unknown": self.unknown,
        }


@dataclass
class Hits:
    """Of one lesson, before and after its rule was written."""

    written: str
    most_examples: int
    before: Period = field(default_factory=Period)
    after: Period = field(default_factory=Period)
    never_ran: int = 0  # of those that fired: the call was refused, stopped or invalid
    stopped: int = 0  # of those, by oncetold itself
    by_day: Counter[str] = field(default_factory=Counter)
    would_have: Counter[str] = field(default_factory=Counter)  # after the rule, by answer
    examples: list[Example] = field(default_factory=list)
    is_too_slow: bool = False
    _times: Counter[tuple[str, bool]] = field(default_factory=Counter)  # by session and side of the rule's date

    def period_of(self, event: TranscriptEvent) -> Period:
        return self.after if event.at >= self.written else self.before

    def add(self, violation: Violation, event: TranscriptEvent) -> None:
        period = self.period_of(event)
        is_after = period is self.after
        period.fired += 1
        period.sessions.add(event.session)
        self.by_day[event.at[:10]] += 1
        if is_after:
            self.would_have[STOP if violation.check.on == STOP else violation.check.then] += 1
        if isinstance(event.action, ToolCall) and event.outcome is None:
            self.never_ran += 1
            self.stopped += event.was_stopped
        self._keep_an_example(violation, event, is_after)

    def add_question(self, violation: Violation, event: TranscriptEvent) -> None:
        """A check with `judge` would have asked a model. What it would have answered is unknown."""
        period = self.period_of(event)
        period.unknown += 1
        if period is self.after:
            self.would_have[_JUDGE] += 1
        self._keep_an_example(violation, event, period is self.after)

    def _keep_an_example(self, violation: Violation, event: TranscriptEvent, is_after: bool) -> None:
        self._times[event.session, is_after] += 1
        if self._times[event.session, is_after] <= self.most_examples:
            self.examples.append(_example(violation, event, is_after))
        if len(self.examples) > self.most_examples:
            self.examples.remove(_least_telling(self.examples))


@dataclass
class Example:
    """Keeps little of the call, and masks nothing until it is shown."""

    at: str
    session: str
    call: str
    text: str
    note: str
    is_after: bool  # its rule had been written
    by_a_subagent: bool

    def as_row(self, names: Sequence[str]) -> Row:
        """`names` is the deny-list."""
        return {
            "date": self.at[:10],
            "at": self.at,
            "session": self.session if _is_an_id(self.session) else short_quote(self.session, names, 60),
            "call": self.call if _is_an_id(self.call) else "",
            "text": short_quote(self.text, names, _LENGTH),
            "note": short_quote(self.note, names, _LENGTH),
            "after_rule": self.is_after,
            "subagent": self.by_a_subagent,
        }


def _example(violation: Violation, event: TranscriptEvent, is_after: bool) -> Example:
    call = event.key if isinstance(event.action, ToolCall) else ""
    text = ": ".join(filter(None, (_subject(violation), _telling_line(violation, event))))[:_KEPT]
    notes = []
    if violation.check.branches:
        notes.append(f"on {', '.join(violation.step.branches or [])}")
    if violation.why_no_run_counts:
        notes.append(f"the last run: {violation.why_no_run_counts.partition('; ')[0]}")
    return Example(event.at, event.session, call, text, "; ".join(notes), is_after, event.by_a_subagent)


def _least_telling(examples: list[Example]) -> Example:
    """Hits since the rule say more than earlier ones, and hits in several sessions more than a run in one."""
    times = Counter(example.session for example in examples)
    return min(examples, key=lambda example: (example.is_after, times[example.session] == 1, example.at))


def _subject(violation: Violation) -> str:
    step = violation.step
    if step.kind in (EDIT, READ):
        return f"{'delete' if step.deletes else step.kind} {step.name}"
    if step.command:
        return step.command.text
    return step.tools[0] if step.tools else "end of turn"


def _telling_line(violation: Violation, event: TranscriptEvent) -> str:
    """Of the text that was written or said: the new line with a match."""
    check, step = violation.check, violation.step
    text, old = step.said, ""
    if step.edit:
        parts = step.edit.replacements
        text = step.edit.content or step.edit.addition or "\n".join(new for _, new, _ in parts)
        old = "\n".join(old for old, _, _ in parts) or event.originals.get(step.path, "")
    if text and (check.words or check.pattern):
        old_lines = set(old.splitlines())
        for line in _lines_with_a_match(check, text):
            if line not in old_lines:
                return line.strip()
    return step.said


def _lines_with_a_match(check: Check, text: str) -> list[str]:
    if check.words:
        words = list(map(comparable, check.words))
        return [line for line in text.splitlines() if any(positions_of(word, comparable(line)) for word in words)]
    try:
        Stopwatch().has_more_matches(check.pattern, "", text)  # finds them all, under the time limit
    except TooSlow:
        return []
    starts = [match.start() + match[0].startswith("\n") for match in re.finditer(check.pattern, text, re.MULTILINE)]
    return [text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0] for start in starts[:_MAX_MATCHES]]


def _is_an_id(name: str) -> bool:
    """One that a client made, which masking would take for a secret."""
    return bool(re.fullmatch(r"[0-9a-f-]{1,36}|(?:toolu|call)_\w{1,40}", name))
