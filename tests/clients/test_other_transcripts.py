"""`scan` and `replay` on the transcripts of Codex and Copilot CLI."""

import json

import pytest

from oncetold.clients.transcripts.reading import events_of, last_prompts
from support.past import Past
from support.recorded import Recorded
from support.scenes import accept, lesson_with


@pytest.fixture(params=["codex", "copilot"])
def recorded(world, request):
    """A command, a continuation by a hook, a correction and a refusal."""
    session = Recorded(world, request.param)
    session.keep_the_recorded_transcript()
    return session


def test_scan_finds_the_projects_session_and_no_others(world, recorded):
    found = world.json("scan")
    assert (found["files"], found["rejections"]) == (1, 1)
    elsewhere = world.at(world.home / "other")
    assert elsewhere.json("scan")["files"] == 0


def test_a_digest_has_the_persons_words_and_not_a_hooks(world, recorded):
    digest = world.out("scan", "--digest")
    assert "no, I meant pnpm" in digest
    assert "Continuation" not in digest


@pytest.mark.parametrize("check", [{"on": "command", "commands": ["echo npm"]}, {"on": "stop", "words": ["npm"]}])
def test_replay_counts_commands_and_ends_of_turns(world, recorded, check):
    accept(world, lesson_with([check]))
    assert world.json("replay")["lessons"][0]["fired"] == 1


def codex_line(**payload):
    return {"timestamp": "2026-12-01T10:00:00.000Z", "type": "event_msg", "payload": payload}


def test_replay_counts_a_patch_of_several_files_once(world):
    codex = Recorded(world, "codex")
    codex.keep_the_recorded_transcript()
    changes = {
        str(world.project / "a.py"): {"type": "add", "content": "print(1)\n"},
        str(world.project / "b.py"): {"type": "update", "unified_diff": "@@ -1 +1 @@\n-pass\n+print(2)\n"},
    }
    kept = {str(world.project / "c.py"): {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n print(3)\n-a\n+b\n"}}
    for key, changed in (("1", changes), ("2", kept)):
        codex.write_down(codex_line(type="item_completed", item={"type": "FileChange", "id": key, "changes": changed}))
    accept(world, lesson_with([{"on": "edit", "paths": ["*.py"], "words": ["print"]}]))
    assert world.json("replay")["lessons"][0]["fired"] == 1


def patched(world, key, change, status="completed"):
    item = {"type": "FileChange", "id": key, "changes": {str(world.project / "a.md"): change}, "status": status}
    return codex_line(type="item_completed", item=item)


def test_edits_follows_the_patches_that_succeeded(world):
    Recorded(world, "codex").write_down(
        {"type": "session_meta", "payload": {"id": "s", "cwd": str(world.project)}},
        patched(world, "1", {"type": "add", "content": "Hello\nSales rose.\n"}),
        patched(world, "2", {"type": "update", "unified_diff": "@@ -2 +2 @@\n-Sales rose.\n+Sales soared.\n"}),
        patched(world, "3", {"type": "add", "content": "Never written\n"}, status="failed"),
    )
    world.write("a.md", "Hello\nSales grew by 4%.\n")
    assert world.out("edits").splitlines()[-3:] == [" Hello", "-Sales soared.", "+Sales grew by 4%."]


@pytest.mark.parametrize(("now", "said"), [("one\nand\ntwo\n", "No edits"), ("1\nand\ntwo\n", "may have changed")])
def test_without_the_earlier_text_edits_looks_for_each_passage(world, now, said):
    Recorded(world, "codex").write_down(
        {"type": "session_meta", "payload": {"id": "s", "cwd": str(world.project)}},
        patched(world, "1", {"type": "update", "unified_diff": "@@ -1 +1 @@\n-a\n+one\n@@ -3 +3 @@\n-b\n+two\n"}),
    )
    world.write("a.md", now)
    assert said in world.out("edits")


def test_an_older_codex_transcript_has_only_calls_and_their_output(world):
    codex = Recorded(world, "codex")
    arguments = json.dumps({"command": ["bash", "-lc", "npm install"]})
    codex.write_down(
        {"type": "session_meta", "payload": {"id": "old", "cwd": str(world.project)}},
        codex_line(type="user_message", message="add zod"),
        codex_line(type="function_call", name="shell", call_id="1", arguments=arguments),
        codex_line(type="function_call_output", call_id="1", output="Exit code: 1\nOutput:\nno network"),
        codex_line(type="user_message", message="# Context\n## My request for Codex:\nno, I meant pnpm"),
    )
    found = world.json("scan")
    assert (found["turns"], found["tool_errors"]) == (2, 1)
    assert "Context" not in world.out("scan", "--digest")


@pytest.mark.parametrize("odd", [None, 7, "text", [1], {"a": []}])
def test_fields_of_any_shape_are_survived(world, recorded, odd):
    records = [json.loads(line) for line in recorded.text("transcript.jsonl").splitlines()]
    spoilt = [variant for record in records for variant in variants_of(record, odd)]
    assert list(events_of([records[0], *spoilt], "name"))


def variants_of(value, odd):
    """With each of its parts in turn replaced."""
    yield from [{**value, name: odd} for name in value]
    for name, part in value.items():
        if isinstance(part, dict):
            yield from [{**value, name: variant} for variant in variants_of(part, odd)]


def test_compressed_codex_sessions_are_counted_and_said(world):
    packed = world.write("../.codex/sessions/2026/rollout-1.jsonl.zst", b"\x28\xb5\x2f\xfd")
    for command in (["scan"], ["scan", "--digest"], ["replay"]):
        assert "Left out 1 compressed Codex session" in world.out(*command)
    assert world.json("scan")["compressed_files"] == 1
    assert "zstd -d" in world.refused("scan", packed)


def test_the_last_prompts_of_a_live_session(world):
    session = (
        Past(world).user("one").say("Done.").user("<command-name>/fix</command-name><command-args>it</command-args>")
    )
    session.say("Done.").user("Stop hook feedback: go on", isMeta=True).user("three")
    assert last_prompts(str(session.path), 2) == ["/fix it", "three"]
    assert last_prompts(str(world.root / "gone.jsonl"), 2) == []
