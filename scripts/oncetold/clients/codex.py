"""OpenAI's Codex CLI. Its hooks have Claude Code's form, but cannot ask and are not told how a command ended."""

from __future__ import annotations

import os
import re

from oncetold.clients import claude
from oncetold.clients.actions import Outcome, Run, ToolCall, patch_call
from oncetold.clients.protocol import ALLOW, DENY, HookInput, Question, Reply
from oncetold.clients.workarounds import last_record_with, wait_until, without_exports
from oncetold.core import files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, rows, string

KEY, NAME = "codex", "Codex"
DIALOG_TOOL = "mcp__oncetold__ask"  # see codex_server.py
SKILL_FOLDER = ".agents/skills"
INSTRUCTION_FILES: tuple[str, ...] = ("AGENTS.md",)
QUESTIONS_AT_ONCE = 1
SETS_THE_PATH = DESCRIBES_SKILLS = False
SHOWS_NOTICES = True
_REVIEW = ("/oncetold:review", "the skill oncetold:source-command-review")  # Codex makes a command into a skill
_PATIENCE = 0.1  # seconds, for an exit code
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"""
_FIELD = re.compile(rf"""\b(cmd|workdir)["']?\s*:\s*({_STRING}|\w+)""")
_CONSTANT = re.compile(rf"\b(?:const|let) (\w+)\s*=\s*({_STRING})")
_AS_JSON = {'"': '\\"', "\n": "\\n", "\t": "\\t", "\\'": "'", "\\`": "`", "\\$": "$"}
NOT_TYPED = ("<send_user_message_question_reply>", "<subagent_notification>", "<hook_prompt")


def home(*parts: str) -> str:
    return os.path.join(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"), *parts)


def session_id() -> str:
    return os.environ.get("CODEX_SESSION_ID") or os.environ.get("CODEX_THREAD_ID", "")


def can_ask(hook: HookInput) -> bool:
    return False


def event_name(payload: Row) -> str:
    name = claude.event_name(payload)
    if string(payload.get("prompt")).startswith(NOT_TYPED):
        return ""
    if name != "PostToolUse":
        return name
    if os.path.exists(string(payload.get("transcript_path"))):
        wait_until(lambda: _outcome(payload).succeeded is not None, _PATIENCE)
    return _name_after(_outcome(payload))


def _name_after(outcome: Outcome) -> str:
    return "PostToolUseFailure" if outcome.succeeded is False else "PostToolUse"


def decode(payload: Row) -> HookInput:
    hook = claude.decode(payload)
    if hook.name in ("UserPromptSubmit", "Stop"):
        return hook._replace(is_attended=_has_a_person(hook.transcript))
    if hook.name == "SessionStart":
        return hook._replace(is_attended=False, instructions=_instructions(hook.transcript))
    turn = last_record_with(hook.transcript, '"turn_context"', '"cwd"')
    session_folder = string(mapping(turn.get("payload")).get("cwd"))
    folder = string(payload.get("workspace_cwd")) or hook.folder
    if hook.call.tool == "Bash" and session_folder in ("", folder):
        folder = files.absolute(_workdir(hook), folder)
    hook = hook._replace(
        is_attended=False,
        session_folder=session_folder,
        call=tool_call(hook.call.tool, hook.call.given, folder, hook.call.id),
        parent_call=string(payload.get("parent_tool_use_id")),
    )
    if hook.name == "PostToolUse":
        outcome = _outcome(payload)
        hook = hook._replace(name=_name_after(outcome), outcome=outcome)
    if hook.call.tool == DIALOG_TOOL:
        questions = [{"question": jsondata.dumps(hook.call.given)}]
        hook = hook._replace(questions=questions, answers=_answers(mapping(payload.get("tool_response"))))
    return hook


def tool_call(tool: str, given: Row, folder: str, call_id: str = "") -> ToolCall:
    if tool == "apply_patch":
        return patch_call(string(given.get("command")), folder, call_id)
    if tool != "Bash":
        return claude.tool_call(tool, given, folder, call_id)
    script = without_exports(string(given.get("command")))
    run = Run(script, files.absolute("", folder), is_powershell=os.name == "nt")
    return ToolCall(tool, {**given, "command": script}, [run], call_id)


def _workdir(hook: HookInput) -> str:
    """Some versions give a hook the session's folder, wherever the command runs. The model's request has its own."""
    if workdir := string(hook.call.given.get("workdir")):
        return workdir
    if request := last_record_with(hook.transcript, f'"{hook.call.id}"', '"function_call"'):
        return string(arguments_of(mapping(request.get("payload"))).get("workdir"))
    request = last_record_with(hook.transcript, '"custom_tool_call"', '"exec"')
    commands = _commands_in(string(mapping(request.get("payload")).get("input")))
    script = without_exports(string(hook.call.given.get("command")))
    workdirs = {workdir for command, workdir in commands if command == script}
    return workdirs.pop() if len(workdirs) == 1 else ""


def _commands_in(script: str) -> list[tuple[str, str]]:
    """Newer models call their tools from JavaScript. Each command that it spells out, with its `workdir`."""
    constants = dict(_CONSTANT.findall(script))
    commands = []
    for call in script.split("tools.exec_command(")[1:]:
        fields = {name: _value_of(constants.get(value, value)) for name, value in reversed(_FIELD.findall(call))}
        commands.append((fields.get("cmd", ""), fields.get("workdir", "")))
    return commands


def _value_of(literal: str) -> str:
    """Of a string in JavaScript; empty for anything else."""
    if not literal.startswith(tuple("\"'`")):
        return ""
    as_json = re.sub(r'\\.|[\n\t"]', lambda sign: _AS_JSON.get(sign[0], sign[0]), literal[1:-1])
    try:
        return string(jsondata.loads(f'"{as_json}"'))
    except ValueError:
        return ""


def arguments_of(request: Row) -> Row:
    """Of a function that the model called, as the transcript has it."""
    try:
        return mapping(jsondata.loads(string(request.get("arguments"))))
    except ValueError:
        return {}


def _outcome(payload: Row) -> Outcome:
    output = string(payload.get("tool_response"))
    if payload.get("tool_name") == "apply_patch":
        return Outcome(not output.startswith("Exit code") or output.startswith("Exit code: 0"), output)
    if payload.get("tool_name") != "Bash":
        return Outcome(not mapping(payload.get("tool_response")).get("isError"), output)
    code = _exit_code(string(payload.get("transcript_path")), string(payload.get("tool_use_id")))
    if code is None:
        return Outcome(None, output)
    if code:
        return Outcome(False, f"Exit code {code}\n{output}")
    return Outcome(True, output)


def _exit_code(transcript: str, call_id: str) -> int | None:
    record = last_record_with(transcript, f'"{call_id}"', '"exit_code"') if call_id else {}
    event = mapping(record.get("payload"))
    code = mapping(event.get("item") or event).get("exit_code")
    return code if isinstance(code, int) else None


def _instructions(transcript: str) -> str:
    """What the model was given of AGENTS.md: Codex cuts a long file, and skips one that has an override."""
    record = last_record_with(transcript, '"agents_md"', '"world_state"')
    state = mapping(mapping(record.get("payload")).get("state"))
    return string(mapping(state.get("agents_md")).get("text"))


def _has_a_person(transcript: str) -> bool:
    """The transcript's first line names the program that started the session."""
    try:
        with open(files.open_regular(transcript, os.O_RDONLY), "rb") as file:
            opening = jsondata.loads(file.readline(2**20))
    except (OSError, ValueError, Problem):
        return False
    return mapping(mapping(opening).get("payload")).get("originator") == "codex-tui"


def _answers(response: Row) -> dict[str, str]:
    """The server says what it showed, so an answer is tied to the text on the screen."""
    said = mapping(mapping(response.get("_meta")).get("oncetold"))
    if not said:
        return {}
    return {string(said.get("shown")): string(said.get("answer"))}


def dialog_input(questions: list[Question]) -> Row:
    """Only the tag that ends the question: the hook supplies the rest."""
    return {"proposal": string(questions[0].get("question")).rpartition(" ")[2].rstrip("]")}


def encode(event_name: str, reply: Reply) -> Row:
    if event_name == "SessionEnd":
        return {}
    row: Row = {}
    if reply.for_user:
        row["systemMessage"] = reply.message_for_user().replace(*_REVIEW)
    if event_name == "Stop":
        if reason := reply.reason_to_go_on():
            row.update(decision="block", reason=reason)
        return row
    specific = _decision(reply)
    if reply.for_agent:
        specific["additionalContext"] = "\n".join(reply.for_agent)
    if specific:
        row["hookSpecificOutput"] = {"hookEventName": event_name.removesuffix("Failure"), **specific}
    return row


def _decision(reply: Reply) -> Row:
    """Codex takes `ask`, and `allow` with no new input, for a hook that failed, and runs the call."""
    if reply.decision not in ("", ALLOW):
        return {"permissionDecision": DENY, "permissionDecisionReason": reply.reason}
    if reply.questions:
        question = reply.questions[0]
        labels = [option["label"] for option in rows(question.get("options"))]
        given = {**dialog_input([question]), "text": question["question"], "answers": labels}
    elif reply.script:
        given = {**reply.given, "command": reply.script}
    else:
        return {}
    return {"permissionDecision": ALLOW, "updatedInput": given}
