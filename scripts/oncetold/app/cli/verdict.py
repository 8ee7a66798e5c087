"""`oncetold verdict`: records or withdraws a verdict on a run, and tells the agent what follows from it."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress

from oncetold.app.cli.streams import print_lines
from oncetold.core.dates import day_from
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import find_project
from oncetold.core.text import one_line
from oncetold.loops.briefing import after_a_verdict
from oncetold.loops.store import ENDED, Claims, LocalRuns, Loop, find_loop
from oncetold.loops.verdicts import OFF, PARTLY, SOUND, VerdictLog, append_verdict, is_owner, named_privately
from oncetold.masking.levels import mask
from oncetold.masking.names import denied_names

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
    if args.withdraw:
        _withdraw(loop, args.withdraw)
        return
    if loop.status == ENDED:
        raise Problem(f"process: the loop {loop.name} has ended; propose it with status active to start it again")
    fields = _fields(loop, args)
    print_lines(after_a_verdict(loop, append_verdict(loop, fields)))
    if fields["by_owner"]:
        with suppress(OSError):  # the verdict is stored, and an error would invite a second one
            Claims(loop.project).settle(loop.name, fields["assertion"])


def _fields(loop: Loop, args: argparse.Namespace) -> Row:
    for name in ("assertion", "correction", "source"):
        if len(getattr(args, name)) > _MAX_TEXT:
            raise Problem(f"--{name}: too long; keep it within {_MAX_TEXT:,} characters")
    names = denied_names(loop.project)
    source = named_privately(args.source, names)
    claim, run_id = _what_is_judged(loop, one_line(mask(args.assertion, names)))
    fields: Row = {
        "assertion": claim,
        "verdict": _reaction(args.verdict or ""),
        "correction": one_line(mask(args.correction, names)),
        "source": source,
        "owner": loop.fact("owner"),
        "by_owner": is_owner(source, loop.owner_names),
    }
    if run_id:
        fields["run"] = run_id
    if expires := day_from("--expires", args.expires):
        fields["expires"] = expires
    return fields


def _reaction(written: str) -> str:
    """Without a thumb's skin tone, or the colons around its name in Slack."""
    word = re.sub(r"[^ -~👍👎]", "", written.lower())
    word = word.strip(": ").partition(":")[0]
    if word not in _REACTIONS:
        raise Problem("--verdict: must be sound or off, or partly")
    return _REACTIONS[word]


def _what_is_judged(loop: Loop, assertion: str) -> tuple[str, str]:
    """The claim, and the id of the run that made it if this machine saw that run."""
    runs = LocalRuns(loop)
    if judged := runs.judged_by(assertion):
        return judged.claim or assertion or loop.fact("claim"), judged.id
    if not assertion and not any(run.claim for run in runs.all()):
        assertion = Claims(loop.project).latest(loop.name)  # release 0.1.0 noted claims, but no runs
    return assertion or loop.fact("claim"), ""


def _withdraw(loop: Loop, verdict_id: str) -> None:
    if verdict_id not in [verdict.id for verdict in VerdictLog(loop).standing]:
        raise Problem(f"--withdraw: no such verdict stands; `oncetold show {loop.name}` has the ids")
    append_verdict(loop, {"withdraws": verdict_id})
    print(f"Withdrew {verdict_id}.")
