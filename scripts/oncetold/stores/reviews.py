"""Which prompts a review has covered, and whether enough have come since to mention another. Only ids are kept."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.fastjson import Row, integer, string
from oncetold.base.project import Project
from oncetold.stores.local_log import LocalLog
from oncetold.stores.sessions import Notes
from oncetold.stores.signals import CLOSED_DAYS

WORTH_A_REVIEW = 30  # prompts


class Reviews:
    def __init__(self, project: Project) -> None:
        self._log = LocalLog(project, "reviews.jsonl")
        self._notes = Notes(project, "unreviewed.json")

    def covered(self) -> set[str]:
        return {name for row in self._log.rows() for name in string(row.get("ids")).split()}

    def add(self, ids: set[str]) -> None:
        if ids:
            self._log.append([{"at": clock.stamp(), "ids": " ".join(sorted(ids))}])
            self._log.rewrite(self._recent_rows)

    def note_unreviewed(self, count: int) -> None:
        """What a scan found. It is mentioned once, and again only when as many more have come."""
        mentioned, review = integer(self._notes.get("mentioned")), self._last_review()
        if self._notes.get("review") != review:
            mentioned = 0
        due = count if count >= mentioned + WORTH_A_REVIEW else 0
        self._notes.set(due=due, mentioned=mentioned, review=review)

    def take_notice(self) -> str:
        """A line for the start of a session; mostly empty."""
        due = integer(self._notes.get("due"))
        if not due:
            return ""
        self._notes.set(due=0, mentioned=due)
        if self._notes.get("review") != self._last_review():
            return ""
        return f"{due:,} of your prompts are new since the last review; /oncetold:review looks for what you repeat."

    def _last_review(self) -> str:
        return max([string(row.get("at")) for row in self._log.rows()], default="never")

    def _recent_rows(self) -> list[Row]:
        oldest = clock.stamp(CLOSED_DAYS)
        return [row for row in self._log.rows() if string(row.get("at")) >= oldest]
