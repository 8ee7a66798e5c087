"""`oncetold unguard`"""

from __future__ import annotations

import argparse

from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.commands.by_hand import LESSON_HELP, propose_and_review
from oncetold.policy import guards
from oncetold.stores.lessons import Library


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help=LESSON_HELP)


def run(args: argparse.Namespace) -> None:
    lesson = Library(find_project()).find(args.lesson)
    if not guards.sections_of(lesson.entry):
        raise Problem(f"{lesson.name} has no guard; `oncetold list` marks those that do as guarded")
    propose_and_review({"kind": "revise", "lesson": args.lesson, "remove": ["guard"]})
