"""Copilot CLI's transcripts."""

from __future__ import annotations

from oncetold.clients import copilot
from oncetold.clients.actions import Outcome
from oncetold.clients.transcripts.events import Reader, TranscriptEvent
from oncetold.core.jsondata import Row, mapping, rows, string

_FEEDBACK = "User feedback:"


def wrote(record: Row) -> bool:
    return "." in string(record.get("type")) and "data" in record


class CopilotReader(Reader):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._has_opened = False
        self._reason_to_go_on = ""  # of a Stop hook; it comes back as the user's message

    def read(self, record: Row) -> None:
        kind, data = record.get("type"), mapping(record.get("data"))
        self.time = record.get("timestamp")
        self.in_subagent = bool(record.get("agentId") or data.get("parentToolCallId"))
        if kind == "user.message":
            self._prompt(string(record.get("id")), data)
        elif kind == "assistant.message":
            self._reply(string(record.get("id")), data)
        elif kind == "tool.execution_complete":
            call_id = string(data.get("toolCallId"))
            self._result(self.take_call(call_id, call_id), data)
        elif kind == "hook.end" and data.get("hookType") == "agentStop":
            self._reason_to_go_on = string(mapping(data.get("output")).get("reason")).strip()
        elif kind == "abort":
            self.interrupt()
        elif kind in ("session.start", "session.resume", "session.context_changed", "hook.start"):
            self._context({**data, **mapping(data.get("context") or data.get("input"))})

    def _context(self, facts: Row) -> None:
        if string(facts.get("sessionId")) and not self._has_opened:
            self._has_opened = True
            self.session = facts["sessionId"]
        self.folder = string(facts.get("cwd")) or self.folder
        self.branch = string(facts.get("branch")) or self.branch

    def _prompt(self, key: str, data: Row) -> None:
        text = string(data.get("content"))
        is_the_clients = data.get("source") not in (None, "user") or data.get("isAutopilotContinuation")
        if self._reason_to_go_on and self._reason_to_go_on in text:
            self._reason_to_go_on = ""
            self.send_back()
        elif not (is_the_clients or text.startswith(copilot.NOT_TYPED)):
            self.user_says(key, text)

    def _reply(self, key: str, data: Row) -> None:
        self.agent_says(key, string(data.get("content")))
        for request in rows(data.get("toolRequests")):
            self.start_call(copilot.requested_call(request, self.folder))

    def _result(self, event: TranscriptEvent, data: Row) -> None:
        error = mapping(data.get("error"))
        message = string(error.get("message"))
        if data.get("success") is not False:
            outcome = copilot.outcome_of(string(mapping(data.get("result")).get("content")))
            event.end(outcome._replace(succeeded=outcome.succeeded is not False))
        elif message.startswith("The user rejected"):
            event.was_refused = True
            event.remark = message.partition(_FEEDBACK)[2].strip()
        elif error.get("code") == "denied" or message.startswith("Denied by"):
            event.error = message
        else:
            event.end(Outcome(False, message))
        self.emit(event)
