"""What the parser finds: simple commands, with their input, output, options and place in the script."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Optional

# Why getting further in a script no longer shows that a call succeeded.
SEQUENCE, BACKGROUND = ";", "&"
UNCERTAIN = "||"  # also a condition, a negation or a substitution

# Marks where an expansion splits a word in two. No script can hold this character.
FIELD_BREAK = "\0"

_ECHO_OPTIONS = ("-n", "-e", "-ne", "-en")
_LOCATORS = (["which"], ["command", "-v"], ["type", "-p"], ["type", "-P"])
_MAX_FOLDER = 4096


class Script(NamedTuple):
    """Text that a shell is about to parse, such as that of `bash -c` or the body of a function."""

    text: str
    arguments: Sequence[str] = ()
    is_powershell: bool = False
    variables: Mapping[str, str] = {}


class Input:
    """A command's standard input. A here-document's text arrives only once its line has ended."""

    text = ""
    piped_from: Optional["Call"] = None
    is_written_out = False  # as a here-document or a here-string

    def known_text(self) -> str:
        if self.piped_from and not self.text:
            return printed_by(self.piped_from)
        return self.text


class Call:
    """A simple command as written, before wrappers and functions are followed."""

    folder = ""  # as written, from where its script starts
    is_hidden_by_pipe = False
    certain_until: Optional[int] = None  # a position among its script's calls; None if the script's success proves it
    cut_by = ""
    only_quotes = False  # it is the `cat` of `$(cat <<EOF)`, the usual way to write a long word

    def __init__(self, words: list[str], stdin: Optional[Input] = None) -> None:
        self.words = words
        self.stdin = stdin or Input()
        self.writes: list[str] = []
        self.assignments: list[str] = []
        self.redirects: list[tuple[str, str]] = []  # the operator with its descriptor, and the target
        self.pipeline: list[Call] = []  # the calls that its output goes through

    def written(self) -> str:
        """With quotes removed. A here-document follows on a line of its own."""
        redirects = [f"{operator}{'' if operator.endswith('&') else ' '}{to}" for operator, to in self.redirects]
        line = " ".join([*self.assignments, *self.words, *redirects])
        return f"{line}\n{self.stdin.text.rstrip()}" if self.stdin.is_written_out else line


class Variables:
    """An empty value is one that is not known."""

    def __init__(self, script: Script) -> None:
        self.values = dict(script.variables)
        self.arguments = script.arguments
        self._assigned: list[str] = []

    def get(self, name: str, never_assigned: str = "") -> str:
        if name in ("@", "*"):
            return FIELD_BREAK.join(self.arguments)
        if len(name) == 1 and "1" <= name <= "9" and int(name) <= len(self.arguments):
            return self.arguments[int(name) - 1]
        return self.values.get(name, never_assigned)

    def assign(self, name: str, value: str = "") -> None:
        self.values[name] = value
        self._assigned.append(name)

    def mark(self) -> int:
        return len(self._assigned)

    def forget_since(self, mark: int) -> None:
        """After a branch or a subshell, whose assignments may or may not hold."""
        for name in self._assigned[mark:]:
            self.values[name] = ""
        del self._assigned[mark:]


class Flow:
    """What a script has run and defined so far, and which calls must have succeeded for it to get this far."""

    def __init__(self, script: Script) -> None:
        self.calls: list[Call] = []
        self.functions: dict[str, Script] = {}
        self.expansions: set[str] = set()  # as written, those whose value is unknown
        self.variables = Variables(script)
        self.folder = ""
        self.has_pipefail = False
        self._earlier_folders: list[str] = []
        self._certain: list[Call] = []

    def add(self, call: Call) -> None:
        call.folder = self.folder
        self.calls.append(call)
        self._certain.append(call)
        if call.words[:1] == ["set"] and "pipefail" in call.words[2:]:
            self.has_pipefail = call.words[call.words.index("pipefail") - 1].startswith("-")
        elif call.words[:1] in (["cd"], ["pushd"], ["popd"]):
            self._change_folder(call.words)

    def mark(self) -> int:
        return len(self._certain)

    def cut(self, mark: int, connector: str) -> None:
        """From here on, the calls since the mark may have failed."""
        for call in self._certain[mark:]:
            call.certain_until = len(self.calls)
            call.cut_by = connector
        del self._certain[mark:]

    def pipe(self, start: int, end: int, into: Call) -> None:
        for call in self._certain[start:end]:
            call.pipeline.append(into)
            call.is_hidden_by_pipe |= not self.has_pipefail

    def _change_folder(self, words: list[str]) -> None:
        operands = [word for word in words[1:] if word == "-" or not word.startswith("-")]
        if words[0] == "popd" or operands == ["-"]:
            self.folder = self._earlier_folders.pop() if self._earlier_folders else "$OLDPWD"
            return
        self._earlier_folders.append(self.folder)
        self.folder = joined(self.folder, operands[0] if operands else "~")[:_MAX_FOLDER]


def printed_by(call: Call) -> str:
    """The output of the few commands that only repeat the script's own text; else nothing."""
    return "" if call.writes else output_of(call)


def output_of(call: Call) -> str:
    """The same, wherever that output goes."""
    words = call.words
    if not words:
        return ""
    if words in (["cat"], ["cat", "-"]):
        return call.stdin.text
    if words[:-1] in _LOCATORS:
        return words[-1]
    if words[0] == "echo":
        text = " ".join(word for word in words[1:] if word not in _ECHO_OPTIONS)
        return text.replace("\\n", "\n") if "-e" in words[1:2] else text
    return _formatted(words[1], words[2:]) if words[0] == "printf" and words[1:] else ""


def _formatted(template: str, values: list[str]) -> str:
    if template in ("%s", "%s\\n", "%s\n"):
        return ("" if template == "%s" else "\n").join(values)
    return "" if values else template.replace("\\n", "\n")


def program_name(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[:-4].rpartition("\\")[2] if name[-4:].lower() in (".exe", ".cmd", ".bat") else name


def joined(folder: str, path: str) -> str:
    starts_afresh = path.startswith(("/", "~", "$")) or path[1:2] == ":"
    return path if starts_afresh or not folder else f"{folder}/{path}"


def is_assignment(word: str) -> bool:
    target, equals, _ = word.partition("=")
    return bool(equals) and target.rstrip("+").partition("[")[0].isidentifier()


def split_options(arguments: list[str], valued: list[str]) -> tuple[dict[str, str], list[str]]:
    """The leading options with their values, and the rest. An option that is not in `valued` is taken for a switch."""
    options: dict[str, str] = {}
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            break
        if not word.startswith("-"):
            return options, [word, *rest]
        options.update(_options_in(word, valued, rest))
    return options, list(rest)


def all_options(arguments: list[str], valued: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """As GNU programs read them: options may follow operands, and may repeat."""
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        else:
            given += _options_in(word, valued, rest)
    return given, operands


def _options_in(word: str, valued: list[str], rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    """With their values, of which the last may be the next word."""
    if word.startswith("--") or word in valued:
        name, equals, value = word.partition("=")
        yield name, next(rest, "") if name in valued and not equals else value
        return
    for end, letter in enumerate(word[1:], start=2):
        if f"-{letter}" in valued:
            yield f"-{letter}", word[end:] or next(rest, "")
            return
        yield f"-{letter}", ""
