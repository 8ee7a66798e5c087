"""`oncetold propose`"""

from __future__ import annotations

import argparse
import json

from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row
from oncetold.base.project import Project, find_project
from oncetold.clients import current_client
from oncetold.commands.streams import print_json, print_lines, read_input
from oncetold.gate.proposal import Proposal
from oncetold.gate.question import printed_question_for, question_for
from oncetold.install import libraries
from oncetold.stores.drafts import keep_draft

MAX_DRAFT_BYTES = 256 * 1024


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print {id, kind, accept, ask}")


def run(args: argparse.Namespace) -> None:
    propose(find_project(), _parsed(read_input(MAX_DRAFT_BYTES)), args.json)


def propose(project: Project, fields: Row, as_json: bool) -> None:
    try:
        from oncetold.kinds.registry import stage_draft
    except ModuleNotFoundError as error:
        keep_draft(project, fields)
        raise Problem(f"{libraries.missing(error)}, which will stage this draft: it has been kept") from error
    announce(project, stage_draft(project, fields), as_json)


def announce(project: Project, proposal: Proposal, as_json: bool) -> None:
    if as_json:
        ask = current_client().dialog_input([printed_question_for(project, proposal)])
        print_json({"id": proposal.id, "kind": proposal.kind, "accept": proposal.accept, "ask": ask, **proposal.hints})
    else:
        print_lines(
            [question_for(project, proposal)["question"], "", "Nothing is written yet. Decide with `oncetold review`."]
        )


def _parsed(text: str) -> Row:
    try:
        fields = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Problem(f"the draft is not valid JSON ({error}); send one JSON object on standard input") from error
    if not isinstance(fields, dict):
        raise Problem('the draft must be one JSON object, such as {"kind": "lesson", ...}')
    return fields
