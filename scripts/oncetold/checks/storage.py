"""Reads a check from a draft's fields or a lesson's lines, and writes it as lines."""

from __future__ import annotations

import difflib
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from oncetold.checks.examples import sparing_its_remedy
from oncetold.checks.model import (
    COMMAND,
    DENY,
    EDIT,
    KINDS,
    NEEDS,
    RAN,
    READ,
    REMIND,
    STOP,
    THENS,
    TOOL,
    TRIED,
    Check,
    check_of,
)
from oncetold.checks.shell.command import pattern_words
from oncetold.checks.wording import as_code
from oncetold.core import globs, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.markdown import unescape
from oncetold.core.text import one_line

MAX_ITEMS, MAX_LENGTH, MAX_QUESTION = 50, 2000, 600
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
    "judge": _WITH_TEXT,
    "then": KINDS,
}

SECTION, SIMPLE_SECTION = "Guard checks", "Guard"
MAX_CHECKS = 20
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_LABELLED = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z -]{0,24}?)[*_]{0,2} ?[:：](?:\*\*|__)?\s*(.*)")
_CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_BETWEEN_VALUES = re.compile(r"(?:[\s,;./，、。]|\b(?:or|and)\b)*")
_QUOTED = r""""[^"]+"|'[^']+'|“[^”]+”|‘[^’]+’"""
_SEPARATOR = r"(?i)\s*[,;，；、](?![^{]*\})\s*(?:(?:or|and)\s+)?|\s+(?:or|and)\s+"
# Without backticks, these are likelier several values, a remark or a formatting mark than one value.
_UNCLEAR = {
    "commands": (
        r" [/-]>? | \(.*\)|\w: |\w(?:!|\.\.\.|…)$|^\*\*\w|^(?!bin/|scripts?/)[a-z]+/[a-z]+ |"
        r"(?i:^(?:never|no|don't) |\b(?:except|unless|etc|but not)\b)"
    ),
    "words": r" / | \(.*\)",
    "paths": r" / | \(.*\)|\*.* | .*\*|/ |/.* .*/|\.\w+ |\w: |\|",
    "branches": r"[ |]|^(?:main|master)/",
    "tools": "[ |]",
}
# Outside quotes: an operator, a prompt, a comment, a placeholder, the joints of a list, a typeset dash.
_NOT_ONE_COMMAND = r"(?:^| )(?:\|\|?|&&?|;|>>?|\$|#|<\w+>|or)(?: |$)|(?:^| )[a-z]+[,;] | [–—]"
_REMARKS = ("block", "allow", "note")
_PLAIN_VALUES = ("on", "then", "in", "new")
_SPELLINGS = {"command": "commands", "tool": "tools", "path": "paths", "branch": "branches", "word": "words"}
SIMPLE_FIELDS = ("commands", "paths", "words")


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
    check = check_of({name: _value(name, given[name]) for name in FIELDS if name in given})
    _refuse_nonsense(check)
    return check


def _value(name: str, value: object) -> object:
    if name in LISTS:
        return items_from(name, value, are_commands=name == "commands")
    if name in EXPRESSIONS:
        return _expression(name, value)
    if name == "judge":
        return _question(value)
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


def items_from(name: str, value: object, are_commands: bool = False) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not 0 < len(items) <= MAX_ITEMS:
        raise Problem(f"{name}: must be a list of 1 to {MAX_ITEMS} texts")
    if not all(isinstance(item, str) and one_line(item).strip("! ") and len(item) <= MAX_LENGTH for item in items):
        raise Problem(f"{name}: each item must be text of 1 to {MAX_LENGTH:,} characters")
    items = [one_line(item) for item in items]
    if name in ("words", "asked"):
        return items
    if all(item.startswith("!") for item in items):
        raise Problem(f'{name}: holds only exceptions, so nothing would match; put "*" or a name in front of them')
    if not are_commands and any(map(globs.is_too_wide, items)):
        raise Problem(f"{name}: its braces spell out too many patterns; use a `*`, or several items")
    if not are_commands and any(re.search(r"\w\\\w", item) for item in items):
        raise Problem(f"{name}: has a backslash between two names; write `/` there, on Windows too")
    for item in items if are_commands else ():
        if not pattern_words(item.removeprefix("!")) or re.search(_NOT_ONE_COMMAND, re.sub(_QUOTED, "X", item)):
            cure = "give each as it is typed in a shell, and put the rest in `pattern`"
            raise Problem(f"{name}: {one_line(item, 80)!r} is not one command; {cure}")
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


def _question(value: object) -> str:
    question = one_line(value) if isinstance(value, str) else ""
    if not 0 < len(question) <= MAX_QUESTION:
        raise Problem(f"judge: must be one question of at most {MAX_QUESTION} characters, whose yes breaks the rule")
    if len(re.findall(r"[^\s?]\?(?: |$)|？", _CODE.sub("code", question))) > 1:
        raise Problem("judge: holds more than one question; give each a check of its own")
    return question


def _need(value: object) -> Row:
    if not isinstance(value, dict) or len(value) != 1 or next(iter(value)) not in NEEDS:
        raise Problem(f"needs: must name one thing, by one of {', '.join(NEEDS)}; for two things, write two checks")
    ((kind, items),) = value.items()
    return {kind: items_from(f"needs {kind}", items, are_commands=kind in (RAN, TRIED))}


def _refuse_nonsense(check: Check) -> None:
    if check.fields.keys() <= {"on", "then"}:
        raise Problem("on: alone it would fire on everything; add a field such as commands, paths, words or judge")
    if check.on == STOP and check.then != DENY:
        raise Problem("then: at the end of a turn a check can only send the agent back; leave `then` out")
    if check.judge and check.then == REMIND:
        raise Problem("judge: a reminder stops nothing, so there is nothing to ask; leave out `judge` or `then`")
    if check.new is False and check.on != EDIT:
        raise Problem("new: false goes with on: edit only")
    if check.new and check.on != EDIT and not check.after:
        raise Problem("new: outside an edit it narrows `after`; add `after`, or leave it out")


def simple_checks(commands: Sequence[str], paths: Sequence[str], words: Sequence[str]) -> list[Check]:
    """The simple form as checks. There a star in a command is a star, and `.` is everything."""
    checks = []
    if commands:
        checks.append(Check(COMMAND, commands=[command.replace("*", "\\*") for command in commands]))
    if paths or words:
        covered = ["*" if path in (".", "./", "/") else path for path in paths]
        checks.append(Check(EDIT, paths=covered or (), words=list(words) or ()))
    return checks


def lines_of_checks(checks: Sequence[Check], instead: str) -> str:
    lines = []
    for check in checks:
        lines.append(f"- On: {check.on}")
        for name, value in list(check.fields.items())[1:]:
            if name == "needs":
                name, value = f"needs {check.need}", check.needed
            lines.append(f"  - {name.capitalize()}: {_written(name, value)}")
    return "\n".join([*lines, f"- Instead: {instead}"])


def _written(name: str, value: Sequence[str] | bool) -> str:
    if name in _PLAIN_VALUES or isinstance(value, bool):
        return str(value).lower()
    return as_code(value) if isinstance(value, str) else ", ".join(map(as_code, value))


@dataclass
class Stored:
    """What a lesson's lines say. A check that cannot be understood is left out, and named among the problems."""

    checks: list[Check] = field(default_factory=list)
    instead: str = ""
    problems: list[str] = field(default_factory=list)


def _holds_checks(text: str) -> bool:
    return any(label == "on" and _plain(value) in KINDS for label, value in _labelled_lines(text))


def read_sections(sections: Mapping[str, str]) -> Stored:
    """Takes the text of each of a lesson's sections of checks, by title."""
    stored = Stored()
    for title, text in sections.items():
        is_simple = title == SIMPLE_SECTION and not _holds_checks(text)
        part = _read_simple_form(text) if is_simple else read_checks(text)
        stored.checks += part.checks
        stored.problems += part.problems
        stored.instead = part.instead or stored.instead
    return stored


def read_checks(section: str) -> Stored:
    lines, instead = _fields_and_advice(section)
    stored = Stored(instead=instead)
    groups: list[list[tuple[str, str]]] = []
    for label, value in lines:
        if label == "on" or not groups:
            groups.append([])
        groups[-1].append((label, value))
    for number, group in enumerate(groups[:MAX_CHECKS], 1):
        try:
            stored.checks.append(check_from(_fields_in(group)))
        except Problem as error:
            stored.problems.append(f"check {number}: {error}")
    if len(groups) > MAX_CHECKS:
        stored.problems.append(f"the checks after the first {MAX_CHECKS}: a lesson cannot have more; split it")
    return stored


def _fields_in(group: list[tuple[str, str]]) -> Row:
    fields: Row = {}
    for label, text in group:
        name, _, need = label.partition(" ") if label.startswith("needs ") else (label, "", "")
        if not name:
            raise Problem(f"{one_line(text, 40)!r} has no label; start the line with one, such as `Commands:`")
        if name in fields:
            raise Problem(f"{name}: stands twice; put its values on one line, or start a new check with `On:`")
        if name in _PLAIN_VALUES:
            fields[name] = _plain(text)
        elif name == "judge":
            fields[name] = _spans(text)[0] if _CODE.sub("`", text) == "`" else unescape(text)
        elif name in EXPRESSIONS:
            if re.fullmatch(r"/.*[ \\].*/|/.+/[gim]+", text):
                raise Problem(f"{name}: put it in backticks, without slashes around it; `(?i)` in front ignores case")
            values = _values(name, text) if "`" in text else [_without_quotes(text)]
            fields[name] = values[0] if len(values) == 1 else values
        elif need:
            fields[name] = {need: _values(name, text, like="commands" if need in (RAN, TRIED) else "paths")}
        else:
            fields[name] = _values(name, text) if name in LISTS else text
    return fields


def _plain(text: str) -> str:
    return text.strip("`\"'“”*_ .,;").lower()


def _values(name: str, text: str, like: str = "") -> list[str]:
    if "`" not in text:
        return _typed_values(name, text, like or {"after": "paths", "asked": "words"}.get(name, name))
    if not _BETWEEN_VALUES.fullmatch(_CODE.sub("", text)):
        raise Problem(f"{name}: has text outside its backticks; put each value in a pair of its own")
    return _spans(text)


def _spans(text: str) -> list[str]:
    spans = [span for _, span in _CODE.findall(text)]
    return [span[1:-1] if span[0] == span[-1] == " " and span.strip() else span for span in spans]


def _typed_values(name: str, text: str, like: str) -> list[str]:
    """A list as people type one: `npm install, npm i or "yarn add".`"""
    if re.fullmatch(r"\[[^][]*[ ,\"'*.][^][]*\]", text):  # as in YAML
        text = text[1:-1]
    if _BETWEEN_VALUES.fullmatch(re.sub(_QUOTED, "", text)) and re.search(_QUOTED, text):
        return [quoted[1:-1] for quoted in re.findall(_QUOTED, text)]
    text = re.sub(r"(?<=[^\s./])\.$|。$", "", unescape(text))
    values = [value for value in re.split(_SEPARATOR, text) if value]
    may_be_a_phrase = name == "words" and re.search(r"\w (?:or|and) ", text) and not re.search("[,;]", text)
    if may_be_a_phrase or any(re.search(_UNCLEAR[like], value) for value in values):
        raise Problem(f"{name}: {one_line(text, 60)!r} could be one value or several; put each in backticks")
    return [_without_quotes(value) for value in values]


def _without_quotes(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _read_simple_form(section: str) -> Stored:
    """Under the `Guard` heading, which earlier releases wrote."""
    lines, instead = _fields_and_advice(section)
    values: dict[str, list[str]] = {name: [] for name in SIMPLE_FIELDS}
    try:
        for label, text in lines:
            if label in values:
                values[label] += _simple_values(label, text)
            elif label:
                raise Problem(f"{label}: no such field under `{SIMPLE_SECTION}`; ask your agent for this check anew")
    except Problem as error:
        return Stored(problems=[str(error)])
    checks = simple_checks(*(found[:MAX_ITEMS] for found in values.values()))
    return Stored([sparing_its_remedy(check, instead) for check in checks], instead)


def _simple_values(name: str, text: str) -> list[str]:
    with suppress(ValueError):
        if text.startswith('"'):  # a value that backticks would not hold was written as JSON
            return [str(jsondata.loads(text))]
    return [value for value in _values(name, text) if value.strip() and len(value) <= MAX_LENGTH]


def _fields_and_advice(section: str) -> tuple[list[tuple[str, str]], str]:
    lines = _labelled_lines(section)
    instead = " ".join(unescape(value) for label, value in lines if label == "instead")
    fields = [line for line in lines if line[0].removesuffix("s") not in ("instead", *_REMARKS)]
    return [(_SPELLINGS.get(label, label), value) for label, value in fields], instead.strip()


def _labelled_lines(section: str) -> list[tuple[str, str]]:
    """Label and value of each line. A formatter may have wrapped one; a paragraph of prose is no line of a check."""
    lines: list[str] = []
    in_a_bullet = False
    for line in re.sub(r"(?ms)^\s*<!--.*?-->|^```\w*$", "", section).splitlines():
        bullet = _BULLET.match(line)
        is_labelled = bool(_LABELLED.match(line.strip()))
        if bullet:
            lines.append(line[bullet.end() :].strip())
            in_a_bullet = True
        elif in_a_bullet and line.strip() and not (is_labelled and _starts_a_field(line, lines[-1])):
            lines[-1] += f" {line.strip()}"
        else:
            lines += [line.strip()] * is_labelled
            in_a_bullet &= is_labelled and line[0].isspace()
    matches = [(line, _LABELLED.match(line)) for line in lines]
    return [(m[1].lower().replace("-", " "), m[2].strip()) if m else ("", line) for line, m in matches]


def _starts_a_field(line: str, previous: str) -> bool:
    """Not where a formatter has wrapped a label, prose or a code span just before a word with a colon."""
    is_prose = re.match(r"(?i)\W*(?:instead|judge|note|block|allow)", previous)
    may_go_on = is_prose or not _LABELLED.match(previous) or "`" in _CODE.sub("", previous)
    return not (line[0].isspace() and may_go_on)
