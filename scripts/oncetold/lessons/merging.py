"""Merges two versions of a lesson file entry by entry: for the merge driver, and to read one with conflict markers."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import takewhile

from oncetold.core.markdown import Line, content_end, lines_of
from oncetold.lessons import placement
from oncetold.lessons.entries import (
    CHECK_TITLES,
    HEAD_FIELDS,
    METADATA_FIELDS,
    Entry,
    insert,
    parse_entries,
    with_entry,
    with_field,
    with_section,
)

_MAX_SECTIONS = 30
_LIFE = ("pending", "active", "promoted", "resolved", "implemented", "wont_fix", "archived")

_MARKER = re.compile(r"(<{7,}|\|{7,}|>{7,})(?: |$)|(={7,})$")
_BOTH, _OURS, _BASE, _THEIRS = ">", "<", "|", "="
_FOLLOWS = {_BOTH: _OURS, _OURS: _BASE + _THEIRS, _BASE: _THEIRS, _THEIRS: _BOTH}
_Side = dict[int, str]  # its lines, by their number in the conflicted file
_MAX_DEPTH = 2  # a conflict inside a conflict


def merge(ours: str, theirs: str, base: str = "") -> str:
    """Keeps every entry of both sides. Where both changed one part, the later state wins, and failing that ours."""
    mine, other, old = (_by_name(text, base) for text in (ours, theirs, base))
    merged = ours
    for name, entry in reversed(mine.items()):
        if name in other:
            merged = _with_merged_entry(merged, entry, other[name], old.get(name))
        elif _same_text(entry, old.get(name)):  # they deleted it
            merged = placement.without(merged, entry)
    known = {*_loose_lines(ours), *_loose_lines(base)}
    if loose := [line for line in _loose_lines(theirs) if line not in known]:
        entries = parse_entries(merged)
        merged = insert(merged, entries[0].heading.start if entries else len(merged), "\n".join(loose) + "\n\n")
    if placement.has_slots(theirs) and not placement.has_slots(base):
        merged = placement.with_slots(merged)
    added = [entry for name, entry in other.items() if name not in mine and not _same_text(entry, old.get(name))]
    if {entry.id for entry in mine.values()}.isdisjoint(entry.id for entry in added):
        return placement.with_entries(merged, added)
    return with_entry(merged, "\n\n---\n\n".join(entry.text for entry in added))  # the first holder keeps an id


def disagree(ours: str, theirs: str, base: str) -> bool:
    """Whether `merge` would lose an edit of theirs, or say what neither side approved."""
    if set(_loose_lines(base)).intersection(_loose_lines(ours)).difference(_loose_lines(theirs)):
        return True
    mine, other, old = (_by_name(text, base) for text in (ours, theirs, base))
    return any(_clash(mine[name], other[name], old[name]) for name in mine.keys() & other.keys() & old.keys())


def _clash(ours: Entry, theirs: Entry, base: Entry) -> bool:
    if ours.text != base.text and _lead(theirs) not in (_lead(ours), _lead(base)):
        return True
    wordings = [(one.summary, one.action, *map(one.section_text, CHECK_TITLES)) for one in (ours, theirs, base)]
    return any(len(set(part)) == 3 for part in zip(*wordings))


def _lead(entry: Entry) -> list[str]:
    """Its title and the words above its first section, which are not merged by themselves."""
    fields = {field.line.number for field in entry.fields.values()}
    above = takewhile(lambda line: not line.heading, entry.lines[1:])
    return [entry.title, *(line.text for line in above if line.is_content and line.number not in fields)]


def are_copies(first: Entry, second: Entry) -> bool:
    """Git may keep a lesson twice if both branches have it, as after a squash or a cherry-pick."""
    if not first.id or (first.id, first.identity) != (second.id, second.identity):
        return False
    return first.summary == second.summary and _lead(first) == _lead(second)


def without_copies(text: str) -> str:
    """The first takes in what the others add."""
    by_id: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in parse_entries(text):
        for first in by_id[entry.id]:
            if are_copies(first, entry):
                return without_copies(_with_merged_entry(placement.without(text, entry), first, entry, None))
        by_id[entry.id].append(entry)
    return text


def _by_name(text: str, base: str) -> dict[str, Entry]:
    """Two versions of one lesson get the same name, even if one was renumbered.

    Only a lesson that has a key and is in the base can be known by those alone; any other needs the same summary.
    """
    inherited = {entry.identity for entry in parse_entries(base) if entry.pattern_key}
    named: dict[str, Entry] = {}
    seen: Counter[str] = Counter()
    for entry in parse_entries(text):
        name = f"{entry.pattern_key or entry.title} {entry.value('Logged')}"
        name += "" if entry.identity in inherited else f" {entry.summary or entry.id}"
        seen[name] += 1
        named[f"{name} {seen[name]}"] = entry
    return named


def _same_text(entry: Entry, other: Entry | None) -> bool:
    return other is not None and entry.text == other.text


def _loose_lines(text: str) -> list[str]:
    """The lines outside any entry, such as a note at the top."""
    inside = {line.number for entry in parse_entries(text) for line in entry.lines}
    return [line.text for line in lines_of(text) if line.is_content and line.number not in inside]


def _with_merged_entry(text: str, ours: Entry, theirs: Entry, base: Entry | None) -> str:
    if ours.text == theirs.text:
        return text
    start = ours.heading.start
    merged = theirs.text if _same_text(ours, base) else _merge_entry(ours.text, theirs, base)
    return insert(text[:start] + text[content_end(ours.lines) :], start, merged)


def _merge_entry(part: str, theirs: Entry, base: Entry | None) -> str:
    """`part` is the text of our version."""
    for field in (*HEAD_FIELDS, *METADATA_FIELDS):
        ours = parse_entries(part)[0]
        value = _merge_field(field, *(entry.field_text(field) if entry else None for entry in (ours, theirs, base)))
        if value != ours.field_text(field):
            part = with_field(part, ours, field, value)
    for title in list(dict.fromkeys([*theirs.sections, *(base.sections if base else ())]))[:_MAX_SECTIONS]:
        part = _merge_section(part, title, theirs, base)
    return part


def _merge_section(part: str, title: str, theirs: Entry, base: Entry | None) -> str:
    ours = parse_entries(part)[0]
    mine, other, old = (entry.sections.get(title) if entry else None for entry in (ours, theirs, base))
    mine_text, other_text, old_text = (section.text if section else None for section in (mine, other, old))
    if other_text in (mine_text, old_text):
        return part
    heading = other.heading.heading if other else None
    if mine_text == old_text and title != "metadata":
        return with_section(part, ours, heading[1] if heading else title, other_text)
    if not (mine and other):
        return part
    # Both changed it: keep the other side's own lines as well, for a person to sort out.
    known = {*_items(ours.lines), *(field.line.text for field in theirs.fields.values())}
    extra = [item for item in _items(other.body) if item not in known]
    return with_section(part, ours, title, "\n".join([mine.text, *extra]))


def _items(lines: list[Line]) -> list[str]:
    """Each line, with those that are indented under it: half of a check would say something else."""
    items: list[str] = []
    for line in [line for line in lines if line.is_content]:
        if items and line.text.startswith((" ", "\t")):
            items[-1] += f"\n{line.text}"
        else:
            items.append(line.text)
    return items


def _merge_field(name: str, ours: str | None, theirs: str | None, base: str | None) -> str | None:
    if name == "Recurrence-Count" and ours and theirs and (ours + theirs + (base or "")).isdecimal():
        fewer, more = sorted([int(ours), int(theirs)])
        return str(more + fewer - int(base or fewer))
    if theirs in (ours, base):
        return ours
    if ours == base:
        return theirs
    if not (ours and theirs):
        return ours or theirs
    if name == "Status":
        return max(ours, theirs, key=lambda status: _LIFE.index(status) if status in _LIFE else 0)
    if name in ("See Also", "Keywords", "Tags", "Area", "Promoted-To"):
        return ", ".join(dict.fromkeys(item.strip() for item in f"{ours},{theirs}".split(",")))
    return max(ours, theirs) if name == "Last-Seen" else ours


def is_marker(line: str) -> bool:
    return bool(_MARKER.match(line))


def sides(text: str) -> tuple[str, str] | None:
    """The file as each branch had it. Git interleaves similar entries, so only whole sides can be parsed.

    A branch may have committed a conflict of its own, whose markers stay in its side.
    """
    split = _split(text)
    return split and ("".join(split[0].values()), "".join(split[1].values()))


def _split(text: str) -> tuple[_Side, _Side] | None:
    if "<<<<<<<" not in text:
        return None
    lines, state, conflicted, inner = lines_of(text), _BOTH, False, 0
    ours: _Side = {}
    theirs: _Side = {}
    for line, end in zip(lines, [*(line.start for line in lines[1:]), len(text)]):
        marker = line.text[0] if _MARKER.match(line.text) else None
        if marker and not inner and marker in _FOLLOWS[state]:
            state = marker
            conflicted = conflicted or not line.hidden  # markers that are all inside fences are a quotation
            continue
        inner = max(0, inner + (marker == _OURS) - (marker == _BOTH))
        for side, name in ((ours, _OURS), (theirs, _THEIRS)):
            if state in (_BOTH, name):
                side[line.number] = text[line.start : end]
    return (ours, theirs) if conflicted else None


def _without_borrowed_lines(side: _Side, other: _Side) -> str:
    """Git may align the end of an entry with the end of the other branch's new one, which lends it that one's lines."""
    here, there = _owners(side), _owners(other)
    versions = {(name, other[number].strip()) for number, name in there.items()}
    names = set(there.values())
    shared = (number for number, name in here.items() if name in names and there.get(number, name) != name)
    borrowed = {number for number in shared if (here[number], side[number].strip()) not in versions}
    return "".join(line for number, line in side.items() if number not in borrowed)


def _owners(side: _Side) -> dict[int, str]:
    """The name of the entry that each line is in, headings aside."""
    numbers, entries = dict(enumerate(side, 1)), _by_name("".join(side.values()), "")
    return {numbers[line.number]: name for name, entry in entries.items() for line in entry.lines[1:]}


def is_tangled(text: str) -> bool:
    """Whether one conflict cuts across another, so that there is no telling whose lines are whose."""
    markers = "".join(line.text[0] for line in lines_of(text) if _MARKER.match(line.text))
    for _ in range(_MAX_DEPTH):
        markers = re.sub(r"<\|?=>", "", markers)
    return "<" in markers and ">" in markers and sides(text) is not None


def union(text: str) -> str:
    """For a log of independent lines: all of them, without the markers."""
    return "".join(line for line in text.splitlines(keepends=True) if not _MARKER.match(line.rstrip("\r\n")))


def resolved(text: str, depth: int = _MAX_DEPTH) -> str:
    split = _split(text) if depth else None
    if not split:
        return text
    return merge(*(resolved(_without_borrowed_lines(*pair), depth - 1) for pair in (split, split[::-1])))
