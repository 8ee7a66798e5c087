"""The stores, open proposals and local state that earlier releases wrote, used by today's code."""

import os

import pytest

from oncetold.core.project import Project
from support.released_home import RELEASES, restore
from support.world import PNPM, decision, reason, told

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the releases wrote these paths on Linux")
FIRST, *LATER = RELEASES  # tools/freeze_home.py made the later ones, which hold more
only_first = pytest.mark.parametrize("release", [FIRST])
only_later = pytest.mark.parametrize("release", LATER)


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def upgraded(world, release, monkeypatch):
    return restore(world, release, monkeypatch)


@pytest.fixture
def printed(release):
    return RELEASES[release]["printed"]


def columns(rows, *names):
    return sorted([row[name] for name in names] for row in rows)


def accept(world, printed, kind):
    (name,) = [proposal["id"] for proposal in printed["list --waiting"] if proposal["kind"] == kind]
    return told(world.answer(world.json("show", name)))


def test_a_project_keeps_the_name_of_its_state_folder():
    assert os.path.basename(Project("/home/user/project").state) == "project-196bfe4b30ad3c62"


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("list", ("id", "status", "priority", "summary", "pattern_key", "recurrence_count")),
        ("list --waiting", ("id", "kind", "summary", "state")),
        ("list --history", ("id", "at", "kind", "summary", "undone")),
        ("signals", ("id", "kind", "quote", "session", "at", "source")),
    ],
)
def test_everything_is_listed_as_the_release_listed_it(upgraded, printed, command, names):
    assert columns(upgraded.json(*command.split()), *names) == columns(printed[command], *names)


@only_later
def test_edits_and_noted_repeats_are_listed_too(upgraded, printed):
    assert columns(upgraded.json("list", "--edits"), "id") == columns(printed["list --edits"], "id")
    assert columns(upgraded.json("list"), "id", "noted_repeats") == columns(printed["list"], "id", "noted_repeats")


def test_the_counts_carry_over(upgraded, printed):
    stats = upgraded.json("stats")
    for table, names in (
        ("lessons", ("id", "deliveries", "stops", "overrides")),
        ("loops", ("process", "verdicts", "sound")),
    ):
        assert columns(stats[table], *names) == columns(printed["stats"][table], *names)


@only_later
def test_a_partly_sound_verdict_is_not_taken_for_off(upgraded):
    assert columns(upgraded.json("stats")["loops"], "verdicts", "partly") == [[1, 1]]


def test_a_session_loads_the_lessons_and_changes_no_store(upgraded, release):
    loaded = upgraded.loaded()
    assert "Never force a push." in loaded
    assert "Answer in British English." in loaded
    for name, text in RELEASES[release]["files"].items():
        if "/oncetold/" not in name and "/.git/" not in name:
            assert (upgraded.home / name).read_bytes().decode(errors="surrogateescape") == text


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_lesson_that_was_saved_into_a_windows_1252_file_loads_and_is_converted(upgraded, printed):
    summary = "The café's prices are in € → not $."
    assert summary in upgraded.loaded()
    accept(upgraded, printed, "repair")
    assert summary in upgraded.read(".learnings/ERRORS.md")


def test_old_lessons_are_not_announced_as_new(upgraded):
    assert "arrived" not in told(upgraded.later().start())


def test_a_check_holds_in_a_session_that_began_before_the_upgrade(upgraded):
    reply = upgraded.tool("Bash", command="npm i lodash")
    assert decision(reply) == "deny"
    assert "pnpm add" in reason(reply)


@only_later
def test_an_enforced_rule_holds(upgraded):
    upgraded.commit()
    assert "Push a branch." in reason(upgraded.tool("Bash", command="git push"))


@only_later
def test_a_check_on_edits_holds(upgraded):
    edit = {"file_path": str(upgraded.project / "src" / "pay.ts"), "content": "let total: any;\n"}
    assert decision(upgraded.tool("Write", **edit)) == "deny"


@only_later
def test_a_check_that_needs_a_run_holds(upgraded):
    upgraded.commit()
    session = upgraded.later()
    session.start()
    call = {"tool_name": "Write", "tool_input": {"file_path": str(session.project / "src" / "pay.ts"), "content": "1"}}
    session.hook("PreToolUse", tool_use_id="write", **call)
    session.write("src/pay.ts", "1")
    session.hook("PostToolUse", tool_use_id="write", tool_response={}, **call)
    session.git("add", "src")
    assert "Test first." in reason(session.tool("Bash", command="git commit -m work"))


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
def test_an_open_proposal_can_be_accepted(upgraded, printed, kind, name, text):
    assert "Saved" in accept(upgraded, printed, kind)
    assert text in upgraded.read(name)


@only_later
@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        ("revise", "AGENTS.md", "Never write the type any."),
        ("correction", ".learnings/loops/weekly-brief/corrections.md", "Name an owner for each risk."),
        ("repair", ".learnings/ERRORS.md", "Noted by Zoë."),
    ],
)
def test_more_kinds_of_open_proposal_can_be_accepted(upgraded, printed, kind, name, text):
    assert "Saved" in accept(upgraded, printed, kind)
    assert text in upgraded.read(name)


def test_an_open_check_stops_calls_once_accepted(upgraded, printed):
    accept(upgraded, printed, "guard")
    assert decision(upgraded.tool("Bash", command="git push --force")) == "deny"


@only_first
def test_a_kept_draft_is_staged(upgraded):
    upgraded.out("setup")
    assert any("Wrap prose at 80." in row["summary"] for row in upgraded.json("list", "--waiting"))


@only_first
def test_a_lesson_goes_on_counting(upgraded):
    upgraded.save(PNPM, quote="pnpm, for the third time")
    assert upgraded.json("list")[0]["recurrence_count"] == 3


@only_later
def test_a_repeat_that_the_release_only_noted_is_written_once(upgraded):
    upgraded.save({"kind": "repeats"})
    (lesson,) = [row for row in upgraded.json("list") if row["pattern_key"] == PNPM["pattern_key"]]
    assert (lesson["recurrence_count"], lesson["noted_repeats"]) == (3, 0)


@only_later
def test_the_shared_block_takes_a_new_lesson_and_keeps_the_old(upgraded, printed):
    accept(upgraded, printed, "lesson")
    block = upgraded.read("AGENTS.md")
    assert block.count("Indent code with tabs.") == 1
    assert block.count("Never force a push.") == 1


@only_first
def test_every_change_can_be_undone(upgraded, printed):
    for _ in printed["list --history"]:
        assert "Saved" in told(upgraded.answer(upgraded.json("undo")))
    assert upgraded.json("list") == []


@only_later
def test_every_change_but_a_conversion_can_be_undone(upgraded, printed):
    """Release 0.2.0 kept nothing from which to undo a conversion."""
    accept(upgraded, printed, "repair")
    for change in reversed(printed["list --history"]):
        if change["kind"] != "repair":
            assert "Saved" in told(upgraded.answer(upgraded.json("undo", change["id"]))), change["summary"]
    assert upgraded.json("list") == []
    assert "Close with thanks." in upgraded.read("playbooks/board-update.md")


def test_doctor_finds_no_fault_but_the_older_encoding(upgraded):
    faults = [line for line in upgraded.out("doctor").splitlines() if line.startswith("FIX")]
    assert [fault for fault in faults if "ERRORS.md is not in UTF-8" not in fault] == []
