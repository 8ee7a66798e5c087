"""One pass over past sessions, for what may be worth a lesson."""

from __future__ import annotations

import heapq
import io
import os
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from hashlib import blake2b
from typing import Protocol

from oncetold.clients.actions import failure_shape
from oncetold.clients.speech import own_words
from oncetold.clients.transcripts.events import ASIDE, REFUSED, TOOL_ERROR, TURN, Moment, stamp_of
from oncetold.clients.transcripts.reading import Tracker, moments_of, translated
from oncetold.core import dates, files
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import Project
from oncetold.core.text import read_text, readable
from oncetold.scanning.cues import cue_text
from oncetold.scanning.detector import detect
from oncetold.scanning.sources import STANDARD_INPUT, memory_folders, modified

READ_IN_FULL = 1000  # different prompts; after these, one that differs from another in no cue word shares its label
_REMEMBERED = 40_000
_NUMBER = re.compile(r"[0-9]+")
_WORD = re.compile(r"[a-z]+")

MAX_FINDINGS, MAX_IN_THE_SAME_WORDS = 2000, 200
KEPT_OF_A_TEXT = 1200  # more than masking looks at for a quote
_MAX_FAILURES = 4000
# The client's own refusals, which teach nothing about the project.
_ROUTINE = (
    REFUSED,
    "<tool_use_error>",
    "[Request interrupted",
    "Claude requested permissions",
    "This command requires",
)

_MAX_NOTE_BYTES = 256 * 1024
_IS_FEEDBACK = re.compile(r"""(?:^[ \t]*|[{,] *)["']?type["']?: *["']?feedback\b""", re.MULTILINE | re.IGNORECASE)
_DESCRIPTION = re.compile(r"^description: *(.*)", re.MULTILINE)

_BUFFER = 2**18


class Labeller:
    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.passed_over = 0
        self._cues, self._read = cues, 0
        self._own_phrases = " ".join(phrase.lower() for phrases in cues.values() for phrase in phrases)
        self._cue_words = frozenset(_WORD.findall(f"{cue_text()} {self._own_phrases}"))
        self._by_wording: dict[int, str] = {}
        self._by_outline: dict[int, str] = {}

    def label(self, words: str, first_turn: bool, after_denial: bool) -> str:
        """Prompts that differ only in their numbers are read once, unless the user's own cues might tell them apart."""
        plain = words if self._own_phrases else _NUMBER.sub("0", words)
        wording = hash((plain, first_turn, after_denial))
        if wording in self._by_wording:
            return self._by_wording[wording]
        outline = hash((_WORD.sub(self._cue_word, plain), first_turn, after_denial))
        if self._read >= READ_IN_FULL and outline in self._by_outline:
            self.passed_over += 1
            return self._by_outline[outline]
        if len(self._by_wording) >= _REMEMBERED:
            self._by_wording.clear()
            self._by_outline.clear()
        self._read += 1
        label = detect(words, first_turn, after_denial, self._cues)
        self._by_wording[wording] = self._by_outline[outline] = label
        return label

    def _cue_word(self, word: re.Match[str]) -> str:
        """A word that no cue file holds becomes a blank. The end of a capitalised word stays, as it may be one."""
        is_a_tail = word.string[word.start() - 1 : word.start()].isalpha()
        if is_a_tail or word[0] in self._cue_words:
            return word[0]
        return "_"


class Seen:
    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)

    def is_new(self, key: str) -> bool:
        """True the first time only."""
        fingerprint = blake2b(key.encode("utf-8", "surrogatepass"), digest_size=10).digest()
        bucket, rest = self._buckets[fingerprint[:2]], fingerprint[2:]
        if rest in bucket:
            return False
        bucket += rest
        return True


@dataclass
class Finding:
    """Not yet masked."""

    kind: str
    text: str
    key: str
    session: str
    at: str
    action: str = ""
    times: int = 1


class Findings:
    def __init__(self, cues: dict[str, list[str]]) -> None:
        self.left_out = 0
        self.labeller = Labeller(cues)
        self._said: list[Finding] = []
        self._wordings: Counter[str] = Counter()
        self._failures: dict[tuple[int, str], Finding] = {}

    def consider(self, moment: Moment, at: str) -> None:
        if moment.kind == TOOL_ERROR:
            self._note_failure(moment, at)
        elif moment.kind in (TURN, ASIDE):
            self._note_words(moment, at)
        elif moment.text:
            self._keep("denial", moment.text[:KEPT_OF_A_TEXT], moment, at)

    def all(self) -> list[Finding]:
        """An error is a finding once in each session, and only if it happened more than once in all."""
        self._said += self._repeated_failures()
        self._failures.clear()
        self._trim()
        return sorted(self._said, key=lambda finding: finding.at)

    def _note_words(self, moment: Moment, at: str) -> None:
        words, is_aside = own_words(moment.text), moment.kind == ASIDE
        label = self.labeller.label(words, moment.first_turn, moment.after_denial or is_aside) if words else "none"
        if label != "none" and not (is_aside and label == "approval"):
            self._keep("denial" if is_aside else label, words[:KEPT_OF_A_TEXT], moment, at)

    def _keep(self, kind: str, text: str, moment: Moment, at: str) -> None:
        if self._wordings[text] >= MAX_IN_THE_SAME_WORDS:
            self.left_out += 1
            return
        self._wordings[text] += 1
        self._said.append(_finding(kind, text, moment, at))
        if len(self._said) >= 2 * MAX_FINDINGS:
            self._trim()

    def _trim(self) -> None:
        self.left_out += max(0, len(self._said) - MAX_FINDINGS)
        self._said = heapq.nlargest(MAX_FINDINGS, self._said, key=lambda found: (found.kind != "approval", found.at))
        self._wordings = Counter(finding.text for finding in self._said)

    def _note_failure(self, moment: Moment, at: str) -> None:
        if not moment.text or moment.text.startswith(_ROUTINE) or _is_our_own_stop(moment.text):
            return
        key = (_shape(moment), moment.session)
        if (failure := self._failures.get(key)) is None:
            self._make_room_for_failures()
            self._failures[key] = _finding("error", moment.text.strip()[:KEPT_OF_A_TEXT], moment, at)
            return
        failure.times += 1
        if failure.times == 2:  # the one that the hook quotes
            failure.text, failure.at = moment.text.strip()[:KEPT_OF_A_TEXT], at

    def _repeated_failures(self) -> list[Finding]:
        totals = self._totals()
        return [failure for (shape, _), failure in self._failures.items() if totals[shape] > 1]

    def _totals(self) -> Counter[int]:
        totals: Counter[int] = Counter()
        for (shape, _), failure in self._failures.items():
            totals[shape] += failure.times
        return totals

    def _make_room_for_failures(self) -> None:
        if len(self._failures) >= _MAX_FAILURES:
            totals = self._totals()
            ranked = sorted(self._failures.items(), key=lambda item: (totals[item[0][0]] > 1, item[1].at))
            self._failures = dict(ranked[_MAX_FAILURES // 2 :])


def _is_our_own_stop(error: str) -> bool:
    """The client may put the hook's name before its words."""
    return "Stopped by oncetold" in error.lstrip().partition("\n")[0]


def _finding(kind: str, text: str, moment: Moment, at: str) -> Finding:
    return Finding(kind, text, moment.key[:KEPT_OF_A_TEXT], moment.session[:100], at, moment.action)


def _shape(failure: Moment) -> int:
    """The same for the same tool and the same message, its numbers aside. Without a message, for the same call."""
    shape = failure_shape(failure.text)
    return hash((failure.action.partition(" ")[0], shape) if shape else failure.action)


def feedback_notes(project: Project) -> list[Finding]:
    paths = [os.path.join(folder, name) for folder in memory_folders(project) for name in files.names_in(folder)]
    notes = [(path, _feedback_in(path)) for path in paths if path.endswith(".md")]
    return [_finding_in_note(path, text[:KEPT_OF_A_TEXT]) for path, text in notes if text]


def _finding_in_note(path: str, text: str) -> Finding:
    name = os.path.basename(path)
    return Finding("memory", text, f"{name} {text}", "memory", stamp_of(modified(path)), f"saved the note {name}")


def _feedback_in(path: str) -> str:
    try:
        text = readable(read_text(path, _MAX_NOTE_BYTES) or "").lstrip()
    except (Problem, OSError):
        return ""
    body_start = front_matter_end(text)
    front, body = text[:body_start], text[body_start:].strip()
    if not _IS_FEEDBACK.search(_DESCRIPTION.sub("", front)):
        return ""
    description = _DESCRIPTION.search(front)
    if description and not body:
        return description[1].strip("\"' ")
    return body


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
        file_time = dates.stamp() if is_input else stamp_of(modified(path))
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
