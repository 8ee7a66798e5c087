"""The proposals that wait for a decision, and changes lost with a removed worktree."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import NamedTuple

from oncetold.clients.protocol import current_session_id
from oncetold.core import dates, files, git, jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project
from oncetold.lessons import history
from oncetold.masking.levels import mask_credentials
from oncetold.proposals import bookkeeping, staging
from oncetold.proposals.changes import LOCAL, Change, Replace
from oncetold.proposals.proposal import OPEN, REDO, Evidence, Proposal, change_from
from oncetold.scanning.signals import SignalLog

_WATCHED_DAYS = 90


class Queue:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.damaged: list[str] = []  # a line on each file that `all` could not read

    def all(self) -> list[Proposal]:
        with suppress(Problem, OSError):  # from a sandbox; the next session start does it
            offer_again(self.project)
        found, self.damaged = [], []
        for proposal_id, path in staging.staged_files(self.project).items():
            try:
                found.append(self._load(proposal_id, path))
            except (Problem, OSError) as error:
                self.damaged.append(f"{path}: {explain(error)}")
        return sorted(filter(None, found), key=lambda proposal: proposal.created)

    def get(self, proposal_id: str) -> Proposal | None:
        path = staging.staged_files(self.project).get(proposal_id)
        return self._load(proposal_id, path) if path else None

    def stage(self, proposal: Proposal, replacing: str = "") -> None:
        """Tries the changes first, so that nobody is asked about what cannot be done."""
        proposal.root, proposal.session = self.project.root, current_session_id()
        proposal.changes = bookkeeping.placed(self.project, proposal.changes)
        bookkeeping.planned(self.project, proposal.changes)
        waiting, replaced = self.all(), []
        for other in waiting:
            if other.id == replacing or _replaces(proposal, other):
                replaced.append(other.id)
            elif _compete_for_a_signal(proposal, other):
                raise Problem(f"quote: these words already back {other.id}; have that decided, or quote other words")
        if len(waiting) - len(replaced) >= staging.MAX_OPEN:
            raise Problem(f"{staging.MAX_OPEN} proposals are waiting, which is the limit; run `oncetold review`")
        self.save(proposal)
        for proposal_id in replaced:
            with suppress(OSError):  # from a sandbox; the old one can still be skipped
                staging.discard(self.project, proposal_id)

    def save(self, proposal: Proposal) -> None:
        data = proposal.encode()
        if len(data) > staging.MAX_BYTES:
            raise Problem("the change is over the limit of 8 MB; make it in parts")
        staging.save(self.project, f"{proposal.id}.json", data)

    def _load(self, proposal_id: str, path: str) -> Proposal | None:
        data = files.read(path, staging.MAX_BYTES)
        if data is None:
            return None
        proposal = Proposal.decode(data)
        proposal.id = proposal_id
        if not files.is_within(path, self.project.state):
            self._check_again(proposal)
        return proposal

    def _check_again(self, proposal: Proposal) -> None:
        """Anyone could have put a proposal in the project, so its claims are not believed."""
        evidence = proposal.evidence
        texts = [evidence.quote, *proposal.unquoted.values()]
        for change in proposal.changes:
            if isinstance(change, Replace):  # tracked changes could part a secret from its label
                texts += [change.before, change.after]
            else:
                texts += change.describe()
        if mask_credentials("\n".join(texts)) != "\n".join(texts):
            raise Problem("it holds a credential; delete it and draft it again")
        said = [signal.quote for signal in SignalLog(self.project).all() if signal.id in evidence.signals]
        evidence.captured &= any(evidence.quote in quote for quote in said)


def _replaces(new: Proposal, old: Proposal) -> bool:
    """Whether `new` redrafts `old`. Another session's open question is left for its user."""
    same_words = old.evidence.quote == new.evidence.quote != ""
    same_lessons = old.kind == new.kind and old.lessons == new.lessons != []
    if old.state == REDO and (same_words or same_lessons):
        return True
    if old.subject != new.subject or (same_words and _are_separate_edits(new, old)):
        return False
    return old.state != OPEN or old.draft == new.draft or old.session == new.session != ""


def _compete_for_a_signal(new: Proposal, old: Proposal) -> bool:
    """One signal backs lessons or edits, not both, and only one edit of any passage."""
    if set(new.evidence.signals).isdisjoint(old.evidence.signals) or new.evidence.quote != old.evidence.quote:
        return False
    return "edit" in (new.kind, old.kind) and not _are_separate_edits(new, old)


def _are_separate_edits(new: Proposal, old: Proposal) -> bool:
    if not new.kind == old.kind == "edit":
        return False
    one, other = (str(edit.draft.get("before", "")) for edit in (new, old))
    return new.changes[0].path != old.changes[0].path or (one not in other and other not in one)


class _Copy(NamedTuple):
    """A change that was accepted in a linked worktree, which may be removed before a merge."""

    root: str
    marker: str  # the version of its .git, which differs for a new worktree in the same place
    row: Row  # of the history
    order: int


def keep_copy(project: Project, row: Row) -> None:
    if project.main == project.root:
        return
    labels = [change["path"] for change in row["changes"] if change["path"] != LOCAL]
    if row.get("undoes"):
        files.remove(_copy_path(project, row["undoes"]))
    elif any(f"{LEARNINGS}/" in label for label in labels) and history.is_committed(labels[0]):
        copy = _Copy(project.root, _marker(project.root), row, len(_copies(project)))
        files.write_private(_copy_path(project, row["id"]), json.dumps(copy._asdict()).encode())


def offer_again(project: Project) -> int:
    """Stages what a removed worktree held and no branch does. Returns the number of proposals."""
    orphans = [copy.row for copy in _copies(project) if _marker(copy.root) != copy.marker]
    if not orphans:
        return 0
    if os.path.isdir(os.path.join(project.main, ".git")):  # a bare repository has no main checkout
        project = Project(project.main)
    with project.state_lock():
        arrived = {row["id"] for row in history.History(project).rows}
        on_branches = git.changes_on_other_branches(project, history.PROJECT_PATHSPEC)
        lost = []
        for row in orphans:
            path, is_on_a_branch = _copy_path(project, row["id"]), row["id"] in on_branches
            # One on another branch is watched for a while, since that branch may be deleted too.
            if row["id"] in arrived or (is_on_a_branch and row["at"] < dates.stamp(_WATCHED_DAYS)):
                files.remove(path)
            elif not is_on_a_branch and os.path.exists(path):  # or another process has offered it
                lost.append(row)
        offers = [offer for rows in _by_lesson(lost) if (offer := _offer(project, rows))]
        for offer in offers:
            staging.save(project, f"{offer.id}.json", offer.encode())
        for row in lost:
            files.remove(_copy_path(project, row["id"]))
    return len(offers)


def _by_lesson(rows: list[Row]) -> list[list[Row]]:
    """A later change builds on the earlier ones to the same lesson or loop, so they go together."""

    def subjects(row: Row) -> set[str]:
        return set(row["lessons"] or [change["path"] for change in row["changes"]])

    groups: list[list[Row]] = []
    for row in rows:
        related = [group for group in groups if any(subjects(row) & subjects(other) for other in group)]
        groups = [group for group in groups if group not in related]
        groups.append([other for group in related for other in group] + [row])
    return groups


def _offer(project: Project, rows: list[Row]) -> Proposal | None:
    changes: list[Change] = []
    fitting = []
    for row in rows:
        with suppress(Problem):  # the main checkout has its own version by now
            more = list(map(change_from, row["changes"]))
            if more and bookkeeping.planned(project, changes + more).files:
                changes += more
                fitting.append(row)
    if not fitting:
        return None
    first = fitting[0]
    return Proposal(
        kind=first["kind"],
        title="You saved this in a worktree that is gone. Save it again?",
        summary="; ".join(row["summary"] for row in fitting),
        changes=changes,
        subject=f"again {first['id']}",
        evidence=Evidence(first.get("quote", ""), first["captured"]),
        lessons=list(dict.fromkeys(identity for row in fitting for identity in row["lessons"])),
        root=project.root,
    )


def _copies(project: Project) -> list[_Copy]:
    folder, copies = project.state_file(staging.FROM_WORKTREES), []
    for name in files.names_in(folder):
        with suppress(TypeError, ValueError):
            copies.append(_Copy(**jsondata.loads(files.read(os.path.join(folder, name)) or b"")))
    return sorted(copies, key=lambda copy: (copy.row["at"], copy.order))


def _copy_path(project: Project, change_id: str) -> str:
    return project.state_file(staging.FROM_WORKTREES, f"{digest(change_id)}.json")


def _marker(root: str) -> str:
    return files.version_of(os.path.join(root, ".git"))
