import errno
import glob
import json
import os
import shutil
import sys
import types

import pytest

from oncetold.app.install import launcher, plugin
from oncetold.core import files
from oncetold.core.errors import Problem
from support.world import NPM_GUARD, PNPM, REPO, context, decision


def oldest_and_newest_python():
    found = {sys.version_info[1]: sys.executable}
    for minor in range(9, 20):
        pyenv = glob.glob(os.path.expanduser(f"~/.pyenv/versions/3.{minor}.*/bin/python3"))
        if path := next(iter(pyenv), shutil.which(f"python3.{minor}", path=os.defpath)):
            found.setdefault(minor, path)
    return {f"3.{minor}": found[minor] for minor in (min(found), max(found))}


PYTHONS = oldest_and_newest_python()
OLDEST, *NEWER = PYTHONS


@pytest.mark.parametrize("version", [OLDEST, *(pytest.param(v, marks=pytest.mark.extended) for v in NEWER)])
def test_the_hooks_need_only_the_standard_library(world, version):
    world.hook_argv = lambda: [PYTHONS[version], "-S", "-I", str(world.launcher), "hook"]
    assert "self-improvement" in context(world.prompt(PNPM["quote"]))
    world.save(NPM_GUARD, lesson=world.learn())
    assert PNPM["summary"] in context(world.start())
    assert decision(world.tool("Bash", command="npm i x")) == "deny"
    assert world.spawn(*world.hook_argv(), stdin='{"a": tru').stderr == ""
    assert world.hook("SessionEnd") == {}


@pytest.mark.parametrize("streams", ["cp1252", pytest.param("ascii", marks=pytest.mark.extended)])
def test_awkward_paths_and_streams(world, streams):
    plugin.assemble(str(world.root / "Café Notes" / "plug in"))
    cafe = world.at(world.root / "Café Notes" / "projet d'été")
    cafe.launcher = world.root / "Café Notes" / "plug in" / "scripts" / "run.py"
    cafe.env.update(LANG="C", LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0", PYTHONIOENCODING=streams)
    cafe.prompt("no, I meant 茶 à emporter")
    cafe.learn(summary="Écrire 茶.", quote="no, I meant 茶 à emporter")
    assert "Écrire 茶." in cafe.loaded()
    assert "Écrire 茶." in cafe.out("list")
    assert cafe.json("signals") == []


@pytest.mark.skipif(os.name != "posix", reason="the manifest's command is for a POSIX shell")
def test_a_missing_launcher_blocks_nothing(world):
    (group,) = json.loads((REPO / "hooks" / "hooks.json").read_text())["hooks"]["PreToolUse"]
    assert world.spawn("sh", "-c", group["hooks"][0]["command"], CLAUDE_PLUGIN_ROOT="/gone").returncode == 1


def test_the_windows_lock_waits_and_frees(tmp_path, monkeypatch):
    """Against a fake msvcrt, which locks as its documentation says."""
    holders = set()

    def locking(descriptor, mode, size):
        if mode == "lock" and holders:
            raise PermissionError(errno.EACCES, "locked")
        holders.symmetric_difference_update({descriptor})

    monkeypatch.setitem(sys.modules, "msvcrt", types.SimpleNamespace(locking=locking, LK_NBLCK="lock", LK_UNLCK="free"))
    monkeypatch.setattr(files, "sys", types.SimpleNamespace(platform="win32"))
    with (
        files.Lock(str(tmp_path / "a")),
        pytest.raises(Problem, match="another process"),
        files.Lock(str(tmp_path / "b"), 0.02),
    ):
        pass
    assert not holders


def test_a_windows_rename_waits_for_a_reader(monkeypatch):
    attempts = []

    def replace(source, target):
        attempts.append(target)
        if len(attempts) < 3:
            raise PermissionError

    monkeypatch.setattr(files, "os", types.SimpleNamespace(name="nt", replace=replace))
    files.rename("a", "b")
    assert attempts == ["b"] * 3


def test_windows_gets_a_batch_launcher_and_hooks_without_a_shell(world):
    launcher.write_launcher(windows=True)
    assert b"%*\r\n" in (world.config / "oncetold" / "bin" / "oncetold.cmd").read_bytes()
    assert launcher.shell_path(r"C:\Users\a b\bin", windows=True) == "/c/Users/a b/bin"
    plugin.assemble(folder := str(world.root / "plugin"), windows=True)
    hook = json.loads((world.root / "plugin" / "hooks" / "hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]
    argv = [hook["command"], *(arg.replace("${CLAUDE_PLUGIN_ROOT}", folder) for arg in hook["args"])]
    assert (
        "self-improvement" in world.spawn(*argv, stdin=world.payload("UserPromptSubmit", prompt=PNPM["quote"])).stdout
    )
