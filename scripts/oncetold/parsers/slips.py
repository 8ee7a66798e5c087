"""Finds entries that a forgotten end of a code fence or comment hides, as opposed to examples hidden on purpose."""

from __future__ import annotations

from oncetold.parsers.entries import parse_entries
from oncetold.parsers.markdown import Page, can_hide, hidden_spans, opener_of


def hidden_by_a_slip(text: str) -> list[tuple[int, list[str]]]:
    """The number of each line that opens such a block, and the names of the entries in it."""
    if not can_hide(text):
        return []
    texts = Page(text).texts
    spans, unclosed = hidden_spans(texts)
    # One missing end pairs the later fences up wrongly, until one is left over or opens inside a block.
    last_oddity = {opener_of(texts[at])[0]: at for at in unclosed}
    for start, end in spans:
        kind = opener_of(texts[start])[0]
        if _opens_again(texts[start], texts[start + 1 : end + 1]):
            last_oddity[kind] = max(start, last_oddity.get(kind, 0))
    found = []
    for start, end in spans:
        inside = texts[start + 1 : end]
        if not any(line.startswith("#") for line in inside):
            continue
        entries = [entry for entry in parse_entries.__wrapped__("\n".join(inside)) if entry.status]
        if not entries:
            continue
        before = inside[: entries[0].lines[0].number - 1]
        holds_an_entrys_end = any(line.startswith("### Metadata") for line in before)
        if holds_an_entrys_end or last_oddity.get(opener_of(texts[start])[0], -1) >= start:
            found.append((start + 1, [entry.id or entry.title for entry in entries]))
    return found


def _opens_again(first: str, rest: list[str]) -> bool:
    opener = opener_of(first)
    if opener == "<!--":
        return any(opener in line for line in rest)
    return any(opener_of(line).startswith(opener) for line in rest[:-1])
