"""A new skill, in the one kind of place where the client finds it."""

from __future__ import annotations

import os
import re

from oncetold.base.errors import Problem
from oncetold.base.project import CONFIG
from oncetold.gate.changes.text import Create
from oncetold.kinds.draft import Draft
from oncetold.rendering.templates import render


def new_skill(draft: Draft, scope: str, origin: str, roster: str = "", lessons: str = "") -> tuple[str, Create]:
    name = draft.line("name", 64)
    if not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name):
        raise Problem("name: must be lower-case words joined by hyphens, such as release-checklist")
    label = f"{CONFIG if scope == 'personal' else '.claude/'}skills/{name}/SKILL.md"
    if os.path.lexists(draft.project.path(label)):
        raise Problem(f"name: {draft.project.display(label)} exists already; choose another name")
    parts = {"description": draft.line("description", 1000), "body": draft.text("body", 20_000)}
    return name, Create(label, render("skill.md.j2", name=name, origin=origin, roster=roster, lessons=lessons, **parts))
