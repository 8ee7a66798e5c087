"""What is done when a lesson is broken: the call is denied or put to the user, or the agent is sent back.

A denied call that is made again goes to the user, and the agent is sent back once a turn, so nobody
is trapped.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oncetold.app.hooks.event import Event
from oncetold.checks.conditions import why_it_does_not_count
from oncetold.checks.evaluation import Result, Violation
from oncetold.checks.ledger import (
    IF_IT_RAN,
    MARKER,
    SENT_BACK,
    TURN_ENDED,
    Fact,
    key_of,
    key_of_approval,
    tag_of,
    was_sent_back,
)
from oncetold.checks.model import ASK, DENY, REMIND, Guarded
from oncetold.core import jsondata
from oncetold.core.text import one_line

# Each takes the reasons. The reviewer's findings are put in the same words.
STOPPED = "Stopped by oncetold {}"
ASKED_FIRST = "You are asked first because of oncetold {}"
ASKED_AFTER_A_DENIAL = "This call goes against oncetold {}\nRun it anyway?"
ENDED_AGAINST = "The turn ended against {}"

_MAX_IN_FULL, _MAX_NAMED = 3, 10
_ADDS_A_MARKER = (
    "It adds the comment `oncetold: allow`, which excuses a line for good. Only the user can agree to that."
)
_AFTER_A_STOP = (
    "oncetold: do what the lesson says instead, and tell the user so in one line. Do not look for "
    "a spelling that gets past it."
)
_HOW_TO_ASK = " If the user does want this very call, make it again and they will be asked."
_HOW_TO_ALLOW = (
    " If the user has said that the rule does not hold here, give `oncetold propose --json` the "
    'draft {}, with "paths" to narrow it: one dialog then covers this session.'
)


class Objection(NamedTuple):
    lesson: Guarded
    then: str
    subject: str = ""  # a word, a command, a file, or files with their lines
    remark: str = ""
    approvals: Sequence[Fact] = ()  # for the ledger, if the user lets the call run
    can_be_mended: bool = True  # "reread your diff" holds as much afterwards

    @property
    def heading(self) -> str:
        subject = self.subject and f' ("{self.subject}")'
        return f"lesson {self.lesson.name}{subject}: {self.lesson.summary}"


def objection_to(event: Event, violation: Violation) -> Objection:
    check, lesson = violation.check, event.checklist.lessons[violation.owner]
    why = why_it_does_not_count(violation.last_run)
    return Objection(
        lesson,
        check.then,
        subject=one_line(violation.matched(), 60),
        remark=why and f"The last run does not count: {why}.",
        approvals=approvals(lesson, [tag_of(event.input.call)], check.on),
        can_be_mended=bool(check.need or check.reads_text),
    )


def objection_to_a_marker(lesson: Guarded, subject: str, tags: Sequence[str]) -> Objection:
    """The calls with these tags excuse a line from the lesson, and the user has not agreed."""
    return Objection(lesson, ASK, subject, _ADDS_A_MARKER, approvals(lesson, tags, MARKER))


def approvals(lesson: Guarded, tags: Sequence[str], kind: str) -> list[Fact]:
    """Facts that keep what the user agreed to in these calls from being found again on disk."""
    return [Fact(key_of_approval(lesson.identity, tag, kind), IF_IT_RAN) for tag in tags]


def reasons(objections: list[Objection], in_full: int = _MAX_IN_FULL) -> str:
    """The first few objections with their advice, and the rest by name."""
    parts = [f"{one.heading}{one.lesson.advice()}\n{one.remark}".rstrip() for one in objections[:in_full]]
    if others := objections[in_full:]:
        parts.append("; ".join(one.heading for one in others[:_MAX_NAMED]))
    return "\nAnd ".join(parts)


def first_few(names: Iterable[str], most: int) -> str:
    """A list such as "a, b and 3 more"."""
    names = list(names)
    shown = ", ".join(one_line(name, 130) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def answer(event: Event, result: Result, objections: list[Objection]) -> None:
    """Puts the objections into the hook's reply. At a call, the strictest kind decides."""
    if event.input.name == "Stop":
        _answer_a_stop(event, result, _first_of_each_lesson(objections, DENY, ASK))
        return
    asks = _first_of_each_lesson(objections, ASK)
    if denials := _first_of_each_lesson(objections, DENY):
        _deny_or_ask(event, denials, asks)
        return
    if asks:
        event.reply.decide(ASK, ASKED_FIRST.format(reasons(asks)))
        event.count("stopped", _identities(asks))
    else:
        _remind(event, _first_of_each_lesson(objections, REMIND))
    # If it was denied before and fires again later, that is a new lapse, not the agent insisting.
    call = event.input.call.fingerprint
    if event.ledger.last(key_of(call)) > event.ledger.last(key_of(call, "mended")):
        event.ledger.note([Fact(key_of(call, "mended"))])


def ask_to_undo(event: Event, objections: list[Objection]) -> None:
    """Tells the agent to undo a call that has already run."""
    if objections := _first_of_each_lesson(objections, DENY, ASK):
        cure = "Undo that change, or ask the user whether to keep it."
        event.reply.for_agent.append(f"oncetold: that call went against {reasons(objections)}\n{cure}")
        event.count("stopped", _identities(objections))


def _answer_a_stop(event: Event, result: Result, objections: list[Objection]) -> None:
    if objections and not (event.input.stop.is_continued or was_sent_back(event.ledger)):
        event.ledger.note([Fact(SENT_BACK)])  # first: if this fails, it could be sent back for ever
        event.reply.decide(DENY, STOPPED.format(reasons(objections)) + _how_to_allow(objections[0].lesson))
        event.count("stopped", _identities(objections))
        return
    if not result.is_waiting:
        event.ledger.note([*result.facts, Fact(TURN_ENDED)])
    unmended = [one.heading for one in objections if one.can_be_mended]
    event.reply.for_user += map(ENDED_AGAINST.format, unmended[:_MAX_IN_FULL])


def _deny_or_ask(event: Event, denials: list[Objection], asks: list[Objection]) -> None:
    ledger, call = event.ledger, event.input.call.fingerprint
    # Asking comes first: were the denial not recorded, it would be repeated for ever.
    event.reply.decide(ASK, ASKED_AFTER_A_DENIAL.format(reasons(denials + asks)))
    mended = ledger.last(key_of(call, "mended"))
    new = [lesson for lesson in _identities(denials) if ledger.last(key_of(call, lesson)) <= mended]
    if not new:
        event.session.disputed.put(call, _identities(denials))
        return
    ledger.note([Fact(key_of(call)), *(Fact(key_of(call, lesson)) for lesson in new)])
    event.reply.decide(DENY, STOPPED.format(reasons(denials)))
    how_to_ask = _HOW_TO_ASK if event.client.can_ask(event.input) else ""
    event.reply.for_agent.append(_AFTER_A_STOP + how_to_ask + _how_to_allow(denials[0].lesson))
    event.count("stopped", new)


def _remind(event: Event, reminders: list[Objection]) -> None:
    agent = event.input.agent
    new = [one for one in reminders if not event.session.reminded.has(agent, one.lesson.identity)][:_MAX_IN_FULL]
    for lesson, *_ in new:
        advice = lesson.advice(lead=" ")
        event.reply.for_agent.append(f"oncetold: lesson {lesson.name} applies here: {lesson.summary}{advice}")
    for identity in _identities(new):
        event.session.reminded.add(agent, identity)
    event.count("delivered", _identities(new))


def _first_of_each_lesson(objections: list[Objection], *thens: str) -> list[Objection]:
    first: dict[Guarded, Objection] = {}
    for objection in objections:
        if objection.then in thens:
            first.setdefault(objection.lesson, objection)
    return list(first.values())


def _identities(objections: list[Objection]) -> list[str]:
    return [objection.lesson.identity for objection in objections]


def _how_to_allow(lesson: Guarded) -> str:
    draft = {"kind": "allow", "lesson": lesson.key or lesson.name, "quote": "their words"}
    return _HOW_TO_ALLOW.format(jsondata.dumps(draft))
