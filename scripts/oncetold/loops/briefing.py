"""What the agent is told of a loop: a run's corrections and steps, its past runs, and what to offer the user."""

from __future__ import annotations

import json
import shlex

from oncetold.core import dates
from oncetold.core.jsondata import Row
from oncetold.core.text import counted, one_line
from oncetold.lessons import indexing
from oncetold.lessons.library import Library
from oncetold.loops.scores import LoopRun, runs_of
from oncetold.loops.store import ENDED, PAUSED, LocalRun, LocalRuns, Loop, gist
from oncetold.loops.verdicts import Verdict, VerdictLog, subject_of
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
    owners = ", also called ".join(loop.owner_names)
    surface = loop.fact("surface")
    if surface == "slack":
        thumbs = 'End the post with it, and then the line "👍 or 👎, and a word on why if you like".'
        steps = [_read_the_thread(loop, log), _state_the_claim(loop, thumbs), _note_the_claim(loop)]
    elif surface == "app":
        buttons = "Put it beside the app's 👍 and 👎. The app records those itself."
        steps = [_state_the_claim(loop, buttons), _note_the_claim(loop), _record_a_reaction(loop)]
    elif surface == "handoff":
        ask_later = f"Note it, so that a later session asks how it went down:\n   {_note(loop)} --due 3d"
        steps = [_state_the_claim(loop, "Put it in what is handed over."), ask_later, _record_a_reaction(loop)]
    else:
        question = "Ask one question about it that a word can answer, unless the user has no time."
        steps = [_state_the_claim(loop, question), _note_the_claim(loop), _record_a_reaction(loop)]
    return [
        f"Steps of this feedback loop, to follow in this run ({loop.fact('cadence')}; who decides: {owners}):",
        *[f"{number}. {step}" for number, step in enumerate(steps, 1)],
        "To pause or end the loop, or change its owner or claim, use the oncetold:self-iteration skill.",
    ]


def _state_the_claim(loop: Loop, then: str) -> str:
    claim = loop.fact("claim")
    return f'When you deliver, state this run\'s claim: one sentence that gives the particulars of "{claim}" {then}'


def _note(loop: Loop) -> str:
    return f"oncetold note 'CLAIM' --process {loop.name}"


def _note_the_claim(loop: Loop) -> str:
    later = "If it can only be judged later, say when in place of never, such as --due 2w."
    return f"Note it, so that verdicts attach to this run:\n   {_note(loop)} --due never\n   {later}"


def _record_a_reaction(loop: Loop) -> str:
    command = f"oncetold verdict {loop.name} --verdict VERDICT --correction 'THEIR WORDS'"
    others = "For another person's verdict add --source 'NAME'."
    when = "When the user reacts, if only with a thumb, record it here and not as a lesson:"
    return "\n   ".join([when, command, _CHOICES, others])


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
        lines.append(f"Recorded on it so far: {_recorded_on(last, log) or 'nothing'}.")
    return "\n   ".join(lines)


def _recorded_on(run: LocalRun, log: VerdictLog) -> str:
    """A reply that was recorded twice would count as said twice."""
    later = [verdict for verdict in log.standing if verdict.timestamp >= run.at and verdict.run in ("", run.id)]
    verdicts = [verdict for verdict in later if gist(verdict.assertion) == gist(run.claim)]
    last_words = {one_line(verdict.source, 60): verdict.verdict for verdict in verdicts}
    return ", ".join([f"{source} {verdict}" for source, verdict in last_words.items()][-10:])


def _what_waits(log: VerdictLog, library: Library) -> list[str]:
    loop, lines = log.loop, []
    recently = dates.stamp(max(_RECENT_DAYS, 2 * loop.days))
    if flagged := flagged_corrections(log, library):
        waiting = counted(len(flagged), "correction")
        lines.append(f"Flagged: {waiting} given twice but not approved. Afterwards, see `oncetold show {loop.name}`.")
    if conflicts := [pair for pair in log.conflicts() if pair[1].timestamp > recently]:
        calls = counted(len({own.id for own, _ in conflicts}), "call")
        lines.append(f"Others disagree with the owner on {calls}; the owner's verdict stands.")
    lines += offers(loop, [], [group for group in suggestions(log, library) if group[-1].timestamp > recently])
    return ["", *lines] if lines else []


def loop_lines(loop: Loop) -> list[str]:
    log, library = VerdictLog(loop), Library(loop.project)
    names = ("process", "claim", "cadence", "surface", "owner", "owner_names", "load_in")
    lines = [f"{name}: {loop.fact(name)}" for name in names if loop.fact(name)]
    lines.append(f"status: {loop.status}")
    if not loop.is_wired():
        lines.append("Unwired: the load step is gone. Propose the loop again to put it back.")
    lines += ["Approved corrections:", *(loop.corrections_in_force() or ["none"]), "Latest runs:"]
    for run in runs_of(loop, log, library.in_force)[-_RUNS_SHOWN:]:
        lines += _run_lines(run)
    lines += [conflict_line(*pair) for pair in log.conflicts()[-_VERDICTS_SHOWN:]]
    lines += [*log.damage, *loop.misread()]
    lines += offers(loop, flagged_corrections(log, library), suggestions(log, library))
    return lines


def _run_lines(run: LoopRun) -> list[str]:
    read = " (corrections read)" if run.was_read else ""
    lines = [f"{run.at[:10]}{read}: {one_line(run.claim, 200) or 'no claim noted'}"]
    for verdict in run.verdicts[-_VERDICTS_SHOWN:]:
        who = verdict.source if verdict.is_owners else f"{verdict.source}, not counted"
        words = f": {one_line(verdict.correction, 200)}" if verdict.correction else ""
        lines.append(f"- {verdict.id} {verdict.timestamp[:10]} {verdict.verdict} ({one_line(who)}){words}")
    return lines + [f"- then approved: {correction}" for correction in run.corrections]


def flagged_corrections(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    return _not_skipped(log.repeated(_lesson_texts(log.loop, library)), library)


def suggestions(log: VerdictLog, library: Library) -> list[list[Verdict]]:
    """What other people than the owner have said twice."""
    return _not_skipped(log.suggested(_lesson_texts(log.loop, library)), library)


def offers(loop: Loop, flagged: list[list[Verdict]], suggested: list[list[Verdict]]) -> list[str]:
    lines = []
    for group in flagged[-_MAX_OFFERS:]:
        lines += [_flag_line(group), *how_to_keep(loop, group)]
    for group in suggested[-_MAX_OFFERS:]:
        people = " and ".join(dict.fromkeys(one_line(verdict.person, 60) for verdict in group[-10:]))
        lines += [
            f"Unapproved suggestion from {people}, given {len(group)} times: {_quoted(group)}",
            f"Work as before. Unless that has been done, {ask_the_owner(loop)}",
            *how_to_keep(loop, group),
        ]
    return lines


def ask_the_owner(loop: Loop) -> str:
    return f"pass it on to {loop.fact('owner')} with the output, as an unapproved suggestion. Only if they agree:"


def how_to_keep(loop: Loop, group: list[Verdict]) -> list[str]:
    ids = [verdict.id for verdict in group[-10:]]
    draft = {"kind": "correction", "process": loop.name, "correction": "THE POINT, AS AN INSTRUCTION", "verdicts": ids}
    return how_to_propose(draft)


def how_to_propose(draft: Row) -> list[str]:
    """For an agent that has not opened the skill."""
    return [
        "oncetold propose --json <<'EOF'",
        json.dumps(draft, ensure_ascii=False),
        "EOF",
        "Then put the `ask` that it prints to the user, unchanged. Nothing is written unless they pick Save.",
    ]


def _flag_line(group: list[Verdict]) -> str:
    ids = ", ".join(verdict.id for verdict in group[-10:])
    advice = "If it is one point, offer it as a `correction`, with `replaces` if it changes an approved one."
    return f"Flagged: {_quoted(group)} was given {len(group)} times ({ids}). {advice}"


def conflict_line(own: Verdict, other: Verdict) -> str:
    why = f" ({one_line(other.correction, 200)})" if other.correction else ""
    claim = one_line(own.assertion, 200)
    return f'Conflict on "{claim}": the owner says {own.verdict}, {one_line(other.source)} says {other.verdict}{why}.'


def _quoted(group: list[Verdict]) -> str:
    return " / ".join(dict.fromkeys(f'"{one_line(verdict.correction, 300)}"' for verdict in group[-3:]))


def _lesson_texts(loop: Loop, library: Library) -> list[str]:
    return [lesson.entry.text for lesson in library.lessons if loop.name in lesson.domains]


def _not_skipped(groups: list[list[Verdict]], library: Library) -> list[list[Verdict]]:
    declined = Declined(library.project)
    return [group for group in groups if not declined.sightings(SKIP, subject_of(group))]
