"""GitHub Copilot CLI. Its events have Claude Code's names; its tools, results and replies have shapes of their own."""

from __future__ import annotations

import os

from oncetold.clients import claude
from oncetold.clients.actions import Outcome, Prompt, Stop, ToolCall, patch_call
from oncetold.clients.protocol import DENY, TOLD, HookInput, Question, Reply
from oncetold.clients.workarounds import last_record_with, wait_until, without_exports
from oncetold.core.jsondata import Row, mapping, rows, string

KEY, NAME = "copilot", "Copilot CLI"
DIALOG_TOOL = "ask_user"
SKILL_FOLDER = claude.SKILL_FOLDER
INSTRUCTION_FILES: tuple[str, ...] = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/**/*.md", ".github/copilot-instructions.md"),
)
QUESTIONS_AT_ONCE = 1
DESCRIBES_SKILLS = True
SETS_THE_PATH = SHOWS_NOTICES = False
# Transcripts have the names on the left. Hooks get most of those on the right.
_TOOLS = {
    **{"bash": "Bash", "powershell": "PowerShell", "create": "Write", "edit": "Edit", "view": "Read"},
    **{"grep": "Grep", "rg": "Grep", "glob": "Glob", "skill": "Skill", "task": "Agent", "Task": "Agent"},
    **{"web_fetch": "WebFetch", "web_search": "WebSearch", "ask_user": "AskUserQuestion"},
}
_FIELDS = {
    "path": "file_path",
    "file_text": "content",
    "old_str": "old_string",
    "new_str": "new_string",
    "agent_type": "subagent_type",
}
_CONTINUATION = "Stop hook feedback: "  # the reason for going on comes back as if it were typed
_AUTOPILOTS_CONTINUATION = "You have not yet marked the task as complete"
NOT_TYPED = (_CONTINUATION, "<system_notification>", "<skill-context", _AUTOPILOTS_CONTINUATION)
_PATIENCE = 0.5  # seconds
_ANSWER_LEADS = ("User responded: ", "User selected: ")


def home(*parts: str) -> str:
    return os.path.join(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"), *parts)


def session_id() -> str:
    return os.environ.get("COPILOT_AGENT_SESSION_ID", "")


def can_ask(hook: HookInput) -> bool:
    _let_the_transcript_catch_up(hook.transcript, hook.time)
    is_headless = "non-interactive mode" in _how_it_runs(hook.transcript)
    return not is_headless and _mode(hook.transcript) != "autopilot"


def _let_the_transcript_catch_up(transcript: str, time: str) -> None:
    """It is written about a tenth of a second late, and has a line for the start of each hook."""

    def is_up_to_date() -> bool:
        return string(last_record_with(transcript, '"hook.start"').get("timestamp", time)) >= time

    wait_until(is_up_to_date, _PATIENCE)


def _mode(transcript: str) -> str:
    return string(mapping(last_record_with(transcript, '"session.mode_changed"').get("data")).get("newMode"))


def _how_it_runs(transcript: str) -> str:
    """The opening of the client's instructions to the model is the only sign of whether a person is there."""
    return string(mapping(last_record_with(transcript, '"system.message"').get("data")).get("content"))[:300]


def event_name(payload: Row) -> str:
    name = claude.event_name(payload)
    if name in ("UserPromptSubmit", "Stop"):
        _let_the_transcript_catch_up(_transcript(payload), string(payload.get("timestamp")))
    if name == "UserPromptSubmit" and _is_from_a_hook(payload):
        return ""
    if name == "PostToolUse" and _outcome(payload).succeeded is False:
        return "PostToolUseFailure"
    return name


def decode(payload: Row) -> HookInput:
    name, folder, transcript = event_name(payload), string(payload.get("cwd")), _transcript(payload)
    hook = HookInput(
        name=name,
        session=string(payload.get("session_id"))[:200],
        folder=folder,
        agent=str(payload.get("agent_id") or ""),
        transcript=transcript,
        time=string(payload.get("timestamp")),
        source=string(payload.get("source")).replace("new", "startup"),
        prompt=Prompt(string(payload.get("prompt"))),
        may_overtake_the_start=name == "UserPromptSubmit",
        call=_call_in(payload, folder, transcript),
        outcome=_outcome(payload),
    )
    if hook.call.tool == "AskUserQuestion":
        text = string(hook.call.given.get("message"))
        hook = hook._replace(questions=[{"question": text}], answers={text: _answer(hook.outcome.output)})
    if name == "Stop":
        said = mapping(last_record_with(transcript, '"assistant.message"').get("data"))
        hook = hook._replace(stop=Stop(string(said.get("content")), bool(payload.get("stop_hook_active"))))
    if name in ("UserPromptSubmit", "Stop"):
        mode = _mode(transcript)
        is_attended = mode != "autopilot" and "an interactive tool" in _how_it_runs(transcript)
        hook = hook._replace(is_attended=is_attended, is_planning=mode == "plan")
    if name in ("PreToolUse", "Stop"):
        hook = hook._replace(results=_last_refusal(transcript, folder))
    return hook


def _call_in(payload: Row, folder: str, transcript: str) -> ToolCall:
    """A hook is told `SERVER-TOOL`, and either part may hold hyphens. The transcript has them apart."""
    name = string(payload.get("tool_name"))
    if name.count("-") > 1:
        _let_the_transcript_catch_up(transcript, string(payload.get("timestamp")))
        started = last_record_with(transcript, f'"{name}"', '"tool.execution_start"', '"mcpServerName"')
        name = _name_in(mapping(started.get("data"))) or name
    return tool_call(name, payload.get("tool_input"), folder)


def _name_in(request: Row) -> str:
    server, tool = string(request.get("mcpServerName")), string(request.get("mcpToolName"))
    if server and tool:
        return f"mcp__{server}__{tool}"
    return string(request.get("name") or request.get("toolName"))


def _last_refusal(transcript: str, folder: str) -> list[tuple[ToolCall, str]]:
    """No hook is told what the user typed into a permission dialog."""
    answered = mapping(last_record_with(transcript, '"permission.completed"', '"feedback"').get("data"))
    feedback, call_id = string(mapping(answered.get("result")).get("feedback")), string(answered.get("toolCallId"))
    if not (feedback and call_id):
        return []
    started = mapping(last_record_with(transcript, call_id, '"tool.execution_start"').get("data"))
    call = requested_call({**started, "toolCallId": call_id}, folder)
    return [(call, f"The user doesn't want to proceed; the user said: {feedback}")]  # as Claude Code words it


def tool_call(tool: str, given: object, folder: str, call_id: str = "") -> ToolCall:
    patch = string(given) or string(mapping(given).get("input") or mapping(given).get("patch"))
    if tool in ("Edit", "apply_patch") and patch:
        return patch_call(patch, folder, call_id)
    tool, fields = _TOOLS.get(tool, tool), mapping(given)
    if "-" in tool[:200] and not tool.startswith("mcp__"):
        first, *others = [f"mcp__{tool[:at]}__{tool[at + 1 :]}" for at, sign in enumerate(tool[:200]) if sign == "-"]
        return claude.tool_call(first, fields, folder, call_id)._replace(other_names=others)
    if tool in ("Write", "Edit", "Read", "Agent"):
        fields = {_FIELDS.get(name, name): value for name, value in fields.items()}
    elif tool == "Bash":  # with no id, a call is known by what it holds, before and after a hook has rewritten it
        fields = {**fields, "command": without_exports(string(fields.get("command")))}
    call = claude.tool_call(tool, fields, folder, call_id)
    if not call.run:
        return call
    is_powershell = call.run.is_powershell or os.name == "nt"
    in_background = fields.get("mode") in ("async", "detached") or bool(fields.get("detach"))
    return call._replace(actions=[call.run._replace(is_powershell=is_powershell, in_background=in_background)])


def requested_call(request: Row, folder: str) -> ToolCall:
    """As the transcript has it."""
    return tool_call(_name_in(request), request.get("arguments"), folder, string(request.get("toolCallId")))


def outcome_of(text: str) -> Outcome:
    """Of a shell command. A line at the end of its output says how it ended, unless it is still running."""
    output, mark, ending = text.rstrip().rpartition("\n<" if "\n<" in text else "<")
    code = ending.partition("exit code ")[2].removesuffix(">")
    if not (mark and code.lstrip("-").isdecimal()):
        return Outcome(None, text, is_unfinished=ending.startswith("command started"))
    if code == "0":
        return Outcome(True, output)
    return Outcome(False, f"Exit code {code}\n{output}")


def _outcome(payload: Row) -> Outcome:
    if claude.event_name(payload) == "PostToolUseFailure":
        return Outcome(False, string(payload.get("error")))
    text = string(mapping(payload.get("tool_result")).get("text_result_for_llm"))
    if payload.get("tool_name") in claude.SHELL_TOOLS:
        return outcome_of(text)
    return Outcome(True, text)


def _answer(result: str) -> str:
    """Empty when the user closed the dialog, or the client answered for them as autopilot does."""
    return result.partition(": ")[2].strip() if result.startswith(_ANSWER_LEADS) else ""


def _transcript(payload: Row) -> str:
    session = os.path.basename(string(payload.get("session_id")))
    return string(payload.get("transcript_path")) or home("session-state", session, "events.jsonl")


def _is_from_a_hook(payload: Row) -> bool:
    """Ours says so itself. Another plugin's reason is in the transcript, as the output of the last Stop hook."""
    prompt = string(payload.get("prompt")).strip()
    if prompt.startswith(NOT_TYPED):
        return True
    stop = last_record_with(_transcript(payload), '"agentStop"', '"hook.end"')
    reason = string(mapping(mapping(stop.get("data")).get("output")).get("reason")).strip()
    return bool(reason) and reason in prompt


def dialog_input(questions: list[Question]) -> Row:
    """It takes one question at a time."""
    labels = [option["label"] for option in rows(questions[0].get("options"))]
    field = {"type": "string", "enum": labels}
    return {"message": questions[0]["question"], "requestedSchema": {"properties": {"answer": field}}}


def encode(event_name: str, reply: Reply) -> Row:
    if event_name == "Stop" and (reason := reply.reason_to_go_on()):
        return {"decision": "block", "reason": _CONTINUATION + reason}
    if event_name in ("Stop", "SessionEnd"):
        return {}
    specific: Row = {}
    if context := _context(reply):
        specific["additionalContext"] = context
    if event_name != "PreToolUse":
        return specific
    if reply.decision:
        specific.update(permissionDecision=reply.decision, permissionDecisionReason=reply.reason)
    if reply.questions:
        specific["updatedInput"] = dialog_input(reply.questions)
    elif reply.script and reply.decision != DENY:
        specific["updatedInput"] = {**reply.given, "command": reply.script}
    return specific and {"hookSpecificOutput": {"hookEventName": event_name, **specific}}


def _context(reply: Reply) -> str:
    """The client shows no message of a hook's, so the agent passes them on."""
    lines = [line for line in reply.for_agent if not line.startswith(TOLD)]
    said = "\n".join(lines)
    return "\n".join(lines + [f"Tell the user: {line}" for line in reply.for_user if line not in said])
