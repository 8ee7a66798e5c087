"""`oncetold archive`"""

from __future__ import annotations

import argparse

from oncetold.commands.by_hand import LESSON_HELP, propose_and_review


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help=LESSON_HELP)
    parser.add_argument("reason", nargs="*", metavar="REASON", help="why, for whoever reads the file")


def run(args: argparse.Namespace) -> None:
    reason = " ".join(args.reason).strip() or "no longer wanted"
    propose_and_review({"kind": "archive", "lesson": args.lesson, "reason": reason})
