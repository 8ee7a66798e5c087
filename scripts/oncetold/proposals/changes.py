"""What every change can do, and the changes to any file as a whole or to a passage of it.

Proposals, journals and histories store a change as its `op` and its fields, so neither may be renamed.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice
from typing import ClassVar

from oncetold.core.errors import Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import Project
from oncetold.core.state import PRIVATE
from oncetold.core.text import decoded, newline_of, with_newline
from oncetold.lessons.entries import insert
from oncetold.lessons.history import History
from oncetold.proposals.tracked import shared_ends, signed, tracked_lines

# The path of a change that touches no file, which keeps its record private.
LOCAL = f"{PRIVATE}/(local state)"
_LINE_END = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
_AROUND_A_SPOT = 80  # characters


@dataclass
class ApplyContext:
    """What a change may consult, besides the text of its own file."""

    project: Project

    @cached_property
    def history(self) -> History:
        return History(self.project)


@dataclass(frozen=True)
class Change:
    """One operation on one file. A text of None is a file that does not exist."""

    op: ClassVar[str]
    path: str  # a label, as `Project.label` gives it

    def apply(self, text: str | None) -> str | None:
        """The file's new text. Raises Stale if the change no longer fits it."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """Everything that it would write, for the dialog."""
        raise NotImplementedError

    def headline(self) -> list[str]:
        """The lines of its description that the dialog opens with."""
        return []

    def subheading(self) -> str:
        """The part of the file that it concerns."""
        return ""

    def inverse(self) -> Change | None:
        """The change that undoes it; None when there is nothing to take back."""
        return None

    def expanded(self, context: ApplyContext) -> list[Change]:
        """The changes that it stands for, where those depend on which files there are now."""
        return [self]

    def claim(self, context: ApplyContext) -> dict[str, str]:
        """Maps a provisional name to the free one that replaces it throughout the proposal."""
        return {}

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        """The same change, with the fields filled in that depend on the file as it is now."""
        return self

    def substituted(self, substitutions: dict[str, str]) -> Change:
        texts = {name: value for name, value in vars(self).items() if isinstance(value, str)}
        return replace(self, **{name: substituted(text, substitutions) for name, text in texts.items()})

    def to_row(self) -> Row:
        return {"op": self.op, **asdict(self)}


def substituted(text: str, substitutions: dict[str, str]) -> str:
    for old, new in substitutions.items():
        text = text.replace(old, new)
    return text


class LocalChange(Change):
    """Changes this machine's state and no file of the user's. Its path is LOCAL."""

    def carry_out(self, project: Project) -> None:
        """Runs once the files are written, and again if that process dies."""
        raise NotImplementedError


@dataclass(frozen=True)
class Create(Change):
    op = "create"
    text: str
    if_taken: str = "refuse"  # or "keep" the file that is there, or "number" the new one

    def claim(self, context: ApplyContext) -> dict[str, str]:
        if self.if_taken != "number" or not os.path.lexists(context.project.path(self.path)):
            return {}
        stem, number = self.path.removesuffix(".md"), 2
        while os.path.lexists(context.project.path(f"{stem}-{number}.md")):
            number += 1
        name = stem.rpartition("/")[2]
        return {name: f"{name}-{number}"}

    def apply(self, text: str | None) -> str:
        if text is not None and self.if_taken == "keep":
            return text
        if text:  # the undo of an Append may leave an empty file
            raise Stale("the file exists already")
        return self.text

    def describe(self) -> list[str]:
        lines = [line for line in signed("+", self.text.splitlines()) if line != "+"]
        return lines or ["a new, empty file"]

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
    """Adds whole lines at the end. With `once`, not if the file has them already."""

    op = "append"
    text: str
    once: bool = False

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        """Its text is emptied if it would add nothing, so that an undo takes nothing out."""
        return replace(self, text="") if self.apply(text) == text else self

    def apply(self, text: str | None) -> str:
        text = text or ""
        if not self.text or (self.once and f"\n{self.text}" in f"\n{with_newline(text)}\n"):
            return text
        gap = "" if text[-1:] in "\r\n" else "\n"
        return insert(text, len(text), gap + self.text)

    def describe(self) -> list[str]:
        return signed("+", self.text.strip("\n").splitlines())

    def inverse(self) -> Change | None:
        return Replace(self.path, self.text, "") if self.text else None


@dataclass(frozen=True)
class Replace(Change):
    """Replaces one passage, which is found whatever its line ends."""

    op = "replace"
    before: str
    after: str
    lead: str = ""  # the text on either side, which stays
    trail: str = ""
    spot: str = ""  # from `spot_of`, where that text is too private to store

    def apply(self, text: str | None) -> str:
        text = text or ""
        start, end = self._span(text)
        own_ends = re.findall(_LINE_END, text[start:end])
        usual = newline_of("".join(own_ends or re.findall(_LINE_END, text)) or self.after)
        ends = iter(own_ends)
        return text[:start] + re.sub(_LINE_END, lambda _: next(ends, usual), self.after) + text[end:]

    def _span(self, text: str) -> tuple[int, int]:
        offset = self.spot.partition(" ")[0][:12]
        if offset.isdecimal():
            match = re.compile(_pattern_for(self.before)).match(text, int(offset))
            if match and spot_of(text, *match.span()) == self.spot:
                return match.span()
        found = find_passage(text, self.before, self.lead, self.trail)
        if not found and self.before:  # an edit beside the passage is no reason to refuse
            found = find_passage(text, self.before)
        if not found:
            raise Stale("the passage is not in the file")
        if len(found) > 1:
            raise Stale("the passage occurs more than once")
        return found[0]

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


def _pattern_for(passage: str) -> str:
    return _LINE_END.join(map(re.escape, with_newline(passage).split("\n")))


def spot_of(text: str, start: int, end: int) -> str:
    """An offset, and a fingerprint of the text around it that is too short to give any away."""
    return f"{start} {digest(text[:start][-_AROUND_A_SPOT:], text[end:][:_AROUND_A_SPOT])[-4:]}"


def rewrite(path: str, old: str, new: str) -> Replace:
    """The smallest run of whole lines that turns `old` into `new`, and that is unique in both."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head, tail = shared_ends(old_lines, new_lines)
    end = len(old_lines) - tail
    before, after = "".join(old_lines[head:end]), "".join(new_lines[head : len(new_lines) - tail])
    reach = 0
    while True:
        lead, trail = "".join(old_lines[max(0, head - reach) : head]), "".join(old_lines[end:][:reach])
        places = (find_passage(text, part, lead, trail) for text, part in ((old, before), (new, after)))
        if reach > len(old_lines) or all(len(found) == 1 for found in places):
            return Replace(path, before, after, lead, trail)
        reach = max(1, reach * 2)


@dataclass(frozen=True)
class Convert(Change):
    """Converts a file to UTF-8. It stores none of the text, which may be private."""

    op = "convert"
    code_page: str
    found: str  # the fingerprint of the bytes that it was drafted against
    # Where encoding the new text would not give the old bytes: "LINE" is a line that was UTF-8
    # already, and "LINE START END HEX" a character that has two spellings.
    oddities: list[str] = field(default_factory=list)
    shown: str = ""  # once settled: the lines that are not ASCII

    def recoded(self, data: bytes | None) -> bytes:
        """Takes the place of `apply`, which works on text."""
        if data is None or fingerprint(data) != self.found:
            raise Stale("the file has changed since its conversion was drafted")
        try:
            return decoded(data, self.code_page).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            raise Stale(f"it cannot be read as {self.code_page}; give another `encoding`") from error

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        old = context.project.read(self.path) or b""
        new = self.recoded(old)
        oddities = []
        for number, (was, now) in enumerate(zip(old.splitlines(keepends=True), new.splitlines(keepends=True))):
            encoded = now.decode().encode(self.code_page, "replace")
            if was == now != encoded:
                oddities.append(str(number))
            elif was != encoded:
                for step, start, end, first, last in SequenceMatcher(None, encoded, was).get_opcodes():
                    if step != "equal":
                        oddities.append(f"{number} {start} {end} {was[first:last].hex()}")
        shown = "\n".join(line for line in new.decode().splitlines() if not line.isascii())
        return replace(self, oddities=oddities, shown=shown)

    def describe(self) -> list[str]:
        return [f"convert from {self.code_page} to UTF-8, to read:", *self.shown.splitlines()]

    def inverse(self) -> Change:
        return ConvertBack(self.path, self.code_page, self.found, self.oddities)

    def to_row(self) -> Row:
        return {**super().to_row(), "shown": ""}


class ConvertBack(Convert):
    """Undoes a conversion, if the result has the fingerprint of the bytes that were converted."""

    op = "convert_back"

    def recoded(self, data: bytes | None) -> bytes:
        with suppress(LookupError, ValueError):
            now = (data or b"").splitlines(keepends=True)
            lines = [line.decode().encode(self.code_page, "replace") for line in now]
            for oddity in reversed(self.oddities):
                number, *patch = oddity.split(" ")
                at = int(number)
                if patch:
                    start, end, spelling = patch
                    lines[at] = lines[at][: int(start)] + bytes.fromhex(spelling) + lines[at][int(end) :]
                else:
                    lines[at] = now[at]
            if fingerprint(b"".join(lines)) == self.found:
                return b"".join(lines)
        raise Stale("the file has changed since it was converted")

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        return self

    def describe(self) -> list[str]:
        return [f"give it back the bytes that it had before it was read as {self.code_page}"]

    def inverse(self) -> Change:
        return Convert(self.path, self.code_page, self.found)


def fingerprint(data: bytes | None) -> str:
    """A hash of a file's bytes; empty if there is no such file."""
    return "" if data is None else digest(data.decode("latin-1"))
