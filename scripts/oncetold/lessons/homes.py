"""Where lessons are kept: the folders that hold lesson files, and the marks around a shared block."""

from __future__ import annotations

import os

from oncetold.core import files, places
from oncetold.core.project import LEARNINGS, PERSONAL, Project, upwards

FILES = {"learning": "LEARNINGS.md", "error": "ERRORS.md", "feature_request": "FEATURE_REQUESTS.md"}
TYPES = {name.lower(): entry_type for entry_type, name in FILES.items()}
MAX_SKILLS = 1000
SKILL_FOLDERS = (".claude/skills", "skills")
BEGIN, END = "<!-- BEGIN oncetold lessons -->", "<!-- END oncetold lessons -->"

_MAX_FOLDERS = 300


def homes(project: Project) -> list[str]:
    """The folders of lessons, by precedence: this checkout's, the main one's, the user's own."""
    found = []
    for checkout in project.checkouts():
        found.append(checkout + LEARNINGS)
        for folder in SKILL_FOLDERS:
            found += [f"{checkout}{folder}/{name}/{LEARNINGS}" for name in _names_in(project, checkout + folder)]
    return [home for home in [*found, PERSONAL] if os.path.lexists(project.path(home))]


def lesson_files(project: Project) -> list[str]:
    found = []
    for home in homes(project):
        present = _names_in(project, home)
        found += [f"{home}/{spelt}" for name in FILES.values() for spelt in _spelt(name, present)]
    return found


def spellings(project: Project, label: str) -> list[str]:
    """The label as it is spelt on disk, since people also write learnings.md."""
    home, _, name = label.rpartition("/")
    return [f"{home}/{spelt}" for spelt in _spelt(name, _names_in(project, home))]


def _spelt(name: str, present: list[str]) -> list[str]:
    return [other for other in present if other.lower() == name.lower()] or [name]


def is_lesson_file(label: str) -> bool:
    home, _, name = label.rpartition("/")
    return name.lower() in TYPES and (home == PERSONAL or home.rpartition("/")[2] == LEARNINGS)


def is_in_a_store(path: str) -> bool:
    own = [os.path.realpath(places.config(name)) for name in ("learnings", "loops", "oncetold")]
    return LEARNINGS in path.lower().split(os.sep) or any(files.is_within(path, folder) for folder in own)


def domain_skill(project: Project, domain: str) -> str | None:
    """The folder of the project's own skill for this domain."""
    for folder in SKILL_FOLDERS:
        skill = project.path(f"{folder}/{domain}/SKILL.md")
        if domain and os.path.isfile(skill) and files.is_within(os.path.realpath(skill), project.root):
            return f"{folder}/{domain}"
    return None


def _names_in(project: Project, folder: str) -> list[str]:
    """A link that loops is no reason to lose the other homes."""
    return files.names_if_readable(project.path(folder))[:MAX_SKILLS]


def nearby_stores(project: Project) -> list[str]:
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
        names = [name for name in files.names_if_readable(parent)[:_MAX_FOLDERS] if not name.startswith(".")]
        found += filter(os.path.isdir, (os.path.join(parent, name) for name in names))
        if len(found) >= _MAX_FOLDERS:
            break
    return found


def _has_lessons(folder: str) -> bool:
    return any(name.lower() in TYPES for name in files.names_if_readable(os.path.join(folder, LEARNINGS)))
