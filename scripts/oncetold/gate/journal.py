"""Writes several files as one change.

New contents are first written beside their targets, so a full disk changes nothing. Marking the journal as committed
is the point of no return; what follows are renames, which the next process finishes if this one dies.
"""

from __future__ import annotations

import errno
import json
import os

from oncetold.base import fastjson, files, places
from oncetold.base.errors import Problem, Stale
from oncetold.base.fastjson import Row
from oncetold.base.ids import digest
from oncetold.base.locks import Lock
from oncetold.base.project import Project
from oncetold.gate.changes import change_from
from oncetold.gate.plan import FilePlan
from oncetold.stores import arrivals, staging
from oncetold.stores.signals import ACCEPTED, SignalLog


def write_lock() -> Lock:
    """One for all projects, since they share the personal stores."""
    return Lock(places.local("write.lock"), patience=25)


def commit(project: Project, plans: list[FilePlan], proposal_id: str, signals: list[str], marks: list[str]) -> None:
    """Call with the write lock held."""
    steps = [_step(plan, proposal_id) for plan in plans]
    journal = {"root": project.root, "proposal": proposal_id, "signals": signals, "marks": marks, "steps": steps}
    _save({**journal, "committed": False})
    try:
        for plan, step in zip(plans, steps):
            _write_aside(plan, step["aside"])
        _save({**journal, "committed": True})
    except OSError:
        finish_interrupted()
        raise
    finish_interrupted()


def finish_interrupted() -> None:
    """Completes a committed change, or clears away one that never got that far."""
    with write_lock():
        data = files.read(places.journal())
        if data is None:
            return
        try:
            journal = fastjson.loads(data)
        except ValueError as error:
            files.rename(places.journal(), places.journal() + ".damaged")
            raise Problem("the record of an unfinished change was damaged; check `git status`") from error
        lost = _complete(journal) if journal["committed"] else _abandon(journal)
        files.remove(places.journal())
    if lost:
        raise Problem(f"an interrupted change could not be finished in {', '.join(lost)}, which was edited meanwhile")


def _step(plan: FilePlan, token: str) -> Row:
    folder, name = os.path.split(plan.path)
    return {
        "path": plan.path,
        "aside": os.path.join(folder, f".{name[:100]}.{token}.tmp"),
        "found": _fingerprint(plan.data),
        "delete": plan.after is None,
        "changes": [change.to_row() for change in plan.changes],
    }


def _save(journal: Row) -> None:
    files.write_private(places.journal(), json.dumps(journal).encode(), durable=True)


def _write_aside(plan: FilePlan, aside: str) -> None:
    try:
        if plan.data is not None and not os.access(plan.path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only")
        os.makedirs(os.path.dirname(aside), exist_ok=True)
        files.remove(aside)
        files.write_new(aside, plan.result or b"", 0o666, durable=True)
        if plan.data is not None:
            os.chmod(aside, os.stat(plan.path).st_mode & 0o7777)
    except OSError as error:
        error.filename = plan.path
        raise


def _complete(journal: Row) -> list[str]:
    project = Project(journal["root"])
    lost = [step["path"] for step in journal["steps"] if os.path.exists(step["aside"]) and not _put_in_place(step)]
    for step in journal["steps"]:
        if step["delete"]:
            _remove_empty_folders(project, step["path"])
    staging.discard(project, journal["proposal"])
    SignalLog(project).close(journal["signals"], ACCEPTED)
    arrivals.acknowledge(project, journal["marks"])
    return lost


def _put_in_place(step: Row) -> bool:
    data, delete = files.read(step["path"]), step["delete"]
    if _fingerprint(data) != step["found"] and not (delete and data is None):  # edited since the crash: keep that too
        plan = FilePlan("", step["path"], data)
        try:
            for row in step["changes"]:
                plan.add(change_from(row))
        except Stale:
            files.remove(step["aside"])
            return False
        _write_aside(plan, step["aside"] + "2")
        files.rename(step["aside"] + "2", step["aside"])
        delete = plan.after is None
    if delete:
        files.remove(step["path"])
        files.remove(step["aside"])
    else:
        files.rename(step["aside"], step["path"])
    return True


def _abandon(journal: Row) -> list[str]:
    for step in journal["steps"]:
        if os.path.lexists(step["aside"]):
            files.remove(step["aside"])
        _remove_empty_folders(Project(journal["root"]), step["path"])
    return []


def _remove_empty_folders(project: Project, path: str) -> None:
    folder = os.path.dirname(path)
    while folder != project.root and files.is_within(folder, project.root):
        try:
            os.rmdir(folder)
        except OSError:
            return
        folder = os.path.dirname(folder)


def _fingerprint(data: bytes | None) -> str:
    return "" if data is None else digest(data.decode("latin-1"))
