"""A new skill, in the one kind of place where the client finds it."""

from __future__ import annotations

import os
import re

from oncetold.base.errors import Problem
from oncetold.base.project import CONFIG
from oncetold.clients import current_client
from oncetold.gate.changes.text import Create
from oncetold.kinds.draft import Draft
from oncetold.rendering.templates import render

# What the client acts on when it loads a skill, and the spelling that it leaves alone.
_AS_TEXT = (
    (r"(?<=\\)\$(?=\d|ARGUMENTS)", "$\u200c"),  # after a backslash of the text's own, no escape works
    (r"\$(?=\d|ARGUMENTS)", r"\\$"),
    (r"\$\{(?=CLAUDE_)", r"$\\{"),
    (r"(?<!\S)!(?=`)", r"\\!"),
    (r"```!", "``` !"),
    (r"(?<![^\s\u3000-\u303f\uff00-\uffef])@(?=\S)", r"\\@"),
)


def new_skill(
    draft: Draft, scope: str, origin: str, roster: str = "", lessons: str = "", topology: str = ""
) -> tuple[str, Create]:
    name = draft.line("name", 64)
    if not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name):
        raise Problem("name: must be lower-case words joined by hyphens, such as release-checklist")
    folder = CONFIG + "skills" if scope == "personal" else current_client().SKILL_FOLDER
    label = f"{folder}/{name}/SKILL.md"
    if os.path.lexists(draft.project.path(label)):
        raise Problem(f"name: {draft.project.display(label)} exists already; choose another name")
    description, body = draft.line("description", 1000), draft.text("body", 20_000)
    parts = {"body": body, "roster": roster, "topology": topology, "lessons": lessons, "origin": origin}
    inert = {part: as_skill_text(text) for part, text in parts.items()}
    return name, Create(label, render("skill.md.j2", name=name, description=description, **inert))


def as_skill_text(text: str) -> str:
    for mark, spelling in _AS_TEXT:
        text = re.sub(mark, spelling, text)
    return text
