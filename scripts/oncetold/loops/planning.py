"""What the agent reads before it plans a multi-agent run: the runs of that kind, and the agents that they proved."""

from __future__ import annotations

from collections import Counter

from oncetold.core.text import one_line
from oncetold.core.words import terms
from oncetold.loops.records import UNKNOWN, section_text
from oncetold.loops.runs import (
    AGENT,
    Note,
    PastRun,
    RunStore,
    Setup,
    agent_key,
    by_outcome,
    proven_in,
    remarks,
    run_of,
    setups_in,
)

_LISTED = 5
_AGENTS_LISTED = 12
_TYPES_LISTED = 40
_WIDTH = 300
_GROUPS = {
    "worked": "Runs that worked:",
    "partial": "Runs that partly worked:",
    "failed": "Warnings, from runs that failed:",
}


def runs_for(store: RunStore, text: str) -> list[str]:
    matching = _matching(store, text)
    every_run = {record.name: run_of(record) for record in store.records}
    runs = [every_run[record.name] for record in matching]
    lines = [
        f"The skill {skill} was made from these runs: use it, rather than planning afresh."
        for skill in store.skills_made_from(matching)
    ]
    groups = by_outcome(runs)
    for outcome, heading in _GROUPS.items():
        lines += _listed(heading, [_run_lines(run) for run in groups[outcome]])
    lines += _agents(store, runs, setups_in(list(every_run.values())), with_unrecorded=not text)
    if any(run.outcome for run in runs):
        lines.append("`oncetold show NAME` opens a record or an agent's note.")
    else:
        lines += ["No judged run of this kind yet.", *_task_types(store)]
    unjudged = [_headline(run) for run in every_run.values() if not run.outcome]
    lines += _listed("Waiting for an outcome:", unjudged)
    return lines + _listed("Skipped:", [f"- {name}.md: {why}" for name, why in store.broken.items()])


def _matching(store: RunStore, text: str) -> list[Note]:
    if not text:
        return store.records
    wanted = set(terms(text))
    fit = {record.name: _fit(record, wanted) for record in store.records}
    return sorted((record for record in store.records if fit[record.name]), key=lambda record: -fit[record.name])


def _fit(record: Note, wanted: set[str]) -> int:
    """The task's type and tags count for more than its wording, of which one word is not enough."""
    tags = [tag for tag in record.words("tags") if tag not in ("loop-record", "plan-with-loops")]
    by_type = len(wanted & set(terms(" ".join([*record.words("loop_task_type"), *tags]))))
    by_task = len(wanted & set(terms(one_line(section_text(record.text, "task"), 160))))
    return 3 * by_type + (by_task if by_task >= min(2, len(wanted)) else 0)


def _listed(heading: str, lines: list[str], limit: int = _LISTED) -> list[str]:
    more = [f"  and {len(lines) - limit} more"] if len(lines) > limit else []
    return [heading, *lines[:limit], *more] if lines else []


def _task_types(store: RunStore) -> list[str]:
    counts = Counter(name for record in store.records for name in record.task_types)
    types = ", ".join(f"{name} ({count})" for name, count in counts.most_common(_TYPES_LISTED))
    return [f"Task types on record: {types}"] if types else []


def _headline(run: PastRun) -> str:
    agents = [agent_key(seat.name) + (f" ({seat.model})" if seat.model else "") for seat in run.seats]
    facts = {"type": ", ".join(run.task_types), "pattern": run.pattern, "agents": ", ".join(dict.fromkeys(agents))}
    task = f": {one_line(run.task, 160)}" if run.task else ""
    return f"- {run.name}{task} ({_labelled(facts) or UNKNOWN})"


def _run_lines(run: PastRun) -> str:
    lines = [
        _labelled({"Circuit breaker": run.termination}) or _labelled({"Flow": run.flow}),
        _labelled({"Time": run.wall_clock, "Tokens": run.tokens, "Shipped": run.shipped}),
        _labelled({"Outcome": run.outcome_words}),
        *run.lessons[:6],
    ]
    return "\n".join([_headline(run), *(f"  {one_line(line, _WIDTH)}" for line in lines if line)])


def _labelled(facts: dict[str, str]) -> str:
    return "; ".join(f"{label}: {value}" for label, value in facts.items() if value)


def _agents(store: RunStore, runs: list[PastRun], everywhere: list[Setup], with_unrecorded: bool) -> list[str]:
    """An agent is proven by runs of this kind. Its scores are over all runs."""
    best = {setup.agent: setup for setup in proven_in(runs)}
    unproven = {setup.agent: setup for setup in reversed(setups_in(runs)) if setup.agent not in best}
    proven = [_agent_lines(store, setup, everywhere) for setup in best.values()]
    if with_unrecorded:
        proven += [_carried_over(note) for key, note in store.agents.items() if key not in best and _successes(note)]
    others = [_agent_lines(store, setup, everywhere) for setup in unproven.values()]
    return [
        *_listed("Proven agents:", proven, _AGENTS_LISTED),
        *_listed("Agents with no win at this kind of task:", others),
    ]


def _agent_lines(store: RunStore, named: Setup, everywhere: list[Setup]) -> str:
    note = store.agents.get(named.agent) or Note(AGENT + named.agent, "", {})
    setups = [setup for setup in everywhere if setup.agent == named.agent]
    kit = [named.model or note.word("agent_model"), *(named.seat.tools or note.words("agent_tools"))]
    scores = ", ".join(f"{setup.wins} of {setup.uses} {_on(setup)}" for setup in setups)
    if _successes(note) > sum(setup.wins for setup in setups):
        scores += f"; its note counts {_successes(note)} in all"
    role = named.seat.role or note.word("agent_role")
    lines = [f"- {note.name} ({', '.join(filter(None, kit)) or UNKNOWN}): {role}; worked in {scores}"]
    struggles = remarks(note, "when it struggled")
    praise = "\n".join(remarks(note, "when it did well"))
    for setup in setups:
        for run in setup.lost[:1]:
            link = f" ([[{run.name}]])"
            told = [remark for remark in struggles if remark.endswith(link)]
            if link in praise and not told:  # the run fell short for another reason
                continue
            struggles = [remark for remark in struggles if remark not in told]
            how = "".join(f": {remark.removesuffix(link)}" for remark in told[-1:])
            lines.append(f"  Struggled {_on(setup)} in {run.name} ({run.outcome}){one_line(how, _WIDTH)}")
    return "\n".join([*lines, *(f"  Struggled: {one_line(remark, _WIDTH)}" for remark in struggles[-1:])])


def _on(setup: Setup) -> str:
    return f"as {setup.model}" if setup.model else f"with the model {UNKNOWN}"


def _successes(note: Note) -> int:
    count = note.word("success_count")
    return int(count) if count.isdecimal() and len(count) < 10 else 0


def _carried_over(note: Note) -> str:
    """An agent whose wins are in its note alone."""
    kit = ", ".join([note.word("agent_model"), *note.words("agent_tools")])
    return f"- {note.name} ({kit}): {note.word('agent_role')}; worked in {_successes(note)}"
