"""Finds the lessons of a project that lies inside this one, or around it."""

from __future__ import annotations

import os

from oncetold.base import files
from oncetold.base.project import LEARNINGS, Project, upwards
from oncetold.stores import homes

_MAX_FOLDERS = 300


def stores_next_door(project: Project) -> list[str]:
    """Folders with lessons of their own: those above the project and, if it has no store, two levels below."""
    folders = [folder for folder in upwards(project.root)[1:] if folder != project.main]
    if not os.path.isdir(project.path(LEARNINGS)):
        children = _folders_in([project.root])
        below = [*children, *_folders_in(children)]
        folders += [folder for folder in below if os.path.basename(os.path.dirname(folder)) != "skills"]
    return [files.relative(folder, project.root) for folder in folders if _has_lessons(folder)]


def _folders_in(parents: list[str]) -> list[str]:
    found: list[str] = []
    for parent in parents:
        paths = [
            os.path.join(parent, name) for name in files.names_if_readable(parent)[:_MAX_FOLDERS] if name[0] != "."
        ]
        found += filter(os.path.isdir, paths)
        if len(found) >= _MAX_FOLDERS:
            break
    return found


def _has_lessons(folder: str) -> bool:
    return any(name.lower() in homes.TYPES for name in files.names_if_readable(os.path.join(folder, LEARNINGS)))
