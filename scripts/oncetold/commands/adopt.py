"""`oncetold adopt`"""

from __future__ import annotations

import argparse

from oncetold.base.project import find_project
from oncetold.base.textfile import one_line
from oncetold.commands.propose import propose
from oncetold.commands.streams import print_json, print_lines
from oncetold.policy import ladder
from oncetold.stores.lessons import Library

_SETTLED = (*ladder.LIVE, "archived", "resolved", "implemented", "wont_fix")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lessons", nargs="*", metavar="ID", help="the entries to bring in; with none, lists them")
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> None:
    project = find_project()
    if args.lessons:
        return propose(project, {"kind": "adopt", "lessons": args.lessons}, args.json)
    found = [lesson for lesson in Library(project).lessons if lesson.entry.status not in _SETTLED]
    if args.json:
        return print_json([{"id": x.name, "status": x.entry.status, "summary": x.summary} for x in found])
    lines = [f"{x.name}  [{x.entry.status or 'no status'}]  {one_line(x.summary, 200)}" for x in found]
    return print_lines([*lines, "Pick some with `oncetold adopt ID...`."] if lines else ["Nothing to adopt."])
