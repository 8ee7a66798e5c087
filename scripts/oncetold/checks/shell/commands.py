"""Every command that a script would run, and whether it is the one that a check names."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from oncetold.checks.shell.calls import Call, Script, joined, output_of, program_name
from oncetold.checks.shell.grammar import parse
from oncetold.checks.shell.words import MAX_SCRIPT_LENGTH, Budget, OverLimit, Unparsable
from oncetold.checks.shell.wrappers import is_interpreter, run_by

ANY = "\1"  # what a star becomes in a pattern's words, where a star that stays stands for itself
_KEPT_STAR = "\2"
_MAX_SOURCES = 100
_KUBERNETES = "-n -s --namespace --context --kube-context --kubeconfig --cluster --user --server --token --as"
# Their long options have one dash, so `-cover` is no bundle that holds `-v`.
_WITHOUT_BUNDLES = ("dotnet", "ffmpeg", "find", "go", "java", "mvn", "mvnw", "terraform", "tofu", "xcodebuild")
_COMMIT_VALUE = r"^(-[a-zA-Z]*?[mFCcuS]).+"  # the `done` of `git commit -amdone` holds no `-n`
# The programs that have subcommands, each with the options that take a value in front of one.
_VALUED_OPTIONS = {
    **dict.fromkeys(("apt", "apt-get", "brew", "bundle", "dnf", "dotnet", "gem", "pipenv", "pipx", "svn"), ""),
    **dict.fromkeys(("conda", "deno", "flutter", "mamba", "rustup", "terraform", "tofu"), ""),
    **dict.fromkeys(("docker", "podman"), "-c -H -l --context --host --config --log-level"),
    **dict.fromkeys(("kubectl", "helm", "oc"), _KUBERNETES),
    **dict.fromkeys(("pip", "pip3"), "--python --proxy --log --cache-dir --timeout"),
    **dict.fromkeys(("pdm", "poetry"), "-C -P -p --directory --project"),
    **dict.fromkeys(("gh", "glab"), "-R --repo"),
    **dict.fromkeys(("hg", "jj"), "-R --repository --cwd --config"),
    "aws": "--profile --region --output --endpoint-url --query",
    "bun": "-F --cwd --filter",
    "cargo": "-C -Z --config --color --manifest-path",
    "composer": "-d --working-dir",
    "docker-compose": "-f -p --file --project-name --profile --env-file --project-directory",
    "git": "-C -c --git-dir --work-tree --namespace",
    "go": "-C",
    "npm": "-w -C --workspace --prefix --registry --cache --userconfig --loglevel",
    "pnpm": "-C -F --dir --filter --reporter --loglevel --workspace-concurrency",
    "systemctl": "-H -M --host --machine",
    "uv": "--directory --project --cache-dir --config-file --color --python",
    "yarn": "workspace --cwd --registry",
}


class Command:
    """`words` is never empty. A redirect that stands alone or follows a block belongs to the null command, `:`."""

    script: Sequence[Command] = ()  # all the commands of its script
    position = 0  # among those
    wrapper: Command | None = None
    lead: list[str] | None = None  # in a script within the script, the words that started that one
    exports: Sequence[Call] = ()  # the `export` commands before it
    certain_until: int | None = None  # the position up to which getting there shows that it succeeded
    cut_by = ""  # what stands at that position

    def __init__(self, call: Call) -> None:
        self.call = call
        self.words = [program_name(call.words[0]), *call.words[1:]] if call.words else [":"]
        self.typed = call.words  # the same, with the program's folder and ending; empty for the null command
        self.redirects = call.redirects
        self.piped_from = call.stdin.piped_from
        self.writes = call.writes
        self.folder = call.folder  # as written, from where the script starts
        self.pipeline = call.pipeline
        self.is_hidden_by_pipe = call.is_hidden_by_pipe
        self.wrapped: list[Command] = []  # what it runs directly, without a script between
        self.expansions: set[str] = set()  # of the whole script, those whose value is unknown

    @property
    def input(self) -> str:
        """Its standard input, where the script spells that out."""
        return self.call.stdin.known_text()

    @property
    def output(self) -> str:
        """What it prints, if it only repeats the script's own text."""
        return output_of(self.call)

    def matches(self, pattern: str) -> bool:
        return fits(pattern_words(pattern), self.words)

    def layers(self) -> list[Command]:
        """Itself, with the wrappers around it and the commands that it wraps."""
        found = [self]
        for command in found:
            found += command.wrapped
        outer = self.wrapper
        while outer:
            found.append(outer)
            outer = outer.wrapper
        return found

    def sources(self) -> list[Command]:
        """The commands whose output it would write to a file."""
        calls = [layer.call for layer in self.layers()]
        earlier = self.script[max(0, self.position - _MAX_SOURCES) : self.position]
        return [*self.layers(), *(other for other in earlier if any(call in other.pipeline for call in calls))]

    def is_known(self, text: str) -> bool:
        return not any(expansion in text for expansion in self.expansions)

    @property
    def text(self) -> str:
        """From its variables and wrappers to the end of its pipeline. What was exported for it follows, a line each."""
        if self.wrapper and self.lead is None:
            return self.wrapper.text
        own = " ".join([*(self.lead or ()), self.call.written()])
        line = " | ".join([own, *(call.written() for call in self.pipeline)])
        return "\n".join([line, *(call.written() for call in self.exports)])


def read_commands(script: str, is_powershell: bool = False) -> list[Command]:
    """Every simple command that the script would run, on any branch; none if it is unparsable. Raises OverLimit."""
    if len(script) > MAX_SCRIPT_LENGTH:
        raise OverLimit
    walk = _Walk()
    walk.visit_script(Script(script, is_powershell=is_powershell), None, [])
    return walk.commands


def commands_in(script: str, is_powershell: bool = False) -> list[Command]:
    """The same, with none for a script that is over the limits."""
    try:
        return read_commands(script, is_powershell)
    except OverLimit:
        return []


class _Walk:
    """Follows wrappers, functions and scripts within the script."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._budget = Budget()
        self._functions: dict[str, Script] = {}
        self._expansions: set[str] = set()
        self._exports: list[Call] = []

    def visit_script(self, script: Script, outer: Command | None, lead: list[str]) -> None:
        try:
            if script.is_powershell:
                from oncetold.checks.shell.powershell import as_posix

                script = Script(as_posix(script.text, self._budget))
            flow = parse(script, self._budget)
        except Unparsable:
            return  # A syntax error inside `bash -c` does not stop the script around it.
        self._functions.update(flow.functions)
        self._expansions.update(flow.expansions)
        starts = [len(self.commands)]  # where the commands of each call begin
        for call in flow.calls:
            if not call.only_quotes:
                self._visit_call(call, outer, lead)
            starts.append(len(self.commands))
        for call, start, end in zip(flow.calls, starts, starts[1:]):
            for command in self.commands[start:end]:
                if call.certain_until is not None and command.certain_until is None:
                    command.certain_until = starts[call.certain_until]
                    command.cut_by = call.cut_by

    def _visit_call(self, call: Call, outer: Command | None, lead: list[str] | None) -> None:
        self._budget.spend(sum(len(word) + 1 for word in call.words + call.writes))
        command = Command(call)
        command.lead = lead
        if outer:
            self._place_inside(command, outer)
        self._add(command)
        with self._budget:
            if call.words and call.words[0] in self._functions:
                self._visit_function(command)
            else:
                self._visit_wrapped(command)

    def _place_inside(self, command: Command, outer: Command) -> None:
        self._budget.spend(len(outer.pipeline) + len(outer.folder))
        command.wrapper = outer
        command.folder = joined(outer.folder, command.folder) if command.folder else outer.folder
        command.pipeline = command.pipeline + outer.pipeline
        command.is_hidden_by_pipe |= outer.is_hidden_by_pipe
        if command.lead is None:
            outer.wrapped.append(command)

    def _add(self, command: Command) -> None:
        self._budget.spend(len(self._expansions) // 4)  # each is looked for in each command's text
        command.script = self.commands
        command.position = len(self.commands)
        command.expansions = self._expansions
        command.exports = self._exports
        self.commands.append(command)
        if command.words[0] == "export":
            self._budget.spend(len(self._exports))
            self._exports = [*self._exports, command.call]

    def _visit_function(self, caller: Command) -> None:
        # The name is unbound meanwhile, so a function that calls itself is followed once.
        name, *arguments = caller.call.words
        body = self._functions.pop(name)
        self.visit_script(body._replace(arguments=arguments), caller, caller.call.assignments)
        self._functions[name] = body

    def _visit_wrapped(self, command: Command) -> None:
        for inner in run_by(command.words[0], command.call):
            if isinstance(inner, Script):
                self.visit_script(inner, command, _words_before(inner, command))
            else:
                self._visit_call(inner, command, None)


def _words_before(script: Script, outer: Command) -> list[str]:
    """The variables and wrappers that start a nested script, as in `CI=1 sudo bash -c`."""
    while outer.wrapper and outer.lead is None:
        outer = outer.wrapper
    words = [*(outer.lead or ()), *outer.call.assignments, *outer.call.words]
    return words[: next((at for at, word in enumerate(words) if script.text.startswith(word)), len(words))]


def pattern_words(pattern: str) -> list[str]:
    """No words, so no match, if a quote is left open."""
    pattern = pattern.replace("\\*", _KEPT_STAR).replace("*", ANY)
    try:
        words = [word.replace(_KEPT_STAR, "*") for word in shlex.split(pattern)]
    except ValueError:
        return []
    names_a_script = len(words) > 1 and not words[1].startswith("-") and "." in words[1]
    if names_a_script and is_interpreter(words[0]):
        words = words[1:]
    return [program_name(words[0]), *words[1:]] if words else []


def fits(wanted: list[str], words: list[str]) -> bool:
    """The same program, and then the other words, whole and in order."""
    if not wanted or not _is_word(wanted[0].lower(), words[0].lower()):
        return False
    rest, arguments = wanted[1:], words[1:]
    if rest and not rest[0].startswith("-") and words[0] in _VALUED_OPTIONS:
        arguments = from_subcommand(words)
        if not (arguments and _is_word(rest[0], arguments[0])):
            return False
    if words[0] == "git" and arguments[:1] == ["commit"]:
        arguments = [word if word in rest else re.sub(_COMMIT_VALUE, r"\1", word) for word in arguments]
    return _holds_in_order(rest, arguments, has_bundles=words[0] not in _WITHOUT_BUNDLES)


def from_subcommand(words: list[str]) -> list[str]:
    """The arguments, less the options that the program itself takes first."""
    valued = _VALUED_OPTIONS.get(words[0], "").split()
    at = 1
    while at < len(words) and (words[at].startswith(("-", "+")) or words[at] in valued):
        at += 2 if words[at] in valued else 1
    return words[at:]


def _holds_in_order(wanted: list[str], arguments: list[str], has_bundles: bool) -> bool:
    left = arguments[::-1]
    for word in wanted:
        while left:
            remainder = _without(word, left.pop(), has_bundles)
            if remainder is not None:
                left += remainder
                break
        else:
            return False
    return True


def _without(word: str, argument: str, has_bundles: bool) -> list[str] | None:
    """What is left of an argument that holds the word, for the next word to be found in. None if it does not."""
    if _is_word(word, argument):
        return []
    option, equals, value = argument.partition("=")
    if equals and option.startswith("-") and _is_word(word, option):
        return [value]
    if has_bundles and _is_bundle(word) and _is_bundle(argument) and set(word) <= set(argument):
        return ["-" + "".join(letter for letter in argument if letter not in word)]
    return None


def _is_bundle(word: str) -> bool:
    return word.startswith("-") and word[1:].isalnum()


def _is_word(wanted: str, word: str) -> bool:
    if ANY not in wanted:
        return wanted == word
    return fnmatchcase(word, wanted.replace("[", "[[]").replace("?", "[?]").replace("*", "[*]").replace(ANY, "*"))
