"""How often lessons' checks would have fired in a project's past sessions, as data."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.checks.compiling import Compiler
from oncetold.checks.model import REMIND, Check
from oncetold.checks.replay import Brief
from oncetold.checks.replay_counts import Breaches, Counts, Period
from oncetold.checks.replay_project import Roots
from oncetold.clients.transcripts import Tracker, Transcript, transcripts_of
from oncetold.parsers.transcripts.fields import stamp_of
from oncetold.policy.settings import denied_names
from oncetold.scanning import sources
from oncetold.scanning.replay_reading import Reading
from oncetold.stores.enforced import file_of, written_at
from oncetold.stores.lessons import Library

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
        return transcripts_of(sources.project_transcripts(project, self.since) if self.paths is None else self.paths)


def replay_saved_checks(project: Project, scope: Scope | None = None) -> Row:
    """What `oncetold replay --json` prints; docs/replay.md has the fields. It writes nothing."""
    scope = scope or Scope()
    return replayed(project, saved_subjects(project), scope.transcripts(project), scope)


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
    compiler = Compiler()
    for lesson in lessons:
        compiler.add(lesson.checks, lesson.name, "", "", "")
    written = [lesson.written for lesson in lessons]
    since = stamp_of(scope.since) if scope.since else ""
    roots = Roots(project, scope.roots)
    brief = Brief(compiler.checklist(), compiler.triggers(), written, roots, since, scope.examples)
    counts, reading = Counts(brief), Reading(brief, project.root, must_read_all=scope.paths is not None)
    deadline = None if scope.seconds is None else time.monotonic() + scope.seconds
    for finding in reading.findings(transcripts, track, deadline):
        counts.add(finding)
    names = denied_names(project)
    rows = [_row(lesson, counts.tallies[at], names) for at, lesson in enumerate(lessons)]
    return {
        "sessions": len(counts.sessions),
        "lessons": sorted(rows, key=_how_broken, reverse=True),
        "files": reading.files,
        "calls": counts.calls,
        "copied_calls": counts.copies,
        "damaged_lines": reading.damaged_lines,
        "from": counts.first[:10],
        "to": counts.last[:10],
        "is_complete": reading.is_complete,
        "problems": reading.problems,
    }


def _row(lesson: Subject, tally: Breaches, names: list[str]) -> Row:
    before, after = tally.before, tally.after
    sums = (before.fired + after.fired, before.occasions + after.occasions, before.unknown + after.unknown)
    return {
        "id": lesson.name,
        "summary": lesson.summary,
        **_counts(Period(*sums, before.sessions | after.sessions)),
        "examples": [hit.as_row(names) for hit in sorted(tally.hits, key=lambda hit: hit.at, reverse=True)],
        "written": lesson.written[:10],
        "enforces": lesson.enforces,
        "before": _counts(before),
        "after": _counts(after),
        "would_have": {what: times for what, times in tally.would_have.items() if times},
        "never_ran": tally.never_ran,
        "stopped": tally.stopped,
        "by_day": dict(sorted(tally.by_day.items())),
        "too_slow": tally.is_too_slow,
    }


def _how_broken(row: Row) -> tuple[int, int, int]:
    """A reminder comes whether or not its rule is kept, so it shows no breach."""
    since_the_rule = row["after"]["fired"]
    return since_the_rule - row["would_have"].get(REMIND, 0), since_the_rule, row["fired"]


def _counts(count: Period) -> Row:
    return {
        "fired": count.fired,
        "sessions": len(count.sessions),
        "occasions": count.occasions,
        "unknown": count.unknown,
    }
