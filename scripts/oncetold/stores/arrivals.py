"""Which lessons and guards this user has approved or been told of. Any other came by git or by a hand edit."""

from __future__ import annotations

from oncetold.base import files
from oncetold.base.project import Project

_KEPT = 50_000


def acknowledge(project: Project, marks: list[str]) -> list[str]:
    """Returns those that were new."""
    path = project.state_file("known.txt")
    with project.state_lock():
        known = (files.read(path) or b"").decode("ascii", "ignore").split()
        new = sorted(set(marks).difference(known))
        if new:
            files.write_private(path, "\n".join([*known, *new][-max(_KEPT, len(marks)) :]).encode())
    return new
