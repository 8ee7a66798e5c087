"""A tool call, taken apart into steps: a command of a script, a file that is touched, or a use of a tool."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial

from oncetold.checks.effects import UNKNOWN, Effects, message_of, pushed_branches
from oncetold.checks.ledger import PASSED, PENDING
from oncetold.checks.matching import Target, Text
from oncetold.checks.model import COMMAND, EDIT, READ, TOOL, Checklist
from oncetold.checks.results import IN_BACKGROUND, only_looks, why_no_pass
from oncetold.checks.shell.command import Command, all_options
from oncetold.checks.workspace import Changes, Workspace
from oncetold.clients.actions import NOTHING, Edit, Outcome, Read, Run, ToolCall, ToolUse
from oncetold.core.jsondata import strings_in
from oncetold.core.project import LEARNINGS

ANY_SHELL = "Bash"
_MAX_EDITS_OF_A_FILE = 100  # in one call, that are applied to its text


class Step:
    """One thing that the agent does. Its path is empty if it has none, or if that cannot be known."""

    command: Command | None = None  # that it is, or that it comes from
    program = ""  # if it is a command
    is_a_commit = False
    edit: Edit | None = None
    deletes = False
    moved_from: Sequence[str] = ()  # the files that its `mv` takes away
    is_folder = False
    is_search = False
    given: object = ""  # a tool's input, or the agent's last message
    starts = ""  # the skill or the type of subagent that a tool starts
    switched_to: str | None = None  # the branch that the script has gone to; empty if that is unclear
    number = 0  # among the steps of its call
    call_edits: Mapping[str, list[tuple[int, Edit]]] = NOTHING  # by path, each with its step's number

    def __init__(self, kind: str, tools: Sequence[str], path: str, workspace: Workspace) -> None:
        self.kind = kind
        self.tools = tuple(tools)
        self.path = path
        self.workspace = workspace

    @property
    def target(self) -> Target:
        spellings = self.workspace.places_of(self.path) if self.path else ()
        return Target(spellings, self.is_folder, self.deletes, self.workspace.ignores_case)

    @property
    def is_inside(self) -> bool:
        return self.target.is_inside

    def is_among(self, paths: Sequence[str]) -> bool:
        return self.target.is_among(paths)

    @property
    def name(self) -> str:
        """Its path, as a person would write it."""
        start, rest = self.workspace.places_of(self.path)[-1]
        return start.replace("//", "/") + rest

    def creates(self, paths: Sequence[str]) -> bool | None:
        """Whether it makes a new file. A move among these paths makes none."""
        sources = (Step(EDIT, [], path, self.workspace) for path in self.moved_from)
        if self.deletes or any(source.is_among(paths or ["*"]) for source in sources):
            return False
        if earlier := self.earlier_edits_of(self.path):
            return earlier[-1].deletes
        exists = self.workspace.exists(self.path)
        if exists is None or "*" in self.path:  # a wildcard names no new file
            return None
        return not exists

    @property
    def folder(self) -> str:
        """The folder whose repository it works on."""
        return os.path.dirname(self.path) if self.kind in (EDIT, READ) else self.workspace.folder

    @property
    def changes(self) -> Changes:
        """What the agent has changed on disk. For a commit, only what is not committed yet."""
        if self.kind in (COMMAND, EDIT, READ):
            return self.workspace.changes_at(self.folder, with_commits=not self.is_a_commit)
        return self.workspace.changes_at(self.path or self.workspace.root, with_commits=True)

    def branches(self) -> list[str] | None:
        """The branches that it works on. None if they cannot be known."""
        branch = self._current_branch()
        return None if branch is None else [branch]

    def commits_the_index(self) -> bool:
        """Whether it commits what is staged now, and stages nothing itself."""
        return False

    @property
    def said(self) -> str:
        return "\n".join(strings_in(self.given))

    @cached_property
    def text(self) -> Text | None:
        if self.edit:
            return self._versions(self.edit)
        if self.command:
            return Text(self.command.text, is_whole=self.command.is_known(self.command.text))
        said = self.said
        return Text(said) if said else None

    @cached_property
    def message(self) -> Text | None:
        return None

    def earlier_edits_of(self, path: str) -> list[Edit]:
        edits = self.call_edits.get(path, [])[:_MAX_EDITS_OF_A_FILE]
        return [edit for number, edit in edits if number < self.number]

    def _current_branch(self) -> str | None:
        if self.switched_to is not None:
            return self.switched_to or None
        return self.workspace.branch_at(self.folder) if self.folder else None

    def _versions(self, edit: Edit) -> Text | None:
        """The whole file where possible, since a word that was already there is not newly written."""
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
        """The file's text as it will be when this step comes."""
        earlier = self.earlier_edits_of(path)
        if len(earlier) == _MAX_EDITS_OF_A_FILE:  # the disk will show it
            return None
        text = self.workspace.text_of(path)
        for edit in earlier:
            text = "" if edit.deletes else edit.applied_to(text)
        return text


class _CommandStep(Step):
    """A command as a step. Its path is the folder that it runs in."""

    is_folder = True

    def __init__(self, effects: Effects, tools: Sequence[str], workspace: Workspace) -> None:
        super().__init__(COMMAND, tools, _if_known(effects.folder), workspace)
        self.program = effects.command.words[0]
        self.is_a_commit = effects.git_arguments[:1] == ["commit"] and not only_looks(effects.command)
        self._effects = effects

    @property
    def folder(self) -> str:
        return _if_known(self._effects.repository_folder())

    def branches(self) -> list[str] | None:
        """For a push, those that it lands on."""
        if self._effects.git_arguments[:1] != ["push"]:
            return super().branches()
        upstream_of = partial(self.workspace.upstream_of, self.folder)
        return pushed_branches(self._effects.command, self._current_branch(), upstream_of)

    def commits_the_index(self) -> bool:
        command = self._effects.command
        options, paths = all_options(self._effects.git_arguments[1:], ("-m", "--message", "-F", "--file"))
        stages = paths or dict(options).keys() & {"-a", "--all"}
        follows_git = any(other.words[0] == "git" for other in command.script[: command.position])
        return self.is_a_commit and not (stages or follows_git)

    @cached_property
    def message(self) -> Text | None:
        message = message_of(self._effects.command, lambda name: self._text_at(self._effects.path_of(name)))
        return message and Text(message[0], is_whole=message[1])


def steps_of(call: ToolCall, checklist: Checklist, workspace: Workspace) -> list[Step]:
    steps: list[Step] = []
    for action in call.actions:
        if isinstance(action, Run):
            steps += _steps_of_script(action, [call.tool, ANY_SHELL], checklist, workspace)
        elif isinstance(action, ToolUse):
            step = Step(TOOL, [call.tool, *call.other_names], "", workspace)
            step.given, step.starts = action
            steps.append(step)
        else:
            steps.append(_file_step(action, [call.tool], workspace))
    edits: dict[str, list[tuple[int, Edit]]] = {}
    for number, step in enumerate(steps):
        step.number = number
        step.call_edits = edits
        if step.edit:
            edits.setdefault(step.path, []).append((number, step.edit))
    return steps


def _file_step(action: Edit | Read, tools: list[str], workspace: Workspace) -> Step:
    if isinstance(action, Edit):
        step = Step(EDIT, tools, action.path, workspace)
        step.edit = action
        step.deletes = action.deletes
        step.is_folder = action.is_folder
    else:
        step = Step(READ, tools, action.path, workspace)
        step.is_search = action.is_search
        step.is_folder = action.is_search and workspace.is_folder(action.path)
    return step


def _steps_of_script(run: Run, tools: list[str], checklist: Checklist, workspace: Workspace) -> Iterator[Step]:
    branch = earlier_branch = None  # that the script has switched to
    has_made_a_checkout = False
    follows_edits = checklist.follows(COMMAND, EDIT)  # a command may take its message from a file that is written
    for command in commands_of(run):
        effects = Effects(command, run.folder, workspace)
        steps: list[Step] = [_CommandStep(effects, tools, workspace)]
        touched: list[Edit | Read] = []
        if READ in checklist.kinds:
            touched += effects.reads()
        if follows_edits:
            touched += effects.edits()
        for action in touched:
            if UNKNOWN not in action.path:
                steps.append(_file_step(action, tools, workspace))
        is_a_move = "mv" in command.words[:2]
        moved = [step.path for step in steps if step.deletes] if is_a_move else ()
        for step in steps:
            step.command = command
            step.moved_from = moved
            step.switched_to = branch
            if has_made_a_checkout and step.folder != run.folder:  # it is not there to be asked yet
                step.switched_to = branch or ""
            yield step

        has_made_a_checkout |= effects.makes_a_checkout()
        switch = effects.branch_after()
        if switch == "" and command.words[-1] == "-" and branch is not None:
            branch, earlier_branch = earlier_branch, branch
        elif switch is not None:
            branch, earlier_branch = switch, branch


def _if_known(path: str) -> str:
    return "" if UNKNOWN in path else path


def commands_of(run: Run) -> list[Command]:
    """The script's commands. It is parsed only once, however often this is asked."""
    return _parsed(run.script, run.is_powershell) or []


def is_too_large(call: ToolCall) -> bool:
    return any(_parsed(run.script, run.is_powershell) is None for run in call.actions if isinstance(run, Run))


@lru_cache(maxsize=256)
def _parsed(script: str, is_powershell: bool) -> list[Command] | None:
    from oncetold.checks.shell import parser, words  # a call of any other tool is spared these

    try:
        return parser.read_commands(script, is_powershell)
    except words.OverLimit:
        return None


def results_of_runs(call: ToolCall, outcome: Outcome, positions: Iterable[int]) -> dict[int, str]:
    """What came of the commands at these positions in the call's script, as the ledger notes it."""
    run = next((action for action in call.actions if isinstance(action, Run)), Run("", ""))
    commands = commands_of(run)
    results = {}
    for command in [commands[at] for at in positions if at < len(commands)]:
        if not run.in_background:
            results[command.position] = why_no_pass(command, outcome) or PASSED
        elif command.is_hidden_by_pipe or why_no_pass(command, Outcome(succeeded=True)):
            results[command.position] = IN_BACKGROUND
        else:
            results[command.position] = PENDING
    return results


def names_of_a_skill(name: str) -> list[str]:
    """A skill's name with and without its plugin's."""
    name = name.removeprefix("/")
    return [name, name.rpartition(":")[2]] if name else []
