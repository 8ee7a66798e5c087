"""Claude Code's module, on payloads that were recorded from the real client."""

import json
from pathlib import Path

import pytest

from oncetold.app.hooks.dispatch import reply_to
from oncetold.clients import claude
from oncetold.clients.actions import Edit, Run, ToolUse

PAYLOADS = Path(__file__).with_name("claude-payloads")


def payload(name):
    return json.loads((PAYLOADS / f"{name}.json").read_text(encoding="utf-8"))


def decoded(name):
    return claude.CLIENT.decode(payload(name))


def test_a_subagents_command_is_a_run_in_its_folder():
    hook = decoded("PreToolUse.subagent")
    (run,) = hook.call.actions
    assert isinstance(run, Run)
    assert run.script == "echo sub"
    assert Path(run.folder).name == "project"
    assert hook.agent == "ac0d843597feecc91"


def test_an_edit_gives_the_file_as_it_would_be():
    (edit,) = decoded("PostToolUse.Edit").call.actions
    assert isinstance(edit, Edit)
    assert edit.applied_to("x and x") == "y and x"
    assert edit.applied_to("neither") is None


def test_a_skill_is_known_by_its_name():
    (use,) = decoded("PreToolUse.Skill").call.actions
    assert isinstance(use, ToolUse)
    assert use.starts == "probe:reflect"


@pytest.mark.parametrize(
    ("name", "succeeded", "shown"), [("PostToolUse.Bash", True, "hi\nerr"), ("PostToolUseFailure.Bash", False, "/nope")]
)
def test_an_outcome(name, succeeded, shown):
    outcome = decoded(name).outcome
    assert outcome.succeeded is succeeded
    assert shown in outcome.output


def test_answers_come_from_the_response_and_never_from_the_input():
    assert decoded("PreToolUse.AskUserQuestion.prefilled").answers == {}
    assert decoded("PostToolUse.AskUserQuestion").answers


@pytest.mark.parametrize("name", sorted(path.stem for path in PAYLOADS.iterdir()))
def test_every_recorded_payload_is_answered_without_a_failure(world, name):
    reply = reply_to({**payload(name), "cwd": str(world.project)})
    assert "error" not in reply.get("systemMessage", "")


def test_a_status_that_the_client_excuses_is_still_no_success():
    response = {"stdout": "1 failed", "returnCodeInterpretation": "Files differ"}
    outcome = claude.CLIENT.decode({**payload("PostToolUse.Bash"), "tool_response": response}).outcome
    assert outcome.succeeded is False
    assert outcome.is_excused


@pytest.mark.parametrize(("source", "is_automatic"), [(None, False), ("user", False), ("sdk", False), ("system", True)])
def test_a_prompt_says_whether_a_person_sent_it(source, is_automatic):
    assert (
        claude.CLIENT.decode({**payload("UserPromptSubmit.typed"), "source": source}).prompt.is_automatic
        == is_automatic
    )


@pytest.mark.parametrize(
    "given",
    [{"command": "npm i 'a b'"}, {"command": ["npm", "i", "a b"]}, {"command": "npm", "args": ["i", "a b"]}],
)
def test_a_servers_tool_may_run_a_command_but_is_not_the_clients_shell(tmp_path, given):
    call = claude.tool_call("mcp__shell__run", {**given, "cwd": "web"}, str(tmp_path))
    assert call.actions[1] == Run("npm i 'a b'", str(tmp_path / "web"))
    assert call.run is None


@pytest.mark.parametrize(("ending", "signals"), [("PostToolUse", 0), ("PostToolUseFailure", 0), (None, 1)])
def test_the_output_of_a_call_that_ended_before_its_prompt_was_noted_is_no_refusal(world, ending, signals):
    call = {"tool_name": "Bash", "tool_input": {"command": "cat notes"}}
    hosted = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}
    world.hook("PreToolUse", **call, tool_use_id="call-1")
    if ending:
        world.hook(ending, hosted, **call, tool_use_id="call-1", tool_response={"stdout": "no, use pnpm instead"})
    world.hook("PermissionRequest", **call)
    world.hook("PostToolBatch", tool_calls=[{**call, "tool_use_id": "call-1", "tool_response": "no, use pnpm instead"}])
    assert len(world.json("signals")) == signals
    world.hook("SessionEnd")
    assert list((world.config / "oncetold" / "prompted").iterdir()) == []


def test_in_the_terminal_the_end_of_a_plain_call_writes_nothing(world):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "call-1"}
    world.hook("PostToolUse", {"CLAUDE_CODE_SESSION_ATTENDED": "1"}, **call, tool_response={"stdout": ""})
    assert not world.config.exists()
