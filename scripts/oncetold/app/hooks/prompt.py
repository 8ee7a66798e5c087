"""UserPromptSubmit: notices a correction, and brings up the lessons that bear on the prompt."""

from __future__ import annotations

from oncetold.app.hooks import planning
from oncetold.app.hooks.delivery import HOW_TO_USE, count_delivery, deliver, index_of, loaded_among
from oncetold.app.hooks.event import Event, scheduled_fingerprint
from oncetold.app.hooks.turn_end import follow_prompt, propose_at_the_break
from oncetold.clients.speech import own_words
from oncetold.core.settings import Settings
from oncetold.core.state import told_notes
from oncetold.core.text import one_line
from oncetold.core.words import same_topic, terms
from oncetold.lessons import counters
from oncetold.lessons.recall import Card
from oncetold.scanning.detector import SIGNALS, detect, is_wrap_up

_MOST_RECALLED, _MOST_NAMED = 3, 2  # lessons
_STRONG_MATCH = 1.22  # benchmarks/repeats.py measures what this trades
_SIGNALS_COMPARED = 15
_GIST = 120  # characters

_VERDICT_MARKS = ("👍", "👎", "✅", "❌", ":+1:", ":-1:", ":thumbs")
_VERDICT_WORDS = frozenset(
    """sound partly partially off thumbs up down +1 -1 yes yep yeah no not quite really mostly half
    right correct agreed agree disagree good bad call""".split()  # noqa: SIM905
)

_SKILL = "the oncetold:self-improvement skill"
_POINTERS = {
    "correction": f"This may be a correction. If it is, stop and use {_SKILL} before you retry.",
    "denial": f"The user refused that call and said why. If it corrects you, use {_SKILL} before you retry.",
    "retry": f"The last fix may have failed. If so, stop and use {_SKILL} before you try again.",
    "rule": f"This may be a standing rule. If it is, follow it and use {_SKILL} to offer it as a lesson.",
    "error": f"This has failed the same way twice. Stop and use {_SKILL} before you try again.",
}


def on_prompt(event: Event) -> None:
    prompt, session = event.input.prompt, event.session
    is_scheduled = scheduled_fingerprint(prompt.text) in session.scheduled.all()
    is_typed = not (prompt.is_automatic or is_scheduled or event.in_subagent)
    try:
        with session:
            if not event.in_subagent and (words := own_words(prompt.text)):
                _respond(event, words, is_typed)
            session.fresh.clear()
    finally:  # a full signal log must not make a check forget what the user asked for
        follow_prompt(event, is_typed)


def _respond(event: Event, words: str, is_typed: bool) -> None:
    """A prompt that a program sent gets its lessons too, but is no turn and no signal."""
    session, label = event.session, "none"
    if is_typed:
        session.turn.add_one()
        counters.count_session(event.project, session)
        label = _label(event, words)
        session.prompted.clear()
    matches = [card for card in index_of(event).search(words) if card.live]
    new = [card for card in matches if not _is_in_the_context(event, card)][:_MOST_RECALLED]
    if new:
        deliver(event, f"oncetold: approved lessons that may bear on this. {HOW_TO_USE}", new)
        session.delivered.add(*(card.identity for card in new))
    repeated = suspects(matches, label) if is_typed else []
    _name_once(event, repeated)
    if label != "none":
        capture_signal(event, label, words, next(iter(repeated), None))
    if event.reply.for_agent:
        count_delivery(event, new)
    planning.on_words(event, words)
    if is_typed:
        _at_a_wrap_up(event)


def _label(event: Event, words: str) -> str:
    """The detector's label, or `none` if the words seem to be a verdict on a loop's run."""
    project, session, label = event.project, event.session, "none"
    settings = Settings(project)
    if settings.signals:
        label = detect(event.input.prompt.text, bool(session.fresh), bool(session.prompted), settings.cues)
    if (label != "none" or _may_be_a_verdict(words)) and project.has_loops():
        from oncetold.app.hooks.loops import points_to_a_loop

        if points_to_a_loop(event, words):
            return "none"
    return label


def _may_be_a_verdict(words: str) -> bool:
    """A run ends with a question that one word can answer."""
    opening = words[:40].lower().replace(".", ",").partition(",")[0].strip(" !").split()
    if opening and _VERDICT_WORDS.issuperset(opening):
        return True
    return any(mark in words for mark in _VERDICT_MARKS)


def suspects(matches: list[Card], label: str) -> list[Card]:
    """The lessons that a prompt may repeat. For a correction, a weaker match will do."""
    strong = [card for card in matches if card.strength >= _STRONG_MATCH]
    if not strong and label in SIGNALS:
        return matches[:1]
    return sorted(strong, key=lambda card: -card.strength)[:_MOST_NAMED]


def _is_in_the_context(event: Event, card: Card) -> bool:
    """A playbook edit always counts as there, since it is only ever named and never delivered."""
    if card.type == "edit" or card.identity in event.session.delivered.all():
        return True
    return bool(card.files and loaded_among(event, card.files))


def _name_once(event: Event, cards: list[Card]) -> None:
    """Tells the agent how to note a repeat of these lessons."""
    new = [card for card in cards if card.identity not in event.session.named.all()]
    if not new:
        return
    names = []
    for card in new:
        name, _, words = card.line.removeprefix("- [").partition("] ")
        if card.type == "edit" or not _is_in_the_context(event, card):  # the id alone would mean nothing
            name += f' ("{one_line(words, _GIST)}")'
        names.append(name)
    when = " once planning ends" if event.input.is_planning else ""
    event.reply.for_agent.append(
        f"oncetold: only if the user is having to ask again for {' or '.join(names)}, "
        f"run `oncetold note 'their words' --repeat ID`{when}."
    )
    event.session.named.add(*(card.identity for card in new))


def _at_a_wrap_up(event: Event) -> None:
    """If the user is finishing up, brings up open signals and repeats that no file has yet."""
    has_signals = event.session.unproposed and not event.session.at_break
    unwritten = "" if event.input.is_planning else index_of(event).unwritten
    if not ((has_signals or unwritten) and is_wrap_up(event.input.prompt.text)):
        return
    if has_signals:
        propose_at_the_break(event)
    told = told_notes(event.project)
    if unwritten and told.get("repeats") != unwritten:
        event.reply.for_agent.append(
            "oncetold: some noted repeats are not in the shared counts yet. Before you finish, "
            'give `oncetold propose --json` the draft {"kind": "repeats"} and ask as it prints.'
        )
        told.set(repeats=unwritten)


def capture_signal(event: Event, kind: str, text: str, repeats: Card | None = None, context: str = "") -> None:
    """Logs a prompt, a refusal or an error. `repeats` is the lesson that it may be about."""
    from oncetold.masking.levels import short_quote
    from oncetold.masking.names import denied_names
    from oncetold.scanning.signals import REJECTED, SignalLog, new_signal

    for_agent = event.reply.for_agent
    pointer = len(for_agent)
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
    earlier = [one for one in log.recent()[-_SIGNALS_COMPARED:] if same_topic(topic, set(terms(one.quote)))]
    if any(one.outcome == REJECTED for one in earlier):
        for_agent[pointer] += " The user has declined to save this before, so do not offer it unless they ask."
        log.add(signal)
        return
    is_waiting = any(not one.outcome and one.kind != "approval" for one in earlier)
    is_second = is_waiting and kind in ("correction", "retry", "denial")
    if repeats:
        for_agent[pointer] += " If it reverses a saved lesson, supersede that."
    elif is_second:
        for_agent[pointer] += " It has come up before, so it is worth a lesson."
    log.add(signal)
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
