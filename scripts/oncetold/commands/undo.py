"""`oncetold undo`"""

from __future__ import annotations

import argparse

from oncetold.base.project import find_project
from oncetold.commands.propose import propose


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("change", nargs="?", help="a change from `list --history`, or a lesson; by default the latest")
    parser.add_argument("--json", action="store_true", help="print what `propose --json` prints")


def run(args: argparse.Namespace) -> None:
    propose(find_project(), {"kind": "undo", "change": args.change}, args.json)
