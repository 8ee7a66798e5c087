"""An edit is whatever changed the file. Here the commands really run, and real git says what they did."""

import os
import shutil
from pathlib import Path

import pytest

from oncetold.checks import agent_changes, diffs
from oncetold.core import git
from support.disk import (
    ANY,
    COMMIT,
    FINE,
    GENERATED,
    MIGRATION,
    NO_ANY,
    STOP,
    TESTS_BEFORE_STOP,
    TESTS_FIRST,
    DiskScene,
    by_hand,
    generated,
    typed,
)
from support.scenes import Scene, accept, lesson_with
from support.tools import newer_git
from support.world import context, reason, told

pytestmark = pytest.mark.skipif(os.name == "nt", reason="runs POSIX commands")

PATCH = "--- /dev/null\n+++ b/src/new.ts\n@@ -0,0 +1 @@\n+let a: any\n"
WAYS = {
    "a here-document": typed(ANY),
    "python -c": {"run": "python3 -S -c \"open('src/cart.ts', 'a').write('let a: any')\""},
    "a name that the code works out": {"run": "python3 -S -c \"open('src/ca' + 'rt.t' + 's', 'a').write('a: any')\""},
    "sed": {"run": "sed -i.bak 's/total/total: any/' src/cart.ts"},
    "xargs": {"run": "echo src/cart.ts | xargs perl -pi -e 's/total/total: any/'"},
    "a loop": {"run": "for f in src/c*.ts; do perl -pi -e 's/total/total: any/' \"$f\"; done"},
    "a patch": {"run": f"git apply <<'EOF'\n{PATCH}EOF"},
    "a copy": {"run": "echo 'let a: any' > ../t && cp -p ../t src/new.ts"},
    "a move": {"run": "echo 'let a: any' > ../t && mv ../t src/cart.ts"},
    "a generator": generated(ANY),
    "a server": {"tool": "mcp__files__write_file", "input": {"path": "src/x.ts"}, "disk": {"src/x.ts": ANY}},
}


@pytest.mark.parametrize("way", WAYS)
def test_text_is_found_however_it_was_written(scene_with, way):
    assert scene_with(NO_ANY).play(WAYS[way], STOP) == "deny"


def test_a_commit_is_denied_with_the_file_and_line(scene_with, shop):
    line = shop.read("src/cart.ts").count("\n") + 2
    scene = scene_with(NO_ANY)
    assert scene.play(typed(FINE), typed(ANY), COMMIT) == "deny"
    assert f'("src/cart.ts:{line}")' in reason(scene.reply)


def test_one_here_document_meets_four_checks(scene_with, shop):
    scene = scene_with({**TESTS_BEFORE_STOP, "words": ["done"]})
    for number, check in enumerate((NO_ANY, TESTS_FIRST, MIGRATION)):
        accept(shop, {**lesson_with([check], key=f"rules.case.n{number}"), "summary": f"Rule {'abc'[number] * 5}."})
    assert scene.play(typed(ANY), STOP) == "deny"
    assert scene.reply["reason"].count("lesson LRN") == 2
    assert scene.play(COMMIT) == "deny"
    assert reason(scene.reply).count("lesson LRN") == 3


TWO_LINES = {"user_runs": "printf 'a\\nb\\n' > src/a.ts; git add src; git commit -qm two"}
SWAPPED = {"disk": {"src/a.ts": "b\na\n"}}
STORIES = {
    # The user's own edits
    "the user's line": (NO_ANY, "pass", by_hand(ANY), generated(FINE, "src/legacy.ts"), STOP),
    "beside the user's line": (NO_ANY, "pass", by_hand(ANY), typed(FINE), STOP),
    "beside it, with a tool": (NO_ANY, "pass", by_hand(ANY), {"edit": "src/cart.ts"}, COMMIT),
    "the user's line, afterwards": (NO_ANY, "pass", typed(FINE), by_hand(ANY), STOP),
    "the user edits after the agent": (NO_ANY, "deny", typed(ANY), by_hand(FINE), STOP),
    "the same line as the user's": (NO_ANY, "deny", by_hand(ANY), typed(ANY), STOP),
    "a formatter on the user's line": (NO_ANY, "pass", by_hand("let a:any"), {"run": "tidy --write"}, STOP),
    "a formatter on the agent's line": (NO_ANY, "deny", typed("let a:any"), {"run": "tidy --write"}, STOP),
    "the user edits during a look": (NO_ANY, "pass", typed(FINE), {"bash": "sleep 9", "disk": {"a.ts": ANY}}, STOP),
    "or during the tests": (NO_ANY, "pass", typed(FINE), {"bash": "pnpm test", "disk": {"a.ts": ANY}}, STOP),
    "the user's edit needs no test": (TESTS_FIRST, "pass", by_hand(FINE), generated(FINE, "README.md"), COMMIT),
    "the user's file is moved": (NO_ANY, "pass", by_hand(ANY, "a.ts"), {"run": "mv a.ts src/"}, STOP),
    # Undone, or only moved
    "taken out again": (NO_ANY, "pass", typed(ANY), {"run": "perl -ni -e 'print unless /any/' src/cart.ts"}, STOP),
    "checked out again": (TESTS_BEFORE_STOP, "pass", {"edit": "src/cart.ts"}, {"run": "git checkout -- src"}, STOP),
    "one of two is undone": (
        *(TESTS_BEFORE_STOP, "deny", {"edit": "src/cart.ts"}, {"edit": "src/legacy.ts"}),
        *({"run": "git restore src/legacy.ts"}, STOP),
    ),
    "made and removed": (TESTS_FIRST, "pass", {"write": "src/a.ts"}, {"run": "rm src/a.ts"}, COMMIT),
    "an old line moves with its file": (
        *(NO_ANY, "pass", {"user_runs": f"echo '{ANY}' >> src/cart.ts; git commit -qam old"}),
        *({"run": "python3 -S -c \"import os; os.rename('src/cart.ts', 'src/basket.ts')\""}, STOP),
    ),
    "a new line moves with its file": (NO_ANY, "deny", typed(ANY, "a.ts"), {"run": "mv a.ts b.ts"}, STOP),
    # The same lines in another order
    "reordered by a tool": (TESTS_FIRST, "deny", TWO_LINES, {"write": "src/a.ts", "text": "b\na\n"}, COMMIT),
    "reordered by a program": (TESTS_FIRST, "deny", TWO_LINES, {"bash": "isort src", **SWAPPED}, COMMIT),
    "cut and pasted": (
        *(TESTS_FIRST, "deny", TWO_LINES, {"write": "src/a.ts", "text": "b\n"}),
        *(typed("a", "src/a.ts"), COMMIT),
    ),
    "reordered after the tests": (
        *(TESTS_FIRST, "deny", typed("a\\nb", "src/a.ts"), "pnpm test"),
        *({"bash": "isort src", **SWAPPED}, COMMIT),
    ),
    "reordered by the user": (
        *(TESTS_FIRST, "pass", TWO_LINES, {"by_hand": SWAPPED["disk"]}),
        *({"run": "touch src/a.ts"}, COMMIT),
    ),
    # git
    "stashed": (NO_ANY, "pass", typed(ANY), {"run": "git stash"}, STOP),
    "stashed and back": (NO_ANY, "deny", generated(ANY), {"run": "git stash"}, {"run": "git stash pop"}, STOP),
    "the user's stash": (
        *(NO_ANY, "pass", {"user_runs": f"echo '{ANY}' >> src/cart.ts; git stash"}),
        *({"run": "git stash pop && pnpm test"}, STOP),
    ),
    "committed within the turn": (NO_ANY, "deny", {"run": f"{typed(ANY)['run']}\ngit commit -qam work"}, STOP),
    "committed untested in the same call": (
        *(TESTS_FIRST, "deny", {"run": f"{typed(FINE)['run']}\ngit commit -qam work"}, STOP),
    ),
    "tested and committed in the same call": (
        *(TESTS_FIRST, "pass", {"run": f"{typed(FINE)['run']}\npnpm test && git commit -qam work"}, STOP),
    ),
    "a commit is no test": (TESTS_BEFORE_STOP, "deny", typed(FINE), {"run": COMMIT}, STOP),
    "a push in a later turn": (
        *({**TESTS_FIRST, "commands": ["git push"]}, "deny", typed(FINE), {"run": COMMIT}, STOP, "git push"),
    ),
    # A ban on a path
    "typed into generated code": (GENERATED, "deny", typed(FINE, "src/generated/api.ts"), STOP),
    "a generator": (GENERATED, "pass", generated(FINE, "src/generated/api.ts"), STOP),
    "a generator with a log": (GENERATED, "pass", generated(FINE, "src/generated/api.ts", "pnpm gen | tee log"), STOP),
    "a generator after a clean-up": (
        *(GENERATED, "pass", {"run": "rm src/generated/api.ts && pnpm codegen", "into": "src/generated/api.ts"}, STOP),
    ),
    "typed, and then a generator": (
        *(GENERATED, "deny", {"run": typed(FINE, "src/generated/api.ts")["run"] + "\npnpm lint"}, STOP),
    ),
    "a scratch script": (
        *(GENERATED, "deny", {"user_runs": "echo \"open('src/generated/api.ts', 'a').write('x')\" > ../fix.py"}),
        *({"run": "python3 -S ../fix.py"}, STOP),
    ),
    "a patch from a file, and then a program": (
        *(GENERATED, "deny", {"user_runs": "echo x >> src/generated/api.ts; git diff > ../p; git restore src"}),
        *({"run": "git apply ../p && pnpm lint"}, STOP),
    ),
    "deleted by typed code": (
        *(GENERATED, "deny", {"run": "python3 -S -c \"import os; os.remove('src/generated/api.ts')\""}, STOP),
    ),
    # new, after and needs
    "a new file": ({"on": "edit", "paths": ["*.md"], "new": True}, "deny", typed("x", "NOTES.md"), STOP),
    "the user's new file": (
        *({"on": "edit", "paths": ["*.md"], "new": True}, "pass", by_hand("x", "NOTES.md"), typed("y", "NOTES.md")),
        STOP,
    ),
    "a new file that was asked for a turn ago": (
        *({"on": "edit", "paths": ["*.md"], "new": True, "asked": ["notes"]}, "pass", {"user": "Write notes."}),
        *(typed("x", "NOTES.md"), STOP, {"user": "Thanks. Commit."}, COMMIT),
    ),
    "a new file after an order to read one": (
        *({"on": "edit", "paths": ["*.md"], "new": True, "asked": ["notes"]}, "deny", {"user": "Read the notes."}),
        *(typed("x", "NOTES.md"), STOP),
    ),
    "a committed migration": (
        *({"on": "edit", "paths": ["db/**"], "new": False}, "deny", typed("x", "db/migrations/001_init.sql"), COMMIT),
    ),
    "a generated migration": (MIGRATION, "pass", typed(FINE), generated("x", "db/migrations/002.sql"), COMMIT),
    "a migration that was undone": (
        *(MIGRATION, "deny", typed(FINE), {"write": "db/migrations/2.sql"}, {"run": "git clean -qf db"}, COMMIT),
    ),
    "an ignored file that must change": (
        *({**TESTS_FIRST, "needs": {"changed": ["dist/log.md"]}}, "pass", typed(FINE), {"write": "dist/log.md"}),
        COMMIT,
    ),
    "tested after the edit": (TESTS_FIRST, "pass", typed(FINE), "pnpm test", COMMIT),
    "edited after the test": (TESTS_FIRST, "deny", "pnpm test", generated(FINE), COMMIT),
    "tested later in the call": (TESTS_FIRST, "pass", {"run": typed(FINE)["run"] + "\npnpm test"}, COMMIT),
    "edited later in the call": (TESTS_FIRST, "deny", {"run": "pnpm test && " + typed(FINE)["run"]}, COMMIT),
    "the tests write a snapshot": (TESTS_FIRST, "pass", generated("x", "src/a.snap", "pnpm test -u"), COMMIT),
    "mended in the call that commits": (NO_ANY, "pass", typed(ANY), f"sed -i /any/d src/cart.ts && {COMMIT}"),
    "but not after all": (NO_ANY, "deny", typed(ANY), {"run": f"echo >> src/cart.ts && {COMMIT}"}, STOP),
    "a dry run": (NO_ANY, "pass", typed(ANY), "git commit --dry-run"),
    "a commit in another repository": (NO_ANY, "pass", typed(ANY), "cd ../bin && git commit -m x"),
    "last turn's line": (NO_ANY, "pass", typed(ANY), {**STOP, "gets": "deny"}, STOP, typed(FINE), STOP),
    "is still in the way of a commit": (NO_ANY, "deny", typed(ANY), {**STOP, "gets": "deny"}, STOP, COMMIT),
}


@pytest.mark.parametrize("name", STORIES)
def test_a_story_ends_as_written(scene_with, name):
    check, result, *steps = STORIES[name]
    assert scene_with(check).play(*steps) == result


@pytest.mark.parametrize(
    "command",
    [
        "git merge -q --ff-only theirs",
        "git merge -q --squash theirs && pnpm install",
        "git pull -q --rebase . theirs",
        "git switch -q theirs",
        "git cherry-pick theirs",
    ],
)
def test_what_git_brings_is_no_edit(scene_with, command):
    scene = scene_with(NO_ANY, GENERATED, TESTS_BEFORE_STOP)
    theirs = f"git switch -qc theirs; echo '{ANY}' >> src/generated/api.ts; git commit -qam theirs; git switch -q main"
    assert scene.play({"user_runs": theirs}, {"run": command}, generated("x", "README.md"), STOP) == "pass"


def test_what_was_uncommitted_at_the_start_is_no_edit(scene_with, shop):
    scene_with(NO_ANY).play(by_hand(ANY))
    assert DiskScene(shop).play({"user": "Generate it."}, generated(FINE), STOP) == "pass"


def test_nor_is_what_was_written_before_the_check_was_saved(scene_with, shop):
    scene = scene_with({"on": "command", "commands": ["npm install"]})
    scene.play({"edit": "README.md"}, typed(ANY))
    accept(shop, {**lesson_with([NO_ANY], key="types.any.never"), "summary": "Give each value a type."})
    assert scene.play(typed(FINE), STOP) == "pass"


def test_the_wait_for_permission_is_not_part_of_a_call(scene_with, shop, monkeypatch):
    monkeypatch.setattr("oncetold.checks.call_log._HOOK_DELAY", 0)
    scene = scene_with(NO_ANY)
    call = {"tool_name": "Bash", "tool_input": {"command": "pnpm build"}, "tool_use_id": "1"}
    scene.hook("PreToolUse", **call)
    scene.play(by_hand(ANY), {"user_runs": "sleep 0.02"})
    scene.hook("PostToolUse", **call, duration_ms=1)
    assert scene.play(STOP) == "pass"


def test_another_session_answers_for_its_own_edits(scene_with, shop):
    one, other = scene_with(NO_ANY, TESTS_FIRST), DiskScene(shop)
    long_call = {"tool_name": "Bash", "tool_input": {"command": "pnpm build"}, "tool_use_id": "1"}
    one.hook("PreToolUse", **long_call)
    other.play(generated(ANY))
    one.hook("PostToolUse", **long_call)
    assert one.play(STOP, COMMIT) == "pass"
    assert other.play(STOP) == "deny"


@pytest.mark.parametrize("edit", [{"edit": "src/cart.ts"}, typed(FINE)])
def test_what_is_owed_outlasts_the_session(scene_with, shop, edit):
    scene_with(TESTS_FIRST).play(edit, STOP)
    assert DiskScene(shop).play(COMMIT) == "deny"
    DiskScene(shop).play("pnpm test")
    assert DiskScene(shop).play(COMMIT) == "pass"


def test_nothing_is_owed_once_the_change_has_gone(scene_with, shop):
    scene_with(TESTS_FIRST).play({"edit": "src/cart.ts"}, {"user_runs": "git checkout -- src"}, by_hand(FINE))
    assert DiskScene(shop).play(COMMIT) == "pass"


def test_a_new_session_is_not_sent_back_for_an_old_edit(scene_with, shop):
    scene_with(NO_ANY, TESTS_BEFORE_STOP).play(typed(ANY))
    assert DiskScene(shop).play(generated("x", "README.md"), STOP) == "pass"
    assert DiskScene(shop).play(COMMIT) == "deny"


def test_a_commit_in_a_worktree_answers_for_that_worktree(scene_with, shop):
    scene = scene_with(NO_ANY)
    shop.git("worktree", "add", "-q", "../linked")
    assert scene.play(typed(ANY, "../linked/src/cart.ts"), COMMIT) == "pass"
    assert scene.play(f"cd ../linked && {COMMIT}") == "deny"


def test_what_the_user_let_through_is_not_found_again(scene_with):
    shown = {"run": f"echo '{ANY}' >> src/cart.ts"}
    assert scene_with(NO_ANY).play({**shown, "gets": "deny"}, {**shown, "gets": "ask"}, STOP, COMMIT) == "pass"


def test_nor_is_a_commit_that_the_user_let_through(scene_with):
    steps = [typed(ANY), {"run": COMMIT, "gets": "deny"}, {"run": COMMIT, "gets": "ask"}]
    assert scene_with(NO_ANY).play(*steps, STOP) == "pass"


@pytest.mark.parametrize(("name", "is_told"), [(".env", True), ("src/generated/api.ts", False)])
def test_a_banned_file_that_git_ignores_is_named_right_after_the_call(scene_with, name, is_told):
    scene = scene_with({"on": "edit", "paths": [".env", "src/generated/**"]})
    scene.play(typed("A=1", name))
    assert (f'("{name}")' in context(scene.later_reply)) == is_told


@pytest.mark.parametrize("then", ["remind", "ask"])
def test_another_check_of_the_lesson_excuses_nothing(scene_with, then):
    scene = scene_with(NO_ANY, {"on": "command", "commands": ["pnpm codegen"], "then": then})
    assert scene.play({**generated(ANY), "gets": then}, STOP) == "deny"


def test_an_ask_on_disk_is_put_to_the_user_at_the_commit(scene_with):
    assert scene_with({**NO_ANY, "then": "ask"}).play(typed(ANY), COMMIT) == "ask"


@pytest.mark.parametrize("name", ["src/a b.ts", "src/größe.ts", "src/[id].ts"])
def test_odd_names_and_windows_line_ends(scene_with, name):
    step = {"bash": "pnpm codegen", "disk": {name: f"\ufeff{FINE}\r\n{ANY}\r\n"}}
    scene = scene_with(NO_ANY)
    assert scene.play(step, STOP) == "deny"
    assert f"{name}:2" in scene.reply["reason"]


def test_a_file_saved_as_utf_16(scene_with):
    step = {"bash": "pnpm codegen", "disk": {"src/a.ts": f"{FINE}\r\n{ANY}\r\n".encode("utf-16")}}
    assert scene_with(NO_ANY).play(step, STOP) == "deny"


def test_the_users_line_in_an_old_code_page_stays_the_users(scene_with):
    theirs = f"{ANY} // größe\n".encode("cp1252")
    step = {"bash": "python3 -c 'mend(\"a.ts\")'", "disk": {"a.ts": theirs + FINE.encode()}}
    assert scene_with(NO_ANY).play({"by_hand": {"a.ts": theirs}}, step, STOP) == "pass"


def test_the_state_holds_no_name_or_line_of_a_file(scene_with, shop):
    scene_with(NO_ANY, TESTS_FIRST).play(typed("quokka", "src/quokka.ts"), STOP)
    assert not [path for path in shop.config.rglob("*") if path.is_file() and b"quokka" in path.read_bytes()]


@pytest.mark.parametrize("junk", [b"", b"\0\xff{", b"[1, 2, 3, 4]", b"null"])
def test_damaged_state_blocks_nothing(scene_with, shop, junk):
    scene = scene_with(NO_ANY)
    scene.play(by_hand(ANY), typed(FINE))
    for path in [*shop.state("lines").iterdir(), *shop.state("calls").iterdir()]:
        path.write_bytes(junk)
    assert scene.play(STOP) == "pass"


def test_a_plain_call_runs_no_git(scene_with, monkeypatch):
    scene = scene_with(NO_ANY, GENERATED, TESTS_FIRST, TESTS_BEFORE_STOP)
    scene.play({"user": "Begin."})
    monkeypatch.setattr(git, "_run", lambda *_: pytest.fail("git was run"))
    steps = ["ls", {"user": "Go on."}, {"edit": "src/cart.ts"}, typed(FINE), "echo 1 > src/a.ts", "git status"]
    assert scene.play(*steps, "pnpm test", WAYS["a server"]) == "pass"


def test_nor_does_the_end_of_a_turn_that_only_looked(scene_with, monkeypatch):
    scene = scene_with(NO_ANY, TESTS_BEFORE_STOP)
    monkeypatch.setattr(git, "_run", lambda *_: pytest.fail("git was run"))
    assert scene.play("grep -r total src", {"read": "README.md"}, STOP) == "pass"


def test_git_that_hangs_blocks_nothing_and_is_named_once(scene_with, shop, monkeypatch):
    scene = scene_with(NO_ANY)
    scene.play(typed(ANY))
    shop.write("../hanging/git", "#!/bin/sh\nexec sleep 30\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{shop.home / 'hanging'}{os.pathsep}{os.environ['PATH']}")
    run = git._run
    monkeypatch.setattr(git, "_run", lambda *arguments: run(*arguments[:-1], 0.1))
    assert scene.play(COMMIT) == "pass"
    assert "git timed out" in told(scene.reply)
    assert scene.play(STOP) == "pass"
    assert told(scene.reply) == ""


def test_a_refusal_by_git_is_named_with_its_cure(scene_with, monkeypatch):
    scene = scene_with({"on": "edit", "paths": ["db/**"], "new": False})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert scene.play({"edit": "db/migrations/001_init.sql"}) == "pass"
    assert "--add safe.directory" in told(scene.reply)


def test_without_git_checks_see_calls_alone(scene_with, shop):
    scene = scene_with(NO_ANY, TESTS_BEFORE_STOP)
    shutil.rmtree(shop.project / ".git")
    assert scene.play(typed(ANY), STOP) == "pass"
    assert told(scene.reply) == ""
    assert scene.play({"edit": "src/cart.ts"}, STOP) == "deny"


@pytest.mark.parametrize(("module", "limit"), [(agent_changes, "MAX_FILES"), (diffs, "MAX_TEXT_BYTES")])
def test_what_is_past_a_limit_is_named(scene_with, monkeypatch, module, limit):
    scene = scene_with(NO_ANY)
    monkeypatch.setattr(module, limit, 1)
    scene.play({"bash": "pnpm codegen", "disk": {"a.ts": "1", "b.ts": FINE}}, STOP)
    assert "did not read all that the agent changed (1 file, such as b.ts)" in told(scene.reply)


@pytest.mark.extended
def test_a_reftable_has_branches_and_commits_too(shop, monkeypatch):
    shop.env["PATH"] = f"{Path(newer_git()).parent}{os.pathsep}{shop.env['PATH']}"
    monkeypatch.setenv("PATH", shop.env["PATH"])
    shutil.rmtree(shop.project / ".git")
    shop.git("init", "-q", "-b", "main", "--ref-format=reftable")
    accept(shop, lesson_with([NO_ANY, {"on": "command", "commands": ["git push"], "branches": ["main"]}]))
    shop.commit()
    scene = Scene(shop)
    assert scene.play("git push") == "deny"
    assert scene.play({"run": f"{typed(ANY)['run']}\ngit commit -qam work"}, STOP) == "deny"
