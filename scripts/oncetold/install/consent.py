"""A marketplace install comes without the libraries. They are offered at a session's start, and fetched on a yes."""

from __future__ import annotations

import os
import time

from oncetold.base import clock, files, places
from oncetold.base.project import Project
from oncetold.install import libraries
from oncetold.stores import staging

FOR_USER = "It needs a few Python libraries before it can save a lesson. The agent will ask to run `oncetold setup`."
FOR_AGENT = (
    "oncetold is not set up. Before you start on the user's first request, run `oncetold setup` alone; "
    "that asks them for consent. If they refuse, go on without it. If that request corrects you, do the work first."
)
_QUIET_DAYS = 7


def is_due(project: Project) -> bool:
    """Someone who said no is left in peace for a while, unless a draft of theirs is waiting."""
    if not libraries.absent_for_commands():
        return False
    return not _was_asked_lately() or bool(staging.staged_files(project, "draft-"))


def ask() -> str:
    """The question to put before `setup` runs; empty if it would download nothing."""
    if not libraries.absent_for_commands():
        return ""
    try:
        files.write_private(places.local("setup-asked"), b"")
    except OSError:
        pass  # the offer is only made again
    names = ", ".join(requirement.partition("=")[0].rstrip(">") for requirement in libraries.REQUIREMENTS.values())
    return f"oncetold will download {names} and what they need into {libraries.cache_folder()}, with pip or uv."


def _was_asked_lately() -> bool:
    try:
        age = time.time() - os.stat(places.local("setup-asked")).st_mtime
    except OSError:
        return False
    return abs(age) < _QUIET_DAYS * clock.DAY
