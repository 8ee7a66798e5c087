"""Changes to any text file, and how they read as tracked changes."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple

from oncetold.core.errors import Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.text import newline_of, with_newline
from oncetold.lessons import rules
from oncetold.lessons.entries import insert
from oncetold.proposals.changes import ApplyContext, Change, signed

KEPT, REMOVED, ADDED = "kept", "removed", "added"
_MARKS = {REMOVED: "[-{}-]", ADDED: "{{+{}+}}"}
_A_MARK = re.compile(r"\[-|-\]|\{\+|\+\}")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese are compared by the character
_WORD = re.compile(rf"\s*(?:[^\W{_UNSPACED}]+(?:['’.@-][^\W{_UNSPACED}]+)*|\S)|\s+")
_MAX_WORDS = 1500  # comparing takes quadratic time
_MIN_SHARE_KEPT = 0.3
_CONTEXT = 80  # characters on either side of a change

_LINE_END = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
_AROUND_A_SPOT = 80


class Piece(NamedTuple):
    kind: str
    text: str


def pieces(before: str, after: str) -> list[Piece]:
    """The kept and added pieces make up `after`. Words that differ only in spacing are kept."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    found: list[Piece] = []
    old_at = new_at = 0
    for old_start, new_start, size in _shared_runs(old, new):
        removed = "".join(old[old_at:old_start])
        added = "".join(new[new_at:new_start])
        space = added[: len(added) - len(added.lstrip())]
        if removed:
            found += [Piece(KEPT, space), Piece(REMOVED, removed.removeprefix(space))]
            added = added.lstrip()
        found += [Piece(ADDED, added), Piece(KEPT, "".join(new[new_start : new_start + size]))]
        old_at, new_at = old_start + size, new_start + size
    return _joined(found)


def tracked_lines(before: str, after: str) -> list[str]:
    """Each line starts with its sign: - goes, + comes, ~ has marked words, and a space stays."""
    old, new = before.splitlines(), after.splitlines()
    steps = SequenceMatcher(None, old, new).get_grouped_opcodes(1)
    lines: list[str] = []
    for group in steps:
        if lines:
            lines.append("…")
        for step, old_start, old_end, new_start, new_end in group:
            if step == "equal":
                lines += _signed(" ", [_shortened(line) for line in old[old_start:old_end]])
            else:
                lines += _changed(old[old_start:old_end], new[new_start:new_end])
    return lines or [*_signed("-", old), *_signed("+", new)]


def _changed(old: list[str], new: list[str]) -> list[str]:
    before, after = "\n".join(old), "\n".join(new)
    found = pieces(before, after)
    kept = sum(len(piece.text.strip()) for piece in found if piece.kind == KEPT)
    is_alike = kept > _MIN_SHARE_KEPT * min(len(before), len(after))
    has_new_words = any(piece.kind != KEPT and piece.text.strip() for piece in found)
    if not (is_alike and has_new_words) or _A_MARK.search(f"{before}\n{after}"):
        return [*_signed("-", old), *_signed("+", new)]
    return _signed("~", "".join(map(_marked, found)).split("\n"))


def _shared_runs(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """Where each run of shared words starts in both, and its length. The last run ends both."""
    old, new = [word.strip() for word in old], [word.strip() for word in new]
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    runs = [(0, 0, head)]
    if max(len(old_middle), len(new_middle)) <= _MAX_WORDS:
        matcher = SequenceMatcher(None, old_middle, new_middle)
        for old_start, new_start, size in matcher.get_matching_blocks():
            # A stray "the" or comma between two changes only makes them harder to read.
            if len("".join(old_middle[old_start : old_start + size])) > 3 or size > 2:
                runs.append((head + old_start, head + new_start, size))
    return [*runs, (len(old) - tail, len(new) - tail, tail)]


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new)) if one != other)
    return next(differing, min(len(old), len(new)))


def _joined(found: list[Piece]) -> list[Piece]:
    joined: list[Piece] = []
    for piece in found:
        if joined and joined[-1].kind == piece.kind:
            joined[-1] = Piece(piece.kind, joined[-1].text + piece.text)
        elif piece.text:
            joined.append(piece)
    return joined


def _marked(piece: Piece) -> str:
    if piece.kind == KEPT:
        return _shortened(piece.text)
    words = piece.text.lstrip()
    if not words:
        return piece.text if piece.kind == ADDED else ""
    return piece.text.removesuffix(words) + _MARKS[piece.kind].format(words)


def _shortened(text: str) -> str:
    if len(text) <= 3 * _CONTEXT:
        return text
    start = text[:_CONTEXT].rsplit(" ", 1)[0]
    end = text[-_CONTEXT:].split(" ", 1)[-1]
    return f"{start} … {end}"


def _signed(sign: str, lines: list[str]) -> list[str]:
    return [f"{sign} {line}".rstrip() for line in lines]


@dataclass(frozen=True)
class Create(Change):
    """If the name is taken: refuse, keep the file that is there, or number the new one."""

    op = "create"
    text: str
    if_taken: str = "refuse"

    def claim(self, desk: ApplyContext) -> tuple[str, str] | None:
        if self.if_taken != "number" or not desk.exists(self.path):
            return None
        stem, number = self.path.removesuffix(".md"), 2
        while desk.exists(f"{stem}-{number}.md"):
            number += 1
        name = stem.rpartition("/")[2]
        return name, f"{name}-{number}"

    def apply(self, text: str | None) -> str:
        if text is not None and self.if_taken != "keep":
            raise Stale("the file exists already")
        return self.text if text is None else text

    def describe(self) -> list[str]:
        return [line for line in signed("+", self.text) if line != "+"] or ["a new, empty file"]

    def inverse(self) -> Change | None:
        return None if self.if_taken == "keep" else Delete(self.path, self.text)


@dataclass(frozen=True)
class Delete(Change):
    op = "delete"
    text: str

    def apply(self, text: str | None) -> None:
        if text is None or with_newline(text) != with_newline(self.text):
            raise Stale("the file has changed since it was written")

    def describe(self) -> list[str]:
        return ["delete the file"]

    def inverse(self) -> Change:
        return Create(self.path, self.text)


@dataclass(frozen=True)
class Append(Change):
    """Whole lines at the end. With `once`, not if the file has them already."""

    op = "append"
    text: str
    once: bool = False
    needless: bool = False  # filled in under the lock: the file had them already

    def settled(self, text: str | None, desk: ApplyContext) -> Change:
        return replace(self, needless=self._is_needless(text or ""))

    def _is_needless(self, text: str) -> bool:
        return self.once and f"\n{self.text}" in f"\n{with_newline(text)}\n"

    def apply(self, text: str | None) -> str:
        text = text or ""
        if self._is_needless(text):
            return text
        return insert(text, len(text), ("" if text[-1:] in "\r\n" else "\n") + self.text)

    def describe(self) -> list[str]:
        return signed("+", self.text.strip("\n"))

    def inverse(self) -> Change | None:
        if self.needless or not self.text:
            return None
        return Replace(self.path, self.text, "")

    def to_row(self) -> Row:
        """What was really added, in the fields that every release can read."""
        added = "" if self.needless else self.text
        return {"op": self.op, "path": self.path, "text": added, "once": self.once}


@dataclass(frozen=True)
class Replace(Change):
    """One passage, found whatever its line ends."""

    op = "replace"
    before: str
    after: str
    lead: str = ""  # the text on either side, which stays
    trail: str = ""
    spot: str = ""  # from `spot_of`, where that text is too private to store

    def apply(self, text: str | None) -> str:
        start, end = self._span(text or "")
        text = text or ""
        own_ends = re.findall(_LINE_END, text[start:end])
        ends = iter(own_ends)
        usual = newline_of("".join(own_ends or re.findall(_LINE_END, text)) or self.after)
        return text[:start] + re.sub(_LINE_END, lambda _: next(ends, usual), self.after) + text[end:]

    def _span(self, text: str) -> tuple[int, int]:
        if not (self.lead or self.before or self.trail or text):
            return 0, 0
        if span := self._span_at_spot(text):
            return span
        found = find_passage(text, self.before, self.lead, self.trail)
        if not found and self.before and (self.lead or self.trail):
            found = find_passage(text, self.before)  # an edit beside the passage is no reason to refuse
        if len(found) != 1:
            raise Stale("the passage occurs more than once" if found else "the passage is not in the file")
        return found[0]

    def _span_at_spot(self, text: str) -> tuple[int, int] | None:
        offset = self.spot.partition(" ")[0][:12]
        match = offset.isdecimal() and re.compile(_pattern_for(self.before)).match(text, int(offset))
        return match.span() if match and spot_of(text, *match.span()) == self.spot else None

    def describe(self) -> list[str]:
        if self.before == self.after:  # it only makes sure that the passage is still there
            return []
        return tracked_lines(self.before, self.after)

    def inverse(self) -> Change:
        return Replace(self.path, self.after, self.before, self.lead, self.trail, self.spot)


def find_passage(text: str, passage: str, lead: str = "", trail: str = "") -> list[tuple[int, int]]:
    """The first two places where it stands, overlapping ones included."""
    lead, passage, trail = map(_pattern_for, (lead, passage, trail))
    matches = re.finditer(f"(?={lead}({passage}){trail})", text)
    return [match.span(1) for match, _ in zip(matches, range(2))]


def spot_of(text: str, start: int, end: int) -> str:
    """An offset, and a fingerprint of the text on either side that is too short to give any of it away."""
    return f"{start} {digest(text[:start][-_AROUND_A_SPOT:], text[end:][:_AROUND_A_SPOT])[-4:]}"


def _pattern_for(passage: str) -> str:
    return _LINE_END.join(map(re.escape, with_newline(passage).split("\n")))


def rewrite(path: str, old: str, new: str) -> Replace:
    """The smallest run of whole lines that turns `old` into `new`, and that is unique in both."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    shortest = min(len(before), len(after))
    head = next((at for at in range(shortest) if before[at] != after[at]), shortest)
    tail = next((at for at in range(shortest - head) if before[-1 - at] != after[-1 - at]), shortest - head)
    was, now = ("".join(lines[head : len(lines) - tail]) for lines in (before, after))
    reach = 0
    while True:
        lead, trail = "".join(before[max(0, head - reach) : head]), "".join(before[len(before) - tail :][:reach])
        unique = (len(find_passage(text, part, lead, trail)) == 1 for text, part in ((old, was), (new, now)))
        if reach > len(before) or all(unique):
            return Replace(path, was, now, lead, trail)
        reach = reach * 2 or 1


@dataclass(frozen=True)
class AddRule(Change):
    op = "add_rule"
    line: str
    section: str = ""

    def apply(self, text: str | None) -> str:
        if text and rules.find_rule(text, self.line):
            raise Stale("the rule is there already")
        return rules.with_rule(text, self.line, self.section)

    def subheading(self) -> str:
        return f'under "{self.section}"' if self.section else ""

    def describe(self) -> list[str]:
        return signed("+", self.line)

    def inverse(self) -> Change:
        return RemoveRule(self.path, self.line, self.section)


@dataclass(frozen=True)
class RemoveRule(Change):
    op = "remove_rule"
    line: str
    section: str = ""

    def apply(self, text: str | None) -> str | None:
        if text is None or not rules.find_rule(text, self.line):
            raise Stale("the rule is no longer there as it was")
        return rules.without_rule(text, self.line)

    def describe(self) -> list[str]:
        return signed("-", self.line)

    def inverse(self) -> Change:
        return AddRule(self.path, self.line, self.section)
