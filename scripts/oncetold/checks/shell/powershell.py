"""Puts a PowerShell script in POSIX form, as far as checks care."""

from __future__ import annotations

from oncetold.checks.shell.command import Command
from oncetold.checks.shell.words import END, STEP, Budget, Cursor, Unparsable
from oncetold.core.text import single_quoted

_PATHS = ("-path", "-literalpath", "-filepath")
_VALUED = "-destination -value -pattern -encoding -itemtype -erroraction -filter -first -last -tail -totalcount"
_POSIX_PROGRAMS = {
    "add-content": "tee -a",
    "copy-item": "cp",
    "get-content": "cat",
    "move-item": "mv",
    "out-file": "tee",
    "remove-item": "rm",
    "select-string": "grep",
    "set-content": "tee",
    "tee-object": "tee",
}

_WORD_ENDS = " \t\n;|&(){}>"
_KEYWORDS = ("if", "elseif", "else", "try", "catch", "finally", "foreach", "for", "while", "do", "until", "switch")
_BEFORE_A_COMMAND = ("=", "+=", "in", "return")
# `a; if ($?) { b }` is how older versions write `a && b`.
_IF_IT_SUCCEEDED = r"(?i)if\s*\(\s*(?:\$\?|\$lastexitcode\s*-eq\s*0)\s*\)\s*(?=\{)"
_ESCAPES = {"n": "\n", "t": "\t", "r": "", "\n": ""}
_SAME_AS = {
    **dict.fromkeys(("set-location", "sl", "chdir"), "cd"),
    **dict.fromkeys(("write-output", "write"), "echo"),
    **dict.fromkeys(("del", "erase", "ri", "rd", "rmdir"), "remove-item"),
    **dict.fromkeys(("gc", "type"), "get-content"),
    **{"push-location": "pushd", "pop-location": "popd", "copy": "copy-item", "move": "move-item"},
}
_VARIABLES = {"env:userprofile": "HOME", "home": "HOME", "pwd": "PWD"}


def posix_twin(cmdlet: Command) -> Command:
    """The command that does the same to files. It has no words if there is none."""
    named = {}
    operands = []
    rest = iter(cmdlet.words[1:])
    for argument in rest:
        name = argument.lower()
        if name.startswith("-"):
            named[name] = next(rest, "") if name in (*_PATHS, *_VALUED.split()) else ""
        else:
            operands.append(argument)
    if cmdlet.words[0] == "select-object":
        return Command(["tail" if "-last" in named else "head"])
    if cmdlet.words[0] not in _POSIX_PROGRAMS:
        return Command([])

    words = _POSIX_PROGRAMS[cmdlet.words[0]].split()
    words += [flag for name, flag in (("-append", "-a"), ("-recurse", "-r")) if name in named]
    paths = [named[name] for name in _PATHS if name in named]
    text = ""
    if words[0] == "grep":
        if "-pattern" not in named and operands:
            named["-pattern"] = operands.pop(0)
        paths = [named.get("-pattern", ""), *paths, *operands]
    elif words[0] == "tee":
        path, *values = [*paths, *operands] or [""]
        paths = [path]
        text = named.get("-value") or " ".join(values)
    else:
        paths += [*operands, *filter(None, [named.get("-destination")])]
    twin = cmdlet.starting(words + [path.replace("\\", "/") for path in paths])
    twin.document = text or twin.document
    return twin


def as_posix(script: str, budget: Budget) -> str:
    return _Translator(script.replace("\r\n", "\n"), budget).block(END)


class _Translator(Cursor):
    def __init__(self, text: str, budget: Budget) -> None:
        super().__init__(text)
        self._budget = budget

    def block(self, closer: str) -> str:
        """Statements up to `closer`, which is consumed."""
        script = ""
        with self._budget:
            while self._skip(" \t\n;") != closer:
                if self.char() in ")}":
                    raise Unparsable
                connector = "&&" if self.match(_IF_IT_SUCCEEDED) else ";"
                statement = self._chain()
                script = f"{script} {connector} {statement}" if script else statement
        self.take(closer)
        return script or ":"

    def _chain(self) -> str:
        parts = [self._statement()]
        while operator := self.scan(r"&&|\|{0,2}"):
            self._skip(" \t\n")
            parts += [operator, self._statement()]
        return " ".join(parts)

    def _statement(self) -> str:
        """A command stays one, an expression becomes an `echo`, and their blocks follow them."""
        words: list[str] = []
        blocks = []
        is_expression = is_called = False
        while self._skip(" \t") not in "\n;|)}" and not self.at("&&"):
            self._budget.spend(STEP)
            if self.take("&") or (not words and self.take(". ")):
                is_called = True
            elif self.take("{") or self.take("@{"):
                blocks.append(self.block("}"))
            elif self.at((">", "2>", "*>")):
                words.append(self._redirect())
            elif words and not is_expression:
                words.append(self._word())
            else:  # a command could start here
                start = self.position
                word = self._word()
                written = self.text[start : self.position].lower()
                assigns = written.startswith(("$", "[")) and "=" in written.partition("(")[0]
                is_a_value = not is_called and written.startswith(tuple("$'\"@([!-"))
                if assigns or written in _BEFORE_A_COMMAND:
                    self.position = start + (written.find("=") + 1 or len(written))
                    words, is_expression = [], False
                elif is_expression or is_a_value or written in _KEYWORDS:
                    words.append(word)
                    is_expression = True
                else:
                    words.append(_SAME_AS.get(written) or word.lower())
        command = " ".join(["echo", *words] if is_expression else words)
        if not blocks:
            return command or ":"
        return "{ " + " ; ".join(filter(None, [command, *blocks])) + " ; }"

    def _redirect(self) -> str:
        stream = self.scan("([2*]?)>")
        if self.take("&"):
            return "2>&" + self.scan(".")
        operator = ("2" if stream == "2" else "") + (">>" if self.take(">") else ">")
        self._skip(" \t")
        return f"{operator} {'/dev/null' if self.take('$null') else self._word()}"

    def _word(self) -> str:
        if self.at("("):
            return self._expansion()
        parts = []
        while self.char() not in _WORD_ENDS:
            if self.take("@'\n"):
                parts.append(single_quoted(self.scan("(.*?)\n'@")))
            elif self.take('@"\n'):
                parts += self._expanding('\n"@')
            elif self.take("'"):
                parts.append(single_quoted(self.scan("((?:[^']|'')*)'").replace("''", "'")))
            elif self.take('"'):
                parts += self._expanding('"')
            elif self.take("`"):
                parts.append(single_quoted(self.scan(".")))
            elif self.match(r"\$|@(?=\()"):
                parts.append(self._expansion())
            elif self.take("@"):
                parts.append("@")
            else:
                parts.append(single_quoted(self.scan(f"[^{_WORD_ENDS}'\"`$]+").replace("\\", "/")))
        return "".join(parts) or "''"

    def _expanding(self, closer: str) -> list[str]:
        """The parts of a string in which variables and escapes count."""
        parts = ["''"]
        while not self.take(closer):
            if self.take("$"):
                parts.append(self._expansion())
            elif self.take("`"):
                escaped = self.scan(".")
                parts.append(single_quoted(_ESCAPES.get(escaped, escaped)))
            else:
                parts.append(single_quoted(self.scan(f".[^$`{closer[0]}]*")))
        return parts

    def _expansion(self) -> str:
        """Statements in brackets, or a variable's name."""
        if self.take("("):
            return f'"$( {self.block(")")} )"'
        name = self.scan(r"\{[^}]*\}|[\w:]*").strip("{}")
        name = _VARIABLES.get(name.lower()) or "".join(filter(str.isalnum, name.removeprefix("env:")))
        return f'"${name}"' if name else "'$'"

    def _skip(self, blanks: str) -> str:
        """Passes over these characters and over comments, and shows the next one."""
        self.scan(rf"(?:<#.*?(?:#>|\Z)|#[^\n]*|[{blanks}]|`\n)*")
        return self.char()
