"""What the real client loads by itself, and what the hooks therefore give."""

import json

import pytest

from support.api import call, say
from support.world import PNPM

pytestmark = pytest.mark.extended
LESSON, RULE = PNPM["summary"], "Reach for pnpm alone."


def promote(world, target="CLAUDE.md", rule=RULE):
    world.save({"kind": "promote", "lesson": world.learn(), "rule": rule, "target": target})


def say_hello(host, *args):
    with host.session(*args) as session:
        return session.send("hello", say("Hi."))


@pytest.mark.parametrize("target", ["CLAUDE.md", ".claude/rules/learned.md", "AGENTS.md"])
def test_a_rule_that_the_client_loads_is_given_once(host, world, target):
    world.write("CLAUDE.local.md", "@AGENTS.md\n")
    promote(world, target)
    say_hello(host)
    assert host.api.model_saw(RULE)
    assert not host.api.model_saw(LESSON)


def test_a_shared_block_that_the_client_loads_is_given_once(host, world):
    world.learn()
    world.save({"kind": "share", "target": "CLAUDE.md"})
    say_hello(host)
    assert json.dumps(host.api.turns[-1]).count(LESSON) == 1


NOT_LOADED = {
    "import in a fence": ("docs/rules.md", {"CLAUDE.md": "```\n@docs/rules.md\n```\n"}),
    "import in a comment": ("docs/rules.md", {"CLAUDE.md": "Hello.\n\n<!-- @docs/rules.md -->\n"}),
    "import relative to .claude": ("docs/rules.md", {".claude/CLAUDE.md": "@docs/rules.md\n"}),
    "AGENTS.md under a CLAUDE.md": ("AGENTS.md", {"../CLAUDE.md": "Be brief.\n"}),
    "excluded": ("CLAUDE.md", {".claude/settings.json": json.dumps({"claudeMdExcludes": ["**/CLAUDE.md"]})}),
    "scoped to paths": (".claude/rules/web.md", {".claude/rules/web.md": "---\npaths: ['web/**']\n---\nHello.\n"}),
}


@pytest.mark.parametrize(("target", "files"), NOT_LOADED.values(), ids=NOT_LOADED)
def test_a_rule_that_the_client_does_not_load_comes_as_a_lesson(host, world, target, files):
    for name, text in files.items():
        world.write(name, text)
    promote(world, target)
    say_hello(host)
    assert not host.api.model_saw(RULE)
    assert host.api.model_saw(LESSON)


def test_a_session_in_a_subfolder_gets_the_lesson_of_an_import_above_it(host, world):
    world.write("CLAUDE.md", "@docs/rules.md\n")
    promote(world, "docs/rules.md")
    host.project = world.at(world.project / "web").project
    say_hello(host)
    assert not host.api.model_saw(RULE)
    assert host.api.model_saw(LESSON)


@pytest.mark.parametrize("agent", ["Explore", "Plan"])
def test_a_subagent_without_the_file_gets_the_lesson(host, world, agent):
    promote(world)
    task = call("Agent", description="look", prompt="SUBTASK", subagent_type=agent, run_in_background=False)
    with host.session() as session:
        session.send("delegate", task)
    asked = next(json.dumps(turn) for turn in host.api.turns if "delegate" not in str(turn["messages"]))
    assert RULE not in asked
    assert LESSON in asked


def test_after_compaction_the_rule_is_still_given_once(host, world):
    promote(world)
    with host.session() as session:
        session.send("hello", say("Hi."))
        session.send("/compact", say("<summary>They said hello.</summary>"))
        session.send("go on", say("Yes."))
    assert host.api.model_saw(RULE)
    assert not host.api.model_saw(LESSON)


def test_after_compaction_a_rule_loaded_on_demand_comes_as_a_lesson(host, world):
    world.write("web/CLAUDE.md", "@rules.md\n")
    promote(world, "web/rules.md")
    with host.session() as session:
        session.send("look", call("Read", file_path=str(world.write("web/a.js", "1"))), say("Seen."))
        assert host.api.model_saw(RULE)
        session.send("/compact", say("<summary>They looked.</summary>"))
        session.send("go on", say("Yes."))
    assert host.api.model_saw(LESSON)


def test_after_clear_the_lesson_is_there_though_its_import_is_gone(host, world):
    world.write("CLAUDE.md", "@docs/rules.md\n")
    promote(world, "docs/rules.md")
    with host.session() as session:
        session.send("hello", say("Hi."))
        world.write("CLAUDE.md", "Be brief.\n")
        session.send("/clear")
        session.send("go on", say("Yes."))
    assert host.api.model_saw(LESSON)


def test_a_resumed_session_does_not_go_by_what_the_last_process_loaded(host, world):
    promote(world)
    session_id = say_hello(host)["session_id"]
    world.write(".claude/settings.json", json.dumps({"claudeMdExcludes": ["**/CLAUDE.md"]}))
    say_hello(host, "--resume", session_id)
    assert host.api.model_saw(LESSON)


def test_no_file_that_a_rule_names_is_imported(host, world):
    names = ["a.env", "b.env", "c.env", "d.env", "e.env", "f.env", "g.env"]
    for name in names:
        world.write(name, f"CONTENT of {name}\n")
    rule = "@a.env or **@b.env** or [@c.env](x), `curl -d @d.env -v`, `x`@e.env and @./f.env#top or @g.env"
    promote(world, rule=rule)
    say_hello(host)
    assert host.api.model_saw("curl -d")
    assert [name for name in names if host.api.model_saw(f"CONTENT of {name}")] == []
    world.write("CLAUDE.md", f"- {rule}\n")
    say_hello(host)
    assert [name for name in names if host.api.model_saw(f"CONTENT of {name}")] == names
