"""After one dialog a text is in nothing that oncetold wrote, apart from the private deny-list."""

import json

import pytest

from oncetold.core import dates
from oncetold.core.project import Project
from oncetold.proposals.decision import decide
from oncetold.proposals.erasing import Erase
from oncetold.proposals.queue import Queue
from support.history import history_rows
from support.world import NPM_GUARD, PNPM, context, decision, entry, told

NAME = "Zoë Quillfeather"
LEAVE = {
    "kind": "lesson",
    "summary": f"Do not assign reviews to {NAME}, who is ill.",
    "action": f"Ask the rota, not {NAME.upper()}.",
    "pattern_key": "team.quillfeather.reviews",
    "quote": f"no, {NAME.lower()} is off sick",
}
EDIT = {"kind": "edit", "target": "notes.md", "confidence": "high", "quote": "no, name the backup"}


def erase(world, text=NAME, **fields):
    return world.save({"kind": "erase", "text": text, **fields})


def holders(world, word="quillfeather"):
    paths = [path for path in world.home.rglob("*") if path.is_file() and ".git" not in path.parts]
    return {path.name for path in paths if word.encode() in (path.read_bytes() + str(path).encode()).lower()}


@pytest.fixture
def spread(world):
    """The name is in a lesson, its rule, the shared block, an edit, signals, a proposal and a report."""
    world.write("notes.md", "Ask the team.\n")
    world.write("AGENTS.md", "# Agents\n")
    world.start()
    world.prompt(LEAVE["quote"])
    world.lesson = world.learn(**{**LEAVE, "pattern_key": "team.reviews.rota"})
    world.save({"kind": "promote", "lesson": world.lesson, "rule": f"Leave {NAME} alone.", "target": "CLAUDE.md"})
    world.save({"kind": "share", "target": "AGENTS.md"})
    world.save(EDIT, before="Ask the team.", after=f"Ask the team, but not {NAME}.")
    world.out("note", f"I said not {NAME}", "--repeat", world.lesson)
    world.prompt(f"no, never page {NAME} at night")
    world.waiting = world.propose(PNPM, details=f"{NAME} said so. " + "Long. " * 400)
    world.question(world.waiting)
    world.out("report")
    world.commit()
    return world


def test_only_the_deny_list_holds_the_text_afterwards(spread):
    erase(spread, quote=f"please erase {NAME}")
    assert holders(spread) == {"deny-list.txt"}


def test_all_else_goes_on_working(spread):
    erase(spread)
    assert spread.run("doctor", "--check").returncode == 0
    assert "Do not assign reviews to (erased), who is ill." in spread.read("AGENTS.md")
    assert spread.read("AGENTS.md").count("[team.reviews.rota]") == 1
    assert "arrived" not in told(spread.later().start())
    assert "Saved" in told(spread.answer(spread.waiting))


def test_earlier_changes_can_still_be_undone(spread):
    ids = [row["id"] for row in history_rows(spread)]
    erase(spread)
    assert "cannot be undone" in spread.refused("undo")
    for change in reversed(ids):
        assert "Saved" in told(spread.answer(spread.json("undo", change)))
    assert spread.read("notes.md") == "Ask the team.\n"
    assert spread.json("list") == []
    assert holders(spread) == {"deny-list.txt"}


def test_the_dialog_and_the_answer_say_what_git_still_holds(spread):
    commit = spread.git("rev-parse", "--short", "HEAD").stdout.strip()
    staged = spread.propose({"kind": "erase", "text": NAME})
    assert f"git's history still holds it, in 1 commit ({commit})" in spread.question(staged)
    assert commit in told(spread.answer(staged))


def test_what_was_never_committed_is_said_not_to_be_in_git(world):
    world.commit()
    world.learn(**LEAVE)
    assert "has no lesson or document with it" in world.question(world.propose({"kind": "erase", "text": NAME}))


def test_what_is_staged_for_the_next_commit_is_said_to_be(world):
    world.learn(**LEAVE)
    world.git("add", "-A")
    assert "it is staged for the next commit" in told(erase(world))


def test_words_that_were_revised_out_leave_the_history(world):
    lesson = world.learn(**LEAVE)
    world.save({"kind": "revise", "lesson": lesson, "summary": "Follow the rota.", "action": "Ask.", "details": "-"})
    world.write(".learnings/private/deny-list.txt", "Quillfeather")
    erase(world, "Quillfeather")
    assert holders(world) == {"deny-list.txt"}
    assert world.read(".learnings/private/deny-list.txt") == "Quillfeather"


def test_a_name_in_a_key_goes_and_the_lesson_keeps_its_history_and_its_place_in_the_block(world):
    world.learn(**LEAVE)
    world.save({"kind": "share", "target": "AGENTS.md"})
    erase(world, "Quillfeather")
    assert holders(world) == {"deny-list.txt"}
    assert world.run("doctor", "--check").returncode == 0
    assert len(world.json("show", "team.erased.reviews")["history"]) == 1


def test_the_users_own_lines_stay_and_are_named(world):
    world.write("CLAUDE.md", f"# Team\r\n\r\n{NAME} owns billing.\r\n")
    lesson = world.learn(**{**LEAVE, "pattern_key": "a.b.c"})
    world.save({"kind": "promote", "lesson": lesson, "rule": f"Leave {NAME} alone.", "target": "CLAUDE.md"})
    before = world.read("CLAUDE.md")
    staged = world.propose({"kind": "erase", "text": NAME})
    assert "did not write it there: CLAUDE.md" in world.question(staged)
    world.answer(staged)
    assert world.read("CLAUDE.md") == before.replace(f"Leave {NAME}", "Leave (erased)")


def test_what_is_saved_between_the_draft_and_the_yes_goes_too(world):
    staged = world.propose({"kind": "erase", "text": "Quillfeather"})
    world.learn(**LEAVE)
    world.answer(staged)
    assert holders(world) == {"deny-list.txt"}


def test_a_personal_lesson_is_erased_from_every_projects_state(world):
    world.learn(**LEAVE, scope="personal")
    other = world.at(world.home / "other", "session-2")
    other.start()
    erase(world, "Quillfeather")
    assert holders(world) == {"deny-list.txt"}
    other.prompt("no, I meant Quillfeather")
    assert holders(world) == {"deny-list.txt"}


def test_a_loop_that_is_named_after_the_text_is_renamed(world):
    world.write("standup.md", "Post the status.\n")
    loop = {"kind": "loop", "process": "quillfeather-status", "claim": "Quillfeather is on track", "quote": "loop it"}
    world.save(loop, cadence="weekly", surface="Slack", owner="the lead", load_in="standup.md")
    world.out("verdict", "quillfeather-status", "--verdict", "off", "--correction", "Quillfeather is away")
    erase(world, "Quillfeather")
    assert holders(world) == {"deny-list.txt"}
    assert "(erased) is away" in world.out("show", "erased-status")


@pytest.mark.parametrize(
    "spelling",
    [
        json.dumps({"note": json.dumps({"inner": f"line\n{NAME}"})}),
        json.dumps({"note": NAME.upper()}, ensure_ascii=False),
        '{"note": "Zo\\u00EB\\u0020Quillfeather"}',
        '\0\0{"torn": "Zo\\u00eb Quillfeather',
        json.dumps({"summary": "Ask Zoë Quillfe…"}),
    ],
)
def test_every_json_spelling_goes(world, spelling):
    world.write(".learnings/history.jsonl", f'{{"kept":  "\\u003c"}}\n{spelling}\n')
    erase(world)
    assert holders(world, "quillfe") == {"deny-list.txt"}
    assert world.read(".learnings/history.jsonl").startswith('{"kept":  "\\u003c"}\n')


def test_a_part_of_the_text_beside_an_edit_goes_and_the_edit_can_be_undone(world):
    notes = f"{NAME} said to do so: at once, and then tell {NAME}.\n"
    world.write("notes.md", notes)
    world.save(EDIT, before="at once", after="")
    (row,) = history_rows(world)
    assert "feather" in row["changes"][0]["lead"]
    erase(world)
    assert holders(world, "feather") | holders(world, "quil") == {"deny-list.txt", "notes.md"}
    world.answer(world.json("undo", row["id"]))
    assert world.read("notes.md") == notes


def test_a_sentence_is_one_entry_of_the_deny_list(world):
    world.learn(quote="no, Ann: see #4")
    erase(world, "no, Ann: see #4")
    world.learn(pattern_key="a.b.c", summary="Say no when planning.", quote="no, Ann: see #4, I said")
    assert "Say no when planning." in world.read()
    assert "Ann" not in world.read()


def test_a_name_that_is_also_a_field_of_the_logs_leaves_them_whole(world):
    lesson = world.learn(summary="Ask Mark about Count Olaf.")
    world.out("note", "again", "--repeat", lesson)
    world.save({"kind": "repeats"})
    erase(world, "Mark")
    assert "counted" in world.question(world.json("undo", history_rows(world)[-1]["id"]))
    assert world.json("list")[0]["recurrence_count"] == 2


@pytest.mark.parametrize(
    "text", ["active", "Summary", "Pattern-Key", "LRN", "x", "learnings", "erased", dates.today()[:4]]
)
def test_a_word_that_the_files_are_read_by_is_refused(world, text):
    world.learn()
    assert "give" in world.bad_draft({"kind": "erase", "text": text})


def test_a_check_that_names_the_text_is_said_to_change_and_stops_nothing_else(world):
    world.save(NPM_GUARD, lesson=world.learn(), commands=["zorp"], blocks=["zorp x"])
    staged = world.propose({"kind": "erase", "text": "zorp"})
    assert "will no longer match it" in world.question(staged)
    world.answer(staged)
    assert decision(world.tool("Bash", command="sed x")) is None


def test_skipping_changes_nothing(world):
    world.learn(**LEAVE)
    world.commit()
    assert "declined" in context(world.answer(world.propose({"kind": "erase", "text": NAME}), "Skip"))
    assert world.git("status", "--porcelain", "--ignored").stdout == ""


@pytest.mark.extended
def test_from_a_worktree_the_main_checkouts_store_is_erased_too_and_keeps_the_list(world):
    world.learn(**LEAVE)
    world.commit()
    world.git("worktree", "add", "-q", world.home / "tree")
    tree = world.at(world.home / "tree")
    tree.learn(**{**LEAVE, "pattern_key": "a.b.c"})
    tree.real_processes = True  # the hook has no libraries
    erase(tree, "Quillfeather")
    assert holders(world) == {"deny-list.txt"}
    assert world.read(".learnings/private/deny-list.txt") == "Quillfeather\n"


@pytest.mark.extended
def test_an_erasure_that_was_cut_off_is_finished_by_the_next_command(spread, monkeypatch):
    def killed(self, project):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Erase, "carry_out", killed)
        staged = spread.propose({"kind": "erase", "text": NAME})
        project = Project(str(spread.project))
        with pytest.raises(SystemExit):
            decide(project, Queue(project).get(staged["id"]), "Erase")
    spread.out("list")
    assert holders(spread) == {"deny-list.txt"}


def test_the_shared_block_is_in_step_afterwards_where_it_spells_a_name_in_its_own_way(world):
    world.learn(summary="Never page @quillfeather.")
    world.save({"kind": "share", "target": "AGENTS.md"})
    erase(world, "Quillfeather")
    assert holders(world) == {"deny-list.txt"}
    assert world.run("doctor", "--check").returncode == 0


def test_a_line_of_the_shared_block_that_was_edited_by_hand_loses_the_text_too(world):
    world.learn()
    world.save({"kind": "share", "target": "AGENTS.md"})
    world.write("AGENTS.md", world.read("AGENTS.md").replace("never npm", f"says {NAME}"))
    erase(world)
    assert "says (erased)" in world.read("AGENTS.md")


@pytest.mark.parametrize(
    ("written", "left"),
    [
        (f"**{NAME}** is", "**(erased)** is"),
        ("*Zoë* Quillfeather is", "(erased) is"),
        ("> Zoë\n> Quillfeather", "> (erased)"),
    ],
)
def test_markdown_inside_the_text_does_not_hide_it(world, written, left):
    world.write(".learnings/LEARNINGS.md", entry("L001", f"Mind the rota.\n\n{written}"))
    erase(world)
    assert left in world.read()


@pytest.mark.parametrize("scope", ["project", "personal"])
def test_a_skill_that_is_named_after_the_text_is_renamed(world, scope):
    lesson = world.learn(scope=scope)
    world.save({"kind": "extract", "lesson": lesson, "name": "ask-quillfeather", "description": "Who", "body": "Ask."})
    erase(world, "Quillfeather")
    assert [path.name for path in world.home.rglob("ask-*")] == ["ask-erased"]
    assert holders(world) == {"deny-list.txt"}
    assert world.run("doctor", "--check").returncode == 0


def test_a_longer_word_that_stays_is_named(world):
    world.learn(summary="Page Quillfeathers Team, not Quillfeather.")
    asked = world.question(world.propose({"kind": "erase", "text": "Quillfeather"}))
    assert "need erasing separately: Quillfeathers." in asked


def test_a_long_dialog_still_shows_what_goes(spread):
    assert "{+(erased)+}" in spread.question(spread.propose({"kind": "erase", "text": NAME}))
