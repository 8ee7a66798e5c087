"""`oncetold verdict`: records or withdraws a verdict, and tells the agent what follows."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress

from oncetold.app.cli.streams import print_lines
from oncetold.core import dates, files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row
from oncetold.core.project import find_project
from oncetold.core.text import one_line
from oncetold.loops.briefing import after_a_verdict
from oncetold.loops.store import ENDED, Claims, LocalRuns, Loop, find_loop
from oncetold.loops.verdicts import OFF, PARTLY, SOUND, VerdictLog, is_owner, masked_name
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names
from oncetold.proposals.plan import checked_target

_MAX_TEXT = 2000
_REACTIONS = {
    **dict.fromkeys((SOUND, "up", "+1", "thumbsup", "👍"), SOUND),
    **dict.fromkeys((PARTLY, "partial", "partially", "mixed"), PARTLY),
    **dict.fromkeys((OFF, "down", "-1", "thumbsdown", "👎"), OFF),
}


def configure_verdict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("process", metavar="PROCESS")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--verdict", metavar="sound|partly|off", help="up, down and the two thumbs do as well")
    action.add_argument("--withdraw", metavar="ID", help="take back a verdict")
    parser.add_argument("--assertion", default="", metavar="A", help="what is judged; by default the latest claim")
    parser.add_argument("--correction", default="", metavar="C", help="what would have been right")
    parser.add_argument("--source", default="chat", metavar="S", help="where or from whom: app, NAME or slack:NAME")
    parser.add_argument("--expires", default="", metavar="WHEN", help="its last day: a date, or 30d or 2w")


def run_verdict(args: argparse.Namespace) -> None:
    loop = find_loop(find_project(), args.process)
    if args.withdraw is not None:
        if args.withdraw not in [verdict.id for verdict in VerdictLog(loop).standing]:
            raise Problem(f"--withdraw: no such verdict stands; `oncetold show {loop.name}` has the ids")
        _append(loop, {"withdraws": args.withdraw})
        print(f"Withdrew {args.withdraw}.")
        return
    if loop.status == ENDED:
        raise Problem(f"process: the loop {loop.name} has ended; propose it with status active to start it again")
    row = _row(loop, args)
    print_lines(after_a_verdict(loop, _append(loop, row)))
    if row["by_owner"]:
        with suppress(OSError):  # the verdict is stored, and an error would invite a second one
            Claims(loop.project).settle(loop.name, row["assertion"])


def _row(loop: Loop, args: argparse.Namespace) -> Row:
    for name in ("assertion", "correction", "source"):
        if len(getattr(args, name)) > _MAX_TEXT:
            raise Problem(f"--{name}: too long; keep it within {_MAX_TEXT:,} characters")
    # Without a thumb's skin tone, or the colons around its name in Slack.
    reaction = re.sub(r"[^ -~👍👎]", "", args.verdict.lower()).strip(": ").partition(":")[0]
    if reaction not in _REACTIONS:
        raise Problem("--verdict: must be sound or off, or partly")
    denied, runs = denied_names(loop.project), LocalRuns(loop)
    source, claim = masked_name(args.source, denied), one_line(mask(args.assertion, denied))
    if run := runs.judged_by(claim):
        claim = run.claim or claim
    elif not (claim or any(run.claim for run in runs.all())):
        claim = Claims(loop.project).latest(loop.name)  # release 0.1.0 noted claims, but no runs
    row: Row = {
        "assertion": claim or loop.facts.claim,
        "verdict": _REACTIONS[reaction],
        "correction": one_line(mask(args.correction, denied)),
        "source": source,
        "owner": loop.facts.owner,
        "by_owner": is_owner(source, loop.owner_names),
    }
    if run:
        row["run"] = run.id
    if expires := dates.day_from("--expires", args.expires):
        row["expires"] = expires
    return row


def _append(loop: Loop, row: Row) -> str:
    """Returns the new line's id."""
    path, line_id = checked_target(loop.project, loop.verdicts_file), random_id("v")
    if files.size_of(path) > files.MAX_FILE_BYTES // 2:
        raise Problem(f"{loop.verdicts_file} is over the limit of 16 MB; move its old lines to another file")
    jsondata.append_lines(path, [{"timestamp": dates.stamp(), **row, "id": line_id}], 0o666)
    return line_id
