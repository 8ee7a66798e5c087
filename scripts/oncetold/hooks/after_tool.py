"""What became of a tool call: it ran, it failed, or the user refused it."""

from __future__ import annotations

from oncetold.base.fastjson import Row, mapping, rows, string
from oncetold.base.ids import digest
from oncetold.hooks.event import EDITING_TOOLS, SHELL_TOOLS, Event, call_fingerprint

_MAX_FIXES = 2


def on_permission_request(event: Event) -> None:
    """A plain no fires no hook at all. A prompt that no call follows is the only trace of it."""
    if event.tool in (*SHELL_TOOLS, *EDITING_TOOLS):
        event.session.add("prompted", call_fingerprint(event.tool, event.tool_input))


def on_post_tool_use(event: Event) -> None:
    if event.tool == "AskUserQuestion":
        from oncetold.hooks.dialog import after_question

        after_question(event)
    else:
        _note_that_it_ran(event)


def on_tool_failure(event: Event) -> None:
    if not event.payload.get("is_interrupt"):
        _bring_up_the_fix(event)
        _notice_a_second_failure(event)
    _note_that_it_ran(event)


def on_tool_batch(event: Event) -> None:
    from oncetold.parsers.speech import denial_feedback

    for call in rows(event.payload.get("tool_calls")):
        result = string(call.get("tool_response"))
        feedback = denial_feedback(result)
        if feedback is None and event.session.items("prompted"):
            feedback = _bare_feedback(event, call, result)
        if feedback and _signals_are_on(event):
            from oncetold.hooks.capture import capture
            from oncetold.parsers.tool_calls import described

            repeats = next((card for card in event.index.search(feedback) if card.live), None)
            capture(event, "denial", feedback, repeats, described(call.get("tool_name"), call.get("tool_input")))


def _bare_feedback(event: Event, call: Row, result: str) -> str:
    """A program that hosts the client passes the user's words on with nothing to mark them, or words of its own."""
    if not event.session.take(
        "prompted", call_fingerprint(string(call.get("tool_name")), mapping(call.get("tool_input")))
    ):
        return ""
    from oncetold.noticing.detector import detect

    return result if detect(result, after_denial=True) not in ("none", "approval") else ""


def _note_that_it_ran(event: Event) -> None:
    if not (event.session.items("prompted") or event.session.items("asked")):
        return
    call = call_fingerprint(event.tool, event.tool_input)
    event.session.take("prompted", call)
    if overridden := [item.removeprefix(call) for item in event.session.take("asked", call)]:
        from oncetold.stores import counters

        counters.record(event.project, [counters.event(counters.OVERRIDDEN, overridden)])


def _bring_up_the_fix(event: Event) -> None:
    """Even one that session start listed: this is the moment at which it matters. Once for each agent."""
    error, agent = event.text("error"), event.text("agent_id")
    text = f"{string(event.tool_input.get('command'))[:200]}\n{error[:400]}\n{error[400:][-400:]}"
    shown = event.session.items("fixes")
    errors = [card for card in event.index.search(text.replace("Exit code", "")) if card.type == "error"]
    if cards := [card for card in errors[:_MAX_FIXES] if agent + card.identity not in shown]:
        from oncetold.hooks.delivery import count_delivery, deliver

        deliver(event, "oncetold: this failure may be a known one. If the fix helps, say so with its id.", cards)
        count_delivery(event, cards)
        event.session.add("fixes", *[agent + card.identity for card in cards])


def _notice_a_second_failure(event: Event) -> None:
    """The same way means the same tool and the same message, its numbers aside."""
    from oncetold.parsers.tool_calls import described, failure_shape

    error = event.text("error")
    failure = digest(event.tool, failure_shape(error) or call_fingerprint(event.tool, event.tool_input))
    times_before = event.session.items("failures").count(failure)
    if times_before < 2:
        event.session.add("failures", failure)
    if times_before == 1 and not event.in_subagent and _signals_are_on(event):
        from oncetold.hooks.capture import capture

        capture(event, "error", error, context=described(event.tool, event.tool_input))


def _signals_are_on(event: Event) -> bool:
    from oncetold.policy.settings import Settings

    return Settings(event.project).signals
