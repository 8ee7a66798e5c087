"""Code lists what arrived and what is near. It passes no judgement on a pair."""

import pytest

from support.world import PNPM, entry

LESSONS = ".learnings/LEARNINGS.md"
BASE = entry("L001", "Write commit messages in English.", "git.commit.language")
OURS = entry("L002", "Wrap docs at 80.", "docs.lines.width")
THEIRS = entry("L002", "Do not hard-wrap.", "prose.style.breaks") + entry(
    "L003", "Sign each commit.", "git.commit.sign"
)


def merge(world, ours, theirs):
    world.write(LESSONS, BASE)
    world.commit()
    world.git("checkout", "-qb", "theirs")
    world.write(*theirs)
    world.commit()
    world.git("checkout", "-q", "main")
    world.write(*ours)
    world.commit()
    world.git("merge", "--no-edit", "theirs", check=False)


@pytest.fixture
def staged(world):
    merge(world, (LESSONS, BASE + OURS), (LESSONS, BASE + THEIRS))
    return world.propose({"kind": "repair"})


def test_a_repair_lists_what_the_other_side_brought(staged):
    assert [row["summary"] for row in staged["arrived"]] == ["Do not hard-wrap.", "Sign each commit."]


def test_one_shared_word_makes_a_lesson_near(staged):
    assert staged["arrived"][0]["near"] == [{"id": "L002", "summary": "Wrap docs at 80."}]


def test_the_dialog_pairs_no_lessons(staged):
    assert "contradict each other" not in str(staged["ask"])


def test_a_clean_merge_still_names_what_arrived(world):
    merge(world, ("notes.txt", "ours"), (LESSONS, BASE + OURS))
    assert "the merge brought L002" in world.bad_draft({"kind": "repair"})


@pytest.mark.parametrize("folder", ["src/x", "services/billing/core"])
def test_a_shared_folder_is_no_resemblance(world, folder):
    world.write(LESSONS, entry("L001", f"Do not edit {folder}/parser.py", "code.generated.parser"))
    staged = world.propose(
        PNPM, summary=f"pathlib is allowed in {folder}", pattern_key="code.imports.pathlib", keywords=[]
    )
    assert "similar" not in staged
