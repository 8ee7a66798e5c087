"""Lessons whose checks enforce a rule that the user wrote in a file of their own.

They hold while the rule is still written there, in that file's folder, and from the day it was written.
"""

from __future__ import annotations

import os
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, islice

from oncetold.checks.model import COMMAND, EDIT, READ, STOP, Check
from oncetold.core import git
from oncetold.core.dates import stamp_of
from oncetold.core.markdown import COMMENT
from oncetold.core.project import CONFIG, MAIN, Project
from oncetold.core.text import TextFile, readable
from oncetold.lessons.entries import Entry
from oncetold.lessons.homes import BEGIN, END

_MAX_VERSIONS, _MAX_PLACES = 1000, 20
_GIT_SECONDS = 10
_IN_A_FOLDER = re.compile(  # the files that clients load only for work in their own folder
    r"(?P<folder>[^<~/.].*?)/(?:\.claude/CLAUDE\.md|\.(?:claude|cursor)/rules/.+|\.cursorrules"
    r"|(?:CLAUDE|AGENTS|GEMINI)(?:\.local|\.override)?\.md)",
    re.IGNORECASE,
)
_LEAD = re.compile(r"^\s*(?:(?:[-*+>]|#+|\d{1,3}[.)]|\[[ xX]\])\s+)*")  # bullets and the like
# A blank line, a heading, a row of a table, a fence, the edge of front matter, or a tag by itself.
_NO_PROSE = re.compile(r"\s*(?:#|\||```|(?:[-=*_]{3,}|</?\w+>)?\s*$)")
# The shared block only repeats the lessons, so a rule is no more written there than in a comment.
_NOT_RULES = re.compile(f"{BEGIN}(?:(?!{BEGIN}).)*?{END}|{COMMENT.pattern}", re.DOTALL)
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--", "*_`\\\ufeff")

_readable = lru_cache(maxsize=8)(readable)  # many lessons name one file


def file_of(entry: Entry) -> str:
    """The label of the file that holds the rule; empty for any other lesson."""
    return entry.value("Enforces")


def text_of(project: Project, label: str) -> str:
    """The text of the file that a lesson names; empty if it cannot or may not be read."""
    if label.startswith(CONFIG) and (".." in label or not label.endswith(".md")):
        return ""
    return _readable(project.text_if_readable(label))


def is_still_written(project: Project, entry: Entry, checkout: str = "") -> bool:
    rule = entry.value("Rule-Text")
    now = whole_sentences(text_of(project, checkout + file_of(entry)), rule)
    return bool(now) and _bare(now) == _bare(rule)


def has_lost_its_rule(project: Project, entry: Entry, label: str = "") -> bool:
    """`label` is the lesson's file. A lesson of the main checkout may have its rule there too."""
    if not (file_of(entry) and entry.value("Rule-Text")) or is_still_written(project, entry):
        return False
    return not (label.startswith(MAIN) and is_still_written(project, entry, MAIN))


def lines_of_rule(text: str, quote: str) -> tuple[int, int] | None:
    """The numbers of its first and last line, from 1. A rule that is commented out is not there."""
    return next(_places_of(text, quote), None)


def _places_of(text: str, quote: str) -> Iterator[tuple[int, int]]:
    wanted = _bare(quote)
    joined, ends = _searchable(text)
    start = joined.find(wanted)
    while wanted and start >= 0:
        yield bisect_right(ends, start) + 1, bisect_right(ends, start + len(wanted) - 1) + 1
        start = joined.find(wanted, start + len(wanted))


def whole_sentences(text: str, quote: str) -> str:
    """The quote, with the rest of the sentences that it is a part of; empty if it is not in the text.

    An exception that is added to a rule, as in "Never push, unless asked", so changes what this gives.
    Of several places, one where the quote is all of its sentences wins, or else the first.
    """
    longer = ""
    for first, last in islice(_places_of(text, quote), _MAX_PLACES):
        paragraph = _paragraph_around(text, first - 1, last)
        sentences = re.sub(r"([.!?][*_)\"”]*) |([。！？])", r"\1\2\n", paragraph)
        for start, end in list(islice(_places_of(sentences, quote), _MAX_PLACES)) or [(1, len(sentences))]:
            found = " ".join(sentences.split("\n")[start - 1 : end])
            if _bare(found) == _bare(quote):
                return found
            longer = longer or found
    return longer


def _paragraph_around(text: str, start: int, end: int) -> str:
    """The lines from `start` up to `end` and those that they run on with, as one line."""
    lines = _rules_only(text).splitlines()
    fences = sum(line.lstrip().startswith(("```", "~~~")) for line in lines[:start])
    if fences % 2 == 0:  # in code, each line stands alone
        while start > 0 and _are_one_paragraph(lines[start - 1], lines[start]):
            start -= 1
        while end < len(lines) and _are_one_paragraph(lines[end - 1], lines[end]):
            end += 1
    return " ".join(word for line in lines[start:end] for word in _LEAD.sub("", line).split())


def _are_one_paragraph(line: str, following: str) -> bool:
    if _NO_PROSE.match(line) or _NO_PROSE.match(following):
        return False
    lead = following.removesuffix(_LEAD.sub("", following))
    return not lead.strip("> \t")


@lru_cache(maxsize=8)
def _searchable(text: str) -> tuple[str, list[int]]:
    """Its bare lines as one text, and where each of them ends."""
    lines = _bare_lines(_rules_only(text))
    return "".join(lines), list(accumulate(map(len, lines)))


def _rules_only(text: str) -> str:
    """Comments and the shared block become blank lines."""
    if "-->" not in text:
        return text
    return _NOT_RULES.sub(lambda found: "\n" * found[0].count("\n"), text)


def _bare(rule: str) -> str:
    return "".join(_bare_lines(rule)).rstrip(".!;:,。")


def _bare_lines(text: str) -> list[str]:
    """Without bullets, emphasis, case, curly quotes and spaces, which change no rule."""
    lines = unicodedata.normalize("NFC", text).casefold().splitlines()
    return ["".join(_LEAD.sub("", line).translate(_PLAIN).split()) for line in lines]


def folder_of(label: str) -> str:
    """The folder in which the rules of this file hold; empty if that is the whole project."""
    found = _IN_A_FOLDER.fullmatch(label)
    return found["folder"] if found else ""


def within_its_folder(check: Check, label: str, project: Project | None) -> Check:
    """Narrows the check of a rule in, say, apps/api/CLAUDE.md to that folder. Twice is the same as once."""
    folder = folder_of(label)
    if not folder:
        return check
    paths = [_below(folder, glob, project) for glob in check.paths]
    after = [_below(folder, glob, project) for glob in check.after]
    is_about_earlier_edits = check.on == STOP or (check.on == COMMAND and (check.need or after))
    if is_about_earlier_edits and not paths:
        after = after or [_below(folder, "*", project)]
    elif check.on in (COMMAND, EDIT, READ):
        paths = paths or [_below(folder, "*", project)]
    return check._replace(paths=paths or (), after=after or ())


def _below(folder: str, glob: str, project: Project | None) -> str:
    if glob.startswith("!"):
        return "!" + _below(folder, glob[1:], project)
    prefix = re.sub(r"[*?\[{]", r"\\\g<0>", folder)
    path = glob.removeprefix("./").removeprefix("/")
    if glob.startswith(("~/", "//")) or f"{path}/".startswith((f"{prefix}/", f"{folder}/")):
        return glob
    if path in ("*", "**", ".", ""):
        return f"{prefix}/**"
    if "/" not in glob.rstrip("/"):
        return f"{prefix}/**/{path}"
    # A path with a slash may be written from the root or from the folder, and the disk knows which.
    top = path.partition("/")[0]
    if project and os.path.lexists(project.path(top)) and not os.path.lexists(project.path(f"{folder}/{top}")):
        return glob
    return f"{prefix}/{path}"


def written_at(entry: Entry) -> str:
    """From when a lesson's rule could be broken: a time or a day, in UTC. Empty if that is not known."""
    if file_of(entry):
        return entry.value("Rule-Written")
    logged, day = entry.value("Logged"), entry.date("Logged")
    return logged if logged.startswith(day) and logged.endswith("Z") else day


def date_of_rule(path: str, quote: str) -> str:
    """When the words were written, or else the file if they are not committed. Empty if git cannot tell."""
    folder, name = os.path.split(path)
    with suppress(git.GitError):
        if _versions_of(folder, name, "HEAD"):
            committed = _first_committed(folder, name, "HEAD", quote)
            return stamp_of(os.path.getmtime(path)) if committed is None else committed
    return ""


def _first_committed(folder: str, name: str, up_to: str, quote: str) -> str | None:
    """When the words first stood in any file. None if never; empty at a shallow clone's edge."""
    for seconds, commit, text in _versions_of(folder, name, up_to):
        if not lines_of_rule(text, quote):
            continue
        parent = git.commit_of(folder, f"{commit}^")
        if not parent:
            record = git.git_text(folder, "cat-file", "commit", commit).partition("\n\n")[0]
            return "" if "\nparent " in record else stamp_of(seconds)
        # Rules are often split off from one file into another.
        changed = git.diff(folder, "--no-renames", "--diff-filter=DM", parent, commit)
        pages = {file.old_blob: file.path for file in changed if file.path.endswith(".md")}
        for blob, earlier in _texts_of(folder, list(pages)).items():
            if lines_of_rule(earlier, quote):
                root = git.git_text(folder, "rev-parse", "--show-toplevel")
                return _first_committed(root, pages[blob], parent, quote)
        return stamp_of(seconds)
    return None


@lru_cache(maxsize=4)  # many drafts quote one file
def _versions_of(folder: str, name: str, up_to: str) -> list[tuple[int, str, str]]:
    """The time, the commit and the text of each, the oldest first."""
    options = ("--follow", "--raw", "--no-abbrev", "--format=%at %H", f"-{_MAX_VERSIONS}")
    command = ("--literal-pathspecs", "log", *options, up_to, "--", name)
    log = git.git_text(folder, *command, worst_status=255, seconds=_GIT_SECONDS)  # a part is of use too
    found = re.findall(r"^(\d+) (\w+)\n+:\d+ \d+ \w+ (\w+)", log, re.MULTILINE)
    texts = _texts_of(folder, [blob for _, _, blob in found])
    return sorted((int(seconds), commit, texts.get(blob, "")) for seconds, commit, blob in found)


def _texts_of(folder: str, blobs: list[str]) -> dict[str, str]:
    sizes = git.blob_sizes(folder, blobs, _GIT_SECONDS)
    return {blob: TextFile(data).text for blob, data in git.read_blobs(folder, sizes, _GIT_SECONDS)}
