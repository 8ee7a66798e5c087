"""Commands in the client's sandbox, where the home folder can be read and not written."""

import errno
import json
import os

import pytest

from oncetold.app.cli.main import run
from oncetold.core.project import Project
from oncetold.scanning.signals import SignalLog, new_signal
from support.world import PNPM as LESSON

PNPM = "no, I meant pnpm"


@pytest.fixture
def sandboxed(world, monkeypatch, capsys):
    """Runs a command in this process. File modes would not do: they do not bind the superuser."""
    world.real_processes = True  # which are outside the sandbox
    real_open = os.open

    def read_only_open(path, flags, *rest, **more):
        if str(path).startswith(str(world.config)) and flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system", path)
        return real_open(path, flags, *rest, **more)

    monkeypatch.chdir(world.project)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(world.config))
    monkeypatch.setattr(os, "open", read_only_open)

    def output_of(*args):
        assert run(list(args)) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    return output_of


def test_a_signal_is_kept_out_of_git_and_does_not_pass_for_a_hooks(world, sandboxed):
    SignalLog(Project(str(world.project))).add(new_signal("correction", PNPM, "a"))
    assert [(signal["quote"], signal["source"]) for signal in world.json("signals")] == [(PNPM, "agent")]
    assert world.git("status", "--porcelain").stdout == ""


def test_dismissing_holds_and_moves_home_later(world, sandboxed):
    world.prompt(PNPM)
    sandboxed("signals", "--dismiss", "all")
    assert world.json("signals") == []
    world.out("signals", "--dismiss", "all")
    assert [path.name for path in (world.project / ".learnings" / "private").iterdir()] == [".gitignore"]
    assert world.json("signals") == []


def test_a_digest_can_be_read_cited_and_marked_as_reviewed(world, transcript, sandboxed):
    world.start()
    transcript().told("do we need tests for this?")
    reference = json.loads(sandboxed("scan", "--digest", "--json"))["prompts"][0]["ref"]
    sandboxed("scan", "--digest", "--reviewed")
    assert "Nothing is new" in sandboxed("scan", "--digest", "--new")
    assert world.git("status", "--porcelain").stdout == ""
    world.save(LESSON, quote=None, refs=[reference])
    assert "do we need tests for this?" in world.read()


def test_a_note_is_kept(world, sandboxed):
    world.start()
    sandboxed("note", "the port is 8080")
    assert [signal["quote"] for signal in world.json("signals")] == ["the port is 8080"]
