"""Notes when each call that can change files runs, and what those files held, so that a change can be laid to it."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from oncetold.app.hooks.event import Event
from oncetold.checks.authorship import CALLS, EDITOR, GIT, PROGRAM, TYPED, Call, CallLog, look_after, look_before
from oncetold.checks.ledger import WROTE, Fact, tag_of
from oncetold.clients.actions import Edit
from oncetold.scanning import written

if TYPE_CHECKING:
    from oncetold.checks.evaluation import Result


def begin_session(event: Event) -> None:
    """What is uncommitted now is none of this session's doing."""
    if event.input.source == "compact" or not event.checklist.follows_the_disk:
        return
    event.ledger.note([Fact("began")])
    if changes := event.disk.changes_at(event.project.root, with_commits=True):
        event.ledger.note(changes.head_seen if changes.committed_until < 0 else [])


def begin_call(event: Event, result: Result | None) -> None:
    """`result` is what the checks made of the call, if there are any."""
    call = event.input.call
    started = Call(tag_of(call), event.session_key, PROGRAM, call.tool, result.at if result else time.time_ns())
    if not (result and event.checklist.follows_the_disk):
        if call.run and os.path.isdir(event.project.state_file(written.FOLDER)):  # to tell the user's edits by
            CallLog(event.project).begin(started)
        return
    from oncetold.checks.writers import Writers

    writers = Writers(call, event.disk)
    if not writers.means:
        return
    if writers.rewrites_other_files:
        event.disk.changes_at(event.disk.folder, with_commits=False)
    look_before(event.project, writers.files_named(TYPED, PROGRAM, GIT), event.disk.checkout_at)
    wrote_at, typed_at = writers.times(result)
    CallLog(event.project).begin(started._replace(means=writers.means, wrote_at=wrote_at, typed_at=typed_at))
    event.ledger.note([Fact(WROTE)])


def end_call(event: Event) -> None:
    if not os.path.isdir(event.project.state_file(CALLS)):
        return
    log = CallLog(event.project)
    call = log.finish(tag_of(event.input.call), event.session_key, event.time, event.input.seconds)
    if call is None:
        return
    if call.means == EDITOR:
        edited = [action.path for action in event.input.call.actions if isinstance(action, Edit)]
        look_after(event.project, edited, event.disk.checkout_at, call)
    elif call.typed_at or call.means == GIT:
        from oncetold.checks.writers import Writers

        writers = Writers(event.input.call, event.disk)
        look_after(event.project, writers.files_named(TYPED), event.disk.checkout_at, call)
        look_before(event.project, writers.files_named(GIT), event.disk.checkout_at)
