"""What the parser finds: simple commands, with as much of their input and output as the script spells out."""

from __future__ import annotations

from oncetold.parsers.shell.limits import Budget
from oncetold.parsers.shell.variables import Variables

_ECHO_OPTIONS = ("-n", "-e", "-ne", "-en")
_LOCATORS = (["which"], ["command", "-v"], ["type", "-p"], ["type", "-P"])


class Call:
    """A simple command as written, before wrappers and functions are followed."""

    def __init__(self, words: list[str], stdin: Input | None = None) -> None:
        self.words = words
        self.writes: list[str] = []
        self.stdin = stdin or Input()
        self.assignments: list[str] = []
        self.redirects: list[tuple[str, str]] = []  # the operator with its descriptor, and the target
        self.standing = Standing()

    def written(self) -> str:
        """With quotes removed. A here-document follows on a line of its own."""
        redirects = [f"{operator}{'' if operator.endswith('&') else ' '}{to}" for operator, to in self.redirects]
        line = " ".join([*self.assignments, *self.words, *redirects])
        return f"{line}\n{self.stdin.text.rstrip()}" if self.stdin.is_written_out else line

    def size(self) -> int:
        return sum(len(word) + 1 for word in self.words + self.writes)


class Standing:
    """Where one call stands in its script."""

    def __init__(self, number: int = 0, folder: str = "") -> None:
        self.number = number
        self.folder = folder  # as written, from where the script starts
        self.pipeline: list[Call] = []  # the calls that its output goes through
        self.is_hidden_by_pipe = False
        self.certain_until: int | None = None  # a call's number; None if the script's success proves it
        self.cut_by = ""
        self.only_quotes = False  # it is the `cat` of `$(cat <<EOF)`, the usual way to write a long word


class Input:
    """A command's standard input. A here-document's text arrives only once its line has ended."""

    def __init__(self, piped_from: Call | None = None) -> None:
        self.text = ""
        self.piped_from = piped_from
        self.is_written_out = False  # as a here-document or a here-string

    def known_text(self) -> str:
        if self.piped_from:
            self.text, self.piped_from = self.text or printed_by(self.piped_from), None
        return self.text


class Contents:
    """What a script runs and defines."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.functions: dict[str, list[Call]] = {}
        self.variables = Variables()
        self.expansions: set[str] = set()  # as written, those whose value is unknown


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


def with_arguments(body: list[Call], arguments: list[str], budget: Budget) -> list[Call]:
    """The body of a function or of `sh -c` as called, so that `retry() { "$@"; }` shows what it runs."""
    bound = []
    for call in body:
        if call.words[:1] == ["shift"]:
            budget.spend(len(arguments))
            arguments = arguments[_shift_count(call.words) :]
        copy = Call(_bound_words(call.words, arguments, budget), call.stdin)
        copy.writes = _bound_words(call.writes, arguments, budget)
        copy.assignments, copy.redirects, copy.standing = call.assignments, call.redirects, call.standing
        bound.append(copy)
    return bound


def _shift_count(words: list[str]) -> int:
    return int(words[1]) if words[1:] and words[1] in tuple("0123456789") else 1


def _bound_words(words: list[str], arguments: list[str], budget: Budget) -> list[str]:
    bound = []
    for word in words:
        values = _bound_word(word, arguments)
        budget.spend(len(values))
        bound += values
    return bound


def _bound_word(word: str, arguments: list[str]) -> list[str]:
    name = word[1:].strip("{}") if word.startswith("$") else ""
    if name in ("@", "*"):
        return arguments or [word]
    if name in tuple("123456789"):
        return arguments[int(name) - 1 : int(name)] or [word]
    return [word]


def program_name(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[:-4].rpartition("\\")[2] if name[-4:].lower() in (".exe", ".cmd", ".bat") else name


Findings = Contents  # its name in 0.1.0
