"""The deny-list as people type it, and settings that cannot be read."""

import pytest

from oncetold.masking.levels import mask
from oncetold.masking.names import line_for, names_in
from support.world import PNPM, told


def masked(text, typed, encoding="utf-8"):
    return mask(text, names_in(typed.encode(encoding), "the list"))


@pytest.mark.parametrize(
    "typed",
    [
        *("- Globex", "* Globex", "1. Globex", "• Globex", "- [x] Globex", '"Globex",', "**Globex**", "\tGlobex \r"),
        *("Globex  # client", "Globex\t// client", "Globex (client)", "Globex - our client", "Initech, Globex"),
        *("Globex, Inc.", "| Globex | client |", "\ufeffGlobex", "Customer: Globex", "[Globex](notes.md)"),
        *("Initech\tGlobex", "Initech   Globex", "Initech / Globex", "Initech aka Globex", "Initech (Globex)"),
        *("Globex Inc.", "Globex GmbH & Co. KG", "Globex Pty Ltd", "Globex S.A.", '"Globex, Inc."', "Globex™"),
        *('["Initech", "Globex"]', "Globex <sales@globex.example>", "7,Globex,2024", "ООО «Globex»"),
        *("The Globex Company", "Globex Holdings Ltd.", "Globex Sp. z o.o.", "Globex S.A. de C.V.", "Globex A/S"),
        *("Initech Inc. Globex Ltd.", "Initech/Globex", "Initech • Globex", '"Initech" "Globex"', "Globex=client"),
        *("1.Globex", "a) Globex", "Globex(client)", "Globex -- client", "@globex", "https://www.globex.com/"),
    ],
)
def test_a_name_is_found_however_its_line_is_set_out(typed):
    assert masked("Ask Globex today", typed) == "Ask [CLIENT] today"


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        *[("Joe’s Diner", "Joe's Diner"), ("Joe's Diner", "Joe’s Diner"), ("Joe's Diner", "joes-diner")],
        *[("Acme Corp", "acme-corp"), ("Acme Corp", "ACME_CORP"), ("Acme Corp", "AcmeCorp"), ("Acme Corp", "acmecorp")],
        *[("acme-corp", "Acme Corp"), ("AcmeCorp", "acme corp"), ("Müller", "Muller"), ("3M", "3m")],
        *[("Smith & Sons Ltd", "Smith and Sons"), ("株式会社山田商事", "山田商事")],
        *[("Dr. Priya K. Sharma", "Priya Sharma"), ("Müller GmbH", "Mueller")],
        *[("Bluebird", "BlueBird"), ("mcdonald", "McDonald")],
    ],
)
def test_a_name_is_found_however_it_is_spelt(typed, written):
    assert masked(f"Ask {written} today", typed) == "Ask [CLIENT] today"


def test_a_name_is_found_beside_capitals_in_code():
    assert masked("IGlobexService, GLOBEXClient", "Globex") == "I[CLIENT]Service, [CLIENT]Client"


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        *[("Notable", "not able"), ("# clients", "our clients"), ("Globex, Inc.", "inc. tax"), ("---", "a --- b")],
        *[("Globex (client)", "a client"), ("| 1 | Globex |", "step 1"), ("Globex GmbH & Co. KG", "5 kg of co")],
        *[("Clients:", "our clients"), ("C# Experts", "in C"), ("https://globex.com", "use https")],
    ],
)
def test_other_words_stay(typed, text):
    assert masked(text, typed) == text


@pytest.mark.parametrize(
    ("name", "encoding"), [("Müller", "utf-8-sig"), ("Ромашка", "utf-16"), ("Müller", "utf-16-be")]
)
def test_a_list_in_another_encoding_masks(name, encoding):
    assert masked(f"Ask {name} today", name, encoding) == "Ask [CLIENT] today"


@pytest.mark.parametrize("name", ["Globex", "no, I meant Priya: see #4", "Initech Inc.", "two\nlines"])
def test_a_line_can_hold_any_text_as_one_name(name):
    assert names_in(line_for(name).encode(), "the list") == [name]


@pytest.mark.parametrize(
    "name",
    [
        *("private/denylist.txt", "private/Deny List.md", "private/deny_list.csv", "private/deny-list.txt.txt"),
        *("private/deny-list", "private/blocklist.txt", "deny-list.txt", "../../.claude/learnings/denylist.txt"),
    ],
)
def test_a_list_under_a_near_name_masks(world, name):
    world.write(".learnings/private/blocks.txt", "Bill\n")
    world.write(f".learnings/{name}", "Initech Inc.\n")
    world.learn(summary="Bill Initech monthly.")
    assert "Bill [CLIENT] monthly." in world.read()


@pytest.mark.parametrize(("name", "data"), [("deny-list.rtf", b"{\\rtf1 Globex}"), ("deny-list.docx", b"PK\3\4\0\xff")])
def test_a_list_from_a_word_processor_is_named_before_anything_is_saved(world, name, data):
    world.write(f".learnings/private/{name}", data)
    assert f"{name} is not plain text" in world.bad_draft(PNPM)


def test_a_list_that_is_a_broken_link_is_not_taken_for_an_empty_one(world):
    link = world.write("../.claude/learnings/private/deny-list.txt", "")
    link.unlink()
    link.symlink_to(world.home / "dotfiles" / "names.txt")
    assert "deny-list.txt is a broken link" in world.bad_draft(PNPM)


def test_doctor_names_a_list_that_git_would_commit(world):
    world.write(".learnings/deny-list.txt", "Globex\n")
    assert "FIX .learnings/deny-list.txt can be committed" in world.out("doctor")


@pytest.mark.parametrize(
    "settings", ['{"signals": false,}', '{"signals": "false"}', "signals: false", '{"signal": false}']
)
def test_settings_that_cannot_be_read_stop_signals_and_say_so(world, settings):
    world.write(".learnings/config.json", settings)
    assert "no signals are stored" in told(world.start())
    world.prompt("no, I meant zonkpm")
    assert "zonkpm" not in world.everything_written()
