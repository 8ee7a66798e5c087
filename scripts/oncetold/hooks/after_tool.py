"""What became of a tool call: it ran, it failed, or the user refused it."""

from __future__ import annotations

import os

from oncetold.base import files
from oncetold.conversation.actions import Outcome, ToolCall
from oncetold.hooks import hand_edits
from oncetold.hooks.event import Event

_MAX_FIXES = 2


def on_permission_request(event: Event) -> None:
    """A plain no fires no hook at all. A prompt that no call follows is the only trace of it."""
    if event.input.call.changes_things:
        from oncetold.hooks.batches import prompted_mark

        event.session.prompted.add(event.input.call.fingerprint)
        files.write_private(prompted_mark(event.session_id), b"")


def on_post_tool_use(event: Event) -> None:
    _settle(event, event.input.call, event.input.outcome)
    if event.input.questions is not None:
        from oncetold.hooks.dialog import after_question

        after_question(event)
    else:
        _note_that_it_ran(event)


def on_tool_failure(event: Event) -> None:
    _settle(event, event.input.call, event.input.outcome)
    if not event.input.outcome.is_unfinished:
        _find_own_command(event)
        _bring_up_the_fix(event)
        _notice_a_second_failure(event)
    _note_that_it_ran(event)


def on_tool_batch(event: Event) -> None:
    from oncetold.hooks.batches import prompted_mark
    from oncetold.parsers.speech import denial_feedback

    for call, result in event.input.results:
        feedback = denial_feedback(result)
        if feedback is not None:
            _settle(event, call, None)
        if feedback is None and event.session.prompted:
            feedback = _bare_feedback(event, call, result)
        if feedback and _signals_are_on(event):
            from oncetold.hooks.capture import capture
            from oncetold.parsers.tool_calls import described

            repeats = next((card for card in event.index.search(feedback) if card.live), None)
            capture(event, "denial", feedback, repeats, described(call.tool, call.given))
    if not event.session.prompted:
        files.remove(prompted_mark(event.session_id))


def _settle(event: Event, call: ToolCall, outcome: Outcome | None) -> None:
    if os.path.exists(event.ledger_path):
        from oncetold.conversation.results import settle

        settle(event.ledger, call, outcome)


def _bare_feedback(event: Event, call: ToolCall, result: str) -> str:
    """A program that hosts the client passes the user's words on with nothing to mark them, or words of its own."""
    if not event.session.prompted.take(call.fingerprint):
        return ""
    from oncetold.noticing.detector import detect

    return result if detect(result, after_denial=True) not in ("none", "approval") else ""


def _note_that_it_ran(event: Event) -> None:
    hand_edits.after_call(event)
    session = event.session
    if not (session.prompted or session.disputed):
        return
    call = event.input.call.fingerprint
    session.prompted.take(call)
    if overridden := session.disputed.take(call):
        from oncetold.stores import counters

        counters.record(event.project, [counters.event(counters.OVERRIDDEN, overridden)])


def _find_own_command(event: Event) -> None:
    if run := event.input.call.run:
        from oncetold.hooks.own_commands import after_failed_command

        after_failed_command(event, run)


def _bring_up_the_fix(event: Event) -> None:
    """Even one that session start listed: this is the moment at which it matters. Once for each agent."""
    moment, given = event.input, event.session.fixes
    error, run = moment.outcome.output, moment.call.run
    text = f"{run.script[:200] if run else ''}\n{error[:400]}\n{error[400:][-400:]}"
    errors = [card for card in event.index.search(text.replace("Exit code", "")) if card.type == "error"]
    if cards := [card for card in errors[:_MAX_FIXES] if not given.has(moment.agent, card.identity)]:
        from oncetold.hooks.delivery import count_delivery, deliver

        deliver(event, "oncetold: this failure may be a known one. If the fix helps, say so with its id.", cards)
        count_delivery(event, cards)
        for card in cards:
            given.add(moment.agent, card.identity)


def _notice_a_second_failure(event: Event) -> None:
    """The same way means the same tool and the same message, its numbers aside."""
    from oncetold.parsers.tool_calls import described, failure_shape

    call, error = event.input.call, event.input.outcome.output
    shape = failure_shape(error) or call.fingerprint
    times_before = event.session.failures.times(call.tool, shape)
    if times_before < 2:
        event.session.failures.add(call.tool, shape)
    if times_before == 1 and not event.in_subagent and _signals_are_on(event):
        from oncetold.hooks.capture import capture

        capture(event, "error", error, context=described(call.tool, call.given))


def _signals_are_on(event: Event) -> bool:
    from oncetold.policy.settings import Settings

    return Settings(event.project).signals
