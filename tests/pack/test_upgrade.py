"""The stores, open proposals and local state that release 0.1.0 wrote, used by today's code."""

import os

import pytest

from oncetold.core.project import Project
from support.released_home import FROZEN, STATE, restore
from support.world import PNPM, decision, reason, told

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the release wrote these paths on Linux")
PRINTED = FROZEN["printed"]
WAITING = {proposal["kind"]: proposal["id"] for proposal in PRINTED["list --waiting"]}


@pytest.fixture
def upgraded(world):
    return restore(world)


def columns(rows, *names):
    return sorted([row[name] for name in names] for row in rows)


def accept(world, kind):
    return told(world.answer(world.json("show", WAITING[kind])))


def test_a_project_keeps_the_name_of_its_state_folder():
    assert os.path.basename(Project("/home/user/project").state) == os.path.basename(STATE)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("list", ("id", "status", "priority", "summary", "pattern_key", "recurrence_count")),
        ("list --waiting", ("id", "kind", "summary", "state")),
        ("list --history", ("id", "at", "kind", "summary", "undone")),
        ("signals", ("id", "kind", "quote", "session", "at", "source")),
    ],
)
def test_everything_is_listed_as_the_release_listed_it(upgraded, command, names):
    assert columns(upgraded.json(*command.split()), *names) == columns(PRINTED[command], *names)


def test_the_counts_carry_over(upgraded):
    stats = upgraded.json("stats")
    names = ("id", "deliveries", "stops", "overrides")
    assert columns(stats["lessons"], *names) == columns(PRINTED["stats"]["lessons"], *names)
    assert columns(stats["loops"], "process", "verdicts", "sound") == [["weekly-brief", 1, 1]]


def test_a_session_loads_the_lessons_and_changes_no_store(upgraded):
    loaded = upgraded.loaded()
    assert "Never force a push." in loaded
    assert "Answer in British English." in loaded
    for name, text in FROZEN["files"].items():
        if "/oncetold/" not in name and "/.git/" not in name:
            assert (upgraded.home / name).read_bytes().decode() == text


def test_old_lessons_are_not_announced_as_new(upgraded):
    assert "arrived" not in told(upgraded.later().start())


def test_the_guard_holds_in_a_session_that_began_before_the_upgrade(upgraded):
    reply = upgraded.tool("Bash", command="npm i lodash")
    assert decision(reply) == "deny"
    assert "pnpm add" in reason(reply)


def test_a_call_that_the_release_stopped_can_still_be_put_to_the_user(upgraded):
    upgraded.tool("Bash", command="npm install zod")
    assert decision(upgraded.tool("Bash", command="npm install zod")) == "ask"


def test_loops_and_runs_are_recalled(upgraded):
    assert "Rank cash risks above" in upgraded.out("recall", "--process", "weekly-brief")
    assert "security-reviewer" in upgraded.out("recall", "review the payments module", "--runs")


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        ("lesson", ".learnings/LEARNINGS.md", "Indent code with tabs."),
        ("promote", ".claude/rules/learned.md", "Write dates as ISO 8601."),
        ("archive", ".learnings/LEARNINGS.md", "**Status**: archived"),
        ("edit", "playbooks/board-update.md", "Open with the decision"),
        ("graduate", "../.claude/skills/parallel-review/SKILL.md", "name: parallel-review"),
    ],
)
def test_an_open_proposal_can_be_accepted(upgraded, kind, name, text):
    assert "Saved" in accept(upgraded, kind)
    assert text in upgraded.read(name)


def test_an_open_guard_stops_calls_once_accepted(upgraded):
    accept(upgraded, "guard")
    assert decision(upgraded.tool("Bash", command="git push --force")) == "deny"


def test_a_kept_draft_is_staged(upgraded):
    upgraded.out("setup")
    assert any("Wrap prose at 80." in row["summary"] for row in upgraded.json("list", "--waiting"))


def test_a_lesson_goes_on_counting(upgraded):
    upgraded.save(PNPM, quote="pnpm, for the third time")
    assert upgraded.json("list")[0]["recurrence_count"] == 3


def test_every_change_can_be_undone(upgraded):
    for _ in PRINTED["list --history"]:
        assert "Saved" in told(upgraded.answer(upgraded.json("undo")))
    assert upgraded.json("list") == []


def test_doctor_finds_no_fault(upgraded):
    assert "FIX" not in upgraded.out("doctor")
