"""What a transcript shows of a past session, whichever client wrote it. No hook imports this on an everyday path."""

from __future__ import annotations

from oncetold.conversation.actions import Outcome, Prompt, Stop, ToolCall


class Deed:
    """A prompt, the end of a turn, or a tool call together with what came of it."""

    opens = False  # it is the first of a session, so nothing that came before it in the file bears on it
    branch: str | None = None  # as the client recorded it
    by_a_subagent = False
    outcome: Outcome | None = None  # None if the call never ran: it was refused or invalid, or the transcript ends
    was_stopped = False  # by one of oncetold's checks

    def __init__(self, action: ToolCall | Prompt | Stop, key: str, session: str, time: object, folder: str) -> None:
        self.action = action
        self.key = key  # the same in every copy of it; empty if it has no identity
        self.session = session
        self.time = time  # as the line has it
        self.folder = folder  # where the agent was
        self.originals: dict[str, str] = {}  # by path, what a file held before the call
        self.existed: dict[str, bool] = {}  # by path, whether a file was there before the call
        self.answers: dict[str, str] = {}  # by question, what the user chose in a dialog
        self.checkouts: list[str] = []  # worktrees of the project that the client has entered
