"""Two branches that each save something merge with plain git."""

import itertools
import json
from collections import Counter
from unittest import mock

import pytest

from oncetold.app.cli.team import add_slots, set_up_merges
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.lessons import merging
from oncetold.lessons.entries import parse_entries
from oncetold.masking.levels import mask_bluntly
from support.branches import as_in_0_2, clone_of, hosted_merge
from support.history import history_paths, history_rows
from support.world import PNPM, entry

LESSONS = ".learnings/LEARNINGS.md"
SHARE = {"kind": "share", "target": "AGENTS.md"}
KEY = PNPM["pattern_key"]
OLD = [entry(f"LRN-20260115-{n:03}", f"Old lesson {n}.", f"web.old.n{n}") for n in range(1, 21)]


def lesson(number, **more):
    return {**PNPM, "summary": f"Lesson {number}.", "pattern_key": f"web.packages.n{number}", "keywords": [], **more}


def set_up_team(world):
    with mock.patch.dict("os.environ", world.env):
        return add_slots(Project(str(world.project.resolve())))


def clean_pairs(world, drafts):
    """The share of the pairs that merge, of branches that each save one of the drafts."""
    world.write(".git/info/attributes", "* !merge\n")
    world.commit()
    for number, draft in enumerate(drafts):
        world.git("switch", "-q", "-c", f"b{number}", "main")
        world.save(draft)
        world.commit()
    merged = []
    for ours, theirs in itertools.combinations(range(len(drafts)), 2):
        world.git("checkout", "-qf", "--detach", f"b{ours}")
        merged.append(world.git("merge", "--no-edit", f"b{theirs}", check=False).returncode == 0)
    return sum(merged) / len(merged)


@pytest.mark.extended
def test_among_twenty_old_lessons_and_their_block_nine_in_ten_pairs_of_one_domain_merge(world):
    world.write(LESSONS, "".join(OLD))
    with as_in_0_2():
        world.save(SHARE)
    assert clean_pairs(world, [lesson(number) for number in range(7)]) >= 0.9


@pytest.mark.parametrize("kind", ["learning", "error", "feature_request"])
def test_a_teams_first_lessons_merge(world, tmp_path, kind):
    set_up_team(world)
    world.save(SHARE)
    other = clone_of(world, tmp_path / "other")
    world.save(lesson(1, type=kind))
    other.save(lesson(2, type=kind))
    assert hosted_merge(world, other)
    assert len({row["id"] for row in world.json("list")}) == 2
    assert world.read("AGENTS.md").count("- [web.") == 2
    assert world.run("doctor", "--check").returncode == 0


def test_a_file_with_slots_has_no_heading_but_its_title_and_its_lessons(world):
    world.save(PNPM)
    world.save(lesson(1))
    assert world.read().count("\n## ") == 2


def test_a_new_block_has_its_lessons_above_its_slots(world):
    world.save(PNPM)
    world.save(SHARE)
    assert "pnpm" in world.read("AGENTS.md").partition("<!-- slot")[0]


def test_a_lesson_that_git_kept_twice_after_a_squash_is_repaired_to_one(world):
    """Git takes the new lesson for two additions, since main has also changed the lines just above it."""
    world.write(LESSONS, "# Lessons\n")
    with as_in_0_2():
        world.save(lesson(1))
        world.save(lesson(2))
    world.commit()
    world.git("switch", "-qc", "topic")
    with mock.patch.object(merging, "neighbour_for", return_value=lesson(2)["pattern_key"]):
        saved = world.learn(**lesson(3))
    world.commit()
    world.git("switch", "-q", "main")
    world.git("merge", "--squash", "topic")
    world.save(lesson(1), quote="as I said")
    world.commit()
    world.git("merge", "--no-edit", "topic")
    assert world.read().count(saved) == 2
    world.save({"kind": "repair"})
    assert [row["summary"] for row in world.json("list")] == ["Lesson 1.", "Lesson 2.", "Lesson 3."]
    assert world.run("doctor", "--check").returncode == 0


def test_a_repair_keeps_what_only_the_second_copy_of_a_lesson_has(world):
    world.write(LESSONS, OLD[0] + OLD[1] + OLD[0].replace("- Pattern-Key", "- Keywords: zebra\n- Pattern-Key"))
    world.save({"kind": "repair"})
    assert [one.value("Keywords") for one in parse_entries(world.read())] == ["zebra", ""]


def test_a_teammates_lesson_can_be_undone_after_the_merge(world, tmp_path):
    set_up_team(world)
    other = clone_of(world, tmp_path / "other")
    world.save(lesson(1))
    other.save(lesson(2))
    hosted_merge(world, other)
    world.answer(world.json("undo", history_rows(other)[0]["id"]))
    assert [row["summary"] for row in world.json("list")] == ["Lesson 1."]


def test_keys_that_are_alike_spread_over_all_places():
    names = [f"web.old.n{number}" for number in range(20)]
    picks = Counter(merging.neighbour_for(f"web.packages.n{number}", names) for number in range(2100))
    assert sum((times / 2100) ** 2 for times in picks.values()) < 0.05


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ["# Lessons\n", "".join(OLD).removesuffix("\n")], ids=["empty", "old entries"])
def test_wherever_an_entry_goes_taking_it_out_restores_every_byte(text, newline):
    text = merging.with_slots(text.replace("\n", newline))
    for number in range(60):
        (new,) = parse_entries(entry("LRN-20260116-K7M2", "New.", f"web.new.n{number}"))
        added = merging.with_entries(text, [new])
        (found,) = [one for one in parse_entries(added) if one.id == new.id]
        assert found.text == new.text
        assert merging.without(added, found) == text


def test_no_entry_runs_on_into_the_slots_as_entries_come_and_go():
    text = merging.with_slots("# Lessons\n")
    for old in OLD:
        text = merging.with_entries(text, parse_entries(old))
    while entries := parse_entries(text):
        assert not any("slot" in found.text for found in entries)
        text = merging.without(text, entries[len(entries) // 2])
    assert text == merging.with_slots("# Lessons\n")


def test_old_entries_stay_as_they_are(world):
    world.write(LESSONS, "".join(OLD))
    set_up_team(world)
    world.save(PNPM)
    assert all(old in world.read() for old in OLD)


def test_a_new_entry_splits_no_group():
    grouped = "## Web\n\n" + "".join(OLD).replace("## ", "### ")
    (new,) = parse_entries(entry("LRN-20260116-K7M2", "New.", KEY))
    assert grouped in merging.with_entries(merging.with_slots(grouped), [new])


def test_a_field_that_was_added_below_slots_stays_with_its_entry():
    text = f"{OLD[0]}<!-- slot 1 -->\n<!-- slot 2 -->\n- Archived: over\n"
    new = parse_entries("".join(OLD[1:]))
    assert [one.id for one in parse_entries(merging.with_entries(text, new)) if one.value("Archived")] == [
        "LRN-20260115-001"
    ]


def test_setting_up_again_changes_nothing(world):
    world.save(SHARE)
    assert len(set_up_team(world)) == 3
    assert set_up_team(world) == []


def test_setting_up_gives_an_old_block_its_slots(world):
    with as_in_0_2():
        world.save(PNPM)
        world.save(SHARE)
    assert "AGENTS.md" in set_up_team(world)
    assert world.run("doctor", "--check").returncode == 0


def test_setting_up_makes_no_file_that_a_sparse_checkout_hides(world):
    world.save(PNPM)
    world.write("src/app.py", "")
    world.commit()
    world.git("sparse-checkout", "set", "src")
    with pytest.raises(Problem, match="sparse-checkout add"):
        set_up_team(world)
    assert not (world.project / LESSONS).exists()


def test_a_personal_file_has_no_slots(world):
    world.save(PNPM, scope="personal")
    assert "slot" not in world.read("../.claude/learnings/LEARNINGS.md")


def test_the_same_words_get_the_same_id_so_a_diff_shows_the_one_that_is_saved():
    ids = [merging.new_id("LRN-20260115", words, "") for words in ("one", "one", "other")]
    assert ids[0] == ids[1] != ids[2]


def test_an_id_that_is_taken_is_passed_over():
    first = merging.new_id("LRN-20260115", "words", "")
    assert merging.new_id("LRN-20260115", "words", first) != first


@pytest.mark.parametrize("prefix", ["LRN", "ERR", "FR"])
def test_every_id_is_read_as_one_and_masking_leaves_it(prefix):
    ids = [merging.new_id(f"{prefix}-20260115", str(number), "") for number in range(200)]
    text = "".join(f"## [{one}] see {one}\n" for one in ids)
    assert [found.id for found in parse_entries(text)] == ids
    assert mask_bluntly(text) == text


def test_each_change_has_a_file_of_its_own(world):
    world.save(lesson(1))
    world.save(lesson(2))
    assert [len(path.read_text().splitlines()) for path in history_paths(world)] == [1, 1]


def test_a_project_that_keeps_its_history_from_git_goes_on_so(world):
    world.write(".gitignore", ".learnings/history.jsonl\n")
    world.save(PNPM)
    assert "history" not in world.git("status", "--porcelain", "-uall").stdout


def test_repeats_of_one_lesson_on_one_day_merge_and_both_count(world, tmp_path):
    world.save(PNPM)
    other = clone_of(world, tmp_path / "other")
    world.save(PNPM, quote="pnpm, I said")
    other.save(PNPM, quote="pnpm again")
    assert hosted_merge(world, other)
    assert world.json("list")[0]["recurrence_count"] == 3


@pytest.mark.parametrize("side", ["--ours", "--theirs", None])
def test_repeats_on_different_days_both_count_however_the_conflict_is_settled(world, tmp_path, side):
    world.save(PNPM)
    other = clone_of(world, tmp_path / "other")
    for clone, day in ((world, "2099-01-01"), (other, "2099-01-02")):
        clone.save(PNPM, quote=f"pnpm, on {day}")
        clone.write(LESSONS, clone.read().replace(f"Last-Seen: {dates.today()}", f"Last-Seen: {day}"))
    hosted_merge(world, other)
    if side:
        world.git("checkout", side, LESSONS)
    assert world.json("list")[0]["recurrence_count"] == 3


@pytest.mark.parametrize("their_count", [2, 3], ids=["at the same time", "after a pull"])
def test_a_repeat_counted_by_0_2_which_sees_no_newer_change_counts_once(world, their_count):
    world.save(PNPM)
    world.save(PNPM, quote="pnpm, I said")
    row = history_rows(world)[-1]
    row["changes"][-1].update(count=their_count, known=1)
    world.write(".learnings/history.jsonl", json.dumps({**row, "format": 1, "id": "h-0000000000"}))
    world.write(LESSONS, world.read().replace("Count: 2", f"Count: {their_count}"))
    assert world.json("list")[0]["recurrence_count"] == 3


def test_a_noted_repeat_and_a_new_one_in_one_decision_count_as_two(world):
    world.out("note", "pnpm, I said", "--repeat", world.learn())
    world.later().save(PNPM, quote="pnpm, yet again")
    assert world.json("list")[0]["recurrence_count"] == 3


def test_setting_up_a_team_keeps_an_earlier_deny_list_out_of_git(world):
    world.write(".learnings/private/deny-list.txt", "Initech\n")
    set_up_merges(Project(str(world.project)))
    assert "private" not in world.git("status", "--porcelain", "--untracked-files=all").stdout
