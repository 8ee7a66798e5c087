"""What holds for every kind of draft: a yes first, evidence, one undo, no bytes disturbed, safe targets, masking."""

import pytest

from oncetold.app.cli.main import COMMANDS
from support.world import NPM_GUARD, PNPM, context, entry, told

KEY = PNPM["pattern_key"]
WORDS = "Ask Bluefinch at 203.0.113.9"
SKILL = {"name": "add-package", "description": WORDS, "body": WORDS}
LOOP = {"process": "digest", "claim": WORDS, "cadence": "weekly", "surface": "Slack", "owner": "the lead"}
DRAFTS = {
    "lesson": {**PNPM, "pattern_key": "a.b.c", "summary": WORDS, "action": WORDS, "trigger": WORDS},
    "recur": {"lesson": KEY},
    "promote": {"lesson": KEY, "rule": WORDS, "target": "CLAUDE.md"},
    "guard": {**NPM_GUARD, "lesson": KEY, "instead": WORDS},
    "extract": {"lesson": KEY, **SKILL},
    "revise": {"lesson": KEY, "summary": WORDS, "details": WORDS, "keywords": [WORDS]},
    "archive": {"lesson": KEY, "reason": WORDS},
    "adopt": {"lessons": ["L002"]},
    "share": {"target": "CLAUDE.md"},
    "edit": {"target": "CLAUDE.md", "before": "Be brief.", "after": WORDS, "confidence": "high"},
    "loop": {**LOOP, "load_in": "CLAUDE.md"},
}
ALWAYS_TRIED = ("lesson", "promote", "guard", "edit")
each_kind = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=() if kind in ALWAYS_TRIED else pytest.mark.extended) for kind in DRAFTS]
)


def draft_of(kind):
    return {**DRAFTS[kind], "kind": kind, "quote": f"no, {WORDS}"}


@pytest.fixture
def project(world):
    known = entry("L001", "Use pnpm.", KEY, Recurrence_Count=1, Last_Seen="2026-01-15")
    untidy = f"# Ours  \n\n{known}\t\n{entry('L002', 'Not yet.', status='pending')}"
    world.write(".learnings/LEARNINGS.md", untidy.replace("\n", "\r\n"))
    world.write("CLAUDE.md", "\ufeff# Rules \r\n\r\nBe brief.\r\n")
    world.write(".learnings/private/deny-list.txt", "Bluefinch\n")
    world.start()
    world.commit()
    return world


def changed(world):
    return world.git("status", "--porcelain").stdout


@each_kind
def test_nothing_changes_without_a_yes(project, kind):
    staged = project.propose(draft_of(kind))
    project.hook("PostToolUse", **{**project.ask(staged), "tool_use_id": "never shown"})
    project.answer(staged, "yes please, but shorter")
    assert project.run("review", stdin="a\n").returncode == 2
    project.answer(staged, "Skip")
    assert changed(project) == ""


def test_no_command_takes_a_yes(world):
    assert [command for command in COMMANDS if "--yes" in world.out(command, "--help")] == []


@pytest.mark.parametrize("kind", ["lesson", "recur", "edit", "loop"])
def test_what_rests_on_the_users_words_needs_them(project, kind):
    assert "quote: missing" in project.bad_draft(draft_of(kind), quote=None)


@each_kind
def test_evidence_says_where_it_came_from(project, kind):
    assert 'Evidence (reported by the agent): "no, Ask' in project.question(project.propose(draft_of(kind)))


@each_kind
def test_a_yes_applies_once_and_an_undo_gives_every_byte_back(project, kind):
    answered = project.ask(project.propose(draft_of(kind)))
    assert "Saved" in told(project.hook("PostToolUse", **answered))
    assert "nothing was written" in context(project.hook("PostToolUse", **answered))
    assert "Saved" in told(project.answer(project.json("undo")))
    assert project.git("diff").stdout == ""


def test_a_change_is_undone_once(project):
    project.save(draft_of("recur"))
    first, second = project.json("undo"), project.later().propose({"kind": "undo", "quote": "take that back"})
    project.answer(first)
    assert "undone already" in told(project.answer(second))


def test_a_save_is_refused_while_the_store_is_left_out_of_the_checkout(project):
    project.write("src/app.py", "")
    project.commit()
    staged = project.propose(draft_of("lesson"))
    answered = project.ask(staged)
    (project.project / ".learnings/private/deny-list.txt").unlink()
    project.git("sparse-checkout", "set", "--cone", "src")
    assert "git sparse-checkout add .learnings" in told(project.hook("PostToolUse", **answered))
    assert "git sparse-checkout add .learnings" in project.bad_draft(PNPM)
    assert not (project.project / ".learnings/LEARNINGS.md").exists()


@pytest.mark.parametrize("target", ["../outside.md", ".git/info/notes.md", ".claude/hooks/a.md", "~/.codex/AGENTS.md"])
@pytest.mark.parametrize("kind", ["promote", "share", "edit", "repair"])
def test_a_target_is_inside_the_project_and_no_setting(project, kind, target):
    assert "target: " in project.bad_draft({**DRAFTS.get(kind, {}), "kind": kind, "quote": "so"}, target=target)


@each_kind
def test_masking_comes_before_every_write(project, kind):
    staged = project.propose(draft_of(kind))
    while_waiting = project.everything_written()
    project.answer(staged)
    for written in (while_waiting, project.everything_written()):
        assert "203.0.113.9" not in written
        assert written.count("Bluefinch") == 1  # the deny-list
