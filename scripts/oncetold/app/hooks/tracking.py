"""Notes when each call that can change files runs, and what those files held, so that a change can be laid to it."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from oncetold.app.hooks.event import Event
from oncetold.checks.authorship import (
    CALLS,
    EDITOR,
    GIT,
    PROGRAM,
    TYPED,
    UNREAD,
    WRITTEN,
    Call,
    call_of,
    look_after,
    look_before,
)
from oncetold.checks.ledger import LOOKED, NEVER, WROTE, Fact, tag_of
from oncetold.checks.open_calls import OpenCall
from oncetold.clients.actions import Edit

if TYPE_CHECKING:
    from oncetold.checks.evaluation import Result


def look_at_the_checkout(event: Event) -> None:
    """Once a session, before the agent works: what is uncommitted now is none of its doing."""
    event.ledger.note([Fact(LOOKED)])
    changes = event.disk.changes_at(event.project.root, with_commits=True)
    if changes and changes.committed_until == NEVER:
        event.ledger.note(changes.head_seen)


def begin_call(event: Event, result: Result | None) -> None:
    """`result` is what the checks made of the call, if there are any."""
    call = event.input.call
    started = Call(tag_of(call), event.session_key, "", call.tool, result.at if result else time.time_ns())
    if result and event.checklist.follows_the_disk:
        started = _look_before(event, result, started)
    elif call.run and os.path.isdir(event.project.state_file(WRITTEN)):  # to tell the user's edits by
        started = started._replace(means=UNREAD)
    is_awaited = bool(event.reply.decision or (result and result.facts) or _names_its_files(started))
    if started.means or (is_awaited and call.run):
        log = event.project.state_file(CALLS) if started.means else ""
        _open_call(event).open(log, list(started[:-1]), is_awaited)


def _look_before(event: Event, result: Result, call: Call) -> Call:
    from oncetold.checks.writers import Writers

    writers = Writers(event.input.call, event.disk)
    if not writers.means:
        return call
    if writers.rewrites_other_files:
        event.disk.changes_at(event.disk.folder, with_commits=False)
    look_before(event.project, writers.files_named(TYPED, PROGRAM, GIT), event.disk.checkout_at)
    event.ledger.note([Fact(WROTE)])
    wrote_at, typed_at = writers.times(result)
    return call._replace(means=writers.means, wrote_at=wrote_at, typed_at=typed_at)


def _names_its_files(call: Call) -> bool:
    return bool(call.typed_at) or call.means == GIT


def _open_call(event: Event) -> OpenCall:
    return OpenCall(event.session_id, event.input.call.id or event.input.call.fingerprint)


def end_call(event: Event) -> None:
    row = _open_call(event).close(event.time, event.input.seconds)
    if not row:
        return
    call = call_of(row)
    if call.means == EDITOR:
        edited = [action.path for action in event.input.call.actions if isinstance(action, Edit)]
        look_after(event.project, edited, event.disk.checkout_at, call)
    elif _names_its_files(call):
        from oncetold.checks.writers import Writers

        writers = Writers(event.input.call, event.disk)
        changed = look_after(event.project, writers.files_named(TYPED), event.disk.checkout_at, call)
        look_before(event.project, writers.files_named(GIT), event.disk.checkout_at)
        if changed:
            from oncetold.app.hooks.guarding import Guard

            Guard(event).after_typed_code(changed)
