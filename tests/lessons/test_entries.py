import json
import random
import re
from pathlib import Path

import pytest

from oncetold.core.dates import iso_date
from oncetold.core.markdown import unescape
from oncetold.core.text import TextFile
from oncetold.lessons import merging, rules
from oncetold.lessons.entries import escape, parse_entries, with_field, with_section
from support.world import entry

FORMS = Path(__file__).parent / "forms"
EXPECTED = json.loads((FORMS / "expected.json").read_text(encoding="utf-8"))
RESAVED = {
    "crlf": lambda text: re.sub("\r?\n", "\r\n", text).encode(),
    "cr": lambda text: re.sub("\r?\n", "\r", text).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
    "trailing spaces": lambda text: re.sub(r"(\r?\n)", r"  \1", text).encode(),
    "upper labels": lambda text: re.sub("Status|Priority|Pattern-Key|# Summary", lambda m: m[0].upper(), text).encode(),
    "spaced labels": lambda text: text.replace("Pattern-Key", "Pattern Key").replace("ce-Count", "ce_count").encode(),
}
PIECES = [
    "## ",
    "[LRN-20260101-001]",
    "### Summary",
    "### Guard",
    "**Status**: archived",
    "- Pattern-Key: a.b.c",
    "```",
]
PIECES += [
    "~~~",
    "<!--",
    "-->",
    "---",
    "<<<<<<< x",
    "=======",
    ">>>>>>> y",
    "\n",
    "\n",
    "\n",
    " ",
    "word",
    "状态：",
    "| ",
]


def facts(text):
    names = ("id", "status", "priority", "summary", "pattern_key")
    return [{**{name: getattr(e, name) for name in names}, "recurrence_count": e.count} for e in parse_entries(text)]


def form(name):
    return TextFile((FORMS / name).read_bytes()).text


def noise(rng, length):
    return "".join(rng.choices(PIECES, k=length))


@pytest.mark.parametrize("name", EXPECTED)
def test_list_reads_every_form(world, name):
    rows = world.json("list", "--file", FORMS / name)
    assert [{key: row[key] for key in row if key not in ("flags", "path")} for row in rows] == EXPECTED[name]


@pytest.mark.parametrize("way", RESAVED)
def test_forms_read_the_same_however_they_are_saved(way):
    for name in set(EXPECTED) - {"16-not-utf8.ERRORS.md"}:
        assert facts(TextFile(RESAVED[way](form(name))).text) == EXPECTED[name], name


def test_windows_1252_reads_as_it_was_meant():
    assert (
        facts(TextFile(entry("L001", "Café — à emporter").encode("cp1252")).text)[0]["summary"] == "Café — à emporter"
    )


def test_fields_may_share_a_line_and_look_alike_headings_are_not_entries():
    text = "## [lrn-20260101-001] t\n**Priority**: High | **Status**: Active\n### UTF-8 notes\n### SHA-256\n"
    assert [(e["priority"], e["status"]) for e in facts(text)] == [("high", "active")]


def test_an_unclosed_fence_hides_no_later_entry():
    assert len(parse_entries(entry("L001", "```\nopen") + entry("L002", "second"))) == 2


@pytest.mark.parametrize(
    ("written", "day"),
    [
        *[(text, "2026-02-03") for text in ("2026-02-03T09:15:00+08:00", "2026/2/3", "20260203", "2026年2月3日")],
        *[(text, "2026-02-03") for text in ("3 Feb 2026", "February 3rd, 2026", "03.02.2026")],
        *[("13/02/2026", "2026-02-13"), ("02/13/2026", "2026-02-13"), ("02/03/2026", ""), ("2026-13-40", "")],
    ],
)
def test_dates(written, day):
    assert iso_date(written) == day


def test_reading_and_writing_changes_no_byte():
    rng = random.Random(1)
    starts = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"a\0b\0"]
    for data in [
        *(path.read_bytes() for path in FORMS.iterdir()),
        *(rng.choice(starts) + rng.randbytes(rng.randrange(40)) for _ in range(3000)),
    ]:
        file = TextFile(data)
        assert file.encode(file.text) == data


@pytest.mark.parametrize("name", [name for name in EXPECTED if EXPECTED[name]])
def test_an_edit_changes_only_its_own_entry_and_can_be_taken_back(name):
    text, rng = form(name), random.Random(name)
    for at, found in enumerate(parse_entries(text)):
        value = f"value {rng.random()}"
        for change, part in ((with_field, "Trigger"), (with_section, "Guard")):
            edited = change(text, found, part, value)
            assert edited.startswith(text[: found.lines[0].end])
            assert edited.endswith(text[found.lines[-1].end :])
            assert value in parse_entries(edited)[at].text
            assert facts(edited) == facts(text)
            assert change(edited, parse_entries(edited)[at], part, None) == text


def test_a_users_text_cannot_forge_structure():
    rng = random.Random(2)
    for _ in range(600):
        said = "start " * rng.randrange(2) + noise(rng, 12) + " end"
        text = entry("L001", escape(said), "real.key.here") + entry("L002", "next\n```\n-->\n```")
        first, _ = parse_entries(text)
        assert (first.status, first.pattern_key, list(first.sections)) == (
            "active",
            "real.key.here",
            ["summary", "metadata"],
        )
        assert unescape(escape(said)) == said
        assert not merging.sides(text)


def test_no_text_breaks_the_parser():
    rng = random.Random(3)
    for _ in range(2000):
        text = noise(rng, 60)
        assert len(facts(merging.resolved(text))) <= text.count("LRN")


def test_rules_come_out_in_any_order_leaving_the_file_as_it_was():
    rng = random.Random(4)
    lines = ["# Title", "## Style", "- item", "prose", "", "", "---", "```", "1. step"]
    for _ in range(400):
        newline = rng.choice(["\n", "\r\n"])
        original = rng.choice(
            [None, *[newline.join(rng.choices(lines, k=rng.randrange(8))) + rng.choice(["", newline])] * 9]
        )
        text, added = original, [rules.rule_line(f"rule {n}", f"L00{n}") for n in range(3)]
        for rule in added:
            text = rules.with_rule(text, rule, rng.choice(["", "Style", "Title"]))
        for rule in rng.sample(added, 3):
            text = rules.without_rule(text, rule)
        assert text == original


@pytest.mark.parametrize("day", ["20 February 2026:", "Feb 20th, 2026 —", "20/02/2026", "[20.2.2026]", "\ufeff"])
@pytest.mark.parametrize("status", ["\u00a0active", " Active <!-- checked -->"])
def test_headings_and_statuses_as_people_type_them(day, status):
    heading = "\ufeff## [L001] Title" if day == "\ufeff" else f"## {day} Title"
    (found,) = parse_entries(f"# Notes\n## March of the 2026 plans\n{heading}\n**Status**:{status}\n")
    assert (found.title, found.status) == ("Title", "active")
