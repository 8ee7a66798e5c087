"""Writes several files as one change.

New contents are first written beside their targets, so a full disk changes nothing. Then the journal
is marked as committed, and the files are renamed into place, the history last. The next process
finishes that if this one dies. If the files have gone meanwhile, into a stash or with a renamed
project, the journal is parked until they are back.
"""

from __future__ import annotations

import errno
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field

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
    """There is one for all projects, since they share the personal stores."""
    return Lock(places.local("write.lock"), patience=25)


def commit(plan: Plan, proposal: Proposal) -> list[str]:
    """Writes all files or none, under the write lock. Returns any failure of a local change."""
    steps = [(Step.of(file, proposal.id), file) for file in plan.files]
    journal = Journal(
        root=plan.project.root,
        proposal=proposal.id,
        signals=proposal.evidence.signals,
        steps=[step for step, _ in steps],
        marks=[mark for file in plan.files for mark in bookkeeping.new_marks(file)],
        repeats=bookkeeping.repeats_written(plan.changes),
        local=[change.to_row() for change in plan.local_changes],
    )
    journal.save(committed=False)
    done = []
    try:
        for step, file in steps:
            step.write(step.aside, file.result)
        journal.save(committed=True)
        for step, file in steps:
            step.put_in_place()
            done.append((step, file))
    except (OSError, Problem):
        for step, file in done:
            step.put_back(file.data)
        with suppress(OSError):
            journal.save(committed=False)
        journal.abandon()
        files.remove(places.journal())
        raise
    failures = journal.close()
    files.remove(places.journal())
    return failures


def finish_interrupted() -> None:
    """Completes a committed change, or clears away another. It never fails twice."""
    with write_lock():
        journal = _load(places.journal())
        if journal and journal.is_out_of_reach():
            files.make_private_folder(staging.unfinished())
            files.rename(places.journal(), staging.unfinished(journal.proposal))
            resume_parked(find_project())
        elif journal:
            _finish(journal, places.journal())


def resume_parked(project: Project) -> list[Row]:
    """Finishes this project's parked changes whose files are back, and returns the others."""
    waiting = []
    for name in files.names_in(staging.unfinished()):
        if not name.startswith("p-") or "." in name:
            continue
        with write_lock():
            journal = _load(staging.unfinished(name))
            if not (journal and journal.follow_to(project.root)):
                continue
            if journal.is_out_of_reach():
                waiting.append(asdict(journal))
            else:
                _finish(journal, staging.unfinished(name))
    return waiting


def _load(path: str) -> Journal | None:
    data = files.read(path)
    if data is None:
        return None
    try:
        row = jsondata.loads(data)
        row["steps"] = [Step(**step) for step in row["steps"]]
        return Journal(**row)
    except (KeyError, TypeError, ValueError) as error:
        files.rename(path, path + ".damaged")
        raise Problem("the record of an unfinished change was damaged; check `git status`") from error


def _finish(journal: Journal, path: str) -> None:
    failures = []
    if journal.committed:
        failures = journal.complete()
    else:
        journal.abandon()
    files.remove(path)
    if failures:
        raise Problem(f"an interrupted change could not be finished: {'; '.join(failures)}; check `git status`")


@dataclass
class Step:
    """The change to one file."""

    path: str
    aside: str  # where its new contents wait
    found: str  # the fingerprint of its old contents
    delete: bool
    changes: list[Row]

    @staticmethod
    def of(file: FilePlan, proposal_id: str) -> Step:
        folder, name = os.path.split(file.path)
        aside = os.path.join(folder, f".{name[:100]}.{proposal_id}.tmp")
        changes = [change.to_row() for change in file.changes]
        return Step(file.path, aside, fingerprint(file.data), file.after is None, changes)

    @property
    def is_waiting(self) -> bool:
        return os.path.exists(self.aside)

    def write(self, aside: str, data: bytes) -> None:
        """Writes beside the file, with its permissions."""
        try:
            exists = os.path.exists(self.path)
            if exists and not os.access(self.path, os.W_OK):
                raise PermissionError(errno.EACCES, "The file is read-only")
            os.makedirs(os.path.dirname(aside), exist_ok=True)
            files.remove(aside)
            files.write_new(aside, data, 0o666, durable=True)
            if exists:
                os.chmod(aside, os.stat(self.path).st_mode & 0o7777)
        except OSError as error:
            error.filename = self.path
            raise

    def put_in_place(self) -> None:
        data = files.read(self.path)
        was_edited = fingerprint(data) != self.found and not (self.delete and data is None)
        if was_edited or not self.is_waiting:
            self._redo(data)
        try:
            if self.delete:
                files.remove(self.path)
                files.remove(self.aside)
            else:
                files.rename(self.aside, self.path)
        except OSError as error:
            cure = "check who owns it and its folder, and that no program holds it open"
            raise Problem(f"{self.path} cannot be replaced ({error.strerror}); {cure}") from error

    def _redo(self, data: bytes | None) -> None:
        """Makes the changes to the file as it is now, which keeps a hand edit."""
        file = FilePlan("", self.path, data)
        try:
            for row in self.changes:
                file.add(change_from(row))
        except Stale as error:
            files.remove(self.aside)
            raise Stale(f"{self.path} was edited meanwhile") from error
        self._write_whole(self.aside, file.result)
        self.delete = file.after is None

    def put_back(self, data: bytes | None) -> None:
        if data is None:
            files.remove(self.path)
        else:
            self._write_whole(self.path, data)

    def _write_whole(self, path: str, data: bytes) -> None:
        """Once the journal is committed, half a file would be taken for the whole after a crash."""
        self.write(self.aside + "2", data)
        files.rename(self.aside + "2", path)


@dataclass
class Journal:
    root: str
    proposal: str
    signals: list[str]
    steps: list[Step]
    marks: list[str]  # this and the next are for bookkeeping.settle
    repeats: dict[str, bool] = field(default_factory=dict)
    local: list[Row] = field(default_factory=list)  # the local changes
    committed: bool = False

    def save(self, committed: bool) -> None:
        self.committed = committed
        files.write_private(places.journal(), json.dumps(asdict(self)).encode(), durable=True)

    def is_out_of_reach(self) -> bool:
        """Whether its files have gone. The history either still waits, or names the proposal."""
        if not os.path.isdir(self.root):
            return True
        if not self.committed or self.steps[-1].is_waiting:
            return False
        return self.proposal.encode() not in (files.read(self.steps[-1].path) or b"")

    def follow_to(self, root: str) -> bool:
        """Whether it belongs to this checkout. Updates its paths if that has been renamed."""
        if os.path.isdir(self.root):
            return self.root == root
        own = [step for step in self.steps if files.is_within(step.path, self.root)]
        for step in own:
            step.path = root + step.path[len(self.root) :]
            step.aside = root + step.aside[len(self.root) :]
        self.root = root
        return any(step.is_waiting for step in own)

    def complete(self) -> list[str]:
        """Puts the remaining files in place, until one cannot be. Returns what went wrong."""
        own = [step for step in self.steps if files.is_within(step.path, self.root)]
        if not any(step.is_waiting for step in [*own, self.steps[-1]]):
            return self.close()
        failures = []
        for step in self.steps:
            try:
                if step.is_waiting or fingerprint(files.read(step.path)) == step.found:
                    step.put_in_place()
            except Stale as error:
                failures.append(str(error))
            except (Problem, OSError) as error:
                self.abandon()
                return [*failures, str(error)]
        return failures + self.close()

    def close(self) -> list[str]:
        """Updates local state once the files are written. Returns what went wrong."""
        project = Project(self.root)
        for step in self.steps:
            if step.delete:
                self._remove_empty_folders(step.path)
        with suppress(Problem, OSError):
            staging.discard(project, self.proposal)
            SignalLog(project).close(self.signals, ACCEPTED)
            bookkeeping.settle(project, self.marks, self.repeats)
        try:
            for change in map(change_from, self.local):
                if isinstance(change, LocalChange):
                    change.carry_out(project)
        except (Problem, OSError) as error:
            return [explain(error)]
        return []

    def abandon(self) -> None:
        for step in reversed(self.steps):
            with suppress(OSError):
                files.remove(step.aside)
            self._remove_empty_folders(step.path)

    def _remove_empty_folders(self, path: str) -> None:
        tops = [self.root, *(os.path.realpath(places.config(store)) for store in ("loops", "skills"))]
        folder = os.path.dirname(path)
        with suppress(OSError):  # at the first that holds something
            while folder not in tops and any(files.is_within(folder, top) for top in tops):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
