"""OpenAI's Codex CLI. Its hooks have Claude Code's form, but cannot ask and are not told how a command ended."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress

from oncetold import __version__
from oncetold.clients import claude
from oncetold.clients.actions import Outcome, Run, ToolCall, patch_call
from oncetold.clients.protocol import ALLOW, ASK, DENY, Client, HookInput, Question, Reply
from oncetold.clients.workarounds import last_record_with, settings_text, wait_until, without_exports
from oncetold.core import files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping, rows, string

NOT_TYPED = ("<send_user_message_question_reply>", "<subagent_notification>", "<hook_prompt")
_REVIEW_SKILL = "the skill oncetold:source-command-review"  # Codex makes a command into a skill
_PATIENCE = 0.1  # seconds, for an exit code

# In JavaScript
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"""
_FIELD = rf"""\b(cmd|workdir)["']?\s*:\s*({_STRING}|\w+)"""
_CONSTANT = rf"\b(?:const|let) (\w+)\s*=\s*({_STRING})"
_AS_JSON = {'"': '\\"', "\n": "\\n", "\t": "\\t", "\\'": "'", "\\`": "`", "\\$": "$"}

# In config.toml. Python 3.9 reads no TOML, and Codex writes these lines itself.
_ENABLED = r'(?m)^\[plugins\."oncetold@[^"]+"\][^\[]*?^enabled *= *true'
_HOOK_STATE = r'(?m)^\[hooks\.state\."oncetold@[^"]+:pre_tool_use:[^"]+"\]([^\[]*)'

# The dialog's server
_ABOUT = {
    "protocolVersion": "2025-06-18",  # the first with elicitation
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "oncetold", "version": __version__},
}
_TOOL = {
    "name": "ask",
    "description": "Asks the user about a staged proposal, and waits. Pass the `ask` that `oncetold propose` printed.",
    "inputSchema": {"type": "object", "properties": {"proposal": {"type": "string"}}, "required": ["proposal"]},
    "annotations": {"destructiveHint": False, "openWorldHint": False},  # or a permission prompt comes first
}
_FIXED_RESULTS = {"initialize": _ABOUT, "ping": {}, "tools/list": {"tools": [_TOOL]}}
_NOT_STAGED = (
    "Nothing was asked: no such proposal is waiting, or oncetold's hooks are not trusted yet (see /hooks). "
    "The user can decide with `oncetold review` in a terminal."
)


class Codex(Client):
    KEY, NAME = "codex", "Codex"
    HOME_VARIABLE = "CODEX_HOME"
    DIALOG_TOOL = "mcp__oncetold__ask"  # see serve_dialog
    DESCRIBES_SKILLS = False
    MANIFEST = ".codex-plugin"
    ADD, REMOVE = "add", "remove"
    AFTER_INSTALL = "Codex runs no hook until you trust it: pick that when it next starts, and again after each update."

    def decode(self, payload: Row) -> HookInput:
        hook = claude.CLIENT.decode(payload)._replace(is_attended=False)
        if hook.prompt.text.startswith(NOT_TYPED):
            return hook._replace(name="")
        if hook.name in ("UserPromptSubmit", "Stop"):
            return hook._replace(is_attended=_has_a_person(hook.transcript))
        if hook.name == "SessionStart":
            return hook._replace(instructions=_instructions(hook))

        session_folder = string(_last(hook, '"turn_context"', '"cwd"').get("cwd"))
        folder = string(payload.get("workspace_cwd")) or hook.folder
        if hook.call.tool == "Bash" and session_folder in ("", folder):
            folder = files.absolute(_workdir(hook), folder)
        hook = hook._replace(
            session_folder=session_folder,
            call=_with_actions(hook.call, folder),
            parent_call=string(payload.get("parent_tool_use_id")),
        )
        if hook.name == "PostToolUse":
            hook = hook._replace(outcome=_outcome(hook, payload))
            if hook.outcome.succeeded is False:
                hook = hook._replace(name="PostToolUseFailure")
        if hook.call.tool == self.DIALOG_TOOL:
            questions = [{"question": jsondata.dumps(hook.call.given)}]
            hook = hook._replace(questions=questions, answers=_answers(payload))
        return hook

    def encode(self, hook: HookInput, reply: Reply) -> Row:
        if hook.name == "SessionEnd":
            return {}
        row: Row = {}
        if reply.for_user:
            row["systemMessage"] = reply.message_for_user().replace("/oncetold:review", _REVIEW_SKILL)
        if hook.name == "Stop":
            if reason := reply.reason_to_go_on():
                row.update(decision="block", reason=reason)
            return row
        specific = self.decision_fields(hook, reply)
        if reply.for_agent:
            specific["additionalContext"] = "\n".join(reply.for_agent)
        if specific:
            row["hookSpecificOutput"] = {"hookEventName": hook.name.removesuffix("Failure"), **specific}
        return row

    def decision_fields(self, hook: HookInput, reply: Reply) -> Row:
        """Codex takes `ask`, and `allow` with no new input, for a hook that failed, and runs the call."""
        if reply.decision in (ASK, DENY):
            return {"permissionDecision": DENY, "permissionDecisionReason": reply.reason}
        if reply.questions:
            question = reply.questions[0]
            labels = [option["label"] for option in rows(question.get("options"))]
            given = {**self.dialog_input([question]), "text": question["question"], "answers": labels}
        elif reply.script:
            given = {**hook.call.given, "command": reply.script}
        else:
            return {}
        return {"permissionDecision": ALLOW, "updatedInput": given}

    def dialog_input(self, questions: list[Question]) -> Row:
        """The agent passes only the tag that ends the question. The hook supplies the rest."""
        return {"proposal": string(questions[0].get("question")).rpartition(" ")[2].rstrip("]")}

    def has_the_plugin(self) -> bool:
        return bool(re.search(_ENABLED, settings_text(self.home("config.toml"))))

    def hooks_status(self, last_start: float) -> tuple[bool, str]:
        cure = "start `codex` in a terminal and trust them, at its question or with /hooks"
        state = re.search(_HOOK_STATE, settings_text(self.home("config.toml")))
        if not state or "trusted_hash" not in state[1] or re.search("enabled *= *false", state[1]):
            return False, f"Codex has the plugin, but skips its hooks while they are untrusted or off; {cure}."
        if last_start <= self._last_update():
            doubt = "No hook has fired in Codex since the plugin was installed or updated, which leaves them untrusted"
            return False, f"{doubt}; {cure}, then send a prompt."
        return True, "Codex has the plugin, and its hooks are trusted and firing."

    def _last_update(self) -> float:
        times = []
        for market in files.names_if_readable(self.home("plugins", "cache")):
            folder = self.home("plugins", "cache", market, "oncetold")
            for version in files.names_if_readable(folder):
                times.append(os.path.getmtime(os.path.join(folder, version)))
        return max(times, default=0)


CLIENT = Codex()


def _last(hook: HookInput, *texts: str) -> Row:
    """The payload of the transcript's last record that holds these texts."""
    return mapping(last_record_with(hook.transcript, *texts).get("payload"))


def _with_actions(call: ToolCall, folder: str) -> ToolCall:
    command = string(call.given.get("command"))
    if call.tool == "apply_patch":
        return patch_call(command, folder, call.id)
    if call.tool != "Bash":
        return claude.tool_call(call.tool, call.given, folder, call.id)
    run = Run(without_exports(command), files.absolute("", folder), is_powershell=os.name == "nt")
    return call._replace(given={**call.given, "command": run.script}, actions=[run])


def _workdir(hook: HookInput) -> str:
    """Some versions give a hook the session's folder, wherever the command runs. The model's request has its own."""
    if workdir := string(hook.call.given.get("workdir")):
        return workdir
    if request := _last(hook, f'"{hook.call.id}"', '"function_call"'):
        return string(arguments_of(request).get("workdir"))

    # Newer models call their tools from JavaScript.
    program = string(_last(hook, '"custom_tool_call"', '"exec"').get("input"))
    script = without_exports(string(hook.call.given.get("command")))
    constants = dict(re.findall(_CONSTANT, program))
    workdirs = set()
    for call in program.split("tools.exec_command(")[1:]:
        fields: dict[str, str] = {}
        for name, value in re.findall(_FIELD, call):
            fields.setdefault(name, _value_of(constants.get(value, value)))
        if fields.get("cmd", "") == script:
            workdirs.add(fields.get("workdir", ""))
    return workdirs.pop() if len(workdirs) == 1 else ""


def _value_of(literal: str) -> str:
    """The text of a string in JavaScript; empty for anything else."""
    if literal.startswith(('"', "'", "`")):
        as_json = re.sub(r'\\.|[\n\t"]', lambda sign: _AS_JSON.get(sign[0], sign[0]), literal[1:-1])
        with suppress(ValueError):
            return string(jsondata.loads(f'"{as_json}"'))
    return ""


def arguments_of(request: Row) -> Row:
    """The arguments of a function that the model called, as the transcript has it."""
    return jsondata.object_in(string(request.get("arguments"))) or {}


def _outcome(hook: HookInput, payload: Row) -> Outcome:
    response = payload.get("tool_response")
    output = string(response)
    if payload.get("tool_name") == "apply_patch":
        return Outcome(not output.startswith("Exit code") or output.startswith("Exit code: 0"), output)
    if hook.call.tool != "Bash":
        return Outcome(not mapping(response).get("isError"), output)
    if os.path.exists(hook.transcript):
        wait_until(lambda: _exit_code(hook) is not None, _PATIENCE)
    code = _exit_code(hook)
    if code is None:
        return Outcome(None, output)
    if code:
        return Outcome(False, f"Exit code {code}\n{output}")
    return Outcome(True, output)


def _exit_code(hook: HookInput) -> int | None:
    if not hook.call.id:
        return None
    event = _last(hook, f'"{hook.call.id}"', '"exit_code"')
    code = mapping(event.get("item") or event).get("exit_code")
    return code if isinstance(code, int) else None


def _instructions(hook: HookInput) -> str:
    """What the model was given of AGENTS.md: Codex cuts a long file, and skips one that has an override."""
    state = mapping(_last(hook, '"agents_md"', '"world_state"').get("state"))
    return string(mapping(state.get("agents_md")).get("text"))


def _has_a_person(transcript: str) -> bool:
    """The transcript's first line names the program that started the session."""
    try:
        with open(files.open_regular(transcript), "rb") as file:
            opening = jsondata.object_in(file.readline(2**20)) or {}
    except (OSError, ValueError, Problem):
        return False
    return mapping(opening.get("payload")).get("originator") == "codex-tui"


def _answers(payload: Row) -> dict[str, str]:
    """The server says what it showed, so an answer is tied to the text on the screen."""
    response = mapping(payload.get("tool_response"))
    said = mapping(mapping(response.get("_meta")).get("oncetold"))
    if not said:
        return {}
    return {string(said.get("shown")): string(said.get("answer"))}


def serve_dialog() -> None:
    """An MCP server on standard input and output, whose one tool puts a text to the user.

    It reads and writes no file. The hook before the call supplies the staged text, and the hook after it carries out
    the answer, as in every client.
    """
    can_elicit = False
    waiting: dict[str, tuple[object, Row]] = {}  # by the id of our question: the call's id and its input
    for line in sys.stdin.buffer:
        message = jsondata.object_in(line) or {}
        if "id" not in message:  # a notification
            continue
        message_id, method = message["id"], string(message.get("method"))
        params = mapping(message.get("params"))
        if method == "initialize":
            can_elicit = "elicitation" in mapping(params.get("capabilities"))

        if method in _FIXED_RESULTS:
            _send(message_id, result=_FIXED_RESULTS[method])
        elif method == "tools/call":
            given = mapping(params.get("arguments"))
            if not (string(given.get("text")) and isinstance(given.get("answers"), list)):
                _send(message_id, result={"content": [{"type": "text", "text": _NOT_STAGED}]})
            elif can_elicit:
                waiting[f"question-{message_id}"] = (message_id, given)
                _ask(f"question-{message_id}", given)
            else:
                _report(message_id, given, {})
        elif method:
            _send(message_id, error={"code": -32601, "message": "Method not found"})
        elif string(message_id) in waiting:
            call_id, given = waiting.pop(message_id)
            _report(call_id, given, mapping(message.get("result")))


def _ask(question_id: str, given: Row) -> None:
    field = {"type": "string", "title": "Your answer", "enum": given["answers"]}
    form = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
    _send(question_id, method="elicitation/create", params={"message": given["text"], "requestedSchema": form})


def _report(call_id: object, given: Row, result: Row) -> None:
    """Codex declines by itself when approvals are off, and cancels when headless. Neither is an answer."""
    answer = string(mapping(result.get("content")).get("answer"))
    if result.get("action") != "accept" or answer not in given["answers"]:
        answer = ""
    text = f"The user answered: {answer}" if answer else "No person answered."
    for_the_hook = {"oncetold": {"shown": given["text"], "answer": answer}}
    _send(call_id, result={"content": [{"type": "text", "text": text}], "_meta": for_the_hook})


def _send(message_id: object, **fields: object) -> None:
    sys.stdout.buffer.write(jsondata.encode_lines([{"jsonrpc": "2.0", "id": message_id, **fields}]))
    sys.stdout.flush()
