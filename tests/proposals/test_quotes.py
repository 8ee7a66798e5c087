"""The dialog says when the user's words will be committed, and a change can be saved without them."""

import json

import pytest

from support.history import history_text
from support.recorded import Recorded
from support.terminal import at_a_terminal
from support.world import PNPM, told

RUDE = "ffs stop using lodash, their code is garbage"
WITHOUT = "Save without the quote"
EDIT = {"kind": "edit", "target": "notes.md", "before": "Use lodash.", "after": "Use none.", "confidence": "high"}


def labels(world, staged):
    return [option["label"] for option in world.ask(staged)["tool_input"]["questions"][0]["options"]]


def shared(world):
    world.commit()
    return world.git("log", "-p").stdout


def test_the_dialog_says_so_and_offers_a_third_answer(world):
    staged = world.propose(PNPM, quote=RUDE)
    assert f'"{RUDE}" (this quote will be committed)' in world.question(staged)
    assert labels(world, staged) == ["Skip", "Save", WITHOUT]


def test_a_plain_save_keeps_the_quote(world):
    world.save(PNPM, quote=RUDE)
    assert RUDE in world.read()
    assert RUDE in history_text(world)


@pytest.mark.parametrize("details", [None, "It is slow.", f'They wrote "{RUDE}" twice.', f"In short: {RUDE.upper()}!"])
def test_a_lesson_is_saved_without_it_and_can_be_undone(world, details):
    world.prompt(RUDE)
    assert "Saved" in told(world.answer(world.propose(PNPM, quote=RUDE, details=details), WITHOUT))
    assert "garbage" not in shared(world).lower()
    assert PNPM["summary"] in world.loaded()
    assert world.json("signals") == []
    world.answer(world.json("undo"))
    assert world.json("list") == []


@pytest.mark.parametrize("kind", ["supersede", "recur", "edit"])
def test_other_changes_are_saved_without_it(world, kind):
    world.write("notes.md", "Use lodash.\n")
    lesson = world.learn()
    drafts = {"supersede": {**PNPM, "supersedes": lesson}, "recur": {"kind": "recur", "lesson": lesson}, "edit": EDIT}
    staged = world.propose(drafts[kind], quote=f"# {RUDE} **Status**: <!-- x")
    assert "Saved" in told(world.answer(staged, labels(world, staged)[-1]))
    assert "garbage" not in shared(world)


@pytest.mark.parametrize("fields", [{"scope": "personal"}, {}])
def test_nothing_is_said_where_nothing_is_committed(world, fields):
    if not fields:
        world.write(".gitignore", ".learnings/\n")
    staged = world.propose(PNPM, **fields)
    assert "committed" not in world.question(staged)
    assert labels(world, staged) == ["Skip", "Save"]


def test_words_that_are_the_lesson_itself_cannot_be_left_out(world):
    staged = world.propose(PNPM, quote=PNPM["summary"])
    assert labels(world, staged) == ["Skip", "Save"]
    world.answer(staged, WITHOUT)
    assert world.json("list") == []


def test_review_has_the_same_answer(world):
    world.propose(PNPM, quote=RUDE)
    shown = at_a_terminal(world, "review", typing="w\n")
    assert "(this quote will be committed)" in shown
    assert len(world.json("list")) == 1
    assert "garbage" not in shared(world)


def test_copilot_has_the_same_answer(world):
    copilot = Recorded(world, "copilot")
    draft = json.dumps({**PNPM, "quote": RUDE})
    printed = world.run("propose", "--json", stdin=draft, COPILOT_AGENT_SESSION_ID=world.session).stdout
    reply = copilot.hook("PreToolUse.AskUserQuestion", tool_input=json.loads(printed)["ask"])
    shown = reply["hookSpecificOutput"]["updatedInput"]
    assert shown["requestedSchema"]["properties"]["answer"]["enum"] == ["Skip", "Save", WITHOUT]
    result = {"text_result_for_llm": f"User responded: {WITHOUT}"}
    copilot.hook("PostToolUse.AskUserQuestion", tool_input=shown, tool_result=result)
    assert len(world.json("list")) == 1
    assert "garbage" not in shared(world)


def test_codex_has_the_same_answer(world):
    codex = Recorded(world, "codex")
    draft = json.dumps({**PNPM, "quote": RUDE})
    staged = json.loads(world.run("propose", "--json", stdin=draft, CODEX_SESSION_ID=world.session).stdout)
    call = {"tool_name": staged["ask_with"], "tool_input": staged["ask"]}
    given = codex.hook("PreToolUse.mcp", **call)["hookSpecificOutput"]["updatedInput"]
    assert given["answers"] == ["Skip", "Save", WITHOUT]
    result = {"content": [], "_meta": {"oncetold": {"shown": given["text"], "answer": WITHOUT}}}
    assert "Saved" in told(codex.hook("PostToolUse.mcp", **call, tool_response=result))
    assert "garbage" not in shared(world)


def test_leaving_out_a_short_quote_spares_the_words_that_hold_its_letters(world):
    world.answer(world.propose(PNPM, quote="no", details="It is not known."), WITHOUT)
    assert "### Details\nIt is not known.\n" in world.read()


def test_a_quote_that_was_cut_short_is_left_out_of_the_details_too(world):
    rant = f"{RUDE}, " * 9
    world.answer(world.propose(PNPM, quote=f"{'really ' * 30}{rant}", details=f"{'really ' * 30}{rant}"), WITHOUT)
    assert "really" not in shared(world)


def test_the_id_that_was_shown_is_saved_without_the_quote_too(world):
    staged = world.propose(PNPM, supersedes=world.learn(), quote=RUDE)
    question = world.question(staged)
    world.answer(staged, WITHOUT)
    assert f"superseded by {world.json('list')[-1]['id']}" in question
