"""Notes when each call that can change files runs, and what those files held, so that a change can be laid to it."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from oncetold.app.hooks.event import Event
from oncetold.checks.authorship import (
    BUILD,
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
from oncetold.checks.ledger import COMMITS, NEVER, PROMPTED, TURN_ENDED, WROTE, Fact, key_of, tag_of
from oncetold.checks.open_calls import AWAITED, IN_BACKGROUND, PLAIN, SECOND, OpenCall, open_calls
from oncetold.clients.actions import Edit, ToolCall
from oncetold.clients.protocol import ASK
from oncetold.core import places

if TYPE_CHECKING:
    from oncetold.checks.evaluation import Result

_LONGEST_CALL = 600 * SECOND  # one that goes on for longer is a server, beside which the user works
_SIGNS_THAT_IT_RAN = ("stopped while running", "Request interrupted")  # in the result of an interrupted call


def begin_call(event: Event, result: Result | None) -> None:
    """`result` is what the checks made of the call, if there are any."""
    call = event.input.call
    started = Call(tag_of(call), event.session_key, "", call.tool, result.at if result else time.time_ns())
    is_awaited = bool(event.reply.decision or (result and result.facts))
    if result and event.checklist.follows_the_disk:
        started, is_awaited = _look_before(event, result, started, is_awaited)
    elif call.run and os.path.isdir(event.project.state_file(WRITTEN)):  # to tell the user's edits by
        started = started._replace(means=UNREAD)
    if not (started.means or (is_awaited and call.run)):
        return
    opened = _open_call(event, call)
    opened.state = AWAITED if is_awaited else PLAIN
    opened.id, opened.fingerprint, opened.row = call.id, call.fingerprint, started.row
    opened.log = event.project.state_file(CALLS) if started.means else ""
    opened.save()
    if event.reply.decision == ASK:
        note_a_permission_prompt(event)


def _look_before(event: Event, result: Result, call: Call, is_awaited: bool) -> tuple[Call, bool]:
    from oncetold.checks.writers import Writers

    disk = event.disk
    writers = Writers(event.input.call, disk)
    if not writers.means:
        return call, is_awaited
    checkouts = set(map(disk.checkout_at, writers.folders))
    for checkout in checkouts if writers.rewrites_other_files else ():
        disk.look_at_changes(checkout)
    checkouts |= look_before(event.project, writers.files_named(TYPED, PROGRAM, BUILD, GIT), disk.checkout_at)
    event.ledger.note([Fact(WROTE, subject=key_of(checkout)) for checkout in checkouts])
    if any(step.is_a_commit for step in result.steps):
        event.ledger.note([Fact(key_of(COMMITS, call.tag))])
    wrote_at, typed_at = writers.times(result.at, result.steps, result.facts)
    is_awaited = is_awaited or bool(typed_at or writers.commands[GIT] or writers.outlives_its_call)
    return call._replace(means=writers.means, wrote_at=wrote_at, typed_at=typed_at), is_awaited


def note_a_permission_prompt(event: Event) -> None:
    event.ledger.note([Fact(key_of("permission", event.input.call.fingerprint))])


def end_call(event: Event) -> list[str]:
    """Returns the files that typed code named and changed."""
    opened, hook = _open_call(event, event.input.call), event.input
    milliseconds = "" if hook.seconds is None else str(hook.seconds * 1000)
    call = call_of(f"{opened.row}\t{event.time}\t{milliseconds}")
    if call and call.means not in ("", UNREAD, EDITOR):
        return _end_a_command(event, opened, call, milliseconds)
    opened.discard()
    opened.add_to_the_log(event.time, milliseconds)
    if call and call.means == EDITOR:
        edited = [action.path for action in hook.call.actions if isinstance(action, Edit)]
        look_after(event.project, edited, event.disk.checkout_at, call)
    return []


def _end_a_command(event: Event, opened: OpenCall, call: Call, milliseconds: str) -> list[str]:
    from oncetold.checks.writers import Writers

    disk, outcome = event.disk, event.input.outcome
    writers = Writers(event.input.call, disk)
    if writers.merges and outcome.succeeded is False:  # a conflict leaves the others' work uncommitted
        opened.row = call._replace(means=GIT).row
    opened.add_to_the_log(event.time, milliseconds)
    is_the_clients = bool(outcome.is_unfinished and outcome.succeeded is not False) or writers.is_a_background_task
    if is_the_clients or writers.outlives_its_call:
        if not is_the_clients:  # after `&`, nothing will tell of its end
            call = _perhaps_a_server(call)
        opened.state = IN_BACKGROUND
        opened.row = call._replace(wrote_at=0, typed_at=0).row  # each file's own time will say when it was written
        opened.save()
    else:
        opened.discard()
    changed = look_after(event.project, writers.files_named(TYPED), disk.checkout_at, call)
    look_before(event.project, writers.files_named(GIT), disk.checkout_at)
    for checkout in set(map(disk.checkout_at, writers.folders)):
        if writers.merges:
            disk.look_at_changes(checkout)
        elif call.means != GIT and event.ledger.last(key_of(COMMITS, call.tag)) > NEVER:
            disk.changes_at(checkout, with_commits=True)  # before a rebase can give its files another time
    return changed


def forget_call(event: Event, call: ToolCall) -> None:
    """It was refused."""
    _open_call(event, call).discard()


def end_background_call(event: Event, call_id: str, succeeded: bool) -> None:
    opened = OpenCall(places.running(event.session_id, call_id))
    opened.discard()
    call = call_of(f"{opened.row}\t{event.time}\t")
    if call and call.end - call.start < _LONGEST_CALL:
        opened.row = call.row if succeeded else _perhaps_a_server(call).row
        opened.add_to_the_log(call.end)
        event.ledger.note([Fact(WROTE)])


def log_open_calls(event: Event) -> None:
    """Those of this turn, as far as they have got. No hook tells of one that was interrupted."""
    turn_began = max(event.ledger.last(PROMPTED), event.ledger.last(TURN_ENDED))
    for opened in open_calls(event.session_id):
        call = call_of(f"{opened.row}\t{event.time}\t")
        if not (call and call.start > turn_began) or call.means in ("", UNREAD, EDITOR):
            continue
        if opened.state == IN_BACKGROUND:
            ended = _time_in_the_transcript(event, opened.id, "task-notification")
            is_over = ended or (event.input.name == "Stop" and not event.input.has_background_work)
            opened.row = call.row if is_over else _perhaps_a_server(call).row
            end = ended or event.time
        elif event.ledger.last(key_of("permission", opened.fingerprint)) > call.start:  # so it may never have run
            end = max(_time_in_the_transcript(event, opened.id, words) for words in _SIGNS_THAT_IT_RAN)
        else:  # where calls have no id, nothing tells one that was refused
            end = _time_in_the_transcript(event, opened.id) or (event.time if opened.id else 0)
        if end > call.start:
            opened.add_to_the_log(min(end, call.start + _LONGEST_CALL))


def _perhaps_a_server(call: Call) -> Call:
    """For a program that has not been seen to finish its work."""
    return call._replace(means=BUILD) if call.means == PROGRAM else call


def _time_in_the_transcript(event: Event, call_id: str, *texts: str) -> int:
    """Of the last record about that call which holds these texts. 0 if there is none."""
    from oncetold.clients.workarounds import last_record_with

    if not (call_id and (record := last_record_with(event.input.transcript, call_id, '"timestamp"', *texts))):
        return 0
    from datetime import datetime

    try:
        return int(datetime.fromisoformat(str(record.get("timestamp")).replace("Z", "+00:00")).timestamp() * SECOND)
    except ValueError:
        return 0


def _open_call(event: Event, call: ToolCall) -> OpenCall:
    return OpenCall(places.running(event.session_id, call.id or call.fingerprint))
