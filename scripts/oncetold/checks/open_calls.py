"""The calls that are under way, a small file each. When one ends, it is added to the log of its project's calls.

That is all that most shell calls need at their end, so nothing slow is imported here, not even `json`.
"""

from __future__ import annotations

import os
import time

from oncetold.core import files, places
from oncetold.core.errors import Problem

SECOND = 10**9
HOUR = 3600 * SECOND
# What the end of a call needs: only its row in the log, a handler, or nothing yet, since it goes on in the background.
PLAIN, AWAITED, IN_BACKGROUND = "plain", "awaited", "background"


class OpenCall:
    """`row` goes to the folder `log`, if the call can change files. Its fields are those of authorship.Call.

    `state` is empty if there is no such call.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        fields = os.fsdecode(files.read(self._path) or b"").split("\0")
        self.state, self.id, self.fingerprint, self.row, self.log = fields if len(fields) == 5 else [""] * 5

    def save(self) -> None:
        fields = (self.state, self.id, self.fingerprint, self.row, self.log)
        files.write_private(self._path, os.fsencode("\0".join(fields)))

    def discard(self) -> None:
        files.remove(self._path)

    def add_to_the_log(self, end: int, milliseconds: str = "") -> None:
        """`milliseconds` is how long the client says that it ran."""
        if self.log:
            files.make_private_folder(self.log)
            path = os.path.join(self.log, str(end // HOUR))
            with open(files.open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "wb", buffering=0) as log:
                log.write(os.fsencode(f"\n{self.row}\t{end}\t{milliseconds}"))


def open_calls(session_id: str) -> list[OpenCall]:
    paths = [os.path.join(places.running(), name) for name in files.names_in(places.running())]
    return [OpenCall(path) for path in paths if path.startswith(f"{places.running(session_id)}-")]


def end_if_plain(session_id: str, call_id: str, milliseconds: str) -> bool:
    """Logs a call whose end needs nothing more. False if the hook's handler has to run."""
    try:
        call = OpenCall(places.running(session_id, call_id))
        if call.state == PLAIN:
            call.add_to_the_log(time.time_ns(), milliseconds)
            call.discard()
    except (Problem, OSError):  # the handler knows what to do about it
        return False
    return call.state in ("", PLAIN)
