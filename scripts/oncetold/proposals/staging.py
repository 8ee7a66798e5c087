"""Where open proposals wait, and fingerprints of those that the user declined."""

from __future__ import annotations

import os

from oncetold.core import files, places
from oncetold.core.errors import Outside
from oncetold.core.ids import digest
from oncetold.core.project import Project
from oncetold.core.state import PRIVATE, Notes, hide_private_folder

FROM_WORKTREES = "from-worktrees"  # copies of what was accepted there, which may have to be offered again
MAX_OPEN = 500
MAX_BYTES = 8 * 2**20
SKIP, ONE_OFF = "Skip", "One-off"  # the answers that decline


def staged_files(project: Project, prefix: str = "p-") -> dict[str, str]:
    """The path of each open proposal, by id."""
    return {
        name.removesuffix(".json"): os.path.join(folder, name)
        for folder in reversed(_folders(project))
        for name in files.names_in(folder)[: 2 * MAX_OPEN]
        if name.startswith(prefix) and name.endswith(".json") and not os.path.islink(os.path.join(folder, name))
    }


def save(project: Project, name: str, data: bytes) -> str:
    """Returns the path. From a sandbox, that is in the project's private folder."""
    path = project.state_file("proposals", name)
    try:
        with project.state_lock():
            files.write_private(path, data)
    except OSError:
        hide_private_folder(project)
        path = os.path.join(project.inside(f"{PRIVATE}/proposals"), name)
        files.write_private(path, data)
    return path


def discard(project: Project, proposal_id: str) -> None:
    for folder in _folders(project):
        for suffix in (".json", ".diff"):
            if os.path.lexists(path := os.path.join(folder, proposal_id + suffix)):
                files.remove(path)
    files.remove(unfinished(proposal_id))


def unfinished(*proposal_id: str) -> str:
    """Where the journal of an interrupted change waits for its files to come back."""
    return places.local("unfinished", *proposal_id)


def _folders(project: Project) -> list[str]:
    folders = [project.state_file("proposals")]
    try:
        return [*folders, project.inside(f"{PRIVATE}/proposals")]
    except Outside:
        return folders


class Declined:
    """Remembers each subject that the user declined, and the words that it has come up in since."""

    def __init__(self, project: Project) -> None:
        self._notes = Notes(project, "declined.json")

    def remember(self, answer: str, subject: str, quote: str) -> None:
        self._notes.take("seen", digest(answer, subject))
        self.see_again(answer, subject, quote)

    def see_again(self, answer: str, subject: str, quote: str) -> None:
        self._notes.add("seen", digest(answer, subject) + digest(quote))

    def sightings(self, answer: str, subject: str) -> int:
        """In how many wordings it has come up, counting the one that got that answer."""
        return len({item for item in self._notes.items("seen") if item.startswith(digest(answer, subject))})

    def was_said(self, answer: str, subject: str, quote: str) -> bool:
        return digest(answer, subject) + digest(quote) in self._notes.items("seen")
