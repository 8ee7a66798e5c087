"""The few operations that all proposals are made of. They are staged as JSON and applied later, by a hook."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.shapes import checked
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.encoding import Convert
from oncetold.gate.changes.entries import AddEntry, Confirm, Count, NumberHeading, RemoveEntry, SetField, SetSection
from oncetold.gate.changes.properties import AddToList, AddToNumber
from oncetold.gate.changes.text import AddRule, Append, Create, Delete, RemoveRule, Replace

_OPERATIONS: dict[str, type[Change]] = {
    operation.op: operation
    for operation in (
        *(Create, Delete, Append, Replace, AddRule, RemoveRule, AddToList, AddToNumber, Convert),
        *(AddEntry, RemoveEntry, SetField, SetSection, Confirm, Count, NumberHeading),
    )
}


def change_from(row: Row) -> Change:
    values = dict(row)
    try:
        return checked(_OPERATIONS[values.pop("op")](**values))
    except (KeyError, TypeError) as error:
        raise Problem(
            "a stored change is damaged or comes from a newer oncetold; upgrade, or draft it again"
        ) from error
