"""The changes that a question is about, in a project without git: what the agent's calls have shown to be edits.

Each file's text is kept from before the turn's first edit of it, in the session's outbox, which goes with the session.
"""

from __future__ import annotations

from collections.abc import Callable

from oncetold.app.hooks.event import Event
from oncetold.checks.changed_files import Inspector
from oncetold.checks.conditions import Past
from oncetold.checks.diffs import ADDED, DELETED, MODIFIED, FileChange
from oncetold.checks.matching import names_any
from oncetold.checks.model import EDIT, CompiledCheck
from oncetold.checks.on_disk import Case
from oncetold.checks.steps import Step
from oncetold.core import files, jsondata, places
from oncetold.core.ids import digest


def edit_cases(event: Event, steps: list[Step], is_allowed: Callable[[int, Step], bool]) -> list[Case]:
    """There are none until the turn ends."""
    if event.input.name == "Stop":
        return _take_cases(event, is_allowed)
    _keep_originals(event, steps)
    return []


def _keep_originals(event: Event, steps: list[Step]) -> None:
    for step in steps:
        is_a_file = step.kind == EDIT and step.is_inside and not step.is_folder
        if is_a_file and any(step.is_among(one.check.paths or ["*"]) for one in _with_a_question(event)):
            kept = places.outbox(event.session_id, "originals", digest(step.path))
            if files.read(kept) is None:
                original = [step.path, list(step.tools), event.disk.exists(step.path), event.disk.text_of(step.path)]
                files.write_private(kept, jsondata.dumps(original).encode())


def _take_cases(event: Event, is_allowed: Callable[[int, Step], bool]) -> list[Case]:
    edits = []
    for name in files.names_in(places.outbox(event.session_id, "originals")):
        kept = places.outbox(event.session_id, "originals", name)
        path, tools, existed, before = jsondata.loads(files.read(kept) or b"")
        files.remove(kept)
        step, exists, after = Step(EDIT, tools, path, event.disk), event.disk.exists(path), event.disk.text_of(path)
        if (existed, before) != (exists, after):
            status = {(False, True): ADDED, (True, False): DELETED}.get((existed, exists), MODIFIED)
            edits.append((step, FileChange(step.name, step.name, status, before, after)))

    inspector, past = Inspector(event.checklist), Past(event.checklist, event.ledger)
    cases = []
    for compiled in _with_a_question(event):
        changes = [
            change
            for step, change in edits
            if not compiled.check.tools or names_any(compiled.check.tools, step.tools)
            if inspector.violations(compiled, change) and past.holds(compiled, step)
            if not is_allowed(compiled.owner, step)
        ]
        if changes:
            cases.append(Case(event.checklist.lessons[compiled.owner], compiled.check, changes))
    return cases


def _with_a_question(event: Event) -> list[CompiledCheck]:
    """One that names branches cannot hold here."""
    return [one for one in event.checklist.checks_on(EDIT) if one.check.judge and not one.check.branches]
