"""Rows of the committed history that hold private text, as release 0.1.0 wrote them."""

from __future__ import annotations

from oncetold.base import jsonl
from oncetold.base.fastjson import Row, rows, string
from oncetold.base.project import LEARNINGS, Project
from oncetold.recall.instructions import RULES_FILE
from oncetold.stores import committed, history, privacy

_CURE = (
    f"move the line to {LEARNINGS}/{history.PRIVATE_FILE}, which git ignores, and erase it from any commit that has it"
)


def leaked_rows(project: Project) -> list[str]:
    """Says where each is, and none of its words."""
    lines = (project.read(history.PROJECT_FILE) or b"").splitlines()
    numbered = [(number, row) for number, line in enumerate(lines, 1) for row in jsonl.parse(line)[0]]
    if not numbered or committed.ignored(project, [history.PROJECT_FILE]):
        return []
    private = privacy.private_among(project, [label for _, row in numbered for label in _files_of(row)])
    faults = []
    for number, row in numbered:
        labels = private.intersection(_files_of(row))
        was_in_private_folder = row.get("kind") == "edit" and row.get("changes") == []
        if labels or was_in_private_folder:
            fault = f"{history.PROJECT_FILE}:{number} holds text of a git-ignored or personal file; {_CURE}"
            if row.get("kind") == "lesson" and any(change.get("name") == "Archived" for change in rows(row["changes"])):
                fault += ". The Archived line of the lesson that it replaced may quote it too"
            faults.append(fault)
    return faults


def _files_of(row: Row) -> list[str]:
    """The default rules file only repeats committed lessons, and many projects ignore its folder."""
    labels = [string(change.get("path")) for change in rows(row.get("changes"))]
    return [label for label in labels if label and label != RULES_FILE]
