"""Chooses the prompts that the agent reads, and fills pages with them. It judges nothing."""

from __future__ import annotations

import heapq
import os
import re
from base64 import b32encode
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b

from oncetold.clients.speech import own_words
from oncetold.clients.transcripts.events import TOOL_ERROR, Moment
from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core.project import Project
from oncetold.core.text import counted, one_line, readable
from oncetold.core.words import same_topic, terms
from oncetold.masking.levels import short_quote
from oncetold.scanning.intake import signal_id_of, twins_of
from oncetold.scanning.signals import EXPIRED, KIND, REJECTED, Signal, new_signal

MAX_FOLLOW_UPS = 5000
_KEPT_OF_A_TEXT = 2000
_LONGEST_GO_AHEAD = 60
_WORD = re.compile(r"\w+")
_GO_AHEAD = frozenset(
    """a b c d s y yes yeah yea yep yup ok okay sure go ahead on continue proceed please do it that this thanks thank
    you let lets looks sounds good great perfect lgtm approved option and now resume""".split()  # noqa: SIM905
)

_REFERENCE_LENGTH = 5

PAGE_LENGTH = 20_000
FRAME_LENGTH = 700  # of which this much is for the lines above and below the prompts
_HEAD, _TAIL = 110, 85  # people often put what they want last
_MASKED_IN_FULL = 1000
_NAME_LENGTH = 60
_UUID_LENGTH = 36


@dataclass
class FollowUp:
    """Not yet masked."""

    id: str  # of the signal that a scan would make of it
    text: str
    session: str
    at: str
    skill: str
    document: str

    @property
    def wording(self) -> str:
        """The same for prompts that differ in nothing but case, spacing and punctuation."""
        return " ".join(_WORD.findall(self.text.casefold())) or self.text


class FollowUps:
    def __init__(self) -> None:
        self.left_out = 0
        self._found: dict[str, FollowUp] = {}

    def consider(self, moment: Moment, at: str) -> None:
        if moment.kind == TOOL_ERROR or moment.first_turn:
            return
        text = own_words(moment.text)[:_KEPT_OF_A_TEXT]
        if _is_a_go_ahead(text):
            return
        session = one_line(moment.session[:100])
        follow_up = FollowUp(signal_id_of(moment.key), text, session, at, moment.skill[:200], moment.document[:1000])
        self._found.setdefault(follow_up.id, follow_up)
        if len(self._found) >= 2 * MAX_FOLLOW_UPS:
            self._trim()

    def all(self) -> list[FollowUp]:
        """The newest that fit the limit, oldest first."""
        self._trim()
        return sorted(self._found.values(), key=lambda follow_up: follow_up.at)

    def _trim(self) -> None:
        if len(self._found) > MAX_FOLLOW_UPS:
            self.left_out += len(self._found) - MAX_FOLLOW_UPS
            newest = heapq.nlargest(MAX_FOLLOW_UPS, self._found.values(), key=lambda follow_up: follow_up.at)
            self._found = {follow_up.id: follow_up for follow_up in newest}


def _is_a_go_ahead(text: str) -> bool:
    if len(text) > _LONGEST_GO_AHEAD:
        return False
    return all(word in _GO_AHEAD or word.isdigit() for word in _WORD.findall(text.casefold()))


@dataclass
class Saying:
    """One line of the digest: a prompt, and the other times that it was said in the same words."""

    said: list[FollowUp] = field(default_factory=list)  # oldest first
    reference: str = ""

    @property
    def newest(self) -> FollowUp:
        return self.said[-1]

    @property
    def sessions(self) -> int:
        return len({follow_up.session for follow_up in self.said})


def undecided(follow_ups: list[FollowUp], known: list[Signal], names: list[str]) -> dict[str, str]:
    """The prompts that are still open, by id. The value is the id under which the signal log has it, or would.

    What was dismissed stays out when it is said again, and what was declined stays out even when it is reworded.
    """
    if not known:
        return {follow_up.id: follow_up.id for follow_up in follow_ups}
    decided = [signal for signal in known if signal.outcome not in (None, EXPIRED)]
    ruled_out = {signal.quote.casefold() for signal in decided if signal.is_ruled_out}
    declined = _Topics([signal.quote for signal in decided if signal.outcome == REJECTED and signal.is_users])
    quoted = cache(lambda text: short_quote(text, names))
    found = [new_signal(KIND, quoted(one.text), one.session, id=one.id, at=one.at) for one in follow_ups]
    twins = twins_of(found, known)
    still_open = {}
    for signal in found:
        twin = twins.get(signal.id, signal)
        is_ruled_out = signal.quote.casefold() in ruled_out or declined.hold(signal.quote)
        if twin.outcome in (None, EXPIRED) and not is_ruled_out:
            still_open[signal.id] = twin.id
    return still_open


class _Topics:
    def __init__(self, texts: list[str]) -> None:
        self._by_term: defaultdict[str, list[set[str]]] = defaultdict(list)
        for topic in map(set, map(terms, set(texts))):
            for term in topic:
                self._by_term[term].append(topic)

    def hold(self, text: str) -> bool:
        own = set(terms(text)) if self._by_term else set()
        return any(same_topic(own, topic) for term in own for topic in self._by_term.get(term, ()))


def ranked(follow_ups: list[FollowUp]) -> list[Saying]:
    """Short prompts first: they cost least, and most often hold a bare preference. Repeats share the cost."""
    by_wording: defaultdict[str, Saying] = defaultdict(Saying)
    for follow_up in follow_ups:
        by_wording[follow_up.wording].said.append(follow_up)
    _give_references(by_wording)
    return sorted(by_wording.values(), key=lambda wording: len(wording.newest.text) / len(wording.said))


def _give_references(by_wording: dict[str, Saying]) -> None:
    """A reference follows from the words, so it is the same on every run. Two that would clash are both longer."""
    hashes = {text: blake2b(text.encode("utf-8", "replace"), digest_size=10).digest() for text in by_wording}
    in_full = {text: b32encode(value).decode().lower() for text, value in hashes.items()}
    uses = Counter(name[:_REFERENCE_LENGTH] for name in in_full.values())
    for text, name in in_full.items():
        short = name[:_REFERENCE_LENGTH]
        by_wording[text].reference = short if uses[short] == 1 else name


@dataclass
class DigestLine:
    wording: Saying
    text: str  # masked, as is the rest
    session: str
    skill: str
    in_use: str

    def __str__(self) -> str:
        said = self.wording.said
        times = f" ({len(said)}x in {counted(self.wording.sessions, 'session')})" if len(said) > 1 else ""
        in_use = f" [{self.in_use}]" if self.in_use else ""
        return f'{self.wording.reference}{times} "{self.text}"{in_use}'


def pages_of(wordings: list[Saying], project: Project, names: list[str]) -> Iterator[list[DigestLine]]:
    """Each page takes the next wordings that fit. Later pages are not masked until they are asked for."""
    page = _OpenPage()
    for wording in wordings:
        line = _line(wording, project, names)
        if not page.add(line):
            yield page.lines
            page = _OpenPage()
            page.add(line)
    if page.lines:
        yield page.lines


def printed(lines: list[DigestLine]) -> Iterator[str]:
    """In order of time, a session at a time."""
    sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.wording.newest.at):
        sessions[line.session].append(line)
    for members in sessions.values():
        yield _heading(members)
        yield from map(str, members)


class _OpenPage:
    def __init__(self) -> None:
        self.lines: list[DigestLine] = []
        self._sessions: defaultdict[str, list[DigestLine]] = defaultdict(list)
        self._room = PAGE_LENGTH - FRAME_LENGTH

    def add(self, line: DigestLine) -> bool:
        members = self._sessions[line.session]
        length = len(f"{_heading([*members, line])}\n{line}\n")
        if members:
            length -= len(f"{_heading(members)}\n")
        if length > self._room:
            return False
        self._room -= length
        members.append(line)
        self.lines.append(line)
        return True


def _heading(members: list[DigestLine]) -> str:
    skills = dict.fromkeys(f"/{line.skill}" for line in members if line.skill)
    return " ".join(["#", members[0].wording.newest.at[:10], members[0].session, *skills])


def _line(wording: Saying, project: Project, names: list[str]) -> DigestLine:
    newest = wording.newest
    skill = document = ""
    if ":" not in newest.skill:  # a plugin's skill is not the user's to edit
        skill = short_quote(readable(newest.skill), names, _NAME_LENGTH)
    if _may_guide_the_work(project, newest.document):
        document = short_quote(readable(project.label(newest.document)), names, _NAME_LENGTH)
    return DigestLine(wording, _excerpt(newest.text, names), _short_name(newest.session), skill, document)


def _short_name(session: str) -> str:
    if session.startswith(SESSION_PREFIX):
        return session[: len(SESSION_PREFIX) + 6]
    return session[:8] if len(session) == _UUID_LENGTH else readable(session[:_UUID_LENGTH])


def _may_guide_the_work(project: Project, path: str) -> bool:
    """A file that is gone, or that belongs elsewhere, such as a plan of the client's, cannot take an edit."""
    label = project.label(path) if path else ""
    is_inside = bool(label) and not (os.path.isabs(label) or label.startswith(("~/", "<config>/")))
    return is_inside and os.path.isfile(project.path(label))


def _excerpt(text: str, names: list[str]) -> str:
    """Masked whole and then cut, since the end of a secret may not look like one."""
    text = readable(text)
    if len(text) > _MASKED_IN_FULL:
        return short_quote(text, names, _HEAD + _TAIL)
    masked = short_quote(text, names, 2 * _MASKED_IN_FULL)
    if len(masked) <= _HEAD + _TAIL + len(" … "):
        return masked
    head = masked[:_HEAD].rpartition(" ")[0]
    tail = masked[-_TAIL:].partition(" ")[2]
    if len(head) < _HEAD // 2 or len(tail) < _TAIL // 2:  # a language without spaces
        head, tail = masked[:_HEAD], masked[-_TAIL:]
    return f"{head} … {tail}"
