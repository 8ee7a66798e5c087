"""Writes several files as one change.

New contents are first written beside their targets, so a full disk changes nothing. Then the journal is marked as
committed, and the files are renamed into place, the history last. The next process finishes that if this one dies.
If the files have gone meanwhile, into a stash or with a renamed project, the journal is parked until they are back.
"""

from __future__ import annotations

import errno
import json
import os
from contextlib import suppress

from oncetold.core import files, jsondata, places
from oncetold.core.errors import Problem, Stale, explain
from oncetold.core.files import Lock
from oncetold.core.jsondata import Row
from oncetold.core.project import Project, find_project
from oncetold.proposals import bookkeeping, staging
from oncetold.proposals.changes import LocalChange, fingerprint
from oncetold.proposals.plan import FilePlan, Plan
from oncetold.proposals.proposal import Proposal, change_from
from oncetold.scanning.signals import ACCEPTED, SignalLog


def write_lock() -> Lock:
    """One for all projects, since they share the personal stores."""
    return Lock(places.local("write.lock"), patience=25)


def commit(plan: Plan, proposal: Proposal) -> list[str]:
    """Call with the write lock held. Returns what went wrong with local changes, once the files were written."""
    steps = [_step(file, proposal.id) for file in plan.files]
    journal = {
        "root": plan.project.root,
        "proposal": proposal.id,
        "signals": proposal.evidence.signals,
        "steps": steps,
        "local": [change.to_row() for change in plan.local_changes],
        **bookkeeping.for_the_journal(plan),
    }
    _save({**journal, "committed": False})
    done: list[FilePlan] = []
    try:
        for file, step in zip(plan.files, steps):
            _write_aside(file, step["aside"])
        _save({**journal, "committed": True})
        for file, step in zip(plan.files, steps):
            _put_in_place(step)
            done.append(file)
    except (OSError, Problem):
        for file in done:
            _put_back(file, proposal.id)
        with suppress(OSError):
            _save({**journal, "committed": False})
        _abandon(journal)
        files.remove(places.journal())
        raise
    failures = _close(journal)
    files.remove(places.journal())
    return failures


def finish_interrupted() -> None:
    """Completes a committed change, or clears away one that never got that far. It never fails twice."""
    with write_lock():
        journal = _load(places.journal())
        if journal is None:
            return
        if _is_out_of_reach(journal):
            files.make_private_folder(staging.unfinished())
            files.rename(places.journal(), staging.unfinished(journal["proposal"]))
            resume_parked(find_project())
        else:
            _finish(journal, places.journal())


def resume_parked(project: Project) -> list[Row]:
    """Finishes this project's parked changes whose files are back, and returns the others."""
    waiting = []
    for name in files.names_in(staging.unfinished()):
        with write_lock():
            journal = _load(staging.unfinished(name)) if name.startswith("p-") and "." not in name else None
            if journal is None:
                continue
            if not os.path.isdir(journal["root"]) and _has_files_aside(moved := _moved_to(project.root, journal)):
                journal = moved
            if journal["root"] != project.root:
                continue
            if _is_out_of_reach(journal):
                waiting.append(journal)
            else:
                _finish(journal, staging.unfinished(name))
    return waiting


def _finish(journal: Row, path: str) -> None:
    failures = []
    if journal["committed"]:
        failures = _complete(journal)
    else:
        _abandon(journal)
    files.remove(path)
    if failures:
        raise Problem(f"an interrupted change could not be finished: {'; '.join(failures)}; check `git status`")


def _load(path: str) -> Row | None:
    data = files.read(path)
    if data is None:
        return None
    try:
        return dict(jsondata.loads(data))
    except (ValueError, TypeError) as error:
        files.rename(path, path + ".damaged")
        raise Problem("the record of an unfinished change was damaged; check `git status`") from error


def _is_out_of_reach(journal: Row) -> bool:
    """The history is renamed last, so it either waits beside its target or already names the proposal."""
    if not os.path.isdir(journal["root"]):
        return True
    last = journal["steps"][-1]
    if not journal["committed"] or os.path.exists(last["aside"]):
        return False
    return journal["proposal"].encode() not in (files.read(last["path"]) or b"")


def _has_files_aside(journal: Row) -> bool:
    own = [step for step in journal["steps"] if files.is_within(step["aside"], journal["root"])]
    return any(os.path.exists(step["aside"]) for step in own)


def _moved_to(root: str, journal: Row) -> Row:
    def moved(path: str) -> str:
        return root + path[len(journal["root"]) :] if files.is_within(path, journal["root"]) else path

    steps = [{**step, "path": moved(step["path"]), "aside": moved(step["aside"])} for step in journal["steps"]]
    return {**journal, "root": root, "steps": steps}


def _step(plan: FilePlan, token: str) -> Row:
    return {
        "path": plan.path,
        "aside": _aside_of(plan.path, token),
        "found": _fingerprint(plan.data),
        "delete": plan.after is None,
        "changes": [change.to_row() for change in plan.changes],
    }


def _aside_of(path: str, token: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:100]}.{token}.tmp")


def _save(journal: Row) -> None:
    files.write_private(places.journal(), json.dumps(journal).encode(), durable=True)


def _write_aside(plan: FilePlan, aside: str) -> None:
    try:
        if plan.data is not None and not os.access(plan.path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only")
        os.makedirs(os.path.dirname(aside), exist_ok=True)
        files.remove(aside)
        files.write_new(aside, plan.result or b"", 0o666, durable=True)
        if os.path.exists(plan.path):
            os.chmod(aside, os.stat(plan.path).st_mode & 0o7777)
    except OSError as error:
        error.filename = plan.path
        raise


def _complete(journal: Row) -> list[str]:
    """Returns what went wrong. After a file that cannot be replaced nothing more is tried, and the proposal stays."""
    failures = []
    is_under_way = _has_files_aside(journal) or os.path.exists(journal["steps"][-1]["aside"])
    if not is_under_way:
        return _close(journal)
    for step in journal["steps"]:
        try:
            if os.path.exists(step["aside"]) or _fingerprint(files.read(step["path"])) == step["found"]:
                _put_in_place(step)
        except Stale as error:
            failures.append(str(error))
        except (Problem, OSError) as error:
            _abandon(journal)
            return [*failures, str(error)]
    return failures + _close(journal)


def _close(journal: Row) -> list[str]:
    """The change is made, so no trouble with local state may hold it up."""
    project = Project(journal["root"])
    for step in journal["steps"]:
        if step["delete"]:
            _remove_empty_folders(project, step["path"])
    with suppress(Problem, OSError):
        staging.discard(project, journal["proposal"])
        SignalLog(project).close(journal["signals"], ACCEPTED)
        bookkeeping.settle(project, journal)
    try:
        for change in map(change_from, journal.get("local", [])):
            if isinstance(change, LocalChange):
                change.carry_out(project)
    except (Problem, OSError) as error:
        return [explain(error)]
    return []


def _put_in_place(step: Row) -> None:
    data, delete = files.read(step["path"]), step["delete"]
    was_edited = _fingerprint(data) != step["found"] and not (delete and data is None)
    if was_edited or not os.path.exists(step["aside"]):
        delete = _write_aside_again(step, data)
    try:
        if delete:
            files.remove(step["path"])
            files.remove(step["aside"])
        else:
            files.rename(step["aside"], step["path"])
    except OSError as error:
        cure = "check who owns it and its folder, and that no program holds it open"
        raise Problem(f"{step['path']} cannot be replaced ({error.strerror}); {cure}") from error


def _write_aside_again(step: Row, data: bytes | None) -> bool:
    """Makes the changes to the file as it is now, which keeps a hand edit. Says whether the file is to go."""
    plan = FilePlan("", step["path"], data)
    try:
        for row in step["changes"]:
            plan.add(change_from(row))
    except Stale as error:
        files.remove(step["aside"])
        raise Stale(f"{step['path']} was edited meanwhile") from error
    _write_aside(plan, step["aside"] + "2")
    files.rename(step["aside"] + "2", step["aside"])
    return plan.after is None


def _put_back(plan: FilePlan, token: str) -> None:
    if plan.data is None:
        files.remove(plan.path)
    else:
        aside = _aside_of(plan.path, token) + "2"
        _write_aside(FilePlan(plan.label, plan.path, plan.data), aside)
        files.rename(aside, plan.path)


def _abandon(journal: Row) -> None:
    for step in journal["steps"]:
        with suppress(OSError):
            files.remove(step["aside"])
    for step in reversed(journal["steps"]):
        _remove_empty_folders(Project(journal["root"]), step["path"])


def _remove_empty_folders(project: Project, path: str) -> None:
    tops = [project.root, *(os.path.realpath(places.config(store)) for store in ("loops", "skills"))]
    folder = os.path.dirname(path)
    with suppress(OSError):  # at the first that holds something
        while folder not in tops and any(files.is_within(folder, top) for top in tops):
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def _fingerprint(data: bytes | None) -> str:
    return "" if data is None else fingerprint(data)
