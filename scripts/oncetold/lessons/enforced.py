"""Lessons whose checks enforce a rule that the user wrote in a file of their own: where and since when."""

from __future__ import annotations

import os
import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from oncetold.checks.model import COMMAND, EDIT, READ, STOP, Check
from oncetold.core.dates import stamp_of
from oncetold.core.git import ask_git
from oncetold.core.markdown import COMMENT
from oncetold.core.project import CONFIG, MAIN, Project
from oncetold.core.text import TextFile, readable
from oncetold.lessons.entries import Entry

_MAX_VERSIONS = 1000
_GIT_SECONDS = 10
_IN_A_FOLDER = re.compile(  # the files that clients load only for work in their own folder
    r"(?P<folder>[^<~/.].*?)/(?:\.claude/CLAUDE\.md|\.(?:claude|cursor)/rules/.+|\.cursorrules"
    r"|(?:CLAUDE|AGENTS|GEMINI)(?:\.local|\.override)?\.md)",
    re.IGNORECASE,
)
_LEAD = re.compile(r"^\s*(?:(?:[-*+>]|#+|\d{1,3}[.)]|\[[ xX]\])\s+)*")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--", "*_`\\\ufeff")
_ENDINGS = ".!;:,。"

_readable = lru_cache(maxsize=8)(readable)  # many lessons name one file


def file_of(entry: Entry) -> str:
    """The label of the file that holds the rule; empty for any other lesson."""
    return entry.value("Enforces")


def text_of(project: Project, label: str) -> str:
    """A lesson file may name anything, and what cannot be read holds no rule."""
    if label.startswith(CONFIG) and (".." in label or not label.endswith(".md")):
        return ""
    return _readable(project.text_if_readable(label))


def is_still_written(project: Project, entry: Entry, checkout: str = "") -> bool:
    rule = entry.value("Rule-Text")
    now = whole_sentences(text_of(project, checkout + file_of(entry)), rule)
    return bool(now) and _are_alike(now, rule)


def has_lost_its_rule(project: Project, entry: Entry, label: str = "") -> bool:
    """`label` is the lesson's file. One that a worktree reads from the main checkout may have its rule there too."""
    if not (file_of(entry) and entry.value("Rule-Text")) or is_still_written(project, entry):
        return False
    return not (label.startswith(MAIN) and is_still_written(project, entry, MAIN))


def lines_of_rule(text: str, quote: str) -> tuple[int, int] | None:
    """The numbers of its first and last line, from 1. A rule that is commented out is not there."""
    wanted = "".join(_bare_lines(quote)).rstrip(_ENDINGS)
    joined, ends = _prepared(text)
    start = joined.find(wanted) if wanted else -1
    if start < 0:
        return None
    return bisect_right(ends, start) + 1, bisect_right(ends, start + len(wanted) - 1) + 1


def whole_sentences(text: str, quote: str) -> str:
    """The quote, with the rest of the sentences that it is a part of; empty if it is not in the text.

    An exception that is added to a rule, as in "Never push, unless asked", then changes what this gives.
    """
    place = lines_of_rule(text, quote)
    if place is None:
        return ""
    lines = _uncommented(text).splitlines()
    first, last = place[0] - 1, place[1]
    is_code = sum(line.lstrip().startswith(("```", "~~~")) for line in lines[:first]) % 2  # each line stands alone
    while not is_code and first > 0 and _goes_on(lines[first - 1], lines[first]):
        first -= 1
    while not is_code and last < len(lines) and _goes_on(lines[last - 1], lines[last]):
        last += 1
    paragraph = " ".join(" ".join([_LEAD.sub("", line) for line in lines[first:last]]).split())
    sentences = re.sub(r"([.!?][*_)\"”]*) |([。！？])", r"\1\2\n", paragraph)
    start, end = lines_of_rule(sentences, quote) or (1, len(sentences))
    return " ".join(sentences.split("\n")[start - 1 : end])


def _are_alike(one: str, other: str) -> bool:
    return "".join(_bare_lines(one)).rstrip(_ENDINGS) == "".join(_bare_lines(other)).rstrip(_ENDINGS)


def _goes_on(line: str, following: str) -> bool:
    """Whether the two are one paragraph."""
    is_apart = any(not text.strip() or text.lstrip().startswith(("#", "|", "```")) for text in (line, following))
    return not is_apart and not following[: len(following) - len(_LEAD.sub("", following))].strip("> \t")


@lru_cache(maxsize=8)
def _prepared(text: str) -> tuple[str, list[int]]:
    lines = _bare_lines(_uncommented(text))
    return "".join(lines), list(accumulate(map(len, lines)))


def _uncommented(text: str) -> str:
    return COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text) if "-->" in text else text


def _bare_lines(text: str) -> list[str]:
    lines = unicodedata.normalize("NFC", text).casefold().splitlines()
    return ["".join(_LEAD.sub("", line).translate(_PLAIN).split()) for line in lines]


def folder_of(label: str) -> str:
    """The folder in which the rules of this file hold; empty if that is the whole project."""
    found = _IN_A_FOLDER.fullmatch(label)
    return found["folder"] if found else ""


def within_its_folder(check: Check, label: str, project: Project | None) -> Check:
    """Narrows the check of a rule in a file such as apps/api/CLAUDE.md to that folder. Twice is the same as once."""
    folder = folder_of(label)
    if not folder:
        return check
    paths, after = ([_below(folder, glob, project) for glob in globs] for globs in (check.paths, check.after))
    is_about_earlier_edits = check.on == STOP or (check.on == COMMAND and (check.need or check.after))
    if is_about_earlier_edits and not paths:
        after = after or [_below(folder, "*", project)]
    elif check.on in (COMMAND, EDIT, READ):
        paths = paths or [_below(folder, "*", project)]
    return check._replace(paths=paths or (), after=after or ())


def _below(folder: str, glob: str, project: Project | None) -> str:
    """A path with a slash may be written from the root or from the folder, and the disk knows which."""
    if glob.startswith("!"):
        return "!" + _below(folder, glob[1:], project)
    prefix, path = re.sub(r"[*?\[{]", r"\\\g<0>", folder), glob.removeprefix("./").removeprefix("/")
    if glob.startswith(("~/", "//")) or f"{path}/".startswith((f"{prefix}/", f"{folder}/")):
        return glob
    if path in ("*", "**", ".", ""):
        return f"{prefix}/**"
    if "/" not in glob.rstrip("/"):
        return f"{prefix}/**/{path}"
    first = path.partition("/")[0]
    if project and os.path.lexists(project.path(first)) and not os.path.lexists(project.path(f"{folder}/{first}")):
        return glob
    return f"{prefix}/{path}"


def written_at(entry: Entry) -> str:
    """From when a lesson's rule could be broken: a time or a day, in UTC. Empty if that is not known."""
    if file_of(entry):
        return entry.value("Rule-Written")
    logged = entry.value("Logged")
    return logged if logged.endswith("Z") and logged.startswith(entry.date("Logged")) else entry.date("Logged")


def date_of_rule(path: str, quote: str) -> str:
    """When the words were written. Those that are not committed are as old as the file; empty if git cannot tell."""
    versions = _versions_of(*os.path.split(path))
    if not versions:
        return ""
    committed = versions.first_with(quote)
    return stamp_of(os.path.getmtime(path)) if committed is None else committed


@lru_cache(maxsize=4)  # many drafts quote one file
def _versions_of(folder: str, name: str) -> Versions:
    return Versions(folder, name)


class _Version(NamedTuple):
    seconds: int
    commit: str
    text: str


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
        texts = _texts_of(folder, blobs)
        self._versions = sorted(_Version(seconds, commit, text) for (seconds, commit), text in zip(commits, texts))

    def first_with(self, quote: str) -> str | None:
        """When the words were first committed, however they were wrapped or moved since. None if they never were.

        Empty if that was at the edge of a shallow clone, where they may be older.
        """
        first = next((version for version in self._versions if lines_of_rule(version.text, quote)), None)
        if first is None:
            return None
        if self._is_the_edge(first.commit):
            return ""
        earlier = self._before_a_move(first.commit, quote)
        return stamp_of(first.seconds) if earlier is None else earlier

    def _is_the_edge(self, commit: str) -> bool:
        """Its own record names a parent that this clone does not have."""
        if _git(self._folder, ["rev-parse", "--quiet", "--verify", f"{commit}^"]):
            return False
        return b"\nparent " in _git(self._folder, ["cat-file", "commit", commit]).partition(b"\n\n")[0]

    def _before_a_move(self, commit: str, quote: str) -> str | None:
        """Rules are often split off from one file into another. None if these words were new in that commit."""
        changed = _git(self._folder, ["diff-tree", "-r", "-z", "--diff-filter=DM", f"{commit}^", commit]).split(b"\0")
        pages = {os.fsdecode(path): about.split()[2].decode() for about, path in zip(changed[::2], changed[1::2])}
        pages = {path: blob for path, blob in pages.items() if path.endswith(".md")}
        for path, text in zip(pages, _texts_of(self._folder, list(pages.values()))):
            if lines_of_rule(text, quote):
                root = os.fsdecode(_git(self._folder, ["rev-parse", "--show-toplevel"])).rstrip("\n")
                return Versions(root, path, f"{commit}^").first_with(quote)
        return None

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
