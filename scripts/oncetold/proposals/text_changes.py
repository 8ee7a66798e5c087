"""Changes to any text file."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import islice

from oncetold.core.errors import Stale
from oncetold.core.ids import digest
from oncetold.core.text import newline_of, with_newline
from oncetold.lessons import rules
from oncetold.lessons.entries import insert
from oncetold.proposals.changes import ApplyContext, Change, signed
from oncetold.proposals.tracked import shared_ends, tracked_lines

_LINE_END = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
_AROUND_A_SPOT = 80


@dataclass(frozen=True)
class Create(Change):
    """If the name is taken: refuse, keep the file that is there, or number the new one."""

    op = "create"
    text: str
    if_taken: str = "refuse"

    def claim(self, context: ApplyContext) -> tuple[str, str] | None:
        if self.if_taken != "number" or not context.exists(self.path):
            return None
        stem, number = self.path.removesuffix(".md"), 2
        while context.exists(f"{stem}-{number}.md"):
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

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        """So that the history has what was really added."""
        if self.apply(text) == text:
            return replace(self, text="")
        return self

    def apply(self, text: str | None) -> str:
        text = text or ""
        if not self.text or (self.once and f"\n{self.text}" in f"\n{with_newline(text)}\n"):
            return text
        return insert(text, len(text), ("" if text[-1:] in "\r\n" else "\n") + self.text)

    def describe(self) -> list[str]:
        return signed("+", self.text.strip("\n"))

    def inverse(self) -> Change | None:
        if not self.text:
            return None
        return Replace(self.path, self.text, "")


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
    return [match.span(1) for match in islice(matches, 2)]


def spot_of(text: str, start: int, end: int) -> str:
    """An offset, and a fingerprint of the text on either side that is too short to give any of it away."""
    return f"{start} {digest(text[:start][-_AROUND_A_SPOT:], text[end:][:_AROUND_A_SPOT])[-4:]}"


def _pattern_for(passage: str) -> str:
    return _LINE_END.join(map(re.escape, with_newline(passage).split("\n")))


def rewrite(path: str, old: str, new: str) -> Replace:
    """The smallest run of whole lines that turns `old` into `new`, and that is unique in both."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head, tail = shared_ends(before, after)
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
