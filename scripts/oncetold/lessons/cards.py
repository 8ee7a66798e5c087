"""The records that `indexing` builds and `index` reads back."""

from __future__ import annotations

from typing import NamedTuple

from oncetold.core.jsondata import Row


class Card(NamedTuple):
    """A lesson as the agent is given it."""

    identity: str
    line: str
    type: str
    live: bool  # a resolved error is not, but its fix is still worth having
    files: list[str]  # the user's files that already carry its words
    guarded: bool = False
    loaded: bool = False  # never to be given; for `files`, ask hooks.loaded_files
    strength: float = 0.0  # of a search's match; 1 is just enough


class Overview(NamedTuple):
    """What session start needs besides the cards."""

    entries: int
    pending: int
    flagged: dict[str, list[str]]  # the names of the lessons, by flag
    faults: list[str]  # see faults.py
    needs_repair: bool
    marks: list[str]  # see library.marks_of
    awaited: list[str]  # the files that carry lessons and that the client should report at once
    to_enforce: str  # the name of an instruction file whose rules could have checks


class Built(NamedTuple):
    content: Row
    watched: dict[str, str]  # the version of each file that it came from, by label
    present: dict[str, bool]  # whether each of these was there; they show that a folder has been renamed
