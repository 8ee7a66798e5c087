"""One call from the client, and the reply that is being put together for it."""

from __future__ import annotations

import os

from oncetold.base import files, places
from oncetold.base.fastjson import Row, string
from oncetold.base.ids import digest
from oncetold.base.project import find_project
from oncetold.clients import claude, client_of
from oncetold.conversation.exchange import Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncetold.checks.model import Checklist
    from oncetold.conversation.ledger import Ledger
    from oncetold.recall.index import Index
    from oncetold.stores.session_state import SessionState

SKILL = "the oncetold:self-improvement skill"
UNPROMPTED = ("propose", "note", "signals", "recall", "list", "show", "stats", "verdict")


class Event:
    """Handlers read `input`, which is the same for every client."""

    def __init__(self, payload: Row, reply: Reply) -> None:
        self.reply = reply
        self.client = client_of(payload)
        self.input = self.client.decode(payload)
        self.session_id = self.input.session
        self.in_subagent = bool(self.input.agent)
        self.project = find_project(self.input.folder, self.session_id, self.input.transcript)
        self._session: SessionState | None = None
        self._index: Index | None = None
        self._ledger: Ledger | None = None

    @property
    def session(self) -> SessionState:
        if self._session is None:
            from oncetold.stores.session_state import SessionState

            self._session = SessionState(self.project, self.session_id)
        return self._session

    @property
    def index(self) -> Index:
        if self._index is None:
            from oncetold.recall.index import Index

            self._index = Index(self.project)
            if self._index.problem:
                self.warn(self._index.problem)
        return self._index

    @property
    def ledger_path(self) -> str:
        return self.project.state_file("sessions", f"{digest(self.session_id)}.ledger")

    @property
    def ledger(self) -> Ledger:
        if self._ledger is None:
            from oncetold.conversation.ledger import Ledger

            self._ledger = Ledger(self.ledger_path)
        return self._ledger

    def checks_follow(self, kind: str) -> bool:
        """Whether any check is on this kind of action, or depends on it."""
        return kind in self.index.get("triggers")["kinds"]

    def checklist(self) -> Checklist:
        from oncetold.checks.model import Checklist

        return Checklist(self.index.get("checks"))

    def warn(self, problem: str) -> None:
        warn_once(self.reply, self.session_id, problem)


def warn_once(reply: Reply, session_id: str, problem: str) -> None:
    """Once a session for each cause. The mark is an empty file, which even a full disk will usually take."""
    cause = problem.partition(" (")[0]
    if any(line.startswith(cause) for line in reply.for_user):
        return
    name = f"oncetold-told-{digest(session_id, places.local(), cause)}"
    spare = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
    folders = (places.local("warned"), spare)
    if any(os.path.lexists(os.path.join(folder, name)) for folder in folders):
        return
    reply.for_user.append(problem[:300])
    for folder in folders:
        try:
            files.make_private_folder(folder)
            files.write_new(os.path.join(folder, name), b"", files.PRIVATE_FILE)
            return
        except OSError:
            continue
