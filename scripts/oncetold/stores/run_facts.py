"""What the records add up to: each run's facts, and how each agent has fared on each model."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from oncetold.base.textfile import one_line
from oncetold.parsers import records
from oncetold.parsers.roster import Seat
from oncetold.stores.runs import OUTCOMES, Note, agent_key


@dataclass
class PastRun:
    """Whatever the record leaves out is empty. Time and tokens are in its own words, such as "~410k"."""

    name: str
    date: str
    task: str
    task_types: list[str]
    outcome: str
    pattern: str
    seats: list[Seat]
    flow: str
    termination: str
    shipped: str
    wall_clock: str
    tokens: str
    outcome_words: str  # the rest of its Outcome section
    lessons: list[str]


@dataclass
class Setup:
    """One agent on one model. A run counts once, however many copies of the agent it had."""

    agent: str
    model: str
    seat: Seat  # from the newest run that worked, else from the newest
    won: list[PastRun] = field(default_factory=list)
    lost: list[PastRun] = field(default_factory=list)  # partial or failed

    @property
    def wins(self) -> int:
        return len(self.won)

    @property
    def uses(self) -> int:
        return len(self.won) + len(self.lost)


def run_of(record: Note) -> PastRun:
    details = records.details(record.text)
    return PastRun(
        name=record.name,
        date=record.word("date"),
        task=one_line(records.section_text(record.text, "task")),
        task_types=record.task_types,
        outcome=record.outcome,
        pattern=", ".join(record.words("loop_pattern")),
        seats=record.seats,
        flow=details.get("flow", "") or records.free_words(record.text, "topology"),
        termination=details.get("termination", ""),
        shipped=details.get("shipped", ""),
        wall_clock=details.get("wall_clock", ""),
        tokens=details.get("tokens", ""),
        outcome_words=records.free_words(record.text, "outcome"),
        lessons=[line for line in remarks(record, "lessons") if not line.endswith(records.NOTHING_NOTED)],
    )


def by_outcome(runs: list[PastRun]) -> dict[str, list[PastRun]]:
    """Runs that nobody has judged yet are under ""."""
    return {outcome: [run for run in runs if run.outcome == outcome] for outcome in (*OUTCOMES, "")}


def setups_in(runs: list[PastRun]) -> list[Setup]:
    """Over the judged runs, the most proven first."""
    found: dict[tuple[str, str], Setup] = {}
    for run in runs:
        if not run.outcome:
            continue
        for (agent, model), seat in {(agent_key(seat.name), _model_of(seat)): seat for seat in run.seats}.items():
            setup = found.setdefault((agent, model), Setup(agent, model, seat))
            if run.outcome != "worked":
                setup.lost.append(run)
                continue
            if not setup.won:
                setup.seat = seat
            setup.won.append(run)
    return sorted(found.values(), key=_rank, reverse=True)


def proven_in(runs: list[PastRun]) -> list[Setup]:
    """The best setup of each agent that has won."""
    best: dict[str, Setup] = {}
    for setup in setups_in(runs):
        if setup.wins:
            best.setdefault(setup.agent, setup)
    return list(best.values())


def remarks(note: Note, section: str) -> list[str]:
    """A section's lines as plain text. A subheading becomes the label of the lines under it."""
    found, label = [], ""
    for line in records.section_text(note.text, section).replace("**", "").splitlines():
        words = one_line(re.sub(r"^\s*[-*+] ", "", line))
        if words.startswith("#"):
            label = words.lstrip("# ") + ": "
        elif words:
            found.append(label + words)
    return found


def _model_of(seat: Seat) -> str:
    return seat.model.casefold()


def _rank(setup: Setup) -> tuple[float, bool]:
    """One win and one loss are added, so that 1 of 1 does not beat 9 of 10."""
    return (setup.wins + 1) / (setup.uses + 2), bool(setup.model)
