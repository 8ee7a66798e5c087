"""Hand edits, past runs and repeats reach the agent in a later session of the real client."""

import json
import re
import shutil

import pytest

from support.api import ask_as_printed, bash, call, last_tool_output, proposing, say
from support.client import allow, answering
from support.printed import skill_commands

pytestmark = pytest.mark.extended


def as_the_hook_says(request):
    return bash(re.search(r"`(oncetold edits [^`]+)`", json.dumps(request["messages"]))[1])


def test_a_hand_edit_is_mentioned_and_its_diff_needs_no_prompt(host, world):
    note, log = (str(world.project / name) for name in ("my note.md", "log.md"))
    with host.session() as session:
        writes = [call("Write", file_path=path, content="We will leverage it.\n") for path in (note, log)]
        session.send("write both", *writes, bash("echo More. >> log.md"), decide=allow)
    world.write("my note.md", "We will use it.\n")
    with host.session() as session:
        session.send("go on", call("Read", file_path=log), call("Read", file_path=note), as_the_hook_says)
    assert session.prompts == []
    assert "-We will leverage it.\n+We will use it." in last_tool_output(host.api.turns[-1])
    assert not host.api.model_saw("edited log.md")


def test_starting_an_agent_brings_up_past_runs(host, world):
    world.write("../.claude/loops/loop-record-a.md", "---\nloop_outcome: worked\n---\n")
    launch = call("Agent", description="d", prompt="p", subagent_type="general-purpose", run_in_background=False)
    with host.session() as session:
        session.send("audit the code", launch)
    assert host.api.model_saw("has saved 1 multi-agent run")


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_runs_dialog_fits_a_small_terminal(host):
    save = next(command for command in skill_commands("loops-save") if '"kind": "run"' in command)
    host.api.script[:] = [bash(save), ask_as_printed, say("All set.")]
    screen = host.dialog_in_a_small_terminal("save this run")
    wanted = ["Record this run as worked?", "security-reviewer (opus)", "Reusable: One concern", "Write exactly this"]
    assert [words for words in wanted if words not in screen] == []
    assert "more lines" not in screen


def confirming_the_repeat(request):
    named = re.search(r"ask again for (LRN-[\w-]+)", json.dumps(request["messages"]))[1]
    return bash(f"oncetold note 'install zod with pnpm' --repeat {named}")


def test_a_repeat_is_named_once_noted_with_no_dialog_and_shared_at_the_wrap_up(host, world):
    world.learn()
    with host.session() as session:
        session.send("build the cart page", say("Built."))
        session.send("could you install zod with pnpm", confirming_the_repeat, say("Installed."))
        session.send("and install dayjs with pnpm", say("Installed."))
        assert session.prompts == []
        assert json.dumps(host.api.turns[-1]["messages"]).count("having to ask again") == 1
        assert world.json("list")[0]["noted_repeats"] == 1
        assert "Recurrence-Count: 1" in world.read()
        session.send("that's all for today", proposing({"kind": "repeats"}), ask_as_printed, decide=answering("Save"))
    assert host.api.model_saw("not in the shared counts yet")
    assert [prompt["tool_name"] for prompt in session.prompts] == ["AskUserQuestion"]
    assert "Recurrence-Count: 2" in world.read()
