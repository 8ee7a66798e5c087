"""A tool call, taken apart into steps: a command of a script, a file that is touched, or a use of a tool."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from oncetold.checks.effects import UNKNOWN, Effects, is_push, message_of, pushed_branches
from oncetold.checks.matching import Text, covers, is_a_commit
from oncetold.checks.model import COMMAND, EDIT, INSIDE, READ, TOOL, Checklist, Place
from oncetold.checks.shell.calls import all_options, split_options
from oncetold.checks.shell.commands import Command, from_subcommand, read_commands
from oncetold.checks.shell.words import OverLimit
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import NOTHING, Edit, Read, Run, ToolCall, ToolUse
from oncetold.core.project import LEARNINGS

if TYPE_CHECKING:
    from oncetold.checks.agent_changes import AgentChanges

ANY_SHELL = "Bash"
_MAX_EDITS_OF_A_FILE = 100  # in one call, that are applied to its text
_NAMING_A_BRANCH = ["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"]


@lru_cache(maxsize=256)
def _parsed(script: str, is_powershell: bool) -> list[Command] | None:
    try:
        return read_commands(script, is_powershell)
    except OverLimit:
        return None


def commands_of(run: Run) -> list[Command]:
    """Everything that looks at a call asks here, so that its script is parsed once."""
    return _parsed(run.script, run.is_powershell) or []


def is_too_large(call: ToolCall) -> bool:
    runs = [action for action in call.actions if isinstance(action, Run)]
    return any(_parsed(run.script, run.is_powershell) is None for run in runs)


class Step:
    """Its path is a file's, or the folder that a command runs in; empty if it has none, or if that cannot be known."""

    command: Command | None = None  # that it is, or that it comes from
    effects: Effects | None = None  # of that command
    in_background = False
    edit: Edit | None = None
    is_search = False
    is_folder = False
    said = ""  # the text of a tool's input, or of the agent's last message
    names: Sequence[str] = ()  # by which a tool counts as used
    switched_to: str | None = None  # the branch that the script has gone to; empty if that is unclear
    number = 0  # among the steps of its call
    call_edits: Mapping[str, list[Step]] = NOTHING  # those that are edits, by path

    def __init__(self, kind: str, tools: Sequence[str], path: str, workspace: Workspace) -> None:
        self.kind = kind
        self.tools = tools
        self.path = path
        self.workspace = workspace

    @property
    def program(self) -> str:
        return self.command.words[0] if self.command and self.kind == COMMAND else ""

    @property
    def deletes(self) -> bool:
        return bool(self.edit and self.edit.deletes)

    @cached_property
    def places(self) -> tuple[Place, ...]:
        places = self.workspace.places_of(self.path) if self.path else []
        if self.workspace.ignores_case:
            return tuple((start, name.lower()) for start, name in places)
        return tuple(places)

    def is_among(self, paths: Sequence[str]) -> bool:
        if self.workspace.ignores_case:
            paths = [path.lower() for path in paths]
        return covers(tuple(paths), self.places, self.is_folder, self.deletes)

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
        if earlier := self.earlier_edits_of(self.path):
            return earlier[-1].deletes
        exists = None if "*" in self.path else self.workspace.exists(self.path)  # a wildcard names no new file
        return None if exists is None else not exists

    @cached_property
    def folder(self) -> str:
        """The one whose repository it works on."""
        if self.kind in (EDIT, READ):
            return os.path.dirname(self.path)
        if self.command and self.effects and self.program == "git":
            options, _ = split_options(self.command.words[1:], ["-C", "-c"])
            return _if_known(self.effects.path_of(options.get("-C", "")))
        return self.path if self.kind == COMMAND else self.workspace.folder

    @property
    def is_a_commit(self) -> bool:
        return bool(self.command and self.kind == COMMAND and is_a_commit(self.command))

    @property
    def changes(self) -> AgentChanges | None:
        """What the agent has changed on disk. For a commit, only what is not committed yet."""
        folder = self.folder if self.kind in (COMMAND, EDIT, READ) else self.path or self.workspace.root
        return self.workspace.changes_at(folder, with_commits=not self.is_a_commit)

    @property
    def branch(self) -> str | None:
        if self.switched_to is not None:
            return self.switched_to or None
        return self.workspace.branch_at(self.folder) if self.folder else None

    @property
    def branches(self) -> list[str] | None:
        """Those that it works on, which for a push are those that it lands on."""
        branch = self.branch
        if self.command and self.kind == COMMAND and is_push(self.command):
            return pushed_branches(self.command, branch, partial(self.workspace.upstream_of, self.folder))
        return None if branch is None else [branch]

    @cached_property
    def text(self) -> Text | None:
        if self.edit:
            return self._versions(self.edit)
        if self.command:
            return Text(self.command.text, is_whole=self.command.is_known(self.command.text))
        return Text(self.said) if self.said else None

    @cached_property
    def message(self) -> Text | None:
        if not (self.command and (effects := self.effects)):
            return None
        message = message_of(self.command, lambda name: self._text_at(effects.path_of(name)))
        return message and Text(message[0], is_whole=message[1])

    def _versions(self, edit: Edit) -> Text | None:
        """The whole file where possible: a word that was already there is not newly written."""
        shows_text = edit.content is not None or edit.addition is not None or edit.replacements
        if not shows_text or LEARNINGS in self.path.split(os.sep):  # a lesson may name what it forbids
            return None
        before = self._text_at(self.path)
        after = edit.applied_to(before)
        if after is not None and before is not None:
            if "\r" in after:  # far quicker to look for than the pair
                after = after.replace("\r\n", "\n")
            return Text(after, before, is_whole=not edit.has_gaps)
        if edit.content is not None:
            return None
        old = "\0".join(old for old, _, _ in edit.replacements)
        new = "\0".join([edit.addition or "", *(new for _, new, _ in edit.replacements)])
        return Text(new, f"\0{old}", is_whole=False)

    def _text_at(self, path: str) -> str | None:
        """As the file will be when this step comes."""
        earlier = self.earlier_edits_of(path)
        if len(earlier) == _MAX_EDITS_OF_A_FILE:  # the disk will show it
            return None
        text = self.workspace.text_of(path)
        for edit in earlier:
            text = "" if edit.deletes else edit.applied_to(text)
        return text

    def earlier_edits_of(self, path: str) -> list[Edit]:
        steps = self.call_edits.get(path, [])[:_MAX_EDITS_OF_A_FILE]
        return [step.edit for step in steps if step.edit and step.number < self.number]


def steps_of(call: ToolCall, checklist: Checklist, workspace: Workspace) -> list[Step]:
    steps: list[Step] = []
    for action in call.actions:
        if isinstance(action, Run):
            steps += _steps_of_script(action, call.tool, checklist, workspace)
        elif isinstance(action, ToolUse):
            steps.append(_use_of_a_tool(action, [call.tool, *call.other_names], workspace))
        else:
            steps.append(file_step(action, [call.tool], workspace))
    edits: dict[str, list[Step]] = {}
    for number, step in enumerate(steps):
        step.number = number
        step.call_edits = edits
        if step.edit:
            edits.setdefault(step.path, []).append(step)
    return steps


def file_step(action: Edit | Read, tools: Sequence[str], workspace: Workspace) -> Step:
    step = Step(EDIT if isinstance(action, Edit) else READ, tools, action.path, workspace)
    if isinstance(action, Edit):
        step.edit = action
        step.is_folder = action.is_folder
    else:
        step.is_search = action.is_search
        step.is_folder = action.is_search and workspace.is_folder(action.path)
    return step


def _use_of_a_tool(use: ToolUse, tools: list[str], workspace: Workspace) -> Step:
    step = Step(TOOL, tools, "", workspace)
    step.names = [*tools, *names_of_a_skill(use.starts)]
    step.said = "\n".join(strings_in(use.given))
    return step


def strings_in(given: object) -> Iterator[str]:
    pending = [given]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += reversed(value.values())
        elif isinstance(value, list):
            pending += reversed(value)


def names_of_a_skill(name: str) -> list[str]:
    """With and without its plugin's."""
    name = name.removeprefix("/")
    return [name, name.rpartition(":")[2]] if name else []


def _steps_of_script(run: Run, tool: str, checklist: Checklist, workspace: Workspace) -> Iterator[Step]:
    switches = _Switches(workspace)
    for command in commands_of(run):
        effects = Effects(command, run.folder, workspace)
        for step in _steps_of_command(command, effects, [tool, ANY_SHELL], checklist, workspace):
            step.command = command
            step.effects = effects
            step.in_background = run.in_background
            step.switched_to = switches.branch
            if switches.has_made_a_checkout and step.folder != run.folder:  # it is not there to be asked yet
                step.switched_to = switches.branch or ""
            yield step
        switches.follow(command, effects)


def _steps_of_command(
    command: Command, effects: Effects, tools: list[str], checklist: Checklist, workspace: Workspace
) -> list[Step]:
    step = Step(COMMAND, tools, _if_known(effects.path_of()), workspace)
    step.is_folder = True
    actions: list[Edit | Read] = []
    if checklist.follows(READ):
        actions += effects.reads()
    if checklist.follows(COMMAND, EDIT):  # a command may take its message from a file that the script writes
        actions += effects.edits()
    return [step, *(file_step(action, tools, workspace) for action in actions if _if_known(action.path))]


def _if_known(path: str) -> str:
    return "" if UNKNOWN in path else path


class _Switches:
    """The branch that a script has gone to so far: None if it has not, and empty if that is unclear."""

    def __init__(self, workspace: Workspace) -> None:
        self.branch: str | None = None
        self.has_made_a_checkout = False
        self._came_from: str | None = None
        self._workspace = workspace

    def follow(self, command: Command, effects: Effects) -> None:
        if command.words[:3] == ["gh", "pr", "checkout"]:
            self._go_to("")
        if command.words[0] != "git":
            return
        arguments = from_subcommand(command.words)
        self.has_made_a_checkout |= arguments[:1] in (["clone"], ["init"]) or arguments[:2] == ["worktree", "add"]
        branch = branch_after(arguments, effects, self._workspace)
        if branch == "" and arguments[-1] == "-" and self.branch is not None:
            self._go_to(self._came_from)
        elif branch is not None:
            self._go_to(branch if command.is_known(branch) else "")

    def _go_to(self, branch: str | None) -> None:
        self.branch, self._came_from = branch, self.branch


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
