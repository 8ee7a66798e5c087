"""What `install` finds, pins and leaves alone."""

import json
import os
import sys

import pytest

from oncetold.app.install import launcher, plugin
from oncetold.clients.claude import CLIENT
from oncetold.core.errors import Problem
from support.world import PNPM, REPO

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the made-up programs are shell scripts")


@pytest.mark.extended
def test_a_projects_own_settings_are_left_alone(world, bare_host):
    source = {"source": "directory", "path": str(REPO)}
    settings = json.dumps({"extraKnownMarketplaces": {"oncetold": {"source": source}}})
    world.write(".claude/settings.json", settings)
    bare_host.put_on_path_of(world)
    world.out("install")
    world.out("install")
    assert world.read(".claude/settings.json") == settings


def test_with_no_client_it_points_to_the_demo(world):
    said = world.run("install", PATH=str(world.project))
    assert said.returncode == 2
    assert "run.py demo`" in said.stderr
    assert world.everything_written() == ""


def test_a_client_in_its_usual_folder_is_found_off_the_path(world, monkeypatch):
    client = world.write(world.home / ".local" / "bin" / "claude", "#!/bin/sh\n")
    client.chmod(0o700)
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.setenv("PATH", str(world.project))
    assert plugin.Program(CLIENT).path == str(client)


def test_a_client_that_was_named_once_is_remembered(world):
    client = world.write(world.root / "off the path" / "agent", '#!/bin/sh\necho "$@" >> "$0.log"\n')
    client.chmod(0o700)
    world.env["PATH"] = str(world.project)
    world.out("install", "--claude", client)
    client.with_suffix(".log").unlink()
    world.out("uninstall")
    assert "plugin uninstall oncetold@oncetold" in client.with_suffix(".log").read_text()
    client.unlink()
    assert "name it with --claude PATH" in world.refused("install")


def test_doctor_names_a_pinned_python_that_is_gone(world, monkeypatch):
    monkeypatch.setattr("sys.executable", "/gone/python3")
    plugin.assemble(str(world.config / "oncetold" / "plugin"))
    assert "FIX The hooks are pinned to /gone/python3" in world.out("doctor")


def test_a_pinned_copy_is_pinned_again_in_the_same_way(world, monkeypatch):
    first, second = world.root / "first", world.root / "second"
    plugin.assemble(str(first))
    monkeypatch.setattr("oncetold.core.places.PACKAGE", str(first / "scripts" / "oncetold"))
    plugin.assemble(str(second))
    for name, ending in (("hooks", "hook || exit 1"), (".github/plugin", "hook; exit 0")):
        assert (second / name / "hooks.json").read_text() == (first / name / "hooks.json").read_text()
        assert ending in (second / name / "hooks.json").read_text()


def test_the_launcher_finds_the_version_that_replaced_its_own(world):
    versions = world.config / "plugins" / "cache" / "oncetold" / "oncetold"
    launcher.write_launcher(plugin=str(versions / "0.1.0"))
    plugin.assemble(str(versions / "0.2.0"))
    assert world.spawn(str(world.config / "oncetold" / "bin" / "oncetold"), "list", "--json").stdout == "[]\n"


def test_a_client_that_hangs_is_given_up(world, monkeypatch):
    client = world.write("claude", "#!/bin/sh\nexec sleep 30\n")
    client.chmod(0o700)
    monkeypatch.setattr(plugin, "_PATIENCE", 0.05)
    with pytest.raises(Problem, match="`claude plugin list` had not finished"):
        plugin.Program(CLIENT, str(client)).run("list")


def test_a_projects_own_python_version_switches_no_hook_off(world):
    """The made-up python3 goes by the folder, as pyenv's and asdf's do."""
    shim = world.write(
        world.root / "bin" / "python3", f'[ -e .python-version ] && exit 1\nexec "{sys.executable}" "$@"'
    )
    shim.chmod(0o700)
    world.learn()
    world.write(".python-version", "3.8\n")
    (group,) = json.loads((REPO / "hooks" / "hooks.json").read_text())["hooks"]["SessionStart"]
    env = {"CLAUDE_PLUGIN_ROOT": str(REPO), "PATH": f"{shim.parent}:{os.defpath}"}
    done = world.spawn("sh", "-c", group["hooks"][0]["command"], stdin=world.payload("SessionStart"), **env)
    assert done.returncode == 0
    assert PNPM["summary"] in done.stdout


@pytest.mark.parametrize("command", ["install", "setup", "doctor", "demo"])
def test_the_commands_that_come_before_the_libraries_import_none(world, command):
    done = world.spawn(sys.executable, "-S", str(world.launcher), command, "--help")
    assert done.stderr == ""
