"""The two ends of a turn, as checks see them. At Stop the agent is also asked for proposals, at a natural break.

No hook tells of the end of a call that was interrupted or that went on in the background, so those are logged here.
"""

from __future__ import annotations

from contextlib import suppress

from oncetold.app.hooks.event import Event, scheduled_fingerprint
from oncetold.checks.call_log import EDITOR, IN_BACKGROUND, SECOND, UNREAD, OpenCall, open_calls
from oncetold.checks.ledger import FINISHED, LOOKED, NEVER, PROMPTED, TURN_ENDED, WROTE, Fact, key_of
from oncetold.checks.model import PROMPT, STOP
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.project import is_repository

_MAX_LISTED = 5
_LONGEST_CALL = 600 * SECOND  # one that goes on for longer is a server, beside which the user works
_ENDED_WELL = "(exit code 0)</summary>"
_SIGNS_THAT_IT_RAN = ("stopped while running", "Request interrupted")  # in the result of an interrupted call


def follow_prompt(event: Event, is_from_the_user: bool) -> None:
    """Notes for the checks what the user asks for, or that a call in the background has ended."""
    prompt, checklist = event.input.prompt, event.checklist
    if prompt.text.startswith("<task-notification>"):
        for notification in prompt.text.split("<tool-use-id>")[1:]:
            _end_background_call(event, notification.partition("<")[0], succeeded=_ENDED_WELL in notification)
    elif is_from_the_user and (checklist.follows(PROMPT, STOP) or checklist.follows_the_disk):
        from oncetold.checks.asking import facts_of_prompt

        log_open_calls(event)
        event.ledger.note(facts_of_prompt(checklist, prompt, event.ledger))
    if checklist.follows_the_disk and event.ledger.last(LOOKED) == NEVER:  # the checks came after the session's start
        look_at_the_checkout(event)


def look_at_the_checkout(event: Event) -> None:
    """Records what is uncommitted now, so that it is not blamed on the agent later."""
    from oncetold.checks.file_history import look_at_changes

    root, head = event.project.root, ""
    if is_repository(root):
        with suppress(Problem):  # the first commit or stop will say what is wrong with git
            head = look_at_changes(event.project, root)
    event.ledger.note([Fact(LOOKED), Fact(key_of(root, head))])


def _end_background_call(event: Event, call_id: str, succeeded: bool) -> None:
    if opened := OpenCall.at(places.running(event.session_id, call_id)):
        files.remove(opened.path)
        if event.time - opened.call.start < _LONGEST_CALL:
            if not succeeded:
                opened.call.take_for_a_server()
            opened.add_to_the_log(event.time)
            event.ledger.note([Fact(WROTE)])
    if succeeded and event.checklist.has_watches:
        event.ledger.note([Fact(key_of(FINISHED, key_of(call_id)))])


def log_open_calls(event: Event) -> None:
    """Logs this turn's calls that no hook has ended, as far as they have got."""
    ledger, hook = event.ledger, event.input
    for opened in open_calls(event.session_id):
        call = opened.call
        if call.means in ("", UNREAD, EDITOR) or call.start <= max(ledger.last(PROMPTED), ledger.last(TURN_ENDED)):
            continue
        if opened.state == IN_BACKGROUND:
            end = _time_in_the_transcript(event, opened.id, "task-notification")
            if not end and (hook.name != "Stop" or hook.has_background_work):
                call.take_for_a_server()
            end = end or event.time
        elif ledger.last(key_of_permission(opened.fingerprint)) > call.start:  # so it may never have run
            end = max(_time_in_the_transcript(event, opened.id, sign) for sign in _SIGNS_THAT_IT_RAN)
        elif opened.id:
            end = _time_in_the_transcript(event, opened.id) or event.time
        else:  # where calls have no id, nothing tells it from one that was refused
            continue
        if end > call.start:
            opened.add_to_the_log(min(end, call.start + _LONGEST_CALL))


def key_of_permission(fingerprint: str) -> str:
    """The ledger's key for a call that has been put to the user."""
    return key_of("permission", fingerprint)


def _time_in_the_transcript(event: Event, call_id: str, *texts: str) -> int:
    """The time of the last record about that call which holds these texts. 0 if there is none."""
    from datetime import datetime

    from oncetold.clients.workarounds import last_record_with

    if call_id:
        record = last_record_with(event.input.transcript, call_id, '"timestamp"', *texts)
        with suppress(ValueError):
            return int(datetime.fromisoformat(str(record.get("timestamp")).replace("Z", "+00:00")).timestamp() * SECOND)
    return 0


def on_stop(event: Event) -> None:
    hook, session = event.input, event.session
    scheduled = set(map(scheduled_fingerprint, hook.scheduled_prompts))  # they come back looking like typed ones
    if new := scheduled.difference(session.scheduled.all()):
        session.scheduled.add(*new)
    if event.in_subagent:
        return
    _apply_checks(event)
    is_going_on = event.reply.decision or hook.stop.is_continued or hook.has_background_work
    if session.at_break and not is_going_on and not hook.is_planning:  # in plan mode nothing can be proposed
        _ask_for_proposals(event)


def _apply_checks(event: Event) -> None:
    checklist, ledger = event.checklist, event.ledger
    log_open_calls(event)
    if checklist.watches_on(STOP):
        from oncetold.checks.asking import facts_of_speech

        ledger.note(facts_of_speech(checklist, event.input.stop))
    may_have_written = checklist.follows_the_disk and ledger.last(WROTE) > ledger.last(TURN_ENDED)
    if checklist.checks_on(STOP) or may_have_written or event.session.get("sent_back_for"):
        from oncetold.app.hooks.guarding import Guard

        Guard(event).at_stop()


def propose_at_the_break(event: Event) -> None:
    """Briefs the agent now, since the user would see whatever a hook says at the stop."""
    if event.input.is_attended and not event.session.at_break:
        event.reply.for_agent.append(
            "oncetold: if asked later what is worth a lesson, offer only what will still matter in three months. "
            "If nothing will, end the turn without comment."
        )
    event.session.at_break.set()


def _ask_for_proposals(event: Event) -> None:
    unproposed = event.session.unproposed.all()
    with event.session:  # before the reply: if this fails, it would ask at every turn
        event.session.at_break.clear()
        event.session.unproposed.clear()
    # Continuing would change the result of an unattended run. Where the client does not say, the signals just wait.
    if not (event.input.is_attended and unproposed):
        return
    from oncetold.proposals import staging
    from oncetold.scanning.signals import SignalLog

    staged = b"".join(files.read(path) or b"" for path in staging.staged_files(event.project).values())
    signals = [one for one in SignalLog(event.project).open() if one.id in unproposed and one.id.encode() not in staged]
    if signals:
        quotes = [f'- "{signal.quote[:160]}"' for signal in signals[-_MAX_LISTED:]]
        event.reply.for_agent += ["oncetold: is any of this worth a lesson? (self-improvement)", *quotes]
