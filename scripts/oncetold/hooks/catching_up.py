"""A check that is saved in mid-session needs to know what the session has done so far."""

from __future__ import annotations

import os
import time

from oncetold.checks.model import Checklist
from oncetold.checks.replay_project import Ignores
from oncetold.checks.replay_session import PastSession
from oncetold.checks.replay_workspace import Remembered
from oncetold.clients.transcripts import OutOfTime, Transcript
from oncetold.conversation.actions import Stop
from oncetold.hooks.event import Event
from oncetold.recall.index import Index

_SECONDS = 2
_LAST_BYTES = 16 * 2**20


def fill_ledger(event: Event) -> None:
    """Adds what the transcript shows, or nothing: half a session could hold an edit without the test run after it."""
    index = Index(event.project)  # the event's own may be from before the change
    checks = index.get("checks")
    if not checks["watches"] or not os.path.isfile(event.input.transcript):
        return
    deadline = time.monotonic() + _SECONDS
    with Ignores(event.project.root) as ignores:
        workspace = Remembered([event.project.root, event.project.main], ignores)
        session = PastSession(Checklist(checks), index.get("triggers"), workspace)
        held = None
        try:
            for deed in Transcript(event.input.transcript).deeds(last_bytes=_LAST_BYTES, deadline=deadline):
                if held:
                    session.hear(held)
                held = deed
        except (OutOfTime, OSError):
            return
        if held and not isinstance(held.action, Stop):  # the turn goes on, even if the file does not show it yet
            session.hear(held)
    event.ledger.note(session.ledger.latest_facts())
