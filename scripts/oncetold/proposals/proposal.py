"""A proposal: quoted evidence, and the exact changes that would follow from a yes."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field, fields
from typing import TypeVar

from oncetold.core import dates, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.proposals import changes, entry_changes, erasing, property_changes
from oncetold.proposals.changes import Change
from oncetold.proposals.staging import ONE_OFF, SKIP

FORMAT = 1
OPEN, REDO, POSTPONED = "open", "redo", "later"  # states
LATER = "Later"
# The harmless answer comes first, because the client preselects it. The last one applies the change.
ANSWERS = {
    "save": {SKIP: "Write nothing", "Save": "Write exactly this"},
    "apply": {SKIP: "Leave the file as it is", "Apply": "Make this one edit"},
    "allow": {SKIP: "Keep the check in force", "Allow": "For this session only"},
    "erase": {SKIP: "Leave it as it is", "Erase": "This cannot be undone"},
    "pattern": {LATER: "Keep it waiting", ONE_OFF: "It was just that once", "Make a rule": "Make this one edit"},
}
# What stands before a quote in a lesson, however a formatter has wrapped it.
QUOTE_LEAD = r"(?:The\s+user\s+said|A\s+reviewer\s+wrote|Evidence):\s+"

OPERATIONS = {  # every class of change, by its stored name
    kind.op: kind
    for module in (changes, entry_changes, erasing, property_changes)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Change) and hasattr(kind, "op")
}
_UNREADABLE = "is damaged or comes from a newer oncetold; upgrade, or draft it again"
_Record = TypeVar("_Record", Change, "Evidence", "Proposal")


@dataclass
class Evidence:
    quote: str = ""  # empty when the evidence is the lesson or the change that the proposal is about
    captured: bool = False  # as opposed to reported by the agent
    signals: list[str] = field(default_factory=list)
    occurrence: str = ""  # the same for two proposals that rest on the same event
    source: str = "hook"  # where it came from: hook, scan, review, file, terminal or import

    @property
    def whole_words(self) -> str:
        """The quote, less a word that was cut short."""
        return re.sub(r"(?: \S*)?…$", "", self.quote)


@dataclass
class Proposal:
    kind: str
    title: str  # the question
    summary: str  # its line in the history
    changes: list[Change]
    subject: str  # a new proposal on the same subject replaces an open one
    evidence: Evidence = field(default_factory=Evidence)
    lessons: list[str] = field(default_factory=list)  # identities
    notes: list[str] = field(default_factory=list)  # for the user, in the dialog
    answers: str = "save"
    link: str = ""
    undoes: str = ""
    hints: Row = field(default_factory=dict)  # for the agent, beside the question
    draft: Row = field(default_factory=dict)  # masked
    id: str = field(default_factory=lambda: random_id("p"))
    created: str = field(default_factory=dates.stamp)
    state: str = OPEN
    root: str = ""  # the checkout that it was drafted in
    session: str = ""
    card: list[str] = field(default_factory=list)  # what to check, in plain words; it opens the dialog
    unquoted: dict[str, str] = field(default_factory=dict)  # each passage that quotes, without the quote

    @property
    def accept(self) -> str:
        return list(ANSWERS[self.answers])[-1]

    @property
    def accept_without_quote(self) -> str:
        return f"{self.accept} without the quote"

    @property
    def drafts_checks(self) -> bool:
        return self.kind == "guard" or "checks" in self.draft

    @property
    def gist(self) -> str:
        """Its summary, without the provisional id of a new lesson."""
        return re.sub(rf"\b[A-Z]+-\d+{entry_changes.UNNUMBERED} ", "", self.summary)

    def checkout(self, project: Project) -> Project:
        """The worktree that it was drafted in, while that exists. Worktrees share one queue."""
        if not self.root or "\0" in self.root:
            return project
        drafted_in = Project(self.root)
        return drafted_in if drafted_in.state == project.state else project

    def encode(self) -> bytes:
        row = {"format": FORMAT, **asdict(self), "changes": [change.to_row() for change in self.changes]}
        return json.dumps(row).encode()

    @staticmethod
    def decode(data: bytes) -> Proposal:
        try:
            row = dict(jsondata.loads(data))
            if row.pop("format") != FORMAT or row["answers"] not in ANSWERS or not row["changes"]:
                raise ValueError("not a proposal of this format")
            row["evidence"] = _checked(Evidence(**row["evidence"]))
            row["changes"] = list(map(change_from, row["changes"]))
            return _checked(Proposal(**row))
        except (KeyError, TypeError, ValueError) as error:
            raise Problem(f"it {_UNREADABLE}") from error


@dataclass
class Batch:
    """Proposals staged together. Those with checks come first, the most broken leading."""

    proposals: list[Proposal]
    refused: list[str]  # why each other one was not staged
    sessions: int = 0  # that were read
    broken_in: dict[str, int] = field(default_factory=dict)  # by a tried proposal's id, its sessions


def change_from(row: Row) -> Change:
    values = dict(row)
    try:
        return _checked(OPERATIONS[values.pop("op")](**values))
    except (KeyError, TypeError) as error:
        raise Problem(f"a stored change {_UNREADABLE}") from error


def _checked(record: _Record) -> _Record:
    """A record that was read from a file, if each field has the type that it declares."""
    for declared in fields(record):
        if not _fits(getattr(record, declared.name), str(declared.type)):
            raise TypeError(f"{declared.name} is not {declared.type}")
    return record


def _fits(value: object, annotation: str) -> bool:
    if annotation == "list[str]":
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if annotation == "dict[str, str]":
        return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
    plain = {"str": (str,), "str | None": (str, type(None)), "int": (int,), "bool": (bool,), "Row": (dict,)}
    return isinstance(value, plain.get(annotation, object))
