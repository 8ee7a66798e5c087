"""`install`, from a clone, into the real client."""

import json
import os
import shutil

import pytest

from oncetold.app.install import launcher, plugin
from support.api import ask_as_printed, proposing
from support.client import answering
from support.world import PNPM, REPO

pytestmark = [
    pytest.mark.extended,
    pytest.mark.skipif(os.name != "posix", reason="the stand-in programs are shell scripts"),
]


def with_client(world, host):
    world.env.update(host.env)
    host.add_program("claude", f'exec "{host.binary}" "$@"')
    return world


def test_one_command_sets_up_a_machine_that_has_only_python(newcomer, bare_host):
    clone = newcomer.root / "clone"
    shutil.copytree(REPO, clone, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "tests"))
    newcomer.launcher = clone / "scripts" / "run.py"
    printed = with_client(newcomer, bare_host).out("install")
    shutil.rmtree(clone)
    assert "no, I meant pnpm" in printed

    line = next(line for line in printed.splitlines() if "~/.bashrc: " in line).partition("~/.bashrc: ")[2]
    assert "To upgrade" in newcomer.spawn("bash", "-c", f"{line}; oncetold install").stdout

    bare_host.add_program("python3", "exit 127")
    with bare_host.session() as session:
        session.send(PNPM["quote"], proposing(PNPM), ask_as_printed, decide=answering("Save"))
    assert PNPM["summary"] in newcomer.read()


def test_a_projects_own_settings_are_left_alone(world, bare_host):
    source = {"source": "directory", "path": str(REPO)}
    settings = json.dumps({"extraKnownMarketplaces": {"oncetold": {"source": source}}})
    world.write(".claude/settings.json", settings)
    with_client(world, bare_host).out("install")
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
    assert plugin.find_client("claude") == str(client)


def test_doctor_names_a_pinned_python_that_is_gone(world, monkeypatch):
    monkeypatch.setattr("sys.executable", "/gone/python3")
    plugin.assemble(str(world.config / "oncetold" / "plugin"))
    assert "FIX The hooks are pinned to /gone/python3" in world.out("doctor")


def test_the_launcher_finds_the_version_that_replaced_its_own(world):
    versions = world.config / "plugins" / "cache" / "oncetold" / "oncetold"
    launcher.write_launcher(plugin=str(versions / "0.1.0"))
    plugin.assemble(str(versions / "0.2.0"))
    assert world.spawn(str(world.config / "oncetold" / "bin" / "oncetold"), "list", "--json").stdout == "[]\n"
