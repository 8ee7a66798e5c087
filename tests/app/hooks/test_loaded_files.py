import pytest

from support.world import PNPM, context, entry

LESSON = PNPM["summary"]


@pytest.fixture
def promoted(world):
    lesson = entry("L001", LESSON, status="promoted", Promoted_To="CLAUDE.md", Keywords="npm, install, dependency")
    world.write(".learnings/LEARNINGS.md", lesson)
    world.write("CLAUDE.md", "- Use pnpm. (lesson L001)\n")


def report(world, **fields):
    world.hook("InstructionsLoaded", file_path=str(world.project / "CLAUDE.md"), **fields)


def test_a_report_holds_for_its_own_session_and_agent(world, promoted):
    report(world, agent_id="helper")
    assert LESSON not in context(world.hook("SubagentStart", agent_id="helper"))
    assert LESSON in context(world.start())
    report(world)
    assert "lessons" not in context(world.start())
    assert LESSON in context(world.hook("SubagentStart", agent_id="another"))
    assert LESSON in world.loaded()


def test_a_rule_written_after_the_file_was_loaded_is_not_in_the_context(world, promoted):
    world.write("CLAUDE.md", "Be brief.\n")
    report(world)
    world.write("CLAUDE.md", "- Use pnpm. (lesson L001)\n")
    assert f"- [L001] {LESSON}" in context(world.prompt("install a dependency with npm"))


def test_a_late_report_keeps_a_prompt_from_recalling_the_lesson(world, promoted):
    report(world, load_reason="path_glob_match")
    assert f"- [L001] {LESSON}" not in context(world.prompt("install a dependency with npm"))
    assert LESSON in context(world.start("compact"))


def test_a_rule_that_is_commented_out_carries_nothing(world, promoted):
    world.write("CLAUDE.md", f"<!-- - {LESSON} (lesson L001) -->\n")
    report(world)
    assert LESSON in context(world.start())


def test_a_lesson_that_enforces_the_users_own_line_is_given_only_if_that_line_was_not_loaded(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", LESSON, Enforces="CLAUDE.md", Rule_Text="Never use npm."))
    world.write("CLAUDE.md", "- Never use npm.\n")
    report(world)
    assert LESSON not in context(world.start())
    world.write("CLAUDE.md", "- Never use npm.\n- Be brief.\n")
    assert LESSON in context(world.start("clear"))


def test_loaded_rules_do_not_crowd_out_other_lessons(world):
    rules = [entry(f"L{n}", f"Rule {n}.", priority="high", Promoted_To="CLAUDE.md") for n in range(100, 400)]
    world.write(".learnings/LEARNINGS.md", "".join(rules) + entry("L001", LESSON))
    world.write("CLAUDE.md", "".join(f"- Do it. (lesson L{n})\n" for n in range(100, 400)))
    report(world)
    given = context(world.start())
    assert LESSON in given
    assert "left out" not in given


def test_the_trigger_comes_with_even_a_long_lesson(world):
    lessons = [entry(f"L{n}", "Mind it. " * 200, Trigger="a release is tagged") for n in range(100, 110)]
    world.write(".learnings/LEARNINGS.md", "".join(lessons))
    given = world.loaded()
    assert given.count("(watch for: a release is tagged)") == given.count("- [L") == 3
    assert len(given) <= 4000


@pytest.mark.parametrize(
    "body",
    [
        "### 问题\n构建失败\n\n### 处置\n先清理缓存\n\n### 元数据\n- Pattern-Key: a.b.c",
        "构建失败\n先清理缓存",
        "### Summary\n构建失败\n\n### Remedy\n```\n先清理缓存\n```",
    ],
)
def test_an_entry_in_its_own_form_says_its_words(world, body):
    world.write(".learnings/LEARNINGS.md", f"## [LRN-20260101-001] build.cache\n\n**Status**: active\n\n{body}\n")
    given = world.loaded()
    assert "构建失败" in given
    assert "先清理缓存" in given
    assert "Pattern-Key" not in given
