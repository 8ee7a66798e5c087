"""Chooses the prompts that the agent reads, and the order in which they fill its pages. It judges none of them."""

from __future__ import annotations

from base64 import b32encode
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b

from oncetold.masking import short_quote
from oncetold.parsers.words import same_topic, terms
from oncetold.scanning.follow_ups import FollowUp
from oncetold.scanning.intake import twins_of
from oncetold.stores import references
from oncetold.stores.signals import EXPIRED, REJECTED, Signal, new_signal

_REFERENCE_LENGTH = 5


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
    found = [new_signal(references.KIND, quoted(one.text), one.session, id=one.id, at=one.at) for one in follow_ups]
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
