import json

import pytest

from support.world import PNPM, context, told

ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}
DENIED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def kinds(world):
    return [signal["kind"] for signal in world.json("signals")]


def stop(world, env=ATTENDED, **fields):
    return context(world.hook("Stop", env=env, **fields))


def fail(world, error, **fields):
    return world.hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make"}, error=error, **fields)


def test_a_correction_is_noted_privately_and_points_at_the_skill(world):
    world.start()
    assert "self-improvement" in context(world.prompt("no, I meant pnpm"))
    (signal,) = world.json("signals")
    assert (signal["kind"], signal["quote"], signal["session"]) == ("correction", "no, I meant pnpm", world.session)


@pytest.mark.parametrize(
    "text",
    [
        *("add a login page", "No problem, go ahead", "<task-notification>Done. Never rerun it.</task-notification>"),
        'see: <pasted_content id="1">\nno, I meant --force\n</pasted_content id="1">',
    ],
)
def test_ordinary_and_machine_text_add_nothing(world, text):
    assert world.prompt(text) == {}
    assert kinds(world) == []


def test_subagents_and_scheduled_prompts_are_not_the_user(world):
    world.hook("UserPromptSubmit", prompt="no, I meant pnpm", agent_id="a1")
    stop(world, session_crons=[{"prompt": "From now on, always check."}])
    assert world.prompt("From now on, always check.") == {}
    assert kinds(world) == []


def test_an_approval_is_noted_in_silence(world):
    assert world.prompt("that fixed it") == {}
    assert kinds(world) == ["approval"]


def test_denial_feedback_is_noted_but_a_file_that_quotes_one_is_not(world):
    calls = [
        {"tool_name": "Write", "tool_response": text}
        for text in (DENIED + "in docs/", f"1\t{DENIED}x", "no, I meant y")
    ]
    assert "self-improvement" in context(world.hook("PostToolBatch", tool_calls=calls))
    assert [signal["quote"] for signal in world.json("signals")] == ["in docs/"]


def test_a_tool_must_fail_the_same_way_twice(world):
    fail(world, "Exit code 2\nno rule (3 ms)"), fail(world, "Exit code 2\nno compiler")
    fail(world, "Exit code 2\nno compiler", is_interrupt=True)
    assert kinds(world) == []
    fail(world, "Exit code 2\nno rule (41 ms)"), fail(world, "Exit code 2\nno rule (5 ms)")
    assert kinds(world) == ["error"]


def test_signals_can_be_switched_off_and_cues_added(world):
    world.write(".learnings/config.json", json.dumps({"cues": {"correction": ["zonk"]}}))
    assert (
        world.out("detect", stdin='{"text": "zonk"}\n\n{"text": "hi"}\n')
        == '{"label": "correction"}\n{"label": "none"}\n'
    )
    assert "line 1" in world.refused("detect", stdin="zonk")
    world.write("../.claude/learnings/config.json", '{"signals": false}')
    world.prompt("zonk"), world.out("note", "something")
    assert kinds(world) == []


@pytest.mark.parametrize(
    "prompts",
    [["From now on, always use pnpm."], ["no, I meant pnpm", "that's all for today"], ["no, I meant pnpm"] * 2],
)
def test_stop_asks_once_at_a_natural_break(world, prompts):
    for text in prompts[:-1]:
        world.prompt(text)
        assert stop(world) == ""
    world.prompt(prompts[-1])
    assert stop(world, stop_hook_active=True) == ""
    assert stop(world, background_tasks=[{"id": "b"}]) == ""
    assert "pnpm" in stop(world)
    assert stop(world) == ""


@pytest.mark.parametrize("env", [{}, {"CLAUDE_CODE_SESSION_ATTENDED": "0"}])
def test_stop_queues_unless_a_person_is_known_to_be_there(world, env):
    world.start(), world.prompt("From now on, always use pnpm.")
    assert stop(world, env) == ""
    assert "waiting" not in world.loaded()
    assert world.hook("SessionEnd") == {}
    reply = world.later().start()
    assert "1 signal waiting" in told(reply)
    assert "pnpm" not in context(reply)
    assert "waiting" not in world.loaded()


def test_what_was_proposed_or_skipped_does_not_come_back(world):
    said = "From now on, always use pnpm."
    world.prompt(said)
    staged = world.propose(PNPM, quote=said)
    assert stop(world) == ""
    world.answer(staged, "Skip")
    assert kinds(world) == []
    assert "waiting" not in world.loaded()
    assert "declined" in context(world.prompt(said))
    assert stop(world) == ""


def test_one_decision_settles_a_correction_that_was_said_twice(world):
    for text in ("no, I meant pnpm", "no, I meant tabs", "I told you: pnpm"):
        world.prompt(text)
    world.learn()
    assert [signal["quote"] for signal in world.json("signals")] == ["no, I meant tabs"]


def test_a_note_can_be_left_and_dismissed(world):
    world.out("note", "assumed", "UTC")
    assert kinds(world) == ["note"]
    assert "empty" in world.refused("note")
    world.out("signals", "--dismiss", "all")
    assert kinds(world) == []


def test_compaction_brings_back_this_sessions_corrections(world):
    world.prompt("no, I meant pnpm")
    assert "no, I meant pnpm" in context(world.start("compact"))
    assert "pnpm" not in context(world.later().start("compact"))


def test_a_hosts_unmarked_refusal_counts_only_after_a_permission_prompt(world):
    call = {"tool_name": "Bash", "tool_input": {"command": "npm install zod"}}
    batch = {"tool_calls": [{**call, "tool_response": "no, I meant pnpm"}]}
    world.hook("PostToolBatch", **batch)
    assert world.json("signals") == []
    world.hook("PermissionRequest", **call)
    world.hook("PostToolBatch", **batch)
    assert [signal["quote"] for signal in world.json("signals")] == ["no, I meant pnpm"]
    assert list((world.config / "oncetold" / "prompted").iterdir()) == []


def test_a_write_that_ended_before_its_prompt_was_noted_is_no_refusal(world):
    path = str(world.project / "a.py")
    call = {"tool_name": "Write", "tool_input": {"file_path": path, "content": "x"}}
    report = f"File created successfully at: {path} (file state is current in your context — no need to Read it back)"
    world.hook("PostToolUse", **call)
    world.hook("PermissionRequest", **call)
    world.hook("PostToolBatch", tool_calls=[{**call, "tool_response": report}])
    assert world.json("signals") == []
