"""Changes to a property of a file's YAML front matter, which leave every other byte as it is."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace

from oncetold.core.errors import Stale
from oncetold.core.markdown import front_matter_end
from oncetold.core.text import newline_of
from oncetold.lessons.entries import insert
from oncetold.proposals.changes import ApplyContext, Change

_NUMBER = re.compile(r"[ \t]*['\"]?(\d+)")
_YAML_NULLS = ("", "null", "~")


@dataclass(frozen=True)
class AddToNumber(Change):
    """Adds `step` to a number."""

    op = "add_to_number"
    name: str
    step: int

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        """A count stops at zero, and an undo must not give back more than was taken."""
        return replace(self, step=max(self.step, -_number(text, self.name)))

    def apply(self, text: str | None) -> str:
        text, start, end = _property(text, self.name)
        if number := _NUMBER.match(text, start, end):
            total = max(0, int(number[1]) + self.step)
            return f"{text[: number.start(1)]}{total}{text[number.end(1) :]}"
        if text[start:end].strip() not in _YAML_NULLS:
            raise Stale(f"{self.name} is not a number")
        return f"{text[:start]} {max(0, self.step)}{text[end:]}"

    def describe(self) -> list[str]:
        return [f"{self.name}: {self.step:+d}"]

    def inverse(self) -> Change:
        return replace(self, step=-self.step)


@dataclass(frozen=True)
class AddToList(Change):
    """Adds an item to a list, and raises `counter`. `remove` is the reverse."""

    op = "add_to_list"
    name: str
    item: str
    counter: str = ""
    remove: bool = False
    needless: bool = False  # once settled: the list was like that already

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        text, start, end = _property(text, self.name)
        name = re.escape(self.item.strip("[]"))
        is_listed = bool(re.search(rf"(?<![\w-]){name}(?![\w-])", text[start:end]))
        counter = self.counter
        if self.remove and counter and not _number(text, counter):
            counter = ""  # it can go no lower
        return replace(self, counter=counter, needless=is_listed != self.remove)

    def apply(self, text: str | None) -> str | None:
        if self.needless:
            return text
        text, start, end = _property(text, self.name)
        text = text[:start] + self._new_value(text[start:end], newline_of(text)) + text[end:]
        return self._count.apply(text) if self.counter else text

    @property
    def _count(self) -> AddToNumber:
        return AddToNumber(self.path, self.counter, -1 if self.remove else 1)

    def _new_value(self, value: str, newline: str) -> str:
        """A list keeps its form, in lines or in brackets. A plain value becomes a list."""
        quoted = json.dumps(self.item, ensure_ascii=False)
        if self.remove:
            item = re.escape(quoted)
            return re.sub(rf"\r?\n[ \t]*- {item}|, {item}|{item}(?:, )?", "", value, count=1)
        if block := re.search(r"\n([ \t]*)- ", value):
            return f"{value}{newline}{block[1]}- {quoted}"
        if flow := re.fullmatch(r"(?s)(\s*\[(?!\[[^\]]*\]\]\s*\Z).*?)(,?\s*\]\s*(?:#[^\]]*)?)", value):
            comma = "" if flow[1].strip() == "[" else ", "
            return flow[1] + comma + quoted + flow[2]
        plain, mark, comment = value.partition(" #")
        items = [item.strip(" '\"") for item in plain.split(",") if item.strip() not in _YAML_NULLS]
        lines = [f"{newline}  - {json.dumps(item, ensure_ascii=False)}" for item in [*items, self.item]]
        return mark + comment + "".join(lines)

    def describe(self) -> list[str]:
        if self.needless:
            return []
        sign = "-" if self.remove else "+"
        lines = [f"{self.name}: {sign} {self.item}"]
        if self.counter:
            lines += self._count.describe()
        return lines

    def inverse(self) -> Change | None:
        return None if self.needless else replace(self, remove=not self.remove)


def property_span(text: str, name: str) -> tuple[int, int] | None:
    """Where a top-level property's value lies, with the lines that continue it."""
    value = r"[^\r\n]*(?:(?:\r?\n)+(?:[ \t]+\S|- |\])[^\r\n]*)*"
    match = re.search(rf"(?m)^['\"]?{re.escape(name)}['\"]?[ \t]*:({value})", text[: front_matter_end(text)])
    return match.span(1) if match else None


def with_property_added(text: str, line: str) -> str:
    closing = text.rfind("\n", 0, front_matter_end(text) - 1) + 1
    return insert(text, closing, f"{line}\n")


def _property(text: str | None, name: str) -> tuple[str, int, int]:
    """The text, with the property added if it was missing, and where its value lies."""
    if not text or not front_matter_end(text):
        raise Stale("the file has no front matter")
    if span := property_span(text, name):
        return text, *span
    return _property(with_property_added(text, f"{name}:"), name)


def _number(text: str | None, name: str) -> int:
    found = _NUMBER.match(*_property(text, name))
    return int(found[1]) if found else 0
