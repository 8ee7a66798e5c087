"""Puts lessons into the agent's context, and counts them."""

from __future__ import annotations

from oncetold.hooks.event import Event
from oncetold.recall.index import Card
from oncetold.stores import counters

HOW_TO_USE = "Follow them unasked. When one shapes your work, say so in one line with its id."


def deliver(event: Event, heading: str, cards: list[Card]) -> None:
    event.reply.for_agent += [heading, *[card.line for card in cards]]


def count_delivery(event: Event, cards: list[Card]) -> None:
    """Call once the reply is complete, since this also counts the characters that it adds."""
    events = [counters.event(counters.CONTEXT, [], len("\n".join(event.reply.for_agent)))]
    if cards:
        events.append(counters.event(counters.DELIVERED, [card.identity for card in cards]))
    counters.record(event.project, events)
    if cards and not {card.identity for card in cards}.isdisjoint(event.index.get("counts")["silent"]):
        counters.mark_flags_as_changed(event.project)
