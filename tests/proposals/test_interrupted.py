"""A change that cannot be finished fails alone, and one that was cut off follows its files."""

import errno
import json

import pytest

from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.proposals import journal
from oncetold.proposals.decision import decide
from oncetold.proposals.queue import Queue
from support.history import history_text
from support.world import PNPM, told


class Killed(BaseException):
    """No handler sees it coming, as with `kill -9`."""


@pytest.fixture
def save_failing_at(world, monkeypatch):
    """Accepts a promotion, during which the rename onto the named file raises."""
    world.write("CLAUDE.md", "# Rules\n")
    lesson = world.learn()
    world.commit()
    staged = world.propose({"kind": "promote", "lesson": lesson, "rule": "Use pnpm.", "target": "CLAUDE.md"})
    rename = files.rename

    def save(name, error):
        def failing(source, target):
            if target.endswith(name):
                raise error
            rename(source, target)

        project = Project(str(world.project))
        with monkeypatch.context() as patch:
            patch.setattr(files, "rename", failing)
            decide(project, Queue(project).get(staged["id"]), "Save")

    return save


def assert_whole(world):
    assert "Use pnpm." in world.read("CLAUDE.md")
    assert "promoted" in world.read()
    assert "became a rule" in history_text(world)
    assert not list(world.project.rglob("*.tmp"))
    assert world.json("list", "--waiting") == []


@pytest.mark.parametrize("name", ["LEARNINGS.md", "CLAUDE.md", ".jsonl"])
def test_a_failed_rename_changes_nothing_and_blocks_nothing(world, save_failing_at, name):
    with pytest.raises(Problem, match=f"{name} cannot be replaced"):
        save_failing_at(name, PermissionError(errno.EPERM, "Operation not permitted"))
    assert world.git("status", "--porcelain").stdout == ""
    assert "Saved" in told(world.answer(world.propose(PNPM, pattern_key="a.b.c", quote="another")))


def test_a_rename_that_fails_after_a_crash_is_reported_once(world, save_failing_at, monkeypatch):
    with pytest.raises(Killed):
        save_failing_at("LEARNINGS.md", Killed())

    def refusing(source, target):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(files, "rename", refusing)
    with pytest.raises(Problem, match="cannot be replaced"):
        journal.finish_interrupted()
    journal.finish_interrupted()
    assert world.git("status", "--porcelain").stdout == ""


def test_a_change_that_was_cut_off_and_stashed_is_named_then_finished(world, save_failing_at):
    with pytest.raises(Killed):
        save_failing_at("CLAUDE.md", Killed())
    world.git("stash", "-u")
    assert "was interrupted" in world.out("doctor")
    assert len(world.json("list", "--waiting")) == 1
    world.git("stash", "pop")
    world.start()
    assert_whole(world)


def test_a_change_that_was_cut_off_is_finished_in_the_renamed_project(world, save_failing_at):
    with pytest.raises(Killed):
        save_failing_at("CLAUDE.md", Killed())
    world.project.rename(world.home / "renamed")
    renamed = world.at(world.home / "renamed")
    renamed.out("list")
    assert_whole(renamed)


def test_a_file_that_was_deleted_before_a_failed_rename_is_put_back(world, monkeypatch):
    world.save({"kind": "edit", "target": "a.md", "after": "Be brief.", "confidence": "high", "quote": "be brief"})
    world.commit()
    staged, rename = world.json("undo"), files.rename

    def failing(source, target):
        if target.endswith(".jsonl"):
            raise PermissionError(errno.EPERM, "Operation not permitted")
        rename(source, target)

    monkeypatch.setattr(files, "rename", failing)
    assert "cannot be replaced" in told(world.answer(staged))
    assert world.read("a.md") == "Be brief.\n"
    assert world.git("status", "--porcelain").stdout == ""


@pytest.fixture
def cut_off(world, save_failing_at):
    """The journal of a save that was killed halfway."""
    with pytest.raises(Killed):
        save_failing_at("CLAUDE.md", Killed())
    return world.config / "oncetold" / "journal.json"


def test_a_journal_with_the_fields_of_earlier_releases_is_finished(world, cut_off):
    stored = json.loads(cut_off.read_text())
    names = ("root", "proposal", "signals", "marks", "steps", "committed")
    cut_off.write_text(json.dumps({name: stored[name] for name in names}))
    world.start()
    assert_whole(world)


@pytest.mark.parametrize("damage", ["{", "[]", "{}", '{"steps": [1]}'])
def test_a_damaged_journal_is_reported_once(world, cut_off, damage):
    cut_off.write_text(damage)
    assert "was damaged" in world.run("list").stderr
    assert world.run("list").stderr == ""


def test_a_hand_edit_of_a_file_that_still_waits_is_kept(world, cut_off):
    world.write("CLAUDE.md", "# Rules\n\nBy hand.\n")
    world.start()
    assert_whole(world)
    assert "By hand." in world.read("CLAUDE.md")
