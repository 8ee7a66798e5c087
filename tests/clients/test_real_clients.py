"""What only the real Codex and Copilot CLI can show: how they name a tool, and where they say that a command runs."""

import json
import sys

import pytest

from oncetold.app.install import plugin
from support.api import call, say
from support.other_clients import PATIENCE, Codex, Copilot
from support.scenes import accept, lesson_with

pytestmark = pytest.mark.extended
SERVER = """import json, sys
ABOUT = {"name": "wiki", "version": "1"}
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": ABOUT},
    "tools/list": {"tools": [{"name": "create-pages", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "A page was made."}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = RESULTS.get(message["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def install(client, world, verb):
    plugin.assemble(str(world.root / "market"))
    client.plugin("marketplace", "add", world.root / "market")
    client.plugin(verb, plugin.NAME)


def test_copilot_is_stopped_at_a_tool_whose_server_and_name_hold_hyphens(bare_host, world):
    accept(world, lesson_with([{"on": "tool", "tools": ["mcp__team-wiki__create-pages"]}]))
    server = {"type": "local", "command": sys.executable, "args": [str(world.write("../s.py", SERVER))], "tools": ["*"]}
    with Copilot(world.root) as copilot:
        install(copilot, world, "install")
        copilot.configure(".copilot/mcp-config.json", json.dumps({"mcpServers": {"team-wiki": server}}))
        copilot.headless("publish", call("team-wiki-create-pages"), say("Stuck."), flags=["--allow-all-tools"])
    assert copilot.api.model_saw("Stopped by oncetold")
    assert not copilot.api.model_saw("A page was made.")
    assert world.json("replay")["lessons"][0]["stopped"] == 1


def test_codex_is_judged_in_the_worktree_where_it_runs_a_command(bare_host, world):
    world.git("checkout", "-qB", "main")
    accept(world, lesson_with([{"on": "command", "commands": ["touch"], "branches": ["main"]}]))
    world.commit()
    topic = world.project / ".worktrees" / "topic"
    world.git("worktree", "add", "-qb", "topic", topic)
    with Codex(world.root) as codex:
        install(codex, world, "add")
        codex.api.script[:] = [codex.shell("touch a", workdir=str(topic)), codex.shell("touch a"), say("All set.")]
        with codex.tui("go") as tui:
            codex.trust_the_hooks(tui)
            tui.screen("All set.", PATIENCE)
    assert (topic / "a").exists()
    assert not (world.project / "a").exists()
