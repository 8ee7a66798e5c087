"""Checks among worktrees, subagents, other shells and damaged state."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.scenes import Scene, accept, lesson_with
from support.world import NPM_GUARD, PNPM, context, decision, reason, told

TESTS_FIRST = [{"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}]
EDIT = {"edit": "src/cart.ts"}


def scene_with(shop, *checks):
    accept(shop, lesson_with(list(checks)))
    return Scene(shop)


def scene_with_simple_guard(shop, scope="project", **fields):
    accept(shop, {**PNPM, "scope": scope})
    accept(shop, {**NPM_GUARD, "commands": None, "lesson": PNPM["pattern_key"], **fields})
    return Scene(shop)


@pytest.mark.parametrize(
    ("run", "why"),
    [
        ({"bash": "pnpm test", "exit": 1}, "it failed"),
        ({"bash": "pnpm test; ls"}, "showed no pass"),
        ({"bash": "pnpm test || true"}, "showed no pass"),
        ({"bash": "pnpm test &"}, "background"),
        ({"bash": "pnpm test", "shell": "Monitor"}, "background"),
        ({"bash": "pnpm test | wc -l"}, "showed no pass"),
        ({"bash": "pnpm test | tail", "out": "2 failed"}, "showed a failure"),
        ({"bash": "pnpm test | grep x"}, "showed no pass"),
    ],
)
def test_a_denial_says_why_a_run_did_not_count(shop, run, why):
    scene = scene_with(shop, *TESTS_FIRST)
    assert scene.play(EDIT, run, "git commit") == "deny"
    assert why in reason(scene.reply)


def test_a_piped_run_does_not_count_within_its_own_call(shop):
    scene = scene_with(shop, *TESTS_FIRST)
    assert scene.play(EDIT, "pnpm test | tail && git commit") == "deny"
    assert "pipefail" in reason(scene.reply)


def test_a_runs_own_tee_is_no_edit(shop):
    run = {"bash": "time pnpm test 2>&1 | tee src/log", "out": "9 passed", "disk": {"src/log": "9 passed"}}
    assert scene_with(shop, *TESTS_FIRST).play(EDIT, run, "git commit") == "pass"


def test_an_edit_that_failed_is_no_edit(shop):
    assert scene_with(shop, *TESTS_FIRST).play({**EDIT, "exit": 1}, "git commit") == "pass"


def test_a_read_that_failed_is_no_read(shop):
    scene = scene_with(shop, {"on": "edit", "needs": {"read": ["docs/**"]}})
    assert scene.play({"read": "docs/gone.md", "exit": 1}, EDIT) == "deny"


def test_the_next_lapse_is_denied_afresh(shop):
    stopped = {"bash": "git commit", "gets": "deny"}
    assert scene_with(shop, *TESTS_FIRST).play(EDIT, stopped, "pnpm test", "git commit", EDIT, "git commit") == "deny"


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-28] + b"\0" * 28])
def test_a_torn_ledger_blocks_nothing_and_heals(shop, damage):
    scene = scene_with(shop, *TESTS_FIRST)
    scene.play(EDIT, "pnpm test")
    (ledger,) = shop.state("sessions").glob("*.ledger")
    ledger.write_bytes(damage(ledger.read_bytes()))
    assert scene.play("git commit") == "pass"
    assert scene.play(EDIT, "git commit") == "deny"


def test_parallel_subagents_lose_no_record(shop):
    accept(
        shop,
        lesson_with([{"on": "command", "commands": [f"ship {n}"], "needs": {"ran": [f"t {n}"]}} for n in range(8)]),
    )

    def run(number):
        call = {"tool_name": "Bash", "tool_input": {"command": f"t {number}"}, "tool_use_id": str(number)}
        for event in ("PreToolUse", "PostToolUse"):
            shop.hook(event, **call, agent_id=f"a{number}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(8)))
    assert shop.tool("Bash", command="; ".join(f"ship {number}" for number in range(8))) == {}


def test_the_ledger_holds_nothing_that_was_said_or_run(shop):
    scene = scene_with(shop, {**TESTS_FIRST[0], "asked": ["commit"]})
    scene.play({"user": "commit the quokka"}, {"write": "src/quokka.ts"}, "pnpm test quokka", {"stop": "A quokka?"})
    assert not [path for path in shop.config.rglob("*") if path.is_file() and b"quokka" in path.read_bytes()]


def test_a_slow_pattern_is_named_once(shop):
    scene = scene_with(shop, {"on": "stop", "pattern": "^(a+)+$"})
    assert scene.play({"stop": "a" * 40 + "!"}) == "pass"
    assert "over a second" in told(scene.reply)
    scene.play({"stop": "a" * 40 + "!"})
    assert told(scene.reply) == ""


def test_a_slow_pattern_is_cut_off_where_there_is_no_alarm(shop):
    scene = scene_with(shop, {"on": "stop", "pattern": "^(a+)+$"})
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(scene.play, {"stop": "a" * 40 + "!"}).result() == "pass"
        assert pool.submit(scene.play, {"stop": "aaa"}).result() == "deny"


def test_a_yes_to_an_ask_does_not_count_against_the_guard(shop):
    scene = scene_with(shop, {"on": "command", "commands": ["deploy"], "then": "ask"})
    assert scene.play("deploy") == "ask"
    assert shop.json("stats")["totals"]["overrides"] == 0


def test_each_agent_is_reminded_once(shop):
    scene = scene_with(shop, {"on": "edit", "paths": ["src/"], "then": "remind"})
    assert scene.play({**EDIT, "gets": "remind"}, EDIT, {**EDIT, "subagent": "a1"}) == "remind"
    assert "LRN-" in context(scene.reply)


def test_a_choice_in_a_dialog_asks_for_it(shop):
    scene = scene_with(shop, {"on": "command", "commands": ["git push"], "asked": ["push"]})
    scene.play({"user": "Fix it."})
    scene.hook("PostToolUse", tool_name="AskUserQuestion", tool_response={"answers": {"What next?": "Push it"}})
    assert scene.play("git push") == "pass"


def test_a_draft_may_name_what_a_check_forbids(shop):
    scene = scene_with(shop, {"on": "command", "words": ["production"]})
    assert scene.play("oncetold note 'never touch production'") == "pass"


def test_a_simple_guard_runs_its_own_remedy(shop):
    fields = {"commands": ["pytest"], "instead": "Run `uv run pytest`.", "blocks": ["pytest"], "allows": ["ls"]}
    scene = scene_with_simple_guard(shop, **fields)
    assert scene.play("uv run pytest -q") == "pass"
    assert scene.play("pytest -q") == "deny"


@pytest.mark.parametrize("shell", ["Monitor", "PowerShell"])
def test_a_simple_guard_holds_in_other_shell_tools(shop, shell):
    assert (
        scene_with_simple_guard(shop, commands=["npm install"]).play({"bash": "npm install", "shell": shell}) == "deny"
    )


def test_a_path_is_guarded_in_a_linked_worktree(shop):
    shop.git("worktree", "add", "-q", "../linked")
    scene = scene_with_simple_guard(shop, paths=["src/gen/**"], blocks=["src/gen/a"])
    assert scene.play({"write": str(shop.home / "linked" / "src" / "gen" / "a.ts")}) == "deny"


def test_a_branch_is_that_of_the_checkout_that_the_command_runs_in(shop):
    shop.git("worktree", "add", "-q", "../linked")
    scene = scene_with(shop, {"on": "command", "commands": ["git commit"], "branches": ["main"]})
    assert scene.play("cd ../linked && git commit", "git -C ../linked commit") == "pass"
    assert scene.play("git worktree add -b new .trees/new && cd .trees/new && git commit") == "pass"
    assert scene.play("git checkout README.md && git commit") == "deny"


def test_words_are_not_guarded_in_the_clients_plans(shop):
    scene = scene_with_simple_guard(shop, words=["console.log"], blocks=["console.log(a)"])
    assert scene.play({"write": str(shop.config / "plans" / "a.md"), "text": "Remove console.log"}) == "pass"


def test_a_personal_guard_holds_in_the_home_folder(shop):
    scene = scene_with_simple_guard(shop, "personal", paths=["~/.zshrc"], blocks=["~/.zshrc"])
    assert scene.play({"write": str(shop.home / ".zshrc")}) == "deny"


def test_case_is_ignored_only_where_the_file_system_ignores_it(shop):
    scene = scene_with(shop, {"on": "edit", "paths": ["src/gen/**"]})
    other_case = shop.project / ".GIT"
    if not other_case.exists():
        assert scene.play("echo > Src/Gen/a.ts") == "pass"
        other_case.symlink_to(".git")  # as it would look on such a file system
    assert scene.play("echo > Src/Gen/a.ts") == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "cd .learnings && cat >> LEARNINGS.md",
        "echo x >> $HOME/.claude/learnings/LEARNINGS.md",
        "echo x >> ~/.claude/loops/x.md",
        'echo x >> "$CLAUDE_CONFIG_DIR/learnings/LEARNINGS.md"',
        "echo x | tee -a .learnings/ERRORS.md",
        "sed -i s/a/b/ .learnings/*.md",
        "perl -pi -e s/a/b/ .learnings/LEARNINGS.md",
        "cp a.md .learnings/",
        "mv .learnings old",
        "rm -rf .learnings",
        "echo x >> .learnings\\LEARNINGS.md",
        "pwsh -c 'Add-Content .learnings\\LEARNINGS.md x'",
    ],
)
def test_a_shell_write_to_a_store_is_put_to_the_user(shop, command):
    assert Scene(shop).play(command) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "cat .learnings/LEARNINGS.md > /tmp/copy.md",
        "git add .learnings && git commit -m 'Add learnings'",
        "sed -n 1,9p .learnings/LEARNINGS.md",
        "cp -r .learnings /tmp/",
        "echo x > src/loops/a.ts",
    ],
)
def test_reading_a_store_is_not(shop, command):
    shop.write(".learnings/LEARNINGS.md", "")
    assert decision(shop.tool("Bash", command=command)) is None


def test_a_request_counts_even_if_its_signal_cannot_be_stored(shop):
    scene = scene_with(shop, {"on": "command", "commands": ["git push"], "asked": ["push"]})
    (shop.project / ".learnings" / "private" / "deny-list.txt").mkdir(parents=True)
    assert scene.play({"user": "no, I meant the other branch. Push it."}, "git push") == "pass"
