"""What is approved in a linked worktree outlives it."""

import pytest

from support.world import NPM_GUARD, PNPM, decision, told


@pytest.fixture
def tree(world):
    world.commit()
    world.git("worktree", "add", "-q", world.home / "tree")
    return world.at(world.home / "tree")


def remove(world, tree):
    world.git("worktree", "remove", "--force", tree.project)


def waiting(world):
    return world.json("list", "--waiting")


def accept_what_waits(world):
    (offer,) = waiting(world)
    question = {"question": f"[oncetold {offer['id']}]", "header": "Lesson", "options": []}
    return world.answer({"ask": {"questions": [question]}, "accept": "Save"})


def test_where_git_ignores_the_store_a_lesson_goes_to_the_main_checkout(world, tree):
    world.write(".git/info/exclude", ".learnings/\n")
    tree.save(PNPM, private="It is Globex's shop.")
    remove(world, tree)
    assert PNPM["summary"] in world.loaded()
    assert "Globex" in world.read(".learnings/private/LEARNINGS.local.md")
    assert waiting(world) == []


def test_a_lesson_and_its_guard_are_offered_again_in_one_question(world, tree):
    tree.save(NPM_GUARD, lesson=tree.learn())
    assert waiting(world) == []
    remove(world, tree)
    assert "offered again" in told(world.start())
    assert "Saved" in told(accept_what_waits(world))
    assert decision(world.tool("Bash", command="npm i zod")) == "deny"
    assert waiting(world) == []


def test_a_lesson_on_a_branch_is_offered_only_once_the_branch_is_gone(world, tree):
    tree.save(PNPM)
    tree.commit()
    remove(world, tree)
    assert waiting(world) == []
    world.git("branch", "-D", "tree")
    assert len(waiting(world)) == 1


def test_a_merged_lesson_is_not_offered(world, tree):
    tree.save(PNPM)
    tree.commit()
    world.git("merge", "--squash", "tree")
    remove(world, tree)
    world.git("branch", "-D", "tree")
    assert waiting(world) == []


def test_an_undone_lesson_is_not_offered(world, tree):
    tree.save(PNPM)
    tree.answer(tree.json("undo"))
    remove(world, tree)
    assert waiting(world) == []


def test_recurrences_are_offered_again_with_their_lesson(world, tree):
    tree.save(PNPM)
    tree.save(PNPM, quote="pnpm, again")
    tree.save(PNPM, quote="pnpm, once more")
    remove(world, tree)
    assert "Saved" in told(accept_what_waits(world))
    assert world.json("list")[0]["recurrence_count"] == 3


def test_the_dialog_says_that_the_main_checkouts_block_stays_behind(world, tree):
    lesson = world.learn()
    world.save({"kind": "share"})
    staged = tree.propose({"kind": "archive", "lesson": lesson, "reason": "over"})
    assert "shared lessons of the main checkout are not updated" in tree.question(staged)
