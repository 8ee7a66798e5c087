"""The parts of `oncetold list` that are about accepted changes."""

from __future__ import annotations

from dataclasses import asdict

from oncetold.base.project import Project
from oncetold.commands.streams import print_json, print_lines
from oncetold.reports.changelog import REVIEW_AFTER_DAYS, Logged, changelog, changelog_lines, edits_in_force

_HOW_TO_RETIRE = "To retire one that no longer holds, undo it by its id, or edit the passage again."


def print_changes(project: Project, only_edits_in_force: bool, as_json: bool) -> None:
    entries = edits_in_force(project) if only_edits_in_force else changelog(project)
    if as_json:
        print_json([asdict(entry) for entry in entries])
    elif not entries:
        print("No accepted edit is in force." if only_edits_in_force else "No changes yet.")
    elif only_edits_in_force:
        print_lines([*_lines(entries), _HOW_TO_RETIRE])
    else:
        print_lines(_lines(entries))


def print_old_edits(project: Project) -> None:
    if old := [entry for entry in edits_in_force(project) if entry.is_due_for_review]:
        print_lines(["", f"Edits accepted over {REVIEW_AFTER_DAYS} days ago:", *_lines(old), _HOW_TO_RETIRE])


def _lines(entries: list[Logged]) -> list[str]:
    return [line for entry in entries for line in changelog_lines(entry)]
