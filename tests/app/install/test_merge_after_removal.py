"""A clone keeps naming the merge driver after the plugin has gone. With real git."""

import os
import shutil

import pytest

from oncetold.app.install import plugin
from support.released_home import RELEASES
from support.world import entry

pytestmark = [
    pytest.mark.extended,
    pytest.mark.skipif(os.name != "posix", reason="the fake programs are shell scripts"),
]
LESSONS = ".learnings/LEARNINGS.md"
BASE = entry("LRN-20260115-001", "Use pnpm.", "web.packages.manager")
OURS = entry("LRN-20260116-001", "Indent with tabs.", "code.indent.tabs")
THEIRS = entry("LRN-20260117-001", "Wrap at 80.", "code.lines.width")


@pytest.fixture
def clone(world):
    """It has the driver of a copy of the plugin, which a test can take away."""
    world.config = world.home / "100% Anna's"
    world.env["CLAUDE_CONFIG_DIR"] = str(world.config)
    plugin.assemble(str(world.root / "copy"))
    world.launcher = world.root / "copy" / "scripts" / "run.py"
    world.out("merge-driver", "--install")
    return world


def merge(world, ours, theirs):
    world.write(LESSONS, BASE)
    world.commit()
    for switch, text in ((("-c", "teammate"), theirs), (("main",), ours)):
        world.git("switch", "-q", *switch)
        world.write(LESSONS, text)
        world.commit()
    return world.git("merge", "teammate", check=False)


def remove_plugin(world):
    shutil.rmtree(world.root / "copy")


def remove_launcher(world):
    shutil.rmtree(world.config)


def break_plugin(world):
    world.launcher.write_text("raise RuntimeError")


@pytest.mark.parametrize("remove", [remove_plugin, remove_launcher, break_plugin])
class TestWithoutTheDriver:
    def test_two_new_lessons_conflict_as_usual(self, clone, remove):
        remove(clone)
        assert merge(clone, BASE + OURS, BASE + THEIRS).returncode == 1
        assert "<<<<<<<" in clone.read()
        assert "Indent with tabs." in clone.read()
        assert "Wrap at 80." in clone.read()

    def test_changes_far_apart_merge_as_usual(self, clone, remove):
        remove(clone)
        assert merge(clone, OURS + BASE, BASE + THEIRS).returncode == 0
        assert clone.read() == OURS + BASE + THEIRS


def test_the_driver_merges_while_it_is_there(clone):
    assert merge(clone, BASE + OURS, BASE + THEIRS).returncode == 0
    assert "Wrap at 80." in clone.read()


def test_a_conflict_that_the_driver_marked_is_not_marked_again(clone):
    assert merge(clone, BASE.replace("pnpm", "bun"), BASE.replace("pnpm", "yarn")).returncode == 1
    assert clone.read().count("<<<<<<<") == 1


def test_a_clone_that_the_first_release_set_up_merges_after_uninstall(world):
    frozen = RELEASES["0.1.0"]["files"]
    for name in ("project/.git/config", "project/.git/info/attributes", ".claude/oncetold/bin/oncetold"):
        world.write(world.home / name, frozen[name].replace("/home/user", str(world.home))).chmod(0o700)
    client = world.write(world.root / "client", "#!/bin/sh\n")
    client.chmod(0o700)
    world.out("uninstall", "--claude", client)
    merge(world, BASE + OURS, BASE + THEIRS)
    assert "Indent with tabs." in world.read()
    assert "Wrap at 80." in world.read()
