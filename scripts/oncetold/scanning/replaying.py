"""How often lessons' checks would have fired in a project's past sessions, as data."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from oncetold.checks.compiling import compile_checks
from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.matching import Stopwatch, TooSlow, is_a_commit
from oncetold.checks.model import EDIT, READ, REMIND, STOP, Check, Checklist, Guarded
from oncetold.clients.actions import Stop, ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.clients.transcripts.reading import OutOfTime, Tracker, Transcript, transcripts_of
from oncetold.core import dates
from oncetold.core.errors import explain
from oncetold.core.git import IgnoreRules
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import comparable, positions_of
from oncetold.lessons.enforced import file_of, written_at
from oncetold.lessons.library import Library
from oncetold.masking.levels import short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning import sources
from oncetold.scanning.past_session import PastSession, Remembered, Roots

MAX_EXAMPLES = 5
_KEPT_OF_AN_EXAMPLE = 1000  # of a text, which is more than masking looks at for a quote
_EXAMPLE_LENGTH = 160
_MAX_MATCHES = 200


@dataclass
class Subject:
    """A lesson with checks, saved or only proposed."""

    name: str
    summary: str
    checks: list[Check]
    written: str = ""  # from when its rule held; empty for always
    enforces: str = ""  # the user's file that holds the rule


@dataclass
class Scope:
    """What to replay. By default, all of the project's own transcripts."""

    paths: list[str] | None = None
    roots: Sequence[str] = ()  # the project's folders as the transcripts name them
    since: float = 0  # in seconds from 1970
    examples: int = MAX_EXAMPLES  # for each lesson
    seconds: float | None = None  # after these, the rest is left out

    def transcripts(self, project: Project) -> list[Transcript]:
        if self.paths is None:
            return transcripts_of(sources.project_transcripts(project, self.since))
        return transcripts_of(self.paths)


def replay_saved_checks(project: Project, scope: Scope | None = None) -> Row:
    """What `oncetold replay --json` prints. It writes nothing."""
    scope = scope or Scope()
    results = replayed(project, saved_subjects(project), scope.transcripts(project), scope)
    return {**results, "compressed_files": sources.compressed_files(scope.paths or [], scope.since)}


def saved_subjects(project: Project) -> list[Subject]:
    return [
        Subject(lesson.name, lesson.summary, lesson.checks, written_at(lesson.entry), file_of(lesson.entry))
        for lesson in Library(project).in_force
        if lesson.checks
    ]


def replayed(
    project: Project,
    lessons: list[Subject],
    transcripts: Iterable[Transcript],
    scope: Scope,
    track: Tracker | None = None,
) -> Row:
    """The lessons come out with the most broken first."""
    deadline = None if scope.seconds is None else time.monotonic() + scope.seconds
    files, damaged_lines, is_complete, problems = 0, 0, True, []
    with IgnoreRules(project.root) as ignores:
        replay = _Replay(project, lessons, scope, ignores)
        for transcript in transcripts:
            undated = dates.stamp_of(sources.modified(transcript.path) or time.time())
            try:
                replay.add(transcript.events(track, deadline=deadline), undated)
            except OutOfTime:
                is_complete = False
            except OSError as error:  # the client may delete a transcript at any time
                if scope.paths is not None:
                    raise
                problems.append(explain(error))
            files += len(transcript.paths)
            damaged_lines += transcript.damaged_lines
            if not is_complete:
                break
    names, spans = denied_names(project), list(replay.spans.values())
    rows = [hits.as_row(spans, names) for hits in replay.hits]
    return {
        "sessions": len(spans),
        "lessons": sorted(rows, key=_how_broken, reverse=True),
        "files": files,
        "calls": replay.calls,
        "copied_calls": replay.copied_calls,
        "damaged_lines": damaged_lines,
        "from": min((first for first, _ in spans), default="")[:10],
        "to": max((last for _, last in spans), default="")[:10],
        "is_complete": is_complete,
        "problems": problems,
    }


class _Replay:
    def __init__(self, project: Project, lessons: list[Subject], scope: Scope, ignores: IgnoreRules) -> None:
        self.hits = [Hits(lesson, scope.examples) for lesson in lessons]
        self.spans: dict[str, tuple[str, str]] = {}  # by session, its first and last times
        self.calls = self.copied_calls = 0
        # A question on edits is put at a commit or the end of a turn, so those checks are compiled apart, after all
        # the lessons, to show only which edits they choose.
        checks = [(Guarded(one.name), one.checks) for one in lessons]
        choosers = [(Guarded(one.name), _choosing_edits(one.checks)) for one in lessons]
        self._checklist = Checklist(compile_checks([*checks, *choosers]))
        self._chosen: dict[int, tuple[Violation, TranscriptEvent]] = {}  # by lesson, an edit that awaits its question
        self._roots = Roots(project, scope.roots)
        self._ignores = ignores
        self._since = dates.stamp_of(scope.since) if scope.since else ""
        self._seen: set[int] = set()

    def add(self, events: Iterable[TranscriptEvent], undated: str) -> None:
        """`undated` is the time for events that have none. What is old or copied is still the session's past."""
        session = None
        for event in events:
            if isinstance(event.action, ToolCall) and not event.action.tool:  # a result whose call the file lacks
                continue
            if session is None or event.opens:
                workspace = Remembered(self._roots.of_a_session(event.folder), self._ignores)
                session = PastSession(self._checklist, workspace)
                self._chosen.clear()
            result = session.evaluate(event)
            if result and result.too_slow:
                self._checklist.switch_off(result.too_slow)
            event.at = event.at or undated
            self._count(event, result)

    def _count(self, event: TranscriptEvent, result: Result | None) -> None:
        if event.at < self._since:
            return
        is_a_call = isinstance(event.action, ToolCall)
        if event.key and hash(event.key) in self._seen:
            self.copied_calls += is_a_call
            return
        self._seen.add(hash(event.key))
        self.calls += is_a_call
        first, last = self.spans.get(event.session, (event.at, event.at))
        self.spans[event.session] = min(first, event.at), max(last, event.at)
        if result:
            self._count_hits(event, result)
        if self._chosen and _ends_a_change(event, result):
            for owner, (violation, edit) in self._chosen.items():
                self.hits[owner].add_question(violation, edit)
            self._chosen.clear()

    def _count_hits(self, event: TranscriptEvent, result: Result) -> None:
        violations = {violation.owner: violation for violation in reversed(result.violations)}
        questions = {violation.owner: violation for violation in reversed(result.to_judge)}
        for owner in result.relevant:
            if owner >= len(self.hits):
                self._count_a_chosen_edit(owner - len(self.hits), violations.get(owner), event, result)
                continue
            hits = self.hits[owner]
            period = hits.period_of(event)
            period.relevant += 1
            if owner in violations:
                hits.add(violations[owner], event)
            elif owner in questions:
                hits.add_question(questions[owner], event)
            elif owner in result.unknown:
                period.unknown += 1
                hits.is_too_slow |= owner in result.too_slow

    def _count_a_chosen_edit(
        self, owner: int, chosen: Violation | None, event: TranscriptEvent, result: Result
    ) -> None:
        if owner not in result.relevant:
            self.hits[owner].period_of(event).relevant += 1
        if chosen and event.outcome and event.outcome.succeeded:
            self._chosen.setdefault(owner, (chosen, event))


def _choosing_edits(checks: list[Check]) -> list[Check]:
    return [check._replace(judge="") for check in checks if check.judge and check.on == EDIT]


def _ends_a_change(event: TranscriptEvent, result: Result | None) -> bool:
    commands = [step.command for step in result.steps if step.command] if result else []
    return isinstance(event.action, Stop) or any(map(is_a_commit, commands))


def _how_broken(row: Row) -> tuple[int, int, int]:
    """A reminder comes whether or not its rule is kept, so it shows no breach."""
    since_the_rule = row["after"]["fired"]
    return since_the_rule - row["would_have"].get(REMIND, 0), since_the_rule, row["fired"]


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

    lesson: Subject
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
        return self.after if event.at >= self.lesson.written else self.before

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
            self.would_have["judge"] += 1
        self._keep_an_example(violation, event, period is self.after)

    def as_row(self, spans: list[tuple[str, str]], names: list[str]) -> Row:
        lesson = self.lesson
        examples = sorted(self.examples, key=lambda example: example.at, reverse=True)
        return {
            "id": lesson.name,
            "summary": lesson.summary,
            **(self.before + self.after).as_row(),
            "examples": [example.as_row(names) for example in examples],
            "written": lesson.written[:10],
            "enforces": lesson.enforces,
            "before": {**self.before.as_row(), "all_sessions": sum(first < lesson.written for first, _ in spans)},
            "after": {**self.after.as_row(), "all_sessions": sum(last >= lesson.written for _, last in spans)},
            "would_have": dict(self.would_have),
            "never_ran": self.never_ran,
            "stopped": self.stopped,
            "by_day": dict(sorted(self.by_day.items())),
            "too_slow": self.is_too_slow,
        }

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
            "text": short_quote(self.text, names, _EXAMPLE_LENGTH),
            "note": short_quote(self.note, names, _EXAMPLE_LENGTH),
            "after_rule": self.is_after,
            "subagent": self.by_a_subagent,
        }


def _example(violation: Violation, event: TranscriptEvent, is_after: bool) -> Example:
    call = event.key if isinstance(event.action, ToolCall) else ""
    text = ": ".join(filter(None, (_subject(violation), _telling_line(violation, event))))[:_KEPT_OF_AN_EXAMPLE]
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
