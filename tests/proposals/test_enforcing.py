"""Checks for rules that the user has written already."""

import json

import pytest

from support.past import Past
from support.world import decision, told

RULES = "# Shop\n\n- **Never** push to main. It deploys.\n- Install packages with `pnpm`, and\n  never with npm.\n"
NO_PUSH = {
    "kind": "lesson",
    "enforces": "CLAUDE.md",
    "quote": "Never push to main",
    "pattern_key": "git.push.main",
    "instead": "Push a branch.",
    "checks": [{"on": "command", "commands": ["git push"], "branches": ["main"]}],
}
NO_NPM = {
    **NO_PUSH,
    "quote": "with pnpm, and never with npm",
    "pattern_key": "web.packages.manager",
    "checks": [{"on": "command", "commands": ["npm install"]}],
}


def commit_rules(world, text, day):
    world.write("CLAUDE.md", text)
    world.git("add", "-A")
    world.git("commit", "-qm", "rules", f"--date={day}T12:00:00Z")


def many(world, *drafts):
    return json.loads(world.out("propose", "--many", "--json", stdin=json.dumps(drafts)))


@pytest.fixture(autouse=True)
def rules(world):
    commit_rules(world, "# Shop\n\n- Install packages with `pnpm`, and never with npm.\n", "2026-01-10")
    commit_rules(world, RULES, "2026-03-01")


def test_rules_are_ranked_by_hits_since_git_says_they_were_written(world):
    Past(world, at="2026-02-01T09:00:00.000Z").bash("git push").bash("git push").bash("git push").bash("npm install")
    Past(world).bash("git push").bash("npm install")
    ranked = [(p["at"], p["written"], p["fired"], p["sessions"]) for p in many(world, NO_PUSH, NO_NPM)["proposals"]]
    assert ranked == [("CLAUDE.md:4", "2026-01-10", 2, 2), ("CLAUDE.md:3", "2026-03-01", 1, 1)]


def test_a_rule_that_moved_to_another_file_keeps_its_date(world):
    world.write("docs/git rules.md", "# Git\n\n" + "Other words.\n" * 20 + "\nNever push to main.\n")
    commit_rules(world, "# Shop\n\nSee the docs.\n", "2026-05-01")
    moved = {**NO_PUSH, "enforces": "docs/git rules.md"}
    assert many(world, moved)["proposals"][0]["written"] == "2026-03-01"


def test_a_reminder_ranks_below_a_rule_that_was_broken(world):
    Past(world).bash("git push").bash("git push").bash("npm install")
    reminder = {**NO_PUSH, "checks": [{"on": "command", "commands": ["git push"], "then": "remind"}]}
    assert [proposal["fired"] for proposal in many(world, reminder, NO_NPM)["proposals"]] == [1, 2]


def test_a_hit_from_before_the_rule_says_so(world):
    Past(world, at="2026-02-01T09:00:00.000Z").bash("git push")
    assert many(world, NO_PUSH)["proposals"][0]["hits"] == ["2026-02-01, before the rule: git push (on main)"]


def test_a_dialog_holds_four_and_a_bad_draft_costs_no_other(world):
    drafts = [{**NO_PUSH, "pattern_key": f"git.push.n{number}"} for number in range(5)]
    staged = many(world, {**NO_NPM, "quote": "Never use yarn"}, *drafts, drafts[0], 7)
    assert [len(ask["questions"]) for ask in staged["asks"]] == [4, 1]
    assert [problem[:14] for problem in staged["refused"]] == ["draft 1: quote", "draft 7: it ha", "draft 8: each "]


def test_a_narrowed_draft_takes_the_place_of_the_first(world):
    Past(world).bash("npm install -g x").bash("npm install -g y").bash("git push")
    many(world, NO_PUSH, NO_NPM)
    narrowed = {**NO_NPM, "checks": [{"on": "command", "commands": ["npm install", "!npm install -g"]}]}
    assert [proposal["fired"] for proposal in many(world, narrowed)["proposals"]] == [1, 0]


def test_a_saved_rule_is_enforced_and_its_file_unchanged(world):
    staged = world.propose(NO_NPM)
    assert "CLAUDE.md:4, written on 2026-01-10" in world.question(staged)
    world.answer(staged)
    assert decision(world.tool("Bash", command="npm install zod")) == "deny"
    assert world.read("CLAUDE.md") == RULES
    assert world.json("replay")["lessons"][0]["written"] == "2026-01-10"
    assert "already" in world.bad_draft(NO_NPM)


@pytest.mark.parametrize(
    ("text", "is_flagged"),
    [
        (RULES.replace("push to", "push\n  to").replace("It deploys.", "It ships."), False),
        ("\ufeff## Git\r\n\r\n1. Never push to `main`.\r\n", False),
        (RULES.replace("main.", "main, unless I ask."), True),
        (RULES.replace("push to main", "push to master"), True),
        ("<!-- - Never push to main. -->\n", True),
        ("", True),
    ],
)
def test_a_reworded_rule_is_flagged_and_a_rewrapped_one_is_not(world, text, is_flagged):
    world.save(NO_PUSH)
    world.write("CLAUDE.md", text)
    assert ("reworded" in world.json("list")[0]["flags"]) == is_flagged


def test_a_flagged_lesson_can_be_tied_to_the_new_words(world):
    world.save(NO_PUSH)
    world.write("CLAUDE.md", "Do not push to main.\n")
    world.save(NO_PUSH, quote="Do not push to main.")
    assert [lesson["flags"] for lesson in world.json("list")] == [[]]


def test_a_rule_of_the_users_own_file_makes_a_personal_lesson(world):
    world.config.mkdir(exist_ok=True)
    (world.config / "CLAUDE.md").write_text(RULES)
    world.save(NO_PUSH, enforces="~/.claude/CLAUDE.md")
    assert not (world.project / ".learnings" / "LEARNINGS.md").exists()
    assert [lesson["flags"] for lesson in world.json("list")] == [[]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"enforces": "GONE.md"}, "no instruction file"),
        ({"enforces": "../outside.md"}, "no instruction file"),
        ({"enforces": "CLAUDE.local.md"}, "not for git"),
        ({"checks": None}, "checks: missing"),
    ],
)
def test_a_bad_draft_is_told_why(world, change, words):
    world.write("CLAUDE.local.md", RULES)
    world.write("../outside.md", RULES)
    assert words in world.bad_draft(NO_PUSH, **change)


@pytest.mark.parametrize(
    "text",
    [
        '---\nglobs: "*.go"\n---\nNever push to main\n',
        "Git\n===\nNever push to main\n***\nMore.\n",
        "<important>\nNever push to main\n</important>\n",
        "- Never push to main on a Friday.\n- Never push to main\n",
        "Never push to main on a Friday. Never push to main\n",
    ],
)
def test_a_rule_is_its_own_sentence_and_no_more(world, text):
    world.write("CLAUDE.md", text)
    world.save(NO_PUSH)
    assert world.json("list")[0]["summary"] == "Never push to main"
    assert decision(world.tool("Bash", command="git push")) == "deny"


def test_a_longer_sentence_above_a_rule_does_not_switch_it_off(world):
    world.save(NO_PUSH)
    world.write("CLAUDE.md", f"Agents that never push to main are the best.\n\n{RULES}")
    assert decision(world.tool("Bash", command="git push")) == "deny"


def test_its_line_in_a_shared_block_is_not_taken_for_the_rule(world):
    world.save(NO_PUSH)
    world.save({"kind": "share", "target": "AGENTS.md"})
    world.write("CLAUDE.md", "# Shop\n")
    assert "was removed from CLAUDE.md" in told(world.start())
    assert "does not hold these words" in world.bad_draft(NO_PUSH, enforces="AGENTS.md")
