"""The steps of a shell script, each with the folder and the git branch that it would find."""

from __future__ import annotations

from oncetold.checks.model import COMMAND, EDIT, READ, Checklist
from oncetold.checks.steps import Step, file_step
from oncetold.conversation.actions import Edit, Read, Run
from oncetold.conversation.effects import UNKNOWN, Effects
from oncetold.conversation.workspace import Workspace
from oncetold.parsers.shell.command import Command
from oncetold.parsers.shell.options import all_options, split_options
from oncetold.parsers.shell.patterns import from_subcommand
from oncetold.parsers.shell.walk import commands_in

_ANY_SHELL = "Bash"
_NAMING_A_BRANCH = ["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"]


def steps_of_script(run: Run, tool: str, checklist: Checklist, workspace: Workspace) -> list[Step]:
    steps = []
    tools = [tool, _ANY_SHELL]
    switched_to = came_from = None
    has_made_a_checkout = False
    for position, command in enumerate(commands_in(run.script, run.is_powershell)):
        effects = Effects(command, run.folder, workspace)
        found = _steps_of_command(command, effects, tools, checklist, workspace)
        for step in found:
            step.command = command
            step.position = position
            step.in_background = run.in_background
            step.switched_to = switched_to
            if has_made_a_checkout and step.branch_folder != run.folder:  # it is not there to be asked yet
                step.switched_to = switched_to or ""
        steps += found
        if command.words[0] == "git":
            arguments = from_subcommand(command.words)
            has_made_a_checkout |= arguments[:1] in (["clone"], ["init"]) or arguments[:2] == ["worktree", "add"]
            branch = branch_after(arguments, effects, workspace)
            if branch == "" and arguments[-1] == "-" and switched_to is not None:
                switched_to, came_from = came_from, switched_to
            elif branch is not None:
                came_from = switched_to
                switched_to = branch if command.is_known(branch) else ""
        elif command.words[:3] == ["gh", "pr", "checkout"]:
            switched_to, came_from = "", switched_to
    return steps


def _steps_of_command(
    command: Command, effects: Effects, tools: list[str], checklist: Checklist, workspace: Workspace
) -> list[Step]:
    steps: list[Step] = []
    if command.call.standing.only_quotes:
        return steps
    if checklist.follows(COMMAND) or checklist.follows(f"{COMMAND} {command.words[0].lower()}"):
        step = Step(COMMAND, tools, _if_known(effects.path_of()), workspace)
        step.is_folder = True
        step.branch_folder = step.path
        if command.words[0] == "git" and "-C" in command.words:
            options, _ = split_options(command.words[1:], ["-C", "-c"])
            step.branch_folder = _if_known(effects.path_of(options.get("-C", "")))
        steps.append(step)
    actions: list[Edit | Read] = []
    if checklist.follows(READ):
        actions += effects.reads()
    if checklist.follows(EDIT):
        actions += effects.edits()
    return steps + [file_step(action, tools, workspace) for action in actions if _if_known(action.path)]


def _if_known(path: str) -> str:
    return "" if UNKNOWN in path else path


def branch_after(arguments: list[str], effects: Effects, workspace: Workspace) -> str | None:
    """None if git stays on its branch; empty if it goes to one that the script does not name."""
    if arguments[:1] not in (["switch"], ["checkout"]) or "--" in arguments[:-1]:
        return None
    given, operands = all_options(arguments[1:], _NAMING_A_BRANCH)
    options = dict(given)
    if named := [options[name] for name in _NAMING_A_BRANCH if name in options]:
        return named[0]
    if "--detach" in options or "-d" in options or operands == ["-"]:
        return ""
    if len(operands) != 1 or "-p" in options:
        return None
    if arguments[0] == "checkout" and (operands[0] == "." or workspace.exists(effects.path_of(operands[0]))):
        return None
    return operands[0].partition("/")[2] if "-t" in options or "--track" in options else operands[0]
