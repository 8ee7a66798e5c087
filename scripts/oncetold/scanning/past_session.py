"""A past session as checks would have seen it: its files and its ledger, as far as the transcript shows them."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress

from oncetold.checks.compiling import may_matter
from oncetold.checks.effects import UNKNOWN, Effects
from oncetold.checks.evaluation import Result, evaluate, facts_of_answer, facts_of_stop
from oncetold.checks.ledger import NEVER, SUCCEEDED, Fact, Ledger, tag_of
from oncetold.checks.model import PROMPT, STOP, Checklist
from oncetold.checks.results import settle
from oncetold.checks.shell.calls import all_options
from oncetold.checks.shell.commands import commands_in, from_subcommand
from oncetold.checks.steps import branch_after
from oncetold.checks.workspace import Place, Workspace, inside
from oncetold.clients.actions import Edit, Outcome, Prompt, Read, Run, Stop, ToolCall
from oncetold.clients.transcripts.events import TranscriptEvent
from oncetold.core import files
from oncetold.core.git import git_command
from oncetold.core.jsondata import Row
from oncetold.core.project import Project

_MAX_ANSWERS = 50_000
_MAX_STARTS = 20
_WORKTREE_FOLDERS = (".worktrees", "worktrees")

_IN_A_WORKTREE = re.compile(r".*[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\][^/\\]+")
_HOME = re.compile(r"/(?:Users|home)/[^/]+|/root(?=/|$)|[A-Za-z]:\\Users\\[^\\]+")
_COMMITTED_TO = re.compile(r"^\[([^\s\]]+)(?: \(root-commit\))? [0-9a-f]{7,40}\] ", re.MULTILINE)
_SWITCHED_TO = re.compile(r"^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(.+)'", re.MULTILINE)
_MOVES_A_BRANCH = re.compile(r"\b(?:checkout|switch|worktree add)\b")
_MAX_REMEMBERED = 20_000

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


class Ignores:
    """By today's ignore rules. One git process answers for all paths; use this in a `with`."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._answers: dict[str, bool] = {}
        self._git: subprocess.Popen[bytes] | None = None
        self._starts = 0

    def __call__(self, path: str) -> bool:
        if path not in self._answers:
            if len(self._answers) > _MAX_ANSWERS:
                self._answers.clear()
            self._answers[path] = self._ask(path)
        return self._answers[path]

    def __enter__(self) -> Ignores:
        return self

    def __exit__(self, *_: object) -> None:
        if self._git:
            with suppress(OSError):
                self._git.communicate()
            self._git = None

    def _ask(self, path: str) -> bool:
        """Git gives up on a path that leads through a link, and is started again for the next."""
        try:
            git = self._started()
            if not (git and git.stdin and git.stdout):
                return False
            git.stdin.write(os.fsencode(f"./{path}\0"))
            answer = b""
            while answer.count(b"\0") < 4:  # the source, its line, the pattern and the path
                part = git.stdout.read(2**16)
                if not part:
                    raise BrokenPipeError
                answer += part
        except (OSError, ValueError):
            self.__exit__()
            return False
        pattern = answer.split(b"\0")[2]
        return bool(pattern) and not pattern.startswith(b"!")

    def _started(self) -> subprocess.Popen[bytes] | None:
        if self._git is None and self._starts < _MAX_STARTS:
            self._starts += 1
            command = git_command(self._root, "check-ignore", "--stdin", "-zvn")
            pipe, environment = subprocess.PIPE, {**os.environ, "GIT_FLUSH": "1"}
            self._git = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
            )
        return self._git


class Remembered(Workspace):
    """`roots` are the project's checkouts as the transcript names them. `ignores` takes a path from a root."""

    def __init__(self, roots: Sequence[str], ignores: Callable[[str], bool]) -> None:
        super().__init__(roots[0])
        if home := _HOME.match(self.root):
            self.home = home[0]
        self._roots = list(roots)
        self._ignores = ignores
        self._deed: TranscriptEvent | None = None
        self._checkouts: dict[str, str] = {}  # by path
        self._places: dict[str, list[Place]] = {}
        self._exists: dict[str, bool] = {}
        self._uncommitted: set[str] = set()
        self._branches: dict[str, str | None] = {}  # by checkout, where the session's own commands have shown it
        self._recorded: str | None = None

    def before(self, deed: TranscriptEvent) -> None:
        self._deed = deed
        self.folder = deed.folder or self.root
        if deed.checkouts and any(map(self._checkout_of, deed.checkouts)):
            for root in deed.checkouts:
                self._add_checkout(root)
        if deed.branch != self._recorded and not deed.by_a_subagent:
            self._recorded = deed.branch
            self.trust_the_record()

    def trust_the_record(self) -> None:
        """The recorded branch lags behind the agent's switches, until it changes or the user speaks."""
        self._branches.pop(self._checkout_of(self.folder), None)

    def after(self, call: ToolCall, deed: TranscriptEvent) -> None:
        if deed.outcome is None:
            return
        if len(self._exists) > _MAX_REMEMBERED:
            self._exists.clear()
        for action in call.actions:
            if isinstance(action, Run):
                self._follow_git(action, deed.outcome.output, deed.outcome.succeeded is not False)
            elif isinstance(action, (Edit, Read)) and deed.outcome.succeeded:
                self._exists[action.path] = not (isinstance(action, Edit) and action.deletes)
                if deed.existed.get(action.path) is False:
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
        if self._deed and path in self._deed.existed:
            return self._deed.existed[path]
        return self._exists.get(path)

    def text_of(self, path: str) -> str | None:
        return self._deed.originals.get(path) if self._deed else None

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
        return self._deed.branch if self._deed and is_the_agents else None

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
        deed = self._deed
        run = deed.action.run if deed and isinstance(deed.action, ToolCall) else None
        if not (deed and run and deed.outcome and "commit" in run.script) or _MOVES_A_BRANCH.search(run.script):
            return ""
        named = set(_COMMITTED_TO.findall(deed.outcome.output))
        return str(named.pop()) if len(named) == 1 else ""

    def _follow_git(self, run: Run, output: str, succeeded: bool) -> None:
        if "git" not in run.script and "gh " not in run.script:
            return
        if "commit" in run.script or "add" in run.script:
            self._uncommitted.clear()
        if not _MOVES_A_BRANCH.search(run.script):
            return
        for command in commands_in(run.script, run.is_powershell):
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
    """Here a call's result comes with the call, so only the facts that count are kept, and none needs a search."""

    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[str, int] = {}

    def last(self, key: str) -> int:
        return self._latest.get(key, NEVER)

    def last_damage(self) -> int:
        return NEVER

    def add(self, keys: list[str]) -> None:
        for key in keys:
            self._latest[key] = len(self.data)
            self.data.append(0)  # the judge takes a position from the length

    def latest_facts(self) -> list[Fact]:
        """The last of each kind, in order, which is all that a check asks."""
        return [Fact(key) for key in sorted(self._latest, key=self.last)]


class PastSession:
    def __init__(self, checklist: Checklist, triggers: Row, workspace: Remembered) -> None:
        self.ledger = Hindsight()
        self._checklist = checklist
        self._triggers = triggers
        self._workspace = workspace
        self._follows_turns = checklist.follows(STOP) or checklist.follows(PROMPT)
        self._calls: set[int] = set()

    def hear(self, deed: TranscriptEvent) -> Result | None:
        """None if no check bears on it. What a check would have stopped did happen, and so goes into the ledger."""
        action = deed.action
        self._workspace.before(deed)
        if isinstance(action, ToolCall):
            return self._hear_a_call(action, deed)
        if isinstance(action, Prompt):
            self._workspace.trust_the_record()
        if not self._follows_turns:
            return None
        ruling = evaluate(self._checklist, action, self.ledger, self._workspace)
        facts = ruling.facts
        if isinstance(action, Stop) and ruling.firings:
            facts = facts_of_stop(self._checklist, action, is_sent_back=False)
        self.ledger.add([fact.key for fact in facts])
        return ruling

    def _hear_a_call(self, call: ToolCall, deed: TranscriptEvent) -> Result | None:
        if deed.key:  # a subagent's call can be both in its own file and in the session's
            if hash(deed.key) in self._calls:
                return None
            self._calls.add(hash(deed.key))
        ruling = None
        if may_matter(self._triggers, call) and not _is_our_own(call):
            ruling = evaluate(self._checklist, call, self.ledger, self._workspace)
            if ruling.facts and deed.outcome:
                self.ledger.add(_keys_that_count(ruling.facts, call, deed.outcome))
        for question, answer in deed.answers.items():
            if "[oncetold p-" not in question:
                self.ledger.add([fact.key for fact in facts_of_answer(self._checklist, question, answer)])
        self._workspace.after(call, deed)
        return ruling


def _keys_that_count(facts: list[Fact], call: ToolCall, outcome: Outcome) -> list[str]:
    needs_no_output = all(fact.condition <= SUCCEEDED for fact in facts)
    if needs_no_output and outcome.succeeded and not outcome.is_unfinished:
        return [fact.key for fact in facts]
    ledger = Ledger()
    ledger.note(facts, tag_of(call))
    settle(ledger, call, outcome)
    positions = {fact.key: ledger.last(fact.key) for fact in facts}
    return [key for key in sorted(positions, key=positions.__getitem__) if positions[key] != NEVER]


def _is_our_own(call: ToolCall) -> bool:
    """A draft names what it forbids, and so does its dialog. The hooks put neither to the judge."""
    run = call.run
    if run is None:
        return "questions" in call.given and "[oncetold p-" in str(call.given["questions"])
    if "oncetold" not in run.script:
        return False
    commands = commands_in(run.script, run.is_powershell)
    programs = {command.words[0] for command in commands}
    writes = any(command.writes for command in commands)
    return "oncetold" in programs and programs.issubset(_AROUND_OUR_OWN) and not writes
