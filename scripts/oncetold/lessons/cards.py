"""What the index holds for the agent."""

from typing import NamedTuple

START_BUDGET = 4000  # characters


class Card(NamedTuple):
    """A lesson as the agent is given it."""

    identity: str
    line: str
    type: str
    live: bool  # a resolved error is not, but its fix is still worth having
    files: list[str]  # the user's files that already carry its words
    guarded: bool = False
    strength: float = 0.0  # of a search's match; 1 is just enough

    @property
    def loaded(self) -> bool:
        """A playbook's edit is named, and never given. For `files`, ask hooks.loaded_files."""
        return self.type == "edit"


class Overview(NamedTuple):
    """What session start needs."""

    cards: list[Card]  # by importance, those in force that could fit
    further_cards: int
    entries: int
    pending: int
    flagged: dict[str, list[str]]  # the names of the lessons, by flag
    faults: list[str]  # see faults.py
    needs_repair: bool
    marks: list[str]  # see library.marks_of
    awaited: list[str]  # the files that carry lessons and that the client should report at once
    to_enforce: str  # the name of an instruction file whose rules could have checks
    follows_the_disk: bool  # as the checks say, which a start then need not load
