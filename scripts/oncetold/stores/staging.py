"""Where open proposals wait: in local state or, from a sandbox that cannot write there, in the project."""

from __future__ import annotations

import os

from oncetold.base import files, places
from oncetold.base.errors import Outside
from oncetold.base.project import LEARNINGS, Project

PRIVATE = f"{LEARNINGS}/private"
IGNORE_EVERYTHING = "*\n"
FROM_WORKTREES = "from-worktrees"  # copies of what was accepted there, which may have to be offered again
MAX_OPEN = 500
MAX_BYTES = 8 * 2**20


def staged_files(project: Project, prefix: str = "p-") -> dict[str, str]:
    """The path of each open proposal, by id."""
    return {
        name.removesuffix(".json"): os.path.join(folder, name)
        for folder in reversed(_folders(project))
        for name in files.names_in(folder)[: 2 * MAX_OPEN]
        if name.startswith(prefix) and name.endswith(".json") and not os.path.islink(os.path.join(folder, name))
    }


def save(project: Project, name: str, data: bytes) -> str:
    path = os.path.join(_folders(project)[0], name)
    try:
        with project.state_lock():
            files.write_private(path, data)
    except OSError:
        hide_private_folder(project)
        path = os.path.join(project.inside(f"{PRIVATE}/proposals"), name)
        files.write_private(path, data)
    return path


def hide_private_folder(project: Project) -> None:
    ignore = os.path.join(project.inside(PRIVATE), ".gitignore")
    if not os.path.lexists(ignore):
        files.write_private(ignore, IGNORE_EVERYTHING.encode())


def discard(project: Project, proposal_id: str) -> None:
    for folder in _folders(project):
        for suffix in (".json", ".diff"):
            if os.path.lexists(path := os.path.join(folder, proposal_id + suffix)):
                files.remove(path)
    files.remove(unfinished(proposal_id))


def unfinished(*proposal_id: str) -> str:
    """Where the journal of an interrupted change waits for its files to come back."""
    return places.local("unfinished", *proposal_id)


def require_writable_state(project: Project) -> None:
    files.write_private(project.state_file("probe.tmp"), b"probe")
    files.remove(project.state_file("probe.tmp"))


def _folders(project: Project) -> list[str]:
    folders = [project.state_file("proposals")]
    try:
        return [*folders, project.inside(f"{PRIVATE}/proposals")]
    except Outside:
        return folders
