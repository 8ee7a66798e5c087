"""The short cuts that keep saving quick, each held against the long way."""

import json

import pytest

from oncetold.core.errors import Stale
from oncetold.core.markdown import lines_of
from oncetold.lessons.entries import parse_entries
from oncetold.lessons.library import marks_of
from oncetold.proposals import bookkeeping
from oncetold.proposals.entry_changes import AddEntry, SetSection, pointer_to
from oncetold.proposals.plan import FilePlan
from support.world import PNPM, context, entry

LABEL = ".learnings/LEARNINGS.md"
KEY = "web.packages.manager"
NEW = AddEntry(LABEL, "LRN-20260201-001", entry("LRN-20260201-001", "Use pnpm.", KEY))
SUMMARIES = [
    "Install packages with pnpm.",
    "Installing a PACKAGE needs the VPN.",
    "In\u200bstall the pack\u200bages first.",
    "Ｉｎｓｔａｌｌ ｐａｃｋａｇｅｓ by hand.",
    "Keep scripts/install and web/packages/* apart.",
    "Install nothing.",
    "Write dates in full.",
]
LIBRARY = "".join(entry(f"LRN-20260115-{n:03d}", text, f"other.topic.n{n}") for n, text in enumerate(SUMMARIES))


def index_of(world):
    return next(path for path in world.home.rglob("indexes/*-recall.json") if path.is_file())


def all_marks(text):
    return {mark for found in parse_entries(text) for mark in marks_of(found)}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_entry_has_the_files_own_lines_up_to_the_next_heading_of_its_level(newline):
    first = ["## [LRN-1] a", "### Summary", "```", "## [LRN-2] hidden", "## Notes", "```"]
    text = newline.join(["# Lessons", *first, "## Notes", "loose", "## [LRN-3] b", "### Summary", "last"])
    lines = lines_of(text)
    assert [found.lines for found in parse_entries(text)] == [lines[1:7], lines[9:]]
    assert [text[line.start : line.end] for line in lines] == text.split(newline)


@pytest.mark.parametrize("written", [KEY, f"`{KEY}`", "web.pack\u200bages.manager", "web.pack\x01ages.manager"])
def test_a_taken_key_is_found_however_it_is_written(written):
    with pytest.raises(Stale, match="LRN-20260116-001 has the same key"):
        NEW.apply(LIBRARY + entry("LRN-20260116-001", "Use yarn.", written).replace(f"] {written}", "]"))


def test_a_key_that_is_only_mentioned_is_free():
    result = NEW.apply(entry("LRN-20260116-001", f"See {KEY}.", "web.other.thing"))
    assert parse_entries(result)[-1].id == NEW.id


def test_an_entry_that_an_open_fence_would_hide_is_refused():
    fenced = AddEntry(LABEL, NEW.id, entry(NEW.id, "Run:\n```\npnpm i\n```", KEY))
    with pytest.raises(Stale, match="would not read back"):
        fenced.apply(f"{LIBRARY}```\n")


@pytest.mark.parametrize("adds, rewords", [(True, False), (False, True), (True, True)])
def test_new_marks_are_those_found_by_reading_every_lesson(adds, rewords):
    plan = FilePlan(LABEL, LABEL, LIBRARY.encode())
    if adds:
        plan.add(NEW)
    if rewords:
        plan.add(SetSection(LABEL, pointer_to(parse_entries(LIBRARY)[0]), "Summary", SUMMARIES[0], "Use bun."))
    assert bookkeeping.new_marks(plan) == all_marks(plan.after) - all_marks(LIBRARY)
    assert len(bookkeeping.new_marks(plan)) == adds + rewords


def test_the_index_that_a_save_leaves_is_kept_by_the_next_hook(world):
    world.write(LABEL, LIBRARY)
    world.save(PNPM)
    written = index_of(world).stat().st_mtime_ns
    world.prompt("add a page")
    assert index_of(world).stat().st_mtime_ns == written


def test_the_index_that_a_save_leaves_is_what_a_fresh_rebuild_makes(world):
    world.write(LABEL, LIBRARY)
    world.save(PNPM)
    left = contents(index_of(world))
    index_of(world).unlink()
    world.prompt("add a page")
    assert contents(index_of(world)) == left


def contents(path):
    return json.loads(path.read_text())


def test_a_hand_edit_after_a_save_is_picked_up(world):
    world.save(PNPM)
    world.write(LABEL, world.read().replace("with pnpm, never npm", "with bun alone"))
    assert "with bun alone" in context(world.start())


def test_an_entry_that_would_close_an_open_comment_is_refused():
    with pytest.raises(Stale, match="would not read back"):
        AddEntry(LABEL, NEW.id, entry(NEW.id, "npm --> pnpm", KEY)).apply(f"{LIBRARY}<!-- to do\n")
