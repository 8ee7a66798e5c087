"""`oncetold stats`"""

from __future__ import annotations

import argparse
import re

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.commands.streams import print_json, print_lines
from oncetold.reports.stats import gather


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")
    parser.add_argument(
        "--month",
        nargs="?",
        const=clock.today()[:7],
        default="",
        metavar="YYYY-MM",
        help="a rollup in Markdown; by default of this month",
    )


def run(args: argparse.Namespace) -> None:
    if args.month and not re.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])", args.month):
        raise Problem(f"--month: must be a month such as {clock.today()[:7]}")
    stats = gather(find_project(), args.month)
    if args.json:
        print_json(stats)
    elif args.month:
        from oncetold.rendering.templates import render

        print_lines([render("rollup.md.j2", month=args.month, **stats)])
    else:
        from oncetold.rendering.terminal import print_stats

        print_stats(stats)
