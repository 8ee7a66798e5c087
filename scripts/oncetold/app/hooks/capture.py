"""Turns something noticed into a signal, and asks the agent whether it is a repeat."""

from __future__ import annotations

from oncetold.app.hooks.event import SKILL, Event
from oncetold.app.hooks.turn_end import propose_at_the_break
from oncetold.core.state import told_notes
from oncetold.core.text import one_line
from oncetold.core.words import same_topic, terms
from oncetold.lessons.index import Card
from oncetold.scanning.signals import REJECTED, Signal, SignalLog, new_signal

_STRONG = 1.22  # benchmarks/repeats.py measures what this trades
_MOST_NAMED = 2
_MAY_REPEAT = ("correction", "retry", "rule")
_GIST = 120

_COMPARED = 15
_CORRECTING = ("correction", "retry", "denial")
_POINTERS = {
    "correction": f"This may be a correction. If it is, stop and use {SKILL} before you retry.",
    "denial": f"The user refused that call and said why. If it corrects you, use {SKILL} before you retry.",
    "retry": f"The last fix may have failed. If so, stop and use {SKILL} before you try again.",
    "rule": f"This may be a standing rule. If it is, follow it and use {SKILL} to offer it as a lesson.",
    "error": f"This has failed the same way twice. Stop and use {SKILL} before you try again.",
}


def suspects(matches: list[Card], label: str) -> list[Card]:
    """The lessons that a prompt may repeat. When it sounds like a correction, a weaker match will do."""
    strong = sorted([card for card in matches if card.strength >= _STRONG], key=lambda card: -card.strength)
    if not strong and label in _MAY_REPEAT:
        return matches[:1]
    return strong[:_MOST_NAMED]


def is_in_the_context(event: Event, card: Card) -> bool:
    if card.loaded or card.identity in event.session.delivered.all():
        return True
    if not card.files:
        return False
    from oncetold.app.hooks.loaded_files import is_loaded

    return is_loaded(event, card.files)


def name_once(event: Event, cards: list[Card]) -> None:
    named = event.session.named.all()
    new = [card for card in cards if card.identity not in named]
    if not new:
        return
    lessons = " or ".join(_name_of(event, card) for card in new)
    command = "`oncetold note 'their words' --repeat ID`"
    when = " once planning ends" if event.input.is_planning else ""
    event.reply.for_agent.append(
        f"oncetold: only if the user is having to ask again for {lessons}, run {command}{when}."
    )
    event.session.named.add(*(card.identity for card in new))


def _name_of(event: Event, card: Card) -> str:
    """Its id, and its first words where the agent has never seen that id."""
    name, _, words = card.line.removeprefix("- [").partition("] ")
    if card.type != "edit" and is_in_the_context(event, card):
        return name
    return f'{name} ("{one_line(words, _GIST)}")'


def offer_the_counts(event: Event, unwritten: str) -> None:
    """At a wrap-up. `unwritten` stands for the repeats that no file has yet; the same ones are offered once."""
    told = told_notes(event.project)
    if told.get("repeats") == unwritten:
        return
    event.reply.for_agent.append(
        "oncetold: some noted repeats are not in the shared counts yet. Before you finish, "
        'give `oncetold propose --json` the draft {"kind": "repeats"} and ask as it prints.'
    )
    told.set(repeats=unwritten)


def capture_signal(event: Event, kind: str, text: str, repeats: Card | None = None, context: str = "") -> None:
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
        name_once(event, [repeats])
    if not event.session.started:
        from oncetold.app.hooks.own_commands import give_the_path

        give_the_path(event)


def _signal_of(event: Event, kind: str, text: str, context: str) -> Signal:
    from oncetold.masking.levels import short_quote
    from oncetold.masking.names import denied_names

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
