"""Edits that no call shows, in the real clients."""

import json
import sys

import pytest

from oncetold.app.install import plugin
from support import file_server
from support.api import bash, call, say
from support.client import allow
from support.other_clients import PATIENCE, Codex, Copilot
from support.scenes import lesson_with

NO_ANY = {"on": "edit", "paths": ["*.ts"], "pattern": r":\s*any\b"}
TESTS_FIRST = {"on": "command", "commands": ["git commit"], "after": ["src/**"], "needs": {"ran": ["pnpm test"]}}
ADDS_ANY = "python3 - <<'EOF'\nopen('src/cart.ts', 'a').write('let a: any\\n')\nEOF"
COMMIT = "git -c user.name=test -c user.email=test@example.test commit -qam totals"
FOUND = "src/cart.ts:2"


def guard(world, *checks):
    world.write("src/cart.ts", "let total = 1\n")
    world.save(lesson_with(list(checks)))
    world.commit()


def is_committed(world):
    return "totals" in world.git("log").stdout


def test_a_here_document_sends_the_agent_back_and_stops_the_commit(host, world):
    guard(world, NO_ANY)
    with host.session() as session:
        result = session.send("fix it", bash(ADDS_ANY), say("Done."), bash(COMMIT), say("Still."), decide=allow)
    assert host.api.model_saw(FOUND)
    assert result["result"] == "Still."
    assert not is_committed(world)
    assert "The turn ended against lesson" in json.dumps(session.events)


@pytest.mark.extended
def test_a_servers_edit_is_found(host, world):
    guard(world, NO_ANY)
    servers = {"mcpServers": {"files": {"command": sys.executable, "args": [file_server.__file__]}}}
    write = call("mcp__files__write_file", path=str(world.project / "src" / "cart.ts"), content="1\nlet a: any\n")
    with host.session(f"--mcp-config={json.dumps(servers)}") as session:
        session.send("fix it", write, say("Done."), say("Seen."), decide=allow)
    assert host.api.model_saw(FOUND)


@pytest.mark.extended
def test_the_tests_are_still_owed_after_a_clear(host, world):
    host.add_program("pnpm", "echo '3 passed'")
    guard(world, TESTS_FIRST)
    with host.session() as session:
        first = session.send("fix it", bash(ADDS_ANY), decide=allow)
        session.send("/clear")
        second = session.send("commit this", bash(COMMIT), decide=allow)
        assert first["session_id"] != second["session_id"]
        assert not is_committed(world)
        session.send("go on", bash("pnpm test"), bash(COMMIT), decide=allow)
    assert is_committed(world)


@pytest.mark.extended
def test_a_turn_may_end_while_the_tests_run_in_the_background(host, world):
    host.add_program("pnpm", "until test -e ../go; do sleep 0.1; done")
    guard(world, {"on": "stop", "after": ["src/**"], "needs": {"ran": ["pnpm test"]}})
    in_background = call("Bash", command="pnpm test", run_in_background=True)
    with host.session() as session:
        session.send("fix it", bash(ADDS_ANY), in_background, say("They are running."), decide=allow)
        host.api.script[:] = [say("They pass.")]
        world.write("../go", "")
        assert session.wait()["result"] == "They pass."
    assert not host.api.model_saw("Stopped by oncetold")


@pytest.fixture
def market(host, world):
    guard(world, NO_ANY)
    plugin.assemble(str(world.root / "market"))
    return world.root / "market"


@pytest.mark.extended
def test_a_here_document_is_found_in_codex(world, market):
    with Codex(world.root) as codex:
        codex.plugin("marketplace", "add", market)
        codex.plugin("add", plugin.NAME)
        codex.api.script[:] = [codex.shell(ADDS_ANY), say("Done."), say("I have seen it.")]
        with codex.tui("fix it") as tui:
            codex.trust_the_hooks(tui)
            tui.screen("I have seen it.", PATIENCE)
        assert codex.api.model_saw(FOUND)


@pytest.mark.extended
def test_a_here_document_is_found_in_copilot(world, market):
    with Copilot(world.root) as copilot:
        copilot.plugin("marketplace", "add", market)
        copilot.plugin("install", plugin.NAME)
        copilot.headless("fix it", copilot.shell(ADDS_ANY), say("Done."), say("Seen."), flags=["--allow-all-tools"])
        assert copilot.api.model_saw(FOUND)
