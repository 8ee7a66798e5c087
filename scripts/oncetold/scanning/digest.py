"""Chooses the prompts or review comments that the agent reads, and puts them in order. It judges nothing."""

from __future__ import annotations

import heapq
import re
from base64 import b32encode
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from hashlib import blake2b

from oncetold.clients.github import Comment
from oncetold.clients.speech import ACCEPTED_PLAN, command_arguments, own_words
from oncetold.core.text import one_line, readable
from oncetold.core.words import same_topic, terms
from oncetold.masking.levels import mask_bluntly, short_quote
from oncetold.scanning.detector import find_features, typed_lines
from oncetold.scanning.findings import signal_id_of, twins_of
from oncetold.scanning.signals import EXPIRED, PROMPT, REJECTED, Signal, bare_words, new_signal
from oncetold.scanning.survey import QUEUED, TOOL_ERROR, Remark

MAX_PROMPTS = 5000
_KEPT_OF_A_TEXT, _KEPT_OF_A_QUOTE = 2000, 300
_LONGEST_GO_AHEAD = 60
_GO_AHEAD = frozenset(
    """a b c d s y yes yeah yea yep yup ok okay sure go ahead on continue proceed please do it that this thanks thank
    you let lets looks sounds good great perfect lgtm approved option and now resume""".split()  # noqa: SIM905
)
_ATTACHMENT = re.compile(r"\[(?:Image|Pasted text) #[^]]*\]")  # the client's words for it

_SPEAKER = re.compile(r"^[#*> ]*(?:user|human|(assistant|claude))(?:#\d+)?\**:", re.IGNORECASE | re.MULTILINE)
_INDENTED_PARAGRAPH = re.compile(r"(?<=\n\n)(?: +[^-*•\d\s].*\n?)+")
_NESTED_ITEM = re.compile(r"^[ \t]+(?=[-*•] )", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])|\n")
_SEVERAL_WORDS = re.compile(r"[^\W\d] +\W{0,2}[^\W\d]|[^\0-\u2fff]{3}")  # or characters of a script without spaces
_CLAUSE_END = re.compile(r",|\s(?:and|but|[-–—])\s")
_SHORTEST_WITH_AN_ASK = 7  # words, of a sentence that also names a task
_SAYS_HOW = re.compile(r"(?i)(?:please )?(?:use|keep|be|stay|stick|answer|reply|respond)\b")  # and not what to do
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_STANDING_CUES = ("standing", "convention", "prohibition", "taste")
_SESSIONS_TO_RECUR = 3
_LIKELY_IN_AN_OPENING = 3  # sentences
_UNLIKELY_FOLLOW_UP, _UNLIKELY_EXTRA = 1.3, 3  # what each costs
_LINE_LENGTH = 200  # characters, which a line of the digest shows whole
_REFERENCE_LENGTH = 5


@dataclass
class Ask:
    """One time that something was said. Not yet masked."""

    id: str  # of the signal that a scan would make of it
    prompt_id: str  # the same, unless it is one sentence of a prompt
    text: str
    session: str
    at: str
    skill: str = ""
    document: str = ""
    is_opening: bool = False  # from a session's first prompt, or a slash command's arguments
    is_extra: bool = False  # that, or a queued message that may have been withdrawn: no ordinary follow-up
    cost: float = 1  # how many times its length it counts for, when the first page is filled
    comment: Comment | None = None

    @property
    def is_outsiders(self) -> bool:
        return self.comment is not None and self.comment.is_outsiders


class Prompts:
    """Collects the newest of the user's prompts."""

    def __init__(self) -> None:
        self.left_out = 0
        self._found: dict[str, Ask] = {}

    def consider(self, remark: Remark) -> None:
        if remark.kind == TOOL_ERROR:
            return
        arguments = command_arguments(remark.text)
        text = arguments or own_words(remark.text)
        if _is_a_go_ahead(text) or text.startswith(ACCEPTED_PLAN):
            return
        is_opening = remark.first_turn or bool(arguments)
        text = _without_pastes(text) if is_opening else text[:_KEPT_OF_A_TEXT]
        name = signal_id_of(remark.key)
        ask = Ask(name, name, text, one_line(remark.session), remark.at, remark.skill[:200], remark.document[:1000])
        ask.is_opening = is_opening
        ask.is_extra = is_opening or remark.kind == QUEUED
        self._found.setdefault(name, ask)
        if len(self._found) >= 2 * MAX_PROMPTS:
            self._trim()

    def all(self) -> list[Ask]:
        """Oldest first."""
        self._trim()
        return sorted(self._found.values(), key=lambda ask: ask.at)

    def _trim(self) -> None:
        if len(self._found) > MAX_PROMPTS:
            self.left_out += len(self._found) - MAX_PROMPTS
            newest = heapq.nlargest(MAX_PROMPTS, self._found.values(), key=lambda ask: ask.at)
            self._found = {ask.id: ask for ask in newest}


def _without_pastes(opening: str) -> str:
    """A sentence is shown by itself, so nothing would tell the reader that it came from a paste."""
    labels = list(_SPEAKER.finditer(opening))
    if any(label[1] for label in labels):
        opening = opening[: labels[0].start()]
    return typed_lines(_NESTED_ITEM.sub("", _INDENTED_PARAGRAPH.sub("", opening)))


def _is_a_go_ahead(text: str) -> bool:
    if len(text) > _LONGEST_GO_AHEAD:
        return False
    words = re.findall(r"\w+", _ATTACHMENT.sub("", text).casefold())
    return all(word in _GO_AHEAD or word.isdigit() for word in words)


def asks_of(comments: list[Comment]) -> list[Ask]:
    """Oldest first."""
    asks = []
    for comment in sorted(comments, key=lambda comment: comment.at):
        name, text = signal_id_of(comment.key), comment.text[:_KEPT_OF_A_TEXT]
        asks.append(Ask(name, name, text, comment.pull_request, comment.at, document=comment.path, comment=comment))
    return asks


def weighed(prompts: list[Ask], names: list[str]) -> list[Ask]:
    """What has a phrase from other sessions, or sounds like a rule, is likelier to be a standing ask, and costs less.

    An opening is mostly that day's task, so it comes a sentence at a time.
    """
    phrases = _Phrases(prompts)
    asks = []
    for prompt in prompts:
        if prompt.is_opening:
            asks += _sentences_to_show(prompt, phrases, names)
        elif prompt.comment:  # most of them sound like rules
            recurs = phrases.sessions_with(prompt.text) >= _SESSIONS_TO_RECUR
            asks.append(prompt if recurs else replace(prompt, cost=_UNLIKELY_FOLLOW_UP))
        elif phrases.may_be_standing(prompt.text):
            asks.append(prompt)
        else:
            asks.append(replace(prompt, cost=_UNLIKELY_EXTRA if prompt.is_extra else _UNLIKELY_FOLLOW_UP))
    return asks


class _Phrases:
    """In which sessions each pair of neighbouring terms was said."""

    def __init__(self, prompts: list[Ask]) -> None:
        self._sessions: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for prompt in prompts:
            for phrase in _phrases(prompt.text):
                self._sessions[phrase].add(prompt.session)

    def sessions_with(self, text: str) -> int:
        return max(len(self._sessions.get(phrase, ())) for phrase in _phrases(text))

    def may_be_standing(self, text: str) -> bool:
        return self.sessions_with(text) >= _SESSIONS_TO_RECUR or _sounds_like_a_rule(text)


def _sentences_to_show(opening: Ask, phrases: _Phrases, names: list[str]) -> list[Ask]:
    """Of those that are unlikely, a long opening keeps only its last. A first one that names the task is left out."""
    sentences = _sentences(opening.text, names)
    likely = [sentence for sentence in sentences if phrases.may_be_standing(sentence)]
    likely.sort(key=lambda sentence: (_sounds_like_a_rule(sentence), phrases.sessions_with(sentence)), reverse=True)
    others = sentences if len(opening.text) <= _LINE_LENGTH else sentences[-1:]
    asks = []
    for sentence in sentences:
        is_the_task = sentence == sentences[0] and not opening.skill and _only_names_a_task(sentence, phrases)
        if sentence in likely or (sentence in others and not is_the_task):
            cost = 1 if sentence in likely[:_LIKELY_IN_AN_OPENING] else _UNLIKELY_EXTRA
            asks.append(replace(opening, id=signal_id_of(f"{opening.id} {sentence}"), text=sentence, cost=cost))
    return asks


def _only_names_a_task(sentence: str, phrases: _Phrases) -> bool:
    is_brief = len(sentence.split()) < _SHORTEST_WITH_AN_ASK and not _CLAUSE_END.search(sentence)
    return is_brief and not _SAYS_HOW.match(sentence) and phrases.sessions_with(sentence) < 2


def _sentences(text: str, names: list[str]) -> list[str]:
    """Masked before it is split, since a secret may stand on the line after its label."""
    parts = [_LIST_MARK.sub("", part.strip()) for part in _SENTENCE_END.split(mask_bluntly(readable(text), names))]
    sentences = [part for part in parts if _SEVERAL_WORDS.search(part) and not _is_a_go_ahead(part)]
    return list(dict.fromkeys(sentences))


@lru_cache(maxsize=1024)
def _sounds_like_a_rule(sentence: str) -> bool:
    """Some cues hold only at the start of a prompt, so the last clause is also read by itself."""
    parts = {sentence[:_LINE_LENGTH], _CLAUSE_END.split(sentence)[-1].strip()[:_LINE_LENGTH]}
    return any(family in _STANDING_CUES for part in parts for family in find_features(part, _STANDING_CUES))


def _phrases(text: str) -> set[tuple[str, str]]:
    stems = terms(text)
    return set(zip(stems, stems[1:])) or {(bare_words(text), "")}


def undecided(asks: list[Ask], known: list[Signal], names: list[str]) -> dict[str, str]:
    """Those that are still open, by id. The value is the id under which the signal log has it, or would.

    What was dismissed stays out when it is said again, and what was declined stays out even when it is reworded.
    """
    if not known:
        return {ask.id: ask.id for ask in asks}
    decided = [signal for signal in known if signal.outcome not in (None, EXPIRED)]
    ruled_out = {signal.quote.casefold() for signal in decided if signal.is_ruled_out}
    declined = _Topics([signal.quote for signal in decided if signal.outcome == REJECTED and signal.is_a_persons])
    noticed: defaultdict[str, str] = defaultdict(str)  # by session, the whole prompts that have been decided
    for signal in decided:
        if signal.kind != PROMPT:
            noticed[signal.session] += signal.quote
    quotes = _Topics([signal.quote for signal in known])

    @cache
    def quoted(text: str) -> str:
        """Only to compare. Masking is slow, and only takes words away, so most texts need none to be told apart."""
        if quotes.may_be_of(text):
            return short_quote(text, names)
        return one_line(text, _KEPT_OF_A_QUOTE)

    found = [new_signal(PROMPT, quoted(ask.text), ask.session, id=ask.id, at=ask.at) for ask in asks]
    twins = twins_of(found, known)
    still_open = {}
    for ask, signal in zip(asks, found):
        twin = twins.get(signal.id, signal)
        is_ruled_out = signal.quote.casefold() in ruled_out or declined.hold(signal.quote)
        is_settled = ask.is_opening and signal.quote in noticed[ask.session]
        if twin.outcome in (None, EXPIRED) and not (is_ruled_out or is_settled):
            still_open[signal.id] = twin.id
    return still_open


class _Topics:
    def __init__(self, texts: list[str]) -> None:
        self._by_term: defaultdict[str, list[set[str]]] = defaultdict(list)
        for topic in map(set, map(terms, set(texts))):
            for term in topic:
                self._by_term[term].append(topic)

    def may_be_of(self, text: str) -> bool:
        own = set(terms(text))
        return len(own) < 2 or any(topic <= own for term in own for topic in self._by_term.get(term, ()))

    def hold(self, text: str) -> bool:
        own = set(terms(text)) if self._by_term else set()
        return any(same_topic(own, topic) for term in own for topic in self._by_term.get(term, ()))


@dataclass
class Wording:
    """One line of the digest: all the times that a thing was said in the same words."""

    said: list[Ask]  # oldest first
    reference: str

    @property
    def newest(self) -> Ask:
        return self.said[-1]

    @property
    def sessions(self) -> int:
        return len({ask.session for ask in self.said})

    @property
    def is_extra(self) -> bool:
        return all(ask.is_extra for ask in self.said)

    @property
    def cost(self) -> float:
        """Short prompts cost least, and most often hold a bare preference. Repeats share the cost."""
        return len(self.newest.text) * min(ask.cost for ask in self.said) / len(self.said)


def ranked(asks: list[Ask]) -> list[Wording]:
    """The cheapest first. What outsiders wrote comes last, and adds to no count of the team's."""
    by_words = defaultdict(list)
    for ask in asks:
        speaker = ""
        if ask.comment:
            speaker = "outsider: " if ask.is_outsiders else "reviewer: "
        by_words[speaker + bare_words(ask.text)].append(ask)
    wordings = map(Wording, by_words.values(), _references(list(by_words)))
    return sorted(wordings, key=lambda wording: (wording.newest.is_outsiders, wording.cost))


def _references(texts: list[str]) -> list[str]:
    """A reference follows from the words, so it is the same on every run. Two that would clash are both longer."""
    hashes = [blake2b(text.encode("utf-8", "replace"), digest_size=10).digest() for text in texts]
    in_full = [b32encode(value).decode().lower() for value in hashes]
    uses = Counter(name[:_REFERENCE_LENGTH] for name in in_full)
    return [name[:_REFERENCE_LENGTH] if uses[name[:_REFERENCE_LENGTH]] == 1 else name for name in in_full]
