"""`oncetold reword`"""

from __future__ import annotations

import argparse

from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.base.textfile import one_line
from oncetold.commands.by_hand import LESSON_HELP, propose_and_review
from oncetold.stores.lessons import Library


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help=LESSON_HELP)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="its new summary")
    parser.add_argument("--action", metavar="TEXT", help="what to do, in new words")


def run(args: argparse.Namespace) -> None:
    summary, action = one_line(" ".join(args.text)), args.action
    if not (summary or action):
        raise Problem("there are no new words; give TEXT, --action or both")
    lesson = Library(find_project()).find(args.lesson)
    if not action and one_line(lesson.entry.action) == lesson.summary:  # or the old words would go on loading
        action = summary
    propose_and_review({"kind": "revise", "lesson": args.lesson, "summary": summary, "action": action})
