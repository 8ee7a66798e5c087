"""A command that would run, with what its script says about it."""

from __future__ import annotations

from oncetold.parsers.shell.calls import Call, program_name


class Command:
    """`words` is never empty. A redirect that stands alone or follows a block belongs to the null command, `:`."""

    def __init__(self, words: list[str], writes: list[str] | None = None) -> None:
        self.words = [program_name(words[0]), *words[1:]] if words else [":"]
        self.writes = list(writes or ())
        self.call = Call(words)
        self.wrapper: Command | None = None
        self.wrapped: list[Command] = []  # what it runs directly, without a script between
        self.lead: list[str] | None = None  # in a script within the script, the words that started that one
        self.folder = ""  # as written, from where the script starts
        self.pipeline: list[Call] = []
        self.upstream: list[Command] = []  # the commands whose output it takes
        self.is_hidden_by_pipe = False
        self.certain_until: int | None = None  # a position in the list of commands: see calls.Standing
        self.cut_by = ""
        self.expansions: set[str] = set()  # of the whole script, those whose value is unknown

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Command) and (self.words, self.writes) == (other.words, other.writes)

    def __repr__(self) -> str:
        return f"Command({self.words!r}, {self.writes!r})"

    def matches(self, pattern: str) -> bool:
        from oncetold.parsers.shell.patterns import fits, pattern_words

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
        return [*self.layers(), *[command for layer in self.layers() for command in layer.upstream]]

    def is_known(self, text: str) -> bool:
        return not any(expansion in text for expansion in self.expansions)

    @property
    def text(self) -> str:
        """From its variables and wrappers to the end of its pipeline."""
        if self.wrapper and self.lead is None:
            return self.wrapper.text
        own = " ".join([*(self.lead or ()), self.call.written()])
        return " | ".join([own, *[call.written() for call in self.pipeline]])
