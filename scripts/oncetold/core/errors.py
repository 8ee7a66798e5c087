"""Failures that the user can act on, as opposed to bugs."""

from __future__ import annotations

import errno


class Problem(Exception):
    """Its text is one line that names the cause and the cure."""


class Outside(Problem):
    """A path leads out of the places that oncetold may touch."""


class Stale(Problem):
    """A change no longer fits the file that it was drafted against."""


def explain(error: BaseException) -> str:
    if isinstance(error, Problem):
        text = str(error)
    elif isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        cure = "check the disk's free space and the folder's permissions"
        if error.errno == errno.EROFS:
            cure = "in a sandbox, ask to run this outside it; otherwise check the disk"
        text = f"{error.strerror or error}{place}; {cure}"
    else:
        text = f"internal error ({type(error).__name__}); run `oncetold doctor`"
    return " ".join(text.split())
