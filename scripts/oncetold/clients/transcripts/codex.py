"""Codex's transcripts. Newer ones report each finished item; older ones, only the model's calls and results."""

from __future__ import annotations

import json
import os
import re
import shlex
from urllib.parse import unquote

from oncetold.clients import codex
from oncetold.clients.transcripts.events import PATCH_TOOL, Translator
from oncetold.clients.workarounds import without_exports
from oncetold.core.jsondata import Row, mapping, rows, string

FOLDERS = ("sessions", "archived_sessions")
_SHELL_TOOLS = ("shell", "shell_command", "exec_command")
_PLUMBING = ("wait", "write_stdin")  # what they run is reported by itself
_EXIT_CODE = re.compile(r'(?:Exit code:|exited with code|"exit_code":) ?(-?\d+)')
_AFTER_THE_EDITORS_CONTEXT = "## My request for Codex:"
_CALL_IN_A_SCRIPT = re.compile(r'tools\.(exec_command|apply_patch)\(\s*(?:\{\s*"?cmd"?:\s*)?("(?:[^"\\]|\\.)*")')
_BLOCKED = "blocked by PreToolUse hook"
_OPEN_CALLS = 200


def wrote(record: Row) -> bool:
    return isinstance(record.get("payload"), dict)


def files() -> list[str]:
    walks = [step for folder in FOLDERS for step in os.walk(codex.home(folder))]
    return [os.path.join(parent, name) for parent, _, names in walks for name in names if name.endswith(".jsonl")]


class CodexTranslator(Translator):
    def __init__(self) -> None:
        super().__init__()
        self._open: dict[str, Row] = {}  # calls that are told only if no item reports them
        self._script = ""  # the JavaScript from which newer models call their tools

    def translate(self, record: Row) -> list[Row]:
        self.time = record.get("timestamp")
        payload = mapping(record.get("payload"))
        if record.get("type") in ("session_meta", "turn_context"):
            return self._context(payload)
        if payload.get("type") == "item_started":
            return []
        item = mapping(payload.get("item")) or payload
        kind, key = item.get("type"), string(item.get("call_id") or item.get("id"))
        if kind in ("UserMessage", "user_message"):
            return self._prompt(key, _text_of(item))
        if kind in ("AgentMessage", "agent_message"):
            return [self.said(key, _text_of(item))]
        if kind == "HookPrompt":
            return [self.sent_back()]
        if kind == "task_complete":
            return [{**self.record("system"), "subtype": "turn_duration"}]
        if kind == "turn_aborted":
            return [self.typed("", "[Request interrupted by user]")]
        return self._of_a_tool(string(kind), key, item)

    def _context(self, payload: Row) -> list[Row]:
        self.folder = string(payload.get("cwd")) or self.folder
        if "id" in payload and not self.session:  # a fork repeats its parent's first line after its own
            self.session = string(payload["id"])
            self.branch = string(mapping(payload.get("git")).get("branch"))
            self.is_a_subagent = "subagent" in mapping(payload.get("source"))
        return [self.record("context")]

    def _prompt(self, key: str, text: str) -> list[Row]:
        if text.startswith("<hook_prompt"):
            return [self.sent_back()]
        if text.startswith(codex.NOT_TYPED):
            return []
        return [self.typed(key, text.rpartition(_AFTER_THE_EDITORS_CONTEXT)[2])]

    def _of_a_tool(self, kind: str, key: str, item: Row) -> list[Row]:
        if kind in ("function_call", "custom_tool_call"):
            if item.get("name") == "exec":
                self._script = string(item.get("input"))
            elif item.get("name") not in _PLUMBING and len(self._open) < _OPEN_CALLS:
                self._open[key] = self._call(key, item)
            return []
        if kind in ("function_call_output", "custom_tool_call_output"):
            if key not in self._open:
                return self._blocked_in_a_script(key, _text_of({"content": item.get("output")}))
            return [self._open.pop(key), self._output(key, item)]
        if kind in ("CommandExecution", "exec_command_end"):
            call = self._command(key, item.get("command"), string(item.get("cwd")))
        elif kind in ("FileChange", "patch_apply_end"):
            call = self.called(key, PATCH_TOOL, {"command": _as_a_patch(mapping(item.get("changes")))})
        elif kind == "McpToolCall":
            call = self.called(key, f"mcp__{item.get('server')}__{item.get('tool')}", mapping(item.get("arguments")))
        else:
            return []
        self._open.pop(key, None)
        return [call, self._ending(key, item)]

    def _blocked_in_a_script(self, key: str, output: str) -> list[Row]:
        """No item reports such a call. It is known only if the script spelt out a single one."""
        _, is_blocked, reason = output[:300].partition(_BLOCKED)
        calls = _CALL_IN_A_SCRIPT.findall(self._script) if is_blocked else []
        if len(calls) != 1:
            return []
        tool, literal = calls[0]
        call = self._call(key, {"name": tool, "arguments": f'{{"cmd": {literal}, "input": {literal}}}'})
        return [call, self.blocked(key, reason)]

    def _call(self, key: str, item: Row) -> Row:
        tool = string(item.get("name"))
        try:
            given = mapping(json.loads(string(item.get("arguments"))))
        except (ValueError, RecursionError):
            given = {}
        if tool == PATCH_TOOL:
            return self.called(key, tool, {"command": string(item.get("input") or given.get("input"))})
        if tool in _SHELL_TOOLS:
            return self._command(key, given.get("cmd") or given.get("command"), string(given.get("workdir")))
        return self.called(key, tool, given)

    def _command(self, key: str, command: object, folder: str) -> Row:
        tool, script = "Bash", string(command)
        if isinstance(command, list):
            words = [string(word) for word in command]
            option = "".join(words[-2:-1])
            script = words[-1] if option in ("-c", "-lc", "-Command") else shlex.join(words)
            if option == "-Command":
                tool = "PowerShell"
        if folder.startswith("file://"):
            folder = re.sub(r"^/(?=\w:)", "", unquote(folder.removeprefix("file://")))
        call = self.called(key, tool, {"command": without_exports(script)})
        return {**call, "cwd": os.path.join(self.folder, folder) if folder else self.folder}

    def _ending(self, key: str, item: Row) -> Row:
        if item.get("status") == "declined":
            return self.refused(key)
        output = string(item.get("aggregated_output") or item.get("stderr"))
        if item.get("exit_code"):
            return self.result(key, f"Exit code {item['exit_code']}\n{output}", is_error=True)
        return self.result(key, output, is_error=item.get("status") == "failed")

    def _output(self, key: str, item: Row) -> Row:
        text = string(item.get("output")) or _text_of({"content": item.get("output")})
        if code := _EXIT_CODE.search(text[:300] + text[-100:]):
            output = text.partition("Output:\n")[2] or text
            return self._ending(key, {"exit_code": int(code[1]), "aggregated_output": output})
        if "rejected by user" in text[:300]:
            return self.refused(key)
        if _BLOCKED in text[:100]:
            return self.blocked(key, text)
        return self.result(key, text, is_error=text.startswith("apply_patch verification failed"))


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
