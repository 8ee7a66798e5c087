import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncetold.proposals.tracked import ADDED, REMOVED, pieces, tracked_lines

SAID = "no, we call them customers, not users"
LINE = "Greet users by name, and thank them for writing in before anything else."
EDIT = {"kind": "edit", "target": "support.md", "confidence": "high", "quote": SAID}
EDIT |= {"before": LINE, "after": LINE.replace("users", "customers")}
OTHER = {**EDIT, "target": "sales.md", "before": "Call users weekly.", "after": "Call customers weekly."}


@pytest.fixture
def books(world):
    world.write("support.md", f"# Support\n\n{LINE}\n\nClose tickets once users agree.\n")
    world.write("sales.md", "Call users weekly.\n")
    return world


def question(proposal):
    return proposal["ask"]["questions"][0]["question"]


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("Open with the figures.", "Open with the decision.", ["~ Open with the [-figures-]{+decision+}."]),
        ("Keep it short.", "Keep it very short.", ["~ Keep it {+very+} short."]),
        ("Keep it very short.", "Keep it short.", ["~ Keep it [-very-] short."]),
        ("Wrap at 80\ncolumns, always.", "Wrap at 99 columns, always.", ["~ Wrap at [-80-]{+99+} columns, always."]),
        ("请先问候用户再回答问题", "请先问候客人再回答问题", ["~ 请先问候[-用户-]{+客人+}再回答问题"]),
        ("Step one.", "Step one.\nStep two.", ["  Step one.", "+ Step two."]),
        ("Be brief.", "Lead with what was decided", ["- Be brief.", "+ Lead with what was decided"]),
        ("  - nested item", "- nested item", ["-   - nested item", "+ - nested item"]),
        ("Run tool [-v] now", "Run tool [-v] later", ["- Run tool [-v] now", "+ Run tool [-v] later"]),
        ("Rates move by 5% a year.", "Rates move by -5% a year.", ["~ Rates move by {+-+}5% a year."]),
        ("total = (a + b) * c", "total = a + b * c", ["~ total = [-(-]a + b[-)-] * c"]),
        ("    return total_price", "yield total_price", ["-     return total_price", "+ yield total_price"]),
        (
            "Run rm -rf ./ build now",
            "Run rm -rf ./build later",
            ["- Run rm -rf ./ build now", "+ Run rm -rf ./build later"],
        ),
    ],
)
def test_only_the_words_that_change_are_marked(before, after, lines):
    assert tracked_lines(before, after) == lines


@given(st.text("ab ,.\n日"), st.text("ab ,.\n日"))
def test_the_pieces_hold_every_word_of_both_versions(before, after):
    found = pieces(before, after)
    old = "".join(piece.text for piece in found if piece.kind != ADDED)
    new = "".join(piece.text for piece in found if piece.kind != REMOVED)
    assert "".join(old.split()) == "".join(before.split())
    assert new == after


def test_a_long_paragraph_shows_the_change_and_little_else():
    filler = "These words stay as they are. " * 800
    (line,) = tracked_lines(f"{filler}Ask users. {filler}", f"{filler}Ask customers. {filler}")
    assert "Ask [-users-]{+customers+}." in line
    assert len(line) < 400


def test_the_dialog_and_the_sheet_give_the_sentence_once(books):
    asked = question(books.propose(EDIT))
    sheet = books.out("show", "--sheet").partition("ask: ")[0]
    for text in (asked, sheet):
        assert "Greet [-users-]{+customers+} by name" in text
        assert text.count("thank them") == 1


def test_the_edit_to_make_first_leads_the_sheet_and_the_dialog(books):
    books.propose(EDIT, seen=4)
    books.propose(OTHER, quote="say customers in sales too", why="clients read it.")
    sheet, ask = books.out("show", "--sheet").split("ask: ")
    assert "### 1. sales.md" in sheet
    assert "sales.md" in json.loads(ask)["questions"][0]["question"]


@pytest.mark.parametrize(("seen", "words"), [(3, "Seen 3 times."), (None, "Seen more than once.")])
def test_a_pattern_says_how_often_it_was_seen(books, seen, words):
    assert words in question(books.propose(EDIT, confidence="medium", seen=seen))
    assert words in books.out("show", "--sheet").partition("ask: ")[0]


@pytest.mark.parametrize("confidence", ["high", "medium"])
def test_one_correction_backs_an_edit_of_each_passage(books, confidence):
    books.prompt(SAID)
    drafts = [EDIT, OTHER, {**EDIT, "before": "once users agree", "after": "once customers agree"}]
    staged = [books.propose(draft, confidence=confidence, pattern_key="words.customers") for draft in drafts]
    assert "1 signal, 3 edits" in books.out("show", "--sheet")
    for proposal in staged:
        books.answer(proposal)
    assert "users" not in books.read("support.md") + books.read("sales.md")


def test_one_correction_does_not_back_two_edits_of_one_passage(books):
    books.prompt(SAID)
    first = books.propose(EDIT)
    assert first["id"] in books.bad_draft(EDIT, before="Greet users", after="Greet clients")


def test_an_edit_creates_a_playbook_and_undo_removes_it(world):
    world.save(EDIT, target="playbooks/new.md", before=None, after="# Replies\n\nSay customers.")
    assert world.read("playbooks/new.md") == "# Replies\n\nSay customers.\n"
    world.answer(world.json("undo"))
    assert not (world.project / "playbooks" / "new.md").exists()


@pytest.mark.parametrize(("target", "why"), [("run.sh", "only documents"), ("sales.md", "sales.md exists")])
def test_creating_neither_makes_a_program_nor_overwrites(books, target, why):
    assert why in books.bad_draft(EDIT, target=target, before=None)


def test_a_line_with_an_address_can_be_changed_and_keeps_it(world):
    line = "Send it to finance@corp.example.test on Friday."
    world.write("support.md", f"{line}\n")
    world.save(EDIT, before=line, after=line.replace("Friday", "Monday") + " Copy jo@corp.example.test")
    assert world.read("support.md") == "Send it to finance@corp.example.test on Monday. Copy [CONTACT]\n"
