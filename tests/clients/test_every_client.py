"""What holds whichever client runs the pack."""

import json
import sys

import pytest

from oncetold import __version__
from oncetold.app.hooks.dispatch import HANDLERS, reply_to
from oncetold.clients.actions import edits_in
from oncetold.clients.protocol import client_of
from oncetold.core.errors import Outside
from oncetold.core.project import Project
from oncetold.proposals.plan import checked_target
from support.scenes import accept
from support.world import PNPM, REPO

PAYLOADS = sorted(REPO.glob("tests/clients/*-payloads/*.json"))
GEMINI = {"hook_event_name": "SessionStart", "timestamp": "2026-12-25T10:57:42Z", "transcript_path": "/session-1.jsonl"}
CURSOR = {"hook_event_name": "sessionStart", "cursor_version": "2.4"}


def test_each_recorded_payload_is_known_for_its_clients():
    for path in PAYLOADS:
        assert f"{client_of(json.loads(path.read_bytes())).KEY}-payloads" == path.parent.name, path


@pytest.mark.parametrize("odd", [None, 7, "text", [1], {"a": []}])
def test_fields_of_any_shape_are_decoded(odd):
    for path in PAYLOADS:
        payload = json.loads(path.read_bytes())
        for name in payload:
            assert isinstance(client_of(payload).decode({**payload, name: odd}).name, str)


def test_claude_codes_hooks_import_no_other_client(world):
    call = world.payload("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    imports = world.spawn(sys.executable, "-X", "importtime", *world.hook_argv()[1:], stdin=call).stderr
    assert "oncetold.clients.claude" in imports
    assert not [name for name in ("codex", "copilot", "other_clients") if f".{name}" in imports]


@pytest.mark.parametrize("payload", [GEMINI, CURSOR])
def test_an_unsupported_client_is_told_so_once_and_gets_nothing_else(world, payload):
    accept(world, PNPM)
    first, second = [reply_to({**payload, "cwd": str(world.project), "session_id": name}) for name in "ab"]
    assert "does not work in" in first["systemMessage"]
    assert PNPM["summary"] not in str(first)
    assert second == {}


def test_in_an_unsupported_client_propose_points_to_the_terminal(world):
    done = world.run("propose", "--json", stdin=json.dumps(PNPM), GEMINI_CLI="1", CLAUDE_CODE_SESSION_ID="")
    assert "oncetold review" in json.loads(done.stdout)["ask_with"]


@pytest.mark.parametrize("folder", [".codex-plugin", ".github/plugin"])
def test_the_manifests_agree_with_the_code(folder):
    manifest = json.loads((REPO / folder / "plugin.json").read_text())
    assert manifest["version"] == __version__
    assert set(json.loads((REPO / manifest["hooks"]).read_text())["hooks"]) <= set(HANDLERS)


SETTINGS = """.codex/config.toml .codex/hooks.json .codex/rules/a.rules .codex-plugin/plugin.json .github/hooks/a.json
.github/copilot/settings.json .github/mcp.json .gemini/settings.json .cursor/cli.json .opencode/plugins/a.js
opencode.jsonc app/.codex/config.toml"""


@pytest.mark.parametrize("name", SETTINGS.split())
def test_no_proposal_may_target_a_clients_settings(world, name):
    with pytest.raises(Outside, match="settings or hook file"):
        checked_target(Project(str(world.project.resolve())), name)


@pytest.mark.parametrize(
    "name", [".github/copilot-instructions.md", ".cursor/rules/a.mdc", ".agents/skills/a/SKILL.md"]
)
def test_a_clients_instructions_may_be_edited(world, name):
    assert checked_target(Project(str(world.project.resolve())), name)


@pytest.mark.parametrize(
    ("body", "after"),
    [
        ("@@ def f\n a\n-b\n+B\n@@\n-d\n+D\n*** End of File", "a\nB\nc\nD\n"),
        (" b\r\n+new\r\n c\r", "a\nb\nnew\nc\nd\n"),
        ("@@\n+e", "a\nb\nc\nd\ne\n"),
    ],
)
def test_a_patch_gives_the_file_that_it_would_leave(tmp_path, body, after):
    (edit,) = edits_in(f"*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch\n", str(tmp_path))
    assert edit.applied_to("a\nb\nc\nd\n") == after


def test_a_patch_that_moves_a_file_touches_both_paths(tmp_path):
    old, new = edits_in("*** Update File: a\n*** Move to: b c\n@@\n-x\n+y\n", str(tmp_path))
    assert (old.path, old.deletes) == (str(tmp_path / "a"), True)
    assert new.path == str(tmp_path / "b c")
