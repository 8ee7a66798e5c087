"""Which files to read: the ones that were named, or this project's among all that the clients keep."""

from __future__ import annotations

import glob
import json
import os
import re
import unicodedata
from collections.abc import Iterator

from oncetold.clients import codex, copilot
from oncetold.clients.transcripts.reading import STANDARD_INPUT, files_under, launch_folder
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import mapping, string
from oncetold.core.project import Project, is_repository
from oncetold.core.text import counted, one_line, read_text

_COMPRESSED = ".jsonl.zst"  # Codex packs its older sessions
_LONGEST_FOLDER_NAME = 200  # the client cuts a name here and adds a hash
_NAMED_AFTER_A_PATH = re.compile("-|[A-Za-z]--")
_CHOSEN_NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"


def named_files(names: list[str]) -> list[str]:
    paths = []
    for name in names:
        if os.path.isdir(name):
            paths += files_under(name, ".jsonl") or files_under(name, ".txt", ".md") or files_under(name, ".json")
        elif name.endswith(_COMPRESSED):
            raise Problem(f"{one_line(name, 200)} is compressed; unpack it with `zstd -d`, and name that file")
        elif name == STANDARD_INPUT or os.path.exists(name):
            paths.append(name)
        else:
            raise Problem(f"there is no file {one_line(name, 200)!r}; name a transcript, a folder or - for input")
    return list({os.path.realpath(path): path for path in paths}.values())


def project_transcripts(project: Project, since: float = 0) -> list[str]:
    """Oldest first, so that a copied line goes to the session it was said in. `since` is in seconds from 1970."""
    return sorted(latest_transcripts(project, since), key=lambda path: (modified(path), path))


def latest_transcripts(project: Project, since: float = 0) -> Iterator[str]:
    """Newest first. A file is opened only when its turn comes, so a few cost little among thousands."""
    checkouts = _checkouts(project)
    folders = _likely_folders(checkouts)
    found = [(modified(path), path, folder) for folder in folders for path in files_under(folder, ".jsonl")]
    of_copilot = glob.glob(os.path.join(glob.escape(copilot.home("session-state")), "*", "events.jsonl"))
    of_codex = [path for folder in _codex_folders() for path in files_under(folder, ".jsonl")]
    found += [(modified(path), path, "") for path in [*of_codex, *of_copilot]]
    for time, path, folder in sorted(found, reverse=True):
        if time >= since and _belongs(path, folder, checkouts):
            yield path


def compressed_files(names: list[str], since: float = 0) -> int:
    """How many sessions cannot be read, in the folders that were named or else among all of Codex's."""
    folders = names or _codex_folders()
    paths = [path for folder in folders for path in files_under(folder, _COMPRESSED)]
    return sum(modified(path) >= since and not os.path.exists(path.removesuffix(".zst")) for path in paths)


def about_compressed_files(count: int) -> list[str]:
    if not count:
        return []
    sessions = counted(count, "compressed Codex session")
    return [f"Left out {sessions} ({_COMPRESSED}), which may be of any project; `zstd -dk FILE` makes one readable."]


def memory_folders(project: Project) -> list[str]:
    checkouts = _checkouts(project)
    folders = [
        os.path.join(folder, "memory")
        for folder in _likely_folders(checkouts)
        if os.path.isdir(os.path.join(folder, "memory")) and _is_projects(folder, checkouts)
    ]
    if relocated := _relocated_memory(project):
        folders.append(relocated)
    return list(dict.fromkeys(map(os.path.realpath, folders)))


def _relocated_memory(project: Project) -> str:
    """The client's `autoMemoryDirectory`, from the most particular of its settings files that has one."""
    in_the_project = [
        os.path.join(checkout, ".claude", name)
        for name in ("settings.local.json", "settings.json")
        for checkout in (project.root, project.main)
    ]
    for path in [*in_the_project, places.config("settings.json")]:
        try:
            settings = mapping(json.loads(read_text(path) or "{}"))
        except (Problem, OSError, ValueError, RecursionError):
            continue  # the client passes over such a file too
        folder = string(settings.get("autoMemoryDirectory"))
        if folder and "\0" not in folder:
            return os.path.join(project.root, os.path.expanduser(folder))
    return ""


def modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0


def _codex_folders() -> list[str]:
    return [codex.home("sessions"), codex.home("archived_sessions")]


def _checkouts(project: Project) -> list[str]:
    """The main checkout, and the worktrees that git has on record for it."""
    found = [project.root, project.main]
    for admin in (os.path.join(project.main, ".git", "worktrees"), os.path.join(project.main, "worktrees")):
        for name in files.names_in(admin):
            if pointer := os.fsdecode(files.read(os.path.join(admin, name, "gitdir"), 8192) or b"").strip():
                root = os.path.dirname(os.path.realpath(os.path.join(admin, name, pointer)))
                if Project(root).main == project.main or not os.path.exists(root):
                    found.append(root)
    return list(dict.fromkeys(map(_composed, found)))


def _likely_folders(checkouts: list[str]) -> Iterator[str]:
    """A folder's name keeps only the letters and digits of its path, so a match proves nothing.

    One that the user named may hold any project, and an evening scan does not have the variable that named it.
    """
    starts = [_letters(checkout) for checkout in checkouts]
    for name in files.names_in(places.config("projects")):
        letters, is_cut = _letters(name[:_LONGEST_FOLDER_NAME]), len(name) > _LONGEST_FOLDER_NAME
        is_alike = any(letters.startswith(start) or (is_cut and start.startswith(letters)) for start in starts)
        if is_alike or name == os.environ.get(_CHOSEN_NAME) or not _NAMED_AFTER_A_PATH.match(name):
            yield places.config("projects", name)


def _is_projects(folder: str, checkouts: list[str]) -> bool:
    cwds = [cwd for cwd in map(_launch_folder, files_under(folder, ".jsonl")) if cwd]
    if not cwds:
        return _is_named_for(folder, checkouts)
    return any(_is_in(cwd, checkouts) for cwd in cwds)


def _belongs(path: str, folder: str, checkouts: list[str]) -> bool:
    """`folder` is empty for a client that does not sort its transcripts by project."""
    if cwd := _launch_folder(path):
        return _is_in(cwd, checkouts)
    return bool(folder) and _is_named_for(folder, checkouts)


def _launch_folder(path: str) -> str:
    try:
        cwd = launch_folder(path)
        return os.path.realpath(cwd) if os.path.isabs(cwd) else cwd
    except (OSError, ValueError):
        return ""


def _is_in(cwd: str, checkouts: list[str]) -> bool:
    """A repository inside the project is a project of its own."""
    folder, roots = _composed(cwd), [os.path.normcase(checkout) for checkout in checkouts]
    while os.path.normcase(folder) not in roots:
        if is_repository(folder) or folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    return True


def _is_named_for(folder: str, checkouts: list[str]) -> bool:
    names = [re.sub("[^a-zA-Z0-9]", "-", checkout) for checkout in checkouts]
    return os.path.basename(folder) in [*names, os.environ.get(_CHOSEN_NAME)]


def _letters(path: str) -> str:
    return re.sub("[^a-zA-Z0-9]", "", path).lower()


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)
