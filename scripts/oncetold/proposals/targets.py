"""Which files a change may touch."""

from __future__ import annotations

import os

from oncetold.clients import codex, copilot
from oncetold.core import files, globs, places
from oncetold.core.errors import Outside, Problem
from oncetold.core.project import LEARNINGS, Project
from oncetold.core.settings import Settings

# Files that run code or grant permissions. Compared in lower case, as macOS and Windows do.
_NEVER = (
    *(".git", ".gitconfig", ".githooks", ".husky", ".pre-commit-config.yaml", ".mcp.json", ".claude.json"),
    *(".claude-plugin", "hooks.json", "**/.claude/hooks", "**/.claude/settings*.json", "managed-settings.json"),
    f"**/{LEARNINGS}/config.json",
    *(".codex-plugin", "**/.codex/*.toml", "**/.codex/hooks", "**/.codex/rules", "**/.agents/plugins", ".plugin"),
    *(
        "**/.github/hooks",
        "**/.github/plugin",
        "**/.github/copilot/*.json",
        "**/.github/extensions",
        "**/.copilot/*.json",
    ),
    *("**/.gemini/*.json", "**/.gemini/hooks", "**/.gemini/policies", "**/.cursor/*.json", "**/.cursor/hooks"),
    *(".cursor-plugin", "opencode.json*", "**/.opencode/plugin*", "**/.opencode/tool*", "mcp.json"),
    *("**/.vscode/settings.json", "**/.github/lsp.json"),
)
_OWN_STORES = {"learnings": "*", "loops": "*.md", "rules": "/learned.md", "skills": "/*/SKILL.md", "agents": "/*.md"}


def checked_target(project: Project, label: str) -> str:
    """The real path of a file that may be written; otherwise says why it may not."""
    if "\0" in label:
        raise Problem("a path cannot hold a NUL character")
    written, name = os.path.abspath(project.path(label)), project.display(label)
    real = os.path.realpath(written)
    folder = _own_store(real) or _working_folder(project, real)
    if not folder:
        raise Outside(f"{name} is outside the project (links followed); choose a file inside it")
    plugin = os.path.realpath(places.plugin())
    if files.is_within(real, plugin) or files.is_within(real, os.path.realpath(places.PACKAGE)):
        raise Outside(f"{name} is part of the plugin, which is read-only; choose a file of your own")
    names = [files.relative(path, folder).lower() for path in (real, written) if files.is_within(path, folder)]
    if _is_settings(real) or any(globs.matches(pattern, path) for pattern in _NEVER for path in names):
        raise Outside(f"{name} is a git, settings or hook file, which no proposal may change; edit it yourself")
    return real


def notes_folder(settings: Settings) -> str | None:
    return os.path.realpath(os.path.expanduser(settings.notes_home)) if settings.notes_home else None


def _working_folder(project: Project, real: str) -> str | None:
    config = os.path.realpath(places.config())
    if files.is_within(real, config) and not files.is_within(project.root, config):
        return None  # even when the project is the home folder
    if files.is_within(real, project.root):
        return project.root
    if files.is_within(real, project.main) and LEARNINGS in files.relative(real, project.main).split("/"):
        return project.main
    notes = notes_folder(Settings(project))
    return notes if notes and files.is_within(real, notes) else None


def _own_store(real: str) -> str | None:
    for name, pattern in _OWN_STORES.items():
        store = os.path.realpath(places.config(name))
        if files.is_within(real, store) and globs.matches(pattern, files.relative(real, store)):
            return store
    return None


def _is_settings(real: str) -> bool:
    for home in (codex.home(), copilot.home()):
        if _is_a_clients_own(real, os.path.realpath(home)):
            return True
    personal = (("learnings", "config.json"), ("settings.json",), ("settings.local.json",), ("hooks",), ("oncetold",))
    return any(files.is_within(real.lower(), os.path.realpath(places.config(*parts)).lower()) for parts in personal)


def _is_a_clients_own(real: str, home: str) -> bool:
    """All that is in its folder, but for the checkouts that it keeps there."""
    is_inside = files.is_within(real.lower(), home.lower())
    return is_inside and not files.is_within(real, os.path.join(home, "worktrees"))
