"""How often lessons' checks would have fired in a project's past sessions, as data."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from oncetold.checks.compiling import compile_checks
from oncetold.checks.conditions import why_it_does_not_count
from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.matching import Stopwatch, TooSlow
from oncetold.checks.model import EDIT, READ, REMIND, STOP, Check, Checklist, Guarded
from oncetold.clients.actions import Stop, ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.clients.transcripts.reading import OutOfTime, Tracker, Transcript, transcripts_of
from oncetold.core import dates
from oncetold.core.errors import explain
from oncetold.core.files import modified
from oncetold.core.git import IgnoreRules
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.text import comparable, positions_of
from oncetold.lessons.enforced import file_of, written_at
from oncetold.lessons.library import Library
from oncetold.masking.levels import short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning import sources
from oncetold.scanning.past_session import PastSession, Remembered, roots_of_a_session

MAX_EXAMPLES = 5
_KEPT_OF_AN_EXAMPLE = 1000  # of a text, which is more than masking looks at for a quote
_EXAMPLE_LENGTH = 160
_MAX_MATCHES = 200
_AN_ID = re.compile(r"[0-9a-f-]{1,36}|(?:toolu|call)_\w{1,40}")  # a client's, which masking would take for a secret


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
            undated = dates.stamp_of(modified(transcript.path) or time.time())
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
        self.hits = [_Hits(lesson, scope.examples) for lesson in lessons]
        self.spans: dict[str, tuple[str, str]] = {}  # by session, its first and last times
        self.calls = self.copied_calls = 0
        self._project = project
        self._roots = scope.roots
        self._ignores = ignores
        self._since = dates.stamp_of(scope.since) if scope.since else ""
        self._checklist = self._compile()
        self._seen: set[int] = set()
        self._to_judge: dict[int, tuple[Violation, TranscriptEvent]] = {}  # by lesson, an edit that awaits its question

    def add(self, events: Iterable[TranscriptEvent], undated: str) -> None:
        """`undated` is the time for events that have none. What is old or copied is still the session's past."""
        session = None
        for event in events:
            if isinstance(event.action, ToolCall) and not event.action.tool:  # a result whose call the file lacks
                continue
            if session is None or event.opens:
                roots = roots_of_a_session(self._project, event.folder, self._roots)
                session = PastSession(self._checklist, Remembered(roots, self._ignores))
                self._to_judge.clear()
            result = session.evaluate(event)
            if result and result.too_slow:
                for owner in result.too_slow:
                    self.hits[owner].is_too_slow = True
                session.checklist = self._checklist = self._compile()
            event.at = event.at or undated
            if event.at >= self._since:
                self._count(event, result)

    def _compile(self) -> Checklist:
        """Leaves out the patterns of a lesson that was too slow. A second on each call could add up to hours."""
        lessons = []
        for hits in self.hits:
            checks = hits.lesson.checks
            if hits.is_too_slow:
                checks = [check for check in checks if not (check.pattern or check.unless)]
            lessons.append((Guarded(hits.lesson.name), checks))
        return Checklist(compile_checks(lessons))

    def _count(self, event: TranscriptEvent, result: Result | None) -> None:
        is_a_call = isinstance(event.action, ToolCall)
        if event.key and hash(event.key) in self._seen:
            self.copied_calls += is_a_call
            return
        self._seen.add(hash(event.key))
        self.calls += is_a_call
        first, last = self.spans.setdefault(event.session, (event.at, event.at))
        if not first <= event.at <= last:
            self.spans[event.session] = min(first, event.at), max(last, event.at)
        if result and result.relevant:
            self._count_hits(event, result)
        if not self._to_judge:
            return
        # A question on edits is put at a commit or the end of a turn.
        if isinstance(event.action, Stop) or (result and any(step.is_a_commit for step in result.steps)):
            for owner, (violation, edit) in self._to_judge.items():
                self.hits[owner].add(violation, edit)
            self._to_judge.clear()

    def _count_hits(self, event: TranscriptEvent, result: Result) -> None:
        """An event counts once for a lesson, however many of its checks it met."""
        found: dict[int, Violation] = {}
        for violation in result.violations + result.to_judge:
            if not (violation.check.judge and violation.check.on == EDIT):
                found.setdefault(violation.owner, violation)
            elif event.outcome and event.outcome.succeeded:
                self._to_judge.setdefault(violation.owner, (violation, event))
        for owner in result.relevant:
            hits = self.hits[owner]
            period = hits.period_of(event)
            period.occasions += 1
            if owner in found:
                hits.add(found[owner], event)
            elif owner in result.unknown:
                period.unknown += 1


def _how_broken(row: Row) -> tuple[int, int, int]:
    """A reminder comes whether or not its rule is kept, so it shows no breach."""
    since_the_rule = row["after"]["fired"]
    return since_the_rule - row["would_have"].get(REMIND, 0), since_the_rule, row["fired"]


@dataclass
class _Period:
    """Counts of calls and ends of turns."""

    fired: int = 0
    occasions: int = 0  # a check was on the command, file or tool, whatever came of it
    unknown: int = 0  # it might have fired, but the transcript does not show enough
    sessions: set[str] = field(default_factory=set)  # in which it fired
    examples: Counter[str] = field(default_factory=Counter)  # how many each session has offered


def _totals(*periods: _Period) -> Row:
    return {
        "fired": sum(period.fired for period in periods),
        "sessions": len({session for period in periods for session in period.sessions}),
        "occasions": sum(period.occasions for period in periods),
        "unknown": sum(period.unknown for period in periods),
    }


@dataclass
class _Hits:
    """What one lesson's checks would have done, before and after its rule was written."""

    lesson: Subject
    most_examples: int
    before: _Period = field(default_factory=_Period)
    after: _Period = field(default_factory=_Period)
    never_ran: int = 0  # of those that fired: the call was refused, stopped or invalid
    stopped: int = 0  # of those, by oncetold itself
    by_day: Counter[str] = field(default_factory=Counter)
    would_have: Counter[str] = field(default_factory=Counter)  # after the rule, by answer
    examples: list[_Example] = field(default_factory=list)
    is_too_slow: bool = False

    def period_of(self, event: TranscriptEvent) -> _Period:
        return self.after if event.at >= self.lesson.written else self.before

    def add(self, violation: Violation, event: TranscriptEvent) -> None:
        check, period = violation.check, self.period_of(event)
        if check.judge:  # a model would have been asked, and its answer is unknown
            period.unknown += 1
            answer = "judge"
        else:
            period.fired += 1
            period.sessions.add(event.session)
            self.by_day[event.at[:10]] += 1
            if isinstance(event.action, ToolCall) and event.outcome is None:
                self.never_ran += 1
                self.stopped += event.was_stopped
            answer = STOP if check.on == STOP else check.then
        if period is self.after:
            self.would_have[answer] += 1

        period.examples[event.session] += 1
        if period.examples[event.session] <= self.most_examples:
            self.examples.append(_Example(violation, event, is_after=period is self.after))
        if len(self.examples) > self.most_examples:
            self._drop_an_example()

    def _drop_an_example(self) -> None:
        """Hits since the rule say more than earlier ones, and hits in several sessions more than a run in one."""
        times = Counter(example.session for example in self.examples)
        self.examples.remove(min(self.examples, key=lambda one: (one.is_after, times[one.session] == 1, one.at)))

    def as_row(self, spans: list[tuple[str, str]], names: list[str]) -> Row:
        lesson = self.lesson
        examples = sorted(self.examples, key=lambda example: example.at, reverse=True)
        return {
            "id": lesson.name,
            "summary": lesson.summary,
            **_totals(self.before, self.after),
            "examples": [example.as_row(names) for example in examples],
            "written": lesson.written[:10],
            "enforces": lesson.enforces,
            "before": {**_totals(self.before), "all_sessions": sum(first < lesson.written for first, _ in spans)},
            "after": {**_totals(self.after), "all_sessions": sum(last >= lesson.written for _, last in spans)},
            "would_have": dict(self.would_have),
            "never_ran": self.never_ran,
            "stopped": self.stopped,
            "by_day": dict(sorted(self.by_day.items())),
            "too_slow": self.is_too_slow,
        }


class _Example:
    """Keeps little of a hit, and masks nothing until it is shown."""

    def __init__(self, violation: Violation, event: TranscriptEvent, is_after: bool) -> None:
        self.at, self.session, self.by_a_subagent = event.at, event.session, event.by_a_subagent
        self.is_after = is_after  # its rule had been written
        self.call = event.key if isinstance(event.action, ToolCall) else ""
        parts = _subject(violation), _telling_line(violation, event)
        self.text = ": ".join(filter(None, parts))[:_KEPT_OF_AN_EXAMPLE]
        self.branches = violation.step.branches() if violation.check.branches else None
        self.last_run = violation.last_run

    def as_row(self, names: Sequence[str]) -> Row:
        """`names` is the deny-list."""
        notes = []
        if self.branches is not None:
            notes.append(f"on {', '.join(self.branches)}")
        if why := why_it_does_not_count(self.last_run):
            notes.append(f"the last run: {why.partition('; ')[0]}")
        return {
            "date": self.at[:10],
            "at": self.at,
            "session": self.session if _AN_ID.fullmatch(self.session) else short_quote(self.session, names, 60),
            "call": self.call if _AN_ID.fullmatch(self.call) else "",
            "text": short_quote(self.text, names, _EXAMPLE_LENGTH),
            "note": short_quote("; ".join(notes), names, _EXAMPLE_LENGTH),
            "after_rule": self.is_after,
            "subagent": self.by_a_subagent,
        }


def _subject(violation: Violation) -> str:
    step = violation.step
    if step.kind in (EDIT, READ):
        return f"{'delete' if step.deletes else step.kind} {step.name}"
    if step.command:
        return step.command.text
    return step.tools[0] if step.tools else "end of turn"


def _telling_line(violation: Violation, event: TranscriptEvent) -> str:
    """The first new line with a match, in the text that was written or said."""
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
        Stopwatch().has_more_matches(check.pattern, text, "")  # finds them all, under the time limit
    except TooSlow:
        return []
    starts = [match.start() + match[0].startswith("\n") for match in re.finditer(check.pattern, text, re.MULTILINE)]
    return [text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0] for start in starts[:_MAX_MATCHES]]
