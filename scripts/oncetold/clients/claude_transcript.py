"""Claude Code's transcripts, as deeds."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator

from oncetold.base.fastjson import Row, mapping, string
from oncetold.clients.claude import tool_call
from oncetold.conversation.actions import Edit, Outcome, Prompt, Run, Stop, ToolCall, ToolUse
from oncetold.conversation.deeds import Deed
from oncetold.parsers.speech import denial_feedback, persons_text
from oncetold.parsers.transcripts.fields import blocks, content_of, text_of
from oncetold.parsers.transcripts.lines import CUT
from oncetold.parsers.transcripts.session import is_from_a_person

_OPEN_CALLS = 200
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


def deeds_of(records: Iterable[Row], name: str) -> Iterator[Deed]:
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
        self.ready: list[Deed] = []
        self._session = name
        self._folder = ""
        self._is_new = True
        self._open: dict[str, Deed] = {}
        self._last_words: Deed | None = None  # they end the turn, unless a call follows them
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

    def _deed(self, action: ToolCall | Prompt | Stop, key: str, record: Row) -> Deed:
        deed = Deed(action, key, self._session, record.get("timestamp"), self._folder_of(record))
        branch = record.get("gitBranch")
        if type(branch) is str and branch not in ("", "HEAD"):
            deed.branch = branch
        return deed

    def _folder_of(self, record: Row) -> str:
        self._folder = string(record.get("cwd")) or self._folder
        return self._folder

    def _release(self, deed: Deed) -> None:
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
        while len(self._open) > _OPEN_CALLS:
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


def _note_failure(deed: Deed, text: str, record: Row) -> None:
    has_run = text.startswith("Exit code")
    deed.was_stopped = not has_run and _OUR_STOP in text[:300]
    was_refused = deed.was_stopped or record.get("toolDenialKind") or denial_feedback(text) is not None
    if has_run or not (was_refused or _NEVER_RAN.match(text)):
        deed.outcome = Outcome(False, text)


def _note_success(deed: Deed, result: Row, details: Row) -> None:
    action = deed.action.actions[0] if isinstance(deed.action, ToolCall) else None
    deed.outcome = Outcome(True)
    if isinstance(action, Run):
        output = text_of(result.get("content"))
        is_unfinished = details.get("interrupted") or details.get("backgroundTaskId")
        deed.outcome.is_unfinished = bool(is_unfinished) or output.startswith(_IN_THE_BACKGROUND)
        if "stdout" in details:  # the content may be only a preview
            output = f"{string(details.get('stdout'))}\n{string(details.get('stderr'))}"
        deed.outcome.output = output
    elif isinstance(action, Edit):
        _note_the_original(deed, action, text_of(result.get("content")), details)
    elif "answers" in details and details.get("afkTimeoutMs") is None:
        deed.answers = {question: string(answer) for question, answer in mapping(details["answers"]).items()}


def _note_the_original(deed: Deed, edit: Edit, said: str, details: Row) -> None:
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
