"""Which files the agent wrote, to tell the user's edits by. It holds fingerprints, never a name or a text."""

from __future__ import annotations

import os
import time

from oncetold.checks.authorship import EDITOR, WRITTEN, CallLog
from oncetold.checks.open_calls import SECOND
from oncetold.core import dates, files
from oncetold.core.ids import digest
from oncetold.core.project import Project

FOLDER = WRITTEN
KEPT_DAYS = 30
MAX_FILE_BYTES = 256 * 1024
_PROSE_ENDINGS = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst")
# What formatters add, drop or swap.
_PROSE_LAYOUT = b" \t\r\n\f*_-+|\\:#=>`'\""
_CODE_LAYOUT = b" \t\r\n\f\\'\",;()"
_LIST_DIGITS = 2  # more is a year or an amount that ends a sentence
_PRIME = 0x9E3783  # small enough for Python's quickest division


def wording_of(path: str, text: str) -> bytes:
    """The same for two versions that differ only in formatting."""
    return _without_layout(path, text.encode("utf-8", "replace"))


def _without_layout(path: str, data: bytes) -> bytes:
    data = data.removeprefix("\ufeff".encode())
    if not path.lower().endswith(_PROSE_ENDINGS):
        return data.translate(None, _CODE_LAYOUT)
    return b"".join(map(_unnumbered, data.splitlines())).translate(None, _PROSE_LAYOUT)


def _unnumbered(line: bytes) -> bytes:
    """Formatters renumber lists."""
    number, dot, item = line.lstrip().partition(b". ")
    return item if dot and number.isdigit() and len(number) <= _LIST_DIGITS else line


def _fingerprint(wording: bytes) -> bytes:
    """Too short to give away even a file that holds one password."""
    return b"%06x" % (int.from_bytes(wording, "big") % _PRIME)


class WrittenFile:
    def __init__(self, project: Project, path: str) -> None:
        self.path = os.path.realpath(path)
        self._mark = project.state_file(FOLDER, digest(os.path.normcase(self.path)))

    def remember(self) -> None:
        if files.size_of(self.path) > MAX_FILE_BYTES:
            self.forget()
        else:
            files.write_private(self._mark, self._present())

    def forget(self) -> None:
        files.remove(self._mark)

    def is_reworded(self) -> bool:
        remembered = files.read(self._mark)
        if not remembered or not 0 < files.size_of(self.path) <= MAX_FILE_BYTES:
            return False
        is_recent = os.stat(self._mark).st_mtime > time.time() - KEPT_DAYS * dates.DAY
        if not is_recent or remembered == self._present():
            return False
        from oncetold.core.text import read_text

        in_any_encoding = wording_of(self.path, read_text(self.path) or "")
        return remembered != _fingerprint(in_any_encoding)

    def _present(self) -> bytes:
        return _fingerprint(_without_layout(self.path, files.read(self.path) or b""))


def was_running_a_command(project: Project, when: float) -> bool:
    call = CallLog(project).at(int(when * SECOND))
    return call is not None and call.means != EDITOR
