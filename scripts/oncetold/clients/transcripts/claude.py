"""Claude Code's transcripts.

A quotation mark inside a JSON string is escaped, so text that quotes a transcript cannot pass for one of these marks.
"""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from oncetold.clients.actions import Edit, Outcome, Prompt, Run, Stop, ToolCall, ToolUse, described
from oncetold.clients.claude import tool_call
from oncetold.clients.speech import NO_PERMISSION, denial_feedback, persons_text
from oncetold.clients.transcripts.events import (
    ASIDE,
    CUT,
    KEPT_OF_AN_ACTION,
    REFUSED,
    REJECTION,
    SIDE_REJECTION,
    TOOL_ERROR,
    TURN,
    Moment,
    TranscriptEvent,
    blocks,
    content_of,
    stamp_of,
    text_of,
)
from oncetold.core.jsondata import Row, mapping, string
from oncetold.core.text import with_newline

FROM_A_MACHINE = "\0"  # stands for the text of a message that takes a place in the queue, but is no turn
_REMEMBERED = 50

_OPEN_CALLS = 500
_DOCUMENTS = (".md", ".mdx", ".txt", ".rst", ".adoc", ".tex")
_COMMAND_NAME = re.compile(r"<command-name>/?([\w:.-]{1,80})</command-name>")

_FILE_TOOLS = ("Write", "Edit", "MultiEdit", "Read")
_NUMBERED = re.compile(r"^ *(\d{1,9})[\t→](.*)$", re.MULTILINE)
_READ_STOPS_AT = 2000  # lines, and characters of a line
_REMEMBERED_WRITES = 100

_MAX_OPEN_CALLS = 200
_SLASH_COMMAND = re.compile(
    r"<command-name>/?([\w:.-]{1,80})</command-name>(?:.*?<command-args>(.*?)</command-)?", re.S
)
_NEVER_RAN = re.compile(
    r"<tool_use_error>|(?:Error: )?(?:Hook )?PreToolUse|Permission to use |Permission for this |\[Request interrupted"
    r"|Claude requested permissions|This command requires approval"
)
_OUR_STOP = "Stopped by oncetold "
_IN_THE_BACKGROUND = ("Command running in background", "Command was manually backgrounded")
_ENDS_OF_A_TURN = ("stop_hook_summary", "turn_duration")

_HEAD = 1200  # bytes, within which a line says what it is
_SHORT = 1500
_MAX_WAITING = 1000
_MARK = re.compile(
    rb'"(?:type": ?"(?:(?P<dull>(?:hook|bash|mcp)_progress|file-history-snapshot)|(?P<thinking>thinking)'
    rb'|tool_use", ?"id": ?"(?P<call>[\w-]+)", ?"name": ?"(?:Read|Grep|Glob|WebFetch|WebSearch|mcp__)'
    rb'|tool_use)"?|tool_use_id": ?"(?P<result>[\w-]+)")'
)
_FAILED = re.compile(rb'"is_error": ?true')
_BARE_RESULT = b'{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"%s"}]}}\n'


class AbsorbedMessages:
    """Holds back each absorbed message until it is clear that no other record stands for it."""

    def __init__(self) -> None:
        self._waiting: deque[Moment] = deque(maxlen=_REMEMBERED)
        self._absorbed: list[Moment] = []
        self._attached: deque[str] = deque(maxlen=_REMEMBERED)
        self._just_absorbed = False

    def operate(self, record: Row, message: Moment) -> list[Moment]:
        """`message` is the turn that the record would be. Returns turns that are now certain."""
        operation = record.get("operation")
        if operation == "enqueue":
            self._waiting.append(message)
            self._take_attached(message.text)
        elif operation == "popAll":
            self._waiting.clear()
        elif operation in ("dequeue", "remove"):
            message = self._take_waiting(message)
            self._just_absorbed = record.get("reason") == "absorbed_mid_turn"
            if (
                self._just_absorbed
                and message.text not in ("", FROM_A_MACHINE)
                and not self._take_attached(message.text)
            ):
                self._absorbed.append(replace(message, key=f"{message.time} {message.text}" if message.time else ""))
        return [self._absorbed.pop(0)] if len(self._absorbed) > _REMEMBERED else []

    def attached(self, text: str) -> None:
        if not self._take_absorbed(text):
            self._attached.append(text)

    def typed(self, text: str) -> list[Moment]:
        if self._just_absorbed:
            self._take_absorbed(text)
        return self.flush()

    def answered(self) -> None:
        """After a reply, the same words are a new message."""
        self._just_absorbed = False
        self._attached.clear()

    def flush(self) -> list[Moment]:
        absorbed, self._absorbed = self._absorbed, []
        return absorbed

    def _take_waiting(self, message: Moment) -> Moment:
        for index, waiting in enumerate(self._waiting):
            if message.text in ("", waiting.text):
                del self._waiting[index]
                return waiting
        return message

    def _take_attached(self, text: str) -> bool:
        if found := text in self._attached:
            self._attached.remove(text)
        return found

    def _take_absorbed(self, text: str) -> bool:
        for index in reversed(range(len(self._absorbed))):
            if self._absorbed[index].text == text:
                del self._absorbed[index]
                return True
        return False


Queue = AbsorbedMessages  # its name in 0.1.0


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


@dataclass
class Write:
    """A whole new text is a `base` with no edits."""

    path: str
    at: str
    call_id: str
    base: str | None  # None where the transcript does not hold it
    edits: list[Row]

    def applied_to(self, earlier: str | None) -> str | None:
        text = earlier if self.base is None else with_newline(self.base)
        for edit in self.edits:
            text = _edited(text, edit)
        return text


def writes_of(records: Iterable[Row], wanted: Callable[[str], str | None]) -> Iterator[Write]:
    """`wanted` gives the name under which a path is followed, if it is."""
    last_read: dict[str, str | None] = {}
    for call, result, record in _succeeded(records):
        given = mapping(call.get("input"))
        if not (path := wanted(os.path.join(string(record.get("cwd")), string(given.get("file_path"))))):
            continue
        read = last_read.pop(path, None)
        if call["name"] == "Read":
            last_read[path] = _whole_file(given, text_of(result.get("content")))
            _forget_oldest(last_read)
        else:
            base, edits = _change(call["name"], given, mapping(record.get("toolUseResult")), read)
            yield Write(path, stamp_of(record.get("timestamp")), string(call.get("id")), base, edits)


def _succeeded(records: Iterable[Row]) -> Iterator[tuple[Row, Row, Row]]:
    calls: Row = {}
    for record in records:
        content = content_of(record)
        for call in blocks(content, "tool_use"):
            if call.get("name") in _FILE_TOOLS:
                calls[string(call.get("id"))] = call
                _forget_oldest(calls)
        for result in blocks(content, "tool_result"):
            if (call := calls.pop(string(result.get("tool_use_id")), {})) and not result.get("is_error"):
                yield call, result, record


def _change(tool: str, given: Row, report: Row, read: str | None) -> tuple[str | None, list[Row]]:
    """The client reports what it really wrote. Where the user changed that in the dialog, the input is the agent's."""
    written = {} if report.get("userModified") else report
    if tool == "Write":
        return _first_string(written.get("content"), given.get("content")), []
    original = _first_string(report.get("originalFile") or None, report.get("originalFileContents") or None, read)
    if tool == "MultiEdit":
        return original, [mapping(edit) for edit in given["edits"]] if type(given.get("edits")) is list else [{}]
    old = _first_string(written.get("oldString"), given.get("old_string"))
    new = _first_string(written.get("newString"), given.get("new_string"))
    return original, [{**given, "old_string": old, "new_string": new}]


def _edited(text: str | None, edit: Row) -> str | None:
    old, new = edit.get("old_string"), edit.get("new_string")
    if not (isinstance(old, str) and isinstance(new, str)):
        return None
    old, new = with_newline(old), with_newline(new)
    if not old:
        return new  # this is how Edit creates a file
    if text is None or old not in text:
        return None
    if not new and not old.endswith("\n") and old + "\n" in text:
        old += "\n"  # the client takes the line end out with a deleted passage
    return text.replace(old, new, -1 if edit.get("replace_all") else 1)


def _whole_file(given: Row, shown: str) -> str | None:
    """A subagent's edits come with no copy of the file, but it has to read the file first."""
    numbered = _NUMBERED.findall(shown)
    if given.get("offset") or given.get("limit") or not 0 < len(numbered) < _READ_STOPS_AT:
        return None
    is_whole = all(int(number) == at and len(line) < _READ_STOPS_AT for at, (number, line) in enumerate(numbered, 1))
    return "\n".join(line for _, line in numbered) if is_whole else None


def _first_string(*values: object) -> str | None:
    return next((value for value in values if isinstance(value, str)), None)


def _forget_oldest(remembered: Row) -> None:
    if len(remembered) > _REMEMBERED_WRITES:
        del remembered[next(iter(remembered))]


def deeds_of(records: Iterable[Row], name: str) -> Iterator[TranscriptEvent]:
    """A call comes when its result does. `name` stands for the session on lines that do not give theirs."""
    reader = _Reader(name)
    readers = {
        "assistant": reader.assistant,
        "user": reader.user,
        "progress": reader.progress,
        "system": reader.system,
        "attachment": reader.attachment,
        "queue-operation": reader.queue_operation,
        "worktree-state": reader.worktree,
    }
    ready = reader.ready
    for record in records:
        kind = record.get("type")
        if type(kind) is str and kind in readers:
            readers[kind](record)
            if ready:
                yield from ready
                ready.clear()
    reader.finish()
    yield from ready


class _Reader:
    def __init__(self, name: str) -> None:
        self.ready: list[TranscriptEvent] = []
        self._session = name
        self._folder = ""
        self._is_new = True
        self._open: dict[str, TranscriptEvent] = {}
        self._last_words: TranscriptEvent | None = None  # they end the turn, unless a call follows them
        self._was_sent_back = False
        self._queued: deque[str] = deque(maxlen=50)
        self._checkouts: list[str] = []

    def assistant(self, record: Row) -> None:
        content = content_of(record)
        calls = blocks(content, "tool_use")
        if record.get("isSidechain"):
            self._note_calls(calls, record, by_a_subagent=True)
            return
        self._follow_the_session(record)
        message = mapping(record.get("message"))
        if calls or message.get("stop_reason") == "tool_use":
            self._last_words = None
            self._note_calls(calls, record, by_a_subagent=False)
        elif (text := text_of(content)) and message.get("model") != "<synthetic>":
            self._last_words = self._deed(Stop(text, self._was_sent_back), string(record.get("uuid")), record)

    def progress(self, record: Row) -> None:
        data = mapping(record.get("data"))
        if data.get("type") != "agent_progress":
            return
        nested = mapping(data.get("message"))
        if nested.get("type") == "assistant":
            self._note_calls(blocks(content_of(nested), "tool_use"), record, by_a_subagent=True)
        else:
            self._note_results(blocks(content_of(nested), "tool_result"), nested)

    def user(self, record: Row) -> None:
        content = content_of(record)
        if results := blocks(content, "tool_result"):
            self._note_results(results, record)
            return
        if record.get("isSidechain"):
            return
        self._follow_the_session(record)
        text = text_of(content)
        if text.startswith("[Request interrupted by user"):
            self._last_words = None
        self._end_the_turn()
        if text.startswith("Stop hook feedback:"):
            self._was_sent_back = True
        elif not record.get("isMeta"):
            self._was_sent_back = False
        if is_from_a_person(record):
            self._note_prompt(text, record)

    def system(self, record: Row) -> None:
        if record.get("subtype") in _ENDS_OF_A_TURN and not record.get("isSidechain"):
            self._end_the_turn()

    def attachment(self, record: Row) -> None:
        attached = mapping(record.get("attachment"))
        is_a_prompt = attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt"
        if is_a_prompt and is_from_a_person(record) and is_from_a_person(attached):
            self._note_prompt(text_of(attached.get("prompt")), record)

    def queue_operation(self, record: Row) -> None:
        """A message that the agent took in during its turn may leave no other trace."""
        operation, text = record.get("operation"), text_of(record.get("content"))
        if operation == "enqueue":
            self._queued.append(text)
        elif operation == "popAll":
            self._queued.clear()
        elif self._queued:
            first = self._queued.popleft()
            if operation == "remove":
                self._note_prompt(text or first, record)

    def worktree(self, record: Row) -> None:
        entered = mapping(record.get("worktreeSession"))
        self._checkouts = [path for name in ("originalCwd", "worktreePath") if (path := string(entered.get(name)))]

    def finish(self) -> None:
        for call_id in list(self._open):
            self._release(self._open.pop(call_id))
        self._end_the_turn()

    def _follow_the_session(self, record: Row) -> None:
        """A fork goes on under a new id from the lines that it copied; a line with no parent starts afresh."""
        session = record.get("sessionId")
        if session != self._session and type(session) is str and session:
            if not record.get("parentUuid"):
                self.finish()
                self._is_new = True
            self._session = session

    def _deed(self, action: ToolCall | Prompt | Stop, key: str, record: Row) -> TranscriptEvent:
        deed = TranscriptEvent(action, key, self._session, record.get("timestamp"), self._folder_of(record))
        branch = record.get("gitBranch")
        if type(branch) is str and branch not in ("", "HEAD"):
            deed.branch = branch
        return deed

    def _folder_of(self, record: Row) -> str:
        self._folder = string(record.get("cwd")) or self._folder
        return self._folder

    def _release(self, deed: TranscriptEvent) -> None:
        deed.opens, self._is_new = self._is_new, False
        deed.checkouts = self._checkouts
        self.ready.append(deed)

    def _end_the_turn(self) -> None:
        if self._last_words:
            self._release(self._last_words)
            self._last_words = None

    def _note_prompt(self, text: str, record: Row) -> None:
        command = _SLASH_COMMAND.search(text, 0, 20_000) if text.startswith("<command-") else None
        if command:
            text = f"/{command[1]} {command[2] or ''}"
        if persons_text(text):
            self._release(self._deed(Prompt(text), string(record.get("uuid")), record))

    def _note_calls(self, calls: list[Row], record: Row, by_a_subagent: bool) -> None:
        if calls and by_a_subagent:
            self._release_what_started_it()
            self._session = string(record.get("sessionId")) if self._is_new and "sessionId" in record else self._session
        for block in calls:
            call_id = string(block.get("id"))
            call = tool_call(string(block.get("name")), mapping(block.get("input")), self._folder_of(record), call_id)
            deed = self._deed(call, call_id, record)
            deed.by_a_subagent = by_a_subagent
            if not call_id:  # no result can be matched to it
                self._release(deed)
            elif call_id not in self._open:
                self._open[call_id] = deed
        while len(self._open) > _MAX_OPEN_CALLS:
            self._release(self._open.pop(next(iter(self._open))))

    def _release_what_started_it(self) -> None:
        """The result of the call that starts a subagent comes only after all that the subagent does."""
        for call_id, deed in list(self._open.items()):
            use = deed.action.actions[0] if isinstance(deed.action, ToolCall) else None
            if isinstance(use, ToolUse) and use.starts:
                deed.outcome = Outcome(True)
                self._release(self._open.pop(call_id))

    def _note_results(self, results: list[Row], record: Row) -> None:
        for result in results:
            deed = self._open.pop(string(result.get("tool_use_id")), None)
            if deed is None:
                continue
            if result.get("is_error") is True:
                _note_failure(deed, text_of(result.get("content")), record)
            else:
                _note_success(deed, result, mapping(record.get("toolUseResult")) if len(results) == 1 else {})
            self._release(deed)


def _note_failure(deed: TranscriptEvent, text: str, record: Row) -> None:
    has_run = text.startswith("Exit code")
    deed.was_stopped = not has_run and _OUR_STOP in text[:300]
    was_refused = deed.was_stopped or record.get("toolDenialKind") or denial_feedback(text) is not None
    if has_run or not (was_refused or _NEVER_RAN.match(text)):
        deed.outcome = Outcome(False, text)


def _note_success(deed: TranscriptEvent, result: Row, details: Row) -> None:
    action = deed.action.actions[0] if isinstance(deed.action, ToolCall) else None
    deed.outcome = Outcome(True)
    if isinstance(action, Run):
        output = text_of(result.get("content"))
        is_unfinished = details.get("interrupted") or details.get("backgroundTaskId")
        is_unfinished = bool(is_unfinished) or output.startswith(_IN_THE_BACKGROUND)
        if "stdout" in details:  # the content may be only a preview
            output = f"{string(details.get('stdout'))}\n{string(details.get('stderr'))}"
        deed.outcome = Outcome(True, output, is_unfinished)
    elif isinstance(action, Edit):
        _note_the_original(deed, action, text_of(result.get("content")), details)
    elif "answers" in details and details.get("afkTimeoutMs") is None:
        deed.answers = {question: string(answer) for question, answer in mapping(details["answers"]).items()}


def _note_the_original(deed: TranscriptEvent, edit: Edit, said: str, details: Row) -> None:
    """A subagent's result has no details, but its words still tell a new file from an old one."""
    original = details.get("originalFile", details.get("originalFileContents"))
    if details.get("type") == "create" or said.startswith("File created successfully"):
        deed.existed[edit.path] = False
        deed.originals[edit.path] = ""
    elif type(original) is str and not original.endswith(CUT):
        deed.existed[edit.path] = bool(original) or edit.content is not None
        deed.originals[edit.path] = original.replace("\r\n", "\n")
    elif edit.replacements or details.get("type") == "update" or "has been updated" in said[:1000]:
        deed.existed[edit.path] = True


class Skimmer:
    def __init__(self) -> None:
        self._unread: set[bytes] = set()  # calls whose output no check looks at

    def __call__(self, line: bytes) -> bytes:
        """The line, a short one that says as much, or nothing. One that is torn is left whole, to be counted."""
        mark = _MARK.search(line, 0, _HEAD)
        if mark is None or not line.endswith((b"}\n", b"}\r\n")):
            return line
        kind = mark.lastgroup
        if kind == "dull":
            return b"" if line.count(b'"uuid"') < 2 else line
        if kind == "thinking":
            return line if b'"text"' in line or b'"input"' in line else b""
        if kind == "call":
            if len(self._unread) > _MAX_WAITING:
                self._unread.clear()
            self._unread.add(mark[kind])
        elif kind == "result" and mark[kind] in self._unread:
            self._unread.remove(mark[kind])
            is_alone = line.find(b'"tool_use_id"', mark.end()) < 0 and line.find(b'"tool_use"', mark.end()) < 0
            if len(line) > _SHORT and is_alone and not _FAILED.search(line):
                return _BARE_RESULT % mark[kind]
        return line
