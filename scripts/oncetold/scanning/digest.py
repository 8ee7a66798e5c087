"""The digest: the user's prompts, or review comments, in pages for the agent to read and cite.

It judges nothing. What is short, and likelier to be a standing request, just comes first.
"""

from __future__ import annotations

import heapq
import os
import re
from base64 import b32encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from hashlib import blake2b
from typing import NamedTuple

from oncetold.clients.speech import ACCEPTED_PLAN, split_command, typed_lines
from oncetold.clients.transcripts.pasted import SESSION_PREFIX
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import CONFIG, Project
from oncetold.core.text import counted, one_line, readable
from oncetold.core.words import same_topic, terms
from oncetold.masking.levels import mask, mask_bluntly, short_quote
from oncetold.masking.names import denied_names
from oncetold.scanning.detector import find_features
from oncetold.scanning.findings import twins_of
from oncetold.scanning.signals import (
    COMMENT,
    EXPIRED,
    OUTSIDER,
    PROMPT,
    REJECTED,
    Reviews,
    Signal,
    SignalLog,
    bare_words,
    new_signal,
    signal_id_of,
)
from oncetold.scanning.survey import QUEUED, TOOL_ERROR, Remark

MAX_PROMPTS = 5000
PAGE_LENGTH = 20_000
_FRAME_LENGTH = 700  # the part of a page for the lines above and below the prompts
_EXTRAS_SHARE = 0.15  # of a page, while follow-up prompts wait
_KEPT_OF_A_TEXT, _MASKED_IN_FULL, _KEPT_OF_A_QUOTE = 2000, 1000, 300
_LINE_LENGTH, _HEAD, _TAIL = 200, 110, 85  # of a longer text, a line shows the start and the end
_NAME_LENGTH, _UUID_LENGTH, _REFERENCE_LENGTH = 60, 36, 5

_OPENING = "opening"  # the kind of a session's first prompt, and of a slash command's arguments
_STANDING_CUES = ("standing", "convention", "prohibition", "taste")
_SESSIONS_TO_RECUR = 3
_LIKELY_IN_AN_OPENING = 3  # sentences
_UNLIKELY_FOLLOW_UP, _UNLIKELY_EXTRA = 1.3, 3  # what each costs
_SHORTEST_WITH_AN_ASK = 7  # words, of a sentence that also names a task
_LONGEST_GO_AHEAD = 60
_GO_AHEAD = frozenset(
    """a b c d s y yes yeah yea yep yup ok okay sure go ahead on continue proceed please do it that this thanks thank
    you let lets looks sounds good great perfect lgtm approved option and now resume""".split()  # noqa: SIM905
)

_ATTACHMENT = re.compile(r"\[(?:Image|Pasted text) #[^]]*\]")  # the client's words for it
_SPEAKER = re.compile(r"(?im)^[#*> ]*(?:user|human|(assistant|claude))(?:#\d+)?\**:")
_INDENTED_PARAGRAPH = re.compile(r"(?<=\n\n)(?: +[^-*•\d\s].*\n?)+")
_NESTED_ITEM = re.compile(r"(?m)^[ \t]+(?=[-*•] )")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])|\n")
_CLAUSE_END = re.compile(r",|\s(?:and|but|[-–—])\s")
_SEVERAL_WORDS = re.compile(r"[^\W\d] +\W{0,2}[^\W\d]|[^\0-\u2fff]{3}")  # in any script
_SAYS_HOW = re.compile(r"(?i)(?:please )?(?:use|keep|be|stay|stick|answer|reply|respond)\b")


def newest_prompts(remarks: Iterable[Remark]) -> tuple[list[Remark], bool]:
    """The prompts that may ask for something, oldest first, and whether any were too old."""
    prompts = filter(None, map(_as_prompt, remarks))
    newest = heapq.nlargest(MAX_PROMPTS + 1, prompts, key=lambda prompt: prompt.at)
    return sorted(newest[:MAX_PROMPTS], key=lambda prompt: prompt.at), len(newest) > MAX_PROMPTS


def _as_prompt(remark: Remark) -> Remark | None:
    if remark.kind == TOOL_ERROR:
        return None
    command, text = split_command(remark.text)
    if _is_a_go_ahead(text) or text.startswith(ACCEPTED_PLAN):
        return None
    if not (command or remark.first_turn):
        return replace(remark, text=text[:_KEPT_OF_A_TEXT], context="")
    # An opening is shown a sentence at a time, and nothing would show that one came from a paste.
    speakers = list(_SPEAKER.finditer(text))
    if any(speaker[1] for speaker in speakers):
        text = text[: speakers[0].start()]
    text = typed_lines(_NESTED_ITEM.sub("", _INDENTED_PARAGRAPH.sub("", text)))
    return replace(remark, kind=_OPENING, text=text, context="")


def _is_a_go_ahead(text: str) -> bool:
    if len(text) > _LONGEST_GO_AHEAD:
        return False
    words = re.findall(r"\w+", _ATTACHMENT.sub("", text).casefold())
    return all(word in _GO_AHEAD or word.isdigit() for word in words)


class Ask(NamedTuple):
    """A prompt or a comment, or one sentence of an opening."""

    id: str  # of its signal
    text: str
    cost: float  # how many times its length it counts for, when a page is filled
    prompt: Remark


class _Weigher:
    """Gives a low cost to what recurs or sounds like a rule, as it may be a standing request."""

    def __init__(self, prompts: list[Remark], names: list[str]) -> None:
        said = {(phrase, one.session) for one in prompts for phrase in _phrases(one.text)}
        self._sessions = Counter(phrase for phrase, _ in said)
        self._names = names

    def asks_in(self, prompt: Remark) -> Iterator[Ask]:
        if prompt.kind == _OPENING:
            yield from self._sentences_of(prompt)
            return
        cost = _UNLIKELY_EXTRA if prompt.kind == QUEUED else _UNLIKELY_FOLLOW_UP
        # Most review comments sound like rules, so there it says nothing.
        if self._recurs(prompt.text) or (not prompt.comment and _sounds_like_a_rule(prompt.text)):
            cost = 1
        yield Ask(prompt.id, prompt.text, cost, prompt)

    def _sentences_of(self, opening: Remark) -> Iterator[Ask]:
        """An opening is mostly the day's task, so a long one keeps only likely and last sentences."""
        masked = mask_bluntly(readable(opening.text), self._names)  # a secret may stand below its label
        parts = dict.fromkeys(_LIST_MARK.sub("", part.strip()) for part in _SENTENCE_END.split(masked))
        sentences = [part for part in parts if _SEVERAL_WORDS.search(part) and not _is_a_go_ahead(part)]
        likely = [one for one in sentences if self._recurs(one) or _sounds_like_a_rule(one)]
        likely.sort(key=lambda one: (_sounds_like_a_rule(one), self._sessions_with(one)), reverse=True)
        others = sentences if len(opening.text) <= _LINE_LENGTH else sentences[-1:]
        for sentence in sentences:
            is_the_task = sentence == sentences[0] and not opening.skill and self._is_a_bare_task(sentence)
            if sentence in likely or (sentence in others and not is_the_task):
                cost = 1 if sentence in likely[:_LIKELY_IN_AN_OPENING] else _UNLIKELY_EXTRA
                yield Ask(signal_id_of(f"{opening.id} {sentence}"), sentence, cost, opening)

    def _is_a_bare_task(self, sentence: str) -> bool:
        is_brief = len(sentence.split()) < _SHORTEST_WITH_AN_ASK and not _CLAUSE_END.search(sentence)
        return is_brief and not _SAYS_HOW.match(sentence) and self._sessions_with(sentence) < 2

    def _recurs(self, text: str) -> bool:
        return self._sessions_with(text) >= _SESSIONS_TO_RECUR

    def _sessions_with(self, text: str) -> int:
        return max(self._sessions[phrase] for phrase in _phrases(text))


def _phrases(text: str) -> set[tuple[str, str]]:
    """The pairs of neighbouring terms."""
    stems = terms(text)
    return set(zip(stems, stems[1:])) or {(bare_words(text), "")}


@lru_cache(maxsize=1024)
def _sounds_like_a_rule(text: str) -> bool:
    """Some cues hold only at the start of a prompt, so the last clause is also read by itself."""
    for part in {text, _CLAUSE_END.split(text)[-1].strip()}:
        if find_features(part[:_LINE_LENGTH], only=_STANDING_CUES).keys() & _STANDING_CUES:
            return True
    return False


def _undecided(asks: list[Ask], known: list[Signal], names: list[str]) -> tuple[list[Ask], int]:
    """Those that are still open, under the ids that the log has for them, and how many prompts are not.

    What was dismissed stays out when it is said again, and what was declined even when it is reworded.
    """
    decided = [signal for signal in known if signal.outcome not in (None, EXPIRED)]
    ruled_out = {signal.quote.casefold() for signal in decided if signal.is_ruled_out}
    declined = _TermSets(signal for signal in decided if signal.outcome == REJECTED and signal.is_a_persons)
    whole_prompts: defaultdict[str, str] = defaultdict(str)  # by session
    for signal in decided:
        if signal.kind != PROMPT:
            whole_prompts[signal.session] += signal.quote
    logged = _TermSets(known)

    @cache
    def quoted(text: str) -> str:
        """The text as the log would have it. Masking is slow, and skipped if no quote can match."""
        own = set(terms(text))
        if len(own) < 2 or any(other <= own for other in logged.near(own)):
            return short_quote(text, names)
        return one_line(text, _KEPT_OF_A_QUOTE)

    found = [new_signal(PROMPT, quoted(ask.text), ask.prompt.session, id=ask.id, at=ask.prompt.at) for ask in asks]
    twins = twins_of(found, known)
    still_open, closed = [], set()
    for ask, signal in zip(asks, found):
        twin, own = twins.get(signal.id, signal), set(terms(signal.quote))
        is_declined = any(same_topic(own, other) for other in declined.near(own))
        is_settled = ask.prompt.kind == _OPENING and signal.quote in whole_prompts[signal.session]
        if twin.outcome not in (None, EXPIRED) or signal.quote.casefold() in ruled_out or is_declined or is_settled:
            closed.add(ask.prompt.id)
        else:
            still_open.append(ask._replace(id=twin.id))
    return still_open, len(closed)


class _TermSets:
    """The terms of each signal's quote, indexed so that a text meets only those that share one."""

    def __init__(self, signals: Iterable[Signal]) -> None:
        self._by_term = defaultdict(list)
        for quote in {signal.quote for signal in signals}:
            term_set = set(terms(quote))
            for term in term_set:
                self._by_term[term].append(term_set)

    def near(self, own: set[str]) -> Iterator[set[str]]:
        return (other for term in own for other in self._by_term.get(term, ()))


@dataclass
class Line:
    """All the times that a thing was said in the same words. It is masked when it is shown."""

    reference: str
    said: list[Ask]  # oldest first
    project: Project
    names: list[str]

    @property
    def newest(self) -> Remark:
        return self.said[-1].prompt

    @property
    def sessions(self) -> int:
        return len({ask.prompt.session for ask in self.said})

    def rank(self) -> tuple[bool, float]:
        """Short prompts come first, since they most often hold a bare preference; outsiders last."""
        cost = len(self.said[-1].text) * min(ask.cost for ask in self.said) / len(self.said)
        return self.newest.is_outsiders, cost

    @cached_property
    def text(self) -> str:
        """Masked whole and then cut, since the end of a secret may not look like one."""
        text = readable(self.said[-1].text)
        if len(text) > _MASKED_IN_FULL:
            return short_quote(text, self.names, _HEAD + _TAIL)
        text = short_quote(text, self.names, 2 * _MASKED_IN_FULL)
        if len(text) <= _HEAD + _TAIL + len(" … "):
            return text
        head, tail = text[:_HEAD].rpartition(" ")[0], text[-_TAIL:].partition(" ")[2]
        if len(head) < _HEAD // 2 or len(tail) < _TAIL // 2:  # a language without spaces
            head, tail = text[:_HEAD], text[-_TAIL:]
        return f"{head} … {tail}"

    @cached_property
    def session(self) -> str:
        session = self.newest.session
        if self.newest.comment:
            return mask(session[-_NAME_LENGTH:], self.names)
        if session.startswith(SESSION_PREFIX):
            return session[: len(SESSION_PREFIX) + 6]
        return session[:8] if len(session) == _UUID_LENGTH else session[:_UUID_LENGTH]

    @cached_property
    def skill(self) -> str:
        """Empty for a plugin's skill, which is not the user's to edit."""
        return "" if ":" in self.newest.skill else self._masked(self.newest.skill)

    @cached_property
    def document(self) -> str:
        """The file in use, if it can take an edit: one that is gone or elsewhere cannot."""
        path = self.newest.document
        if self.newest.comment or not path:
            return self._masked(path.rpartition("/")[2])
        label = self.project.label(path)
        is_elsewhere = os.path.isabs(label) or label.startswith(("~/", CONFIG))
        if is_elsewhere or not os.path.isfile(self.project.path(label)):
            return ""
        return self._masked(label)

    def _masked(self, name: str) -> str:
        return short_quote(readable(name), self.names, _NAME_LENGTH)

    def __str__(self) -> str:
        parts = [self.reference]
        if len(self.said) > 1:
            place = "pull request" if self.newest.comment else "session"
            parts.append(f"({len(self.said)}x in {counted(self.sessions, place)})")
        if self.newest.is_outsiders:
            parts.append("(outsider)")
        parts.append(f'"{self.text}"')
        if self.document:
            parts.append(f"[{self.document}]")
        return " ".join(parts)

    def as_json(self) -> Row:
        row: Row = {"ref": self.reference, "text": self.text, "date": self.newest.at[:10]}
        row.update(session=self.newest.session, times=len(self.said), sessions=self.sessions)
        if self.newest.comment:
            row.update(session=self.session, outsider=self.newest.is_outsiders)
        return row

    def as_stored(self) -> Row:
        """What `References` keeps, so that a draft can cite the line."""
        said = []
        for ask in self.said:
            row = {"id": ask.id, "session": ask.prompt.session, "at": ask.prompt.at}
            if comment := ask.prompt.comment:
                standing = OUTSIDER if comment.is_outsiders else ""
                row.update(link=comment.link, author=comment.author, standing=standing)
            said.append(row)
        kind = COMMENT if self.newest.comment else PROMPT
        quote = short_quote(self.said[-1].text, self.names)
        return {"ref": self.reference, "kind": kind, "quote": quote, "said": said}


class Page:
    """One page's lines, in order of time: the best-ranked of those that earlier pages left."""

    def __init__(self, project: Project, prompts: list[Remark], number: int, only_new: bool) -> None:
        names = denied_names(project)
        weigher = _Weigher(prompts, names)
        asks = [ask for prompt in prompts for ask in weigher.asks_in(prompt)]
        asks, self.decided = _undecided(asks, SignalLog(project).all(), names)
        waiting = [Line(reference, said, project, names) for reference, said in _by_reference(asks).items()]
        waiting.sort(key=Line.rank)
        if only_new:
            covered = Reviews(project).covered()
            waiting = [line for line in waiting if any(ask.prompt.id not in covered for ask in line.said)]
        self.total = len(waiting)  # lines on all pages
        for earlier in range(number):
            if not waiting and number > 1:
                raise Problem(f"--page {number}: this digest has {counted(earlier, 'page')}; ask for an earlier one")
            lines = _fitting(waiting)
            shown = {line.reference for line in lines}
            waiting = [line for line in waiting if line.reference not in shown]
        self.later = len(waiting)  # lines on the pages after this one
        self.lines = sorted(lines, key=lambda line: line.newest.at)

    def printed(self) -> Iterator[str]:
        sessions = defaultdict(list)
        for line in self.lines:
            sessions[line.session].append(line)
        for members in sessions.values():
            yield _heading(members)
            yield from map(str, members)


def _by_reference(asks: list[Ask]) -> dict[str, list[Ask]]:
    """Groups by wording, under a hash that is the same on every run, and longer on a clash."""
    by_hash = defaultdict(list)
    for ask in asks:
        words = bare_words(ask.text)
        if ask.prompt.comment:  # what outsiders wrote adds to no count of the team's
            words = ("outsider: " if ask.prompt.is_outsiders else "reviewer: ") + words
        value = blake2b(words.encode("utf-8", "replace"), digest_size=10).digest()
        by_hash[b32encode(value).decode().lower()].append(ask)
    uses = Counter(name[:_REFERENCE_LENGTH] for name in by_hash)
    references = {}
    for name, said in by_hash.items():
        short = name[:_REFERENCE_LENGTH]
        references[short if uses[short] == 1 else name] = said
    return references


def _fitting(waiting: list[Line]) -> list[Line]:
    """The lines that fill a page. Openings and queued messages past their share wait till last."""
    room, room_for_extras = PAGE_LENGTH - _FRAME_LENGTH, _EXTRAS_SHARE * PAGE_LENGTH
    queue, lines = list(waiting), []
    sessions: defaultdict[str, list[Line]] = defaultdict(list)
    for position, line in enumerate(queue):
        is_extra = all(ask.prompt.kind in (_OPENING, QUEUED) for ask in line.said)
        if is_extra and room_for_extras < 0 and position < len(waiting):
            queue.append(line)
            continue
        members = sessions[line.session]
        length = len(f"{_heading([*members, line])}\n{line}\n")
        if members:
            length -= len(f"{_heading(members)}\n")
        room -= length
        if room < 0:
            break
        if is_extra:
            room_for_extras -= length
        members.append(line)
        lines.append(line)
    return lines


def _heading(members: list[Line]) -> str:
    skills = dict.fromkeys(f"/{line.skill}" for line in members if line.skill)
    return " ".join(["#", members[0].newest.at[:10], members[0].session, *skills])
