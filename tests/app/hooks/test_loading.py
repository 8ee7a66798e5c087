import re

from support.world import NPM_GUARD, PNPM, context, decision, entry, told

FILLER = "Mind the procedure that applies to shelf {n}. " + "x" * 150


def fill(world, number, extra=""):
    entries = [entry(f"LRN-20260101-{n:03d}", FILLER.format(n=n), priority="high") for n in range(number)]
    world.write(".learnings/LEARNINGS.md", "".join(entries) + extra)


def test_whole_lessons_fit_the_budget_with_a_count_of_the_rest(world):
    fill(world, 250, entry("L001", "Top one.", priority="critical") + entry("L002", "Pending.", status="pending"))
    reply = world.start()
    lines = [line for line in context(reply).splitlines() if line.startswith("- [")]
    assert len(context(reply)) + len(told(reply)) <= 4000
    assert "Top one." in lines[0]
    assert all(line.endswith("x" * 150) for line in lines[1:])
    assert int(re.search(r"(\d+) more lessons", context(reply))[1]) == 251 - len(lines)


def test_the_scan_is_mentioned_once(world):
    assert "scan" in told(world.start())
    assert "scan" not in world.loaded()


def test_a_prompt_recalls_what_is_not_in_the_context_yet(world):
    fill(world, 100)
    lesson = world.learn(priority="low")
    assert lesson not in context(world.start())
    assert world.prompt("why is the sky blue") == {}
    assert lesson in context(world.prompt("add lodash as a dependency"))
    assert world.prompt("add another dependency") == {}
    world.start("compact")
    assert lesson in context(world.prompt("add lodash as a dependency"))


def test_at_most_three_are_recalled(world):
    lessons = [entry(f"L00{n}", f"Invoice rule {n}.", Keywords="invoice, rounding") for n in range(6)]
    world.write(".learnings/LEARNINGS.md", "".join(lessons))
    assert context(world.prompt("check the invoice rounding")).count("- [L") == 3


def test_a_repeated_correction_names_its_lesson_even_if_that_is_loaded(world):
    lesson = world.learn()
    world.start()
    assert world.prompt("add lodash as a dependency") == {}
    assert lesson in context(world.prompt("npm again?! I told you: pnpm"))


def test_a_failure_brings_up_its_fix(world):
    error = {
        "type": "error",
        "summary": "The database is down.",
        "action": "Run `make db-up`.",
        "error": "psycopg refused",
    }
    lesson = world.learn(**error, keywords=["psycopg", "connection refused"])
    world.save({"kind": "revise", "lesson": lesson, "status": "resolved"})
    failure = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
    assert world.hook("PostToolUseFailure", **failure, error="Exit code 1\nsyntax error") == {}
    assert "make db-up" in context(world.hook("PostToolUseFailure", **failure, error="psycopg: connection refused"))


def test_the_index_follows_a_hand_edit(world):
    world.learn(), world.start()
    world.write(".learnings/LEARNINGS.md", world.read().replace("pnpm", "yarn"))
    assert "with yarn" in world.loaded()


def test_subfolders_and_worktrees_are_one_project_and_namesakes_are_not(world):
    world.commit()
    world.git("worktree", "add", "-q", world.home / "tree")
    world.prompt("no, I meant tabs")
    world.learn()
    tree, namesake = world.at(world.home / "tree"), world.at(world.home / "b" / "project")
    for same in (tree, world.at(world.project / "web")):
        assert PNPM["summary"] in same.loaded()
        assert len(same.json("signals")) == 1
    assert PNPM["summary"] not in namesake.loaded()
    assert namesake.json("signals") == []
    tree.learn(summary="On the branch.", pattern_key="a.b.c")
    tree.save(PNPM, quote="again")
    assert "On the branch" in tree.read()
    assert "On the branch" not in world.read()
    assert "Count: 2" in world.read()


def test_a_worktree_follows_what_the_main_checkout_decides_about_a_lesson_that_both_hold(world):
    old = world.learn()
    world.commit()
    world.git("worktree", "add", "-q", world.home / "tree")
    tree = world.at(world.home / "tree")
    world.save(NPM_GUARD, lesson=old)
    assert decision(tree.tool("Bash", command="npm i zod")) == "deny"
    tree.learn(summary="On the branch.", pattern_key="a.b.c")
    world.save(PNPM, summary="Use bun.", action="Run `bun add`.", supersedes=old, quote="bun now")
    assert "Use bun" in tree.loaded()
    assert old not in tree.loaded()
    assert "repair" not in tree.loaded()
    assert decision(tree.tool("Bash", command="npm i left-pad")) is None
    assert len({row["id"] for row in tree.json("list")}) == 3


def test_hooks_and_commands_agree_in_a_folder_without_git(world):
    notes = world.at(world.home / "Café Notes")
    notes.start(), notes.prompt("no, I meant pnpm")
    inner = notes.at(notes.project / "drafts")
    assert len(inner.json("signals")) == 1
    notes.answer(inner.propose(PNPM))
    assert PNPM["summary"] in notes.read()
    assert PNPM["summary"] in inner.loaded()


def test_a_subagent_keeps_the_lessons_that_no_check_holds(world):
    check = "\n\n### Guard checks\n- On: command\n  - Commands: `run{n}`"
    guarded = [entry(f"L{n}", (FILLER + check).format(n=n), priority="high") for n in range(100, 130)]
    world.write(".learnings/LEARNINGS.md", "".join(guarded) + entry("L001", "Answer in French."))
    assert "Answer in French." in context(world.hook("SubagentStart", agent_id="a1"))


def test_a_teammate_is_not_told_to_enforce_what_is_enforced(world):
    world.write("CLAUDE.md", "Never push.\n")
    world.write(".learnings/LEARNINGS.md", entry("L001", "Never push.", Enforces="CLAUDE.md", Rule_Text="Never push."))
    assert "enforce my" not in told(world.start())


def test_cursors_rules_are_offered_too(world):
    world.write(".cursor/rules/web.mdc", "Never push.\n")
    assert '"enforce my .cursor/rules"' in told(world.start())


def test_no_flags_is_not_no_lessons(world):
    world.learn()
    assert world.out("list", "--flagged") == "Nothing is flagged, with 1 lesson in use.\n"


def test_a_tool_call_reads_nothing_of_the_lessons_without_a_check(world):
    fill(world, 50)
    world.save(NPM_GUARD, lesson=world.learn())
    world.start()
    (checks,) = world.state("indexes").glob("*-checks.json")
    (recall,) = world.state("indexes").glob("*-recall.json")
    recall.unlink()
    assert decision(world.tool("Bash", command="npm i zod")) == "deny"
    assert "shelf" not in checks.read_text()
    assert not recall.exists()


def test_every_lesson_of_a_large_library_is_given_or_counted(world):
    world.write(".learnings/LEARNINGS.md", "".join(entry(f"L{100 + n}", f"Lesson {n} " * 9) for n in range(300)))
    given = world.loaded()
    assert f"\n{300 - given.count('- [L')} more lessons are left out" in given
