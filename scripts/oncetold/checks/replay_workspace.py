"""The files of a past session, as far as its transcript shows them. Today's files say nothing about that day's."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from oncetold.base import files
from oncetold.checks.scripts import branch_after
from oncetold.conversation.actions import Edit, Read, Run, ToolCall
from oncetold.conversation.deeds import Deed
from oncetold.conversation.effects import UNKNOWN, Effects
from oncetold.conversation.workspace import Place, Workspace, inside
from oncetold.parsers.shell.options import all_options
from oncetold.parsers.shell.patterns import from_subcommand
from oncetold.parsers.shell.walk import commands_in

_IN_A_WORKTREE = re.compile(r".*[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\][^/\\]+")
_HOME = re.compile(r"/(?:Users|home)/[^/]+|/root(?=/|$)|[A-Za-z]:\\Users\\[^\\]+")
_COMMITTED_TO = re.compile(r"^\[([^\s\]]+)(?: \(root-commit\))? [0-9a-f]{7,40}\] ", re.MULTILINE)
_SWITCHED_TO = re.compile(r"^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(.+)'", re.MULTILINE)
_MOVES_A_BRANCH = re.compile(r"\b(?:checkout|switch|worktree add)\b")
_MAX_REMEMBERED = 20_000


class Remembered(Workspace):
    """`roots` are the project's checkouts as the transcript names them. `ignores` takes a path from a root."""

    def __init__(self, roots: Sequence[str], ignores: Callable[[str], bool]) -> None:
        super().__init__(roots[0])
        if home := _HOME.match(self.root):
            self.home = home[0]
        self._roots = list(roots)
        self._ignores = ignores
        self._deed: Deed | None = None
        self._checkouts: dict[str, str] = {}  # by path
        self._places: dict[str, list[Place]] = {}
        self._exists: dict[str, bool] = {}
        self._uncommitted: set[str] = set()
        self._branches: dict[str, str | None] = {}  # by checkout, where the session's own commands have shown it
        self._recorded: str | None = None

    def before(self, deed: Deed) -> None:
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

    def after(self, call: ToolCall, deed: Deed) -> None:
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
