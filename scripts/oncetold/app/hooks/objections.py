"""How the agent and the user are told that a lesson is broken, whether a check or the reviewer has found it."""

from collections.abc import Sequence
from typing import NamedTuple

from oncetold.app.hooks.event import Event
from oncetold.checks.evaluation import Violation
from oncetold.checks.ledger import IF_IT_RAN, MARKER, Fact, key_of_approval, tag_of
from oncetold.checks.model import ASK, Guarded
from oncetold.clients import protocol
from oncetold.core.text import one_line

MAX_IN_FULL = 3  # further objections are only named
_MAX_NAMED = 10
_ADDS_A_MARKER = (
    "It adds the comment `oncetold: allow`, which excuses a line for good. Only the user can agree to that."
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
    return Objection(
        lesson,
        check.then,
        subject=one_line(violation.matched(), 60),
        remark=violation.why_no_run_counts and f"The last run does not count: {violation.why_no_run_counts}.",
        approvals=approvals(lesson, [tag_of(event.input.call)], check.on),
        can_be_mended=bool(check.need or check.reads_text),
    )


def objection_to_a_marker(lesson: Guarded, subject: str, tags: Sequence[str]) -> Objection:
    """The calls with these tags excuse a line from the lesson, and the user has not agreed to that."""
    return Objection(lesson, ASK, subject, _ADDS_A_MARKER, approvals(lesson, tags, MARKER))


def approvals(lesson: Guarded, tags: Sequence[str], kind: str) -> list[Fact]:
    """So that what the user has agreed to in these calls is not held against them on disk."""
    return [Fact(key_of_approval(lesson.identity, tag, kind), IF_IT_RAN) for tag in tags]


def one_for_each_lesson(objections: list[Objection]) -> list[Objection]:
    first: dict[Guarded, Objection] = {}
    for objection in objections:
        first.setdefault(objection.lesson, objection)
    return list(first.values())


def identities(objections: list[Objection]) -> list[str]:
    return list(dict.fromkeys(objection.lesson.identity for objection in objections))


def reasons(objections: list[Objection], in_full: int = MAX_IN_FULL) -> str:
    parts = [f"{one.heading}{one.lesson.advice()}\n{one.remark}".rstrip() for one in objections[:in_full]]
    if others := objections[in_full:]:
        parts.append("; ".join(one.heading for one in others[:_MAX_NAMED]))
    return "\nAnd ".join(parts)


def deny(event: Event, why: str) -> None:
    """At the end of a turn, this sends the agent back."""
    event.reply.decide(protocol.DENY, f"Stopped by oncetold {why}")


def ask_first(event: Event, why: str) -> None:
    event.reply.decide(protocol.ASK, f"You are asked first because of oncetold {why}")


def ask_after_a_denial(event: Event, why: str) -> None:
    event.reply.decide(protocol.ASK, f"This call goes against oncetold {why}\nRun it anyway?")


def tell_of_the_end(event: Event, why: str) -> None:
    event.reply.for_user.append(f"The turn ended against {why}")
