"""Tells the agent, once a session, that there are records of multi-agent runs when it may be planning another."""

from __future__ import annotations

from oncetold.app.hooks.event import Event, Flag
from oncetold.clients.actions import ToolUse
from oncetold.core import files, places
from oncetold.core.text import counted

_OUTRIGHT = ("multi-agent", "multiagent", "multi agent", "agent team", "plan-with-loops")
_PLANNING = ("plan", "parallel", "spawn", "launch", "spin", "orchestrate", "split", "dispatch", "fan", "team")
_HOW_MANY = ("two", "three", "four", "five", "six", "several", "multiple", "some", "few", "use", "using", "with")
_LAUNCHING_TOOLS = ("Agent", "Task", "Workflow", "TeamCreate")
_LOOKUPS = ("Explore", "claude-code-guide", "statusline-setup")  # one of these alone is no run


def on_words(event: Event, words: str) -> None:
    if asks_for_agents(words):
        _mention_past_runs(event)


def before_call(event: Event) -> None:
    call = event.input.call
    for action in call.actions:
        if not isinstance(action, ToolUse):
            continue
        is_a_launch = call.tool in _LAUNCHING_TOOLS and action.starts not in _LOOKUPS
        if is_a_launch or action.starts.endswith("plan-with-loops"):
            _mention_past_runs(event)


def asks_for_agents(text: str) -> bool:
    text = text.lower()
    if any(phrase in text for phrase in _OUTRIGHT):
        return True
    words = [word.strip(".,:;!?()\"'") for word in text.replace("sub-agent", "subagent").split()]
    is_planning = any(word in _PLANNING for word in words)
    for at, word in enumerate(words):
        if word in ("agents", "subagents"):
            before = words[max(0, at - 2) : at]
            if is_planning or any(other in _HOW_MANY or other.isdigit() for other in before):
                return True
    return False


def _mention_past_runs(event: Event) -> None:
    records = [name for name in files.names_in(places.config("loops")) if name.startswith("loop-record-")]
    was_told = Flag(event.session, "told_of_runs")
    if not records or was_told or event.in_subagent:
        return
    event.reply.for_agent.append(
        f"oncetold: the user has saved {counted(len(records), 'multi-agent run')}. If you are planning another, "
        "first see what worked, unless you just have: `oncetold recall --runs 'TYPE OF TASK'`"
    )
    was_told.set()
