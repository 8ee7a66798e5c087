"""A check, and the checks of a whole project as they are evaluated."""

from collections.abc import Sequence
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
AFTER, ASKED, ASKED_TO_EDIT = "after", "asked", "asked to edit"


class Check(NamedTuple):
    """A check fires when all of its fields hold. docs/checks.md says what each one means."""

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
    def is_path_ban(self) -> bool:
        """Whether it forbids any change to its files, which a generator may make all the same."""
        return self.on == EDIT and not (self.reads_text or self.new is not None or self.judge)

    @property
    def reads_text(self) -> bool:
        return bool(self.words or self.pattern or self.unless or self.in_message)

    @property
    def fields(self) -> Row:
        """The fields that are set, named as a draft names them."""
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
    """The reverse of `Check.fields`. The fields must be known to be valid."""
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
        """The words that follow the summary. Empty if they would only repeat it."""
        return lead + self.instead if self.instead not in ("", self.summary) else ""


class CompiledCheck(NamedTuple):
    check: Check
    owner: int  # the position of its lesson
    commands: Commands
    keys: dict[str, str]  # of the watches that it relies on: by AFTER, ASKED, COMMAND or its need
    literals: Sequence[str]  # each match of its `pattern` holds one of these


class Watch(NamedTuple):
    """Something that the ledger must note because a check asks about it later, such as an edit of certain files."""

    key: str
    kind: str  # AFTER, ASKED, ASKED_TO_EDIT or one of NEEDS
    names: Sequence[str] = ()  # paths, tools or the user's words
    commands: Commands = ()  # with AFTER, the runs whose own logs are no edits
    created_only: bool = False


class Checklist:
    """Looks checks and watches up in what `compile_checks` gives. A call meets few, so each is built on demand."""

    def __init__(self, compiled: Row) -> None:
        self._compiled = compiled
        self._check = cache(self._build_check)
        self.watch = cache(self._build_watch)
        self.watches_on = lru_cache(self._find_watches)
        self.kinds = {*compiled["checks_on"], *compiled["watches_on"]}
        self.has_watches = bool(compiled["watches"])
        self.follows_the_disk: bool = EDIT in self.kinds or compiled["has_a_judge"]

    @cached_property
    def lessons(self) -> list[Guarded]:
        return [Guarded(*lesson) for lesson in self._compiled["lessons"]]

    def follows(self, *kinds: str) -> bool:
        """Whether any check is on one of these kinds of action, or depends on it."""
        return not self.kinds.isdisjoint(kinds)

    def all_checks(self) -> list[CompiledCheck]:
        return list(map(self._check, range(len(self._compiled["checks"]))))

    def checks_on(self, kind: str, program: str = "") -> list[CompiledCheck]:
        return list(map(self._check, _look_up(self._compiled["checks_on"], kind, program)))

    def _find_watches(self, kind: str, program: str = "") -> list[Watch]:
        return list(map(self.watch, _look_up(self._compiled["watches_on"], kind, program)))

    def _build_check(self, number: int) -> CompiledCheck:
        fields, *rest = self._compiled["checks"][number]
        return CompiledCheck(check_of(fields), *rest)

    def _build_watch(self, key: str) -> Watch:
        return Watch(*self._compiled["watches"][key])


def _look_up(index: Row, kind: str, program: str) -> list[Any]:
    """The index is by kind and then by program. An empty name stands for any program."""
    by_program = index.get(kind, {})
    return [found for name in dict.fromkeys(["", program.lower()]) for found in by_program.get(name, ())]
