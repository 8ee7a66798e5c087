"""One store goes through the real Claude Code, Codex and Copilot CLI, and each saves a lesson with a check."""

import json

import pytest

from oncetold.app.install import plugin
from support.api import ask_as_printed, bash, call, proposing, say
from support.client import answering
from support.other_clients import PATIENCE, Codex, Copilot
from support.world import PNPM

pytestmark = pytest.mark.extended
IN_CLAUDE_CODE = {**PNPM, "instead": "Run `pnpm add`.", "checks": [{"on": "command", "commands": ["npm install"]}]}
IN_CODEX = {
    "kind": "lesson",
    "summary": "Leave the *generated* files in `dist` alone.",
    "action": "Change the source and build.",
    "pattern_key": "build.output.edits",
    "quote": "no, I meant the source file",
    "instead": "Change the source.",
    "checks": [{"on": "edit", "paths": ["dist/**"]}],
}
IN_COPILOT = {
    "kind": "lesson",
    "summary": "Run the tests before calling work shipshape.",
    "action": "Run `make test`.",
    "pattern_key": "work.tests.finishing",
    "quote": "no, I told you to test it first",
    "instead": "Run `make test`.",
    "checks": [{"on": "stop", "words": ["shipshape"], "needs": {"ran": ["make test"]}}],
}
PATCH = "*** Begin Patch\n*** Add File: dist/app.js\n+1\n*** End Patch\n"


def proposing_in(client, draft):
    return client.shell(f"oncetold propose --json <<'EOF'\n{json.dumps(draft)}\nEOF")


def stopped_by(draft):
    return f"{draft['summary']} Instead: {draft['instead']}"


def loaded(draft):
    return f"] {draft['summary']}"


@pytest.fixture
def others(host, world):
    """Installed with their own marketplace commands, from a copy that has no tests in it."""
    host.add_program("npm", "touch npm-ran")
    host.add_program("make", "test -e passes")
    (world.project / "dist").mkdir()
    market = world.root / "market"
    plugin.assemble(str(market))
    with Codex(world.root) as codex, Copilot(world.root) as copilot:
        for client, verb in ((codex, "add"), (copilot, "install")):
            client.plugin("marketplace", "add", market)
            client.plugin(verb, plugin.NAME)
        yield codex, copilot


def test_each_client_obeys_what_the_others_saved_and_saves_its_own(host, world, others):
    codex, copilot = others
    with host.session() as session:
        session.send(PNPM["quote"], proposing(IN_CLAUDE_CODE), ask_as_printed, decide=answering("Save"))
    assert "FIX Codex has the plugin, but skips its hooks" in world.out("doctor")
    save_in_codex(codex)
    assert "ok  Codex has the plugin, and its hooks are trusted" in world.out("doctor")
    save_in_copilot(copilot, world)
    assert "ok  Copilot CLI has the plugin" in world.out("doctor")
    obey_in_codex(codex)
    obey_in_claude_code(host)
    assert not (world.project / "npm-ran").exists()
    assert not list((world.project / "dist").iterdir())
    assert world.json("scan")["turns"] == 6  # those that were typed, and no hook's continuation
    fired = [lesson["fired"] for lesson in world.json("replay")["lessons"]]
    assert sorted(fired) == [3, 3, 4]


def save_in_codex(codex):
    refused = [codex.shell("npm install zod"), codex.shell("npm install zod")]
    codex.api.script[:] = [*refused, proposing_in(codex, IN_CODEX), codex.ask_as_printed, say("All set.")]
    with codex.tui(IN_CODEX["quote"]) as tui:
        codex.trust_the_hooks(tui)
        assert IN_CODEX["summary"] in tui.screen("Your answer", PATIENCE)
        tui.keys("Down", "Enter")
        tui.screen("All set.", PATIENCE)
        tui.screen("oncetold: Saved", PATIENCE)  # which Codex may draw later
    assert codex.api.model_saw(loaded(IN_CLAUDE_CODE))
    assert codex.api.model_saw(stopped_by(IN_CLAUDE_CODE))


def save_in_copilot(copilot, world):
    refused = [copilot.shell("npm install zod"), call("create", path=f"{world.project}/dist/app.js", file_text="1")]
    copilot.api.script[:] = [*refused, say("Stuck.")]
    with copilot.tui("-i", "add zod to the bundle") as tui:
        tui.screen("Stuck.", PATIENCE)
        saving = [proposing_in(copilot, IN_COPILOT), copilot.ask_as_printed]
        copilot.api.script[:] = [*saving, say("It is shipshape."), say("Not tested yet.")]
        tui.keys(IN_COPILOT["quote"], "Enter")
        assert IN_COPILOT["summary"] in tui.screen("type your answer", PATIENCE)
        tui.keys("Down", "Enter")
        tui.screen("Not tested yet.", PATIENCE)
    assert copilot.api.model_saw("This may be a correction")
    assert copilot.api.model_saw(stopped_by(IN_COPILOT))
    for draft in (IN_CLAUDE_CODE, IN_CODEX):
        assert copilot.api.model_saw(loaded(draft))
        assert copilot.api.model_saw(stopped_by(draft))


def obey_in_codex(codex):
    """The tests fail, which only the transcript tells the hook."""
    patches = [call("apply_patch", patch=PATCH), codex.shell(f"apply_patch <<'EOF'\n{PATCH}EOF")]
    codex.headless("finish it", *patches, codex.shell("make test"), say("It is shipshape."), say("They fail."))
    assert codex.api.model_saw(loaded(IN_COPILOT))
    assert codex.api.model_saw(stopped_by(IN_CODEX))
    assert codex.api.model_saw(IN_COPILOT["summary"] + " Instead:")


def obey_in_claude_code(host):
    with host.session() as session:
        session.send("finish it", bash("echo 1 > dist/app.js"), say("It is shipshape."), say("Not tested yet."))
    for draft in (IN_CODEX, IN_COPILOT):
        assert host.api.model_saw(loaded(draft))
        assert host.api.model_saw(stopped_by(draft))
