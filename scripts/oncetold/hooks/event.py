"""One call from the client, and the reply that is being put together for it."""

from __future__ import annotations

import os

from oncetold.base import files, places
from oncetold.base.fastjson import Row, mapping, string
from oncetold.base.ids import digest
from oncetold.base.project import find_project
from oncetold.stores.sessions import session_notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncetold.recall.index import Index

EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell")
SKILL = "the oncetold:self-improvement skill"


class Reply:
    """Handlers fill this in before their bookkeeping, so that a full disk does not cost the agent its lessons."""

    def __init__(self) -> None:
        self.for_agent: list[str] = []
        self.for_user: list[str] = []
        self.fields: Row = {}

    def decide(self, decision: str, reason: str) -> None:
        self.fields.update(permissionDecision=decision, permissionDecisionReason=reason)

    def to_row(self, event_name: str) -> Row:
        specific = {**self.fields, "additionalContext": "\n".join(self.for_agent)} if self.for_agent else self.fields
        row: Row = {"hookSpecificOutput": {"hookEventName": event_name, **specific}} if specific else {}
        if self.for_user:
            row["systemMessage"] = "\n".join([f"oncetold: {line}" for line in self.for_user])
        return row


class Event:
    def __init__(self, payload: Row, reply: Reply) -> None:
        self.payload, self.reply = payload, reply
        self.session_id = self.text("session_id")[:200]
        self.in_subagent = bool(payload.get("agent_id"))
        self.tool = self.text("tool_name")
        self.tool_input = mapping(payload.get("tool_input"))
        self.project = find_project(self.text("cwd"))
        self.session = session_notes(self.project, self.session_id)
        self._index: Index | None = None

    def text(self, name: str) -> str:
        return string(self.payload.get(name))

    @property
    def index(self) -> Index:
        if self._index is None:
            from oncetold.recall.index import Index

            self._index = Index(self.project)
            if self._index.problem:
                self.warn(self._index.problem)
        return self._index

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


def call_fingerprint(tool: str, tool_input: Row) -> str:
    """The same for the same call made again, whatever the agent says about it."""
    parts = [
        f"{name}={tool_input[name]}".strip() for name in sorted(tool_input) if name not in ("description", "timeout")
    ]
    return digest(tool, *parts)
