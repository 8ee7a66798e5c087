"""The text of the marked block that carries lessons in an instruction file: reading it, and changing only its items.

Its items are an opening paragraph, a list item for each lesson, slots, and whatever a person added. It has no ids,
counts or checksum, which would make every merge of it a conflict.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from oncetold.core.errors import Stale
from oncetold.core.markdown import Line, lines_of
from oncetold.core.text import newline_of, readable, with_newline
from oncetold.lessons import merging, placement, rules
from oncetold.lessons.entries import insert
from oncetold.lessons.placement import slot_name

BEGIN = "<!-- BEGIN oncetold lessons -->"
END = "<!-- END oncetold lessons -->"
OPENING = "Follow these lessons, which this project's team approved. To change one, change it in `.learnings/`."
CLOSING = "More lessons, which did not fit here, are in `.learnings/`."
BUDGET = 6000  # characters
KEYLESS = "lesson"  # the tag of a lesson that has no key

_BULLET = re.compile(r" ?[-*+]\s+")
_TAG = re.compile(r"- \[((?:\[\w+\]|[^\]])*)\]")
_CODE = re.compile(r"(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_CODE_OR_STRAY = re.compile(rf"\\.|{_CODE.pattern}|(?P<stray>`+|~~~+)")
_UNSPACED = "[\u2e80-\uffef]"  # a formatter may break a line between any two of these
_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


def inert(line: str) -> str:
    """A stray backtick would pair with one that is added, and a formatter may wrap a fence to the start of a line."""
    return rules.inert(_CODE_OR_STRAY.sub(_escaped_if_stray, line))


def _escaped_if_stray(found: re.Match[str]) -> str:
    if found["stray"]:
        return "".join(f"\\{sign}" for sign in found["stray"])
    return found[0]


@lru_cache(maxsize=4096)
def gist(item: str) -> str:
    """What stays of an item however a formatter wraps, escapes and emphasises it. In code, every character does."""
    if bullet := _BULLET.match(item):
        item = "- " + item[bullet.end() :]
    item = re.sub(f"(?<={_UNSPACED})\n[ \t]*(?={_UNSPACED})", "", item)
    pieces = _CODE.split(re.sub(r"\n[ \t]*", " ", readable(item)).strip())
    pieces[::3] = map(_as_prose, pieces[::3])
    pieces[2::3] = [re.sub(r"^ (.*\S.*) $", r"\1", code) for code in pieces[2::3]]  # padding is no part of it
    del pieces[1::3]  # nor is the number of backticks
    return "`".join(pieces)


def _as_prose(text: str) -> str:
    text = re.sub(r"\\([^\w\s]|_)", r"\1", text)
    text = re.sub(r"(?<!\*)\*(?!\*)", "_", text)
    text = re.sub(r"\s+", " ", text)
    return re.sub(f" (?={_UNSPACED})|(?<={_UNSPACED}) ", "", text)


def tag_of(item: str) -> str:
    """The key that a lesson's item opens with; empty for any other item."""
    found = _TAG.match(gist(item))
    return found[1] if found else ""


def is_frame(item: str) -> bool:
    """Whether it is oncetold's own, and no lesson."""
    return bool(slot_name(item)) or gist(item) in (gist(OPENING), gist(CLOSING))


def blocks_in(text: str) -> list[list[Line]]:
    """The lines of each, with its markers. There is one, unless a merge or a paste made more."""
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


def items_in(text: str) -> list[str]:
    """As they are written, each once. Of a conflict inside the block, those of both sides."""
    items: list[str] = []
    for block in blocks_in(text):
        for above, line in zip(block, block[1:-1]):
            if _continues(above, line):
                items[-1] += f"\n{line.text}"
            elif not _is_a_gap(line):
                items.append(line.text)
    return list({gist(item): item for item in items}.values())


def _continues(above: Line, line: Line) -> bool:
    if above.hidden and line.hidden:
        return True
    stands_alone = any(_is_a_gap(one) or slot_name(one.text) for one in (above, line))
    return not (stands_alone or _BULLET.match(line.text))


def _is_a_gap(line: Line) -> bool:
    return line.text.strip() in ("", BEGIN) or merging.is_marker(line.text)


def is_tidy(text: str) -> bool:
    """Whether there is just one block, with no conflict in it."""
    blocks = blocks_in(text)
    return len(blocks) == 1 and not any(merging.is_marker(line.text) for line in blocks[0])


def how_many_fit(text: str, lessons: Iterable[str]) -> int:
    """Of these items, from the first on, beside the slots that the file's block has or will get."""
    has_a_block = bool(blocks_in(text))
    slots = list(filter(slot_name, items_in(text)))
    room = BUDGET - _size([BEGIN, "", OPENING, "", "", CLOSING, "", END])
    fitting = 0
    for lesson in lessons:
        room -= _size([lesson]) + 4  # a blank line on either side, if it is among slots
        if room < _size(slots if has_a_block else placement.slots(fitting + 1)):
            break
        fitting += 1
    return fitting


def _size(lines: list[str]) -> int:
    return sum(len(line) + 2 for line in lines)  # a line end may take two


def with_block(text: str | None, items: list[str]) -> str:
    """The block holds these items and its slots. One that is there already keeps its place."""
    if text is not None and blocks_in(text):
        present = items_in(text)
        arranged = _arranged(present, items)
        return text if arranged == present and is_tidy(text) else _replaced(text, _block(arranged))
    lessons = sorted(filter(tag_of, items), key=gist)
    closing = [item for item in items if item == CLOSING]
    block = _block(_with_slots([OPENING, *lessons, *closing]))
    if text is None:
        return block + "\n"
    text = insert(text, len(text.rstrip("\r\n")), f"\n\n{block}")
    if not blocks_in(text):
        raise Stale("a comment or a code fence that is never closed would hide the lessons; close it")
    return text


def _arranged(present: list[str], wanted: list[str]) -> list[str]:
    """A reworded lesson takes the place of its old words, and a new one goes above the neighbour that its key picks."""
    new = [item for item in dict.fromkeys(wanted) if item not in present]
    items: list[str] = []
    neighbours: dict[str, str] = {}
    is_below_a_change = False
    for item in present:
        stays = item in wanted or bool(slot_name(item))
        if stays:
            items.append(item)
        elif reworded := [other for other in new if tag_of(other) == tag_of(item) != ""]:
            items.append(reworded[0])
            new.remove(reworded[0])
        if stays and not is_below_a_change:  # another branch may drop the same line to make room
            neighbours.setdefault(slot_name(item) or tag_of(item), item)
        is_below_a_change = not stays
    neighbours.pop("", None)
    for item in new:
        items.insert(_place_for(item, items, neighbours), item)
    return items


def _place_for(item: str, items: list[str], neighbours: dict[str, str]) -> int:
    if item == OPENING:
        return 0
    if tag_of(item) and (name := placement.neighbour_for(tag_of(item), neighbours)):
        return items.index(neighbours[name])
    return _end_of(items)


def _end_of(items: list[str]) -> int:
    return next((at for at, item in enumerate(items) if gist(item) == gist(CLOSING)), len(items))


def with_slots(text: str) -> str:
    """For a block that was made without them."""
    items = items_in(text)
    if not is_tidy(text) or any(map(slot_name, items)) or _with_slots(items) == items:
        return text
    return _replaced(text, _block(_with_slots(items)))


def _with_slots(items: list[str]) -> list[str]:
    """Below the lessons, so that a reader meets those first."""
    end = _end_of(items)
    return [*items[:end], *placement.slots(len(list(filter(tag_of, items)))), *items[end:]]


def without_block(text: str, staying: list[str]) -> str | None:
    """The items in `staying` are left in its place. None when the file was made for the block."""
    blocks = blocks_in(text)
    if not blocks:
        return text
    rest = _replaced(text, _laid_out(staying))
    if blocks[0][0].start == 0 and not rest.strip():
        return None
    return rest


def tidied(text: str) -> str:
    """After a merge: one block, with both sides' lines. A conflict in the user's own text stays."""
    if sides := merging.sides(text):
        ours, theirs = ((without_block(side, []) or "").strip() for side in sides)
        if ours == theirs and any(map(blocks_in, sides)):
            items = {gist(item): item for side in sides for item in items_in(side)}
            first = sides[0] if blocks_in(sides[0]) else sides[1]
            return with_block(first, list(items.values()))
    if not blocks_in(text):
        return text
    return with_block(text, items_in(text))


def with_merged_blocks(base: str, ours: str, theirs: str) -> tuple[str, str, str]:
    """Three versions of a file, each with the same block, so that git has only the user's own text to merge."""
    if not (is_tidy(ours) and is_tidy(theirs)):
        return base, ours, theirs
    merged = _block(_arranged(items_in(ours), _merged_items(*map(items_in, (ours, theirs, base)))))
    return _replaced(base, merged), _replaced(ours, merged), _replaced(theirs, merged)


def _merged_items(ours: list[str], theirs: list[str], base: list[str]) -> list[str]:
    """What either side added is kept and what either removed is gone, as is a lesson that the other only reworded."""
    dropped: set[str] = set()
    retired: set[str] = set()
    for side in (ours, theirs):
        dropped |= set(map(gist, base)) - set(map(gist, side))
        retired |= set(map(tag_of, base)) - set(map(tag_of, side))
    retired -= {"", KEYLESS}
    items = {gist(item): item for item in [*theirs, *ours]}
    return [item for words, item in items.items() if words not in dropped and tag_of(item) not in retired]


def _block(items: list[str]) -> str:
    return "\n\n".join(filter(None, (BEGIN, _laid_out(items), END)))


def _laid_out(items: list[str]) -> str:
    """Items of one list have no blank line between them, and nor have slots."""
    text = "".join(items[:1])
    for above, item in zip(items, items[1:]):
        are_alike = any(is_kind(above) and is_kind(item) for is_kind in (_BULLET.match, slot_name))
        text += f"\n{item}" if are_alike else f"\n\n{item}"
    return text


def _replaced(text: str, new: str) -> str:
    """The first block gives way to `new`, and any others go."""
    for number, block in reversed(list(enumerate(blocks_in(text)))):
        start, end = block[0].start, block[-1].end
        if new and number == 0:
            return text[:start] + with_newline(new, newline_of(text)) + text[end:]
        text = re.sub(rf"{_LINE_END}{{1,2}}\Z", "", text[:start]) + text[end:]
    return text
