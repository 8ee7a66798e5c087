"""By what means a call could change files, and which files it names. The disk says later what it did change."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from oncetold.checks.authorship import BUILD, EDITOR, GIT, PROGRAM, TYPED
from oncetold.checks.effects import UNKNOWN, Effects, clears_for_a_generator
from oncetold.checks.ledger import Fact
from oncetold.checks.shell.calls import BACKGROUND
from oncetold.checks.shell.commands import Command, from_subcommand
from oncetold.checks.steps import Step, commands_of, strings_in
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Edit, Run, ToolCall
from oncetold.core import files, jsondata


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ONLY_READ = _names(
    ": [ [[ basename cat cd chmod cmp column comm cut date df diff dirname du echo egrep env exit export false fd "
    "fgrep file find gh grep head jq kill less ls lsof mkdir more nl oncetold pgrep popd printf ps pushd pwd read "
    "readlink realpath rg sed seq set sleep sort stat tail test tr tree true type uname uniq unset wait wc which "
    "whoami awk gawk curl get-childitem select-string select-object where-object write-host write-output test-path "
    "start-sleep"
)
_WRITE_WHAT_THEY_ARE_TOLD = _names(
    "apply_patch applypatch cp dd ed ex install ln mv patch rm rsync sd sponge tee touch truncate unlink vi vim yq"
)
_INTERPRETERS = _names("python pypy py node nodejs tsx ts-node ruby perl php lua Rscript bun deno sh bash zsh dash")
_INLINE_CODE = r"-|-[a-zA-Z0-9]*[ceEpr]|--eval|--print|eval"
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php")
_GIT_TYPED = _names("apply am mv rm clean")
_GIT_MERGING = _names("stash merge rebase pull cherry-pick revert")
_GIT_MOVING = _names("checkout switch restore reset commit")
_LEAVE_UNCOMMITTED = _names("stash reset checkout restore --squash --no-commit -n")
_REWRITING = _names("--write --fix --in-place format fmt fix black gofmt goimports rustfmt isort patch apply codemod")
_GENERATING = _names("gen generate codegen g scaffold add")  # these also add to files that were written by hand
_FINDS_FILES = ("glob", "Glob", "walk", "listdir", "readdir", "iterdir", "scandir")
# Programs, or their tasks, that take long while the user goes on editing.
_TESTING = _names("pytest jest vitest rspec mypy pyright test typecheck")
_BUILDING = _names("build compile check lint tsc eslint vet clippy dev serve start watch preview up uvicorn vite")
_INSTALLING = _names("install i ci sync")
_TESTS = "tests"
_UPDATES = ("update", "--fix", "--write", "bless")
# Words in the names of a server's tools.
_READING = _names("get list read search find fetch query view describe browser")
_WRITING = _names("write edit replace create update apply insert delete save move run execute")
_FILE_NAME = r"[\w@+~./\\\[\]-]{2,300}"
_MAX_NAMES = 500
_MAX_SCRIPT = 50_000  # characters of a script's file that are searched for names


class Writers:
    """The commands of a call, by the means that each one has of changing files. Those with none are under ""."""

    def __init__(self, call: ToolCall, workspace: Workspace) -> None:
        self._call = call
        self._workspace = workspace
        self._run = next((action for action in call.actions if isinstance(action, Run)), None)
        if self._run and not call.run and self._run.script.isidentifier() and "path" in call.given:
            self._run = None  # a server's editor, whose `command` is such as `create` or `str_replace`
        self.is_a_background_task = bool(self._run and self._run.in_background)
        self._all = commands_of(self._run) if self._run else []
        wrappers = {id(command.wrapper) for command in self._all}
        self._written = {os.path.basename(target): command for command in self._all for target in command.writes}
        self.commands: dict[str, list[Command]] = {means: [] for means in (TYPED, PROGRAM, BUILD, GIT, _TESTS, "")}
        for command in self._all:
            if id(command) not in wrappers:
                self.commands[self._means_of(command)].append(command)

    @cached_property
    def means(self) -> str:
        """Of a file that the call does not name; empty if it changes none. In doubt it blames the agent least."""
        tool = self._call.tool
        if any(isinstance(action, Edit) for action in self._call.actions):
            return EDITOR
        if self._run is None:
            return TYPED if tool.startswith("mcp__") and not _only_reads(tool) else ""
        if self.merges and not (self.generators and all(map(_commits_what_it_brings, self.merges))):
            return GIT
        if not self._all or (self.commands[BUILD] and self.commands[TYPED]):  # the first could not be parsed
            return PROGRAM
        return next((means for means in (PROGRAM, TYPED, BUILD, GIT) if self.commands[means]), "")

    def is_typed_code(self, step: Step, shown: Sequence[Step]) -> bool:
        """Other than that of the edits whose text is shown."""
        if step.command is None:
            return self.means == TYPED
        return step.command in self.commands[TYPED] and all(edit.command is not step.command for edit in shown)

    @property
    def merges(self) -> list[Command]:
        """The commands by which git may leave other work among the uncommitted changes."""
        return list(filter(_brings_other_work, self.commands[GIT]))

    @property
    def generators(self) -> list[Command]:
        """The programs that could write any file at all, unlike a formatter or an installer."""
        programs = [command for command in self.commands[PROGRAM] if command.words[0] != "tee"]
        return [
            command for command in programs if _task(command) not in _INSTALLING and not self._says(command, _REWRITING)
        ]

    @property
    def outlives_its_call(self) -> bool:
        return any(map(self._is_in_the_background, self._writing))

    @property
    def folders(self) -> set[str]:
        commands = {command.folder: command for command in (*self._writing, *self.commands[GIT])}
        return {self._effects(command).path_of() for command in commands.values()} or {self._workspace.folder}

    @property
    def rewrites_other_files(self) -> bool:
        """Than those that it names, as a formatter, a patch, `xargs`, a script with a wildcard or `git stash` does."""
        generates = any(self._says(command, _GENERATING) for command in self.commands[PROGRAM])
        rewrites = any(self._says(command, _REWRITING) or self._finds_files(command) for command in self._writing)
        return generates or rewrites or bool(self.merges)

    def times(self, start: int, steps: Sequence[Step], facts: Sequence[Fact]) -> tuple[int, int]:
        """Of the first step that writes, and of the first that is typed. What a needed run writes comes before it."""
        runs = {fact.run for fact in facts}
        others = [command for command in self._writing if runs.isdisjoint(one.position for one in command.layers())]
        numbers = {step.command.position: step.number for step in reversed(steps) if step.command}

        def time_of(commands: list[Command]) -> int:
            return start + min((numbers.get(command.position, 0) for command in commands), default=-1)

        is_typed = self.commands[TYPED] or self.means in (TYPED, EDITOR)
        return time_of(others), time_of(self.commands[TYPED]) if is_typed else 0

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

    @property
    def _writing(self) -> list[Command]:
        return [*self.commands[TYPED], *self.commands[PROGRAM], *self.commands[BUILD]]

    def _named_by(self, command: Command) -> Iterator[str]:
        effects = self._effects(command)
        edits = effects.edits()
        yield from (edit.path for edit in edits)
        if not edits or _is_an_interpreter(command):
            yield from map(effects.path_of, _file_names_in(_typed_into(command)))
        yield from filter(self._workspace.exists, map(effects.path_of, _file_names_in(self._script_of(command))))

    def _says(self, command: Command, names: frozenset[str]) -> bool:
        """Whether one of these is in its program's name, among its first words, or in its task in package.json."""
        words = [command.words[0].partition(".")[0], *command.words[1:8]]
        words = [word for word in words if " " not in word] + self._task_of_the_package(command).split()
        return any(part in names for word in words for part in word.split(":"))

    def _finds_files(self, command: Command) -> bool:
        if any(layer.words[0] in ("xargs", "find") for layer in command.layers()):
            return True
        if any(os.path.basename(edit.path) == UNKNOWN for edit in self._effects(command).edits()):
            return True
        code = _typed_into(command) if _is_an_interpreter(command) else self._script_of(command)
        return any(sign in code for sign in _FINDS_FILES)

    def _script_of(self, command: Command) -> str:
        """The text of the file that it runs."""
        if writer := self._written.get(command.words[0]):
            return _typed_into(writer)
        if not command.words[0].endswith(_SCRIPTS):
            return ""
        return (self._workspace.text_of(self._effects(command).path_of(command.call.words[0])) or "")[:_MAX_SCRIPT]

    def _task_of_the_package(self, command: Command) -> str:
        """What package.json says that it runs."""
        if command.words[0] in ("npm", "pnpm", "yarn", "bun"):
            with suppress(ValueError, LookupError, TypeError):
                package = self._workspace.text_of(self._effects(command).path_of("package.json")) or ""
                return str(jsondata.loads(package)["scripts"][_task(command)])
        return ""

    def _effects(self, command: Command) -> Effects:
        return Effects(command, self._run.folder if self._run else self._workspace.folder, self._workspace)

    def _is_in_the_background(self, command: Command) -> bool:
        is_detached = any(layer.cut_by == BACKGROUND for layer in command.layers())
        is_awaited = is_detached and any(other.words[0] in ("wait", "kill") for other in self._all)
        return self.is_a_background_task or (is_detached and not is_awaited)

    def _means_of(self, command: Command) -> str:
        program, *arguments = command.words
        if _git_command(command) in _GIT_TYPED:
            return TYPED
        if _git_command(command) in _GIT_MERGING | _GIT_MOVING or command.words[:3] == ["gh", "pr", "checkout"]:
            return GIT
        if program == "git" or program.lower() in _ONLY_READ:
            redirects = any(not to.startswith("/dev/") for layer in command.layers() for to in layer.writes)
            return TYPED if redirects or _writes_after_all(program, arguments) else ""
        for means in (PROGRAM, BUILD, _TESTS) if program == "tee" else ():
            if not set(command.sources()).isdisjoint(self.commands[means]):  # it keeps a program's output
                return means
        if program in _WRITE_WHAT_THEY_ARE_TOLD:
            return PROGRAM if clears_for_a_generator(command) else TYPED
        if _has_inline_code(command) or self._is_a_scratch_script(command):
            return TYPED
        return self._means_of_a_program(command)

    def _means_of_a_program(self, command: Command) -> str:
        program, *arguments = command.words
        names = {program, _task(command).partition(":")[0]}
        if "-u" in arguments or any(sign in word for word in arguments for sign in _UPDATES):
            return PROGRAM
        if names & _TESTING:
            return _TESTS
        if names.isdisjoint(_BUILDING) or self._says(command, _REWRITING):
            return PROGRAM
        return "" if self._is_in_the_background(command) else BUILD

    def _is_a_scratch_script(self, command: Command) -> bool:
        """One that is not the project's: the call writes it, or gives it to an interpreter from elsewhere."""
        if command.words[0] in self._written:
            return True
        if not (command.wrapper and _is_an_interpreter(command.wrapper) and "." in command.words[0]):
            return False
        return not files.is_within(self._effects(command).path_of(command.call.words[0]), self._workspace.root)


def _only_reads(tool: str) -> bool:
    words = {word.lower() for word in re.findall("[A-Za-z][a-z]*", tool.rpartition("__")[2])}
    return bool(words & _READING) and not words & _WRITING


def _has_inline_code(command: Command) -> bool:
    if not _is_an_interpreter(command):
        return False
    for word in command.words[1:]:
        if re.fullmatch(_INLINE_CODE, word):
            return True
        if not word.startswith("-"):
            return False
    return bool(command.call.stdin.known_text())


def _typed_into(command: Command) -> str:
    return " ".join([*command.words[1:], command.call.stdin.known_text()])


def _file_names_in(text: str) -> list[str]:
    words = re.findall(_FILE_NAME, text) if text else []
    return [word for word in dict.fromkeys(words) if not (word.isalnum() and word.islower())]


def _task(command: Command) -> str:
    """As `build` is of `pnpm run build` and of `cargo build`."""
    return next((word for word in from_subcommand(command.words) if word != "run"), "")


def _git_command(command: Command) -> str:
    return _task(command) if command.words[0] == "git" else ""


def _brings_other_work(command: Command) -> bool:
    name, *arguments = from_subcommand(command.words)
    if name == "checkout":  # of files from a commit
        return "--" in arguments[1:]
    if name == "restore":
        return any(word.startswith(("--source", "-s")) for word in arguments)
    return name in _GIT_MERGING or (name == "reset" and "--hard" not in arguments)


def _commits_what_it_brings(merge: Command) -> bool:
    """If its call succeeds. Whatever is uncommitted afterwards is then another command's doing."""
    return _LEAVE_UNCOMMITTED.isdisjoint(merge.words) and merge.certain_until is None and not merge.is_hidden_by_pipe


def _is_an_interpreter(command: Command) -> bool:
    return command.words[0].rstrip("0123456789.") in _INTERPRETERS


def _writes_after_all(program: str, arguments: list[str]) -> bool:
    if program == "sed":
        return any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments)
    if program in ("awk", "gawk"):
        return "inplace" in arguments or any(re.search(r'> *"', word) for word in arguments)
    if program in ("curl", "sort"):
        return any(re.fullmatch(r"-[a-zA-Z]*[oO]|--output.*", word) for word in arguments)
    return program == "find" and "-delete" in arguments
