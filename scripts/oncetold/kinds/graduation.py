"""The runs of one type that worked become a skill, and their proven agents become agent files."""

from __future__ import annotations

import os
import re

from oncetold.base.errors import Problem
from oncetold.base.project import CONFIG
from oncetold.base.textfile import counted
from oncetold.gate.changes.text import Create
from oncetold.gate.proposal import Proposal
from oncetold.kinds.draft import Draft
from oncetold.kinds.skill import new_skill
from oncetold.rendering.templates import render
from oncetold.stores import runs
from oncetold.stores.run_facts import PastRun, Setup, proven_in, remarks, run_of

# A file of the same name would replace the client's own agent everywhere.
_BUILT_IN = ("general-purpose", "explore", "plan", "claude", "claude-code-guide", "statusline-setup", "fork")
_TOOL = re.compile(r"(?:[A-Z][A-Za-z]+|mcp__[\w-]+)(?:\(.*\))?")
_MODEL = re.compile(r"claude-[\w.-]+|opus|sonnet|haiku")


def graduate(draft: Draft) -> Proposal:
    store = runs.RunStore(draft.project)
    record = store.find(draft.keep("record", draft.unmasked("record")))
    if record.outcome != "worked":
        state = record.outcome or "not judged yet"
        raise Problem(f"record: {record.name} is {state}; only a run that worked graduates")
    scope = draft.choice("scope", ("personal", "project"), "personal")
    others = [other for other in store.records if other is not record and _are_alike(record, other)]
    alike = [run_of(note) for note in [record, *others]]
    worked = [run for run in alike if run.outcome == "worked"]
    proven = proven_in(alike)
    names = ", ".join(run.name for run in worked)
    lessons = [lesson for run in worked for lesson in run.lessons]
    topology = [line for run in worked for line in _topology(run)]
    name, skill = new_skill(
        draft,
        scope,
        origin=f"the run {names}" if len(worked) == 1 else f"the runs {names}",
        roster=draft.masked(render("skill_roster.md.j2", setups=proven).strip()),
        lessons=draft.masked(_bullets(lessons)),
        topology=draft.masked(_bullets(topology)),
    )
    agents, notes = _agent_files(draft, store, scope, proven)
    if len(worked) < 2:
        notes.insert(0, "This kind of run has worked only once so far.")
    title = f"Turn {counted(len(worked), 'run')} that worked into a skill?"
    summary = f"{record.name} became the skill {name}"
    card = [f"Skill: {draft.project.display(skill.path)}", f"When: {draft.cleaned['description']}"]
    if agents:
        files = ", ".join(draft.project.display(agent.path) for agent in agents)
        card.append(f'Agents, unless you answer "without the agents": {files}')
    card += draft.cleaned["body"].splitlines()
    return Proposal("graduate", title, summary, [skill, *agents], f"graduate {name}", notes=notes, card=card)


def _are_alike(record: runs.Note, other: runs.Note) -> bool:
    return bool(set(record.task_types) & set(other.task_types))


def _topology(run: PastRun) -> list[str]:
    facts = {"Pattern": run.pattern, "Flow": run.flow, "Termination": run.termination}
    return [f"{label}: {value}" for label, value in facts.items() if value]


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines))


def _agent_files(draft: Draft, store: runs.RunStore, scope: str, proven: list[Setup]) -> tuple[list[Create], list[str]]:
    """The files, and a line for each agent that has one already."""
    created, notes = [], []
    for setup in _chosen(draft, proven):
        label = f"{CONFIG if scope == 'personal' else '.claude/'}agents/{setup.agent}.md"
        if os.path.lexists(draft.project.path(label)):
            notes.append(f"{draft.project.display(label)} exists already, and is left alone.")
            continue
        note = store.agents.get(setup.agent) or runs.Note("", "", {})
        model = _MODEL.search(setup.model)
        text = render(
            "subagent.md.j2",
            name=setup.agent,
            role=setup.seat.role or note.word("agent_role") or setup.agent,
            model=model[0] if model else "",
            tools=_tools_of(setup),
            did_well=_without_links(remarks(note, "when it did well")),
            struggled=_without_links(remarks(note, "when it struggled")),
        )
        created.append(Create(label, draft.masked(text)))
    return created, notes


def _chosen(draft: Draft, proven: list[Setup]) -> list[Setup]:
    """All that the client does not have itself, unless the draft names some, or none with an empty list."""
    possible = {setup.agent: setup for setup in proven if setup.agent not in _BUILT_IN}
    wanted = [runs.agent_key(name) for name in draft.lines("agents")]
    if "agents" not in draft.fields:
        return list(possible.values())
    draft.cleaned["agents"] = wanted
    if unknown := [name for name in wanted if name not in possible]:
        raise Problem(f"agents: {unknown[0]} is not on offer; choose from: {', '.join(possible) or 'none'}")
    return [possible[name] for name in dict.fromkeys(wanted)]


def _tools_of(setup: Setup) -> list[str]:
    """Empty means every tool, as it does to the client."""
    if any(tool.lower() in ("all", "all tools", "*") for tool in setup.seat.tools):
        return []
    named = [tool for tool in setup.seat.tools if _TOOL.fullmatch(tool)]
    if setup.seat.tools and not named:
        return ["Read", "Grep", "Glob"]  # words such as "read-only" must not grant everything
    return named


def _without_links(lines: list[str]) -> list[str]:
    """They lead nowhere outside the folder of records."""
    return [re.sub(r" ?\(?\[\[.*?\]\]\)?", "", line) for line in lines]
