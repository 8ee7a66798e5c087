"""Claude Code's hooks. Checks name tools as it does, so the other clients build on this module."""

from __future__ import annotations

import os
from contextlib import suppress

from oncetold.clients.actions import Action, Edit, Outcome, Prompt, Read, Run, Stop, ToolCall, ToolUse
from oncetold.clients.protocol import DENY, Client, HookInput, Reply
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, rows, string

EDITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell")
_SOURCES_OF_A_PERSON = ("", "user", "sdk")  # of a prompt. Most payloads have none
_RECENT_BYTES = 8 * 1024


class Claude(Client):
    KEY, NAME = "claude", "Claude Code"
    HOME_VARIABLE = "CLAUDE_CONFIG_DIR"
    DIALOG_TOOL = "AskUserQuestion"
    QUESTIONS_AT_ONCE = 4
    INSTRUCTION_FILES = (".claude/rules/learned.md", "CLAUDE.md", "CLAUDE.local.md")
    SKILL_FOLDER = ".claude/skills"
    SETS_THE_PATH = True
    MANIFEST = ".claude-plugin"

    def decode(self, payload: Row) -> HookInput:
        name = string(payload.get("hook_event_name"))
        session = string(payload.get("session_id"))[:200]
        folder = string(payload.get("cwd"))
        source = string(payload.get("source"))
        is_scoped = payload.get("load_reason") in ("path_glob_match", "nested_traversal")
        duration = payload.get("duration_ms")
        response = mapping(payload.get("tool_response"))
        commands = [string(task.get("command")) for task in rows(payload.get("background_tasks"))]
        hook = HookInput(
            name=name,
            session=session,
            folder=folder,
            agent=str(payload.get("agent_id") or ""),
            transcript=string(payload.get("transcript_path")),
            is_attended=os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1",
            is_planning=payload.get("permission_mode") == "plan",
            source=source,
            is_loading_files=source == "startup" and session == os.environ.get("CLAUDE_CODE_SESSION_ID", ""),
            loaded_file=string(payload.get("file_path")),
            is_loaded_on_demand=is_scoped or "trigger_file_path" in payload,
            prompt=Prompt(string(payload.get("prompt")), source not in _SOURCES_OF_A_PERSON),
            call=_call_in(payload, folder),
            outcome=outcome_in(response),
            seconds=duration / 1000 if isinstance(duration, (int, float)) else None,
            stop=Stop(string(payload.get("last_assistant_message")), bool(payload.get("stop_hook_active"))),
            has_background_work=bool(payload.get("background_tasks")),
            background_commands=list(filter(None, commands)),
            scheduled_prompts=[string(cron.get("prompt")) for cron in rows(payload.get("session_crons"))],
        )
        if name == "PostToolUseFailure":
            error, is_interrupted = string(payload.get("error")), bool(payload.get("is_interrupt"))
            hook = hook._replace(outcome=Outcome(False, error, is_interrupted))
        if batch := rows(payload.get("tool_calls")):
            hook = hook._replace(results=_results_of(batch, hook))
        if hook.call.tool == self.DIALOG_TOOL:
            questions = rows(hook.call.given.get("questions"))
            hook = hook._replace(questions=questions, answers=answers_in(response))
        return hook

    def encode(self, hook: HookInput, reply: Reply) -> Row:
        if hook.name == "SessionEnd":  # it takes no reply
            return {}
        row: Row = {}
        specific: Row = {}
        if hook.name == "Stop" and reply.decision == DENY:
            row.update(decision="block", reason=reply.reason)
        else:
            specific = self.decision_fields(hook, reply)
        if reply.answered:
            specific["updatedToolOutput"] = {
                "questions": [question for question, _ in reply.answered],
                "answers": {question["question"]: answer for question, answer in reply.answered},
            }
        if reply.for_agent:
            specific["additionalContext"] = "\n".join(reply.for_agent)
        if specific:
            row["hookSpecificOutput"] = {"hookEventName": hook.name, **specific}
        if reply.for_user:
            row["systemMessage"] = reply.message_for_user()
        return row

    def can_ask(self, hook: HookInput) -> bool:
        return True

    def home(self, *parts: str) -> str:
        return places.config(*parts)


CLIENT = Claude()


def tool_call(tool: str, given: Row, folder: str, call_id: str = "") -> ToolCall:
    return ToolCall(tool, given, _actions(tool, given, folder), call_id)


def _call_in(row: Row, folder: str) -> ToolCall:
    given = mapping(row.get("tool_input"))
    return tool_call(string(row.get("tool_name")), given, folder, string(row.get("tool_use_id")))


def _results_of(batch: list[Row], hook: HookInput) -> list[tuple[ToolCall, str]]:
    """Leaves out the output of each call that is known to have run, which can be no refusal."""
    ran = []
    with suppress(OSError, Problem):
        ran = os.fsdecode(files.read_end(places.calls_that_ran(hook.session), _RECENT_BYTES)).split()
    calls = [(_call_in(row, hook.folder), string(row.get("tool_response"))) for row in batch]
    return [(call, "" if call.id in ran else result) for call, result in calls]


def _actions(tool: str, given: Row, folder: str) -> list[Action]:
    if tool in SHELL_TOOLS or (tool == "Monitor" and given.get("command")):
        run = Run(
            string(given.get("command")),
            files.absolute("", folder),
            is_powershell=tool == "PowerShell",
            in_background=tool == "Monitor" or bool(given.get("run_in_background")),
            leaves_sandbox=bool(given.get("dangerouslyDisableSandbox")),
        )
        return [run]
    if tool in EDITING_TOOLS:
        return [_edit(tool, given, folder)]
    if tool == "Read":
        return [Read(files.absolute(string(given.get("file_path")), folder))]
    use = ToolUse(given, string(given.get("skill") or given.get("subagent_type")))
    if tool == "Grep" and string(given.get("path")):
        return [use, Read(files.absolute(given["path"], folder), is_search=True)]
    if tool.startswith("mcp__") and "command" in given and (script := _script_for_a_server(given)):
        workdir = string(given.get("cwd") or given.get("workdir"))
        return [use, Run(script, files.absolute(workdir, folder))]
    return [use]


def _edit(tool: str, given: Row, folder: str) -> Edit:
    path = files.absolute(string(given.get("file_path") or given.get("notebook_path")), folder)
    if tool == "Write":
        return Edit(path, string(given.get("content")))
    replacements = []
    for part in rows(given.get("edits")) or [given]:
        new = string(part.get("new_string") or part.get("new_source"))
        replacements.append((string(part.get("old_string")), new, bool(part.get("replace_all"))))
    return Edit(path, replacements=replacements)


def _script_for_a_server(given: Row) -> str:
    """An MCP tool's `command` may be a script, a list of words, or a program with `args`."""
    import shlex

    command = given["command"]
    if isinstance(command, list):
        return shlex.join(map(str, command))
    if isinstance(command, str) and isinstance(given.get("args"), list):
        return f"{command} {shlex.join(map(str, given['args']))}"
    return string(command)


def outcome_in(response: Row) -> Outcome:
    """The outcome of a call that the client reports as a success, to a hook or in a transcript."""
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
