"""The history as a changelog: when, what the user said, and each file before and after."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, string
from oncetold.core.project import Project
from oncetold.core.text import one_line, readable
from oncetold.lessons.history import History
from oncetold.proposals.changes import Change
from oncetold.proposals.entry_changes import Count, RemoveEntry, SetField, entry_lines
from oncetold.proposals.proposal import change_from
from oncetold.proposals.text_changes import AddRule, Append, Create, Delete, RemoveRule, Replace
from oncetold.proposals.tracked import tracked_lines

REVIEW_AFTER_DAYS = 90
_LINES_OF_A_CHANGE = 8
UNREADABLE = "Not all of this change can be shown: its record is damaged, or a newer oncetold wrote it."


@dataclass
class ChangedPassage:
    file: str  # as a person would type it
    before: str
    after: str


@dataclass
class Logged:
    id: str
    at: str
    kind: str
    summary: str
    quote: str
    link: str
    undone: bool
    passages: list[ChangedPassage]
    problem: str = ""  # why some passages are missing

    @property
    def is_due_for_review(self) -> bool:
        return self.at < dates.stamp(REVIEW_AFTER_DAYS)


def changelog(project: Project) -> list[Logged]:
    """Every accepted change, the oldest first."""
    history = History(project)
    return [logged(project, history, row) for row in history.rows]


def logged(project: Project, history: History, row: Row) -> Logged:
    passages = [_passage(project, change) for change in changes_of(row)]
    return Logged(
        id=row["id"],
        at=row["at"],
        kind=row["kind"],
        summary=row["summary"],
        quote=string(row.get("quote")),
        link=string(row.get("link")),
        undone=row["id"] in history.undone,
        passages=[passage for passage in passages if passage.before != passage.after],
        problem=UNREADABLE if len(passages) < len(row["changes"]) else "",
    )


def edits_in_force(project: Project) -> list[Logged]:
    """The accepted edits whose words are still in their files: those that could be retired."""
    history = History(project)
    rows = [row for row in history.rows if row["kind"] == "edit" and row["id"] not in history.undone]
    in_force = [row for row in rows if any(_still_stands(project, change) for change in changes_of(row))]
    return [logged(project, history, row) for row in in_force]


def changelog_lines(entry: Logged, whole: bool = False) -> list[str]:
    undone = " (undone)" if entry.undone else ""
    lines = [f"{entry.id}  {entry.at}  {entry.kind}{undone}: {one_line(entry.summary, 200)}"]
    if entry.quote:
        lines.append(f'  Said: "{one_line(entry.quote)}"')
    if entry.link:
        lines.append(f"  Link: {one_line(entry.link)}")
    if entry.problem:
        lines.append(f"  {entry.problem}")
    changed: dict[str, list[str]] = {}
    for passage in entry.passages:
        changed.setdefault(passage.file, []).extend(tracked_lines(passage.before, passage.after))
    for file, tracked in changed.items():
        if len(tracked) > _LINES_OF_A_CHANGE and not whole:
            tracked = [*tracked[:_LINES_OF_A_CHANGE], f"… `oncetold show {entry.id}` has the rest"]
        lines += [f"  In {one_line(file)}:", *(f"    {line}" for line in tracked)]
    return lines


def changes_of(row: Row) -> list[Change]:
    changes = []
    for stored in row["changes"]:
        with suppress(Problem):  # a teammate's newer release may have written it; the rest can still be listed
            changes.append(change_from(stored))
    return changes


def _passage(project: Project, change: Change) -> ChangedPassage:
    before, after = versions_of(change)
    return ChangedPassage(project.display(change.path), readable(before), readable(after))


def versions_of(change: Change) -> tuple[str, str]:
    """Its text before and after."""
    if isinstance(change, Replace):
        return change.before, change.after
    if isinstance(change, SetField):
        return f"{change.name}: {change.before or '(none)'}", f"{change.name}: {change.after or '(none)'}"
    if isinstance(change, Count) and change.step:
        return f"Times said: {change.count - change.step}", f"Times said: {change.count}"
    if isinstance(change, (Create, Append)):
        return "", change.text
    if isinstance(change, RemoveEntry):
        return "\n".join(entry_lines(change.text)), ""
    if isinstance(change, Delete):
        return change.text, ""
    if isinstance(change, AddRule):
        return "", change.line
    if isinstance(change, RemoveRule):
        return change.line, ""
    return "", "\n".join(line.removeprefix("+ ") for line in change.describe())


def _still_stands(project: Project, change: Change) -> bool:
    try:
        text = project.read_text(change.path)
    except (Problem, OSError):
        return False
    if isinstance(change, Replace):
        words = one_line(change.after)  # a formatter may have wrapped them since
        return bool(words) and words in one_line(text)
    return bool(text)
