"""Conversations as plain text: with labels such as `User:`, or as the client's /export writes them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from oncetold.clients.actions import Prompt, Stop, ToolCall
from oncetold.clients.speech import persons_text
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.core.ids import digest

SESSION_PREFIX = "pasted-"
_PERSON, _AGENT, _NOBODY = "person", "agent", "nobody"
_LONGEST_SPEECH = 20_000
_LABEL = re.compile(
    r"""(?:\#{1,6}\s+|[-*>]\s+|\d{1,4}[.)]\s+)? (?:\[[^]]{1,40}\]\s*)? (?P<bold>[*_]{1,3})? (?:[^\x00-\u2500]{1,3}\s)?
    (?:(?P<person>user|human|you|me)|(?P<agent>assistant|claude(?:\ code)?|agent|ai|chatgpt|model|bot)|system|tool)
    (?:\ said)? [*_]{0,3} (?:\s?[(\[][^)\]]{1,40}[)\]])? [*_]{0,3}
    (?:\s?(?P<colon>[:：])(?(bold)[*_]{0,3})|\s*$)""",
    re.IGNORECASE | re.VERBOSE,
)
_EXPORT_MARK = re.compile(r"(?P<person>[>❯](?=\s|$))|(?P<agent>[⏺●])|[⎿✻✽∴※╭╰─]")
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\ufeff")
_COMMAND = re.compile(r"/([\w:-]+)(?:\s|$)")
_CALL = re.compile(r"\w+\(")


@dataclass
class _Speech:
    speaker: str
    text: str = ""


def opens_a_speech(line: str) -> bool:
    text = _COLOUR.sub("", line).lstrip()
    return bool(_label(text) or text.startswith(("> ", ">\u00a0", "❯", "⏺", "●")))


def pasted_events(lines: Iterable[str], origin: str) -> Iterator[TranscriptEvent]:
    """A prompt's key follows from all that was said up to it, so the same text pasted again gives the same keys."""
    history = session = ""
    for speech in _speeches(lines):
        text = speech.text.strip().removesuffix("---").strip()
        history = digest(history, " ".join(text.split()))
        if speech.speaker == _AGENT and _CALL.match(text):
            yield TranscriptEvent(ToolCall(text.partition("\n")[0], {}, ()), "", session)
        elif speech.speaker == _AGENT:
            yield TranscriptEvent(Stop(text), "", session)
        elif speech.speaker == _PERSON and persons_text(text):
            session = session or SESSION_PREFIX + digest(origin or history)
            event = TranscriptEvent(Prompt(text), history, session)
            if command := _COMMAND.match(text):
                event.command = command[1]
            yield event


def _speeches(lines: Iterable[str]) -> Iterator[_Speech]:
    layout, speech = _Layout(), _Speech(_NOBODY)
    for line in (_COLOUR.sub("", line) for line in lines):
        was_labelled = layout.is_labelled
        opened = layout.opened_by(line)
        if opened:
            if layout.is_labelled == was_labelled:  # a `>` before the first label was a quotation
                yield speech
            speech = opened
        elif speech.speaker == _PERSON and speech.text.endswith("\n\n") and layout.is_unmarked_reply(line):
            yield speech
            speech = _Speech(_AGENT, line[:_LONGEST_SPEECH])
        elif len(speech.text) < _LONGEST_SPEECH:
            speech.text += line[:_LONGEST_SPEECH]
    yield speech


class _Layout:
    """The first marks decide the form, since `>` is a quotation among labels and `user:` is output in an export."""

    def __init__(self) -> None:
        self.is_labelled = self.is_export = self.in_fence = False
        self.margin: int | None = None

    def opened_by(self, line: str) -> _Speech | None:
        text = line.lstrip()
        if self.is_labelled and text.startswith(("```", "~~~")) and text.count("```") < 2:
            self.in_fence = not self.in_fence
        indent = len(line) - len(text)
        if self.in_fence or (self.margin is not None and indent > self.margin + 1 and not text.startswith("⎿")):
            return None
        match = self._mark(text)
        if not match:
            return None
        self.margin = indent if self.margin is None else self.margin
        speaker = _NOBODY
        if match["person"]:
            speaker = _PERSON
        elif match["agent"]:
            speaker = _AGENT
        return _Speech(speaker, text[match.end() :][:_LONGEST_SPEECH])

    def is_unmarked_reply(self, line: str) -> bool:
        """An export indents the further lines of a prompt."""
        return not self.is_labelled and bool(line[: (self.margin or 0) + 1].strip())

    def _mark(self, text: str) -> re.Match[str] | None:
        if not self.is_export and (label := _label(text)):
            self.is_labelled = True
            return label
        mark = None if self.is_labelled else _EXPORT_MARK.match(text)
        if mark and self.margin is None and not (mark["person"] or mark["agent"]):
            return None  # the banner
        self.is_export = self.is_export or bool(mark and mark["agent"])
        return mark


def _label(text: str) -> re.Match[str] | None:
    """Without a colon, a name counts only as a heading or in bold."""
    match = _LABEL.match(text)
    return match if match and (match["colon"] or match["bold"] or text.startswith("#")) else None
