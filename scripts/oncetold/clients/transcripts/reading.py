"""Reads a transcript of any client, a session at a time.

All that scans and digests know of a conversation is its moments.
"""

from __future__ import annotations

import heapq
import io
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from oncetold.clients.actions import Edit, ToolCall, patch_call
from oncetold.clients.transcripts import claude, codex, copilot
from oncetold.clients.transcripts.claude import Skimmer, session_moments
from oncetold.clients.transcripts.events import (
    PATCH_TOOL,
    Moment,
    TranscriptEvent,
    Translator,
    lines_of,
    records_of,
    skimmed_lines_of,
)
from oncetold.clients.transcripts.pasted import opens_a_speech, pasted_moments
from oncetold.core import files
from oncetold.core.jsondata import Row, string

Translation = Callable[[Iterator[Row]], Iterator[Row]]  # of another client's records into Claude Code's
_LINES_TO_DECIDE = 200
_KEPT_OF_A_PREAMBLE = 2000

Reader = Callable[
    [Iterable[Row], str], Iterator[TranscriptEvent]
]  # given the records, and a name for a session that has none
Tracker = Callable[[io.FileIO], io.FileIO]  # wraps a file, to watch how much of it has been read
_BUFFER = 2**18
_SUBAGENTS = "subagents"
_LINES_TO_A_TIME = 20


def moments_of(
    stream: io.BufferedReader, path: str, on_damage: Callable[[], None], translated: Translation = iter
) -> Iterator[Moment]:
    """`path` is empty for standard input."""
    lines = lines_of(stream)
    opening, is_json = _opening(lines, path)
    if is_json:
        name = os.path.splitext(os.path.basename(path))[0]
        return session_moments(translated(records_of(chain(opening, lines), on_damage)), name or "input")
    return pasted_moments(chain(opening, lines), path)


def _opening(lines: Iterator[str], path: str) -> tuple[list[str], bool]:
    """The lines that it took to decide, and whether they are JSON. The first ones may be damaged, or a title."""
    opening: list[str] = []
    for line in islice(lines, _LINES_TO_DECIDE):
        is_record = _opens_an_object(line) and '"type"' in line
        if is_record or opens_a_speech(line):
            return [*opening, line], is_record
        opening.append(line[:_KEPT_OF_A_PREAMBLE])
    return opening, path.endswith(".jsonl") or any(map(_opens_an_object, opening[:1]))


def _opens_an_object(line: str) -> bool:
    return line[:100].lstrip("\ufeff\0 \t").startswith("{")


def all_files() -> list[str]:
    return [*codex.files(), *copilot.files()]


def translator_for(record: Row) -> Translator | None:
    """Any line of a transcript will do. None for Claude Code's."""
    if codex.wrote(record):
        return codex.CodexTranslator()
    if copilot.wrote(record):
        return copilot.CopilotTranslator()
    return None


def translated(records: Iterable[Row]) -> Iterator[Row]:
    """Claude Code's own pass through as they are."""
    rest = iter(records)
    first = next(rest, {})
    everything = chain([first], rest)
    translator = translator_for(first)
    if translator is None:
        return everything
    return chain.from_iterable(map(translator.translate, everything))


def deeds_of(records: Iterable[Row], name: str) -> Iterator[TranscriptEvent]:
    for deed in claude.deeds_of(translated(records), name):
        if isinstance(deed.action, ToolCall) and deed.action.tool == PATCH_TOOL:
            deed.action = patch_call(string(deed.action.given.get("command")), deed.folder, deed.action.id)
            edits = [action for action in deed.action.actions if isinstance(action, Edit)]
            deed.existed = {edit.path: edit.content is None for edit in edits}
            deed.originals = {edit.path: "" for edit in edits if edit.content is not None}
        yield deed


class OutOfTime(Exception):
    pass


def reader_for(first_record: Row) -> Reader:
    if translator_for(first_record):
        return deeds_of
    return claude.deeds_of


class Transcript:
    """One session's file, and those of its subagents."""

    def __init__(self, path: str, of_subagents: list[str] | None = None) -> None:
        self.path = path
        self.of_subagents = _subagent_files(path) if of_subagents is None else of_subagents
        self.damaged_lines = 0
        self._deadline: float | None = None

    @property
    def paths(self) -> list[str]:
        return [self.path, *self.of_subagents]

    @property
    def size(self) -> int:
        return sum(map(files.size_of, self.paths))

    def deeds(
        self, track: Tracker | None = None, last_bytes: int = 0, deadline: float | None = None
    ) -> Iterator[TranscriptEvent]:
        """With `last_bytes`, only the end of a longer file is read. Past the monotonic `deadline`, raises OutOfTime."""
        self._deadline = deadline
        records = self._records(self.path, track, last_bytes)
        opening = list(islice(records, 1))
        if not opening:
            return iter(())
        records = chain(opening, records)
        if self.of_subagents:
            records = self._merged(records, track, last_bytes)
        return reader_for(opening[0])(records, os.path.splitext(os.path.basename(self.path))[0])

    def _merged(self, main: Iterator[Row], track: Tracker | None, last_bytes: int) -> Iterator[Row]:
        opening = list(islice(main, _LINES_TO_A_TIME))
        is_cut = 0 < last_bytes < os.path.getsize(self.path)
        start = _first_time(opening) if is_cut else ""
        sides = [self._when_needed(path, start, track) for path in self.of_subagents]
        merged = heapq.merge(_timed(chain(opening, main)), *sides, key=lambda pair: pair[0])
        return (record for _, record in merged)

    def _when_needed(self, path: str, start: str, track: Tracker | None) -> Iterator[tuple[str, Row]]:
        """A session can have more subagents than a process may have open files."""
        with open(path, "rb") as stream:
            first = _first_time(records_of(islice(self._in_time(lines_of(stream)), _LINES_TO_A_TIME)))
        if first >= start:
            yield first, {}
            yield from _timed(self._records(path, track, 0))

    def _records(self, path: str, track: Tracker | None, last_bytes: int) -> Iterator[Row]:
        with io.FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else io.FileIO(path) as file:
            is_cut = 0 < last_bytes < os.fstat(file.fileno()).st_size
            if is_cut:
                file.seek(-last_bytes, os.SEEK_END)
            stream: io.BufferedReader = io.BufferedReader(track(file) if track else file, _BUFFER)
            while is_cut and (part := stream.readline(_BUFFER)) and not part.endswith(b"\n"):
                pass  # the rest of the line that was cut
            yield from records_of(self._in_time(skimmed_lines_of(stream, self._skimmer())), self._note_damage)

    def _skimmer(self) -> Callable[[bytes], bytes]:
        skim, deadline = Skimmer(), self._deadline

        def skim_in_time(line: bytes) -> bytes:
            _check_the_time(deadline)
            return skim(line)

        return skim if deadline is None else skim_in_time

    def _in_time(self, lines: Iterator[str]) -> Iterator[str]:
        return lines if self._deadline is None else _until(self._deadline, lines)

    def _note_damage(self) -> None:
        self.damaged_lines += 1


def transcripts_of(paths: list[str]) -> list[Transcript]:
    """A subagent's file goes with its session's, and stands alone only if that is not among the paths."""
    transcripts = [Transcript(path) for path in paths if not session_folder(path)]
    taken = {os.path.abspath(path) for transcript in transcripts for path in transcript.paths}
    strays = defaultdict(list)
    for path in paths:
        if os.path.abspath(path) not in taken:
            strays[session_folder(path)].append(path)
    return transcripts + [Transcript(first, others) for first, *others in strays.values()]


def session_folder(path: str) -> str:
    """Of a subagent's file; empty for any other."""
    folder, found, _ = os.path.abspath(path).rpartition(os.sep + _SUBAGENTS + os.sep)
    return folder if found and os.path.basename(path).startswith("agent-") else ""


def _subagent_files(path: str) -> list[str]:
    folder = os.path.join(os.path.splitext(path)[0], _SUBAGENTS)
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return sorted(path for path in paths if path.endswith(".jsonl") and os.path.isfile(path))


def _until(deadline: float, lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        _check_the_time(deadline)
        yield line


def _check_the_time(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() > deadline:
        raise OutOfTime


def _first_time(records: Iterable[Row]) -> str:
    return next(filter(None, (string(record.get("timestamp")) for record in records)), "")


def _timed(records: Iterable[Row]) -> Iterator[tuple[str, Row]]:
    time = ""
    for record in records:
        time = string(record.get("timestamp")) or time
        yield time, record
