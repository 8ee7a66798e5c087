"""What every change can do, and the changes to a file's encoding and front matter."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import ClassVar

from oncetold.checks.allowances import grant
from oncetold.checks.wording import in_these_files
from oncetold.core.errors import Stale
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.markdown import front_matter_end
from oncetold.core.project import Project
from oncetold.core.state import PRIVATE
from oncetold.core.text import decoded
from oncetold.lessons.entries import insert
from oncetold.lessons.history import History

LOCAL = f"{PRIVATE}/(local state)"  # the path of a change that touches no file, which keeps its record private
_NUMBER = re.compile(r"[ \t]*['\"]?(\d+)")


class ApplyContext:
    """What a change may consult as it is filled in under the lock."""

    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def history(self) -> History:
        return History(self.project)

    def exists(self, label: str) -> bool:
        return os.path.lexists(self.project.path(label))


@dataclass(frozen=True)
class Change:
    """One operation on one file. A text of None is a file that does not exist."""

    op: ClassVar[str]
    path: str  # a label

    def apply(self, text: str | None) -> str | None:
        """Raises Stale if the text has moved on."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """Everything that it would write, for the dialog."""
        raise NotImplementedError

    def headline(self) -> list[str]:
        """The lines of its description that the dialog opens with."""
        return []

    def inverse(self) -> Change | None:
        """None when there is nothing to take back."""
        return None

    def expanded(self, context: ApplyContext) -> list[Change]:
        """The changes that it stands for, where those depend on which files there are now."""
        return [self]

    def claim(self, context: ApplyContext) -> tuple[str, str] | None:
        """A provisional name and the free one that replaces it in all of the proposal's changes."""
        return None

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        """The same change with its counts filled in."""
        return self

    def subheading(self) -> str:
        """The part of the file that it concerns."""
        return ""

    def to_row(self) -> Row:
        return {"op": self.op, **asdict(self)}


@dataclass(frozen=True)
class LocalChange(Change):
    """Changes this machine's state and no file of the user's. Its path is LOCAL."""

    def carry_out(self, project: Project) -> None:
        """Runs once the files are written, and again if that process dies."""
        raise NotImplementedError


@dataclass(frozen=True)
class Allow(LocalChange):
    """Lifts a lesson's checks for one session."""

    op = "allow"
    session: str
    lesson: str  # its identity
    name: str
    paths: list[str]
    withdraws: bool = False

    def describe(self) -> list[str]:
        where = f" for {in_these_files(self.paths)}" if self.paths else ""
        if self.withdraws:
            return [f"The checks of {self.name} hold again{where}."]
        return [f"The checks of {self.name} are off{where} until this session ends. No shared file is changed."]

    def carry_out(self, project: Project) -> None:
        grant(project, self.session, self.lesson, self.name, self.paths, self.withdraws)

    def inverse(self) -> Change:
        return replace(self, withdraws=not self.withdraws)


def signed(sign: str, text: str) -> list[str]:
    return [f"{sign} {line}".rstrip() for line in text.splitlines()]


@dataclass(frozen=True)
class Convert(Change):
    """It stores none of the file's text, which may be private. What the dialog shows is read afresh."""

    op = "convert"
    code_page: str
    found: str  # the fingerprint of the bytes that it was drafted against
    oddities: list[str] = field(default_factory=list)  # from _oddities, for an undo
    shown: str = ""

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
        shown = "\n".join(line for line in new.decode().splitlines() if not line.isascii())
        return replace(self, oddities=_oddities(old, new, self.code_page), shown=shown)

    def describe(self) -> list[str]:
        return [f"convert from {self.code_page} to UTF-8, to read:", *self.shown.splitlines()]

    def inverse(self) -> Change:
        return ConvertBack(self.path, self.code_page, self.found, self.oddities)

    def to_row(self) -> Row:
        return {**super().to_row(), "shown": ""}


@dataclass(frozen=True)
class ConvertBack(Convert):
    """Only if the result has the fingerprint of the bytes that were converted."""

    op = "convert_back"

    def recoded(self, data: bytes | None) -> bytes:
        with suppress(LookupError, ValueError):
            now = (data or b"").splitlines(keepends=True)
            lines = [line.decode().encode(self.code_page, "replace") for line in now]
            for oddity in reversed(self.oddities):
                number, *patch = oddity.split(" ")
                at = int(number)
                if patch:
                    lines[at] = lines[at][: int(patch[0])] + bytes.fromhex(patch[2]) + lines[at][int(patch[1]) :]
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


def _oddities(old: bytes, new: bytes, code_page: str) -> list[str]:
    """Where encoding the new text would not give the old bytes.

    "LINE" is a line that was UTF-8 already, and "LINE START END HEX" a character that has two spellings.
    """
    found = []
    for number, (was, now) in enumerate(zip(old.splitlines(keepends=True), new.splitlines(keepends=True))):
        encoded = now.decode().encode(code_page, "replace")
        if was == now != encoded:
            found.append(str(number))
        elif was != encoded:
            steps = SequenceMatcher(None, encoded, was).get_opcodes()
            found += [f"{number} {i} {j} {was[k:m].hex()}" for step, i, j, k, m in steps if step != "equal"]
    return found


def fingerprint(data: bytes) -> str:
    return digest(data.decode("latin-1"))


@dataclass(frozen=True)
class AddToNumber(Change):
    op = "add_to_number"
    name: str
    step: int

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        """A count stops at zero, and an undo must not give back more than was taken."""
        return replace(self, step=max(self.step, -_number(text, self.name)))

    def apply(self, text: str | None) -> str:
        text, start, end = _property(text, self.name)
        number = _NUMBER.match(text, start, end)
        if number:
            return text[: number.start(1)] + str(max(0, int(number[1]) + self.step)) + text[number.end(1) :]
        if text[start:end].strip() not in ("", "null", "~"):
            raise Stale(f"{self.name} is not a number")
        return f"{text[:start]} {max(0, self.step)}{text[end:]}"

    def describe(self) -> list[str]:
        return [f"{self.name}: {self.step:+d}"]

    def inverse(self) -> Change:
        return replace(self, step=-self.step)


@dataclass(frozen=True)
class AddToList(Change):
    """Adds the item unless the list has it, and then raises `counter` too. With `remove`, does the opposite."""

    op = "add_to_list"
    name: str
    item: str
    counter: str = ""
    remove: bool = False
    needless: bool = False  # filled in under the lock: the list had it already

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        text, start, end = _property(text, self.name)
        name = re.escape(self.item.strip("[]"))
        listed = re.search(rf"(?<![\w-]){name}(?![\w-])", text[start:end])
        counter = self.counter
        if self.remove and counter and not _number(text, counter):
            counter = ""  # it can go no lower
        return replace(self, counter=counter, needless=bool(listed) != self.remove)

    def apply(self, text: str | None) -> str | None:
        if self.needless:
            return text
        text = self._with_list_changed(text)
        return self._count().apply(text) if self.counter else text

    def _count(self) -> AddToNumber:
        return AddToNumber(self.path, self.counter, -1 if self.remove else 1)

    def _with_list_changed(self, text: str | None) -> str:
        text, start, end = _property(text, self.name)
        quoted, value = json.dumps(self.item, ensure_ascii=False), text[start:end]
        if self.remove:
            item = re.escape(quoted)
            return (
                text[:start] + re.sub(rf"\r?\n[ \t]*- {item}|, {item}|{item}(?:, )?", "", value, count=1) + text[end:]
            )
        if block := re.search(r"\n([ \t]*)- ", value):
            return insert(text, end, f"\n{block[1]}- {quoted}")
        if flow := re.fullmatch(r"(\s*\[(?!\[[^\]]*\]\]\s*\Z).*?)(,?\s*\]\s*(?:#[^\]]*)?)", value, re.DOTALL):
            comma = "" if flow[1].strip() == "[" else ", "
            return f"{text[:start]}{flow[1]}{comma}{quoted}{flow[2]}{text[end:]}"
        plain, mark, comment = value.partition(" #")
        items = [item.strip(" '\"") for item in plain.split(",") if item.strip() not in ("", "null", "~")]
        lines = "".join(f"\n  - {json.dumps(item, ensure_ascii=False)}" for item in [*items, self.item])
        return insert(text[:start] + text[end:], start, mark + comment + lines)

    def describe(self) -> list[str]:
        if self.needless:
            return []
        return [f"{self.name}: {'-' if self.remove else '+'} {self.item}", *(self.counter and self._count().describe())]

    def inverse(self) -> Change | None:
        return None if self.needless else replace(self, remove=not self.remove)


def property_span(text: str, name: str) -> tuple[int, int] | None:
    """Where a top-level property's value lies, with the lines that continue it."""
    pattern = rf"^['\"]?{re.escape(name)}['\"]?[ \t]*:([^\r\n]*(?:(?:\r?\n)+(?:[ \t]+\S|- |\])[^\r\n]*)*)"
    match = re.search(pattern, text[: front_matter_end(text)], re.MULTILINE)
    return match.span(1) if match else None


def _number(text: str | None, name: str) -> int:
    found = _NUMBER.match(*_property(text, name))
    return int(found[1]) if found else 0


def _property(text: str | None, name: str) -> tuple[str, int, int]:
    """The text, with the property added if it was missing, and where its value lies."""
    if not text or not front_matter_end(text):
        raise Stale("the file has no front matter")
    if span := property_span(text, name):
        return text, *span
    return _property(with_property_added(text, f"{name}:"), name)


def with_property_added(text: str, line: str) -> str:
    closing = text.rfind("\n", 0, front_matter_end(text) - 1) + 1
    return insert(text, closing, f"{line}\n")
