"""What the user has said no to, so that they are not asked again. Only fingerprints are kept."""

from __future__ import annotations

from oncetold.base.ids import digest
from oncetold.base.project import Project
from oncetold.stores.sessions import Notes


class Declined:
    def __init__(self, project: Project) -> None:
        self._notes = Notes(project, "declined.json")

    def remember(self, answer: str, subject: str, quote: str) -> None:
        self._notes.take("seen", digest(answer, subject))
        self.see_again(answer, subject, quote)

    def see_again(self, answer: str, subject: str, quote: str) -> None:
        self._notes.add("seen", digest(answer, subject) + digest(quote))

    def sightings(self, answer: str, subject: str) -> int:
        """In how many different words it has come up since that answer, counting the time it was given."""
        return len({item for item in self._notes.items("seen") if item.startswith(digest(answer, subject))})

    def was_said(self, answer: str, subject: str, quote: str) -> bool:
        return digest(answer, subject) + digest(quote) in self._notes.items("seen")
