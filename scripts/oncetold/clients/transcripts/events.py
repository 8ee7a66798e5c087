"""What a transcript shows of a past session, whichever client wrote it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from oncetold.clients.actions import NOTHING, Action, Edit, Outcome, Prompt, Stop, ToolCall, ToolUse
from oncetold.clients.speech import persons_text
from oncetold.core.dates import stamp_of
from oncetold.core.jsondata import Row

CUT = "\0"  # ends a string that was too long to keep whole
_BATCH = 100  # events. To read and to evaluate by turns, one event at a time, takes a seventh longer
_MAX_OPEN_CALLS = 200
_OUR_STOP = "Stopped by oncetold "  # past transcripts hold these words, however a denial is worded now


class TranscriptEvent:
    """A person's prompt, the end of a turn, or a tool call together with what came of it."""

    at = ""  # empty if the line has no time
    folder = ""  # where the agent was
    branch: str | None = None  # as the client recorded it
    by_a_subagent = False
    checkouts: Sequence[str] = ()  # worktrees of the project that the client has entered
    opens = False  # it is the first of a session, so nothing that came before it in the file bears on it

    # Of a prompt.
    command = ""  # the name of a slash command. The prompt's text is then `/name arguments`
    may_be_withdrawn = False  # it left the queue, and nothing shows whether the agent took it in

    # Of a call.
    outcome: Outcome | None = None  # None if it never ran: it was refused or invalid, or the transcript ends
    error: str | None = None  # what the agent was told of a call that failed or could not run
    was_refused = False  # by the user
    remark = ""  # what the user typed into the permission dialog, beside a yes or a no
    result_key = ""  # as `key`, of the line that holds the result
    originals: Mapping[str, str] = NOTHING  # by path, what a file held before the call
    existed: Mapping[str, bool] = NOTHING  # by path, whether a file was there before the call
    answers: Mapping[str, str] = NOTHING  # by question, what the user chose in a dialog

    def __init__(self, action: Prompt | Stop | ToolCall, key: str, session: str) -> None:
        self.action = action
        self.key = key  # the same in every copy of it; empty if it has no identity
        self.session = session

    @property
    def was_stopped(self) -> bool:
        """By one of oncetold's checks. The client may put the hook's name before its words."""
        return self.outcome is None and _OUR_STOP in (self.error or "")[:300]

    @property
    def first_action(self) -> Action | None:
        """Of a call."""
        return self.action.actions[0] if isinstance(self.action, ToolCall) and self.action.actions else None

    def end(self, outcome: Outcome) -> None:
        """For a client that records no earlier texts. A patch still says which of its files are new."""
        self.outcome = outcome
        if outcome.succeeded is False:
            self.error = outcome.output
        elif isinstance(self.action, ToolCall) and "patch" in self.action.given:
            edits = [action for action in self.action.actions if isinstance(action, Edit)]
            self.existed = {edit.path: edit.content is None for edit in edits}
            self.originals = {edit.path: "" for edit in edits if edit.content is not None}


class Reader:
    """Turns one file's records into events. Each client has a subclass, which calls the steps below from `read`."""

    def __init__(self, name: str) -> None:
        """`name` stands for the session until a record gives it."""
        self.session = name
        self.time: object = None
        self.folder = ""
        self.branch: str | None = None
        self.in_subagent = False
        self.checkouts: Sequence[str] = ()
        self.is_new = True
        self.was_sent_back = False  # by a hook, in this turn
        self.last_words: TranscriptEvent | None = None  # they end the turn, unless a call follows them
        self._open_calls: dict[str, TranscriptEvent] = {}
        self._ready: list[TranscriptEvent] = []

    def events(self, records: Iterable[Row]) -> Iterator[TranscriptEvent]:
        """A call comes when its result does."""
        for record in records:
            self.read(record)
            if len(self._ready) >= _BATCH:
                yield from self._ready
                self._ready.clear()
        self.finish()
        yield from self._ready

    def read(self, record: Row) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        for call_id in list(self._open_calls):
            self.emit(self._open_calls.pop(call_id))
        self.end_turn()

    def event(self, action: Prompt | Stop | ToolCall, key: str) -> TranscriptEvent:
        event = TranscriptEvent(action, key, self.session)
        event.at = stamp_of(self.time)
        event.folder = self.folder
        event.branch = self.branch
        event.by_a_subagent = self.in_subagent
        event.checkouts = self.checkouts
        return event

    def emit(self, event: TranscriptEvent) -> None:
        event.opens = self.is_new
        self.is_new = False
        self._ready.append(event)

    def user_says(self, key: str, text: str) -> None:
        if self.in_subagent:
            return
        self.end_turn()
        self.was_sent_back = False
        if persons_text(text):
            self.emit(self.event(Prompt(text), key))

    def agent_says(self, key: str, text: str) -> None:
        if text and not self.in_subagent:
            self.last_words = self.event(Stop(text, self.was_sent_back), key)

    def end_turn(self) -> None:
        if self.last_words:
            self.emit(self.last_words)
            self.last_words = None

    def send_back(self) -> None:
        self.end_turn()
        self.was_sent_back = True

    def interrupt(self) -> None:
        """The turn has no end."""
        self.last_words = None
        self.was_sent_back = False

    def start_call(self, call: ToolCall) -> None:
        if self.in_subagent:
            self._emit_what_started_a_subagent()
        else:
            self.last_words = None
        event = self.event(call, call.id)
        if call.id:
            self._open_calls.setdefault(call.id, event)
        else:  # no result can be matched to it
            self.emit(event)
        if len(self._open_calls) > _MAX_OPEN_CALLS:
            self.emit(self._open_calls.pop(next(iter(self._open_calls))))

    def take_call(self, call_id: str, result_key: str) -> TranscriptEvent:
        """The event to complete with a result. If the file lacks the call, it has no tool and no key."""
        event = self._open_calls.pop(call_id, None) or self.event(ToolCall("", {}, ()), "")
        event.result_key = result_key
        event.by_a_subagent |= self.in_subagent
        return event

    def _emit_what_started_a_subagent(self) -> None:
        """The result of that call comes only after all that the subagent does."""
        for call_id, event in list(self._open_calls.items()):
            if isinstance(event.first_action, ToolUse) and event.first_action.starts:
                event.outcome = Outcome(True)
                self.emit(self._open_calls.pop(call_id))
