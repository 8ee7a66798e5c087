"""The calls that are under way, a small file each. When one ends, it is added to the log of its project's calls.

That is all that most shell calls need at their end, so nothing slow is imported here.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

from oncetold.core import files, places
from oncetold.core.ids import digest

FOLDER = "running"
SECOND = 10**9
HOUR = 3600 * SECOND


class OpenCall:
    """`log` is the folder that `fields` go to, if the call can change files. `is_awaited`: a handler has more to do."""

    def __init__(self, session_id: str, call_id: str) -> None:
        self._path = places.local(FOLDER, digest(session_id[:200], call_id))
        self.log = ""
        self.fields: list[object] = []
        self.is_awaited = False
        with suppress(ValueError, TypeError):
            self.log, self.fields, self.is_awaited = json.loads(files.read(self._path) or b"")

    def open(self, log: str, fields: list[object], is_awaited: bool) -> None:
        files.write_private(self._path, json.dumps([log, fields, is_awaited]).encode())

    def close(self, end: int, seconds: object) -> list[object]:
        """Returns its row in the log, if it gets one. `seconds` is how long the client says that it ran."""
        files.remove(self._path)
        if not self.log:
            return []
        row = [*self.fields, end, seconds]
        files.make_private_folder(self.log)
        path = os.path.join(self.log, str(end // HOUR))
        with open(files.open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "wb", buffering=0) as log:
            log.write(f"\n{json.dumps(row)}".encode())
        return row
