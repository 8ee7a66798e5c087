"""Every question to git goes through here."""

from __future__ import annotations

import os

from oncetold.core.project import Project
from oncetold.core.text import TextFile

# A repository's own settings could name a program to watch files or to check signatures with.
_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false")


def git_command(folder: str, *arguments: str) -> list[str]:
    """One that fetches nothing and starts no program of the project's. It sets the variables for that too."""
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # Windows would look for git in the project first
    os.environ["GIT_NO_LAZY_FETCH"] = "1"
    return ["git", "-C", folder, *_NO_PROGRAMS, *arguments]


def ask_git(
    folder: str, *arguments: str, given: bytes = b"", worst_status: int = 0, seconds: float = 5
) -> bytes | None:
    """What it prints, or None if it cannot say."""
    import subprocess

    command = git_command(folder, *arguments)
    try:
        done = subprocess.run(command, input=given, capture_output=True, timeout=seconds)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if 0 <= done.returncode <= worst_status else None


def lines_holding(project: Project, words: list[str]) -> str:
    """From the last commit, since a file that is only staged or edited has not been shared with anyone."""
    patterns = [part for word in words for part in ("-e", word)]
    found = ask_git(project.root, "grep", "-h", "-I", "-i", "-F", "--no-color", *patterns, "HEAD", "--")
    return (found or b"").decode("utf-8", "replace")


def before_the_merge(project: Project, labels: list[str]) -> dict[str, str] | None:
    """Our side's text of each file, if a merge is under way or was the last commit."""
    for other_side, ours in (("MERGE_HEAD", "HEAD"), ("HEAD^2", "HEAD^1")):
        if ask_git(project.root, "rev-parse", "--quiet", "--verify", other_side):
            versions = {label: ask_git(project.root, "cat-file", "blob", f"{ours}:./{label}") for label in labels}
            return {label: TextFile(data or b"").text for label, data in versions.items()}
    return None


def ignored(project: Project, paths: list[str]) -> set[str] | None:
    """Those that git ignores, whether or not they exist. None if it cannot say."""
    asked = b"".join(os.fsencode(f"./{path}") + b"\0" for path in paths)
    found = ask_git(project.root, "check-ignore", "-z", "--stdin", given=asked, worst_status=1)
    if found is None:
        return None
    return {os.fsdecode(path).removeprefix("./") for path in found.split(b"\0") if path}


def changes_on_other_branches(project: Project, path: str) -> str:
    """To this file, as patches."""
    plainly = ("--no-textconv", "--no-ext-diff", "--no-show-signature", "--format=", "--patch", "--unified=0")
    found = ask_git(project.root, "log", *plainly, "--branches", "--remotes", "--not", "HEAD", "--", path)
    return (found or b"").decode("utf-8", "replace")
