"""A loop's files as people, formatters and merges leave them."""

import pytest

from support.branches import clone_of
from support.loops import CLAIM, FOLDER, Brief
from support.world import told

CORRECTIONS = f"{FOLDER}/corrections.md"
PAGE = f"{FOLDER}/loop.md"
CORRECTION = {"kind": "correction", "process": "brief", "quote": "cash first"}
WRAPPED = "# Corrections\n\n- [c-1] 2026-01-05: Rank cash\n  risks first. (until\n  {until})\n  <!-- v-1 -->\n"


@pytest.fixture
def brief(world):
    return Brief(world)


def test_a_wrapped_correction_is_one_line(world, brief):
    world.write(CORRECTIONS, WRAPPED.format(until="2099-01-01"))
    assert "- [c-1] 2026-01-05: Rank cash risks first. (until 2099-01-01)\n" in brief.recall()


@pytest.mark.parametrize("until", ["2026-01-06", "6 January 2026", "13/01/2026", "January 2026"])
def test_a_correction_expires_however_it_is_wrapped_and_dated(world, brief, until):
    world.write(CORRECTIONS, WRAPPED.format(until=until))
    assert "No corrections" in brief.recall()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_wrapped_correction_is_withdrawn_whole(world, brief, newline):
    world.write(CORRECTIONS, WRAPPED.format(until="2099-01-01").replace("\n", newline))
    world.save(CORRECTION, replaces="cash risks first")
    assert "No corrections" in brief.recall()


def test_a_comment_of_several_lines_is_no_correction(world, brief):
    world.write(CORRECTIONS, "<!--\n- Rank cash first.\n-->\n- Name the supplier.\n")
    assert brief.recall().splitlines()[1:3] == ["- Name the supplier.", ""]


def test_a_rule_is_no_correction(world, brief):
    world.write(CORRECTIONS, "# Corrections\n\n---\n\n* * *\n")
    assert "No corrections" in brief.recall()


def test_a_page_without_front_matter_is_named(world, brief):
    world.write(PAGE, "# Brief\n")
    assert "lost its front matter" in told(world.start())


def test_conflict_markers_are_no_corrections(world, brief):
    world.write(CORRECTIONS, "<<<<<<< HEAD\n- Cash first.\n=======\n- Name them.\n>>>>>>> theirs\n")
    assert brief.recall().splitlines()[1:4] == ["- Cash first.", "- Name them.", ""]


def test_a_last_day_that_could_be_two_is_named_once(world, brief):
    world.write(CORRECTIONS, WRAPPED.format(until="02/03/2026"))
    assert ["02/03/2026" in told(world.later().start()) for _ in range(2)] == [True, False]


def test_a_status_that_is_not_known_is_named(world, brief):
    world.write(PAGE, world.read(PAGE).replace("format: 1", "status: stopped"))
    assert "unknown status" in told(world.start())


@pytest.mark.parametrize(("until", "is_paused"), [("1 March 2099", True), ("31.12.2025", False)])
def test_a_pause_lasts_until_a_day_written_by_hand(world, brief, until, is_paused):
    world.write(PAGE, world.read(PAGE).replace("format: 1", f"status: Paused # holiday\npaused_until: {until}"))
    assert ("is paused" in brief.recall()) == is_paused


@pytest.mark.parametrize(
    "written", ["'It''s \"on\".'", '"It\'s \\"on\\"."', '>-\n  It\'s\n  "on".', 'It\'s "on". # new']
)
def test_a_claim_is_read_in_each_style_of_yaml(world, brief, written):
    world.write(PAGE, world.read(PAGE).replace(f'"{CLAIM}"', written))
    assert 'claim: It\'s "on".\n' in world.out("show", "brief")


@pytest.mark.parametrize("written", ["Noor, Omar", "[Noor, Omar]", '["Noor", "Omar"]', "\n- Noor\n- Omar"])
def test_the_owners_names_are_read_in_each_style_of_yaml(world, brief, written):
    world.write(PAGE, world.read(PAGE).replace("format: 1", f"owner_names: {written}"))
    assert "owner_names: Noor, Omar\n" in world.out("show", "brief")


def test_a_wrapped_record_is_recalled_whole_and_revised_whole(world):
    record = "---\nloop_outcome: worked\n---\n# Hunt\n\n## Outcome\n\n- **Shipped:** nine\n  fixes\n\n## Lessons\n\n"
    path = world.write("../.claude/loops/loop-record-hunt.md", f"{record}- **Worked:** one concern\n  for each\n")
    assert "  Shipped: nine fixes\n  Worked: one concern for each\n" in world.out("recall", "--runs")
    lessons = {"worked": "two passes", "failed": "", "reusable": ""}
    world.save({"kind": "run", "record": "hunt", "outcome": "worked", "quote": "it worked", **lessons})
    assert "for each" not in path.read_text()


def test_a_task_is_recalled_as_it_was_given(world):
    roster = [{"agent": "reader", "role": "Reads", "model": "haiku", "tools": []}]
    lessons = {"worked": "", "failed": "", "reusable": "", "quote": "it worked"}
    world.save(
        {"kind": "run", "task": "Trim __init__.py", "task_type": "tidy", "roster": roster, **lessons}, outcome="worked"
    )
    assert ": Trim __init__.py (" in world.out("recall", "--runs")


@pytest.mark.parametrize("new_words", ["Debts first.", None])
def test_a_merge_does_not_bring_back_a_correction_that_was_replaced(world, brief, tmp_path, new_words):
    world.save(CORRECTION, correction="Cash first.")
    other = clone_of(world, tmp_path / "other")
    world.save(CORRECTION, replaces="Cash", correction=new_words)
    other.save(CORRECTION, correction="Name the supplier.")
    world.commit(), other.commit()
    world.git("pull", "--no-rebase", "--no-edit", other.project, "main")
    assert "Name the supplier." in brief.recall()
    assert "Cash first." not in brief.recall()


def test_doctor_names_a_page_that_is_too_large_and_goes_on(world, brief):
    world.write(PAGE, world.read(PAGE) + "x" * 2**20)
    world.write(".learnings/history.jsonl", "{\n")
    printed = world.out("doctor")
    assert "loop.md is over the limit" in printed
    assert "1 damaged line" in printed
