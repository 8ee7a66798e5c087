"""What a transcript shows of a past session, whichever client wrote it."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone

from oncetold.clients.actions import Outcome, Prompt, Stop, ToolCall
from oncetold.clients.claude import refusal
from oncetold.core.jsondata import Row, string
from oncetold.core.text import WESTERN, TextFile, decoded, has_stray_bytes, likely_code_pages

TURN, REJECTION, TOOL_ERROR = "turn", "rejection", "tool error"
ASIDE = "aside"  # typed into a dialog beside a yes, or beside a host's bare no: a person's words, but no turn
SIDE_REJECTION = "side rejection"  # of a subagent's call
REFUSED = "refused by the user"  # the text of a tool error whose words are reported as an aside
KEPT_OF_AN_ACTION = 1000  # more than masking looks at for a quote

_CLIENT_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z", re.ASCII)
_MILLISECONDS_FROM = 1e11

CUT = "\0"  # ends a string that was shortened
_LONG_LINE = 2**21
_KEPT_OF_A_STRING = 2**18
_LONGEST_ESCAPE = len(r"\u0000")
_SAMPLE = 2**16
_scan = json.JSONDecoder(strict=False).scan_once  # type: ignore[attr-defined]

PATCH_TOOL = "apply_patch"


class TranscriptEvent:
    """A prompt, the end of a turn, or a tool call together with what came of it."""

    opens = False  # it is the first of a session, so nothing that came before it in the file bears on it
    branch: str | None = None  # as the client recorded it
    by_a_subagent = False
    outcome: Outcome | None = None  # None if the call never ran: it was refused or invalid, or the transcript ends
    was_stopped = False  # by one of oncetold's checks

    def __init__(self, action: ToolCall | Prompt | Stop, key: str, session: str, time: object, folder: str) -> None:
        self.action = action
        self.key = key  # the same in every copy of it; empty if it has no identity
        self.session = session
        self.time = time  # as the line has it
        self.folder = folder  # where the agent was
        self.originals: dict[str, str] = {}  # by path, what a file held before the call
        self.existed: dict[str, bool] = {}  # by path, whether a file was there before the call
        self.answers: dict[str, str] = {}  # by question, what the user chose in a dialog
        self.checkouts: list[str] = []  # worktrees of the project that the client has entered


@dataclass
class Moment:
    kind: str
    text: str  # of a rejection, the feedback
    key: str  # the same in every copy of the line; empty if the line has no identity
    session: str
    time: object  # as the line has it
    action: str  # what the agent had just done
    first_turn: bool = False
    after_denial: bool = False
    is_pasted: bool = False
    skill: str = ""  # the last one that the session opened
    document: str = ""  # the text file that the agent had just written or, failing that, read


def content_of(record: Row) -> object:
    message = record.get("message")
    return message.get("content") if type(message) is dict else message


def blocks(content: object, kind: str) -> list[Row]:
    if type(content) is not list:
        return []
    return [block for block in content if type(block) is dict and block.get("type") == kind]


def text_of(content: object) -> str:
    if type(content) is not list:
        return string(content)
    texts = [block.get("text") if type(block) is dict and block.get("type") == "text" else block for block in content]
    return "\n".join([text for text in texts if type(text) is str])


def stamp_of(value: object) -> str:
    """In the form of `clock.stamp`, from ISO text or a count since 1970. Empty if it is neither."""
    if type(value) is str and _CLIENT_TIME.fullmatch(value):
        return value[:19] + "Z"
    try:
        if isinstance(value, (int, float)):
            moment = datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_FROM else value, timezone.utc)
        else:
            moment = datetime.fromisoformat(re.sub(r"\.\d+", "", string(value)).replace("Z", "+00:00"))
        in_utc = moment.astimezone(timezone.utc) if moment.tzinfo else moment
    except (ValueError, OverflowError, OSError):
        return ""
    return in_utc.isoformat()[:19] + "Z"


def lines_of(stream: io.BufferedReader) -> Iterator[str]:
    """Takes UTF-8, UTF-16 or an older code page, with any line ends, and closes the stream when it is done."""
    stream = io.BufferedReader(stream, _SAMPLE)
    opening = stream.peek(_SAMPLE)
    encoding, errors = TextFile(opening[:4]).encoding, "replace"
    if not encoding.startswith("utf-16"):
        encoding, errors = "utf-8", "surrogateescape"
    code_pages: list[str] = []
    with io.TextIOWrapper(stream, encoding, errors) as text:
        read = text.readline
        while line := read(_LONG_LINE):
            if len(line) >= _LONG_LINE:
                line = _shortened(_pieces(line, read))
            if has_stray_bytes(line):
                data = line.encode(encoding, errors)
                code_pages = code_pages or likely_code_pages(opening.rpartition(b"\n")[0] + b"\n" + data) or [WESTERN]
                line = decoded(data, code_pages[0], "replace")
            yield line


def skimmed_lines_of(stream: io.BufferedReader, skim: Callable[[bytes], bytes]) -> Iterator[str]:
    """As `lines_of`. In a file as a client writes it, `skim` may shorten or drop a line before it is decoded."""
    opening = stream.peek(_SAMPLE)
    if not opening.startswith(b'{"') or b"}\r{" in opening:
        yield from lines_of(stream)
        return
    while data := stream.readline(_LONG_LINE):
        if len(data) == _LONG_LINE:
            first = data.decode(errors="replace")
            yield _shortened(_pieces(first, lambda size: stream.readline(size).decode(errors="replace")))
        elif data := skim(data):
            try:
                yield data.decode()
            except UnicodeDecodeError:
                yield from lines_of(io.BufferedReader(io.BytesIO(data)))


def records_of(lines: Iterable[str], on_damage: Callable[[], None] = lambda: None) -> Iterator[Row]:
    for line in lines:
        try:
            record, end = _scan(line, 0)
        except (StopIteration, ValueError, RecursionError):
            record, end = None, 0
        if type(record) is dict and len(line) - end < 2:
            yield record
        else:
            yield from _salvaged(line, on_damage)


def _salvaged(line: str, on_damage: Callable[[], None]) -> Iterator[Row]:
    """Records that are padded, or that two writers left on one line."""
    padding, position = "\ufeff\0 \t\r\n", 0
    line = line.strip(padding)
    while position < len(line):
        try:
            record, position = _scan(line, position)
        except (StopIteration, ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            on_damage()
            return
        yield record
        while position < len(line) and line[position] in padding:
            position += 1


def _pieces(piece: str, read: Callable[[int], str]) -> Iterator[str]:
    """The rest of a line, with escapes respelled so that every quotation mark opens or closes a string."""
    held = ""
    while piece:
        plain = (held + piece).replace("\\\\", r"\u005c").replace('\\"', r"\u0022")
        held = "\\" if plain.endswith("\\") else ""
        yield plain.removesuffix(held)
        piece = "" if piece.endswith("\n") else read(_LONG_LINE)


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


class Translator:
    """A subclass says which of these records each of its client's comes to."""

    def __init__(self) -> None:
        self.session = ""
        self.folder = ""
        self.branch = ""
        self.time: object = None
        self.is_a_subagent = False

    def translate(self, record: Row) -> list[Row]:
        raise NotImplementedError

    def typed(self, key: str, text: str) -> Row:
        return self.record("user", key, text)

    def sent_back(self) -> Row:
        return {**self.record("user", "", "Stop hook feedback:"), "isMeta": True}

    def said(self, key: str, text: str) -> Row:
        return self.record("assistant", key, text)

    def called(self, call_id: str, tool: str, given: Row) -> Row:
        return self.record("assistant", "", [{"type": "tool_use", "id": call_id, "name": tool, "input": given}])

    def result(self, call_id: str, text: str, is_error: bool = False) -> Row:
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
        return self.record("user", call_id, [block])

    def refused(self, call_id: str, feedback: str = "") -> Row:
        return self.result(call_id, refusal(feedback), is_error=True)

    def blocked(self, call_id: str, reason: str) -> Row:
        """By a hook, or for want of a permission."""
        return self.result(call_id, f"PreToolUse: {reason}", is_error=True)

    def record(self, kind: str, key: str = "", content: object = "") -> Row:
        where = {"sessionId": self.session, "cwd": self.folder, "gitBranch": self.branch}
        what = {"type": kind, "uuid": key, "message": {"content": content}}
        return {**what, **where, "timestamp": self.time, "isSidechain": self.is_a_subagent}
