"""How a loop has done: each run with its verdicts, and the share of sound calls."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from oncetold.core.dates import monday_of
from oncetold.core.jsondata import Row
from oncetold.core.text import one_line
from oncetold.lessons.library import Lesson, Library
from oncetold.loops.store import LocalRuns, Loop
from oncetold.loops.verdicts import PARTLY, SOUND, Verdict, VerdictLog, days_apart


@dataclass
class LoopRun:
    at: str
    claim: str  # empty if it noted none and nobody judged it
    was_read: bool = False  # known only on the machine that ran it
    owners: Verdict | None = None  # the owner's last word, which scores the run
    others: list[Verdict] = field(default_factory=list)  # each other person's last word
    verdicts: list[Verdict] = field(default_factory=list)  # all of them, oldest first
    corrections: list[str] = field(default_factory=list)  # approved after this run


def runs_of(loop: Loop, log: VerdictLog | None = None, lessons: list[Lesson] | None = None) -> list[LoopRun]:
    """Oldest first: every run that was judged, or that this machine saw.

    `lessons` are those that may be named as a run's corrections; by default, all that are in force.
    """
    if lessons is None:
        lessons = Library(loop.project).in_force
    local = LocalRuns(loop).all()
    seen = {run.id: LoopRun(run.at, run.claim, run.was_read) for run in local}
    runs = list(seen.values())
    for call in (log or VerdictLog(loop)).calls:
        first = call.verdicts[0]
        run = seen.get(call.run)
        if run is None:
            run = LoopRun(first.timestamp, "")
            runs.append(run)
        run.claim = run.claim or first.assertion or loop.fact("claim")
        run.owners, run.others, run.verdicts = call.owners, call.others, call.verdicts
    runs = _without_second_looks(sorted(runs, key=lambda run: run.at), loop.days)
    _add_corrections(loop, runs, lessons)
    return runs


def _without_second_looks(runs: list[LoopRun], cadence: float) -> list[LoopRun]:
    """A reading with no claim and no verdict, close to another run, was part of that run."""
    kept: list[LoopRun] = []
    for run in runs:
        is_close = bool(kept) and days_apart(kept[-1].at, run.at) < cadence / 2
        if is_close and not kept[-1].claim:
            run.was_read |= kept.pop().was_read
        elif is_close and not run.claim:
            continue
        kept.append(run)
    return kept


def _add_corrections(loop: Loop, runs: list[LoopRun], lessons: list[Lesson]) -> None:
    """Each goes to the last run whose verdicts it cites or, citing none, to the last run up to its day."""
    approved = [(correction.day, correction.words, correction.written) for correction in loop.corrections()]
    for lesson in lessons:
        if loop.name in lesson.domains:
            approved.append((lesson.entry.date("Logged"), lesson.summary, lesson.entry.text))
    for day, words, source in approved:
        cited = [run for run in runs if any(verdict.id in source for verdict in run.verdicts)]
        earlier = [run for run in runs if run.at[:10] <= day]
        for run in (cited or earlier)[-1:]:
            run.corrections.append(one_line(words))


def stats_row(loop: Loop, month: str = "") -> Row:
    """`verdicts` counts one for each call that the owner judged. With `month` (YYYY-MM), only its runs."""
    log = VerdictLog(loop)
    runs = [run for run in runs_of(loop, log, lessons=[]) if run.at.startswith(month)]
    scores = [(monday_of(run.at), run.owners.verdict) for run in runs if run.owners]
    weeks = defaultdict(list)
    for week, verdict in scores:
        weeks[week].append(verdict)
    counts = _counts([verdict for _, verdict in scores])
    return {
        "process": loop.name,
        **counts,
        "share": round(counts["sound"] / len(scores), 2) if scores else None,
        "by_week": [{"week": week, **_counts(weeks[week])} for week in sorted(weeks) if week],
        "others": sum(len(run.others) for run in runs),
        "conflicts": len(log.conflicts()),
        "runs": len(runs),
        "status": loop.status,
    }


def _counts(verdicts: list[str]) -> dict[str, int]:
    return {"verdicts": len(verdicts), "sound": verdicts.count(SOUND), "partly": verdicts.count(PARTLY)}
