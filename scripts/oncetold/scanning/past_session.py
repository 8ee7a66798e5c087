"""A past session as checks would have seen it: its files and its ledger, as far as the transcript shows them."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from oncetold.checks.asking import facts_of_answer, facts_of_prompt, facts_of_speech
from oncetold.checks.call_log import PROGRAM
from oncetold.checks.conditions import UNSEEN_EDIT
from oncetold.checks.effects import UNKNOWN, Effects
from oncetold.checks.evaluation import Evaluator, Result, concerns_no_check
from oncetold.checks.ledger import NEVER, PASSED, TURN_ENDED, Entry, Fact, Ledger, counts, result_of
from oncetold.checks.model import AFTER, EDIT, PROMPT, STOP, Checklist, Place
from oncetold.checks.shell.command import all_options
from oncetold.checks.steps import Step, commands_of, results_of_runs
from oncetold.checks.workspace import Workspace, inside
from oncetold.checks.writers import READERS, Writers
from oncetold.clients.actions import Edit, Outcome, Prompt, Read, Run, Stop, ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.clients.transcripts.reading import OutOfTime, Transcript
from oncetold.core import files
from oncetold.core.git import IgnoreRules
from oncetold.core.project import Project

_WORKTREE_FOLDERS = frozenset([".worktrees", "worktrees"])
_IN_A_WORKTREE = re.compile(r".*[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\][^/\\]+")
_HOME = re.compile(r"/(?:Users|home)/[^/]+|/root(?=/|$)|[A-Za-z]:\\Users\\[^\\]+")
_COMMITTED_TO = re.compile(r"^\[([^\s\]]+)(?: \(root-commit\))? [0-9a-f]{7,40}\] ", re.MULTILINE)
_SWITCHED_TO = re.compile(r"^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(.+)'", re.MULTILINE)
_MOVES_A_BRANCH = re.compile(r"\b(?:checkout|switch|worktree add)\b")
_FILE = re.compile(r"\w\.[a-z]{1,5}$")
_ONLY_CHECKS = re.compile(r"test|lint|check|build|\b(?:tsc|jest|mypy|vet|ruff)\b")
_AROUND_OUR_OWN = ("oncetold", "cd", "cat", "echo", "printf")
_OUR_DIALOG = "[oncetold p-"
_MAX_FACTS = 200  # with one key
_LAST_BYTES, _SECONDS = 16 * 2**20, 2  # that a hook spends on a live session


def facts_so_far(project: Project, checklist: Checklist, transcript: str) -> list[Fact]:
    """For the ledger of a live session that has just been given a check.

    There are none unless there is time to read them all: half a session could hold an edit without the run after it.
    """
    if not (checklist.has_watches and os.path.isfile(transcript)):
        return []
    with IgnoreRules(project.root) as ignores, suppress(OutOfTime, OSError):
        session = PastSession(checklist, Remembered([project.root, project.main], ignores))
        last = None
        for event in Transcript(transcript).events(last_bytes=_LAST_BYTES, deadline=time.monotonic() + _SECONDS):
            if last:
                session.evaluate(last)
            last = event
        if last and not isinstance(last.action, Stop):  # the turn goes on, even if the file does not show it yet
            session.evaluate(last)
        return session.latest_facts()
    return []


class PastSession:
    """Evaluates a session's events in order. What a check would have stopped did happen, and so counts."""

    def __init__(self, checklist: Checklist, workspace: Remembered) -> None:
        self.checklist = checklist
        self._workspace = workspace
        self._ledger = _Hindsight(workspace)
        self._calls: set[int] = set()

    def evaluate(self, event: TranscriptEvent) -> Result | None:
        """None if no check bears on it."""
        action, checklist, ledger = event.action, self.checklist, self._ledger
        self._workspace.before(event)
        if isinstance(action, ToolCall):
            return self._evaluate_call(action, event)
        result = None
        if isinstance(action, Prompt):
            self._workspace.trust_the_record()
            if PROMPT in checklist.kinds:
                ledger.note(facts_of_prompt(checklist, action, ledger))
        elif STOP in checklist.kinds:
            if not action.is_continued:
                result = Evaluator(checklist, ledger, self._workspace).of_stop(action)
            ledger.note([*facts_of_speech(checklist, action), Fact(TURN_ENDED)])
        return result

    def latest_facts(self) -> list[Fact]:
        """The last fact with each key, in order, which is all that a check asks. Of runs, the last that passed."""
        times = {}
        for key in self._ledger.facts.keys() - {UNSEEN_EDIT}:
            times[key] = next((entry.at for entry in self._ledger.entries(key) if entry.result == PASSED), NEVER)
        return [Fact(key) for key in sorted(times, key=times.__getitem__) if times[key] > NEVER]

    def _evaluate_call(self, call: ToolCall, event: TranscriptEvent) -> Result | None:
        if event.key and hash(event.key) in self._calls:  # a subagent's call can be in two files
            return None
        self._calls.add(hash(event.key))
        checklist, outcome, result = self.checklist, event.outcome, None
        if call.tool and not concerns_no_check(call, checklist, self._workspace) and not _is_our_own(call):
            evaluator = Evaluator(checklist, self._ledger, self._workspace)
            evaluator.judges_edits = True
            result = evaluator.of_call(call)
        if outcome and result:
            if call.run and EDIT in checklist.kinds:
                self._note_unseen_edits(call, result)
            for fact in result.facts:
                self._note(fact, result.steps[fact.at - result.at], call, outcome)
        if outcome:
            self._workspace.after(call, outcome)
        for question in event.answers:
            if _OUR_DIALOG not in question:
                self._ledger.note(facts_of_answer(checklist, question, event.answers[question]))
        return result

    def _note(self, fact: Fact, step: Step, call: ToolCall, outcome: Outcome) -> None:
        now = self._ledger.now()
        if fact.run is not None:
            self._ledger.add(fact.key, _PastRun(now, call, outcome, fact.run))
        elif counts(fact.condition, result_of(outcome)):
            may_be_ignored = self.checklist.watch(fact.key).kind == AFTER
            path = step.path + "/" * step.is_folder if may_be_ignored else ""
            self._ledger.add(fact.key, Entry(now, subject=path))

    def _note_unseen_edits(self, call: ToolCall, result: Result) -> None:
        """Only the disk could have shown what typed code or a generator wrote, so what turns on that is unknown."""
        if READERS.issuperset([step.program for step in result.steps if step.program]):
            return
        writers = Writers(call, self._workspace)
        named = [Step(EDIT, [], path, self._workspace) for path in writers.files_named_by_code() if _FILE.search(path)]
        named = [step for step in named if step.is_inside]
        if named or any(not _ONLY_CHECKS.search(" ".join(command.words)) for command in writers.commands[PROGRAM]):
            self._ledger.note([Fact(UNSEEN_EDIT)])
        if not named:
            return
        for check, owner, *_ in self.checklist.checks_on(EDIT):
            if not check.paths or any(step.is_among(check.paths) for step in named):
                result.relevant.add(owner)
                result.unknown.add(owner)


def _is_our_own(call: ToolCall) -> bool:
    """A draft names what it forbids, and so does its dialog. The hooks check neither."""
    run = call.run
    if run is None:
        return "questions" in call.given and _OUR_DIALOG in str(call.given["questions"])
    if "oncetold" not in run.script:
        return False
    commands = commands_of(run)
    programs = {command.words[0] for command in commands}
    writes = any(command.writes for command in commands)
    return "oncetold" in programs and programs.issubset(_AROUND_OUR_OWN) and not writes


class _PastRun(Entry):
    """A run's output is slow to read and seldom decides anything, so it is read only when its result is asked for."""

    def __init__(self, at: int, call: ToolCall, outcome: Outcome, position: int) -> None:
        super().__init__(at)
        self._call, self._outcome, self._position = call, outcome, position

    @cached_property
    def result(self) -> str:
        return results_of_runs(self._call, self._outcome, [self._position])[self._position]


class _Hindsight(Ledger):
    """A ledger in memory, since here a call's result comes with the call."""

    last_damage = NEVER

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.facts: dict[str, list[Entry]] = {}  # by key. The subject is a file that must not be ignored, if any
        self._workspace = workspace
        self._clock = 0

    def now(self) -> int:
        return self._clock

    def entries(self, key: str, since: int = NEVER) -> Iterator[Entry]:
        for entry in reversed(self.facts.get(key, ())):
            if entry.at <= since:
                return
            if not (entry.subject and self._workspace.is_ignored(entry.subject)):
                yield entry

    def note(self, facts: Iterable[Fact], tag: str = "") -> None:
        for fact in facts:
            self.add(fact.key, Entry(self._clock))

    def add(self, key: str, entry: Entry) -> None:
        if len(self.facts.setdefault(key, [])) == _MAX_FACTS:
            self._thin_out(key)
        self.facts[key].append(entry)
        self._clock += 1

    def _thin_out(self, key: str) -> None:
        """A check asks only for the latest fact with a certain result, and never for one before a pass."""
        latest: dict[str, Entry] = {}
        for entry in self.entries(key):
            latest.setdefault(entry.result, entry)
            if entry.result == PASSED:
                break
        self.facts[key] = list(reversed(latest.values()))


class Remembered(Workspace):
    """`roots` are the project's checkouts as the transcript names them. `ignores` takes a path from a root."""

    def __init__(self, roots: Sequence[str], ignores: Callable[[str], bool]) -> None:
        super().__init__(roots[0])
        self._own_home = self.home
        if home := _HOME.match(self.root):
            self.home = home[0]
        self._roots = frozenset(roots)
        self._ignores = ignores
        self._event = TranscriptEvent(Prompt(""), "", "")
        self._exists: dict[str, bool] = {}
        self._uncommitted: set[str] = set()
        self._branches: dict[str, str | None] = {}  # by checkout, where the session's own commands have shown it
        self._recorded: str | None = None

    def before(self, event: TranscriptEvent) -> None:
        self._event = event
        self.folder = event.folder or self.root
        if event.checkouts and any(map(self._checkout_of, event.checkouts)):
            self._roots = self._roots.union(event.checkouts)
        if event.branch != self._recorded and not event.by_a_subagent:
            self._recorded = event.branch
            self.trust_the_record()

    def trust_the_record(self) -> None:
        """The recorded branch lags behind the agent's switches, until it changes or the user speaks."""
        self._branches.pop(self._checkout_of(self.folder), None)

    def after(self, call: ToolCall, outcome: Outcome) -> None:
        for action in call.actions:
            if isinstance(action, Run):
                self._follow_git(action, outcome)
            elif isinstance(action, (Edit, Read)) and outcome.succeeded:
                self._exists[action.path] = isinstance(action, Read) or not action.deletes
                if self._event.existed.get(action.path) is False:
                    self._uncommitted.add(action.path)

    def places_of(self, path: str) -> tuple[Place, ...]:
        if root := self._checkout_of(path):
            return (inside(path, root),)
        if files.is_within(path, self._own_home):  # a `~` in the transcript was taken for this user's home folder
            path = self.home + path[len(self._own_home) :]
        return self._outside(path)

    def exists(self, path: str) -> bool | None:
        return self._event.existed.get(path, self._exists.get(path))

    def text_of(self, path: str) -> str | None:
        return self._event.originals.get(path)

    def is_committed(self, path: str) -> bool | None:
        return False if path in self._uncommitted or self.exists(path) is False else None

    def is_ignored(self, path: str) -> bool:
        root = self._checkout_of(path)
        return bool(root) and self._ignores(inside(path, root)[1] + "/" * path.endswith("/"))

    def branch_at(self, folder: str) -> str | None:
        action, outcome = self._event.action, self._event.outcome
        script = action.run.script if isinstance(action, ToolCall) and action.run else ""
        if outcome and "commit" in script and not _MOVES_A_BRANCH.search(script):
            named: set[str] = set(_COMMITTED_TO.findall(outcome.output))
            if len(named) == 1:  # git names the branch of a commit, which is surer than any record
                return named.pop()
        checkout = self._checkout_of(folder)
        if checkout in self._branches:
            return self._branches[checkout]
        is_the_agents = checkout == self._checkout_of(self.folder) and (checkout or folder == self.folder)
        return self._event.branch if is_the_agents else None

    def _checkout_of(self, path: str) -> str:
        return _innermost(self._roots, path)

    def _follow_git(self, run: Run, outcome: Outcome) -> None:
        if "git" not in run.script and "gh " not in run.script:
            return
        if "commit" in run.script or "add" in run.script:
            self._uncommitted.clear()
        if not _MOVES_A_BRANCH.search(run.script):
            return
        for command in commands_of(run):
            effects = Effects(command, run.folder, self)
            checkout, asked_for = self._checkout_of(effects.repository_folder()), effects.branch_after()
            if checkout and effects.git_arguments[:2] == ["worktree", "add"]:
                self._follow_a_new_worktree(effects)
            elif checkout and asked_for is not None:
                is_sure = outcome.succeeded is not False and not command.is_hidden_by_pipe
                self._follow_a_switch(checkout, asked_for if is_sure else "", outcome.output)

    def _follow_a_switch(self, checkout: str, asked_for: str, output: str) -> None:
        if said := _SWITCHED_TO.findall(output):
            self._branches[checkout] = said[-1]
        elif "HEAD is now at" in output:
            self._branches[checkout] = ""
        elif not output.startswith(("Updated ", "Exit code")):  # it restored files, or it failed
            self._branches[checkout] = asked_for or None

    def _follow_a_new_worktree(self, effects: Effects) -> None:
        given, operands = all_options(effects.git_arguments[2:], ["-b", "-B", "--reason"])
        path = effects.path_of(operands[0]) if operands else UNKNOWN
        if UNKNOWN not in path:
            self._roots |= {path}
            named = [value for name, value in given if name in ("-b", "-B")] + operands[1:]
            self._branches[path] = named[0] if named else None


@lru_cache(maxsize=4096)
def _innermost(roots: frozenset[str], path: str) -> str:
    """The checkout that holds the path, or nothing. A worktree in a usual place needs no root of its own."""
    around = [root for root in roots if files.is_within(path, root)]
    if around and (worktree := _IN_A_WORKTREE.match(path)):
        around.append(worktree[0])
    return max(around, key=len, default="")


def roots_of_a_session(project: Project, first_folder: str, named: Sequence[str]) -> list[str]:
    """The project's folders as a transcript names them. Unless the user has named them, the session began in one."""
    start = files.absolute("", first_folder) if first_folder else project.root
    roots = [files.absolute(root, os.getcwd()) for root in named]
    worktrees = []  # the name of one can have a slash, as its branch's has
    is_ours = any(files.is_within(start, root) for root in roots or [project.main])
    if is_ours and _WORKTREE_FOLDERS.intersection(start.split(os.sep)):
        worktrees = [_without_subfolder(project, start)]
    if roots:
        return roots + worktrees
    real = os.path.realpath(start)
    for checkout in (project.root, project.main):
        if files.is_within(real, checkout):
            below = real[len(checkout) :]  # the transcript may reach it through a link
            return [start.removesuffix(below), checkout, *worktrees]
    return [_without_subfolder(project, start)]


def _without_subfolder(project: Project, start: str) -> str:
    """A session can start below the root. One name in common could be chance, unless the rest fits too."""
    parts = start.split(os.sep)
    for at in range(2, len(parts)):
        below = parts[at:]
        is_telling = len(below) > 1 or parts[at - 1] == os.path.basename(project.main)
        if is_telling and _WORKTREE_FOLDERS.isdisjoint(below) and os.path.isdir(os.path.join(project.root, *below)):
            return os.sep.join(parts[:at])
    return start
