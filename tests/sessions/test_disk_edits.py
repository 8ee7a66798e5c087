"""Edits that no call shows, in the real clients."""

import json
import sys
import threading
import time

import pytest

from oncetold.app.install import plugin
from oncetold.clients.workarounds import wait_until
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


@pytest.mark.extended
def test_what_an_interrupted_program_wrote_is_found_and_the_users_next_edit_is_not(host, world):
    host.add_program("codemod", "echo 'let a: any' >> src/cart.ts; touch ../written; sleep 30")
    guard(world, NO_ANY)
    with host.session() as session:

        def interrupt():
            wait_until((world.project / "../written").exists, 30)
            session.write({"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}})

        threading.Thread(target=interrupt).start()
        session.send("fix it", bash("codemod"), decide=allow)
        time.sleep(0.1)
        world.write("src/mine.ts", "let b: any\n")
        session.send("go on", say("Done."), say("I have seen it."))
    assert host.api.model_saw(FOUND)
    assert not host.api.model_saw("mine.ts:1")


@pytest.mark.extended
def test_what_a_program_in_the_background_wrote_is_found(host, world):
    host.add_program("codemod", "until test -e ../go; do sleep 0.1; done; echo 'let a: any' >> src/cart.ts")
    guard(world, NO_ANY)
    with host.session() as session:
        session.send("fix it", call("Bash", command="codemod", run_in_background=True), say("It runs."), decide=allow)
        host.api.script[:] = [say("Done."), say("I have seen it.")]
        world.write("../go", "")
        session.wait()
    assert host.api.model_saw(FOUND)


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
