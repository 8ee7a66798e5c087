"""`install --client` and `uninstall --client`, with the real Codex and Copilot CLI."""

import pytest

from support.network import loopback_only
from support.other_clients import Codex, Copilot

pytestmark = pytest.mark.extended


@pytest.fixture
def clients(world):
    with loopback_only(), Codex(world.root) as codex, Copilot(world.root) as copilot:
        world.env["PATH"] = codex.env["PATH"]
        yield codex, copilot


def test_leaving_one_client_breaks_no_other(world, clients):
    codex, copilot = clients
    for client in clients:
        world.out("install", "--client", client.key, "--program", client.binary)
    assert "FIX Codex has the plugin, but skips its hooks" in world.out("doctor")
    world.out("uninstall", "--client", "codex", "--program", codex.binary)
    assert "Codex does not have the plugin" in world.out("doctor")
    copilot.add_program("python3", "exit 127")
    copilot.headless("hello", copilot.shell("oncetold stats"))
    assert copilot.api.model_saw("Tell the user: No lessons yet")
    assert copilot.api.model_saw("exit code 0")
    world.out("uninstall", "--client", "copilot", "--program", copilot.binary)
    assert "oncetold" not in copilot.plugin("list")
