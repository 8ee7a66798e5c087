"""What the project's git already holds. With no git, or no commit, that is nothing."""

from __future__ import annotations

import subprocess

from oncetold.base.project import Project
from oncetold.base.textfile import TextFile

_PATIENCE_SECONDS = 5


def lines_holding(project: Project, words: list[str]) -> str:
    """From the last commit, since a file that is only staged or edited has not been shared with anyone."""
    patterns = [part for word in words for part in ("-e", word)]
    found = _git(project, "grep", "-h", "-I", "-i", "-F", "--no-color", *patterns, "HEAD", "--")
    return (found or b"").decode("utf-8", "replace")


def before_the_merge(project: Project, labels: list[str]) -> dict[str, str] | None:
    """Our side's text of each file, if a merge is under way or was the last commit."""
    for other_side, ours in (("MERGE_HEAD", "HEAD"), ("HEAD^2", "HEAD^1")):
        if _git(project, "rev-parse", "--quiet", "--verify", other_side):
            versions = {label: _git(project, "cat-file", "blob", f"{ours}:./{label}") for label in labels}
            return {label: TextFile(data or b"").text for label, data in versions.items()}
    return None


def _git(project: Project, *arguments: str) -> bytes | None:
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=project.root, capture_output=True, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None
