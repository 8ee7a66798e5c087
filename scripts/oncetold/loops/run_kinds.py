"""The drafts `run`, which records a multi-agent run, and `graduate`, which makes a skill of those that worked."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, slug
from oncetold.core.jsondata import Row
from oncetold.core.project import CONFIG
from oncetold.core.text import counted, one_line
from oncetold.lessons.rules import section_titles
from oncetold.loops import records, runs
from oncetold.loops.records import UNKNOWN, remarks
from oncetold.loops.runs import Note, PastRun, RunStore, Setup, proven_in
from oncetold.proposals.changes import AddToList, AddToNumber, Change, property_span
from oncetold.proposals.drafts import Draft, evidence_of
from oncetold.proposals.kinds.promote import new_skill
from oncetold.proposals.proposal import Proposal
from oncetold.proposals.templates import render, yaml_value
from oncetold.proposals.text_changes import AddRule, Append, Create, Replace, rewrite

# Draft field: a word by which to know its section, and the title to give it where a note has none.
_REMARKS = {
    "did_well": ("well", "When it did well"),
    "struggled": ("struggl", "When it struggled"),
    "why": ("why", "Why this model and these tools"),
}

# A file of the same name would replace the client's own agent everywhere.
_BUILT_IN = ("general-purpose", "explore", "plan", "claude", "claude-code-guide", "statusline-setup", "fork")
_TOOL = re.compile(r"(?:[A-Z][A-Za-z]+|mcp__[\w-]+)(?:\(.*\))?")
_MODEL = re.compile(r"claude-[\w.-]+|opus|sonnet|haiku")

_COSTS = ("shipped", "wall_clock", "tokens")
_CARD_WIDTH = 180  # two rows of the dialog


@dataclass
class Member:
    name: str
    role: str
    model: str
    tools: list[str]
    remarks: dict[str, str]
    file: str  # of its note, without .md

    @property
    def link(self) -> str:
        return f"[[{self.file}]]"


def run(draft: Draft) -> Proposal:
    store = RunStore(draft.project)
    record = store.find(draft.keep("record", draft.unmasked("record"))) if draft.has("record") else None
    values = _values(draft, is_new=record is None)
    roster = _roster(draft, store, required=record is None)
    notes = []
    if record:
        name = record.name
        subject = f"run {name}"
        changes = _completion(record, {**values, "revising": bool(record.outcome)})
        roster = _with_recorded_members(draft, store, roster, record)
        notes += _already_recorded(record, values)
    else:
        name = f"{runs.RECORD}{slug(values['title'], 50) or 'run'}-{dates.today()}"
        subject = f"run {digest(values['task'], values['outcome'])}"
        text = render("run.md.j2", **values, roster=roster, today=dates.today(), unknown=UNKNOWN)
        changes = [Create(runs.label_of(name), text, if_taken="number")]
        if waiting := [other.name for other in store.records if not other.outcome]:
            notes.append(f"This is a new record; {waiting[0]} is still waiting for its outcome.")
    agent_changes, skipped = _note_changes(store, roster, name, record, values["outcome"] == "worked")
    return Proposal(
        kind="run",
        title=f"Record this run as {values['outcome']}?",
        summary=f"{name} ({values['outcome']})",
        changes=changes + agent_changes,
        subject=subject,
        evidence=evidence_of(draft)[0],
        notes=notes + skipped,
        card=_card(values, roster, record),
    )


def _card(values: Row, roster: list[Member], record: PastRun | None) -> list[str]:
    """What a later plan will go by."""
    agents = [f"{member.name} ({member.model or UNKNOWN})" for member in roster]
    costs = [f"{records.DETAIL_LABELS[name]}: {values[name]}" for name in _COSTS if values[name]]
    lines = [f"Completes {record.name}" if record else f"Task: {values['title']}"]
    if agents:
        lines.append(f"Agents: {', '.join(dict.fromkeys(agents))}")
    lines += [f"{label}: {lesson}" for label, lesson in values["lessons"].items()]
    if costs:
        lines.append("; ".join(costs))
    if values["termination"]:
        lines.append(f"Circuit breaker: {values['termination']}")
    return [one_line(line, _CARD_WIDTH) for line in lines]


def _values(draft: Draft, is_new: bool) -> Row:
    task, task_type = draft.text("task", 4000, is_new), draft.lines("task_type", is_new)
    return {
        "task": task,
        "title": one_line(task, 100),
        "task_type": task_type[0] if isinstance(draft.fields.get("task_type"), str) and task_type else task_type,
        "outcome": draft.choice("outcome", runs.OUTCOMES),
        "effort": draft.choice("effort", ("low", "medium", "high"), ""),
        "pattern": draft.line("pattern", required=False),
        "controller": draft.choice("controller", ("code-controlled", "llm-controlled"), ""),
        "lessons": {label: _in_words(draft, name) for name, label in records.LESSON_LABELS.items()},
        **{name: draft.line(name, 1000, required=False) for name in records.DETAIL_LABELS},
    }


def _in_words(draft: Draft, name: str) -> str:
    """The field must be there, but may be empty: a run may have had nothing go wrong, or nothing go right."""
    if name not in draft.fields:
        raise Problem(f'{name}: missing; ask the user rather than invent it, or give "" if there was nothing')
    is_a_list = isinstance(draft.fields[name], list)
    text = "; ".join(draft.lines(name)) if is_a_list else draft.line(name, 2000, required=False)
    draft.cleaned.setdefault(name, "")
    return text or records.NOTHING_NOTED


def _already_recorded(record: PastRun, values: Row) -> list[str]:
    return [
        f"{records.DETAIL_LABELS[name]} stays as recorded: {one_line(recorded, 80)}"
        for name, recorded in records.details(record.text).items()
        if values[name] and values[name] != recorded
    ]


def _completion(record: PastRun, values: Row) -> list[Change]:
    """The first change holds even if it alters nothing: counts were worked out from it."""
    span = property_span(record.text, "loop_outcome")
    if not span:
        raise Problem(f"record: {record.name} has no loop_outcome; add `loop_outcome: TODO` to it by hand")
    line = record.text[record.text.rfind("\n", 0, span[0]) + 1 : span[1]]
    judged = re.sub(r":.*?(?=\s+#|\Z)", f": {values['outcome']}", line, count=1, flags=re.DOTALL)
    changes: list[Change] = [Replace(record.label, line, judged, "\n")]
    text = changes[0].apply(record.text) or ""
    for step in (records.with_title_outcome, records.with_topology, records.with_outcome_section, records.with_lessons):
        if (new := step(text, values)) != text:
            changes.append(rewrite(record.label, text, new))
            text = new
    return changes


def _roster(draft: Draft, store: RunStore, required: bool) -> list[Member]:
    roster, cleaned = [], []
    for number, item in enumerate(draft.items("roster", required), 1):
        try:
            if not isinstance(item, dict):
                raise Problem("must be an object with agent, role, model and tools")
            part = Draft(draft.project, item)
            roster.append(_member(part, store))
            cleaned.append(part.cleaned)
        except Problem as error:
            raise Problem(f"roster: item {number}: {error}") from error
    draft.cleaned["roster"] = cleaned
    return roster


def _member(part: Draft, store: RunStore) -> Member:
    name = part.line("agent", 200)
    role, model, tools = part.line("role"), part.line("model", 100), part.lines("tools")
    said = {field: text for field in _REMARKS if (text := part.line(field, required=False))}
    part.refuse_unread_fields()
    key = slug(name).removeprefix(runs.AGENT)
    if not key:
        raise Problem("agent: needs letters or digits")
    return Member(name, role, model, tools, said, _file_of(store, key))


def _file_of(store: RunStore, key: str) -> str:
    if key in store.agents:
        return store.agents[key].name
    broken = [file for file in store.broken if slug(file) == runs.AGENT + key]
    return broken[0] if broken else runs.AGENT + key


def _with_recorded_members(draft: Draft, store: RunStore, roster: list[Member], record: PastRun) -> list[Member]:
    """The draft's roster, and then whoever else the record names."""
    members = list(roster)
    for seat in record.seats:
        name = draft.masked(seat.name.removeprefix(runs.AGENT))
        file = _file_of(store, runs.agent_key(seat.name))
        if all(member.file != file for member in members):
            role, model = draft.masked(seat.role) or UNKNOWN, draft.masked(seat.model)
            members.append(Member(name, role, model, [draft.masked(tool) for tool in seat.tools], {}, file))
    return members


def _note_changes(
    store: RunStore, roster: list[Member], name: str, record: PastRun | None, worked: bool
) -> tuple[list[Change], list[str]]:
    """The changes, and a line for each note that has to be left alone."""
    members = {runs.agent_key(member.file): member for member in reversed(roster)}
    changes: list[Change] = []
    skipped = []
    for key in dict.fromkeys([*reversed(members), *(record.agents if record else ())]):
        member, note = members.get(key), store.agents.get(key)
        if member and member.file in store.broken:
            skipped.append(f"{member.file}.md is left alone, because {store.broken[member.file]}.")
            continue
        if member and not note:
            note = Note(member.file, render("agent.md.j2", member=member, worked=worked), {})
            changes.append(Create(note.label, note.text, if_taken="keep"))
        elif member and note and worked and not note.successes:
            changes += _first_winning_setup(note, member)
        if note:
            changes += _counted(note, name, record, worked)
        if note and member:
            changes += _remarks(note, member, name)
    return changes, skipped


def _first_winning_setup(note: Note, member: Member) -> list[Change]:
    """Until an agent has won, its note holds a model and tools that nothing has proven."""
    changes: list[Change] = []
    setup: dict[str, str | list[str]] = {"agent_model": member.model, "agent_tools": member.tools}
    for name, value in setup.items():
        span = property_span(note.text, name)
        if span and value and value not in (note.word(name), note.words(name)):
            key = note.text[note.text.rfind("\n", 0, span[0]) + 1 : span[0]]
            changes.append(Replace(note.label, key + note.text[span[0] : span[1]], f"{key} {yaml_value(value)}", "\n"))
    return changes


def _counted(note: Note, name: str, record: PastRun | None, worked: bool) -> list[Change]:
    """A record counts once, so saving it again moves the count only if its outcome has changed."""
    if not (record and name in [link.removesuffix(".md") for link in note.words("used_in")]):
        return [AddToList(note.label, "used_in", f"[[{name}]]", "success_count" if worked else "")]
    step = worked - (record.outcome == "worked")
    return [AddToNumber(note.label, "success_count", step)] if step else []


def _remarks(note: Note, member: Member, name: str) -> list[Change]:
    changes: list[Change] = []
    for field, text in member.remarks.items():
        word, own_title = _REMARKS[field]
        line = f"- {text} ([[{name}]])"
        title = next((title for title in section_titles(note.text) if word in title.lower()), None)
        if f"- {text} (" in one_line(note.text):
            continue
        if title:
            changes.append(AddRule(note.label, line, title))
        else:
            changes.append(Append(note.label, f"\n## {own_title}\n{line}\n"))
    return changes


def graduate(draft: Draft) -> Proposal:
    store = RunStore(draft.project)
    record = store.find(draft.keep("record", draft.unmasked("record")))
    if record.outcome != "worked":
        state = record.outcome or "not judged yet"
        raise Problem(f"record: {record.name} is {state}; only a run that worked graduates")
    scope = draft.choice("scope", ("personal", "project"), "personal")
    alike = [other for other in store.records if set(other.task_types) & set(record.task_types)]
    alike = list(dict.fromkeys([record, *alike]))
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


def _topology(run: PastRun) -> list[str]:
    facts = {"Pattern": run.pattern, "Flow": run.flow, "Termination": run.detail("termination")}
    return [f"{label}: {value}" for label, value in facts.items() if value]


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines))


def _agent_files(draft: Draft, store: RunStore, scope: str, proven: list[Setup]) -> tuple[list[Create], list[str]]:
    """The files, and a line for each agent that has one already."""
    created, notes = [], []
    for setup in _chosen(draft, proven):
        label = f"{CONFIG if scope == 'personal' else '.claude/'}agents/{setup.agent}.md"
        if os.path.lexists(draft.project.path(label)):
            notes.append(f"{draft.project.display(label)} exists already, and is left alone.")
            continue
        note = store.agents.get(setup.agent) or Note("", "", {})
        model = _MODEL.search(setup.model)
        text = render(
            "subagent.md.j2",
            name=setup.agent,
            role=setup.seat.role or note.word("agent_role") or setup.agent,
            model=model[0] if model else "",
            tools=_tools_of(setup),
            did_well=_without_links(remarks(note.text, "when it did well")),
            struggled=_without_links(remarks(note.text, "when it struggled")),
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
