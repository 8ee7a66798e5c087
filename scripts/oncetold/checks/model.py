"""A check, and the checks of a whole project as they are evaluated."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Generic, NamedTuple, TypeVar

from oncetold.core.jsondata import Row

Commands = Sequence[Sequence[list[str]]]  # the words of the commands that count, and of those that are excused

COMMAND, EDIT, READ, TOOL, STOP = KINDS = ("command", "edit", "read", "tool", "stop")
PROMPT = "prompt"  # no check is on it, but some depend on it
DENY, ASK, REMIND = THENS = ("deny", "ask", "remind")
RAN, TRIED, CHANGED, WAS_READ, USED = NEEDS = ("ran", "tried", "changed", "read", "used")
AFTER, ASKED = "after", "asked"


class Check(NamedTuple):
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
    def reads_text(self) -> bool:
        return bool(self.words or self.pattern or self.unless or self.in_message)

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


def check_of(fields: Row) -> Check:
    """From fields that are known to be valid, as a draft writes them."""
    given = {name: value for name, value in fields.items() if name not in ("in", "needs")}
    for need, needed in fields.get("needs", {}).items():
        given.update(need=need, needed=needed)
    return Check(**given, in_message="in" in fields)


class Guarded(NamedTuple):
    """A lesson with checks, as a reply names it."""

    name: str
    identity: str = ""
    key: str = ""  # its Pattern-Key
    summary: str = ""
    instead: str = ""


class CompiledCheck(NamedTuple):
    check: Check
    owner: int  # the position of its lesson
    commands: Commands
    keys: dict[str, str]  # of the facts that it asks the ledger about: by AFTER, ASKED, COMMAND or its need


class Watch(NamedTuple):
    """Something that a check will want to know later, such as an edit of certain files. Checks share equal ones."""

    key: str
    kind: str  # AFTER, ASKED or one of NEEDS
    names: Sequence[str] = ()
    commands: Commands = ()  # with AFTER, the runs whose own logs are no edits
    created_only: bool = False


_Item = TypeVar("_Item", CompiledCheck, Watch)


class _Table(Generic[_Item]):
    """By kind of action. Those on a command are found by its program, since a script can hold thousands."""

    def __init__(self) -> None:
        self.items: dict[tuple[str, str], list[_Item]] = defaultdict(list)

    def add(self, item: _Item, kind: str, programs: Sequence[str]) -> None:
        for program in programs:
            self.items[kind, program].append(item)

    def on(self, kind: str, program: str = "") -> list[_Item]:
        general = self.items.get((kind, ""), [])
        return general + self.items.get((kind, program.lower()), []) if program else general


class Checklist:
    """Takes what `compile_checks` gives."""

    def __init__(self, compiled: Row) -> None:
        self.lessons = [Guarded(*lesson) for lesson in compiled["lessons"]]
        self.checks: list[CompiledCheck] = []
        self.watches: dict[str, Watch] = {}
        self._checks: _Table[CompiledCheck] = _Table()
        self._watches: _Table[Watch] = _Table()
        for fields, owner, commands, keys, programs in compiled["checks"]:
            self.checks.append(CompiledCheck(Check(**fields), owner, commands, keys))
            self._checks.add(self.checks[-1], fields["on"], programs)
        for fields, kinds, programs in compiled["watches"]:
            watch = self.watches[fields[0]] = Watch(*fields)
            for kind in kinds:
                self._watches.add(watch, kind, programs)
        self._kinds = {kind for kind, _ in (*self._checks.items, *self._watches.items)}

    def checks_on(self, kind: str, program: str = "") -> list[CompiledCheck]:
        return self._checks.on(kind, program)

    def watches_on(self, kind: str, program: str = "") -> list[Watch]:
        return self._watches.on(kind, program)

    def follows(self, *kinds: str) -> bool:
        """Whether any check is on one of these kinds of action, or depends on it."""
        return not self._kinds.isdisjoint(kinds)

    @property
    def follows_the_disk(self) -> bool:
        return self.follows(EDIT) or any(compiled.check.judge for compiled in self.checks)

    def switch_off(self, owners: Collection[int]) -> None:
        """The patterns of these lessons. One that takes a second on one call could take hours on a whole history."""
        for checks in self._checks.items.values():
            checks[:] = [one for one in checks if not (one.owner in owners and (one.check.pattern or one.check.unless))]
