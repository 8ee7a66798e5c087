"""A short, masked quote from text of any length."""

from __future__ import annotations

from oncetold.masking.levels import mask_bluntly
from oncetold.masking.marks import PLACEHOLDERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

ELLIPSIS = "…"
MARGIN = 250  # longer than any secret of several words that a rule must see whole
LONGEST_WORD = 60
WORD_CHARACTERS = bytes(range(0x21, 0x7F)).decode()


def short_quote(text: str, names: Sequence[str] = (), limit: int = 300) -> str:
    """The start of `text` on one line, bluntly masked and then cut to at most `limit` characters."""
    opening, is_whole = _masked_opening(text.strip(), names, limit + MARGIN)
    # Joining lines, and then cutting, can each give a rule something new to see.
    line = mask_bluntly(" ".join(opening.split()), names)
    if is_whole and len(line) <= limit:
        return line
    for room in range(min(limit - 1, len(line)), -1, -1):
        quote = mask_bluntly(_cut(line, room) + ELLIPSIS, names)
        if len(quote) <= limit:
            return quote
    return ""


def _masked_opening(text: str, names: Sequence[str], size: int) -> tuple[str, bool]:
    """Masks two windows and keeps what they agree on: a secret that the edge of one splits is whole in the other."""
    wider = size + MARGIN + max(map(len, names), default=0)
    if len(text) <= wider:
        return mask_bluntly(text, names), True
    narrow, wide = (mask_bluntly(_window(text, end), names) for end in (size, wider))
    agreed = next((index for index, pair in enumerate(zip(narrow, wide)) if pair[0] != pair[1]), len(narrow))
    return _cut(wide, agreed), False


def _window(text: str, end: int) -> str:
    """Leaves out the word that the edge falls in, as a part of a secret may not look like one."""
    return text[:end].rstrip(WORD_CHARACTERS)


def _cut(line: str, room: int) -> str:
    """At most `room` characters, ending with a whole word where there are words, and never inside a placeholder."""
    if len(line) <= room:
        return line
    space = line.rfind(" ", max(room - LONGEST_WORD, 0), room + 1)
    if space > 0:
        return line[:space]
    bracket = line.rfind("[", 0, room)
    is_split = bracket >= 0 and line.startswith(tuple(PLACEHOLDERS.values()), bracket) and "]" not in line[bracket:room]
    return line[: bracket if is_split else room]
