"""Runs checks over past sessions, and counts their hits with masked examples."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.model import EDIT, READ, STOP, Check, Checklist
from oncetold.checks.texts import Stopwatch, TooSlow
from oncetold.clients.actions import ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent, stamp_of
from oncetold.core.jsondata import Row
from oncetold.core.text import comparable, positions_of
from oncetold.masking.levels import short_quote
from oncetold.scanning.past_session import PastSession, Remembered, Roots

_KEPT = 1000  # of a text, which is more than masking looks at for a quote
_LENGTH = 160
_MAX_MATCHES = 200


class Hit:
    """Keeps little of the call, and masks nothing until it is shown."""

    def __init__(self, firing: Violation, deed: TranscriptEvent, at: str, is_after: bool) -> None:
        self.at = at
        self.session = deed.session
        self.is_after = is_after  # its rule had been written
        self._by_a_subagent = deed.by_a_subagent
        self._call = deed.key if isinstance(deed.action, ToolCall) else ""
        self._text = ": ".join(filter(None, (_subject(firing), _telling_line(firing, deed))))[:_KEPT]
        self._remarks = []
        if firing.check.branches:
            self._remarks.append(f"on {firing.step.branch}")
        if firing.why_no_run_counts:
            self._remarks.append(f"the last run: {firing.why_no_run_counts.partition('; ')[0]}")

    def as_row(self, names: Sequence[str]) -> Row:
        """`names` is the deny-list."""
        return {
            "date": self.at[:10],
            "at": self.at,
            "session": self.session if _is_an_id(self.session) else short_quote(self.session, names, 60),
            "call": self._call if _is_an_id(self._call) else "",
            "text": short_quote(self._text, names, _LENGTH),
            "note": short_quote("; ".join(self._remarks), names, _LENGTH) if self._remarks else "",
            "after_rule": self.is_after,
            "subagent": self._by_a_subagent,
        }


def _subject(firing: Violation) -> str:
    step = firing.step
    if step.kind in (EDIT, READ):
        return f"{'delete' if step.deletes else step.kind} {step.name}"
    if step.command:
        return step.command.text
    return step.tools[0] if step.tools else "end of turn"


def _telling_line(firing: Violation, deed: TranscriptEvent) -> str:
    """Of the text that was written or said: the new line with a match."""
    check, step = firing.check, firing.step
    text, old = step.said, ""
    if step.edit:
        parts = step.edit.replacements
        text = step.edit.content or step.edit.addition or "\n".join([new for _, new, _ in parts])
        old = "\n".join([old for old, _, _ in parts]) or deed.originals.get(step.path, "")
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


@dataclass
class Brief:
    """All that a replay needs besides the transcripts. It can be sent to another process."""

    checklist: Row
    triggers: Row
    written: list[str]  # for each lesson, the time from which its rule held; empty for always
    roots: Roots
    since: str
    examples: int


class Fired(NamedTuple):
    answer: str  # the check's `then`, or `stop` if it sends the agent back
    has_run: bool
    was_stopped: bool  # by oncetold, at the time
    hit: Hit | None  # only a session's first few have one


class Judged(NamedTuple):
    """Of one deed. Lessons go by their position in the checklist."""

    key: str
    session: str
    at: str
    is_a_call: bool
    occasions: tuple[int, ...] = ()
    unknown: tuple[int, ...] = ()
    too_slow: tuple[int, ...] = ()
    fired: dict[int, Fired] | None = None


class Replay:
    def __init__(self, brief: Brief, ignores: Callable[[str], bool]) -> None:
        self._brief = brief
        self._ignores = ignores
        self._checklist = _LastingChecklist(brief.checklist)
        self._hits: Counter[tuple[int, bool]] = Counter()  # in this session, by lesson and side of its rule's date

    def findings(self, deeds: Iterable[TranscriptEvent], undated: str) -> Iterator[Judged]:
        """`undated` is the time for deeds that have none. What is too old to count still goes into the ledger."""
        session = None
        for deed in deeds:
            if session is None or deed.opens:
                workspace = Remembered(self._brief.roots.of_a_session(deed.folder), self._ignores)
                session = PastSession(self._checklist, self._brief.triggers, workspace)
                self._hits.clear()
            ruling = session.hear(deed)
            if ruling and ruling.too_slow:
                self._checklist.switch_off(ruling.too_slow)
            at = stamp_of(deed.time) or undated
            if at < self._brief.since:
                continue
            about = (deed.key, deed.session, at, isinstance(deed.action, ToolCall))
            if ruling and ruling.occasions:
                lessons = (tuple(ruling.occasions), tuple(ruling.unknown), tuple(ruling.too_slow))
                yield Judged(*about, *lessons, self._fired(ruling, deed, at))
            else:
                yield Judged(*about)

    def _fired(self, ruling: Result, deed: TranscriptEvent, at: str) -> dict[int, Fired]:
        fired = {}
        for firing in ruling.firings:
            check = firing.check
            if check.owner in fired:
                continue
            is_after = at >= self._brief.written[check.owner]
            self._hits[check.owner, is_after] += 1
            hit = None
            if self._hits[check.owner, is_after] <= self._brief.examples:
                hit = Hit(firing, deed, at, is_after)
            if check.on == STOP:
                fired[check.owner] = Fired(STOP, True, False, hit)
            else:
                fired[check.owner] = Fired(check.then, deed.outcome is not None, deed.was_stopped, hit)
        return fired


class _LastingChecklist(Checklist):
    """A pattern that takes a second on one call could take hours on them all, so it can be switched off."""

    def __init__(self, row: Row) -> None:
        super().__init__(row)
        self._too_slow: set[int] = set()

    def checks_on(self, route: str, text: str | None = None) -> list[Check]:
        checks = super().checks_on(route, text)
        return [check for check in checks if not self._is_off(check)] if self._too_slow else checks

    def switch_off(self, owners: set[int]) -> None:
        self._too_slow |= owners

    def _is_off(self, check: Check) -> bool:
        return check.owner in self._too_slow and bool(check.pattern or check.unless)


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
