"""Offers again what was saved in a linked worktree, if the worktree is removed and no branch has it."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from oncetold.core import dates, files, git, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, Project
from oncetold.lessons import history
from oncetold.lessons.history import History
from oncetold.proposals import staging
from oncetold.proposals.bookkeeping import planned
from oncetold.proposals.changes import LOCAL, Change
from oncetold.proposals.proposal import Evidence, Proposal, change_from

_WATCHED_DAYS = 90


def keep_copy(project: Project, row: Row) -> None:
    """Of an accepted change to a linked worktree's own store."""
    if project.main == project.root:
        return
    if row.get("undoes"):
        files.remove(_copy_path(project, row["undoes"]))
        return
    label = row["changes"][0]["path"] if row["changes"] else ""
    is_about_the_store = any(f"{LEARNINGS}/" in change["path"] for change in row["changes"])
    if is_about_the_store and history.is_committed(label) and label != LOCAL:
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
    arrived = {row["id"] for row in History(checkout).rows}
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
            if more and planned(checkout, changes + more).files:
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
