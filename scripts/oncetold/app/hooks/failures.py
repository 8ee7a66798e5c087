"""The hooks for a call that failed or that the user refused. Either may be worth a lesson."""

from __future__ import annotations

from oncetold.app.hooks.delivery import count_delivery, deliver, index_of
from oncetold.app.hooks.event import Event
from oncetold.app.hooks.own_commands import after_failed_command
from oncetold.app.hooks.prompt import capture_signal
from oncetold.app.hooks.tool_calls import note_that_it_ran, settle
from oncetold.clients.actions import Edit, ToolCall, described, failure_shape
from oncetold.clients.speech import denial_feedback
from oncetold.core import files, places
from oncetold.core.settings import Settings
from oncetold.scanning.detector import detect

_MAX_FIXES = 2


def on_tool_failure(event: Event) -> None:
    call, outcome = event.input.call, event.input.outcome
    settle(event, call, outcome)
    if not outcome.is_unfinished:
        if call.run:
            after_failed_command(event, call.run)
        _bring_up_the_fix(event)
        _notice_a_second_failure(event)
    note_that_it_ran(event)


def _bring_up_the_fix(event: Event) -> None:
    """Gives each agent a known fix once, even if session start listed it: now it matters."""
    agent, given = event.input.agent, event.session.fixes
    error, run = event.input.outcome.output, event.input.call.run
    script = run.script[:200] if run else ""
    text = f"{script}\n{error[:400]}\n{error[400:][-400:]}".replace("Exit code", "")
    errors = [card for card in index_of(event).search(text) if card.type == "error"]
    if cards := [card for card in errors[:_MAX_FIXES] if not given.has(agent, card.identity)]:
        deliver(event, "oncetold: this failure may be a known one. If the fix helps, say so with its id.", cards)
        count_delivery(event, cards)
        for card in cards:
            given.add(agent, card.identity)


def _notice_a_second_failure(event: Event) -> None:
    """Signals a second failure with the same tool and the same message, numbers aside."""
    call, error = event.input.call, event.input.outcome.output
    shape = failure_shape(error) or call.fingerprint
    times_before = event.session.failures.times(call.tool, shape)
    if times_before < 2:
        event.session.failures.add(call.tool, shape)
    if times_before == 1 and not event.in_subagent and Settings(event.project).signals:
        capture_signal(event, "error", error, context=described(call.tool, call.given))


def on_tool_batch(event: Event) -> None:
    """Keeps as a signal what the user said on refusing a call."""
    for call, result in event.input.results:
        feedback = denial_feedback(result)
        if feedback is not None:
            settle(event, call, None)
        elif event.session.prompted.take(call.fingerprint) and _is_bare_feedback(call, result):
            feedback = result
        if feedback and Settings(event.project).signals:
            repeats = next((card for card in index_of(event).search(feedback) if card.live), None)
            capture_signal(event, "denial", feedback, repeats, described(call.tool, call.given))
    if not event.session.prompted:
        files.remove(places.prompted(event.session_id))


def _is_bare_feedback(call: ToolCall, result: str) -> bool:
    """Whether the result is the user's words, which an SDK host passes on unmarked."""
    is_the_tools_report = any(isinstance(action, Edit) and action.path in result for action in call.actions)
    return not is_the_tools_report and detect(result, after_denial=True) not in ("none", "approval")
