"""A run's roster, and what the run adds to the note on each of its agents."""

from __future__ import annotations

from dataclasses import dataclass

from oncetold.base.errors import Problem
from oncetold.base.ids import slug
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.properties import AddToList, AddToNumber, property_span
from oncetold.gate.changes.text import AddRule, Append, Create, Replace
from oncetold.kinds.draft import Draft
from oncetold.parsers.records import UNKNOWN
from oncetold.parsers.rules import section_titles
from oncetold.rendering.templates import render, yaml_value
from oncetold.stores import runs

# Draft field: a word by which to know its section, and the title to give it where a note has none.
_REMARKS = {
    "did_well": ("well", "When it did well"),
    "struggled": ("struggl", "When it struggled"),
    "why": ("why", "Why this model and these tools"),
}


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


def roster_of(draft: Draft, store: runs.RunStore, required: bool) -> list[Member]:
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


def _member(part: Draft, store: runs.RunStore) -> Member:
    name, role, model, tools = part.line("agent", 200), part.line("role"), part.line("model", 100), part.lines("tools")
    remarks = {field: text for field in _REMARKS if (text := part.line(field, required=False))}
    part.refuse_unread_fields()
    key = slug(name).removeprefix(runs.AGENT)
    if not key:
        raise Problem("agent: needs letters or digits")
    return Member(name, role, model, tools, remarks, _file_of(store, key))


def _file_of(store: runs.RunStore, key: str) -> str:
    if key in store.agents:
        return store.agents[key].name
    broken = [file for file in store.broken if slug(file) == runs.AGENT + key]
    return broken[0] if broken else runs.AGENT + key


def with_recorded_members(draft: Draft, store: runs.RunStore, roster: list[Member], record: runs.Note) -> list[Member]:
    """The draft's roster, and then whoever else the record names."""
    members = list(roster)
    for seat in record.seats:
        name = draft.masked(seat.name.removeprefix(runs.AGENT))
        file = _file_of(store, runs.agent_key(seat.name))
        if all(member.file != file for member in members):
            role, model = draft.masked(seat.role) or UNKNOWN, draft.masked(seat.model)
            members.append(Member(name, role, model, [draft.masked(tool) for tool in seat.tools], {}, file))
    return members


def note_changes(
    store: runs.RunStore, roster: list[Member], name: str, record: runs.Note | None, worked: bool
) -> tuple[list[Change], list[str]]:
    """The changes, and a line for each note that has to be left alone."""
    members = {slug(member.file.removeprefix(runs.AGENT)): member for member in reversed(roster)}
    changes: list[Change] = []
    skipped = []
    for key in dict.fromkeys([*reversed(members), *(record.agents if record else ())]):
        member, note = members.get(key), store.agents.get(key)
        if member and member.file in store.broken:
            skipped.append(f"{member.file}.md is left alone, because {store.broken[member.file]}.")
            continue
        if member and not note:
            note = runs.Note(member.file, render("agent.md.j2", member=member, worked=worked), {})
            changes.append(Create(note.label, note.text, if_taken="keep"))
        elif member and note and worked and note.word("success_count") in ("", "0"):
            changes += _first_winning_setup(note, member)
        if note:
            changes += [*_counted(note, name, record, worked), *(_remarks(note, member, name) if member else ())]
    return changes, skipped


def _first_winning_setup(note: runs.Note, member: Member) -> list[Change]:
    """Until an agent has won, its note holds a model and tools that nothing has proven."""
    changes: list[Change] = []
    setup: dict[str, str | list[str]] = {"agent_model": member.model, "agent_tools": member.tools}
    for name, value in setup.items():
        span = property_span(note.text, name)
        if span and value and value not in (note.word(name), note.words(name)):
            key = note.text[note.text.rfind("\n", 0, span[0]) + 1 : span[0]]
            changes.append(Replace(note.label, key + note.text[span[0] : span[1]], f"{key} {yaml_value(value)}", "\n"))
    return changes


def _counted(note: runs.Note, name: str, record: runs.Note | None, worked: bool) -> list[Change]:
    """A record counts once, so saving it again moves the count only if its outcome has changed."""
    if not (record and name in [link.removesuffix(".md") for link in note.words("used_in")]):
        return [AddToList(note.label, "used_in", f"[[{name}]]", "success_count" if worked else "")]
    step = worked - (record.outcome == "worked")
    return [AddToNumber(note.label, "success_count", step)] if step else []


def _remarks(note: runs.Note, member: Member, name: str) -> list[Change]:
    changes: list[Change] = []
    for field, text in member.remarks.items():
        (word, own_title), line = _REMARKS[field], f"- {text} ([[{name}]])"
        title = next((title for title in section_titles(note.text) if word in title.lower()), None)
        if f"- {text} (" not in note.text:
            changes.append(
                AddRule(note.label, line, title) if title else Append(note.label, f"\n## {own_title}\n{line}\n")
            )
    return changes
