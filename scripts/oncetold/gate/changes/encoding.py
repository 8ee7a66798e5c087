"""Converts a file from an older code page to UTF-8."""

from __future__ import annotations

from dataclasses import dataclass, replace

from oncetold.base.codepages import decoded
from oncetold.base.errors import Stale
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.gate.changes.base import Change, Desk


@dataclass(frozen=True)
class Convert(Change):
    """It stores none of the file's text, which may be private. What the dialog shows is read afresh."""

    op = "convert"
    code_page: str
    found: str  # the fingerprint of the bytes that it was drafted against
    shown: str = ""

    def converted(self, data: bytes | None) -> str:
        if data is None or fingerprint(data) != self.found:
            raise Stale("the file has changed since its conversion was drafted")
        try:
            return decoded(data, self.code_page).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise Stale(f"it cannot be read as {self.code_page}; give another `encoding`") from error

    def settled(self, text: str | None, desk: Desk) -> Change:
        lines = self.converted(desk.project.read(self.path)).splitlines()
        return replace(self, shown="\n".join([line for line in lines if not line.isascii()]))

    def describe(self) -> list[str]:
        return [f"convert from {self.code_page} to UTF-8, to read:", *self.shown.splitlines()]

    def to_row(self) -> Row:
        return {"op": self.op, "path": self.path, "code_page": self.code_page, "found": self.found}


def fingerprint(data: bytes) -> str:
    return digest(data.decode("latin-1"))
