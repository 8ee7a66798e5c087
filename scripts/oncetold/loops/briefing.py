"""What the agent is told of a loop: a run's corrections and steps, its past runs, and what to offer the user."""

from __future__ import annotations

import json
import shlex

from oncetold.core import dates
from oncetold.core.jsondata import Row
from oncetold.core.text import counted, one_line
from oncetold.lessons import indexing
from oncetold.lessons.library import Library
from oncetold.loops.store import ENDED, PAUSED, LocalRuns, Loop, gist
from oncetold.loops.verdicts import Run, Verdict, VerdictLog, runs_of, subject_of
from oncetold.proposals.proposal import SKIP
from oncetold.proposals.staging import Declined

_CHOICES = "VERDICT is sound, partly or off. Leave out --correction if they gave no reason, and never insist on one."
_RECENT_DAYS = 14
_MAX_OFFERS = 3
_RUNS_SHOWN = 10
_VERDICTS_SHOWN = 15


def corrections_for(loop: Loop) -> list[str]:
    """What the user approved, and then the loop's steps. Nothing else is given as something to apply."""
    if loop.status == ENDED:
        return [f"The feedback loop of {loop.name} has ended. There is nothing to apply, and nothing to ask."]
    library, log = Library(loop.project), VerdictLog(loop)
    lessons = library.in_domain(loop.name)
    dated = [f"{indexing.line_of(lesson)} ({lesson.entry.date('Logged')})" for lesson in lessons]
    approved = [*loop.corrections_in_force(), *dated]
    heading = f"Corrections for {loop.name}. Apply them, and say which one shaped the output, with its date:"
    lines = [heading, *approved] if approved else [f"No corrections are in force for {loop.name}."]
    if loop.status == PAUSED:
        return [*lines, "", "The feedback loop is paused, so ask nobody for a verdict."]
    return [*lines, "", *_steps(loop, log), *_what_waits(log, library)]


def _steps(loop: Loop, log: VerdictLog) -> list[str]:
    claim = loop.fact("claim")
    state = f'When you deliver, state this run\'s claim: one sentence that gives the particulars of "{claim}"'
    command = f"oncetold note 'CLAIM' --process {loop.name}"
    later = "If it can only be judged later, say when in place of never, such as --due 2w."
    note = f"Note it, so that verdicts attach to this run:\n{command} --due never\n{later}"
    record = _record_a_reaction(loop)
    surface = loop.fact("surface")
    if surface == "slack":
        thumbs = 'End the post with it, and then the line "👍 or 👎, and a word on why if you like".'
        steps = [_read_the_thread(loop, log), f"{state} {thumbs}", note]
    elif surface == "app":
        steps = [f"{state} Put it beside the app's 👍 and 👎. The app records those itself.", note, record]
    elif surface == "handoff":
        ask_later = f"Note it, so that a later session asks how it went down:\n{command} --due 3d"
        steps = [f"{state} Put it in what is handed over.", ask_later, record]
    else:
        question = "Ask one question about it that a word can answer, unless the user has no time."
        steps = [f"{state} {question}", note, record]
    owners = ", also called ".join(loop.owner_names)
    return [
        f"Steps of this feedback loop, to follow in this run ({loop.fact('cadence')}; who decides: {owners}):",
        *[f"{number}. {step}".replace("\n", "\n   ") for number, step in enumerate(steps, 1)],
        "To pause or end the loop, or change its owner or claim, use the oncetold:self-iteration skill.",
    ]


def _record_a_reaction(loop: Loop) -> str:
    when = "When the user reacts, if only with a thumb, record it here and not as a lesson:"
    command = f"oncetold verdict {loop.name} --verdict VERDICT --correction 'THEIR WORDS'"
    return "\n".join([when, command, _CHOICES, "For another person's verdict add --source 'NAME'."])


def _read_the_thread(loop: Loop, log: VerdictLog) -> str:
    last = next((run for run in reversed(LocalRuns(loop).all()) if run.claim), None)
    claim = shlex.quote(last.claim if last else "THE CLAIM IN THAT POST")
    command = f"oncetold verdict {loop.name} --assertion {claim} --source 'slack:NAME'"
    lines = [
        "Before you write, read the reactions and replies to the last post in Slack, if there is one.",
        "If you cannot reach Slack, ask the user to paste them. Record each person's verdict, once:",
        f"{command} --verdict VERDICT --correction 'THEIR WORDS'",
        _CHOICES,
        "Follow what that prints. A correction that is saved now applies to this run too.",
    ]
    if last:
        lines.append(f"That claim was posted on {last.at[:10]}; if there is a newer post, give its claim instead.")
        # A reply that was recorded twice would count as said twice.
        later = [verdict for verdict in log.standing if verdict.timestamp >= last.at and verdict.run in ("", last.id)]
        on_it = {one_line(one.source, 60): one.verdict for one in later if gist(one.assertion) == gist(last.claim)}
        recorded = ", ".join([f"{source} {verdict}" for source, verdict in on_it.items()][-10:])
        lines.append(f"Recorded on it so far: {recorded or 'nothing'}.")
    return "\n".join(lines)


def _what_waits(log: VerdictLog, library: Library) -> list[str]:
    loop, groups, lines = log.loop, _undecided(log, library), []
    recently = dates.stamp(max(_RECENT_DAYS, 2 * loop.days))
    if flagged := sum(group[0].is_owners for group in groups):
        waiting = counted(flagged, "correction")
        lines.append(f"Flagged: {waiting} given twice but not approved. Afterwards, see `oncetold show {loop.name}`.")
    if disputed := {own.id for own, other in log.conflicts() if other.timestamp > recently}:
        lines.append(f"Others disagree with the owner on {counted(len(disputed), 'call')}; the owner's verdict stands.")
    lines += _offers(loop, [group for group in groups if not group[0].is_owners and group[-1].timestamp > recently])
    return ["", *lines] if lines else []


def loop_lines(loop: Loop) -> list[str]:
    log, library = VerdictLog(loop), Library(loop.project)
    names = ("process", "claim", "cadence", "surface", "owner", "owner_names", "load_in")
    lines = [f"{name}: {loop.fact(name)}" for name in names if loop.fact(name)]
    lines.append(f"status: {loop.status}")
    if not loop.is_wired():
        lines.append("Unwired: the load step is gone. Propose the loop again to put it back.")
    lines += ["Approved corrections:", *(loop.corrections_in_force() or ["none"]), "Latest runs:"]
    for run in runs_of(loop, library.in_force)[-_RUNS_SHOWN:]:
        lines += _run_lines(run)
    lines += [_conflict_line(*pair) for pair in log.conflicts()[-_VERDICTS_SHOWN:]]
    return [*lines, *log.damage, *loop.misread(), *_offers(loop, _undecided(log, library))]


def _run_lines(run: Run) -> list[str]:
    read = " (corrections read)" if run.was_read else ""
    lines = [f"{run.at[:10]}{read}: {one_line(run.claim, 200) or 'no claim noted'}"]
    for verdict in run.verdicts[-_VERDICTS_SHOWN:]:
        who = verdict.source if verdict.is_owners else f"{verdict.source}, not counted"
        words = f": {one_line(verdict.correction, 200)}" if verdict.correction else ""
        lines.append(f"- {verdict.id} {verdict.timestamp[:10]} {verdict.verdict} ({one_line(who)}){words}")
    return lines + [f"- then approved: {correction}" for correction in run.corrections]


def after_a_verdict(loop: Loop, verdict_id: str) -> list[str]:
    log = VerdictLog(loop)
    lines = [f"Recorded {verdict_id}.", *log.damage]
    for verdict in log.standing:
        if verdict.id == verdict_id:  # unless it has expired already
            groups = [group for group in _undecided(log, Library(loop.project)) if verdict in group]
            lines += _if_not_counted(log, verdict)
            lines += [_conflict_line(*pair) for pair in log.conflicts() if verdict in pair]
            lines += _offers(loop, groups) or _if_worth_keeping(log, verdict)
    return lines


def _if_not_counted(log: VerdictLog, verdict: Verdict) -> list[str]:
    if verdict.is_owners:
        return []
    owner, person = log.loop.fact("owner"), verdict.person
    said = f"Not counted: it is kept as a colleague's view, since the owner is {owner}."
    if sum(gist(other.person) == gist(person) for other in log.standing) > 1:
        return [f"{said} If {person} is the owner, propose the `loop` with that name in `owner_names`."]
    draft = {"kind": "loop", "process": log.loop.name, "owner_names": ["NAME"], "quote": "THE USER'S WORDS"}
    advice = f"{said} Only if {person} is the owner, add that name, and this will count:"
    return [advice, *_how_to_propose(draft)]


def _if_worth_keeping(log: VerdictLog, verdict: Verdict) -> list[str]:
    """The same point is often made in other words, which only a reader can tell."""
    if not verdict.correction:
        return []
    decided = log.loop.decided()
    alike = [other for other in log.standing if other.is_owners == verdict.is_owners and other is not verdict]
    earlier = [other for other in alike if other.correction and other.id not in decided][-3:]
    listed = [f'- {other.id}: "{one_line(other.correction, 200)}"' for other in earlier]
    if verdict.is_owners:
        when = "it plainly holds for the next run as well"
        if earlier:
            when += ", or if one of these makes the same point (add its id)"
        advice = f"It guides nothing until it is approved. Offer it as a `correction` now only if {when}:"
    elif earlier:
        advice = f"Work as before. If one of these makes the same point, {_ask_the_owner(log.loop)}"
    else:
        return []
    return [advice, *listed, *_how_to_keep(log.loop, [verdict])]


def _undecided(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    declined = Declined(library.project)
    return [group for group in log.repeated(library.lessons) if not declined.sightings(SKIP, subject_of(group))]


def _offers(loop: Loop, groups: list[list[Verdict]]) -> list[str]:
    lines = []
    for group in [group for group in groups if group[0].is_owners][-_MAX_OFFERS:]:
        ids = ", ".join(verdict.id for verdict in group[-10:])
        advice = "If it is one point, offer it as a `correction`, with `replaces` if it changes an approved one."
        lines.append(f"Flagged: {_quoted(group)} was given {len(group)} times ({ids}). {advice}")
        lines += _how_to_keep(loop, group)
    for group in [group for group in groups if not group[0].is_owners][-_MAX_OFFERS:]:
        people = " and ".join(dict.fromkeys(one_line(verdict.person, 60) for verdict in group[-10:]))
        lines.append(f"Unapproved suggestion from {people}, given {len(group)} times: {_quoted(group)}")
        lines.append(f"Work as before. Unless that has been done, {_ask_the_owner(loop)}")
        lines += _how_to_keep(loop, group)
    return lines


def _ask_the_owner(loop: Loop) -> str:
    return f"pass it on to {loop.fact('owner')} with the output, as an unapproved suggestion. Only if they agree:"


def _how_to_keep(loop: Loop, group: list[Verdict]) -> list[str]:
    ids = [verdict.id for verdict in group[-10:]]
    draft = {"kind": "correction", "process": loop.name, "correction": "THE POINT, AS AN INSTRUCTION", "verdicts": ids}
    return _how_to_propose(draft)


def _how_to_propose(draft: Row) -> list[str]:
    """For an agent that has not opened the skill."""
    return [
        "oncetold propose --json <<'EOF'",
        json.dumps(draft, ensure_ascii=False),
        "EOF",
        "Then put the `ask` that it prints to the user, unchanged. Nothing is written unless they pick Save.",
    ]


def _conflict_line(own: Verdict, other: Verdict) -> str:
    why = f" ({one_line(other.correction, 200)})" if other.correction else ""
    claim = one_line(own.assertion, 200)
    return f'Conflict on "{claim}": the owner says {own.verdict}, {one_line(other.source)} says {other.verdict}{why}.'


def _quoted(group: list[Verdict]) -> str:
    return " / ".join(dict.fromkeys(f'"{one_line(verdict.correction, 300)}"' for verdict in group[-3:]))
