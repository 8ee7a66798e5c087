"""Past runs and proven agents for a kind of task, to read before planning another."""

from __future__ import annotations

from oncetold.base.textfile import one_line
from oncetold.parsers.records import section_text
from oncetold.parsers.words import terms
from oncetold.stores.runs import Note, RunStore

_LISTED = 5
_GROUPS = {
    "worked": "Runs that worked:",
    "partial": "Runs that partly worked:",
    "failed": "Warnings, from runs that failed:",
}


def runs_for(store: RunStore, text: str) -> list[str]:
    wanted = set(terms(text))
    fit = {record.name: _fit(record, wanted) for record in store.records}
    matching = sorted((r for r in store.records if fit[r.name] or not text), key=lambda record: -fit[record.name])
    lines = []
    for outcome, heading in _GROUPS.items():
        lines += _listed(heading, [_run_line(record) for record in matching if record.outcome == outcome])
    proven = {key for record in matching if record.outcome == "worked" for key in record.agents}
    notes = [note for key, note in store.agents.items() if (key in proven or not text) and _successes(note)]
    lines += _listed("Proven agents:", [_agent_line(note) for note in sorted(notes, key=_successes, reverse=True)])
    lines = lines or ["No judged run of this kind yet."]
    unjudged = [_headline(record) for record in store.records if not record.outcome]
    lines += _listed("Waiting for an outcome:", unjudged)
    return lines + _listed("Skipped:", [f"- {name}.md: {why}" for name, why in store.broken.items()])


def _fit(record: Note, wanted: set[str]) -> int:
    """The task's type and tags count for more than its wording, of which one word is not enough."""
    tags = [tag for tag in record.words("tags") if tag not in ("loop-record", "plan-with-loops")]
    by_type = len(wanted & set(terms(" ".join([*record.words("loop_task_type"), *tags]))))
    by_task = len(wanted & set(terms(_task(record))))
    return 3 * by_type + (by_task if by_task >= min(2, len(wanted)) else 0)


def _listed(heading: str, lines: list[str]) -> list[str]:
    more = [f"  and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
    return [heading, *lines[:_LISTED], *more] if lines else []


def _task(record: Note) -> str:
    return one_line(section_text(record.text, "task"), 160)


def _headline(record: Note) -> str:
    facts = {"type": record.words("loop_task_type"), "pattern": record.words("loop_pattern"), "agents": record.agents}
    known = "; ".join(f"{name}: {', '.join(words)}" for name, words in facts.items() if words)
    return f"- {record.name}: {_task(record)} ({known})"


def _run_line(record: Note) -> str:
    return "\n".join([_headline(record), *_remarks(record, "lessons")[:6]])


def _remarks(note: Note, section: str) -> list[str]:
    lines = section_text(note.text, section).replace("**", "").splitlines()
    return [f"  {one_line(line.lstrip('-* '), 300)}" for line in lines if line.strip()]


def _successes(note: Note) -> int:
    count = note.word("success_count")
    return int(count) if count.isdecimal() and len(count) < 10 else 0


def _agent_line(note: Note) -> str:
    kit = ", ".join([note.word("agent_model"), *note.words("agent_tools")])
    struggled = [f"  Struggled: {line.strip()}" for line in _remarks(note, "when it struggled")[-1:]]
    return "\n".join([f"- {note.name} ({kit}): {note.word('agent_role')}; worked in {_successes(note)}", *struggled])
