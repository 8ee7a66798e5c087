"""Checks as lines in a lesson's entry.

They have a section of their own. Release 0.1.0 skips lines that it does not know, so under its `Guard` heading a
narrow check would turn into a wide one for a teammate who has not upgraded.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from oncetold.base import fastjson
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.textfile import one_line
from oncetold.checks.fields import EXPRESSIONS, FIELDS, MAX_ITEMS, MAX_LENGTH, check_from
from oncetold.checks.model import COMMAND, EDIT, Check
from oncetold.parsers.entries import unescape

SECTION, SIMPLE_SECTION = "Guard checks", "Guard"
MAX_CHECKS = 20
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s+")
_LABELLED = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z -]{0,24}?)[*_]{0,2} ?[:：](?:\*\*|__)?\s*(.*)")
_CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_BETWEEN_VALUES = re.compile(r"(?:[\s,;.]|\bor\b)*")
_COMMA = re.compile(r",(?![^{]*\})")
_REMARKS = ("block", "allow", "note")
_PLAIN_VALUES = ("on", "then", "in", "new")
_SPELLINGS = {"command": "commands", "tool": "tools", "path": "paths", "branch": "branches", "word": "words"}


class Stored:
    """What a lesson's lines say. A check that cannot be understood is left out, and named among the problems."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.instead = ""
        self.problems: list[str] = []


def lines_of_checks(checks: Sequence[Check], instead: str) -> str:
    lines = []
    for check in checks:
        lines.append(f"- On: {check.on}")
        for name, value in list(check.fields.items())[1:]:
            if name == "needs":
                name, value = f"needs {check.need}", check.needed
            lines.append(f"  - {name.capitalize()}: {_written(name, value)}")
    return "\n".join([*lines, f"- Instead: {instead}"])


def _written(name: str, value: list[str] | str | bool) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_code, value))
    return str(value).lower() if name in _PLAIN_VALUES else as_code(str(value))


def as_code(text: str) -> str:
    """A Markdown code span, which formatters leave alone."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 or (text.startswith(" ") and text.endswith(" ") and text.strip()) else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def read_checks(section: str) -> Stored:
    stored = Stored()
    groups: list[list[tuple[str, str]]] = []
    for label, value in _items(section):
        if label == "instead":
            stored.instead = f"{stored.instead} {unescape(value)}".strip()
        elif label == "on" or not groups:
            groups.append([(label, value)])
        elif label.removesuffix("s") not in _REMARKS:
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
        name, _, need = label.partition(" ") if label.startswith("needs ") else (_SPELLINGS.get(label, label), "", "")
        if not name:
            raise Problem(f"{one_line(text, 40)!r} has no label; start the line with one, such as `Commands:`")
        if name in fields:
            raise Problem(f"{name}: stands twice; put its values on one line, or start a new check with `On:`")
        values = _values(name, text) if name in FIELDS else [text]
        if name in (*_PLAIN_VALUES, *EXPRESSIONS) and len(values) == 1:
            fields[name] = values[0]
        else:
            fields[name] = {need: values} if need else values
    return fields


def _values(name: str, text: str) -> list[str]:
    if "`" not in text:
        parts = [text] if name in EXPRESSIONS else _COMMA.split(text)
        return [_without_quotes(part.strip()) for part in parts if part.strip()]
    if not _BETWEEN_VALUES.fullmatch(_CODE.sub("", text)):
        raise Problem(f"{name}: has text outside its backticks; put each value in a pair of its own")
    spans = [span for _, span in _CODE.findall(text)]
    return [span[1:-1] if span[0] == span[-1] == " " and span.strip() else span for span in spans]


def _without_quotes(text: str) -> str:
    is_quoted = len(text) > 2 and text[0] + text[-1] in ('""', "''", "“”", "‘’") and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted else text


def _items(section: str) -> list[tuple[str, str]]:
    """Label and value of each line. A formatter may have wrapped one; a paragraph of prose is no line of a check."""
    lines: list[str] = []
    in_a_bullet = False
    for line in re.sub(r"(?ms)^\s*<!--.*?-->", "", section).splitlines():
        bullet = _BULLET.match(line)
        is_labelled = bool(_LABELLED.match(line.strip()))
        if bullet:
            lines.append(line[bullet.end() :].strip())
            in_a_bullet = True
        elif in_a_bullet and line.strip() and (line[0].isspace() or not is_labelled):
            lines[-1] += f" {line.strip()}"
        else:
            lines += [line.strip()] * is_labelled
            in_a_bullet = False
    matches = [(line, _LABELLED.match(line)) for line in lines]
    return [(m[1].lower().replace("-", " "), m[2].strip()) if m else ("", line) for line, m in matches]


def read_simple_guard(section: str) -> tuple[dict[str, list[str]], list[str]]:
    """The values under the `Guard` heading, by label, and what is wrong with them."""
    values: dict[str, list[str]] = {"command": [], "path": [], "word": [], "instead": []}
    problems = []
    for label, text in _items(section):
        name = label.removesuffix("s")
        if name not in values:
            if name and name not in _REMARKS:
                problems.append(f"{label}: no such field under `{SIMPLE_SECTION}`; propose the guard again as checks")
        elif name != "instead" and (after := re.fullmatch(r"`[^`]+` +(\w+):.*", text)):
            problems.append(f"{after[1].lower()}: no such field under `{SIMPLE_SECTION}`; propose the guard again")
        elif (value := text if name == "instead" else _simple_value(text)).strip() and len(value) <= MAX_LENGTH:
            values[name].append(value)
    return {name: found[:MAX_ITEMS] for name, found in values.items()}, problems


def _simple_value(text: str) -> str:
    try:
        return str(fastjson.loads(text)) if text.startswith('"') else text.strip("`")
    except ValueError:
        return text


def simple_checks(commands: Sequence[str], paths: Sequence[str], words: Sequence[str]) -> list[Check]:
    """A guard of commands, paths and words, as checks. There a star in a command is a star, and `.` is everything."""
    checks = [Check({"on": COMMAND, "commands": [c.replace("*", "\\*") for c in commands]})] if commands else []
    of_files = {"paths": ["*" if path in (".", "./", "/") else path for path in paths], "words": list(words)}
    if paths or words:
        checks.append(Check({"on": EDIT, **{name: value for name, value in of_files.items() if value}}))
    return checks
