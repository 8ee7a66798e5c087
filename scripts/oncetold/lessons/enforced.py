"""Lessons whose checks enforce a rule that the user wrote in a file of their own."""

from __future__ import annotations

import os

from oncetold.clients.transcripts.events import stamp_of
from oncetold.core.git import ask_git
from oncetold.core.project import CONFIG, Project
from oncetold.core.text import TextFile
from oncetold.lessons.entries import Entry
from oncetold.lessons.rules import are_alike, lines_of_rule, whole_sentences

_MAX_VERSIONS = 1000
_GIT_SECONDS = 10


def file_of(entry: Entry) -> str:
    """The label of the file that holds the rule; empty for any other lesson."""
    return entry.value("Enforces")


def text_of(project: Project, label: str) -> str:
    """A lesson file may name anything, and what cannot be read holds no rule."""
    if label.startswith(CONFIG) and (".." in label or not label.endswith(".md")):
        return ""
    return project.text_if_readable(label)


def is_still_written(project: Project, entry: Entry) -> bool:
    rule = entry.value("Rule-Text")
    now = whole_sentences(text_of(project, file_of(entry)), rule)
    return bool(now) and are_alike(now, rule)


def written_at(entry: Entry) -> str:
    """From when a lesson's rule could be broken: a time or a day, in UTC. Empty if that is not known."""
    if file_of(entry):
        return entry.value("Rule-Written")
    logged = entry.value("Logged")
    return logged if logged.endswith("Z") and logged.startswith(entry.date("Logged")) else entry.date("Logged")


class Versions:
    """A file's committed versions, of which there are none if git does not know it."""

    def __init__(self, folder: str, name: str, up_to: str = "HEAD") -> None:
        self._folder = folder
        log = ["log", "--follow", "--raw", "--no-abbrev", "--format=%at %H", f"-{_MAX_VERSIONS}", up_to, "--", name]
        commits, blobs = [], []
        seconds = commit = ""
        for line in _git(folder, log).decode(errors="replace").splitlines():
            if line[:1].isdecimal():
                seconds, commit = line.split()
            elif line.startswith(":"):
                commits.append((int(seconds), commit))
                blobs.append(line.split()[3])
        # The time, the commit and the text.
        self._versions = [(*commit, text) for commit, text in zip(commits, _texts_of(folder, blobs))]

    def first_with(self, quote: str) -> str:
        """When the words were first committed. Unlike `git blame`, this sees past a rewrapped or moved line."""
        for seconds, commit, text in sorted(self._versions):
            if lines_of_rule(text, quote):
                return self._before_a_move(commit, quote) or stamp_of(seconds)
        return ""

    def _before_a_move(self, commit: str, quote: str) -> str:
        """Rules are often split off from one file into another. Empty if these words were new in that commit."""
        changed = _git(self._folder, ["diff-tree", "-r", "-z", "--diff-filter=DM", f"{commit}^", commit]).split(b"\0")
        pages = {os.fsdecode(path): about.split()[2].decode() for about, path in zip(changed[::2], changed[1::2])}
        pages = {path: blob for path, blob in pages.items() if path.endswith(".md")}
        for path, text in zip(pages, _texts_of(self._folder, list(pages.values()))):
            if lines_of_rule(text, quote):
                root = os.fsdecode(_git(self._folder, ["rev-parse", "--show-toplevel"])).rstrip("\n")
                return Versions(root, path, f"{commit}^").first_with(quote)
        return ""

    def __bool__(self) -> bool:
        return bool(self._versions)


def _texts_of(folder: str, blobs: list[str]) -> list[str]:
    if not blobs:
        return []
    return _texts_in(_git(folder, ["cat-file", "--batch"], "\n".join([*blobs, ""]).encode()))


def _texts_in(batch: bytes) -> list[str]:
    """Each object is a line that ends with its size, or with `missing`, and then its bytes."""
    texts = []
    at = 0
    while (end := batch.find(b"\n", at)) >= 0:
        size = batch[at:end].rpartition(b" ")[2]
        at = end + 1
        if size.isdigit():
            texts.append(TextFile(batch[at : at + int(size)]).text)
            at += int(size) + 1
        else:
            texts.append("")
    return texts


def _git(folder: str, arguments: list[str], given: bytes = b"") -> bytes:
    """Whatever it printed before it failed is still of use."""
    found = ask_git(folder, "--literal-pathspecs", *arguments, given=given, worst_status=255, seconds=_GIT_SECONDS)
    return found or b""
