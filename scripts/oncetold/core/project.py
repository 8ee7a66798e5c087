"""Which project a session is in, also after a `/cd` or a renaming, and how paths are stored."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from oncetold.core import files, jsondata, places
from oncetold.core.errors import Outside, Problem
from oncetold.core.ids import digest
from oncetold.core.text import TextFile

LEARNINGS = ".learnings"
CONFIG, MAIN = "<config>/", "<main>/"
PERSONAL = CONFIG + "learnings"
ANCHOR_VARIABLE = "ONCETOLD_PROJECT"
FOLDER_NAME_VARIABLE = "CLAUDE_CODE_PROJECT_DIR_NAME"  # the user's own name for the folder of transcripts
LONGEST_FOLDER_NAME = 200  # the client cuts a longer one, and adds a hash
_MAX_INSTRUCTION_BYTES = 2**20
_RECENT_BYTES = 2**20  # of a transcript; the first hook after a move finds its record near the end


class Project:
    """One checkout. Linked worktrees have their own `root`, and share `main` and the local state.

    Stored paths are labels that mean the same on any machine: relative to `root`, or led by <config>/ or <main>/.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.main = _main_checkout(root)
        name = re.sub("[^A-Za-z0-9]", "", os.path.basename(self.main))
        self.state = places.local("projects", f"{name[:30]}-{digest(os.path.normcase(self.main))}")

    def state_file(self, *parts: str) -> str:
        return os.path.join(self.state, *parts)

    def state_lock(self) -> files.Lock:
        if not os.path.exists(self.state_file(places.PROJECT_NOTE)):
            _note_owner(self)
        return files.Lock(self.state_file("lock"))

    def path(self, label: str) -> str:
        if label.startswith(CONFIG):
            return places.config(*label.removeprefix(CONFIG).split("/"))
        if label.startswith(MAIN):
            return os.path.join(self.main, *label.removeprefix(MAIN).split("/"))
        return os.path.join(self.root, os.path.expanduser(label) if label.startswith("~/") else label)

    def label(self, path: str) -> str:
        folders = {"": self.root, MAIN: self.main, CONFIG: places.config(), "~/": os.path.expanduser("~")}
        for prefix, folder in folders.items():
            if files.is_within(path, folder):
                return prefix + files.relative(path, folder)
        return path

    def display(self, label: str) -> str:
        """A label as a person would type it."""
        if not label.startswith((CONFIG, MAIN)):
            return label
        path, home = self.path(label), os.path.expanduser("~")
        return "~" + path[len(home) :] if files.is_within(path, home) else path

    def inside(self, label: str) -> str:
        """The real path. A project's links may not lead out of it; the user's own stores' may."""
        real = os.path.realpath(self.path(label))
        if label.startswith(CONFIG) or files.is_within(real, self.root) or files.is_within(real, self.main):
            return real
        raise Outside(f"{self.display(label)} leads outside the project, so it is not used; replace the link")

    def read(self, label: str, limit: int = files.MAX_FILE_BYTES) -> bytes | None:
        return files.read(self.inside(label), limit) if os.path.lexists(self.path(label)) else None

    def read_text(self, label: str, limit: int = files.MAX_FILE_BYTES) -> str:
        """Empty when there is no such file."""
        return TextFile(self.read(label, limit) or b"").text

    def text_if_readable(self, label: str) -> str:
        """An instruction file's text. Empty if it is too large, out of bounds or unreadable."""
        try:
            return self.read_text(label, _MAX_INSTRUCTION_BYTES)
        except (Problem, OSError, ValueError):
            return ""

    def has_loops(self) -> bool:
        return any(os.path.isdir(self.path(f"{prefix}{LEARNINGS}/loops")) for prefix in self.checkouts())

    def checkouts(self) -> list[str]:
        """The label prefixes of this checkout and, from a worktree, of the main one."""
        return [""] if self.main == self.root else ["", MAIN]


def find_project(cwd: str | None = None, session_id: str = "", transcript: str = "") -> Project:
    """The folder that the session was launched in, or moved to by the user, decides.

    So a `cd` in the shell does not change project, though entering a worktree of it does count.
    """
    here = os.path.realpath(cwd or os.getcwd())
    if anchor := _session_folder(cwd or "", session_id, transcript):
        project = Project(_root_of(os.path.realpath(anchor)))
        if here != project.root and (current := Project(_root_of(here))).state == project.state:
            project = current
    else:
        project = Project(_root_of(here, state_counts=True))
    if not os.path.isdir(project.state):
        _take_over_state(project)
    return project


def _root_of(start: str, state_counts: bool = False) -> str:
    """The nearest repository or, failing that, the nearest folder with lessons or local state."""
    folders = upwards(start)
    for folder in folders:
        if is_repository(folder):
            return folder
    for folder in folders:
        is_a_skill = os.path.basename(os.path.dirname(folder)) == "skills"
        if os.path.isdir(os.path.join(folder, LEARNINGS)) and not is_a_skill:
            return folder
        if state_counts and os.path.isdir(Project(folder).state):
            return folder
    return start


def is_repository(folder: str) -> bool:
    """The empty .git that Codex's sandbox may leave beside .codex does not count."""
    marker = os.path.join(folder, ".git")
    if os.path.isdir(marker) and os.path.isdir(os.path.join(folder, ".codex")):
        marker = os.path.join(marker, "HEAD")
    return os.path.lexists(marker)


def upwards(start: str) -> list[str]:
    """`start` and its parents, short of home and the root, which would make everything one project."""
    home, folders = os.path.realpath(os.path.expanduser("~")), _at_and_above(start)
    end = folders.index(home) if home in folders else len(folders) - 1
    return folders[:end] or [start]


def _at_and_above(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _main_checkout(root: str) -> str:
    """Believes a worktree's pointer only if the repository points back."""
    marker = os.path.join(root, ".git")
    if os.path.isfile(marker):
        with suppress(OSError, ValueError, Problem):
            admin = _follow(marker)
            if _follow(os.path.join(admin, "gitdir")) == os.path.realpath(marker):
                common = _follow(os.path.join(admin, "commondir"))
                return os.path.dirname(common) if os.path.basename(common) == ".git" else common
    return root


def _follow(pointer: str) -> str:
    target = os.fsdecode(files.read(pointer, 8192) or b"").strip().removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target))


# A session that is moved. No event tells of a `/cd`, and the launch folder in the environment stays
# as it was. But the client records it in the transcript, as it never does a `cd` in the shell. For the
# agent's commands, hooks note the launch folder, the new one, and whether that is still news.


def take_news_of_move(session_id: str) -> bool:
    """True once after each move."""
    note = places.moves(digest(session_id))
    launch, folder, news = _read_note(note)
    if news:
        with suppress(OSError):
            _write_note(note, launch, folder, "")
    return bool(news)


def _session_folder(cwd: str, session_id: str, transcript: str) -> str:
    """The folder that the session belongs to by now. Empty outside a session."""
    launch = os.environ.get("CLAUDE_PROJECT_DIR", "")
    session_id = session_id or os.environ.get("CLAUDE_CODE_SESSION_ID", "")
    note = places.moves(digest(session_id))
    may_have_moved = launch and transcript and cwd != launch
    if not (session_id and (may_have_moved or os.path.exists(note))):
        return launch or os.environ.get(ANCHOR_VARIABLE, "")
    noted_launch, noted, _ = _read_note(note)
    if not (launch and cwd):
        return noted or os.environ.get(ANCHOR_VARIABLE, "")
    folder = noted if noted_launch == launch else launch  # resumed elsewhere, it starts afresh
    if transcript:
        folder = _moved_to(transcript, launch, folder, cwd)
    if folder != (noted or launch):
        with suppress(OSError):  # the hooks can still follow it by the transcript
            _write_note(note, launch, folder, "new")
    return folder


def _moved_to(transcript: str, launch: str, last: str, cwd: str) -> str:
    candidates = [*_at_and_above(cwd), launch]
    with suppress(OSError, Problem, ValueError):
        recent = b"\n" + files.read_end(transcript, _RECENT_BYTES)
        record = recent[recent.rindex(b'\n{"type":"relocated"') + 1 :].partition(b"\n")[0]
        recorded = jsondata.string(jsondata.loads(record).get("relocatedCwd"))
        if recorded in [last, *candidates]:
            return recorded
    # With no such record, the transcript still lies in a folder that is named after the session's.
    name = os.path.basename(os.path.dirname(transcript))
    if os.path.exists(transcript):
        candidates = [last, *candidates]
    elif name == os.environ.get(FOLDER_NAME_VARIABLE):
        return cwd  # the agent has run nothing yet, so only the user can have gone there
    return next((folder for folder in candidates if folder_name_of(folder) == name[:LONGEST_FOLDER_NAME]), last)


def folder_name_of(folder: str) -> str:
    """Where the client keeps its transcripts: a dash for each UTF-16 unit but A-Z, a-z and 0-9."""
    name = re.sub("[^A-Za-z0-9]", lambda char: "--" if char[0] > "\uffff" else "-", folder)
    return name[:LONGEST_FOLDER_NAME]


# A project that is renamed. Its local state has a note of the folder, the repository's birthmark and the inode.


def likely_earlier_state(project: Project) -> str:
    """Guesses, by the inode, which state a folder without git had before it was renamed."""
    birthmark, inode = _identity(project.main)
    if birthmark:
        return ""
    return next((state for state, note in _orphans().items() if note[2] == inode), "")


def is_orphan(state: str) -> bool:
    folder, _, _ = _read_note(os.path.join(state, places.PROJECT_NOTE))
    return bool(folder) and not os.path.isdir(folder)


def _take_over_state(project: Project) -> None:
    """Takes the state of this repository's earlier name. A copy gets none: the original is there."""
    own, _ = _identity(project.main)
    if not own:
        return
    for state, (_, birthmark, _) in _orphans().items():
        if birthmark == own:
            with suppress(OSError):  # from a sandbox, or another process was quicker
                os.rename(state, project.state)
                _note_owner(project)
            return


def _orphans() -> dict[str, list[str]]:
    """The folders of local state whose projects are gone, each with its note."""
    states = [places.local("projects", name) for name in files.names_if_readable(places.local("projects"))]
    return {state: _read_note(os.path.join(state, places.PROJECT_NOTE)) for state in filter(is_orphan, states)}


def _note_owner(project: Project) -> None:
    _write_note(project.state_file(places.PROJECT_NOTE), project.main, *_identity(project.main))


def _identity(folder: str) -> tuple[str, str]:
    """What survives a renaming: a birthmark, from a file that git writes once, and the inode."""
    birthmark = inode = ""
    with suppress(OSError):
        inode = str(os.stat(folder).st_ino)
        status = os.stat(os.path.join(folder, ".git", "description"))
        birthmark = f"{status.st_ino}:{status.st_mtime_ns}"
    return birthmark, inode


def _read_note(path: str) -> list[str]:
    """Returns the note's three fields, which are empty if it is missing or damaged."""
    with suppress(OSError, Problem):
        fields = os.fsdecode(files.read(path) or b"").split("\0")
        if len(fields) == 3:
            return fields
    return ["", "", ""]


def _write_note(path: str, *fields: str) -> None:
    files.write_private(path, os.fsencode("\0".join(fields)))
