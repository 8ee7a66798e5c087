"""How an edit reads as tracked changes: which words go, which come and which stay."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

KEPT, REMOVED, ADDED = "kept", "removed", "added"
_MARKS = {REMOVED: "[-{}-]", ADDED: "{{+{}+}}"}
_A_MARK = re.compile(r"\[-|-\]|\{\+|\+\}")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese are compared by the character
_WORD = re.compile(rf"\s*(?:[^\W{_UNSPACED}]+(?:['’.@-][^\W{_UNSPACED}]+)*|\S)|\s+")
_MAX_WORDS = 1500  # comparing takes quadratic time
_MIN_SHARE_KEPT = 0.3
_CONTEXT = 80  # characters on either side of a change


class Piece(NamedTuple):
    kind: str
    text: str


def tracked_lines(before: str, after: str) -> list[str]:
    """Each line starts with its sign: - goes, + comes, ~ has marked words, and a space stays."""
    old, new = before.splitlines(), after.splitlines()
    lines: list[str] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        if lines:
            lines.append("…")
        for step, old_start, old_end, new_start, new_end in group:
            if step == "equal":
                lines += signed(" ", [_shortened(line) for line in old[old_start:old_end]])
            else:
                lines += _changed(old[old_start:old_end], new[new_start:new_end])
    return lines or signed("-", old) + signed("+", new)


def signed(sign: str, lines: list[str]) -> list[str]:
    return [f"{sign} {line}".rstrip() for line in lines]


def _changed(old: list[str], new: list[str]) -> list[str]:
    """With marked words where that is clear, and otherwise as whole lines."""
    before, after = "\n".join(old), "\n".join(new)
    found = pieces(before, after)
    kept = sum(len(piece.text.strip()) for piece in found if piece.kind == KEPT)
    is_alike = kept > _MIN_SHARE_KEPT * min(len(before), len(after))
    changed = [piece.text for piece in found if piece.kind != KEPT]
    old_indents, new_indents = ([indent for indent, _ in groupby(map(_space_before, lines))] for lines in (old, new))
    only_words_change = changed and all(map(str.strip, changed)) and old_indents == new_indents
    if not (is_alike and only_words_change) or _A_MARK.search(f"{before}\n{after}"):
        return signed("-", old) + signed("+", new)
    marked = ""
    for kind, text in found:
        marked += _shortened(text) if kind == KEPT else _space_before(text) + _MARKS[kind].format(text.lstrip())
    return signed("~", marked.split("\n"))


def _shortened(text: str) -> str:
    if len(text) <= 3 * _CONTEXT:
        return text
    start = text[:_CONTEXT].rsplit(" ", 1)[0]
    end = text[-_CONTEXT:].split(" ", 1)[-1]
    return f"{start} … {end}"


def pieces(before: str, after: str) -> list[Piece]:
    """The kept and added pieces make up `after`. Words that were only wrapped anew are kept."""
    old, new = _WORD.findall(before), _WORD.findall(after)  # each with the space before it
    found: list[Piece] = []
    old_at = new_at = 0
    for old_start, new_start, size in _shared_runs(old, new):
        removed, added = "".join(old[old_at:old_start]), "".join(new[new_at:new_start])
        if removed:
            space = _space_before(added)
            if size and not (added or _space_before(old[old_start])):  # as the bracket in "= (a" goes
                space, new[new_start] = _space_before(new[new_start]), new[new_start].lstrip()
            found += [Piece(KEPT, space), Piece(REMOVED, removed.removeprefix(space))]
            added = added.lstrip()
        found.append(Piece(ADDED, added))
        old_at, new_at = old_start + size, new_start + size
        for at, (old_word, word) in enumerate(zip(old[old_start:old_at], new[new_start:new_at])):
            was, now = _space_before(old_word), _space_before(word)
            if (at == 0 and (removed or added)) or was == now or {was, now} == {" ", "\n"}:
                found.append(Piece(KEPT, word))
            else:  # in code that space counts: `./ build` is not `./build`
                found += [Piece(REMOVED, was), Piece(ADDED, now), Piece(KEPT, word.lstrip())]
    runs = groupby((piece for piece in found if piece.text), key=lambda piece: piece.kind)
    return [Piece(kind, "".join(piece.text for piece in run)) for kind, run in runs]


def _space_before(text: str) -> str:
    return text.removesuffix(text.lstrip())


def _shared_runs(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """Where each run of shared words starts in both, and its length. The last run ends both."""
    old, new = [word.strip() for word in old], [word.strip() for word in new]
    head, tail = shared_ends(old, new)
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    runs = [(0, 0, head)]
    if max(len(old_middle), len(new_middle)) <= _MAX_WORDS:
        for old_start, new_start, size in SequenceMatcher(None, old_middle, new_middle).get_matching_blocks():
            # A stray "the" or comma between two changes only makes them harder to read.
            if len("".join(old_middle[old_start : old_start + size])) > 3 or size > 2:
                runs.append((head + old_start, head + new_start, size))
    return [*runs, (len(old) - tail, len(new) - tail, tail)]


def shared_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many items the two start with alike, and how many of the rest they end with."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    return head, tail
