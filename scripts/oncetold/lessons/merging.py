"""Merges two versions of a lesson file entry by entry: for the merge driver, and to read one with conflict markers."""

from __future__ import annotations

import re
from collections import Counter

from oncetold.core.markdown import Line, lines_of
from oncetold.lessons import placement
from oncetold.lessons.entries import (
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
    pieces, done = [], 0
    for name, entry in mine.items():
        start, end = entry.lines[0].start, entry.lines[-1].end
        if name in other and entry.text != other[name].text:
            pieces += [ours[done:start], _merge_entry(ours[start:end], other[name], old.get(name))]
            done = end
        elif name not in other and _same_text(entry, old.get(name)):  # they deleted it
            pieces.append(ours[done:start])
            done = end
    merged = "".join([*pieces, ours[done:]])
    known = {*_loose_lines(ours), *_loose_lines(base), placement.ABOVE_SLOTS}
    if loose := [line for line in _loose_lines(theirs) if line not in known]:
        entries = parse_entries(merged)
        merged = insert(merged, entries[0].lines[0].start if entries else len(merged), "\n".join(loose) + "\n\n")
    added = [entry for name, entry in other.items() if name not in mine and not _same_text(entry, old.get(name))]
    if {entry.id for entry in mine.values()}.isdisjoint(entry.id for entry in added):
        return placement.with_entries(merged, added)
    return with_entry(merged, "\n\n---\n\n".join(entry.text for entry in added))  # the first holder keeps an id


def disagree(ours: str, theirs: str, base: str) -> bool:
    """Whether both sides reworded one part of a lesson, so that a merge would say what neither approved."""
    mine, other, old = (_by_name(text, base) for text in (ours, theirs, base))
    versions = [(mine[name], other[name], entry) for name, entry in old.items() if name in mine and name in other]
    return any(len(set(part)) == 3 for three in versions for part in zip(*map(_wording, three)))


def _wording(entry: Entry) -> tuple[str | None, ...]:
    return entry.summary, entry.action, entry.section_text("Guard") or "", entry.section_text("Guard checks") or ""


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
