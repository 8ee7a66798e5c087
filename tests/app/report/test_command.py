"""What `oncetold report` puts on the page, and where it writes."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from support import reports
from support.loops import Brief
from support.past import Past
from support.reports import NPM, Words, sections, written
from support.terminal import at_a_terminal
from support.world import World, decision, entry


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("full"))
    reports.fill(world)
    return {**sections(world, "--personal"), **sections(world)}


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("", "had to be repeated twice"),
        ("", "stopped the agent once"),
        ("", "Tell your agent Add a check for LRN-"),
        ("", "This machine alone"),
        ("lessons", "no, I meant pnpm"),
        ("lessons", "Stops npm install."),
        ("lessons", "2 a session twice in 1 session"),
        ("lessons", "1 past session on this machine"),
        ("loops", "0 of 1 sound"),
        ("loops", "Supplier delays matter most."),
        ("loops", "off owner refunds cost more"),
        ("loops", "sound support"),
        ("loops", "Rank by money."),
        ("runs", "worked 18 min ~240k"),
        ("runs", "record reader haiku 1 of 1 run worked"),
        ("changes", "start with the decision playbooks/brief.md"),
        ("changes", "Open with the figures."),
        ("changes", "Loop feedback loop for brief"),
        ("changes", "Open with the decision."),
    ],
)
def test_a_section_says_what_was_counted(full, section, words):
    assert words in full[section]


def test_an_empty_project_says_how_to_begin(world):
    page = sections(world)
    assert list(page) == ["head", "", "footer"]
    assert "How to begin" in page[""]


def test_what_has_nothing_in_it_is_left_out(world):
    world.write(".learnings/LEARNINGS.md", entry("LRN-1", "Use tabs.", "a.b.c"))
    page = sections(world)
    assert list(page) == ["head", "", "lessons", "footer"]
    assert "too early to tell" in page[""]
    assert "Broken" not in page["lessons"]


def test_with_no_past_sessions_the_page_says_so(world):
    world.learn(checks=NPM)
    assert "this machine has no past sessions" in sections(world)["lessons"]


def test_breaks_are_replays_and_replay_can_be_left_out(world):
    world.learn(checks=[{"on": "command", "commands": ["git commit"], "needs": {"ran": ["pnpm test"]}}])
    Past(world, at="2020-01-06T09:00:00.000Z").bash("git commit -m private-words")
    Past(world, at="2999-01-06T09:00:00.000Z").bash("git commit").bash("pnpm test").bash("git commit")
    Past(world, at="2999-01-07T09:00:00.000Z").bash("ls")
    assert "1 a session once in 1 session 0.5 a session once in 2 sessions" in sections(world)["lessons"]
    assert "private-words" not in written(world).read_text(encoding="utf-8")
    assert "Broken" not in sections(world, "--no-replay")["lessons"]


def test_a_plain_ban_shows_that_it_is_broken_less(world):
    world.learn(checks=NPM)
    before, after = Past(world, at="2020-01-06T09:00:00.000Z"), Past(world, at="2999-01-06T09:00:00.000Z")
    for command in ["npm install a"] * 4:
        before.bash(command)
    for command in ["npm install a", *["pnpm add a"] * 9]:
        after.bash(command)
    assert "4 a session 4 times in 1 session 1 a session once in 1 session" in sections(world)["lessons"]


def test_a_rare_break_is_not_rounded_to_never(world):
    world.learn(checks=NPM)
    for command in ["npm install a", *["ls"] * 24]:
        Past(world, at="2999-01-06T09:00:00.000Z").bash(command)
    assert "<0.1 a session once in 25 sessions" in sections(world)["lessons"]


@pytest.mark.parametrize("field", [{"then": "remind"}, {"judge": "Is the package needless?"}])
def test_a_reminder_or_a_question_is_no_break(world, field):
    world.learn(checks=[{**NPM[0], **field}])
    Past(world, at="2999-01-06T09:00:00.000Z").bash("npm install a")
    assert "Broken" not in sections(world)["lessons"]


def test_with_only_pending_lessons_it_says_to_adopt_them(world):
    world.write(".learnings/LEARNINGS.md", entry("LRN-1", "Use tabs.", "a.b.c", "pending"))
    assert "Adopt 1 pending lesson" in sections(world)[""]
    assert "oncetold adopt" in world.out("stats")


def test_a_store_that_is_not_checked_out_is_not_taken_for_an_empty_one(world):
    world.learn()
    world.commit()
    world.git("sparse-checkout", "set", "src")
    stats, page = world.run("stats"), " ".join(sections(world).values())
    assert "git sparse-checkout add .learnings" in stats.stderr
    assert "git sparse-checkout add .learnings" in page
    assert "No lessons yet" not in stats.stdout + page


def test_archived_lessons_are_not_no_lessons_yet(world):
    assert "No lessons yet" in world.out("stats")
    world.write(".learnings/LEARNINGS.md", entry("LRN-1", "Use tabs.", "a.b.c", "archived"))
    assert world.out("stats") == "No lesson is in use here.\n"


def test_a_superseded_lesson_is_named_over_its_change(world):
    world.learn(**reports.DATES, supersedes=world.learn())
    assert "never npm. Before Status: active After Status: archived" in sections(world)["changes"]


def test_an_undo_names_its_lesson_in_plain_words(world):
    world.save({"kind": "undo", "change": world.learn()})
    changes = sections(world)["changes"]
    assert "Undo Install packages with pnpm, never npm. The new lesson was taken back." in changes
    assert "take the entry out" not in changes


def test_saved_counts_name_each_lesson(world):
    for lesson in (world.learn(), world.learn(**reports.DATES)):
        reports.repeat(world, lesson)
    world.save({"kind": "repeats"})
    assert "Write dates as ISO 8601. Before Times said: 1 After Times said: 2" in sections(world)["changes"]


@pytest.mark.parametrize("flags", [[], pytest.param(["--personal"], marks=pytest.mark.extended)])
def test_no_id_or_markup_shows_through_in_the_changelog(world, flags):
    world.write("CLAUDE.md", "# Rules\n")
    world.write("AGENTS.md", "# Agents\n")
    world.save({"kind": "share", "target": "AGENTS.md"})
    old = world.learn(summary="Write `<!-- todo -->` with `vi`.", checks=NPM)
    world.save({"kind": "promote", "lesson": old, "target": "CLAUDE.md", "rule": "Write with `vi`."})
    new = world.learn(summary="Write no `<!-- todo -->`.", pattern_key="web.notes.todo", supersedes=old)
    world.save({"kind": "revise", "lesson": new, "action": "Run `make todo`."})
    world.save({"kind": "undo"})
    changes = sections(world, *flags)["changes"]
    assert "Write no <!-- todo -->." in changes
    assert re.findall(r"LRN-|\bh-\w|\\|`|<!-- oncetold", changes) == []


def test_a_lesson_shows_its_step(world):
    lessons = [
        entry("LRN-1", "One.", "a"),
        entry("LRN-2", "Two.", "b", "promoted"),
        entry("LRN-3", "Old.", "c", "archived"),
    ]
    world.write(".learnings/LEARNINGS.md", "".join([*lessons, entry("LRN-4", "Past.", "d", Expires="2020-01-01")]))
    text = sections(world)["lessons"].replace(" · saved 15 Jan 2026", "")
    assert "Two. LRN-2 Rule One. LRN-1 Lesson Old. LRN-3 Not in use archived Past. LRN-4 Not in use expired" in text


def test_odd_rows_of_the_history_do_not_cost_the_page(world):
    row = {"id": "h-1", "at": "last May", "kind": "newer", "summary": "From a newer release \ud800", "lessons": []}
    row["undoes"] = row["id"]
    world.write(".learnings/history.jsonl", json.dumps({**row, "changes": [{"op": "new", "path": "a.md"}]}) + "\n{")
    assert "From a newer release" in sections(world, "--personal")["changes"]
    assert "a newer oncetold wrote it" in sections(world)["changes"]
    assert "left out 1 damaged line" in world.run("report").stderr


def test_a_damaged_verdict_is_named(world):
    Brief(world)
    world.write(".learnings/loops/brief/signals.jsonl", "{\n")
    assert "signals.jsonl has 1 damaged line" in world.run("report").stderr


def test_by_default_it_is_written_outside_the_project(world):
    assert world.project not in written(world).parents
    assert world.git("status", "--porcelain", "--ignored").stdout == ""


def test_where_home_cannot_be_written_it_goes_to_a_temporary_folder(world):
    world.write(world.config / "oncetold" / "reports", "not a folder")
    assert world.root / "tmp" in written(world).parents


def test_out_makes_folders_and_replaces_an_earlier_page(world):
    page = written(world, "--out", "for the lead/page.html")
    assert page == world.project / "for the lead" / "page.html"
    world.learn()
    assert "pnpm" in written(world, "--out", page).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [
        "<!doctype html><title>Shop</title><h1>Welcome</h1>",
        "<!doctype html><title>Our oncetold report of May</title><p>Made by oncetold 0.2.0.</p>",
    ],
)
def test_out_leaves_a_hand_written_page_alone(world, page):
    world.write("index.html", page)
    assert "is no oncetold report" in world.refused("report", "--out", "index.html")
    assert world.read("index.html") == page


def test_out_fills_an_empty_file(world):
    world.write("page", "")
    assert "How to begin" in written(world, "--out", "page").read_text(encoding="utf-8")


@pytest.mark.parametrize("out", ["README.md", ".", "", "new/", "README.md/page.html"])
def test_out_harms_no_other_file(world, out):
    world.write("README.md", "Mine")
    world.refused("report", "--out", out)
    assert world.read("README.md") == "Mine"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("", "allow"), ("--no-replay --personal", "allow"), ("--out a.html", None), ("--out=a.html", None)],
)
def test_the_agent_needs_permission_only_to_choose_the_file(world, arguments, expected):
    assert decision(world.tool("Bash", command=f"oncetold report {arguments}")) == expected


@pytest.mark.extended
@pytest.mark.skipif(os.name != "posix", reason="the browser here is a script")
def test_the_browser_opens_only_for_a_person_at_a_terminal(world):
    opened = world.root / "opened"
    script = f"#!{sys.executable}\nimport sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])\n"
    browser = world.write("../browser", script)
    browser.chmod(0o700)
    world.env["BROWSER"] = str(browser)
    world.run("report", CLAUDE_CODE_SESSION_ID="")
    at_a_terminal(world, "report", typing="", CLAUDE_CODE_SESSION_ID="an-agent")
    at_a_terminal(world, "report", "--no-open", typing="")
    assert not opened.exists()
    path = at_a_terminal(world, "report", typing="").strip()
    assert opened.read_text() == Path(path).as_uri()


@pytest.mark.extended
def test_the_demo_ends_with_a_sample_that_outlives_it(world):
    path = Path(world.out("demo").splitlines()[-1].rpartition(": ")[2])
    page = Words(path.read_text(encoding="utf-8")).of
    assert "Sample: made-up data" in page["head"]
    assert "Repeated corrections fell" in page[""]
    assert "8 times in 12 sessions" in page["lessons"]  # `npm install`, in the two weeks before its lesson
    assert world.everything_written() == ""
