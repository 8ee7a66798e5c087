"""Two clones and real git: the merge driver, and conflicts and ids that clash, as release 0.2.0 made them."""

from unittest import mock

import pytest

from oncetold.lessons import merging
from support import secret_cases
from support.branches import as_in_0_2, clone_of, hosted_merge
from support.loops import FOLDER, Brief
from support.world import NPM_GUARD, PNPM, World, entry, told

TABS = {"summary": "Indent code with tabs.", "pattern_key": "code.indent.tabs", "keywords": ["indent", "whitespace"]}
SPACES = {**TABS, "summary": "Indent code with spaces.", "pattern_key": "code.indent.spaces"}


@pytest.fixture
def clones(world, tmp_path):
    with as_in_0_2():
        world.learn()
    return world, clone_of(world, tmp_path / "other")


@as_in_0_2()
def diverge(ours, theirs):
    for clone, lesson in ((ours, TABS), (theirs, SPACES)):
        clone.save(PNPM, quote=f"pnpm, said beside {lesson['pattern_key']}")
        new = clone.learn(**lesson)
        clone.save({"kind": "promote", "lesson": new, "rule": lesson["summary"]})
    theirs.learn(summary="Wrap at 80.", pattern_key="code.lines.width", keywords=[], see_also=[new])
    ours.commit(), theirs.commit()


def merge(ours, theirs, style="merge"):
    return ours.git("-c", f"merge.conflictStyle={style}", "pull", "--no-rebase", theirs.project, "main", check=False)


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_a_conflicted_merge_still_loads_and_is_repaired(clones, style):
    ours, theirs = clones
    diverge(ours, theirs)
    assert merge(ours, theirs, style).returncode
    assert "<<<<<<<" in ours.read()
    assert len(ours.json("list")) == 4
    assert "Wrap at 80" in ours.loaded()
    assert "repair" in ours.loaded()
    assert ours.run("doctor", "--check").returncode == 1
    staged = ours.propose({"kind": "repair"})
    assert "may contradict" in str(staged["ask"])
    ours.answer(staged)
    ids = {row["summary"]: row["id"] for row in ours.json("list")}
    assert len(set(ids.values())) == 4
    assert "Recurrence-Count: 3" in ours.read()
    assert f"See Also: {ids[SPACES['summary']]}" in ours.read()
    for lesson in (TABS, SPACES):
        assert f"{lesson['summary']} (lesson {ids[lesson['summary']]})" in ours.read(".claude/rules/learned.md")
    assert ours.git("grep", "-e", "<<<<<<<", "-e", "=======", check=False).stdout == ""
    assert ours.run("doctor", "--check").returncode == 0
    assert "nothing to repair" in ours.bad_draft({"kind": "repair"})


@pytest.mark.extended
@pytest.mark.parametrize("committed_by", ["us", "them"])
def test_a_conflict_inside_a_conflict_loads_and_is_repaired(clones, tmp_path, committed_by):
    first, second, third = *clones, World(tmp_path / "third")
    third.git("pull", "-q", first.project, "main")
    with as_in_0_2():
        third.learn(summary="Write dates as ISO.", pattern_key="docs.dates.format", keywords=["date"])
    third.commit()
    diverge(first, second)
    merge(first, second, "diff3"), first.commit()
    ours, theirs = (first, third) if committed_by == "us" else (third, first)
    assert merge(ours, theirs, "diff3").returncode
    assert ours.read().count("<<<<<<<") > 1
    before = {row["summary"] for row in ours.json("list")}
    assert len(before) == 5
    assert {TABS["summary"], SPACES["summary"]} < before
    ours.save({"kind": "repair"})
    assert {row["summary"] for row in ours.json("list")} == before
    assert ours.git("grep", "-e", "<<<<<<<", "-e", "=======", check=False).stdout == ""
    assert ours.run("doctor", "--check").returncode == 0


def test_conflicts_that_cut_across_each_other_load_but_are_not_guessed_at(world):
    first, second, third = (entry(f"L00{number}", f"Lesson {number}.", f"a.b.n{number}") for number in (1, 2, 3))
    tangle = f"<<<<<<< HEAD\n<<<<<<< HEAD\n{first}=======\n{second}=======\n{third}>>>>>>> b\n"
    world.write(".learnings/LEARNINGS.md", tangle + "<<<<<<< HEAD\n>>>>>>> a\n=======\n>>>>>>> b\n")
    assert len(world.json("list")) == 3
    assert "git merge --abort" in world.bad_draft({"kind": "repair"})


@as_in_0_2()
def test_a_lesson_is_not_saved_where_a_conflict_would_hide_it(world):
    ours, theirs = entry("L001", "Ours.\n~~~", "a.b.ours"), entry("L002", "Theirs.\n~~~", "a.b.theirs")
    world.write(".learnings/LEARNINGS.md", f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> b\n")
    assert "open code fence" in world.bad_draft(PNPM)


def test_counts_survive_a_merge_without_conflict(clones):
    ours, theirs = clones
    for clone in clones:
        clone.save(PNPM, quote=f"pnpm, in {clone.root.name}")
        clone.commit()
    assert merge(ours, theirs).returncode == 0
    assert ours.json("list")[0]["recurrence_count"] == 3
    ours.save(PNPM, quote="once more")
    assert "Recurrence-Count: 4" in ours.read()


def test_the_merge_driver_avoids_the_conflict(clones):
    ours, theirs = clones
    ours.out("merge-driver", "--install")
    for clone, lesson in ((ours, TABS), (theirs, SPACES)):
        clone.save(PNPM, quote=f"pnpm, in {clone.root.name}")
        with mock.patch.object(merging, "neighbour_for", return_value=merging.END):
            clone.learn(**lesson)
    theirs.save(NPM_GUARD, lesson=PNPM["pattern_key"])
    ours.commit(), theirs.commit()
    assert merge(ours, theirs).returncode == 0
    assert ours.run("doctor", "--check").returncode == 0
    assert sorted(row["recurrence_count"] for row in ours.json("list")) == [1, 1, 3]
    assert "### Guard" in ours.read()


def test_what_arrives_through_git_is_announced_once(clones):
    ours, theirs = clones
    assert "arrived" not in told(ours.start())
    theirs.learn(**TABS)
    theirs.save(NPM_GUARD, lesson=PNPM["pattern_key"])
    theirs.commit()
    merge(ours, theirs)
    assert "1 new lesson and 1 new check arrived" in told(ours.start())
    assert told(ours.start()) == ""


def test_the_check_finds_a_secret_without_printing_it(world):
    _, sentence, secret = secret_cases.positives()[1]
    world.write(".learnings/ERRORS.md", entry("E001", sentence))
    done = world.run("doctor", "--check")
    assert done.returncode == 1
    assert "ERRORS.md:8" in done.stdout
    assert secret not in done.stdout


@pytest.mark.extended
def test_the_driver_knows_a_lesson_that_a_repair_renumbered(clones):
    ours, theirs = clones
    ours.out("merge-driver", "--install")
    with as_in_0_2():
        ours.learn(**TABS), theirs.learn(**SPACES)
    ours.commit(), theirs.commit(), merge(ours, theirs)
    ours.save({"kind": "repair"})
    theirs.save(PNPM, **SPACES, quote="spaces again")
    theirs.save({"kind": "promote", "lesson": SPACES["pattern_key"], "rule": "Use spaces."})
    ours.commit(), theirs.commit()
    assert merge(ours, theirs).returncode == 0
    assert sorted(row["recurrence_count"] for row in ours.json("list")) == [1, 1, 2]
    assert "out of step" in ours.run("doctor", "--check").stdout
    ours.save({"kind": "repair"})
    renumbered = ours.json("show", SPACES["pattern_key"])["id"]
    assert f"Use spaces. (lesson {renumbered})" in ours.read(".claude/rules/learned.md")


def test_a_rule_does_not_outlive_a_lesson_archived_on_another_branch(clones):
    ours, theirs = clones
    ours.save({"kind": "archive", "lesson": PNPM["pattern_key"], "reason": "over"})
    theirs.save({"kind": "promote", "lesson": PNPM["pattern_key"], "rule": "Use pnpm."})
    ours.commit(), theirs.commit(), merge(ours, theirs)
    ours.save({"kind": "repair"})
    assert not (ours.project / ".claude").exists()
    assert ours.run("doctor", "--check").returncode == 0


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("superseded_by", [0, 1])
def test_a_repair_gives_no_lesson_the_lines_of_another(clones, style, superseded_by):
    for clone in clones:
        clone.save(PNPM, quote=f"pnpm, in {clone.root.name}")
    old = clones[0].json("list")[0]["id"]
    with as_in_0_2():
        clones[superseded_by].save(PNPM, summary="Use bun.", supersedes=old, trigger="a new package", quote="bun now")
    for clone in clones:
        clone.commit()
    assert merge(*clones, style).returncode
    clones[0].save({"kind": "repair"})
    text = clones[0].out("show", old).partition("History:")[0]
    assert "archived" in text
    assert "Count: 3" in text
    assert "Supersedes" not in text
    assert "Trigger" not in text
    assert clones[0].read().count("Trigger: a new package") == 1


def test_the_merge_driver_does_not_join_two_rewordings(clones):
    ours, theirs = clones
    ours.out("merge-driver", "--install")
    for clone, summary in ((ours, "Always use npm."), (theirs, "Never use npm.")):
        clone.save({"kind": "revise", "lesson": PNPM["pattern_key"], "summary": summary})
        clone.commit()
    assert merge(ours, theirs).returncode
    assert "repair" in ours.loaded()
    assert [row["summary"] for row in ours.json("list")] == ["Always use npm.", "Never use npm."]


BY_HAND = "# Lessons\n\nAsk first.\n\n## [L001] Indents\n**Status**: active\n**Area**: code\n\nUse tabs.\n\n"


@pytest.mark.parametrize("our_edit", [("", ""), ("active", "promoted")], ids=["untouched", "changed too"])
@pytest.mark.parametrize("their_edit", [("Use tabs", "Use spaces"), ("Indents", "Margins"), ("Ask first", "Just go")])
def test_the_merge_driver_loses_no_edit_outside_fields_and_sections(world, our_edit, their_edit):
    base = BY_HAND.replace("Indents\n", "Indents\n- Pattern-Key: a.b.c\n")
    versions = {"base": base, "ours": base.replace(*our_edit), "theirs": base.replace(*their_edit)}
    world.out("merge-driver", *(world.write(name, text) for name, text in versions.items()))
    assert world.read("ours") == versions["ours"].replace(*their_edit)


def test_the_merge_driver_keeps_the_slots_that_the_other_side_added(world):
    versions = {"base": BY_HAND, "ours": BY_HAND + entry("L002", "Two."), "theirs": merging.with_slots(BY_HAND)}
    world.out("merge-driver", *(world.write(name, text) for name, text in versions.items()))
    assert "\n<!-- slot 2 -->\n" in world.read("ours")


def test_the_merge_driver_marks_a_conflict_at_the_projects_size(clones):
    ours, theirs = clones
    ours.out("merge-driver", "--install")
    ours.write(".gitattributes", "*.md conflict-marker-size=12\n")
    for clone, summary in ((ours, "Always use npm."), (theirs, "Never use npm.")):
        clone.save({"kind": "revise", "lesson": PNPM["pattern_key"], "summary": summary})
        clone.commit()
    merge(ours, theirs)
    assert f"\n{'=' * 12}\n" in ours.read()


def test_a_repair_of_two_lessons_in_one_slot_keeps_the_slots(world, tmp_path):
    world.learn()
    other = clone_of(world, tmp_path / "other")
    with mock.patch.object(merging, "neighbour_for", return_value="slot 30"):
        world.learn(**TABS), other.learn(**SPACES)
    world.commit(), other.commit()
    assert merge(world, other).returncode
    world.save({"kind": "repair"})
    assert len(world.json("list")) == 3
    assert world.read().count("<!-- slot ") == merging.PLACES


def test_a_repair_settles_a_loops_conflicts(world, tmp_path):
    Brief(world)
    other = clone_of(world, tmp_path / "other")
    for clone, words in ((world, "Cash first."), (other, "Name the supplier.")):
        clone.save({"kind": "correction", "process": "brief", "correction": words, "quote": words})
        clone.out("verdict", "brief", "--verdict", "off", "--assertion", words)
    assert not hosted_merge(world, other)
    assert "2 calls" in world.out("stats")
    world.save({"kind": "repair"})
    assert world.read(f"{FOLDER}/corrections.md").count("- [c-") == 2
    assert world.run("doctor", "--check").returncode == 0


@pytest.mark.extended
@pytest.mark.parametrize("citing", [(0,), (1,), (0, 1)])
def test_a_repair_after_the_merge_driver_leaves_no_reference_pointing_at_the_wrong_lesson(clones, citing):
    clones[0].out("merge-driver", "--install")
    for number, (clone, lesson) in enumerate(zip(clones, (TABS, SPACES))):
        with as_in_0_2():
            new = clone.learn(**lesson)
            if number in citing:
                clone.learn(type="error", summary=f"Error {number}.", pattern_key=f"a.error.n{number}", see_also=[new])
        clone.commit()
    assert merge(*clones).returncode == 0
    clones[0].save({"kind": "repair"})
    ids = {row["summary"]: row["id"] for row in clones[0].json("list")}
    assert len(set(ids.values())) == len(ids)
    for number in citing:
        cited = ids[(TABS, SPACES)[number]["summary"]]
        assert f"See Also: {cited}" in clones[0].out("show", f"a.error.n{number}")
