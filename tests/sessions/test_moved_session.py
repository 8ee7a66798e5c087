"""`/cd` moves a session to another project. A `cd` in the shell does not."""

import json
import re

import pytest

from support.api import ask_as_printed, bash, proposing, say
from support.tools import tool
from support.world import NPM_GUARD, PNPM, context, decision, entry


@pytest.fixture
def other(world):
    other = world.at(world.home / "other.app")
    other.git("init", "-q")
    other.write(".learnings/LEARNINGS.md", entry("L001", "Water the ferns."))
    return other


def hook(world, event, moved_to, cwd, **fields):
    transcript = world.config / "projects" / re.sub("[^A-Za-z0-9]", "-", str(moved_to)) / "session.jsonl"
    return world.hook(event, cwd=str(cwd), transcript_path=str(transcript), **fields)


def test_lessons_checks_and_commands_follow_a_move_and_its_return(world, other):
    other.save(NPM_GUARD, lesson="L001")
    install = {"tool_name": "Bash", "tool_input": {"command": "npm i zod"}}
    assert "ferns" in context(hook(world, "UserPromptSubmit", other.project, other.project, prompt="hello"))
    assert hook(world, "UserPromptSubmit", other.project, other.project, prompt="hello") == {}
    assert decision(hook(world, "PreToolUse", other.project, world.project, **install)) == "deny"
    assert "ferns" in world.run("list", ONCETOLD_PROJECT=str(world.project)).stdout
    assert decision(hook(world, "PreToolUse", world.project, world.project, **install)) is None
    assert "ferns" not in world.run("list", ONCETOLD_PROJECT=str(world.project)).stdout


def test_a_plain_cd_moves_nothing(world, other):
    assert hook(world, "UserPromptSubmit", world.project, other.project, prompt="hello") == {}
    assert "ferns" not in other.run("list", ONCETOLD_PROJECT=str(world.project)).stdout


@pytest.fixture(params=["", "chosen"], ids=["named alike", "one chosen name"])
def twins(request, world):
    """Two projects whose transcripts go to one folder."""
    first, second = world.at(world.home / "顧客"), world.at(world.home / "社内")
    second.write(".learnings/LEARNINGS.md", entry("L001", "Water the ferns."))
    first.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = request.param
    name = request.param or re.sub("[^A-Za-z0-9]", "-", str(first.project))
    return first, second, world.config / "projects" / name / "session.jsonl"


@pytest.mark.parametrize(("record", "moved"), [("relocated", True), ("user", False)])
def test_the_transcript_tells_a_move_from_a_cd_where_its_folder_cannot(twins, record, moved):
    first, second, transcript = twins
    row = {"type": record, "relocatedCwd": str(second.project)}
    first.write(transcript, json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n")
    reply = first.hook("UserPromptSubmit", cwd=str(second.project), transcript_path=str(transcript), prompt="hello")
    assert ("ferns" in context(reply)) == moved


def trust(host, *worlds):
    state = json.loads((host.config / ".claude.json").read_text())
    state["projects"].update({str(world.project): {"hasTrustDialogAccepted": True} for world in worlds})
    (host.config / ".claude.json").write_text(json.dumps(state))


@pytest.mark.extended
@pytest.mark.parametrize("speaks_first", [False, True])
def test_a_move_between_twins_in_the_real_client(host, twins, speaks_first):
    tool("tmux")
    first, second, _ = twins
    trust(host, first, second)
    host.project = first.project
    host.env["CLAUDE_CODE_PROJECT_DIR_NAME"] = first.env["CLAUDE_CODE_PROJECT_DIR_NAME"]

    def loads_the_lesson(answer):
        host.api.script[:] = [say(answer)]
        tui.keys("hello", "Enter")
        tui.screen(answer)
        return "Water the ferns." in json.dumps(host.api.turns[-1])

    with host.tui() as tui:
        tui.screen("No lessons yet")
        if speaks_first:
            assert not loads_the_lesson("Answer one.")
        tui.keys(f"/cd {second.project}", "Enter")
        tui.screen("Moved to")
        assert loads_the_lesson("Answer two.")
        tui.keys("/clear", "Enter")
        assert loads_the_lesson("Answer three.")


@pytest.mark.extended
def test_in_the_real_client(host, world, other):
    tool("tmux")
    trust(host, other)
    host.api.script[:] = [bash("oncetold list"), proposing(PNPM), ask_as_printed, say("All set.")]
    with host.tui() as tui:
        tui.screen("No lessons yet")
        tui.keys(f"/cd {other.project}", "Enter")
        tui.screen("Moved to")
        tui.keys(PNPM["quote"], "Enter")
        tui.screen("Write exactly this", timeout=60)
        tui.keys("Down", "Enter")
        tui.screen("All set.")
    assert PNPM["summary"] in other.read()
    assert not (world.project / ".learnings").exists()
