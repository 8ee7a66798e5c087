"""Takes transcripts through a replay, in order. A long history is shared with other processes."""

from __future__ import annotations

import io
import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from oncetold.base import clock
from oncetold.base.errors import explain
from oncetold.checks.replay import Brief, Judged, Replay
from oncetold.checks.replay_project import Ignores
from oncetold.clients.transcripts import OutOfTime, Tracker, Transcript
from oncetold.parsers.transcripts.fields import stamp_of
from oncetold.scanning.sources import modified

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
    return stamp_of(modified(transcript.path) or None) or clock.stamp()


def _pass_over(transcript: Transcript, track: Tracker) -> None:
    """Moves the progress bar past files that another process has read."""
    for path in transcript.paths:
        with io.FileIO(path) as file:
            tracked = track(file)
            while tracked.read(2**20):
                pass
