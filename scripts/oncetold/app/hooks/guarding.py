"""Acts on what the checks find. A stopped call that is made again goes to the user, so nobody is trapped."""

# Annotations are not postponed here: everyday hooks import this, and NamedTuple would compile each one.

import os
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.tracking import log_open_calls
from oncetold.checks import model
from oncetold.checks.authorship import TYPED
from oncetold.checks.evaluation import Evaluator, Result, Violation
from oncetold.checks.ledger import (
    IF_IT_RAN,
    MARKER,
    NEVER,
    SENT_BACK,
    TURN_ENDED,
    WROTE,
    Fact,
    key_of,
    key_of_approval,
    tag_of,
    was_sent_back,
)
from oncetold.checks.matching import covers_path, is_a_commit, marks_for
from oncetold.checks.model import Check, Guarded
from oncetold.checks.steps import Step, commands_of, is_too_large, strings_in
from oncetold.checks.writers import Writers
from oncetold.clients.actions import Edit, Run
from oncetold.clients.protocol import ASK, DENY
from oncetold.core import jsondata
from oncetold.core.project import is_repository
from oncetold.core.text import one_line

if TYPE_CHECKING:
    from oncetold.checks.allowances import Allowance
    from oncetold.checks.on_disk import DiskEvaluator, Finding

_MAX_NAMED = 3
_A_FILES_NAME = r"\S*\.\w{1,5}"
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
_ADDS_A_MARKER = (
    "It adds the comment `oncetold: allow`, which excuses a line for good. Only the user can agree to that."
)


class Objection(NamedTuple):
    """A violation in a call or on disk, as the reply puts it."""

    owner: int
    then: str
    subject: str  # a word, a command, a file, or files with their lines
    remark: str = ""
    approvals: Sequence[Fact] = ()  # for the ledger, if the user lets the call run
    can_be_mended: bool = True  # "reread your diff" holds as much afterwards


class Guard:
    """For one call, or one end of a turn."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self._checklist = event.checklist
        self._turn_began = NEVER
        self._evaluator = Evaluator(event.checklist, event.ledger, event.disk, self._is_allowed)

    def before_call(self) -> Result:
        event, call = self._event, self._event.input.call
        commands = [command for run in call.actions if isinstance(run, Run) for command in commands_of(run)]
        if is_too_large(call):
            event.warn("A command was too large to be checked, so it was let through.")
        if any(map(is_a_commit, commands)):
            log_open_calls(event)
        result = self._evaluator.of_call(call)
        objections = [*map(self._objection_to, result.violations), *self._markers_in(result.steps)]
        commit = next((step for step in result.steps if step.is_a_commit), None)
        on_disk = self._on_disk([commit] if commit else [])
        objections += [self._objection_on_disk(finding) for checkout in on_disk for finding in checkout.findings]
        self._warn_of_slow_patterns(result, on_disk)

        approvals = self._answer(objections, is_relevant=bool(result.relevant or commit))
        if event.reply.decision != DENY:
            self._review(result, on_disk)
        if event.reply.decision != DENY:
            event.ledger.note([*result.facts, *result.postponed, *approvals], tag_of(call))
        return result

    def at_stop(self) -> None:
        event, ledger, stop = self._event, self._event.ledger, self._event.input.stop
        self._turn_began = ledger.last(TURN_ENDED)
        result = self._evaluator.of_stop(stop, event.input.background_commands)
        objections = list(map(self._objection_to, result.violations))
        on_disk = self._on_disk(self._stops_in_checkouts(result.steps[0]))
        for checkout in on_disk:
            objections += map(self._objection_to, checkout.owed_by_commits())
            objections += map(self._objection_on_disk, checkout.findings)
        self._warn_of_slow_patterns(result, on_disk)

        objections = _one_for_each_lesson([one for one in objections if one.then != model.REMIND])
        sends_back = bool(objections) and not (stop.is_continued or was_sent_back(ledger))
        # Before the reply: if this fails, the agent could be sent back again and again.
        if sends_back:
            ledger.note([Fact(SENT_BACK)])
        elif not result.is_waiting:
            ledger.note([*(fact for checkout in on_disk for fact in checkout.facts_to_keep()), Fact(TURN_ENDED)])
        if sends_back:
            event.reply.decide(DENY, f"Stopped by oncetold {self._reasons(objections)}{self._how_to_allow(objections)}")
            self._count("stopped", objections)
        else:
            for objection in [one for one in objections if one.can_be_mended][:_MAX_NAMED]:
                event.reply.for_user.append(f"The turn ended against {self._heading(objection)}")
        if event.session.get("sent_back_for"):
            from oncetold.app.hooks.reviewing import after_a_send_back

            after_a_send_back(event, has_changed_files=any(checkout.has_changed_files for checkout in on_disk))
        self._review(result, on_disk)

    def after_typed_code(self, paths: list[str]) -> None:
        """It has changed these files. git will never report one that it ignores, so a ban on it is applied now."""
        event = self._event
        call = event.input.call._replace(actions=[Edit(path) for path in paths])
        objections = []
        for violation in self._evaluator.of_call(call).violations:
            objection = self._objection_to(violation)
            is_approved = event.ledger.last(objection.approvals[0].key) > NEVER
            is_a_ban = violation.check.new is None and violation.check.then != model.REMIND
            if is_a_ban and not is_approved and event.disk.is_ignored(violation.step.path):
                objections.append(objection)
        if objections := _one_for_each_lesson(objections):
            cure = "Undo that change, or ask the user whether to keep it."
            event.reply.for_agent.append(f"oncetold: that call went against {self._reasons(objections)}\n{cure}")
            self._count("stopped", objections)

    def _answer(self, objections: list[Objection], is_relevant: bool) -> list[Fact]:
        """The strictest kind decides. Returns what the user approves of by letting the call run."""
        denials, asks, reminders = (
            _one_for_each_lesson([one for one in objections if one.then == then]) for then in model.THENS
        )
        if denials:
            self._stop(denials, asks)
        elif asks:
            self._event.reply.decide(ASK, f"You are asked first because of oncetold {self._reasons(asks)}")
            self._count("stopped", asks)
        else:
            self._remind(reminders)
        if is_relevant and not denials:
            self._forget_denials()
        return [fact for one in objections if one.then != model.REMIND for fact in one.approvals]

    def _stop(self, denials: list[Objection], asks: list[Objection]) -> None:
        event, ledger, call = self._event, self._event.ledger, self._event.input.call.fingerprint
        # Asking comes first: were the stop not recorded, a denial would be repeated for ever.
        event.reply.decide(ASK, f"This call goes against oncetold {self._reasons(denials + asks)}\nRun it anyway?")
        mended = ledger.last(key_of(call, "mended"))
        keys = {one.owner: key_of(call, self._lesson(one).identity) for one in denials}
        new = [one for one in denials if ledger.last(keys[one.owner]) <= mended]
        if not new:
            event.session.disputed.put(call, [self._lesson(one).identity for one in denials])
            return
        ledger.note([Fact(_ANY_DENIAL), Fact(key_of(call)), *(Fact(keys[one.owner]) for one in new)])
        event.reply.decide(DENY, f"Stopped by oncetold {self._reasons(denials)}")
        how_to_ask = _HOW_TO_ASK if event.client.can_ask(event.input) else ""
        event.reply.for_agent.append(_AFTER_A_STOP + how_to_ask + self._how_to_allow(denials))
        self._count("stopped", new)

    def _forget_denials(self) -> None:
        """The call passes now, so if it fires again later, that is a new lapse and not the agent insisting."""
        ledger, call = self._event.ledger, self._event.input.call
        if ledger.last(_ANY_DENIAL) == NEVER:
            return
        if ledger.last(key_of(call.fingerprint)) > ledger.last(key_of(call.fingerprint, "mended")):
            ledger.note([Fact(key_of(call.fingerprint, "mended"))])

    def _remind(self, reminders: list[Objection]) -> None:
        event, agent = self._event, self._event.input.agent
        new = [one for one in reminders if not event.session.reminded.has(agent, self._lesson(one).identity)]
        lessons = list(map(self._lesson, new[:_MAX_NAMED]))
        for lesson in lessons:
            advice = lesson.advice(lead=" ")
            event.reply.for_agent.append(f"oncetold: lesson {lesson.name} applies here: {lesson.summary}{advice}")
        for lesson in lessons:
            event.session.reminded.add(agent, lesson.identity)
        self._count("delivered", new[:_MAX_NAMED])

    def _review(self, result: Result, on_disk: list["DiskEvaluator"]) -> None:
        of_edits = [case for checkout in on_disk for case in checkout.edit_cases]
        has_git = is_repository(self._event.project.root)
        if not has_git and any(one.check.judge for one in self._checklist.checks_on(model.EDIT)):
            from oncetold.app.hooks import without_git

            of_edits = without_git.edit_cases(self._event, result.steps, self._is_allowed)
        if not (result.to_judge or of_edits):
            return
        from oncetold.app.hooks.reviewing import review
        from oncetold.checks.on_disk import case_of

        cases = [case_of(violation, self._checklist, self._turn_began) for violation in result.to_judge]
        review(self._event, cases + of_edits)

    def _stops_in_checkouts(self, stop: Step) -> list[Step]:
        """If a call of this turn could write: in the project's own, and in each worktree where one ran."""
        disk = self._event.disk
        calls = takewhile(lambda entry: entry.at > self._turn_began, self._event.ledger.entries(WROTE))
        if not (keys := {entry.subject for entry in calls}):
            return []
        return [stop, *(Step(model.STOP, [], root, disk) for root in disk.other_checkouts(keys))]

    def _on_disk(self, steps: list[Step]) -> list["DiskEvaluator"]:
        """At a commit or a stop, in the checkouts where git can tell what has changed."""
        if not (steps and self._checklist.follows_the_disk):
            return []
        from oncetold.checks.on_disk import DiskEvaluator

        found = [(step.changes, step) for step in steps]
        return [DiskEvaluator(self._checklist, changes, step, self._is_allowed) for changes, step in found if changes]

    @cached_property
    def _allowances(self) -> list["Allowance"]:
        from oncetold.checks.allowances import allowances

        return allowances(self._event.project)

    def _is_allowed(self, owner: int, step: Step, author: str = "") -> bool:
        """An edit that was allowed in the session of its author stays so."""
        identity, sessions = self._checklist.lessons[owner].identity, (self._event.session_key, author)
        granted = [one for one in self._allowances if one.lesson == identity and one.session in sessions]
        if any(not one.paths or step.is_among(one.paths) for one in granted):
            return True
        return bool(granted) and step.kind != model.EDIT and self._follows_only(granted, owner, step)

    def _follows_only(self, granted: list["Allowance"], owner: int, step: Step) -> bool:
        """Whether all the edits that the lesson's `after` is about are in the allowed paths."""
        afters = [one.check.after for one in self._checklist.all_checks() if one.owner == owner and one.check.after]
        paths = [file.change.path for file in step.changes.files] if afters and step.changes else []
        watched = [path for path in paths if any(covers_path(after, path) for after in afters)]
        return bool(watched) and all(any(covers_path(one.paths, path) for one in granted) for path in watched)

    def _markers_in(self, steps: list[Step]) -> list[Objection]:
        """In an edit that the call shows, or in typed code that names a file which the check is on."""
        call, disk = self._event.input.call, self._event.disk
        if not any("oncetold:" in text for text in strings_in(call.given)):
            return []
        shown = [step for step in steps if step.kind == model.EDIT and step.text]
        writing = [(step.text, step) for step in shown]
        writers = Writers(call, disk)
        typed = [step for step in steps if step.kind != model.EDIT and writers.is_typed_code(step, shown)]
        for path in writers.files_named(TYPED) if typed else ():
            if disk.exists(path) or re.fullmatch(_A_FILES_NAME, os.path.basename(path)):
                writing += [(step.text, Step(model.EDIT, [], path, disk)) for step in typed]
        objections = []
        for check, owner, *_ in self._checklist.checks_on(model.EDIT):
            lesson = self._checklist.lessons[owner]
            for text, file in writing if check.reads_text else ():
                adds_one = text and marks_for(lesson, text.text) > marks_for(lesson, text.before)
                if adds_one and file.is_among(check.paths or ["*"]):
                    approval = _approval(lesson, tag_of(call), MARKER)
                    objections.append(Objection(owner, model.ASK, file.name, _ADDS_A_MARKER, [approval]))
        return objections

    def _objection_to(self, violation: Violation) -> Objection:
        check, lesson = violation.check, self._checklist.lessons[violation.owner]
        remark = violation.why_no_run_counts and f"The last run does not count: {violation.why_no_run_counts}."
        approvals = [_approval(lesson, tag_of(self._event.input.call), check.on)]
        subject = one_line(violation.matched(), 60)
        return Objection(violation.owner, check.then, subject, remark, approvals, _can_be_mended(check))

    def _objection_on_disk(self, finding: "Finding") -> Objection:
        lesson = self._checklist.lessons[finding.owner]
        approvals = [_approval(lesson, tag, MARKER if finding.is_a_marker else model.EDIT) for tag in finding.calls]
        subject = ", ".join(f"{one_line(path, 120)}:{line}" for path, line in finding.places[:5])
        if finding.places[5:]:
            subject += f" and {len(finding.places) - 5} more"
        if finding.is_a_marker:
            return Objection(finding.owner, model.ASK, subject, _ADDS_A_MARKER, approvals)
        return Objection(finding.owner, finding.then, subject, "", approvals)

    def _warn_of_slow_patterns(self, result: Result, on_disk: list["DiskEvaluator"]) -> None:
        for owner in result.too_slow.union(*(checkout.too_slow for checkout in on_disk)):
            name = self._checklist.lessons[owner].name
            cure = "Have it simplified."
            self._event.warn(f"A pattern of lesson {name} ran for over a second, so it stopped nothing. {cure}")

    def _lesson(self, objection: Objection) -> Guarded:
        return self._checklist.lessons[objection.owner]

    def _reasons(self, objections: list[Objection]) -> str:
        reasons = []
        for objection in objections[:_MAX_NAMED]:
            reason = self._heading(objection) + self._lesson(objection).advice()
            reasons.append(f"{reason}\n{objection.remark}".rstrip())
        if others := objections[_MAX_NAMED:]:
            reasons.append("; ".join(map(self._heading, others[:10])))
        return "\nAnd ".join(reasons)

    def _heading(self, objection: Objection) -> str:
        lesson = self._lesson(objection)
        subject = objection.subject and f' ("{objection.subject}")'
        return f"lesson {lesson.name}{subject}: {lesson.summary}"

    def _how_to_allow(self, objections: list[Objection]) -> str:
        lesson = self._lesson(objections[0])
        draft = {"kind": "allow", "lesson": lesson.key or lesson.name, "quote": "their words"}
        return _HOW_TO_ALLOW.format(draft=jsondata.dumps(draft))

    def _count(self, what: str, objections: list[Objection]) -> None:
        if objections:
            from oncetold.lessons import counters

            identities = [self._lesson(objection).identity for objection in objections]
            counters.record(self._event.project, [counters.event(what, identities)])


def _one_for_each_lesson(objections: list[Objection]) -> list[Objection]:
    first: dict[int, Objection] = {}
    for objection in objections:
        first.setdefault(objection.owner, objection)
    return list(first.values())


def _can_be_mended(check: Check) -> bool:
    return bool(check.need or check.reads_text)


def _approval(lesson: Guarded, tag: str, kind: str) -> Fact:
    """So that what the user has agreed to in that call is not held against it on disk."""
    return Fact(key_of_approval(lesson.identity, tag, kind), IF_IT_RAN)
