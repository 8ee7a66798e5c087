"""`oncetold note`"""

from __future__ import annotations

import argparse
import sys

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.base.project import find_project
from oncetold.base.textfile import one_line
from oncetold.commands.streams import read_input
from oncetold.masking import mask, short_quote
from oncetold.parsers.dates import day_from
from oncetold.policy.settings import Settings, denied_names
from oncetold.stores.claims import Claims
from oncetold.stores.loops import find_loop
from oncetold.stores.sessions import current_session_id, session_notes
from oncetold.stores.signals import SignalLog, new_signal

_MAX_INPUT_BYTES = 8 * 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what happened, what was wrong and what is right")
    parser.add_argument("--process", metavar="P", help="TEXT is a claim that this process has just made")
    parser.add_argument("--due", default="", metavar="WHEN", help="when to ask if the claim held: a date, or 7d")


def run(args: argparse.Namespace) -> None:
    project, session = find_project(), current_session_id()
    text = " ".join(args.text) or ("" if sys.stdin.isatty() else read_input(_MAX_INPUT_BYTES))
    if not text.strip():
        raise Problem("the note is empty; give one line of text")
    if args.process:
        loop, due = find_loop(project, args.process), day_from("--due", args.due) or clock.today()
        Claims(project).note(loop.name, one_line(mask(text[:2000], denied_names(project)), 300), due)
        print(f"Noted. The first session from {due} on will ask whether it held up.")
    elif args.due:
        raise Problem("--due: only a claim is due; add --process")
    elif not Settings(project).signals:
        print("Signals are switched off in the settings, so nothing was noted.")
    else:
        signal = new_signal("note", short_quote(text, denied_names(project)), session, source="agent")
        SignalLog(project).add(signal)
        session_notes(project, session).add("unproposed", signal.id)
        print(f"Noted as {signal.id}.")
