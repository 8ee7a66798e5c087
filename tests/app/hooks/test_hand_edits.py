import pytest

from oncetold.scanning.formatting import wording_of
from support.world import context

MINE, THEIRS = "Dear team,\nWe will leverage the plan.\n", "Hi all,\nWe will use the plan.\n"


def writes(world, text=MINE, name="note.md"):
    path = world.write(name, text)
    world.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(path), "content": text})


def heard(world, name="note.md", **fields):
    given = {"file_path": str(world.project / name)}
    return context(world.hook("PreToolUse", tool_name="Read", tool_input=given, **fields))


def runs(world, change, ending="PostToolUse"):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "call-1"}
    world.hook("PreToolUse", **call)
    change()
    world.hook(ending, **call)


def test_a_rewrite_is_mentioned_once_in_one_line_in_any_later_session(world):
    writes(world)
    assert heard(world) == ""
    world.write("note.md", THEIRS)
    (line,) = heard(world.later()).splitlines()
    assert "edited note.md since you wrote it" in line
    assert heard(world.later()) == ""


def test_a_file_that_the_agent_never_wrote_says_nothing(world):
    writes(world)
    world.write("other.md", THEIRS)
    assert heard(world, "other.md") == ""


@pytest.mark.parametrize("saved", ["Dear team, We will\r\nleverage the plan.  ", MINE.encode("utf-16")])
def test_formatting_alone_says_nothing(world, saved):
    writes(world)
    world.write("note.md", saved)
    assert heard(world) == ""


@pytest.mark.parametrize(
    ("name", "one", "other", "is_same"),
    [
        ("a.js", "f(x => 'a', [1,2])", 'f(\n  (x) => "a",\n  [1, 2,],\n);\n', True),
        ("a.md", "* _one_\n|a|b|\n|-|-|", "- *one*\n\n| a | b |\n| --- | --- |\n", True),
        ("a.md", "1. Mix\n1. Bake\n", "1. Mix\n2. Bake\n", True),
        ("a.md", "Due in\n2026. Soon.", "Due in\n2027. Soon.", False),
        ("a.py", "a - b", "a * b", False),
        ("a.md", "Ship it!", "Ship it.", False),
    ],
)
def test_what_counts_as_formatting(name, one, other, is_same):
    assert (wording_of(name, one) == wording_of(name, other)) == is_same


@pytest.mark.parametrize("ending", ["PostToolUse", "PostToolUseFailure"])
def test_the_agents_own_command_is_not_the_users_hand(world, ending):
    writes(world)
    runs(world, lambda: world.write("note.md", THEIRS), ending)
    assert heard(world) == ""
    world.write("note.md", "By hand.\n")
    assert "note.md" in heard(world)


def test_commands_before_and_after_a_hand_edit_do_not_hide_it(world):
    world.real_processes = True  # in one process, the steps are closer than a file's time can tell
    writes(world)
    runs(world, lambda: None)
    world.write("note.md", THEIRS)
    runs(world, lambda: None)
    assert "note.md" in heard(world)


@pytest.mark.parametrize("arrival", ["checkout other", "merge other", "conflict"])
def test_what_git_brings_is_not_the_users_hand(world, arrival):
    world.write("note.md", "Start.\n")
    world.commit()
    world.git("checkout", "-qb", "other")
    writes(world)
    world.commit()
    if arrival == "merge other":
        world.git("branch", "-f", "main")
    world.write("note.md", THEIRS)
    world.commit()
    world.git("checkout", "-q", "main")
    writes(world)
    world.commit()
    world.git(*arrival.replace("conflict", "merge other").split(), check=False)
    assert "Hi all" in world.read("note.md")
    assert heard(world) == ""


def test_a_hand_edit_that_was_committed_is_still_one(world):
    writes(world)
    world.commit()
    world.write("note.md", THEIRS)
    world.commit()
    assert "note.md" in heard(world)


def test_an_accepted_edit_is_not_a_hand_edit(world):
    writes(world)
    world.save(
        {"kind": "edit", "target": "note.md", "confidence": "high", "quote": "say use"}, before="leverage", after="use"
    )
    assert heard(world) == ""


def test_a_subagents_read_leaves_the_news_for_the_main_agent(world):
    writes(world)
    world.write("note.md", THEIRS)
    assert heard(world, agent_id="a1") == ""
    assert "note.md" in heard(world)


def test_it_is_off_with_signals(world):
    world.write(".learnings/config.json", '{"signals": false}')
    writes(world)
    world.write("note.md", THEIRS)
    assert heard(world) == ""


def test_local_state_holds_neither_the_text_nor_the_name(world):
    writes(world, "password=made-up-1\n", "globex.env")
    (world.project / "globex.env").unlink()
    assert "made-up" not in world.everything_written()
    assert "globex" not in world.everything_written()
