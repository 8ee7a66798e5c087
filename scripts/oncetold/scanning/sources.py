"""Which files to read: those that were named, or this project's among the clients' own."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from unicodedata import normalize

from oncetold.clients.protocol import client_named
from oncetold.clients.transcripts.reading import STANDARD_INPUT, files_under, launch_folder
from oncetold.clients.workarounds import settings_in
from oncetold.core import files, jsondata, places
from oncetold.core.errors import Problem
from oncetold.core.files import modified
from oncetold.core.project import FOLDER_NAME_VARIABLE, LONGEST_FOLDER_NAME, Project, folder_name_of, is_repository
from oncetold.core.text import counted, one_line

_COMPRESSED = ".jsonl.zst"  # Codex packs its older sessions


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
    """Oldest first, so that a copied line goes to the session that it was said in."""
    return list(latest_transcripts(project, since))[::-1]


def latest_transcripts(project: Project, since: float = 0) -> Iterator[str]:
    """Newest first. Each is opened only in its turn, so a few cost little among thousands."""
    checkouts = _Checkouts(project)
    found = [(path, folder) for folder in checkouts.likely_folders() for path in files_under(folder, ".jsonl")]
    copilots_folder = client_named("copilot").home("session-state")
    of_copilot = glob.glob(os.path.join(glob.escape(copilots_folder), "*", "events.jsonl"))
    of_codex = [path for folder in _codex_folders() for path in files_under(folder, ".jsonl")]
    found += [(path, "") for path in [*of_codex, *of_copilot]]
    for time, path, folder in sorted([(modified(path), path, folder) for path, folder in found], reverse=True):
        if time >= since and checkouts.have_any_of([path], folder):
            yield path


def compressed_files(names: list[str], since: float = 0) -> int:
    """How many sessions cannot be read, in the named folders or else among all of Codex's."""
    paths = [path for folder in names or _codex_folders() for path in files_under(folder, _COMPRESSED)]
    return sum(modified(path) >= since and not os.path.exists(path.removesuffix(".zst")) for path in paths)


def about_compressed_files(count: int) -> list[str]:
    if not count:
        return []
    sessions = counted(count, "compressed Codex session")
    return [f"Left out {sessions} ({_COMPRESSED}), which may be of any project; `zstd -dk FILE` makes one readable."]


def _codex_folders() -> list[str]:
    return [client_named("codex").home(name) for name in ("sessions", "archived_sessions")]


def memory_notes(project: Project) -> list[str]:
    """The files of Claude Code's built-in memory for this project."""
    checkouts, folders = _Checkouts(project), []
    for folder in checkouts.likely_folders():
        memory = os.path.join(folder, "memory")
        if os.path.isdir(memory) and checkouts.have_any_of(files_under(folder, ".jsonl"), folder):
            folders.append(memory)
    if relocated := _relocated_memory(project):
        folders.append(relocated)
    folders = list(dict.fromkeys(map(os.path.realpath, folders)))
    return [os.path.join(folder, name) for folder in folders for name in files.names_in(folder) if name.endswith(".md")]


def _relocated_memory(project: Project) -> str:
    """The client's `autoMemoryDirectory`, from the most specific settings file that has one."""
    names, roots = ("settings.local.json", "settings.json"), (project.root, project.main)
    in_the_project = [os.path.join(root, ".claude", name) for name in names for root in roots]
    for path in [*in_the_project, places.config("settings.json")]:
        folder = jsondata.string(settings_in(path).get("autoMemoryDirectory"))
        if folder and "\0" not in folder:
            return os.path.join(project.root, os.path.expanduser(folder))
    return ""


class _Checkouts:
    """A project's main checkout, and the worktrees that git has on record for it."""

    def __init__(self, project: Project) -> None:
        roots = [project.root, project.main]
        for admin in (os.path.join(project.main, ".git", "worktrees"), os.path.join(project.main, "worktrees")):
            for name in files.names_in(admin):
                if pointer := os.fsdecode(files.read(os.path.join(admin, name, "gitdir"), 8192) or b"").strip():
                    root = os.path.dirname(os.path.realpath(os.path.join(admin, name, pointer)))
                    if Project(root).main == project.main or not os.path.exists(root):
                        roots.append(root)
        self._roots = {normalize("NFC", root) for root in roots}

    def likely_folders(self) -> Iterator[str]:
        """The folders where Claude Code may keep their transcripts. A name alone proves nothing.

        One that the user named may hold any project, and an evening scan cannot tell which.
        """
        starts = [_letters(root) for root in self._roots]
        for name in files.names_in(places.config("projects")):
            letters, is_cut = _letters(name[:LONGEST_FOLDER_NAME]), len(name) > LONGEST_FOLDER_NAME
            is_alike = any(letters.startswith(start) or (is_cut and start.startswith(letters)) for start in starts)
            is_a_path = re.match("-|[A-Za-z]--", name) and name != os.environ.get(FOLDER_NAME_VARIABLE)
            if is_alike or not is_a_path:
                yield places.config("projects", name)

    def have_any_of(self, transcripts: list[str], folder: str) -> bool:
        """Whether any of these began in the project. If none says, their folder's name decides."""
        began = []
        for path in transcripts:
            with suppress(OSError, ValueError):
                cwd = launch_folder(path)
                began.append(os.path.realpath(cwd) if os.path.isabs(cwd) else cwd)
        if any(began):
            return any(map(self._contain, filter(None, began)))
        names = [*map(folder_name_of, self._roots), os.environ.get(FOLDER_NAME_VARIABLE)]
        return bool(folder) and os.path.basename(folder) in names

    def _contain(self, cwd: str) -> bool:
        """A repository inside the project is a project of its own."""
        folder = normalize("NFC", cwd)
        while os.path.normcase(folder) not in map(os.path.normcase, self._roots):
            if is_repository(folder) or folder == os.path.dirname(folder):
                return False
            folder = os.path.dirname(folder)
        return True


def _letters(path: str) -> str:
    return re.sub("[^a-zA-Z0-9]", "", path).lower()
