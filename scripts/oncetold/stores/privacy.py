"""Which files are the user's alone. Nothing of those may be copied into a file that git shares."""

from __future__ import annotations

import os
from collections.abc import Iterable

from oncetold.base import files
from oncetold.base.project import LEARNINGS, MAIN, PERSONAL, Project
from oncetold.stores import committed, history, staging

UNNAMED = "(a private file)"  # the private history knows which


def is_in_private_folder(label: str) -> bool:
    return f"{staging.PRIVATE}/" in label.lower() or label.startswith(f"{PERSONAL}/private/")


def may_quote(project: Project, label: str, into: str) -> bool:
    """Whether one file's words may be written into another."""
    return private_among(project, [label, into]) != {label} or label == into


def name_of(project: Project, label: str, into: str) -> str:
    """What one file may call another. Even a path can give a client's name away."""
    if label.endswith("/rules/learned.md") or may_quote(project, label, into):
        return label
    return UNNAMED


def private_among(project: Project, labels: Iterable[str]) -> set[str]:
    private = set()
    to_ask_about: dict[str, dict[str, str]] = {project.root: {}, project.main: {}}
    for label in set(labels):
        root = project.main if label.startswith(MAIN) else project.root
        if _is_private_by_name(label):
            private.add(label)
            continue
        real = os.path.realpath(project.path(label))
        if files.is_within(real, root) and not _is_in_another_repository(real, root):
            to_ask_about[root][label] = files.relative(real, root)
        else:
            private.add(label)
    for root, paths in to_ask_about.items():
        ignored = _ignored(Project(root), list(paths.values()))
        private.update(label for label, path in paths.items() if path in ignored)
    return private


def _is_private_by_name(label: str) -> bool:
    """A file such as CLAUDE.local.md is personal even before anyone has told git so."""
    if "\0" in label or ".local." in label.rpartition("/")[2].lower():
        return True
    return is_in_private_folder(label) or history.home_for(label) == PERSONAL


def _is_in_another_repository(path: str, root: str) -> bool:
    folders = files.relative(path, root).split("/")[:-1]
    return any(os.path.lexists(os.path.join(root, *folders[: at + 1], ".git")) for at in range(len(folders)))


def _ignored(checkout: Project, paths: list[str]) -> set[str]:
    """Where git cannot say, all count as ignored. A store that is ignored as a whole goes with its history."""
    if not (paths and os.path.lexists(checkout.path(".git"))):
        return set()
    ignored = committed.ignored(checkout, [history.PROJECT_FILE, *paths])
    if ignored is None:
        ignored = {history.PROJECT_FILE, *paths}
    if history.PROJECT_FILE in ignored:
        return {path for path in ignored if not path.startswith(f"{LEARNINGS}/")}
    return ignored
