"""`oncetold verdict`"""

from __future__ import annotations

import argparse

from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.base.textfile import one_line
from oncetold.commands.streams import print_lines
from oncetold.masking import mask
from oncetold.parsers.dates import day_from
from oncetold.policy.settings import denied_names
from oncetold.reports import briefing
from oncetold.stores.claims import Claims
from oncetold.stores.lessons import Library
from oncetold.stores.loops import Loop, find_loop
from oncetold.stores.verdicts import OFF, SOUND, VerdictLog, append_verdict, named_privately

_MAX_TEXT = 2000
_REACTIONS = {**dict.fromkeys((SOUND, "up", "+1", "👍"), SOUND), **dict.fromkeys((OFF, "down", "-1", "👎"), OFF)}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("process", metavar="PROCESS")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--verdict", metavar="sound|off", help="up, down and the two thumbs do as well")
    action.add_argument("--withdraw", metavar="ID", help="take back a verdict")
    parser.add_argument("--assertion", default="", metavar="A", help="what is judged; by default the latest claim")
    parser.add_argument("--correction", default="", metavar="C", help="what would have been right")
    parser.add_argument("--source", default="chat", metavar="S", help="where or from whom: app, NAME or slack:NAME")
    parser.add_argument("--expires", default="", metavar="WHEN", help="its last day: a date, or 30d")


def run(args: argparse.Namespace) -> None:
    loop = find_loop(find_project(), args.process)
    if args.withdraw:
        return _withdraw(loop, args.withdraw)
    reaction = "".join(char for char in (args.verdict or "").lower() if char.isascii() or char in "👍👎")
    if reaction not in _REACTIONS:
        raise Problem("--verdict: must be sound or off")
    claims, names = Claims(loop.project), denied_names(loop.project)
    texts = {name: getattr(args, name) for name in ("assertion", "correction", "source")}
    if too_long := [name for name, text in texts.items() if len(text) > _MAX_TEXT]:
        raise Problem(f"--{too_long[0]}: too long; keep it within {_MAX_TEXT:,} characters")
    assertion, correction = (one_line(mask(text, names)) for text in (args.assertion, args.correction))
    fields = {"assertion": assertion or claims.latest(loop.name) or loop.fact("claim"), "verdict": _REACTIONS[reaction]}
    fields.update(correction=correction, source=named_privately(args.source, names))
    if expires := day_from("--expires", args.expires):
        fields["expires"] = expires
    _report(loop, append_verdict(loop, fields))
    try:
        return claims.settle(loop.name, fields["assertion"])
    except OSError:  # from a sandbox. The verdict is stored, and an error would invite a second one
        return None


def _withdraw(loop: Loop, verdict_id: str) -> None:
    if verdict_id not in [verdict.id for verdict in VerdictLog(loop).standing]:
        raise Problem(f"--withdraw: no such verdict stands; `oncetold show {loop.name}` has the ids")
    append_verdict(loop, {"withdraws": verdict_id})
    print(f"Withdrew {verdict_id}.")


def _report(loop: Loop, verdict_id: str) -> None:
    log = VerdictLog(loop)
    repeated = briefing.flagged_corrections(log, Library(loop.project))
    flagged = [group for group in repeated if verdict_id in [item.id for item in group]]
    conflicts = [pair for pair in log.conflicts() if verdict_id in [item.id for item in pair]]
    lines = [*log.damage, *map(briefing.flag_line, flagged), *(briefing.conflict_line(*pair) for pair in conflicts)]
    print_lines([f"Recorded {verdict_id}.", *lines, *([] if flagged else _earlier_corrections(log, verdict_id))])


def _earlier_corrections(log: VerdictLog, verdict_id: str) -> list[str]:
    """The same point is often made in other words, which only a reader can tell."""
    decided = "\n".join(log.loop.decided())
    said = [verdict for verdict in log.owners if verdict.correction and verdict.id not in decided]
    if len(said) < 2 or said[-1].id != verdict_id:
        return []
    earlier = [f'- {verdict.id}: "{one_line(verdict.correction, 200)}"' for verdict in said[-4:-1]]
    return ["If one of these makes the same point, offer it as a `correction`, with both ids as `verdicts`:", *earlier]
