"""Reads a check from its fields, as a draft or a lesson gives them. What it does not understand, it refuses."""

from __future__ import annotations

import difflib
import re
import warnings

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.textfile import one_line
from oncetold.checks.model import COMMAND, DENY, EDIT, KINDS, NEEDS, RAN, READ, STOP, THENS, TOOL, TRIED, Check
from oncetold.parsers.shell.patterns import pattern_words

MAX_ITEMS, MAX_LENGTH = 50, 2000
LISTS = ("commands", "tools", "paths", "branches", "words", "after", "asked")
EXPRESSIONS = ("pattern", "unless")
# In the order in which they are stored, each with the kinds of action that have what it needs.
_WITH_TEXT = (COMMAND, EDIT, TOOL, STOP)
FIELDS = {
    "on": KINDS,
    "commands": (COMMAND,),
    "tools": (COMMAND, EDIT, READ, TOOL),
    "paths": (COMMAND, EDIT, READ),
    "new": KINDS,
    "branches": KINDS,
    "in": (COMMAND,),
    "words": _WITH_TEXT,
    "pattern": _WITH_TEXT,
    "unless": _WITH_TEXT,
    "after": KINDS,
    "needs": KINDS,
    "asked": KINDS,
    "then": KINDS,
}


def check_from(given: object) -> Check:
    if not isinstance(given, dict):
        raise Problem('must be an object, such as {"on": "command", "commands": ["git push"]}')
    given = {name: value for name, value in given.items() if value is not None}
    on = _choice("on", given.get("on"), KINDS)
    for name in given:
        if name not in FIELDS:
            close = difflib.get_close_matches(str(name), FIELDS, n=1, cutoff=0.7)
            cure = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(FIELDS)}"
            if name in ("blocks", "allows", "instead"):
                cure = "it stands beside `checks`, not inside one"
            raise Problem(f"{one_line(str(name), 40)}: no such field; {cure}")
        if on not in FIELDS[name]:
            raise Problem(f"{name}: a check on {on} has no such thing; it goes with on: {', '.join(FIELDS[name])}")
    check = Check({name: _value(name, given[name]) for name in FIELDS if name in given})
    _refuse_nonsense(check)
    return check


def _value(name: str, value: object) -> object:
    if name in LISTS:
        return _items(name, value, are_commands=name == "commands")
    if name in EXPRESSIONS:
        return _expression(name, value)
    if name == "needs":
        return _need(value)
    if name == "new":
        return _choice(name, str(value), ("true", "false")) == "true"
    return _choice(name, value, {"on": KINDS, "then": THENS, "in": ("message",)}[name])


def _choice(name: str, value: object, options: tuple[str, ...]) -> str:
    word = value.strip().lower() if isinstance(value, str) else ""
    if word not in options:
        raise Problem(f"{name}: must be {' or '.join(options)}")
    return word


def _items(name: str, value: object, are_commands: bool = False) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not 0 < len(items) <= MAX_ITEMS:
        raise Problem(f"{name}: must be a list of 1 to {MAX_ITEMS} texts")
    if not all(isinstance(item, str) and one_line(item).strip("! ") and len(item) <= MAX_LENGTH for item in items):
        raise Problem(f"{name}: each item must be text of 1 to {MAX_LENGTH:,} characters")
    items = [one_line(item) for item in items]
    if name not in ("words", "asked") and all(item.startswith("!") for item in items):
        raise Problem(f'{name}: holds only exceptions, so nothing would match; put "*" or a name in front of them')
    for item in items if are_commands else ():
        words = pattern_words(item.removeprefix("!"))
        if not words or not {"|", "&&", "||", ";", ">", ">>"}.isdisjoint(words):
            raise Problem(f"{name}: {one_line(item, 80)!r} is not one command; name one, and put the rest in `pattern`")
    return items


def _expression(name: str, value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= MAX_LENGTH:
        raise Problem(f"{name}: must be one regular expression of at most {MAX_LENGTH:,} characters; join two with |")
    if "\b" in value:
        raise Problem(rf"{name}: holds a backspace; in JSON a word boundary is written \\b")
    visible = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in value)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            re.compile(visible, re.MULTILINE)
    except (re.error, OverflowError, RecursionError, Warning) as error:
        raise Problem(f"{name}: is no Python regular expression ({error})") from error
    return visible


def _need(value: object) -> Row:
    if not isinstance(value, dict) or len(value) != 1 or next(iter(value)) not in NEEDS:
        raise Problem(f"needs: must name one thing, by one of {', '.join(NEEDS)}; for two things, write two checks")
    ((kind, items),) = value.items()
    return {kind: _items(f"needs {kind}", items, are_commands=kind in (RAN, TRIED))}


def _refuse_nonsense(check: Check) -> None:
    if check.fields.keys() <= {"on", "then"}:
        raise Problem("on: alone it would fire on everything; add a field such as commands, paths or words")
    if check.on == STOP and check.then != DENY:
        raise Problem("then: at the end of a turn a check can only send the agent back; leave `then` out")
    if check.new is False and check.on != EDIT:
        raise Problem("new: false goes with on: edit only")
    if check.new and check.on != EDIT and not check.after:
        raise Problem("new: outside an edit it narrows `after`; add `after`, or leave it out")
