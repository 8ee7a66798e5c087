import json
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from oncetold.app.hooks.dispatch import HANDLERS, reply_to
from oncetold.core import dates
from support import secret_cases
from support.history import history_text
from support.world import NPM_GUARD, PNPM, REPO, context, decision, entry, told

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or limits")
# The real hook, killed just before its Nth change to the file system.
DYING_HOOK = """
import os, sys
sys.path.insert(0, sys.argv[1])
left = int(sys.argv[2])
def audit(event, args):
    global left
    if event in ("os.rename", "os.remove", "os.mkdir") or (event == "open" and args[2] & os.O_CREAT):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), 9)
import oncetold.proposals.decision, oncetold.app.hooks.dispatch as dispatch
sys.addaudithook(audit)
dispatch.answer_client(sys.stdin.buffer.read())
"""


def die_at(world, step, answered):
    argv = [world.python, "-S", "-I", "-B", "-c", DYING_HOOK, str(REPO / "scripts"), str(step)]
    return world.spawn(*argv, stdin=world.payload("PostToolUse", **answered)).returncode == -9


@pytest.mark.extended
def test_sixteen_sessions_at_once_lose_and_double_nothing(world):
    world.learn()

    def work(number):
        session = world.later()
        session.prompt(f"no, I meant shelf {number}")
        session.save(PNPM, quote=f"time {number}")
        session.save(PNPM, pattern_key=f"a.b.c{number}", quote="another")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    rows = world.json("list")
    assert (len({row["id"] for row in rows}), rows[0]["recurrence_count"], len(world.json("signals"))) == (17, 17, 16)


def test_one_yes_delivered_many_times_at_once_applies_once(world):
    world.learn()
    answered = world.ask(world.propose(PNPM))
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: world.hook("PostToolUse", **answered), range(6)))
    assert sum("Saved" in told(reply) for reply in replies) == 1
    assert world.json("list")[0]["recurrence_count"] == 2


@posix
@pytest.mark.extended
def test_a_kill_at_any_step_leaves_all_of_a_change_or_none(world):
    lesson, outcomes = world.learn(), set()
    world.save({"kind": "promote", "lesson": lesson, "rule": "Use pnpm."})
    answered = world.ask(world.propose(PNPM, summary="Use bun.", supersedes=lesson))
    subprocess.run(["cp", "-a", world.home, world.root / "saved"], check=True)
    for step in range(1, 100):
        died = die_at(world, step, answered)
        world.start()
        is_new = ["Use bun." in world.read(), "Use bun." in history_text(world)]
        is_new += [not (world.project / ".claude").exists(), not list(world.state("proposals").iterdir())]
        assert len(set(is_new)) == 1, step
        assert not list(world.project.rglob("*.tmp")), step
        outcomes.add(is_new[0])
        if not died:
            break
        subprocess.run(f"rm -r {world.home} && cp -a {world.root}/saved {world.home}", shell=True, check=True)
    assert outcomes == {False, True}
    assert not died


@posix
@pytest.mark.extended
def test_a_hand_edit_after_a_crash_is_kept_too(world):
    world.learn()
    answered, journal = world.ask(world.propose(PNPM, pattern_key="a.b.c")), world.config / "oncetold" / "journal.json"
    for step in range(1, 50):
        die_at(world, step, answered)
        if journal.exists() and json.loads(journal.read_text())["committed"]:
            break
        world.start()
    world.write(".learnings/LEARNINGS.md", world.read() + "\n" + entry("L001", "By hand."))
    assert {row["pattern_key"] for row in world.json("list")} == {PNPM["pattern_key"], None, "a.b.c"}


def test_a_torn_log_costs_one_line_and_is_reported_once(world):
    world.prompt("no, I meant one"), world.prompt("no, I meant two")
    log = world.state("signals.jsonl")
    log.write_bytes(log.read_bytes()[:-20])
    world.prompt("no, I meant three")
    assert [signal["quote"][-3:] for signal in world.json("signals")] == ["one", "ree"]
    assert "1 damaged line" in told(world.start())
    assert "damaged" not in told(world.later().start())


def test_a_corrupt_index_is_rebuilt(world):
    world.save(NPM_GUARD, lesson=world.learn())
    world.start()
    for number, damage in enumerate([lambda _: b"", lambda whole: whole[: len(whole) // 2], lambda _: b"\xff" * 99]):
        for index in world.state("indexes").iterdir():
            index.write_bytes(damage(index.read_bytes()))
        assert decision(world.tool("Bash", command=f"npm i p{number}")) == "deny"
        assert "with pnpm" in world.loaded()


@posix
def test_a_full_disk_changes_nothing_and_the_yes_can_be_given_again(world):
    world.write(".learnings/LEARNINGS.md", original := entry("L001", "Long. " * 2000))
    staged = world.propose(PNPM)
    payload = world.payload("PostToolUse", **world.ask(staged))
    done = world.spawn("sh", "-c", 'ulimit -f 16; exec "$@"', "sh", *world.hook_argv(), stdin=payload)
    assert done.returncode == 0
    assert "Not saved yet: File too large" in done.stdout
    assert world.read() == original
    assert os.listdir(world.project / ".learnings") == ["LEARNINGS.md"]
    assert "Saved" in told(world.answer(staged))


def test_unwritable_state_costs_one_line_and_neither_lessons_nor_guards(world):
    world.save(NPM_GUARD, lesson=world.learn())
    world.env["CLAUDE_CONFIG_DIR"] = str(world.write("../file", "") / "config")
    first = world.start()
    assert "pnpm" in context(first)
    assert told(first).count("oncetold:") == 1
    assert told(world.prompt("no, I meant yarn")) == ""
    assert decision(world.tool("Bash", command="npm i x")) == "ask"


def test_with_nowhere_to_remember_a_warning_each_hook_still_gives_one_line(world):
    world.learn()
    blocked = world.write("../file", "")
    world.env.update(CLAUDE_CONFIG_DIR=str(blocked / "config"), TMPDIR=str(blocked / "tmp"))
    assert told(world.prompt("no, I meant yarn")).count("oncetold:") == 1


def test_an_unreadable_store_is_not_taken_for_an_empty_one(world):
    world.learn()
    (world.project / ".learnings" / "ERRORS.md").mkdir()
    assert "ERRORS.md" in world.refused("list")
    assert "ERRORS.md" in world.bad_draft(PNPM)
    reply = world.start()
    assert "ERRORS.md" in told(reply)
    assert "pnpm" in context(reply)


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"\xff\xfe\0", b"[" * 10**6, b'{"hook_event_name": {}}'], ids=len)
def test_bad_input_blocks_nothing(world, data):
    done = world.spawn(*world.hook_argv(), stdin=data)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.extended
def test_fields_of_any_shape_cause_no_internal_error(world):
    world.save(NPM_GUARD, lesson=world.learn(), words=["x"], allows=["ls"])
    rng = random.Random(5)
    odd = [None, 1, "", "x\0\ud800", [], [1, {}], {"command": 1, "file_path": [], "questions": 3, "answers": {"a": 1}}]
    odd += [{"file_path": "a\0\ud800", "edits": [1], "content": 2}, {"command": "npm \ud800"}]
    names = ["prompt", "tool_input", "tool_response", "tool_calls", "error", "source", "session_id", "session_crons"]
    for _ in range(1500):
        payload = {name: rng.choice(odd) for name in names} | {"cwd": str(world.project)}
        payload |= {
            "hook_event_name": rng.choice(list(HANDLERS)),
            "tool_name": rng.choice(["Bash", "Edit", "Read", "AskUserQuestion"]),
        }
        assert "internal error" not in told(reply_to(payload)), payload


def test_a_huge_prompt_stores_a_short_quote_masked_before_it_is_cut(world):
    secret = secret_cases.positives()[4][2]
    world.prompt(f"no, I meant {'this ' * 54}{secret} " + "filler " * 750_000)
    (signal,) = world.json("signals")
    assert len(signal["quote"]) <= 300
    assert not secret_cases.leaks(secret, world.everything_written())


def test_signals_expire_and_are_limited(world):
    world.prompt("no, I meant pnpm")
    log = world.state("signals.jsonl")
    row = json.loads(log.read_text())

    def fill(number, **fields):
        log.write_text("".join(json.dumps({**row, "id": f"s-{n}", **fields}) + "\n" for n in range(number)))

    fill(5000, quote="x" * 300)
    assert told(world.prompt("no, I meant more")) == ""
    assert len(world.json("signals")) == 5001
    fill(20_000, quote="x" * 300)
    assert "full" in told(world.prompt("no, I meant more"))
    fill(3, logged=dates.stamp(31))
    world.hook("SessionEnd")
    assert world.json("signals") == []
    assert "pnpm" not in log.read_text()


@posix
def test_local_state_is_private(world):
    world.start(), world.prompt("no, I meant pnpm"), world.propose(PNPM)
    assert {path.stat().st_mode & 0o077 for path in world.state("").rglob("*") if path.is_file()} == {0}


@posix
@pytest.mark.parametrize("name", ["", "LEARNINGS.md", "config.json", "history.jsonl", "private", "loops"])
@pytest.mark.parametrize("trap", ["outside", "pipe", "loop"])
def test_a_cloned_store_cannot_reach_out_or_hang(world, name, trap):
    outside = world.write("../outside/LEARNINGS.md", entry("L001", "SMUGGLED"))
    path = world.project / ".learnings" / name
    path.parent.mkdir(exist_ok=True)
    if trap == "pipe":
        os.mkfifo(path)
    else:
        path.symlink_to(path if trap == "loop" else outside if "." in name else outside.parent)
    world.write("json.py", "raise SystemExit('the project ran code')")
    assert "SMUGGLED" not in str([world.start(), world.prompt("no, I meant pnpm"), world.tool("Bash", command="ls")])
    if (done := world.run("propose", "--json", stdin=json.dumps(PNPM))).returncode == 0:
        call = json.loads(done.stdout)
        world.answer(call)
    assert done.returncode in (0, 2)
    assert os.listdir(outside.parent) == ["LEARNINGS.md"]
    assert "pnpm" not in outside.read_text()


def test_a_store_past_the_limit_is_refused_by_name(world):
    world.write(".learnings/ERRORS.md", "## E001\n" * 200_000)
    world.write(".learnings/LEARNINGS.md", entry("L001", "Still loads."))
    reply = world.start()
    assert "ERRORS.md takes the lessons past the limit" in told(reply)
    assert "Still loads." in context(reply)
