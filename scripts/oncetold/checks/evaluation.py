"""Which checks fire on what the agent does. The hooks and replay both ask here, and nothing here writes.

A check's field holds, does not hold, or cannot be known, which is None. It fires only if all are known to hold.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, Optional

from oncetold.checks.conditions import Past, key_of_postponed
from oncetold.checks.effects import EVERY_BRANCH, clears_for_a_generator
from oncetold.checks.ledger import IF_IT_RAN, Entry, Fact, Ledger
from oncetold.checks.matching import Stopwatch, Target, TooSlow, is_a_run_of, is_listed, names_any
from oncetold.checks.model import CHANGED, EDIT, RAN, READ, STOP, TOOL, TRIED, Check, Checklist, CompiledCheck, Watch
from oncetold.checks.steps import Step, commands_of, steps_of
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Read, Run, Stop, ToolCall, ToolUse

_NO_FILE = Target(())

IsAllowed = Callable[[int, Step], bool]  # whether the user has excused this step from the lesson at that position


class Violation(NamedTuple):
    check: Check
    owner: int  # the position of its lesson
    step: Step
    last_run: Optional[Entry] = None  # of the command that the check needs

    def matched(self) -> str:
        """The word, the command's name or the file that it is about; empty if there is no such thing."""
        check, step = self.check, self.step
        text = step.message if check.in_message else step.text
        if check.words and text:
            return next(filter(text.gains_word, check.words), "")
        if step.kind in (EDIT, READ):
            return step.name
        return next(filter(step.command.matches, check.commands), "") if step.command else ""


class Result:
    """What came of a call or a stop. The sets hold lessons, by their position in the checklist."""

    def __init__(self, past: Past) -> None:
        self.at = past.now  # when the call starts, as the ledger tells time
        self.facts = past.facts  # for the ledger, if the action goes ahead
        self.postponed: list[Fact] = []  # the same, of checks that are left to the end of the turn
        self.steps: list[Step] = []
        self.violations: list[Violation] = []  # at most one for each check
        self.to_judge: list[Violation] = []  # of checks with `judge`, which stop nothing until a model says yes
        self.relevant: set[int] = set()  # a check is on this command, tool or file, whatever came of it
        self.unknown: set[int] = set()  # it might have fired, but something that it asks cannot be known
        self.too_slow: set[int] = set()
        self.is_waiting = False  # a run that a check needs is still going on in the background


class Evaluator:
    """Evaluates one call, or one end of a turn."""

    judges_edits = False  # the hooks ask a question on edits about the changes on disk, never at each edit

    def __init__(
        self, checklist: Checklist, ledger: Ledger, workspace: Workspace, is_allowed: Optional[IsAllowed] = None
    ) -> None:
        self._checklist = checklist
        self._workspace = workspace
        self._is_allowed = is_allowed
        self._past = Past(checklist, ledger)
        self._stopwatch = Stopwatch()
        self._fired: set[int] = set()
        self._result = Result(self._past)

    def of_call(self, call: ToolCall) -> Result:
        self._result.steps = steps_of(call, self._checklist, self._workspace)
        for step in self._result.steps:
            if step.kind not in self._checklist.kinds:
                continue
            checks, watches = _chosen(self._checklist, step.kind, step.program, step.tools, step.target)
            for compiled in checks:
                if not compiled.commands or (step.command and is_listed(compiled.commands, step.command)):
                    self._apply(compiled, step, call)
            for watch in watches:
                self._past.notice(watch, step)
        return self._result

    def of_stop(self, stop: Stop, background_scripts: Sequence[str] = ()) -> Result:
        """A check waits for a needed run that is going on in the background, unless that one watches and never ends."""
        step = Step(STOP, [], "", self._workspace)
        step.given = stop.message
        self._result.steps = [step]
        scripts = [Run(script, "") for script in background_scripts if "watch" not in script]
        running = [command for script in scripts for command in commands_of(script)]
        for compiled in _chosen(self._checklist, STOP, "", step.tools, step.target)[0]:
            needed = compiled.keys.get(RAN) or compiled.keys.get(TRIED)
            if needed and any(is_a_run_of(self._checklist.watch(needed).commands, command) for command in running):
                self._result.is_waiting |= bool(self._past.holds(compiled, step))
            else:
                self._apply(compiled, step)
        return self._result

    def _apply(self, compiled: CompiledCheck, step: Step, call: Optional[ToolCall] = None) -> None:
        check, owner, result = compiled.check, compiled.owner, self._result
        is_put_off = check.judge and step.kind == EDIT
        if id(compiled) in self._fired or (is_put_off and not self.judges_edits):
            return
        if step.deletes and step.command and check.new is None and clears_for_a_generator(step.command):
            return
        result.relevant.add(owner)
        try:
            holds = self._holds(compiled, step)
        except TooSlow:
            result.too_slow.add(owner)
            holds = None
        if holds and call and check.is_path_ban and self._is_generated(step, call):
            return
        if holds and call and self._may_yet_be_changed(check, step, call):
            result.postponed.append(Fact(key_of_postponed(compiled.keys[CHANGED]), IF_IT_RAN))
            holds = None
        if holds is None and not is_put_off:
            result.unknown.add(owner)
        if holds and not (self._is_allowed and self._is_allowed(owner, step)):
            self._fired.add(id(compiled))
            found = result.to_judge if check.judge else result.violations
            found.append(Violation(check, owner, step, self._past.last_run(compiled, step)))

    def _holds(self, compiled: CompiledCheck, step: Step) -> Optional[bool]:
        """The fields that may ask git come last."""
        holds: Optional[bool] = True
        for test in (self._holds_its_text, self._past.holds, _is_as_new, _is_on_its_branch, _is_not_in_the_amended):
            answer = test(compiled, step)
            if answer is False:
                return False
            holds = holds and answer
        return holds

    def _holds_its_text(self, compiled: CompiledCheck, step: Step) -> Optional[bool]:
        check = compiled.check
        if not check.reads_text:
            return True
        text = step.message if check.in_message else step.text
        if text is None:
            return False if step.deletes else None
        if step.kind == EDIT:
            text = text.without_allowed_lines(self._checklist.lessons[compiled.owner])
        if step.kind == STOP and check.words and check.need:
            from oncetold.checks.asking import claims

            if not any(claims(step.said, word) for word in check.words):
                return False
        return text.meets(compiled, self._stopwatch)

    def _is_generated(self, edit: Step, call: ToolCall) -> bool:
        """Whether a program's output replaces a file of the project, as in `openapi-typescript api.yml > api.ts`."""
        if not (edit.command and edit.is_inside):
            return False
        from oncetold.checks.writers import Writers

        return Writers(call, self._workspace).saves_a_programs_output(edit.command)

    def _may_yet_be_changed(self, check: Check, step: Step, call: ToolCall) -> bool:
        """Whether the call may make the change that its commit needs, as `alembic revision && git commit` does."""
        if not (check.need == CHANGED and step.is_a_commit and step.command) or check.judge:
            return False
        from oncetold.checks.writers import Writers

        writers = Writers(call, self._workspace)
        named = [Step(EDIT, [], path, self._workspace) for path in writers.files_named_by_code()]
        is_generated = any(command.position < step.command.position for command in writers.generators)
        return is_generated or any(edit.is_among(check.needed) for edit in named)


def concerns_no_check(call: ToolCall, checklist: Checklist, workspace: Workspace) -> bool:
    """Whether a call changes nothing, and no check or watch is on it. So it is with half of all calls."""
    for action in call.actions:
        if isinstance(action, Read) and not action.is_search:
            kind, target = READ, Target(workspace.places_of(action.path), ignores_case=workspace.ignores_case)
        elif isinstance(action, ToolUse):
            kind, target = TOOL, _NO_FILE
        else:
            return False
        if any(_chosen(checklist, kind, "", (call.tool, *call.other_names), target)):
            return False
    return True


@lru_cache(maxsize=4096)  # sessions come back to the same files and programs
def _chosen(
    checklist: Checklist, kind: str, program: str, tools: tuple[str, ...], target: Target
) -> tuple[list[CompiledCheck], list[Watch]]:
    """The checks and watches that are on a step, as far as its kind, program, tools and path can tell."""
    is_a_file = kind in (EDIT, READ)
    checks = []
    for compiled in checklist.checks_on(kind, program):
        check = compiled.check
        is_in_scope = target.is_among(check.paths) if check.paths else target.is_inside or not is_a_file
        if is_in_scope and (not check.tools or names_any(check.tools, tools)):
            checks.append(compiled)
    watches = [watch for watch in checklist.watches_on(kind, program) if not is_a_file or target.is_among(watch.names)]
    return checks, watches


def _is_as_new(compiled: CompiledCheck, step: Step) -> Optional[bool]:
    if compiled.check.new is None or step.kind != EDIT:
        return True
    return step.creates(compiled.check.paths) if compiled.check.new else step.workspace.is_committed(step.path)


def _is_not_in_the_amended(compiled: CompiledCheck, step: Step) -> Optional[bool]:
    """The change that a commit needs may be in the commit that it amends."""
    if not (compiled.check.need == CHANGED and step.is_a_commit and step.command and "--amend" in step.command.words):
        return True
    is_there = step.workspace.last_commit_touches(step.folder, compiled.check.needed) if step.folder else None
    return None if is_there is None else not is_there


def _is_on_its_branch(compiled: CompiledCheck, step: Step) -> Optional[bool]:
    if not compiled.check.branches:
        return True
    branches = step.branches()
    if branches is None:
        return None
    return any(branch == EVERY_BRANCH or names_any(compiled.check.branches, [branch]) for branch in branches)
