"""`oncetold recall`"""

from __future__ import annotations

import argparse
from contextlib import suppress

from oncetold.base.project import find_project
from oncetold.commands.streams import print_lines
from oncetold.reports import briefing
from oncetold.stores.loop_runs import LocalRuns
from oncetold.stores.loops import find_loop


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="the task or topic at hand")
    parser.add_argument("--domain", default="", metavar="D", help="every lesson of this domain or area, from all homes")
    parser.add_argument("--process", metavar="P", help="a recurring process's corrections, and its loop's steps")
    parser.add_argument("--runs", action="store_true", help="past multi-agent runs and proven agents")


def run(args: argparse.Namespace) -> None:
    project, text = find_project(), " ".join(args.text)
    lines = []
    if args.process:
        loop = find_loop(project, args.process)
        lines += briefing.corrections_for(loop)
        with suppress(OSError):  # a read-only disk must not cost the run its corrections
            LocalRuns(loop).note_reading()
    if args.runs:
        from oncetold.reports.past_runs import runs_for
        from oncetold.stores.runs import RunStore

        lines += runs_for(RunStore(project), text or args.domain)
    elif text or args.domain or not args.process:
        lines += briefing.lessons_for(project, text, args.domain)
    print_lines(lines or ["No lesson matches."])
