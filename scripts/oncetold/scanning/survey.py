"""One pass over transcripts: the counts, and each moment once for every collector."""

from __future__ import annotations

import io
import os
import sys
from collections import Counter
from typing import Protocol

from oncetold.base import clock
from oncetold.base.ids import digest
from oncetold.clients.other_transcripts import translated
from oncetold.clients.transcripts import Tracker
from oncetold.parsers.transcripts.fields import stamp_of
from oncetold.parsers.transcripts.moments import Moment
from oncetold.parsers.transcripts.reader import moments_of
from oncetold.scanning.findings import Findings
from oncetold.scanning.seen import Seen
from oncetold.scanning.sources import STANDARD_INPUT, modified

_BUFFER = 2**18


class Collector(Protocol):
    def consider(self, moment: Moment, at: str) -> None: ...


class Survey:
    def __init__(self, since: str, cues: dict[str, list[str]]) -> None:
        self.counts: Counter[str] = Counter()
        self.files = self.damaged_lines = 0
        self.findings = Findings(cues)
        self.collectors: list[Collector] = [self.findings]
        self._since, self._seen = since, Seen()

    def read(self, path: str, track: Tracker | None = None) -> bool:
        """Whether anyone spoke in the file."""
        is_input, has_speech = path == STANDARD_INPUT, False
        file_time = clock.stamp() if is_input else stamp_of(modified(path))
        with io.FileIO(sys.stdin.fileno(), closefd=False) if is_input else io.FileIO(path) as file:
            stream: io.BufferedReader = io.BufferedReader(track(file) if track else file, _BUFFER)
            moments = moments_of(stream, "" if is_input else os.path.abspath(path), self._note_damage, translated)
            for position, moment in enumerate(moments):
                self._take(moment, position, file_time)
                has_speech = True
        self.files += 1
        return has_speech

    def _take(self, moment: Moment, position: int, file_time: str) -> None:
        if not moment.key:
            moment.key = digest(moment.session, str(position), moment.text[:200])
        elif not (moment.is_pasted or self._seen.is_new(moment.key)):
            return
        at = stamp_of(moment.time) or file_time
        if at >= self._since:
            self.counts[moment.kind] += 1
            for collector in self.collectors:
                collector.consider(moment, at)

    def _note_damage(self) -> None:
        self.damaged_lines += 1
