"""UserPromptSubmit: notices a correction, and brings up the lessons that bear on the prompt."""

from __future__ import annotations

import os

from oncetold.app.hooks import capture, planning
from oncetold.app.hooks.event import HOW_TO_USE, Event, count_delivery, deliver, scheduled_fingerprint
from oncetold.app.hooks.turn_end import follow_prompt, propose_at_the_break
from oncetold.clients.speech import own_words
from oncetold.core.project import LEARNINGS
from oncetold.core.settings import Settings
from oncetold.lessons import counters
from oncetold.lessons.index import Card
from oncetold.scanning.detector import detect, is_wrap_up

MAX_RECALLED = 3
_MARKS = ("👍", "👎", "✅", "❌", ":+1:", ":-1:", ":thumbs")
_ANSWERS = frozenset(
    """sound partly partially off thumbs up down +1 -1 yes yep yeah no not quite really mostly half right correct
    agreed agree disagree good bad call""".split()  # noqa: SIM905
)


def on_prompt(event: Event) -> None:
    prompt = event.input.prompt
    is_automatic = prompt.is_automatic or scheduled_fingerprint(prompt.text) in event.session.scheduled.all()
    try:
        _notice_and_recall(event, is_automatic)
    finally:  # a full signal log must not make a check forget what the user asked for
        follow_prompt(event, not (is_automatic or event.in_subagent))


def _notice_and_recall(event: Event, is_automatic: bool) -> None:
    prompt, session = event.input.prompt.text, event.session
    words = "" if event.in_subagent else own_words(prompt)
    is_typed = bool(words) and not is_automatic
    with session:
        if is_typed:
            session.turn.add_one()
            counters.count_session(event.project, session)
        if words:
            label = _label(event, prompt) if is_typed else "none"
            if is_typed and _is_for_a_loop(event, words, label):
                label = "none"
            _respond(event, words, label, is_typed)
            planning.on_words(event, words)
        if is_typed:
            session.prompted.clear()
            _at_a_wrap_up(event, prompt)
        session.fresh.clear()


def _label(event: Event, prompt: str) -> str:
    settings, session = Settings(event.project), event.session
    if not settings.signals:
        return "none"
    return detect(prompt, bool(session.fresh), bool(session.prompted), settings.cues)


def _is_for_a_loop(event: Event, words: str, label: str) -> bool:
    if label == "none" and not _may_be_a_verdict(words):
        return False
    project = event.project
    if not any(os.path.isdir(project.path(f"{prefix}{LEARNINGS}/loops")) for prefix in project.checkouts()):
        return False
    from oncetold.app.hooks.loops import points_to_a_loop

    return points_to_a_loop(event, words)


def _may_be_a_verdict(words: str) -> bool:
    """A run ends with a question that one word can answer."""
    opening = words[:40].lower().replace(".", ",").partition(",")[0].strip(" !").split()
    return any(mark in words for mark in _MARKS) or (bool(opening) and _ANSWERS.issuperset(opening))


def _at_a_wrap_up(event: Event, prompt: str) -> None:
    has_signals = event.session.unproposed and not event.session.at_break
    unwritten = "" if event.input.is_planning else event.index.unwritten
    if not ((has_signals or unwritten) and is_wrap_up(prompt)):
        return
    if has_signals:
        propose_at_the_break(event)
    if unwritten:
        capture.offer_the_counts(event, unwritten)


def _respond(event: Event, words: str, label: str, is_typed: bool) -> None:
    matches = [card for card in event.index.search(words) if card.live]
    new = [card for card in matches if not capture.is_in_the_context(event, card)][:MAX_RECALLED]
    _recall(event, new)
    likely = capture.suspects(matches, label) if is_typed else []
    capture.name_once(event, likely)
    if label != "none":
        capture.capture_signal(event, label, words, next(iter(likely), None))
    if event.reply.for_agent:
        count_delivery(event, new)


def _recall(event: Event, cards: list[Card]) -> None:
    if cards:
        deliver(event, f"oncetold: approved lessons that may bear on this. {HOW_TO_USE}", cards)
        event.session.delivered.add(*(card.identity for card in cards))
