"""The `allow` draft: one dialog lifts a lesson's checks for one session, on this machine alone."""

import pytest

from support.scenes import Scene, accept, lesson_with
from support.world import PNPM

NO_ANY = {"on": "edit", "paths": ["*.ts"], "words": ["any"]}
ALLOW = {"kind": "allow", "lesson": "rules.case.one", "quote": "use any there, I know about the rule"}


def adds_any(name):
    return {"write": name, "text": "let a: any\n"}


@pytest.fixture
def scene(world):
    accept(world, lesson_with([NO_ANY]))
    world.commit()
    scene = Scene(world)
    world.session = scene.session
    return scene


def test_one_yes_lasts_for_the_session_and_no_longer(world, scene):
    world.answer(world.propose(ALLOW))
    assert scene.play(adds_any("a.ts"), adds_any("b.ts"), {"stop": "Done."}) == "pass"
    assert Scene(world).play(adds_any("c.ts")) == "deny"


def test_a_skip_lifts_nothing(world, scene):
    world.answer(world.propose(ALLOW), "Skip")
    assert scene.play(adds_any("a.ts")) == "deny"


@pytest.mark.parametrize("folder", ["", "{project}/"])
def test_paths_narrow_it(world, scene, folder):
    world.answer(world.propose(ALLOW, paths=[folder.format(project=world.project) + "src/a.ts"]))
    assert scene.play(adds_any("src/a.ts"), adds_any("src/b.ts")) == "deny"


@pytest.mark.parametrize("folder", [".", "{project}"])
def test_the_projects_own_folder_is_everywhere(world, scene, folder):
    world.answer(world.propose(ALLOW, paths=[folder.format(project=world.project)]))
    assert scene.play(adds_any("src/a.ts")) == "pass"


def test_the_dialog_says_what_is_lifted_where_and_for_how_long(world, scene):
    question = world.question(world.propose(ALLOW, paths=["src/**"]))
    assert "Keep to the rule." in question
    assert "off for files in src/ until this session ends" in question


def test_the_history_says_where_it_was_lifted(world, scene):
    world.answer(world.propose(ALLOW, paths=["src/**"]))
    assert "lifted for files in src/, for one session" in world.out("list", "--history")


def test_it_changes_nothing_that_git_sees(world, scene):
    world.answer(world.propose(ALLOW))
    assert not world.git("status", "--porcelain").stdout


def test_an_undo_puts_the_check_back(world, scene):
    world.answer(world.propose(ALLOW))
    world.answer(world.propose({"kind": "undo", "change": world.json("list", "--history")[-1]["id"]}))
    assert scene.play(adds_any("a.ts")) == "deny"


def test_it_needs_the_users_words(world, scene):
    assert "quote" in world.bad_draft(ALLOW, quote=None)


def test_it_needs_a_session(world, scene):
    world.session = ""
    assert "one session" in world.bad_draft(ALLOW)


def test_it_needs_a_check_to_lift(world):
    world.learn()
    assert "has no check" in world.bad_draft(ALLOW, lesson=PNPM["pattern_key"])
