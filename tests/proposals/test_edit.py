import json
import os

import pytest

from support.history import history_paths, history_text
from support.world import PNPM, REPO, told

EDIT = {
    "kind": "edit",
    "target": "play.md",
    "before": "one\ntwo",
    "after": "uno\ndos",
    "confidence": "high",
    "quote": "say it in Spanish",
}
PATTERN = {**EDIT, "confidence": "medium", "pattern_key": "play.words.language"}


@pytest.fixture(autouse=True)
def playbook(world):
    return world.write("play.md", "one\ntwo\nthree\nthree\nfour\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_keeps_line_ends_and_encoding_and_can_be_undone(world, encoding):
    original = "café\r\none\r\ntwo\r\nend".encode(encoding)
    path = world.write("play.md", original)
    world.save(EDIT, before="café\none", after="crème\nuno", link="docs/decisions.md")
    assert path.read_bytes() == "crème\r\nuno\r\ntwo\r\nend".encode(encoding)
    assert "docs/decisions.md" in history_text(world)
    world.answer(world.json("undo"))
    assert path.read_bytes() == original


@pytest.mark.parametrize("after", ["", "three"])
def test_a_deletion_or_a_text_that_is_not_unique_can_be_undone(world, playbook, after):
    original = playbook.read_bytes()
    world.save(EDIT, before="two", after=after)
    world.answer(world.json("undo"))
    assert playbook.read_bytes() == original


def test_unrelated_edits_do_not_invalidate_it_but_a_changed_passage_does(world):
    first, second = world.propose(EDIT, before="two", after=""), world.propose(EDIT, before="four", quote="other")
    world.write("play.md", world.read("play.md").replace("one", "1").replace("four", "4"))
    assert "Saved" in told(world.answer(first))
    assert "Not saved" in told(world.answer(second))
    assert world.read("play.md") == "1\n\nthree\nthree\n4\n"


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        *[({"before": "five"}, "is not in"), ({"before": "three"}, "more than once"), ({"after": None}, "after")],
        *[({"target": name}, "outside the project") for name in ("../x.md", "/etc/hostname", "~/.claude/CLAUDE.md")],
        *[
            ({"target": name}, "settings or hook")
            for name in (".git/config", ".claude/settings.json", ".Claude/hooks/a")
        ],
        *[({"target": ".learnings/config.json"}, "settings"), ({"target": ".learnings/LEARNINGS.md"}, "revise")],
        *[({"target": str(REPO / "LICENSE")}, "outside"), ({"target": "none.md"}, "does not exist")],
    ],
)
def test_refusals_give_the_reason(world, fields, why):
    assert why in world.bad_draft(EDIT, **fields)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_cannot_lead_out_even_if_it_appears_later(world, playbook):
    outside, staged = world.write("../outside.md", "one\ntwo\n"), world.propose(EDIT)
    answered = world.ask(staged)
    playbook.unlink(), playbook.symlink_to(outside)
    assert "outside the project" in told(world.hook("PostToolUse", **answered))
    assert "outside the project" in world.bad_draft(EDIT)
    assert outside.read_text() == "one\ntwo\n"


def test_settings_narrow_and_only_personal_ones_widen(world):
    note = world.write("../notes/a.md", "one\ntwo\n")
    world.write(".learnings/config.json", json.dumps({"targets": ["docs/**"], "notes_home": str(note.parent)}))
    assert "targets" in world.bad_draft(EDIT)
    assert "outside" in world.bad_draft(EDIT, target=str(note))
    world.write("../.claude/learnings/config.json", json.dumps({"notes_home": str(note.parent)}))
    world.save(EDIT, target=str(note))
    assert note.read_text() == "uno\ndos\n"
    assert not history_paths(world)
    world.write(".learnings/config.json", '{"targets": ["docs/**"],')
    assert "config.json is not JSON" in world.bad_draft(EDIT)


def test_there_is_no_auto_apply(world):
    world.write(".learnings/config.json", '{"AUTO_APPLY": true}')
    world.propose(EDIT)
    assert "uno" not in world.read("play.md")
    assert "no such setting" in world.out("doctor")
    assert "--yes" in world.refused("review", "--yes")
    assert "terminal" in world.refused("review", stdin="a\n")


def test_the_sheet_keeps_the_groups_apart(world):
    world.propose(PATTERN, before="four", after="cuatro", quote="saw it twice")
    world.propose(EDIT, why="it matters most.")
    sheet, *asks = world.out("show", "--sheet", "Monday").split("ask: ")
    order = [
        "Review: Monday",
        "2 signals",
        "Nothing has been written",
        "say it in Spanish",
        "> one",
        "> uno",
        "Unconfirmed",
    ]
    order += ["one-off?", "saw it twice", "Edit 1, in play.md: it matters most."]
    assert sorted(order, key=sheet.index) == order
    labels = [[option["label"] for option in json.loads(ask)["questions"][0]["options"]] for ask in asks]
    assert labels[0] == ["Skip", "Apply", "Apply without the quote"]
    assert labels[1] == ["Later", "One-off", "Make a rule", "Make a rule without the quote"]


def test_a_one_off_is_remembered_until_the_third_time(world):
    world.answer(world.propose(PATTERN), "One-off")
    assert "one-off" in world.bad_draft(PATTERN, confidence="high")
    assert "one-off" in world.bad_draft(PATTERN, quote="second time")
    assert "3 times" in str(world.propose(PATTERN, quote="third time")["ask"])


def test_later_waits_for_the_next_review(world):
    world.answer(world.propose(PATTERN), "Later")
    assert "Spanish" not in world.out("show", "--sheet")
    assert "Spanish" in world.later().out("show", "--sheet")


def test_praise_is_not_an_explicit_correction(world):
    world.prompt("that fixed it, looks good")
    assert world.propose(EDIT, quote="that fixed it, looks good")["accept"] == "Make a rule"


def test_one_signal_backs_one_open_proposal(world):
    world.prompt(PNPM["quote"])
    first = world.propose(PNPM)
    assert first["id"] in world.bad_draft(EDIT, quote=PNPM["quote"])


@pytest.mark.parametrize("neighbour", ["export GITHUB_TOKEN=ghp_" + "aB3x9Qz7L" * 4, "password: " + "c0ffee12" * 4])
@pytest.mark.parametrize("after", ["", "End.\n"])
def test_a_secret_beside_the_passage_stays_out_of_the_history_and_undo_still_works(world, neighbour, after):
    original = f"{neighbour}\nDrop me.\nMail a@mail.example.test\nEnd.\n"
    world.write("play.md", original)
    assert "private value" in world.bad_draft(EDIT, before=f"{neighbour[-8:]}\nDrop")
    world.save(EDIT, before="Drop me.\n", after=after)
    history = history_text(world)
    assert neighbour[-6:] not in history
    assert "a@mail" not in history
    world.answer(world.json("undo"))
    assert world.read("play.md") == original


def test_a_place_that_has_moved_is_not_guessed_at(world):
    world.write("play.md", "Ask a@mail.example.test\nDrop me.\nEnd.\n")
    world.save(EDIT, before="Drop me.\n", after="")
    world.write("play.md", "A new first line.\n" + world.read("play.md"))
    assert "cannot be undone" in world.refused("undo")


@pytest.mark.parametrize(("encoding", "text"), [("sjis", "日本語の説明"), ("gbk", "说明文件"), ("cp1251", "текст")])
def test_a_file_in_another_encoding_takes_only_ascii(world, encoding, text):
    path = world.write("play.md", f"{text}\nOpen.\n".encode(encoding))
    assert "UTF-8 first" in world.bad_draft(EDIT, before="Open.", after=text)
    assert "UTF-8 first" in world.bad_draft(EDIT, before=text, after="Close.")
    world.save(EDIT, before="Open.", after="Close.")
    assert path.read_bytes() == f"{text}\nClose.\n".encode(encoding)


def test_mixed_line_ends_inside_the_passage_are_kept(world):
    world.write("play.md", "a\r\none\ntwo\r\nthree\nz\r\n")
    world.save(EDIT, before="one\ntwo\nthree", after="one\nTWO\nthree")
    assert world.read("play.md") == "a\r\none\nTWO\r\nthree\nz\r\n"


def test_the_dialog_says_when_a_link_loses_its_host(world):
    assert "kept as https://[HOST]/p/1" in str(world.propose(EDIT, link="https://wiki.corp.example.test/p/1")["ask"])
