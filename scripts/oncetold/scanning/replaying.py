"""How often lessons' checks would have fired in a project's past sessions, as data."""

from __future__ import annotations

import io
import multiprocessing
import os
import signal
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from oncetold.checks.compiling import Compiler
from oncetold.checks.model import REMIND, Check
from oncetold.clients.transcripts.events import stamp_of
from oncetold.clients.transcripts.reading import OutOfTime, Tracker, Transcript, transcripts_of
from oncetold.core import dates
from oncetold.core.errors import explain
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.lessons.enforced import file_of, written_at
from oncetold.lessons.library import Library
from oncetold.masking.names import denied_names
from oncetold.scanning import sources
from oncetold.scanning.hits import Breaches, Brief, Counts, Judged, Period, Replay
from oncetold.scanning.past_session import Ignores, Roots
from oncetold.scanning.sources import modified

MAX_EXAMPLES = 5

if TYPE_CHECKING:
    Share = Future[tuple[list[Judged], int]]  # what a helper found in a transcript, and how many lines were damaged

_MAX_HELPERS = 2  # each takes about 25 MB
_WORTH_SHARING = 30 * 2**20
_TOO_LONG_TO_HAND_BACK = 64 * 2**20  # its findings would be held in memory all at once
_helper: Replay | None = None


class Reading:
    def __init__(self, brief: Brief, root: str, must_read_all: bool) -> None:
        self.files = self.damaged_lines = 0
        self.is_complete = True
        self.problems: list[str] = []
        self._brief = brief
        self._root = root
        self._must_read_all = must_read_all

    def findings(
        self, transcripts: Iterable[Transcript], track: Tracker | None, deadline: float | None
    ) -> Iterator[Judged]:
        pool = None
        shared: dict[Transcript, Share] = {}
        try:
            if deadline is None:
                transcripts = list(transcripts)
                pool, shared = self._share(transcripts)
            with Ignores(self._root) as ignores:
                replay = Replay(self._brief, ignores)
                for transcript in transcripts:
                    yield from self._of_one(transcript, shared.pop(transcript, None), replay, track, deadline)
        except OutOfTime:
            self.is_complete = False
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)

    def _of_one(
        self, transcript: Transcript, share: Share | None, replay: Replay, track: Tracker | None, deadline: float | None
    ) -> Iterator[Judged]:
        self.files += len(transcript.paths)
        try:
            if share and not isinstance(share.exception(), BrokenExecutor):
                findings, transcript.damaged_lines = share.result()
                if track:
                    _pass_over(transcript, track)
                yield from findings
            else:
                yield from replay.findings(transcript.deeds(track, deadline=deadline), _time_of(transcript))
        except OSError as error:  # the client may delete a transcript at any time
            if self._must_read_all:
                raise
            self.problems.append(explain(error))
        self.damaged_lines += transcript.damaged_lines

    def _share(self, transcripts: list[Transcript]) -> tuple[ProcessPoolExecutor | None, dict[Transcript, Share]]:
        helpers = min((os.cpu_count() or 1) - 1, _MAX_HELPERS)
        sizes = [transcript.size for transcript in transcripts]
        pool = None
        shared: dict[Transcript, Share] = {}
        if not helpers or sum(sizes) < _WORTH_SHARING or len(transcripts) < 2:
            return pool, shared
        lead = 0  # by how many bytes this process has more to read than each helper
        with suppress(OSError, NotImplementedError, BrokenExecutor):  # a sandbox may allow no processes
            context = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(helpers, context, _start_helping, (self._brief, self._root))
            for transcript, size in zip(transcripts, sizes):
                if lead > 0 and 0 < size < _TOO_LONG_TO_HAND_BACK:
                    shared[transcript] = pool.submit(_help_with, transcript)
                    lead -= size // helpers
                else:
                    lead += size
        return pool, shared


def _start_helping(brief: Brief, root: str) -> None:
    global _helper
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process answers it
    _helper = Replay(brief, Ignores(root))


def _help_with(transcript: Transcript) -> tuple[list[Judged], int]:
    assert _helper
    return list(_helper.findings(transcript.deeds(), _time_of(transcript))), transcript.damaged_lines


def _time_of(transcript: Transcript) -> str:
    return stamp_of(modified(transcript.path) or None) or dates.stamp()


def _pass_over(transcript: Transcript, track: Tracker) -> None:
    """Moves the progress bar past files that another process has read."""
    for path in transcript.paths:
        with io.FileIO(path) as file:
            tracked = track(file)
            while tracked.read(2**20):
                pass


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
