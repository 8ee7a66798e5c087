"""Two clones that share their lessons, and real git."""

import pytest

from support.world import PNPM, World

SHARE = {"kind": "share", "target": "AGENTS.md"}
TABS = {"summary": "Indent with tabs.", "pattern_key": "code.indent.tabs", "keywords": ["indent"]}
WRAP = {"summary": "Wrap at 80.", "pattern_key": "code.lines.width", "keywords": ["wrap"]}


def clones(world, tmp_path, driver, share=True):
    world.write("AGENTS.md", "# Agents\n\nBe brief.\n")
    if driver:
        world.out("merge-driver", "--install")
    if share:
        world.save(SHARE)
    world.commit()
    other = World(tmp_path / "other")
    other.git("pull", "-q", world.project, "main")
    return world, other


def pull(ours, theirs, how="--no-rebase"):
    ours.commit()
    theirs.commit()
    return ours.git("-c", "merge.conflictStyle=diff3", "pull", how, theirs.project, "main", check=False)


@pytest.mark.parametrize(("how", "share"), [("--no-rebase", True), ("--rebase", True), ("--no-rebase", False)])
def test_with_the_driver_two_first_lessons_merge(world, tmp_path, how, share):
    ours, theirs = clones(world, tmp_path, driver=True, share=share)
    ours.save(PNPM, **TABS)
    theirs.save(PNPM, **WRAP)
    if not share:  # each starts sharing on their own branch
        ours.save(SHARE)
        theirs.save(SHARE)
    assert pull(ours, theirs, how).returncode == 0
    assert ours.read("AGENTS.md").count("- [code.") == 2
    assert ours.out("doctor", "--check")


@pytest.mark.parametrize("driver", [True, False])
def test_the_users_own_conflict_stays_for_them(world, tmp_path, driver):
    ours, theirs = clones(world, tmp_path, driver)
    for clone, lesson, word in ((ours, TABS, "kind"), (theirs, WRAP, "bold")):
        clone.save(PNPM, **lesson)
        clone.write("AGENTS.md", clone.read("AGENTS.md").replace("brief", word))
    assert pull(ours, theirs).returncode == 1
    if not driver:
        ours.save({"kind": "repair"})
    own, _, block = ours.read("AGENTS.md").partition("BEGIN oncetold")
    assert "Be kind." in own
    assert "Be bold." in own
    assert "<<<<<<<" in own
    assert "<<<<<<<" not in block
    assert ours.out("doctor", "--check")


def test_the_driver_drops_a_lesson_that_one_side_reworded_and_the_other_archived(world, tmp_path):
    world.save(PNPM)
    ours, theirs = clones(world, tmp_path, driver=True)
    ours.save({"kind": "revise", "lesson": PNPM["pattern_key"], "summary": "Prefer pnpm."})
    theirs.save({"kind": "archive", "lesson": PNPM["pattern_key"], "reason": "gone"})
    assert pull(ours, theirs).returncode == 0
    assert "pnpm" not in ours.read("AGENTS.md")


def test_without_the_driver_one_repair_settles_two_first_shares(world, tmp_path):
    ours, theirs = clones(world, tmp_path, driver=False, share=False)
    for clone, lesson in ((ours, TABS), (theirs, WRAP)):
        clone.save(PNPM, **lesson)
        clone.save(SHARE)
    pull(ours, theirs)
    ours.save({"kind": "repair"})
    assert ours.git("grep", "<<<<<<<", check=False).stdout == ""
    assert ours.read("AGENTS.md").count("- [code.") == 2
    assert ours.out("doctor", "--check")
