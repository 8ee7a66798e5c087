"""`/cd` moves a session to another project. A `cd` in the shell does not."""

import json
import re
import shutil

import pytest

from support.api import ask_as_printed, bash, proposing, say
from support.world import NPM_GUARD, PNPM, context, decision, entry

pytestmark = pytest.mark.extended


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


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_in_the_real_client(host, world, other):
    state = json.loads((host.config / ".claude.json").read_text())
    state["projects"][str(other.project)] = {"hasTrustDialogAccepted": True}
    (host.config / ".claude.json").write_text(json.dumps(state))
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
