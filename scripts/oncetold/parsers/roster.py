"""The table of agents in a run's record, in whatever order another tool put its columns."""

from __future__ import annotations

import re
from typing import NamedTuple

from oncetold.parsers.records import section_text

_COLUMNS = {"name": "agent|name|type", "role": "role|job|purpose", "model": "model", "tools": "tool"}
_LINK = re.compile(r"\[\[([^\]|\\]*)[^\]]*\]\]")
_HOW_MANY = re.compile(r"^\d+ ?[x×] |\s*\(.*\)$|(?:\s+x|\s*×) ?\d+$")
_NOTHING = ("", "-", "—", "–", "?", "n/a", "none", "todo")


class Seat(NamedTuple):
    name: str
    role: str
    model: str
    tools: list[str]


def seats_in(text: str) -> list[Seat]:
    table = [line for line in section_text(text, "roster").splitlines() if "|" in line]
    rows = [_cells(line) for line in table if line.strip(" |:-")]
    if not rows:
        return []
    columns = [_column(title) for title in rows[0]]
    seats = []
    for row in rows[1:]:
        cells = dict(reversed(list(zip(columns, row))))
        name = _HOW_MANY.sub("", cells.get("name", ""))
        tools = [tool.strip(" `") for tool in re.split(r",(?![^(]*\))", cells.get("tools", "")) if tool.strip()]
        seats.append(Seat(name, cells.get("role", ""), cells.get("model", ""), tools))
    return seats


def _cells(line: str) -> list[str]:
    inner = _LINK.sub(r"\1", line).strip().removeprefix("|")
    cells = [cell.replace("\\|", "|").strip() for cell in re.split(r"(?<!\\)\|", inner)]
    bare = [re.sub(r"(\*\*|`)(.+?)\1", r"\2", cell) for cell in cells]
    return ["" if cell.lower() in _NOTHING else cell for cell in bare]


def _column(title: str) -> str:
    return next((name for name, words in reversed(_COLUMNS.items()) if re.search(words, title.lower())), "")
