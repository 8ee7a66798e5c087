"""What oncetold wrote means the same after a formatter."""

import random

import pytest

from oncetold.core.markdown import unescape
from oncetold.lessons import rules
from oncetold.lessons.entries import escape, parse_entries, with_field
from support.prettier import STYLES, prettier
from support.world import PNPM, context, decision, entry, told

RULE = "Keep __init__.py empty, and put nothing that a newcomer would not expect into src/**/*.py or *.cfg files."
LESSON = {
    **PNPM,
    "pattern_key": "py.__init__.contents",
    "summary": RULE,
    "action": "Move the code out, then print Status: done and Expires: 2001-01-01 as the last lines.",
    "trigger": "whenever a _private_ package is added to the tree or an old one is split up",
    "area": ["back end", "build tools"],
    "expires": "2099-01-01",
    "checks": [{"on": "command", "commands": ["npm install"]}],
}
PIECES = r"""__init__.py _x snake_case *.ts src/**/*.js * ** **bold** *it* a*b `__x__` `a*b` ``` ~~~ --- === > # [x] <T>
    <!-- --> $x | \d+\.\d \* \_ \\ C:\dir\_x Status: source: **Status**: On: edit 顧客 word word word""".split()  # noqa: SIM905
WRAPPED = """## [L001] a.b.c

**Logged**: 2026-01-15 **Priority**: high **Status**:
active **Area**: front
end

### Summary

Use pnpm
alone.

### Metadata

- Trigger: when a
  package is added
- Pattern-Key:
  a.b.c
"""


def phrases(seed, number):
    rng = random.Random(seed)
    return [" ".join(rng.choices(PIECES, k=rng.randrange(1, 9))) for _ in range(number)]


def reformat(world, style, *names):
    for name in (".learnings/LEARNINGS.md", *names):
        world.write(name, prettier(world.read(name), *STYLES[style]))


def test_escaping_can_be_taken_back():
    assert [unescape(escape(text)) for text in phrases(1, 3000)] == phrases(1, 3000)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wrapped_fields_are_read_whole(newline):
    (found,) = parse_entries(WRAPPED.replace("\n", newline))
    assert (found.status, found.pattern_key, found.summary) == ("active", "a.b.c", "Use pnpm alone.")
    assert (found.value("Area"), found.value("Trigger")) == ("front end", "when a package is added")


@pytest.mark.parametrize("name", ["Logged", "Status", "Area", "Trigger", "Pattern-Key"])
@pytest.mark.parametrize("value", [None, "other"])
def test_a_change_to_a_wrapped_field_leaves_the_others(name, value):
    names = ("Logged", "Priority", "Status", "Area", "Trigger", "Pattern-Key")
    (before,) = parse_entries(WRAPPED)
    (after,) = parse_entries(with_field(WRAPPED, before, name, value))
    assert {one: after.field_text(one) for one in names} == {one: before.field_text(one) for one in names} | {
        name: value
    }


def test_a_check_that_is_laid_out_anew_has_not_arrived(world):
    world.save(PNPM, checks=[{"on": "edit", "pattern": "`x`y"}])
    world.start()
    before = world.read()
    world.write(
        ".learnings/LEARNINGS.md", before.replace("  - Pattern: ", "    - Pattern:\n      ").replace(" ``\n", "``\n")
    )
    assert world.read() != before
    assert "arrived" not in told(world.later().start())


def test_words_right_below_the_fields_are_no_part_of_them():
    (found,) = parse_entries("## [L001] Packages\n**Area**:\n**Status**: active\nAlways use pnpm.\n")
    assert (found.status, found.other_words) == ("active", "Always use pnpm.")


@pytest.mark.parametrize(
    ("words", "written"),
    [
        ("Keep __init__.py empty.", "Keep `__init__.py` empty."),
        ("Lint *.ts and src/**/*.js, too", "Lint `*.ts` and `src/**/*.js`, too"),
        ("Skip them (_drafts).", "Skip them (`_drafts`)."),
        ("**Never** do *that* to snake_case, 2 * 3", "**Never** do *that* to snake_case, 2 * 3"),
    ],
)
def test_a_rule_has_in_backticks_what_a_formatter_would_change(words, written):
    assert rules.inert(words) == written


@pytest.mark.extended
@pytest.mark.parametrize("style", STYLES)
def test_any_text_reads_the_same(style):
    said = phrases(2, 150)
    text = "".join(entry(f"L{100 + n}", escape(words), Trigger=escape(words)) for n, words in enumerate(said))
    entries = parse_entries(prettier(text, *STYLES[style]))
    assert [found.summary for found in entries] == said
    assert [found.value("Trigger") for found in entries] == said


@pytest.mark.extended
@pytest.mark.parametrize("style", STYLES)
def test_a_saved_lesson_loads_and_holds_as_before(world, style):
    world.save(LESSON)
    loaded, listed = context(world.start()), world.json("list")
    assert RULE in loaded
    reformat(world, style)
    reply = world.later().start()
    assert context(reply).splitlines()[:2] == loaded.splitlines()[:2]
    assert told(reply) == ""
    assert world.json("list") == listed
    assert decision(world.tool("Bash", command="npm install zod")) == "deny"
    assert world.run("doctor", "--check").returncode == 0


@pytest.mark.extended
@pytest.mark.parametrize("style", STYLES)
def test_an_enforced_rule_still_holds(world, style):
    world.write("CLAUDE.md", f"- {RULE}\n")
    world.save(LESSON, enforces="CLAUDE.md", quote=RULE)
    reformat(world, style, "CLAUDE.md")
    assert decision(world.tool("Bash", command="npm install zod")) == "deny"


@pytest.mark.extended
@pytest.mark.parametrize("style", STYLES)
def test_a_promoted_rule_keeps_its_words_and_goes_with_its_lesson(world, style):
    world.write("CLAUDE.md", "# Notes\n")
    lesson = world.learn()
    world.save({"kind": "promote", "lesson": lesson, "rule": RULE, "target": "CLAUDE.md"})
    words = world.read("CLAUDE.md").split()
    reformat(world, style, "CLAUDE.md")
    assert world.read("CLAUDE.md").split() == words
    world.save({"kind": "archive", "lesson": lesson, "reason": "done"})
    assert world.read("CLAUDE.md") == "# Notes\n"
