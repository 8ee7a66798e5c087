"""What became of a tool call: it ran, it failed, or the user refused it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from oncetold.app.hooks import tracking
from oncetold.app.hooks.batches import prompted_mark
from oncetold.app.hooks.event import Event, count_delivery, deliver
from oncetold.checks.ledger import result_of, tag_of
from oncetold.clients.actions import Action, Edit, Outcome, Read, ToolCall, described, failure_shape
from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.scanning.written import WrittenFile

_MAX_FIXES = 2


def before_actions(event: Event, actions: Sequence[Action]) -> None:
    """Tells the agent of the user's edits to a file that it is about to read. A subagent could not ask why."""
    with suppress(Problem, OSError):  # a hint is not worth a warning
        for action in actions:
            if isinstance(action, Read) and not event.in_subagent:
                _mention(event, WrittenFile(event.project, action.path))


def _remember(event: Event, file: WrittenFile) -> None:
    is_a_notebook = file.path.endswith(".ipynb")  # merely running one changes it
    if files.is_within(file.path, event.project.root) and not is_a_notebook:
        file.remember()


def _mention(event: Event, file: WrittenFile) -> None:
    if not file.is_reworded():
        return
    import shlex

    from oncetold.core.settings import Settings
    from oncetold.core.text import one_line
    from oncetold.scanning.hand_edits import is_by_hand

    if not (Settings(event.project).signals and is_by_hand(event.project, file.path)):
        file.remember()
        return
    file.forget()
    name = one_line(event.project.label(file.path))
    event.reply.for_agent.append(
        f"oncetold: the user seems to have edited {name} since you wrote it. Keep their changes, and before you "
        f"change it, see what they prefer: `oncetold edits {shlex.quote(file.path)}`"
    )


def on_permission_request(event: Event) -> None:
    """A plain no fires no hook at all. A prompt that no call follows is the only trace of it."""
    if event.input.call.changes_things:
        event.session.prompted.add(event.input.call.fingerprint)
        files.write_private(prompted_mark(event.session_id), b"")


def on_post_tool_use(event: Event) -> None:
    settle(event, event.input.call, event.input.outcome)
    if event.input.questions is not None:
        from oncetold.app.hooks.dialog import after_question

        after_question(event)
    else:
        _note_that_it_ran(event)


def on_tool_failure(event: Event) -> None:
    settle(event, event.input.call, event.input.outcome)
    if not event.input.outcome.is_unfinished:
        _find_own_command(event)
        _bring_up_the_fix(event)
        _notice_a_second_failure(event)
    _note_that_it_ran(event)


def on_tool_batch(event: Event) -> None:
    from oncetold.clients.speech import denial_feedback

    for call, result in event.input.results:
        feedback = denial_feedback(result)
        if feedback is not None:
            settle(event, call, None)
        if feedback is None and event.session.prompted:
            feedback = _bare_feedback(event, call, result)
        if feedback and _signals_are_on(event):
            from oncetold.app.hooks.capture import capture_signal

            repeats = next((card for card in event.index.search(feedback) if card.live), None)
            capture_signal(event, "denial", feedback, repeats, described(call.tool, call.given))
    if not event.session.prompted:
        files.remove(prompted_mark(event.session_id))


def settle(event: Event, call: ToolCall, outcome: Outcome | None) -> None:
    """Notes the call's result, if any fact waits for it. No outcome means that it was refused."""
    tag = tag_of(call)
    runs = event.ledger.awaited_runs(tag)
    if runs is None:
        return
    of_runs = dict.fromkeys(runs, result_of(None))
    if runs and outcome:
        from oncetold.checks.conditions import results_of_runs

        of_runs = results_of_runs(call, outcome, runs)
    event.ledger.settle(tag, result_of(outcome), of_runs)


def _bare_feedback(event: Event, call: ToolCall, result: str) -> str:
    """A program that hosts the client passes the user's words on with nothing to mark them, or words of its own."""
    if not event.session.prompted.take(call.fingerprint):
        return ""
    from oncetold.scanning.detector import detect

    return result if detect(result, after_denial=True) not in ("none", "approval") else ""


def _note_that_it_ran(event: Event) -> None:
    with suppress(Problem, OSError):  # a full disk has been reported before the call
        tracking.end_call(event)
        for action in event.input.call.actions:
            if isinstance(action, Edit) and event.input.outcome.succeeded is not False:
                _remember(event, WrittenFile(event.project, action.path))
    session = event.session
    if not (session.prompted or session.disputed):
        return
    call = event.input.call.fingerprint
    session.prompted.take(call)
    if overridden := session.disputed.take(call):
        from oncetold.lessons import counters

        counters.record(event.project, [counters.event(counters.OVERRIDDEN, overridden)])


def _find_own_command(event: Event) -> None:
    if run := event.input.call.run:
        from oncetold.app.hooks.own_commands import after_failed_command

        after_failed_command(event, run)


def _bring_up_the_fix(event: Event) -> None:
    """Even one that session start listed: this is when it matters. Once for each agent."""
    agent, given = event.input.agent, event.session.fixes
    error, run = event.input.outcome.output, event.input.call.run
    text = f"{run.script[:200] if run else ''}\n{error[:400]}\n{error[400:][-400:]}"
    errors = [card for card in event.index.search(text.replace("Exit code", "")) if card.type == "error"]
    if cards := [card for card in errors[:_MAX_FIXES] if not given.has(agent, card.identity)]:
        deliver(event, "oncetold: this failure may be a known one. If the fix helps, say so with its id.", cards)
        count_delivery(event, cards)
        for card in cards:
            given.add(agent, card.identity)


def _notice_a_second_failure(event: Event) -> None:
    """The same way means the same tool and the same message, its numbers aside."""
    call, error = event.input.call, event.input.outcome.output
    shape = failure_shape(error) or call.fingerprint
    times_before = event.session.failures.times(call.tool, shape)
    if times_before < 2:
        event.session.failures.add(call.tool, shape)
    if times_before == 1 and not event.in_subagent and _signals_are_on(event):
        from oncetold.app.hooks.capture import capture_signal

        capture_signal(event, "error", error, context=described(call.tool, call.given))


def _signals_are_on(event: Event) -> bool:
    from oncetold.core.settings import Settings

    return Settings(event.project).signals
