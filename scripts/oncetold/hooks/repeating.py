"""Asks the agent whether the user is having to say something again. A word match only raises the question."""

from __future__ import annotations

from oncetold.base.textfile import one_line
from oncetold.hooks.event import Event
from oncetold.recall.index import Card
from oncetold.stores.sessions import told_notes

_STRONG = 1.22  # benchmarks/repeats.py measures what this trades
_MOST_NAMED = 2
_CORRECTING = ("correction", "retry", "rule")
_GIST = 120


def suspects(matches: list[Card], label: str) -> list[Card]:
    """The lessons that a prompt may repeat. When it sounds like a correction, a weaker match will do."""
    strong = sorted([card for card in matches if card.strength >= _STRONG], key=lambda card: -card.strength)
    if not strong and label in _CORRECTING:
        return matches[:1]
    return strong[:_MOST_NAMED]


def is_in_the_context(event: Event, card: Card) -> bool:
    if card.loaded or card.identity in event.session.delivered.all():
        return True
    if not card.files:
        return False
    from oncetold.hooks.loaded_files import is_loaded

    return is_loaded(event, card.files)


def name_once(event: Event, cards: list[Card]) -> None:
    named = event.session.named.all()
    new = [card for card in cards if card.identity not in named]
    if not new:
        return
    lessons = " or ".join([_name_of(event, card) for card in new])
    command = "`oncetold note 'their words' --repeat ID`"
    line = f"oncetold: only if the user is having to ask again for {lessons}, run {command}"
    event.reply.for_agent.append(f"{line} once planning ends." if event.input.is_planning else f"{line}.")
    event.session.named.add(*[card.identity for card in new])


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
