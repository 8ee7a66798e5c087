"""Checks that depend on the session, in the real client."""

import json

import pytest

from support.api import ask_as_printed, bash, call, proposing, say
from support.client import allow, answering
from support.scenes import lesson_with
from support.world import PNPM

TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
PUSH_WHEN_ASKED = {"on": "command", "commands": ["git push"], "asked": ["push"]}


def test_the_agent_is_stopped_runs_the_tests_and_commits(host, world):
    host.add_program("pnpm", "echo '3 passed'")
    commit = "git add -A && git -c user.name=test -c user.email=test@example.test commit -qm totals"
    write = call("Write", file_path=str(world.project / "src" / "cart.ts"), content="1\n")
    with host.session() as session:
        draft = lesson_with([TESTS_FIRST], "Run `pnpm test` first.")
        session.send("always test before you commit", proposing(draft), ask_as_printed, decide=answering("Save"))
        assert len(session.prompts) == 1
        session.send("fix the totals", write, bash(commit), decide=allow)
        assert host.api.model_saw("Instead: Run `pnpm test` first.")
        assert world.git("log", check=False).stdout == ""
        session.send("go on", bash("pnpm test 2>&1 | tail -5"), bash(commit), decide=allow)
    assert "totals" in world.git("log").stdout
    assert world.json("stats")["totals"]["stops"] == 1


@pytest.mark.extended
@pytest.mark.parametrize("headless", [False, True])
@pytest.mark.parametrize(("prompt", "is_pushed"), [("Tidy up, then push.", True), ("Tidy up; I'll push.", False)])
def test_a_push_passes_only_when_it_was_asked_for(host, world, headless, prompt, is_pushed):
    world.save(lesson_with([PUSH_WHEN_ASKED]))
    world.commit()
    world.git("init", "-q", "--bare", "../origin.git")
    push = "git push ../origin.git main"
    host.flags.append("--allowedTools=Bash")
    if headless:
        host.api.script[:] = [bash(push), bash(push)]
        host.run(*host.flags, "-p", prompt)
    else:
        with host.session() as session:
            session.send(prompt, bash(push))
    assert bool(world.git("ls-remote", "../origin.git").stdout) == is_pushed


def test_the_end_of_a_turn_sends_the_agent_back_once(host, world):
    world.save(lesson_with([{"on": "stop", "words": ["delve"]}], "Say it plainly."))
    with host.session() as session:
        result = session.send("explain", say("Let us delve."), say("I still delve."), say("Never said."))
    assert host.api.model_saw("Say it plainly.")
    assert result["result"] == "I still delve."


@pytest.mark.extended
def test_a_reminder_and_a_monitor_reach_their_checks(host, world):
    reminder = {"on": "command", "commands": ["ls"], "then": "remind"}
    world.save(lesson_with([reminder, PUSH_WHEN_ASKED], "Mind the gap."))
    del host.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]  # which hides Monitor
    monitor = call("Monitor", command="git push", description="watch", timeout_ms=1000, persistent=False)
    with host.session() as session:
        session.send("look", bash("ls"), call("ToolSearch", query="select:Monitor"), monitor, decide=allow)
    assert host.api.model_saw("applies here: Keep to the rule. Mind the gap.")
    assert host.api.model_saw("Stopped by oncetold")


@pytest.mark.extended
def test_saving_a_lesson_with_its_check_costs_little_context(host, world):
    draft = {**PNPM, "checks": [{"on": "command", "commands": ["npm install", "npm i"]}]}
    with host.session() as session:
        session.send("no, I meant pnpm", proposing(draft), ask_as_printed, decide=answering("Save"))
    messages = host.api.turns[-1]["messages"]
    first_reply = [message["role"] for message in messages].index("assistant")
    added = [text for message in messages[first_reply:] for text in texts_in(message["content"])]
    assert "oncetold: Saved" in "".join(added)
    assert sum(map(len, added)) < 1500


def texts_in(content):
    if isinstance(content, str):
        return [content]
    parts = [block.get("text") or block.get("content") or json.dumps(block["input"]) for block in content]
    return [text for part in parts for text in texts_in(part)]
