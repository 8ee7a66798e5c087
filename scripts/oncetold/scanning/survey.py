"""One pass over past sessions: what the user said and what failed, each with what the agent had just done."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from oncetold.clients import github
from oncetold.clients.actions import Prompt, Stop, ToolCall, described
from oncetold.clients.speech import persons_text
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.clients.transcripts.pasted import SESSION_PREFIX, opens_a_speech, pasted_events
from oncetold.clients.transcripts.reading import STANDARD_INPUT, Tracker, events_of, records_of, text_of
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, string
from oncetold.core.text import decoded_in_any_encoding, has_stray_bytes, one_line, readable
from oncetold.scanning.sources import modified

TURN, REJECTION, TOOL_ERROR = "turn", "rejection", "tool error"
SIDE_REJECTION = "side rejection"  # of a subagent's call
ASIDE = "aside"  # typed into a dialog beside a yes, or beside a host's bare no: a person's words, but no turn
QUEUED = "queued"  # typed during a turn, with no record of whether the agent took it in
COMMAND = "command"  # a slash command

_KEPT_OF_A_CONTEXT = 1000  # more than masking looks at for a quote
_LONGEST_KEY = 1200
_DOCUMENTS = (".md", ".mdx", ".txt", ".rst", ".adoc", ".tex")
_LINES_TO_DECIDE = 200
_MAX_WHOLE = 256 * 2**20  # characters, of a file that cannot be read a line at a time
_PADDING = "\ufeff\0 \t\r\n"
_OPENS_AN_ARRAY = re.compile(r'\[\s*(?:[\[\]{"]|\Z)')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


@dataclass
class Remark:
    """Not yet masked."""

    kind: str
    text: str  # of a rejection, the feedback
    key: str  # the same in every copy of the line
    session: str
    at: str
    context: str = ""  # what the agent had just done
    first_turn: bool = False
    after_denial: bool = False
    skill: str = ""  # the last one that the session opened
    document: str = ""  # the text file that the agent had just written or, failing that, read
    times: int = 1  # that an error happened in the session


class Survey:
    def __init__(self, since: str, compressed_files: int = 0) -> None:
        self.since = since
        self.compressed_files = compressed_files  # which cannot be read
        self.counts: Counter[str] = Counter()
        self.files = self.damaged_lines = 0
        self.warnings: list[str] = []
        self.review_comments: list[Row] | None = None  # if any file was GitHub's JSON
        self._seen: set[int] = set()

    def read(self, path: str, track: Tracker | None = None) -> Iterator[Remark]:
        """A line that another session has copied comes once."""
        file_time = dates.stamp() if path == STANDARD_INPUT else dates.stamp_of(modified(path))
        for position, remark in enumerate(_Conversation().remarks(self._events(path, track))):
            remark.at = remark.at or file_time
            remark.key = remark.key[:_LONGEST_KEY] or digest(remark.session, str(position), remark.text[:200])
            is_a_copy = hash(remark.key) in self._seen and not remark.session.startswith(SESSION_PREFIX)
            self._seen.add(hash(remark.key))
            if remark.at >= self.since and not is_a_copy:
                self.counts[remark.kind] += 1
                yield remark
        self.files += 1

    def _events(self, path: str, track: Tracker | None) -> Iterable[TranscriptEvent]:
        pieces = text_of(path, track)
        opening, is_a_transcript = _opening(pieces, path)
        if is_a_transcript:
            return events_of(records_of(chain(opening, pieces), self._note_damage), path)
        name = "the input" if path == STANDARD_INPUT else one_line(path, 200)
        text = _whole(chain(opening, pieces), name)
        values = _json_values(text, name)
        if values is None and '"pull_request_url":' in text and not any(map(opens_a_speech, opening)):
            raise Problem(f"{name} has other text before GitHub's JSON; give only what `gh api` prints, without -i")
        if values is None:
            return self._pasted(text, name, "" if path == STANDARD_INPUT else os.path.abspath(path))
        items = list(_flattened(values))
        if github.wrote(items):
            self.review_comments = [*(self.review_comments or []), *github.checked(items, name)]
            return ()
        if any(isinstance(item, dict) and item.get("type") in ("user", "assistant") for item in items):
            return events_of([item for item in items if isinstance(item, dict)], path)
        kind = "a JSON array" if isinstance(values[0], list) else "JSON"
        raise Problem(f"{name} is {kind}, but neither a transcript nor GitHub's review comments; name one of those")

    def _pasted(self, text: str, name: str, origin: str) -> list[TranscriptEvent]:
        events = list(pasted_events(text.splitlines(True), origin))
        if not text.strip():
            self.warnings.append(f"found no turns in {name}, which is empty; if `gh` wrote it, see `gh auth status`")
        elif not any(isinstance(event.action, Prompt) for event in events):
            self.warnings.append(f"found no turns in {name}; start each with `User:` or `Claude:`")
        return events

    def _note_damage(self) -> None:
        self.damaged_lines += 1


def _opening(pieces: Iterator[str], path: str) -> tuple[list[str], bool]:
    """The lines that it took to tell whether this is a client's transcript. The first may be damaged, or a title."""
    opening = []
    for line in islice(pieces, _LINES_TO_DECIDE):
        opening.append(line)
        start = line[:100].lstrip(_PADDING)
        if start.startswith("{") and '"type"' in line:
            return opening, not github.wrote([next(records_of([line]), None)])
        is_an_empty_array = "]" in line and '"' not in line
        if opens_a_speech(line) or (len(opening) == 1 and _OPENS_AN_ARRAY.match(start) and not is_an_empty_array):
            return opening, False
    return opening, path.endswith(".jsonl")


def _whole(pieces: Iterable[str], name: str) -> str:
    parts, length = [], 0
    for piece in pieces:
        parts.append(piece.encode("utf-8", "surrogateescape"))
        length += len(piece)
        if length > _MAX_WHOLE:
            raise Problem(f"{name} is over the limit of {_MAX_WHOLE // 2**20} MB for a file that is no transcript")
    return decoded_in_any_encoding(b"".join(parts))


def _json_values(text: str, name: str) -> list[object] | None:
    """One after another, as `gh api --paginate` prints pages. None if the text is no JSON."""
    opening = text[:1000].lstrip(_PADDING)
    if not opening.startswith(("[", "{")):
        return None
    decoder, end = json.JSONDecoder(strict=False), 0
    values: list[object] = []
    while start := _NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            is_text = opening.startswith("[") and not _OPENS_AN_ARRAY.match(opening)  # such as "[10:02] User:"
            if is_text or any(map(opens_a_speech, text.splitlines()[:_LINES_TO_DECIDE])):
                return None
            github.checked(list(_flattened(values)), name)  # gh's own message may follow an error
            line = getattr(error, "lineno", 1)
            raise Problem(f"{name} has JSON that is cut short or damaged, at line {line}; get it again") from None
        values.append(value)
    return values


def _flattened(values: list[object]) -> Iterator[object]:
    """`--slurp` puts the pages in one more array."""
    for value in values:
        for item in value if isinstance(value, list) else [value]:
            yield from item if isinstance(item, list) else [item]


class _Conversation:
    """Follows the events of one file."""

    def __init__(self) -> None:
        self._context = ""
        self._has_called = False  # in this turn. A call says more of what the agent did than its closing words do
        self._is_fresh = True
        self._was_denied = False
        self._command = self._skill = self._written = self._read = ""

    def remarks(self, events: Iterable[TranscriptEvent]) -> Iterator[Remark]:
        for event in events:
            self._is_fresh = self._is_fresh or event.opens
            if isinstance(event.action, Prompt):
                yield self._prompt(event, persons_text(event.action.text))
                continue
            if not event.by_a_subagent:
                self._follow_the_agent(event.action)
            if isinstance(event.action, ToolCall):
                for index, (kind, text) in enumerate(self._about_a_call(event)):
                    key = event.result_key and f"{event.result_key} {index}"
                    yield self._remark(kind, text, event, key, _described(event.action))

    def _prompt(self, event: TranscriptEvent, text: str) -> Remark:
        remark = self._remark(TURN, text, event, event.key, self._context)
        if event.command:
            remark.kind = COMMAND
            remark.skill = self._command = event.command
        elif event.may_be_withdrawn:
            remark.kind = QUEUED
        else:
            remark.first_turn = self._is_fresh and not event.session.startswith(SESSION_PREFIX)
            remark.after_denial = self._was_denied
            self._is_fresh = self._was_denied = self._has_called = False
            self._command = self._written = self._read = ""
        return remark

    def _follow_the_agent(self, action: ToolCall | Stop) -> None:
        self._skill = self._command or self._skill  # one of the client's own, such as /model, gets no reply
        self._command = ""
        self._is_fresh = False
        if isinstance(action, Stop):
            if not self._has_called:
                self._context = f"said: {action.message[:_KEPT_OF_A_CONTEXT]}"
            return
        self._context = _described(action)
        self._has_called = True
        path = string(action.given.get("file_path"))
        if action.tool == "Skill":
            self._skill = string(action.given.get("skill"))
        elif path.endswith(_DOCUMENTS) and action.tool == "Read":
            self._read = path
        elif path.endswith(_DOCUMENTS):
            self._written = path

    def _about_a_call(self, event: TranscriptEvent) -> Iterator[tuple[str, str]]:
        if event.by_a_subagent:
            if event.was_refused:
                yield SIDE_REJECTION, event.remark
        elif event.was_refused:
            self._was_denied = self._was_denied or not event.remark
            yield REJECTION, event.remark
        else:
            if event.error is not None:
                yield TOOL_ERROR, "" if event.was_stopped else event.error
            if event.remark:
                yield ASIDE, event.remark

    def _remark(self, kind: str, text: str, event: TranscriptEvent, key: str, context: str) -> Remark:
        document = self._written or self._read
        if has_stray_bytes(text):
            text = readable(text)
        return Remark(kind, text, key, event.session[:100], event.at, context, skill=self._skill, document=document)


def _described(call: ToolCall) -> str:
    return described(call.tool, call.given)[:_KEPT_OF_A_CONTEXT].rstrip()
