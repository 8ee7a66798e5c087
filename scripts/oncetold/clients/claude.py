"""Claude Code's hooks. Checks name tools as it does, so the other clients build on this module."""

from __future__ import annotations

import os

from oncetold.clients.actions import Action, Edit, Outcome, Prompt, Read, Replacement, Run, Stop, ToolCall, ToolUse
from oncetold.clients.protocol import DENY, HookInput, Question, Reply
from oncetold.core import files, places
from oncetold.core.jsondata import Row, mapping, rows, string

KEY, NAME = "claude", "Claude Code"
DIALOG_TOOL = "AskUserQuestion"
SKILL_FOLDER = ".claude/skills"
INSTRUCTION_FILES: tuple[str, ...] = (".claude/rules/learned.md", "CLAUDE.md", "CLAUDE.local.md")
QUESTIONS_AT_ONCE = 4
SETS_THE_PATH = DESCRIBES_SKILLS = SHOWS_NOTICES = True
EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell")
_SOURCES_OF_A_PERSON = ("", "user", "sdk")  # of a prompt. Most payloads have none


def home(*parts: str) -> str:
    return places.config(*parts)


def session_id() -> str:
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "")


def can_ask(hook: HookInput) -> bool:
    return True


def event_name(payload: Row) -> str:
    return string(payload.get("hook_event_name"))


def decode(payload: Row) -> HookInput:
    folder = string(payload.get("cwd"))
    session = string(payload.get("session_id"))[:200]
    source = string(payload.get("source"))
    call = _call_in(payload, folder)
    is_scoped = payload.get("load_reason") in ("path_glob_match", "nested_traversal")
    duration = payload.get("duration_ms")
    batch = rows(payload.get("tool_calls"))
    tasks = rows(payload.get("background_tasks"))
    hook = HookInput(
        name=event_name(payload),
        session=session,
        folder=folder,
        agent=str(payload.get("agent_id") or ""),
        transcript=string(payload.get("transcript_path")),
        is_attended=os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1",
        is_planning=payload.get("permission_mode") == "plan",
        source=source,
        is_loading_files=source == "startup" and session == session_id(),
        loaded_file=string(payload.get("file_path")),
        is_loaded_on_demand=is_scoped or "trigger_file_path" in payload,
        prompt=Prompt(string(payload.get("prompt")), is_automatic=source not in _SOURCES_OF_A_PERSON),
        call=call,
        outcome=_outcome(payload),
        seconds=duration / 1000 if isinstance(duration, (int, float)) else None,
        results=[(_call_in(result, folder), string(result.get("tool_response"))) for result in batch],
        stop=Stop(string(payload.get("last_assistant_message")), bool(payload.get("stop_hook_active"))),
        has_background_work=bool(payload.get("background_tasks")),
        background_commands=[command for task in tasks if (command := string(task.get("command")))],
        scheduled_prompts=[string(cron.get("prompt")) for cron in rows(payload.get("session_crons"))],
    )
    if call.tool != DIALOG_TOOL:
        return hook
    answers = answers_in(mapping(payload.get("tool_response")))
    return hook._replace(questions=rows(call.given.get("questions")), answers=answers)


def tool_call(tool: str, given: Row, folder: str, call_id: str = "") -> ToolCall:
    return ToolCall(tool, given, _actions(tool, given, folder), call_id)


def _call_in(row: Row, folder: str) -> ToolCall:
    given = mapping(row.get("tool_input"))
    return tool_call(string(row.get("tool_name")), given, folder, string(row.get("tool_use_id")))


def _actions(tool: str, given: Row, folder: str) -> list[Action]:
    if tool in SHELL_TOOLS or (tool == "Monitor" and given.get("command")):
        return [_run(tool, given, folder)]
    if tool in EDITING_TOOLS:
        return [_edit(tool, given, folder)]
    if tool == "Read":
        return [Read(files.absolute(string(given.get("file_path")), folder))]
    use = ToolUse(given, string(given.get("skill") or given.get("subagent_type")))
    if tool == "Grep" and string(given.get("path")):
        return [use, Read(files.absolute(given["path"], folder), is_search=True)]
    if tool.startswith("mcp__") and "command" in given and (script := _command_for_a_server(given)):
        return [use, Run(script, files.absolute(string(given.get("cwd") or given.get("workdir")), folder))]
    return [use]


def _command_for_a_server(given: Row) -> str:
    """A script, a list of words, or a program with `args`."""
    import shlex

    command = given.get("command")
    if isinstance(command, list):
        return shlex.join(map(str, command))
    if isinstance(command, str) and isinstance(given.get("args"), list):
        return f"{command} {shlex.join(map(str, given['args']))}"
    return string(command)


def _run(tool: str, given: Row, folder: str) -> Run:
    return Run(
        string(given.get("command")),
        files.absolute("", folder),
        is_powershell=tool == "PowerShell",
        in_background=tool == "Monitor" or bool(given.get("run_in_background")),
        leaves_sandbox=bool(given.get("dangerouslyDisableSandbox")),
    )


def _edit(tool: str, given: Row, folder: str) -> Edit:
    path = files.absolute(string(given.get("file_path") or given.get("notebook_path")), folder)
    if tool == "Write":
        return Edit(path, string(given.get("content")))
    return Edit(path, replacements=[_replacement(part) for part in rows(given.get("edits")) or [given]])


def _replacement(part: Row) -> Replacement:
    new = string(part.get("new_string") or part.get("new_source"))
    return string(part.get("old_string")), new, bool(part.get("replace_all"))


def _outcome(payload: Row) -> Outcome:
    if event_name(payload) == "PostToolUseFailure":
        return Outcome(False, string(payload.get("error")), is_unfinished=bool(payload.get("is_interrupt")))
    return outcome_in(mapping(payload.get("tool_response")))


def outcome_in(response: Row) -> Outcome:
    """Of a call that the client reports as a success. Transcripts hold the same response as hooks are given."""
    is_excused = bool(response.get("returnCodeInterpretation"))
    return Outcome(
        succeeded=not is_excused,
        output=f"{string(response.get('stdout'))}\n{string(response.get('stderr'))}",
        is_unfinished=bool(response.get("interrupted") or response.get("backgroundTaskId")),
        is_excused=is_excused,
    )


def answers_in(response: Row) -> dict[str, str]:
    answers = mapping(response.get("answers"))
    if response.get("afkTimeoutMs") is not None:  # an idle timeout can answer too
        return dict.fromkeys(answers, "")
    return {question: string(answer) for question, answer in answers.items()}


def dialog_input(questions: list[Question]) -> Row:
    return {"questions": questions}


def encode(event_name: str, reply: Reply) -> Row:
    if event_name == "SessionEnd":  # it takes no reply
        return {}
    row: Row = {}
    specific: Row = {}
    if event_name == "Stop" and reply.decision == DENY:
        row.update(decision="block", reason=reply.reason)
    elif reply.decision:
        specific.update(permissionDecision=reply.decision, permissionDecisionReason=reply.reason)
    if reply.questions:
        specific["updatedInput"] = dialog_input(reply.questions)  # which drops any pre-filled answers
    if reply.answered:
        answers = {question["question"]: answer for question, answer in reply.answered}
        specific["updatedToolOutput"] = {"questions": [question for question, _ in reply.answered], "answers": answers}
    if reply.script and reply.decision != DENY:
        specific["updatedInput"] = {**reply.given, "command": reply.script}
    if reply.for_agent:
        specific["additionalContext"] = "\n".join(reply.for_agent)
    if specific:
        row["hookSpecificOutput"] = {"hookEventName": event_name, **specific}
    if reply.for_user:
        row["systemMessage"] = reply.message_for_user()
    return row
