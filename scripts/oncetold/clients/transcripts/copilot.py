"""Copilot CLI's transcripts."""

from __future__ import annotations

import glob
import os

from oncetold.clients import copilot
from oncetold.clients.transcripts.events import PATCH_TOOL, Translator
from oncetold.core.jsondata import Row, mapping, rows, string

_FEEDBACK = "User feedback:"


def wrote(record: Row) -> bool:
    return "." in string(record.get("type")) and "data" in record


def files() -> list[str]:
    return glob.glob(os.path.join(glob.escape(copilot.home("session-state")), "*", "events.jsonl"))


class CopilotTranslator(Translator):
    def __init__(self) -> None:
        super().__init__()
        self._reason_to_go_on = ""  # of a Stop hook; it comes back as the user's message

    def translate(self, record: Row) -> list[Row]:
        kind, data = record.get("type"), mapping(record.get("data"))
        self.time = record.get("timestamp")
        self.is_a_subagent = bool(record.get("agentId") or data.get("parentToolCallId"))
        if kind == "user.message":
            return self._prompt(string(record.get("id")), data)
        if kind == "assistant.message":
            return self._reply(string(record.get("id")), data)
        if kind == "tool.execution_complete":
            return [self._ending(string(data.get("toolCallId")), data)]
        if kind == "hook.end" and data.get("hookType") == "agentStop":
            self._reason_to_go_on = string(mapping(data.get("output")).get("reason")).strip()
        elif kind == "abort":
            return [self.typed("", "[Request interrupted by user]")]
        elif kind in ("session.start", "session.resume", "session.context_changed", "hook.start"):
            return self._context({**data, **mapping(data.get("context") or data.get("input"))})
        return []

    def _context(self, facts: Row) -> list[Row]:
        self.session = self.session or string(facts.get("sessionId"))
        self.folder = string(facts.get("cwd")) or self.folder
        self.branch = string(facts.get("branch")) or self.branch
        return [self.record("context")]

    def _prompt(self, key: str, data: Row) -> list[Row]:
        text = string(data.get("content"))
        if self._reason_to_go_on and self._reason_to_go_on in text:
            self._reason_to_go_on = ""
            return [self.sent_back()]
        is_the_clients = data.get("source") not in (None, "user") or data.get("isAutopilotContinuation")
        if is_the_clients or text.startswith(copilot.NOT_TYPED):
            return []
        return [self.typed(key, text)]

    def _reply(self, key: str, data: Row) -> list[Row]:
        records = [self.said(key, string(data.get("content")))]
        for request in rows(data.get("toolRequests")):
            call = copilot.tool_call(string(request.get("name")), request.get("arguments"), self.folder)
            tool, given = call.tool, call.given
            if call.run:
                given = {"command": call.run.script, "run_in_background": call.run.in_background}
            elif "patch" in given and call.changes_things:
                tool, given = PATCH_TOOL, {"command": given["patch"]}
            records.append(self.called(string(request.get("toolCallId")), tool, given))
        return records

    def _ending(self, call_id: str, data: Row) -> Row:
        if data.get("success") is not False:
            outcome = copilot.outcome_of(string(mapping(data.get("result")).get("content")))
            return self.result(call_id, outcome.output, is_error=outcome.succeeded is False)
        error = mapping(data.get("error"))
        message = string(error.get("message"))
        if message.startswith("The user rejected"):
            return self.refused(call_id, message.partition(_FEEDBACK)[2].strip())
        if error.get("code") == "denied" or message.startswith("Denied by"):
            return self.blocked(call_id, message)
        return self.result(call_id, message, is_error=True)
