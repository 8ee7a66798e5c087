"""Each skill in the real client, with the commands as its SKILL.md prints them."""

import json

import pytest

from support.api import ask_as_printed, bash, call, last_tool_output, proposing, say
from support.client import allow, answering
from support.printed import skill_commands, with_example_files
from support.world import NPM_GUARD

pytestmark = pytest.mark.extended


def tools_prompted(session):
    return [prompt["tool_name"] for prompt in session.prompts]


def test_self_improvement_needs_one_dialog_and_no_other_prompt(host, world):
    note, propose, recall = skill_commands("self-improvement")
    with host.session() as session:
        session.send("no, I meant pnpm", bash(note), bash(propose), ask_as_printed, decide=answering("Save"))
        session.send("now upgrade", bash(recall))
    assert tools_prompted(session) == ["AskUserQuestion"]
    assert "Install packages with pnpm" in last_tool_output(host.api.turns[-1])
    assert [signal["kind"] for signal in world.json("signals")] == ["note"]


def test_closed_loop_scans_an_earlier_session(host, world):
    scan, *_ = skill_commands("closed-loop")
    with host.session() as session:
        session.send("write the update", say("Done."))
        session.send("no, I meant the board update", say("Redone."))
    with host.session() as session:
        session.send("scan my past sessions", bash(scan), decide=allow)
    assert '"no, I meant the board update"' in last_tool_output(host.api.turns[-1])


def test_self_iteration_notes_a_no_and_a_claim_without_a_prompt(host, world):
    declined, build, _, claim, *_ = skill_commands("self-iteration")
    with_example_files(world)
    with host.session() as session:
        session.send("set it up", bash(declined), bash(build), ask_as_printed, bash(claim), decide=answering("Save"))
    assert tools_prompted(session) == ["AskUserQuestion"]
    assert "held up" in last_tool_output(host.api.turns[-1])
    assert world.json("signals") == []


def test_a_guard_stops_npm_and_the_agent_runs_pnpm(host, world):
    for program in ("npm", "pnpm"):
        host.add_program(program, f"touch {program}-ran")
    world.write("web/package.json", "{}")
    lesson = world.learn()
    with host.session() as session:
        session.send("guard it", proposing({**NPM_GUARD, "lesson": lesson}), ask_as_printed, decide=answering("Save"))
        session.send("add zod", bash("cd web && npm i zod"), bash("cd web && pnpm add zod"), decide=allow)
        assert host.api.model_saw(f"Stopped by oncetold lesson {lesson}")
    assert [path.name for path in world.project.glob("web/*-ran")] == ["pnpm-ran"]
    assert world.json("stats")["totals"]["stops"] == 1


def test_a_guard_holds_in_a_subagent_and_the_user_can_override_it(host, world):
    world.save(NPM_GUARD, lesson=world.learn(), commands=None, paths=["gen/"], blocks=["gen/a"], allows=["b"])
    host.flags.append("--permission-mode=acceptEdits")
    target = {"file_path": str(world.project / "gen" / "a.py"), "content": "x"}
    subagent = [call("Write", **target)]
    host.api.route = lambda body: subagent.pop() if subagent and "SUBTASK" in str(body["messages"][0]) else None
    with host.session() as session:
        session.send(
            "go",
            call("Agent", description="d", prompt="SUBTASK", subagent_type="general-purpose", run_in_background=False),
        )
        assert world.json("stats")["totals"]["stops"] == 1
        assert not (world.project / "gen").exists()
        session.send("do it anyway", call("Write", **target), decide=allow)
    assert tools_prompted(session) == ["Write"]
    assert world.json("stats")["totals"]["overrides"] == 1


def test_closed_loop_decides_each_edit_on_its_own(host, world):
    _, stage, sheet = skill_commands("closed-loop")
    with_example_files(world)
    other = {
        "kind": "edit",
        "target": "briefs/weekly.md",
        "before": "Rank",
        "after": "List",
        "confidence": "high",
        "quote": "list them",
    }

    def ask_the_sheet(request):
        return call("AskUserQuestion", **json.loads(last_tool_output(request).partition("\nask: ")[2]))

    def decide(request):
        return answering(*("Apply" if "board" in q["question"] else "Skip" for q in request["input"]["questions"]))(
            request
        )

    with host.session() as session:
        session.send("close the loop", bash(stage), proposing(other), bash(sheet), ask_the_sheet, decide=decide)
    assert [len(prompt["input"]["questions"]) for prompt in session.prompts] == [2]
    assert "the decision" in world.read("playbooks/board-update.md")
    assert "Rank" in world.read("briefs/weekly.md")


def test_the_third_run_of_a_weekly_brief_loads_a_correction(host, world):
    _, build, recall, _, verdict, correct = skill_commands("self-iteration")
    with_example_files(world)
    weeks = [
        [bash(build), ask_as_printed, bash(recall), bash(verdict)],
        [bash(recall), bash(verdict), bash(correct), ask_as_printed],
        [bash(recall)],
    ]
    for number, turns in enumerate(weeks):
        with host.session() as session:
            session.send("write the weekly brief", *turns, decide=answering("Save"))
        assert tools_prompted(session) == ["AskUserQuestion"] * (number < 2)
        assert host.api.model_saw("Flagged") == (number == 1)
    assert "Rank cash risks above supplier delays" in last_tool_output(host.api.turns[-1])


def test_a_saved_run_is_recalled_and_its_skill_discovered(host, world):
    recall, look, save, graduate = skill_commands("loops-save")
    with host.session() as session:
        session.send("save this run", bash(look), bash(save), ask_as_printed, decide=answering("Save"))
        session.send("make it a skill", bash(graduate), ask_as_printed, decide=answering("Save"))
    assert tools_prompted(session) == ["AskUserQuestion"] * 2
    with host.session() as session:
        session.send("plan a review", bash(recall), say("Planned."))
    assert host.api.model_saw("Giving each reviewer one concern")
    assert host.api.model_saw("thorough review for security")


def test_the_review_command_is_the_users_alone(host):
    with host.session() as session:
        session.send("hello", call("Skill", skill="oncetold:review"))
        assert not host.api.model_saw("Help the user clear")
        session.send("/oncetold:review", say("Nothing waits."))
        assert host.api.model_saw("Help the user clear")
