"""The drafts `run`, which records a multi-agent run, and `graduate`, which makes a skill."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.ids import digest, slug
from oncetold.core.project import CONFIG
from oncetold.core.text import counted, one_line
from oncetold.lessons.rules import section_titles
from oncetold.loops import records
from oncetold.loops.records import AGENT, DETAILS, LESSONS, UNKNOWN, Agent, Completion, Note, PastRun, agent_key
from oncetold.loops.runs import RunStore, Setup, proven_in
from oncetold.proposals.changes import Append, Change, Create, Replace, rewrite
from oncetold.proposals.drafts import Draft
from oncetold.proposals.entry_changes import AddRule
from oncetold.proposals.kinds.promote import new_skill
from oncetold.proposals.property_changes import AddToList, AddToNumber, property_span
from oncetold.proposals.proposal import Proposal
from oncetold.proposals.templates import render, yaml_value

# Draft field: a word by which to know its section, and the title to give it where a note has none.
_REMARKS = {
    "did_well": ("well", "When it did well"),
    "struggled": ("struggl", "When it struggled"),
    "why": ("why", "Why this model and these tools"),
}
# A file of the same name would replace the client's own agent everywhere.
_BUILT_IN = ("general-purpose", "explore", "plan", "claude", "claude-code-guide", "statusline-setup", "fork")
_CARD_WIDTH = 180  # two rows of the dialog


@dataclass
class Member(Agent):
    file: str  # of its note, without .md
    remarks: dict[str, str]

    @property
    def link(self) -> str:
        return f"[[{self.file}]]"


def run(draft: Draft) -> Proposal:
    store = RunStore(draft.project)
    record = store.find(draft.exact("record")) if draft.has("record") else None
    said = _what_is_said(draft, is_new=not record)
    task_types, roster = draft.lines("task_type", required=not record), _roster(draft, store, record)
    outcome, notes = said["outcome"], []
    if record:
        name, subject, heading = record.name, f"run {record.name}", f"Completes {record.name}"
        changes = _completion(record, said)
        for key, old in record.details.items():
            if old and said[key] not in ("", old):
                notes.append(f"{DETAILS[key].title} stays as recorded: {one_line(old, 80)}")
    else:
        title, today = one_line(said["task"], 100), dates.today()
        name = f"{records.RECORD}{slug(title, 50) or 'run'}-{today}"
        subject, heading = f"run {digest(said['task'], outcome)}", f"Task: {title}"
        task_type = task_types[0] if isinstance(draft.fields["task_type"], str) else task_types
        text = render("run.md.j2", **said, title=title, task_type=task_type, roster=roster, today=today)
        changes = [Create(f"{records.FOLDER}/{name}.md", text, if_taken="number")]
        if waiting := [other.name for other in store.records if not other.outcome]:
            notes.append(f"This is a new record; {waiting[0]} is still waiting for its outcome.")
    for file in dict.fromkeys(member.file for member in roster):
        if file in store.broken:
            notes.append(f"{file}.md is left alone, because {store.broken[file]}.")
        else:
            member = next(member for member in roster if member.file == file)
            changes += _note_changes(store, member, name, record, outcome == "worked")
    question, card = f"Record this run as {outcome}?", _card(heading, said, roster)
    return Proposal("run", question, f"{name} ({outcome})", changes, subject, draft.evidence(), notes=notes, card=card)


def _what_is_said(draft: Draft, is_new: bool) -> dict[str, str]:
    said = {
        "task": draft.text("task", 4000, is_new),
        "outcome": draft.choice("outcome", records.OUTCOMES),
        "effort": draft.choice("effort", ("low", "medium", "high"), ""),
        "pattern": draft.line("pattern", required=False),
        "controller": draft.choice("controller", ("code-controlled", "llm-controlled"), ""),
    }
    for name in LESSONS:  # each must be there, but may be empty: a run may have had nothing go wrong
        if name not in draft.fields:
            raise Problem(f'{name}: missing; ask the user rather than invent it, or give "" if there was nothing')
        if isinstance(draft.fields[name], list):
            text = "; ".join(draft.lines(name))
        else:
            text = draft.line(name, 2000, required=False)
        draft.cleaned.setdefault(name, "")
        said[name] = text or records.NOTHING_NOTED
    return said | {name: draft.line(name, 1000, required=False) for name in DETAILS}


def _card(heading: str, said: dict[str, str], roster: list[Member]) -> list[str]:
    """The dialog's summary of the run, which is what a later plan will go by."""
    lines = [heading]
    if agents := dict.fromkeys(f"{member.name} ({member.model or UNKNOWN})" for member in roster):
        lines.append(f"Agents: {', '.join(agents)}")
    lines += [f"{label.title}: {said[name]}" for name, label in LESSONS.items()]
    if costs := [f"{DETAILS[name].title}: {said[name]}" for name in ("shipped", "wall_clock", "tokens") if said[name]]:
        lines.append("; ".join(costs))
    if said["termination"]:
        lines.append(f"Circuit breaker: {said['termination']}")
    return [one_line(line, _CARD_WIDTH) for line in lines]


def _completion(record: PastRun, said: dict[str, str]) -> list[Change]:
    """The first change holds even if it alters nothing: counts were worked out from it."""
    line = _property_line(record, "loop_outcome")
    if not line:
        raise Problem(f"record: {record.name} has no loop_outcome; add `loop_outcome: TODO` to it by hand")
    judged = re.sub(r":.*?(?=\s+#|\Z)", f": {said['outcome']}", line, count=1, flags=re.DOTALL)
    changes: list[Change] = [Replace(record.label, line, judged, "\n")]
    text, completion = changes[0].apply(record.text) or "", Completion(said, is_a_revision=bool(record.outcome))
    for step in (completion.with_title, completion.with_topology, completion.with_outcome, completion.with_lessons):
        old, text = text, step(text)
        if text != old:
            changes.append(rewrite(record.label, old, text))
    return changes


def _property_line(note: Note, name: str) -> str:
    """A front matter property with the lines that continue it, or nothing if it is absent."""
    span = property_span(note.text, name)
    return note.text[note.text.rfind("\n", 0, span[0]) + 1 : span[1]] if span else ""


def _roster(draft: Draft, store: RunStore, record: PastRun | None) -> list[Member]:
    """The agents that the draft lists, and then any others that the record names."""
    roster = []
    draft.cleaned["roster"] = []
    for number, item in enumerate(draft.items("roster", required=not record), 1):
        try:
            if not isinstance(item, dict):
                raise Problem("must be an object with agent, role, model and tools")
            part = Draft(draft.project, item)
            name, role, model = part.line("agent", 200), part.line("role"), part.line("model", 100)
            tools, remarks = part.lines("tools"), {field: part.line(field, required=False) for field in _REMARKS}
            part.refuse_unread_fields()
            roster.append(Member(name, role, model, tools, _file_of(store, slug(name)), remarks))
        except Problem as error:
            raise Problem(f"roster: item {number}: {error}") from error
        draft.cleaned["roster"].append(part.cleaned)
    for agent in record.roster if record else []:
        file = _file_of(store, agent.name)
        if all(member.file != file for member in roster):
            name, role, model = map(draft.masked, (agent.name.removeprefix(AGENT), agent.role, agent.model))
            roster.append(Member(name, role or UNKNOWN, model, list(map(draft.masked, agent.tools)), file, {}))
    return roster


def _file_of(store: RunStore, name: str) -> str:
    """The agent's note keeps the name that it has, even if it cannot be read."""
    key = agent_key(name)
    if not key:
        raise Problem("agent: needs letters or digits")
    if key in store.agents:
        return store.agents[key].name
    return next((file for file in store.broken if slug(file) == AGENT + key), AGENT + key)


def _note_changes(store: RunStore, member: Member, run_name: str, record: PastRun | None, worked: bool) -> list[Change]:
    changes: list[Change] = []
    note = store.agents.get(agent_key(member.file))
    if not note:
        note = Note(member.file, render("agent.md.j2", member=member, worked=worked), {})
        changes.append(Create(note.label, note.text, if_taken="keep"))
    elif worked and not note.successes:  # until now, nothing had proven its model and tools
        proven: dict[str, str | list[str]] = {"agent_model": member.model, "agent_tools": member.tools}
        for name, value in proven.items():
            line = _property_line(note, name)
            if line and value and value not in (note.word(name), note.words(name)):
                changes.append(Replace(note.label, line, f"{line.partition(':')[0]}: {yaml_value(value)}", "\n"))
    if not record or run_name not in [link.removesuffix(".md") for link in note.words("used_in")]:
        changes.append(AddToList(note.label, "used_in", f"[[{run_name}]]", "success_count" if worked else ""))
    elif step := worked - (record.outcome == "worked"):  # a run counts once, so only a new outcome moves the count
        changes.append(AddToNumber(note.label, "success_count", step))
    for field, text in member.remarks.items():
        if not text or f"- {text} (" in one_line(note.text):
            continue
        word, own_title = _REMARKS[field]
        line = f"- {text} ([[{run_name}]])"
        if titles := [title for title in section_titles(note.text) if word in title.lower()]:
            changes.append(AddRule(note.label, line, titles[0]))
        else:
            changes.append(Append(note.label, f"\n## {own_title}\n{line}\n"))
    return changes


def graduate(draft: Draft) -> Proposal:
    store = RunStore(draft.project)
    record = store.find(draft.exact("record"))
    if record.outcome != "worked":
        state = record.outcome or "not judged yet"
        raise Problem(f"record: {record.name} is {state}; only a run that worked graduates")
    scope = draft.choice("scope", ("personal", "project"), "personal")
    others = [run for run in store.records if run is not record]
    alike = [record, *(run for run in others if set(run.task_types) & set(record.task_types))]
    worked, proven = [run for run in alike if run.outcome == "worked"], proven_in(alike)
    topology, lessons = [], []
    for run in worked:
        facts = {"Pattern": run.pattern, "Flow": run.flow, "Termination": run.details["termination"]}
        topology += [f"- {label}: {value}" for label, value in facts.items() if value]
        lessons += [f"- {lesson}" for lesson in run.lessons]
    notes, origin = [], "the runs"
    if len(worked) == 1:
        notes, origin = ["This kind of run has worked only once so far."], "the run"
    name, skill = new_skill(
        draft,
        scope,
        origin=f"{origin} {', '.join(run.name for run in worked)}",
        roster=draft.masked(render("skill_roster.md.j2", setups=proven.values()).strip()),
        lessons=draft.masked("\n".join(dict.fromkeys(lessons))),
        topology=draft.masked("\n".join(dict.fromkeys(topology))),
    )
    folder = CONFIG if scope == "personal" else ".claude/"
    agents = []
    for setup in _chosen(draft, proven):
        label = f"{folder}agents/{setup.key}.md"
        if os.path.lexists(draft.project.path(label)):
            notes.append(f"{draft.project.display(label)} exists already, and is left alone.")
        else:
            agents.append(Create(label, draft.masked(_agent_file(setup, store.note_on(setup.key)))))
    card = [f"Skill: {draft.project.display(skill.path)}", f"When: {draft.cleaned['description']}"]
    if paths := [draft.project.display(agent.path) for agent in agents]:
        card.append(f'Agents, unless you answer "without the agents": {", ".join(paths)}')
    card += draft.cleaned["body"].splitlines()
    title = f"Turn {counted(len(worked), 'run')} that worked into a skill?"
    summary = f"{record.name} became the skill {name}"
    return Proposal("graduate", title, summary, [skill, *agents], f"graduate {name}", notes=notes, card=card)


def _chosen(draft: Draft, proven: dict[str, Setup]) -> list[Setup]:
    """Those that the draft lists, or else all that the client does not have itself."""
    wanted = on_offer = [key for key in proven if key not in _BUILT_IN]
    if "agents" in draft.fields:
        wanted = draft.cleaned["agents"] = list(map(agent_key, draft.lines("agents")))
    if unknown := [key for key in wanted if key not in on_offer]:
        raise Problem(f"agents: {unknown[0]} is not on offer; choose from: {', '.join(on_offer) or 'none'}")
    return [proven[key] for key in dict.fromkeys(wanted)]


def _agent_file(setup: Setup, note: Note) -> str:
    written = setup.agent.tools
    tools = [tool for tool in written if re.fullmatch(r"(?:[A-Z][A-Za-z]+|mcp__[\w-]+)(?:\(.*\))?", tool)]
    if any(tool.lower() in ("all", "all tools", "*") for tool in written):
        tools = []  # which the client takes for every tool
    elif written and not tools:
        tools = ["Read", "Grep", "Glob"]  # words such as "read-only" must not grant everything
    return render(
        "subagent.md.j2",
        name=setup.key,
        role=setup.agent.role or note.word("agent_role") or setup.key,
        model=next(iter(re.findall(r"claude-[\w.-]+|opus|sonnet|haiku", setup.model)), ""),
        tools=tools,
        did_well=_without_links(note.remarks("When it did well")),
        struggled=_without_links(note.remarks("When it struggled")),
    )


def _without_links(lines: list[str]) -> list[str]:
    """Drops [[links]], which lead nowhere outside the folder of records."""
    return [re.sub(r" ?\(?\[\[.*?\]\]\)?", "", line) for line in lines]
