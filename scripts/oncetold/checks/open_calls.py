"""The calls that are under way, a small file each. When one ends, it is added to the log of its project's calls.

That is all that most shell calls need at their end, so nothing slow is imported here, not even `json`.
"""

from __future__ import annotations

import os

from oncetold.core import files, places

FOLDER = "running"
SECOND = 10**9
HOUR = 3600 * SECOND
# What the end of a call needs: only its row in the log, a handler, or nothing yet, since it goes on in the background.
PLAIN, AWAITED, IN_BACKGROUND = "plain", "awaited", "background"


class OpenCall:
    """`row` goes to the folder `log`, if the call can change files. Its fields are those of authorship.Call."""

    def __init__(self, name: str) -> None:
        self._path = places.local(FOLDER, name)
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


def open_call(session_id: str, call_id: str) -> OpenCall:
    """Its state is empty if there is none."""
    return OpenCall(f"{_as_a_name(session_id)}-{_as_a_name(call_id)}")


def open_calls(session_id: str) -> list[OpenCall]:
    names = files.names_in(places.local(FOLDER))
    return [OpenCall(name) for name in names if name.startswith(f"{_as_a_name(session_id)}-")]


def prompted_mark(session_id: str) -> str:
    """A file that exists while the session may have a call that was refused in words of no fixed form."""
    return places.prompted(_as_a_name(session_id))


def _as_a_name(any_id: str) -> str:
    return any_id.encode(errors="replace").hex()[-72:] or "0"
