"""SessionEnd can ask nothing, so it only tidies up."""

from __future__ import annotations

import os
import shutil
import time

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.tracking import log_open_calls
from oncetold.checks import authorship, ledger
from oncetold.core import dates, files, places
from oncetold.core.project import Project, is_orphan
from oncetold.core.state import told_notes
from oncetold.lessons import counters
from oncetold.lessons.counters import RepeatLog
from oncetold.proposals import staging
from oncetold.scanning.signals import SignalLog

_KEPT_DAYS = {
    ledger.FOLDER: 14,
    "indexes": 30,
    authorship.WRITTEN: authorship.KEPT_DAYS,
    authorship.CALLS: authorship.KEPT_DAYS,
    authorship.HISTORIES: authorship.KEPT_DAYS,
}
_MARK_DAYS = 14
_PROPOSAL_DAYS = 90
_DAYS_OF_USE = 14


def on_session_end(event: Event) -> None:
    event.session.ended.set()
    log_open_calls(event)
    shutil.rmtree(places.outbox(event.session_id), ignore_errors=True)
    tidy_daily(event.project)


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
    for folder in (places.local("warned"), places.moves(), places.prompted(), places.running()):
        for name in files.names_in(folder):
            _remove_if_older(os.path.join(folder, name), _MARK_DAYS)
    for name in files.names_in(staging.unfinished()):
        _remove_if_older(staging.unfinished(name), counters.KEPT_DAYS)
    for name in files.names_in(places.local("projects")):
        if _is_abandoned(places.local("projects", name)):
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
    if not (_is_older(state, counters.KEPT_DAYS) and is_orphan(state)):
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
