"""Reads a draft's fields. Each comes out checked and masked, or raises one line that names it."""

from __future__ import annotations

import difflib
import os
from collections.abc import Sequence
from functools import cached_property

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.project import Project
from oncetold.base.textfile import one_line, readable
from oncetold.masking import mask, mask_credentials
from oncetold.masking.names import mask_names
from oncetold.masking.personal import details_in, holds
from oncetold.parsers.dates import day_from
from oncetold.policy.settings import denied_names
from oncetold.policy.targets import checked_target
from oncetold.stores import committed
from oncetold.stores.lessons import Lesson, Library

MAX_ITEMS = 50


class Draft:
    def __init__(self, project: Project, fields: Row) -> None:
        self.project = project
        self.fields = {name: value for name, value in fields.items() if value is not None}
        self.cleaned: Row = {}  # what was read, fit to be stored
        self._asked = {"kind", "quote", "keep"}
        self._kept: dict[str, None] = {}  # what stayed only because of `keep`, in order
        self._committed: dict[str, bool] = {}

    @cached_property
    def names(self) -> list[str]:
        return denied_names(self.project)

    @cached_property
    def library(self) -> Library:
        return Library(self.project)

    def has(self, name: str) -> bool:
        self._asked.add(name)
        return self.fields.get(name) not in (None, "", [])

    def unmasked(self, name: str, limit: int = 500, required: bool = True) -> str:
        """For text that is checked in another way. The caller says what to `keep` of it."""
        value = self.fields[name] if self.has(name) else ""
        if not isinstance(value, str):
            raise Problem(f"{name}: must be text, not {type(value).__name__}")
        if required and not value.strip():
            raise Problem(f"{name}: missing; this kind of draft needs it")
        if len(value) > limit:
            raise Problem(f"{name}: too long at {len(value):,} characters; keep it within {limit:,}")
        return value

    def keep(self, name: str, value: str) -> str:
        if value:
            self.cleaned[name] = value
        return value

    def masked(self, text: str, known: str = "") -> str:
        """Hosts and addresses stay if committed files, the draft's `keep` list or the text `known` hold them."""
        details = [detail for detail in details_in(text) if not holds(known, detail)]
        self._look_up([detail for detail in details if detail not in self._committed])
        public = [detail for detail in details if self._committed[detail]]
        wanted = [detail for detail in details if detail not in public and holds(self._to_keep, detail)]
        result = mask(text, self.names, "\n".join([known, *public, *wanted]))
        self._kept.update(dict.fromkeys(detail for detail in wanted if detail in result))
        return result

    def _look_up(self, details: list[str]) -> None:
        if details:
            lines = committed.lines_holding(self.project, details)
            self._committed.update({detail: holds(lines, detail) for detail in details})

    @cached_property
    def _to_keep(self) -> str:
        items = self.items("keep")
        for item in items:
            if not isinstance(item, str) or not 0 < len(item) <= 300:
                raise Problem("keep: each item must be a host or an address, as it stands in the text")
            if mask_names(mask_credentials(item), self.names) != item:
                raise Problem("keep: a credential or a name on the deny-list is never stored; take it out of `keep`")
        if items:
            self.cleaned["keep"] = items
        return "\n".join(map(str, items))

    def masking_notes(self) -> list[str]:
        """For the dialog, so that nothing is unmasked on the agent's word alone."""
        if not (self._to_keep and self._kept):
            return []
        return [f"Left unmasked on request, for anyone who reads the file to see: {', '.join(self._kept)}"]

    def text(self, name: str, limit: int = 8000, required: bool = True) -> str:
        text = self.masked(readable(self.unmasked(name, limit, required))).strip()
        if required and not text:
            raise Problem(f"{name}: has no visible text")
        return self.keep(name, text)

    def line(self, name: str, limit: int = 600, required: bool = True) -> str:
        return self.keep(name, one_line(self.text(name, limit, required)))

    def choice(self, name: str, options: Sequence[str], default: str | None = None) -> str:
        value = self.unmasked(name, required=False).strip().lower()
        if value not in options and (value or default is None):
            raise Problem(f"{name}: {'must be' if value else 'missing; give'} one of {', '.join(options)}")
        return self.keep(name, value) or default or ""

    def items(self, name: str, required: bool = False) -> list[object]:
        value = self.fields[name] if self.has(name) else []
        if not isinstance(value, (list, str)) or (required and not value):
            raise Problem(f"{name}: must be a list{' with at least one item' if required else ''}")
        if isinstance(value, list) and len(value) > MAX_ITEMS:
            raise Problem(f"{name}: has {len(value)} items; keep it within {MAX_ITEMS}")
        return value if isinstance(value, list) else [value]

    def texts(self, name: str, required: bool = False, exact: bool = False) -> list[str]:
        """With `exact`, an item that masking would change is refused, since it would no longer do its job."""
        found = []
        for item in self.items(name, required):
            if not isinstance(item, str) or not readable(item).strip() or len(item) > 1000:
                raise Problem(f"{name}: each item must be text of 1 to 1,000 characters")
            found.append(self.masked(readable(item).strip()))
            if exact and found[-1] != readable(item).strip():
                raise Problem(f"{name}: {one_line(found[-1], 80)!r} holds a private value, which may not be stored")
        if found:
            self.cleaned[name] = found
        return list(dict.fromkeys(found))

    def lines(self, name: str, required: bool = False, exact: bool = False) -> list[str]:
        return [one_line(text) for text in self.texts(name, required, exact)]

    def number(self, name: str, default: int) -> int:
        value = self.fields[name] if self.has(name) else default
        value = int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 10 else value
        if type(value) is not int or value < 1:
            raise Problem(f"{name}: must be a whole number from 1 up")
        self.cleaned[name] = value
        return value

    def date(self, name: str) -> str:
        return self.keep(name, day_from(name, self.unmasked(name, required=False)))

    def lesson(self, name: str = "lesson") -> Lesson:
        return self.lesson_called(name, self.keep(name, self.unmasked(name)))

    def lesson_called(self, name: str, wanted: str) -> Lesson:
        try:
            return self.library.find(wanted)
        except Problem as error:
            raise Problem(f"{name}: {error}") from error

    def target(self, name: str) -> str:
        """The label of a file that may be written, named from the checkout's root or in full."""
        written = self.unmasked(name, 1000).strip()
        try:
            real = checked_target(self.project, written)
        except Problem as error:
            raise Problem(f"{name}: {error}") from error
        if os.path.isdir(real):
            raise Problem(f"{name}: {written} is a folder; name a file")
        return self.keep(name, self.project.label(real))

    def refuse_unread_fields(self) -> None:
        """A misspelt `expires` that was dropped in silence would make a lesson last for ever."""
        for name in self.fields.keys() - self._asked:
            close = difflib.get_close_matches(name, self._asked, n=1)
            cure = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(sorted(self._asked))}"
            raise Problem(f"{one_line(name, 40)}: no such field; {cure}")
