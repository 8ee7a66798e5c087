"""`oncetold add`"""

from __future__ import annotations

import argparse

from oncetold.base.errors import Problem
from oncetold.base.ids import digest
from oncetold.base.project import find_project
from oncetold.base.textfile import one_line
from oncetold.commands.by_hand import propose_and_review
from oncetold.masking import mask
from oncetold.parsers.words import term_of, words
from oncetold.policy import ladder
from oncetold.policy.settings import denied_names


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help='the lesson, such as "Use pnpm, never npm."')
    parser.add_argument("--action", metavar="TEXT", help="what to do, if the lesson does not say")
    parser.add_argument("--keywords", metavar="A,B", help="other words that should bring it up")
    parser.add_argument("--key", metavar="A.B.C", help="its Pattern-Key; by default one is made from its words")
    parser.add_argument("--priority", choices=ladder.PRIORITIES)
    parser.add_argument("--expires", metavar="WHEN", help="its last day: a date, or 2w")
    parser.add_argument("--personal", action="store_true", help="for you in every project, and not shared")


def run(args: argparse.Namespace) -> None:
    text = one_line(" ".join(args.text))
    if not text:
        raise Problem("the lesson is empty; give one sentence")
    fields = {
        "kind": "lesson",
        "summary": text,
        "action": args.action or text,
        "quote": text,
        "pattern_key": args.key or _key_for(text),
        "keywords": args.keywords,
        "priority": args.priority,
        "expires": args.expires,
        "scope": "personal" if args.personal else "project",
    }
    propose_and_review(fields)


def _key_for(text: str) -> str:
    """The same only for the same words, so that a different lesson is never taken for a recurrence."""
    said = words(mask(text[:600], denied_names(find_project())))
    telling = [word[:20] for word in said if word.isalpha() and term_of(word)]
    topic = "-".join(telling[:2]) or "lesson"
    return f"general.{topic}.{digest(*said, '' if said else text)[-4:]}"
