"""Which files a change may touch, and what changes would do to them now. It writes nothing."""

from __future__ import annotations

import difflib
import os
from functools import cache, partial

from oncetold.clients.protocol import other_clients
from oncetold.core import files, globs, places
from oncetold.core.errors import Outside, Problem, Stale
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.settings import Settings
from oncetold.core.text import HOW_TO_CONVERT, TextFile, readable
from oncetold.proposals.changes import ApplyContext, Change, Convert, Create, Delete, LocalChange, rewrite

# Files that run code or grant permissions. Compared in lower case, as macOS and Windows do.
_NEVER = (
    *(".git", ".gitconfig", ".githooks", ".husky", ".pre-commit-config.yaml", f"**/{LEARNINGS}/config.json"),
    *(".mcp.json", "mcp.json", "hooks.json", ".plugin", "**/.vscode/settings.json", "**/.agents/plugins"),
    *(".claude.json", ".claude-plugin", "**/.claude/hooks", "**/.claude/settings*.json", "managed-settings.json"),
    *(".codex-plugin", "**/.codex/*.toml", "**/.codex/hooks", "**/.codex/rules"),
    *("**/.github/hooks", "**/.github/plugin", "**/.github/extensions", "**/.github/lsp.json"),
    *("**/.github/copilot/*.json", "**/.copilot/*.json"),
    *("**/.gemini/*.json", "**/.gemini/hooks", "**/.gemini/policies"),
    *(".cursor-plugin", "**/.cursor/*.json", "**/.cursor/hooks"),
    *("opencode.json*", "**/.opencode/plugin*", "**/.opencode/tool*"),
)
# In the client's folder of settings:
_OWN_SETTINGS = ("learnings/config.json", "settings.json", "settings.local.json", "hooks", "oncetold")
_OWN_STORES = {"learnings": "*", "loops": "*.md", "rules": "/learned.md", "skills": "/*/SKILL.md", "agents": "/*.md"}


class FilePlan:
    """One file's text, before and after its changes. None is a file that does not exist."""

    def __init__(self, label: str, path: str, data: bytes | None) -> None:
        self.label, self.path, self.data = label, path, data
        self.changes: list[Change] = []
        self._file = TextFile(data or b"")
        self.before = self.after = None if data is None else self._file.text

    def add(self, change: Change) -> None:
        self.changes.append(change)
        if isinstance(change, Convert):
            self._file = TextFile(change.recoded(self.data))
            self.before, self.after = None, self._file.text  # every line is to be seen anew
            return
        try:
            text = change.apply(self.after)
            if text and not self._file.can_hold(text):
                raise Stale("it cannot hold this text")
        except Stale as error:
            if self._file.is_unicode:
                raise
            raise Stale(f"{error}; it is not in UTF-8, so {HOW_TO_CONVERT} (give this file as `target`)") from error
        self.after = text

    @property
    def result(self) -> bytes:
        return b"" if self.after is None else self._file.encode(self.after)


class Plan:
    def __init__(self, project: Project, changes: list[Change]) -> None:
        self.project = project
        self.context = ApplyContext(project)
        self.notes: list[str] = []  # for the dialog, about what was added to the plan afterwards
        self.names: dict[str, str] = {}  # each provisional name, with the one that it gets
        self._files: dict[str, FilePlan] = {}  # by real path
        self._real_path = cache(partial(checked_target, project))
        changes = [part for change in changes for part in change.expanded(self.context)]
        for change in changes:
            if not isinstance(change, LocalChange):
                self._real_path(change.path)  # before a claim reads the file
                self.names.update(change.claim(self.context))
        self.changes = [self.add(change.substituted(self.names)) for change in changes]

    def add(self, change: Change) -> Change:
        """Returns the change, settled. One that a caller adds is neither shown nor recorded."""
        if isinstance(change, LocalChange):
            return change
        file = self.file(change.path)
        try:
            change = change.settled(file.after, self.context)
            file.add(change)
        except Stale as error:
            raise Stale(f"{self.project.display(change.path)}: {error}") from error
        return change

    def file(self, label: str) -> FilePlan:
        path = self._real_path(label)
        if path not in self._files:
            self._files[path] = FilePlan(label, path, files.read(path))
        return self._files[path]

    @property
    def files(self) -> list[FilePlan]:
        """The files that would change."""
        return [file for file in self._files.values() if file.after != file.before]

    @property
    def local_changes(self) -> list[LocalChange]:
        return [change for change in self.changes if isinstance(change, LocalChange)]

    def diff(self) -> str:
        lines: list[str] = []
        for file in self.files:
            name = self.project.display(file.label)
            before, after = (readable(text or "").splitlines() for text in (file.before, file.after))
            lines += difflib.unified_diff(before, after, name, name, lineterm="")
        lines += [readable(line) for change in self.local_changes for line in change.describe()]
        return "\n".join(lines) + "\n"


def change_between(label: str, old: str | None, new: str | None) -> Change:
    if old is None:
        return Create(label, new or "")
    if new is None:
        return Delete(label, old)
    return rewrite(label, old, new)


def checked_target(project: Project, label: str) -> str:
    """The real path of a file that may be written; otherwise says why it may not."""
    if "\0" in label:
        raise Problem("a path cannot hold a NUL character")
    written, name = os.path.abspath(project.path(label)), project.display(label)
    real = os.path.realpath(written)
    folder = _allowed_folder(project, real)
    if not folder:
        raise Outside(f"{name} is outside the project (links followed); choose a file inside it")
    if any(files.is_within(real, os.path.realpath(own)) for own in (places.plugin(), places.PACKAGE)):
        raise Outside(f"{name} is part of the plugin, which is read-only; choose a file of your own")
    names = [files.relative(path, folder).lower() for path in (real, written) if files.is_within(path, folder)]
    if _is_settings(real) or any(globs.matches(pattern, path) for pattern in _NEVER for path in names):
        raise Outside(f"{name} is a git, settings or hook file, which no proposal may change; edit it yourself")
    return real


def _allowed_folder(project: Project, real: str) -> str | None:
    """The store, checkout or folder of notes that holds this path."""
    for name, pattern in _OWN_STORES.items():
        store = os.path.realpath(places.config(name))
        if files.is_within(real, store) and globs.matches(pattern, files.relative(real, store)):
            return store
    config = os.path.realpath(places.config())
    if files.is_within(real, config) and not files.is_within(project.root, config):
        return None  # even when the project is the home folder
    if files.is_within(real, project.root):
        return project.root
    if files.is_within(real, project.main) and LEARNINGS in files.relative(real, project.main).split("/"):
        return project.main
    return notes_folder_of(real, Settings(project))


def notes_folder_of(path: str, settings: Settings) -> str | None:
    """The folder that the setting `notes_home` names, if the path is in it."""
    folder = os.path.realpath(os.path.expanduser(settings.notes_home or ""))
    return folder if settings.notes_home and files.is_within(path, folder) else None


def _is_settings(real: str) -> bool:
    """All that is in another client's folder counts, but for the checkouts that it keeps there."""
    homes = [os.path.realpath(client.home()) for client in other_clients()]
    paths = [home for home in homes if not files.is_within(real, os.path.join(home, "worktrees"))]
    paths += map(places.config, _OWN_SETTINGS)
    return any(files.is_within(real.lower(), os.path.realpath(path).lower()) for path in paths)
