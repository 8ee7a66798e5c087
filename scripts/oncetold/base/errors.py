"""Failures that the user can act on, as opposed to bugs."""

from __future__ import annotations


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
        text = f"{error.strerror or error}{place}; check the disk's free space and the folder's permissions"
    else:
        text = f"internal error ({type(error).__name__}); run `oncetold doctor`"
    return " ".join(text.split())
