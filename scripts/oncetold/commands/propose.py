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
    parser.add_argument("--json", action="store_true", help="print {id, kind, accept, ask_with, ask}")
    parser.add_argument("--many", action="store_true", help="stage a list of drafts with checks, the most broken first")


def run(args: argparse.Namespace) -> None:
    given = _parsed(read_input(MAX_DRAFT_BYTES))
    if args.many:
        from oncetold.commands.propose_many import propose_many

        propose_many(find_project(), given, args.json)
    elif isinstance(given, dict):
        propose(find_project(), given, args.json)
    else:
        raise Problem('the draft must be one JSON object, such as {"kind": "lesson", ...}; for a list, add --many')


def propose(project: Project, fields: Row, as_json: bool) -> None:
    try:
        from oncetold.kinds.registry import stage_draft
    except ModuleNotFoundError as error:
        keep_draft(project, fields)
        raise Problem(f"{libraries.missing(error)}, which will stage this draft: it has been kept") from error
    proposal = stage_draft(project, fields)
    if proposal.kind == "guard" or "checks" in proposal.draft:
        from oncetold.kinds.trial import try_on_recent_sessions

        try_on_recent_sessions(project, proposal)
    announce(project, proposal, as_json)


def announce(project: Project, proposal: Proposal, as_json: bool) -> None:
    if as_json:
        client = current_client()
        how = {"ask_with": client.DIALOG_TOOL, "ask": client.dialog_input([printed_question_for(project, proposal)])}
        print_json({"id": proposal.id, "kind": proposal.kind, "accept": proposal.accept, **how, **proposal.hints})
    else:
        print_lines(
            [question_for(project, proposal)["question"], "", "Nothing is written yet. Decide with `oncetold review`."]
        )


def _parsed(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise Problem(f"the draft is not valid JSON ({error}); send one JSON object on standard input") from error
