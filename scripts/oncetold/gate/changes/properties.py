"""Changes to one property of YAML front matter. They splice, since a load and dump would reorder the keys."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace

from oncetold.base.errors import Stale
from oncetold.gate.changes.base import Change, Desk
from oncetold.parsers.markdown import front_matter_end
from oncetold.parsers.splice import insert

_NUMBER = re.compile(r"[ \t]*['\"]?(\d+)")


@dataclass(frozen=True)
class AddToNumber(Change):
    op = "add_to_number"
    name: str
    step: int

    def settled(self, text: str | None, desk: Desk) -> Change:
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

    def settled(self, text: str | None, desk: Desk) -> Change:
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
