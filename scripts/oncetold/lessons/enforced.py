"""Lessons whose checks enforce a rule that the user wrote in a file of their own: where and since when."""

from __future__ import annotations

import io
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
    folder, name = os.path.split(path)
    if not _versions_of(folder, name, "HEAD"):
        return ""
    committed = _first_committed(folder, name, "HEAD", quote)
    return stamp_of(os.path.getmtime(path)) if committed is None else committed


def _first_committed(folder: str, name: str, up_to: str, quote: str) -> str | None:
    """However the words were wrapped or moved since. None if they never were; empty at the edge of a shallow clone."""
    first = next((version for version in _versions_of(folder, name, up_to) if lines_of_rule(version.text, quote)), None)
    if first is None:
        return None
    parent = f"{first.commit}^"
    if not _git(folder, "rev-parse", "--quiet", "--verify", parent):
        record = _git(folder, "cat-file", "commit", first.commit).partition(b"\n\n")[0]
        return "" if b"\nparent " in record else stamp_of(first.seconds)
    # Rules are often split off from one file into another.
    changed = os.fsdecode(_git(folder, "diff-tree", "-r", "-z", "--diff-filter=DM", parent, first.commit)).split("\0")
    pages = {path: about.split()[2] for about, path in zip(changed[::2], changed[1::2]) if path.endswith(".md")}
    for path, text in zip(pages, _texts_of(folder, list(pages.values()))):
        if lines_of_rule(text, quote):
            root = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).rstrip("\n")
            return _first_committed(root, path, parent, quote)
    return stamp_of(first.seconds)


class _Version(NamedTuple):
    seconds: int
    commit: str
    text: str


@lru_cache(maxsize=4)  # many drafts quote one file
def _versions_of(folder: str, name: str, up_to: str) -> list[_Version]:
    """The oldest first."""
    options = ("--follow", "--raw", "--no-abbrev", "--format=%at %H", f"-{_MAX_VERSIONS}")
    log = _git(folder, "log", *options, up_to, "--", name).decode(errors="replace")
    found = re.findall(r"^(\d+) (\w+)\n+:\d+ \d+ \w+ (\w+)", log, re.MULTILINE)
    texts = _texts_of(folder, [blob for _, _, blob in found])
    return sorted(_Version(int(seconds), commit, text) for (seconds, commit, _), text in zip(found, texts))


def _texts_of(folder: str, blobs: list[str]) -> list[str]:
    """git prints a line that ends with each object's size, or with `missing`, and then its bytes."""
    batch = io.BytesIO(_git(folder, "cat-file", "--batch", given="".join(f"{blob}\n" for blob in blobs).encode()))
    texts = []
    for heading in batch:
        size = heading.split()[-1]
        texts.append(TextFile(batch.read(int(size) + 1)[:-1]).text if size.isdigit() else "")
    return texts


def _git(folder: str, *arguments: str, given: bytes = b"") -> bytes:
    """Whatever it printed before it failed is still of use."""
    found = ask_git(folder, "--literal-pathspecs", *arguments, given=given, worst_status=255, seconds=_GIT_SECONDS)
    return found or b""
