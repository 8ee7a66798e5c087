"""SessionStart and SubagentStart: the most important lessons, in whole lines, within a fixed budget."""

from __future__ import annotations

import os

from oncetold.base import places
from oncetold.base.errors import Problem, explain
from oncetold.base.fastjson import Row
from oncetold.hooks import loaded_files, notices
from oncetold.hooks.delivery import HOW_TO_USE, count_delivery, deliver
from oncetold.hooks.event import Event
from oncetold.install import launcher
from oncetold.recall.index import Card
from oncetold.stores import staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

BUDGET = 4000
_RESERVED = 450  # for the count of those left out, and for a line about a failure
_HEADING = f"oncetold: lessons that the user approved. {HOW_TO_USE} If a request contradicts one, cite it and ask."


def on_session_start(event: Event) -> None:
    source = event.input.source
    _attempt(event, _finish_interrupted_change)
    _attempt(event, lambda: launcher.put_on_path(event.project))
    if os.path.isdir(event.project.path(staging.PRIVATE)):
        _attempt(event, lambda: staging.hide_private_folder(event.project))
    start = event.index.get("start")
    _attempt(event, lambda: notices.add_notices(event, start, source))
    _attempt(event, lambda: loaded_files.forget_what_is_gone(event))
    cards = _load_lessons(event, start)
    session = event.session
    with session:
        if source not in ("resume", "fork"):
            session.delivered.clear()
            session.reminded.clear()
        earlier = session.delivered.all()
        new = [card for card in cards if card.identity not in earlier]
        session.delivered.add(*[card.identity for card in new])
        session.fixes.clear()
        session.started.set()
        session.ended.clear()
        session.fresh.set(source in ("startup", "clear"))
    count_delivery(event, new)


def on_subagent_start(event: Event) -> None:
    if cards := _load_lessons(event, event.index.get("start")):
        count_delivery(event, cards)


def _attempt(event: Event, step: Callable[[], None]) -> None:
    """No side task may cost the session its lessons."""
    try:
        step()
    except (Problem, OSError) as error:
        event.warn(explain(error))


def _finish_interrupted_change() -> None:
    if os.path.exists(places.journal()):
        from oncetold.gate.journal import finish_interrupted

        finish_interrupted()


def _load_lessons(event: Event, start: Row) -> list[Card]:
    reply = event.reply
    notes, reply.for_agent = reply.for_agent, []
    room = BUDGET - _RESERVED - len(_HEADING) - sum([len(line) + 11 for line in notes + reply.for_user])
    loaded = _loaded_carriers(event, start)
    cards = []
    for card in map(Card, start["cards"]):
        if loaded.intersection(card.files):
            continue
        room -= len(card.line) + 1
        if room < 0:
            break
        cards.append(card)
    if cards:
        deliver(event, _HEADING, cards)
    carried = sum([group["count"] for group in start["carried"] if loaded.intersection(group["files"])])
    if left_out := start["total"] - carried - len(cards):
        reply.for_agent.append(f"{left_out} more lessons are left out; `oncetold recall TOPIC` finds them.")
    reply.for_agent += notes
    return cards


def _loaded_carriers(event: Event, start: Row) -> set[str]:
    labels = list({label for group in start["carried"] for label in group["files"]})
    if not labels:
        return set()
    if event.input.is_loading_files:
        loaded_files.wait_for(event, event.index.get("awaited"))
    return loaded_files.loaded_among(event, labels)
