"""A tool call, taken apart into its steps."""

from __future__ import annotations

from oncetold.checks.model import TOOL, Checklist
from oncetold.checks.steps import Step, file_step, names_of_a_skill
from oncetold.conversation.actions import Run, ToolCall, ToolUse
from oncetold.conversation.workspace import Workspace

_MAX_STEPS = 1000


def steps_of(call: ToolCall, checklist: Checklist, workspace: Workspace) -> list[Step]:
    steps = []
    for action in call.actions:
        if isinstance(action, Run):
            from oncetold.checks.scripts import steps_of_script

            steps += steps_of_script(action, call.tool, checklist, workspace)
        elif isinstance(action, ToolUse):
            steps.append(_use_of_a_tool(action, call.tool, workspace))
        else:
            steps.append(file_step(action, [call.tool], workspace))
    latest: dict[str, Step] = {}
    for step in steps:
        if step.edit:
            step.earlier_edit = latest.get(step.path)
            latest[step.path] = step
    return steps[:_MAX_STEPS]


def _use_of_a_tool(use: ToolUse, tool: str, workspace: Workspace) -> Step:
    step = Step(TOOL, [tool], "", workspace)
    step.names = [tool, *names_of_a_skill(use.starts)]
    strings = []
    pending = [use.given]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, (dict, list)):
            pending += reversed(list(value.values() if isinstance(value, dict) else value))
    step.said = "\n".join(strings)
    return step
