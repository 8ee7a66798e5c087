"""Copilot CLI's hooks, on payloads that were recorded from the real client."""

import json
import os
import threading

import pytest

from support.recorded import Recorded
from support.scenes import accept, lesson_with
from support.world import PNPM, REPO, decision, reason

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the recorded commands are for a POSIX shell")
HEADLESS = {"type": "system.message", "data": {"content": "You are running in non-interactive mode."}}
AUTOPILOT = {"type": "session.mode_changed", "data": {"newMode": "autopilot"}}


@pytest.fixture
def copilot(world):
    return Recorded(world, "copilot")


def test_lessons_come_in_the_field_that_it_reads(world, copilot):
    accept(world, PNPM)
    assert PNPM["summary"] in copilot.prompt("install the dependency with npm")["additionalContext"]
    assert PNPM["summary"] in copilot.hook("SessionStart")["additionalContext"]


def test_the_agent_passes_on_what_the_client_would_not_show(world, copilot):
    world.write(".learnings/config.json", "{")
    assert "Tell the user: " in copilot.hook("SessionStart")["additionalContext"]


@pytest.mark.parametrize(("name", "word"), [("Write", "hello"), ("Edit", "bye"), ("Edit.patch", "hello")])
def test_every_way_of_editing_is_checked(world, copilot, name, word):
    accept(world, lesson_with([{"on": "edit", "paths": ["a.txt"], "words": [word]}]))
    assert decision(copilot.hook(f"PreToolUse.{name}")) == "deny"


def test_a_check_names_a_servers_tool_as_in_claude_code(world, copilot):
    accept(world, lesson_with([{"on": "tool", "tools": ["mcp__demo__*"]}]))
    assert decision(copilot.hook("PreToolUse.mcp")) == "deny"


@pytest.mark.parametrize("sign", [HEADLESS, AUTOPILOT])
def test_a_repeated_call_goes_to_the_user_and_with_no_dialog_it_names_a_way_through(world, copilot, sign):
    accept(world, lesson_with([{"on": "command", "commands": ["npm install"]}]))
    assert [decision(copilot.command("npm install")) for _ in range(2)] == ["deny", "ask"]
    copilot.write_down(sign)
    copilot.prompt(reason(copilot.command("npm install")).rpartition("by replying: ")[2])
    assert copilot.command("npm install") == {}


@pytest.mark.parametrize(("code", "expected"), [(0, None), (1, "deny")])
def test_a_run_counts_by_its_exit_code_even_after_it_was_rewritten(world, copilot, code, expected):
    accept(world, lesson_with([{"on": "command", "commands": ["git commit"], "needs": {"ran": ["make test"]}}]))
    given = copilot.command("oncetold list; make test")["hookSpecificOutput"]["updatedInput"]
    result = {"text_result_for_llm": f"<b>\n<shellId: 0 completed with exit code {code}>"}
    copilot.hook("PostToolUse.Bash", tool_input=given, tool_result=result)
    assert decision(copilot.command("git commit -m x")) == expected


def test_an_agent_may_imitate_the_exports_but_hide_nothing_in_them(world, copilot):
    rewritten = copilot.command("oncetold list")
    script = rewritten["hookSpecificOutput"]["updatedInput"]["command"]
    assert copilot.command(script) == rewritten
    assert decision(copilot.command(script.replace("=", "=$(ls)", 1))) is None


def test_a_continuation_is_not_a_prompt(world, copilot):
    accept(world, lesson_with([{"on": "stop", "words": ["done"]}], instead="No, I meant never say that."))
    copilot.write_down({"type": "assistant.message", "data": {"content": "It is done."}})
    assert copilot.prompt(copilot.hook("Stop")["reason"]) == {}
    output = {"decision": "block", "reason": "no, I meant pnpm"}
    copilot.write_down({"type": "hook.end", "data": {"hookType": "agentStop", "output": output}})
    assert copilot.prompt(output["reason"]) == {}


def test_the_end_of_a_turn_waits_for_the_last_message_to_be_written_down(world, copilot, monkeypatch):
    monkeypatch.setattr("oncetold.clients.copilot._PATIENCE", 30)
    accept(world, lesson_with([{"on": "stop", "words": ["done"]}]))
    copilot.write_down({"type": "hook.start", "timestamp": "2026-12-25T11:00:00.000Z"})
    late = [{"type": "assistant.message", "data": {"content": "It is done."}}]
    late.append({"type": "hook.start", "timestamp": "2026-12-25T11:05:28.928Z"})
    threading.Timer(0.2, copilot.write_down, late).start()
    assert copilot.hook("Stop")["decision"] == "block"


def test_words_typed_into_a_permission_dialog_are_noticed_once(world, copilot):
    copilot.keep_the_recorded_transcript()
    copilot.command("ls")
    copilot.command("ls")
    assert [signal["quote"] for signal in world.json("signals")] == ["never write that lock file"]


@pytest.mark.parametrize(
    ("result", "saved", "waiting"),
    [("User responded: Save", 1, 0), ("User responded: Skip", 0, 0), ("The user is not available. Save", 0, 1)],
)
def test_only_a_persons_answer_decides(world, copilot, result, saved, waiting):
    printed = world.run("propose", "--json", stdin=json.dumps(PNPM), COPILOT_AGENT_SESSION_ID=world.session).stdout
    reply = copilot.hook("PreToolUse.AskUserQuestion", tool_input=json.loads(printed)["ask"])
    shown = reply["hookSpecificOutput"]["updatedInput"]
    copilot.hook("PostToolUse.AskUserQuestion", tool_input=shown, tool_result={"text_result_for_llm": result})
    assert PNPM["summary"] in shown["message"]
    assert len(world.json("list")) == saved
    assert len(world.json("list", "--waiting")) == waiting


def test_every_hook_exits_0_when_the_script_is_missing(world):
    events = json.loads((REPO / ".github" / "plugin" / "hooks.json").read_text())["hooks"]
    (command,) = {hook["command"] for groups in events.values() for group in groups for hook in group["hooks"]}
    assert world.spawn("sh", "-c", command, CLAUDE_PLUGIN_ROOT=str(world.root / "gone")).returncode == 0


@pytest.mark.parametrize(("server", "expected"), [("notion-work", "deny"), ("notion", None)])
def test_the_transcript_says_where_a_servers_name_ends(world, copilot, server, expected):
    accept(world, lesson_with([{"on": "tool", "tools": [f"mcp__{server}__*"]}]))
    name = "notion-work-create-pages"
    started = {"toolName": name, "mcpServerName": "notion-work", "mcpToolName": "create-pages"}
    copilot.write_down({"type": "tool.execution_start", "data": started})
    assert decision(copilot.hook("PreToolUse.mcp", tool_name=name)) == expected


def test_a_tools_name_may_hold_hyphens(world, copilot):
    accept(world, lesson_with([{"on": "tool", "tools": ["mcp__notion__*"]}]))
    assert decision(copilot.hook("PreToolUse.mcp", tool_name="notion-notion-create-pages")) == "deny"


def test_a_notice_from_the_end_of_a_turn_is_passed_on_at_the_next_prompt(world, copilot):
    accept(world, lesson_with([{"on": "stop", "words": ["done"]}]))
    copilot.write_down({"type": "assistant.message", "data": {"content": "It is done."}})
    copilot.hook("Stop")
    assert copilot.hook("Stop.continued") == {}
    assert "Tell the user: The turn ended" in copilot.prompt("next page")["additionalContext"]
    assert copilot.prompt("and the next") == {}
