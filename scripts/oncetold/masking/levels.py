"""The three levels of masking, and short masked quotes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from oncetold.masking.credentials import BLUNTLY_BY_PLACE, BY_FORM, BY_LOOK, BY_PLACE, SUSPECTS
from oncetold.masking.labels import mask_labelled
from oncetold.masking.names import mask_names
from oncetold.masking.personal import mask_details
from oncetold.masking.rules import PLACEHOLDERS

_Step = Callable[[str], str]

# Labels and places come before the looks of a value, since they know where it ends.
_CREDENTIALS: list[_Step] = [*BY_FORM, *BY_PLACE, mask_labelled, *BY_LOOK]
_ANYTHING_DOUBTFUL: list[_Step] = [*BLUNTLY_BY_PLACE, partial(mask_labelled, bluntly=True), *SUSPECTS]
_MAX_PASSES = 8
_MARGIN = 250  # longer than any secret of several words that a rule must see whole
_LONGEST_WORD = 60
_WORD_CHARACTERS = bytes(range(0x21, 0x7F)).decode()


def mask_credentials(text: str) -> str:
    """Masks only credentials, with few false alarms, as private notes and checks of files need."""
    return _settle(text, *_CREDENTIALS)


def mask(text: str, names: Sequence[str] = (), known: str = "") -> str:
    """Masks credentials, contacts, addresses, hosts, home folders and `names`, for a reader.

    A contact, address, host or home folder stays if the text `known` holds it too. Credentials and `names` never do.
    """
    return _settle(text, *_CREDENTIALS, partial(mask_details, known=known), partial(mask_names, names=names))


def mask_bluntly(text: str, names: Sequence[str] = ()) -> str:
    """All that `mask` hides and anything that might be a secret, for text that is stored unseen."""
    return _settle(text, *_CREDENTIALS, mask_details, partial(mask_names, names=names), *_ANYTHING_DOUBTFUL)


def _settle(text: str, *steps: _Step) -> str:
    """Repeats the steps until nothing changes: a placeholder can bring another secret into reach."""
    marked = text
    for mark, placeholder in PLACEHOLDERS.items():
        marked = marked.replace(mark, "\ufffd").replace(placeholder, mark)
    original = marked
    for _ in range(_MAX_PASSES):
        previous = marked
        for step in steps:
            marked = step(marked)
        if marked == previous:
            break
    return text if marked == original else marked.translate(str.maketrans(PLACEHOLDERS))


def short_quote(text: str, names: Sequence[str] = (), limit: int = 300) -> str:
    """The start of `text` on one line, bluntly masked and cut to `limit` characters."""
    opening, is_whole = _masked_opening(text.strip(), names, limit + _MARGIN)
    # Joining lines, and then cutting, can each give a rule something new to see.
    line = mask_bluntly(" ".join(opening.split()), names)
    if is_whole and len(line) <= limit:
        return line
    for room in range(min(limit - 1, len(line)), -1, -1):
        quote = mask_bluntly(_cut(line, room) + "…", names)
        if len(quote) <= limit:
            return quote
    return ""


def _masked_opening(text: str, names: Sequence[str], size: int) -> tuple[str, bool]:
    """Masks two windows and keeps what they agree on, since the edge of one may split a secret."""
    wider = size + _MARGIN + max(map(len, names), default=0)
    if len(text) <= wider:
        return mask_bluntly(text, names), True
    # Each leaves out the word that its edge falls in, as a part of a secret may not look like one.
    narrow, wide = (mask_bluntly(text[:end].rstrip(_WORD_CHARACTERS), names) for end in (size, wider))
    differences = (at for at, (one, other) in enumerate(zip(narrow, wide)) if one != other)
    return _cut(wide, next(differences, len(narrow))), False


def _cut(line: str, room: int) -> str:
    """Cuts to `room` characters, after a whole word if it can, and never inside a placeholder."""
    if len(line) <= room:
        return line
    space = line.rfind(" ", max(room - _LONGEST_WORD, 0), room + 1)
    if space > 0:
        return line[:space]
    bracket = line.rfind("[", 0, room)
    is_split = bracket >= 0 and line.startswith(tuple(PLACEHOLDERS.values()), bracket) and "]" not in line[bracket:room]
    return line[: bracket if is_split else room]
