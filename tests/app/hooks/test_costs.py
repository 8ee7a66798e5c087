"""What keeps the everyday hooks quick. benchmarks/hooks.py times them."""

import json
import sys

import pytest

from oncetold.checks.shell import parser
from oncetold.clients import speech
from oncetold.launch import ends_early
from support.scenes import Scene, accept, lesson_with

CHECKS = [
    {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}},
    {"on": "command", "commands": ["git push"], "asked": ["push"]},
    {"on": "edit", "paths": ["*.ts"], "pattern": r":\s*any\b"},
    {"on": "read", "paths": [".env"]},
    {"on": "stop", "words": ["delve"]},
]
SLOW = {"dataclasses", "inspect", "subprocess", "difflib", "shutil", "pathlib", "tempfile", "hashlib"}
LIBRARIES = {"jinja2", "rich", "yaml", "frontmatter", "charset_normalizer"}


def imported_by(world, event, **fields):
    done = world.spawn(sys.executable, "-X", "importtime", *world.hook_argv()[1:], stdin=world.payload(event, **fields))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "oncetold.launch" in imported
    assert "internal error" not in done.stdout
    return imported


def call_of(tool, **given):
    return {"tool_name": tool, "tool_input": given, "tool_use_id": tool, "tool_response": {"stdout": "3 passed"}}


@pytest.fixture
def started(world):
    world.save(lesson_with(CHECKS))
    world.start()
    return world


def test_everyday_hooks_import_nothing_slow(started):
    imported = imported_by(started, "Stop", last_assistant_message="Here it is.")
    imported |= imported_by(started, "UserPromptSubmit", prompt="add a page for settings")
    edit = call_of("Write", file_path="src/a.ts", content="let a = 1")
    for call in (call_of("Bash", command="pnpm test"), edit, call_of("Read", file_path="a"), call_of("mcp__a__b")):
        imported |= imported_by(started, "PreToolUse", **call)
        imported |= imported_by(started, "PostToolUse", **call)
    assert not imported & (SLOW | LIBRARIES)


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit"])
def test_the_dearer_ones_import_no_library(started, event):
    assert not imported_by(started, event, prompt="no, I meant pnpm") & LIBRARIES


@pytest.mark.parametrize("command", ["ls", "pnpm build"])
def test_the_hooks_after_a_plain_call_end_early(started, command):
    call = call_of("Bash", command=command)
    started.hook("PreToolUse", **call)
    assert "json" not in imported_by(started, "PostToolUse", **call)
    assert "json" not in imported_by(started, "PostToolBatch", tool_calls=[call])


def test_a_call_that_ends_early_is_in_the_log_all_the_same(started):
    started.commit()
    call = {**call_of("Bash", command="pnpm tasks"), "duration_ms": 1200}
    started.hook("PreToolUse", **call)
    started.write("src/a.ts", "let a: any")
    assert "json" not in imported_by(started, "PostToolUse", **call)
    assert started.hook("Stop")["decision"] == "block"


def test_one_that_was_moved_to_the_background_does_not_end_early(world):
    call = {**call_of("Bash", command="pnpm tasks"), "tool_response": {"backgroundTaskId": "b1"}}
    assert not ends_early(world.payload("PostToolUse", **call).encode())


@pytest.mark.parametrize("result", ["The user doesn't want to proceed with this tool use.", speech.NO_PERMISSION])
def test_a_batch_with_a_refusal_is_not_passed_over(world, result):
    assert speech.denial_feedback(result) is not None
    assert not ends_early(world.payload("PostToolBatch", tool_calls=[{"tool_response": result}]).encode())


@pytest.mark.parametrize("given", [{"hook_event_name": "PostToolBatch"}, '"hook_event_name": "PostToolBatch"'])
def test_nor_is_a_call_that_speaks_of_batches(given):
    payload = {"tool_input": given, "session_id": "s", "hook_event_name": "PreToolUse"}
    assert not ends_early(json.dumps(payload).encode())


def test_a_script_is_parsed_once(world, monkeypatch):
    accept(world, lesson_with(CHECKS))
    scene, parsed, parse = Scene(world), [], parser.read_commands
    monkeypatch.setattr(parser, "read_commands", lambda *given: parsed.append(given) or parse(*given))
    scene.hook("PreToolUse", tool_name="Bash", tool_input={"command": "cat .learnings/once.md && pnpm test"})
    assert len(parsed) == 1


def test_a_call_reads_nothing_of_the_lessons_that_have_no_check(started):
    started.learn(summary="Feed the quokka.")
    started.tool("Bash", command="ls")
    (cache,) = started.state("indexes").glob("*-checks.json")
    assert "quokka" not in cache.read_text()
