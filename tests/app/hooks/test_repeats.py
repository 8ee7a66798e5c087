"""The line that names a lesson, the note that confirms a repeat, and what follows from it."""

import json

import pytest

from oncetold.core import dates
from support.history import history_rows, history_text
from support.world import NPM_GUARD, PNPM, context, entry

AGAIN = "could you install that with pnpm"
ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}


@pytest.fixture
def lesson(world):
    name = world.learn()
    world.start()
    return name


def repeat(world, lesson, said=AGAIN):
    world.prompt(said)
    return world.out("note", said, "--repeat", lesson)


def repeats(world):
    return world.json("stats")["totals"]["repeats"]


def written(world):
    return int(world.read().split("Recurrence-Count: ")[1].split()[0])


def undo(world, *change):
    world.answer(world.json("undo", *change))


def reword(world, lesson, action="Run `pnpm add NAME`."):
    world.save({"kind": "revise", "lesson": lesson, "action": action})


def flags_everywhere(world, lesson):
    """Fails unless every view agrees."""
    flags = world.json("show", lesson)["flags"]
    assert [row["flags"] for row in world.json("list", "--flagged")] == ([flags] if flags else [])
    assert world.json("stats")["lessons"][0]["flags"] == flags
    loaded = world.loaded()
    assert [flag for flag in ("promote", "guard", "retire") if f"{flag} {lesson}" in loaded] == flags
    return flags


def test_a_lesson_in_the_context_is_named_in_one_line_once_a_session(world, lesson):
    (line,) = context(world.prompt(AGAIN)).splitlines()
    assert lesson in line
    assert "--repeat" in line
    assert world.prompt(AGAIN) == {}
    assert lesson not in context(world.prompt("no, I told you: install with pnpm, not npm"))
    assert "--repeat" in context(world.later().prompt(AGAIN))


@pytest.mark.parametrize("said", ["pnpm", "rename the login page", "why is the lockfile so large on this old laptop"])
def test_a_prompt_that_only_touches_the_subject_adds_nothing(world, lesson, said):
    assert world.prompt(said) == {}


def test_a_word_match_is_not_counted_even_if_the_release_stored_it(world, lesson):
    world.prompt("no, I meant pnpm, not npm")
    identity = history_rows(world)[0]["lessons"][0]
    old = {"at": dates.today(), "event": "repeated", "lessons": [identity], "times": 1, "signal": "s-1"}
    with world.state("counters.jsonl").open("a") as file:
        file.write(json.dumps(old) + "\n")
    assert repeats(world) == 0


def test_a_note_counts_once_for_each_message_and_changes_no_file(world, lesson):
    before = world.read()
    repeat(world, lesson)
    assert "already" in world.out("note", "in other words", "--repeat", lesson)
    assert repeats(world) == 1
    assert "Flag promote" in repeat(world, lesson)
    assert repeats(world) == 2
    assert world.read() == before
    assert world.json("list", "--waiting") == []


def test_a_noted_correction_no_longer_waits_as_a_signal(world, lesson):
    repeat(world, lesson, "no, I meant pnpm, not npm")
    assert world.json("signals") == []


def test_a_note_is_masked(world, lesson):
    world.out("note", "pnpm again, with password=hunter2hunter2", "--repeat", lesson)
    assert "hunter2" not in world.everything_written()


def test_a_note_can_be_taken_back(world, lesson):
    repeat(world, lesson)
    world.out("note", "--retract", lesson)
    assert repeats(world) == 0
    assert "no noted repeat" in world.refused("note", "--retract", lesson)


@pytest.mark.parametrize("name", ["LRN-1", "h-123", ""])
def test_a_note_of_no_lesson_is_refused(world, lesson, name):
    assert "--repeat" in world.refused("note", "again", "--repeat", name)


def test_a_note_counts_when_local_state_cannot_be_written(world, lesson):
    world.prompt(AGAIN)
    lock = world.state("lock")
    lock.unlink()
    lock.mkdir()  # unlike a read-only folder, this stops root too
    world.out("note", AGAIN, "--repeat", lesson)
    lock.rmdir()
    assert ".learnings/private" not in world.git("status", "--porcelain", "-uall").stdout
    assert not world.state("repeats.jsonl").exists()
    reword(world, lesson)
    reword(world, lesson, "Once more.")
    assert written(world) == 2


def test_the_next_yes_writes_the_count_once(world, lesson):
    repeat(world, lesson)
    staged = world.propose({"kind": "promote", "lesson": lesson, "target": "CLAUDE.md", "rule": "Use pnpm."})
    assert "1 repeat noted" in world.question(staged)
    repeat(world, lesson)
    world.answer(staged)
    assert written(world) == 3
    world.save(NPM_GUARD, lesson=lesson)
    assert written(world) == 3
    assert repeats(world) == 2


def test_an_undone_yes_leaves_the_repeat_for_the_next(world, lesson):
    repeat(world, lesson)
    reword(world, lesson)
    undo(world)
    assert written(world) == 1
    assert repeats(world) == 1
    reword(world, lesson)
    assert written(world) == 2


def test_undoing_an_undo_writes_it_no_second_time(world, lesson):
    repeat(world, lesson)
    reword(world, lesson)
    undo(world)
    undo(world, world.json("list", "--history")[-1]["id"])
    reword(world, lesson, "Once more.")
    assert written(world) == 2


def test_only_one_branch_writes_a_repeat(world, lesson):
    world.commit()
    repeat(world, lesson)
    world.git("checkout", "-qb", "side")
    reword(world, lesson)
    world.commit()
    world.git("checkout", "-q", "main")
    world.save({"kind": "revise", "lesson": lesson, "priority": "low"})
    assert written(world) == 1
    world.commit()
    world.git("merge", "-q", "side")
    assert world.json("show", lesson)["recurrence_count"] == 2
    assert repeats(world) == 1


@pytest.mark.parametrize("said", [AGAIN, "no, I meant pnpm, not npm"])
def test_a_recur_draft_does_not_count_a_noted_repeat_twice(world, lesson, said):
    repeat(world, lesson, said)
    world.save({"kind": "recur", "lesson": lesson, "quote": said})
    assert written(world) == 2
    assert repeats(world) == 1


@pytest.mark.parametrize("said", [AGAIN, "no, I meant pnpm, not npm"])
def test_a_note_does_not_count_an_accepted_recurrence_twice(world, lesson, said):
    world.prompt(said)
    world.save({"kind": "recur", "lesson": lesson, "quote": said})
    world.out("note", said, "--repeat", lesson)
    assert repeats(world) == 1


def test_a_recur_draft_of_a_new_occasion_brings_the_noted_ones_along(world, lesson):
    repeat(world, lesson)
    world.prompt("npm again?! I told you: pnpm")
    world.save({"kind": "recur", "lesson": lesson, "quote": "npm again?! I told you: pnpm"})
    assert written(world) == 3


def test_a_wrap_up_offers_one_dialog_for_all_and_only_once(world, lesson):
    other = world.learn(pattern_key="docs.style.spelling", summary="Spell the British way.", keywords=["colour"])
    repeat(world, lesson)
    repeat(world, other, "colour, please")
    assert '"kind": "repeats"' in context(world.prompt("that's all for today, thanks"))
    assert world.prompt("that's all for today, thanks") == {}
    world.save({"kind": "repeats"})
    assert [row["recurrence_count"] for row in world.json("list")] == [2, 2]
    assert "nothing to propose" in world.bad_draft({"kind": "repeats"})


def test_a_wrap_up_keeps_a_personal_lesson_out_of_the_project(world, lesson):
    own = world.learn(pattern_key="me.style.terse", summary="Answer tersely.", scope="personal")
    repeat(world, lesson)
    repeat(world, own, "shorter, please")
    world.save({"kind": "repeats"})
    assert "terse" not in history_text(world)
    assert world.json("show", own)["recurrence_count"] == 2


def test_a_repeat_after_a_playbook_edit_counts(world):
    world.write("playbook.md", "# Invoices\nBe polite.\n")
    edit = {"kind": "edit", "target": "playbook.md", "before": "Be polite.", "quote": "always put the due date in bold"}
    world.save(edit, confidence="high", after="Be polite.\nPut the invoice's due date in bold.")
    (change,) = [row["id"] for row in world.json("list", "--edits")]
    assert change in context(world.later().prompt("please make the due date bold"))
    assert "has not held" in world.out("note", "please make the due date bold", "--repeat", change)
    assert [row["repeats"] for row in world.json("stats")["edits"]] == [1]
    undo(world, change)
    assert world.later().prompt("please make the due date bold") == {}


def test_every_view_has_the_same_flags(world, lesson):
    assert flags_everywhere(world, lesson) == []
    repeat(world, lesson)
    repeat(world, lesson)
    assert flags_everywhere(world, lesson) == ["promote", "guard"]
    world.save(NPM_GUARD, lesson=lesson)
    call = {"tool_name": "Bash", "tool_input": {"command": "npm i x"}}
    for event in ["PreToolUse", *["PreToolUse", "PostToolUse"] * 3]:
        world.hook(event, **call)
    assert flags_everywhere(world, lesson) == ["promote", "retire"]


def test_one_repeat_of_a_rule_flags_it_for_a_guard(world, lesson):
    world.save({"kind": "promote", "lesson": lesson, "target": "CLAUDE.md", "rule": "Use pnpm."})
    assert "Flag guard" in repeat(world, lesson)


def test_a_delivery_ends_the_flag_of_a_silent_lesson(world):
    world.start()
    counters = world.state("counters.jsonl")
    counters.write_text(counters.read_text().replace(dates.today(), dates.today(100)))
    world.write(".learnings/LEARNINGS.md", entry("L001", "Quiet.", logged=dates.today(200)))
    assert "retire L001" in world.loaded()
    assert flags_everywhere(world, "L001") == []


def test_prompts_do_not_rebuild_the_index(world, lesson):
    repeat(world, lesson)
    world.prompt("go on")
    (index,) = world.state("indexes").glob("*-recall.json")
    built = index.stat().st_mtime_ns
    for said in (AGAIN, "no, I meant pnpm", "go on"):
        world.later().prompt(said)
    assert index.stat().st_mtime_ns == built


def test_an_unreadable_deny_list_costs_only_the_stored_text(world):
    (world.config / "oncetold").mkdir(parents=True)
    world.write(".learnings/private/deny-list.txt", "Глобекс и партнёры\n".encode("cp1251"))
    reply = world.prompt("no, I meant pnpm")
    assert "may be a correction" in context(reply)
    assert "I meant" not in world.everything_written()


def test_the_end_of_a_turn_waits_until_planning_ends(world):
    world.hook("UserPromptSubmit", ATTENDED, prompt=f"From now on, always {PNPM['summary']}")
    assert world.hook("Stop", ATTENDED, permission_mode="plan") == {}
    assert "worth a lesson" in context(world.hook("Stop", ATTENDED, permission_mode="default"))


def test_a_check_is_flagged_when_its_line_is_removed(world):
    rule = "Never push to main."
    world.write("CLAUDE.md", f"- {rule}\n")
    world.write(".learnings/LEARNINGS.md", entry("L001", rule, Enforces="CLAUDE.md", Rule_Text=rule))
    assert world.json("list")[0]["flags"] == []
    world.write("CLAUDE.md", "- Be brief.\n")
    assert world.json("list")[0]["flags"] == ["reworded"]


def test_citing_a_digest_does_not_count_a_noted_repeat_twice(world, lesson):
    repeat(world, lesson)
    lines = [
        {"type": "user", "sessionId": world.session, "timestamp": dates.stamp(), "uuid": f"u{number}"}
        | {"message": {"role": "user", "content": text}}
        for number, text in enumerate(["add zod to the page", AGAIN])
    ]
    answer = {"type": "assistant", "sessionId": world.session, "message": {"role": "assistant", "content": "Done."}}
    transcript = world.write("session.jsonl", "".join(json.dumps(line) + "\n" for line in [lines[0], answer, lines[1]]))
    (cited,) = world.json("scan", "--digest", transcript)["prompts"]
    world.save({"kind": "recur", "lesson": lesson, "refs": [cited["ref"]]})
    assert written(world) == 2
    assert repeats(world) == 1
