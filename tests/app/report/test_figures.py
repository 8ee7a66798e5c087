"""Every total of `stats` and of the page can be traced to rows."""

import pytest

from oncetold.core.project import Project
from oncetold.lessons import counters
from oncetold.lessons.library import Library
from support.reports import DATES, EDIT, NPM, repeat, sections, weeks_ago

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
def review(world, monkeypatch):
    """Records events of a lesson with a question, as the reviewer's hook does."""
    world.learn(checks=QUESTION)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(world.config))
    project = Project(str(world.project))
    identities = [lesson.entry.identity for lesson in Library(project).lessons]

    def record(**times):
        counters.record(project, [counters.event(name, identities) for name in times for _ in range(times[name])])

    return record


def test_a_question_has_its_counts(world, review):
    review(reviewed=9, found=4, not_judged=2, overridden=1)
    (row,) = world.json("stats")["lessons"]
    assert [row[name] for name in ("requests", "findings", "not_judged", "overrides")] == [9, 4, 2, 1]
    assert "9 requests, 4 findings, 2 not judged, 1 override" in world.out("stats")
    assert "| 9 | 4 | 2 | 1 |" in world.out("stats", "--month")
    assert "never npm. 9 4 2 1" in sections(world)["reviews"]


def test_a_question_that_was_never_asked_is_listed(world, review):
    assert "0 requests" in world.out("stats")
    assert "never npm. 0 0 0 0" in sections(world)["reviews"]


@pytest.mark.parametrize(("found", "overridden", "is_flagged"), [(1, 1, False), (4, 2, False), (3, 2, True)])
def test_a_question_that_is_mostly_overridden_is_flagged(world, review, found, overridden, is_flagged):
    review(reviewed=9, found=found, overridden=overridden)
    assert ("overridden" in world.json("stats")["lessons"][0]["flags"]) == is_flagged
    assert ("Reword or narrow the question" in world.out("stats")) == is_flagged
    assert ("Mostly overridden" in sections(world)["reviews"]) == is_flagged
