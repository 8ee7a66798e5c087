"""Claude Code's transcripts. Their format is internal, and one file may mix the forms of several versions."""

from __future__ import annotations

import re
from collections import deque

from oncetold.clients import claude
from oncetold.clients.actions import Edit, Outcome, Prompt, Run, ToolCall
from oncetold.clients.speech import NO_PERMISSION, denial_feedback, persons_text
from oncetold.clients.transcripts.events import CUT, Reader, TranscriptEvent
from oncetold.core.jsondata import Row, mapping, string

_SLASH_COMMAND = re.compile(
    r"<command-name>/?([\w:.-]{1,80})</command-name>(?:.*?<command-args>(.*?)(?:</command-|\Z))?", re.DOTALL
)
_NEVER_RAN = re.compile(
    r"<tool_use_error>|(?:Error: )?(?:Hook )?PreToolUse|Permission to use |Permission for this |\[Request interrupted"
    r"|Claude requested permissions|This command requires approval"
)
_IN_THE_BACKGROUND = ("Command running in background", "Command was manually backgrounded")
_ENDS_OF_A_TURN = ("stop_hook_summary", "turn_duration")
_NUMBERED = re.compile(r"^ *(\d{1,9})[\t→](.*)$", re.MULTILINE)
_READ_STOPS_AT = 2000  # lines, and characters of a line
_LONGEST_QUEUE = 50


class ClaudeReader(Reader):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._queue = _Queue()
        self._command: TranscriptEvent | None = None  # it is no prompt if the client itself answers it

    def read(self, record: Row) -> None:
        kind = record.get("type")
        if kind in ("assistant", "user"):
            self._locate(record)
            self._message(record)
        elif kind == "progress" and mapping(record.get("data")).get("type") == "agent_progress":
            self._locate(record)  # some versions keep a subagent's lines inside the session's own
            self.in_subagent = True
            self._message(mapping(record["data"].get("message")))
        elif kind == "attachment" and mapping(record.get("attachment")).get("type") == "queued_command":
            self._locate(record)
            self._queued_message(record, record["attachment"])
        elif kind == "queue-operation":
            self._queue_operation(record)
        elif kind == "system" and record.get("subtype") in _ENDS_OF_A_TURN and not record.get("isSidechain"):
            self.end_turn()
        elif kind == "worktree-state":
            entered = mapping(record.get("worktreeSession"))
            self.checkouts = [path for name in ("originalCwd", "worktreePath") if (path := string(entered.get(name)))]

    def emit(self, event: TranscriptEvent) -> None:
        if self._command:
            self._emit_command()
        super().emit(event)

    def finish(self) -> None:
        self._emit_command()
        self._emit_absorbed()
        super().finish()

    def _locate(self, record: Row) -> None:
        """A fork goes on under a new id from the lines that it copied; a line with no parent starts afresh."""
        self.in_subagent = bool(record.get("isSidechain"))
        session = record.get("sessionId")
        if session != self.session and string(session) and (self.is_new or not self.in_subagent):
            if record["type"] in ("user", "assistant") and not record.get("parentUuid"):
                self.finish()
                self.is_new = True
            self.session = string(session)
        self.time = record.get("timestamp")
        folder, branch = record.get("cwd"), record.get("gitBranch")
        if (folder, branch) != (self.folder, self.branch):
            self.folder = string(folder) or self.folder
            self.branch = None if branch == "HEAD" else string(branch) or None

    def _message(self, record: Row) -> None:
        message = record.get("message")
        content = message.get("content") if isinstance(message, dict) else message
        if record.get("type") == "assistant":
            self._reply(record, *_parts_of(content, "tool_use"))
            return
        text, results = _parts_of(content, "tool_result")
        if results:
            self._results(record, text, results)
        elif not self.in_subagent:
            self._users_message(record, text)

    def _reply(self, record: Row, text: str, calls: list[Row]) -> None:
        if not self.in_subagent:
            self._queue.note_a_reply()
            message = mapping(record.get("message"))
            if calls or message.get("stop_reason") == "tool_use":
                self._emit_absorbed()
                self.last_words = None
            elif message.get("model") != "<synthetic>":
                self.agent_says(string(record.get("uuid")), text)
        for block in calls:
            given = mapping(block.get("input"))
            self.start_call(claude.tool_call(string(block.get("name")), given, self.folder, string(block.get("id"))))

    def _results(self, record: Row, remark: str, results: list[Row]) -> None:
        details = mapping(record.get("toolUseResult")) if len(results) == 1 else {}
        if record.get("isMeta") or self.in_subagent:
            remark = ""
        for result in results:
            event = self.take_call(string(result.get("tool_use_id")), string(record.get("uuid")))
            said, loaded_tools = _parts_of(result.get("content"), "tool_reference")  # with a remark of the client's
            if result.get("is_error") is True:
                _note_failure(event, said, record)
            else:
                _note_success(event, said, details)
            if remark and result is results[-1] and not (event.remark or loaded_tools):
                event.remark = persons_text(remark)
            if event.key or event.error is not None or event.was_refused or event.remark:
                self.emit(event)

    def _users_message(self, record: Row, text: str) -> None:
        if text.startswith("[Request interrupted by user"):
            self.interrupt()
        elif text.startswith(("<local-command-stdout>", "<local-command-stderr>")):
            self._command = None
        elif text.startswith("Stop hook feedback:"):
            self.send_back()
        elif not _is_from_a_person(record):
            self.end_turn()
            if not record.get("isMeta"):
                self.was_sent_back = False
        else:
            self._queue.note_a_prompt(text)
            self._emit_absorbed()
            self.end_turn()
            self.was_sent_back = False
            prompt = self._prompt(string(record.get("uuid")), text)
            if prompt and prompt.command:
                self._emit_command()
                self._command = prompt
            elif prompt:
                self.emit(prompt)

    def _prompt(self, key: str, text: str) -> TranscriptEvent | None:
        if text.startswith("<command-") and (command := _SLASH_COMMAND.search(text, 0, 20_000)):
            event = self.event(Prompt(f"/{command[1]} {command[2] or ''}"), key)
            event.command = command[1]
            return event
        if persons_text(text):
            return self.event(Prompt(text), key)
        return None

    def _queued_message(self, record: Row, attached: Row) -> None:
        text, _ = _parts_of(attached.get("prompt"))
        is_new = self._queue.note_an_attachment(text)
        is_a_prompt = attached.get("commandMode", "prompt") == "prompt"
        is_typed = is_a_prompt and _is_from_a_person(record) and _is_from_a_person(attached)
        if is_new and is_typed and (prompt := self._prompt(string(record.get("uuid")), text)):
            self.emit(prompt)

    def _queue_operation(self, record: Row) -> None:
        operation = record.get("operation")
        text, _ = _parts_of(record.get("content"))
        if operation == "enqueue":
            self._queue.put(text, record.get("timestamp"))
        elif operation == "popAll":
            self._queue.waiting.clear()
        elif operation == "dequeue":
            self._queue.take(text, None)
        elif operation == "remove":
            text, self.time = self._queue.take(text, record.get("timestamp"))
            self.in_subagent = False
            if self.is_new:
                self.session = string(record.get("sessionId")) or self.session
            prompt = self._prompt(f"{self.time} {persons_text(text)}" if self.time else "", text)
            if prompt and _is_from_a_person(record):
                prompt.may_be_withdrawn = record.get("reason") != "absorbed_mid_turn"
                self._queue.hold(text, prompt)

    def _emit_command(self) -> None:
        if self._command:
            super().emit(self._command)
            self._command = None

    def _emit_absorbed(self) -> None:
        while self._queue.held:
            self.emit(self._queue.release())


class _Queue:
    """Messages that are typed during a turn. Once one is taken in, up to three lines tell of it, in any order."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[str, object]] = deque(maxlen=_LONGEST_QUEUE)  # each with the time of its line
        self.held: list[tuple[str, TranscriptEvent]] = []  # taken in, and no other line stands for them yet
        self._attached: deque[str] = deque(maxlen=_LONGEST_QUEUE)  # told of by an attachment, before their removal
        self._released: deque[str] = deque(maxlen=_LONGEST_QUEUE)  # and these, before any attachment
        self._is_just_taken = False

    def put(self, text: str, time: object) -> None:
        self.waiting.append((text, time))
        self._is_just_taken = False
        _discard(self._attached, text)
        _discard(self._released, text)

    def take(self, text: str, time: object) -> tuple[str, object]:
        """A line that gives no text means the oldest message."""
        for message in self.waiting:
            if text in ("", message[0]):
                self.waiting.remove(message)
                return message
        return text, time

    def hold(self, text: str, prompt: TranscriptEvent) -> None:
        self._is_just_taken = True
        if not _discard(self._attached, text):
            self.held.append((text, prompt))

    def release(self) -> TranscriptEvent:
        text, prompt = self.held.pop(0)
        if not prompt.may_be_withdrawn:
            self._released.append(text)
        return prompt

    def note_an_attachment(self, text: str) -> bool:
        """Says whether its message has yet to become an event."""
        if _discard(self._released, text):
            return False
        if not self._drop_held(text):
            self._attached.append(text)
        return True

    def note_a_prompt(self, text: str) -> None:
        if self._is_just_taken:  # after a reply, the same words are a new message
            self._drop_held(text)

    def note_a_reply(self) -> None:
        self._is_just_taken = False
        self._attached.clear()

    def _drop_held(self, text: str) -> bool:
        for message in reversed(self.held):
            if persons_text(message[0]) == persons_text(text):
                self.held.remove(message)
                return True
        return False


def _discard(texts: deque[str], text: str) -> bool:
    was_there = text in texts
    if was_there:
        texts.remove(text)
    return was_there


def _is_from_a_person(record: Row) -> bool:
    """Most lines carry none of these marks, so only their presence tells."""
    if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
        return False
    if record.get("turnOrigin") == "scheduled" or record.get("scheduledTaskId"):
        return False
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    return kind == "human" or (not kind and record.get("promptSource") != "system")


def _note_failure(event: TranscriptEvent, said: str, record: Row) -> None:
    feedback = denial_feedback(said.lstrip())
    if feedback is not None and (feedback or not said.startswith(NO_PERMISSION)):
        event.was_refused = True
        event.remark = feedback or string(record.get("userFeedback")).strip()
    elif feedback is None and mapping(record.get("permissionDecision")).get("source") == "user_reject":
        event.error = ""
        event.remark = persons_text(said)  # a hosting program passes on the bare words
    else:
        event.error = said
        was_blocked = event.was_stopped or record.get("toolDenialKind") or _NEVER_RAN.match(said)
        if said.startswith("Exit code") or not was_blocked:
            event.outcome = Outcome(False, said)


def _note_success(event: TranscriptEvent, said: str, details: Row) -> None:
    action = event.first_action
    event.outcome = Outcome(True, said)
    if isinstance(action, Run):
        event.outcome = claude.outcome_in(details)
        if "stdout" not in details:  # which comes first, since what the agent saw may be only a preview
            event.outcome = event.outcome._replace(output=said)
        if said.startswith(_IN_THE_BACKGROUND):
            event.outcome = event.outcome._replace(is_unfinished=True)
    elif isinstance(event.action, ToolCall) and isinstance(action, Edit):
        event.action = event.action._replace(actions=[_as_written(action, details)])
        _note_the_original(event, action, said, details)
    elif "answers" in details and details.get("afkTimeoutMs") is None:
        event.answers = claude.answers_in(details)


def _as_written(edit: Edit, details: Row) -> Edit:
    """The client reports what it really wrote. Where the user changed that in the dialog, the input is the agent's."""
    if details.get("userModified"):
        return edit
    if edit.content is not None and isinstance(details.get("content"), str):
        return Edit(edit.path, details["content"])
    old, new = details.get("oldString"), details.get("newString")
    if len(edit.replacements) == 1 and isinstance(old, str) and isinstance(new, str):
        return Edit(edit.path, replacements=[(old, new, edit.replacements[0][2])])
    return edit


def _note_the_original(event: TranscriptEvent, edit: Edit, said: str, details: Row) -> None:
    """A subagent's result has no details, but its words still tell a new file from an old one."""
    original = details.get("originalFile", details.get("originalFileContents"))
    if details.get("type") == "create" or said.startswith("File created successfully"):
        event.existed = {edit.path: False}
        event.originals = {edit.path: ""}
    elif isinstance(original, str) and not original.endswith(CUT):
        event.existed = {edit.path: bool(original) or edit.content is not None}
        if "\r" in original:  # far quicker to look for than the pair
            original = original.replace("\r\n", "\n")
        event.originals = {edit.path: original}
    elif edit.replacements or details.get("type") == "update" or "has been updated" in said[:1000]:
        event.existed = {edit.path: True}


def whole_file(call: ToolCall, outcome: Outcome) -> str | None:
    """The text that a call of Read showed, if that was all of the file."""
    if call.given.get("offset") or call.given.get("limit"):
        return None
    numbered = _NUMBERED.findall(outcome.output)
    if not 0 < len(numbered) < _READ_STOPS_AT:
        return None
    if any(int(number) != at or len(line) >= _READ_STOPS_AT for at, (number, line) in enumerate(numbered, 1)):
        return None
    return "\n".join(line for _, line in numbered)


def _parts_of(content: object, kind: str = "") -> tuple[str, list[Row]]:
    """The text of a message's content, and its blocks of one kind."""
    if not isinstance(content, list):
        return string(content), []
    texts, blocks = [], []
    for part in content:
        if isinstance(part, dict):
            if part.get("type") == kind:
                blocks.append(part)
            elif part.get("type") == "text" and isinstance(part.get("text"), str):
                texts.append(part["text"])
        elif isinstance(part, str):
            texts.append(part)
    return "\n".join(texts), blocks
