"""Every total of `stats` and of the page can be traced to rows."""

import json

import pytest

from support.reports import DATES, EDIT, NPM, repeat, sections, weeks_ago
from support.world import decision

QUESTION = [{"on": "edit", "paths": ["src/**"], "judge": "Does the change add a fallback that hides an error?"}]


def test_one_denial_by_two_checks_is_one_stop(world):
    world.learn(checks=NPM)
    world.learn(**DATES, checks=NPM)
    world.tool("Bash", command="npm install zod")
    stats = world.json("stats")
    assert stats["totals"]["stops"] == 1
    assert stats["stops_by_week"][-1]["stops"] == 1
    assert [row["stops"] for row in stats["lessons"]] == [1, 1]
    assert "stopped the agent once" in sections(world)[""]


def test_a_check_that_asks_counts_each_time(world):
    world.learn(checks=[{**NPM[0], "then": "ask"}])
    for package in "abc":
        world.tool("Bash", command=f"npm install {package}")
    assert "stopped the agent 3 times" in sections(world)[""]


def test_the_repeats_of_an_edit_have_a_row(world):
    world.write(EDIT["target"], "Open with the figures.\n")
    world.save(EDIT)
    repeat(world, world.json("list", "--edits")[0]["id"], times=2)
    page = sections(world)
    assert "repeated twice" in page[""]
    assert "Open with the decision. playbooks/brief.md 2" in page["edits"]
    assert "of playbooks/brief.md | | | | 2 |" in world.out("stats", "--month")


def test_the_counts_of_an_archived_lesson_have_a_row(world):
    lesson = world.learn()
    repeat(world, lesson)
    world.save({"kind": "archive", "lesson": lesson, "reason": "we moved to yarn"})
    assert [row["repeats"] for row in world.json("stats")["retired"]] == [1]
    assert lesson in world.out("stats")


def test_a_row_has_the_period_of_the_headline(world):
    with weeks_ago(20):
        lesson = world.learn()
        repeat(world, lesson, times=2)
    repeat(world, lesson)
    page = sections(world)
    assert "repeated once this week" in page[""]
    assert "Lesson 1 3 in all" in page["lessons"]


def test_an_allowance_is_in_stats_and_not_on_the_page(world):
    lesson = world.learn(checks=[{"on": "edit", "words": ["lodash"]}])
    world.prompt("use lodash in the old cart")
    draft = {"kind": "allow", "lesson": lesson, "quote": "use lodash in the old cart", "paths": ["old/**"]}
    world.answer(world.propose(draft))
    stats = world.json("stats")
    assert stats["totals"]["allowances"] == 1
    assert stats["lessons"][0]["allowances"] == 1
    assert f"{lesson}, for old/**" in world.out("stats")
    assert f"{lesson}, for old/**" in world.out("stats", "--month")
    assert "old cart" not in sections(world)["changes"]
    assert "old cart" in sections(world, "--personal")["changes"]


@pytest.fixture
def lesson(world):
    """With a question, in a session whose reviewer is played by `review`."""
    lesson = world.learn(checks=QUESTION)
    world.commit()
    world.env["ONCETOLD_REVIEWER"] = str(world.config / "oncetold" / "reviewer" / world.session)
    return lesson


def edit(world, name, text):
    call = {"tool_name": "Write", "tool_input": {"file_path": str(world.project / name), "content": text}}
    world.hook("PreToolUse", tool_use_id=name, **call)
    world.write(name, text)
    world.hook("PostToolUse", tool_use_id=name, tool_response={}, **call)


def review(world, lesson, outcome):
    """One turn through the real hooks. The agent mends a finding, or sets it aside."""
    name = f"src/file{len(list(world.project.glob('src/*')))}.py"
    world.prompt("make it load")
    edit(world, name, "cached = load() or None\n")
    world.hook("Stop", last_assistant_message="Done.")
    broken = [{"lesson": lesson, "quote": "load() or None", "reason": "It hides it."}]
    text = {"clean": '{"broken": []}', "junk": "Fine!"}.get(outcome, json.dumps({"broken": broken}))
    (letter,) = world.config.glob("oncetold/reviewer/*/*.json")
    reply = json.loads(world.out("reviewer-replies", letter, stdin=json.dumps([{"isAnswered": True, "text": text}])))
    if reply["decision"]:
        world.prompt(reply["reason"])
        if outcome == "mended":
            edit(world, name, "")
        world.hook("Stop", last_assistant_message="Done.")
    if outcome == "committed":
        commit = {"tool_name": "Bash", "tool_input": {"command": "git commit -am x"}, "tool_use_id": "commit"}
        assert [decision(world.hook("PreToolUse", **commit)) for _ in range(2)] == ["deny", "ask"]
        world.hook("PostToolUse", tool_response={}, **commit)
    world.commit()


def test_a_question_has_its_counts(world, lesson):
    for outcome in ("clean", "junk", "junk", "mended", "mended", "set aside"):
        review(world, lesson, outcome)
    (row,) = world.json("stats")["lessons"]
    assert [row[name] for name in ("requests", "findings", "not_judged", "overrides")] == [6, 3, 2, 1]
    assert "6 requests, 3 findings, 2 not judged, 1 override" in world.out("stats")
    assert "| 6 | 3 | 2 | 1 |" in world.out("stats", "--month")
    assert "never npm. 6 3 2 1" in sections(world)["reviews"]


def test_a_question_that_was_never_asked_is_listed(world, lesson):
    assert "0 requests" in world.out("stats")
    assert "never npm. 0 0 0 0" in sections(world)["reviews"]


@pytest.mark.parametrize(
    ("outcomes", "is_flagged"),
    [
        (["set aside"], False),
        (["set aside", "mended", "mended", "set aside"], False),
        (["set aside", "mended", "set aside"], True),
        pytest.param(["committed", "mended"], False, id="one finding that is overridden twice"),
    ],
)
def test_a_question_that_is_mostly_overridden_is_flagged(world, lesson, outcomes, is_flagged):
    for outcome in outcomes:
        review(world, lesson, outcome)
    assert ("overridden" in world.json("stats")["lessons"][0]["flags"]) == is_flagged
    assert ("!overridden" in world.out("list", "--flagged")) == is_flagged
    assert ("Reword or narrow the question" in world.out("stats")) == is_flagged
    assert ("Mostly overridden" in sections(world)["reviews"]) == is_flagged


def test_the_flags_go_when_the_question_is_reworded(world, lesson):
    for _ in range(3):
        review(world, lesson, "set aside")
    world.save({"kind": "guard", "lesson": lesson, "checks": [{**QUESTION[0], "judge": "Is an error swallowed?"}]})
    assert world.json("stats")["lessons"][0]["flags"] == []
    world.save({"kind": "undo"})
    assert "overridden" in world.json("stats")["lessons"][0]["flags"]
