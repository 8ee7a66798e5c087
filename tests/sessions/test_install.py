import shutil
import sys
import sysconfig
import zipfile

import pytest

from support.api import ask_as_printed, proposing
from support.client import answering
from support.world import PNPM, REPO

pytestmark = pytest.mark.extended


def learn_in_a_session(host):
    with host.session() as session:
        session.send(PNPM["quote"], proposing(PNPM), ask_as_printed, decide=answering("Save"))
    return host.api.model_saw("oncetold: Saved")


@pytest.mark.parametrize("target", [".", ".claude-plugin/plugin.json"])
def test_the_plugin_is_valid(bare_host, target):
    done = bare_host.run("plugin", "validate", "--strict", str(REPO / target))
    assert done.returncode == 0, done.stdout


def test_a_marketplace_install_works(bare_host, world):
    shutil.copytree(REPO, world.project / "clone", ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "tests"))
    bare_host.project = world.project / "clone"
    for step in (("marketplace", "add", "./"), ("install", "oncetold@oncetold")):
        assert bare_host.run("plugin", *step).returncode == 0
    bare_host.project = world.project
    assert learn_in_a_session(bare_host)
    assert "installed and enabled" in world.out("doctor")


def test_a_wheel_installs_with_pinned_hooks_and_uninstalls_keeping_the_lessons(bare_host, world):
    built = world.at(REPO).spawn(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(world.root))
    venv = world.root / "the venv"
    world.spawn(sys.executable, "-m", "venv", "--without-pip", str(venv))
    (packages,) = venv.glob("lib/*/site-packages")
    assert built.returncode == 0, built.stderr
    zipfile.ZipFile(next(world.root.glob("*.whl"))).extractall(packages)
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    world.python, world.launcher = str(venv / "bin" / "python"), packages / "oncetold" / "plugin" / "scripts" / "run.py"
    world.env = bare_host.env
    assert "stops: 1" in world.out("demo")
    bare_host.add_program("python3", "exit 127")
    bare_host.add_program("claude", f'exec "{bare_host.binary}" "$@"')
    assert str(venv) in world.out("install")
    assert world.out("install")
    assert learn_in_a_session(bare_host)
    world.out("uninstall")
    assert "oncetold" not in bare_host.run("plugin", "list").stdout
    assert PNPM["summary"] in world.out("list")
