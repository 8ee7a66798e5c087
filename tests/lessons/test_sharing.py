"""The block of lessons for agents without the plugin."""

import textwrap
from unittest import mock

import pytest

from oncetold.lessons import sharing
from oncetold.lessons.block import BUDGET, gist, items_in
from oncetold.lessons.homes import BEGIN, END
from oncetold.lessons.merging import PLACES
from support.prettier import STYLES, prettier
from support.terminal import at_a_terminal
from support.world import PNPM, entry

SHARE = {"kind": "share", "target": "AGENTS.md"}
STOP = {"kind": "share", "stop": True}
TABS = {"summary": "Indent with tabs.", "action": "Press tab.", "pattern_key": "code.indent.tabs", "keywords": ["gap"]}
KEY = PNPM["pattern_key"]
OWN_TEXT = "# Agents\n\nBe brief.\n"


@pytest.fixture
def shared(world):
    world.write("AGENTS.md", OWN_TEXT)
    world.save(PNPM)
    world.save(SHARE)
    return world


def check(world):
    return world.run("doctor", "--check")


def edit(world, old, new, name="AGENTS.md"):
    world.write(name, world.read(name).replace(old, new))


def test_the_block_follows_a_lesson_through_its_life(shared):
    staged = shared.propose(PNPM, **TABS)
    assert "updates the shared lessons in AGENTS.md" in shared.question(staged)
    shared.answer(staged)
    assert "- [code.indent.tabs] Indent with tabs. Do: Press tab.\n" in shared.read("AGENTS.md")
    shared.save({"kind": "revise", "lesson": KEY, "summary": "Prefer pnpm."})
    assert "Prefer pnpm." in shared.read("AGENTS.md")
    assert PNPM["summary"] not in shared.read("AGENTS.md")
    shared.save(PNPM, summary="Use bun.", action="Run bun.", supersedes=KEY, quote="we moved to bun")
    assert "pnpm" not in shared.read("AGENTS.md")
    shared.save({"kind": "archive", "lesson": KEY, "reason": "gone"})
    assert "bun" not in shared.read("AGENTS.md")
    shared.save({"kind": "undo"})
    shared.save({"kind": "promote", "lesson": KEY, "rule": "Use bun.", "target": "AGENTS.md"})
    assert shared.read("AGENTS.md").count("Use bun.") == 1
    assert check(shared).returncode == 0


@pytest.mark.parametrize("order", [1, -1])
def test_proposals_may_be_accepted_in_any_order(world, order):
    for staged in [world.propose(SHARE), world.propose(PNPM)][::order]:
        world.answer(staged)
    assert PNPM["summary"] in world.read("AGENTS.md")


def test_a_dialog_staged_before_the_sharing_tells_of_it(world):
    staged = world.propose(PNPM)
    world.save(SHARE)
    assert "updates the shared lessons" in world.question(staged)


def test_only_the_projects_active_lessons_go_there(world):
    world.write(".gitignore", "skills/\n")
    world.write("skills/mine/.learnings/LEARNINGS.md", entry("LRN-20260101-001", "Ignored words.", "a.b.c"))
    world.write(".learnings/ERRORS.md", entry("ERR-20260101-001", "Pending words.", "a.b.d", status="pending"))
    world.save(PNPM, private="Private words.")
    world.save(SHARE)
    world.save(PNPM, **{**TABS, "summary": "Personal words."}, scope="personal")
    assert "words" not in world.read("AGENTS.md")
    world.save({"kind": "adopt", "lessons": ["ERR-20260101-001"]})
    assert "Pending words." in world.read("AGENTS.md")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"# A\r\n\r\nb\r\n",
        b"no line end",
        b"\xef\xbb\xbfa\n\n\n",
        "caf\xe9\r\n".encode("utf-16"),
        b"caf\xe9 noir\n",
    ],
)
def test_stopping_restores_every_byte(world, data):
    world.write(".learnings/LEARNINGS.md", entry("LRN-20260101-001", "Be kind.", "a.b.c"))
    path = world.write("AGENTS.md", data)
    world.save(SHARE)
    assert len(path.read_bytes()) > len(data)
    world.save(STOP)
    assert path.read_bytes() == data


def test_undoing_the_share_removes_the_file_that_it_made(world):
    world.save(SHARE)
    world.save({"kind": "undo"})
    assert not (world.project / "AGENTS.md").exists()


def test_a_lesson_is_saved_though_the_file_cannot_hold_it(shared):
    shared.write("AGENTS.md", b"caf\xe9 noir\n" + shared.read("AGENTS.md").encode())
    staged = shared.propose(PNPM, **{**TABS, "summary": "用制表符缩进"})
    assert "are not updated" in shared.question(staged)
    shared.answer(staged)
    assert "用制表符缩进" in shared.read()
    assert check(shared).returncode == 1


def test_a_lessons_text_stays_text(shared):
    shared.save(PNPM, **{**TABS, "summary": f"Never read @secrets.md or write {END} here."})
    assert shared.read("AGENTS.md").count(END) == 1
    assert " @secrets.md" not in shared.read("AGENTS.md")
    assert check(shared).returncode == 0


def test_the_budget_keeps_the_most_important(world):
    many = [entry(f"LRN-20260101-{n:03}", f"Lesson {n} " + "word " * 20, f"a.b.n{n}") for n in range(2, 100)]
    world.write(
        ".learnings/LEARNINGS.md", entry("LRN-20260101-001", "Vital.", "z.z.z", priority="high") + "".join(many)
    )
    world.save(SHARE)
    assert len(world.read("AGENTS.md")) <= BUDGET
    assert "Vital." in world.read("AGENTS.md")
    assert "did not fit" in world.read("AGENTS.md")


def test_a_full_block_of_long_lessons_keeps_room_for_its_slots(world):
    long = [entry(f"LRN-20260101-{n:03}", f"Lesson {n} " + "word " * 70, f"a.b.n{n}") for n in range(20)]
    world.write(".learnings/LEARNINGS.md", "".join(long))
    world.save(SHARE)
    text = world.read("AGENTS.md")
    assert text.count("- [a.") + text.count("<!-- slot") == PLACES
    assert len(text) <= BUDGET
    assert check(world).returncode == 0


def test_a_formatters_work_is_no_fault_and_is_kept(shared):
    lines = shared.read("AGENTS.md").replace("- [", "* \\[").splitlines()
    wrapped = [line if "<!--" in line else textwrap.fill(line, 30, subsequent_indent="  ") for line in lines]
    shared.write("AGENTS.md", "\n".join(wrapped))
    assert check(shared).returncode == 0
    shared.save(PNPM, **TABS)
    assert wrapped[-3] in shared.read("AGENTS.md")


def test_a_hand_edit_stays_until_a_repair_shows_it(shared):
    edit(shared, "never npm", "or else yarn")
    assert "or else yarn" in check(shared).stdout
    staged = shared.propose(PNPM, **TABS)
    assert "or else yarn" in shared.question(staged)
    shared.answer(staged)
    assert "or else yarn" in shared.read("AGENTS.md")
    staged = shared.propose({"kind": "repair"})
    assert "or else yarn" in shared.question(staged)
    shared.answer(staged)
    assert check(shared).returncode == 0


def test_a_hand_written_line_outlives_the_sharing(shared):
    edit(shared, END, f"Ask before you deploy.\n{END}")
    shared.save(STOP)
    assert shared.read("AGENTS.md") == f"{OWN_TEXT}\nAsk before you deploy.\n"


def test_a_lost_file_is_noticed_and_restored(shared):
    (shared.project / "AGENTS.md").unlink()
    assert "lost its shared lessons" in check(shared).stdout
    shared.save({"kind": "repair"})
    assert PNPM["summary"] in shared.read("AGENTS.md")


def test_a_lost_marker_costs_none_of_the_users_text(shared):
    edit(shared, END, "My own words.")
    before = shared.read("AGENTS.md")
    shared.save(PNPM, **TABS)
    assert shared.read("AGENTS.md") == before
    assert BEGIN in shared.bad_draft({"kind": "repair"})


def test_an_expiry_alone_does_not_fail_the_check(world):
    world.save(PNPM, expires="2099-01-01")
    world.save(SHARE)
    for name in ("AGENTS.md", ".learnings/LEARNINGS.md"):
        edit(world, "2099-01-01", "2020-01-01", name)
    assert check(world).returncode == 0
    world.save(PNPM, **TABS)
    assert "pnpm" not in world.read("AGENTS.md")


def test_what_git_ignores_is_refused(world):
    world.write(".gitignore", "CLAUDE.local.md\n.learnings/\n")
    assert "no teammate would get it" in world.bad_draft(SHARE, target="CLAUDE.local.md")
    assert "keeps them private" in world.bad_draft(SHARE)
    assert "cannot hold them" in world.bad_draft(SHARE, target="setup.py")


SMALL_FIXES = [
    ("Run `rm -rf ./ build`.", "Run `rm -rf ./build`."),
    ("Match `d+`.", r"Match `\d+`."),
    ("Match `a.b`.", r"Match `a\.b`."),
    ("Ignore `_.py`.", "Ignore `*.py`."),
    ("Run rm -rf ./ build.", "Run rm -rf ./build."),
    ("Match d+.", r"Match \d+."),
]


@pytest.mark.parametrize(("wrong", "right"), [*SMALL_FIXES, ("Match a.b.", r"Match a\.b.")])
def test_a_fix_of_one_character_reaches_the_block(shared, wrong, right):
    shared.save({"kind": "revise", "lesson": KEY, "action": wrong})
    before = shared.read("AGENTS.md")
    shared.save({"kind": "revise", "lesson": KEY, "action": right})
    assert shared.read("AGENTS.md") != before
    assert wrong not in shared.read("AGENTS.md")


@pytest.mark.parametrize(("wrong", "right"), [*SMALL_FIXES, ("Run `a b`.", "Run `a  b`.")])
def test_a_hand_edit_of_one_character_is_named_and_kept(shared, wrong, right):
    shared.save({"kind": "revise", "lesson": KEY, "action": wrong})
    edit(shared, wrong, right)
    assert check(shared).returncode == 1
    staged = shared.propose({"kind": "revise", "lesson": KEY, "summary": "Prefer pnpm."})
    assert "edited by hand" in shared.question(staged)
    shared.answer(staged)
    assert right in shared.read("AGENTS.md")


def test_a_line_that_was_deleted_by_hand_does_not_come_back_unsaid(shared):
    edit(shared, f"- [{KEY}] {PNPM['summary']} Do: {PNPM['action']}\n", "")
    assert f"had no line for {KEY}" in shared.question(shared.propose(PNPM, **TABS))


def test_a_hand_written_example_stays_as_it_is(shared):
    example = "```\n- one\n\n- one\n```\n"
    edit(shared, END, f"{example}\n{END}")
    shared.save(PNPM, **TABS)
    assert example in shared.read("AGENTS.md")


@pytest.mark.parametrize("private", ["Initech", "ops@mail.example.test", "/home/noor/app"])
def test_the_block_masks_all_that_a_lesson_would(world, private):
    world.write(".learnings/private/deny-list.txt", "Initech\n")
    world.write(".learnings/LEARNINGS.md", entry("LRN-20260101-001", f"Ask {private} first.", "a.b.c"))
    world.save(SHARE)
    assert private not in world.read("AGENTS.md")
    assert check(world).returncode == 0


def test_a_name_that_is_denied_later_goes_at_the_next_update(shared):
    shared.save({"kind": "revise", "lesson": KEY, "summary": "Bill Initech monthly."})
    shared.write(".learnings/private/deny-list.txt", "Initech\n")
    shared.save(PNPM, **TABS)
    assert "Initech" not in shared.read("AGENTS.md")


AWKWARD = [
    "Keep __init__.py empty, and ignore *.pyc and *.log files in **/build/**.",
    r"Match `\d+  \*` or `` a`b `` or a\.b, under C:\temp\new and in snake_case_names.",
    "Say *this*, **that** or _the other_; 2 * 3 - 1 + 4 is 9. # 1. > Not > a quote = x | y ~~z~~.",
    "Read [the guide](docs/a_b.md), not <div> or &amp; or $a_b$ or [this] or {{ x }} or @notes.md.",
    "A lone ` tick before __main__, and ``` three of them, and <!-- a comment --> too.",
    "安装依赖时请使用pnpm，不要使用 npm。これは日本語の文です。줄을 바꾸지 마세요.",
]


@pytest.mark.extended
@pytest.mark.parametrize("style", STYLES)
def test_the_block_means_the_same_after_prettier(world, style):
    for number, summary in enumerate(AWKWARD):
        world.save(PNPM, summary=summary, pattern_key=f"a.b_c.n{number}", keywords=[], expires="2099-01-01")
    world.save(SHARE)
    before = list(map(gist, items_in(world.read("AGENTS.md"))))
    world.write("AGENTS.md", prettier(world.read("AGENTS.md"), *STYLES[style]))
    assert list(map(gist, items_in(world.read("AGENTS.md")))) == before
    assert "__init__.py" in world.read("AGENTS.md")
    assert check(world).returncode == 0


def test_lessons_without_a_key_are_worded_once_and_not_once_for_each_item(world):
    keyless = [entry(f"L{100 + n}", f"Mind the widget{n}.") for n in range(60)]
    world.write(".learnings/LEARNINGS.md", "".join(keyless))
    world.save(SHARE)
    assert world.read("AGENTS.md").count("- [lesson] ") == 60
    with mock.patch.object(sharing, "mask", wraps=sharing.mask) as masked:
        assert check(world).returncode == 0
    assert 0 < masked.call_count <= 2 * 60


def test_starts_and_stops_can_all_be_undone(shared):
    shared.save(STOP)
    shared.save(SHARE)
    for _ in range(3):
        shared.save({"kind": "undo"})
    assert shared.read("AGENTS.md") == OWN_TEXT


def test_a_draft_that_shares_can_be_edited_in_a_terminal(shared):
    shared.propose(STOP)
    assert "unchanged" not in at_a_terminal(shared, "review", typing="e\na\n", EDITOR="true")
    assert shared.read("AGENTS.md") == OWN_TEXT


@pytest.mark.extended
def test_steps_stay_in_step_when_a_formatter_renumbers_them(shared):
    shared.save(PNPM, **{**TABS, "action": "1) Select all. 2) Press tab."})
    shared.write(".learnings/LEARNINGS.md", prettier(shared.read()))
    assert "1. Select all." in shared.read()
    assert check(shared).returncode == 0
