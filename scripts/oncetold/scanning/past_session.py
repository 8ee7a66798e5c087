"""A past session as checks would have seen it: its files and its ledger, as far as the transcript shows them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence

from oncetold.checks.asking import facts_of_answer, facts_of_prompt, facts_of_speech
from oncetold.checks.authorship import PROGRAM
from oncetold.checks.conditions import UNSEEN_EDIT, results_of_runs
from oncetold.checks.effects import UNKNOWN, Effects
from oncetold.checks.evaluation import Evaluator, Result
from oncetold.checks.ledger import NEVER, PASSED, SUCCEEDED, TURN_ENDED, Entry, Fact, Ledger, counts, result_of
from oncetold.checks.model import AFTER, EDIT, PROMPT, STOP, Checklist, Place
from oncetold.checks.shell.calls import all_options
from oncetold.checks.shell.commands import from_subcommand
from oncetold.checks.steps import Step, branch_after, commands_of
from oncetold.checks.workspace import Workspace, inside
from oncetold.checks.writers import Writers
from oncetold.clients.actions import Edit, Outcome, Prompt, Read, Run, ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.core import files
from oncetold.core.project import Project

_WORKTREE_FOLDERS = (".worktrees", "worktrees")

_IN_A_WORKTREE = re.compile(r".*[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\][^/\\]+")
_HOME = re.compile(r"/(?:Users|home)/[^/]+|/root(?=/|$)|[A-Za-z]:\\Users\\[^\\]+")
_COMMITTED_TO = re.compile(r"^\[([^\s\]]+)(?: \(root-commit\))? [0-9a-f]{7,40}\] ", re.MULTILINE)
_SWITCHED_TO = re.compile(r"^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(.+)'", re.MULTILINE)
_MOVES_A_BRANCH = re.compile(r"\b(?:checkout|switch|worktree add)\b")
_MAX_REMEMBERED = 20_000

_DONE = (PASSED, SUCCEEDED)
_FILE = re.compile(r"\w\.[a-z]{1,5}$")
_ONLY_CHECKS = re.compile(r"test|lint|check|build|\b(?:tsc|jest|mypy|vet|ruff)\b")
_AROUND_OUR_OWN = ("oncetold", "cd", "cat", "echo", "printf")


class Roots:
    """`named` are the project's folders as the transcripts name them, if the user has said."""

    def __init__(self, project: Project, named: Sequence[str] = ()) -> None:
        self._project = project
        self._named = [files.absolute(root, os.getcwd()) for root in named]

    def of_a_session(self, first_folder: str) -> list[str]:
        """Unless told otherwise, a session is taken to have started in the project, wherever that was then."""
        start = files.absolute("", first_folder) if first_folder else self._project.root
        if self._named:
            return [*self._named, *self._worktree_around(start)]
        real = os.path.realpath(start)
        for checkout in (self._project.root, self._project.main):
            if files.is_within(real, checkout):
                below = real[len(checkout) :]  # the transcript may reach it through a link
                return [start.removesuffix(below), checkout, *self._worktree_around(start)]
        return [self._without_subfolder(start)]

    def _worktree_around(self, start: str) -> list[str]:
        """A worktree's name can have a slash, as its branch's has."""
        is_in_one = any(name in start.split(os.sep) for name in _WORKTREE_FOLDERS)
        is_ours = any(files.is_within(start, root) for root in self._named or [self._project.main])
        return [self._without_subfolder(start)] if is_in_one and is_ours else []

    def _without_subfolder(self, start: str) -> str:
        """A session can start below the root. One name in common could be chance, unless the rest fits too."""
        parts = start.split(os.sep)
        for at in range(2, len(parts)):
            is_telling = len(parts) - at > 1 or parts[at - 1] == os.path.basename(self._project.main)
            is_a_worktree = any(name in parts[at:] for name in _WORKTREE_FOLDERS)
            if is_telling and not is_a_worktree and os.path.isdir(os.path.join(self._project.root, *parts[at:])):
                return os.sep.join(parts[:at])
        return start


class Remembered(Workspace):
    """`roots` are the project's checkouts as the transcript names them. `ignores` takes a path from a root."""

    def __init__(self, roots: Sequence[str], ignores: Callable[[str], bool]) -> None:
        super().__init__(roots[0])
        if home := _HOME.match(self.root):
            self.home = home[0]
        self._roots = list(roots)
        self._ignores = ignores
        self._event: TranscriptEvent | None = None
        self._checkouts: dict[str, str] = {}  # by path
        self._places: dict[str, list[Place]] = {}
        self._exists: dict[str, bool] = {}
        self._uncommitted: set[str] = set()
        self._branches: dict[str, str | None] = {}  # by checkout, where the session's own commands have shown it
        self._recorded: str | None = None

    def before(self, event: TranscriptEvent) -> None:
        self._event = event
        self.folder = event.folder or self.root
        if event.checkouts and any(map(self._checkout_of, event.checkouts)):
            for root in event.checkouts:
                self._add_checkout(root)
        if event.branch != self._recorded and not event.by_a_subagent:
            self._recorded = event.branch
            self.trust_the_record()

    def trust_the_record(self) -> None:
        """The recorded branch lags behind the agent's switches, until it changes or the user speaks."""
        self._branches.pop(self._checkout_of(self.folder), None)

    def after(self, call: ToolCall, event: TranscriptEvent) -> None:
        if event.outcome is None:
            return
        if len(self._exists) > _MAX_REMEMBERED:
            self._exists.clear()
        for action in call.actions:
            if isinstance(action, Run):
                self._follow_git(action, event.outcome.output, event.outcome.succeeded is not False)
            elif isinstance(action, (Edit, Read)) and event.outcome.succeeded:
                self._exists[action.path] = not (isinstance(action, Edit) and action.deletes)
                if event.existed.get(action.path) is False:
                    self._uncommitted.add(action.path)

    def places_of(self, path: str) -> list[Place]:
        if path not in self._places:
            if len(self._places) > _MAX_REMEMBERED:
                self._places.clear()
                self._checkouts.clear()
            root = self._checkout_of(path)
            self._places[path] = [inside(path, root)] if root else self._outside(self._at_home(path))
        return self._places[path]

    def exists(self, path: str) -> bool | None:
        if self._event and path in self._event.existed:
            return self._event.existed[path]
        return self._exists.get(path)

    def text_of(self, path: str) -> str | None:
        return self._event.originals.get(path) if self._event else None

    def is_committed(self, path: str) -> bool | None:
        return False if path in self._uncommitted or self.exists(path) is False else None

    def is_ignored(self, path: str) -> bool:
        root = self._checkout_of(path)
        return bool(root) and self._ignores(inside(path, root)[1] + "/" * path.endswith("/"))

    def branch_at(self, folder: str) -> str | None:
        if shown := self._branch_committed_to():
            return shown
        checkout = self._checkout_of(folder)
        if checkout in self._branches:
            return self._branches[checkout]
        is_the_agents = checkout == self._checkout_of(self.folder) and (checkout or folder == self.folder)
        return self._event.branch if self._event and is_the_agents else None

    def _at_home(self, path: str) -> str:
        """A `~` in the transcript has been taken for the home folder of whoever replays it."""
        own = os.path.expanduser("~")
        return self.home + path[len(own) :] if files.is_within(path, own) and own != self.home else path

    def _checkout_of(self, path: str) -> str:
        if path not in self._checkouts:
            root = max([root for root in self._roots if files.is_within(path, root)], key=len, default="")
            nested = _IN_A_WORKTREE.match(path) if root else None
            self._checkouts[path] = max(root, nested[0] if nested else "", key=len)
        return self._checkouts[path]

    def _add_checkout(self, root: str) -> None:
        if root not in self._roots:
            self._roots.append(root)
            self._checkouts.clear()
            self._places.clear()

    def _branch_committed_to(self) -> str:
        """Git names the branch of a commit, which is surer than any record."""
        event = self._event
        run = event.action.run if event and isinstance(event.action, ToolCall) else None
        if not (event and run and event.outcome and "commit" in run.script) or _MOVES_A_BRANCH.search(run.script):
            return ""
        named = set(_COMMITTED_TO.findall(event.outcome.output))
        return str(named.pop()) if len(named) == 1 else ""

    def _follow_git(self, run: Run, output: str, succeeded: bool) -> None:
        if "git" not in run.script and "gh " not in run.script:
            return
        if "commit" in run.script or "add" in run.script:
            self._uncommitted.clear()
        if not _MOVES_A_BRANCH.search(run.script):
            return
        for command in commands_of(run):
            if command.words[0] not in ("git", "gh"):
                continue
            effects, arguments = Effects(command, run.folder, self), from_subcommand(command.words)
            elsewhere = command.words[2] if command.words[1:2] == ["-C"] and command.words[2:] else ""
            checkout = self._checkout_of(effects.path_of(elsewhere))
            if not checkout:
                continue
            if arguments[:2] == ["worktree", "add"]:
                self._follow_a_new_worktree(arguments[2:], effects)
            elif arguments[:2] == ["pr", "checkout"] or branch_after(arguments, effects, self) is not None:
                asked_for = branch_after(arguments, effects, self) or ""
                is_sure = succeeded and command.is_known(asked_for) and not command.is_hidden_by_pipe
                self._follow_a_switch(checkout, asked_for if is_sure else "", output)

    def _follow_a_switch(self, checkout: str, asked_for: str, output: str) -> None:
        if said := _SWITCHED_TO.findall(output):
            self._branches[checkout] = said[-1]
        elif "HEAD is now at" in output:
            self._branches[checkout] = ""
        elif not output.startswith(("Updated ", "Exit code")):  # it restored files, or it failed
            self._branches[checkout] = asked_for or None

    def _follow_a_new_worktree(self, arguments: list[str], effects: Effects) -> None:
        given, operands = all_options(arguments, ["-b", "-B", "--reason"])
        path = effects.path_of(operands[0]) if operands else UNKNOWN
        if UNKNOWN not in path:
            self._add_checkout(path)
            named = [value for name, value in given if name in ("-b", "-B")] + operands[1:]
            self._branches[path] = named[0] if named else None


class Hindsight(Ledger):
    """Here a call's result comes with the call, so only the latest fact with each result is kept."""

    last_damage = NEVER

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._clock = 0
        self._latest: dict[str, dict[tuple[str, str], int]] = {}  # by key, and then by result and file, in order

    def now(self) -> int:
        return self._clock

    def entries(self, key: str) -> Iterator[Entry]:
        """Git is asked about a file only when its edit could decide something."""
        for (result, path), at in reversed(self._latest.get(key, {}).items()):
            if not (path and self._workspace.is_ignored(path)):
                yield Entry(at, result)

    def add(self, key: str, result: str = PASSED, path: str = "") -> None:
        """`path` is that of an edit which does not count if git ignores the file."""
        latest = self._latest.setdefault(key, {})
        latest.pop((result, path), None)
        latest[result, path] = self._clock
        self._clock += 1

    def latest_facts(self) -> list[Fact]:
        """The last of each kind, in order, which is all that a check asks. Of runs, the last that passed."""
        times = {}
        for key in self._latest.keys() - {UNSEEN_EDIT}:
            counting = (entry.at for entry in self.entries(key) if entry.result in _DONE)
            times[key] = next(counting, NEVER)
        return [Fact(key) for key in sorted(times, key=times.__getitem__) if times[key] > NEVER]


class PastSession:
    def __init__(self, checklist: Checklist, workspace: Remembered) -> None:
        self._ledger = Hindsight(workspace)
        self._checklist = checklist
        self._workspace = workspace
        self._calls: set[int] = set()

    def evaluate(self, event: TranscriptEvent) -> Result | None:
        """None if no check bears on it. What a check would have stopped did happen, and so goes into the ledger."""
        action, checklist = event.action, self._checklist
        self._workspace.before(event)
        if isinstance(action, ToolCall):
            return self._evaluate_call(action, event)
        if isinstance(action, Prompt):
            self._workspace.trust_the_record()
            self._add(facts_of_prompt(checklist, action, self._ledger) if checklist.follows(PROMPT) else [])
            return None
        if not checklist.follows(STOP):
            return None
        result = None if action.is_continued else Evaluator(checklist, self._ledger, self._workspace).of_stop(action)
        self._add([*facts_of_speech(checklist, action), Fact(TURN_ENDED)])
        return result

    def latest_facts(self) -> list[Fact]:
        return self._ledger.latest_facts()

    def _evaluate_call(self, call: ToolCall, event: TranscriptEvent) -> Result | None:
        if event.key:  # a subagent's call can be both in its own file and in the session's
            if hash(event.key) in self._calls:
                return None
            self._calls.add(hash(event.key))
        result = None
        if call.tool and not _is_our_own(call):
            result = Evaluator(self._checklist, self._ledger, self._workspace).of_call(call)
            if event.outcome:
                self._note_unseen_edits(call, result)
                self._note_facts(call, result, event.outcome)
        for question, answer in event.answers.items():
            if "[oncetold p-" not in question:
                self._add(facts_of_answer(self._checklist, question, answer))
        self._workspace.after(call, event)
        return result

    def _note_facts(self, call: ToolCall, result: Result, outcome: Outcome) -> None:
        runs = {fact.run for fact in result.facts if fact.run is not None}
        of_runs = results_of_runs(call, outcome, runs) if runs else {}
        for fact in result.facts:
            own = result_of(outcome) if fact.run is None else of_runs[fact.run]
            step = result.steps[fact.at - result.at]
            is_an_edit = self._checklist.watch(fact.key).kind == AFTER
            if counts(fact.condition, own):
                self._ledger.add(
                    fact.key,
                    SUCCEEDED if fact.run is None else own,
                    step.path + "/" * step.is_folder if is_an_edit else "",
                )

    def _note_unseen_edits(self, call: ToolCall, result: Result) -> None:
        """Only the disk could have shown what typed code or a generator wrote, so what turns on that is unknown."""
        if not (call.run and self._checklist.follows(EDIT)):
            return
        writers = Writers(call, self._workspace)
        named = [Step(EDIT, [], path, self._workspace) for path in writers.files_named_by_code() if _FILE.search(path)]
        named = [step for step in named if step.is_inside]
        if named or any(not _ONLY_CHECKS.search(" ".join(command.words)) for command in writers.commands[PROGRAM]):
            self._ledger.add(UNSEEN_EDIT)
        for compiled in self._checklist.checks_on(EDIT) if named else ():
            if not compiled.check.paths or any(step.is_among(compiled.check.paths) for step in named):
                result.relevant.add(compiled.owner)
                result.unknown.add(compiled.owner)

    def _add(self, facts: list[Fact]) -> None:
        for fact in facts:
            self._ledger.add(fact.key)


def _is_our_own(call: ToolCall) -> bool:
    """A draft names what it forbids, and so does its dialog. The hooks check neither."""
    run = call.run
    if run is None:
        return "questions" in call.given and "[oncetold p-" in str(call.given["questions"])
    if "oncetold" not in run.script:
        return False
    commands = commands_of(run)
    programs = {command.words[0] for command in commands}
    writes = any(command.writes for command in commands)
    return "oncetold" in programs and programs.issubset(_AROUND_OUR_OWN) and not writes
