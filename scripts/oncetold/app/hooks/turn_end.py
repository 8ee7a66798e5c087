"""Stop has the agent propose at a natural break. SessionEnd can ask nothing, so it only tidies up."""

from __future__ import annotations

import os
import time

from oncetold.app.hooks.event import Event, scheduled_fingerprint
from oncetold.core import dates, files, moves, places
from oncetold.core.project import Project
from oncetold.core.state import told_notes
from oncetold.lessons import counters
from oncetold.lessons.counters import RepeatLog
from oncetold.proposals import staging
from oncetold.scanning import written
from oncetold.scanning.signals import SignalLog

_KEPT_DAYS = {"sessions": 14, "indexes": 30, written.FOLDER: written.KEPT_DAYS}
_PROPOSAL_DAYS = 90
_DAYS_OF_USE = 14

_MAX_LISTED = 5


def tidy_daily(project: Project) -> None:
    told = told_notes(project)
    if told.get("tidied") == dates.today():
        return
    days_of_use = [*told.items("days"), dates.today()][-_DAYS_OF_USE:]
    told.set(tidied=dates.today(), days=days_of_use)
    _expire_proposals(project, days_of_use)
    SignalLog(project).compact()
    counters.compact(project)
    RepeatLog(project).compact()
    for folder, days in _KEPT_DAYS.items():
        for name in files.names_in(project.state_file(folder)):
            _remove_if_older(project.state_file(folder, name), days)
    for name in files.names_in(project.state):
        if name.endswith(".tmp"):
            _remove_if_older(project.state_file(name), 1)
    for folder in (places.local("warned"), places.moves(), places.prompted()):
        for name in files.names_in(folder):
            _remove_if_older(os.path.join(folder, name), _KEPT_DAYS["sessions"])
    for name in files.names_in(staging.unfinished()):
        _remove_if_older(staging.unfinished(name), counters.KEPT_DAYS)
    for name in files.names_in(places.local("projects")):
        if _is_abandoned(places.local("projects", name)):
            import shutil

            shutil.rmtree(places.local("projects", name), ignore_errors=True)


def _expire_proposals(project: Project, days_of_use: list[str]) -> None:
    """A clock can be set years ahead, so a proposal must also have been passed over on many days of use."""
    if len(days_of_use) < _DAYS_OF_USE:
        return
    for name in files.names_in(project.state_file("proposals")):
        path = project.state_file("proposals", name)
        if _is_older(path, _PROPOSAL_DAYS):
            staged_on = time.strftime("%Y-%m-%d", time.gmtime(os.stat(path).st_mtime))
            if min(days_of_use) > staged_on:
                files.remove(path)


def _is_abandoned(state: str) -> bool:
    """Age alone proves nothing, since the clock may be wrong: the project is gone too, and no proposal waits."""
    if not (_is_older(state, counters.KEPT_DAYS) and moves.is_orphan(state)):
        return False
    return not files.names_in(os.path.join(state, "proposals"))


def _remove_if_older(path: str, days: int) -> None:
    if _is_older(path, days):
        files.remove(path)


def _is_older(path: str, days: int) -> bool:
    try:
        return os.stat(path).st_mtime < time.time() - days * dates.DAY
    except FileNotFoundError:
        return False


def on_stop(event: Event) -> None:
    moment, session = event.input, event.session
    _remember_scheduled_prompts(event)
    if not event.in_subagent and (event.checks_follow("stop") or event.checks_follow("prompt")):
        from oncetold.app.hooks.guarding import guard_stop

        guard_stop(event, event.checklist())
    if event.reply.decision:
        return
    if not session.at_break or moment.stop.is_continued or event.in_subagent or moment.has_background_work:
        return
    if moment.is_planning:  # nothing can be proposed there; the first turn after it will ask
        return
    unproposed = session.unproposed.all()
    with session:  # before the reply: if this fails, it would ask at every turn
        session.at_break.clear()
        session.unproposed.clear()
    # Continuing would change the result of an unattended run. Where the client does not say, the signals just wait.
    if moment.is_attended and unproposed:
        _ask_for_proposals(event, unproposed)


def propose_at_the_break(event: Event) -> None:
    """The user sees whatever a hook says at the end of a turn, so the agent gets its part now, out of sight."""
    if event.input.is_attended and not event.session.at_break:
        event.reply.for_agent.append(
            "oncetold: if asked later what is worth a lesson, offer only what will still matter in three months. "
            "If nothing will, end the turn without comment."
        )
    event.session.at_break.set()


def on_session_end(event: Event) -> None:

    event.session.ended.set()
    tidy_daily(event.project)


def _remember_scheduled_prompts(event: Event) -> None:
    """They come back looking exactly like typed ones."""
    prompts = set(map(scheduled_fingerprint, event.input.scheduled_prompts))
    if new := prompts.difference(event.session.scheduled.all()):
        event.session.scheduled.add(*new)


def _ask_for_proposals(event: Event, unproposed: list[str]) -> None:
    from oncetold.core import files
    from oncetold.proposals import staging
    from oncetold.scanning.signals import SignalLog

    staged = b"".join([files.read(path) or b"" for path in staging.staged_files(event.project).values()])
    signals = [s for s in SignalLog(event.project).open() if s.id in unproposed and s.id.encode() not in staged]
    if signals:
        quotes = [f'- "{signal.quote[:160]}"' for signal in signals[-_MAX_LISTED:]]
        event.reply.for_agent += ["oncetold: is any of this worth a lesson? (self-improvement)", *quotes]
