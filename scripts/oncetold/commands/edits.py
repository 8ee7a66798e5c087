"""`oncetold edits`"""

from __future__ import annotations

import argparse
import os

from oncetold.base import files
from oncetold.base.errors import Problem
from oncetold.base.project import Project, find_project
from oncetold.base.textfile import counted, one_line
from oncetold.commands.streams import print_lines
from oncetold.masking import mask
from oncetold.policy.settings import denied_names
from oncetold.scanning.afterwards import RECENT_DAYS, Afterwards, changes, written_files

_MAX_FILES, _MAX_REMARKS = 8, 5
_ROOM_FOR_ONE, _ROOM_FOR_EACH = 12_000, 2000  # characters
_CAVEAT = "A shell command or a merge may have made these changes, so ask before drawing a lesson."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="only this file of the project, at more length")


def run(args: argparse.Namespace) -> None:
    project = find_project()
    only = _named_file(project, args.file) if args.file else None
    histories = written_files(project, only)
    if only and not histories and not os.path.exists(only):
        raise Problem(f"there is no file {one_line(args.file, 200)!r}; name a file that the agent wrote")
    if not histories:
        subject = "that file" if only else "any file of this project"
        print(f"No edits: the transcripts of the last {RECENT_DAYS} days do not show the agent writing {subject}.")
    elif found := list(changes(project, histories)):
        print_lines(_report(found, denied_names(project)))
    else:
        written = counted(len(histories), "file")
        print(f"No edits: nothing has changed in the {written} that the agent wrote, formatting aside.")


def _named_file(project: Project, name: str) -> str:
    real = os.path.realpath(name)
    if not files.is_within(real, project.root) or os.path.isdir(real):
        raise Problem(f"{one_line(name, 200)!r} is not a file inside the project; name one that is, or none")
    return real


def _report(found: list[Afterwards], names: list[str]) -> list[str]:
    differing = [change for change in found if not change.remark]
    room = _ROOM_FOR_ONE if len(differing) == 1 else _ROOM_FOR_EACH
    lines = [_CAVEAT] if differing else []
    for change in differing[:_MAX_FILES]:
        hidden = f"{mask(change.label, names)} differs only in text that is masked."
        lines += ["", *(_capped(change.diff(names), room) or [hidden])]
    remarks = [f"{mask(change.label, names)} {change.remark}." for change in found if change.remark]
    lines += remarks[:_MAX_REMARKS]
    if more := len(differing[_MAX_FILES:]) + len(remarks[_MAX_REMARKS:]):
        lines.append(f"{counted(more, 'more file')} left out; `oncetold edits FILE` shows one.")
    return lines


def _capped(diff: list[str], room: int) -> list[str]:
    width = room // 6  # a paragraph of prose is one line, and the change may be at its end
    lines = [line if len(line) <= width else line[: width - 1] + "…" for line in diff]
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return [*lines[:count], f"… {counted(len(lines) - count, 'more line')} left out"]
    return lines
