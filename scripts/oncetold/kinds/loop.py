"""A feedback loop for a recurring process."""

from __future__ import annotations

import json
import os

from oncetold.base import clock, files
from oncetold.base.errors import Problem
from oncetold.base.ids import slug
from oncetold.base.project import LEARNINGS
from oncetold.base.textfile import read_text
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.text import Append, Create, Replace
from oncetold.gate.proposal import Proposal
from oncetold.kinds.draft import Draft
from oncetold.kinds.evidence import evidence_of
from oncetold.rendering.templates import render
from oncetold.stores import homes, loops
from oncetold.stores.verdicts import named_privately

_PROSE = (".md", ".mdc", ".markdown", ".txt", ".rst", ".prompt", "")
_INDEX = f"{LEARNINGS}/INDEX.md"


def loop(draft: Draft) -> Proposal:
    name = slug(draft.line("process", 200))
    if not name:
        raise Problem("process: needs letters or digits, such as weekly-brief")
    facts = {field: draft.line(field) for field in ("claim", "cadence", "owner")}
    facts["owner"] = draft.keep("owner", named_privately(draft.unmasked("owner", 600), draft.names))
    facts.update(surface=draft.choice("surface", loops.SURFACES), load_in=draft.target("load_in"))
    wiring, candidate = _load_step(draft, name, facts["load_in"]), draft.line("skill_candidate", required=False)
    known = next((other for other in loops.loops_of(draft.project) if other.name == name), None)
    if known and known.is_wired():
        raise Problem(f"process: the loop {name} exists already; change its loop.md with an `edit`")
    title = f"Load the corrections of {name} again?" if known else f"Give {name} a feedback loop?"
    changes = _rewiring(draft, known, facts["load_in"]) if known else _files(draft, name, facts, candidate)
    return Proposal(
        "loop", title, f"feedback loop for {name}", [*changes, *wiring], f"loop {name}", evidence_of(draft)[0]
    )


def _files(draft: Draft, name: str, facts: dict[str, str], candidate: str) -> list[Change]:
    new = loops.Loop(draft.project, name, loops.FOLDER)
    links = ", ".join(f"[{file}](loops/{name}/{file})" for file in ("loop.md", "signals.jsonl", "corrections.md"))
    index = f"- {name}: {links}{f'. Skill candidate: {candidate}' if candidate else ''}\n"
    starter = (
        [] if os.path.exists(draft.project.path(_INDEX)) else [Create(_INDEX, render("starters/INDEX.md"), "keep")]
    )
    return [
        Create(new.page, render("loop.md.j2", process=name, today=clock.today(), **facts)),
        Create(new.verdicts_file, "", "keep"),
        Create(new.corrections_file, f"# Corrections for {name}\n\n", "keep"),
        *starter,
        Append(_INDEX, index, once=True),
    ]


def _rewiring(draft: Draft, known: loops.Loop, load_in: str) -> list[Change]:
    lines = (read_text(draft.project.inside(known.page)) or "").splitlines()
    old = next((line for line in lines if line.startswith("load_in:")), None)
    if old is None:
        raise Problem(f"process: {known.page} has lost its load_in line; put it back by hand")
    return [Replace(known.page, old, f"load_in: {json.dumps(load_in, ensure_ascii=False)}")]


def _load_step(draft: Draft, name: str, load_in: str) -> list[Change]:
    path = draft.project.path(load_in)
    text = read_text(path)
    if text is None or homes.is_lesson_file(load_in) or not files.is_within(path, draft.project.root):
        raise Problem(f"load_in: {load_in} is not a file of this project that runs the process; name or write one")
    if loops.loads_corrections(text, name):
        return []
    if os.path.splitext(load_in)[1].lower() not in _PROSE or text.startswith("#!"):
        cure = f"name its prompt file, or first make it pass on the output of `oncetold recall --process {name}`"
        raise Problem(f"load_in: {load_in} is a program, which a line of prose would break; {cure}")
    return [Append(load_in, render("load_step.md.j2", process=name))]
