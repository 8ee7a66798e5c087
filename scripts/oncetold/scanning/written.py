"""Which files the agent wrote, to tell the user's edits by. It holds fingerprints, never a name or a text."""

from __future__ import annotations

import os
import time

from oncetold.checks.authorship import EDITOR, WRITTEN, CallLog, changed_at
from oncetold.checks.open_calls import HOUR, SECOND
from oncetold.core import files
from oncetold.core.ids import digest
from oncetold.core.project import Project
from oncetold.core.text import read_text

FOLDER = WRITTEN
KEPT_DAYS = 30
MAX_FILE_BYTES = 256 * 1024
_FORM = b"2:"  # of a fingerprint; one in an earlier form says nothing
_PRIME = 0x9E3783  # too small for a fingerprint to give away even a file that holds one password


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
        if not (remembered and remembered.startswith(_FORM) and 0 < files.size_of(self.path) <= MAX_FILE_BYTES):
            return False
        written = os.stat(self._mark).st_mtime_ns
        is_recent = written > time.time_ns() - KEPT_DAYS * 24 * HOUR
        return is_recent and changed_at(self.path) >= written and remembered != self._present()

    def _present(self) -> bytes:
        from oncetold.scanning.formatting import wording_of

        wording = wording_of(self.path, read_text(self.path) or "")
        return b"%s%06x" % (_FORM, int.from_bytes(wording, "big") % _PRIME)


def was_running_a_command(project: Project, when: float) -> bool:
    call = CallLog(project).at(int(when * SECOND))
    return call is not None and call.means != EDITOR
