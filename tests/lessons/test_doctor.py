"""Where `doctor` says that private text remains."""

from support.history import history_text
from support.world import PNPM

TOKEN = "ghp_" + "MadeUp123" * 4


def lines_with(world, words):
    return [line for line in world.out("doctor").splitlines() if words in line]


def test_each_place_that_holds_a_denied_name_is_listed_without_the_name(world):
    world.write("CLAUDE.md", "# Notes\n\nZorblat is our own line.\n")
    lesson = world.learn(summary="Zorblat wants pnpm.")
    world.save({"kind": "share", "target": "AGENTS.md"})
    world.save({"kind": "promote", "lesson": lesson, "rule": "Ask Zorblat.", "target": "CLAUDE.md"})
    world.write(".learnings/private/deny-list.txt", "Zorblat\n")
    found = "\n".join(lines_with(world, "on the deny-list"))
    assert all(name in found for name in ("LEARNINGS.md:", "history", "AGENTS.md:", "CLAUDE.md:7 "))
    assert '"kind": "erase"' in found
    assert "Zorblat" not in found
    assert "deny-list" not in world.run("doctor", "--check").stdout


def test_a_name_that_was_revised_out_is_found_in_the_history(world):
    lesson = world.learn(summary="Zorblat wants pnpm.")
    world.save({"kind": "revise", "lesson": lesson, "summary": PNPM["summary"]})
    world.write(".learnings/private/deny-list.txt", "Zorblat\n")
    found = lines_with(world, "on the deny-list")
    assert "Zorblat" in history_text(world)
    assert {"history" in line for line in found} == {True}


def test_a_secret_in_a_rule_fails_the_check(world):
    world.write("CLAUDE.md", f"- Log in with {TOKEN}. (lesson L001)\n")
    done = world.run("doctor", "--check")
    assert done.returncode == 1
    assert "CLAUDE.md:1 seems to hold a secret" in done.stdout
    assert TOKEN not in done.stdout


def test_without_git_checks_see_calls_alone(world):
    assert lines_with(world.at(world.home / "notes"), "checks see tool calls alone")
    assert not lines_with(world, "checks see tool calls alone")


def test_a_deny_list_that_git_would_commit_is_named(world):
    world.write(".learnings/private/deny-list.txt", "Initech\n")
    assert "Git does not ignore all of .learnings/private/" in world.out("doctor")
    world.commit()
    world.start()
    assert world.run("doctor", "--check").returncode == 1
