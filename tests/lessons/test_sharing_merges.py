"""Two clones that share their lessons, and real git. The driver for the block is in clones that 0.2.0 set up."""

import pytest

from support.branches import as_in_0_2, clone_of, hosted_merge
from support.world import PNPM, entry

SHARE = {"kind": "share", "target": "AGENTS.md"}
TABS = {"summary": "Indent with tabs.", "pattern_key": "code.indent.tabs", "keywords": ["indent"]}
WRAP = {"summary": "Wrap at 80.", "pattern_key": "code.lines.width", "keywords": ["wrap"]}


@as_in_0_2()
def clones(world, tmp_path, driver, share=True):
    world.write("AGENTS.md", "# Agents\n\nBe brief.\n")
    if driver:
        install_as_0_2(world)
    if share:
        world.save(SHARE)
    return world, clone_of(world, tmp_path / "other")


def install_as_0_2(world):
    world.out("merge-driver", "--install")
    driver = world.git("config", "merge.oncetold.driver").stdout.strip()
    world.git("config", "merge.oncetold-shared.driver", driver.replace("--marker-size %L", "--shared"))
    world.write(".git/info/attributes", world.read(".git/info/attributes") + "/AGENTS.md merge=oncetold-shared\n")


def pull(ours, theirs, how="--no-rebase"):
    ours.commit()
    theirs.commit()
    return ours.git("-c", "merge.conflictStyle=diff3", "pull", how, theirs.project, "main", check=False)


@pytest.mark.extended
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


@pytest.mark.extended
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


@pytest.mark.extended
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


@pytest.mark.parametrize("share", [True, False])
def test_once_the_driver_is_installed_again_git_merges_instruction_files_itself(world, tmp_path, share):
    ours, theirs = clones(world, tmp_path, driver=True, share=share)
    assert "merge-driver --install" in ours.out("doctor")
    ours.out("merge-driver", "--install")
    for clone, word in ((ours, "kind"), (theirs, "bold")):
        clone.write("AGENTS.md", clone.read("AGENTS.md").replace("brief", word))
        clone.commit()
    ours.git("pull", "--no-rebase", "--no-edit", "-X", "theirs", theirs.project, "main")
    assert "Be bold." in ours.read("AGENTS.md")


@pytest.mark.extended
def test_a_clean_merge_that_passes_the_budget_fails_no_build(world, tmp_path):
    old = [entry(f"LRN-20260101-{n:03}", f"Lesson {n} " + "word " * 60, f"a.b.n{n}") for n in range(30)]
    world.write(".learnings/LEARNINGS.md", "".join(old))
    world.save(SHARE)
    other = clone_of(world, tmp_path / "other")
    world.save(PNPM, **TABS, action="word " * 60)
    other.save(PNPM, **WRAP, action="word " * 60)
    assert hosted_merge(world, other)
    assert world.run("doctor", "--check").returncode == 0


def test_a_name_that_one_teammate_masks_stays_masked_and_fails_no_build(world, tmp_path):
    world.save(PNPM, summary="Bill Initech monthly.", pattern_key="billing.initech.period")
    world.save(SHARE)
    world.write(".learnings/private/deny-list.txt", "Initech\n")
    world.write(".learnings/private/.gitignore", "*\n")
    world.save({"kind": "repair"})
    other = clone_of(world, tmp_path / "other")
    other.save(PNPM, **TABS)
    assert "initech" not in other.read("AGENTS.md").lower()
    assert other.run("doctor", "--check").returncode == 0
    other.save({"kind": "revise", "lesson": "billing.initech.period", "summary": "Bill nobody monthly."})
    assert "Bill nobody monthly." in other.read("AGENTS.md")
