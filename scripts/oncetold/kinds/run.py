"""The record of a multi-agent run, with its agents' notes."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest, slug
from oncetold.base.textfile import one_line
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.properties import property_span
from oncetold.gate.changes.text import Create, Replace, rewrite
from oncetold.gate.proposal import Proposal
from oncetold.kinds.agents import Member, note_changes, roster_of, with_recorded_members
from oncetold.kinds.draft import Draft
from oncetold.kinds.evidence import evidence_of
from oncetold.kinds.graduation import graduate as graduate
from oncetold.parsers import records
from oncetold.rendering.templates import render
from oncetold.stores import runs

_COSTS = ("shipped", "wall_clock", "tokens")
_CARD_WIDTH = 180  # two rows of the dialog


def run(draft: Draft) -> Proposal:
    store = runs.RunStore(draft.project)
    record = store.find(draft.keep("record", draft.unmasked("record"))) if draft.has("record") else None
    values, roster = _values(draft, is_new=record is None), roster_of(draft, store, required=record is None)
    notes = []
    if record:
        name, changes = record.name, _completion(record, {**values, "revising": bool(record.outcome)})
        roster = with_recorded_members(draft, store, roster, record)
        notes += _already_recorded(record, values)
    else:
        name = f"{runs.RECORD}{slug(values['title'], 50) or 'run'}-{clock.today()}"
        text = render("run.md.j2", **values, roster=roster, today=clock.today(), unknown=records.UNKNOWN)
        changes = [Create(runs.label_of(name), text, if_taken="number")]
        if waiting := [other.name for other in store.records if not other.outcome]:
            notes.append(f"This is a new record; {waiting[0]} is still waiting for its outcome.")
    agent_changes, skipped = note_changes(store, roster, name, record, values["outcome"] == "worked")
    subject = f"run {name}" if record else f"run {digest(values['task'], values['outcome'])}"
    title, summary = f"Record this run as {values['outcome']}?", f"{name} ({values['outcome']})"
    evidence, card = evidence_of(draft)[0], _card(values, roster, record)
    return Proposal("run", title, summary, changes + agent_changes, subject, evidence, notes=notes + skipped, card=card)


def _card(values: Row, roster: list[Member], record: runs.Note | None) -> list[str]:
    """What a later plan will go by."""
    agents = [f"{member.name} ({member.model or records.UNKNOWN})" for member in roster]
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


def _already_recorded(record: runs.Note, values: Row) -> list[str]:
    return [
        f"{records.DETAIL_LABELS[name]} stays as recorded: {one_line(recorded, 80)}"
        for name, recorded in records.details(record.text).items()
        if values[name] and values[name] != recorded
    ]


def _completion(record: runs.Note, values: Row) -> list[Change]:
    """The first change holds even if it alters nothing: counts were worked out from it."""
    span = property_span(record.text, "loop_outcome")
    if not span:
        raise Problem(f"record: {record.name} has no loop_outcome; add `loop_outcome: TODO` to it by hand")
    line = record.text[record.text.rfind("\n", 0, span[0]) + 1 : span[1]]
    changes: list[Change] = [Replace(record.label, line, records.with_outcome_property(line, values["outcome"]), "\n")]
    text = changes[0].apply(record.text) or ""
    for step in (records.with_title_outcome, records.with_topology, records.with_outcome_section, records.with_lessons):
        if (new := step(text, values)) != text:
            changes.append(rewrite(record.label, text, new))
            text = new
    return changes
