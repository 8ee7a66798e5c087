"""A team's set-up and its shared lessons, in the real client."""

import json
import shutil

import pytest

from support.api import say
from support.client import Host
from support.git_server import serving
from support.world import PNPM, REPO, World

pytestmark = pytest.mark.extended
SETTINGS = ".claude/settings.json"
NOT_THE_PLUGIN = shutil.ignore_patterns(".git", ".venv", ".*_cache", "tests", "__pycache__")


@pytest.fixture
def user(bare_host, world):
    world.env = {**bare_host.env, "GIT_CONFIG_NOSYSTEM": "1"}
    bare_host.add_program("claude", f'exec "{bare_host.binary}" "$@"')
    return world


def first_request(host):
    with host.session() as session:
        session.send("hello", say("Hello."))
    return json.dumps(host.api.turns[-1])


@pytest.mark.parametrize("target", ["AGENTS.md", "CLAUDE.md", ".claude/rules/team.md"])
def test_a_clone_without_the_plugin_has_the_lessons(bare_host, world, tmp_path, target):
    author = World(tmp_path / "author")
    author.write("notes.md", "Words that must not load.")
    author.save(PNPM, action="Never read @notes.md or @../../notes.md first.")
    author.save({"kind": "share", "target": target})
    author.commit()
    world.git("pull", "-q", author.project, "main")
    request = first_request(bare_host)
    assert PNPM["summary"] in request
    assert "must not load" not in request


@pytest.mark.parametrize("target", ["CLAUDE.md", "docs/unread.md"])
def test_with_the_plugin_a_shared_lesson_is_given_once(host, world, target):
    world.save(PNPM)
    world.save({"kind": "share", "target": target})
    assert first_request(host).count(PNPM["summary"]) == 1


def test_with_no_source_no_path_of_this_machine_is_committed(user, bare_host):
    user.launcher = shutil.copytree(REPO, user.root / "copy", ignore=NOT_THE_PLUGIN) / "scripts" / "run.py"
    said = user.out("install", "--team")
    assert json.loads(user.read(SETTINGS)) == {"enabledPlugins": {"oncetold@oncetold": True}}
    assert "names no source" in said
    assert '"kind": "share"' in said
    assert "The merge driver is on" in user.out("doctor")
    assert '"kind": "share"' in user.out("uninstall")


def test_the_teams_source_is_committed_and_a_teammate_changes_no_file(user, bare_host, tmp_path):
    pack = user.at(shutil.copytree(REPO, tmp_path / "served" / "pack.git", ignore=NOT_THE_PLUGIN))
    pack.git("init", "-q")
    pack.commit()
    with serving(tmp_path / "served", user.env) as address, Host(tmp_path / "mate") as host:
        user.out("install")
        user.out("install", "--team", "--source", f"{address}/pack.git")
        assert f"{address}/pack.git" in user.read(SETTINGS)
        assert str(tmp_path) not in user.read(SETTINGS)
        user.save(PNPM)
        assert PNPM["summary"] in first_request(bare_host)
        user.commit()
        mate = World(tmp_path / "mate")
        mate.git("pull", "-q", user.project, "main")
        mate.env = host.env
        mate.out("install", "--team", "--claude", host.binary)
        assert mate.git("status", "--porcelain").stdout == ""
        assert PNPM["summary"] in first_request(host)


@pytest.mark.parametrize("source", ["./here", "https://user:token@example.test/pack.git"])
def test_a_source_that_may_not_be_committed_is_refused(user, source):
    assert "teammate's machine" in user.refused("install", "--team", "--source", source)
