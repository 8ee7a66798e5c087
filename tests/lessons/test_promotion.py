"""Where a rule goes, what the dialog says of it, and how it comes out again."""

import json
import textwrap

import pytest

from support.history import history_text
from support.world import PNPM, entry

PROMOTE = {"kind": "promote", "lesson": PNPM["pattern_key"], "rule": "Use pnpm.", "target": "CLAUDE.md"}


@pytest.fixture
def lesson(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", PNPM["summary"], PNPM["pattern_key"]))


pytestmark = pytest.mark.usefixtures("lesson")


def test_a_wrapped_rule_is_archived_whole(world):
    original = "# Notes\n\n## Conventions\n\n- Be brief.\n"
    world.write("CLAUDE.md", original)
    world.save(PROMOTE, rule="Add packages with pnpm and with nothing else, whatever the README of a package says.")
    rule = world.read("CLAUDE.md").splitlines()[-1]
    world.write("CLAUDE.md", original + textwrap.fill(rule, 30, subsequent_indent="  ") + "\n")
    world.save(PNPM, summary="Use bun.", supersedes="L001")
    assert world.read("CLAUDE.md") == original
    world.answer(world.json("undo"))
    assert world.read("CLAUDE.md").split() == (original + rule).split()


def test_the_lines_that_bear_on_a_rule_are_shown_and_listed(world):
    world.write(".learnings/LEARNINGS.md", entry("L001", "Commit subjects are plain sentences.", "git.commit.subject"))
    world.write("CLAUDE.md", "# Notes\n\n- Use tabs in the code.\n- Start every commit\n  with feat:\n- No emoji.\n")
    staged = world.propose(PROMOTE, lesson="L001", rule="No feat: prefix")
    assert 'CLAUDE.md:4 already says: "- Start every commit with feat:"' in world.question(staged)
    assert staged["related_lines"] == [{"file": "CLAUDE.md", "line": 4, "text": "- Start every commit\n  with feat:"}]
    world.answer(staged)
    mend = {"before": staged["related_lines"][0]["text"], "after": "- Write plain subjects.", "confidence": "high"}
    world.answer(world.propose({"kind": "edit", "target": "CLAUDE.md", "quote": "no feat: prefix", **mend}))
    assert "Start every" not in world.read("CLAUDE.md")


def test_a_line_of_a_file_that_loads_beside_the_target_is_shown_with_its_secret_masked(world):
    world.write("CLAUDE.local.md", "Install with npm, with NPM_TOKEN=a8Fk29xQz71LmPw3Rt6Y set.\n")
    staged = world.propose(PROMOTE, target=None)
    assert "CLAUDE.local.md:1 already says" in world.question(staged)
    assert "a8Fk29xQz71LmPw3Rt6Y" not in json.dumps(staged)
    world.answer(staged)
    assert "Install with npm" not in history_text(world)


def test_a_generated_file_gets_a_warning(world):
    world.write("CLAUDE.md", "Generated. DO NOT EDIT\n\n# Notes\n")
    assert "may be written over" in world.question(world.propose(PROMOTE))


def test_a_link_checked_out_as_text_is_refused(world):
    world.write(".claude/CLAUDE.md", "../AGENTS.md")
    assert "name AGENTS.md" in world.bad_draft(PROMOTE, target=".claude/CLAUDE.md")


@pytest.mark.parametrize("target", ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"])
def test_a_new_file_that_switches_agents_md_off_gets_a_warning(world, target):
    world.write("AGENTS.md", "Be brief.\n")
    assert "no longer loads AGENTS.md" in world.question(world.propose(PROMOTE, target=target))


def test_an_import_in_a_fence_does_not_silence_the_warning(world):
    world.write("CLAUDE.md", "```\n@docs/rules.md\n```\n")
    assert "will keep loading" in world.question(world.propose(PROMOTE, target="docs/rules.md"))


def test_a_rule_in_a_skill_takes_no_arguments(world):
    world.write(".claude/skills/web/SKILL.md", "---\nname: web\n---\n# Web\n")
    world.save(PROMOTE, target=None, rule="Quote $1 and leave @.env alone.")
    assert r"- Quote \$1 and leave `@.env` alone." in world.read(".claude/skills/web/SKILL.md")


@pytest.mark.parametrize("variable", ["CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID"])
def test_another_client_gets_its_rule_in_a_file_that_it_loads(world, variable):
    shown = world.run("propose", stdin=json.dumps({**PROMOTE, "target": None}), **{variable: "1"}).stdout
    assert "In AGENTS.md" in shown
    assert "will keep loading" not in shown


def test_codex_is_warned_off_claude_md(world):
    shown = world.run("propose", stdin=json.dumps(PROMOTE), CODEX_THREAD_ID="1").stdout
    assert "does not load that file" in shown


@pytest.mark.parametrize("source", ["rulesync.jsonc", ".rulesync/rules/a.md", ".ruler/AGENTS.md", "CLAUDE.md.j2"])
def test_a_file_beside_its_generator_gets_a_warning(world, source):
    world.write("CLAUDE.md", "# Notes\n")
    world.write(source, "")
    assert "may be written over" in world.question(world.propose(PROMOTE))
    assert "may be written over" in world.question(world.propose({"kind": "share", "target": "CLAUDE.md"}))


def test_the_generators_own_source_gets_no_such_warning(world):
    world.write(".rulesync/rules/a.md", "# Notes\n")
    assert "written over" not in world.question(world.propose(PROMOTE, target=".rulesync/rules/a.md"))


def test_a_file_that_git_calls_generated_gets_a_warning(world):
    world.write(".gitattributes", "CLAUDE.md linguist-generated\n")
    assert "may be written over" in world.question(world.propose(PROMOTE))


def test_a_line_of_cursors_rules_is_shown(world):
    world.write(".cursor/rules/web.mdc", "---\nalwaysApply: true\n---\n- Install packages with npm.\n")
    assert ".cursor/rules/web.mdc:4 already says" in world.question(world.propose(PROMOTE))
