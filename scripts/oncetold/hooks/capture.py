"""Turns something noticed into a signal."""

from __future__ import annotations

from oncetold.hooks.event import SKILL, Event
from oncetold.hooks.turn_end import propose_at_the_break
from oncetold.masking import short_quote
from oncetold.parsers.words import same_topic, terms
from oncetold.policy.settings import denied_names
from oncetold.recall.index import Card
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
    for_agent = event.reply.for_agent
    place = len(for_agent)
    if kind != "approval":  # first, so that a deny-list that cannot be read costs only the stored text
        for_agent.append(f"oncetold: {_POINTERS[kind]}")
        _add_what_the_agent_needs(event, repeats)
    signal, log = _signal_of(event, kind, text, context), SignalLog(event.project)
    if kind == "approval":
        log.add(signal)
        return
    earlier = _same_topic(signal, log.recent())
    was_skipped = any(other.outcome == REJECTED for other in earlier)
    is_second = kind in _CORRECTING and any(not other.outcome and other.kind != "approval" for other in earlier)
    for_agent[place] += _remark(bool(repeats), is_second, was_skipped)
    log.add(signal)
    if not was_skipped:
        event.session.unproposed.add(signal.id)
        if kind == "rule" or is_second:
            propose_at_the_break(event)


def _add_what_the_agent_needs(event: Event, repeats: Card | None) -> None:
    if repeats:
        from oncetold.hooks.repeating import name_once

        name_once(event, [repeats])
    if not event.session.started:
        from oncetold.hooks.own_commands import give_the_path

        give_the_path(event)


def _signal_of(event: Event, kind: str, text: str, context: str) -> Signal:
    names = denied_names(event.project)
    extra = {"turn": str(event.session.get("turn") or "")}
    if context:
        extra["context"] = short_quote(context, names, 120)
    return new_signal(kind, short_quote(text, names), event.session_id, **extra)


def _same_topic(signal: Signal, others: list[Signal]) -> list[Signal]:
    topic = set(terms(signal.quote))
    return [other for other in others[-_COMPARED:] if same_topic(topic, set(terms(other.quote)))]


def _remark(matches_a_lesson: bool, is_second: bool, was_skipped: bool) -> str:
    if was_skipped:
        return " The user has declined to save this before, so do not offer it unless they ask."
    if matches_a_lesson:
        return " If it reverses a saved lesson, supersede that."
    if is_second:
        return " It has come up before, so it is worth a lesson."
    return ""
