"""The runs of a process that this machine has seen: when each read its corrections, and what it claimed."""

from __future__ import annotations

from oncetold.base import clock, files
from oncetold.base.fastjson import Row, integer, string
from oncetold.base.ids import digest, random_id
from oncetold.base.textfile import one_line
from oncetold.stores.local_log import LocalLog
from oncetold.stores.loops import Loop, gist
from oncetold.stores.sessions import current_session_id, session_notes

_MAX_BYTES, _ROWS_KEPT = 256 * 1024, 400
_TOO_SHORT_TO_PLACE = 20


class LocalRun:
    def __init__(self, row: Row) -> None:
        self.id = string(row.get("id"))
        self.at = string(row.get("at"))
        self.session = string(row.get("session"))
        self.turn = integer(row.get("turn"))  # how many prompts the user had typed in that session
        self.was_read = bool(row.get("read"))
        self.claim = one_line(string(row.get("claim")), 300)
        self.due = string(row.get("due"))

    def made(self, assertion: str) -> bool:
        """The claim may be quoted with words around it, as it stood in a post."""
        claim, quoted = gist(self.claim), gist(assertion)
        return claim == quoted or (len(claim) >= _TOO_SHORT_TO_PLACE and claim in quoted)


class LocalRuns:
    """A line for each reading and each claim. Lines with one id are one run."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._log = LocalLog(loop.project, f"loop-{digest(loop.name)}.jsonl")

    def all(self) -> list[LocalRun]:
        """Oldest first."""
        merged: dict[str, Row] = {}
        for row in sorted(self._log.rows(), key=lambda row: string(row.get("at"))):
            merged.setdefault(string(row.get("id")), {}).update(row)
        return [LocalRun(row) for row in merged.values()]

    def note_reading(self) -> None:
        self._append(random_id("r"), {"read": True})

    def note_claim(self, claim: str, due: str) -> None:
        """It belongs to the run that has just read its corrections, unless that one has made another claim."""
        run_id = random_id("r")
        for last in self.all()[-1:]:
            if last.at > clock.stamp(self.loop.days / 2) and gist(last.claim) in ("", gist(claim)):
                run_id = last.id
        self._append(run_id, {"claim": claim, "due": due})

    def judged_by(self, assertion: str) -> LocalRun | None:
        """The run that a verdict given now is about: the last that made this claim or, with none, was delivered."""
        runs = self.all()
        is_particular = gist(assertion) not in ("", gist(self.loop.fact("claim")))
        if is_particular:
            runs = [run for run in runs if run.made(assertion)]
        if not (is_particular and self.loop.fact("surface") == "slack"):  # a thread may be read after any gap
            runs = [run for run in runs if max(run.at, run.due) > clock.stamp(max(7, 2 * self.loop.days))]
        while runs and self._delivered_nothing(runs):
            runs.pop()
        return runs[-1] if runs else None

    def _delivered_nothing(self, runs: list[LocalRun]) -> bool:
        """Whether the last of them was only a look at the instructions."""
        last = runs[-1]
        if last.claim:
            return False
        if self.loop.fact("surface") == "slack" and last.session == current_session_id():
            return True  # it reads the reactions to the post before its own
        return any(run.claim and run.at > clock.stamp(self.loop.days / 2) for run in runs)

    def _append(self, run_id: str, facts: Row) -> None:
        project, session = self.loop.project, current_session_id()
        turn = integer(session_notes(project, session).get("turn"))
        row = {"id": run_id, "at": clock.stamp(), "session": session, "turn": turn, **facts}
        self._log.append([row])
        if files.size_of(self._log.path) > _MAX_BYTES:
            self._log.rewrite(lambda: self._log.rows()[-_ROWS_KEPT:])
