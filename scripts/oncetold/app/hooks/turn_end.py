"""The ends of a turn. At Stop the checks are applied, and the agent is asked for proposals at a natural break."""

from __future__ import annotations

from oncetold.app.hooks.event import Event, scheduled_fingerprint
from oncetold.checks.ledger import FINISHED, LOOKED, NEVER, TURN_ENDED, WROTE, Fact, key_of
from oncetold.checks.model import PROMPT, STOP
from oncetold.checks.open_calls import open_calls
from oncetold.core import files

_MAX_LISTED = 5
_ENDED_WELL = "(exit code 0)</summary>"


def follow_prompt(event: Event, is_from_the_user: bool) -> None:
    """Notes for the checks what the user asks for, or that a run in the background has ended."""
    prompt, checklist = event.input.prompt, event.checklist
    if prompt.text.startswith("<task-notification>"):
        _follow_notifications(event)
    elif is_from_the_user and (checklist.follows(PROMPT, STOP) or checklist.follows_the_disk):
        from oncetold.checks.asking import facts_of_prompt

        catch_up_with_calls(event)
        event.ledger.note(facts_of_prompt(checklist, prompt, event.ledger))
    if checklist.follows_the_disk and event.ledger.last(LOOKED) == NEVER:  # the checks came after the session's start
        event.look_at_the_checkout()


def _follow_notifications(event: Event) -> None:
    from oncetold.app.hooks.tracking import end_background_call

    for notification in event.input.prompt.text.split("<tool-use-id>")[1:]:
        call_id = notification.partition("<")[0]
        end_background_call(event, call_id, succeeded=_ENDED_WELL in notification)
        if _ENDED_WELL in notification and event.checklist.has_watches:
            event.ledger.note([Fact(key_of(FINISHED, key_of(call_id)))])


def catch_up_with_calls(event: Event) -> None:
    """With those that were interrupted, or that go on in the background."""
    if any(call.log for call in open_calls(event.session_id)):
        from oncetold.app.hooks.tracking import log_open_calls

        log_open_calls(event)


def on_stop(event: Event) -> None:
    hook, session = event.input, event.session
    _remember_scheduled_prompts(event)
    if not event.in_subagent:
        _apply_checks(event)
    if event.reply.decision:
        return
    if not session.at_break or hook.stop.is_continued or event.in_subagent or hook.has_background_work:
        return
    if hook.is_planning:  # nothing can be proposed there; the first turn after it will ask
        return
    unproposed = session.unproposed.all()
    with session:  # before the reply: if this fails, it would ask at every turn
        session.at_break.clear()
        session.unproposed.clear()
    # Continuing would change the result of an unattended run. Where the client does not say, the signals just wait.
    if hook.is_attended and unproposed:
        _ask_for_proposals(event, unproposed)


def propose_at_the_break(event: Event) -> None:
    """The user sees whatever a hook says at the end of a turn, so the agent gets its part now, out of sight."""
    if event.input.is_attended and not event.session.at_break:
        event.reply.for_agent.append(
            "oncetold: if asked later what is worth a lesson, offer only what will still matter in three months. "
            "If nothing will, end the turn without comment."
        )
    event.session.at_break.set()


def _apply_checks(event: Event) -> None:
    checklist, ledger = event.checklist, event.ledger
    catch_up_with_calls(event)
    if checklist.watches_on(STOP):
        from oncetold.checks.asking import facts_of_speech

        ledger.note(facts_of_speech(checklist, event.input.stop))
    may_have_written = checklist.follows_the_disk and ledger.last(WROTE) > ledger.last(TURN_ENDED)
    if checklist.checks_on(STOP) or may_have_written or event.session.get("sent_back_for"):
        from oncetold.app.hooks.guarding import Guard

        Guard(event).at_stop()


def _remember_scheduled_prompts(event: Event) -> None:
    """They come back looking exactly like typed ones."""
    prompts = set(map(scheduled_fingerprint, event.input.scheduled_prompts))
    if new := prompts.difference(event.session.scheduled.all()):
        event.session.scheduled.add(*new)


def _ask_for_proposals(event: Event, unproposed: list[str]) -> None:
    from oncetold.proposals import staging
    from oncetold.scanning.signals import SignalLog

    staged = b"".join([files.read(path) or b"" for path in staging.staged_files(event.project).values()])
    signals = [s for s in SignalLog(event.project).open() if s.id in unproposed and s.id.encode() not in staged]
    if signals:
        quotes = [f'- "{signal.quote[:160]}"' for signal in signals[-_MAX_LISTED:]]
        event.reply.for_agent += ["oncetold: is any of this worth a lesson? (self-improvement)", *quotes]
