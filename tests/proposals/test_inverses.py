"""Every change operation and its inverse cancel out, byte for byte unless the case says what else comes back."""

import json
from dataclasses import dataclass
from typing import Callable

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oncetold.core.errors import Stale
from oncetold.core.project import Project
from oncetold.core.text import with_newline
from oncetold.lessons import rules
from oncetold.lessons.entries import parse_entries
from oncetold.proposals.changes import (
    Append,
    ApplyContext,
    Change,
    Convert,
    ConvertBack,
    Create,
    Delete,
    Replace,
    fingerprint,
    rewrite,
    spot_of,
)
from oncetold.proposals.entry_changes import (
    AddEntry,
    AddRule,
    Allow,
    Confirm,
    Count,
    NumberHeading,
    RemoveEntry,
    RemoveRule,
    SetField,
    SetSection,
    guiding_words,
    pointer_to,
)
from oncetold.proposals.erasing import Erase, EraseFrom
from oncetold.proposals.property_changes import AddToList, AddToNumber
from oncetold.proposals.proposal import OPERATIONS, change_from
from support.world import entry

PAGE, LESSONS = "notes.md", ".learnings/LEARNINGS.md"
RULE = rules.rule_line("Use pnpm.", "LRN-20260115-001")

newlines = st.sampled_from(["\n", "\r\n"])
words = st.lists(st.sampled_from(["use", "pnpm", "café", "日本", "a.*b", "\\1", "`x`"]), min_size=1, max_size=3)
phrases = words.map(" ".join)
lines = phrases | st.sampled_from(["", "# Title", "## Style", "- an item", "  wrapped", "1. first", "---", "text  "])


@dataclass
class Case:
    text: object  # None for a file that does not exist
    change: Change
    compared: Callable = lambda text: text


@st.composite
def pages(draw):
    newline = draw(newlines)
    return newline.join(draw(st.lists(lines, max_size=8))) + draw(st.sampled_from([newline, ""]))


@st.composite
def lesson_files(draw):
    optional = {"Recurrence_Count": ["", "1", "4 (so far)"], "Last_Seen": ["", "2026-01-20"], "Keywords": ["", "a, b"]}
    text = draw(st.sampled_from(["", "# Learnings\n\n"]))
    for number in range(1, draw(st.integers(2, 4))):
        metadata = {name: draw(st.sampled_from(values)) for name, values in optional.items()}
        text += entry(f"LRN-20260115-00{number}", draw(phrases), f"key.n{number}", **metadata)
    return with_newline(text.rstrip() + "\n", draw(newlines))


@st.composite
def entries_in_files(draw):
    text = draw(lesson_files())
    return text, draw(st.sampled_from(parse_entries(text)))


@st.composite
def notes(draw, properties):
    return with_newline(f"---\nname: a\n{properties}\nrole: b\n---\n{draw(phrases)}\n", draw(newlines))


def with_last_line_ended(text):
    """An addition ends the line above it, and makes the file if need be. Neither is taken back."""
    if not text or text.endswith("\n"):
        return text or ""
    return text + ("\r\n" if "\r\n" in text else "\n")


def entries_in_any_order(text):
    return sorted(found.text for found in parse_entries(text))


def listed_items(text):
    """A list may come back in another of YAML's spellings."""
    _, head, body = text.split("---", 2)
    properties = yaml.safe_load(head)
    items = properties.pop("used_in", None) or []
    return sorted([items] if isinstance(items, str) else items), properties, body


@st.composite
def create(draw):
    return Case(None, Create(PAGE, draw(pages()), draw(st.sampled_from(["refuse", "number"]))))


@st.composite
def delete(draw):
    text = draw(pages())
    return Case(text, Delete(PAGE, text))


@st.composite
def append(draw):
    line = f"- {draw(phrases)} (added)\n"
    text = draw(st.none() | pages())
    once = draw(st.booleans())
    if once and draw(st.booleans()):
        text = with_newline(f"{line}{text or ''}", draw(newlines))
    return Case(text, Append(PAGE, line, once), with_last_line_ended)


@st.composite
def replace(draw):
    text = draw(pages())
    newline = "\r\n" if "\r\n" in text else "\n"
    if draw(st.booleans()):
        return Case(text, rewrite(PAGE, text, with_newline(draw(pages()), newline)))
    before, after = draw(phrases), draw(phrases | st.just(""))
    whole = text + before + with_newline(draw(pages()), newline)
    return Case(whole, Replace(PAGE, before, after, spot=spot_of(whole, len(text), len(text) + len(before))))


@st.composite
def add_rule(draw):
    return Case(draw(st.none() | pages()), AddRule(PAGE, RULE, draw(st.sampled_from(["", "Style", "Title"]))))


@st.composite
def remove_rule(draw):
    added = draw(add_rule())
    text = added.change.apply(added.text)
    return Case(text, RemoveRule(PAGE, RULE, rules.section_of(text, RULE)))


@st.composite
def add_to_number(draw):
    written = draw(st.sampled_from(["{}", "'{}'", "{} # so far"])).format(draw(st.integers(0, 3)))
    return Case(draw(notes(f"wins: {written}")), AddToNumber(PAGE, "wins", draw(st.sampled_from([-1, 1, 2]))))


@st.composite
def add_to_list(draw):
    items = [json.dumps(f"[[{name}]]") for name in draw(st.lists(st.sampled_from("abc"), unique=True))]
    flow = f"used_in: [{', '.join(items)}]"
    block = "\n  - ".join(["used_in:", *items])
    written = draw(st.sampled_from([flow, f"{flow} # runs", block, "used_in: old", "other: 1"]))
    counter = draw(st.sampled_from(["", "wins"]))
    text = draw(notes(f"{written}\nwins: {draw(st.integers(0, 2))}"))
    return Case(text, AddToList(PAGE, "used_in", "[[a]]", counter, remove=draw(st.booleans())), listed_items)


@st.composite
def add_entry(draw):
    text = draw(lesson_files() | st.sampled_from(["", "# Learnings\n", "# Learnings\n\n"]))
    written = entry("LRN-20260116-001", draw(phrases), "key.new").rstrip("-\n")
    return Case(text, AddEntry(LESSONS, "LRN-20260116-001", written))


@st.composite
def remove_entry(draw):
    text, chosen = draw(entries_in_files())
    return Case(text, RemoveEntry(LESSONS, pointer_to(chosen), chosen.text), entries_in_any_order)


@st.composite
def number_heading(draw):
    heading = "## Package manager"
    text = with_newline(f"{draw(lesson_files())}\n{heading}\n{draw(phrases)}\n", draw(newlines))
    return Case(text, NumberHeading(LESSONS, heading, "## [LRN-20260115-XXX] Package manager"))


@st.composite
def set_field(draw):
    text, chosen = draw(entries_in_files())
    name = draw(st.sampled_from(["Status", "Priority", "Area", "Keywords", "Expires"]))
    after = draw(phrases | st.none())
    change = SetField(LESSONS, pointer_to(chosen), name, chosen.field_text(name), after)
    if after is None:  # a field that was taken out comes back in the usual place for it
        return Case(text, change, lambda text: sorted(text.splitlines(keepends=True)))
    return Case(text, change)


@st.composite
def set_section(draw):
    text, chosen = draw(entries_in_files())
    name = draw(st.sampled_from(["Summary", "Details", "Guard checks"]))
    after = draw(st.lists(phrases, min_size=1, max_size=3).map("\n".join) | st.none())
    return Case(text, SetSection(LESSONS, pointer_to(chosen), name, chosen.section_text(name), after))


@st.composite
def count(draw):
    text, chosen = draw(entries_in_files())
    change = Count(LESSONS, pointer_to(chosen), draw(st.integers(0, 3)), "")
    if change.step:
        change = Count(LESSONS, change.entry, change.step, "2026-02-01")
    if chosen.count is None:  # an entry with no count has been seen once, and now says so
        return Case(text, change, lambda text: with_newline(text).replace("- Recurrence-Count: 1\n", ""))
    return Case(text, change)


@st.composite
def confirm(draw):
    text, chosen = draw(entries_in_files())
    return Case(text, Confirm(LESSONS, pointer_to(chosen), guiding_words(chosen)))


CASES = {
    Create: create,
    Delete: delete,
    Append: append,
    Replace: replace,
    AddRule: add_rule,
    RemoveRule: remove_rule,
    AddToNumber: add_to_number,
    AddToList: add_to_list,
    AddEntry: add_entry,
    RemoveEntry: remove_entry,
    NumberHeading: number_heading,
    SetField: set_field,
    SetSection: set_section,
    Count: count,
    Confirm: confirm,
}


def carry_out(change, text, project):
    """The new text, and the change as the history gives it back."""
    settled = change.settled(text, ApplyContext(project))
    return settled.apply(text), change_from(json.loads(json.dumps(settled.to_row())))


def subclasses_of(kind):
    for subclass in kind.__subclasses__():
        yield subclass
        yield from subclasses_of(subclass)


def test_every_operation_has_a_case():
    defined = {kind for kind in subclasses_of(Change) if "op" in vars(kind)}
    assert {*defined, *OPERATIONS.values()} == {*CASES, Allow, Convert, ConvertBack, Erase, EraseFrom}


@pytest.mark.parametrize("operation", CASES, ids=lambda operation: operation.op)
@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(data=st.data())
def test_a_change_and_its_inverse_cancel_out(tmp_path, operation, data):
    case = data.draw(CASES[operation]())
    assert type(case.change) is operation
    project = Project(str(tmp_path))
    text, stored = carry_out(case.change, case.text, project)
    if inverse := stored.inverse():
        text, _ = carry_out(inverse, text, project)
    assert case.compared(text) == case.compared(case.text)


def test_what_later_changes_rest_on_is_never_taken_back():
    assert Create(PAGE, "*\n", "keep").inverse() is None


@pytest.mark.parametrize(
    ("code_page", "data"),
    [
        ("cp1252", "Először\r\n".encode("cp1250")),
        ("cp1252", b"\xef\xbb\xbfcaf\xe9 and caf\xc3\xa9 \x81\n"),
        ("cp1251", "Привет\n".encode("cp1251") + "added as UTF-8: 日本\n".encode()),
        ("cp932", b"\xfb\xfc\x8b\xb4 \x87\x90 \x81\xe0\r"),
    ],
)
def test_a_conversion_is_undone_byte_for_byte(tmp_path, code_page, data):
    (tmp_path / PAGE).write_bytes(data)
    settled = Convert(PAGE, code_page, fingerprint(data)).settled(None, ApplyContext(Project(str(tmp_path))))
    stored = change_from(json.loads(json.dumps(settled.to_row())))
    assert stored.inverse().recoded(stored.recoded(data)) == data


def test_an_addition_that_stands_twice_is_not_taken_back_by_guessing():
    change = Append(PAGE, "again\n")
    with pytest.raises(Stale, match="more than once"):
        change.inverse().apply(change.apply("again\n"))


def test_a_file_that_was_emptied_gets_its_own_line_ends_back():
    change = rewrite(PAGE, "one\r\ntwo\r\n", "")
    assert change.inverse().apply("") == "one\r\ntwo\r\n"


def test_a_list_counter_at_zero_is_still_at_zero_after_the_undo(tmp_path):
    before = '---\nused_in: ["[[a]]"]\nwins: 0\n---\n'
    project = Project(str(tmp_path))
    text, stored = carry_out(AddToList(PAGE, "used_in", "[[a]]", "wins", remove=True), before, project)
    assert carry_out(stored.inverse(), text, project)[0] == before
