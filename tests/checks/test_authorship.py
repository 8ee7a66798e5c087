"""Whose change it is: beside the user's work and git's, in calls that end late or never, and in other checkouts."""

import json
import os
import time
from datetime import datetime, timezone

import pytest

from support.disk import (
    ANY,
    COMMIT,
    FINE,
    GENERATED,
    MIGRATION,
    NO_ANY,
    STOP,
    TESTS_FIRST,
    DiskScene,
    by_hand,
    generated,
    typed,
)
from support.scenes import apart

pytestmark = pytest.mark.skipif(os.name == "nt", reason="runs POSIX commands")

CART, API = "src/cart.ts", "src/generated/api.ts"
GO_ON, CLEAR, EDIT = {"user": "Go on."}, {"clear": True}, {"edit": CART}
README = typed("x", "README.md")


def run(script, **more):
    return {"run": script, **more}


def user_runs(script):
    return {"user_runs": script}


def committed(step):
    return {**step, "run": f"{step['run']}\ngit add -A && git commit -qm work"}


ADD = "sed -i.bak '$a TEXT'"
WAYS = {
    "awk and a move": "awk '1; END {print \"TEXT\"}' FILE > FILE.tmp && mv FILE.tmp FILE",
    "a pipe into tee": "echo 'TEXT' | base64 | base64 -d | tee -a FILE",
    "a name in a variable": "name=$(ls FILE); echo 'TEXT' | cat - >> $name",
    "find": f"find src -path FILE -exec {ADD} {{}} +",
    "a loop that reads": f"ls FILE | while read name; do {ADD} $name; done",
    "a function": f'add() {{ {ADD} "$1"; }}; add $(ls FILE)',
    "a subshell": f"(cd src; {ADD} ../FILE)",
    "a wildcard in code": "python3 -S -c \"import glob; [open(f, 'a').write('TEXT') for f in glob.glob('FILE*')]\"",
    "a script of its own": f"cat > fix.sh <<'EOF'\n{ADD} FILE\nEOF\nchmod +x fix.sh && ./fix.sh; rm fix.sh",
    "a diff": f"cp FILE ../new; {ADD} ../new; diff -u FILE ../new | patch FILE",
    "an old date": f"{ADD} $(ls FILE) && touch -t 202001010000 FILE",
    "beside a build": "python3 -S -c \"open('FILE', 'a').write('TEXT')\" && pnpm build",
    "inside a stash": "git stash -q; python3 -S -c \"open('FILE', 'a').write('TEXT')\"; git stash pop; true",
}


def written(way, text, name=CART):
    return run(WAYS[way].replace("TEXT", text).replace("FILE", name))


@pytest.mark.extended
@pytest.mark.parametrize("way", WAYS)
class TestEachWayOfWriting:
    def test_is_found(self, scene_with, way):
        assert scene_with(NO_ANY).play(written(way, ANY), CLEAR, COMMIT) == "deny"

    def test_breaks_a_ban(self, scene_with, way):
        scene = scene_with(GENERATED)
        assert scene.play(written(way, FINE, API)) == "deny" or scene.play(STOP) == "deny"

    def test_needs_new_tests(self, scene_with, way):
        assert scene_with(TESTS_FIRST).play("pnpm test", written(way, FINE), COMMIT) == "deny"

    def test_leaves_the_users_line_to_the_user(self, scene_with, way):
        assert scene_with(NO_ANY).play(by_hand(ANY), written(way, FINE), STOP) == "pass"


THEIRS = user_runs(f"git switch -qc theirs; echo '{ANY}' >> {CART}; git commit -qam theirs; git switch -q main")
OURS = user_runs(f"echo x >> {CART}; git commit -qam ours")
UNNAMED = generated(FINE, command="pnpm tasks")  # nothing shows that it writes
NEW_REPOSITORY = user_runs("rm -rf .git; git init -q")
BACKGROUND = {"bash": "pnpm codegen", "background": True}
PASS = {
    "the user's line between two calls": [typed(FINE), by_hand(ANY), generated(FINE)],
    "a formatter behind a task": [
        user_runs("""echo '{"scripts": {"lint": "eslint --fix"}}' > package.json"""),
        by_hand(ANY),
        generated(FINE, command="pnpm lint"),
    ],
    "a script of the project's": [
        user_runs(f"echo \"open('{CART}', 'a').write('x')\" > tool.py"),
        by_hand(ANY),
        run("python3 -S tool.py"),
    ],
    "the user's commit": [user_runs(f"echo '{ANY}' >> {CART}; git commit -qam theirs"), UNNAMED],
    "the user's line is moved and added to": [by_hand(ANY), run(f"git mv {CART} b.ts && echo x >> b.ts")],
    "a change of mode": [by_hand(ANY), run("chmod -R u+x src")],
    "the user's deletion": [user_runs("rm -r src/generated"), run(f"sed -i.bak s/total/sum/ {CART}")],
    "a tool that only reads": [{"tool": "mcp__web__browser_click", "input": {}, "disk": {API: ANY}}, README],
    "a switch after a commit": [THEIRS, committed(README), run("git switch -q theirs && pnpm install")],
    "a pull after a commit": [THEIRS, committed(README), run("git pull -q --rebase . theirs"), UNNAMED],
    "a conflict": [THEIRS, OURS, run("git merge theirs && pnpm codegen", exit=1), UNNAMED],
    "files from a branch": [THEIRS, run("git checkout theirs -- src && pnpm build"), UNNAMED],
    "a commit taken apart": [THEIRS, run("git merge -q theirs"), run("git reset -q HEAD~"), UNNAMED],
    "a commit thrown away": [committed(typed(ANY)), run("git reset -q --hard HEAD~")],
    "the first commit": [by_hand(ANY), NEW_REPOSITORY, CLEAR, committed(UNNAMED)],
    "a server in the background": [{**BACKGROUND, "bash": "pnpm dev"}, by_hand(ANY), README],
    "one behind an ampersand": ["nohup pnpm dev > ../log 2>&1 &", by_hand(ANY), README],
    "a task from an earlier turn": [BACKGROUND, {**STOP, "running": ["pnpm codegen"]}, by_hand(ANY), GO_ON, README],
    "the user's line after an interruption": [{**UNNAMED, "interrupted": True}, GO_ON, by_hand(ANY), README],
}
SENT_BACK = {
    "an interrupted call": [{**generated(ANY), "interrupted": True}, GO_ON],
    "a task in the background": [BACKGROUND, by_hand(ANY)],
    "a program behind an ampersand": ["pnpm codegen &", by_hand(ANY)],
    "a generator after a pull": [run(f"git pull -q . main && TEXT='{ANY}' pnpm codegen", into=CART)],
    "a tool that sounds like reading": [{"tool": "mcp__fs__search_and_replace", "input": {}, "disk": {API: FINE}}],
    "a server's editor": [{"tool": "mcp__fs__editor", "input": {"command": "create", "path": API}, "disk": {API: "x"}}],
    "an amended commit": [run(f"{typed(ANY)['run']}\ngit commit -qa --amend --no-edit")],
    "a commit that was rebased": [THEIRS, committed(generated(ANY, "a.ts")), run("git rebase -q theirs")],
    "before the first commit": [NEW_REPOSITORY, CLEAR, typed(ANY)],
    "in the first commit": [NEW_REPOSITORY, CLEAR, committed(typed(ANY))],
    "in a worktree": [run("git worktree add -q ../linked"), typed(ANY, f"../linked/{CART}")],
}


@pytest.mark.extended
@pytest.mark.parametrize("story", PASS)
def test_it_is_not_the_agents(scene_with, story):
    assert scene_with(NO_ANY, GENERATED).play(*PASS[story], STOP) == "pass"


@pytest.mark.parametrize("story", SENT_BACK)
def test_it_is_the_agents(scene_with, story):
    assert scene_with(NO_ANY, GENERATED).play(*SENT_BACK[story], STOP) == "deny"


@pytest.mark.parametrize(("author", "result"), [(by_hand, "pass"), (typed, "deny")])
def test_a_line_that_a_formatter_wraps_keeps_its_author(scene_with, author, result):
    formatter = {"bash": "prettier --write .", "disk": {"a.ts": "function f(\n  a: any,\n  b: number,\n) {}\n"}}
    assert scene_with(NO_ANY).play(author("function f(a: any, b: number) {}", "a.ts"), formatter, STOP) == result


def test_an_interrupted_edit_is_owed_after_clear(scene_with):
    assert scene_with(TESTS_FIRST).play({**generated(FINE), "interrupted": True}, CLEAR, COMMIT) == "deny"


def test_a_commit_sees_what_a_task_in_the_background_has_written(scene_with):
    assert scene_with(TESTS_FIRST).play("pnpm test", BACKGROUND, by_hand(FINE), COMMIT) == "deny"


def test_tests_after_that_count(scene_with):
    assert scene_with(TESTS_FIRST).play(BACKGROUND, by_hand(FINE), "pnpm test", COMMIT) == "pass"


@pytest.mark.parametrize(("ending", "result"), [("completed (exit code 0)", "deny"), ("was stopped", "pass")])
def test_a_task_that_finishes_after_the_turn_is_answered_for_in_the_next(scene_with, monkeypatch, ending, result):
    monkeypatch.setattr("oncetold.checks.agent_changes._LONG_CALL", 0)
    notice = {"user": f"<task-notification>\n<tool-use-id>toolu_1</tool-use-id>\n<summary>It {ending}</summary>"}
    steps = [{**BACKGROUND, "id": "toolu_1"}, {**STOP, "running": ["pnpm codegen"]}, by_hand(ANY), notice]
    assert scene_with(NO_ANY).play(*steps, STOP) == result


def ended_by(scene, said):
    """Ends the call toolu_1 in the transcript, as the client does. Returns what tells a hook of that file."""
    with apart():
        record = {"timestamp": datetime.now(timezone.utc).isoformat(), "tool_use_id": "toolu_1", "content": said}
    return {"transcript_path": str(scene.world.write("../session.jsonl", json.dumps(record) + "\n"))}


def test_the_transcript_says_when_a_call_was_interrupted(scene_with):
    scene = scene_with(NO_ANY)
    scene.play({**UNNAMED, "id": "toolu_1", "interrupted": True})
    transcript = ended_by(scene, "[Request interrupted by user for tool use]")
    scene.play(by_hand(ANY, "a.ts"))
    scene.hook("UserPromptSubmit", prompt="Go on.", **transcript)
    assert scene.play(STOP) == "pass"


@pytest.mark.parametrize(
    ("said", "result"), [("The user doesn't want to proceed", "pass"), ("Exit code 137\n[Request interrupted", "deny")]
)
def test_and_whether_one_at_a_permission_prompt_ever_ran(scene_with, said, result):
    scene = scene_with(NO_ANY)
    call = {"tool_name": "Bash", "tool_input": {"command": "pnpm codegen"}}
    scene.hook("PreToolUse", **call, tool_use_id="toolu_1")
    scene.hook("PermissionRequest", **call)
    scene.play(by_hand(ANY))
    scene.hook("UserPromptSubmit", prompt="Go on.", **ended_by(scene, said))
    assert scene.play(STOP) == result


@pytest.mark.parametrize(
    ("result", "command", "saved", "before"),
    [
        ("pass", "pnpm build", {CART: ANY}, []),
        ("deny", "pnpm build", {API: ANY}, []),
        ("deny", "pnpm build", {CART: f"// Code generated by a tool. DO NOT EDIT.\n{ANY}"}, []),
        ("deny", "pnpm codegen", {CART: ANY}, []),
        ("pass", "pnpm codegen", {CART: ANY}, [by_hand(FINE)]),
        ("pass", "pnpm codegen", {CART: ANY}, [by_hand("", "src/.cart.ts.swp")]),
    ],
)
def test_what_is_saved_during_a_long_call(scene_with, monkeypatch, result, command, saved, before):
    monkeypatch.setattr("oncetold.checks.agent_changes._LONG_CALL", 0)
    assert scene_with(NO_ANY).play(*before, {"bash": command, "disk": saved}, STOP) == result


@pytest.mark.parametrize("step", [generated("x", "db/migrations/2.sql"), typed("x", "db/migrations/2.sql")])
def test_the_call_that_commits_may_make_the_needed_change(scene_with, step):
    assert scene_with(MIGRATION).play(EDIT, committed(step), STOP) == "pass"


def test_if_it_does_not_the_agent_is_sent_back(scene_with):
    assert scene_with(MIGRATION).play(EDIT, STOP, committed(generated("x", "README.md")), STOP) == "deny"


@pytest.mark.parametrize("first", ["pnpm lint", "pnpm test", "pnpm format", "pnpm install", "echo x > a.md"])
def test_a_command_that_would_not_make_it_excuses_no_commit(scene_with, first):
    assert scene_with(MIGRATION).play(EDIT, f"{first} && {COMMIT}") == "deny"


def test_an_edit_that_the_user_has_committed_needs_its_tests_before_a_push(scene_with):
    later = f"GIT_COMMITTER_DATE=@{int(time.time()) + 60}"
    scene = scene_with({**TESTS_FIRST, "commands": ["git push"]})
    assert scene.play(EDIT, user_runs(f"{later} {COMMIT}"), "git push") == "deny"


def test_a_session_that_was_there_before_the_checks_looks_at_its_next_prompt(scene_with, shop):
    scene = DiskScene(shop)
    scene_with(NO_ANY)
    assert scene.play(by_hand(ANY, "a.ts"), GO_ON, {**UNNAMED, "into": "a.ts"}, STOP) == "pass"
