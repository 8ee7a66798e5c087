"""What the agent is told of a loop: before a run, after a verdict, and by `show`."""

from __future__ import annotations

import json
import shlex

from oncetold.core import dates
from oncetold.core.text import counted, one_line
from oncetold.lessons.indexing import line_of
from oncetold.lessons.library import Library
from oncetold.loops.store import ENDED, PAUSED, LocalRuns, Loop, gist
from oncetold.loops.verdicts import Verdict, VerdictLog, subject_of
from oncetold.proposals.staging import SKIP, Declined
from oncetold.proposals.templates import render

_FACTS_SHOWN = ("process", "claim", "cadence", "surface", "owner", "owner_names", "load_in")
_RECENT_DAYS = 14
_MAX_OFFERS = 3
_RUNS_SHOWN = 10
_VERDICTS_SHOWN = 15
_VERDICTS_CITED = 10


def corrections_for(loop: Loop) -> list[str]:
    """For `recall`. Only what the user approved is given as something to apply."""
    if loop.status == ENDED:
        return [f"The feedback loop of {loop.name} has ended. There is nothing to apply, and nothing to ask."]
    library, log = Library(loop.project), VerdictLog(loop)
    lines = loop.corrections_in_force()
    lines += [f"{line_of(lesson)} ({lesson.entry.date('Logged')})" for lesson in library.in_domain(loop.name)]
    if lines:
        lines.insert(0, f"Corrections for {loop.name}. Apply them, and say which one shaped the output, with its date:")
    else:
        lines.append(f"No corrections are in force for {loop.name}.")
    if loop.status == PAUSED:
        return [*lines, "", "The feedback loop is paused, so ask nobody for a verdict."]
    lines += ["", _steps(loop, log)]
    if waiting := _what_waits(log, library):
        lines += ["", *waiting]
    return lines


def _steps(loop: Loop, log: VerdictLog) -> str:
    claim, posted, recorded = "THE CLAIM IN THAT POST", "", {}
    if last := next((run for run in reversed(LocalRuns(loop).all()) if run.claim), None):
        claim, posted = last.claim, last.at[:10]
        for verdict in log.standing:  # a reply that was recorded twice would count as said twice
            is_on_that_run = verdict.timestamp >= last.at and verdict.run in ("", last.id)
            if is_on_that_run and gist(verdict.assertion) == gist(claim):
                recorded[one_line(verdict.source, 60)] = verdict.verdict
    return render(
        "loop_steps.md.j2",
        name=loop.name,
        facts=loop.facts,
        owners=loop.owner_names,
        last_claim=shlex.quote(claim),
        posted=posted,
        recorded=[f"{source} {verdict}" for source, verdict in recorded.items()][-_VERDICTS_CITED:],
    ).rstrip()


def _what_waits(log: VerdictLog, library: Library) -> list[str]:
    loop, groups, lines = log.loop, _undecided(log, library), []
    recently = dates.stamp(max(_RECENT_DAYS, 2 * loop.days))
    if flagged := sum(group[0].is_owners for group in groups):
        waiting = counted(flagged, "correction")
        lines.append(f"Flagged: {waiting} given twice but not approved. Afterwards, see `oncetold show {loop.name}`.")
    if disputed := {own.id for own, other in log.conflicts() if other.timestamp > recently}:
        lines.append(f"Others disagree with the owner on {counted(len(disputed), 'call')}; the owner's verdict stands.")
    suggestions = [group for group in groups if not group[0].is_owners and group[-1].timestamp > recently]
    return lines + _offers(loop, suggestions)


def loop_lines(loop: Loop) -> list[str]:
    """For `show`."""
    library, log, facts = Library(loop.project), VerdictLog(loop), loop.facts._asdict()
    lines = [f"{name}: {facts[name]}" for name in _FACTS_SHOWN if facts[name]]
    lines.append(f"status: {loop.status}")
    if loop.is_unwired():
        lines.append("Unwired: the load step is gone. Propose the loop again to put it back.")
    lines += ["Approved corrections:", *(loop.corrections_in_force() or ["none"]), "Latest runs:"]
    log.attach_corrections(library.in_force)
    for run in log.runs[-_RUNS_SHOWN:]:
        read = " (corrections read)" if run.was_read else ""
        lines.append(f"{run.at[:10]}{read}: {one_line(run.claim, 200) or 'no claim noted'}")
        for verdict in run.verdicts[-_VERDICTS_SHOWN:]:
            who = verdict.source if verdict.is_owners else f"{verdict.source}, not counted"
            lines.append(f"- {verdict.id} {verdict.timestamp[:10]} {verdict.verdict} ({one_line(who)})")
            if verdict.correction:
                lines[-1] += f": {one_line(verdict.correction, 200)}"
        lines += [f"- then approved: {correction}" for correction in run.corrections]
    lines += [_conflict_line(own, other) for own, other in log.conflicts()[-_VERDICTS_SHOWN:]]
    return [*lines, *log.damage, *loop.faults(), *_offers(loop, _undecided(log, library))]


def after_a_verdict(loop: Loop, verdict_id: str) -> list[str]:
    log = VerdictLog(loop)
    lines = [f"Recorded {verdict_id}.", *log.damage]
    verdict = next((verdict for verdict in log.standing if verdict.id == verdict_id), None)
    if not verdict:  # it has expired already
        return lines
    if not verdict.is_owners:
        lines += _not_counted(log, verdict.person)
    lines += [_conflict_line(own, other) for own, other in log.conflicts() if verdict in (own, other)]
    if groups := [group for group in _undecided(log, Library(loop.project)) if verdict in group]:
        lines += _offers(loop, groups)
    elif verdict.correction:
        lines += _whether_to_keep(log, verdict)
    return lines


def _not_counted(log: VerdictLog, person: str) -> list[str]:
    said = f"Not counted: it is kept as a colleague's view, since the owner is {log.loop.facts.owner}."
    if sum(gist(other.person) == gist(person) for other in log.standing) > 1:
        return [f"{said} If {person} is the owner, propose the `loop` with that name in `owner_names`."]
    how = _how_to_propose(kind="loop", process=log.loop.name, owner_names=["NAME"], quote="THE USER'S WORDS")
    return [f"{said} Only if {person} is the owner, add that name, and this will count:", how]


def _whether_to_keep(log: VerdictLog, verdict: Verdict) -> list[str]:
    """The same point is often made in other words, which only a reader can tell."""
    peers = [other for other in log.standing if other.is_owners == verdict.is_owners and other is not verdict]
    earlier = [other for other in peers if other.correction and other.id not in log.loop.corrections_text]
    if verdict.is_owners:
        when = "it plainly holds for the next run as well"
        if earlier:
            when += ", or if one of these makes the same point (add its id)"
        advice = f"It guides nothing until it is approved. Offer it as a `correction` now only if {when}:"
    elif earlier:
        advice = f"Work as before. If one of these makes the same point, {_ask_the_owner(log.loop)}"
    else:
        return []
    listed = [f'- {other.id}: "{one_line(other.correction, 200)}"' for other in earlier[-3:]]
    return [advice, *listed, _how_to_keep(log.loop, [verdict.id])]


def _undecided(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    declined = Declined(library.project)
    return [group for group in log.repeated(library.lessons) if not declined.sightings(SKIP, subject_of(group))]


def _offers(loop: Loop, groups: list[list[Verdict]]) -> list[str]:
    """What to do about the latest repeated corrections: the owner's, then other people's."""
    owners = [group for group in groups if group[0].is_owners]
    others = [group for group in groups if not group[0].is_owners]
    lines = []
    for group in owners[-_MAX_OFFERS:] + others[-_MAX_OFFERS:]:
        cited = group[-_VERDICTS_CITED:]
        ids = [verdict.id for verdict in cited]
        said = " / ".join(dict.fromkeys(f'"{one_line(verdict.correction, 300)}"' for verdict in group[-3:]))
        if group[0].is_owners:
            advice = "If it is one point, offer it as a `correction`, with `replaces` if it changes an approved one."
            lines.append(f"Flagged: {said} was given {len(group)} times ({', '.join(ids)}). {advice}")
        else:
            people = " and ".join(dict.fromkeys(one_line(verdict.person, 60) for verdict in cited))
            lines.append(f"Unapproved suggestion from {people}, given {len(group)} times: {said}")
            lines.append(f"Work as before. Unless that has been done, {_ask_the_owner(loop)}")
        lines.append(_how_to_keep(loop, ids))
    return lines


def _ask_the_owner(loop: Loop) -> str:
    return f"pass it on to {loop.facts.owner} with the output, as an unapproved suggestion. Only if they agree:"


def _how_to_keep(loop: Loop, ids: list[str]) -> str:
    words = "THE POINT, AS AN INSTRUCTION"
    return _how_to_propose(kind="correction", process=loop.name, correction=words, verdicts=ids)


def _how_to_propose(**draft: object) -> str:
    """For an agent that has not opened the skill."""
    command = f"oncetold propose --json <<'EOF'\n{json.dumps(draft, ensure_ascii=False)}\nEOF"
    then = "Then put the `ask` that it prints to the user, unchanged. Nothing is written unless they pick Save."
    return f"{command}\n{then}"


def _conflict_line(own: Verdict, other: Verdict) -> str:
    why = f" ({one_line(other.correction, 200)})" if other.correction else ""
    claim = one_line(own.assertion, 200)
    return f'Conflict on "{claim}": the owner says {own.verdict}, {one_line(other.source)} says {other.verdict}{why}.'
