import json

import pytest

from oncetold.core import dates
from support.history import history_paths, history_rows
from support.reports import sections

EDIT = {"kind": "edit", "target": "play.md", "confidence": "high", "quote": "we call them customers"}
EDIT |= {"before": "Greet users by name.", "after": "Greet customers by name."}


@pytest.fixture
def edited(world):
    world.write("play.md", "Greet users by name.\nSign off warmly.\n")
    world.save(EDIT)
    return world


def test_the_history_reads_as_a_changelog(edited):
    first, *rest = edited.out("list", "--history").splitlines()
    assert dates.today() in first
    assert rest == ['  Said: "we call them customers"', "  In play.md:", "    ~ Greet [-users-]{+customers+} by name."]


def test_the_json_has_both_versions_whole(edited):
    (row,) = edited.json("list", "--history")
    assert row["passages"] == [{"file": "play.md", "before": EDIT["before"], "after": EDIT["after"]}]
    assert row["quote"] == EDIT["quote"]


def test_a_change_of_an_unknown_kind_is_still_listed(edited):
    (path,) = history_paths(edited)
    edited.write(path, edited.read(path).replace('"op": "replace"', '"op": "newer"'))
    assert "we call them customers" in edited.out("list", "--history")
    assert "a newer oncetold wrote it" in edited.out("list", "--history")
    assert "a newer oncetold wrote it" in sections(edited)["changes"]


def test_only_edits_that_are_still_in_their_files_can_be_retired(edited):
    edited.save(EDIT, before="warmly", after="briefly", quote="keep it brief")
    edited.write("play.md", "Greet customers\nby name.\n")
    assert [row["quote"] for row in edited.json("list", "--edits")] == [EDIT["quote"]]


def test_an_old_edit_comes_up_in_the_audit_until_it_is_retired(edited):
    assert "play.md" not in edited.out("list", "--flagged")
    (row,), (path,) = history_rows(edited), history_paths(edited)
    edited.write(path, json.dumps({**row, "at": dates.stamp(100)}) + "\n")
    assert row["id"] in edited.out("list", "--flagged")
    edited.save({"kind": "undo", "change": row["id"]})
    assert row["id"] not in edited.out("list", "--flagged")
