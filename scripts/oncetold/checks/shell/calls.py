"""What the parser finds: simple commands, with their input, output, options and place in the script."""

from __future__ import annotations

# Why getting further in a script no longer shows that a call succeeded.
SEQUENCE, BACKGROUND = ";", "&"
UNCERTAIN = "||"  # also a condition, a negation or a substitution

_ECHO_OPTIONS = ("-n", "-e", "-ne", "-en")
_LOCATORS = (["which"], ["command", "-v"], ["type", "-p"], ["type", "-P"])
_MAX_FOLDER = 4096


class Input:
    """A command's standard input. A here-document's text arrives only once its line has ended."""

    text = ""
    piped_from: Call | None = None
    is_written_out = False  # as a here-document or a here-string

    def known_text(self) -> str:
        if self.piped_from and not self.text:
            return printed_by(self.piped_from)
        return self.text


class Standing:
    """Where one call stands in its script."""

    number = 0
    folder = ""  # as written, from where the script starts
    is_hidden_by_pipe = False
    certain_until: int | None = None  # a call's number; None if the script's success proves it
    cut_by = ""
    only_quotes = False  # it is the `cat` of `$(cat <<EOF)`, the usual way to write a long word

    def __init__(self) -> None:
        self.pipeline: list[Call] = []  # the calls that its output goes through


class Call:
    """A simple command as written, before wrappers and functions are followed."""

    def __init__(self, words: list[str], stdin: Input | None = None) -> None:
        self.words = words
        self.stdin = stdin or Input()
        self.writes: list[str] = []
        self.assignments: list[str] = []
        self.redirects: list[tuple[str, str]] = []  # the operator with its descriptor, and the target
        self.standing = Standing()

    def written(self) -> str:
        """With quotes removed. A here-document follows on a line of its own."""
        redirects = [f"{operator}{'' if operator.endswith('&') else ' '}{to}" for operator, to in self.redirects]
        line = " ".join([*self.assignments, *self.words, *redirects])
        return f"{line}\n{self.stdin.text.rstrip()}" if self.stdin.is_written_out else line


class Variables:
    """An empty value is one that is not known."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        self._assigned: list[str] = []

    def get(self, name: str, never_assigned: str = "") -> str:
        return self._values.get(name, never_assigned)

    def assign(self, name: str, value: str = "") -> None:
        self._values[name] = value
        self._assigned.append(name)

    def mark(self) -> int:
        return len(self._assigned)

    def forget_since(self, mark: int) -> None:
        """After a branch or a subshell, whose assignments may or may not hold."""
        for name in self._assigned[mark:]:
            self._values[name] = ""
        del self._assigned[mark:]


class Flow:
    """Follows the folder through a script, and which calls must have succeeded for it to get this far."""

    def __init__(self) -> None:
        self.folder = ""
        self.has_pipefail = False
        self._earlier_folders: list[str] = []
        self._count = 0
        self._certain: list[Standing] = []

    def place(self, call: Call) -> None:
        call.standing.number = self._count
        call.standing.folder = self.folder
        self._count += 1
        self._certain.append(call.standing)
        if call.words[:1] == ["set"] and "pipefail" in call.words[2:]:
            self.has_pipefail = call.words[call.words.index("pipefail") - 1].startswith("-")
        elif call.words[:1] in (["cd"], ["pushd"], ["popd"]):
            self._change_folder(call.words)

    def mark(self) -> int:
        return len(self._certain)

    def cut(self, mark: int, connector: str) -> None:
        """From here on, the calls since the mark may have failed."""
        for standing in self._certain[mark:]:
            standing.certain_until = self._count
            standing.cut_by = connector
        self.set_aside(mark)

    def set_aside(self, mark: int) -> None:
        del self._certain[mark:]

    def pipe(self, start: int, end: int, into: Call) -> None:
        for standing in self._certain[start:end]:
            standing.pipeline.append(into)
            standing.is_hidden_by_pipe |= not self.has_pipefail

    def _change_folder(self, words: list[str]) -> None:
        operands = [word for word in words[1:] if word == "-" or not word.startswith("-")]
        if words[0] == "popd" or operands == ["-"]:
            self.folder = self._earlier_folders.pop() if self._earlier_folders else "$OLDPWD"
            return
        self._earlier_folders.append(self.folder)
        self.folder = joined(self.folder, operands[0] if operands else "~")[:_MAX_FOLDER]


class Parsed:
    """What a script runs and defines. Backticks and here-documents get parsers of their own, which share this."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.functions: dict[str, list[Call]] = {}
        self.expansions: set[str] = set()  # as written, those whose value is unknown
        self.variables = Variables()
        self.flow = Flow()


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


def split_options(arguments: list[str], valued: list[str]) -> tuple[dict[str, str], list[str]]:
    """The leading options with their values, and the rest. An option that is not in `valued` is taken for a switch."""
    options: dict[str, str] = {}
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        word = arguments[index]
        index += 1
        if word == "--":
            break
        if waiting := _note_options(word, valued, options):
            options[waiting] = "".join(arguments[index : index + 1])
            index += 1
    return options, arguments[index:]


def all_options(arguments: list[str], valued: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """As GNU programs read them: options may follow operands, and may repeat."""
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += list(rest)
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        else:
            options: dict[str, str] = {}
            if waiting := _note_options(word, valued, options):
                options[waiting] = next(rest, "")
            given += options.items()
    return given, operands


def _note_options(word: str, valued: list[str], options: dict[str, str]) -> str:
    """Record the options in one word. Returns the one whose value is the next word, if any."""
    if word.startswith("--") or word in valued:
        name, equals, value = word.partition("=")
        options[name] = value
        return name if name in valued and not equals else ""
    for index, letter in enumerate(word[1:], start=2):
        name = "-" + letter
        if name in valued:
            options[name] = word[index:]
            return "" if word[index:] else name
        options[name] = ""
    return ""
