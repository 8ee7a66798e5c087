"""Lessons and proposals either work, or the user is told why not."""

import shutil
import time

import pytest

from oncetold.app.hooks.session_end import tidy_daily
from oncetold.core import dates
from oncetold.core.project import Project
from oncetold.lessons.entries import parse_entries
from oncetold.lessons.faults import hidden_by_a_slip
from support.world import PNPM, context, entry, told


def three_entries(first, last):
    return entry("L001", f"One.\n{first}") + entry("L002", "Two.") + entry("L003", f"Three.\n{last}")


@pytest.mark.parametrize(
    ("first", "last"),
    [("```sh\nls", "```sh\npwd\n```"), ("```\nls", "```\npwd\n```"), ("~~~", "~~~"), ("<!-- note", "<!-- done -->")],
)
def test_the_entries_behind_an_open_block_are_named(first, last):
    ((number, names),) = hidden_by_a_slip(three_entries(first, last))
    assert number == 9
    assert "L002" in names


@pytest.mark.parametrize("block", ["```markdown\n{}```\n", "<!--\n{}-->\n"])
def test_an_entry_that_is_hidden_on_purpose_is_no_slip(block):
    assert hidden_by_a_slip(block.format(entry("L009", "Example.")) + three_entries("", "```sh\npwd\n```")) == []


def test_an_open_fence_is_told_and_fails_the_check(world):
    world.write(".learnings/LEARNINGS.md", three_entries("```sh\nls", "```sh\npwd\n```"))
    assert "LEARNINGS.md:9 opens a code fence" in told(world.start())
    assert world.run("doctor", "--check").returncode == 1


@pytest.mark.parametrize("status", ["Active ✅", "✅ active", "approved", "Approved.", "active (since May)"])
def test_a_status_as_people_write_it(status):
    assert parse_entries(entry("L001", "One.", status=status))[0].status == "active"


@pytest.mark.parametrize("status", ["inactive", "not approved", "~~active~~", "active?", "active | archived"])
def test_a_status_that_only_resembles_active(status):
    assert parse_entries(entry("L001", "One.", status=status))[0].status != "active"


def test_doctor_names_a_status_that_it_does_not_know(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "One.", status="live"))
    assert 'L001 has the status "live"' in world.out("doctor")


def test_a_file_name_in_lower_case_is_read_and_added_to(world):
    world.write(".learnings/learnings.md", entry("L001", "Water the ferns."))
    assert "ferns" in world.loaded()
    world.save(PNPM)
    assert PNPM["summary"] in world.read(".learnings/learnings.md")


def test_save_says_so_when_the_home_cannot_be_written(world):
    world.env["CLAUDE_CONFIG_DIR"] = str(world.write("../file", "") / "config")
    assert "Not saved" in told(world.answer(world.propose(PNPM)))


def test_a_clock_years_ahead_deletes_no_proposal(world, monkeypatch):
    other = world.at(world.home / "other")
    world.propose(PNPM), other.propose(PNPM)
    ahead = time.time() + 3000 * dates.DAY
    monkeypatch.setattr(time, "time", lambda: ahead)
    tidy_daily(Project(str(world.project)))
    assert len(world.json("list", "--waiting")) == 1
    assert len(other.json("list", "--waiting")) == 1


def test_an_old_proposal_goes_after_many_days_of_use(world, monkeypatch):
    world.propose(PNPM)
    now = time.time()
    for day in range(100, 114):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * dates.DAY)
        tidy_daily(Project(str(world.project)))
    assert world.json("list", "--waiting") == []


def test_a_renamed_project_keeps_what_waited_and_a_copy_takes_nothing(world):
    world.prompt("no, I meant tabs")
    staged = world.propose(PNPM)
    shutil.copytree(world.project, world.home / "copy")
    world.project.rename(world.home / "renamed")
    assert world.at(world.home / "copy").json("signals") == []
    renamed = world.at(world.home / "renamed")
    assert len(renamed.json("signals")) == 1
    renamed.answer(staged)
    assert PNPM["summary"] in renamed.read()


def test_a_session_above_the_repository_is_told_where_the_lessons_are(world):
    shop = world.at(world.home / "code" / "shop")
    shop.write(".learnings/LEARNINGS.md", entry("L001", "One."))
    above = world.at(world.home / "code")
    first = told(above.start())
    assert "Lessons in shop " in first
    assert "No lessons yet" not in first
    second = above.later().start()
    assert told(second) == ""
    assert "Lessons in shop " in context(second)


def test_a_session_in_a_submodule_is_told_where_the_lessons_are(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "One."))
    inner = world.at(world.project / "vendor" / "lib")
    inner.git("init", "-q")
    assert "Lessons in ../.. " in told(inner.start())


def test_the_first_session_offers_the_first_steps_once(world):
    world.write("CLAUDE.md", "Never push.\n")
    first = told(world.start())
    assert "No lessons yet" in first
    assert '"enforce my CLAUDE.md"' in first
    assert '"what do I keep telling you?"' in first
    assert told(world.later().start()) == ""
