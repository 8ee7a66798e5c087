"""`import` offers what another repository commits, and later only what is new or changed there."""

import json
import os
import socket

import pytest

from oncetold.proposals.kinds import importing
from support.git_server import serving
from support.world import NPM_GUARD, PNPM, decision, entry, told

KEY = PNPM["pattern_key"]
TABS = {"summary": "Indent with *tabs*.", "pattern_key": "code.style.indent", "quote": "tabs please", "keywords": []}


@pytest.fixture
def source(world):
    """The organisation's rules: one lesson with a check, and one without."""
    rules = world.at(world.home / "org-rules", "session-2")
    rules.git("init", "-q", "-b", "main")
    rules.save(NPM_GUARD, lesson=rules.learn(details="It wrote a lock file on 203.0.113.9.", quote="no, you walrus"))
    rules.learn(**TABS, trigger="a new file", priority="high")
    rules.commit()
    return rules


def offered(world, source):
    return [row["key"] for row in world.json("import", source.project)["proposals"]]


def answer_all(world, where, label="Save"):
    for ask in world.json("import", where)["asks"]:
        for question in ask["questions"]:
            reply = world.answer({"ask": {"questions": [question]}, "accept": label})
            assert ("Saved" in told(reply)) == (label == "Save"), reply


def revise(project, **fields):
    project.save({"kind": "revise", "lesson": KEY, **fields})
    project.commit()


def test_lessons_and_checks_arrive_through_the_dialog(world, source):
    printed = world.json("import", source.project)
    assert list(printed) == ["sessions", "proposals", "refused", "ask_with", "asks"]
    assert [row["key"] for row in printed["proposals"]] == [KEY, TABS["pattern_key"]]
    assert world.json("list") == []
    assert "Imported from org-rules" in world.question({"ask": printed["asks"][0], "accept": "Save"})
    answer_all(world, source.project)
    assert decision(world.tool("Bash", command="npm i zod")) == "deny"
    assert TABS["summary"] in world.loaded()
    assert world.json("list", "--waiting") == []


def test_a_lesson_says_where_it_came_from_without_a_path_or_a_quote(world, source):
    answer_all(world, source.project)
    world.commit()
    shared = world.git("log", "-p").stdout
    assert "- Imported-From: org-rules (version " in shared
    assert str(world.home) not in shared
    assert "walrus" not in shared


def test_only_what_is_committed_and_in_use_is_offered(world, source):
    source.write(".learnings/ERRORS.md", entry("ERR-20260115-001", "Not approved.", "a.b.pending", status="pending"))
    source.write(".learnings/private/LEARNINGS.md", entry("LRN-20260115-001", "Private.", "a.b.private"))
    source.commit()
    source.learn(pattern_key="a.b.uncommitted")
    source.git("add", "-A")
    assert offered(world, source) == [KEY, TABS["pattern_key"]]


@pytest.mark.parametrize("label", ["Save", "Skip"])
def test_what_was_decided_is_not_offered_again(world, source, label):
    answer_all(world, source.project, label)
    assert world.out("import", source.project) == "Nothing new to offer.\n"
    source.learn(pattern_key="a.b.new")
    source.commit()
    assert offered(world, source) == ["a.b.new"]


def test_a_teammate_is_not_offered_what_was_imported(world, source):
    answer_all(world, source.project)
    world.commit()
    world.git("clone", "-q", world.project, world.home / "clone")
    assert offered(world.at(world.home / "clone"), source) == []


def test_a_change_there_is_offered_each_time_and_taken_whole(world, source):
    answer_all(world, source.project)
    for change in ({"summary": "Use pnpm 9.", "trigger": "a bump"}, {"remove": ["guard"]}, {"priority": "low"}):
        revise(source, **change)
        assert offered(world, source) == [KEY]
        answer_all(world, source.project)
        assert offered(world, source) == []
    assert "Use pnpm 9." in world.loaded()
    assert decision(world.tool("Bash", command="npm i zod")) is None


def test_a_check_outlasts_a_change_of_the_words_there(world, source):
    answer_all(world, source.project)
    revise(source, summary="Use pnpm 9.")
    answer_all(world, source.project)
    assert decision(world.tool("Bash", command="npm i zod")) == "deny"


def test_a_teammate_with_another_deny_list_is_offered_only_what_has_changed_there(world, source):
    revise(source, summary="Bluefinch wants pnpm.")
    deny_list = world.write(".learnings/private/deny-list.txt", "Bluefinch")
    answer_all(world, source.project)
    deny_list.unlink()
    assert world.out("import", source.project) == "Nothing new to offer.\n"
    revise(source, summary="Use pnpm 9.")
    assert offered(world, source) == [KEY]


def test_a_lesson_that_was_changed_here_stays(world, source):
    answer_all(world, source.project)
    revise(world, summary="Use pnpm, our way.")
    assert world.json("import", source.project)["refused"] == []
    revise(source, summary="Use pnpm 9.")
    printed = world.json("import", source.project)
    assert printed["proposals"] == []
    assert "was changed here too" in printed["refused"][0]


def test_our_own_lesson_with_that_key_stays(world, source):
    world.learn(summary="Use yarn.")
    assert offered(world, source) == [TABS["pattern_key"]]


def test_what_was_undone_or_archived_here_is_not_offered_again(world, source):
    answer_all(world, source.project)
    world.answer(world.json("undo"))
    world.save({"kind": "archive", "lesson": KEY, "reason": "not for us"})
    revise(source, summary="Use pnpm 9.")
    assert offered(world, source) == []


def test_lessons_that_were_archived_there_are_offered_for_archiving(world, source):
    answer_all(world, source.project)
    for key in (KEY, TABS["pattern_key"]):
        source.save({"kind": "archive", "lesson": key, "reason": "over"})
    source.commit()
    answer_all(world, source.project)
    assert [lesson["status"] for lesson in world.json("list")] == ["archived", "archived"]
    assert decision(world.tool("Bash", command="npm i zod")) is None
    assert offered(world, source) == []


def test_hand_written_lessons_are_masked_and_one_bad_one_costs_no_other(world, source):
    world.write(".learnings/private/deny-list.txt", "Bluefinch")
    written = entry("L001", "Bill Bluefinch\r\nmonthly.") + entry("L002", "Long. " * 200, "a.b.long")
    source.write(".learnings/LEARNINGS.md", b"\xef\xbb\xbf" + written.encode())
    source.commit()
    assert "a.b.long: summary: too long" in world.json("import", source.project)["refused"][0]
    answer_all(world, source.project)
    assert [row["summary"] for row in world.json("list")] == ["Bill [CLIENT] monthly."]
    assert offered(world, source) == []


def test_a_url_is_fetched_and_its_credential_is_kept_nowhere(world, source):
    world.git("config", "--global", "credential.helper", "store")
    with serving(world.home, world.env) as address:
        url = f"{address.replace('://', '://robot:hunter2@')}/org-rules/.git"
        answer_all(world, url)
        assert "hunter2" not in world.refused("import", url.replace("org-rules", "missing"))
    assert len(world.json("list")) == 2
    assert "hunter2" not in world.everything_written()
    assert list((world.root / "tmp").iterdir()) == []
    revise(source, summary="Use pnpm 9.")
    assert offered(world, source) == [KEY]


@pytest.mark.skipif(os.name != "posix", reason="the hooks are shell scripts")
@pytest.mark.parametrize("as_a_url", [False, True])
def test_nothing_of_the_source_runs_and_no_link_is_followed(world, source, as_a_url):
    ran = world.root / "ran"
    program = source.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {ran}\n")
    program.chmod(0o755)
    source.write(".gitattributes", "* filter=own diff=own\n")
    outside = world.write("../outside.md", entry("ERR-20260115-001", "Outside.", "a.b.outside"))
    (source.project / ".learnings" / "ERRORS.md").symlink_to(outside)
    source.commit()
    for setting in ("core.fsmonitor", "filter.own.smudge", "diff.own.textconv", "uploadpack.packObjectsHook"):
        source.git("config", setting, program)
    printed = world.json("import", source.project.as_uri() if as_a_url else source.project)
    assert len(printed["proposals"]) == 2
    assert not ran.exists()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("nowhere", "is no folder"),
        ("ext::touch ran", "is no folder"),
        ("../plain", "no git repository"),
        (".", "has no commit"),
        ("file:///nowhere/at/all.git", "all.git"),
    ],
)
def test_a_source_that_cannot_be_read_gets_one_line(world, given, cause):
    world.write("../plain/.learnings/LEARNINGS.md", entry("L001", "Loose."))
    assert cause in world.refused("import", given)


def test_a_source_without_lessons_is_named(world):
    world.commit()
    assert "commits no lessons" in world.refused("import", ".")


def test_a_server_that_never_answers_is_given_up(world, monkeypatch):
    monkeypatch.setattr(importing, "FETCH_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "timed out" in world.refused("import", f"http://127.0.0.1:{silent.getsockname()[1]}/rules.git")


def test_importing_twice_before_deciding_leaves_one_proposal_each(world, source):
    world.out("import", source.project)
    revise(source, summary="Use pnpm 9.")
    world.later().out("import", source.project)
    assert len(json.loads(world.out("list", "--waiting", "--json"))) == 2


@pytest.mark.parametrize("wrapped", ["The user\nsaid: ", "The user said:\n"])
def test_a_quote_stays_behind_however_it_is_wrapped(world, source, wrapped):
    source.write(".learnings/LEARNINGS.md", source.read().replace("The user said: ", wrapped))
    source.commit()
    answer_all(world, source.project)
    assert PNPM["summary"] in world.read()
    assert "walrus" not in world.read()
