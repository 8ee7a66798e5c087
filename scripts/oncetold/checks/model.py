"""A check, and the checks of a whole project in the form that the judge reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from oncetold.core.jsondata import Row

Patterns = Sequence[Sequence[list[str]]]  # the words of the commands that count, and of those that are excused
_Item = TypeVar("_Item", "Check", "Watch")
Literals = list[list[Any]]  # see literals.py

COMMAND, EDIT, READ, TOOL, STOP = KINDS = ("command", "edit", "read", "tool", "stop")
PROMPT = "prompt"  # no check is on it, but some depend on it
DENY, ASK, REMIND = THENS = ("deny", "ask", "remind")
RAN, TRIED, CHANGED, WAS_READ, USED = NEEDS = ("ran", "tried", "changed", "read", "used")
AFTER, ASKED = "after", "asked"


class _Check(NamedTuple):
    """It fires when all of its fields hold. docs/checks.md says what each one means."""

    on: str
    commands: Sequence[str] = ()
    tools: Sequence[str] = ()
    paths: Sequence[str] = ()
    new: bool | None = None
    branches: Sequence[str] = ()
    in_message: bool = False
    words: Sequence[str] = ()
    pattern: str = ""
    unless: str = ""
    after: Sequence[str] = ()
    need: str = ""  # one of NEEDS
    needed: Sequence[str] = ()
    asked: Sequence[str] = ()
    judge: str = ""  # a question for a model, whose yes means that the rule is broken
    then: str = DENY

    @property
    def fields(self) -> Row:
        """As a draft writes them, without those that are not set."""
        fields: Row = {}
        for name, value in self._asdict().items():
            if name == "needed" or value == self._field_defaults.get(name):
                continue
            if name == "in_message":
                fields["in"] = "message"
            elif name == "need":
                fields["needs"] = {self.need: list(self.needed)}
            else:
                fields[name] = value
        return fields


def _arguments(fields: Row) -> Row:
    given = {name: value for name, value in fields.items() if name in _Check._fields}
    for need, needed in fields.get("needs", {}).items():
        given.update(need=need, needed=needed)
    return {**given, "in_message": "in" in fields}


class Check(_Check):
    owner: int
    calls: Patterns = ()
    pattern_literals: Literals
    unless_literals: Literals
    keys: dict[str, str]

    def __new__(cls, on: Any, *others: Any, **named: Any) -> Check:
        if not isinstance(on, dict):
            return super().__new__(cls, on, *others, **named)
        check = super().__new__(cls, **_arguments(on))
        vars(check).update({name: value for name, value in on.items() if name not in cls._fields})
        return check

    def __hash__(self) -> int:
        return id(self)


def check_of(fields: Row) -> Check:
    """From fields that are known to be valid, as a draft writes them."""
    return Check(**_arguments(fields))


class Watch:
    """Something that a check will want to know later, such as an edit of certain files. Checks share equal ones."""

    kind: str  # one of NEEDS, AFTER or ASKED
    key: str
    names: Sequence[str] = ()
    calls: Patterns = ()  # with AFTER, the runs whose own logs are no edits
    created_only = False

    def __init__(self, row: Row) -> None:
        self.__dict__.update(row)


class Guarded(NamedTuple):
    """A lesson with checks, as a reply names it."""

    name: str
    identity: str = ""
    key: str = ""  # its Pattern-Key
    summary: str = ""
    instead: str = ""


class Checklist:
    """A route is a kind of action or, for a command, `command` and its program. Only what is on it is looked at.

    On its route, each check or watch has signs: a step whose own text holds none of them is not for it.
    """

    def __init__(self, row: Row) -> None:
        self._row = row
        self._checks: dict[int, Check] = {}
        self._watches: dict[str, Watch] = {}

    def checks_on(self, route: str, text: str | None = None) -> list[Check]:
        return _signed(self._row["checks_on"].get(route), text, self._row["checks"], self._checks, Check)

    def watches_on(self, route: str, text: str | None = None) -> list[Watch]:
        return _signed(self._row["watches_on"].get(route), text, self._row["watches"], self._watches, Watch)

    def follows(self, route: str) -> bool:
        return route in self._row["checks_on"] or route in self._row["watches_on"]

    def lesson(self, owner: int) -> Guarded:
        return Guarded(**self._row["lessons"][owner])


def _signed(table: Any, text: str | None, rows: Any, built: dict[Any, _Item], kind: type[_Item]) -> list[_Item]:
    """Each is built from its row when it is first needed."""
    found: list[_Item] = []
    for sign, name in table or ():
        if text is None or sign in text:
            if name not in built:
                built[name] = kind(rows[name])
            if not found or found[-1] is not built[name]:
                found.append(built[name])
    return found
