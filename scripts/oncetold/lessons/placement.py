"""Where a new lesson goes and what its id is, such that two branches seldom choose the same.

Git merges two additions to a file unless they fall between the same two lines. So a new lesson does not go at the end,
but above a neighbour that its key picks. A file with few lessons has few neighbours, and numbered comments, the slots,
make up for them.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from oncetold.core.markdown import SLOT, content_end, lines_of
from oncetold.core.text import newline_of
from oncetold.lessons.entries import Entry, insert, parse_entries, with_entry, without_entry

PLACES = 32  # two branches pick the same one about once in so many times
END = ""  # the place below every neighbour
_SLOT_LINE = re.compile(rf"(?<![^\r\n]){SLOT.pattern}(?![^\r\n])")
_CONFLICT = "<<<<<<<"
_WHY = ": these keep two branches' new lessons apart, so that git can merge them"

# No vowels, which could spell a word, no look-alikes, and no X or Y, which mark the id of a template.
_ID_CHARACTERS = "23456789BCDFGHJKMNPQRSTVWZ"
_ID_LENGTH = 4


def new_id(stem: str, words: str, taken: str) -> str:
    """One that is not in `taken`. Its ending follows from the entry's words, so the id shown is the id saved."""
    candidates = (f"{stem}-{_ending(str(attempt), words)}" for attempt in count())
    return next(candidate for candidate in candidates if candidate not in taken)


def _ending(*seed: str) -> str:
    return "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in _hash(*seed)[:_ID_LENGTH])


def _hash(*parts: str) -> bytes:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).digest()


def neighbour_for(key: str, names: Iterable[str]) -> str:
    """One of the names, or END, each as likely as another however alike the keys are.

    A lesson file and a shared block that have the same names give the same answer, so they do not double the risk.
    """
    return max([END, *names], key=lambda name: _hash(key, name))


def slots(lessons: int) -> list[str]:
    """The lines that a file with so many lessons needs."""
    return [f"<!-- slot {number}{_WHY if number == 1 else ''} -->" for number in range(1, PLACES - lessons + 1)]


def slot_name(line: str) -> str:
    """Empty if the line is no slot."""
    found = SLOT.fullmatch(line)
    return found[1] if found else ""


def has_slots(text: str) -> bool:
    return bool(_SLOT_LINE.search(text))


def with_slots(text: str) -> str:
    """They go above the first entry: below one that a person wrote, they could pass for a part of its last section."""
    entries = parse_entries(text)
    lines = "\n".join(slots(len(entries)))
    if not lines or has_slots(text) or _CONFLICT in text:
        return text
    if entries:
        return insert(text, _top_of(text, entries[0]), f"{lines}\n\n")
    return insert(text, len(text.rstrip("\r\n")), f"\n\n{lines}")


def _top_of(text: str, entry: Entry) -> int:
    """Where an entry starts, or the group that it is in."""
    if entry.level <= 2:
        return entry.heading.start
    above = lines_of(text[: entry.heading.start])
    return next((line.start for line in above if line.heading and line.heading[0] == 2), entry.heading.start)


def with_entries(text: str, new: list[Entry]) -> str:
    places = _places_in(text)
    by_place = defaultdict(list)
    for entry in new:
        by_place[places[neighbour_for(_name(entry), places)]].append(entry.text)
    for place in sorted(by_place, reverse=True):
        joined = "\n\n---\n\n".join(by_place[place])
        if place == places[END]:
            text = with_entry(text, joined)
        else:
            gap = "\n" if _ends_in_a_slot(text[:place]) else ""
            text = insert(text, place, f"{gap}{joined}\n\n---\n\n")
    return text


def _places_in(text: str) -> dict[str, int]:
    """The offset of each neighbour, by its name. An entry in a group is none, since a new one would split the group."""
    places = {END: len(text)}
    if _CONFLICT in text:  # the end alone is sure to be outside the conflict
        return places
    entries = parse_entries(text)
    for entry in entries:
        if entry.level == 2:
            places.setdefault(_name(entry), entry.heading.start)
    spans = [range(entry.heading.start, content_end(entry.lines)) for entry in entries]
    for slot in _SLOT_LINE.finditer(text):
        if not any(slot.start() in span for span in spans):
            places.setdefault(slot[1], slot.start())
    return places


def _name(entry: Entry) -> str:
    """The key, in an entry that oncetold wrote."""
    return entry.title.lower() or entry.heading.text


def _ends_in_a_slot(text: str) -> bool:
    return any(map(slot_name, text[-200:].splitlines()[-1:]))


def without(text: str, entry: Entry) -> str:
    """Takes out what `with_entries` put in. The slots below the entry stay."""
    slot = _SLOT_LINE.search(text, content_end(entry.lines), entry.lines[-1].end)
    if not slot:
        return without_entry(text, entry)
    above = text[: entry.heading.start]
    closed_up = above.removesuffix(newline_of(text))
    return (closed_up if _ends_in_a_slot(closed_up) else above) + text[slot.start() :]
