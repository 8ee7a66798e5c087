"""What the project's git already holds. With no git, or no commit, that is nothing."""

from __future__ import annotations

import os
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


def ignored(project: Project, paths: list[str]) -> set[str] | None:
    """Those that git ignores, whether or not they exist. None if it cannot say."""
    asked = b"".join(os.fsencode(f"./{path}") + b"\0" for path in paths)
    found = _git(project, "check-ignore", "-z", "--stdin", given=asked, worst_status=1)
    if found is None:
        return None
    return {os.fsdecode(path).removeprefix("./") for path in found.split(b"\0") if path}


def changes_on_other_branches(project: Project, path: str) -> str:
    """To this file, as patches."""
    plainly = ("--no-textconv", "--no-ext-diff", "--no-show-signature", "--format=", "--patch", "--unified=0")
    found = _git(project, "log", *plainly, "--branches", "--remotes", "--not", "HEAD", "--", path)
    return (found or b"").decode("utf-8", "replace")


def _git(project: Project, *arguments: str, given: bytes = b"", worst_status: int = 0) -> bytes | None:
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # Windows would look for git in the project first
    os.environ["GIT_NO_LAZY_FETCH"] = "1"
    try:
        done = subprocess.run(command, cwd=project.root, input=given, capture_output=True, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if 0 <= done.returncode <= worst_status else None
