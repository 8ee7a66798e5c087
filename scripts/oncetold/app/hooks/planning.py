"""Points the agent to past multi-agent runs, once a session, when it may be planning another."""

from __future__ import annotations

import re

from oncetold.app.hooks.event import Event, Flag
from oncetold.clients.actions import ToolUse
from oncetold.core import files, places
from oncetold.core.text import counted

_OUTRIGHT = r"multi[- ]?agent|agent team|plan-with-loops"
_AGENTS = r"(?<![\w/.-])(?:sub-?)?agents(?!\.?[\w/-])"
_PLANNING = r"\b(?:plan|parallel|spawn|launch|spin|orchestrate|split|dispatch|fan|team)\b"
_HOW_MANY = r"\b(?:\d+|two|three|four|five|six|several|multiple|some|few|use|using|with)\s+(?:\S+\s+)?"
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
    if "agent" not in text and "loops" not in text:  # most prompts, which need compile no pattern
        return False
    if re.search(f"{_OUTRIGHT}|{_HOW_MANY}{_AGENTS}", text):
        return True
    return bool(re.search(_PLANNING, text) and re.search(_AGENTS, text))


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
