"""A proposal: quoted evidence, and the exact changes that would follow from a yes."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from oncetold.core import dates, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row
from oncetold.proposals.changes import AddToList, AddToNumber, Allow, Change, Convert, ConvertBack
from oncetold.proposals.entry_changes import AddEntry, Confirm, Count, NumberHeading, RemoveEntry, SetField, SetSection
from oncetold.proposals.erasing import Erase, EraseFrom
from oncetold.proposals.text_changes import AddRule, Append, Create, Delete, RemoveRule, Replace

_OPERATIONS: dict[str, type[Change]] = {
    operation.op: operation
    for operation in (
        *(Create, Delete, Append, Replace, AddRule, RemoveRule, AddToList, AddToNumber, Convert),
        *(AddEntry, RemoveEntry, SetField, SetSection, Confirm, Count, NumberHeading),
        *(Allow, ConvertBack, Erase, EraseFrom),
    )
}

FORMAT = 1
SKIP, LATER, ONE_OFF = "Skip", "Later", "One-off"
# The harmless answer comes first, because the client preselects it. The last one applies the change.
ANSWERS = {
    "save": {SKIP: "Write nothing", "Save": "Write exactly this"},
    "apply": {SKIP: "Leave the file as it is", "Apply": "Make this one edit"},
    "allow": {SKIP: "Keep the check in force", "Allow": "For this session only"},
    "erase": {SKIP: "Leave it as it is", "Erase": "This cannot be undone"},
    "pattern": {LATER: "Keep it waiting", ONE_OFF: "It was just that once", "Make a rule": "Make this one edit"},
}
OPEN, REDO, POSTPONED = "open", "redo", "later"
QUOTE_LEAD = "(?:The user said|A reviewer wrote|Evidence)"  # a pattern for what stands before a quote in a file
_UNREADABLE = "is damaged or comes from a newer oncetold; upgrade, or draft it again"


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
    card: list[str] = field(default_factory=list)  # what to check, in plain words; the dialog opens with it
    unquoted: dict[str, str] = field(default_factory=dict)  # the changes' passages that quote, and each without it

    @property
    def accept(self) -> str:
        return list(ANSWERS[self.answers])[-1]

    @property
    def accept_without_quote(self) -> str:
        return f"{self.accept} without the quote"

    def encode(self) -> bytes:
        row = {"format": FORMAT, **asdict(self), "changes": [change.to_row() for change in self.changes]}
        return json.dumps(row).encode()

    @classmethod
    def decode(cls, data: bytes) -> Proposal:
        try:
            row = dict(jsondata.loads(data))
            if row.pop("format") != FORMAT or row["answers"] not in ANSWERS or not row["changes"]:
                raise ValueError("not a proposal of this format")
            row.update(evidence=Evidence(**row["evidence"]), changes=list(map(change_from, row["changes"])))
            proposal = cls(**row)
            _check_types(proposal)
            _check_types(proposal.evidence)
        except (KeyError, TypeError, ValueError) as error:
            raise Problem(f"it {_UNREADABLE}") from error
        return proposal


def change_from(row: Row) -> Change:
    values = dict(row)
    try:
        change = _OPERATIONS[values.pop("op")](**values)
        _check_types(change)
    except (KeyError, TypeError) as error:
        raise Problem(f"a stored change {_UNREADABLE}") from error
    return change


def _check_types(record: Any) -> None:
    """Of a dataclass that was read from a file."""
    for declared in fields(record):
        if not _fits(getattr(record, declared.name), str(declared.type)):
            raise TypeError(f"{declared.name} is not {declared.type}")


def _fits(value: object, annotation: str) -> bool:
    if annotation == "list[str]":
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if annotation == "dict[str, str]":
        return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
    plain = {"str": (str,), "str | None": (str, type(None)), "int": (int,), "bool": (bool,), "Row": (dict,)}
    return isinstance(value, plain.get(annotation, object))
