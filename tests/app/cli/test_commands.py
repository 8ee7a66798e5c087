import json

import pytest

from oncetold.app.cli.main import COMMANDS
from support.terminal import at_a_terminal
from support.world import PNPM


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(world, command):
    assert f"usage: oncetold {command}" in world.out(command, "--help")


def test_help_leads_with_the_everyday_commands_and_names_each_once(world):
    listed = [line.split()[0] for line in world.out("--help").splitlines() if line.startswith("  ")]
    assert listed[:3] == ["list", "show", "review"]
    assert listed[: len(COMMANDS)] == list(COMMANDS)


@pytest.mark.parametrize(
    "args", [["nonsense"], ["list", "--fi", "x"], ["list", "--file", "none.md"], ["show", "L9"], ["verdict"]]
)
def test_bad_input_gets_one_line(world, args):
    assert world.refused(*args).startswith("oncetold: ")


@pytest.mark.parametrize(
    ("typing", "saved", "waiting"), [("a\n", 1, 0), ("what\nr\n", 0, 0), ("\n", 0, 1), ("\x04", 0, 1)]
)
def test_review_shows_a_coloured_diff_and_takes_a_decision(world, typing, saved, waiting):
    world.propose(PNPM)
    shown = at_a_terminal(world, "review", typing=typing)
    assert f"\x1b[32m+{PNPM['summary']}" in shown
    assert PNPM["quote"] in shown
    assert (len(world.json("list")), len(world.json("list", "--waiting"))) == (saved, waiting)


def test_review_edits_in_the_editor_and_checks_the_result(world):
    world.propose(PNPM, expires="7d")
    script = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); p.write_text(p.read_text().replace(*sys.argv[1:3]))"
    editor = f"{world.python} {world.write('../editor.py', script)}"
    assert "summary: missing" in at_a_terminal(world, "review", typing="e\nl\n", EDITOR=f"{editor} summary gist")
    at_a_terminal(world, "review", typing="e\na\n", EDITOR=f"{editor} never 'as 203.0.113.9 hates'")
    assert world.json("list")[0]["summary"] == "Install packages with pnpm, as [SERVER_IP] hates npm."
    assert world.json("list", "--waiting") == []


def test_a_waiting_proposal_can_be_asked_again(world):
    staged = world.propose(PNPM)
    assert world.later().json("show", staged["id"]) == staged


def test_doctor_says_whether_the_hooks_fire(world):
    assert "FIX No hook has fired" in world.out("doctor")
    world.start()
    report = world.out("doctor")
    assert "FIX" not in report
    assert str(world.project / ".learnings") in report


@pytest.mark.extended
def test_a_command_without_its_libraries_keeps_the_draft(world):
    draft = json.dumps({**PNPM, "details": "the box is 203.0.113.9"})
    done = world.spawn(world.python, "-S", str(world.launcher), "propose", "--json", stdin=draft)
    assert done.returncode == 2
    assert "`oncetold setup`" in done.stderr
    assert "203.0" not in world.everything_written()
    assert "Staged the kept draft" in world.out("setup")
    assert len(world.json("list", "--waiting")) == 1


@pytest.mark.extended
def test_the_demo_plays_to_the_guard_and_touches_no_store(world):
    shown = world.out("demo")
    order = ["no, I meant pnpm", "this answer is scripted", "] Install packages with pnpm", "Stopped by", "stops: 1"]
    assert sorted(order, key=shown.index) == order
    assert world.everything_written() == ""
    assert "nothing was written" in at_a_terminal(world, "demo", typing="n\n")
