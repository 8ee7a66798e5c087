import pytest

from support.loops import Brief, pass_days
from support.world import context, told

POINTER = "oncetold verdict brief"


@pytest.fixture
def brief(world):
    return Brief(world)


@pytest.fixture
def delivered(world, brief):
    world.start()
    world.prompt("write the brief")
    brief.run("Stock is the top risk")


def start_told(world):
    return told(world.later().start())


@pytest.mark.parametrize(
    "said",
    [
        *("👎", "👍🏽", ":-1:", "❌"),
        *("Partly.", "yes", "No. Cash matters more", "mostly right", "yep, good call"),
        *("off, cash matters more", "no, that's wrong, cash is first"),
    ],
)
def test_a_reaction_after_a_run_points_to_the_loop_and_not_to_a_lesson(world, delivered, said):
    heard = context(world.prompt(said))
    assert POINTER in heard
    assert "self-improvement" not in heard
    assert world.json("signals") == []


def test_the_reason_that_follows_a_thumb_goes_to_the_loop_too(world, delivered):
    world.prompt("👎")
    assert POINTER in context(world.prompt("no, cash should come first"))


def test_an_ordinary_prompt_adds_nothing_and_a_later_correction_is_a_lesson_again(world, delivered):
    assert [world.prompt(said) for said in ("add a login page", "and a logout link")] == [{}, {}]
    assert "self-improvement" in context(world.prompt("no, I meant pnpm"))


@pytest.mark.parametrize(("said", "points"), [("👎", True), ("no, the brief is wrong", True), ("no, use pnpm", False)])
def test_in_another_session_it_takes_a_thumb_or_the_name(world, delivered, said, points):
    later = world.later()
    later.start()
    assert (POINTER in context(later.prompt(said))) == points


def test_a_thumb_says_nothing_before_any_run_or_while_paused(world, brief):
    assert POINTER not in context(world.prompt("👎"))
    world.save({"kind": "loop", "process": "brief", "status": "paused", "quote": "pause it"})
    brief.recall()
    assert POINTER not in context(world.prompt("👎"))


def test_a_silent_loop_is_mentioned_once_for_each_silence(world, brief):
    pass_days(world, 20)
    assert "silent" not in start_told(world)
    pass_days(world, 1)
    assert "brief has been silent" in start_told(world)
    assert "silent" not in start_told(world)
    brief.judge("sound")
    pass_days(world, 30)
    assert "brief has been silent" in start_told(world)


def test_one_recent_run_ends_a_silence_but_three_without_a_verdict_are_one(world, brief):
    pass_days(world, 60)
    mentioned = []
    for _ in range(3):
        brief.recall()
        mentioned.append("got no verdict" in start_told(world))
        pass_days(world, 7)
    assert mentioned == [False, False, True]


def test_a_pause_is_no_silence(world, brief):
    change = {"kind": "loop", "process": "brief", "quote": "change it"}
    world.save(change, status="paused")
    pass_days(world, 60)
    assert "silent" not in start_told(world)
    world.save(change, status="active")
    assert "silent" not in start_told(world)
