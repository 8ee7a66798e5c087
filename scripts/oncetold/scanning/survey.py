"""One pass over past sessions: what the user said and what failed, and what came just before."""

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
from oncetold.core import dates, files
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, rows, string
from oncetold.core.text import decoded_in_any_encoding, has_stray_bytes, one_line, readable
from oncetold.scanning.signals import COMMENT, signal_id_of

TURN, REJECTION, TOOL_ERROR = "turn", "rejection", "tool error"
SIDE_REJECTION = "side rejection"  # of a subagent's call
ASIDE = "aside"  # typed into a dialog beside a yes, or beside a host's bare no
QUEUED = "queued"  # typed during a turn, with no record of whether the agent took it in
COMMAND = "command"  # a slash command

_KEPT_OF_A_CONTEXT = 1000  # more than masking looks at for a quote
_DOCUMENTS = (".md", ".mdx", ".txt", ".rst", ".adoc", ".tex")
_LINES_TO_DECIDE = 200
_MAX_WHOLE = 256 * 2**20  # bytes, of a file that cannot be read a line at a time
_PADDING = "\ufeff\0 \t\r\n"
_OPENS_AN_ARRAY = re.compile(r'\[\s*(?:[\[\]{"]|\Z)')  # which "[10:02] User:" does not
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


@dataclass
class Remark:
    """Something that a person wrote, or an error. Not yet masked."""

    kind: str
    text: str  # of a rejection, the feedback
    id: str  # of the signal that would be made of it; the same in every copy of the line
    session: str  # of a review comment, its pull request
    at: str
    context: str = ""  # what the agent had just done
    skill: str = ""  # the last one that the session opened
    document: str = ""  # the text file that the agent had just written or, failing that, read
    first_turn: bool = False
    after_denial: bool = False
    times: int = 1  # that an error happened in the session
    comment: github.Comment | None = None

    @property
    def is_outsiders(self) -> bool:
        return self.comment is not None and self.comment.is_outsiders


class Survey:
    """Reads transcripts, pasted conversations and GitHub's JSON, from `start` (a Unix time) on."""

    def __init__(self, start: float = 0) -> None:
        self.since = dates.stamp_of(start) if start else ""
        self.counts: Counter[str] = Counter()  # by kind
        self.files = self.damaged_lines = 0
        self.warnings: list[str] = []
        self.from_github: list[Row] | None = None  # if any file was GitHub's JSON
        self._seen: set[str] = set()

    def read(self, paths: list[str], track: Tracker | None = None, strict: bool = True) -> Iterator[Remark]:
        """Unless `strict`, a file that is gone or unreadable costs only a warning."""
        for path in paths:
            try:
                yield from self._new_remarks(path, track)
                self.files += 1
            except (OSError, Problem) as error:
                if strict:
                    raise
                self.warnings.append(explain(error))

    def review_comments(self) -> tuple[list[Remark], Counter[str]]:
        """Oldest first, and how many others were left out for each reason."""
        comments, left_out = github.comments_in(self.from_github or [])
        remarks = [
            Remark(COMMENT, one.text, signal_id_of(one.key), one.pull_request, one.at, document=one.path, comment=one)
            for one in sorted(comments, key=lambda one: one.at)
            if one.at >= self.since
        ]
        return remarks, left_out

    def _new_remarks(self, path: str, track: Tracker | None) -> Iterator[Remark]:
        """Leaves out the lines that a resumed session copied. Each pasted text is counted whole."""
        file_time = dates.stamp() if path == STANDARD_INPUT else dates.stamp_of(files.modified(path))
        for remark in _Conversation().remarks(self._events(path, track)):
            remark.at = remark.at or file_time
            is_new = remark.id not in self._seen
            self._seen.add(remark.id)
            if remark.at >= self.since and (is_new or remark.session.startswith(SESSION_PREFIX)):
                self.counts[remark.kind] += 1
                if is_new:
                    yield remark

    def _events(self, path: str, track: Tracker | None) -> Iterable[TranscriptEvent]:
        """A transcript is read a line at a time, and anything else whole."""
        lines = text_of(path, track)
        opening, is_a_transcript = _opening(lines, path)
        if is_a_transcript:
            return events_of(records_of(chain(opening, lines), self._note_damage), path)
        name = "the input" if path == STANDARD_INPUT else one_line(path, 200)
        text = _whole(chain(opening, lines), name)
        items = _json_items(text, name)
        if items is None:
            if '"pull_request_url":' in text and not any(map(opens_a_speech, opening)):
                cure = "give only what `gh api` prints, without -i"
                raise Problem(f"{name} has other text before GitHub's JSON; {cure}")
            return self._pasted(text, name, "" if path == STANDARD_INPUT else os.path.abspath(path))
        if github.is_from_github(items):
            self.from_github = [*(self.from_github or []), *github.comment_rows(items, name)]
            return []
        if any(record.get("type") in ("user", "assistant") for record in rows(items)):
            return events_of(rows(items), path)
        kind = "a JSON array" if text.lstrip(_PADDING).startswith("[") else "JSON"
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


def _opening(lines: Iterator[str], path: str) -> tuple[list[str], bool]:
    """The lines read to tell whether this is a transcript, and the answer. Some may be damaged."""
    opening = []
    for line in islice(lines, _LINES_TO_DECIDE):
        opening.append(line)
        start = line[:100].lstrip(_PADDING)
        if start.startswith("{") and '"type"' in line:
            return opening, not github.is_from_github([next(records_of([line]), None)])
        is_an_empty_array = "]" in line and '"' not in line
        is_an_array = len(opening) == 1 and _OPENS_AN_ARRAY.match(start) and not is_an_empty_array
        if is_an_array or opens_a_speech(line):
            return opening, False
    return opening, path.endswith(".jsonl")


def _whole(lines: Iterable[str], name: str) -> str:
    data = bytearray()
    for line in lines:
        data += line.encode("utf-8", "surrogateescape")
        if len(data) > _MAX_WHOLE:
            raise Problem(f"{name} is over the limit of {_MAX_WHOLE // 2**20} MB for a file that is no transcript")
    return decoded_in_any_encoding(bytes(data))


def _json_items(text: str, name: str) -> list[object] | None:
    """The items of each page, as `gh api --paginate` prints them. None if the text is no JSON."""
    opening = text[:1000].lstrip(_PADDING)
    if not opening.startswith(("[", "{")):
        return None
    decoder, end = json.JSONDecoder(strict=False), 0
    items: list[object] = []
    while start := _NOT_SPACE.search(text, end):
        try:
            page, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            is_text = opening.startswith("[") and not _OPENS_AN_ARRAY.match(opening)
            if is_text or any(map(opens_a_speech, text.splitlines()[:_LINES_TO_DECIDE])):
                return None
            github.comment_rows(items, name)  # gh's own message may follow an error
            line = getattr(error, "lineno", 1)
            raise Problem(f"{name} has JSON that is cut short or damaged, at line {line}; get it again") from None
        for item in _as_list(page):
            items += _as_list(item)  # `--slurp` puts the pages in one more array
    return items


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


class _Conversation:
    """Follows the events of one file, to know what each remark came after."""

    def __init__(self) -> None:
        self._position = 0
        self._context = self._skill = ""
        self._is_fresh = True
        self._start_a_turn()

    def _start_a_turn(self) -> None:
        self._has_called = self._was_denied = False
        self._command = self._written = self._read = ""

    def remarks(self, events: Iterable[TranscriptEvent]) -> Iterator[Remark]:
        for event in events:
            self._is_fresh |= event.opens
            if isinstance(event.action, Prompt):
                yield self._prompt(event, persons_text(event.action.text))
                continue
            if not event.by_a_subagent:
                self._follow_the_agent(event.action)
            if isinstance(event.action, ToolCall):
                for index, (kind, text) in enumerate(self._said_of_a_call(event)):
                    key = event.result_key and f"{event.result_key} {index}"
                    yield self._remark(kind, text, event, key, _described(event.action))

    def _prompt(self, event: TranscriptEvent, text: str) -> Remark:
        remark = self._remark(TURN, text, event, event.key, self._context)
        if event.command:
            remark.kind = COMMAND
            remark.skill = self._command = event.command[:200]
        elif event.may_be_withdrawn:
            remark.kind = QUEUED
        else:
            remark.first_turn = self._is_fresh and not event.session.startswith(SESSION_PREFIX)
            remark.after_denial = self._was_denied
            self._is_fresh = False
            self._start_a_turn()
        return remark

    def _follow_the_agent(self, action: ToolCall | Stop) -> None:
        self._skill = self._command or self._skill  # not a command that got no reply, such as /model
        self._command = ""
        self._is_fresh = False
        if isinstance(action, Stop):
            if not self._has_called:  # a call says more of what the agent did than its closing words
                self._context = f"said: {action.message[:_KEPT_OF_A_CONTEXT]}"
            return
        self._context = _described(action)
        self._has_called = True
        path = string(action.given.get("file_path"))[:1000]
        if action.tool == "Skill":
            self._skill = string(action.given.get("skill"))[:200]
        elif path.endswith(_DOCUMENTS) and action.tool == "Read":
            self._read = path
        elif path.endswith(_DOCUMENTS):
            self._written = path

    def _said_of_a_call(self, event: TranscriptEvent) -> Iterator[tuple[str, str]]:
        """The kind and the text of each remark."""
        if event.by_a_subagent:
            if event.was_refused:
                yield SIDE_REJECTION, event.remark
        elif event.was_refused:
            self._was_denied |= not event.remark
            yield REJECTION, event.remark
        else:
            if event.error is not None:
                yield TOOL_ERROR, "" if event.was_stopped else event.error
            if event.remark:
                yield ASIDE, event.remark

    def _remark(self, kind: str, text: str, event: TranscriptEvent, key: str, context: str) -> Remark:
        session = event.session[:100]
        if has_stray_bytes(text):
            text = readable(text)
        name = signal_id_of(key[:1200] or digest(session, str(self._position), text[:200]))
        self._position += 1
        document = self._written or self._read
        return Remark(kind, text, name, one_line(session), event.at, context, self._skill, document)


def _described(call: ToolCall) -> str:
    return described(call.tool, call.given)[:_KEPT_OF_A_CONTEXT].rstrip()
