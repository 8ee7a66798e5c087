"""What `oncetold report` puts on the page, what it leaves off, and where it writes."""

import json
import os
import sys
from pathlib import Path

import pytest

from support import reports
from support.loops import Brief
from support.past import Past
from support.reports import DATES, EDIT, NPM, RUN, Words, repeat, sections, written
from support.terminal import at_a_terminal
from support.world import World, decision, entry

PERSONAL = {"scope": "personal", "summary": "Call me captain.", "action": "Say captain.", "quote": "I am the captain"}
PERSONAL |= {"pattern_key": "me.address.captain", "keywords": ["captain"]}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("full"))
    reports.fill(world)
    return sections(world)


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("", "had to be repeated twice"),
        ("", "stopped the agent once"),
        ("", "Tell your agent Add a guard for LRN-"),
        ("", "This machine alone"),
        ("lessons", "no, I meant pnpm"),
        ("lessons", "Stops npm install."),
        ("lessons", "100% 2 of 2"),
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


def test_the_rates_are_replays_and_replay_can_be_left_out(world):
    world.learn(checks=[{"on": "command", "commands": ["git commit"], "needs": {"ran": ["pnpm test"]}}])
    Past(world, at="2020-01-06T09:00:00.000Z").bash("git commit -m private-words")
    Past(world, at="2999-01-06T09:00:00.000Z").bash("git commit").bash("pnpm test").bash("git commit")
    assert "100% 1 of 1 50% 1 of 2" in sections(world)["lessons"]
    assert "private-words" not in written(world).read_text(encoding="utf-8")
    assert "Broken" not in sections(world, "--no-replay")["lessons"]


def test_a_personal_lesson_is_in_no_text_and_no_count_unless_asked_for(world):
    world.learn(**DATES)
    brief = Brief(world)
    brief.run("Supplier delays matter most.")
    repeat(world, world.learn(**PERSONAL, checks=NPM, area="brief"), times=3)
    world.tool("Bash", command="npm install zod")
    assert "captain" not in written(world).read_text(encoding="utf-8")
    assert "No repeat or stop has been counted" in sections(world)[""]
    page = sections(world, "--personal")
    assert "Includes personal" in page["head"]
    assert "3 repeats" in page[""]
    assert [name for name in page if "captain" in page[name]] == ["", "lessons", "loops", "changes"]


@pytest.mark.parametrize("is_ignored_at_first", [True, False])
def test_an_edit_to_a_file_that_git_ignores_stays_out(world, is_ignored_at_first):
    world.write(".gitignore", "playbooks/\n" * is_ignored_at_first)
    world.write(EDIT["target"], "Open with the figures.\n")
    world.save(EDIT)
    world.write(".gitignore", "playbooks/\n")
    assert "changes" not in sections(world)
    assert "Open with the decision." in sections(world, "--personal")["changes"]


def test_the_lessons_of_a_skill_that_git_ignores_stay_out(world):
    world.write(".gitignore", ".claude/\n")
    world.write(".claude/skills/mine/.learnings/LEARNINGS.md", entry("LRN-1", "Use tabs.", "a.b.c"))
    assert "lessons" not in sections(world)


def test_a_credential_that_was_written_by_hand_is_masked(world):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    world.write(".learnings/LEARNINGS.md", entry("LRN-1", f"Deploy with {token}.", "a.b.c", priority="high"))
    html = written(world).read_text(encoding="utf-8")
    assert "Deploy with" in html
    assert token not in html


def test_runs_can_be_left_out(world):
    world.save(RUN)
    assert "runs" not in sections(world, "--no-runs")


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
    world.write(".learnings/history.jsonl", json.dumps({**row, "changes": [{"op": "new", "path": "a.md"}]}) + "\n{")
    assert "From a newer release" in sections(world)["changes"]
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


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for a browser is a script")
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


def test_the_demo_ends_with_a_sample_that_outlives_it(world):
    page = Path(world.out("demo").splitlines()[-1].rpartition(": ")[2])
    assert "Sample: made-up data" in Words(page.read_text(encoding="utf-8")).of["head"]
    assert world.everything_written() == ""
