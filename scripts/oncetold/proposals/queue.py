"""The proposals that wait for a decision, among them what was lost with a removed worktree and is offered again."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from oncetold.clients.detection import current_session_id
from oncetold.core import dates, files, git, jsondata
from oncetold.core.errors import Problem, explain
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project
from oncetold.lessons import history
from oncetold.masking.levels import mask_credentials
from oncetold.proposals import bookkeeping, staging
from oncetold.proposals.changes import LOCAL, Change
from oncetold.proposals.proposal import OPEN, REDO, Evidence, Proposal, change_from
from oncetold.proposals.text_changes import Replace
from oncetold.scanning.signals import SignalLog

_WATCHED_DAYS = 90


class Queue:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.damaged: list[str] = []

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
        """Tries the changes first, so that a person is only ever asked about something that can be done."""
        proposal.root, proposal.session = self.project.root, current_session_id()
        proposal.changes = bookkeeping.placed(self.project, proposal.changes)
        bookkeeping.planned(self.project, proposal.changes)
        waiting = self.all()
        replaced = [other for other in waiting if other.id == replacing or _replaces(proposal, other)]
        for other in waiting:
            if other not in replaced and _share_a_signal(proposal, other):
                raise Problem(f"quote: these words already back {other.id}; have that decided, or quote other words")
        if len(waiting) - len(replaced) >= staging.MAX_OPEN:
            raise Problem(f"{staging.MAX_OPEN} proposals are waiting, which is the limit; run `oncetold review`")
        self.save(proposal)
        for other in replaced:
            with suppress(OSError):  # from a sandbox; the old one can still be skipped
                staging.discard(self.project, other.id)

    def save(self, proposal: Proposal) -> None:
        data = proposal.encode()
        if len(data) > staging.MAX_BYTES:
            raise Problem("the change is over the limit of 8 MB; make it in parts")
        staging.save(self.project, f"{proposal.id}.json", data)

    def checkout_of(self, proposal: Proposal) -> Project:
        """Worktrees share the queue, and a change goes to the one that it was drafted in while that exists."""
        if not proposal.root or "\0" in proposal.root:
            return self.project
        drafted_in = Project(proposal.root)
        return drafted_in if drafted_in.state == self.project.state else self.project

    def _load(self, proposal_id: str, path: str) -> Proposal | None:
        data = files.read(path, staging.MAX_BYTES)
        if data is None:
            return None
        proposal = Proposal.decode(data)
        proposal.id = proposal_id
        if not files.is_within(path, self.project.state):
            self._distrust(proposal)
        return proposal

    def _distrust(self, proposal: Proposal) -> None:
        """Anyone could have put a file in the project, so what it says of itself is checked again."""
        shown = "\n".join([proposal.evidence.quote, *proposal.unquoted.values(), *map(_text_of, proposal.changes)])
        if mask_credentials(shown) != shown:
            raise Problem("it holds a credential; delete it and draft it again")
        said = [signal.quote for signal in SignalLog(self.project).all() if signal.id in proposal.evidence.signals]
        proposal.evidence.captured &= any(proposal.evidence.quote in quote for quote in said)


def _text_of(change: Change) -> str:
    """Without the marks of tracked changes, which could part a secret from its label."""
    if isinstance(change, Replace):
        return f"{change.before}\n{change.after}"
    return "\n".join(change.describe())


def _replaces(new: Proposal, old: Proposal) -> bool:
    """Another session's open question is left alone: its user may be about to answer it."""
    same_words = old.evidence.quote == new.evidence.quote != ""
    if old.state == REDO and (same_words or (old.kind == new.kind and old.lessons == new.lessons != [])):
        return True
    if _are_separate_edits(new, old) and same_words:
        return False
    same_hand = old.draft == new.draft or old.session == new.session != ""
    return old.subject == new.subject and (old.state != OPEN or same_hand)


def _share_a_signal(new: Proposal, old: Proposal) -> bool:
    """One signal backs lessons or edits, not both, and only one edit of any passage."""
    shared = set(new.evidence.signals) & set(old.evidence.signals)
    if not shared or new.evidence.quote != old.evidence.quote:
        return False
    return "edit" in (new.kind, old.kind) and not _are_separate_edits(new, old)


def _are_separate_edits(new: Proposal, old: Proposal) -> bool:
    if not new.kind == old.kind == "edit":
        return False
    if new.changes[0].path != old.changes[0].path:
        return True
    one, other = (str(edit.draft.get("before", "")) for edit in (new, old))
    return one not in other and other not in one


def keep_copy(project: Project, row: Row) -> None:
    """Of an accepted change to a linked worktree's own store."""
    if project.main == project.root:
        return
    labels = [change["path"] for change in row["changes"] if change["path"] != LOCAL]
    if row.get("undoes"):
        files.remove(_copy_path(project, row["undoes"]))
    elif any(f"{LEARNINGS}/" in label for label in labels) and history.is_committed(labels[0]):
        copy = {"root": project.root, "marker": _marker(project.root), "row": row, "order": len(_copies(project))}
        files.write_private(_copy_path(project, row["id"]), json.dumps(copy).encode())


def offer_again(project: Project) -> int:
    """Stages what a removed worktree held and no branch does, a proposal for each lesson. Returns how many."""
    orphans = [copy for copy in _copies(project) if _marker(copy["root"]) != copy["marker"]]
    if not orphans:
        return 0
    checkout = project
    if os.path.isdir(os.path.join(project.main, ".git")):  # a bare repository has no main checkout
        checkout = Project(project.main)
    with project.state_lock():
        lost = _lost_rows(checkout, orphans)
        offers = list(filter(None, [_offer(checkout, rows) for rows in _by_lesson(lost)]))
        for offer in offers:
            staging.save(project, f"{offer.id}.json", offer.encode())
        for row in lost:
            files.remove(_copy_path(project, row["id"]))
    return len(offers)


def _lost_rows(checkout: Project, orphans: list[Row]) -> list[Row]:
    """One on another branch is watched for a while longer, since that branch may be deleted too."""
    arrived = {row["id"] for row in history.History(checkout).rows}
    on_branches = git.changes_on_other_branches(checkout, history.PROJECT_PATHSPEC)
    lost = []
    for copy in orphans:
        row, path = copy["row"], _copy_path(checkout, copy["row"]["id"])
        is_on_a_branch = row["id"] in on_branches
        if row["id"] in arrived or (is_on_a_branch and row["at"] < dates.stamp(_WATCHED_DAYS)):
            files.remove(path)
        elif not is_on_a_branch and os.path.exists(path):  # another process may have offered it meanwhile
            lost.append(row)
    return lost


def _by_lesson(rows: list[Row]) -> list[list[Row]]:
    """A later change builds on the earlier ones to the same lesson or loop, so they are offered together."""
    groups: list[list[Row]] = []
    for row in rows:
        related = [group for group in groups if any(_subjects(row) & _subjects(other) for other in group)]
        groups = [group for group in groups if group not in related]
        groups.append([*(other for group in related for other in group), row])
    return groups


def _subjects(row: Row) -> set[str]:
    return set(row["lessons"] or [change["path"] for change in row["changes"]])


def _offer(checkout: Project, rows: list[Row]) -> Proposal | None:
    changes: list[Change] = []
    fitting = []
    for row in rows:
        with suppress(Problem):  # the main checkout has its own version by now
            more = list(map(change_from, row["changes"]))
            if more and bookkeeping.planned(checkout, changes + more).files:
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
        root=checkout.root,
    )


def _copies(project: Project) -> list[Row]:
    copies = []
    for name in files.names_in(project.state_file(staging.FROM_WORKTREES)):
        with suppress(ValueError):
            copies.append(jsondata.loads(files.read(project.state_file(staging.FROM_WORKTREES, name)) or b""))
    return sorted(copies, key=lambda copy: (copy["row"]["at"], copy["order"]))


def _copy_path(project: Project, change_id: str) -> str:
    return project.state_file(staging.FROM_WORKTREES, f"{digest(change_id)}.json")


def _marker(root: str) -> str:
    """It differs for a new worktree in the same place."""
    return files.version_of(os.path.join(root, ".git"))
