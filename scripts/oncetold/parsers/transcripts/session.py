"""Who said what in one of the client's transcripts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from oncetold.base.fastjson import Row, mapping, string
from oncetold.parsers.speech import NO_PERMISSION, denial_feedback, persons_text
from oncetold.parsers.tool_calls import described
from oncetold.parsers.transcripts.fields import blocks, content_of, text_of
from oncetold.parsers.transcripts.moments import (
    ASIDE,
    KEPT_OF_AN_ACTION,
    REFUSED,
    REJECTION,
    SIDE_REJECTION,
    TOOL_ERROR,
    TURN,
    Moment,
)
from oncetold.parsers.transcripts.queued import FROM_A_MACHINE, AbsorbedMessages

_OPEN_CALLS = 500
_DOCUMENTS = (".md", ".mdx", ".txt", ".rst", ".adoc", ".tex")
_COMMAND_NAME = re.compile(r"<command-name>/?([\w:.-]{1,80})</command-name>")


def session_moments(records: Iterable[Row], name: str) -> Iterator[Moment]:
    """`name` stands for the session on lines that do not give theirs."""
    session = _Session(name)
    for record in records:
        kind = record.get("type")
        if kind == "assistant":
            session.assistant(record)
        elif kind == "user":
            yield from session.user(record)
        elif kind == "attachment":
            yield from session.attachment(record)
        elif kind == "queue-operation":
            yield from session.queue_operation(record)
    yield from session.queue.flush()


class _Session:
    def __init__(self, name: str) -> None:
        self.name, self.queue = name, AbsorbedMessages()
        self.calls: dict[str, str] = {}
        self.action, self.has_called = "", False
        self.is_fresh, self.was_denied = True, False
        self.command = self.skill = self.written = self.read = ""

    def assistant(self, record: Row) -> None:
        """The last call of a reply says more about what the agent did than its closing words do."""
        content, is_main = content_of(record), not record.get("isSidechain")
        if len(self.calls) > _OPEN_CALLS:
            del self.calls[next(iter(self.calls))]
        for call in blocks(content, "tool_use"):
            action = described(call.get("name"), call.get("input"))[:KEPT_OF_AN_ACTION].rstrip()
            self.calls[string(call.get("id"))] = action
            if is_main:
                self.action, self.has_called = action, True
                self._note_what_is_in_use(call)
        if is_main:
            self.skill = self.command or self.skill  # one of the client's own, such as /model, gets no reply
            self.command, self.is_fresh = "", False
            self.queue.answered()
            if not self.has_called and (text := text_of(content)):
                self.action = f"said: {text[:KEPT_OF_AN_ACTION]}"

    def _note_what_is_in_use(self, call: Row) -> None:
        tool, given = call.get("name"), mapping(call.get("input"))
        if tool == "Skill":
            self.skill = string(given.get("skill"))
        elif (path := string(given.get("file_path"))).endswith(_DOCUMENTS):
            if tool == "Read":
                self.read = path
            else:
                self.written = path

    def user(self, record: Row) -> list[Moment]:
        content = content_of(record)
        if results := blocks(content, "tool_result"):
            return self._results(record, results, "" if results == content else text_of(content))
        written = text_of(content)
        if is_from_a_person(record) and (text := persons_text(written)):
            self.command = ""
            return [*self.queue.typed(text), self._turn(record, text)]
        if command := _COMMAND_NAME.search(written, 0, 500):
            self.command = command[1]
        elif not record.get("isMeta"):
            self.command = ""
        return []

    def attachment(self, record: Row) -> list[Moment]:
        attached = mapping(record.get("attachment"))
        if attached.get("type") != "queued_command" or not (text := persons_text(text_of(attached.get("prompt")))):
            return []
        self.queue.attached(text)
        mode = attached.get("commandMode", "prompt")
        if mode == "prompt" and is_from_a_person(record) and is_from_a_person(attached):
            return [self._turn(record, text)]
        return []

    def queue_operation(self, record: Row) -> list[Moment]:
        written = text_of(record.get("content"))
        message = self._moment(TURN, record, persons_text(written) or (written and FROM_A_MACHINE), "", self.action)
        return self.queue.operate(record if is_from_a_person(record) else {**record, "reason": ""}, message)

    def _turn(self, record: Row, text: str) -> Moment:
        turn = self._moment(TURN, record, text, string(record.get("uuid")), self.action)
        turn.first_turn, turn.after_denial = self.is_fresh, self.was_denied
        self.is_fresh = self.was_denied = self.has_called = False
        self.written = self.read = ""
        return turn

    def _results(self, record: Row, results: list[Row], remark: str) -> list[Moment]:
        found, action = [], ""
        for result in results:
            action = self.calls.pop(string(result.get("tool_use_id")), "")
            if result.get("is_error") is True:
                found += [(*event, action) for event in self._failure(record, text_of(result.get("content")))]
        remark = persons_text(remark)
        if remark and not record.get("isMeta") and not record.get("isSidechain"):
            found.append((ASIDE, remark, action))
        if not found:
            return []
        uuid = string(record.get("uuid"))
        return [
            self._moment(kind, record, text, uuid and f"{uuid} {index}", action)
            for index, (kind, text, action) in enumerate(found)
        ]

    def _failure(self, record: Row, text: str) -> list[tuple[str, str]]:
        feedback, is_side = denial_feedback(text.lstrip()), record.get("isSidechain")
        if text.startswith(NO_PERMISSION) and not (feedback or is_side):
            return [(TOOL_ERROR, REFUSED)]
        if feedback is not None:
            feedback = feedback or string(record.get("userFeedback")).strip()
            self.was_denied = self.was_denied or not (feedback or is_side)
            return [(SIDE_REJECTION if is_side else REJECTION, feedback)]
        if is_side:
            return []
        if mapping(record.get("permissionDecision")).get("source") == "user_reject":
            return [(TOOL_ERROR, REFUSED), (ASIDE, persons_text(text))]
        return [(TOOL_ERROR, text)]

    def _moment(self, kind: str, record: Row, text: str, key: str, action: str) -> Moment:
        session, document = string(record.get("sessionId")) or self.name, self.written or self.read
        return Moment(kind, text, key, session, record.get("timestamp"), action, skill=self.skill, document=document)


def is_from_a_person(record: Row) -> bool:
    """Most lines carry none of these marks, so only their presence tells."""
    if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
        return False
    if record.get("turnOrigin") == "scheduled" or record.get("scheduledTaskId"):
        return False
    origin = record.get("origin")
    kind = origin.get("kind") if type(origin) is dict else origin
    return kind == "human" or (not kind and record.get("promptSource") != "system")
