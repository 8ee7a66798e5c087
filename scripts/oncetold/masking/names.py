"""The deny-list: reading it however people set it out, and finding its names in a text."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from oncetold.core.errors import Problem
from oncetold.core.project import LEARNINGS, PERSONAL, Project
from oncetold.core.settings import MAX_BYTES
from oncetold.core.text import HOW_TO_CONVERT, TextFile
from oncetold.masking.rules import CLIENT, cover_spans

_BULLETS = "-*+•·–—>"
_WRAPPING = " \t\"'`“”‘’«»„*_|,;[\ufeff"
_LEGAL_FORMS = "ab ag bv co corp corporation gmbh inc kg limited llc llp ltd nv oy plc pty sa sarl spa srl"

# Scripts that put no space after a name: Thai and Lao, Myanmar, Hangul letters, Khmer, and the CJK blocks.
UNSPACED = ((0xE00, 0xEFF), (0x1000, 0x11FF), (0x1780, 0x17FF), (0x2E80, 0xFAFF), (0xFF66, 0xFFDC), (0x20000, 0x3FFFF))
_SEPARATORS = str.maketrans(dict.fromkeys("-‐‑–—_.,·・'’‘ʼ`´", " "))
_INVISIBLE = dict.fromkeys([*range(0x300, 0x370), 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])  # accents too


def names_in(data: bytes, place: str) -> list[str]:
    file = TextFile(data)
    if not file.is_unicode or "\0" in file.text:
        raise Problem(f"{place} is not in UTF-8, so its names cannot be masked and no text is stored; {HOW_TO_CONVERT}")
    return list(dict.fromkeys(name for line in file.text.splitlines() for name in _names_on(line)))


def _names_on(line: str) -> list[str]:
    """The whole entry, and the names that it may be made of: "Globex, Initech (clients)" gives both."""
    with suppress(ValueError):
        if isinstance(exact := json.loads(line), str):  # in quotation marks, it is one name whatever it holds
            return [exact]
    entry = _without_marker(" ".join(line.split()))
    if entry.startswith(("#", "//")):
        return []
    for comment in (" #", "# ", " //", " <!--"):
        entry = entry.partition(comment)[0]
    listed = entry
    for remark in (" (", " - ", " – ", " — ", "]("):
        listed = listed.partition(remark)[0]
    for separator in ":;|，、":
        listed = listed.replace(separator, ",")
    names = [name.strip(_WRAPPING) for name in (entry, *listed.split(","))]
    return [name for name in names if any(map(str.isalnum, name)) and not _is_legal_form(name)]


def _without_marker(line: str) -> str:
    """Less its bullet, number or check box."""
    line = line.lstrip(_BULLETS + " \ufeff")
    marker, _, rest = line.partition(" ")
    if marker[:-1].isdigit() and marker[-1] in ".)":
        line = rest
    for box in ("[ ] ", "[x] ", "[X] "):
        line = line.removeprefix(box)
    return line


def _is_legal_form(name: str) -> bool:
    return name.lower().replace(".", "") in _LEGAL_FORMS.split()


def deny_lists(project: Project) -> list[str]:
    homes = [PERSONAL, *[prefix + LEARNINGS for prefix in project.checkouts()]]
    return [f"{home}/private/deny-list.txt" for home in homes]


def denied_names(project: Project) -> list[str]:
    """Raises if a list cannot be read: storing text without it would let the names through."""
    names = []
    for label in deny_lists(project):
        if data := project.read(label, MAX_BYTES):
            names += names_in(data, project.display(label))
    return names


def mask_names(text: str, names: Sequence[str]) -> str:
    if not names:
        return text
    run_together = "".join(_fold(text).split())
    present = [name for name in names if "".join(_fold(name).split()) in run_together]
    if not present:
        return text
    folded, origins = _letters_of(text)
    spans = [span for name in present for span in _places_of(name, text, folded, origins)]
    return cover_spans(text, sorted(spans), CLIENT)


def spans_of(name: str, text: str) -> list[tuple[int, int]]:
    if "".join(_fold(name).split()) not in "".join(_fold(text).split()):
        return []
    return list(_places_of(name, text, *_letters_of(text)))


def _fold(text: str) -> str:
    text = text.translate(_SEPARATORS)
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    # A character at a time, because normalising a long run of accents at once takes quadratic time.
    plain = "".join(normalize("NFKD", char) for char in text.replace("ı", "i"))
    return plain.casefold().translate(_INVISIBLE)


def _letters_of(text: str) -> tuple[str, list[int]]:
    """The folded text without its separators, and where in `text` each of its characters, and its end, came from."""
    forms = {char: "".join(_fold(char).split()) for char in set(text)}
    origins = [index for index, char in enumerate(text) for _ in forms[char]]
    return "".join(map(forms.__getitem__, text)), [*origins, len(text)]


def _places_of(name: str, text: str, folded: str, origins: list[int]) -> Iterator[tuple[int, int]]:
    letters = "".join(_fold(name).split())
    at = folded.find(letters) if letters else -1
    while at >= 0:
        start, end = origins[at], origins[at + len(letters) - 1] + 1
        splits_a_character = origins[at + len(letters)] < end
        while "\u0300" <= text[end : end + 1] <= "\u036f":
            end += 1
        is_whole = not (splits_a_character or _joins(text, start) or _joins(text, end))
        if is_whole and _breaks(text[start:end]) <= _breaks(name):  # "Notable" is not "not able"
            yield start, end
        at = folded.find(letters, at + 1)


def _breaks(name: str) -> set[int]:
    """After how many letters each word ends. Case marks an end too, as in AcmeCorp."""
    origins = _letters_of(name)[1][:-1]
    return {at for at, origin in enumerate(origins) if at and not _joins(name, origin)}


def _joins(text: str, index: int) -> bool:
    """Whether one word goes on across `index`. GlobexClient and globex2 are two words each."""
    left, right = text[max(index - 1, 0) : index], text[index : index + 1]
    if not (_is_spaced_letter(left) and _is_spaced_letter(right)) or left.isdigit() != right.isdigit():
        return False
    return not (left.islower() and right.isupper())


def _is_spaced_letter(char: str) -> bool:
    is_letter = char.isalnum() or "\u0300" <= char <= "\u036f" or (bool(char) and ord(char) in _INVISIBLE)
    return is_letter and not any(low <= ord(char) <= high for low, high in UNSPACED)
