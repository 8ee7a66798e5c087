import pytest

from oncetold.core import dates
from support.world import NPM_GUARD, PNPM, decision, entry, reason

WORDS = {"commands": None, "words": ["customers", "客户"], "blocks": ["Dear Customers"], "allows": ["Dear members"]}


@pytest.fixture
def lesson(world):
    return world.learn()


def edit(world, name, old, new):
    return decision(world.tool("Edit", file_path=str(world.project / name), old_string=old, new_string=new))


def write(world, name, content):
    return decision(world.tool("Write", file_path=str(world.project / name), content=content))


def test_a_command_is_stopped_then_put_to_the_user_and_both_are_counted(world, lesson):
    world.save(NPM_GUARD, lesson=lesson)
    call = {"tool_name": "Bash", "tool_input": {"command": "cd web && sudo /usr/bin/npm i zod"}}
    first = world.hook("PreToolUse", **call, agent_id="a1")
    assert decision(first) == "deny"
    assert lesson in reason(first)
    assert "pnpm add" in reason(first)
    assert decision(world.tool("Bash", **call["tool_input"], description="reworded")) == "ask"
    assert world.json("stats")["totals"]["overrides"] == 0
    world.hook("PostToolUse", **call)
    (row,) = world.json("stats")["lessons"]
    assert (row["stops"], row["overrides"]) == (1, 1)
    for innocent in ('grep "npm install" docs', 'git commit -m "drop npm install"', "pnpm install", "npm i 'open"):
        assert world.tool("Bash", command=innocent) == {}


def test_paths(world, lesson):
    world.save(NPM_GUARD, lesson=lesson, commands=None, paths=["generated/"], blocks=["generated/a"], allows=["src/a"])
    assert (edit(world, "src/../generated/x.py", "a", "b"), write(world, "generated.md", "x")) == ("deny", None)
    assert world.tool("Read", file_path=str(world.project / "generated/x.py")) == {}


def test_words_are_stopped_only_where_newly_written(world, lesson):
    world.save(NPM_GUARD, lesson=lesson, **WORDS, paths=["docs/**"])
    world.write("docs/a.md", "Old customers and clients.")
    stopped = [write(world, "docs/b.md", text) for text in ("Hi _CUSTOMERS_!", "亲爱的客户们")]
    assert [*stopped, edit(world, "docs/a.md", "client", "customer")] == ["deny"] * 3
    passed = [write(world, "docs/a.md", "Older customers."), write(world, "docs/c.md", "customers_id noncustomers")]
    assert [*passed, write(world, "src/a.py", "customers"), edit(world, "docs/a.md", "Old c", "New c")] == [None] * 4


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        *[({"blocks": ["npm add x"]}, "blocks"), ({"allows": ["npm i -g x"]}, "allows"), ({"allows": []}, "allows")],
        *[({"commands": None}, "commands"), ({"commands": ["ssh 203.0.113.9"]}, "private value")],
    ],
)
def test_a_guard_must_prove_itself(world, lesson, fields, named):
    assert named in world.bad_draft(NPM_GUARD, lesson=lesson, **fields)


def test_awkward_examples_do_not_break_the_entry(world, lesson):
    world.save(NPM_GUARD, lesson=lesson, allows=["cat <<'E'\n## [L009] x\n- Command: ls\nE", "echo `date` <!--"])
    assert len(world.json("list")) == 1
    assert world.tool("Bash", command="ls") == {}
    world.save({"kind": "revise", "lesson": lesson, "remove": ["guard"]})
    assert world.tool("Bash", command="npm i x") == {}


def test_stats_flag_what_is_repeated_and_what_is_overridden(world, lesson):
    world.start()
    world.prompt("npm again?! I told you: pnpm")
    world.save(PNPM, quote="npm again?! I told you: pnpm")
    world.prompt("no, I meant pnpm, not npm")
    world.out("note", "no, I meant pnpm, not npm", "--repeat", lesson)
    stats = world.json("stats")
    assert (stats["lessons"][0]["deliveries"], stats["totals"]["repeats"], stats["repeats_by_week"][-1]["repeats"]) == (
        1,
        2,
        2,
    )
    assert stats["lessons"][0]["flags"] == ["promote", "guard"]
    assert stats["context"]["characters"] > 0
    assert "██ 2" in world.out("stats")
    world.save(NPM_GUARD, lesson=lesson)
    call = {"tool_name": "Bash", "tool_input": {"command": "npm i x"}}
    for event in ["PreToolUse", *["PreToolUse", "PostToolUse"] * 3]:
        world.hook(event, **call)
    assert world.json("stats")["lessons"][0]["flags"] == ["promote", "retire"]
    assert f"| {lesson} {PNPM['summary']} | 1 | 1 | 3 | 2 |" in world.out("stats", "--month")
    assert "0 stops" in world.out("stats", "--month", "2020-01")


def test_a_lesson_that_never_fires_is_flagged_only_after_it_was_watched_for_long(world):
    world.start()
    world.write(".learnings/LEARNINGS.md", entry("L001", "Quiet.", logged=dates.today(200)))
    assert world.json("stats")["lessons"][0]["flags"] == []
    counters = world.state("counters.jsonl")
    counters.write_text(counters.read_text().replace(dates.today(), dates.today(100)))
    assert world.json("stats")["lessons"][0]["flags"] == ["retire"]
