"""GitHub Copilot CLI. Its events have Claude Code's names; its tools, results and replies have shapes of their own."""

from __future__ import annotations

import os
import re

from oncetold.clients import claude
from oncetold.clients.actions import Outcome, Prompt, Stop, ToolCall, patch_call
from oncetold.clients.protocol import TOLD, Client, HookInput, Question, Reply
from oncetold.clients.workarounds import last_record_with, settings_text, wait_until, without_exports
from oncetold.core.jsondata import Row, mapping, rows, string

# Transcripts have the names on the left. Hooks get most of those on the right.
_TOOLS = {
    "bash": "Bash",
    "powershell": "PowerShell",
    "create": "Write",
    "edit": "Edit",
    "view": "Read",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "skill": "Skill",
    "task": "Agent",
    "Task": "Agent",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "ask_user": "AskUserQuestion",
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


class Copilot(Client):
    KEY, NAME = "copilot", "Copilot CLI"
    HOME_VARIABLE = "COPILOT_HOME"
    DIALOG_TOOL = "ask_user"
    INSTRUCTION_FILES = (
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        ".claude/rules/**/*.md",
        ".github/copilot-instructions.md",
    )
    SKILL_FOLDER = ".claude/skills"
    SHOWS_NOTICES = False
    STARTS_BEFORE_A_PROMPT = False
    MANIFEST = ".github/plugin"

    def decode(self, payload: Row) -> HookInput:
        session = string(payload.get("session_id"))
        usual_transcript = self.home("session-state", os.path.basename(session), "events.jsonl")
        hook = HookInput(
            name=string(payload.get("hook_event_name")),
            session=session[:200],
            folder=string(payload.get("cwd")),
            agent=str(payload.get("agent_id") or ""),
            transcript=string(payload.get("transcript_path")) or usual_transcript,
            time=string(payload.get("timestamp")),
            source=string(payload.get("source")).replace("new", "startup"),
            prompt=Prompt(string(payload.get("prompt"))),
            outcome=_outcome(payload),
        )
        hook = hook._replace(call=_call_in(payload, hook))
        if hook.call.tool == "AskUserQuestion":
            text = string(hook.call.given.get("message"))
            hook = hook._replace(questions=[{"question": text}], answers={text: _answer(hook.outcome.output)})
        if hook.name in ("UserPromptSubmit", "Stop"):
            _let_the_transcript_catch_up(hook)
            mode = _mode(hook)
            is_attended = mode != "autopilot" and "an interactive tool" in _how_it_runs(hook)
            hook = hook._replace(is_attended=is_attended, is_planning=mode == "plan")
        if hook.name in ("PreToolUse", "Stop"):
            hook = hook._replace(results=_last_refusal(hook))

        if hook.name == "Stop":
            message = string(_last(hook, '"assistant.message"').get("content"))
            return hook._replace(stop=Stop(message, bool(payload.get("stop_hook_active"))))
        if hook.name == "UserPromptSubmit" and _is_from_a_hook(hook):
            return hook._replace(name="")
        if hook.name == "PostToolUse" and hook.outcome.succeeded is False:
            return hook._replace(name="PostToolUseFailure")
        return hook

    def encode(self, hook: HookInput, reply: Reply) -> Row:
        if hook.name == "Stop" and (reason := reply.reason_to_go_on()):
            return {"decision": "block", "reason": _CONTINUATION + reason}
        if hook.name in ("Stop", "SessionEnd"):
            return {}
        fields: Row = {}
        if context := _context(reply):
            fields["additionalContext"] = context
        if hook.name != "PreToolUse":
            return fields
        fields.update(self.decision_fields(hook, reply))
        if not fields:
            return {}
        return {"hookSpecificOutput": {"hookEventName": hook.name, **fields}}

    def can_ask(self, hook: HookInput) -> bool:
        _let_the_transcript_catch_up(hook)
        return "non-interactive mode" not in _how_it_runs(hook) and _mode(hook) != "autopilot"

    def dialog_input(self, questions: list[Question]) -> Row:
        labels = [option["label"] for option in rows(questions[0].get("options"))]
        form = {"properties": {"answer": {"type": "string", "enum": labels}}}
        return {"message": questions[0]["question"], "requestedSchema": form}

    def has_the_plugin(self) -> bool:
        """The client's JSON has comments, so this looks for the line that the client writes."""
        return bool(re.search(r'"oncetold@[^"]+"\s*:\s*true', settings_text(self.home("settings.json"))))


CLIENT = Copilot()


def _last(hook: HookInput, *texts: str) -> Row:
    """The data of the transcript's last record that holds these texts."""
    return mapping(last_record_with(hook.transcript, *texts).get("data"))


def _let_the_transcript_catch_up(hook: HookInput) -> None:
    """Waits until this hook's own start is logged, about a tenth of a second late."""

    def is_up_to_date() -> bool:
        record = last_record_with(hook.transcript, '"hook.start"')
        return string(record.get("timestamp", hook.time)) >= hook.time

    wait_until(is_up_to_date, _PATIENCE)


def _mode(hook: HookInput) -> str:
    return string(_last(hook, '"session.mode_changed"').get("newMode"))


def _how_it_runs(hook: HookInput) -> str:
    """The opening of the client's instructions to the model is the only sign of whether a person is there."""
    return string(_last(hook, '"system.message"').get("content"))[:300]


def _is_from_a_hook(hook: HookInput) -> bool:
    """Our own continuation says so. Another plugin's is in the transcript, as the output of the last Stop hook."""
    prompt = hook.prompt.text.strip()
    if prompt.startswith(NOT_TYPED):
        return True
    output = mapping(_last(hook, '"agentStop"', '"hook.end"').get("output"))
    reason = string(output.get("reason")).strip()
    return bool(reason) and reason in prompt


def _last_refusal(hook: HookInput) -> list[tuple[ToolCall, str]]:
    """Only the transcript has what the user typed into a permission dialog."""
    answered = _last(hook, '"permission.completed"', '"feedback"')
    feedback = string(mapping(answered.get("result")).get("feedback"))
    call_id = string(answered.get("toolCallId"))
    if not (feedback and call_id):
        return []
    request = _last(hook, call_id, '"tool.execution_start"')
    call = requested_call({**request, "toolCallId": call_id}, hook.folder)
    return [(call, f"The user doesn't want to proceed; the user said: {feedback}")]  # as in Claude Code


def _call_in(payload: Row, hook: HookInput) -> ToolCall:
    """A hook is told `SERVER-TOOL`, and either part may hold hyphens. The transcript has them apart."""
    name = string(payload.get("tool_name"))
    if name.count("-") > 1:
        _let_the_transcript_catch_up(hook)
        name = _name_in(_last(hook, f'"{name}"', '"tool.execution_start"', '"mcpServerName"')) or name
    return _tool_call(name, payload.get("tool_input"), hook.folder)


def requested_call(request: Row, folder: str) -> ToolCall:
    """A call as the transcript has it."""
    return _tool_call(_name_in(request), request.get("arguments"), folder, string(request.get("toolCallId")))


def _name_in(request: Row) -> str:
    server, tool = string(request.get("mcpServerName")), string(request.get("mcpToolName"))
    if server and tool:
        return f"mcp__{server}__{tool}"
    return string(request.get("name") or request.get("toolName"))


def _tool_call(tool: str, given: object, folder: str, call_id: str = "") -> ToolCall:
    fields = mapping(given)
    patch = string(given) or string(fields.get("input") or fields.get("patch"))
    if tool in ("Edit", "apply_patch") and patch:
        return patch_call(patch, folder, call_id)
    tool = _TOOLS.get(tool, tool)
    hyphens = [at for at, sign in enumerate(tool[:200]) if sign == "-"]
    if hyphens and not tool.startswith("mcp__"):
        first, *others = [f"mcp__{tool[:at]}__{tool[at + 1 :]}" for at in hyphens]
        return claude.tool_call(first, fields, folder, call_id)._replace(other_names=others)
    if tool in ("Write", "Edit", "Read", "Agent"):
        fields = {_FIELDS.get(name, name): value for name, value in fields.items()}
    elif tool == "Bash":  # with no id, a call is known by what it holds, before and after a rewrite
        fields = {**fields, "command": without_exports(string(fields.get("command")))}
    call = claude.tool_call(tool, fields, folder, call_id)
    if not call.run:
        return call
    run = call.run._replace(
        is_powershell=call.run.is_powershell or os.name == "nt",
        in_background=fields.get("mode") in ("async", "detached") or bool(fields.get("detach")),
    )
    return call._replace(actions=[run])


def outcome_of(text: str) -> Outcome:
    """A line at the end of a shell command's output says how it ended, unless it is still running."""
    output, mark, ending = text.rstrip().rpartition("\n<" if "\n<" in text else "<")
    code = ending.partition("exit code ")[2].removesuffix(">")
    if not (mark and code.lstrip("-").isdecimal()):
        return Outcome(None, text, is_unfinished=ending.startswith("command started"))
    if code == "0":
        return Outcome(True, output)
    return Outcome(False, f"Exit code {code}\n{output}")


def _outcome(payload: Row) -> Outcome:
    if payload.get("hook_event_name") == "PostToolUseFailure":
        return Outcome(False, string(payload.get("error")))
    text = string(mapping(payload.get("tool_result")).get("text_result_for_llm"))
    if payload.get("tool_name") in claude.SHELL_TOOLS:
        return outcome_of(text)
    return Outcome(True, text)


def _answer(result: str) -> str:
    """Empty when the user closed the dialog, or the client answered for them as autopilot does."""
    if result.startswith(("User responded: ", "User selected: ")):
        return result.partition(": ")[2].strip()
    return ""


def _context(reply: Reply) -> str:
    """The client shows no message of a hook's, so the agent passes them on."""
    lines = [line for line in reply.for_agent if not line.startswith(TOLD)]
    said = "\n".join(lines)
    lines += [f"Tell the user: {line}" for line in reply.for_user if line not in said]
    return "\n".join(lines)
