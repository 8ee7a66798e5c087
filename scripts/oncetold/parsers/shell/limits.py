"""The bounds that keep parsing linear. A script beyond them counts as unparsable."""

MAX_SCRIPT_LENGTH = 500_000
# Blocks, substitutions and wrappers inside one another. It also keeps the parser within Python's stack.
MAX_NESTING = 50
# Characters read or copied in all: nested scripts are read again, and variables and functions multiply text.
MAX_WORK = 4 * MAX_SCRIPT_LENGTH
# What a word, an expansion or a command costs on top of its characters.
STEP = 20


class Unparsable(Exception):
    """The shell would report a syntax error."""


class OverLimit(Exception):
    """The script is too large or too deeply nested to be worth a hook's time."""


class Budget:
    """What is left to spend on one script and on every script inside it."""

    def __init__(self) -> None:
        self._work = 0
        self._depth = 0

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > MAX_WORK:
            raise OverLimit

    def __enter__(self) -> None:
        """Go one level deeper."""
        self.spend(STEP)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise OverLimit

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
