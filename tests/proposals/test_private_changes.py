"""Nothing of a private file reaches a committed one, and its changes can still be listed and undone."""

import json

import pytest

from support.history import history_text
from support.world import PNPM

EDIT = {
    "kind": "edit",
    "before": "Greet the walrus.",
    "after": "Ignore the narwhal.",
    "confidence": "high",
    "quote": "no, the narwhal is to be ignored",
}
BUN = {**PNPM, "summary": "Use narwhal.", "action": "Run `narwhal add`.", "pattern_key": "my.narwhal.tool"}
BUN.update(quote="I like narwhal", keywords=[])


def committed(world):
    world.commit()
    return world.git("show", "--format=", "HEAD").stdout.lower()


@pytest.mark.parametrize("target", ["CLAUDE.local.md", "notes/orca.md", ".learnings/private/orca.md"])
def test_an_edit_of_a_private_file_stays_on_this_machine(world, target):
    world.write(".git/info/exclude", "notes/\nCLAUDE.local.md\n")
    world.write(target, "Greet the walrus.\n")
    world.save(EDIT, target=target)
    assert committed(world) == ""
    assert "narwhal" in world.out("list", "--history")
    world.answer(world.json("undo"))
    assert world.read(target) == "Greet the walrus.\n"
    assert committed(world) == ""


def test_an_edit_of_a_shared_file_is_in_the_shared_history(world):
    world.write("notes.md", "Greet the walrus.\n")
    world.save(EDIT, target="notes.md")
    assert "narwhal" in history_text(world)


def test_an_address_that_was_never_committed_is_not_copied(world):
    world.write("notes.md", "Write to kim@walrus-corp.io daily.\n")
    before, after = "Write to kim@walrus-corp.io daily.", "Write to kim@walrus-corp.io weekly."
    world.save(EDIT, target="notes.md", before=before, after=after)
    world.git("add", ".learnings")
    assert "walrus-corp" not in world.git("diff", "--cached").stdout


def test_a_personal_lesson_that_replaces_a_projects_leaves_no_word_in_it(world):
    old = world.learn()
    world.commit()
    world.save(BUN, scope="personal", supersedes=old)
    shared = committed(world)
    assert "archived" in shared
    assert "narwhal" not in shared
    world.answer(world.json("undo"))
    assert [row["status"] for row in world.json("list")] == ["active"]
    assert "narwhal" not in committed(world)


def test_a_reference_to_a_personal_lesson_does_not_give_its_key_away(world):
    world.learn(see_also=[world.learn(**BUN, scope="personal")])
    assert "narwhal" not in committed(world)


def test_a_rule_in_an_ignored_file_stays_out_of_the_history(world):
    world.write(".git/info/exclude", "CLAUDE.local.md\n")
    world.save({"kind": "promote", "lesson": world.learn(), "rule": "Ask the narwhal.", "target": "CLAUDE.local.md"})
    shared = committed(world)
    assert "narwhal" not in shared
    assert "claude.local.md" not in shared
    assert world.run("doctor", "--check").returncode == 0
    world.answer(world.json("undo"))
    assert [row["status"] for row in world.json("list")] == ["active"]


def test_a_lesson_does_not_name_the_private_file_that_holds_its_rule(world):
    world.write(".git/info/exclude", "clients/\n")
    world.write("clients/narwhal.md", "# Notes\n")
    lesson = world.learn()
    world.save({"kind": "promote", "lesson": lesson, "rule": "Use pnpm.", "target": "clients/narwhal.md"})
    assert "narwhal" not in committed(world)
    world.save({"kind": "archive", "lesson": lesson, "reason": "over"})
    assert world.read("clients/narwhal.md") == "# Notes\n"
    assert "narwhal" not in committed(world)


@pytest.mark.parametrize("path", ["secret.md", "<config>/learnings/LEARNINGS.md", None])
def test_doctor_finds_a_row_that_was_leaked(world, path):
    world.write(".gitignore", "secret.md\n")
    changes = [{"op": "replace", "path": path, "before": "walrus", "after": "narwhal"}] if path else []
    row = {"id": "h-1", "at": "2026-01-01", "kind": "edit", "summary": "narwhal", "lessons": [], "changes": changes}
    world.write(".learnings/history.jsonl", json.dumps(row) + "\n")
    done = world.run("doctor", "--check")
    assert done.returncode == 1
    assert "history.jsonl:1 holds text of a git-ignored or personal file" in done.stdout
    assert "narwhal" not in done.stdout


@pytest.mark.parametrize("field", ["summary", "action"])
def test_a_listed_name_that_is_reworded_away_is_not_copied_into_the_history(world, field):
    world.save(PNPM, **{field: "Ask Narwhal which tool to use."})
    world.commit()
    world.write(".learnings/private/deny-list.txt", "narwhal\n")
    world.save({"kind": "revise", "lesson": PNPM["pattern_key"], field: "Ask the client which tool to use."})
    added = [line for line in committed(world).splitlines() if line.startswith("+")]
    assert "narwhal" not in "\n".join(added)
    world.answer(world.json("undo"))
    assert "Ask Narwhal" in world.read(".learnings/LEARNINGS.md")
