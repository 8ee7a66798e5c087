"""What the hooks say about feedback loops. It is loaded only in a project that may have one."""

from __future__ import annotations

import re

from oncetold.app.hooks.event import Event
from oncetold.core import dates, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import integer, string
from oncetold.core.state import told_notes
from oncetold.core.text import counted, one_line
from oncetold.loops.store import ACTIVE, ENDED, PAUSED, Claims, LocalRun, LocalRuns, Loop, days_between_runs, loops_of

_SILENT_CADENCES = 3
_PROMPTS_AFTER_A_RUN = 2  # a reaction, and then its reason
_RECENT_BYTES = 8 * 1024


def at_session_start(event: Event) -> None:
    loops, told = loops_of(event.project), told_notes(event.project)
    if unwired := [loop.name for loop in loops if loop.is_unwired()]:
        cause = f"Loop {one_line(', '.join(unwired), 80)} is unwired: its load step is gone"
        event.reply.tell_both(f"{cause}, so corrections do not load. See `oncetold doctor`.")
    faults = [fault for loop in loops for fault in loop.faults()]
    if new := [fault for fault in faults if fault not in told.items("misread loops")]:
        event.reply.tell_both(f"{one_line(new[0], 250)}.")
    told.set(**{"misread loops": faults})
    _ask_about_a_due_claim(event, {loop.name: loop.status for loop in loops})
    for loop in loops:
        if loop.status != ACTIVE or loop.name in unwired:
            continue
        since, key = _last_heard(loop), f"silent {loop.name}"
        if told.get(key) != since and (silence := _silence(loop, since)):  # once for each silence
            cure = "Ask your agent to simplify, pause or end it."
            event.reply.tell_both(f"The feedback loop of {one_line(loop.name, 60)} {silence}. {cure}")
            told.set(**{key: since})
            break


def _ask_about_a_due_claim(event: Event, statuses: dict[str, str]) -> None:
    """Asks about one claim a session. A paused loop's claims wait until it resumes."""
    claims = Claims(event.project)
    for process, due, claim in claims.open():
        status = statuses.get(process, ENDED)
        if due > dates.today() or status == PAUSED:
            continue
        claims.settle(process, claim)
        if status == ACTIVE:
            command = f"oncetold verdict {process} --assertion 'THAT CLAIM' --verdict sound|partly|off"
            question = f'whether this claim of {process} held up: "{one_line(claim, 300)}"'
            line = f"At a pause, ask the user once {question} Record the answer with `{command}`."
            event.reply.for_agent.append(line)
            return


def _last_heard(loop: Loop) -> str:
    """The day of its last verdict, or on which it began or resumed."""
    rows = jsondata.last_lines(loop.project.inside(loop.verdicts_file), _RECENT_BYTES)
    days = [string(row.get("timestamp")) for row in rows]
    days += [loop.facts.created, loop.facts.resumed, loop.facts.paused_until]
    return max(map(dates.iso_date, days))


def _silence(loop: Loop, since: str) -> str:
    """How the loop has fallen silent, if it has. Never within a week, which a long weekend could fill."""
    cadence = days_between_runs(loop.facts.cadence) or 30
    long_ago = dates.stamp(max(7, _SILENT_CADENCES * cadence))[:10]
    if not since or since > long_ago:
        return ""
    run_days = {run.at[:10] for run in LocalRuns(loop).all() if run.at[:10] > since}
    last_day = max(run_days, default=since)
    if last_day <= long_ago:
        return f"has been silent since {last_day}: no verdict, and no run on this machine"
    if len(run_days) >= _SILENT_CADENCES:
        return f"has been silent since {since}: it ran on {counted(len(run_days), 'day')} and got no verdict"
    return ""


def points_to_a_loop(event: Event, words: str) -> bool:
    """Tells the agent where a reaction belongs, if it seems to be about a process that has run."""
    candidates = []
    try:
        for loop in loops_of(event.project):
            runs = LocalRuns(loop).all()
            if runs and loop.status == ACTIVE and _may_be_about(event, words, loop, runs[-1]):
                candidates.append((runs[-1].session == event.session_id, runs[-1].at, loop.name))
    except (Problem, OSError):  # a loop that cannot be read must not cost the user a correction
        return False
    if candidates:
        name = one_line(max(candidates)[-1], 60)
        command = f"oncetold verdict {name} --verdict sound|partly|off --correction 'THEIR REASON, IF ANY'"
        event.reply.for_agent.append(
            f"oncetold: this may be a verdict on the last run of {name}. If it is, record it with that feedback loop, "
            f"and not as a lesson: `{command}`. If it is about other work, treat it as usual."
        )
    return bool(candidates)


def _may_be_about(event: Event, words: str, loop: Loop, run: LocalRun) -> bool:
    """A later reaction must name the process, or open a session with a thumb."""
    prompts_since = integer(event.session.get("turn")) - run.turn
    if run.session == event.session_id and prompts_since <= _PROMPTS_AFTER_A_RUN:
        return True
    if run.at < dates.stamp(max(1, loop.days)):
        return False
    spaced = re.sub(r"[\W_]", " ", words[:2000].casefold())
    is_named = f" {loop.name.replace('-', ' ')} " in f" {spaced} "
    return is_named or (bool(event.session.fresh) and words.startswith(("👍", "👎")))
