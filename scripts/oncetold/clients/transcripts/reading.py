"""Reads the transcript of any client as events, in flat memory. A damaged line costs that line and no other."""

from __future__ import annotations

import heapq
import io
import json
import os
import re
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from oncetold.clients.actions import Prompt
from oncetold.clients.speech import persons_text
from oncetold.clients.transcripts import claude, codex, copilot
from oncetold.clients.transcripts.events import CUT, Reader, TranscriptEvent
from oncetold.core.jsondata import Row, string

Tracker = Callable[[io.FileIO], io.FileIO]  # wraps a file, to watch how much of it has been read

STANDARD_INPUT = "-"
_BUFFER = 2**18
_SUBAGENTS = "subagents"
_RECORDS_TO_A_TIME = 20
_LINES_TO_A_FOLDER = 2000
_RECENT_BYTES = 8 * 2**20
_LONG_LINE = 2**21
_KEPT_OF_A_STRING = 2**18
_LONGEST_ESCAPE = len(r"\u0000")
_NOT_PADDING = re.compile(r"[^\ufeff\0 \t\r\n]")
_DECODER = json.JSONDecoder(strict=False)


class OutOfTime(Exception):
    pass


class Transcript:
    """One session's file, and those of its subagents."""

    def __init__(self, path: str, of_subagents: list[str] | None = None) -> None:
        self.path = path
        if of_subagents is None:
            of_subagents = files_under(os.path.join(os.path.splitext(path)[0], _SUBAGENTS), ".jsonl")
        self.of_subagents = of_subagents
        self.damaged_lines = 0

    @property
    def paths(self) -> list[str]:
        return [self.path, *self.of_subagents]

    def events(
        self, track: Tracker | None = None, last_bytes: int = 0, deadline: float | None = None
    ) -> Iterator[TranscriptEvent]:
        """Raises OutOfTime past the monotonic `deadline`. With `last_bytes`, only a file's end is read."""

        def records_in(path: str, last_bytes: int = 0) -> Iterator[Row]:
            lines = text_of(path, track, last_bytes)
            if deadline is not None:
                lines = _until(deadline, lines)
            return records_of(lines, self._note_damage)

        records = records_in(self.path, last_bytes)
        if self.of_subagents:
            opening = list(islice(records, _RECORDS_TO_A_TIME))
            is_cut = 0 < last_bytes < os.path.getsize(self.path)
            start = _first_time(opening) if is_cut else ""
            others = [_opened_late(path, records_in(path), start) for path in self.of_subagents]
            merged = heapq.merge(_timed(chain(opening, records)), *others, key=lambda pair: pair[0])
            records = (record for _, record in merged)
        return events_of(records, self.path)

    def _note_damage(self) -> None:
        self.damaged_lines += 1


def events_of(records: Iterable[Row], path: str) -> Iterator[TranscriptEvent]:
    rest = iter(records)
    first = next(rest, {})
    return _reader_for(first, path).events(chain([first], rest))


def _reader_for(record: Row, path: str) -> Reader:
    """Any line of a transcript shows who wrote it."""
    name = "input" if path == STANDARD_INPUT else os.path.splitext(os.path.basename(path))[0]
    if codex.wrote(record):
        return codex.CodexReader(name)
    if copilot.wrote(record):
        return copilot.CopilotReader(name)
    return claude.ClaudeReader(name)


def launch_folder(path: str) -> str:
    """Where the session began; empty if the file does not say."""
    reader = None
    for record in records_of(islice(text_of(path), _LINES_TO_A_FOLDER)):
        reader = reader or _reader_for(record, path)
        reader.read(record)
        if folder := reader.folder or string(record.get("cwd")):
            return folder
    return ""


def last_prompts(path: str, count: int) -> list[str]:
    """What the person typed last in a live session, oldest first, slash commands included."""
    prompts: deque[str] = deque(maxlen=count)
    with suppress(OSError):
        for event in Transcript(path, []).events(last_bytes=_RECENT_BYTES):
            if isinstance(event.action, Prompt):
                prompts.append(persons_text(event.action.text))
    return list(prompts)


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


def files_under(folder: str, *endings: str) -> list[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path for path in paths if path.lower().endswith(endings) and os.path.isfile(path))


def _until(deadline: float, lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if time.monotonic() > deadline:
            raise OutOfTime
        yield line


def _opened_late(path: str, records: Iterator[Row], start: str) -> Iterator[tuple[str, Row]]:
    """A session can have more subagents than a process may have open files, so each is opened when its time comes."""
    first = _first_time(records_of(islice(text_of(path), _RECORDS_TO_A_TIME)))
    if first >= start:
        yield first, {}
        yield from _timed(records)


def _first_time(records: Iterable[Row]) -> str:
    return next(filter(None, (string(record.get("timestamp")) for record in records)), "")


def _timed(records: Iterable[Row]) -> Iterator[tuple[str, Row]]:
    time = ""
    for record in records:
        time = string(record.get("timestamp")) or time
        yield time, record


def text_of(path: str, track: Tracker | None = None, last_bytes: int = 0) -> Iterator[str]:
    """The lines of a file or of standard input, a huge one in several pieces. The encoding is JSON's own rule."""
    with io.FileIO(sys.stdin.fileno(), closefd=False) if path == STANDARD_INPUT else io.FileIO(path) as file:
        is_cut = 0 < last_bytes < os.fstat(file.fileno()).st_size
        if is_cut:
            file.seek(-last_bytes, os.SEEK_END)
        stream: io.BufferedReader = io.BufferedReader(track(file) if track else file, _BUFFER)
        if is_cut:
            stream.readline()  # the rest of the line that was cut
        encoding = json.detect_encoding(stream.peek(4)[:4])
        if not encoding.startswith("utf-8"):  # as PowerShell redirects
            stream = io.BufferedReader(io.BytesIO(stream.read().decode(encoding, "replace").encode()))
        while piece := stream.readline(_LONG_LINE):
            yield piece.decode("utf-8", "surrogateescape")


def records_of(pieces: Iterable[str], on_damage: Callable[[], None] = lambda: None) -> Iterator[Row]:
    """A record may be padded, and two writers may have left theirs on one line."""
    rest = iter(pieces)
    for line in rest:
        if len(line) > _KEPT_OF_A_STRING and not line.endswith("\n"):
            line = _shortened(_with_plain_quotes(line, rest))
        end = 0
        while line[end : end + 1] != "\n" and (start := _NOT_PADDING.search(line, end)):
            try:
                record, end = _DECODER.raw_decode(line, start.start())
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                on_damage()
                break
            yield record


def _with_plain_quotes(piece: str, rest: Iterator[str]) -> Iterator[str]:
    """The pieces of one line, with escapes respelled so that every quotation mark opens or closes a string."""
    held = ""
    while piece:
        plain = (held + piece).replace("\\\\", r"\u005c").replace('\\"', r"\u0022")
        held = "\\" if plain.endswith("\\") else ""
        yield plain.removesuffix(held)
        piece = "" if piece.endswith("\n") else next(rest, "")


def _shortened(pieces: Iterator[str]) -> str:
    """A huge line is huge for its strings, such as pasted images. With those cut, it still says who spoke."""
    kept, part, in_string = io.StringIO(), "", False
    for piece in pieces:
        if kept.tell() < 2 * _LONG_LINE:
            first, *others = piece.split('"')
            part = (part + first)[: _KEPT_OF_A_STRING + 1]
            for other in others:
                kept.write((_cut(part) if in_string else part) + '"')
                part, in_string = other, not in_string
    return kept.getvalue() + part


def _cut(string: str) -> str:
    if len(string) <= _KEPT_OF_A_STRING:
        return string
    split_escape = string.rfind("\\", _KEPT_OF_A_STRING - _LONGEST_ESCAPE, _KEPT_OF_A_STRING)
    return string[: split_escape if split_escape > 0 else _KEPT_OF_A_STRING] + CUT
