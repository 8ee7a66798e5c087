"""A tool call, taken apart into steps: a command of a script, a file that is touched, or a use of a tool."""

from __future__ import annotations

import os

from oncetold.checks.effects import UNKNOWN, Effects
from oncetold.checks.model import COMMAND, EDIT, READ, TOOL, Checklist
from oncetold.checks.shell.calls import all_options, split_options
from oncetold.checks.shell.commands import Command, commands_in, from_subcommand
from oncetold.checks.texts import Text
from oncetold.checks.workspace import INSIDE, Place, Workspace
from oncetold.clients.actions import Edit, Read, Run, ToolCall, ToolUse
from oncetold.core.project import LEARNINGS

_ANY_SHELL = "Bash"
_NAMING_A_BRANCH = ["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"]

_MAX_STEPS = 1000


class Step:
    """Its path is a file's, or the folder that a command runs in; empty if it has none, or if that cannot be known."""

    def __init__(self, kind: str, tools: list[str], path: str, workspace: Workspace) -> None:
        self.kind = kind
        self.tools = tools
        self.path = path
        self.workspace = workspace
        self.command: Command | None = None  # that it is, or that it comes from
        self.position = 0  # of that command in its script
        self.in_background = False
        self.edit: Edit | None = None
        self.earlier_edit: Step | None = None  # of the same file, in the same call
        self.is_search = False
        self.is_folder = False
        self.deletes = False
        self.said = ""  # the text of a tool's input, or of the agent's last message
        self.names: list[str] = []  # by which a tool counts as used
        self.branch_folder = workspace.folder
        self.switched_to: str | None = None  # the branch that the script has gone to; empty if that is unclear
        self._places: list[Place] | None = None
        self._texts: dict[bool, Text | None] = {}

    @property
    def routes(self) -> list[str]:
        if self.kind == COMMAND and self.command:
            return [COMMAND, f"{COMMAND} {self.command.words[0].lower()}"]
        return [self.kind]

    @property
    def signs(self) -> str | None:
        """The text in which a checklist looks for its signs. None where any check could apply."""
        if self.kind == COMMAND and self.command:
            return " ".join(self.command.words).lower()
        if self.kind in (EDIT, READ) and not self.is_folder:
            return " ".join([name for _, name in self.places]).lower()
        return None

    @property
    def ignores_case(self) -> bool:
        return self.workspace.ignores_case()

    @property
    def places(self) -> list[Place]:
        if self._places is None:
            self._places = self.workspace.places_of(self.path) if self.path else []
            if self.ignores_case:
                self._places = [(start, name.lower()) for start, name in self._places]
        return self._places

    @property
    def name(self) -> str:
        """Its path, as a person would write it."""
        start, rest = self.workspace.places_of(self.path)[-1]
        return start.replace("//", "/") + rest

    @property
    def is_inside(self) -> bool:
        return any(start == INSIDE for start, _ in self.places)

    @property
    def creates(self) -> bool | None:
        if self.deletes:
            return False
        if self.earlier_edit:
            return self.earlier_edit.deletes
        exists = None if "*" in self.path else self.workspace.exists(self.path)  # a wildcard names no new file
        return None if exists is None else not exists

    @property
    def branch(self) -> str | None:
        if self.switched_to is not None:
            return self.switched_to or None
        return self.workspace.branch_at(self.branch_folder) if self.branch_folder else None

    def text(self, in_message: bool) -> Text | None:
        if in_message not in self._texts:
            from oncetold.checks.texts import Text

            parts = self._text_parts(in_message)
            self._texts[in_message] = parts and Text(*parts)
        return self._texts[in_message]

    def _text_parts(self, in_message: bool) -> tuple[str, str, bool] | None:
        if self.edit:
            return self._versions(self.edit)
        if self.command and in_message:
            from oncetold.checks.shell.commands import message_of

            message = message_of(self.command)
            return message and (message[0], "", message[1])
        if self.command:
            return self.command.text, "", self.command.is_known(self.command.text)
        return (self.said, "", True) if self.said else None

    def _versions(self, edit: Edit) -> tuple[str, str, bool] | None:
        """The whole file where possible: a word that was already there is not newly written."""
        shows_text = edit.content is not None or edit.addition is not None or edit.replacements
        if not shows_text or LEARNINGS in self.path.split(os.sep):  # a lesson may name what it forbids
            return None
        before = self._text_before()
        after = edit.applied_to(before)
        if after is not None and before is not None:
            return after.replace("\r\n", "\n"), before, not edit.has_gaps
        if edit.content is not None:
            return None
        old = "\0".join([old for old, _, _ in edit.replacements])
        return "\0".join([edit.addition or "", *[new for _, new, _ in edit.replacements]]), f"\0{old}", False

    def _text_before(self) -> str | None:
        edits = []
        earlier = self.earlier_edit
        while earlier and earlier.edit:
            edits.append(earlier.edit)
            earlier = earlier.earlier_edit
        text = self.workspace.text_of(self.path)
        for edit in reversed(edits):
            text = "" if edit.deletes else edit.applied_to(text)
        return text


def file_step(action: Edit | Read, tools: list[str], workspace: Workspace) -> Step:
    step = Step(EDIT if isinstance(action, Edit) else READ, tools, action.path, workspace)
    step.branch_folder = os.path.dirname(action.path)
    if isinstance(action, Edit):
        step.edit = action
        step.deletes = action.deletes
        step.is_folder = action.is_folder
    else:
        step.is_search = action.is_search
        step.is_folder = action.is_search and workspace.is_folder(action.path)
    return step


def names_of_a_skill(name: str) -> list[str]:
    """With and without its plugin's."""
    name = name.removeprefix("/")
    return [name, name.rpartition(":")[2]] if name else []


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


def steps_of(call: ToolCall, checklist: Checklist, workspace: Workspace) -> list[Step]:
    steps = []
    for action in call.actions:
        if isinstance(action, Run):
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
