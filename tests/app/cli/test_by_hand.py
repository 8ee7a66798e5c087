"""A person at a terminal, with no JSON and no model."""

import pytest

from support.terminal import at_a_terminal
from support.world import NPM_GUARD, PNPM


def accept(world, *command):
    return at_a_terminal(world, *command, typing="a\n")


@pytest.mark.parametrize("text", ["Use pnpm, never npm.", "提交前先运行测试", "Don't.", "## [red]x[/] {{ 7 * 7 }}"])
def test_an_added_lesson_loads_once_and_as_typed(world, text):
    accept(world, "add", text)
    assert world.loaded().count(text) == 1


def test_lessons_that_start_alike_stay_apart(world):
    accept(world, "add", "Write commit messages in English.")
    accept(world, "add", "Write commit messages without emoji.")
    assert len(world.json("list")) == 2


def test_rewording_an_added_lesson_leaves_none_of_the_old_words_loading(world):
    accept(world, "add", "Use pnpm.")
    accept(world, "reword", world.json("list")[0]["id"], "Use", "bun.")
    assert "Use bun." in world.loaded()
    assert "pnpm" not in world.loaded()


def test_archiving(world):
    accept(world, "archive", world.learn())
    assert world.json("list")[0]["status"] == "archived"


def test_a_guard_is_switched_off_and_its_lesson_stays(world):
    lesson = world.learn()
    assert "has no check" in world.refused("unguard", lesson)
    world.save(NPM_GUARD, lesson=lesson)
    accept(world, "unguard", lesson)
    assert world.tool("Bash", command="npm i x") == {}
    assert lesson in world.loaded()


def test_only_an_answer_at_a_terminal_saves(world):
    at_a_terminal(world, "add", "Use tabs.", typing="r\n")
    assert "oncetold review p-" in world.out("add", "Use pnpm.", stdin="a\n")
    assert world.json("list") == []
    assert len(world.json("list", "--waiting")) == 1


@pytest.mark.parametrize(("typed", "saved", "waiting"), [("y", 1, 0), ("No", 0, 0), ("", 0, 1)])
def test_yes_and_no_are_answers_too(world, typed, saved, waiting):
    shown = at_a_terminal(world, "add", "Use tabs.", typing=f"{typed}\n")
    assert len(world.json("list")) == saved
    assert len(world.json("list", "--waiting")) == waiting
    assert shown.count("It waits for") == waiting


def test_what_a_person_typed_is_not_put_down_to_the_agent(world):
    assert "Evidence (typed in a terminal)" in accept(world, "add", "Use tabs.")


@pytest.mark.parametrize("command", ["archive", "unguard"])
def test_the_question_names_the_lesson(world, command):
    lesson = world.learn()
    world.save(NPM_GUARD, lesson=lesson)
    assert f'{lesson} "{PNPM["summary"]}"' in accept(world, command, lesson)


def test_rewording_says_that_the_guard_stays(world):
    lesson = world.learn()
    world.save(NPM_GUARD, lesson=lesson)
    assert "Its checks stay as they are" in accept(world, "reword", lesson, "Use npm after all.")


def test_stats_lead_with_what_to_do_and_show_no_zero(world):
    assert "oncetold add" in world.out("stats")
    lesson, quiet = world.learn(), world.learn(pattern_key="docs.style.spelling", summary="Spell the British way.")
    for said in ("pnpm, please", "pnpm again"):
        world.out("note", said, "--repeat", lesson)
    shown = world.out("stats")
    assert "2 repeats" in shown.splitlines()[0]
    assert f"Add a check for {lesson}" in shown
    assert quiet not in shown
    assert "0" not in shown.split()


def test_stops_are_counted_by_week(world):
    world.save(NPM_GUARD, lesson=world.learn())
    world.tool("Bash", command="npm i x")
    assert [week["stops"] for week in world.json("stats")["stops_by_week"]] == [0] * 7 + [1]
