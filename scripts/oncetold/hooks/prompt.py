"""UserPromptSubmit: notices a correction, and brings up the lessons that bear on the prompt."""

from __future__ import annotations

from oncetold.base.ids import digest
from oncetold.hooks.event import Event
from oncetold.noticing.detector import detect, is_wrap_up
from oncetold.noticing.speech import own_words
from oncetold.policy.settings import Settings
from oncetold.recall.index import Card

MAX_RECALLED = 3


def scheduled_fingerprint(prompt: str) -> str:
    return digest(prompt.strip()[:200])  # Stop reports only the start of a long prompt


def on_prompt(event: Event) -> None:
    prompt, session = event.text("prompt"), event.session
    words = own_words(prompt)
    if not words or event.in_subagent:
        session.set(fresh=False)
        return
    settings, label = Settings(event.project), "none"
    is_typed = scheduled_fingerprint(prompt) not in session.items("scheduled")
    if settings.signals and is_typed:
        label = detect(prompt, bool(session.get("fresh")), bool(session.items("prompted")), settings.cues)
    matches = [card for card in event.index.search(words) if card.live]
    repeats = matches[0] if matches and label in ("correction", "retry", "rule") else None
    in_context = session.items("delivered")
    new = [card for card in matches[:MAX_RECALLED] if not card.loaded and card.identity not in in_context]
    _recall(event, [card for card in new if card is not repeats])
    if label != "none":
        from oncetold.hooks.capture import capture

        capture(event, label, words, repeats)
    _count(event, new)
    if is_typed:
        at_break = session.get("at_break") or (bool(session.items("unproposed")) and is_wrap_up(prompt))
        turn = session.get("turn")
        session.set(turn=turn + 1 if isinstance(turn, int) else 1, fresh=False, prompted=[], at_break=at_break)


def _recall(event: Event, cards: list[Card]) -> None:
    if cards:
        from oncetold.hooks.delivery import HOW_TO_USE, deliver

        deliver(event, f"oncetold: approved lessons that may bear on this. {HOW_TO_USE}", cards)


def _count(event: Event, cards: list[Card]) -> None:
    if event.reply.for_agent:
        from oncetold.hooks.delivery import count_delivery

        count_delivery(event, cards)
    if cards:
        event.session.add("delivered", *[card.identity for card in cards])
