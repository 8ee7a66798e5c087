"""One simple command of a script, its options, and whether it is the command that a check names."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

# Why getting further in a script no longer shows that a command succeeded.
SEQUENCE, BACKGROUND = ";", "&"
UNCERTAIN = "||"  # also a condition, a negation or a substitution

SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish")
ANY = "\1"  # a wildcard in a pattern's words, where `*` stands for itself

_MAX_SOURCES = 100
_ECHO_OPTIONS = ("-n", "-e", "-ne", "-en")
_LOCATORS = (["which"], ["command", "-v"], ["type", "-p"], ["type", "-P"])
# Their long options have one dash, so `-cover` is no bundle that holds `-v`.
_WITHOUT_BUNDLES = "dotnet ffmpeg find go java mvn mvnw terraform tofu xcodebuild"
_COMMIT_VALUE = r"^(-[a-zA-Z]*?[mFCcuS]).+"  # the `done` of `git commit -amdone` holds no `-n`
_TAKE_A_MESSAGE = ("commit", "merge", "tag", "stash", "notes")
_KUBERNETES = "-n -s --namespace --context --kube-context --kubeconfig --cluster --user --server --token --as"
# The programs that have subcommands, each with the options that take a value in front of one.
_VALUED_OPTIONS = {
    **dict.fromkeys(("apt", "apt-get", "brew", "bundle", "dnf", "dotnet", "gem", "pipenv", "pipx"), ""),
    **dict.fromkeys(("conda", "deno", "flutter", "mamba", "rustup", "svn", "terraform", "tofu"), ""),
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
    """A simple command. A redirect with no program, or after a block, belongs to `:`."""

    document: str | None = None  # its here-document or here-string
    piped_from: Command | None = None
    folder = ""  # as written, from where the script starts
    is_hidden_by_pipe = False  # whether a pipe hides its exit status
    # To reach a command before this position shows that this one succeeded.
    # With None, so does the success of the whole script.
    certain_until: int | None = None
    cut_by = ""  # what stands at that position
    only_quotes = False  # it is the `cat` of `$(cat <<EOF)`, the usual way to write a long word

    script: Sequence[Command] = ()  # every command of the script
    position = 0  # among those
    expansions: Collection[str] = ()  # those of the whole script whose value is unknown
    exports: Sequence[Command] = ()  # the `export` commands before it
    wrapper: Command | None = None  # the command that runs it
    lead: Sequence[str] = ()  # the words that started its script, as in `sudo bash -c`

    def __init__(self, typed: list[str]) -> None:
        self.typed = typed  # its words without their quotes
        self.words = with_bare_program(typed)
        self.assignments: list[str] = []
        self.redirects: list[tuple[str, str]] = []  # such as ("2>", "log")
        self.writes: list[str] = []  # the targets that are written to
        self.pipeline: list[Command] = []  # the commands that its output goes through
        self.wrapped: list[Command] = []  # what it runs directly, with no script between
        self.outermost = self  # in `sudo env x`, the `sudo` for all three

    @property
    def input(self) -> str:
        """Its standard input, where the script spells that out."""
        if self.piped_from and not self.document and not self.piped_from.writes:
            return self.piped_from.output
        return self.document or ""

    @property
    def output(self) -> str:
        """What it prints, if it only repeats the script's own text, as `echo` does."""
        program, *arguments = self.words
        if program == "cat" and arguments in ([], ["-"]):
            return self.document or ""
        if program == "echo":
            text = " ".join(word for word in arguments if word not in _ECHO_OPTIONS)
            return text.replace("\\n", "\n") if arguments[:1] == ["-e"] else text
        if program == "printf" and arguments:
            template, *values = arguments
            template = template.replace("\\n", "\n")
            if template in ("%s", "%s\n"):
                return template.removeprefix("%s").join(values)
            return "" if values else template
        return arguments[-1] if self.words[:-1] in _LOCATORS else ""

    @property
    def text(self) -> str:
        """Its line, from variables and wrappers to the pipeline's end, then each export's."""
        first = self.outermost
        own = " ".join([*first.lead, first.written()])
        line = " | ".join([own, *map(Command.written, first.pipeline)])
        return "\n".join([line, *map(Command.written, first.exports)])

    def written(self) -> str:
        """This command alone, without quotes. A here-document follows on a line of its own."""
        parts = [*self.assignments, *self.typed]
        for operator, target in self.redirects:
            parts += [operator + target] if operator.endswith("&") else [operator, target]
        line = " ".join(parts)
        return line if self.document is None else f"{line}\n{self.document.rstrip()}"

    def is_known(self, text: str) -> bool:
        """Whether a text from its script leaves nothing for the shell to fill in."""
        return not any(expansion in text for expansion in self.expansions)

    def layers(self) -> list[Command]:
        """Itself, the commands that it wraps, and the wrappers around it."""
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
        layers = self.layers()
        earlier = self.script[max(0, self.position - _MAX_SOURCES) : self.position]
        return layers + [other for other in earlier if any(layer in other.pipeline for layer in layers)]

    def starting(self, words: list[str]) -> Command:
        """A command that this one starts, which reads the same input."""
        inner = Command(words)
        inner.document = self.document
        inner.piped_from = self.piped_from
        return inner

    def matches(self, pattern: str) -> bool:
        return fits(pattern_words(pattern), self.words)


def with_bare_program(words: list[str]) -> list[str]:
    """The words with the program by its name alone, without folder or ending. Never empty."""
    if not words:
        return [":"]
    name = words[0].rpartition("/")[2]
    if name[-4:].lower() in (".exe", ".cmd", ".bat"):
        name = name[:-4].rpartition("\\")[2]
    return [name, *words[1:]]


def is_interpreter(program: str) -> bool:
    return program in SHELLS or program.rstrip("0123456789.") in ("python", "pypy", "py")


def all_options(
    arguments: list[str], valued: Collection[str], only_leading: bool = False
) -> tuple[list[tuple[str, str]], list[str]]:
    """The options, with a value for the `valued` ones, and the operands, as GNU reads them."""
    options = []
    operands = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            break
        if word.startswith("--") or word in valued:
            name, equals, value = word.partition("=")
            if name in valued and not equals:
                value = next(rest, "")
            options.append((name, value))
        elif word.startswith("-") and (word != "-" or only_leading):  # as in `su - root`
            for end, letter in enumerate(word[1:], start=2):
                if f"-{letter}" in valued:
                    options.append((f"-{letter}", word[end:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
        else:
            operands.append(word)
            if only_leading:
                break
    return options, [*operands, *rest]


def split_options(arguments: list[str], valued: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The options before the first operand, and all the rest."""
    options, rest = all_options(arguments, valued, only_leading=True)
    return dict(options), rest


def from_subcommand(words: list[str]) -> list[str]:
    """The arguments, less the options that the program itself takes first."""
    valued = _VALUED_OPTIONS.get(words[0], "").split()
    at = 1
    while at < len(words) and (words[at].startswith(("-", "+")) or words[at] in valued):
        at += 2 if words[at] in valued else 1
    return words[at:]


def pattern_words(pattern: str) -> list[str]:
    """Splits a command that a check names. With an open quote it has no words."""
    import shlex  # everyday hooks get patterns that are split already

    real_star = "\2"
    try:
        words = shlex.split(pattern.replace("\\*", real_star).replace("*", ANY))
    except ValueError:
        return []
    words = [word.replace(real_star, "*") for word in words]
    names_a_script = len(words) > 1 and not words[1].startswith("-") and "." in words[1]
    if names_a_script and is_interpreter(words[0]):
        del words[0]
    return with_bare_program(words) if words else []


def fits(pattern: list[str], words: list[str]) -> bool:
    """Whether a command has the pattern's program, and then its other words, whole and in order."""
    if not pattern or not _is_word(pattern[0].lower(), words[0].lower()):
        return False
    program, *arguments = words
    wanted = pattern[1:]
    if wanted and not wanted[0].startswith("-") and program in _VALUED_OPTIONS:
        arguments = from_subcommand(words)
        if not (arguments and _is_word(wanted[0], arguments[0])):
            return False
        if len(wanted) == 1:
            return True
    if program == "git" and arguments and arguments[0] in _TAKE_A_MESSAGE:
        for at in range(1, len(arguments)):  # the message of `-m --no-verify` is no option
            if arguments[at].startswith("-") and re.fullmatch("-[aeinopqsv]*m|--message", arguments[at - 1]):
                arguments[at] = " " + arguments[at]
    if program == "git" and arguments[:1] == ["commit"]:
        arguments = [word if word in wanted else re.sub(_COMMIT_VALUE, r"\1", word) for word in arguments]
    has_bundles = program not in _WITHOUT_BUNDLES.split()
    stack = arguments[::-1]
    return all(_take(word, stack, has_bundles) for word in wanted)


def _take(word: str, stack: list[str], has_bundles: bool) -> bool:
    """Pops arguments until one holds the word, and puts back what is left of that one."""
    while stack:
        argument = stack.pop()
        if _is_word(word, argument):
            return True
        option, equals, value = argument.partition("=")
        if equals and option.startswith("-") and _is_word(word, option):
            stack.append(value)
            return True
        if has_bundles and _is_bundle(word) and _is_bundle(argument) and set(word) <= set(argument):
            stack.append("-" + "".join(letter for letter in argument if letter not in word))
            return True
    return False


def _is_bundle(word: str) -> bool:
    return word.startswith("-") and word[1:].isalnum()


def _is_word(wanted: str, word: str) -> bool:
    if ANY not in wanted:
        return wanted == word
    escaped = re.sub(r"[*?[]", r"[\g<0>]", wanted)
    return fnmatchcase(word, escaped.replace(ANY, "*"))
