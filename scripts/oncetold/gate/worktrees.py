"""A linked worktree is often thrown away. What the user approved there is not thrown away with it."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import replace

from oncetold.base import clock, fastjson, files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.project import LEARNINGS, MAIN, Project
from oncetold.gate.changes import change_from
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.entries import AddEntry, Count
from oncetold.gate.plan import Plan
from oncetold.gate.proposal import Evidence, Proposal
from oncetold.stores import committed, history, staging
from oncetold.stores.history import History

_WATCHED_DAYS = 90


def with_lasting_homes(project: Project, changes: list[Change]) -> list[Change]:
    """No commit can carry a file that git ignores, so a new lesson in one goes to the main checkout at once."""
    new_lessons = [change.path for change in changes if isinstance(change, AddEntry)]
    own = [label for label in new_lessons if history.is_committed(label)]
    if project.main == project.root or not own:
        return changes
    moving = committed.ignored(project, own) or set()
    moving.update(change.path for change in changes if change.path.startswith(f"{staging.PRIVATE}/"))
    return [replace(change, path=MAIN + change.path) if change.path in moving else change for change in changes]


def keep_copy(project: Project, row: Row) -> None:
    """Of a change to this worktree's own store."""
    if row.get("undoes"):
        files.remove(_copy_path(project, row["undoes"]))
        return
    label = row["changes"][0]["path"] if row["changes"] else ""
    is_about_the_store = any(f"{LEARNINGS}/" in change["path"] for change in row["changes"])
    if is_about_the_store and history.is_committed(label):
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
    on_branches = committed.changes_on_other_branches(checkout, history.PROJECT_FILE)
    lost = []
    for copy in orphans:
        row, path = copy["row"], _copy_path(checkout, copy["row"]["id"])
        is_on_a_branch = row["id"] in on_branches
        if row["id"] in arrived or (is_on_a_branch and row["at"] < clock.stamp(_WATCHED_DAYS)):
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
            more = [change for change in map(change_from, row["changes"]) if not isinstance(change, Count)]
            if more and Plan(checkout, changes + more).files:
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
            copies.append(fastjson.loads(files.read(project.state_file(staging.FROM_WORKTREES, name)) or b""))
    return sorted(copies, key=lambda copy: (copy["row"]["at"], copy["order"]))


def _copy_path(project: Project, change_id: str) -> str:
    return project.state_file(staging.FROM_WORKTREES, f"{digest(change_id)}.json")


def _marker(root: str) -> str:
    """It differs for a new worktree in the same place."""
    return files.version_of(os.path.join(root, ".git"))
