"""Checks with a `judge` question: has a model review the work or, where none can be asked, asks the agent itself.

A hook cannot call a model. It leaves a letter with its requests in the session's outbox, hooks/review.js carries them
to the model, and `answer_module` acts on the replies. Each verdict is kept, so no change is asked about twice.
"""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterable
from typing import NamedTuple

from oncetold.app.hooks import objections
from oncetold.app.hooks.event import Event
from oncetold.app.hooks.objections import Objection, first_few, reasons
from oncetold.checks import model, reviewer
from oncetold.checks.agent_changes import Case
from oncetold.checks.diffs import FileChange, is_beyond_a_link
from oncetold.checks.ledger import PROMPTED
from oncetold.checks.matching import Text
from oncetold.checks.reviewer import Question, Work
from oncetold.checks.steps import Step
from oncetold.checks.workspace import Disk
from oncetold.clients.protocol import ASK, DENY, HookInput, Reply, client_of
from oncetold.clients.transcripts.reading import last_prompts
from oncetold.core import files, git, jsondata, places
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import LEARNINGS, Project, is_repository
from oncetold.core.settings import Settings
from oncetold.core.state import Notes
from oncetold.core.text import one_line
from oncetold.lessons import counters
from oncetold.masking.names import denied_names

MAX_REQUESTS, MAX_SECONDS = 12, 90  # for each prompt that the user types
_REQUEST_SECONDS = 30
_MAX_VERDICTS = 5000
_MAX_NAMED = 8
_MAX_FILES_LISTED = 200
_PROMPTS = 3
_PATH_IN_A_PROMPT = r"[\w.-]+(?:/[\w.-]+)*\.[A-Za-z]\w{0,7}\b"
_NOT_THE_USER = "Stop hook feedback:\n"  # the client submits a module's text as if it were typed
_AT_A_STOP = "A model read the work and may be wrong. Mend it or, if it is wrong, tell the user why in one line."
_AT_A_CALL = "A model read the work and may be wrong. Mend it or, if it is wrong, make the call again to ask the user."


class Turn(NamedTuple):
    """What has been spent since the user's last prompt."""

    prompt: int  # its time
    requests: int = 0
    seconds: float = 0
    has_sent_back: bool = False
    asked: tuple[str, ...] = ()  # the identities of the lessons whose question the agent was given


class Review:
    """The review of one call, named by its fingerprint, or of a turn's end if `call` is empty.

    A clean verdict is empty. Any other has the reviewer's `remark`, the last `turn` in which it was raised, and
    whether it `has_denied` a call.
    """

    def __init__(self, event: Event, prompt: int, call: str) -> None:
        self.event = event
        self.call = call
        stored = event.session.get("review")
        self.turn = Turn(*stored) if isinstance(stored, list) and stored[:1] == [prompt] else Turn(prompt)
        self.turn_key = digest(event.session_id, str(prompt))
        self._notes = Notes(event.project, "reviewed.json")

    def save(self, turn: Turn) -> None:
        self.turn = turn
        self.event.session.set(review=list(turn))

    @property
    def verdicts(self) -> dict[str, Row]:
        return {key: mapping(verdict) for key, verdict in mapping(self._notes.get("verdicts")).items()}

    def keep(self, verdicts: dict[str, Row]) -> None:
        def newest(data: Row) -> Row:
            return {"verdicts": dict([*mapping(data.get("verdicts")).items(), *verdicts.items()][-_MAX_VERDICTS:])}

        self._notes.change(newest)

    def raise_findings(self, questions: list[Question]) -> None:
        """Acts on the kept verdicts that found something. A stop raises each one once a turn."""
        event, verdicts = self.event, self.verdicts
        found = {key: question for question in questions for key in question.keys if verdicts.get(key)}
        if not self.call:
            found = {key: one for key, one in found.items() if verdicts[key].get("turn") != self.turn_key}
        if not found:
            return
        new = [one for key, one in found.items() if not verdicts[key].get("has_denied")]
        raised: Row = {"turn": self.turn_key}
        if self.call:
            raised["has_denied"] = True
        self.keep({key: verdicts[key] | raised for key in found})
        said = [
            Objection(one.lesson, one.then, remark=string(verdicts[key].get("remark"))) for key, one in found.items()
        ]
        why, lessons = reasons(said, _MAX_NAMED), _lessons_of(found.values())

        if not self.call and (self.turn.has_sent_back or event.input.stop.is_continued):
            event.reply.for_user.append(objections.ENDED_AGAINST.format(why))
            return
        if not self.call:
            self.save(self.turn._replace(has_sent_back=True))
            event.reply.decide(DENY, objections.STOPPED.format(f"{why}\n{_AT_A_STOP}"))
        elif any(question.then != ASK for question in new):
            event.reply.decide(DENY, objections.STOPPED.format(f"{why}\n{_AT_A_CALL}"))
        else:
            wording = objections.ASKED_FIRST if new else objections.ASKED_AFTER_A_DENIAL
            event.reply.decide(ASK, wording.format(why))
            event.session.disputed.put(self.call, lessons)
        if new or not self.call:
            event.count(counters.STOPPED, lessons)

    def ask_the_agent(self, questions: list[Question]) -> None:
        """Stops the agent with the questions, each lesson's once a turn."""
        reply, turn = self.event.reply, self.turn
        new = [question for question in questions if question.lesson.identity not in turn.asked]
        sends_back = bool(new) and not self.call
        if sends_back and (turn.has_sent_back or self.event.input.stop.is_continued):
            return
        # Before the reply: if this fails, the agent would be stopped again and again.
        self.save(turn._replace(asked=(*turn.asked, *_lessons_of(new)), has_sent_back=turn.has_sent_back or sends_back))
        self.keep({key: {} for question in questions for key in question.keys})
        if not new:
            return
        lines = [reply.reason] if reply.decision == DENY else []
        lines.append("oncetold: before you go on, reread your work and answer for yourself. A yes breaks the lesson.")
        for question in new:
            paths = first_few(dict.fromkeys(hunk.path for hunk in question.hunks), _MAX_NAMED)
            text = f"{question.text} (in {paths})" if paths else question.text
            lines.append(f"- {reasons([Objection(question.lesson, question.then)])}\n  {text}")
        lines.append("Mend what breaks one. Then " + ("make the call again." if self.call else "end the turn."))
        reply.decide(DENY, "\n".join(lines))
        reply.may_be_repeated = True
        self.event.count(counters.DELIVERED, _lessons_of(new))

    def leave_a_letter(self, questions: list[Question], work: Work) -> None:
        event, turn = self.event, self.turn
        seconds = min(_REQUEST_SECONDS, MAX_SECONDS - turn.seconds)
        most = min(reviewer.MAX_PARTS, MAX_REQUESTS - turn.requests)
        if seconds < 1 or most < 1:
            limits = f"{MAX_REQUESTS} requests or {MAX_SECONDS} s"
            event.warn(f"The reviewer has used this turn's {limits}: the rest is not judged.")
            event.count(counters.NOT_JUDGED, _lessons_of(questions))
            return
        requests, left_out = reviewer.requests_for(questions, work, most)
        if left_out:
            names = first_few(left_out, _MAX_NAMED)
            event.reply.for_user.append(f"The diff is too large for the reviewer. Not judged: {names}.")
            cut_short = [one for one in questions if any(hunk.path in left_out for hunk in one.hunks)]
            event.count(counters.NOT_JUDGED, _lessons_of(cut_short))
        self.save(turn._replace(requests=turn.requests + len(requests)))
        letter = {
            "python": sys.executable,
            "env": {"CLAUDE_CONFIG_DIR": places.config()},
            "requests": [{**request.body, "timeoutMs": int(seconds * 1000)} for request in requests],
            "sent": [[request.questions, request.context] for request in requests],
            "root": event.project.root,
            "session": event.session_id,
            "prompt": turn.prompt,
            "call": self.call,
            "at": time.time(),
        }
        name = os.path.basename(event.input.call.id) if self.call else "stop"
        files.write_private(places.outbox(event.session_id, f"{name}.json"), jsondata.dumps(letter).encode())


def review(event: Event, disk: Disk, cases: list[Case], has_changed_files: bool) -> None:
    """Has the cases judged. No model is asked at a denied stop: the work is about to change."""
    is_a_stop, is_denied = event.input.name == "Stop", event.reply.decision == DENY
    if is_a_stop:
        _notice_an_override(event, has_changed_files)
    if not cases:
        return
    has_reviewer = _has_reviewer(event)
    if has_reviewer and is_denied:
        return
    current = Review(event, event.ledger.last(PROMPTED), "" if is_a_stop else event.input.call.fingerprint)
    cases = list(map(_without_allowed_lines, cases))
    changes = _fit_to_be_sent(event, disk, [change for case in cases for change in case.changes])
    hunks = {change: reviewer.hunks_of(change) for change in changes}
    questions = []
    for lesson, check, own_changes in cases:
        own = [hunk for change in own_changes for hunk in hunks.get(change, ())]
        question = Question(lesson, check.judge, own, check.then)
        if check.on == model.EDIT:
            questions.append(question)
        elif own or not (is_a_stop and current.turn.has_sent_back):  # else there is nothing new to judge
            whole = digest(current.turn_key, current.call, *(hunk.key for hunk in own))
            questions.append(question._replace(whole=whole))
    if is_a_stop:
        questions = _with_those_waiting(event, disk, questions)
    if not is_denied:
        current.raise_findings(questions)
    if event.reply.decision == DENY and not is_a_stop:
        return
    verdicts = current.verdicts
    questions = [rest for question in questions if (rest := question.without(verdicts))]
    if questions and has_reviewer:
        current.leave_a_letter(questions, _work_of(event, changes))
    elif questions:
        current.ask_the_agent(questions)


def _has_reviewer(event: Event) -> bool:
    """Whether review.js runs for this session. A nested client inherits its parent's variable."""
    announced = os.path.realpath(os.environ.get(places.REVIEWER_VARIABLE) or os.sep)
    is_running = announced == os.path.realpath(places.outbox(event.session_id))
    if event.client.KEY == "claude":
        files.write_private(places.reviewer_note(), b"running" if is_running else b"absent")
    return is_running and Settings(event.project).reviewer


def _without_allowed_lines(case: Case) -> Case:
    """Blanks the lines that a marker excuses from the lesson, as is done for a pattern."""
    changes = []
    for change in case.changes:
        if case.check.on == model.EDIT and change.before is not None and change.after is not None:
            text = Text(change.after, change.before).without_allowed_lines(case.lesson)
            change = change._replace(before=text.before, after=text.text)
        changes.append(change)
    return case._replace(changes=changes)


def _fit_to_be_sent(event: Event, disk: Disk, changes: list[FileChange]) -> list[FileChange]:
    """Leaves out lessons, files banned from reading, and ignored files, even tracked ones."""
    root = event.project.root
    paths = {path for change in changes for path in (change.path, change.old_path)}
    hidden = set()
    if paths and is_repository(root):
        hidden = {path for path in paths if is_beyond_a_link(root, path)}  # of these git refuses to say
        hidden |= git.check_ignore(root, paths - hidden, "--no-index")
    bans = [one.check.paths for one in event.checklist.checks_on(model.READ) if one.check.then != model.REMIND]
    for path in paths:
        reading = Step(model.READ, [], os.path.normpath(os.path.join(root, path)), disk)
        if LEARNINGS in path.split("/") or any(map(reading.is_among, bans)):
            hidden.add(path)
    return [change for change in dict.fromkeys(changes) if hidden.isdisjoint((change.path, change.old_path))]


def _with_those_waiting(event: Event, disk: Disk, questions: list[Question]) -> list[Question]:
    """Adds the last stop's questions, which were not sent if another hook kept the turn going."""
    letter = _take_letter(places.outbox(event.session_id, "stop.json"))
    if not letter:
        return questions
    merged = {(one.lesson, one.text): one for one in questions}
    for stored, _ in letter["sent"]:
        for old in map(reviewer.question_from, stored):
            hunks = [hunk for hunk in old.hunks if hunk.is_in(disk.text_of(os.path.join(disk.root, hunk.path)) or "")]
            new = merged.get((old.lesson, old.text), old._replace(hunks=[]))
            if hunks or old.whole:
                by_key = {hunk.key: hunk for hunk in hunks + new.hunks}
                merged[old.lesson, old.text] = new._replace(hunks=list(by_key.values()))
    return list(merged.values())


def _take_letter(path: str) -> Row:
    letter = mapping(jsondata.loads(files.read(path) or b"{}"))
    files.remove(path)
    return letter


def _work_of(event: Event, changes: list[FileChange]) -> Work:
    hook, root = event.input, event.project.root
    prompts = last_prompts(hook.transcript, _PROMPTS)
    listed = {change.path: change.status for change in changes[:_MAX_FILES_LISTED]}
    for name in re.findall(_PATH_IN_A_PROMPT, " ".join(prompt[:10_000] for prompt in prompts))[-_MAX_FILES_LISTED:]:
        path = os.path.normpath(os.path.join(root, name))
        if files.is_within(path, root) and os.path.isfile(path):
            listed.setdefault(name, "named by the user; it exists now")
        elif "/" in name:
            listed.setdefault(name, "named by the user; there is no such file now")
    if hook.name == "Stop":
        heading, action = reviewer.LAST_MESSAGE, hook.stop.message
    elif hook.call.run:
        heading, action = reviewer.CALL, hook.call.run.script
    else:
        given = [f"{name}: {value}" for name, value in hook.call.given.items()]
        heading, action = reviewer.CALL, "\n".join([hook.call.tool, *given])
    lines = [f"{path} ({status})" for path, status in listed.items()]
    return Work(prompts, lines, heading, action, denied_names(event.project))


def answer_module(path: str) -> None:
    """Reads the model's replies from standard input, and prints what review.js is to do."""
    letter, reply = _take_letter(path), Reply()
    event = Event(client_of({}), HookInput("", letter["session"], letter["root"]), reply)
    event.project = Project(letter["root"])
    current = Review(event, letter["prompt"], letter["call"])
    current.save(current.turn._replace(seconds=current.turn.seconds + time.time() - letter["at"]))

    judged, findings = [], []
    for (stored, context), answer in zip(letter["sent"], jsondata.loads(sys.stdin.buffer.read())):
        questions = list(map(reviewer.question_from, stored))
        event.count(counters.REVIEWED, _lessons_of(questions))
        found = reviewer.findings_in(string(answer.get("text")), questions, context)
        if found is None:
            event.count(counters.NOT_JUDGED, _lessons_of(questions))
            event.warn(f"The reviewer gave no verdict ({_why_not(answer)}), so that work was not judged.")
        else:
            judged += questions
            findings += found
    clean: dict[str, Row] = {key: {} for question in judged for key in question.keys}
    current.keep(clean | {question.key_of(hunk): {"remark": remark} for question, hunk, remark in findings})
    for lesson in _lessons_of([finding.question for finding in findings]):
        event.count(counters.FOUND, [lesson])
    current.raise_findings(judged)

    if reply.decision and not current.call:
        reply.reason = _NOT_THE_USER + reply.reason
        in_files = [(question.lesson, event.project.path(hunk.path)) for question, hunk, _ in findings if hunk]
        event.session.set(
            sent_back_for={lesson.identity: lesson.name for lesson, _ in in_files},
            sent_back_files={file: files.version_of(file) for _, file in in_files},
        )
    print(jsondata.dumps({"decision": reply.decision, "reason": reply.reason, "notice": "\n".join(reply.for_user)}))


def _why_not(answer: Row) -> str:
    if answer.get("isAnswered"):
        return "its reply was not in the form asked for"
    return one_line(" ".join(str(answer[name]) for name in ("reason", "status") if answer.get(name)), 80)


def _notice_an_override(event: Event, has_changed_files: bool) -> None:
    """Tells the user if the agent was sent back for a finding and changed nothing."""
    lessons = mapping(event.session.get("sent_back_for"))
    # A mend that only takes the agent's own lines out again leaves no change for git to report.
    versions = mapping(event.session.get("sent_back_files"))
    event.session.set(sent_back_for=None, sent_back_files=None)
    if lessons and not has_changed_files and all(files.version_of(path) == was for path, was in versions.items()):
        names = first_few(lessons.values(), _MAX_NAMED)
        event.reply.for_user.append(f"The reviewer found lesson {names} broken, and the agent changed nothing.")
        event.count(counters.OVERRIDDEN, list(lessons))


def _lessons_of(questions: Iterable[Question]) -> list[str]:
    return list(dict.fromkeys(question.lesson.identity for question in questions))
