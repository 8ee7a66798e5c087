"""The user's deny-list: whole words or phrases, whatever their case, spacing or Unicode form."""

from __future__ import annotations

from oncetold.masking.marks import CLIENT
from oncetold.masking.rules import cover_spans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

# Scripts that put no space after a name: Thai and Lao, Myanmar, Hangul letters, Khmer, and the CJK blocks.
UNSPACED = ((0xE00, 0xEFF), (0x1000, 0x11FF), (0x1780, 0x17FF), (0x2E80, 0xFAFF), (0xFF66, 0xFFDC), (0x20000, 0x3FFFF))


def mask_names(text: str, names: Sequence[str]) -> str:
    if not names:
        return text
    quick = " ".join(_fold(text).split())
    present = [name for name in (" ".join(_fold(name).split()) for name in names) if name and name in quick]
    if not present:
        return text
    folded, origins = _fold_with_origins(text)
    spans = [span for name in present for span in _whole_words(name, folded, origins)]
    return cover_spans(text, sorted(spans), CLIENT)


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    # A character at a time, because normalising a long run of accents at once takes quadratic time.
    return "".join(normalize("NFKD", char) for char in text.replace("İ", "i").replace("ı", "i")).casefold()


def _fold_with_origins(text: str) -> tuple[str, list[int]]:
    """The folded text with single spaces, and where in `text` each of its characters, and its end, came from."""
    forms = {char: _fold(char) for char in set(text)}
    chars: list[str] = []
    origins = []
    for index, original in enumerate(text):
        for char in forms[original]:
            if not (char.isspace() and chars[-1:] == [" "]):
                chars.append(" " if char.isspace() else char)
                origins.append(index)
    return "".join(chars), [*origins, len(text)]


def _whole_words(name: str, folded: str, origins: list[int]) -> Iterator[tuple[int, int]]:
    start = folded.find(name)
    while start >= 0:
        end = start + len(name)
        joined = _joins(folded[start - 1 : start], name[0]) or _joins(name[-1], folded[end : end + 1])
        if not joined and origins[end] != origins[end - 1]:
            yield origins[start], origins[end - 1] + 1
        start = folded.find(name, start + 1)


def _joins(left: str, right: str) -> bool:
    return _is_spaced_letter(left) and _is_spaced_letter(right)


def _is_spaced_letter(char: str) -> bool:
    is_letter = char.isalnum() or "\u0300" <= char <= "\u036f"
    return is_letter and not any(low <= ord(char) <= high for low, high in UNSPACED)
