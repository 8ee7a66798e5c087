"""Turns something noticed into a signal."""

from __future__ import annotations

from oncetold.hooks.event import SKILL, Event
from oncetold.hooks.turn_end import propose_at_the_break
from oncetold.masking import short_quote
from oncetold.parsers.words import same_topic, terms
from oncetold.policy.settings import denied_names
from oncetold.recall.index import Card
from oncetold.stores import counters
from oncetold.stores.signals import REJECTED, Signal, SignalLog, new_signal

_COMPARED = 15
_CORRECTING = ("correction", "retry", "denial")
_POINTERS = {
    "correction": f"This may be a correction. If it is, stop and use {SKILL} before you retry.",
    "denial": f"The user refused that call and said why. If it corrects you, use {SKILL} before you retry.",
    "retry": f"The last fix may have failed. If so, stop and use {SKILL} before you try again.",
    "rule": f"This may be a standing rule. If it is, follow it and use {SKILL} to offer it as a lesson.",
    "error": f"This has failed the same way twice. Stop and use {SKILL} before you try again.",
}


def capture(event: Event, kind: str, text: str, repeats: Card | None = None, context: str = "") -> None:
    """`repeats` is the stored lesson that the text seems to be about."""
    names, log = denied_names(event.project), SignalLog(event.project)
    extra = {"context": short_quote(context, names, 120)} if context else {}
    signal = new_signal(kind, short_quote(text, names), event.session_id, **extra)
    earlier = _same_topic(signal, log.recent()) if kind != "approval" else []
    was_skipped = any(other.outcome == REJECTED for other in earlier)
    is_second = kind in _CORRECTING and any(not other.outcome and other.kind != "approval" for other in earlier)
    if kind != "approval":
        event.reply.for_agent.append(_pointer(kind, repeats, is_second, was_skipped))
        if not event.session.started:
            from oncetold.hooks.own_commands import give_the_path

            give_the_path(event)
    log.add(signal)
    if repeats:
        counters.record(event.project, [counters.event(counters.REPEATED, [repeats.identity], signal=signal.id)])
    if kind != "approval" and not was_skipped:
        event.session.unproposed.add(signal.id)
        if kind == "rule" or is_second:
            propose_at_the_break(event)


def _same_topic(signal: Signal, others: list[Signal]) -> list[Signal]:
    topic = set(terms(signal.quote))
    return [other for other in others[-_COMPARED:] if same_topic(topic, set(terms(other.quote)))]


def _pointer(kind: str, repeats: Card | None, is_second: bool, was_skipped: bool) -> str:
    pointer = f"oncetold: {_POINTERS[kind]}"
    if was_skipped:
        return f"{pointer} The user has declined to save this before, so do not offer it unless they ask."
    if repeats:
        return f"{pointer} Propose a recurrence if it repeats this, or supersede what it reverses:\n{repeats.line}"
    return f"{pointer} It has come up before, so it is worth a lesson." if is_second else pointer
