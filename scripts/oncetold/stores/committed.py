"""What the project's git already holds. With no git, or no commit, that is nothing."""

from __future__ import annotations

import os

from oncetold.base.project import Project, ask_git
from oncetold.base.textfile import TextFile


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
