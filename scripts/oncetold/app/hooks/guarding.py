"""Acts on what the judge finds. A stopped call that is made again goes to the user, so nobody is trapped."""

from __future__ import annotations

from oncetold.app.hooks.event import Event
from oncetold.checks import model
from oncetold.checks.evaluation import Result, Violation, evaluate
from oncetold.checks.ledger import NEVER, Fact, key_of, tag_of
from oncetold.checks.model import Checklist, Guarded
from oncetold.checks.workspace import Disk
from oncetold.clients.actions import Prompt, Stop, ToolCall
from oncetold.clients.protocol import ASK, DENY

_MAX_NAMED = 3
_ANY_DENIAL = key_of("denied")
_AFTER_A_STOP = (
    "oncetold: do what the lesson says instead, and tell the user so in one line. Do not look for a spelling that "
    "gets past it."
)
_HOW_TO_ASK = " If the user does want this very call, make it again and they will be asked."


def guard_call(event: Event, checklist: Checklist) -> None:
    call = event.input.call
    ruling = _ruling(event, checklist, call)
    fired: dict[str, dict[int, Violation]] = {then: {} for then in model.THENS}
    for firing in ruling.firings:
        fired[firing.check.then].setdefault(firing.check.owner, firing)
    if fired[model.DENY]:
        _stop(event, checklist, list(fired[model.DENY].values()))
    elif fired[model.ASK]:
        reasons = _reasons(checklist, list(fired[model.ASK].values()))
        event.reply.decide(ASK, f"You are asked first because of oncetold {reasons}")
    elif fired[model.REMIND]:
        _remind(event, [checklist.lesson(owner) for owner in fired[model.REMIND]])
    if ruling.occasions and not fired[model.DENY] and event.ledger.last(_ANY_DENIAL) > NEVER:
        _forget_denials(event)
    if event.reply.decision != DENY:
        event.ledger.note(ruling.facts, tag_of(call))


def guard_stop(event: Event, checklist: Checklist) -> None:
    ruling = _ruling(event, checklist, event.input.stop)
    event.ledger.note(ruling.facts)  # before the reply: if this fails, the agent could be sent back again and again
    firings = list({firing.check.owner: firing for firing in reversed(ruling.firings)}.values())
    if firings:
        event.reply.decide(DENY, f"Stopped by oncetold {_reasons(checklist, firings)}")
        _count(event, "stopped", [checklist.lesson(firing.check.owner) for firing in firings])


def follow_prompt(event: Event, checklist: Checklist) -> None:
    event.ledger.note(_ruling(event, checklist, event.input.prompt).facts)


def _ruling(event: Event, checklist: Checklist, action: ToolCall | Stop | Prompt) -> Result:
    ruling = evaluate(checklist, action, event.ledger, Disk(event.project, event.input.folder))
    for owner in ruling.too_slow:
        name = checklist.lesson(owner).name
        event.warn(f"A pattern of lesson {name} ran for over a second, so it stopped nothing. Have it simplified.")
    return ruling


def _stop(event: Event, checklist: Checklist, firings: list[Violation]) -> None:
    call, ledger = event.input.call.fingerprint, event.ledger
    lessons = [checklist.lesson(firing.check.owner) for firing in firings]
    reasons = _reasons(checklist, firings)
    # Asking comes first: were the stop not recorded, a denial would be repeated for ever.
    event.reply.decide(ASK, f"This call goes against oncetold {reasons}\nRun it anyway?")
    mended = ledger.last(key_of(call, "mended"))
    new = [lesson for lesson in lessons if ledger.last(key_of(call, lesson.identity)) <= mended]
    if not new:
        event.session.disputed.put(call, [lesson.identity for lesson in lessons])
        return
    ledger.note([Fact(_ANY_DENIAL), Fact(key_of(call)), *[Fact(key_of(call, lesson.identity)) for lesson in new]])
    event.reply.decide(DENY, f"Stopped by oncetold {reasons}")
    how_to_ask = _HOW_TO_ASK if event.client.can_ask(event.input) else ""
    event.reply.for_agent.append(_AFTER_A_STOP + how_to_ask)
    _count(event, "stopped", new)


def _forget_denials(event: Event) -> None:
    """The call passes now, so if it fires again later, that is a new lapse and not the agent insisting."""
    call = event.input.call.fingerprint
    if event.ledger.last(key_of(call)) > event.ledger.last(key_of(call, "mended")):
        event.ledger.note([Fact(key_of(call, "mended"))])


def _remind(event: Event, lessons: list[Guarded]) -> None:
    agent, reminded = event.input.agent, event.session.reminded
    new = [lesson for lesson in lessons if not reminded.has(agent, lesson.identity)][:_MAX_NAMED]
    for lesson in new:
        advice = "" if lesson.instead == lesson.summary else f" {lesson.instead}"
        event.reply.for_agent.append(f"oncetold: lesson {lesson.name} applies here: {lesson.summary}{advice}")
    for lesson in new:
        reminded.add(agent, lesson.identity)
    _count(event, "delivered", new)


def _reasons(checklist: Checklist, firings: list[Violation]) -> str:
    return "\nAnd ".join([_reason(checklist.lesson(firing.check.owner), firing) for firing in firings[:_MAX_NAMED]])


def _reason(lesson: Guarded, firing: Violation) -> str:
    from oncetold.core.text import one_line

    matched = one_line(firing.matched(), 60)
    reason = f'lesson {lesson.name} ("{matched}"): ' if matched else f"lesson {lesson.name}: "
    reason += lesson.summary
    if lesson.instead and lesson.instead != lesson.summary:
        reason += f" Instead: {lesson.instead}"
    if firing.why_no_run_counts:
        reason += f"\nThe last run does not count: {firing.why_no_run_counts}."
    return reason


def _count(event: Event, what: str, lessons: list[Guarded]) -> None:
    if lessons:
        from oncetold.lessons import counters

        counters.record(event.project, [counters.event(what, [lesson.identity for lesson in lessons])])
