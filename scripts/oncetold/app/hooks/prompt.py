"""UserPromptSubmit: notices a correction, and brings up the lessons that bear on the prompt."""

from __future__ import annotations

import os

from oncetold.app.hooks import planning
from oncetold.app.hooks.event import HOW_TO_USE, SKILL, Event, count_delivery, deliver, scheduled_fingerprint
from oncetold.app.hooks.turn_end import follow_prompt, propose_at_the_break
from oncetold.clients.speech import own_words
from oncetold.core.project import LEARNINGS
from oncetold.core.settings import Settings
from oncetold.core.state import told_notes
from oncetold.core.text import one_line
from oncetold.core.words import same_topic, terms
from oncetold.lessons import counters
from oncetold.lessons.cards import Card
from oncetold.scanning.detector import detect, is_wrap_up

MAX_RECALLED = 3
_MARKS = ("👍", "👎", "✅", "❌", ":+1:", ":-1:", ":thumbs")
_ANSWERS = frozenset(
    """sound partly partially off thumbs up down +1 -1 yes yep yeah no not quite really mostly half right correct
    agreed agree disagree good bad call""".split()  # noqa: SIM905
)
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
        _offer_the_counts(event, unwritten)


def _respond(event: Event, words: str, label: str, is_typed: bool) -> None:
    matches = [card for card in event.index.search(words) if card.live]
    new = [card for card in matches if not _is_in_the_context(event, card)][:MAX_RECALLED]
    if new:
        deliver(event, f"oncetold: approved lessons that may bear on this. {HOW_TO_USE}", new)
        event.session.delivered.add(*(card.identity for card in new))
    likely = suspects(matches, label) if is_typed else []
    _name_once(event, likely)
    if label != "none":
        capture_signal(event, label, words, next(iter(likely), None))
    if event.reply.for_agent:
        count_delivery(event, new)


def suspects(matches: list[Card], label: str) -> list[Card]:
    """The lessons that a prompt may repeat. When it sounds like a correction, a weaker match will do."""
    strong = sorted([card for card in matches if card.strength >= _STRONG], key=lambda card: -card.strength)
    if not strong and label in _MAY_REPEAT:
        return matches[:1]
    return strong[:_MOST_NAMED]


def _is_in_the_context(event: Event, card: Card) -> bool:
    if card.loaded or card.identity in event.session.delivered.all():
        return True
    if not card.files:
        return False
    from oncetold.app.hooks.loaded_files import is_loaded

    return is_loaded(event, card.files)


def _name_once(event: Event, cards: list[Card]) -> None:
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
    if card.type != "edit" and _is_in_the_context(event, card):
        return name
    return f'{name} ("{one_line(words, _GIST)}")'


def _offer_the_counts(event: Event, unwritten: str) -> None:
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
    """Of a prompt, a refusal or an error. `repeats` is the stored lesson that the text seems to be about."""
    from oncetold.masking.levels import short_quote
    from oncetold.masking.names import denied_names
    from oncetold.scanning.signals import REJECTED, SignalLog, new_signal

    for_agent = event.reply.for_agent
    place = len(for_agent)
    if kind != "approval":  # first, so that a deny-list that cannot be read costs only the stored text
        _point_to_the_skill(event, kind, repeats)
    names, log = denied_names(event.project), SignalLog(event.project)
    more = {"turn": str(event.session.get("turn") or "")}
    if context:
        more["context"] = short_quote(context, names, _GIST)
    signal = new_signal(kind, short_quote(text, names), event.session_id, **more)
    if kind == "approval":
        log.add(signal)
        return
    topic = set(terms(signal.quote))
    earlier = [other for other in log.recent()[-_COMPARED:] if same_topic(topic, set(terms(other.quote)))]
    was_skipped = any(other.outcome == REJECTED for other in earlier)
    is_second = kind in _CORRECTING and any(not other.outcome and other.kind != "approval" for other in earlier)
    for_agent[place] += _remark(bool(repeats), is_second, was_skipped)
    log.add(signal)
    if not was_skipped:
        event.session.unproposed.add(signal.id)
        if kind == "rule" or is_second:
            propose_at_the_break(event)


def _point_to_the_skill(event: Event, kind: str, repeats: Card | None) -> None:
    event.reply.for_agent.append(f"oncetold: {_POINTERS[kind]}")
    if repeats:
        _name_once(event, [repeats])
    if not event.session.started:
        from oncetold.app.hooks.own_commands import give_the_path

        give_the_path(event)


def _remark(matches_a_lesson: bool, is_second: bool, was_skipped: bool) -> str:
    if was_skipped:
        return " The user has declined to save this before, so do not offer it unless they ask."
    if matches_a_lesson:
        return " If it reverses a saved lesson, supersede that."
    if is_second:
        return " It has come up before, so it is worth a lesson."
    return ""
