"""The deny-list as people type it, and settings that cannot be read."""

import pytest

from oncetold.masking.levels import mask
from oncetold.masking.names import names_in
from support.world import told


def masked(text, typed, encoding="utf-8"):
    return mask(text, names_in(typed.encode(encoding), "the list"))


@pytest.mark.parametrize(
    "typed",
    [
        *("- Globex", "* Globex", "1. Globex", "• Globex", "- [x] Globex", '"Globex",', "**Globex**", "\tGlobex \r"),
        *("Globex  # client", "Globex\t// client", "Globex (client)", "Globex - our client", "Initech, Globex"),
        *("Globex, Inc.", "| Globex | client |", "\ufeffGlobex", "Customer: Globex", "[Globex](notes.md)"),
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
    ],
)
def test_a_name_is_found_however_it_is_spelt(typed, written):
    assert masked(f"Ask {written} today", typed) == "Ask [CLIENT] today"


@pytest.mark.parametrize(
    ("typed", "text"),
    [("Notable", "not able"), ("# clients", "our clients"), ("Globex, Inc.", "inc. tax"), ("---", "a --- b")],
)
def test_other_words_stay(typed, text):
    assert masked(text, typed) == text


@pytest.mark.parametrize(("name", "encoding"), [("Müller", "utf-8-sig"), ("Ромашка", "utf-16")])
def test_a_list_in_another_encoding_masks(name, encoding):
    assert masked(f"Ask {name} today", name, encoding) == "Ask [CLIENT] today"


@pytest.mark.parametrize("settings", ['{"signals": false,}', '{"signals": "false"}', "signals: false"])
def test_settings_that_cannot_be_read_stop_signals_and_say_so(world, settings):
    world.write(".learnings/config.json", settings)
    assert "no signals are stored" in told(world.start())
    world.prompt("no, I meant zonkpm")
    assert "zonkpm" not in world.everything_written()
