"""The marked block that carries lessons in an instruction file: reading it, and changing only its items.

Its items are an opening paragraph, a list item for each lesson, slots, and whatever a person added.
It has no ids, counts or checksum, which would make every merge of it a conflict.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from oncetold.core.errors import Stale
from oncetold.core.markdown import SLOT, Line, lines_of
from oncetold.core.text import newline_of, readable, with_newline
from oncetold.lessons import merging, rules
from oncetold.lessons.entries import insert
from oncetold.lessons.homes import BEGIN, END

OPENING = "Follow these lessons, which this project's team approved. To change one, change it in `.learnings/`."
CLOSING = "More lessons, which did not fit here, are in `.learnings/`."
BUDGET = 6000  # characters
KEYLESS = "lesson"  # the tag of a lesson that has no key

_BULLET = re.compile(r" ?[-*+]\s+")
_CODE = re.compile(r"(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_CODE_OR_STRAY = re.compile(rf"\\.|{_CODE.pattern}|(?P<stray>`+|~~~+)")
_UNSPACED = "[\u2e80-\uffef]"  # a formatter may break a line between any two of these
_TRAILING_GAP = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n){1,2}\Z")


def inert(line: str) -> str:
    """As `rules.inert`, and escapes stray backticks and `~~~`, which could open code or a fence."""

    def escaped(found: re.Match[str]) -> str:
        return re.sub(".", r"\\\g<0>", found[0]) if found["stray"] else found[0]

    return rules.inert(_CODE_OR_STRAY.sub(escaped, line))


@lru_cache(maxsize=4096)
def gist(item: str) -> str:
    """The item in a form that no formatter changes. In code, every character counts."""
    if bullet := _BULLET.match(item):
        item = "- " + item[bullet.end() :]
    item = re.sub(f"(?<={_UNSPACED})\n[ \t]*(?={_UNSPACED})", "", item)
    pieces = _CODE.split(re.sub(r"\n[ \t]*", " ", readable(item)).strip())  # prose, ticks, code, prose
    pieces[::3] = map(_gist_of_prose, pieces[::3])
    pieces[2::3] = [re.sub(r"^ (.*\S.*) $", r"\1", code) for code in pieces[2::3]]  # unpadded
    del pieces[1::3]
    return "`".join(pieces)


def _gist_of_prose(text: str) -> str:
    text = re.sub(r"\\([^\w\s]|_)", r"\1", text)
    text = re.sub(r"(?<!\*)\*(?!\*)", "_", text)
    text = re.sub(r"\s+", " ", text)
    text = re.sub(r"(?<= \d)\) ", ". ", text)  # in its lesson, "1) " opens a list, and becomes "1. "
    return re.sub(f" (?={_UNSPACED})|(?<={_UNSPACED}) ", "", text)


def tag_of(item: str) -> str:
    """The key that a lesson's item opens with; empty for any other item."""
    found = re.match(r"- \[((?:\[\w+\]|[^\]])*)\]", gist(item))
    return found[1] if found else ""


def is_frame(item: str) -> bool:
    """Whether it is oncetold's own, and no lesson."""
    return bool(SLOT.fullmatch(item)) or gist(item) in (gist(OPENING), gist(CLOSING))


def blocks_in(text: str) -> list[list[Line]]:
    """Each block's lines, markers included. There is one, unless a merge or a paste made more."""
    if "oncetold lessons" not in text:
        return []
    lines = lines_of(text)
    markers = [line for line in lines if not line.hidden and line.text.strip() in (BEGIN, END)]
    if [line.text.strip() for line in markers] != [BEGIN, END] * (len(markers) // 2):
        raise Stale(f"the shared lessons need one {BEGIN} above them and one {END} below; mend that by hand")
    blocks = [lines[first.number - 1 : last.number] for first, last in zip(markers[::2], markers[1::2])]
    for block in blocks:
        signs = "".join(line.text[0] for line in block if merging.is_marker(line.text))
        if re.search("[<>]", re.sub(r"<\|?=>", "", signs)):
            raise Stale("a merge conflict runs from the shared lessons into your own text; settle it by hand")
    return blocks


def is_tidy(text: str) -> bool:
    """Whether there is just one block, with no conflict in it."""
    blocks = blocks_in(text)
    return len(blocks) == 1 and not any(merging.is_marker(line.text) for line in blocks[0])


def items_in(text: str) -> list[str]:
    """The block's items as they are written, each once. Both sides of a conflict count."""
    items: list[str] = []
    for block in blocks_in(text):
        for above, line in zip(block, block[1:-1]):
            stands_apart = any(_is_a_gap(one) or SLOT.fullmatch(one.text) for one in (above, line))
            if (above.hidden and line.hidden) or not (stands_apart or _BULLET.match(line.text)):
                items[-1] += f"\n{line.text}"
            elif not _is_a_gap(line):
                items.append(line.text)
    return _distinct(items)


def _is_a_gap(line: Line) -> bool:
    return line.text.strip() in ("", BEGIN) or merging.is_marker(line.text)


def _distinct(items: list[str]) -> list[str]:
    return list({gist(item): item for item in items}.values())


def how_many_fit(text: str, lessons: Iterable[str]) -> int:
    """How many of these items fit the budget, beside the slots that the block has or will get."""
    has_a_block = bool(blocks_in(text))
    slots = list(filter(SLOT.fullmatch, items_in(text)))
    lines = [BEGIN, "", OPENING, "", "", CLOSING, "", END]
    fitting = 0
    for lesson in lessons:
        lines += ["", lesson, ""]  # as it is among slots
        if not has_a_block:
            slots = merging.slots(fitting + 1)
        if sum(len(line) + len("\r\n") for line in lines + slots) > BUDGET:
            break
        fitting += 1
    return fitting


def with_block(text: str | None, items: list[str]) -> str:
    """The block holds these items and its slots. One that is there already keeps its place."""
    if text and blocks_in(text):
        present = items_in(text)
        arranged = _arranged(present, items)
        return text if arranged == present and is_tidy(text) else _replaced(text, _block(arranged))
    lessons = sorted(filter(tag_of, items), key=gist)
    closing = [item for item in items if item == CLOSING]
    block = _block([OPENING, *lessons, *merging.slots(len(lessons)), *closing])
    if text is None:
        return block + "\n"
    text = insert(text, len(text.rstrip("\r\n")), f"\n\n{block}")
    if not blocks_in(text):
        raise Stale("a comment or a code fence that is never closed would hide the lessons; close it")
    return text


def _arranged(present: list[str], wanted: list[str]) -> list[str]:
    """A reworded lesson keeps its place, and a new one goes above the neighbour that its key picks."""
    new = [item for item in dict.fromkeys(wanted) if item not in present]
    items: list[str] = []
    neighbours: dict[str, str] = {}
    is_below_a_change = False
    for item in present:
        slot = SLOT.fullmatch(item)
        stays = slot or item in wanted
        if stays:
            items.append(item)
            name = slot[1] if slot else tag_of(item)
            if name and not is_below_a_change:  # another branch may drop the same line to make room
                neighbours.setdefault(name, item)
        elif reworded := [other for other in new if tag_of(item) and tag_of(other) == tag_of(item)]:
            items.append(reworded[0])
            new.remove(reworded[0])
        is_below_a_change = not stays
    for item in new:
        if item == OPENING:
            items.insert(0, item)
        elif tag_of(item) and (name := merging.neighbour_for(tag_of(item), neighbours)):
            items.insert(items.index(neighbours[name]), item)
        else:
            items.insert(_end_of(items), item)
    return items


def _end_of(items: list[str]) -> int:
    return next((at for at, item in enumerate(items) if gist(item) == gist(CLOSING)), len(items))


def with_slots(text: str) -> str:
    """Adds slots to a block that has none: below the lessons, which a reader should meet first."""
    items = items_in(text)
    slots = merging.slots(sum(bool(tag_of(item)) for item in items))
    if not (slots and is_tidy(text)) or any(map(SLOT.fullmatch, items)):
        return text
    end = _end_of(items)
    return _replaced(text, _block(items[:end] + slots + items[end:]))


def without_block(text: str, staying: list[str]) -> str | None:
    """The items in `staying` are left in its place. None when the file was made for the block."""
    blocks, rest = blocks_in(text), _replaced(text, _laid_out(staying))
    if blocks and blocks[0][0].start == 0 and not rest.strip():
        return None
    return rest


def tidied(text: str) -> str:
    """After a merge: one block, with both sides' lines. A conflict in the user's own text stays."""
    if sides := merging.sides(text):
        ours, theirs = sides
        with_one = list(filter(blocks_in, sides))
        if with_one and _replaced(ours, "").strip() == _replaced(theirs, "").strip():
            return with_block(with_one[0], _distinct(items_in(ours) + items_in(theirs)))
    return with_block(text, items_in(text)) if blocks_in(text) else text


def with_merged_blocks(base: str, ours: str, theirs: str) -> tuple[str, str, str]:
    """Gives each version the same block, so that git has only the user's own text to merge.

    What either side added is kept. What either removed is gone, even if the other reworded it.
    """
    if not (is_tidy(ours) and is_tidy(theirs)):
        return base, ours, theirs
    old, mine, other = items_in(base), items_in(ours), items_in(theirs)
    dropped = set(map(gist, old)) - set(map(gist, mine)).intersection(map(gist, other))
    retired = set(map(tag_of, old)) - set(map(tag_of, mine)).intersection(map(tag_of, other))
    retired -= {"", KEYLESS}
    kept = [item for item in _distinct(other + mine) if gist(item) not in dropped and tag_of(item) not in retired]
    merged = _block(_arranged(mine, kept))
    return _replaced(base, merged), _replaced(ours, merged), _replaced(theirs, merged)


def _block(items: list[str]) -> str:
    return _laid_out([BEGIN, *items, END])


def _laid_out(items: list[str]) -> str:
    """Items of one list have no blank line between them, and nor have slots."""
    text = "".join(items[:1])
    for pair in zip(items, items[1:]):
        are_alike = all(map(_BULLET.match, pair)) or all(map(SLOT.fullmatch, pair))
        text += "\n" if are_alike else "\n\n"
        text += pair[1]
    return text


def _replaced(text: str, new: str) -> str:
    """The first block gives way to `new`, and any others go."""
    blocks = blocks_in(text)
    for block in reversed(blocks):
        start, end = block[0].start, block[-1].end
        if new and block is blocks[0]:
            return text[:start] + with_newline(new, newline_of(text)) + text[end:]
        text = _TRAILING_GAP.sub("", text[:start]) + text[end:]
    return text
