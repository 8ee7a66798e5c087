"""By what means a call could change files, and which files it names. The disk shows later what it did.

The means decides what the agent answers for (call_log.py lists them). It has to be told from the names of programs,
and a program that is in none of these lists is taken for one that may write anything.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from oncetold.checks.call_log import BUILD, EDITOR, GIT, PROGRAM, TYPED
from oncetold.checks.effects import UNKNOWN, Effects, clears_for_a_generator
from oncetold.checks.shell.command import BACKGROUND, Command, from_subcommand
from oncetold.checks.steps import commands_of
from oncetold.checks.workspace import Workspace
from oncetold.clients.actions import Edit, Run, ToolCall
from oncetold.core import files, jsondata
from oncetold.core.jsondata import strings_in


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Programs that write only through a redirect, or with an option that `_has_a_writing_option` knows.
READERS = _names(
    ": [ [[ awk basename cat cd chmod cmp column comm curl cut date df diff dirname du echo egrep "
    "env exit export false fd fgrep file find gawk get-childitem gh git grep head jq kill less ls "
    "lsof mkdir more nl oncetold pgrep popd printf ps pushd pwd read readlink realpath rg sed "
    "select-object select-string seq set sleep sort start-sleep stat tail test test-path tr tree "
    "true type uname uniq unset wait wc where-object which whoami write-host write-output"
)
# Programs that write just what they are told to, so that their arguments are typed code.
_FILE_TOOLS = _names(
    "apply_patch applypatch cp dd ed ex install ln mv patch rm rsync sd sponge tee touch truncate unlink vi vim yq"
)
_INTERPRETERS = _names("python pypy py node nodejs tsx ts-node ruby perl php lua Rscript bun deno sh bash zsh dash")
_INLINE_CODE = r"-|-[a-zA-Z0-9]*[ceEp]|--eval|--print|eval"
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php")
_FINDS_FILES = ("glob", "Glob", "walk", "listdir", "readdir", "iterdir", "scandir")  # in the code of a script

_GIT_TYPED = _names("apply am mv rm clean")
_GIT_MERGING = _names("stash merge rebase pull cherry-pick revert")
_GIT_MOVING = _names("checkout switch restore reset commit")
_LEAVE_UNCOMMITTED = _names("stash reset checkout restore --squash --no-commit -n")

# Names of other programs, of their tasks or of their options. The user goes on editing during a test run or a build.
_TESTING = _names("pytest jest vitest rspec mypy pyright test typecheck")
_BUILDING = _names("build compile check lint tsc eslint vet clippy dev serve start watch preview up uvicorn vite")
_UPDATING = ("update", "--fix", "--write", "bless")  # with these, those two write too
_REWRITING = _names("--write --fix --in-place format fmt fix black gofmt goimports rustfmt isort patch apply codemod")
_GENERATING = _names("gen generate codegen g scaffold add")  # these also add to files that were written by hand
_INSTALLING = _names("install i ci sync")

# Words in the names of MCP tools.
_READING = _names("get list read search find fetch query view describe browser")
_WRITING = _names("write edit replace create update apply patch insert delete save move rename run execute")

_TESTS = "tests"  # the means of a test run, which is taken to write nothing
_FILE_NAME = r"[\w@+~./\\\[\]-]{2,300}"
_PATCHED_FILE = r"(?m)^(?:---|\+\+\+) (?:[ab]/)?([^\t\n]+)"
_MAX_NAMES = 500
_MAX_SCRIPT = 50_000  # characters of a script's file that are searched for names


class Writers:
    """The commands of a call, sorted by their means of changing files."""

    def __init__(self, call: ToolCall, workspace: Workspace) -> None:
        self._call = call
        self._workspace = workspace
        self._edited = [action.path for action in call.actions if isinstance(action, Edit)]
        self._run = next((action for action in call.actions if isinstance(action, Run)), None)
        if self._run and not call.run and self._run.script.isidentifier() and "path" in call.given:
            self._run = None  # an MCP editor, whose `command` is such as `create` or `str_replace`
        self.is_a_background_task = bool(self._run and self._run.in_background)
        self._all = commands_of(self._run) if self._run else []
        self._written = {os.path.basename(target): command for command in self._all for target in command.writes}
        self.commands: dict[str, list[Command]] = {means: [] for means in (TYPED, PROGRAM, BUILD, GIT, _TESTS, "")}
        wrappers = {id(command.wrapper) for command in self._all}
        for command in self._all:
            if id(command) not in wrappers:
                self.commands[self._means_of(command)].append(command)
        self.writing = self.commands[TYPED] + self.commands[PROGRAM] + self.commands[BUILD]

    @cached_property
    def means(self) -> str:
        """The means of the call as a whole. In doubt it is the one that blames the agent least."""
        if self._edited:
            return EDITOR
        if self._run is None:
            return TYPED if _is_a_writing_tool(self._call.tool) else ""
        if self.merges:
            writes_unnamed_files = self.generators or any(map(self._finds_files, self.commands[TYPED]))
            if not (writes_unnamed_files and all(map(_commits_what_it_brings, self.merges))):
                return GIT
        could_not_be_parsed = not self._all
        if could_not_be_parsed or (self.commands[BUILD] and self.commands[TYPED]):
            return PROGRAM
        return next((means for means in (PROGRAM, TYPED, BUILD, GIT) if self.commands[means]), "")

    @property
    def merges(self) -> list[Command]:
        """The commands by which git may leave other work among the uncommitted changes."""
        return list(filter(_brings_other_work, self.commands[GIT]))

    @property
    def generators(self) -> list[Command]:
        """The programs that could write any file at all, unlike a formatter or an installer."""
        return [
            command
            for command in self.commands[PROGRAM]
            if not (command.words[0] == "tee" or _task(command) in _INSTALLING or self._says(command, _REWRITING))
        ]

    @property
    def rewrites_unnamed_files(self) -> bool:
        """Whether it holds a formatter, a patch, `xargs`, a wildcard, `git stash` or the like."""
        if self.merges or any(self._says(command, _GENERATING) for command in self.commands[PROGRAM]):
            return True
        return any(self._says(command, _REWRITING) or self._finds_files(command) for command in self.writing)

    @property
    def outlives_its_call(self) -> bool:
        return any(map(self._is_in_the_background, self.writing))

    @property
    def folders(self) -> set[str]:
        """The folders in which its writing commands run."""
        commands = {command.folder: command for command in self.writing + self.commands[GIT]}
        return {self._effects(command).path_of() for command in commands.values()} or {self._workspace.folder}

    @property
    def commits_patches(self) -> bool:
        return any(command.words[0] == "git" and _task(command) == "am" for command in self.commands[TYPED])

    def saves_a_programs_output(self, command: Command) -> bool:
        """Whether it replaces a file with what only programs called by name have printed."""
        sources = [source for source in command.sources() if not source.wrapped]
        appends = any(operator.endswith(">>") for operator, _ in command.redirects)
        return not appends and all(source in self.commands[PROGRAM] and not source.document for source in sources)

    def files_named(self, *means: str) -> list[str]:
        """The possible paths in its commands of these means or, with no script, in its input."""
        if self._edited:
            paths = self._edited
        elif self._run:
            paths = [path for kind in means for command in self.commands[kind] for path in self._named_by(command)]
        else:
            given = [text for text in strings_in(self._call.given) if len(text) < 1000 and "\n" not in text]
            paths = [files.absolute(text, self._workspace.folder) for text in given]
        return [path for path in dict.fromkeys(paths) if UNKNOWN not in path][:_MAX_NAMES]

    def files_named_by_code(self) -> list[str]:
        """The paths in code for an interpreter, where nothing shows what is done to them."""
        interpreters = filter(_is_an_interpreter, self.commands[TYPED])
        return [path for command in interpreters for path in self._named_by(command)]

    def _means_of(self, command: Command) -> str:
        program = command.words[0]
        subcommand = _task(command) if program == "git" else ""
        if subcommand in _GIT_TYPED:
            return TYPED
        if subcommand in _GIT_MERGING | _GIT_MOVING or command.words[:3] == ["gh", "pr", "checkout"]:
            return GIT
        if program.lower() in READERS:
            redirects = any(not to.startswith("/dev/") for layer in command.layers() for to in layer.writes)
            return TYPED if redirects or _has_a_writing_option(command) else ""
        if program == "tee":  # which keeps a program's output, if there is one before it
            sources = set(command.sources())
            return next((means for means in (PROGRAM, BUILD, _TESTS) if sources & set(self.commands[means])), TYPED)
        if program in _FILE_TOOLS:
            return PROGRAM if clears_for_a_generator(command) else TYPED
        if _has_inline_code(command) or self._is_a_scratch_script(command):
            return TYPED
        return self._means_of_a_program(command)

    def _means_of_a_program(self, command: Command) -> str:
        program, *arguments = command.words
        names = {program, _task(command).partition(":")[0]}
        if "-u" in arguments or any(sign in word for word in arguments for sign in _UPDATING):
            return PROGRAM
        if names & _TESTING:
            return _TESTS
        if names & _BUILDING and not self._says(command, _REWRITING):
            return "" if self._is_in_the_background(command) else BUILD
        return PROGRAM

    def _is_a_scratch_script(self, command: Command) -> bool:
        """Whether it runs a script that the call itself writes, or one from outside the project."""
        if command.words[0] in self._written:
            return True
        if not (command.wrapper and _is_an_interpreter(command.wrapper) and "." in command.words[0]):
            return False
        return not files.is_within(self._effects(command).path_of(command.typed[0]), self._workspace.root)

    def _is_in_the_background(self, command: Command) -> bool:
        is_detached = any(layer.cut_by == BACKGROUND for layer in command.layers())
        is_awaited = is_detached and any(other.words[0] in ("wait", "kill") for other in self._all)
        return self.is_a_background_task or (is_detached and not is_awaited)

    def _says(self, command: Command, names: frozenset[str]) -> bool:
        """Whether its program, its first words or its task in package.json hold one of the names."""
        words = [command.words[0].partition(".")[0], *command.words[1:8]]
        words = [word for word in words if " " not in word]
        if command.words[0] in ("npm", "pnpm", "yarn", "bun"):
            with suppress(ValueError, LookupError, TypeError):
                package = self._workspace.text_of(self._effects(command).path_of("package.json")) or ""
                words += str(jsondata.loads(package)["scripts"][_task(command)]).split()
        return any(part in names for word in words for part in word.split(":"))

    def _finds_files(self, command: Command) -> bool:
        if any(layer.words[0] in ("xargs", "find") for layer in command.layers()):
            return True
        if any(os.path.basename(edit.path) == UNKNOWN for edit in self._effects(command).edits()):
            return True
        code = _typed_into(command) if _is_an_interpreter(command) else self._script_of(command)
        return any(sign in code for sign in _FINDS_FILES)

    def _named_by(self, command: Command) -> Iterator[str]:
        effects = self._effects(command)
        edits = effects.edits()
        yield from (edit.path for edit in edits)
        if not edits or _is_an_interpreter(command):
            yield from map(effects.path_of, _file_names_in(_typed_into(command)))
        in_its_script = map(effects.path_of, _file_names_in(self._script_of(command)))
        yield from filter(self._workspace.exists, in_its_script)
        yield from map(effects.path_of, re.findall(_PATCHED_FILE, self._patch_of(command)))

    def _patch_of(self, command: Command) -> str:
        """The text that `patch` or `git apply` is given, directly or in files."""
        effects = self._effects(command)
        if command.words[0] != "patch" and effects.git_arguments[:1] != ["apply"]:
            return ""
        names = [*command.words[1:], dict(command.redirects).get("<", "")]
        texts = [self._workspace.text_of(effects.path_of(name)) or "" for name in names]
        return "\n".join([command.input, *texts])

    def _script_of(self, command: Command) -> str:
        """The text of the file that it runs."""
        if writer := self._written.get(command.words[0]):
            return _typed_into(writer)
        if not command.words[0].endswith(_SCRIPTS):
            return ""
        return (self._workspace.text_of(self._effects(command).path_of(command.typed[0])) or "")[:_MAX_SCRIPT]

    def _effects(self, command: Command) -> Effects:
        assert self._run
        return Effects(command, self._run.folder, self._workspace)


def _is_a_writing_tool(tool: str) -> bool:
    """Whether it is an MCP tool whose name does not say that it only reads."""
    words = {word.lower() for word in re.findall("[A-Za-z][a-z]*", tool.rpartition("__")[2])}
    return tool.startswith("mcp__") and bool(words & _WRITING or not words & _READING)


def _has_a_writing_option(command: Command) -> bool:
    program, *arguments = command.words
    if program == "sed":
        return any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments)
    if program in ("awk", "gawk"):
        return "inplace" in arguments or any(re.search(r'> *"', word) for word in arguments)
    if program in ("curl", "sort"):
        return any(re.fullmatch(r"-[a-zA-Z]*[oO]|--output.*", word) for word in arguments)
    return program == "find" and "-delete" in arguments


def _is_an_interpreter(command: Command) -> bool:
    return command.words[0].rstrip("0123456789.") in _INTERPRETERS


def _has_inline_code(command: Command) -> bool:
    if not _is_an_interpreter(command):
        return False
    for word in command.words[1:]:
        if re.fullmatch(_INLINE_CODE, word) or (word == "-r" and command.words[0].startswith("php")):
            return True
        if not word.startswith("-"):
            return False
    return bool(command.input or command.piped_from or "<" in dict(command.redirects))


def _typed_into(command: Command) -> str:
    return " ".join([*command.words[1:], command.input])


def _file_names_in(text: str) -> list[str]:
    words = re.findall(_FILE_NAME, text) if text else []  # which spares compiling the pattern
    return [word for word in dict.fromkeys(words) if not (word.isalnum() and word.islower())]


def _task(command: Command) -> str:
    """The `build` of `pnpm run build` and of `cargo build`."""
    return next((word for word in from_subcommand(command.words) if word != "run"), "")


def _brings_other_work(command: Command) -> bool:
    name, *arguments = from_subcommand(command.words)
    if name == "checkout":  # of files from a commit
        return "--" in arguments[1:]
    if name == "restore":
        return any(word.startswith(("--source", "-s")) for word in arguments)
    if name == "reset":  # with no other commit, it only unstages
        operands = [word for word in arguments if word == "--" or not word.startswith("-")]
        return "--hard" not in arguments and operands[:1] not in ([], ["HEAD"], ["--"], ["."])
    return name in _GIT_MERGING and arguments[:1] not in (["list"], ["show"], ["drop"], ["clear"])  # as of a stash


def _commits_what_it_brings(merge: Command) -> bool:
    """Whether the merge leaves nothing uncommitted if its call succeeds."""
    return _LEAVE_UNCOMMITTED.isdisjoint(merge.words) and merge.certain_until is None and not merge.is_hidden_by_pipe
