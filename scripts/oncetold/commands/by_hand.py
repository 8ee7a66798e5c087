"""What `add`, `reword`, `archive` and `unguard` share: a draft made from the command line, decided on the spot."""

from __future__ import annotations

import argparse
import sys

from oncetold.base.fastjson import Row
from oncetold.base.project import find_project
from oncetold.commands import review
from oncetold.commands.streams import print_lines
from oncetold.gate.queue import Queue
from oncetold.kinds.registry import stage_draft

LESSON_HELP = "its id or key, from `oncetold list`"


def propose_and_review(fields: Row) -> None:
    project = find_project()
    proposal = stage_draft(project, fields)
    if sys.stdin.isatty() and sys.stdout.isatty():
        proposal.evidence.source = "terminal"
        Queue(project).save(proposal)
        review.run(argparse.Namespace(ids=[proposal.id]))
    else:
        print_lines([f"Nothing is written yet. To decide, run `oncetold review {proposal.id}` in a terminal."])
