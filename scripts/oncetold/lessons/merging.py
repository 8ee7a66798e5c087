"""Lesson files on several branches: adding entries so that git can merge them, and merging them when it cannot.

Git merges two additions to a file unless they fall between the same two lines. So a new lesson does
not go at the end, but above a neighbour that its key picks. A file with few lessons has few
neighbours, and numbered comments, the slots, make up for them.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count, takewhile

from oncetold.core.markdown import SLOT, Line, content_end, lines_of
from oncetold.core.text import newline_of
from oncetold.lessons.entries import CHECK_TITLES, FIELDS, Entry, insert, parse_entries, with_field, with_section

PLACES = 32  # two branches pick the same one about once in so many times
END = ""  # the place below every neighbour
_SLOT_LINE = re.compile(rf"(?<![^\r\n]){SLOT.pattern}(?![^\r\n])")
_WHY_SLOTS = ": these keep two branches' new lessons apart, so that git can merge them"
# No vowels, which could spell a word, no look-alikes, and no X or Y, which mark the id of a template.
_ID_CHARACTERS = "23456789BCDFGHJKMNPQRSTVWZ"

_ABSENT = Entry(None, "", 0, [])  # the version of an entry that a side does not have
_LIFE = ("pending", "active", "promoted", "resolved", "implemented", "wont_fix", "archived")
_MAX_SECTIONS = 30

_CONFLICT = "<<<<<<<"
_MARKER = re.compile(r"(<{7,}|\|{7,}|>{7,})(?: |$)|(={7,})$")
_BOTH, _OURS, _BASE, _THEIRS = ">", "<", "|", "="  # whose lines follow each marker
_MAY_FOLLOW = {_BOTH: _OURS, _OURS: _BASE + _THEIRS, _BASE: _THEIRS, _THEIRS: _BOTH}
_MAX_DEPTH = 2  # a conflict inside a conflict
_Side = dict[int, str]  # its lines, by their number in the conflicted file


# Ids and places that two branches seldom share


def new_id(stem: str, words: str, taken: str) -> str:
    """An id that is not in `taken`. It follows from the words, so the id shown is the id saved."""
    candidates = (f"{stem}-{_ending(attempt, words)}" for attempt in count())
    return next(candidate for candidate in candidates if candidate not in taken)


def _ending(attempt: int, words: str) -> str:
    return "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in _hash(str(attempt), words)[:4])


def _hash(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).digest()


def neighbour_for(key: str, names: Iterable[str]) -> str:
    """One of the names, or END, each as likely as another however alike the keys are.

    A lesson file and a shared block with the same names agree, so the risk of a clash does not double.
    """
    return max([END, *names], key=lambda name: _hash(key, name))


def slots(lessons: int) -> list[str]:
    """The lines that a file with so many lessons needs."""
    lines = [f"<!-- slot 1{_WHY_SLOTS} -->", *(f"<!-- slot {n} -->" for n in range(2, PLACES + 1))]
    return lines[: max(0, PLACES - lessons)]


def with_slots(text: str) -> str:
    """Adds slots above the first entry: below one, they could pass for a part of it."""
    entries = parse_entries(text)
    lines = "\n".join(slots(len(entries)))
    if not lines or _SLOT_LINE.search(text) or _CONFLICT in text:
        return text
    if not entries:
        return insert(text, len(text.rstrip("\r\n")), f"\n\n{lines}")
    top = entries[0].heading.start
    if entries[0].level > 2:  # it may be in a group
        top = next((one.start for one in lines_of(text[:top]) if one.heading and one.heading[0] == 2), top)
    return insert(text, top, f"{lines}\n\n")


def with_entries(text: str, new: list[Entry]) -> str:
    places = _places_in(text)
    by_place = defaultdict(list)
    for entry in new:
        by_place[places[neighbour_for(_name_of_place(entry), places)]].append(entry)
    for place in sorted(by_place, reverse=True):
        text = _inserted(text, place, by_place[place])
    return text


def _inserted(text: str, place: int, entries: list[Entry]) -> str:
    added = "\n\n---\n\n".join(entry.text for entry in entries) + "\n\n---\n"
    if place < len(text):
        return insert(text, place, "\n" * _ends_in_a_slot(text[:place]) + added + "\n")
    if text:
        added = ("\n" if text.endswith(("\n", "\r")) else "\n\n") + added
    return insert(text, place, added)


def _places_in(text: str) -> dict[str, int]:
    """The offset of each neighbour, by name. An entry in a group is none: a new one would split it."""
    places = {END: len(text)}
    if _CONFLICT in text:  # the end alone is sure to be outside the conflict
        return places
    entries = parse_entries(text)
    for entry in entries:
        if entry.level == 2:
            places.setdefault(_name_of_place(entry), entry.heading.start)
    spans = [range(entry.heading.start, content_end(entry.lines)) for entry in entries]
    for slot in _SLOT_LINE.finditer(text):
        if not any(slot.start() in span for span in spans):
            places.setdefault(slot[1], slot.start())
    return places


def _name_of_place(entry: Entry) -> str:
    """The key, in an entry that oncetold wrote."""
    return entry.title.lower() or entry.heading.text


def _ends_in_a_slot(text: str) -> bool:
    return any(map(SLOT.fullmatch, text[-200:].splitlines()[-1:]))


def without(text: str, entry: Entry) -> str:
    """Takes out what `with_entries` put in. The slots below the entry stay."""
    above, end, newline = text[: entry.heading.start], entry.lines[-1].end, newline_of(text)
    slot = _SLOT_LINE.search(text, content_end(entry.lines), end)
    below = text[slot.start() :] if slot else text[end:].removeprefix(newline)
    if not below or (slot and _ends_in_a_slot(above.removesuffix(newline))):
        above = above.removesuffix(newline)
    return above + below


# Merging entry by entry, for the merge driver and for reading a conflict


def merge(ours: str, theirs: str, base: str = "") -> str:
    """Keeps the entries of both. Where both changed one part, the later state wins, or else ours."""
    mine, other, old = (_by_name(text, base) for text in (ours, theirs, base))
    merged = ours
    for name, entry in reversed(mine.items()):
        if name in other:
            merged = _with_merged_entry(merged, entry, other[name], old.get(name, _ABSENT))
        elif entry.text == old.get(name, _ABSENT).text:  # they deleted it
            merged = without(merged, entry)
    known = {*_loose_lines(ours), *_loose_lines(base)}
    if loose := [line for line in _loose_lines(theirs) if line not in known]:
        top = min((entry.heading.start for entry in parse_entries(merged)), default=len(merged))
        merged = insert(merged, top, "\n".join(loose) + "\n\n")
    if _SLOT_LINE.search(theirs) and not _SLOT_LINE.search(base):
        merged = with_slots(merged)
    added = [one for name, one in other.items() if name not in mine and one.text != old.get(name, _ABSENT).text]
    if {entry.id for entry in mine.values()} & {entry.id for entry in added}:
        return _inserted(merged, len(merged), added)  # since the first holder keeps an id
    return with_entries(merged, added)


def disagree(ours: str, theirs: str, base: str) -> bool:
    """Whether `merge` would lose an edit of theirs, or say what neither side approved."""
    if set(_loose_lines(base)).intersection(_loose_lines(ours)).difference(_loose_lines(theirs)):
        return True
    mine, other, old = (_by_name(text, base) for text in (ours, theirs, base))
    return any(_clash(mine[name], other[name], old[name]) for name in set(mine).intersection(other, old))


def _clash(ours: Entry, theirs: Entry, base: Entry) -> bool:
    if ours.text != base.text and _lead(theirs) not in (_lead(ours), _lead(base)):
        return True
    wordings = [(one.summary, one.action, *map(one.section_text, CHECK_TITLES)) for one in (ours, theirs, base)]
    return any(len(set(versions)) == 3 for versions in zip(*wordings))


def are_copies(first: Entry, second: Entry) -> bool:
    """Git may keep a lesson twice if both branches have it, as after a squash or a cherry-pick."""
    if not first.id or (first.id, first.identity) != (second.id, second.identity):
        return False
    return first.summary == second.summary and _lead(first) == _lead(second)


def without_copies(text: str) -> str:
    by_id: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in parse_entries(text):
        for first in by_id[entry.id]:
            if are_copies(first, entry):
                return without_copies(_with_merged_entry(without(text, entry), first, entry, _ABSENT))
        by_id[entry.id].append(entry)
    return text


def _by_name(text: str, base: str) -> dict[str, Entry]:
    """The entries, by a name that two versions of one lesson share even if one was renumbered."""
    inherited = {entry.identity for entry in parse_entries(base) if entry.pattern_key}
    named: dict[str, Entry] = {}
    seen: Counter[str] = Counter()
    for entry in parse_entries(text):
        name = f"{entry.pattern_key or entry.title} {entry.value('Logged')}"
        if entry.identity not in inherited:  # then key and time do not show that it is the same
            name += f" {entry.summary or entry.id}"
        seen[name] += 1
        named[f"{name} {seen[name]}"] = entry
    return named


def _lead(entry: Entry) -> list[str]:
    """Its title and the words above its first section, which are not merged by themselves."""
    fields = {field.line.number for field in entry.fields.values()}
    above = takewhile(lambda line: not line.heading, entry.lines[1:])
    return [entry.title, *(line.text for line in above if line.is_content and line.number not in fields)]


def _loose_lines(text: str) -> list[str]:
    """The lines outside any entry, such as a note at the top."""
    inside = {line.number for entry in parse_entries(text) for line in entry.lines}
    return [line.text for line in lines_of(text) if line.is_content and line.number not in inside]


def _with_merged_entry(text: str, ours: Entry, theirs: Entry, base: Entry) -> str:
    if ours.text == theirs.text:
        return text
    merged = theirs.text
    if ours.text != base.text:
        merged = ours.text
        for name in FIELDS:
            merged = _with_merged_field(merged, name, theirs, base)
        for title in list(theirs.sections | base.sections)[:_MAX_SECTIONS]:
            merged = _with_merged_section(merged, title, theirs, base)
    start = ours.heading.start
    return insert(text[:start] + text[content_end(ours.lines) :], start, merged)


def _with_merged_field(text: str, name: str, theirs: Entry, base: Entry) -> str:
    """`text` is our version of the entry, as it is for a section."""
    ours = parse_entries(text)[0]
    mine, other, old = (entry.field_text(name) for entry in (ours, theirs, base))
    value = mine
    if name == "Recurrence-Count" and mine and other and (mine + other + (old or "")).isdecimal():
        fewer, more = sorted([int(mine), int(other)])
        value = str(more + fewer - int(old or fewer))
    elif other in (mine, old):
        return text
    elif mine == old or not mine:
        value = other
    elif other and name == "Status":
        value = max(mine, other, key=lambda status: _LIFE.index(status) if status in _LIFE else 0)
    elif other and name == "Last-Seen":
        value = max(mine, other)
    elif other and name in ("See Also", "Keywords", "Tags", "Area", "Promoted-To"):
        value = ", ".join(dict.fromkeys(item.strip() for item in f"{mine},{other}".split(",")))
    return text if value == mine else with_field(text, ours, name, value)


def _with_merged_section(text: str, title: str, theirs: Entry, base: Entry) -> str:
    ours = parse_entries(text)[0]
    mine, other, old = (entry.section_text(title) for entry in (ours, theirs, base))
    section = theirs.section(title)
    if other in (mine, old):
        return text
    if mine == old and title != "metadata":
        heading = section and section.heading.heading
        return with_section(text, ours, heading[1] if heading else title, other)
    if mine is None or section is None:
        return text
    # Both changed it: keep the other side's own lines as well, for a person to sort out.
    known = {*_items(ours.lines), *(field.line.text for field in theirs.fields.values())}
    extra = [item for item in _items(section.body) if item and item not in known]
    return with_section(text, ours, title, "\n".join([mine, *extra]))


def _items(lines: list[Line]) -> list[str]:
    """Each line, with those that are indented under it: half of a check would say something else."""
    return re.split(r"\n(?![ \t])", "\n".join(line.text for line in lines if line.is_content))


# Files with git's conflict markers


def is_marker(line: str) -> bool:
    return bool(_MARKER.match(line))


def union(text: str) -> str:
    """For a log of independent lines: all of them, without the markers."""
    lines = text.splitlines(keepends=True)
    return "".join(line for line in lines if not is_marker(line.rstrip("\r\n")))


def resolved(text: str, depth: int = _MAX_DEPTH) -> str:
    """The merge of a conflict's two sides. Git interleaves similar entries, so only whole sides parse."""
    if not (depth and (split := _split(text))):
        return text
    ours, theirs = _without_borrowed_lines(*split), _without_borrowed_lines(*reversed(split))
    return merge(resolved(ours, depth - 1), resolved(theirs, depth - 1))


def sides(text: str) -> tuple[str, str] | None:
    """The file as each branch had it, with the markers of any conflict that the branch committed."""
    if split := _split(text):
        return "".join(split[0].values()), "".join(split[1].values())
    return None


def is_tangled(text: str) -> bool:
    """Whether one conflict cuts across another, so that there is no telling whose lines are whose."""
    markers = "".join(line.text[0] for line in lines_of(text) if is_marker(line.text))
    for _ in range(_MAX_DEPTH):
        markers = re.sub(r"<\|?=>", "", markers)
    return "<" in markers and ">" in markers and sides(text) is not None


def _split(text: str) -> tuple[_Side, _Side] | None:
    if _CONFLICT not in text:
        return None
    ours: _Side = {}
    theirs: _Side = {}
    lines, whose, is_conflicted, depth = lines_of(text), _BOTH, False, 0
    ends = [line.start for line in lines[1:]] + [len(text)]
    for line, end in zip(lines, ends):
        marker = line.text[0] if is_marker(line.text) else None
        if marker and not depth and marker in _MAY_FOLLOW[whose]:
            whose = marker
            is_conflicted |= not line.hidden  # markers that are all inside fences are a quotation
            continue
        depth = max(0, depth + (marker == _OURS) - (marker == _BOTH))
        if whose in (_BOTH, _OURS):
            ours[line.number] = text[line.start : end]
        if whose in (_BOTH, _THEIRS):
            theirs[line.number] = text[line.start : end]
    return (ours, theirs) if is_conflicted else None


def _without_borrowed_lines(side: _Side, other: _Side) -> str:
    """Git may align an entry's end with that of the other branch's new one, and so lend it those lines."""
    here, there = _entry_of_each_line(side), _entry_of_each_line(other)
    their_lines = defaultdict(set)
    for number, name in there.items():
        their_lines[name].add(other[number].strip())
    kept = dict(side)
    for number, name in here.items():
        is_in_another_entry = name in their_lines and there.get(number, name) != name
        if is_in_another_entry and side[number].strip() not in their_lines[name]:
            del kept[number]
    return "".join(kept.values())


def _entry_of_each_line(side: _Side) -> dict[int, str]:
    """By the line's number, the name of its entry. Headings are left out."""
    numbers, entries = list(side), _by_name("".join(side.values()), "")
    return {numbers[line.number - 1]: name for name, one in entries.items() for line in one.lines[1:]}
