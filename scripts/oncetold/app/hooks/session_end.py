"""SessionEnd can ask nothing, so it only tidies up."""

from __future__ import annotations

import os
import shutil
import time

from oncetold.app.hooks.event import Event
from oncetold.app.hooks.turn_end import log_open_calls
from oncetold.checks import call_log, ledger
from oncetold.core import dates, files, places
from oncetold.core.project import Project, is_orphan
from oncetold.core.state import told_notes
from oncetold.lessons import counters
from oncetold.lessons.tally import RepeatLog
from oncetold.proposals import staging
from oncetold.scanning.signals import SignalLog

_MARK_DAYS = 14
_PROPOSAL_DAYS = 90
_DAYS_OF_USE = 14


def on_session_end(event: Event) -> None:
    event.session.ended.set()
    log_open_calls(event)
    files.remove(places.calls_that_ran(event.session_id))
    shutil.rmtree(places.outbox(event.session_id), ignore_errors=True)
    tidy_daily(event.project)


def tidy_daily(project: Project) -> None:
    told = told_notes(project)
    if told.get("tidied") == dates.today():
        return
    days_of_use = [*told.items("days"), dates.today()][-_DAYS_OF_USE:]
    told.set(tidied=dates.today(), days=days_of_use)

    # A clock can be set years ahead, so a proposal must also have been passed over on many days of use.
    for path in _older_than(_PROPOSAL_DAYS, project.state_file("proposals")):
        staged_on = time.strftime("%Y-%m-%d", time.gmtime(files.modified(path)))
        if len(days_of_use) == _DAYS_OF_USE and min(days_of_use) > staged_on:
            files.remove(path)

    SignalLog(project).compact()
    counters.compact(project)
    RepeatLog(project).compact()

    of_calls = map(project.state_file, (call_log.WRITTEN, call_log.CALLS, call_log.HISTORIES))
    marks = (places.local("warned"), places.moves(), places.prompted(), places.running())
    for path in [
        *_older_than(14, project.state_file(ledger.FOLDER)),
        *_older_than(30, project.state_file("indexes")),
        *_older_than(call_log.KEPT_DAYS, *of_calls),
        *_older_than(_MARK_DAYS, *marks),
        *_older_than(counters.KEPT_DAYS, staging.unfinished()),
        *(path for path in _older_than(1, project.state) if path.endswith(".tmp")),
    ]:
        files.remove(path)

    # Here too, age alone proves nothing: the project must be gone, with no proposal waiting.
    for state in _older_than(counters.KEPT_DAYS, places.local("projects")):
        if is_orphan(state) and not files.names_in(os.path.join(state, "proposals")):
            shutil.rmtree(state, ignore_errors=True)


def _older_than(days: int, *folders: str) -> list[str]:
    """The paths in these folders that have not changed for so long."""
    limit = time.time() - days * dates.DAY
    paths = [os.path.join(folder, name) for folder in folders for name in files.names_in(folder)]
    return [path for path in paths if files.modified(path) < limit]
