"""What git reports as changed, in each of the three views."""

import os

import pytest

from oncetold.checks import diffs
from oncetold.checks.diffs import ADDED, DELETED, MODIFIED, RENAMED, Differ, FileChange

LONG = "".join(f"line {number}\n" for number in range(10))


@pytest.fixture
def differ(world):
    return Differ(str(world.project))


@pytest.fixture(params=["working tree", "index", "commits"])
def changes(request, world, differ):
    world.write("a.txt", LONG)
    world.commit()

    def read():
        if request.param == "working tree":
            return differ.uncommitted()
        world.git("add", "-A")
        if request.param == "index":
            return differ.between("--cached")
        world.commit()
        return differ.between("HEAD~", "HEAD")

    return read


def test_an_edit_comes_with_both_texts(world, changes):
    world.write("a.txt", "new\r\n" + LONG)
    (change,) = changes()
    assert change == FileChange("a.txt", "a.txt", MODIFIED, LONG, "new\n" + LONG)


def test_a_deletion_and_an_unrelated_new_file_stay_apart(world, changes):
    (world.project / "a.txt").unlink()
    world.write("b.txt", "other\n")
    assert [(change.path, change.status) for change in changes()] == [("a.txt", DELETED), ("b.txt", ADDED)]


def test_a_moved_file_keeps_its_old_text(world, changes):
    (world.project / "a.txt").unlink()
    world.write("sub/b.txt", LONG + "more\n")
    assert changes() == [FileChange("sub/b.txt", "a.txt", RENAMED, LONG, LONG + "more\n")]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such names")
@pytest.mark.parametrize("name", ["two words.txt", 'a"b', "tab\there", "line\nbreak", "顧客.txt", "-x", ":(top)a"])
def test_any_name_is_read(world, changes, name):
    world.write(name, "text\n")
    assert changes() == [FileChange(name, name, ADDED, "", "text\n")]


def test_a_binary_file_has_no_text(world, differ, changes):
    world.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert changes() == [FileChange("logo.png", "logo.png", ADDED, "", None)]
    assert not differ.unread


def test_a_file_past_the_limit_is_named(world, differ, changes, monkeypatch):
    monkeypatch.setattr(diffs, "MAX_TEXT_BYTES", 100)
    world.write("big.txt", LONG * 3)
    assert changes() == [FileChange("big.txt", "big.txt", ADDED, "", None)]
    assert differ.unread == {"big.txt"}


def test_a_new_mode_is_no_change(world, changes):
    (world.project / "a.txt").chmod(0o755)
    assert changes() == []


def test_before_the_first_commit_every_file_is_new(world, differ):
    world.write("a.txt", "one\n")
    world.git("add", "a.txt")
    assert [change.status for change in differ.uncommitted()] == [ADDED]
    assert [change.status for change in differ.between("--cached")] == [ADDED]


def test_since_an_earlier_commit_what_was_committed_counts_unless_it_is_undone(world, differ):
    world.write("a.txt", "one\n")
    world.commit()
    world.write("a.txt", "two\n")
    world.write("b.txt", "new\n")
    world.commit()
    world.write("a.txt", "one\n")
    assert [change.path for change in differ.uncommitted(since="HEAD~")] == ["b.txt"]
