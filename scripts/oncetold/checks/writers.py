"""By what means a call could change files, and which files it names. The disk says later what it did change."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from oncetold.checks.authorship import EDITOR, GIT, PROGRAM, TYPED
from oncetold.checks.effects import UNKNOWN, Effects, clears_for_a_generator
from oncetold.checks.evaluation import Result
from oncetold.checks.shell.commands import Command, from_subcommand
from oncetold.checks.steps import commands_of, strings_in
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Edit, Run, ToolCall
from oncetold.core import files


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ONLY_READ = _names(
    ": [ [[ basename cat cd cmp column comm cut date df diff dirname du echo egrep env exit export false fd fgrep file "
    "find gh grep head jq kill less ls lsof mkdir more nl oncetold pgrep popd printf ps pushd pwd read readlink "
    "realpath rg sed seq set sleep sort stat tail test tr tree true type uname uniq unset wait wc which whoami "
    "awk gawk curl get-childitem select-string select-object where-object write-host write-output test-path start-sleep"
)
_WRITE_WHAT_THEY_ARE_TOLD = _names(
    "apply_patch applypatch cp dd ed ex install ln mv patch rm rsync sd sponge tee touch truncate unlink vi vim yq"
)
_INTERPRETERS = r"(?:python|pypy)[\d.]*|py|node|nodejs|tsx|ts-node|ruby|perl|php|lua|Rscript|bun|deno|(?:ba|z|da)?sh"
_INLINE_CODE = r"-|-[a-zA-Z0-9]*[ceEpr]|--eval|--print|eval"
_GIT_TYPED = _names("apply am mv rm clean")
_GIT_MERGING = _names("stash merge rebase pull cherry-pick revert")
_GIT_MOVING = _names("checkout switch restore reset commit")
_REWRITING_WORDS = _names("--write --fix --in-place format fmt fix black gofmt goimports rustfmt isort patch apply")
_TESTS = "tests"  # they take long, and the user goes on editing meanwhile
_A_TEST_RUN = r"(?:pytest|jest|vitest|rspec|mypy|pyright|\S+ (?:run )?(?:test|typecheck)(?::\S+)?)(?: |$)"
_UPDATES = r"(?:^| )-u\b|update|--fix|--write|bless"
_FILE_NAME = r"[\w@+~./\\\[\]-]{2,300}"
_MAX_NAMES = 500


class Writers:
    """The commands of a call that could write. `means` is empty if there is no such thing in it."""

    def __init__(self, call: ToolCall, workspace: Workspace) -> None:
        self._call = call
        self._workspace = workspace
        self._run = next((action for action in call.actions if isinstance(action, Run)), None)
        commands = commands_of(self._run) if self._run else []
        wrappers = {id(command.wrapper) for command in commands}
        self._written = {os.path.basename(target) for command in commands for target in command.writes}
        self.commands: dict[str, list[Command]] = {TYPED: [], PROGRAM: [], GIT: [], _TESTS: [], "": []}
        for command in commands:
            if id(command) not in wrappers:
                self.commands[self._means_of(command)].append(command)

    @property
    def means(self) -> str:
        """Of a file that the call does not name. In doubt it is the one that blames the agent least."""
        if any(isinstance(action, Edit) for action in self._call.actions):
            return EDITOR
        if self._run is None:
            return TYPED if self._call.tool.startswith("mcp__") else ""
        if not commands_of(self._run):  # it could not be parsed
            return PROGRAM
        if any(_subcommand(command) in _GIT_MERGING for command in self.commands[GIT]):
            return GIT
        return next((means for means in (PROGRAM, TYPED, GIT) if self.commands[means]), "")

    @property
    def has_typed_code(self) -> bool:
        return bool(self.commands[TYPED]) or self.means == TYPED

    def times(self, result: Result) -> tuple[int, int]:
        """Of the first step that writes, and of the first that is typed. What a needed run writes comes before it."""
        runs = {fact.run for fact in result.facts}
        writing = [*self.commands[TYPED], *self.commands[PROGRAM]]
        others = [command for command in writing if runs.isdisjoint(layer.position for layer in command.layers())]
        numbers = {step.command.position: step.number for step in reversed(result.steps) if step.command}

        def time_of(commands: list[Command]) -> int:
            return result.at + min((numbers.get(command.position, 0) for command in commands), default=-1)

        is_typed = self.has_typed_code or self.means == EDITOR
        return time_of(others), time_of(self.commands[TYPED]) if is_typed else 0

    @property
    def rewrites_other_files(self) -> bool:
        """Than those that it names, as a formatter, a patch, `xargs` or `git stash` does."""
        for command in (*self.commands[TYPED], *self.commands[PROGRAM]):
            words = {part for word in command.words[:8] if " " not in word for part in word.split(":")}
            if words & _REWRITING_WORDS or any(layer.words[0] in ("xargs", "find") for layer in command.layers()):
                return True
        return any(_subcommand(command) in _GIT_MERGING for command in self.commands[GIT])

    def files_named(self, *means: str) -> list[str]:
        """By its commands of these kinds, or by its input if it has no commands. Most are mere words."""
        if self._run is None:
            edited = [action.path for action in self._call.actions if isinstance(action, Edit)]
            given = (text for text in strings_in(self._call.given) if len(text) < 1000 and "\n" not in text)
            paths: Iterable[str] = edited or (files.absolute(text, self._workspace.folder) for text in given)
        else:
            paths = (path for kind in means for command in self.commands[kind] for path in self._named_by(command))
        return [path for path in dict.fromkeys(paths) if UNKNOWN not in path][:_MAX_NAMES]

    def files_named_by_code(self) -> list[str]:
        """In a script for an interpreter, of which nothing shows what it does to them."""
        interpreters = filter(_is_an_interpreter, self.commands[TYPED])
        return [path for command in interpreters for path in self._named_by(command)]

    def _named_by(self, command: Command) -> Iterator[str]:
        effects = self._effects(command)
        edits = effects.edits()
        yield from (edit.path for edit in edits)
        if not edits or _is_an_interpreter(command):
            words = re.findall(_FILE_NAME, f"{' '.join(command.words[1:])} {command.call.stdin.known_text()}")
            names = [word for word in dict.fromkeys(words) if not (word.isalnum() and word.islower())]
            yield from map(effects.path_of, names)

    def _effects(self, command: Command) -> Effects:
        return Effects(command, self._run.folder if self._run else self._workspace.folder, self._workspace)

    def _means_of(self, command: Command) -> str:
        program, *arguments = command.words
        if program == "git" and _subcommand(command) in _GIT_TYPED:
            return TYPED
        if _subcommand(command) in _GIT_MERGING | _GIT_MOVING or command.words[:3] == ["gh", "pr", "checkout"]:
            return GIT
        if program == "git" or program.lower() in _ONLY_READ:
            redirects = any(not to.startswith("/dev/") for layer in command.layers() for to in layer.writes)
            return TYPED if redirects or _writes_after_all(program, arguments) else ""
        if program == "tee" and set(command.sources()) & {*self.commands[PROGRAM], *self.commands[_TESTS]}:
            return ""  # it keeps a program's log
        if program in _WRITE_WHAT_THEY_ARE_TOLD:
            return PROGRAM if clears_for_a_generator(command) else TYPED
        if _has_inline_code(command) or self._is_a_scratch_script(command):
            return TYPED
        is_a_test_run = re.match(_A_TEST_RUN, " ".join([program, *from_subcommand(command.words)]))
        return _TESTS if is_a_test_run and not re.search(_UPDATES, " ".join(arguments)) else PROGRAM

    def _is_a_scratch_script(self, command: Command) -> bool:
        """One that is not the project's: the call writes it, or gives it to an interpreter from elsewhere."""
        if command.words[0] in self._written:
            return True
        if not (command.wrapper and _is_an_interpreter(command.wrapper) and "." in command.words[0]):
            return False
        return not files.is_within(self._effects(command).path_of(command.call.words[0]), self._workspace.root)


def _has_inline_code(command: Command) -> bool:
    if not _is_an_interpreter(command):
        return False
    for word in command.words[1:]:
        if re.fullmatch(_INLINE_CODE, word):
            return True
        if not word.startswith("-"):
            return False
    return bool(command.call.stdin.known_text())


def _subcommand(command: Command) -> str:
    """Of git."""
    return "".join(from_subcommand(command.words)[:1]) if command.words[0] == "git" else ""


def _is_an_interpreter(command: Command) -> bool:
    return bool(re.fullmatch(_INTERPRETERS, command.words[0]))


def _writes_after_all(program: str, arguments: list[str]) -> bool:
    if program == "sed":
        return any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments)
    if program in ("awk", "gawk"):
        return "inplace" in arguments or any(re.search(r'> *"', word) for word in arguments)
    if program in ("curl", "sort"):
        return any(re.fullmatch(r"-[a-zA-Z]*[oO]|--output.*", word) for word in arguments)
    return program == "find" and "-delete" in arguments
