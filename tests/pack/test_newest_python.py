"""The hooks and the commands, on the newest Python and with warnings as errors."""

import sysconfig

import pytest

from support.tools import newest_python
from support.world import NPM_GUARD, PNPM, REPO, context, decision

pytestmark = pytest.mark.extended


@pytest.fixture
def newest(world):
    world.save(NPM_GUARD, lesson=world.learn())
    later = world.later()
    later.python = newest_python()
    later.env = {**world.env, "PYTHONWARNINGS": "error"}
    return later


def test_the_hooks_notice_load_and_guard(newest):
    assert PNPM["summary"] in context(newest.start())
    assert "self-improvement" in context(newest.prompt("no, I meant the staging database"))
    assert decision(newest.tool("Bash", command="npm i zod")) == "deny"
    assert newest.hook("Stop") == {}
    assert newest.hook("SessionEnd") == {}


def test_the_hooks_save(world, newest):
    newest.answer(world.propose(PNPM, summary="Indent with tabs.", pattern_key="code.indent.tabs"))
    assert "Indent with tabs." in world.read()


def test_the_commands_run(newest):
    newest.env["PYTHONPATH"] = sysconfig.get_path("purelib")  # each library has a pure Python form
    assert "stops: 1" in newest.out("demo")
    assert PNPM["summary"] in newest.out("list")
    assert newest.json("stats")["lessons"] != []
    assert newest.json("undo")["kind"] == "undo"
    assert "sound" in newest.out("doctor", "--check")


def test_every_module_compiles_without_a_warning(world):
    done = world.spawn(
        *(newest_python(), "-W", "error", "-m", "compileall", "-fq", str(REPO / "scripts")),
        PYTHONPYCACHEPREFIX=str(world.root / "bytecode"),
    )
    assert (done.returncode, done.stdout) == (0, "")
