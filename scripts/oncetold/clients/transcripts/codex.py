"""Codex's transcripts. Newer ones report each finished item; older ones, only the model's calls and results."""

from __future__ import annotations

import os
import re
import shlex
from urllib.parse import unquote

from oncetold.clients import claude, codex
from oncetold.clients.actions import Outcome, ToolCall, patch_call
from oncetold.clients.transcripts.events import Reader, TranscriptEvent
from oncetold.clients.workarounds import without_exports
from oncetold.core.jsondata import Row, mapping, rows, string

_SHELL_TOOLS = ("shell", "shell_command", "exec_command")
_PLUMBING = ("wait", "write_stdin")  # what they run is reported by itself
_EXIT_CODE = re.compile(r'(?:Exit code:|exited with code|"exit_code":) ?(-?\d+)')
_AFTER_THE_EDITORS_CONTEXT = "## My request for Codex:"
_CALL_IN_A_SCRIPT = re.compile(r'tools\.(exec_command|apply_patch)\(\s*(?:\{\s*"?cmd"?:\s*)?("(?:[^"\\]|\\.)*")')
_BLOCKED = "blocked by PreToolUse hook"
_MAX_REQUESTS = 200


def wrote(record: Row) -> bool:
    return isinstance(record.get("payload"), dict)


class CodexReader(Reader):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._has_opened = False
        self._requests: dict[str, ToolCall] = {}  # the model's own calls, which count only if no item reports them
        self._script = ""  # the JavaScript from which newer models call their tools

    def read(self, record: Row) -> None:
        self.time = record.get("timestamp")
        payload = mapping(record.get("payload"))
        item = mapping(payload.get("item")) or payload
        kind, key = item.get("type"), string(item.get("call_id") or item.get("id"))
        if record.get("type") in ("session_meta", "turn_context"):
            self._context(payload)
        elif payload.get("type") == "item_started":
            return
        elif kind in ("UserMessage", "user_message"):
            self._prompt(key, _text_of(item))
        elif kind in ("AgentMessage", "agent_message"):
            self.agent_says(key, _text_of(item))
        elif kind == "HookPrompt":
            self.send_back()
        elif kind == "task_complete":
            self.end_turn()
        elif kind == "turn_aborted":
            self.interrupt()
        elif kind in ("function_call", "custom_tool_call"):
            self._request(key, item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(key, string(item.get("output")) or _text_of({"content": item.get("output")}))
        elif call := self._reported_call(key, item):
            self._requests.pop(key, None)
            self._report(call, item)

    def _context(self, payload: Row) -> None:
        self.folder = string(payload.get("cwd")) or self.folder
        if "id" in payload and not self._has_opened:  # a fork repeats its parent's first line after its own
            self._has_opened = True
            self.session = string(payload["id"]) or self.session
            self.branch = string(mapping(payload.get("git")).get("branch")) or None
            self.in_subagent = "subagent" in mapping(payload.get("source"))

    def _prompt(self, key: str, text: str) -> None:
        if text.startswith("<hook_prompt"):
            self.send_back()
        elif not text.startswith(codex.NOT_TYPED):
            self.user_says(key, text.rpartition(_AFTER_THE_EDITORS_CONTEXT)[2])

    def _request(self, key: str, item: Row) -> None:
        if item.get("name") == "exec":
            self._script = string(item.get("input"))
        elif item.get("name") not in _PLUMBING and len(self._requests) < _MAX_REQUESTS:
            self._requests[key] = self._requested_call(key, item)

    def _requested_call(self, key: str, item: Row) -> ToolCall:
        tool, given = string(item.get("name")), codex.arguments_of(item)
        if tool == "apply_patch":
            return patch_call(string(item.get("input") or given.get("input")), self.folder, key)
        if tool in _SHELL_TOOLS:
            return self._command(key, given.get("cmd") or given.get("command"), string(given.get("workdir")))
        return claude.tool_call(tool, given, self.folder, key)

    def _reported_call(self, key: str, item: Row) -> ToolCall | None:
        kind = item.get("type")
        if kind in ("CommandExecution", "exec_command_end"):
            return self._command(key, item.get("command"), string(item.get("cwd")))
        if kind in ("FileChange", "patch_apply_end"):
            return patch_call(_as_a_patch(mapping(item.get("changes"))), self.folder, key)
        if kind == "McpToolCall":
            tool = f"mcp__{item.get('server')}__{item.get('tool')}"
            return claude.tool_call(tool, mapping(item.get("arguments")), self.folder, key)
        return None

    def _command(self, key: str, command: object, folder: str) -> ToolCall:
        tool, script = "Bash", string(command)
        if isinstance(command, list):
            words = [string(word) for word in command]
            option = "".join(words[-2:-1])
            script = words[-1] if option in ("-c", "-lc", "-Command") else shlex.join(words)
            if option == "-Command":
                tool = "PowerShell"
        if folder.startswith("file://"):
            folder = re.sub(r"^/(?=\w:)", "", unquote(folder.removeprefix("file://")))
        return claude.tool_call(tool, {"command": without_exports(script)}, os.path.join(self.folder, folder), key)

    def _report(self, call: ToolCall, item: Row) -> None:
        event = self._emit_call(call)
        output = string(item.get("aggregated_output") or item.get("stderr"))
        if item.get("status") == "declined":
            event.was_refused = True
        elif item.get("exit_code"):
            event.end(Outcome(False, f"Exit code {item['exit_code']}\n{output}"))
        else:
            event.end(Outcome(item.get("status") != "failed", output))

    def _output(self, key: str, text: str) -> None:
        call = self._requests.pop(key, None)
        if call is None:
            self._blocked_in_a_script(key, text)
        elif code := _EXIT_CODE.search(text[:300] + text[-100:]):
            output = text.partition("Output:\n")[2] or text
            self._report(call, {"exit_code": int(code[1][:20]), "aggregated_output": output})
        elif "rejected by user" in text[:300]:
            self._emit_call(call).was_refused = True
        elif _BLOCKED in text[:100]:
            self._emit_call(call).error = text
        else:
            self._emit_call(call).end(Outcome(not text.startswith("apply_patch verification failed"), text))

    def _blocked_in_a_script(self, key: str, output: str) -> None:
        """No item reports such a call. It is known only if the script spelt out a single one."""
        _, is_blocked, reason = output[:300].partition(_BLOCKED)
        calls = _CALL_IN_A_SCRIPT.findall(self._script) if is_blocked else []
        if len(calls) == 1:
            tool, literal = calls[0]
            call = self._requested_call(key, {"name": tool, "arguments": f'{{"cmd": {literal}, "input": {literal}}}'})
            self._emit_call(call).error = reason

    def _emit_call(self, call: ToolCall) -> TranscriptEvent:
        """Codex tells of a call and its result at once, so the caller adds that. A command has a folder of its own."""
        self.last_words = None
        event = self.event(call, call.id)
        event.result_key = call.id
        if call.run:
            event.folder = call.run.folder
        self.emit(event)
        return event


def _text_of(item: Row) -> str:
    parts = [string(part.get("text")) for part in rows(item.get("content"))]
    return string(item.get("message")) or "\n".join(filter(None, parts))


def _as_a_patch(changes: Row) -> str:
    lines = []
    for path, change in changes.items():
        details = mapping(change)
        lines.append(f"*** {string(details.get('type')).title()} File: {path}")
        if details.get("move_path"):
            lines.append(f"*** Move to: {details['move_path']}")
        if details.get("type") == "add":
            lines += [f"+{line}" for line in string(details.get("content")).removesuffix("\n").split("\n")]
        else:
            lines.append(string(details.get("unified_diff")).removesuffix("\n"))
    return "\n".join(lines)
