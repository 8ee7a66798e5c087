"""How often lessons' checks would have fired in a project's past sessions, as data."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oncetold.checks.compiling import compile_checks
from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.matching import is_a_commit
from oncetold.checks.model import EDIT, REMIND, Check, Checklist, Guarded
from oncetold.clients.actions import Stop, ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.clients.transcripts.reading import OutOfTime, Tracker, Transcript, transcripts_of
from oncetold.core import dates
from oncetold.core.errors import explain
from oncetold.core.git import IgnoreRules
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons.enforced import file_of, written_at
from oncetold.lessons.library import Library
from oncetold.masking.names import denied_names
from oncetold.scanning import sources
from oncetold.scanning.hits import Hits
from oncetold.scanning.past_session import PastSession, Remembered, Roots

MAX_EXAMPLES = 5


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
    rows = [_row(lesson, hits, spans, names) for lesson, hits in zip(lessons, replay.hits)]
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
        self.hits = [Hits(lesson.written, scope.examples) for lesson in lessons]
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


def _row(lesson: Subject, hits: Hits, spans: list[tuple[str, str]], names: list[str]) -> Row:
    examples = sorted(hits.examples, key=lambda example: example.at, reverse=True)
    return {
        "id": lesson.name,
        "summary": lesson.summary,
        **(hits.before + hits.after).as_row(),
        "examples": [example.as_row(names) for example in examples],
        "written": lesson.written[:10],
        "enforces": lesson.enforces,
        "before": {**hits.before.as_row(), "all_sessions": sum(first < lesson.written for first, _ in spans)},
        "after": {**hits.after.as_row(), "all_sessions": sum(last >= lesson.written for _, last in spans)},
        "would_have": dict(hits.would_have),
        "never_ran": hits.never_ran,
        "stopped": hits.stopped,
        "by_day": dict(sorted(hits.by_day.items())),
        "too_slow": hits.is_too_slow,
    }


def _how_broken(row: Row) -> tuple[int, int, int]:
    """A reminder comes whether or not its rule is kept, so it shows no breach."""
    since_the_rule = row["after"]["fired"]
    return since_the_rule - row["would_have"].get(REMIND, 0), since_the_rule, row["fired"]
