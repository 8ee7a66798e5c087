"""A check, and the checks of a whole project as they are evaluated."""

# Annotations are not postponed here: everyday hooks import this, and NamedTuple would compile each one.

from collections.abc import Collection, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, Optional

from oncetold.core.jsondata import Row

Commands = Sequence[Sequence[list[str]]]  # the words of the commands that count, and of those that are excused
Place = tuple[str, str]  # where a path starts from, and the rest of it with forward slashes
INSIDE, HOME, ANYWHERE = "", "~/", "//"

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
    new: Optional[bool] = None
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

    def advice(self, lead: str = " Instead: ") -> str:
        """To follow the summary. Empty if it would only repeat that."""
        return lead + self.instead if self.instead not in ("", self.summary) else ""


class CompiledCheck(NamedTuple):
    check: Check
    owner: int  # the position of its lesson
    commands: Commands
    keys: dict[str, str]  # of the facts that it asks the ledger about: by AFTER, ASKED, COMMAND or its need
    literals: Sequence[str]  # each match of its `pattern` holds one of these


class Watch(NamedTuple):
    """Something that a check will want to know later, such as an edit of certain files. Checks share equal ones."""

    key: str
    kind: str  # AFTER, ASKED or one of NEEDS
    names: Sequence[str] = ()
    commands: Commands = ()  # with AFTER, the runs whose own logs are no edits
    created_only: bool = False


def place_in_index(kind: str, program: str = "") -> str:
    """Checks and watches on a command are found by its program, since a script can hold thousands of commands."""
    return f"{kind} {program.lower()}".rstrip()


class Checklist:
    """Takes what `compile_checks` gives. A call meets few of the checks, so each is built when it is first needed."""

    def __init__(self, compiled: Row) -> None:
        self._compiled = compiled
        self._check = cache(self._build_check)
        self._checks_on = lru_cache(self._find_checks)
        self._watches_on = lru_cache(self._find_watches)
        self._switched_off: set[int] = set()
        self._kinds = {place.partition(" ")[0] for place in (*compiled["checks_on"], *compiled["watches_on"])}
        self.has_watches = bool(compiled["watches"])
        self.follows_the_disk: bool = EDIT in self._kinds or compiled["has_a_judge"]

    @cached_property
    def lessons(self) -> list[Guarded]:
        return [Guarded(*lesson) for lesson in self._compiled["lessons"]]

    def follows(self, *kinds: str) -> bool:
        """Whether any check is on one of these kinds of action, or depends on it."""
        return not self._kinds.isdisjoint(kinds)

    def all_checks(self) -> list[CompiledCheck]:
        return list(map(self._check, range(len(self._compiled["checks"]))))

    def checks_on(self, kind: str, program: str = "") -> list[CompiledCheck]:
        return self._checks_on(kind, program)

    def watches_on(self, kind: str, program: str = "") -> list[Watch]:
        return self._watches_on(kind, program)

    def watch(self, key: str) -> Watch:
        return Watch(*self._compiled["watches"][key])

    def switch_off(self, owners: Collection[int]) -> None:
        """The patterns of these lessons. One that takes a second on one call could take hours on a whole history."""
        for number, (check, owner, *_) in enumerate(self.all_checks()):
            if owner in owners and (check.pattern or check.unless):
                self._switched_off.add(number)
        self._checks_on.cache_clear()

    def _find_checks(self, kind: str, program: str) -> list[CompiledCheck]:
        numbers = self._look_up("checks_on", kind, program)
        return [self._check(number) for number in numbers if number not in self._switched_off]

    def _find_watches(self, kind: str, program: str) -> list[Watch]:
        return list(map(self.watch, self._look_up("watches_on", kind, program)))

    def _look_up(self, index: str, kind: str, program: str) -> list[Any]:
        found: list[Any] = self._compiled[index].get(kind, [])
        if program:
            return found + list(self._compiled[index].get(place_in_index(kind, program), ()))
        return found

    def _build_check(self, number: int) -> CompiledCheck:
        fields, *rest = self._compiled["checks"][number]
        return CompiledCheck(Check(**fields), *rest)
