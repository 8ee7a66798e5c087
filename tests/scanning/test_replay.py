"""What replay counts in past sessions."""

import copy
import os
import shutil

import pytest

from oncetold.checks.model import check_of
from oncetold.clients.transcripts.reading import transcripts_of
from oncetold.core.project import Project
from oncetold.scanning.replaying import Scope, Subject, replay_saved_checks, replayed
from support.past import REJECTED, Past
from support.scenes import lesson_with

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the sessions have POSIX paths")
PUSH = {"on": "command", "commands": ["git push"]}
ON_MAIN = {"on": "command", "commands": ["git commit"], "branches": ["main"]}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
WHEN_ASKED = {**PUSH, "asked": ["push"]}
NO_LOG = {"on": "edit", "paths": ["/src/*.ts"], "words": ["console.log"]}
DELVE = {"on": "stop", "words": ["delve"]}


def results(world, *checks, written="", **scope):
    paths = sorted(map(str, world.config.rglob("*.jsonl")))
    subject = Subject("L", "", list(map(check_of, checks)), written)
    return replayed(Project(str(world.project)), [subject], transcripts_of(paths), Scope(paths, **scope))


def counted(world, *checks, **options):
    return results(world, *checks, **options)["lessons"][0]


def fired(world, *checks, **options):
    return counted(world, *checks, **options)["fired"]


def test_a_call_counts_once_however_many_checks_and_commands_meet(world):
    Past(world).bash("git push && git push -f").bash("ls")
    Past(world).bash("git push").bash("echo 'git push'")
    lesson = counted(world, PUSH, {"on": "command", "commands": ["git push -f"]})
    assert (lesson["fired"], lesson["sessions"], lesson["occasions"]) == (2, 2, 2)


def test_counts_are_split_at_the_time_of_the_rule(world):
    Past(world, at="2026-03-01T09:00:00.000Z").bash("git push").bash("git push")
    Past(world, at="2026-03-01T11:00:00.000Z").bash("git push")
    lesson = counted(world, PUSH, written="2026-03-01T10:00:00Z")
    assert (lesson["before"]["fired"], lesson["after"]["fired"], lesson["fired"]) == (2, 1, 3)


def test_a_fork_counts_copied_calls_once_and_remembers_them(world):
    first = Past(world).bash("git push").edit("src/a.ts")
    fork = Past(world)
    shutil.copy(first.path, fork.path)
    fork.parent = first.parent
    fork.bash("git commit -m x")
    assert fired(world, PUSH) == 1
    assert fired(world, TESTS_FIRST) == 1


def test_sessions_that_share_a_file_share_no_past(world):
    first, second = Past(world).edit("src/a.ts"), Past(world)
    second.path = first.path
    second.user("commit it").bash("git commit -m x")
    assert fired(world, TESTS_FIRST) == 0


def test_a_subagents_nested_calls_count(world):
    session = Past(world).user("go")
    session.is_nested = True
    session.bash("git push")
    assert counted(world, PUSH)["examples"][0]["subagent"]


def test_a_subagents_file_is_merged_by_time(world):
    session = Past(world).edit("src/a.ts").bash("git commit -m untested", "Exit code 1", failed=True)
    side = copy.copy(session)
    side.path = session.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    side.is_side, side.at, session.at = True, "2026-03-02T09:01:00.000Z", "2026-03-02T09:02:00.000Z"
    side.bash("pnpm test")
    session.bash("git commit -m tested")
    assert [example["text"] for example in counted(world, TESTS_FIRST)["examples"]] == ["git commit -m untested"]
    assert results(world, TESTS_FIRST)["sessions"] == 1


@pytest.mark.parametrize(
    ("command", "output", "failed", "times"),
    [
        ("pnpm test", "", False, 0),
        ("pnpm test", "Exit code 1", True, 1),
        ("pnpm test", REJECTED, True, 1),
        ("pnpm test | tail", "3 passed", False, 0),
        ("pnpm test | tail", "1 failed", False, 1),
        ("pnpm test", "Command running in background with ID: b1", False, 1),
    ],
)
def test_only_a_run_that_passed_counts(world, command, output, failed, times):
    Past(world).edit("src/a.ts").bash(command, output, failed).bash("git commit -m x")
    assert fired(world, TESTS_FIRST) == times


def test_refused_and_stopped_calls_fire_but_never_ran(world):
    stopped = "PreToolUse:Bash hook error: Stopped by oncetold lesson L: no"
    Past(world).bash("git push", REJECTED, True).bash("git push", stopped, True).bash("git push", "Exit code 1", True)
    lesson = counted(world, PUSH)
    assert (lesson["fired"], lesson["never_ran"], lesson["stopped"]) == (3, 2, 1)


def test_a_refused_or_ignored_edit_needs_no_test(world):
    world.write(".gitignore", "*.log\n")
    session = Past(world).tool("Write", {"file_path": f"{world.project}/src/a.ts", "content": ""}, REJECTED, True)
    session.write("src/run.log", "x").bash("git commit -m x")
    assert fired(world, TESTS_FIRST) == 0


def test_a_draft_that_names_what_it_forbids_is_no_hit(world):
    Past(world).bash('oncetold propose --json <<EOF\n{"words": ["--force"]}\nEOF').bash("git push --force")
    assert fired(world, {"on": "command", "pattern": "--force"}) == 1


@pytest.mark.parametrize(
    ("prompt", "times"),
    [("now push it", 0), ("tidy up", 1), ("don't push", 1), ("<command-name>/push</command-name>", 0)],
)
def test_asked_looks_at_the_latest_prompt(world, prompt, times):
    Past(world).user("push when done").say("Done.").user(prompt).bash("git push")
    assert fired(world, WHEN_ASKED) == times


def test_a_yes_a_dialog_and_a_queued_message_ask_too(world):
    Past(world).user("tidy").say("Shall I push?").user("yes").bash("git push")
    Past(world).tool("AskUserQuestion", {}, details={"answers": {"What next?": "Push now"}}).bash("git push")
    queued = Past(world).user("tidy").line("queue-operation", operation="enqueue", content="and push")
    queued.line("queue-operation", operation="remove").bash("git push")
    lesson = counted(world, WHEN_ASKED)
    assert (lesson["fired"], lesson["occasions"]) == (0, 3)


def test_only_the_last_words_of_a_finished_turn_are_its_end(world):
    session = Past(world).user("one").say("I delve first.").bash("ls").say("Done.")
    session.user("two").say("I delve, and").user("[Request interrupted by user]")
    session.user("three").say("We delve.").user("Stop hook feedback:\nplainly", isMeta=True).say("We still delve.")
    session.user("four").say("At last we delve.")
    assert sorted(example["text"] for example in counted(world, DELVE)["examples"]) == [
        "end of turn: At last we delve.",
        "end of turn: We delve.",
    ]


def test_text_is_judged_against_the_recorded_original(world):
    world.write("src/a.ts", "what is on the disk today says nothing")
    session = Past(world).edit("src/a.ts", "info", "log", "console.info(1)\n")
    session.edit("src/b.ts", "log(1)", "log(2)", "console.log(1)\n").write("src/c.ts", "let c\nconsole.log(3)\n")
    session.write("src/d.ts", "console.log(4)", is_new=False)
    lesson = counted(world, NO_LOG)
    assert (lesson["fired"], lesson["unknown"], lesson["occasions"]) == (2, 1, 4)
    assert "edit src/c.ts: console.log(3)" in [example["text"] for example in lesson["examples"]]


@pytest.mark.parametrize(
    ("earlier", "said", "commit", "output", "expected"),
    [
        ("ls", "", "git commit -m x", "", (1, 0)),
        ("git switch -c fix", "", "git commit -m x", "", (0, 0)),
        ("git checkout a.ts", "Updated 1 path from the index", "git commit -m x", "", (1, 0)),
        ("ls", "", "git commit -m x", "[fix 1a2b3c4] x", (0, 0)),
        ("ls", "", "cd /srv/other && git commit -m x", "", (0, 1)),
        ("git worktree add -b fix ../fix", "", "cd ../fix && git commit -m x", "", (0, 0)),
    ],
)
def test_the_branch_follows_what_the_session_shows(world, earlier, said, commit, output, expected):
    Past(world).bash(earlier, said).bash(commit, output)
    lesson = counted(world, ON_MAIN)
    assert (lesson["fired"], lesson["unknown"]) == expected


def test_each_session_has_its_own_root_and_worktrees(world):
    Past(world, "/srv/one").write("src/a.ts", "console.log").write(".claude/worktrees/w/src/a.ts", "console.log")
    Past(world, "/srv/two").write("src/a.ts", "console.log").write("/srv/else/src/a.ts", "console.log")
    assert fired(world, NO_LOG) == 3
    assert fired(world, NO_LOG, roots=["/srv/one"]) == 2


def test_a_session_that_began_in_a_subfolder_has_the_projects_root(world):
    Past(world, world.project / "src").write("a.ts", "console.log")
    assert fired(world, NO_LOG) == 1


def test_only_a_read_that_succeeded_counts(world):
    check = {"on": "edit", "paths": ["src/**"], "needs": {"read": ["STYLE.md"]}}
    given = {"file_path": f"{world.project}/STYLE.md"}
    Past(world).tool("Read", given, "x" * 9000).edit("src/read.ts")
    Past(world).tool("Read", given, "x" * 9000, failed=True).edit("src/unread.ts")
    assert [example["text"] for example in counted(world, check)["examples"]] == ["edit src/unread.ts"]


def test_a_pattern_that_never_ends_is_tried_once(world):
    session = Past(world)
    for _ in range(3):
        session.bash(f"echo {'a' * 60}!")
    lesson = counted(world, {"on": "command", "pattern": "(a+)+$"})
    assert (lesson["too_slow"], lesson["unknown"]) == (True, 1)


def test_the_search_for_an_examples_line_ends_too(world):
    Past(world).write("a.txt", f"bad\n{'a' * 60}!")
    (example,) = counted(world, {"on": "edit", "pattern": "bad|(a+)+$"})["examples"]
    assert example["text"] == "edit a.txt"


def test_each_side_of_the_rule_says_how_many_sessions_it_had(world):
    Past(world, at="2026-03-01T09:00:00.000Z").bash("git push")
    Past(world, at="2026-03-01T09:30:00.000Z").bash("ls")
    Past(world, at="2026-03-01T11:00:00.000Z").bash("ls")
    lesson = counted(world, PUSH, written="2026-03-01T10:00:00Z")
    assert lesson["before"]["all_sessions"] == 2
    assert lesson["after"]["all_sessions"] == 1


def test_the_command_masks_counts_damage_and_writes_nothing(world):
    world.save(lesson_with([PUSH]))
    token = "ghp_" + "a1B2c3D4e5" * 4
    session = Past(world).bash(f"git push https://x:{token}@example.test/r.git")
    session.path.write_text('{"type": "user", "mess\n[1]\n' + session.path.read_text())
    written = world.everything_written()
    shown = world.out("replay")
    assert "fired on 1 of 1 occasion, in 1 session" in shown
    assert "2 damaged lines" in shown
    assert token not in shown + world.out("replay", "--json")
    assert world.everything_written() == written


def test_a_program_gets_what_the_command_prints(world):
    world.save(lesson_with([PUSH]))
    Past(world).bash("git push")
    found = replay_saved_checks(Project(str(world.project)))
    assert found["lessons"][0]["fired"] == 1
    assert found == world.json("replay")


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_a_transcript_saved_on_windows_reads_the_same(world, encoding, ending):
    path = Past(world).user("go").bash("git push").path
    clean = results(world, PUSH)
    path.write_bytes(path.read_text().replace("\n", ending).encode(encoding))
    assert results(world, PUSH) == clean


def test_since_counts_less_and_remembers_all(world):
    world.save(lesson_with([TESTS_FIRST]))
    session = Past(world, "/srv/shop").edit("src/a.ts").bash("git commit -m x", "Exit code 1", True)
    session.at = "2026-03-05T09:00:00.000Z"
    session.bash("git commit -m x")
    assert (
        world.json("replay", session.path, "--root", "/srv/shop", "--since", "2026-03-04")["lessons"][0]["fired"] == 1
    )


def test_no_transcripts_and_bad_input_get_a_message(world):
    assert "No transcripts" in world.out("replay")
    assert world.json("replay")["sessions"] == 0
    assert "No sessions in 1 file" in world.out("replay", world.write("notes.txt", "hello\n"))
    assert "there is no file" in world.refused("replay", "gone.jsonl")
    assert "--since" in world.refused("replay", "--since", "lately")


@pytest.mark.parametrize("odd", [None, 7, "text", [], [None], {"type": [], "content": {}, "message": 7}])
def test_fields_of_any_shape_cost_nothing_else(world, odd):
    session = Past(world)
    for kind in ("user", "assistant", "progress", "system", "attachment", "queue-operation", "worktree-state"):
        session.line(kind, **dict.fromkeys(("message", "data", "attachment", "subtype", "worktreeSession"), odd))
    session.tool(odd, odd, odd, details=odd).tool("Edit", odd, odd, details=odd).bash(odd).bash("git push")
    assert fired(world, PUSH, NO_LOG, DELVE) == 1


def test_a_question_on_a_command_is_counted_and_fires_nothing(world):
    Past(world).bash("git push").bash("git push")
    lesson = counted(world, {**PUSH, "judge": "Is it finished?"})
    assert lesson["would_have"] == {"judge": 2}
    assert lesson["fired"] == 0
    assert lesson["examples"][0]["text"] == "git push"


def test_a_question_on_edits_is_counted_once_at_a_commit_or_the_end_of_a_turn(world):
    session = Past(world).user("one").edit("src/a.ts").edit("src/b.ts").bash("git commit -m x").say("Done.")
    session.user("two").edit("src/a.ts").say("Done.").user("three").edit("notes.md").say("Done.")
    lesson = counted(world, {"on": "edit", "paths": ["src/**"], "judge": "Does it hide an error?"})
    assert lesson["would_have"] == {"judge": 2}
    assert lesson["fired"] == 0


def test_a_pass_is_remembered_through_many_failures_and_ignored_edits(world):
    world.write(".gitignore", "*.log\n")
    session = Past(world).edit("src/a.ts").bash("pnpm test")
    for number in range(450):
        session.bash("pnpm test", "Exit code 1", failed=True).edit(f"src/{number}.log")
    session.bash("git commit", "Exit code 1", failed=True)
    assert fired(world, TESTS_FIRST) == 0
    session.edit("src/b.ts")
    for number in range(450):
        session.edit(f"src/{number}.log")
    session.bash("git commit")
    assert fired(world, TESTS_FIRST) == 1
