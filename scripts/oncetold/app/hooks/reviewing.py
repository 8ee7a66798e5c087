"""Checks with a `judge` question: has a model review the work or, where none can be asked, asks the agent itself.

A hook cannot call a model. It leaves its requests in the session's outbox, hooks/review.js carries them to the model,
and `answer_module` acts on the replies.
"""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterable
from typing import NamedTuple

from oncetold.app.hooks.event import Event, SessionState, warn_once
from oncetold.checks import model, reviewer
from oncetold.checks.diffs import FileChange, is_beyond_a_link
from oncetold.checks.ledger import PROMPTED
from oncetold.checks.model import Guarded
from oncetold.checks.on_disk import Case
from oncetold.checks.reviewer import Finding, Hunk, Question, Work
from oncetold.checks.steps import Step
from oncetold.clients.protocol import ASK, DENY, Reply
from oncetold.clients.transcripts.reading import last_prompts
from oncetold.core import files, jsondata, places
from oncetold.core.git import check_ignore
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.project import LEARNINGS, Project, is_repository
from oncetold.core.settings import Settings
from oncetold.core.state import Notes
from oncetold.core.text import counted, one_line
from oncetold.lessons import counters
from oncetold.masking.names import denied_names

MAX_REQUESTS, MAX_SECONDS = 12, 90  # for each prompt that the user types
_REQUEST_SECONDS = 30
_MAX_VERDICTS = 5000
_MAX_NAMED = 8
_MAX_FILES_LISTED = 200
_PROMPTS = 3
_PATH_IN_A_PROMPT = re.compile(r"[\w.-]+(?:/[\w.-]+)*\.[A-Za-z]\w{0,7}\b")
_NOT_THE_USER = "Stop hook feedback:\n"  # the client submits a module's text as if it were typed
_AT_A_STOP = "A model read the work and may be wrong. Mend it or, if it is wrong, tell the user why in one line."
_AT_A_CALL = "A model read the work and may be wrong. Mend it or, if it is wrong, make the call again to ask the user."


class Turn(NamedTuple):
    """What has been spent since the user's last prompt."""

    prompt: int
    requests: int = 0
    seconds: float = 0
    has_sent_back: bool = False
    asked: tuple[str, ...] = ()  # the identities of the lessons whose question the agent was given


class Verdicts:
    """What has been judged in this project, so that no change is asked about twice. A clean verdict is empty."""

    def __init__(self, project: Project) -> None:
        self._notes = Notes(project, "reviewed.json")

    def get(self, key: str) -> Row | None:
        verdict = mapping(self._notes.get("verdicts")).get(key)
        return verdict if isinstance(verdict, dict) else None

    def put(self, new: dict[str, Row]) -> None:
        def newest(data: Row) -> Row:
            return {"verdicts": dict([*mapping(data.get("verdicts")).items(), *new.items()][-_MAX_VERDICTS:])}

        self._notes.change(newest)


def review(event: Event, cases: list[Case]) -> None:
    """At a call or a stop. If a stop is denied already, the work is about to change, so no model is asked yet."""
    is_stop = event.input.name == "Stop"
    has_reviewer = _has_reviewer(event)
    if has_reviewer and event.reply.decision == DENY:
        return
    turn, verdicts = _turn_of(event.session, event.ledger.last(PROMPTED)), Verdicts(event.project)
    changes = list(dict.fromkeys(change for case in cases for change in case.changes))
    withheld = _withheld(event, changes)
    hunks = {change: reviewer.hunks_of(change) for change in changes if change not in withheld}
    questions = [question for case in cases if (question := _question_of(event, case, hunks, turn))]
    if is_stop:
        questions = _with_those_waiting(event, questions)
        _send_back_for_known_findings(event, questions, verdicts, turn)
        turn = _turn_of(event.session, turn.prompt)
    elif _stop_for_known_findings(event, questions, verdicts, turn):
        return
    questions = [rest for question in questions if (rest := _unjudged(question, verdicts))]
    if questions and has_reviewer:
        _leave_requests(event, questions, _work_of(event, list(hunks)), turn)
    elif questions:
        _ask_the_agent(event, questions, turn, verdicts)


def _has_reviewer(event: Event) -> bool:
    """The module names the session's outbox. A client that was started from this one inherits the wrong name."""
    announced = os.path.realpath(os.environ.get(places.REVIEWER_VARIABLE) or os.sep)
    is_running = announced == os.path.realpath(places.outbox(event.session_id))
    if event.client.KEY == "claude":
        files.write_private(places.reviewer_note(), b"running" if is_running else b"absent")
    return is_running and Settings(event.project).reviewer


def _turn_of(session: SessionState, prompt: int) -> Turn:
    stored = session.get("review")
    return Turn(*stored) if isinstance(stored, list) and stored[:1] == [prompt] else Turn(prompt)


def _withheld(event: Event, changes: list[FileChange]) -> set[FileChange]:
    """Those of files that git ignores, even if it tracks them, that a check bans from being read, or of lessons."""
    root = event.project.root
    paths = {path for change in changes for path in (change.path, change.old_path)}
    hidden = _ignored(root, paths) if paths and is_repository(root) else set()
    bans = [one.check.paths for one in event.checklist.checks_on(model.READ) if one.check.then != model.REMIND]
    for path in paths:
        reading = Step(model.READ, [], os.path.normpath(os.path.join(root, path)), event.disk)
        if LEARNINGS in path.split("/") or any(map(reading.is_among, bans)):
            hidden.add(path)
    return {change for change in changes if change.path in hidden or change.old_path in hidden}


def _ignored(root: str, paths: set[str]) -> set[str]:
    """git refuses to say of a path beyond a link, so that is taken to be ignored."""
    unknown = {path for path in paths if is_beyond_a_link(root, path)}
    return unknown | check_ignore(root, paths - unknown, "--no-index")


def _question_of(event: Event, case: Case, hunks_of: dict[FileChange, list[Hunk]], turn: Turn) -> Question | None:
    hunks = [hunk for change in case.changes for hunk in hunks_of.get(change, ())]
    if case.check.on == model.EDIT:
        return Question(case.lesson, case.check.judge, hunks, case.check.then) if hunks else None
    if case.check.on == model.STOP and turn.has_sent_back and not hunks:  # it has nothing new to judge
        return None
    whole = digest(event.session_id, str(turn.prompt), event.input.call.fingerprint, *(hunk.key for hunk in hunks))
    return Question(case.lesson, case.check.judge, hunks, case.check.then, whole)


def _with_those_waiting(event: Event, questions: list[Question]) -> list[Question]:
    """Another hook may have kept the turn going, and then the last stop's requests have not been carried."""
    path = places.outbox(event.session_id, "stop.json")
    letter = files.read(path)
    if not letter:
        return questions
    files.remove(path)
    merged = {(one.lesson, one.text): one for one in questions}
    for stored, _ in jsondata.loads(letter)["sent"]:
        for old in map(reviewer.question_from, stored):
            hunks = [hunk for hunk in old.hunks if reviewer.is_still_in(_text_of(event, hunk.path), hunk)]
            new = merged.get((old.lesson, old.text), old._replace(hunks=[]))
            if hunks or old.whole:
                by_key = {hunk.key: hunk for hunk in [*hunks, *new.hunks]}
                merged[old.lesson, old.text] = new._replace(hunks=list(by_key.values()))
    return list(merged.values())


def _text_of(event: Event, path: str) -> str:
    return event.disk.text_of(os.path.join(event.project.root, path)) or ""


def _key_of(question: Question, hunk: Hunk | None) -> str:
    subject = question.whole or (hunk or question.hunks[0]).key
    return digest(question.lesson.identity, question.text, subject)


def _keys_of(question: Question) -> set[str]:
    return {_key_of(question, hunk) for hunk in question.hunks} or {_key_of(question, None)}


def _unjudged(question: Question, verdicts: Verdicts) -> Question | None:
    if question.whole:
        return question if verdicts.get(_key_of(question, None)) is None else None
    hunks = [hunk for hunk in question.hunks if verdicts.get(_key_of(question, hunk)) is None]
    return question._replace(hunks=hunks) if hunks else None


def _known_findings(questions: list[Question], verdicts: Verdicts) -> dict[str, tuple[Question, Row]]:
    return {key: (one, found) for one in questions for key in _keys_of(one) if (found := verdicts.get(key))}


def _send_back_for_known_findings(event: Event, questions: list[Question], verdicts: Verdicts, turn: Turn) -> None:
    """The agent has made a change again that was found to break a lesson in another turn."""
    now = _name_of(event.session_id, turn)
    known = {key: pair for key, pair in _known_findings(questions, verdicts).items() if pair[1].get("turn") != now}
    if not known or turn.has_sent_back or event.input.stop.is_continued or event.reply.decision == DENY:
        return
    event.session.set(review=list(turn._replace(has_sent_back=True)))
    verdicts.put({key: {**found, "turn": now} for key, (_, found) in known.items()})
    reasons = "\nAnd ".join(string(found.get("reason")) for _, found in known.values())
    event.reply.decide(DENY, f"Stopped by oncetold {reasons}\n{_AT_A_STOP}")
    _count(event.project, counters.STOPPED, [question.lesson for question, _ in known.values()])


def _name_of(session_id: str, turn: Turn) -> str:
    return digest(session_id, str(turn.prompt))


def _stop_for_known_findings(event: Event, questions: list[Question], verdicts: Verdicts, turn: Turn) -> bool:
    """Says whether the call is denied. As with any check, it is put to the user once it has been denied before."""
    known = _known_findings(questions, verdicts)
    if not known:
        return False
    now = _name_of(event.session_id, turn)
    verdicts.put({key: {**found, "has_denied": True, "turn": now} for key, (_, found) in known.items()})
    reasons = "\nAnd ".join(string(found.get("reason")) for _, found in known.values())
    lessons = [question.lesson for question, _ in known.values()]
    if all(found.get("has_denied") or question.then == model.ASK for question, found in known.values()):
        event.reply.decide(ASK, f"This call goes against oncetold {reasons}\nRun it anyway?")
        event.session.disputed.put(event.input.call.fingerprint, _identities(lessons))
        return False
    event.reply.decide(DENY, f"Stopped by oncetold {reasons}\n{_AT_A_CALL}")
    _count(event.project, counters.STOPPED, lessons)
    return True


def _ask_the_agent(event: Event, questions: list[Question], turn: Turn, verdicts: Verdicts) -> None:
    is_stop = event.input.name == "Stop"
    new = [question for question in questions if question.lesson.identity not in turn.asked]
    if new and is_stop and (turn.has_sent_back or event.input.stop.is_continued):
        return
    lessons = [question.lesson for question in new]
    asked = (*turn.asked, *_identities(lessons))
    has_sent_back = turn.has_sent_back or (is_stop and bool(new))
    # Before the reply: if this fails, the agent would be stopped again and again.
    event.session.set(review=list(turn._replace(asked=asked, has_sent_back=has_sent_back)))
    verdicts.put({key: {} for question in questions for key in _keys_of(question)})
    if not new:
        return
    lines = [event.reply.reason] if event.reply.decision == DENY else []
    lines.append("oncetold: before you go on, reread your work and answer for yourself. A yes breaks the lesson.")
    for question in new:
        paths = _named(dict.fromkeys(hunk.path for hunk in question.hunks))
        lines.append(f"- {_heading(question.lesson)}\n  {question.text}" + (f" (in {paths})" if paths else ""))
    lines.append("Mend what breaks one. Then " + ("end the turn." if is_stop else "make the call again."))
    event.reply.decide(DENY, "\n".join(lines))
    event.reply.may_be_repeated = True
    _count(event.project, counters.DELIVERED, lessons)


def _work_of(event: Event, changes: list[FileChange]) -> Work:
    prompts = last_prompts(event.input.transcript, _PROMPTS)
    listed = {change.path: change.status for change in changes[:_MAX_FILES_LISTED]}
    for name in _PATH_IN_A_PROMPT.findall(" ".join(prompt[:10_000] for prompt in prompts))[-_MAX_FILES_LISTED:]:
        path = os.path.normpath(os.path.join(event.project.root, name))
        if files.is_within(path, event.project.root) and os.path.isfile(path):
            listed.setdefault(name, "named by the user; it exists now")
        elif "/" in name:
            listed.setdefault(name, "named by the user; there is no such file now")
    lines = [f"{path} ({status})" for path, status in listed.items()]
    names = denied_names(event.project)
    if event.input.name == "Stop":
        return Work(prompts, lines, reviewer.LAST_MESSAGE, event.input.stop.message, names)
    call = event.input.call
    given = [f"{name}: {value}" for name, value in call.given.items()]
    return Work(prompts, lines, reviewer.CALL, call.run.script if call.run else "\n".join([call.tool, *given]), names)


def _leave_requests(event: Event, questions: list[Question], work: Work, turn: Turn) -> None:
    seconds = min(_REQUEST_SECONDS, MAX_SECONDS - turn.seconds)
    most = min(reviewer.MAX_PARTS, MAX_REQUESTS - turn.requests) if seconds >= 1 else 0
    requests, left_out = reviewer.requests_for(questions, work, most)
    if not requests:
        event.warn(
            f"The reviewer has used this turn's {MAX_REQUESTS} requests or {MAX_SECONDS} s: the rest is not judged."
        )
        _count(event.project, counters.NOT_JUDGED, [question.lesson for question in questions])
        return
    if left_out:
        event.reply.for_user.append(f"The diff is too large for the reviewer. Not judged: {_named(left_out)}.")
        cut_short = [one.lesson for one in questions if any(hunk.path in left_out for hunk in one.hunks)]
        _count(event.project, counters.NOT_JUDGED, cut_short)
    event.session.set(review=list(turn._replace(requests=turn.requests + len(requests))))
    is_stop = event.input.name == "Stop"
    letter = {
        "python": sys.executable,
        "env": {"CLAUDE_CONFIG_DIR": places.config()},
        "requests": [{**request.body, "timeoutMs": int(seconds * 1000)} for request in requests],
        "sent": [[request.questions, request.context] for request in requests],
        "root": event.project.root,
        "session": event.session_id,
        "prompt": turn.prompt,
        "call": "" if is_stop else event.input.call.fingerprint,
        "at": time.time(),
    }
    name = "stop" if is_stop else os.path.basename(event.input.call.id)
    files.write_private(places.outbox(event.session_id, f"{name}.json"), jsondata.dumps(letter).encode())


def answer_module(path: str) -> None:
    """Takes the model's replies on standard input, and prints what the module is to do."""
    letter = jsondata.loads(files.read(path) or b"")
    files.remove(path)
    project, reply = Project(letter["root"]), Reply()
    session = SessionState(project, letter["session"])
    turn = _turn_of(session, letter["prompt"])
    turn = turn._replace(seconds=turn.seconds + time.time() - letter["at"])

    findings: dict[str, Finding] = {}  # by the key of its verdict
    verdicts: dict[str, Row] = {}
    for (stored, context), answer in zip(letter["sent"], jsondata.loads(sys.stdin.buffer.read())):
        questions = list(map(reviewer.question_from, stored))
        lessons = [question.lesson for question in questions]
        _count(project, counters.REVIEWED, lessons)
        found = reviewer.findings_in(string(answer.get("text")), questions, context)
        if found is None:
            _count(project, counters.NOT_JUDGED, lessons)
            problem = f"The reviewer gave no verdict ({_why_not(answer)}), so that work was not judged."
            warn_once(reply, letter["session"], problem)
            continue
        verdicts.update({key: {} for question in questions for key in _keys_of(question)})
        findings.update({_key_of(finding.question, finding.hunk): finding for finding in found})
    told = {"has_denied": bool(letter["call"]), "turn": _name_of(letter["session"], turn)}
    verdicts.update({key: {"reason": _reason(finding), **told} for key, finding in findings.items()})
    Verdicts(project).put(verdicts)

    sends_back = bool(findings) and not letter["call"] and not turn.has_sent_back
    session.set(review=list(turn._replace(has_sent_back=turn.has_sent_back or sends_back)))
    if findings:
        _act_on(list(findings.values()), letter["call"], sends_back, session, reply)
    print(jsondata.dumps({"decision": reply.decision, "reason": reply.reason, "notice": "\n".join(reply.for_user)}))


def _act_on(findings: list[Finding], call: str, sends_back: bool, session: SessionState, reply: Reply) -> None:
    lessons = list(dict.fromkeys(finding.question.lesson for finding in findings))
    reasons = "\nAnd ".join(map(_reason, findings[:_MAX_NAMED]))
    for lesson in lessons:
        _count(session.project, counters.FOUND, [lesson])
    if sends_back:
        reply.decide(DENY, f"{_NOT_THE_USER}Stopped by oncetold {reasons}\n{_AT_A_STOP}")
        in_files = [one.question.lesson for one in findings if one.hunk]
        paths = [session.project.path(one.hunk.path) for one in findings if one.hunk]
        session.set(
            sent_back_for={lesson.identity: lesson.name for lesson in in_files},
            sent_back_files={path: files.version_of(path) for path in paths},
        )
    elif not call:
        reply.for_user.append(f"The turn ended against {reasons}")
    elif all(finding.question.then == model.ASK for finding in findings):
        reply.decide(ASK, f"You are asked first because of oncetold {reasons}")
        session.disputed.put(call, _identities(lessons))
    else:
        reply.decide(DENY, f"Stopped by oncetold {reasons}\n{_AT_A_CALL}")
    if reply.decision:
        _count(session.project, counters.STOPPED, lessons)


def after_a_send_back(event: Event, has_changed_files: bool) -> None:
    """At the next stop. An agent that changed nothing has set the finding aside, and the user should know."""
    lessons = [Guarded(name, identity) for identity, name in mapping(event.session.get("sent_back_for")).items()]
    # A mend that only takes the agent's own lines out again leaves no change for git to report.
    versions = mapping(event.session.get("sent_back_files"))
    event.session.set(sent_back_for=None, sent_back_files=None)
    if not has_changed_files and all(files.version_of(path) == version for path, version in versions.items()):
        names = _named(lesson.name for lesson in lessons)
        event.reply.for_user.append(f"The reviewer found lesson {names} broken, and the agent changed nothing.")
        _count(event.project, counters.OVERRIDDEN, lessons)


def _why_not(answer: Row) -> str:
    if answer.get("isAnswered"):
        return "its reply was not in the form asked for"
    return one_line(" ".join(str(answer[name]) for name in ("reason", "status") if answer.get(name)), 80)


def _reason(finding: Finding) -> str:
    place = f" in {one_line(finding.hunk.path, 120)}" if finding.hunk else ""
    return f'{_heading(finding.question.lesson)}\nThe reviewer quotes "{finding.quote}"{place}: {finding.reason}'


def _heading(lesson: Guarded) -> str:
    return f"lesson {lesson.name}: {lesson.summary}{lesson.advice()}"


def _named(names: Iterable[str]) -> str:
    shown = [one_line(name, 120) for name in names]
    rest = f" and {counted(len(shown) - _MAX_NAMED, 'other')}" if len(shown) > _MAX_NAMED else ""
    return ", ".join(shown[:_MAX_NAMED]) + rest


def _identities(lessons: list[Guarded]) -> list[str]:
    return list(dict.fromkeys(lesson.identity for lesson in lessons))


def _count(project: Project, what: str, lessons: list[Guarded]) -> None:
    if lessons:
        counters.record(project, [counters.event(what, _identities(lessons))])
