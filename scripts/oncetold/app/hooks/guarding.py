"""Applies the checks to a call or to the end of a turn, and answers it.

A denied call that is made again goes to the user, and the agent is sent back once a turn, so nobody is trapped.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.objections import (
    MAX_IN_FULL,
    Objection,
    ask_after_a_denial,
    ask_first,
    deny,
    identities,
    objection_to,
    objection_to_a_marker,
    one_for_each_lesson,
    reasons,
    tell_of_the_end,
)
from oncetold.checks.allowances import Allowance, allowances
from oncetold.checks.call_log import AWAITED, EDITOR, OpenCall
from oncetold.checks.evaluation import Evaluator, Result
from oncetold.checks.file_history import look_at
from oncetold.checks.ledger import NEVER, SENT_BACK, TURN_ENDED, WROTE, Fact, key_of, tag_of, was_sent_back
from oncetold.checks.matching import Text, covers_path, marks_for
from oncetold.checks.model import ASK, DENY, EDIT, REMIND
from oncetold.checks.steps import Step, is_too_large, strings_in
from oncetold.checks.workspace import Disk
from oncetold.core import jsondata
from oncetold.core.project import is_repository

_ANY_DENIAL = "denied"
_AFTER_A_STOP = (
    "oncetold: do what the lesson says instead, and tell the user so in one line. Do not look for a spelling that "
    "gets past it."
)
_HOW_TO_ASK = " If the user does want this very call, make it again and they will be asked."
_HOW_TO_ALLOW = (
    " If the user has said that the rule does not hold here, give `oncetold propose --json` the draft {draft}, with "
    '"paths" to narrow it: one dialog then covers this session.'
)


class Guard:
    """For one hook. tracking.ScriptGuard adds what a call needs that can change files without showing how."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self._checklist = event.checklist
        self._ledger = event.ledger
        self._disk = Disk(event.project, event.input.folder, event.session_id, event.warn)
        self._evaluator = Evaluator(event.checklist, event.ledger, self._disk, self._is_allowed)

    def before_call(self, opened: OpenCall) -> None:
        event, call = self._event, self._event.input.call
        if is_too_large(call):
            event.warn("A command was too large to be checked, so it was let through.")
        result = self._evaluator.of_call(call)
        commit = next((step for step in result.steps if step.is_a_commit), None)
        objections = self._answer(result, commit, self._answer_a_call)
        if event.reply.decision == DENY:
            return
        approved = [fact for one in objections if one.then != REMIND for fact in one.approvals]
        self._ledger.note([*result.facts, *result.postponed, *approved], tag_of(call))
        opened.call.start = result.at
        if result.facts:
            opened.state = AWAITED
        self._track(opened, result)

    def _track(self, opened: OpenCall, result: Result) -> None:
        """Fills in the record of an editing tool's call, and looks at its files."""
        edited = [step.path for step in result.steps if step.kind == EDIT]
        if edited and self._checklist.follows_the_disk:
            opened.call.means, opened.state = EDITOR, AWAITED
            opened.call.typed_at = result.at - 1
            self._note_a_writer({self._disk.folder}, edited)

    def _note_a_writer(self, folders: set[str], named: list[str]) -> None:
        checkout_at = self._disk.checkout_at
        checkouts = set(map(checkout_at, folders)) | look_at(self._event.project, named, checkout_at)
        self._ledger.note([Fact(WROTE, subject=key_of(checkout)) for checkout in checkouts])

    def at_stop(self) -> None:
        hook = self._event.input
        result = self._evaluator.of_stop(hook.stop, hook.background_commands)
        has_written = self._ledger.last(WROTE) > self._ledger.last(TURN_ENDED)
        self._answer(result, result.steps[0] if has_written else None, self._answer_a_stop)

    def _answer(
        self, result: Result, step: Step | None, answer: Callable[[Result, list[Objection]], None]
    ) -> list[Objection]:
        """`step` is a commit or a stop, at which the changes on disk count too. Questions for a model come last."""
        event = self._event
        objections = [objection_to(event, violation) for violation in result.violations]
        objections += self._markers_in(result.steps)
        if (step and self._checklist.follows_the_disk) or self._may_have_questions(result):
            from oncetold.app.hooks.on_disk import Inspection

            inspection = Inspection(event, self._disk, result, step, self._is_allowed)
            objections += inspection.objections
            answer(result, objections)
            inspection.ask_the_questions()
        else:
            answer(result, objections)
        for owner in result.too_slow:
            name = self._checklist.lessons[owner].name
            event.warn(f"A pattern of lesson {name} ran for over a second, so it stopped nothing. Have it simplified.")
        return objections

    def _may_have_questions(self, result: Result) -> bool:
        if result.to_judge or (self._event.input.name == "Stop" and self._event.session.get("sent_back_for")):
            return True
        has_git = is_repository(self._event.project.root)
        return not has_git and any(compiled.check.judge for compiled in self._checklist.checks_on(EDIT))

    def _answer_a_stop(self, result: Result, objections: list[Objection]) -> None:
        event = self._event
        objections = one_for_each_lesson([one for one in objections if one.then != REMIND])
        if objections and not (event.input.stop.is_continued or was_sent_back(self._ledger)):
            self._ledger.note([Fact(SENT_BACK)])  # first: if this fails, the agent could be sent back again and again
            deny(event, reasons(objections) + _how_to_allow(objections[0]))
            event.count("stopped", identities(objections))
            return
        if not result.is_waiting:
            self._ledger.note([*result.facts, Fact(TURN_ENDED)])
        for objection in [one for one in objections if one.can_be_mended][:MAX_IN_FULL]:
            tell_of_the_end(event, objection.heading)

    def _answer_a_call(self, result: Result, objections: list[Objection]) -> None:
        """The strictest kind of objection decides."""
        denials, asks, reminders = (
            one_for_each_lesson([one for one in objections if one.then == then]) for then in (DENY, ASK, REMIND)
        )
        if denials:
            self._deny_or_ask(denials, asks)
            return
        if asks:
            ask_first(self._event, reasons(asks))
            self._event.count("stopped", identities(asks))
        else:
            self._remind(reminders)
        if result.relevant or any(step.is_a_commit for step in result.steps):
            self._forget_denials()

    def _deny_or_ask(self, denials: list[Objection], asks: list[Objection]) -> None:
        event, ledger, call = self._event, self._ledger, self._event.input.call.fingerprint
        # Asking comes first: were the denial not recorded, it would be repeated for ever.
        ask_after_a_denial(event, reasons(denials + asks))
        mended = ledger.last(key_of(call, "mended"))
        new = [lesson for lesson in identities(denials) if ledger.last(key_of(call, lesson)) <= mended]
        if not new:
            event.session.disputed.put(call, identities(denials))
            return
        ledger.note([Fact(_ANY_DENIAL), Fact(key_of(call)), *(Fact(key_of(call, lesson)) for lesson in new)])
        deny(event, reasons(denials))
        how_to_ask = _HOW_TO_ASK if event.client.can_ask(event.input) else ""
        event.reply.for_agent.append(_AFTER_A_STOP + how_to_ask + _how_to_allow(denials[0]))
        event.count("stopped", new)

    def _forget_denials(self) -> None:
        """The call passes now, so if it fires again later, that is a new lapse and not the agent insisting."""
        if self._ledger.last(_ANY_DENIAL) > NEVER:
            call = self._event.input.call.fingerprint
            if self._ledger.last(key_of(call)) > self._ledger.last(key_of(call, "mended")):
                self._ledger.note([Fact(key_of(call, "mended"))])

    def _remind(self, reminders: list[Objection]) -> None:
        event, agent = self._event, self._event.input.agent
        new = [one for one in reminders if not event.session.reminded.has(agent, one.lesson.identity)][:MAX_IN_FULL]
        for lesson, *_ in new:
            advice = lesson.advice(lead=" ")
            event.reply.for_agent.append(f"oncetold: lesson {lesson.name} applies here: {lesson.summary}{advice}")
        for identity in identities(new):
            event.session.reminded.add(agent, identity)
        event.count("delivered", identities(new))

    def _markers_in(self, steps: list[Step]) -> list[Objection]:
        """Objects to each `oncetold: allow` that the call adds to a file which the lesson checks."""
        call = self._event.input.call
        if not any("oncetold:" in text for text in strings_in(call.given)):
            return []
        writes = self._texts_written(steps)
        objections = []
        for check, owner, *_ in self._checklist.checks_on(EDIT):
            lesson = self._checklist.lessons[owner]
            for text, file in writes:
                adds_one = text and marks_for(lesson, text.text) > marks_for(lesson, text.before)
                if adds_one and check.reads_text and file.is_among(check.paths or ["*"]):
                    objections.append(objection_to_a_marker(lesson, file.name, [tag_of(call)]))
        return objections

    def _texts_written(self, steps: list[Step]) -> list[tuple[Text | None, Step]]:
        """Each with the file that it goes to."""
        return [(step.text, step) for step in steps if step.kind == EDIT and step.text]

    @cached_property
    def _allowances(self) -> list[Allowance]:
        return allowances(self._event.project)

    def _is_allowed(self, owner: int, step: Step, author: str = "") -> bool:
        """Whether the user has made an exception, in this session or in that of an edit's author."""
        identity, sessions = self._checklist.lessons[owner].identity, (self._event.session_key, author)
        granted = [one for one in self._allowances if one.lesson == identity and one.session in sessions]
        if any(not one.paths or step.is_among(one.paths) for one in granted):
            return True
        if not granted or step.kind == EDIT:
            return False
        # A commit or a stop is excused if all the edits that the lesson's `after` is about are in the allowed paths.
        afters = [one.check.after for one in self._checklist.all_checks() if one.owner == owner and one.check.after]
        if not (afters and step.changes):
            return False
        paths = [file.change.path for file in step.changes.files]
        watched = [path for path in paths if any(covers_path(after, path) for after in afters)]
        return bool(watched) and all(any(covers_path(one.paths, path) for one in granted) for path in watched)


def _how_to_allow(objection: Objection) -> str:
    lesson = objection.lesson
    draft = {"kind": "allow", "lesson": lesson.key or lesson.name, "quote": "their words"}
    return _HOW_TO_ALLOW.format(draft=jsondata.dumps(draft))
