"""A check is tried on past sessions before it is saved, and knows its own session once it is."""

import pytest

from oncetold.app import kinds
from oncetold.core.project import Project
from support.past import Past
from support.scenes import lesson_with
from support.world import NPM_GUARD, decision

NO_NPM = {"on": "command", "commands": ["npm install"]}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}


@pytest.mark.parametrize(
    "draft",
    [NPM_GUARD, {"kind": "guard", "checks": [NO_NPM]}, {"kind": "promote", "rule": "Use pnpm.", "checks": [NO_NPM]}],
)
def test_the_agent_gets_hits_and_the_dialog_a_count(world, draft):
    lesson = world.learn()
    Past(world).bash("npm install zod").bash("npm install left-pad")
    Past(world).bash("pnpm install")
    staged = world.propose(draft, lesson=lesson)
    assert "2026-03-02 npm install zod" in staged["tried"]["hits"]
    assert "Would have stopped 2 calls in your last 2 sessions." in world.question(staged)


def test_nothing_is_said_without_sessions(world):
    staged = world.propose(lesson_with([NO_NPM]))
    assert "tried" not in staged
    assert "Would have" not in world.question(staged)


def test_only_the_last_thirty_sessions_are_read(world):
    for _ in range(33):
        Past(world).say("We delve.")
    staged = world.propose(lesson_with([{"on": "stop", "words": ["delve"]}]))
    assert "Would have sent the agent back 30 times in your last 30 sessions." in world.question(staged)


def test_a_trial_with_no_time_claims_nothing(world, monkeypatch):
    Past(world).bash("npm install zod")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(world.config))
    monkeypatch.setattr(kinds, "_SECONDS_FOR_ONE", -1)
    project = Project(str(world.project))
    proposal = kinds.stage_and_try(project, lesson_with([NO_NPM]))
    assert proposal.card == []


@pytest.mark.parametrize(("since_the_edit", "answer"), [("ls", "deny"), ("pnpm test", None)])
def test_a_check_saved_in_mid_session_knows_what_came_before(world, since_the_edit, answer):
    session = Past(world).edit("src/a.ts").bash(since_the_edit).say("Saving it.")
    fields = world.ask(world.propose(lesson_with([TESTS_FIRST])))
    world.hook("PostToolUse", transcript_path=str(session.path), **fields)
    assert decision(world.tool("Bash", command="git commit -m x")) == answer


def test_a_question_for_a_model_is_counted_as_asked_and_not_as_a_stop(world):
    Past(world).edit("src/a.ts").edit("src/b.ts").say("Done.")
    Past(world).edit("README.md").say("Done.")
    staged = world.propose(lesson_with([{"on": "edit", "paths": ["src/**"], "judge": "Does it hide an error?"}]))
    assert staged["tried"]["would_be_asked"] == 1
    assert "Its question would be asked 1 time in your last 2 sessions." in world.question(staged)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"then": "remind"}, "Would have given no reminder"),
        ({"judge": "Is it?"}, "Its question would not have come up"),
    ],
)
def test_a_check_that_never_came_up_says_so_in_its_own_terms(world, fields, said):
    Past(world).bash("ls")
    assert f"{said} in your last session." in world.question(world.propose(lesson_with([{**NO_NPM, **fields}])))
