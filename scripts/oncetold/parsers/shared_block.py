"""The marked block of lessons in a person's own file. Taking it out restores every byte.

It holds items: an opening paragraph, a list item for each lesson, and whatever a person added. It has no ids, counts or
checksum, which would make every merge of it a conflict.
"""

from __future__ import annotations

import re

from oncetold.base.errors import Stale
from oncetold.base.textfile import newline_of, with_newline
from oncetold.parsers import conflicts
from oncetold.parsers.markdown import Line, lines_of
from oncetold.parsers.splice import insert

BEGIN, END = "<!-- BEGIN oncetold lessons -->", "<!-- END oncetold lessons -->"
OPENING = "Follow these lessons, which this project's team approved. To change one, change it in `.learnings/`."
CLOSING = "More lessons, which did not fit here, are in `.learnings/`."
KEYLESS = "lesson"  # the tag of a lesson that has no key
_BULLET = re.compile(r" ?[-*+]\s")
_LESSON = re.compile(r"-\[([^\]]*)\]")
_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


def gist(item: str) -> str:
    """What is left of an item whichever way a formatter wraps it, escapes it and marks its emphasis."""
    if bullet := _BULLET.match(item):
        item = "-" + item[bullet.end() :]
    return re.sub("`+", "`", re.sub(r"[\s\\]", "", item)).replace("*", "_")


def tag_of(item: str) -> str:
    """The key that a lesson's item opens with; empty for any other item."""
    found = _LESSON.match(gist(item))
    return found[1] if found else ""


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
        signs = "".join(line.text[0] for line in block if conflicts.is_marker(line.text))
        if re.search("[<>]", re.sub(r"<\|?=>", "", signs)):
            raise Stale("a merge conflict runs from the shared lessons into your own text; settle it by hand")
    return blocks


def items_in(text: str) -> list[str]:
    """As they are written, each once. Of a conflict inside the block, those of both sides."""
    items: list[str] = []
    for block in blocks_in(text):
        goes_on = False
        for line in block[1:-1]:
            if not line.text.strip() or conflicts.is_marker(line.text):
                goes_on = False
            elif goes_on and not _BULLET.match(line.text):
                items[-1] += f"\n{line.text}"
            else:
                items.append(line.text)
                goes_on = True
    return list({gist(item): item for item in items}.values())


def is_tidy(text: str) -> bool:
    """Whether there is just one block, with no conflict in it."""
    blocks = blocks_in(text)
    return len(blocks) == 1 and not any(conflicts.is_marker(line.text) for line in blocks[0])


def holds_exactly(text: str, items: list[str]) -> bool:
    return is_tidy(text) and set(map(gist, items_in(text))) == set(map(gist, items))


def with_block(text: str | None, items: list[str]) -> str:
    """An item that is there already keeps its form, so that a formatter has nothing to do again."""
    if text is None:
        return _block(items) + "\n"
    if holds_exactly(text, items):
        return text
    as_written = {gist(item): item for item in items_in(text)}
    items = [as_written.get(gist(item), item) for item in dict.fromkeys(items)]
    if blocks_in(text):
        return rewritten(text, items)
    text = insert(text, len(text.rstrip("\r\n")), f"\n\n{_block(items)}")
    if not blocks_in(text):
        raise Stale("a comment or a code fence that is never closed would hide the lessons; close it")
    return text


def rewritten(text: str, items: list[str]) -> str:
    return _replaced(text, _block(items))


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
    if sides := conflicts.sides(text):
        ours, theirs = ((without_block(side, []) or "").strip() for side in sides)
        if ours == theirs and any(map(blocks_in, sides)):
            items = {gist(item): item for side in sides for item in items_in(side)}
            return with_block(sides[0], list(items.values()))
    if not blocks_in(text):
        return text
    return with_block(text, items_in(text))


def merged_items(ours: list[str], theirs: list[str], base: list[str]) -> list[str]:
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
    """Lessons go in the order of their keys: git merges two branches' new lines unless they are neighbours."""
    opening = [item for item in items if gist(item) == gist(OPENING)]
    lessons = sorted(filter(tag_of, items), key=gist)
    others = [item for item in items if item not in opening and not tag_of(item)]
    return "\n\n".join(filter(None, [*opening, "\n".join(lessons), *others]))


def _replaced(text: str, new: str) -> str:
    """The first block gives way to `new`, and any others go."""
    for number, block in reversed(list(enumerate(blocks_in(text)))):
        start, end = block[0].start, block[-1].end
        if new and number == 0:
            return text[:start] + with_newline(new, newline_of(text)) + text[end:]
        text = re.sub(rf"{_LINE_END}{{1,2}}\Z", "", text[:start]) + text[end:]
    return text
