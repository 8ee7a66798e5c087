"""What the hooks say about feedback loops. It is loaded only in a project that may have one."""

from __future__ import annotations

import re

from oncetold.app.hooks.event import Event
from oncetold.core import dates, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import integer, string
from oncetold.core.state import told_notes
from oncetold.core.text import counted, one_line
from oncetold.loops.store import ACTIVE, ENDED, Claims, LocalRun, LocalRuns, Loop, days_between_runs, loops_of

_SILENT_CADENCES = 3
_PROMPTS_AFTER_A_RUN = 2  # a reaction, and then its reason
_RECENT_BYTES = 8 * 1024
_THUMBS = ("👍", "👎")


def at_session_start(event: Event) -> None:
    known = {loop.name: loop for loop in loops_of(event.project)}
    unwired = [loop for loop in known.values() if not loop.is_wired()]
    if unwired:
        names = one_line(", ".join(loop.name for loop in unwired), 80)
        event.reply.tell_both(
            f"Loop {names} is unwired: its load step is gone, so corrections do not load. See `oncetold doctor`."
        )
    _mention_what_is_misread(event, list(known.values()))
    _ask_about_a_due_claim(event, known)
    _mention_a_silent_loop(event, [loop for loop in known.values() if loop.status == ACTIVE and loop not in unwired])


def _mention_what_is_misread(event: Event, known: list[Loop]) -> None:
    told = told_notes(event.project)
    faults = [fault for loop in known for fault in loop.misread()]
    if new := [fault for fault in faults if fault not in told.items("misread loops")]:
        event.reply.tell_both(f"{one_line(new[0], 250)}.")
    told.set(**{"misread loops": faults})


def _ask_about_a_due_claim(event: Event, known: dict[str, Loop]) -> None:
    """One a session. A paused loop's claims wait for it."""
    claims = Claims(event.project)
    for process, _, claim in claims.due():
        loop = known.get(process)
        if loop is None or loop.status == ENDED:
            claims.settle(process, claim)
        elif loop.status == ACTIVE:
            event.reply.for_agent.append(
                f'At a pause, ask the user once whether this claim of {process} held up: "{one_line(claim, 300)}" '
                "Record the answer with "
                f"`oncetold verdict {process} --assertion 'THAT CLAIM' --verdict sound|partly|off`."
            )
            claims.settle(process, claim)
            return


def _mention_a_silent_loop(event: Event, active: list[Loop]) -> None:
    """Once for each silence: only a new verdict, or resuming the loop, starts another."""
    told = told_notes(event.project)
    for loop in active:
        since, key = _last_heard(loop), f"silent {loop.name}"
        if told.get(key) != since and (silence := _silence(loop, since)):
            name = one_line(loop.name, 60)
            line = f"The feedback loop of {name} {silence}. Ask your agent to simplify, pause or end it."
            event.reply.tell_both(line)
            told.set(**{key: since})
            return


def _last_heard(loop: Loop) -> str:
    """The day of its last verdict, or on which it began or resumed."""
    rows = jsondata.last_lines(loop.project.inside(loop.verdicts_file), _RECENT_BYTES)
    days = [string(row.get("timestamp")) for row in rows]
    days += [loop.fact(name) for name in ("created", "resumed", "paused_until")]
    return max(map(dates.iso_date, days))


def _silence(loop: Loop, since: str) -> str:
    """How the loop has fallen silent, if it has. Never within a week, which a long weekend could fill."""
    cadence = days_between_runs(loop.fact("cadence")) or 30
    long_ago = dates.stamp(max(7, _SILENT_CADENCES * cadence))[:10]
    if not since or since > long_ago:
        return ""
    run_days = sorted({run.at[:10] for run in LocalRuns(loop).all() if run.at[:10] > since})
    if not run_days or run_days[-1] <= long_ago:
        return f"has been silent since {max([since, *run_days])}: no verdict, and no run on this machine"
    if len(run_days) >= _SILENT_CADENCES:
        return f"has been silent since {since}: it ran on {counted(len(run_days), 'day')} and got no verdict"
    return ""


def points_to_a_loop(event: Event, words: str) -> bool:
    """Tells the agent where a reaction belongs, if it seems to be about a process that has run."""
    try:
        loop = _reacted_to(event, words)
    except (Problem, OSError):  # a loop that cannot be read must not cost the user a correction
        return False
    if loop is None:
        return False
    name = one_line(loop.name, 60)
    command = f"oncetold verdict {name} --verdict sound|partly|off --correction 'THEIR REASON, IF ANY'"
    event.reply.for_agent.append(
        f"oncetold: this may be a verdict on the last run of {name}. If it is, record it with that feedback loop, "
        f"and not as a lesson: `{command}`. If it is about other work, treat it as usual."
    )
    return True


def _reacted_to(event: Event, words: str) -> Loop | None:
    found = []
    for loop in loops_of(event.project):
        for run in LocalRuns(loop).all()[-1:]:
            if loop.status == ACTIVE and (_has_just_run(event, run) or _harks_back(event, words, loop, run)):
                found.append((run.session == event.session_id, run.at, loop.name, loop))
    return max(found)[-1] if found else None


def _has_just_run(event: Event, run: LocalRun) -> bool:
    prompts_since = integer(event.session.get("turn")) - run.turn
    return run.session == event.session_id and prompts_since <= _PROMPTS_AFTER_A_RUN


def _harks_back(event: Event, words: str, loop: Loop, run: LocalRun) -> bool:
    """Later on, it takes the process's name, or a thumb that opens a session."""
    if run.at < dates.stamp(max(1, loop.days)):
        return False
    spaced = re.sub(r"[\W_]", " ", words[:2000].casefold())
    is_named = f" {loop.name.replace('-', ' ')} " in f" {spaced} "
    return is_named or (bool(event.session.fresh) and words.startswith(_THUMBS))
