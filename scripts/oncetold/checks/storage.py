"""Reads a check from a draft's fields or a lesson's lines, and writes it as lines."""

from __future__ import annotations

import difflib
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from oncetold.checks import model
from oncetold.checks.examples import sparing_its_remedy
from oncetold.checks.model import COMMAND, EDIT, KINDS, READ, STOP, TOOL, Check, check_of
from oncetold.checks.shell.command import pattern_words
from oncetold.checks.wording import as_code
from oncetold.core import globs, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.markdown import unescape
from oncetold.core.text import one_line

SECTION, SIMPLE_SECTION = "Guard checks", "Guard"
SIMPLE_FIELDS = ("commands", "paths", "words")
MAX_CHECKS, MAX_ITEMS, MAX_LENGTH, MAX_QUESTION = 20, 50, 2000, 600

_CHOICES = {"on": KINDS, "then": model.THENS, "in": ("message",), "new": ("true", "false")}
_LISTS = ("commands", "tools", "paths", "branches", "words", "after", "asked")
_EXPRESSIONS = ("pattern", "unless")
_NEEDS_A_COMMAND = (model.RAN, model.TRIED)
_WITH_TEXT = (COMMAND, EDIT, TOOL, STOP)
# In the order in which they are stored, each with the kinds of action that have what it needs.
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

_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_LABELLED = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z -]{0,24}?)[*_]{0,2} ?[:：](?:\*\*|__)?\s*(.*)")
_CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_BETWEEN_VALUES = re.compile(r"(?:[\s,;./，、。]|\b(?:or|and)\b)*")
_QUOTED = r""""[^"]+"|'[^']+'|“[^”]+”|‘[^’]+’"""
_SEPARATOR = r"(?i)\s*[,;，；、](?![^{]*\})\s*(?:(?:or|and)\s+)?|\s+(?:or|and)\s+"
# Without backticks, these are likelier a list, a remark or formatting than one value.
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
# Outside quotes: an operator, a prompt, a comment, a placeholder, a list, a typeset dash.
_NOT_ONE_COMMAND = r"(?:^| )(?:\|\|?|&&?|;|>>?|\$|#|<\w+>|or)(?: |$)|(?:^| )[a-z]+[,;] | [–—]"
_SPELLINGS = {"command": "commands", "tool": "tools", "path": "paths", "branch": "branches", "word": "words"}

Lines = list[tuple[str, str]]  # the label and the value of each


def check_from(given: object) -> Check:
    """The check that a draft's fields describe. A Problem names the first field at fault."""
    if not isinstance(given, dict):
        raise Problem('must be an object, such as {"on": "command", "commands": ["git push"]}')
    given = {name: value for name, value in given.items() if value is not None}
    on = _value("on", given.get("on"))
    for name in given:
        if name in ("blocks", "allows", "instead"):
            raise Problem(f"{name}: no such field; it stands beside `checks`, not inside one")
        if name not in FIELDS:
            close = difflib.get_close_matches(str(name), FIELDS, n=1, cutoff=0.7)
            cure = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(FIELDS)}"
            raise Problem(f"{one_line(str(name), 40)}: no such field; {cure}")
        if on not in FIELDS[name]:
            raise Problem(f"{name}: a check on {on} has no such thing; it goes with on: {', '.join(FIELDS[name])}")
    check = check_of({name: _value(name, given[name]) for name in FIELDS if name in given})

    if check.fields.keys() <= {"on", "then"}:
        raise Problem("on: alone it would fire on everything; add a field such as commands, paths, words or judge")
    if check.on == STOP and check.then != model.DENY:
        raise Problem("then: at the end of a turn a check can only send the agent back; leave `then` out")
    if check.judge and check.then == model.REMIND:
        raise Problem("judge: a reminder stops nothing, so there is nothing to ask; leave out `judge` or `then`")
    if check.new is False and check.on != EDIT:
        raise Problem("new: false goes with on: edit only")
    if check.new and check.on != EDIT and not check.after:
        raise Problem("new: outside an edit it narrows `after`; add `after`, or leave it out")
    return check


def _value(name: str, value: object) -> object:
    if name in _CHOICES:
        word = str(value).strip().lower()
        if word not in _CHOICES[name]:
            raise Problem(f"{name}: must be {' or '.join(_CHOICES[name])}")
        return word == "true" if name == "new" else word
    if name in _LISTS:
        return items_from(name, value, are_commands=name == "commands")
    if name in _EXPRESSIONS:
        return _expression(name, value)
    if name == "judge":
        return _question(value)
    if not isinstance(value, dict) or len(value) != 1 or next(iter(value)) not in model.NEEDS:
        needs = ", ".join(model.NEEDS)
        raise Problem(f"needs: must name one thing, by one of {needs}; for two things, write two checks")
    return {need: items_from(f"needs {need}", value[need], need in _NEEDS_A_COMMAND) for need in value}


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
    for item in items:
        if are_commands:
            if not pattern_words(item.removeprefix("!")) or re.search(_NOT_ONE_COMMAND, re.sub(_QUOTED, "X", item)):
                cure = "give each as it is typed in a shell, and put the rest in `pattern`"
                raise Problem(f"{name}: {one_line(item, 80)!r} is not one command; {cure}")
        elif globs.is_too_wide(item):
            raise Problem(f"{name}: its braces spell out too many patterns; use a `*`, or several items")
        elif re.search(r"\w\\\w", item):
            raise Problem(f"{name}: has a backslash between two names; write `/` there, on Windows too")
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
        for name, value in check.fields.items():
            if name == "needs":
                name, value = f"needs {check.need}", check.needed
            if name in _CHOICES:
                written = str(value).lower()
            else:
                written = as_code(value) if isinstance(value, str) else ", ".join(map(as_code, value))
            indent = "" if name == "on" else "  "
            lines.append(f"{indent}- {name.capitalize()}: {written}")
    return "\n".join([*lines, f"- Instead: {instead}"])


@dataclass
class Stored:
    """What a lesson's lines say. A check that is not understood is only among the problems."""

    checks: list[Check] = field(default_factory=list)
    instead: str = ""
    problems: list[str] = field(default_factory=list)


def read_checks(section: str) -> Stored:
    return read_sections({SECTION: section})


def read_sections(sections: Mapping[str, str]) -> Stored:
    """Takes the text of each of a lesson's sections of checks, by title."""
    stored = Stored()
    for title, text in sections.items():
        lines = _labelled_lines(text)
        instead = " ".join(unescape(value) for label, value in lines if label == "instead").strip()
        lines = [line for line in lines if line[0].removesuffix("s") not in ("instead", "block", "allow", "note")]
        if title == SIMPLE_SECTION and not any(label == "on" and _plain(value) in KINDS for label, value in lines):
            try:
                stored.checks += [sparing_its_remedy(check, instead) for check in _simple_checks_in(lines)]
            except Problem as error:
                stored.problems.append(str(error))
                continue
        else:
            _add_checks(stored, lines)
        stored.instead = instead or stored.instead
    return stored


def _add_checks(stored: Stored, lines: Lines) -> None:
    groups: list[Lines] = []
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


def _simple_checks_in(lines: Lines) -> list[Check]:
    """Reads the simple form, which earlier releases wrote under the `Guard` heading."""
    values: dict[str, list[str]] = {name: [] for name in SIMPLE_FIELDS}
    for label, text in lines:
        if not label:
            continue
        if label not in values:
            raise Problem(f"{label}: no such field under `{SIMPLE_SECTION}`; ask your agent for this check anew")
        with suppress(ValueError):
            if text.startswith('"'):  # a value that backticks would not hold was written as JSON
                values[label].append(str(jsondata.loads(text)))
                continue
        values[label] += [value for value in _values(label, text) if value.strip() and len(value) <= MAX_LENGTH]
    return simple_checks(*(found[:MAX_ITEMS] for found in values.values()))


def _fields_in(lines: Lines) -> Row:
    """The fields of one check, as a draft would give them."""
    fields: Row = {}
    for label, text in lines:
        if not label:
            raise Problem(f"{one_line(text, 40)!r} has no label; start the line with one, such as `Commands:`")
        name = "needs" if label.startswith("needs ") else label
        if name in fields:
            raise Problem(f"{name}: stands twice; put its values on one line, or start a new check with `On:`")
        if name in _CHOICES:
            fields[name] = _plain(text)
        elif name == "judge":
            is_one_span = _CODE.subn("", text) == ("", 1)
            fields[name] = _values(name, text)[0] if is_one_span else unescape(text)
        elif name in _EXPRESSIONS:
            if re.fullmatch(r"/.*[ \\].*/|/.+/[gim]+", text):
                raise Problem(f"{name}: put it in backticks, without slashes around it; `(?i)` in front ignores case")
            values = _values(name, text) if "`" in text else [_without_quotes(text)]
            fields[name] = values[0] if len(values) == 1 else values
        elif name == "needs" and (need := label.partition(" ")[2]):
            fields[name] = {need: _values(name, text, like="commands" if need in _NEEDS_A_COMMAND else "paths")}
        else:
            fields[name] = _values(name, text) if name in _LISTS else text
    return fields


def _plain(text: str) -> str:
    return text.strip("`\"'“”*_ .,;").lower()


def _values(name: str, text: str, like: str = "") -> list[str]:
    """Reads a list of code spans, or one as people type it: `npm install, npm i or "yarn add".`"""
    if "`" in text:
        if not _BETWEEN_VALUES.fullmatch(_CODE.sub("", text)):
            raise Problem(f"{name}: has text outside its backticks; put each value in a pair of its own")
        spans = [span for _, span in _CODE.findall(text)]
        return [span[1:-1] if span[0] == span[-1] == " " and span.strip() else span for span in spans]
    if re.fullmatch(r"\[[^][]*[ ,\"'*.][^][]*\]", text):  # as in YAML
        text = text[1:-1]
    if _BETWEEN_VALUES.fullmatch(re.sub(_QUOTED, "", text)) and re.search(_QUOTED, text):
        return [quoted[1:-1] for quoted in re.findall(_QUOTED, text)]
    text = re.sub(r"(?<=[^\s./])\.$|。$", "", unescape(text))
    values = [value for value in re.split(_SEPARATOR, text) if value]
    may_be_a_phrase = name == "words" and re.search(r"\w (?:or|and) ", text) and not re.search("[,;]", text)
    unclear = _UNCLEAR[like or {"after": "paths", "asked": "words"}.get(name, name)]
    if may_be_a_phrase or any(re.search(unclear, value) for value in values):
        raise Problem(f"{name}: {one_line(text, 60)!r} could be one value or several; put each in backticks")
    return [_without_quotes(value) for value in values]


def _without_quotes(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _labelled_lines(section: str) -> Lines:
    """Joins the lines that a formatter has wrapped, and leaves out paragraphs of prose."""
    lines: list[str] = []
    in_a_bullet = False
    for line in re.sub(r"(?ms)^\s*<!--.*?-->|^```\w*$", "", section).splitlines():
        is_labelled = bool(_LABELLED.match(line.strip()))
        if bullet := _BULLET.match(line):
            lines.append(line[bullet.end() :].strip())
            in_a_bullet = True
        elif in_a_bullet and line.strip() and (not is_labelled or (line[0].isspace() and _may_go_on(lines[-1]))):
            lines[-1] += f" {line.strip()}"
        elif is_labelled:
            lines.append(line.strip())
            in_a_bullet &= line[0].isspace()
        else:
            in_a_bullet = False
    return list(map(_label_and_value, lines))


def _may_go_on(line: str) -> bool:
    """Whether it ends in prose, a label or a code span, which may wrap before a colon's word."""
    is_prose = bool(re.match(r"(?i)\W*(?:instead|judge|note|block|allow)", line))
    return is_prose or not _LABELLED.match(line) or "`" in _CODE.sub("", line)


def _label_and_value(line: str) -> tuple[str, str]:
    labelled = _LABELLED.match(line)
    if not labelled:
        return "", line
    label = labelled[1].lower().replace("-", " ")
    return _SPELLINGS.get(label, label), labelled[2].strip()
